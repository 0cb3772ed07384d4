//! A statement that is planned once and run many times.

mod dependencies;
mod recorder;

use dependencies::Dependencies;
pub use dependencies::{Change, ChangeKind};
use recorder::Recorder;

use crate::ir::{Catalog, DataType, Query, TableName, Value};
use crate::{Error, Optimizer, Options, Plan};

/// A bound statement, its plan for all values of its parameters, and what both depend on.
///
/// ```
/// use eggplan::ir::{DataType, MemoryCatalog};
/// use eggplan::{Optimizer, sql};
///
/// let mut catalog = MemoryCatalog::new();
/// sql::load_schema("CREATE TABLE sales (id int, price int)", &mut catalog)?;
/// sql::load_schema("CREATE INDEX dear ON sales (price) WHERE price > 100", &mut catalog)?;
/// let optimizer = Optimizer::builder(catalog.clone()).build()?;
///
/// let prepared = optimizer.prepare_sql("SELECT id FROM sales WHERE price = $1")?;
/// assert_eq!(prepared.parameter_types(), [DataType::Int32]);
/// assert!(prepared.plan().indexes().is_empty());
/// assert_eq!(prepared.plan_for(&optimizer, &[500.into()])?.indexes(), ["dear"]);
///
/// sql::load_schema("ALTER TABLE sales ADD COLUMN note text", &mut catalog)?;
/// assert!(!prepared.is_valid(&Optimizer::builder(catalog).build()?));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Prepared {
    query: Query,
    options: Options,
    plan: Plan,
    dependencies: Dependencies,
}

impl Optimizer {
    /// Prepares one statement, read as PostgreSQL reads it.
    #[cfg(feature = "sql")]
    pub fn prepare_sql(&self, sql: &str) -> Result<Prepared, Error> {
        self.prepare(&Options::new(), |catalog| crate::sql::bind(sql, catalog))
    }

    /// Prepares the query that `bind` makes. The catalog that it is given notes what it looks up.
    pub fn prepare<E: Into<Error>>(
        &self,
        options: &Options,
        bind: impl FnOnce(&dyn Catalog) -> Result<Query, E>,
    ) -> Result<Prepared, Error> {
        let recorder = Recorder::new(self.catalog());
        let query = bind(&recorder).map_err(Into::into)?;
        // The tables under a view are in its definition, and need not have been looked up.
        query.tables().iter().for_each(|table| recorder.note(&table.name));
        let plan = self.plan_with(&query, options)?;
        let dependencies = Dependencies::new(self, recorder, &query, options, &plan);
        // These are meant for one planning.
        let mut options = options.clone();
        (options.deadline, options.cancel) = (None, None);
        Ok(Prepared { query, options, plan, dependencies })
    }
}

impl Prepared {
    /// The statement as it was bound.
    pub fn query(&self) -> &Query {
        &self.query
    }

    /// The type of each parameter, from `$1` on.
    pub fn parameter_types(&self) -> Vec<DataType> {
        self.query.parameter_types()
    }

    /// The plan that is right for all values.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The cheapest plan for these values, which is right for no others. See [`Query::with_values`].
    ///
    /// It fails if the statement is no longer [valid](Self::is_valid).
    pub fn plan_for(&self, optimizer: &Optimizer, values: &[Value]) -> Result<Plan, Error> {
        if let Some(change) = self.invalidating(optimizer) {
            return Err(Error::Outdated(change.to_string()));
        }
        let query = self.query.with_values(values)?;
        // Only then does it have the indexes and constraints that its tables have gained.
        let query = query.rebind(optimizer.catalog()).unwrap_or(query);
        optimizer.plan_with(&query, &self.options)
    }

    /// Each table, view and materialized view whose change can make the plan wrong, for a cache that
    /// is told of changes. Among them are those that the plan does not read, but takes facts from.
    pub fn depends_on(&self) -> Vec<TableName> {
        self.dependencies.names()
    }

    /// Whether the plan still gives the right rows, with the catalog and views of `optimizer`.
    pub fn is_valid(&self, optimizer: &Optimizer) -> bool {
        self.invalidating(optimizer).is_none()
    }

    /// What has changed since it was prepared. It is worth preparing again if there is anything.
    pub fn changes(&self, optimizer: &Optimizer) -> Vec<Change> {
        let mut changes = self.dependencies.changes(optimizer, &self.query, &self.options);
        changes.extend(self.dependencies.drift(optimizer));
        changes
    }

    fn invalidating(&self, optimizer: &Optimizer) -> Option<Change> {
        let changes = self.dependencies.changes(optimizer, &self.query, &self.options);
        changes.into_iter().find(|change| change.kind.invalidates())
    }
}
