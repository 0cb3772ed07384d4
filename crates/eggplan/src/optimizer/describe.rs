//! Estimates for a query as it is written.

use crate::cost::Size;
use crate::estimate::Estimator;
use crate::ir::{Query, Rel};
use crate::normalize::normalize;
use crate::report::Tree;
use crate::{Optimizer, Options, Plan};

/// Normalizing each subplan of a large query on its own would take quadratic time.
const LARGEST_NORMALIZED: usize = 64;

impl Optimizer {
    /// The estimated rows of `query`, and the bytes of each.
    pub fn estimate(&self, query: &Query) -> Size {
        let outputs = query.outputs.iter().map(|output| output.column).collect();
        Size::new(
            self.rows_in(query)(&query.root),
            self.estimator().width(&outputs, &query.columns),
        )
    }

    /// The operators of `query` as it is written, in words, with their estimated rows.
    /// The top one also has the cost of the best plan that needs no rule, if there is any.
    pub fn describe(&self, query: &Query) -> Tree {
        let mut tree = Tree::logical(&query.root, &query.columns, &mut self.rows_in(query));
        tree.cost = self.plan_without_rules(query).map(|plan| plan.cost());
        tree
    }

    /// The rows of the query's subplans. They are those of the normal form, as in a plan, where
    /// each condition has reached its table.
    fn rows_in<'a>(&'a self, query: &'a Query) -> impl FnMut(&Rel) -> f64 + 'a {
        let (mut written, mut columns) = (self.estimator(), query.columns.clone());
        query.root.walk().for_each(|rel| written.observe(rel));
        let is_valid = query.validate().is_ok();
        move |rel| {
            let is_top = rel.ptr_eq(&query.root);
            if !is_valid || !(is_top || (rel.size() <= LARGEST_NORMALIZED && rel.stands_alone())) {
                return written.rows(rel);
            }
            let needed = if is_top { query.needed_columns() } else { rel.columns().clone() };
            self.estimator().rows(&normalize(rel, &needed, &mut columns))
        }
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
