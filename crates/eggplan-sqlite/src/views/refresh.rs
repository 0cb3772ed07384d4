//! Storing and dropping materialized views. The caller holds a transaction.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Display;
use std::time::{Duration, Instant};

use eggplan::ir::{DataType, Index, IndexOrigin, MaterializedView, MemoryCatalog, Table};
use eggplan::sql::{Dialect, print};
use itertools::{Itertools, izip};
use rusqlite::{OptionalExtension, params};

use super::ledger::{LEDGER_DDL, LEDGER_TABLES, Ledger, MARK, VERSION, is_ours, meaning};
use super::{additions, blob_guards, in_order, refusal, schema_changes, triggers};
use crate::error::{Error, Result};
use crate::schema::{Findings, Kind, Object, Objects};
use crate::store::Store;
use crate::text::{folded, quoted};

/// A materialized view that has been computed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Refreshed {
    /// Its name.
    pub view: String,
    /// The rows that it holds.
    pub rows: usize,
    /// How long it took.
    pub time: Duration,
}

pub(crate) fn refresh(
    store: Store<'_>,
    catalog: &MemoryCatalog,
    reading: Dialect,
    findings: &Findings,
    report: &mut dyn FnMut(Refreshed),
) -> Result<()> {
    let views = in_order(catalog);
    if views.is_empty() {
        return Ok(());
    }
    let objects = Objects::read(store.connection)?;
    open_ledger(store, &objects)?;
    let mut run = Run { store, catalog, objects, findings, watched: HashSet::new() };
    for view in &views {
        let refreshed = run.refresh(view, reading).map_err(|error| match error {
            Error::View { .. } => error,
            other => refusal(&view.table.name, format!("cannot be computed: {other}")),
        });
        report(refreshed?);
    }
    blob_guards::create(store, &views)?;
    triggers::drop_unneeded(store)?;
    schema_changes::record(store, views.iter().map(|view| folded(&view.table.name.name)))
}

pub(crate) fn drop_view(store: Store<'_>, name: &str) -> Result<()> {
    let objects = Objects::read(store.connection)?;
    open_ledger(store, &objects)?;
    let before = schema_changes::Counts::read(store)?;
    let table = objects.get(Kind::Table, name).filter(|_| is_ours(&objects, name));
    if let Some(table) = table {
        additions::require_none_lasting(store, name, &table.sql)?;
        if let Some(trigger) = additions::of_kind(&objects, Kind::Trigger, name).first() {
            let fault = format!("has the trigger {}; remove that first", quoted(&trigger.name));
            return Err(refusal(name, fault));
        }
    }
    if !forget(store, name)? {
        return Err(refusal(name, "is not one that eggplan has stored".into()));
    }
    if table.is_some() {
        store.connection.execute_batch(&format!("DROP TABLE {}", quoted(name)))?;
    }
    triggers::drop_unneeded(store)?;
    schema_changes::excuse_since(store, before)?;
    if !store.has_rows("SELECT 1 FROM eggplan_views")? {
        drop_ledger(store, &Objects::read(store.connection)?)?;
    }
    Ok(())
}

fn open_ledger(store: Store<'_>, objects: &Objects) -> Result<()> {
    if let Some(version) = Ledger::read(store, objects)?.later_version {
        return Err(Error::Version(version));
    }
    if !LEDGER_TABLES.iter().all(|table| is_ours(objects, table)) {
        drop_ledger(store, objects)?;
        store.connection.execute_batch(LEDGER_DDL)?;
    }
    Ok(())
}

fn drop_ledger(store: Store<'_>, objects: &Objects) -> Result<()> {
    let ours = LEDGER_TABLES.iter().filter(|table| is_ours(objects, table));
    Ok(store
        .connection
        .execute_batch(&ours.map(|table| format!("DROP TABLE {table};")).join(""))?)
}

/// Removes a view from the ledger, and says whether it was there.
fn forget(store: Store<'_>, view: &str) -> Result<bool> {
    let (db, view) = (store.connection, [folded(view)]);
    for table in ["eggplan_sources", "eggplan_unchanged", "eggplan_findings"] {
        db.execute(&format!("DELETE FROM {table} WHERE view = ?"), view.clone())?;
    }
    Ok(db.execute("DELETE FROM eggplan_views WHERE name = ? COLLATE NOCASE", view)? > 0)
}

