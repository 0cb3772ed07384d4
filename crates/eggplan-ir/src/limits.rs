//! The largest plans that [`Query::validate`](crate::Query::validate) accepts, however they were made.

/// The operators on the longest path through a plan. Each join in a row adds one.
pub const PLAN_DEPTH: usize = 1_500;
/// The grouping sets of one `GROUP BY`.
pub const GROUPING_SETS: usize = 4_096;
