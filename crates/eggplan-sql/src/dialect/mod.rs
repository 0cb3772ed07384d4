//! The engines whose SQL eggplan knows, and all that differs between them.
//!
//! The binder asks a [`Reader`] and the printer a [`Writer`], of which each engine has one.
//! `floats`, `regex` and `text` hold
//! the translations that SQLite and DuckDB share.

mod duckdb;
mod floats;
pub(crate) mod postgres;
mod read;
mod regex;
mod sqlite;
mod text;
mod write;

use std::fmt;

pub(crate) use self::read::{Reader, Syntax};
pub(crate) use self::sqlite::Sqlite;
pub(crate) use self::write::{Abilities, Writer};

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
}

impl Dialect {
    pub(crate) fn reader(self) -> &'static dyn Reader {
        match self {
            Self::Postgres => &postgres::Postgres,
            Self::Sqlite => &Sqlite::Stock,
            Self::DuckDb => &duckdb::DuckDb,
        }
    }

    pub(crate) fn writer(self) -> &'static dyn Writer {
        match self {
            Self::Postgres => &postgres::Postgres,
            Self::Sqlite => &Sqlite::Stock,
            Self::DuckDb => &duckdb::DuckDb,
        }
    }
}

/// The engine's name.
impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Postgres => "PostgreSQL",
            Self::Sqlite => "SQLite",
            Self::DuckDb => "DuckDB",
        })
    }
}
