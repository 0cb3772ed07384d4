//! A DuckDB database, as the optimizer sees it.

use std::fmt;
use std::sync::Arc;

use eggplan::ir::{Catalog, MemoryCatalog, MemoryStatistics, Table};
use eggplan::sql::{Dialect, SchemaReader, Warning};

use crate::catalog::{self, Named};
use crate::error::Result;
use crate::listing::{self, Listing, Local};
use crate::{Connection, statistics};

/// The catalog of a database and of those attached to it. It never writes.
pub struct Database {
    connection: Box<dyn Connection>,
    local: Local,
    declarations: Vec<(String, Dialect)>,
    /// The state of the database that `relations` and `catalog` describe.
    stamp: Option<Vec<[String; 4]>>,
    relations: Named,
    catalog: Arc<MemoryCatalog>,
}

impl Database {
    /// Reads the settings, search path and temporary tables of `own`, on which plans are to run.
    ///
    /// All else is read through `spare`, a second connection to the same database, since any query
    /// on `own` would cut short a result that is being fetched there.
    pub fn new(own: &mut dyn Connection, spare: Box<dyn Connection>) -> Result<Self> {
        let (declarations, stamp, relations, catalog) = Default::default();
        let (connection, local) = (spare, Local::read(own)?);
        let mut database = Self { connection, local, declarations, stamp, relations, catalog };
        database.catch_up()?;
        Ok(database)
    }

    /// The tables and views.
    pub fn catalog(&self) -> Arc<MemoryCatalog> {
        self.catalog.clone()
    }

    /// Adds what `ddl` declares, such as foreign keys to trust. A materialized view is stored in the
    /// table of its name.
    pub fn declare(&mut self, ddl: &str, reading: Dialect) -> Result<Vec<Warning>> {
        let warnings = lay_over(Arc::make_mut(&mut self.catalog), ddl, reading)?;
        self.declarations.push((ddl.to_owned(), reading));
        Ok(warnings)
    }

    /// Reads the catalog anew, if a definition has changed or a table has grown much.
    pub fn catch_up(&mut self) -> Result<()> {
        let stamp = Some(listing::stamp(&mut *self.connection)?);
        if stamp != self.stamp {
            let shared = Listing::read(&mut *self.connection, false)?;
            let relations = catalog::name_relations(&self.local, &shared);
            let mut catalog = catalog::read(&self.local, &shared, &relations);
            for (ddl, reading) in &self.declarations {
                lay_over(&mut catalog, ddl, *reading)?;
            }
            (self.stamp, self.relations, self.catalog) = (stamp, relations, Arc::new(catalog));
        }
        Ok(())
    }

    /// Statistics from a sample of these tables. For a view that is not expanded, DuckDB's estimate.
    pub fn statistics_of(&mut self, tables: &[Arc<Table>]) -> Result<MemoryStatistics> {
        let mut all = MemoryStatistics::new();
        for table in tables {
            if let Some(relation) = self.relations.get(&table.name) {
                let read = statistics::read(&mut *self.connection, relation, table)?;
                all.tables.insert(table.name.clone(), read);
            }
        }
        Ok(all)
    }
}

fn lay_over(catalog: &mut MemoryCatalog, ddl: &str, reading: Dialect) -> Result<Vec<Warning>> {
    // The views that the DDL declares must not clash with the tables that store them.
    let (reader, mut trial, mut laid) =
        (SchemaReader::new().reading(reading), catalog.clone(), catalog.clone());
    reader.replacing(true).load(ddl, &mut trial)?;
    for view in trial.materialized_views() {
        if catalog.materialized_view(&view.table.name).is_none() {
            laid.remove(&view.table.name);
        }
    }
    let warnings = reader.load(ddl, &mut laid)?;
    *catalog = laid;
    Ok(warnings)
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Database").field("catalog", &self.catalog).finish_non_exhaustive()
    }
}
