//! A cost-based SQL optimizer framework whose memo is an e-graph.

mod estimate;
mod joins;
mod memo;
mod normalize;
mod prove;
mod rules;
pub mod statistics_file;
mod views;

pub use eggplan_ir as ir;
#[cfg(feature = "sql")]
pub use eggplan_sql as sql;
pub use memo::RuleContext;
pub use rules::{Rule, Trigger};
