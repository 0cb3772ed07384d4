//! What can go wrong.

use eggplan::sql::{PrintError, SqlError};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a database could not be reached, read or planned for. No error holds a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The URL, a `PG*` variable or a file that they name cannot be used.
    #[error("{0}")]
    Address(String),
    /// The server refused, or the connection failed.
    #[error("{}", describe(.0))]
    Postgres(postgres::Error),
    /// The rows stopped coming.
    #[error("{}", describe(.0))]
    Transfer(std::io::Error),
    /// A query or a declaration cannot be used.
    #[error(transparent)]
    Sql(#[from] SqlError),
    /// A query cannot be planned.
    #[error(transparent)]
    Plan(#[from] eggplan::Error),
    /// A plan cannot be written in PostgreSQL's SQL.
    #[error(transparent)]
    Print(#[from] PrintError),
    /// A view that was allowed by name is not one of the database's materialized views.
    #[error("there is no materialized view {name:?}; the database has {}", list(.known))]
    #[non_exhaustive]
    UnknownView {
        /// The name.
        name: String,
        /// Those that it has.
        known: Vec<String>,
    },
}

impl From<postgres::Error> for Error {
    fn from(error: postgres::Error) -> Self {
        Self::Postgres(error)
    }
}

/// The server's own message, or else the whole chain of causes.
fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = || std::iter::successors(Some(error), |cause| cause.source());
    match causes().find_map(|cause| cause.downcast_ref::<postgres::error::DbError>()) {
        Some(refusal) => refusal.message().to_owned(),
        None => causes().map(ToString::to_string).collect::<Vec<_>>().join(": "),
    }
}

fn list(names: &[String]) -> String {
    match names.len() {
        0 => "none".into(),
        1..=10 => names.join(", "),
        count => format!("{} and {} more", names[..10].join(", "), count - 10),
    }
}
