//! SQL in and out for the eggplan optimizer.

mod binder;
mod dialect;
mod error;
pub mod limits;
mod names;
mod parse;
mod print;
mod schema;
mod types;

pub use binder::{Binder, Statement, bind};
pub use dialect::Dialect;
pub use error::{SqlError, SqlErrorKind, Warning};
pub use print::{PrintError, print, print_index};
pub use schema::{SchemaReader, load_schema};
