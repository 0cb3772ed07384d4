//! What a rule can see and do. The built-in rules have nothing else.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use egg::Id;
use itertools::Itertools;

use super::language::EGraph;
use super::{
    Firing, Lineage, Member, MemberId, Session, enter, member, member_mut, schedule, unite,
};
use crate::config::{Budget, Env};
use crate::ir::{Aggregate, Catalog, ColumnSet, Columns, Expr, Rel, Table};
use crate::normalize::Normalizer;
use crate::views::{self, BaseTables, StaleCandidate, ViewCandidate};
use crate::{Engine, Options};

/// Work that an offer cannot avoid. A rule states it, and the cost model prices it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum LowerBound {
    /// It reads this table from one end, since no index could narrow or order the rows.
    Scan(Arc<Table>),
    /// It joins some inputs of a tree of joins and groups them, and does the rest on the groups.
    Grouping {
        /// The tree, which is a part of the matched plan.
        joins: Rel,
        /// The inputs that are joined first.
        inputs: Vec<Rel>,
        /// How they are grouped.
        aggregate: Aggregate,
    },
    /// It finds the first row of `input` in the order of each value.
    FirstRows {
        /// A part of the matched plan.
        input: Rel,
        /// Expressions over its columns.
        values: Vec<Expr>,
    },
    /// It computes a common table expression for each reader, and does the rest as before.
    Copies {
        /// The definition, which is a part of the matched plan.
        definition: Rel,
        /// The share of its rows that each copy gives.
        shares: Vec<f64>,
    },
    /// It computes `source` once more, and does the rest on a share of the rows.
    Reduction {
        /// A part of the matched plan.
        source: Rel,
        /// The share.
        share: f64,
    },
    /// It does all that the matched plan does, but for testing `conjuncts` on the rows of `input`.
    Unfiltered {
        /// A part of the matched plan.
        input: Rel,
        /// The conditions.
        conjuncts: Vec<Expr>,
    },
}

type Continuation = Box<dyn FnOnce(&mut RuleContext<'_, '_>)>;

/// An offer that has yet to be made.
pub(crate) struct Postponed {
    pub(crate) bound: LowerBound,
    pub(crate) matched: MemberId,
    pub(super) rule: u16,
    pub(super) binding: usize,
    pub(super) offer: Continuation,
}

/// A rule's access to the memo, for one matched operator.
pub struct RuleContext<'r, 'q> {
    egraph: &'r mut EGraph,
    session: &'r mut Session,
    env: &'q Env,
    binding: usize,
    matched: Id,
    /// The alternatives that this firing has added.
    added: usize,
}

