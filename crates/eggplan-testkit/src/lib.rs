//! A reference executor and plan checker for the eggplan optimizer.

mod data;
mod execute;
mod row;

pub use data::{DataGenerator, Database};
pub use execute::{Executor, RunError};
pub use row::Row;
