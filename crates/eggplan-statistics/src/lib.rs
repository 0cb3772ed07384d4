//! Statistics from a stream of rows, in bounded memory. The `eggplan` crate re-exports this one as
//! `eggplan::statistics`.
//!
//! ```
//! use eggplan_ir::{Column, DataType, Statistics, Table, Value};
//! use eggplan_statistics::StatisticsBuilder;
//!
//! let id = |name| Column::new(name, DataType::Int32);
//! let users = Table::new("users", [id("id")]);
//! let posts = Table::new("posts", [id("id"), id("user_id")]);
//!
//! let mut builder = StatisticsBuilder::new([users.into(), posts.clone().into()]);
//! while let Some(mut pass) = builder.next_pass() {
//!     for n in 1..=100 {
//!         let row = [Value::from(n), Value::from(100 / n)];
//!         pass.add(&row[..pass.table().columns.len()]);
//!     }
//! }
//! let statistics = builder.finish();
//! assert_eq!(statistics.rows(&posts), Some(100.0));
//! assert_eq!(statistics.key_buckets(&posts)[0].columns, ["user_id"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! 1. A first pass over each table tallies its columns, and keeps some random rows.
//! 2. The join keys are found from the schema, any queries and those rows.
//! 3. A second pass counts, in every table, the keys that the kept rows of any table hold. Frequent
//!    keys are sure to be among them, and each rare one stands for others like it.
//! 4. The counted keys are split into buckets, and each table's sample is drawn to cover them.
//!
//! The same rows in the same order give the same statistics.

mod bins;
mod buckets;
mod builder;
mod column;
mod domain;
mod join_keys;
mod privacy;
mod sample;
mod table;

pub use builder::{Pass, StatisticsBuilder};
pub use privacy::redact;
pub use table::TableBuilder;
