//! The most that eggplan reads. Anything larger is refused as
//! [`TooLarge`](crate::SqlErrorKind::TooLarge).

pub use eggplan_ir::limits::{GROUPING_SETS, PLAN_DEPTH};

use crate::{SqlError, SqlErrorKind};

/// The bytes in one query.
pub const QUERY_BYTES: usize = 4 << 20;
/// The bytes in one schema.
pub const SCHEMA_BYTES: usize = 64 << 20;
/// The keywords and operators in one statement.
pub const OPERATORS: usize = 100_000;
/// The levels of brackets, calls, `CASE`s and prefix operators. A subquery takes two or three.
pub const NESTING: usize = 400;
/// The operators on the longest path through an expression. A run of `AND` or `OR` is one.
pub const EXPRESSION_DEPTH: usize = 2_000;
/// The nodes of an expression, where the operand of `BETWEEN` or `CASE` counts once for each test.
pub const EXPRESSION_SIZE: usize = 1_000_000;
/// The tables, subqueries and `SELECT`s without `FROM` in one query, with its views expanded.
pub const TABLES: usize = 5_000;
/// The columns of one `SELECT` or one table.
pub const COLUMNS: usize = 10_000;
/// The highest parameter number.
pub const PARAMETERS: usize = 65_535;

pub(crate) fn check(count: usize, limit: usize, what: &str) -> Result<(), SqlError> {
    if count > limit { Err(exceeded(limit, what)) } else { Ok(()) }
}

pub(crate) fn exceeded(limit: usize, what: &str) -> SqlError {
    SqlError::new(SqlErrorKind::TooLarge, format!("the limit of {limit} {what} is exceeded"))
}
