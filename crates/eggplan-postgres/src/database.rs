//! One database on a server.

use std::fmt;
use std::sync::Arc;

use eggplan::analysis::SqlRunner;
use eggplan::ir::{Catalog, MemoryCatalog, MemoryStatistics, Query, Table, TableName, Value};
use eggplan::sql::{Binder, Dialect, SchemaReader, Warning};
use eggplan::{Engine, Optimizer, Plan};
use postgres::{Client, IsolationLevel, Transaction};

use crate::error::Result;
use crate::{Error, catalog, rows, statistics};

/// Which materialized views may answer a query that does not name them. At first none may.
///
/// PostgreSQL does not know whether a view is fresh, so to allow one is to accept its rows as
/// they were at its last refresh.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Settings {
    pub(crate) views: Vec<String>,
    pub(crate) all_views: bool,
}

impl Settings {
    /// No view is allowed.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows one view, named as in SQL.
    pub fn allow_view(mut self, name: impl Into<String>) -> Self {
        self.views.push(name.into());
        self
    }

    /// Allows every view.
    pub fn allow_all_views(self, all_views: bool) -> Self {
        Self { all_views, ..self }
    }
}

/// Something in the database that plans cannot make use of.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skipped {
    /// The table or view that it is, or belongs to.
    pub relation: TableName,
    /// What it is, such as `the index sales_note`.
    pub what: String,
    /// Why.
    pub reason: String,
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "skipped {}: {}", self.what, self.reason)
    }
}

/// A connection, with the catalog as it was when this was made. It never writes.
pub struct Database {
    client: Client,
    catalog: Arc<MemoryCatalog>,

    skipped: Vec<Skipped>,
}

impl Database {
    /// Reads the catalog.
    pub fn new(mut client: Client, settings: Settings) -> Result<Self> {
        let read = catalog::read(&mut in_usual_styles(&mut client)?, &settings)?;
        Ok(Self { client, catalog: Arc::new(read.catalog), skipped: read.skipped })
    }

    /// The tables, views and functions.
    pub fn catalog(&self) -> Arc<MemoryCatalog> {
        self.catalog.clone()
    }

    /// The parts of the database's schema that the catalog leaves out, and why.
    pub fn warnings(&self) -> &[Skipped] {
        &self.skipped
    }

    /// Adds what `ddl` declares to the catalog, such as keys that the server does not enforce.
    pub fn declare(&mut self, ddl: &str) -> Result<Vec<Warning>> {
        Ok(SchemaReader::new().load(ddl, Arc::make_mut(&mut self.catalog))?)
    }

    /// A binder over the catalog.
    pub fn binder(&self) -> Binder<'_> {
        Binder::new(&*self.catalog)
    }

    /// What `ANALYZE` found about the query's tables and the allowed views.
    pub fn statistics(&mut self, query: &Query) -> Result<MemoryStatistics> {
        let views =
            self.catalog.materialized_views().into_iter().filter(|view| view.disabled.is_none());
        self.statistics_of(
            &query
                .tables()
                .into_iter()
                .chain(views.map(|view| view.table.clone()))
                .collect::<Vec<_>>(),
        )
    }

    /// What `ANALYZE` found about these tables.
    pub fn statistics_of(&mut self, tables: &[Arc<Table>]) -> Result<MemoryStatistics> {
        statistics::read(&mut in_usual_styles(&mut self.client)?, tables)
    }

    /// Those of the tables whose rows the server itself holds, and the user may read.
    pub fn readable(&mut self, tables: &[Arc<Table>]) -> Result<Vec<Arc<Table>>> {
        statistics::readable(&mut read_only(&mut self.client)?, tables)
    }

    /// The tables with every foreign key that is declared among them, so that statistics know what is
    /// joined and what to hash. The catalog has only those that always hold: do not plan with these.
    pub fn with_declared_keys(&mut self, tables: &[Arc<Table>]) -> Result<Vec<Arc<Table>>> {
        statistics::with_declared_keys(&mut read_only(&mut self.client)?, tables)
    }

    /// Gives a pass of a [`StatisticsBuilder`](eggplan::statistics::StatisticsBuilder) its rows.
    pub fn feed(&mut self, pass: eggplan::statistics::Pass<'_>) -> Result<()> {
        statistics::feed(&mut in_usual_styles(&mut self.client)?, pass)
    }

    /// Plans a query for this server.
    pub fn plan(&mut self, sql: &str) -> Result<Plan> {
        let query = self.binder().bind(sql)?;
        let builder = Optimizer::builder(self.catalog()).statistics(self.statistics(&query)?);
        Ok(builder.engine(Engine::of(Dialect::Postgres)).build()?.plan(&query)?)
    }

    /// Runs one statement in a read-only transaction. A value is text if eggplan lacks its type, or
    /// if the session has a style of its own for it, such as `DateStyle = German`.
    pub fn rows(&mut self, sql: &str) -> Result<Vec<Vec<Value>>> {
        rows::fetch(&mut read_only(&mut self.client)?, sql)
    }

    /// Like [`rows`](Self::rows), but holds one row at a time.
    pub fn for_each_row<E: From<Error>>(
        &mut self,
        sql: &str,
        visit: impl FnMut(&[Value]) -> Result<(), E>,
    ) -> Result<(), E> {
        rows::stream(&mut read_only(&mut self.client)?, sql, visit)
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Database");
        fields
            .field("catalog", &self.catalog)
            .field("warnings", &self.skipped)
            .finish_non_exhaustive()
    }
}

impl SqlRunner for Database {
    type Error = Error;

    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn run(&mut self, sql: &str) -> Result<Vec<Vec<Value>>> {
        self.rows(sql)
    }

    fn stream(&mut self, sql: &str, visit: &mut dyn FnMut(&[Value])) -> Result<()> {
        self.for_each_row(sql, |row| {
            visit(row);
            Ok(())
        })
    }
}

/// A transaction that is rolled back. It keeps the session's styles, on which casts to text depend.
fn read_only(client: &mut Client) -> Result<Transaction<'_>> {
    let builder = client.build_transaction().isolation_level(IsolationLevel::RepeatableRead);
    let mut transaction = builder.read_only(true).start()?;
    transaction.batch_execute("SET LOCAL standard_conforming_strings = on")?;
    Ok(transaction)
}

/// The same, with values spelled as eggplan reads them.
fn in_usual_styles(client: &mut Client) -> Result<Transaction<'_>> {
    let mut transaction = read_only(client)?;
    transaction.batch_execute(
        "SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL bytea_output = hex;
         SET LOCAL extra_float_digits = 3",
    )?;
    Ok(transaction)
}
