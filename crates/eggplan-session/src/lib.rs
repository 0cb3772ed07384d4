//! A schema or a database, kept ready for the eggplan optimizer.
//!
//! This is for a program that plans many queries for its users, such as a binding to another
//! language. A [`Session`] follows its database's catalog, fetches statistics as queries need them,
//! and takes names as people write them.
//!
//! ```
//! use eggplan::sql::Dialect;
//! use eggplan_session::{Hints, Session, Settings};
//!
//! let mut settings = Settings::default();
//! settings.schemas.push("CREATE TABLE sales (store int, price int)".into());
//! let session = Session::declared(settings)?;
//! session.add_view("totals", "SELECT store, sum(price) AS total FROM sales GROUP BY store")?;
//!
//! let (query, context) = session.bind("SELECT sum(price) FROM sales", Some(Dialect::DuckDb.into()))?;
//! let mut hints = Hints::default();
//! hints.force_view.push("TOTALS".into());
//! let plan = context.builder().build()?.plan_with(&query, &hints.options(context.catalog())?)?;
//! assert_eq!(plan.views(), ["totals".into()]);
//! # Ok::<(), eggplan_session::Error>(())
//! ```

mod context;
mod error;
mod hints;
mod origin;
mod server;
mod session;
mod views;

pub use context::{Context, Target};
pub use eggplan_duckdb as duckdb;
pub use eggplan_sqlite as sqlite;
pub use eggplan_substrait as substrait;
pub use error::Error;
pub use hints::{Hints, JoinHint};
pub use session::{Session, Settings};
pub use views::{allow_views, declared_view, declared_views, views_behind};
