//! What can go wrong.

use eggplan::sql::SqlError;

use crate::Failure;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a database could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The connection failed.
    #[error(transparent)]
    Connection(#[from] Failure),
    /// The connection gave other columns than it was asked for.
    #[error("the connection does not answer as DuckDB does")]
    Shape,
    /// A declaration cannot be used.
    #[error(transparent)]
    Sql(#[from] SqlError),
    /// A setting changes what the SQL of a plan would mean.
    #[error("plans are written for DuckDB's default {name}, and this connection has {value:?}")]
    #[non_exhaustive]
    Setting {
        /// The setting.
        name: String,
        /// Its value.
        value: String,
    },
}
