//! Answers queries from materialized views.
//!
//! A view is analysed once, into the [`block`]s that it can answer, and filed in the
//! [`filter_tree`]. For each block of a query, [`lookup`] takes the promising views from there and
//! has [`matching`] rewrite the block for each. The [`rule`] offers the results to the memo, where
//! cost decides. An offer is a block like any other, so it may be answered further: that gives
//! several views in one query, and views on views.

mod block;
mod estimate;
mod filter_tree;
mod foreign_keys;
mod grouping_sets;
mod lookup;
mod matching;
mod pattern;
mod refusal;
mod registry;
mod report;
mod rule;
mod substitute;
mod view;

pub(crate) use registry::Views;
pub use report::{ViewOutcome, ViewReport};
pub(crate) use report::{report, why_unused};
pub(crate) use rule::rule;

use crate::ir::{Op, Rel, Table};

/// The table of each scan in `rel`.
fn tables(rel: &Rel) -> impl Iterator<Item = &Table> {
    rel.walk().filter_map(|rel| match rel.op() {
        Op::Scan(scan) => Some(&*scan.table),
        _ => None,
    })
}
