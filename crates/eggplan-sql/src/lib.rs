//! SQL in and out for the eggplan optimizer. The `eggplan` crate re-exports it as `eggplan::sql`.
//!
//! [`load_schema`] reads DDL into a catalog, [`bind`] reads a query, and [`print()`] writes one in
//! some [`Dialect`]. They read PostgreSQL's SQL: [`SchemaReader`] and [`Binder`] read others. Text
//! past the [`limits`] is refused.
//!
//! ```
//! use eggplan_ir::MemoryCatalog;
//! use eggplan_sql::{Dialect, bind, load_schema, print};
//!
//! let mut catalog = MemoryCatalog::new();
//! load_schema("CREATE TABLE sales (id int, price int)", &mut catalog)?;
//! let query = bind("SELECT id FROM sales FETCH FIRST 3 ROWS ONLY", &catalog)?;
//! assert!(print(&query, Dialect::Sqlite)?.ends_with("LIMIT 3"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod binder;
mod dialect;
mod error;
pub mod limits;
mod names;
mod parse;
mod print;
mod schema;
mod types;

/// SQL for an engine of your own: implement [`Writer`](write::Writer).
pub mod write {
    pub use crate::dialect::{Abilities, Writer};
    pub use crate::print::sql::{Precedence, Sql};
    pub use crate::print::{AggregateClauses, Printer};
}

pub use binder::{BindOperand, Binder, ExprBinder, Statement, bind};
pub use dialect::Dialect;
pub use error::{SqlError, SqlErrorKind, Warning};
pub use print::{PrintError, add_fences, print, print_for_extended_sqlite, print_index};
pub use schema::{Declarations, SchemaReader, allow_view, load_schema};
/// The parser whose syntax trees the [`Binder`] takes, so that you need not match its version.
pub use sqlparser;
#[doc(hidden)]
pub use types::{collation, is_ordered, is_varying};
