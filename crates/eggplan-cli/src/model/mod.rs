//! A Calcite model: its tables and views as a catalog, and its rows in a SQLite database in memory.

mod csv_file;
mod document;
mod header;
mod numbers;
mod outline;
mod records;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use csv_file::CsvFile;
use eggplan::analysis::same_rows;
use eggplan::ir::build::QueryBuilder;
use eggplan::ir::{Catalog, MaterializedView, MemoryCatalog, Table, TableName, View};
use eggplan::sql::{Binder, Dialect, SqlError, SqlErrorKind, print};
use eggplan_sqlite::Store;
use eggplan_sqlite::rusqlite::Connection;
use outline::{Definition, Outline, is_same_name};

use crate::diagnostic::{locate, warn};

pub(crate) struct Model {
    default_schema: Option<String>,
    /// Each file, under the name of the catalog's table that it holds.
    files: BTreeMap<TableName, CsvFile>,
    views: Vec<Definition>,
    reading: Dialect,
}

impl Model {
    /// Reads a model, and adds its tables and views to `catalog`.
    pub(crate) fn read(path: &Path, reading: Dialect, catalog: &mut MemoryCatalog) -> Result<Self> {
        let Outline { default_schema, files, mut views, .. } = Outline::read(path)?;
        for (name, file) in &files {
            catalog.add_table(Table::new(name.clone(), file.columns.iter().cloned()));
        }
        for view in &mut views {
            let file = files.iter().find(|(name, _)| is_same_name(name, &view.name));
            view.name = file.map_or(&view.name, |(name, _)| name).clone();
        }
        let mut model = Self { default_schema, files: files.into_iter().collect(), views, reading };
        model.order_views(catalog)?;
        Ok(model)
    }

    /// Adds the views, and leaves them listed so that each follows those that it reads.
    fn order_views(&mut self, catalog: &mut MemoryCatalog) -> Result<()> {
        let mut pending = std::mem::take(&mut self.views);
        while !pending.is_empty() {
            let (tried, mut failed) = (pending.len(), Vec::new());
            for view in pending.drain(..) {
                match self.add_view(&view, catalog)? {
                    Ok(()) => self.views.push(view),
                    Err(error) => failed.push((view, error)),
                }
            }
            if failed.len() == tried {
                let is_beyond_us =
                    failed.iter().any(|(_, e)| e.kind() == SqlErrorKind::Unsupported);
                for (view, error) in failed {
                    ensure!(is_beyond_us, locate(&error, &view.sql));
                    warn(format_args!("{}: skipped: {error}", view.sql.name));
                }
                break;
            }
            pending.extend(failed.into_iter().map(|(view, _)| view));
        }
        catalog.set_search_path(&self.default_schema);
        Ok(())
    }

    /// The inner error is one that adding other views first may cure.
    fn add_view(
        &self,
        view: &Definition,
        catalog: &mut MemoryCatalog,
    ) -> Result<Result<(), SqlError>> {
        let own = view.name.schema.as_deref();
        catalog.set_search_path(own.into_iter().chain(self.default_schema.as_deref()));
        let query = match Binder::new(catalog).reading(self.reading).bind(&view.sql.content) {
            Ok(query) => query,
            Err(error) => return Ok(Err(error)),
        };
        if !view.is_materialized {
            catalog.add_view(View::new(view.name.clone(), query));
            return Ok(Ok(()));
        }
        let mut stored = MaterializedView::new(view.name.clone(), query);
        stored.sql = Some(view.sql.content.clone());
        if let Some(known) = catalog.table(&view.name) {
            stored.table = Arc::new(storage(&stored.table, &known).context(view.sql.name.clone())?);
        }
        // Removing it first puts it after the views that it reads.
        catalog.remove(&view.name);
        catalog.add_materialized_view(stored);
        Ok(Ok(()))
    }

    /// Takes in what DDL has added to the catalog since, and loads the rows.
    pub(crate) fn load(mut self, catalog: &mut MemoryCatalog) -> Result<Connection> {
        self.adopt_declared_tables(catalog)?;
        for view in &self.views {
            self.add_view(view, catalog)?.map_err(|error| locate(&error, &view.sql))?;
        }
        catalog.set_search_path(&self.default_schema);
        let connection = Connection::open_in_memory()?;
        eggplan_sqlite::add_math_functions(&connection)?;
        let (store, tables) = (Store::new(&connection).reading(self.reading), catalog.tables());
        let schemas = tables.iter().filter_map(|table| table.name.schema.as_deref());
        let schemas: BTreeSet<_> = schemas.map(str::to_ascii_lowercase).collect();
        for schema in schemas.iter().filter(|schema| !["main", "temp"].contains(&schema.as_str())) {
            connection.execute("ATTACH ':memory:' AS ?", [schema])?;
        }
        connection.execute_batch("BEGIN")?;
        let mut pending = tables.clone();
        while let Some(table) = take_next(&mut pending, catalog) {
            self.load_table(&table, catalog, store)?;
        }
        tables.iter().try_for_each(|table| check_constraints(table, catalog, store))?;
        self.disable_stale_files(catalog, store)?;
        Ok(connection)
    }

