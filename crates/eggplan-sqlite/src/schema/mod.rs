//! From a file's schema to a catalog.

mod doubts;
mod findings;
mod indexes;
mod objects;
mod tables;

use std::sync::Arc;

pub(crate) use doubts::{Doubts, doubts_of_query, doubts_of_views};
use eggplan::ir::{Catalog, MemoryCatalog};
use eggplan::sql::{Dialect, SchemaReader};
pub(crate) use findings::Findings;
pub(crate) use objects::{Kind, Objects};
use rusqlite::Connection;

use crate::Settings;
use crate::error::Result;
use crate::views::Ledger;

pub(crate) struct Reader<'a> {
    connection: &'a Connection,
    objects: &'a Objects,
    settings: Settings,
    findings: &'a Findings,
    pub(crate) warnings: Vec<String>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(
        connection: &'a Connection,
        objects: &'a Objects,
        settings: Settings,
        findings: &'a Findings,
    ) -> Self {
        Self { connection, objects, settings, findings, warnings: Vec::new() }
    }

    /// The file's tables and views, and the materialized views that it stores.
    pub(crate) fn catalog(&mut self, ledger: &Ledger) -> MemoryCatalog {
        let mut catalog = MemoryCatalog::new();
        for object in self.objects.of_kind(Kind::Table).filter(|table| !table.is_internal()) {
            match self.table(object) {
                Ok(table) => catalog.add_table(table),
                Err(error) => self.skip("the table", &object.name, error),
            }
        }
        let plain = self.objects.of_kind(Kind::View).map(|v| (&*v.name, Dialect::Sqlite, &*v.sql));
        self.add_views(plain.chain(ledger.definitions()).collect(), &mut catalog);
        catalog
    }

    /// SQLite lets a view name a later one, so those that fail are tried again after the others.
    fn add_views(&mut self, mut pending: Vec<(&str, Dialect, &str)>, catalog: &mut MemoryCatalog) {
        loop {
            let (tried, mut failures) = (pending.len(), Vec::new());
            pending.retain(|&(name, dialect, ddl)| {
                let stored = catalog.table(&name.into());
                catalog.remove(&name.into());
                let Err(cause) = load_one(ddl, dialect, catalog) else { return false };
                stored.into_iter().for_each(|table| catalog.add_table(table));
                failures.push((name, cause));
                true
            });
            if pending.len() == tried {
                return failures
                    .into_iter()
                    .for_each(|(name, why)| self.skip("the view", name, why));
            }
        }
    }

    /// Gives the file's indexes to the tables that were declared or are views.
    pub(crate) fn attach_indexes(
        &mut self,
        catalog: &mut MemoryCatalog,
        from_file: &MemoryCatalog,
    ) -> Result<()> {
        for table in catalog.tables() {
            let is_as_read = from_file.table(&table.name).is_some_and(|t| Arc::ptr_eq(&t, &table));
            let is_view = catalog.materialized_view(&table.name).is_some();
            if self.objects.table(&table.name).is_some() && (is_view || !is_as_read) {
                let mut table = Arc::unwrap_or_clone(table);
                self.add_indexes(&mut table)?;
                catalog.add_table(table);
            }
        }
        Ok(())
    }

    fn skip(&mut self, what: &str, name: &str, cause: impl std::fmt::Display) {
        let warning = format!("skipped {what} {name}: {cause}");
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

/// Loads one statement, or says why not.
fn load_one(ddl: &str, dialect: Dialect, catalog: &mut MemoryCatalog) -> Result<(), String> {
    let loaded = SchemaReader::new().reading(dialect).load(ddl, catalog);
    let warnings = loaded.map_err(|error| error.message().to_owned())?;
    warnings.first().map_or(Ok(()), |warning| Err(warning.cause.message().to_owned()))
}
