//! Equality saturation: runs the rewrites until they have nothing to add, or the budget ends.
//!
//! egg's `Runner` would search the whole graph for each rule in each round, and rebuild it. Here a
//! round shows the typed rules only the bindings that the last one brought about.

use std::sync::Arc;
use std::time::Instant;

use egg::Id;
use hashbrown::HashSet;

use super::language::{EGraph, Rewrite};
use super::rule::Kinds;
use super::{
    Binding, Firing, Frozen, Member, MemberId, OtherInput, Postponed, Rule, RuleContext, Session,
};
use super::{Trigger, enter, member, member_mut, schedule, unite};
use crate::config::{Budget, Env};
use crate::estimate::Estimator;
use crate::ir::{Name, Op, Query, Rel, with_stack};
use crate::normalize::Normalizer;
use crate::report::RuleWork;
use crate::views::Views;
use crate::{Error, Options};

/// The rewrites of one optimizer. Each is known by its position: the typed ones come first.
#[derive(Clone)]
pub(crate) struct RuleSet {
    rewrites: Vec<Rewrite>,
    /// What each typed one looks at.
    typed: Vec<Kinds>,
    pub(crate) names: Arc<[Name]>,
}

impl RuleSet {
    pub(crate) fn new(typed: Vec<Rule>, plain: Vec<Rewrite>) -> Result<Self, Error> {
        let rewrite = |rule: &Rule| {
            let refused = |fault| Error::Rule { rule: rule.name().into(), fault };
            Rewrite::new(rule.name(), rule.clone(), rule.clone()).map_err(refused)
        };
        let rewrites: Vec<_> =
            typed.iter().map(rewrite).chain(plain.into_iter().map(Ok)).collect::<Result<_, _>>()?;
        if rewrites.len() > u16::MAX.into() {
            return Err(Error::TooMany { what: "rules", limit: u16::MAX.into() });
        }
        let names = rewrites.iter().map(|rewrite| rewrite.name.as_str().into()).collect();
        Ok(Self { rewrites, typed: typed.iter().map(|rule| rule.triggers).collect(), names })
    }
}

/// The memo of one query.
pub(crate) struct Memo<'r> {
    egraph: EGraph,
    root: Id,
    rules: &'r RuleSet,
    /// The positions of the rules that the options leave on.
    enabled: Vec<usize>,
    /// Each parent, input and member of that input which have been bound together.
    bound: HashSet<(Id, usize, Id)>,
    /// What each rule has done, if that is wanted.
    pub(crate) work: Vec<RuleWork>,
}

impl Session {
    pub(crate) fn new(
        env: &Arc<Env>,
        views: &Arc<Views>,
        rules: &RuleSet,
        query: &Query,
        options: &Options,
    ) -> Box<Self> {
        Box::new(Self {
            env: env.clone(),
            views: views.clone(),
            options: options.clone(),
            columns: query.columns.clone(),
            estimator: Estimator::new(views.clone(), env.catalog.clone()),
            normalizer: Normalizer::default(),
            budget: Budget::new(options),
            postponed: Vec::new(),
            rules: rules.names.clone(),
            claimed: HashSet::new(),
            fault: None,
        })
    }
}

impl<'r> Memo<'r> {
    /// A memo that holds `root`, which is normalized.
    pub(crate) fn new(root: &Rel, rules: &'r RuleSet, session: &mut Session) -> Self {
        let (mut egraph, room) = (EGraph::default(), 2 * root.size().min(1 << 10));
        egraph.analysis.known.reserve(room);
        egraph.analysis.members.reserve(room);
        egraph.analysis.bindings.reserve(room);
        egraph.analysis.fired.reserve(2 * room);
        let top = enter(&mut egraph, root, &mut session.estimator);
        schedule(&mut egraph, root, None);
        let Options { disabled_rules, keep_memo, .. } = &session.options;
        let enabled =
            (0..rules.names.len()).filter(|&it| !disabled_rules.contains(&rules.names[it]));
        let work = rules.names.iter().filter(|_| *keep_memo).map(RuleWork::new).collect();
        Self { egraph, root: top, rules, enabled: enabled.collect(), bound: HashSet::new(), work }
    }

