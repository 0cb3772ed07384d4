//! DuckDB's catalog and statistics, for the eggplan optimizer.
//!
//! It links no DuckDB. You bring a [`Connection`] that runs SQL, through any driver.
//!
//! ```
//! use eggplan::sql::{Binder, Dialect};
//! use eggplan::{Engine, Optimizer};
//! use eggplan_duckdb::{Connection, Database, Failure};
//!
//! fn rewrite(own: &mut dyn Connection, spare: Box<dyn Connection>) -> Result<String, Failure> {
//!     let mut database = Database::new(own, spare)?;
//!     let catalog = database.catalog();
//!     let query = Binder::new(&*catalog).reading(Dialect::DuckDb).bind("SELECT * FROM sales")?;
//!     let optimizer = Optimizer::builder(catalog)
//!         .statistics(database.statistics_of(&query.tables())?)
//!         .engine(Engine::of(Dialect::DuckDb))
//!         .build()?;
//!     Ok(optimizer.plan(&query)?.to_sql(Dialect::DuckDb)?)
//! }
//! ```

mod catalog;
mod connection;
mod database;
mod definition;
mod error;
mod listing;
mod statistics;
mod types;

pub use connection::{Connection, Failure};
pub use database::Database;
pub use error::Error;
