//! Grouping.

use crate::{AggregateCall, ColumnId, ColumnSet};

/// One row for each group. Without calls it is `DISTINCT`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Aggregate {
    /// The grouping columns, which keep their ids. With none, even no input gives one row.
    pub group: ColumnSet,
    /// The new columns.
    pub calls: Vec<(ColumnId, AggregateCall)>,
    /// The grouping sets, if any: subsets of `group`, which may repeat. Each gives its own rows,
    /// with NULL in the grouping columns that it lacks.
    pub sets: Vec<ColumnSet>,
    /// Whether a group may come out in several parts, as one per worker, because an aggregate
    /// above merges them. Giving each group whole is always right.
    pub partial: bool,
}

impl Aggregate {
    /// A plain `GROUP BY`.
    pub fn new(group: ColumnSet, calls: Vec<(ColumnId, AggregateCall)>) -> Self {
        Self { group, calls, sets: Vec::new(), partial: false }
    }

    /// Whether it gives exactly one row, whatever its input.
    pub fn is_scalar(&self) -> bool {
        self.group.is_empty() && self.sets.is_empty() && !self.partial
    }

    /// Whether it gives exactly one row for each value of its grouping columns.
    pub fn is_plain(&self) -> bool {
        self.sets.is_empty() && !self.partial
    }
}