    /// Makes the offers, and runs the rules to a fixpoint. They have the session meanwhile.
    pub(crate) fn saturate(
        &mut self,
        session: Box<Session>,
        offers: Vec<Postponed>,
    ) -> Result<Box<Session>, Error> {
        let _span = tracing::debug_span!("explore").entered();
        self.egraph.analysis.session = Some(session);
        for Postponed { rule, binding, offer, .. } in offers {
            self.run(rule.into(), |egraph| (0, RuleContext::run(egraph, binding, offer)))?;
        }
        while self.typed_round()? || self.plain_round()? {}
        if std::mem::take(&mut self.egraph.analysis.may_be_congruent) {
            self.egraph.rebuild();
        }
        self.egraph
            .analysis
            .session
            .take()
            .ok_or_else(|| Error::NoPlan("a rewrite replaced the memo".into()))
    }

    /// Adds orders that the search has chosen as ordinary joins, each equal to a known tree, for
    /// the rules to see. Tells whether any is new.
    pub(crate) fn write_back(
        &mut self,
        orders: Vec<(MemberId, Rel, Rel)>,
        session: &mut Session,
    ) -> bool {
        let (egraph, mut is_new) = (&mut self.egraph, false);
        for (MemberId(top), known, tree) in orders {
            let Member { made_by, ordered_by, .. } = member(egraph, top);
            let made_by = ordered_by.iter().chain(made_by).copied().collect();
            egraph.analysis.firing =
                Firing { made_by, offered_by: ordered_by.iter().copied().collect() };
            let known = enter(egraph, &known, &mut session.estimator);
            let before = egraph.analysis.members.len();
            let reordering = enter(egraph, &tree, &mut session.estimator);
            if unite(egraph, known, reordering) {
                member_mut(egraph, reordering).is_reordering =
                    usize::from(reordering) >= before && usize::from(known) < before;
            }
            let waiting = egraph.analysis.bindings.len();
            schedule(egraph, &tree, None);
            let added = egraph.analysis.bindings.len() - waiting;
            is_new |= added > 0 && session.budget.spend(added as u64);
        }
        is_new
    }

