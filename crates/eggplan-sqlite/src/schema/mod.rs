//! From a file's schema to a catalog.

mod doubts;
mod findings;
mod indexes;
mod numeric_text;
mod objects;
mod postgres_types;
mod tables;
pub(crate) mod utf16;

use std::sync::Arc;

pub(crate) use doubts::{Doubts, doubts_of_query, doubts_of_views};
use eggplan::ir::{Catalog, MemoryCatalog};
use eggplan::sql::{Dialect, SchemaReader};
pub(crate) use findings::Findings;
pub(crate) use indexes::{Listed, list_indexes};
use itertools::Itertools;
pub(crate) use numeric_text::NumericText;
pub(crate) use objects::{Kind, Object, Objects};
use rusqlite::Connection;
pub(crate) use tables::{Reference, references, type_tests};

use crate::Settings;
use crate::error::Result;
use crate::views::Ledger;

pub(crate) struct Reader<'a> {
    connection: &'a Connection,
    objects: &'a Objects,
    settings: Settings,
    findings: &'a Findings,
    pub(crate) warnings: Vec<String>,
    pub(crate) numeric_text: NumericText,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(
        connection: &'a Connection,
        objects: &'a Objects,
        settings: Settings,
        findings: &'a Findings,
    ) -> Self {
        let (warnings, numeric_text) = Default::default();
        Self { connection, objects, settings, findings, warnings, numeric_text }
    }

    /// The file's tables and views, and the materialized views that it stores.
    pub(crate) fn catalog(&mut self, ledger: &Ledger) -> MemoryCatalog {
        let mut catalog = MemoryCatalog::new();
        for object in self.objects.of_kind(Kind::Table).filter(|table| !table.is_internal()) {
            match self.table(object) {
                Ok(table) => catalog.add_table(table),
                Err(error) => self.skip(&format!("the table {}", object.name), error),
            }
        }
        let tables = catalog.tables();
        let plain = self.objects.of_kind(Kind::View).map(|v| (&*v.name, Dialect::Sqlite, &*v.sql));
        let views: Vec<_> = plain.chain(ledger.definitions()).collect();
        views.chunk_by(|a, b| a.1 == b.1).for_each(|views| self.add_views(views, &mut catalog));
        // A materialized view whose definition cannot be read is still a table.
        for table in tables {
            if catalog.table(&table.name).is_none() {
                catalog.add_table(table);
            }
        }
        catalog
    }

    /// Loads views of one dialect as one script, since each load takes time for the whole catalog.
    fn add_views(&mut self, views: &[(&str, Dialect, &str)], catalog: &mut MemoryCatalog) {
        let Some(&(name, dialect, _)) = views.first() else { return };
        let script = views.iter().map(|(_, _, ddl)| ddl).join("\n;\n");
        match SchemaReader::new().reading(dialect).replacing(true).load(&script, catalog) {
            Ok(warnings) => warnings.iter().for_each(|w| self.skip(&w.skipped, w.cause.message())),
            Err(error) if views.len() == 1 => {
                self.skip(&format!("the view {name}"), error.message())
            }
            Err(_) => {
                views.chunks(views.len().div_ceil(2)).for_each(|half| self.add_views(half, catalog))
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

    fn skip(&mut self, what: &str, cause: impl std::fmt::Display) {
        let warning = format!("skipped {what}: {cause}");
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}
