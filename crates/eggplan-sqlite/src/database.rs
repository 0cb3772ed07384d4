//! A SQLite database, as the optimizer sees it.

use std::path::Path;
use std::sync::Arc;

use eggplan::ir::{Catalog, Index, IndexOrigin, MemoryCatalog, MemoryStatistics, Name, Query};
use eggplan::sql::{Binder, Dialect, SchemaReader, Statement, Warning};
use eggplan::{Engine, Optimizer, Options, Plan};
use rusqlite::ffi::SQLITE_READONLY_ROLLBACK;
use rusqlite::{Connection, OpenFlags};

use crate::error::{Error, Result};
use crate::schema::{self, Findings, NumericText, Objects, Reader, utf16};
use crate::store::Store;
use crate::views::lasting::{Lasting, Purpose};
use crate::views::{self, Action, Changes, Ledger, Refreshed};

/// Any further views are estimated from their queries.
const MOST_SAMPLED_VIEWS: usize = 32;

/// How to read a [`Database`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Settings {
    pub(crate) reading: Dialect,
    pub(crate) trusted: bool,
    writable: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { reading: Dialect::Sqlite, trusted: false, writable: false }
    }
}

impl Settings {
    /// Read-only, with SQLite's SQL, and trusting only what SQLite enforces.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whose SQL the queries and declarations are.
    pub fn reading(self, reading: Dialect) -> Self {
        Self { reading, ..self }
    }

    /// Believes column types, foreign keys and hand-filled materialized views without a check.
    pub fn trust_schema(self, trusted: bool) -> Self {
        Self { trusted, ..self }
    }

    /// Has [`Database::open`] allow writes, which [`Database::refresh`] needs.
    pub fn writable(self, writable: bool) -> Self {
        Self { writable, ..self }
    }
}

/// A connection, and the catalog that was read from it.
///
/// SQLite enforces neither column types nor foreign keys, so [`bind`](Self::bind) checks in the
/// data those that a query could rely on. A plan holds for the data that it was planned on: where
/// others write to the file, plan and run in one transaction.
#[derive(Debug)]
pub struct Database {
    connection: Connection,
    settings: Settings,
    declarations: Vec<String>,
    findings: Findings,
    ledger: Ledger,
    changes: Changes,
    catalog: Arc<MemoryCatalog>,
    warnings: Vec<String>,
    numeric_text: NumericText,
    /// The state of the file that `findings` and `catalog` describe.
    stamp: Stamp,
}

impl Database {
    /// Opens a file, which must exist. If a writer was killed there, its changes are rolled back.
    pub fn open(path: impl AsRef<Path>, settings: Settings) -> Result<Self> {
        let connect = |writable| {
            let access = match writable {
                true => OpenFlags::SQLITE_OPEN_READ_WRITE,
                false => OpenFlags::SQLITE_OPEN_READ_ONLY,
            };
            let connection =
                Connection::open_with_flags(&path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
            Stamp::of(&connection).map(|_| connection)
        };
        let connection = match connect(settings.writable) {
            Err(error)
                if error
                    .sqlite_error()
                    .is_some_and(|e| e.extended_code.get() == SQLITE_READONLY_ROLLBACK) =>
            {
                connect(true).and_then(|_| connect(settings.writable))
            }
            connected => connected,
        };
        Self::new(connection?, settings)
    }

    /// Reads the main database of an open connection.
    pub fn new(connection: Connection, settings: Settings) -> Result<Self> {
        crate::add_math_functions(&connection)?;
        let mut database = Self {
            stamp: Stamp::of(&connection)?,
            connection,
            settings,
            declarations: Vec::new(),
            findings: Findings::default(),
            ledger: Ledger::default(),
            changes: Changes::default(),
            catalog: Arc::default(),
            warnings: Vec::new(),
            numeric_text: NumericText::default(),
        };
        database.read_catalog()?;
        Ok(database)
    }

    /// Lays DDL over the file's own schema: materialized views, and constraints to trust.
    pub fn declare(&mut self, ddl: &str) -> Result<Vec<Warning>> {
        self.declarations.push(ddl.to_owned());
        self.read_catalog().inspect_err(|_| drop(self.declarations.pop()))
    }

    /// The connection.
    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// The rows, to query or to change.
    pub fn store(&self) -> Store<'_> {
        Store::new(&self.connection).reading(self.settings.reading)
    }

