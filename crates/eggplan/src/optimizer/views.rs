//! Changing the optimizer's materialized views, and saying what became of each.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::planner::Planner;
use crate::ir::{MaterializedView, Query, TableName};
use crate::search::Preference;
use crate::{Error, Optimizer, Options, Plan, ViewReport, rules, views};

/// The optimizer starts with the catalog's
/// [materialized views](crate::ir::Catalog::materialized_views). These methods change what it may
/// use, and leave the catalog as it is.
impl Optimizer {
    /// Analyses a view and lets it answer queries, in place of any view with its name.
    ///
    /// It fails if the view's query or table is invalid, or the table cannot hold the query's rows.
    pub fn add_view(&mut self, view: impl Into<Arc<MaterializedView>>) -> Result<(), Error> {
        self.views.add(view.into(), &self.env.catalog)
    }

    /// Forgets a view, and says whether there was one.
    pub fn drop_view(&mut self, view: impl Into<TableName>) -> bool {
        Arc::make_mut(&mut self.views).remove(&view.into())
    }

    /// Keeps a view from answering queries that do not name it. Reports give the reason.
    pub fn disable_view(
        &mut self,
        view: impl Into<TableName>,
        reason: impl Into<String>,
    ) -> Result<(), Error> {
        Arc::make_mut(&mut self.views).switch(&view.into(), Some(reason.into()))
    }

    /// Lets a disabled view answer queries again.
    pub fn enable_view(&mut self, view: impl Into<TableName>) -> Result<(), Error> {
        Arc::make_mut(&mut self.views).switch(&view.into(), None)
    }

    /// The query, normalized, with materialized views in place of the parts that they can answer.
    ///
    /// Nothing else is optimized and nothing is costed: a view is taken if that leaves fewer rows to
    /// read, or if the options [prefer](Options::prefer_views) or [force](Options::force_view) it.
    pub fn substitute_views(&self, query: &Query, options: &Options) -> Result<Query, Error> {
        views::substitute(&self.views, query, options)
    }
}

impl Planner<'_> {
    /// One entry for each view on the query's tables, and on those views, by name.
    pub(super) fn view_report(&mut self, plan: &Plan) -> Vec<ViewReport> {
        let (optimizer, query, options) = (self.optimizer, self.query, self.options);
        let offered: BTreeSet<_> = self.memo.freeze().tables().map(|it| it.name.clone()).collect();
        let entry = |view: &TableName| {
            if plan.views().contains(view) {
                return ViewReport::chosen(view, plan.cost());
            }
            if !optimizer.has_rule_on(rules::MATERIALIZED_VIEW, options) {
                return ViewReport::rejected(
                    view,
                    format!("the rule {} is disabled", rules::MATERIALIZED_VIEW),
                );
            }
            let forced = if offered.contains(view) {
                self.choose_afresh(Preference {
                    views: std::slice::from_ref(view),
                    ..Preference::default()
                })
            } else if let Some(reason) = self.obstacle(view) {
                return ViewReport::rejected(view, reason);
            } else {
                // Its lower bound could not win, so it was never offered.
                let mut alone = options.clone().report_views(false).keep_memo(false);
                (alone.prefer_views, alone.forced_views, alone.forced_indexes) =
                    (false, vec![view.clone()], Vec::new());
                optimizer.plan_with(query, &alone)
            };
            match forced {
                Ok(forced) => ViewReport::costlier(view, forced.cost(), plan.cost()),
                Err(error) => ViewReport::rejected(view, error.to_string()),
            }
        };
        views::concerned(&optimizer.views, &query.root).into_iter().map(entry).collect()
    }
}
