//! Runs the rules until they have nothing to add, or the budget ends.

use std::time::{Duration, Instant};

use egg::Id;

use super::{Frozen, Memo, Origin, RuleContext, Seen, Task};
use crate::explain::RuleWork;
use crate::ir::Rel;
use crate::optimizer::Session;
use crate::{Error, Trigger};

/// Fills a memo with the alternatives to `root`, which is normalized.
pub(crate) fn explore(root: &Rel, session: &mut Session<'_>) -> Result<Frozen, Error> {
    let _span = tracing::debug_span!("explore").entered();
    for name in &session.options.disabled_rules {
        let known = session.optimizer.rules.names().chain(&session.optimizer.disabled_rules);
        Error::position("rule", name, known)?;
    }
    let mut memo = Memo::for_plan(root);
    let top = memo.enter(root, &mut session.estimator);
    memo.schedule(root, None);
    let mut explorer = Explorer { memo, session, work: Vec::new() };
    if explorer.session.options.keep_memo {
        explorer.work = explorer.session.optimizer.rules.names().map(RuleWork::new).collect();
    }
    while explorer.run_typed_rules()? && explorer.run_plain_rewrites()? {}
    Ok(Frozen::new(explorer.memo, top, explorer.work))
}

struct Explorer<'s, 'q> {
    memo: Memo,
    session: &'s mut Session<'q>,
    /// What each rule has done, if that is wanted.
    work: Vec<RuleWork>,
}

impl Explorer<'_, '_> {
    /// Works off the tasks, and tells whether the budget lasted.
    fn run_typed_rules(&mut self) -> Result<bool, Error> {
        let rules = &self.session.optimizer.rules;
        while let Some(task) = self.memo.tasks.pop_front() {
            let rel = self.memo.member(task.member).rel.clone();
            for (position, rule) in rules.triggered_by(Trigger::of(rel.op())) {
                let pinned = rule.orders_joins && self.session.options.keep_join_order;
                if pinned || (task.again && !rule.orders_joins) || self.is_disabled(position) {
                    continue;
                }
                if !self.session.budget.spend(0) {
                    return Ok(false);
                }
                let start = self.start(position, Some(task.member));
                let mut context = self.context(&task);
                (rule.rewrite)(&rel, &mut context);
                let RuleContext { added, fault, .. } = context;
                self.finish(position, start, added, fault)?;
            }
        }
        Ok(true)
    }

    /// Runs each plain egg rewrite once, and tells whether there is more to do.
    fn run_plain_rewrites(&mut self) -> Result<bool, Error> {
        let (first_new, mut changed) = (self.memo.len(), false);
        for (position, rewrite) in self.session.optimizer.rules.plain() {
            if self.is_disabled(position) {
                continue;
            }
            self.memo.egraph.rebuild();
            // The search reads the whole graph.
            if !self.session.budget.spend(self.memo.len() as u64) {
                return Ok(false);
            }
            let (start, before) = (self.start(position, None), self.memo.len());
            let egraph = &mut self.memo.egraph;
            egraph.analysis.foreign = true;
            let united = rewrite.apply(egraph, &rewrite.search(egraph)).len();
            egraph.analysis.foreign = false;
            changed |= united > 0 || self.memo.len() > before;
            self.finish(position, start, united as u64, None)?;
        }
        self.memo.needs_rebuild |= changed;
        for member in (first_new..self.memo.len()).rev().map(Id::from) {
            self.session.estimator.observe(&self.memo.member(member).rel);
            self.memo.member_mut(member).seen = Seen::Fully;
            self.memo.tasks.push_back(Task { member, parent: None, again: false });
        }
        Ok(changed)
    }

    fn is_disabled(&self, rule: usize) -> bool {
        self.session.options.disabled_rules.contains(self.session.optimizer.rules.name(rule))
    }

    fn start(&mut self, rule: usize, matched: Option<Id>) -> Option<Instant> {
        self.memo.egraph.analysis.origin = Some(Origin { rule, matched });
        self.session.options.keep_memo.then(Instant::now)
    }

    fn finish(
        &mut self,
        rule: usize,
        start: Option<Instant>,
        added: u64,
        fault: Option<String>,
    ) -> Result<(), Error> {
        let name = || self.session.optimizer.rules.name(rule);
        if added > 0 {
            tracing::trace!(rule = name().as_str(), added, "rule fired");
        }
        if let Some(work) = self.work.get_mut(rule) {
            work.record(added, start.map_or(Duration::ZERO, |start| start.elapsed()));
        }
        let mismatch = self.memo.egraph.analysis.mismatch;
        match fault.or_else(|| mismatch.then(|| "gives other columns than it matched".into())) {
            Some(fault) => Err(Error::Rule { rule: name().clone(), fault }),
            None => Ok(()),
        }
    }
}

impl<'q> Explorer<'_, 'q> {
    fn context<'r>(&'r mut self, task: &'r Task) -> RuleContext<'r, 'q> {
        let Session { optimizer, options, columns, estimator, normalizer, budget, .. } =
            &mut *self.session;
        RuleContext {
            columns,
            estimator,
            optimizer,
            options,
            normalizer,
            budget,
            memo: &mut self.memo,
            matched: task.member,
            parent: task.parent.as_ref(),
            added: 0,
            fault: None,
        }
    }
}
