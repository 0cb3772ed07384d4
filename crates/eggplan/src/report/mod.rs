//! Operators and choices in words, which [`explain`](crate::explain) then lays out.

mod describe;
mod effects;
mod memo;
mod tree;

pub(crate) use describe::{outline, read_by};
pub use memo::{Alternative, Decision, MemoReport, RuleWork};
pub use tree::Tree;
pub(crate) use tree::figure;
