//! Turns a logical plan into one SQL statement.

mod error;

use eggplan_ir::Query;
pub use error::PrintError;

use crate::Dialect;

/// Writes `query` as one statement that gives, on the dialect's engine, what the plan means.
pub fn print(query: &Query, dialect: Dialect) -> Result<String, PrintError> {
    Err(PrintError::Unsupported { what: query.root.op().name().to_owned(), dialect })
}
