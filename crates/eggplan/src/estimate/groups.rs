//! The number of different combinations that some columns hold.

use itertools::Itertools;
use smallvec::SmallVec;

use super::{ColumnEstimate, Estimator, MAX_ROWS, NodeId};
use crate::ir::ColumnSet;

/// The most columns whose common values are combined.
const MOST_SKEWED: usize = 3;

impl Estimator {
    pub(super) fn count_groups(&mut self, input: NodeId, columns: &ColumnSet) -> f64 {
        let columns = columns & self.node(input).rel.columns();
        let mut estimates: SmallVec<[ColumnEstimate; 4]> =
            columns.iter().map(|column| self.column_estimate(input, column)).collect();
        self.combinations(&mut estimates, self.node(input).rows)
    }

    /// Equal columns count once, and those of one table cannot form more combinations than it has
    /// rows left, which also allows for its keys.
    pub(super) fn combinations(&self, columns: &mut [ColumnEstimate], rows: f64) -> f64 {
        columns.sort_unstable_by_key(|column| column.class);
        let mut columns: SmallVec<[_; 8]> =
            columns.chunk_by(|a, b| a.class == b.class).map(|equal| &equal[0]).collect();
        columns.sort_by_key(|column| column.source);
        let (mut possible, mut largest) = (1.0f64, 1.0f64);
        for own in columns.chunk_by(|a, b| a.source == b.source) {
            let source_rows = own.iter().map(|column| column.source_rows).fold(1.0, f64::max);
            let held = self.combinations_in_table(own).min(source_rows);
            possible = (possible * held).min(MAX_ROWS);
            largest = largest.max(held);
        }
        // Each row draws one of the possible combinations, and some draw the same.
        let drawn = possible * -(-rows / possible).exp_m1();
        let even = drawn.max(largest).min(rows);
        self.skewed_combinations(&columns, rows).map_or(even, |skewed| skewed.min(even)).max(1.0)
    }

    /// The combinations that `rows` draw, if some columns have common values, which most rows draw.
    fn skewed_combinations(&self, columns: &[&ColumnEstimate], rows: f64) -> Option<f64> {
        let common = |column| {
            self.frequencies(column)
                .filter(|all| !all.most_common().is_empty() && all.whole.domain == column.domain)
        };
        (columns.len() <= MOST_SKEWED && columns.iter().any(|it| common(it).is_some()))
            .then_some(())?;
        // Values of about one frequency, as how many there are and the share of rows that each has.
        let mut levels = vec![(1.0, 1.0)];
        for column in columns {
            let mut own = vec![(1.0, column.nulls)];
            match common(column) {
                Some(all) => own.extend(
                    all.levels(column.source_rows)
                        .into_iter()
                        .map(|(values, share)| (values, share * column.present())),
                ),
                None => own.push((column.distinct, column.present() / column.distinct)),
            }
            levels = levels
                .iter()
                .cartesian_product(&own)
                .map(|(a, b)| (a.0 * b.0, a.1 * b.1))
                .collect();
        }
        Some(levels.iter().map(|(values, share)| values * -(-rows * share).exp_m1()).sum())
    }

    fn combinations_in_table(&self, columns: &[&ColumnEstimate]) -> f64 {
        let values = |column: &&ColumnEstimate| column.distinct + f64::from(column.nulls > 0.0);
        let origins = columns.iter().filter_map(|column| column.origin).collect();
        let Some((known, ids)) = self.known_combinations(columns[0].source, &origins) else {
            return columns.iter().map(values).product();
        };
        let (together, apart): (Vec<_>, Vec<_>) =
            columns.iter().partition(|it| it.origin.is_some_and(|it| ids.contains(&it)));
        together.iter().map(values).product::<f64>().min(known)
            * apart.iter().map(values).product::<f64>()
    }
}
