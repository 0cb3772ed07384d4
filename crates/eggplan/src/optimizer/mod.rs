//! The entry point.

mod builder;
mod session;

use std::fmt;
use std::sync::Arc;

pub use builder::OptimizerBuilder;
pub(crate) use session::Session;

use crate::cost::CostModel;
use crate::ir::{Catalog, Name, Query, TableName};
use crate::rules::RuleSet;
use crate::search::{Implement, Preference};
use crate::views::{self, Views};
use crate::{Engine, Error, Options, Plan, Property};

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
    pub(crate) catalog: Arc<dyn Catalog>,
    /// The materialized views, and through them the statistics.
    pub(crate) views: Views,
    pub(crate) engine: Engine,
    pub(crate) cost_model: Arc<dyn CostModel>,
    pub(crate) rules: RuleSet,
    /// The rules that the builder switched off, which options may still name.
    pub(crate) disabled_rules: Vec<Name>,
    pub(crate) implementations: Vec<Implement>,
    pub(crate) properties: Vec<Property>,
}

impl Optimizer {
    /// Starts an optimizer for the tables and views of `catalog`.
    pub fn builder(catalog: impl Catalog + 'static) -> OptimizerBuilder {
        OptimizerBuilder::new(Arc::new(catalog))
    }

    /// The catalog, to bind or build queries against.
    pub fn catalog(&self) -> &dyn Catalog {
        &*self.catalog
    }

    /// The engine that it plans for.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// The names of the rules that are on.
    pub fn rules(&self) -> impl Iterator<Item = &str> {
        self.rules.names().map(|name| name.as_str())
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
        let mut session = Session::new(self, query, options);
        let memo = session.explore()?;
        let mut plan = session.choose(&memo, session.preference())?;
        if options.report_views {
            plan.view_report = Some(views::report(&mut session, &memo, &plan));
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
        let mut session = Session::new(self, query, options);
        let memo = session.explore()?;
        let mut random = fastrand::Rng::with_seed(seed);
        let draw = |_| {
            let by = Preference { random: Some(random.u64(..)), ..session.preference() };
            session.choose(&memo, by)
        };
        (0..count).map(draw).collect()
    }

    /// Whether the table holds the rows of a materialized view.
    pub(crate) fn is_view(&self, table: &TableName) -> bool {
        self.views.contains(table)
    }

    /// Whether a view that reads this table has an index, or an order of its own.
    pub(crate) fn has_ordered_view_of(&self, table: &TableName) -> bool {
        self.views.has_ordered_reader(table)
    }
}

impl fmt::Debug for Optimizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rules: Vec<_> = self.rules().collect();
        let mut fields = f.debug_struct("Optimizer");
        fields.field("engine", &self.engine).field("rules", &rules).finish_non_exhaustive()
    }
}
