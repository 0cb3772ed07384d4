//! The server's catalog as eggplan's. Only what the server guarantees becomes a fact.

mod constraints;
mod functions;
mod indexes;
mod partitions;
mod relations;
mod types;
mod views;

use std::collections::BTreeMap;

use eggplan::ir::{Expr, MemoryCatalog, Table, TableName, Volatility};
use eggplan::sql::Binder;
use postgres::Transaction;
use postgres::types::Oid;

use self::relations::Relation;
use self::types::Types;
pub(crate) use self::types::known_type;
use crate::error::Result;
use crate::{Settings, Skipped};

/// What has been read so far.
pub(crate) struct Reading {
    pub(crate) catalog: MemoryCatalog,
    pub(crate) skipped: Vec<Skipped>,
}

type Relations = BTreeMap<Oid, Relation>;

pub(crate) fn read(transaction: &mut Transaction, settings: &Settings) -> Result<Reading> {
    let path: Vec<String> = transaction
        .query_one("SELECT pg_catalog.current_schemas(false)::text[]", &[])?
        .try_get(0)?;
    let allowed = views::allowed(transaction, settings)?;
    // Definitions then come with every name qualified, and no user's object can stand in for the server's.
    transaction.batch_execute("SET LOCAL search_path = pg_catalog; SET LOCAL jit = off")?;
    let types = Types::read(transaction)?;
    let mut reading = Reading { catalog: MemoryCatalog::new(), skipped: Vec::new() };
    let server = reading.catalog.functions_mut().server_mut();
    types.declare(server);
    functions::read(transaction, &types, &path, server)?;
    server.names_are_qualified = true;
    reading.catalog.set_search_path(path);
    let mut relations = relations::read(transaction, &types)?;
    for (_, Relation { mut table, .. }) in relations.extract_if(.., |_, it| it.system) {
        table.volatile = true;
        reading.catalog.add_system_table(table);
    }
    reading.read_indexes(transaction, &types, &mut relations)?;
    reading.read_constraints(transaction, &mut relations)?;
    reading.read_partitions(transaction, &mut relations)?;
    relations.values().for_each(|relation| reading.catalog.add_table(relation.table.clone()));
    reading.read_views(transaction, &relations, |view| {
        settings.all_views || allowed.contains(&view)
    })?;
    reading.catalog.functions_mut().server_mut().names_are_qualified = false;
    Ok(reading)
}

impl Reading {
    fn binder(&self) -> Binder<'_> {
        Binder::new(&self.catalog)
    }

    /// An expression over one table that always has the same value for a row, or why it is not.
    fn fixed_expr(&self, table: &Table, sql: &str) -> Result<Expr, String> {
        match self.binder().table_expr(table, sql) {
            Ok(expr) if expr.volatility() == Volatility::Immutable => Ok(expr),
            Ok(_) => Err("its value can change".into()),
            Err(error) => Err(error.message().into()),
        }
    }

    fn skip(&mut self, relation: &TableName, what: String, reason: impl Into<String>) {
        self.skipped.push(Skipped { relation: relation.clone(), what, reason: reason.into() });
    }
}
