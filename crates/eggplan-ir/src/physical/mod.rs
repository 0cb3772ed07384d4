//! Physical plans: how a query is computed.

mod access;
mod distribution;
mod node;
mod op;
mod pruning;

pub use access::{IndexScan, KeyBound, KeyMatch, MultiIndexScan, Seek, SkipScan, TableScan};
pub use distribution::Distribution;
pub use node::{PhysicalPlan, PlanNode};
pub use op::{EquiJoin, Exchange, JoinKey, PhysicalOp, Side};
pub use pruning::Pruning;
