//! What can go wrong.

use datafusion::error::DataFusionError;

/// Why a declaration was refused, or why eggplan could not plan a query.
///
/// It converts to a [`DataFusionError`], so `?` works in functions that return either.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// DataFusion raised an error.
    #[error(transparent)]
    DataFusion(#[from] DataFusionError),
    /// The optimizer raised an error.
    #[error(transparent)]
    Optimizer(#[from] eggplan::Error),
    /// A plan holds something that has no form on the other side.
    #[error("eggplan does not support {0} on DataFusion")]
    Unsupported(String),
    /// A table has no column of this name.
    #[error("the table {table} has no column {column}")]
    #[non_exhaustive]
    NoSuchColumn {
        /// The table.
        table: String,
        /// The name that was asked for.
        column: String,
    },
    /// A key, an order, an index or a view does not fit its table.
    #[error("cannot declare this for {table}: {reason}")]
    #[non_exhaustive]
    Declaration {
        /// The table.
        table: String,
        /// What is wrong.
        reason: String,
    },
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn unsupported(what: impl ToString) -> Self {
        Self::Unsupported(what.to_string())
    }

    pub(crate) fn declaration(table: impl ToString, reason: impl ToString) -> Self {
        Self::Declaration { table: table.to_string(), reason: reason.to_string() }
    }
}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        match error {
            Error::DataFusion(error) => error,
            other => Self::External(Box::new(other)),
        }
    }
}
