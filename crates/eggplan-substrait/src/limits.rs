//! The most that is read or written. Anything larger is [`TooLarge`](crate::ErrorKind::TooLarge).

pub use eggplan::sql::limits::{
    COLUMNS, EXPRESSION_DEPTH, EXPRESSION_SIZE, GROUPING_SETS, PARAMETERS, PLAN_DEPTH, TABLES,
};

/// The bytes in one plan.
pub const BYTES: usize = 64 << 20;
/// The protobuf messages and listed values in one plan. A column in an expression takes five.
pub const MESSAGES: usize = 1_000_000;
/// The levels of messages, or of brackets in JSON. A relation takes two, and a call up to four.
pub const NESTING: usize = 2 * PLAN_DEPTH + 4 * EXPRESSION_DEPTH;
/// The bytes in a function's name, without its signature.
pub const NAME_BYTES: usize = 1_000;
/// The levels of subqueries.
pub const SUBQUERY_DEPTH: usize = eggplan::sql::limits::NESTING / 2;
/// The columns of all of a plan's reads, references and operators together.
pub const ALL_COLUMNS: usize = 1_000_000;
