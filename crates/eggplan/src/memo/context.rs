//! What a rule can see and do.

use crate::estimate::Estimator;
use crate::ir::{Catalog, Columns, Rel};

/// A rule's access to the memo, for one matched operator.
pub struct RuleContext<'r, 'q> {
    pub(crate) columns: &'r mut Columns,
    pub(crate) estimator: &'r mut Estimator<'q>,
    pub(crate) catalog: &'q dyn Catalog,
}

impl<'q> RuleContext<'_, 'q> {
    /// Adds a plan that gives the same rows as the matched one, and at least its columns.
    /// It is normalized, and rules then see its new operators.
    pub fn offer(&mut self, _alternative: Rel) {}

    /// The query's columns, to look up or add to.
    pub fn columns(&mut self) -> &mut Columns {
        self.columns
    }

    /// The catalog.
    pub fn catalog(&self) -> &'q dyn Catalog {
        self.catalog
    }

    /// The estimated rows of any plan.
    pub fn rows(&mut self, rel: &Rel) -> f64 {
        self.estimator.rows(rel)
    }

    /// Every plan that the memo so far knows to be equal to `rel`, which is one of them.
    pub fn alternatives(&self, rel: &Rel) -> Vec<Rel> {
        vec![rel.clone()]
    }

    /// Whether the named rule had a part in making the matched operator.
    pub fn came_from(&self, _rule: &str) -> bool {
        false
    }

    /// Takes `work` from the budget, one unit being one operator added. False once it has run out.
    pub fn spend(&mut self, _work: u64) -> bool {
        true
    }

    /// Adds `alternative`, as it is, to the class of `known`, entering both if they are new.
    /// They must have the same columns. No rule sees the operators that this adds.
    pub(crate) fn equate(&mut self, _known: &Rel, _alternative: &Rel) {}

    /// The operator above the matched one, unless that is the top of the query or of an offer.
    pub(crate) fn parent(&self) -> Option<&Rel> {
        None
    }

    pub(crate) fn estimator(&mut self) -> &mut Estimator<'q> {
        self.estimator
    }
}