    /// The catalog. Take it after [`bind`](Self::bind), which may correct it.
    pub fn catalog(&self) -> Arc<MemoryCatalog> {
        self.catalog.clone()
    }

    /// The parts of the file's schema that the catalog leaves out, and why.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Binds a query against what the data bears out.
    ///
    /// If rows under the views near it have changed since the last refresh, it copies them to temporary
    /// tables, through which those views answer. Nothing is written to the file.
    pub fn bind(&mut self, sql: &str) -> Result<Statement> {
        self.catch_up()?;
        loop {
            let binder = Binder::new(&*self.catalog).reading(self.settings.reading);
            let mut statement = binder.statement(sql)?;
            if self.read_changes(Some(&statement.query))? {
                continue;
            }
            if self.numeric_text.matters(&statement.query, &self.catalog) {
                self.findings.affinity_matters = true;
                self.read_catalog()?;
                continue;
            }
            let doubts = schema::doubts_of_query(&statement.query, &self.catalog);
            if !self.settle(&doubts)? {
                if self.orders_as_utf16()? {
                    statement.query.root = utf16::hide_constants(&statement.query.root);
                }
                return Ok(statement);
            }
        }
    }

    /// Statistics from a sample of the tables that `query` reads, and of the views over them.
    pub fn statistics(&self, query: &Query) -> Result<MemoryStatistics> {
        self.statistics_in(query, &self.catalog, true)
    }

    fn statistics_in(
        &self,
        query: &Query,
        catalog: &MemoryCatalog,
        with_changes: bool,
    ) -> Result<MemoryStatistics> {
        let (mut tables, mut changes) = (query.tables(), Vec::new());
        let most = tables.len() + MOST_SAMPLED_VIEWS;
        for view in catalog.materialized_views() {
            changes.extend(view.changes.iter().filter(|_| with_changes).map(|it| it.rows.clone()));
            let read = view.query.tables();
            let is_near = read.iter().any(|a| tables.iter().any(|b| a.name == b.name));
            if is_near && view.disabled.is_none() && tables.len() < most {
                tables.push(view.table.clone());
            }
        }
        // A declared table need not be in the file.
        let objects = Objects::read(&self.connection)?;
        tables.retain(|table| objects.table(&table.name).is_some());
        self.store().sample(tables.into_iter().chain(changes))
    }

    /// Plans a query for SQLite. To plan many, keep an [`Optimizer`] of your own.
    pub fn plan(&mut self, sql: &str) -> Result<Plan> {
        let query = self.bind(sql)?.query;
        let builder = Optimizer::builder(self.catalog()).statistics(self.statistics(&query)?);
        Ok(builder.engine(Engine::of(Dialect::Sqlite)).build()?.plan(&query)?)
    }

    /// SQL for a stock SQLite that gives the rows of `statement`, which was bound from `sql`.
    ///
    /// If it reads a materialized view, it stays right after later writes and refreshes: each time it
    /// runs, it reads the view as it is, or through its changes, or else not at all. That takes several
    /// plans, for each of which `optimizer` is given a catalog and statistics.
    pub fn rewrite<E: From<Error>>(
        &self,
        sql: &str,
        statement: &Statement,
        options: &Options,
        optimizer: impl Fn(Arc<MemoryCatalog>, MemoryStatistics) -> Result<Optimizer, E>,
    ) -> Result<String, E> {
        let (query, is_own) = (&statement.query, self.settings.reading == Dialect::Sqlite);
        let lasting = Lasting {
            store: self.store(),
            catalog: &self.catalog,
            ledger: &self.ledger,
            findings: &self.findings,
            query,
            written: sql.get(statement.start..).filter(|_| is_own),
        };
        lasting.sql(|catalog, purpose| {
            let mut statistics = self.statistics_in(query, &catalog, purpose != Purpose::Later)?;
            if purpose == Purpose::Later {
                views::lasting::guess_changes(&catalog, &mut statistics);
            }
            let query = query.rebind(&catalog).unwrap_or_else(|| query.clone());
            let options = if purpose == Purpose::Fallback { &Options::new() } else { options };
            Ok(optimizer(catalog, statistics)?.plan_with(&query, options))
        })
    }

