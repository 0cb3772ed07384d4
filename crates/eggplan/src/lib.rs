//! A cost-based SQL optimizer framework whose memo is an e-graph.
//!
//! You bring a catalog, and perhaps your own statistics, costs, rules and operators. It gives you the
//! cheapest plan. It does no I/O, and brings no engine and no async runtime.
//!
//! ```
//! use eggplan::Optimizer;
//! use eggplan::ir::{MemoryCatalog, MemoryStatistics};
//! use eggplan::sql::{Dialect, load_schema};
//!
//! let mut catalog = MemoryCatalog::new();
//! let ddl = "CREATE TABLE sales (id int PRIMARY KEY, store int, sold date);
//!            CREATE INDEX sales_store_sold ON sales (store, sold)";
//! load_schema(ddl, &mut catalog)?;
//! let mut statistics = MemoryStatistics::new();
//! statistics.set_rows("sales", 10_000_000.0);
//!
//! let optimizer = Optimizer::builder(catalog).statistics(statistics).build()?;
//! let plan = optimizer.plan_sql("SELECT max(sold) FROM sales WHERE store = 3")?;
//! println!("{plan}\n{}", plan.to_sql(Dialect::Sqlite)?);
//! assert_eq!(plan.indexes(), ["sales_store_sold"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Where to look
//!
//! | To | Use |
//! | --- | --- |
//! | Describe tables and data | [`ir::Catalog`], [`ir::Statistics`], which [`statistics`] gathers from rows |
//! | Make a query | `sql::Binder`, or [`ir::build`] without SQL |
//! | Plan it | [`Optimizer`], with [`Options`] for one query |
//! | Plan it once for many runs, and know when to plan again | [`Optimizer::prepare`] |
//! | Run, print or [`explain`] the result | [`Plan`] |
//! | Say what the engine can do, and at what price | [`Engine`], [`Source`], [`cost::CostModel`] |
//! | Add a rewrite, an operator or a physical property | [`Rule`] with [`rewriting`], [`Implementation`], [`Property`] |
//! | Add a kind of index | [`index::IndexKind`] |
//! | Answer from materialized views | [`Optimizer::add_view`], [`Plan::view_report`] |
//! | Keep them fresh | [`maintenance`] |
//!
//! # Features
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `sql` (default) | `sql`, which reads and writes SQL, and `analysis`, which measures plans |
//! | `serde` | Serialization of [`ir::Query`] and [`ir::PhysicalPlan`] |

#[cfg(feature = "sql")]
pub mod analysis;
mod config;
pub mod cost;
mod estimate;
pub mod explain;
pub mod index;
pub mod maintenance;
mod memo;
mod normalize;
mod optimizer;
mod plan;
mod prove;
mod report;
pub mod rewriting;
mod rules;
mod search;
mod shape;
pub mod statistics_file;
mod views;

pub use config::{
    Engine, Error, Implementation, Method, Options, Properties, Property, Source, StopReason,
};
pub use egg;
pub use eggplan_ir as ir;
#[cfg(feature = "sql")]
pub use eggplan_sql as sql;
pub use eggplan_statistics as statistics;
pub use memo::language as egraph;
pub use memo::{Rule, RuleContext, Trigger};
pub use optimizer::{Change, ChangeKind, Optimizer, OptimizerBuilder, Prepared};
pub use plan::Plan;
pub use views::{ViewOutcome, ViewReport};