impl<'q> RuleContext<'_, 'q> {
    /// Runs a part of the current rule on a binding, and gives the number of alternatives added.
    pub(super) fn run(
        egraph: &mut EGraph,
        binding: usize,
        body: impl FnOnce(&mut RuleContext<'_, '_>),
    ) -> usize {
        let Some(mut session) = egraph.analysis.session.take() else { return 0 };
        let (matched, rule) = (egraph.analysis.bindings[binding].member, egraph.analysis.rule);
        let other = egraph.analysis.bindings[binding].other_input.as_ref().map(|it| it.member);
        let lineage = |of: fn(&Member) -> &Lineage| {
            let mut rules: Lineage = smallvec::smallvec![rule];
            for &earlier in other.into_iter().chain([matched]).flat_map(|id| of(member(egraph, id)))
            {
                if !rules[1..].contains(&earlier) {
                    rules.push(earlier);
                }
            }
            rules
        };
        egraph.analysis.firing =
            Firing { made_by: lineage(|it| &it.made_by), offered_by: lineage(|it| &it.offered_by) };
        let (env, may_run) =
            (session.env.clone(), session.fault.is_none() && session.budget.spend(0));
        let mut context =
            RuleContext { egraph, session: &mut session, env: &env, binding, matched, added: 0 };
        if may_run {
            body(&mut context);
        }
        let added = context.added;
        egraph.analysis.session = Some(session);
        added
    }

    /// Adds a plan that gives the same rows as the matched one, and at least its columns.
    /// It is normalized, and rules then see its new operators.
    pub fn offer(&mut self, alternative: Rel) {
        if self.admits(&alternative) {
            let (needed, session) =
                (member(self.egraph, self.matched).rel.columns(), &mut *self.session);
            let normal = session.normalizer.normalize(&alternative, needed, &mut session.columns);
            self.add(&normal);
        }
    }

    /// Like [`offer`](Self::offer), for a plan that the normalizer would turn back.
    pub fn offer_as_is(&mut self, alternative: Rel) {
        if self.admits(&alternative) {
            let needed = member(self.egraph, self.matched).rel.columns().clone();
            self.add(&alternative.project(needed, Vec::new()));
        }
    }

    /// Calls `offer` later, unless by then a plan is known that costs no more than `bound`.
    ///
    /// This only saves planning time. It is for offers that are many, or dear to plan.
    pub fn offer_later(
        &mut self,
        bound: LowerBound,
        offer: impl FnOnce(&mut RuleContext<'_, '_>) + 'static,
    ) {
        let (rule, binding, matched) =
            (self.egraph.analysis.rule, self.binding, MemberId(self.matched));
        if self.spend(1) {
            self.session.postponed.push(Postponed {
                bound,
                matched,
                rule,
                binding,
                offer: Box::new(offer),
            });
        }
    }

    /// Lets the matched join stand for every order of the joins under it. The search picks one.
    pub fn offer_every_join_order(&mut self) {
        let rule = self.egraph.analysis.rule;
        let ordered_by = &mut member_mut(self.egraph, self.matched).ordered_by;
        self.added += usize::from(ordered_by.replace(rule).is_none());
    }

    fn admits(&mut self, alternative: &Rel) -> bool {
        let matched = &member(self.egraph, self.matched).rel;
        let list =
            |columns: ColumnSet| columns.iter().map(|it| self.session.columns.get(it)).join(", ");
        let fault = if !matched.columns().is_subset(alternative.columns()) {
            format!("lacks {}", list(matched.columns() - alternative.columns()))
        } else if !alternative.outer_columns().is_subset(matched.outer_columns()) {
            format!(
                "reads {}, which no input gives",
                list(alternative.outer_columns() - matched.outer_columns())
            )
        } else {
            return self.spend(Budget::work_on(alternative.size()));
        };
        self.session.fault = Some(fault);
        false
    }

    fn add(&mut self, alternative: &Rel) {
        let member = enter(self.egraph, alternative, &mut self.session.estimator);
        self.added += usize::from(unite(self.egraph, self.matched, member));
        schedule(self.egraph, alternative, None);
    }

    /// The query's columns, to look up or add to.
    pub fn columns(&mut self) -> &mut Columns {
        &mut self.session.columns
    }

    /// The catalog.
    pub fn catalog(&self) -> &'q dyn Catalog {
        &*self.env.catalog
    }

    /// The engine that the plan is for.
    pub fn engine(&self) -> &'q Engine {
        &self.env.engine
    }

    /// The query's options.
    pub fn options(&self) -> &Options {
        &self.session.options
    }

    /// What the normalizer knows of the whole query: which columns can fail, and what guards them.
    pub fn normalizer(&self) -> &Normalizer {
        &self.session.normalizer
    }

    /// The estimated rows of any plan.
    pub fn rows(&mut self, rel: &Rel) -> f64 {
        self.session.estimator.rows(rel)
    }

    /// The estimated number of groups that `columns` split the rows of `rel` into.
    pub fn groups(&mut self, rel: &Rel, columns: &ColumnSet) -> f64 {
        self.session.estimator.groups(rel, columns)
    }

    /// The materialized views that may answer the block of joins whose top is `rel`. There are none
    /// if `rel` is only a part of its [parent's](Self::parent) block.
    pub fn views(&mut self, rel: &Rel, base_tables: BaseTables) -> Vec<ViewCandidate> {
        let Session { views, options, columns, .. } = &*self.session;
        views::candidates(&views.fresh, options, columns, (rel, self.parent()), base_tables)
    }

    /// Like [`views`](Self::views), for those that have pending changes.
    pub fn stale_views(&mut self, rel: &Rel, base_tables: BaseTables) -> Vec<StaleCandidate> {
        let Session { views, options, columns, .. } = &*self.session;
        let all =
            views::candidates(&views.stale, options, columns, (rel, self.parent()), base_tables);
        all.into_iter().map(|view| StaleCandidate::new(view, rel, views)).collect()
    }

    /// The plans for the candidate's block that read the view, or a view on it, with its changes.
    pub fn answers_with_changes(&mut self, view: &StaleCandidate) -> Vec<Rel> {
        let Session { views, options, budget, columns, .. } = &mut *self.session;
        view.answers(views, (options, &self.env.engine), columns, budget)
    }

    /// A plan for the candidate's block that reads the view, if there is one.
    pub fn answer_from(&mut self, view: &ViewCandidate) -> Option<Rel> {
        let Session { budget, columns, .. } = &mut *self.session;
        budget.spend(1).then(|| view.rewrite(columns, budget))?
    }

    /// The operator that the matched one came under, unless that is the top of the query or of an offer.
    pub fn parent(&self) -> Option<&Rel> {
        self.egraph.analysis.bindings[self.binding].parent.as_ref()
    }

    /// Every plan that the memo so far knows to be equal to `rel`, which is one of them.
    pub fn alternatives(&self, rel: &Rel) -> Vec<Rel> {
        let Some(&id) = self.egraph.analysis.known.get(rel) else { return vec![rel.clone()] };
        let members = self.egraph[id].data.members.iter();
        members
            .map(|&other| if other == id { rel } else { &member(self.egraph, other).rel }.clone())
            .collect()
    }

    /// Whether the named rule had a part in making the matched plan.
    pub fn came_from(&self, rule: &str) -> bool {
        let mut earlier = self.egraph.analysis.firing.made_by.iter().skip(1);
        earlier.any(|&made| self.session.rules[usize::from(made)] == rule)
    }

    /// Whether this rule names `key` for the first time in the matched class. A rule that can reach
    /// one plan by several ways, each with new column ids, offers it once by this.
    pub fn is_first(&mut self, key: impl Hash) -> bool {
        let key = foldhash::quality::FixedState::default().hash_one(key);
        self.session.claimed.insert((
            self.egraph.analysis.rule.into(),
            self.egraph.find(self.matched),
            key,
        ))
    }

    /// Notes that an offer was left out as too large, so that the plan is not called complete.
    pub fn skip(&mut self) {
        self.session.budget.skip();
    }

    /// Takes `work` from the budget, one unit being one operator added. False once it has run out.
    pub fn spend(&mut self, work: u64) -> bool {
        self.session.budget.spend(work)
    }
}
