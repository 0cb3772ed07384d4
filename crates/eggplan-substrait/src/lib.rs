//! [Substrait](https://substrait.io) plans in and out of the [`eggplan`] optimizer.
//!
//! [`read`] makes a query of a plan, and a [`Writer`] makes a plan of what the optimizer chose.
//!
//! ```
//! use eggplan::Optimizer;
//! use eggplan::ir::MemoryCatalog;
//! use eggplan_substrait::{Format, Writer};
//!
//! let mut catalog = MemoryCatalog::new();
//! eggplan::sql::load_schema("CREATE TABLE sales (store int, price int)", &mut catalog)?;
//! let optimizer = Optimizer::builder(catalog).engine(eggplan_substrait::engine()).build()?;
//! let writer = Writer::new(optimizer.catalog());
//!
//! // From SQL to Substrait.
//! let plan = optimizer.plan_sql("SELECT max(price) AS top FROM sales WHERE store = 3")?;
//! let bytes = writer.write(&plan, Format::Protobuf)?;
//!
//! // From Substrait to Substrait.
//! let imported = eggplan_substrait::read(&bytes, optimizer.catalog())?;
//! let plan = optimizer.plan(imported.query())?;
//! let json = writer.answering(&imported).write(&plan, Format::Json)?;
//! assert!(String::from_utf8(json)?.contains("\"top\""));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod carried;
mod error;
mod export;
mod extensions;
mod import;
pub mod limits;
mod literal;
mod shape;
mod types;
mod wire;

use std::sync::Arc;

use eggplan::ir::{Catalog, MaterializedView, Query};
use eggplan::sql::Dialect;
use eggplan::{Engine, Method, Plan};

use carried::Carried;
pub use error::{Error, ErrorKind};

/// How a plan is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Binary protobuf.
    Protobuf,
    /// Protobuf's JSON mapping, in UTF-8.
    Json,
}

/// Reads a plan in either [`Format`]. The tables that it names must be in `catalog`.
pub fn read(bytes: &[u8], catalog: &dyn Catalog) -> Result<Imported, Error> {
    let (plan, pieces) = wire::decode(bytes)?;
    let (query, carried) = import::import(plan, pieces, catalog)?;
    Ok(Imported { query, carried: Arc::new(carried) })
}

/// A plan that was read: its query, and what a query cannot hold, such as extension functions and
/// exact types. A [`Writer`] needs those [back](Writer::answering).
#[derive(Clone, Debug)]
pub struct Imported {
    query: Query,
    carried: Arc<Carried>,
}

impl Imported {
    /// The query, to plan.
    pub fn query(&self) -> &Query {
        &self.query
    }

    /// A plan of the query as SQL, unless it holds something that only Substrait can say.
    pub fn to_sql(&self, plan: &Plan, dialect: Dialect) -> Result<String, Error> {
        self.require_sql(&plan.to_query())?;
        plan.to_sql(dialect).map_err(|error| Error::new(ErrorKind::Unsupported, error))
    }

    /// Refuses a form of the query that holds a carried function or relation.
    pub fn require_sql(&self, query: &Query) -> Result<(), Error> {
        let Some(name) = self.carried.first_in(&query.root) else { return Ok(()) };
        let message = format!("{name} is carried as Substrait, and cannot be written as SQL");
        Err(Error::new(ErrorKind::Unsupported, message))
    }
}

/// Writes plans as Substrait.
#[derive(Clone)]
#[must_use]
pub struct Writer<'a> {
    catalog: &'a dyn Catalog,
    views: Vec<Arc<MaterializedView>>,
    carried: Option<&'a Carried>,
    strict: bool,
}

impl<'a> Writer<'a> {
    /// A writer for plans over `catalog`.
    pub fn new(catalog: &'a dyn Catalog) -> Self {
        Self { catalog, views: Vec::new(), carried: None, strict: false }
    }

    /// Writes plans of `imported`'s query, with its names, types and extensions.
    pub fn answering(self, imported: &'a Imported) -> Self {
        Self { carried: Some(&imported.carried), ..self }
    }

    /// Tells it of a view that was [added](eggplan::Optimizer::add_view) and is not in the catalog.
    /// The precision of a computed decimal column follows from the view's definition.
    pub fn with_view(mut self, view: Arc<MaterializedView>) -> Self {
        self.views.push(view);
        self
    }

    /// Whether to use the specification's own form even where DataFusion refuses or misreads it:
    /// `extract`, grouping sets, references, mark joins, `INTERSECT ALL` and `EXCEPT ALL`.
    ///
    /// Without this it writes forms that both read alike, and DataFusion's names for a few
    /// functions. An answer keeps the standard `extract` if its plan had that.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// The chosen plan, with its join order and its views.
    pub fn write(&self, plan: &Plan, format: Format) -> Result<Vec<u8>, Error> {
        self.write_query(&plan.to_query(), format)
    }

    /// A query as it stands.
    pub fn write_query(&self, query: &Query, format: Format) -> Result<Vec<u8>, Error> {
        let (plan, pieces) = export::export(query, self)?;
        wire::encode(&plan, &pieces, format)
    }
}

/// The engine to plan for if nothing is known of a plan's consumer. It joins and groups by hashing,
/// and reads no index, since Substrait cannot name one.
pub fn engine() -> Engine {
    Engine::duckdb().with(Method::RightSemiHashJoin).without(Method::IndexScan)
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/substrait.md")]
struct Manual;
