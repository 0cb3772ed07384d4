//! Estimates for a query as it is written.

use crate::cost::Size;
use crate::estimate::Estimator;
use crate::ir::Query;
use crate::report::Tree;
use crate::{Optimizer, Options, Plan};

impl Optimizer {
    /// The estimated rows of `query`, and the bytes of each.
    pub fn estimate(&self, query: &Query) -> Size {
        let mut estimator = self.estimator();
        query.root.walk().for_each(|rel| estimator.observe(rel));
        let outputs = query.outputs.iter().map(|output| output.column).collect();
        Size::new(estimator.rows(&query.root), estimator.width(&outputs, &query.columns))
    }

    /// The operators of `query` as it is written, in words, with their estimated rows.
    /// The top one also has the cost of the best plan that needs no rule, if there is any.
    pub fn describe(&self, query: &Query) -> Tree {
        let mut estimator = self.estimator();
        let mut tree = Tree::logical(&query.root, &query.columns, &mut estimator);
        tree.cost = self.plan_without_rules(query).map(|plan| plan.cost());
        tree
    }

    pub(super) fn estimator(&self) -> Estimator {
        Estimator::new(self.views.clone(), self.env.catalog.clone())
    }

    pub(super) fn plan_without_rules(&self, query: &Query) -> Option<Plan> {
        let options =
            self.rules().fold(Options::new().keep_join_order(true), Options::disable_rule);
        self.plan_with(query, &options).ok()
    }
}
