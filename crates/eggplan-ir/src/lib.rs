//! The vocabulary of the eggplan optimizer: types, expressions, logical and physical plans, the
//! catalog and statistics. The `eggplan` crate re-exports all of it as `eggplan::ir`.
//!
//! | For | See |
//! | --- | --- |
//! | Values and expressions | [`DataType`], [`Value`], [`Expr`], [`Functions`] |
//! | Tables and their data | [`Catalog`], [`Table`], [`Statistics`] |
//! | What a query computes | [`Query`], a tree of [`Rel`]s, which [`build`] makes by name |
//! | How it runs | [`PhysicalPlan`], a tree of [`PlanNode`]s |
//!
//! The `serde` feature serializes [`Query`] and [`PhysicalPlan`]. The crates whose types [`Value`]
//! and [`Name`] hold are re-exported, so that you need not match their versions.

pub mod build;
mod catalog;
mod coerce;
mod column_set;
mod columns;
mod eval;
mod expr;
mod function;
pub mod limits;
mod logical;
mod order;
mod physical;
#[cfg(feature = "serde")]
mod serialize;
mod spelling;
mod stack;
mod statistics;
mod types;
mod validate;
mod value;

pub use catalog::*;
pub use coerce::TypeError;
pub use column_set::ColumnSet;
pub use columns::{ColumnId, ColumnInfo, Columns, Origin};
pub use eval::EvalError;
pub use expr::*;
pub use function::*;
pub use logical::*;
pub use order::{Direction, SortKey};
pub use physical::*;
#[cfg(feature = "serde")]
pub use serialize::Registry;
#[doc(hidden)]
pub use spelling::nearest_name;
pub use stack::with_stack;
pub use statistics::*;
pub use types::{Collation, DataType};
pub use validate::{Defect, Invalid};
pub use value::{Interval, Value};
// `Value` and `Name` hold these crates' types.
pub use {chrono, ordered_float, rust_decimal, smol_str};

/// The name of a table, column or function. It is cheap to clone.
pub type Name = smol_str::SmolStr;
