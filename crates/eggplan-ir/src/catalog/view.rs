//! Plain and materialized views.

use std::sync::Arc;

use crate::{Column, Query, Table, TableName};

/// A name for a query, which is expanded wherever it is used.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct View {
    /// Its name.
    pub name: TableName,
    /// Its definition, whose outputs are its columns.
    pub query: Query,
}

impl View {
    /// A view of `query`.
    pub fn new(name: impl Into<TableName>, query: Query) -> Self {
        Self { name: name.into(), query }
    }
}

/// A table that holds the result of a query.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MaterializedView {
    /// The stored rows. Its columns are the query's outputs, in order.
    pub table: Arc<Table>,
    /// The definition, as bound and before any simplification.
    pub query: Query,
    /// The definition's SQL, if it came from SQL.
    pub sql: Option<String>,
    /// Why it must not answer queries that do not name it, such as "it is stale".
    pub disabled: Option<String>,
}

impl MaterializedView {
    /// A view stored in a table whose columns are named and typed as the query's outputs.
    pub fn new(name: impl Into<TableName>, query: Query) -> Self {
        let columns = query.outputs.iter().map(|output| {
            Column::new(output.name.clone(), query.columns.get(output.column).data_type.clone())
        });
        Self::stored_in(Arc::new(Table::new(name, columns)), query)
    }

    /// A view stored in an existing table.
    pub fn stored_in(table: Arc<Table>, query: Query) -> Self {
        Self { table, query, sql: None, disabled: None }
    }
}