    /// Nothing keeps a materialization's file up to date, so it answers only if its rows are right.
    fn disable_stale_files(&self, catalog: &mut MemoryCatalog, store: Store<'_>) -> Result<()> {
        for view in catalog.materialized_views() {
            let Some(file) = self.files.get(&view.table.name) else { continue };
            let stored = QueryBuilder::new(&*catalog).scan(view.table.name.clone())?.build()?;
            let [stored, computed] = [&stored, &view.query]
                .map(|query| -> Result<_> { Ok(store.rows(&print(query, Dialect::Sqlite)?)?) });
            let stored = stored?;
            let fault = match computed.map(|computed| same_rows(stored, computed)) {
                Ok(true) => continue,
                Ok(false) => "does not hold its query's rows".into(),
                Err(error) => format!("cannot be checked: {error}"),
            };
            let mut view = Arc::unwrap_or_clone(view);
            view.disabled = Some(format!("{} {fault}", file.path().display()));
            catalog.add_materialized_view(view);
        }
        Ok(())
    }

    /// Lets `CREATE TABLE emps` stand for the file of `SALES.EMPS`, which becomes a view of it.
    fn adopt_declared_tables(&mut self, catalog: &mut MemoryCatalog) -> Result<()> {
        for table in catalog.tables() {
            let is_like = |name: &&TableName| match table.name.schema {
                Some(_) => is_same_name(name, &table.name),
                None => name.name.eq_ignore_ascii_case(&table.name.name),
            };
            let is_default =
                |name: &&TableName| name.schema.as_deref() == self.default_schema.as_deref();
            let name = self.files.keys().filter(is_like).max_by_key(is_default).cloned();
            let Some(name) = name.filter(|name| *name != table.name) else { continue };
            catalog.remove(&name);
            if table.name.schema.is_none() {
                let sql = format!("SELECT * FROM \"{}\"", table.name.name.replace('"', "\"\""));
                catalog.add_view(View::new(name.clone(), Binder::new(catalog).bind(&sql)?));
            }
            let file = self.files.remove(&name);
            self.files.extend(file.map(|file| (table.name.clone(), file)));
            for view in self.views.iter_mut().filter(|view| view.name == name) {
                view.name = table.name.clone();
            }
        }
        Ok(())
    }

    fn load_table(&self, table: &Table, catalog: &MemoryCatalog, store: Store<'_>) -> Result<()> {
        let place = || format!("cannot store {}", table.name);
        store.create_table(table).with_context(place)?;
        match (self.files.get(&table.name), catalog.materialized_view(&table.name)) {
            (Some(file), None) => file.load(table, &file.positions(table)?, store)?,
            (Some(file), Some(_)) => {
                let in_order = || (0..table.columns.len()).collect();
                file.load(table, &file.positions(table).unwrap_or_else(|_| in_order()), store)?;
            }
            (None, Some(view)) => drop(store.fill(&view).with_context(place)?),
            (None, None) => {
                warn(format_args!("{} has no file in the model, and is empty", table.name))
            }
        }
        for index in &table.indexes {
            let place = || format!("cannot create the index {}", index.name);
            store.create_index(table, index).with_context(place)?;
        }
        Ok(())
    }
}

/// Takes a table none of whose sources is still waiting.
fn take_next(pending: &mut Vec<Arc<Table>>, catalog: &MemoryCatalog) -> Option<Arc<Table>> {
    let is_ready = |table: &Arc<Table>| {
        let Some(view) = catalog.materialized_view(&table.name) else { return true };
        let read = view.query.tables();
        !pending.iter().any(|waiting| read.iter().any(|source| source.name == waiting.name))
    };
    let next = pending.iter().position(is_ready).or((!pending.is_empty()).then_some(0))?;
    Some(pending.remove(next))
}

/// The table for a materialization's `outputs`, with the names and indexes of the `known` one.
fn storage(outputs: &Table, known: &Table) -> Result<Table> {
    let (wanted, found) = (outputs.columns.len(), known.columns.len());
    ensure!(wanted == found, "its query has {wanted} columns and its table has {found}");
    let is_known =
        |name: &str| known.columns.iter().position(|c| c.name.eq_ignore_ascii_case(name));
    let positions: Option<Vec<_>> = outputs.columns.iter().map(|c| is_known(&c.name)).collect();
    if positions.is_some_and(|positions| !positions.is_sorted()) {
        return Ok(outputs.clone());
    }
    let mut table = known.clone();
    for (column, output) in table.columns.iter_mut().zip(&outputs.columns) {
        column.data_type = output.data_type.clone();
    }
    Ok(table)
}

/// Plans rely on declared constraints, so data that breaks one is refused.
fn check_constraints(table: &Arc<Table>, catalog: &MemoryCatalog, store: Store<'_>) -> Result<()> {
    if let Some(constraint) = store.broken_constraint(table, catalog)? {
        bail!("{} has a row that breaks {constraint}", table.name);
    }
    Ok(())
}