    pub(crate) fn freeze(&self) -> Frozen<'_> {
        Frozen::new(&self.egraph, self.root)
    }

    /// Shows the typed rules what is new, and tells whether anything was.
    fn typed_round(&mut self) -> Result<bool, Error> {
        let mut grown = std::mem::take(&mut self.egraph.analysis.grown);
        grown.iter_mut().for_each(|class| *class = self.egraph.find(*class));
        grown.sort_unstable();
        grown.dedup();
        for class in grown {
            for id in self.egraph[class].data.members.clone() {
                self.bind_parents(class, &member(&self.egraph, id).rel.clone(), id);
            }
        }
        let analysis = &mut self.egraph.analysis;
        analysis.fresh = analysis.fresh.end..analysis.bindings.len();
        if analysis.fresh.is_empty() {
            return Ok(false);
        }
        let kinds: Kinds =
            analysis.bindings[analysis.fresh.clone()].iter().map(|it| it.kind).collect();
        for at in 0..self.enabled.len() {
            let rule = self.enabled[at];
            if self.rules.typed.get(rule).is_some_and(|triggers| triggers.intersects(kinds)) {
                self.rewrite(rule)?;
            }
        }
        Ok(true)
    }

    /// Binds each parent of `class` to `tree`, which the member `new` has brought into it.
    fn bind_parents(&mut self, class: Id, tree: &Rel, new: Id) {
        for parent in self.egraph[class].parents().collect::<Vec<_>>() {
            let Member { rel, children, .. } = member(&self.egraph, parent).clone();
            for (position, &child) in children.iter().enumerate() {
                let is_other = self.egraph.find(child) == class && rel.inputs()[position] != *tree;
                if !is_other || !self.bound.insert((parent, position, new)) {
                    continue;
                }
                let other_input = Some(OtherInput { position, tree: tree.clone(), member: new });
                self.egraph.analysis.bindings.push(Binding {
                    member: parent,
                    kind: Trigger::of(rel.op()),
                    other_input,
                    parent: None,
                });
                if matches!(rel.op(), Op::Project(_) | Op::Filter(_)) {
                    let (above, tree) =
                        (self.egraph.find(parent), with_input(&rel, position, tree));
                    with_stack(|| self.bind_parents(above, &tree, new));
                }
            }
        }
    }

    /// Runs each plain egg rewrite once, and tells whether any added something.
    fn plain_round(&mut self) -> Result<bool, Error> {
        let (first_new, mut changed) = (self.egraph.analysis.members.len(), false);
        let typed = self.rules.typed.len();
        for at in self.enabled.partition_point(|&rule| rule < typed)..self.enabled.len() {
            // Its search reads the whole graph.
            let (rule, analysis) = (self.enabled[at], &mut self.egraph.analysis);
            if !analysis
                .session
                .as_mut()
                .is_some_and(|it| it.budget.spend(analysis.members.len() as u64))
            {
                break;
            }
            self.egraph.rebuild();
            let lineage = || smallvec::smallvec![rule as u16];
            self.egraph.analysis.firing = Firing { made_by: lineage(), offered_by: lineage() };
            let classes = (self.egraph.number_of_classes(), self.egraph.analysis.members.len());
            self.egraph.analysis.foreign = true;
            self.rewrite(rule)?;
            self.egraph.analysis.foreign = false;
            changed |=
                classes != (self.egraph.number_of_classes(), self.egraph.analysis.members.len());
        }
        self.egraph.analysis.may_be_congruent |= changed;
        for id in (first_new..self.egraph.analysis.members.len()).rev() {
            let rel = self.egraph.analysis.members[id].rel.clone();
            self.egraph.analysis.session.iter_mut().for_each(|it| it.estimator.observe(&rel));
            schedule(&mut self.egraph, &rel, None);
        }
        Ok(changed)
    }

    fn rewrite(&mut self, rule: usize) -> Result<(), Error> {
        let rewrite = &self.rules.rewrites[rule];
        self.run(rule, |egraph| {
            let matches = rewrite.search(egraph);
            (
                matches.len(),
                if matches.is_empty() { 0 } else { rewrite.apply(egraph, &matches).len() },
            )
        })
    }

    /// Runs a part of a rule, which gives the number of its tries and of the alternatives added.
    fn run(
        &mut self,
        rule: usize,
        part: impl FnOnce(&mut EGraph) -> (usize, usize),
    ) -> Result<(), Error> {
        let (name, start) = (&self.rules.names[rule], (!self.work.is_empty()).then(Instant::now));
        self.egraph.analysis.rule = rule as u16;
        let (tries, added) = part(&mut self.egraph);
        if added > 0 {
            tracing::trace!(rule = name.as_str(), added, "rule fired");
        }
        if let Some((work, start)) = self.work.get_mut(rule).zip(start) {
            work.record(tries as u64, added as u64, start.elapsed());
        }
        let analysis = &mut self.egraph.analysis;
        let fault = analysis.session.as_mut().and_then(|session| session.fault.take());
        match fault
            .or_else(|| analysis.mismatch.then(|| "gives other columns than it matched".into()))
        {
            Some(fault) => Err(Error::Rule { rule: name.clone(), fault }),
            None => Ok(()),
        }
    }
}

/// `rel` with `input` at `position`.
pub(super) fn with_input(rel: &Rel, position: usize, input: &Rel) -> Rel {
    let inputs = rel.inputs().iter().enumerate();
    rel.with_inputs(inputs.map(|(at, own)| if at == position { input } else { own }.clone()))
}

#[cfg(test)]
impl Memo<'_> {
    /// Makes the next saturation search everything again, and gives the number of e-nodes.
    pub(crate) fn rewind(&mut self) -> usize {
        self.egraph.analysis.fresh = 0..0;
        self.egraph.analysis.grown = self.egraph.classes().map(|class| class.id).collect();
        self.egraph.analysis.members.len()
    }
}
