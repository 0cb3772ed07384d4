//! The memo: an e-graph of alternative plans.

mod context;

pub use context::RuleContext;
