//! What a rule can see and do.

use egg::Id;

use super::Memo;
use crate::budget::{Budget, DEFAULT_WORK};
use crate::cost::CostModel;
use crate::estimate::Estimator;
use crate::ir::{Catalog, ColumnSet, Columns, Rel};
use crate::normalize::Normalizer;
use crate::{Engine, Optimizer, Options};

/// A rule's access to the memo, for one matched operator.
pub struct RuleContext<'r, 'q> {
    pub(crate) columns: &'r mut Columns,
    pub(crate) estimator: &'r mut Estimator<'q>,
    pub(crate) optimizer: &'q Optimizer,
    pub(crate) options: &'q Options,
    pub(crate) normalizer: &'r mut Normalizer,
    pub(super) budget: &'r mut Budget<'q>,
    pub(super) memo: &'r mut Memo,
    pub(super) matched: Id,
    pub(super) parent: Option<&'r Rel>,
    /// The alternatives that this firing has added.
    pub(super) added: u64,
    /// What was wrong with an offer.
    pub(super) fault: Option<String>,
}

impl<'q> RuleContext<'_, 'q> {
    /// Adds a plan that gives the same rows as the matched one, and at least its columns.
    /// It is normalized, and rules then see its new operators.
    pub fn offer(&mut self, alternative: Rel) {
        let matched = &self.memo.member(self.matched).rel;
        let needed = matched.columns();
        if !needed.is_subset(alternative.columns()) {
            self.fault = Some(format!("lacks {}", self.list(&(needed - alternative.columns()))));
        } else if !alternative.outer_columns().is_subset(matched.outer_columns()) {
            let unbound = alternative.outer_columns() - matched.outer_columns();
            self.fault = Some(format!("reads {}, which no input gives", self.list(&unbound)));
        } else if self.budget.spend(alternative.size() as u64) {
            let alternative = self.normalizer.normalize(&alternative, needed, self.columns);
            let member = self.memo.enter(&alternative, self.estimator);
            self.added += u64::from(self.memo.unite(self.matched, member));
            self.memo.schedule(&alternative, None);
        }
    }

    /// The query's columns, to look up or add to.
    pub fn columns(&mut self) -> &mut Columns {
        self.columns
    }

    /// The catalog.
    pub fn catalog(&self) -> &'q dyn Catalog {
        self.optimizer.catalog()
    }

    /// The engine that the plan is for.
    pub fn engine(&self) -> &'q Engine {
        &self.optimizer.engine
    }

    /// The estimated rows of any plan.
    pub fn rows(&mut self, rel: &Rel) -> f64 {
        self.estimator.rows(rel)
    }

    /// Every plan that the memo so far knows to be equal to `rel`, which is one of them.
    pub fn alternatives(&self, rel: &Rel) -> Vec<Rel> {
        let Some(&id) = self.memo.known.get(rel) else { return vec![rel.clone()] };
        let members = self.memo.egraph[id].data.members.iter();
        members
            .map(|&other| if other == id { rel } else { &self.memo.member(other).rel }.clone())
            .collect()
    }

    /// Whether the named rule had a part in making the matched operator.
    pub fn came_from(&self, rule: &str) -> bool {
        self.memo.lineage(self.matched).any(|(_, made)| self.optimizer.rules.name(made) == rule)
    }

    /// Takes `work` from the budget, one unit being one operator added. False once it has run out.
    pub fn spend(&mut self, work: u64) -> bool {
        self.budget.spend(work)
    }

    /// Adds `alternative`, as it is, to the class of `known`, entering both if they are new.
    /// They must have the same columns. No rule sees the operators that this adds.
    pub(crate) fn equate(&mut self, known: &Rel, alternative: &Rel) {
        let known = self.memo.enter(known, self.estimator);
        let alternative = self.memo.enter(alternative, self.estimator);
        self.added += u64::from(self.memo.unite(known, alternative));
    }

    /// How often the named rule had a part in making the matched operator.
    pub(crate) fn times_made_by(&self, rule: &str) -> usize {
        let lineage = self.memo.lineage(self.matched);
        lineage.filter(|(_, made)| self.optimizer.rules.name(*made) == rule).count()
    }

    /// Like [`offer`](Self::offer), for a plan with exactly the matched columns that must not, or
    /// need not, be normalized.
    pub(crate) fn offer_as_is(&mut self, alternative: &Rel) {
        let member = self.memo.enter(alternative, self.estimator);
        self.added += u64::from(self.memo.unite(self.matched, member));
        self.memo.schedule(alternative, None);
    }

    /// The operator above the matched one, unless that is the top of the query or of an offer.
    pub(crate) fn parent(&self) -> Option<&Rel> {
        self.parent
    }

    pub(crate) fn estimator(&mut self) -> &mut Estimator<'q> {
        self.estimator
    }

    /// The work that the query was given in all.
    pub(crate) fn budget_size(&self) -> u64 {
        self.options.work_budget.unwrap_or(DEFAULT_WORK)
    }

    /// Whether the joins under `root` are yet to be ordered, which the caller then does.
    pub(crate) fn claim_join_order(&mut self, root: &Rel) -> bool {
        self.memo.ordered_joins.insert(root.clone())
    }

    pub(crate) fn cost_model(&self) -> &'q dyn CostModel {
        &*self.optimizer.cost_model
    }

    fn list(&self, columns: &ColumnSet) -> String {
        itertools::join(columns.iter().map(|column| self.columns.get(column)), ", ")
    }
}
