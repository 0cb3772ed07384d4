//! The queries of a log, bound and planned.

use eggplan::ir::{Name, Query, TableName};
use eggplan::sql::Binder;
use eggplan::{Error, Optimizer, Options, Plan};
use itertools::Itertools;

use crate::design::Design;
use crate::log::Shape;
use crate::upkeep::Written;

pub(crate) const MIN_MAX_RULE: &str = "min-max-to-limit";
pub(crate) const VIEW_RULE: &str = "materialized-view";

/// How many of a shape's statements are planned to estimate its cost.
const COSTED: usize = 3;

/// One shape of query.
pub(crate) struct Entry {
    pub(crate) calls: u64,
    /// The statements that bind. There is at least one.
    pub(crate) samples: Vec<Query>,
    pub(crate) tables: Vec<TableName>,
}

/// How one shape is planned.
#[derive(Clone, Default)]
pub(crate) struct Outcome {
    /// The cost of all its calls.
    pub(crate) cost: f64,
    pub(crate) views: Vec<TableName>,
    pub(crate) indexes: Vec<Name>,
    pub(crate) rules: Vec<Name>,
    pub(crate) writes: Vec<Written>,
}

impl Entry {
    pub(crate) fn bind(shape: &Shape, binder: Binder<'_>) -> Result<Self, Error> {
        let (samples, errors): (Vec<_>, Vec<_>) =
            shape.samples.iter().map(|sql| binder.bind(sql)).partition_result();
        if let Some(error) = errors.into_iter().next().filter(|_| samples.is_empty()) {
            return Err(error.into());
        }
        let tables = samples.iter().take(1).flat_map(Query::tables).map(|it| it.name.clone());
        Ok(Self { calls: shape.calls, tables: tables.collect(), samples })
    }

    pub(crate) fn plan(&self, design: &Design, options: &Options) -> Result<Outcome, Error> {
        let samples = self.samples.iter().take(COSTED);
        let plans: Vec<Plan> = samples.map(|it| design.plan(it, options)).try_collect()?;
        let calls = self.calls as f64 / plans.len() as f64;
        let writes = plans.iter().flat_map(Plan::writes);
        let writes = writes.map(|(write, rows)| Written::new(write, rows, calls)).collect_vec();
        let storing = writes.iter().map(|written| written.cost(&design.optimizer));
        Ok(Outcome {
            cost: plans.iter().map(|plan| plan.cost() * calls).chain(storing).sum(),
            writes,
            views: plans.iter().flat_map(Plan::views).unique().cloned().collect(),
            indexes: plans.iter().flat_map(Plan::indexes).unique().cloned().collect(),
            rules: plans.iter().flat_map(Plan::rules).unique().cloned().collect(),
        })
    }
}

/// Options that switch off those of the optimizer's rules that `unwanted` names.
pub(crate) fn without_rules(optimizer: &Optimizer, unwanted: impl Fn(&str) -> bool) -> Options {
    optimizer.rules().filter(|rule| unwanted(rule)).fold(Options::new(), Options::disable_rule)
}
