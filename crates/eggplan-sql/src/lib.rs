//! SQL in and out for the eggplan optimizer.

mod dialect;
mod print;

pub use dialect::Dialect;
pub use print::{PrintError, print};
