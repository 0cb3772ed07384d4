//! The engines whose SQL eggplan knows, and all that differs between them.
//!
//! The binder asks a [`Reader`] and the printer a [`Writer`], of which each engine has one.
//! `floats`, `quotients`, `regex` and `text` hold the translations that SQLite and DuckDB share.

mod abilities;
mod duckdb;
mod floats;
pub(crate) mod postgres;
mod quotients;
mod read;
mod regex;
mod sqlite;
mod text;
mod write;

use std::fmt;

pub use self::abilities::Abilities;
pub(crate) use self::quotients::is_computed_from_quotient;
pub(crate) use self::read::{Reader, Syntax};
pub(crate) use self::sqlite::Sqlite;
pub use self::write::Writer;

/// One engine's SQL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// PostgreSQL, whose meaning every plan has.
    #[default]
    Postgres,
    /// SQLite.
    Sqlite,
    /// DuckDB.
    DuckDb,
    /// An engine of your own. A query for it is read with PostgreSQL's grammar and functions.
    Own(&'static dyn Writer),
}

impl Dialect {
    pub(crate) fn reader(self) -> &'static dyn Reader {
        match self {
            Self::Postgres | Self::Own(_) => &postgres::Postgres,
            Self::Sqlite => &Sqlite::Stock,
            Self::DuckDb => &duckdb::DuckDb,
        }
    }

    /// How it writes SQL.
    pub fn writer(self) -> &'static dyn Writer {
        match self {
            Self::Own(writer) => writer,
            Self::Postgres => &postgres::Postgres,
            Self::Sqlite => &Sqlite::Stock,
            Self::DuckDb => &duckdb::DuckDb,
        }
    }
}

/// The engine's name.
impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.writer().name())
    }
}
