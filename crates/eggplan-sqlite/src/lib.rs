//! SQLite's catalog, statistics and execution, for the eggplan optimizer.
//!
//! ```
//! use eggplan::sql::Dialect;
//! use eggplan_sqlite::{Database, Settings, rusqlite::Connection};
//!
//! let connection = Connection::open_in_memory()?;
//! connection.execute_batch(
//!     "CREATE TABLE sales (day DATE, amount INTEGER);
//!      CREATE INDEX sales_day ON sales (day);
//!      INSERT INTO sales VALUES ('2024-03-01', 5), ('2024-01-15', 7);",
//! )?;
//! let mut database = Database::new(connection, Settings::new())?;
//! let plan = database.plan("SELECT min(day), max(day) FROM sales")?;
//! let rows = database.store().rows(&plan.to_sql(Dialect::Sqlite)?)?;
//! assert_eq!(rows, [["2024-01-15".into(), "2024-03-01".into()]]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod database;
mod error;
mod functions;
mod math;
mod schema;
mod statistics;
mod store;
mod text;
mod views;

pub use database::{Database, Settings};
pub use error::Error;
pub use functions::add_postgres_functions;
pub use math::add_math_functions;
pub use rusqlite;
pub use statistics::Effort;
pub use store::{Inserter, Store};
pub use views::{Action, Refreshed, counts_table};
