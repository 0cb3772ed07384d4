//! Answers queries from materialized views.
//!
//! A view is analysed once, into the [`block`]s that it can answer, and filed in the
//! [`filter_tree`]. For each block of a query, [`candidates`](mod@candidates) takes the promising
//! views from there, and [`matching`] rewrites the block for each. Nothing here knows the memo or a
//! cost: the rule `materialized-view` offers the results.
//!
//! A [`stale`] view is matched in the same way, and then read together with its [`change`].

mod block;
mod candidates;
pub(crate) mod change;
mod estimate;
mod filter_tree;
mod foreign_keys;
mod grouping_sets;
mod matching;
mod pattern;
mod range_tree;
mod refusal;
mod registry;
mod report;
mod stale;
mod substitute;
mod view;

pub use candidates::ViewCandidate;
pub(crate) use candidates::candidates;
pub use matching::BaseTables;
pub(crate) use registry::Views;
pub use report::{ViewOutcome, ViewReport};
pub(crate) use report::{concerned, obstacle, unusable};
pub use stale::StaleCandidate;
pub(crate) use substitute::substitute;

use crate::ir::{Op, Rel, Table};

/// The table of each scan in `rel`.
fn tables(rel: &Rel) -> impl Iterator<Item = &Table> {
    rel.walk().filter_map(|rel| match rel.op() {
        Op::Scan(scan) => Some(&*scan.table),
        _ => None,
    })
}
