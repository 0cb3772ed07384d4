//! Logical plans: what a query computes, not how.

mod aggregate;
mod copy;
mod cte;
mod extension;
mod facts;
mod function_scan;
mod join;
mod lock;
mod op;
mod padding;
mod parameters;
mod query;
mod rel;
mod scan;
mod window;
mod write;

pub use aggregate::Aggregate;
pub use copy::Renaming;
pub use cte::{CteId, CteScan, Recursive, Sharing, With};
pub use extension::{Extension, Operator};
pub use facts::Facts;
pub use function_scan::{CallShape, FunctionScan, TableCall};
pub use join::{Join, JoinKind};
pub use lock::{Lock, LockMode, LockStrength, LockWait};
pub use op::{Limit, Op, Project, SetKind, SetOp, Values};
pub use query::{Output, Parameter, Query};
pub use rel::Rel;
pub use scan::{IndexChoice, Scan};
pub use window::{
    Frame, FrameBound, FrameExclusion, FrameUnit, Window, WindowCall, WindowFunction,
};
pub use write::{
    Assignment, Buffer, Change, ConflictTarget, Insert, OnConflict, Overriding, Subscript,
    Violation, Write,
};
