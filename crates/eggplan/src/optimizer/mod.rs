//! The entry point.

mod builder;
mod describe;
mod hints;
mod maintenance;
mod planner;
mod prepared;
mod views;

use std::fmt;
use std::sync::Arc;

pub use builder::OptimizerBuilder;
use planner::Planner;
pub use prepared::{Change, ChangeKind, Prepared};

use crate::config::Env;
use crate::cost::CostModel;
use crate::ir::{Catalog, Name, Query};
use crate::memo::RuleSet;
use crate::search::Preference;
use crate::views::Views;
use crate::{Engine, Error, Options, Plan};

/// Turns queries into their cheapest plans.
///
/// It keeps nothing from one query to the next, so one optimizer serves any number of threads,
/// and the same input always gives the same plan.
///
/// ```
/// use eggplan::ir::MemoryCatalog;
/// use eggplan::{Engine, Optimizer, sql};
///
/// let mut catalog = MemoryCatalog::new();
/// sql::load_schema("CREATE TABLE sales (id int PRIMARY KEY, price int)", &mut catalog)?;
/// let optimizer = Optimizer::builder(catalog).engine(Engine::postgres()).build()?;
/// let plan = optimizer.plan_sql("SELECT price FROM sales WHERE id = 7")?;
/// assert_eq!(plan.indexes(), ["sales_pkey"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Optimizer {
    env: Arc<Env>,
    /// The materialized views, and through them the statistics.
    views: Arc<Views>,
    rules: RuleSet,
    /// Whether some of the rules are the embedder's.
    has_own_rules: bool,
    /// The rules that the builder switched off, which options may still name.
    disabled_rules: Vec<Name>,
}

impl Optimizer {
    /// Starts an optimizer for the tables and views of `catalog`.
    pub fn builder(catalog: impl Catalog + 'static) -> OptimizerBuilder {
        OptimizerBuilder::new(Arc::new(catalog))
    }

    /// The catalog, to bind or build queries against.
    pub fn catalog(&self) -> &dyn Catalog {
        &*self.env.catalog
    }

    /// The engine that it plans for.
    pub fn engine(&self) -> &Engine {
        &self.env.engine
    }

    /// What it prices operators by.
    pub fn cost_model(&self) -> &dyn CostModel {
        &*self.env.cost_model
    }

    /// The names of the rules that are on.
    pub fn rules(&self) -> impl Iterator<Item = &str> {
        self.rules.names.iter().map(|name| name.as_str())
    }

    fn has_rule_on(&self, rule: &str, options: &Options) -> bool {
        self.rules().any(|it| it == rule) && !options.disabled_rules.iter().any(|it| it == rule)
    }

    /// Binds one query, read as PostgreSQL reads it, and plans it.
    #[cfg(feature = "sql")]
    pub fn plan_sql(&self, sql: &str) -> Result<Plan, Error> {
        let query = tracing::debug_span!("bind").in_scope(|| crate::sql::bind(sql, self.catalog()));
        self.plan(&query?)
    }

    /// The cheapest plan for `query`.
    pub fn plan(&self, query: &Query) -> Result<Plan, Error> {
        self.plan_with(query, &Options::new())
    }

    /// The cheapest plan for `query` that `options` allow.
    pub fn plan_with(&self, query: &Query, options: &Options) -> Result<Plan, Error> {
        let (mut planner, mut plan) = Planner::plan(self, query, options, false)
            .map_err(|error| hints::blame(error, options))?;
        if options.report_views {
            plan.view_report = Some(planner.view_report(&plan));
        }
        Ok(plan)
    }

    /// `count` plans drawn at random from all that the memo holds, to test rules with.
    /// They may repeat, and their costs mean nothing.
    pub fn sample_plans(
        &self,
        query: &Query,
        options: &Options,
        count: usize,
        seed: u64,
    ) -> Result<Vec<Plan>, Error> {
        let (mut planner, _) = Planner::plan(self, query, options, true)?;
        let mut random = fastrand::Rng::with_seed(seed);
        let draw = |_| {
            let by = Preference { random: Some(random.u64(..)), ..Preference::of(options) };
            planner.choose_afresh(by)
        };
        (0..count).map(draw).collect()
    }
}

impl fmt::Debug for Optimizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rules: Vec<_> = self.rules().collect();
        let mut fields = f.debug_struct("Optimizer");
        fields.field("engine", &self.env.engine).field("rules", &rules).finish_non_exhaustive()
    }
}