    /// Brings every materialized view up to date, all or none: by applying the recorded changes of its
    /// tables, or by computing it anew. `report` hears of each in turn.
    ///
    /// With them it creates the tables' declared indexes that the file lacks, and returns their names.
    pub fn refresh(&mut self, mut report: impl FnMut(Refreshed)) -> Result<Vec<Name>> {
        self.atomically(|database| database.refresh_views(&mut report))
    }

    /// As [`refresh`](Self::refresh), but computes every view anew, as is needed after writes that were
    /// made with triggers switched off.
    pub fn rebuild(&mut self, mut report: impl FnMut(Refreshed)) -> Result<Vec<Name>> {
        self.atomically(|database| {
            views::forget_freshness(database.store())?;
            database.catch_up()?;
            database.refresh_views(&mut |view| {
                report(Refreshed { action: Action::Rebuilt("that was asked for".into()), ..view })
            })
        })
    }

    fn refresh_views(&mut self, report: &mut dyn FnMut(Refreshed)) -> Result<Vec<Name>> {
        self.read_changes(None)?;
        let created = self.create_declared_indexes()?;
        while self.settle(&schema::doubts_of_views(&self.catalog.materialized_views()))? {}
        let store = Store::new(&self.connection).reading(self.settings.reading);
        views::refresh(
            store,
            &self.catalog,
            &self.ledger,
            &mut self.changes,
            &self.findings,
            report,
        )?;
        self.changes.discard(store)?;
        Ok(created)
    }

    fn create_declared_indexes(&self) -> Result<Vec<Name>> {
        let (objects, mut created) = (Objects::read(&self.connection)?, Vec::new());
        for table in self.catalog.tables() {
            if objects.table(&table.name).is_none()
                || self.catalog.materialized_view(&table.name).is_some()
            {
                continue;
            }
            for index in table
                .indexes
                .iter()
                .filter(|index| index.origin == IndexOrigin::Declared && index.kind == Index::BTREE)
            {
                if objects.get(schema::Kind::Index, &index.name).is_none() {
                    self.store().create_index(&table, index)?;
                    created.push(index.name.clone());
                }
            }
        }
        Ok(created)
    }

    /// Drops a view that [`refresh`](Self::refresh) stored, with the triggers that only it needs.
    pub fn drop_view(&mut self, name: &str) -> Result<()> {
        self.atomically(|database| views::drop_view(database.store(), &database.ledger, name))
    }

    fn atomically<T>(&mut self, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (begin, commit, undo) = match self.connection.is_autocommit() {
            true => ("BEGIN IMMEDIATE", "COMMIT", "ROLLBACK"),
            false => ("SAVEPOINT e", "RELEASE e", "ROLLBACK TO e; RELEASE e"),
        };
        self.connection.execute_batch(begin)?;
        let done = (self.catch_up().and_then(|()| change(self)))
            .and_then(|value| Ok(self.connection.execute_batch(commit).map(|()| value)?));
        // After some errors, such as a full disk, SQLite has rolled back already.
        if done.is_err() && !self.connection.is_autocommit() {
            self.connection.execute_batch(undo)?;
        }
        self.stamp = Stamp::UNKNOWN;
        done.and_then(|value| self.catch_up().map(|()| value))
    }

