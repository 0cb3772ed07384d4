//! What the built-in rules are written with, beyond [`RuleContext`](crate::RuleContext) and the IR.

pub use crate::memo::LowerBound;
pub use crate::normalize::{
    Normalizer, can_copy, copies_fit, drops_rows, hoist, implied_by_or, inline, inspected_columns,
    is_repeatable, respects_equality_of,
};
pub use crate::shape::InnerJoins;
pub use crate::views::{BaseTables, StaleCandidate, ViewCandidate};
