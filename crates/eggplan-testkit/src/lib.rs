//! A reference executor and plan checker for the eggplan optimizer.

mod check;
mod data;
mod execute;
mod row;

pub use check::{CheckError, Checker, Counterexample, Fault, Report};
pub use data::{DataGenerator, Database};
pub use execute::{Executor, RunError};
pub use row::Row;
