//! The number of different combinations that some columns hold.

use smallvec::SmallVec;

use super::{ColumnEstimate, Estimator, MAX_ROWS, NodeId};
use crate::ir::ColumnSet;

impl Estimator {
    pub(super) fn count_groups(&mut self, input: NodeId, columns: &ColumnSet) -> f64 {
        let columns = columns & self.node(input).rel.columns();
        let mut estimates: SmallVec<[ColumnEstimate; 4]> =
            columns.iter().map(|column| self.column_estimate(input, column)).collect();
        combinations(&mut estimates, self.node(input).rows)
    }
}

/// Equal columns count once, and those of one table cannot form more combinations than it has
/// rows left, which also allows for its keys.
pub(super) fn combinations(estimates: &mut [ColumnEstimate], rows: f64) -> f64 {
    estimates.sort_unstable_by_key(|estimate| estimate.class);
    let mut by_source: SmallVec<[(NodeId, f64, f64); 8]> = estimates
        .chunk_by(|a, b| a.class == b.class)
        .map(|equal| {
            let ColumnEstimate { source, distinct, nulls, source_rows, .. } = equal[0];
            (source, distinct + f64::from(nulls > 0.0), source_rows)
        })
        .collect();
    by_source.sort_by_key(|(source, ..)| *source);
    let (mut possible, mut largest) = (1.0f64, 1.0f64);
    for columns in by_source.chunk_by(|a, b| a.0 == b.0) {
        let product: f64 = columns.iter().map(|(_, values, _)| values).product();
        let held = product.min(columns.iter().map(|(.., rows)| *rows).fold(1.0, f64::max));
        possible = (possible * held).min(MAX_ROWS);
        largest = largest.max(held);
    }
    // Each row draws one of the possible combinations, and some draw the same.
    let drawn = possible * -(-rows / possible).exp_m1();
    drawn.max(largest).min(rows).max(1.0)
}
