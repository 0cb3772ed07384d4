//! A cost-based SQL optimizer framework whose memo is an e-graph.

#[cfg(feature = "sql")]
pub mod analysis;
mod budget;
pub mod cost;
mod engine;
mod error;
mod estimate;
pub mod explain;
mod joins;
mod memo;
mod normalize;
mod optimizer;
mod options;
mod plan;
mod prove;
mod rules;
mod search;
pub mod statistics_file;
mod views;

pub use budget::StopReason;
pub use egg;
pub use eggplan_ir as ir;
#[cfg(feature = "sql")]
pub use eggplan_sql as sql;
pub use engine::{Engine, Method};
pub use error::Error;
pub use memo::RuleContext;
pub use memo::language as egraph;
pub use optimizer::{Optimizer, OptimizerBuilder};
pub use options::Options;
pub use plan::Plan;
pub use rules::{Rule, Trigger};
pub use search::{Implementation, Properties, Property};
pub use views::{ViewOutcome, ViewReport};
