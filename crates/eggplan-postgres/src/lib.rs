//! PostgreSQL's catalog, statistics and execution, for the eggplan optimizer.
//!
//! PostgreSQL never reads a materialized view unless the query names it. With this crate it does:
//!
//! ```no_run
//! use eggplan::sql::Dialect;
//! use eggplan_postgres::{Database, Settings, connect};
//!
//! let client = connect("postgres://localhost/shop")?;
//! let mut database = Database::new(client, Settings::new().allow_view("sales_by_day"))?;
//! let plan = database.plan("SELECT store_id, sum(price) FROM sales GROUP BY store_id")?;
//! for row in database.rows(&plan.to_sql(Dialect::Postgres)?)? {
//!     println!("{row:?}");
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod catalog;
mod connect;
mod database;
mod error;
mod rows;
mod statistics;

pub use connect::connect;
pub use database::{Database, Settings, Skipped};
pub use error::Error;
pub use postgres;