    /// Forgets what was found in the data, if anything has been written since.
    fn catch_up(&mut self) -> Result<()> {
        let now = Stamp::of(&self.connection)?;
        if !self.stamp.still_holds(&now) || !self.changes.are_kept(self.store())? {
            (self.findings, self.changes) = Default::default();
            self.read_catalog()?;
            self.stamp = now;
        }
        Ok(())
    }

    /// Reads the changes under the views near a query, or under all, and says whether there were any.
    fn read_changes(&mut self, query: Option<&Query>) -> Result<bool> {
        if !self.changes.are_due(&self.ledger) {
            return Ok(false);
        }
        let near = query.map(|query| views::tables_near(query, &self.catalog));
        let wanted = |table: &str| near.as_ref().is_none_or(|near| near.contains(table));
        let (store, before) = (Store::new(&self.connection), self.connection.total_changes());
        let any =
            self.changes.read(store, &self.ledger, wanted, &mut self.findings, self.settings)?;
        if any {
            // These were no writes to the file.
            self.stamp.versions.2 += self.connection.total_changes() - before;
            self.read_catalog()?;
        }
        Ok(any)
    }

    /// Checks doubts in the data, and says whether that changed the catalog.
    fn settle(&mut self, doubts: &schema::Doubts) -> Result<bool> {
        let changed = !self.settings.trusted
            && self.findings.settle(Store::new(&self.connection), doubts, self.settings)?;
        if changed {
            self.read_catalog()?;
        }
        Ok(changed)
    }

    /// Reads the catalog anew, and returns the warnings about the last declaration.
    fn read_catalog(&mut self) -> Result<Vec<Warning>> {
        let objects = Objects::read(&self.connection)?;
        let ledger = Ledger::read(self.store(), &objects)?;
        ledger.recall(&mut self.findings);
        let mut reader = Reader::new(&self.connection, &objects, self.settings, &self.findings);
        let mut catalog = reader.catalog(&ledger);
        let (from_file, mut last) = (catalog.clone(), Vec::new());
        for ddl in &self.declarations {
            let declared = SchemaReader::new().reading(self.settings.reading).replacing(true);
            last = declared.load(ddl, &mut catalog)?;
        }
        reader.attach_indexes(&mut catalog, &from_file)?;
        if reader.numeric_text.matters_to_catalog(&catalog) {
            self.findings.affinity_matters = true;
            return self.read_catalog();
        }
        if self.orders_as_utf16()? {
            utf16::hide_constants_of_views(&mut catalog);
        }
        let trusted = self.settings.trusted;
        ledger.describe_views(self.store(), &mut catalog, &objects, &self.changes, trusted)?;
        (self.catalog, self.warnings) = (Arc::new(catalog), reader.warnings);
        (self.numeric_text, self.ledger) = (reader.numeric_text, ledger);
        Ok(last)
    }

    fn orders_as_utf16(&self) -> Result<bool> {
        Ok(self.settings.reading == Dialect::Sqlite && utf16::is_used_by(&self.connection)?)
    }
}

/// Changes with every write, through this connection or any other.
#[derive(Debug)]
struct Stamp {
    versions: (i64, i64, u64),
    is_committed: bool,
}

impl Stamp {
    /// Holds for no state.
    const UNKNOWN: Self = Self { versions: (i64::MIN, 0, 0), is_committed: false };

    fn of(connection: &Connection) -> rusqlite::Result<Self> {
        let pragma = |name| connection.pragma_query_value(None, name, |row| row.get(0));
        let versions =
            (pragma("schema_version")?, pragma("data_version")?, connection.total_changes());
        Ok(Self { versions, is_committed: connection.is_autocommit() })
    }

    /// A transaction that has ended may have been rolled back, which no version shows.
    fn still_holds(&self, now: &Self) -> bool {
        self.versions == now.versions && (self.is_committed || !now.is_committed)
    }
}
