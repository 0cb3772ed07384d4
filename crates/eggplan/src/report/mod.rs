//! Operators and choices in words, which [`explain`](crate::explain) then lays out.

mod describe;
mod effects;
mod graph;
mod memo;
mod share;
mod tree;

pub(crate) use describe::{Describer, outline, read_by};
pub(crate) use graph::{ClassReport, MemberReport};
pub use memo::{Alternative, Decision, MemoReport, RuleWork};
pub use tree::Tree;
pub(crate) use tree::figure;
