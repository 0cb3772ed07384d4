//! What can go wrong.

use std::path::PathBuf;

use eggplan::sql::SqlError;
use eggplan::statistics_file;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a session could not be opened, changed or asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A query or a declaration cannot be used.
    #[error("{error}")]
    #[non_exhaustive]
    Sql {
        /// Why, and where.
        error: SqlError,
        /// The text that it points into.
        text: String,
    },
    /// A query cannot be planned, or a view cannot be added.
    #[error(transparent)]
    Plan(#[from] eggplan::Error),
    /// A Substrait plan cannot be read.
    #[error(transparent)]
    Substrait(#[from] eggplan_substrait::Error),
    /// The statistics are malformed.
    #[error(transparent)]
    Statistics(#[from] statistics_file::Error),
    /// A hint or a view names what is not there, or cannot be told apart.
    #[error("{0}")]
    Name(String),
    /// A SQLite file cannot be opened.
    #[error("cannot open {}: {cause}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// Why.
        cause: String,
    },
    /// SQLite refused.
    #[error(transparent)]
    Sqlite(#[from] eggplan_sqlite::Error),
    /// PostgreSQL refused, or cannot be reached.
    #[error(transparent)]
    Postgres(#[from] eggplan_postgres::Error),
    /// DuckDB refused.
    #[error(transparent)]
    DuckDb(#[from] eggplan_duckdb::Error),
}

/// Gives an error the text that it is about, if it is about SQL.
pub(crate) fn within<E: Into<Error>>(text: &str) -> impl Fn(E) -> Error {
    move |error| match error.into() {
        Error::Plan(eggplan::Error::Sql(error))
        | Error::Sqlite(eggplan_sqlite::Error::Sql(error))
        | Error::Postgres(eggplan_postgres::Error::Sql(error))
        | Error::DuckDb(eggplan_duckdb::Error::Sql(error))
        | Error::Sql { error, .. } => Error::Sql { error, text: text.to_owned() },
        other => other,
    }
}

impl From<SqlError> for Error {
    fn from(error: SqlError) -> Self {
        Self::Sql { error, text: String::new() }
    }
}
