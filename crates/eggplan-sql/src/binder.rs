//! From the text of a query to the IR.

use eggplan_ir::{Catalog, Expr, Query, Table};

use crate::{Dialect, SqlError};

/// Binds one query, read as PostgreSQL reads it.
pub fn bind(sql: &str, catalog: &dyn Catalog) -> Result<Query, SqlError> {
    Binder::new(catalog).bind(sql)
}

/// Turns SQL into the IR, looking names up in a catalog.
#[derive(Clone, Copy)]
pub struct Binder<'a> {
    catalog: &'a dyn Catalog,
    dialect: Dialect,
}

/// A query, and whether it was written after `EXPLAIN`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Statement {
    /// The query.
    pub query: Query,
    /// Whether it follows `EXPLAIN`, `EXPLAIN PLAN FOR` or `EXPLAIN QUERY PLAN`.
    pub explain: bool,
    /// Whether it follows `EXPLAIN ANALYZE`.
    pub analyze: bool,
}

impl<'a> Binder<'a> {
    /// A binder that reads SQL as PostgreSQL does.
    pub fn new(catalog: &'a dyn Catalog) -> Self {
        Self { catalog, dialect: Dialect::Postgres }
    }

    /// Reads SQL as another engine does.
    pub fn reading(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// Binds one query. `EXPLAIN` may come before it.
    pub fn bind(&self, sql: &str) -> Result<Query, SqlError> {
        Ok(self.statement(sql)?.query)
    }

    /// Binds one query, and tells whether `EXPLAIN` came before it.
    pub fn statement(&self, _sql: &str) -> Result<Statement, SqlError> {
        Err(SqlError::unsupported("binding"))
    }

    /// Binds an expression over one table's columns, such as a check or an index key.
    pub fn table_expr(&self, _table: &Table, _sql: &str) -> Result<Expr, SqlError> {
        Err(SqlError::unsupported("binding"))
    }
}
