//! Planning how to bring a view up to date.

use std::sync::Arc;

use crate::cost::Size;
use crate::ir::{MaterializedView, Query, TableName};
use crate::maintenance::{Maintenance, RebuildReason};
use crate::views::change;
use crate::{Error, Optimizer, Options, Plan, rules};

impl Optimizer {
    /// The cheaper of applying a view's [`changes`](MaterializedView::changes) and rebuilding it.
    ///
    /// Either plan may read other views. If the view is defined on others, maintain those first.
    pub fn plan_maintenance(
        &self,
        view: impl Into<TableName>,
        options: &Options,
    ) -> Result<Maintenance, Error> {
        let view = self.registered(&view.into())?;
        if !change::is_stale(view) {
            return Ok(Maintenance::Fresh);
        }
        let unordered = view.query.clone().ordered_by(Vec::new());
        let rebuild = self.plan_without(view, &unordered, options.clone())?;
        let apply = match self.plan_change(view, options)? {
            Ok(plan) => plan,
            Err(reason) => return Ok(Maintenance::Rebuild(rebuild, reason)),
        };
        let writing = |plan: &Plan| {
            let root = &plan.physical().root;
            let width = self.estimator().width(&root.columns, &plan.physical().columns);
            self.env.cost_model.emit(Size::new(root.rows, width))
        };
        // A rebuild deletes about as many rows as it inserts.
        let costs = (apply.cost() + writing(&apply), rebuild.cost() + 2.0 * writing(&rebuild));
        Ok(match costs {
            (applying, rebuilding) if applying <= rebuilding => Maintenance::Apply(apply),
            (applying, rebuilding) => {
                Maintenance::Rebuild(rebuild, RebuildReason::Cheaper { applying, rebuilding })
            }
        })
    }

    /// The plan of [`Maintenance::Apply`], whatever it costs. It fails if the view must be rebuilt.
    pub fn plan_view_change(
        &self,
        view: impl Into<TableName>,
        options: &Options,
    ) -> Result<Plan, Error> {
        let view = view.into();
        let plan = self.plan_change(self.registered(&view)?, options)?;
        plan.map_err(|reason| Error::View { view, fault: format!("must be rebuilt: {reason}") })
    }

    fn registered(&self, view: &TableName) -> Result<&Arc<MaterializedView>, Error> {
        self.views.definition(view).ok_or_else(|| Error::unknown_view(view))
    }

    fn plan_change(
        &self,
        view: &MaterializedView,
        options: &Options,
    ) -> Result<Result<Plan, RebuildReason>, Error> {
        let query = match change::pending(view, self.engine()) {
            Ok(query) => query,
            Err(reason) => return Ok(Err(reason)),
        };
        // Another stale view would have to work out a change of its own first.
        match self.plan_without(view, &query, options.clone().disable_rule(rules::STALE_VIEW)) {
            Err(Error::NoPlan(cause)) => Ok(Err(RebuildReason::NoPlan(cause))),
            plan => plan.map(Ok),
        }
    }

    fn plan_without(
        &self,
        view: &MaterializedView,
        query: &Query,
        options: Options,
    ) -> Result<Plan, Error> {
        self.plan_with(query, &options.forbid_view(view.table.name.clone()))
    }
}
