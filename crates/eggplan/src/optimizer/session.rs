//! The planning of one query.

use super::Optimizer;
use crate::budget::Budget;
use crate::estimate::Estimator;
use crate::ir::{Columns, PhysicalPlan, Query, Rel};
use crate::memo::{Frozen, explore};
use crate::normalize::Normalizer;
use crate::search::{Preference, search};
use crate::views::why_unused;
use crate::{Error, Options, Plan};

/// What the phases of planning share.
pub(crate) struct Session<'q> {
    pub(crate) optimizer: &'q Optimizer,
    pub(crate) options: &'q Options,
    pub(crate) query: &'q Query,
    pub(crate) columns: Columns,
    pub(crate) estimator: Estimator<'q>,
    pub(crate) normalizer: Normalizer,
    pub(crate) budget: Budget<'q>,
}

impl<'q> Session<'q> {
    pub(crate) fn new(optimizer: &'q Optimizer, query: &'q Query, options: &'q Options) -> Self {
        Self {
            optimizer,
            options,
            query,
            columns: query.columns.clone(),
            estimator: Estimator::new(&optimizer.views, &*optimizer.catalog),
            normalizer: Normalizer::default(),
            budget: Budget::new(options),
        }
    }

    pub(crate) fn normalize(&mut self) -> Rel {
        let _span = tracing::debug_span!("normalize").entered();
        let needed = self.query.needed_columns();
        self.normalizer.normalize(&self.query.root, &needed, &mut self.columns)
    }

    pub(crate) fn explore(&mut self) -> Result<Frozen, Error> {
        self.query.validate()?;
        explore(&self.normalize(), self)
    }

    /// What the options put before cost.
    pub(crate) fn preference(&self) -> Preference<'q> {
        Preference {
            all_views: self.options.prefer_views,
            views: &self.options.forced_views,
            indexes: &self.options.forced_indexes,
            ..Preference::default()
        }
    }

    /// The best plan in `memo`.
    pub(crate) fn choose(&mut self, memo: &Frozen, by: Preference<'_>) -> Result<Plan, Error> {
        let _span = tracing::debug_span!("search").entered();
        let found = search(memo, self, by)?;
        let Query { outputs, order, .. } = self.query;
        let mut physical =
            PhysicalPlan::new(found.root, outputs.clone(), order.clone(), self.columns.clone());
        physical.parameters = self.query.parameters.clone();
        let mut plan = Plan::new(physical, self.budget.stop_reason(), self.optimizer);
        plan.rules = found.rules;
        plan.stand_ins = found.stand_ins;
        plan.memo = found.report;
        if let Some(view) = by.views.iter().find(|view| !plan.views().contains(view)) {
            let (views, normal) = (&self.optimizer.views, self.normalize());
            return Err(why_unused(view, views, self.options, &normal, &mut self.columns));
        }
        match by.indexes.iter().find(|index| !plan.indexes().contains(index)) {
            Some(index) => Err(Error::NoPlan(format!("nothing can read the forced index {index}"))),
            None => Ok(plan),
        }
    }
}
