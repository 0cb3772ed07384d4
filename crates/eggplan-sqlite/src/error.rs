//! What can go wrong.

use eggplan::sql::{PrintError, SqlError};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a database could not be read, planned for or changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// SQLite refused.
    #[error("{}", without_sql(.0))]
    Sqlite(rusqlite::Error),
    /// A query or a declaration cannot be used.
    #[error(transparent)]
    Sql(#[from] SqlError),
    /// A query cannot be planned.
    #[error(transparent)]
    Plan(#[from] eggplan::Error),
    /// A plan cannot be written in SQLite's SQL.
    #[error(transparent)]
    Print(#[from] PrintError),
    /// A materialized view cannot be stored or dropped.
    #[error("the materialized view {view} {reason}")]
    #[non_exhaustive]
    View {
        /// Its name.
        view: String,
        /// The rest of the sentence.
        reason: String,
    },
    /// The materialized views were stored by a later eggplan.
    #[error("the materialized views are stored in version {0}, which this eggplan cannot change")]
    Version(i64),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

/// SQLite's own message, without the statement that rusqlite adds to it.
fn without_sql(error: &rusqlite::Error) -> String {
    match error {
        rusqlite::Error::SqlInputError { msg, .. } => msg.clone(),
        other => other.to_string(),
    }
}

/// Whether the fault is with the file or the process, and not with the values.
pub(crate) fn is_fatal(error: &rusqlite::Error) -> bool {
    use rusqlite::ErrorCode::{ConstraintViolation, TooBig, Unknown};
    !matches!(error.sqlite_error_code(), None | Some(Unknown | ConstraintViolation | TooBig))
}