struct Run<'a> {
    store: Store<'a>,
    catalog: &'a MemoryCatalog,
    /// As they were before the run.
    objects: Objects,
    findings: &'a Findings,
    watched: HashSet<String>,
}

impl Run<'_> {
    fn refresh(&mut self, view: &MaterializedView, reading: Dialect) -> Result<Refreshed> {
        let (start, name) = (Instant::now(), &view.table.name);
        let taken = [Kind::Table, Kind::View, Kind::Index].map(|k| self.objects.get(k, &name.name));
        if taken.iter().any(Option::is_some) && !is_ours(&self.objects, &name.name) {
            return Err(refusal(name, "would replace a table that eggplan did not create".into()));
        }
        let sources = self.sources(view)?;
        self.empty_table(view)?;
        let rows = self.store.fill(view)?;
        self.create_indexes(&view.table)?;
        for trigger in additions::of_kind(&self.objects, Kind::Trigger, &name.name) {
            self.store.connection.execute_batch(&trigger.sql)?;
        }
        self.record(view, reading, &sources)?;
        Ok(Refreshed { view: name.to_string(), rows, time: start.elapsed() })
    }

    /// The view's own table, and every table under it.
    fn sources(&self, view: &MaterializedView) -> Result<BTreeSet<String>> {
        let name = &view.table.name;
        if name.schema.as_ref().is_some_and(|schema| !schema.eq_ignore_ascii_case("main")) {
            return Err(refusal(name, "is in a schema that the file does not have".into()));
        }
        let mut sources = BTreeSet::from([folded(&name.name)]);
        let mut pending = view.query.tables();
        while let Some(table) = pending.pop() {
            let is_new = sources.insert(folded(&table.name.name));
            let fault = match (
                self.catalog.materialized_view(&table.name),
                self.objects.table(&table.name),
            ) {
                (Some(under), _) if is_new => {
                    pending.extend(under.query.tables());
                    continue;
                }
                (None, None) => "is not in the file",
                (None, Some(table)) if table.is_virtual() => {
                    "is virtual, so changes would go unseen"
                }
                _ => continue,
            };
            return Err(refusal(name, format!("reads the table {}, which {fault}", table.name)));
        }
        Ok(sources)
    }

    /// Leaves the view's table empty, and without indexes and triggers.
    fn empty_table(&self, view: &MaterializedView) -> Result<()> {
        let (db, name) = (self.store.connection, &view.table.name.name);
        let ddl = format!("CREATE TABLE {} ({MARK} {})", quoted(name), self.columns(view)?);
        if is_ours(&self.objects, name) {
            additions::require_none_lasting(self.store, name, &ddl)?;
            self.require_indexed_columns(&view.table)?;
        }
        Ok(db.execute_batch(&format!("DROP TABLE IF EXISTS main.{}; {ddl}", quoted(name)))?)
    }

    /// SQLite would take a quoted column that is gone for a string, and index that.
    fn require_indexed_columns(&self, table: &Table) -> Result<()> {
        let sql = "SELECT name FROM pragma_index_info(?, 'main') WHERE name IS NOT NULL";
        let mut keys = self.store.connection.prepare_cached(sql)?;
        for index in self.undeclared_indexes(table) {
            for key in keys.query_map([&index.name], |row| row.get::<_, String>(0))? {
                let key = key?;
                if !table.columns.iter().any(|column| column.name.eq_ignore_ascii_case(&key)) {
                    return Err(unfit_index(table, index, format!("no such column: {key}")));
                }
            }
        }
        Ok(())
    }

    /// The file's indexes on a view's table, unless a declaration replaces them.
    fn undeclared_indexes(&self, table: &Table) -> Vec<&Object> {
        let mut indexes = additions::of_kind(&self.objects, Kind::Index, &table.name.name);
        indexes.retain(|own| !declared(table).any(|it| it.name.eq_ignore_ascii_case(&own.name)));
        indexes
    }

    /// Declares columns that compare as the query's outputs do: by their affinity and collation.
    fn columns(&self, view: &MaterializedView) -> Result<String> {
        let (db, select) = (self.store.connection, print(&view.query, Dialect::Sqlite)?);
        db.execute(
            &format!("CREATE TEMP TABLE eggplan_shape AS SELECT * FROM ({select}) LIMIT 0"),
            [],
        )?;
        let affinities =
            self.store.rows("SELECT type FROM pragma_table_info('eggplan_shape', 'temp')")?;
        db.execute_batch("DROP TABLE temp.eggplan_shape")?;
        let outputs = view.query.outputs.iter().map(|output| view.query.columns.get(output.column));
        let columns = izip!(&view.table.columns, affinities.concat(), outputs).map(
            |(column, affinity, output)| {
                let collation = match (output.data_type, output.origin) {
                    (DataType::Collated(collation), _) => Some(collation.name.to_string()),
                    (DataType::Other(_), Some(origin)) => {
                        let (_, collation, ..) =
                            db.column_metadata(None, &*origin.table.name.name, output.name)?;
                        collation.map(|name| name.to_string_lossy().into_owned())
                    }
                    _ => None,
                };
                let collate = collation.map(|name| format!(" COLLATE {}", quoted(&name)));
                Ok(format!("{} {affinity}{}", quoted(&column.name), collate.unwrap_or_default()))
            },
        );
        columns.process_results(|mut columns| columns.join(", "))
    }

    fn create_indexes(&self, table: &Table) -> Result<()> {
        for index in self.undeclared_indexes(table) {
            let created = self.store.connection.execute_batch(&index.sql);
            created.map_err(|error| unfit_index(table, index, Error::from(error)))?;
        }
        declared(table).try_for_each(|index| self.store.create_index(table, index))
    }

    fn record(
        &mut self,
        view: &MaterializedView,
        reading: Dialect,
        sources: &BTreeSet<String>,
    ) -> Result<()> {
        let (db, name) = (self.store.connection, &view.table.name.name);
        let (meaning, key) = (meaning(view)?, folded(name));
        let sql = "SELECT dialect, ddl FROM eggplan_views WHERE name = ? AND meaning = ?";
        let kept = db.query_row(sql, [name.as_str(), &meaning], |row| row.try_into()).optional()?;
        let (dialect, ddl): (String, String) = match kept {
            Some(declaration) => declaration,
            None => (reading.to_string(), declaration(view, reading)?),
        };
        forget(self.store, name)?;
        let row = params![name.as_str(), VERSION, dialect, ddl, meaning];
        db.execute("INSERT INTO eggplan_views VALUES (?, ?, ?, ?, ?)", row)?;
        for source in sources {
            let is_first_use = self.watched.insert(source.clone());
            if *source == key || (is_first_use && !triggers::is_watched(&self.objects, source)) {
                triggers::watch(self.store, source)?;
            }
            let insert = "INSERT INTO eggplan_sources SELECT ?1, ?2, sql FROM main.sqlite_schema \
                          WHERE type = 'table' AND name = ?2 COLLATE NOCASE";
            db.execute(insert, [&key, source])?;
            db.execute("INSERT INTO eggplan_unchanged VALUES (?, ?)", [source, &key])?;
            for (parent, test, holds) in self.findings.about(source) {
                if parent.is_none_or(|parent| sources.contains(parent)) {
                    let row = params![key, source, parent, test, holds];
                    db.execute("INSERT INTO eggplan_findings VALUES (?, ?, ?, ?, ?)", row)?;
                }
            }
        }
        Ok(())
    }
}

fn declared(table: &Table) -> impl Iterator<Item = &Index> {
    table
        .indexes
        .iter()
        .map(AsRef::as_ref)
        .filter(|it: &&Index| it.origin == IndexOrigin::Declared && it.kind == Index::BTREE)
}

fn unfit_index(table: &Table, index: &Object, cause: impl Display) -> Error {
    let index = quoted(&index.name);
    refusal(&table.name, format!("no longer fits its index {index} ({cause}); remove that first"))
}

/// The statement that declares the view to later readers of the file.
fn declaration(view: &MaterializedView, reading: Dialect) -> Result<String> {
    let query = view.sql.clone().map_or_else(|| print(&view.query, reading), Ok)?;
    let columns = view.table.columns.iter().map(|column| quoted(&column.name)).join(", ");
    let name = quoted(&view.table.name.name);
    Ok(format!("CREATE MATERIALIZED VIEW {name} ({columns}) AS {query}"))
}
