//! What is proved about a plan's rows, from constraints and operators and never from statistics.

use super::{Op, Rel};
use crate::{ColumnId, ColumnSet};

/// Proved facts about the rows of a plan, for any one value of its outer columns.
///
/// "Agree" is meant as in `GROUP BY`: two NULLs agree.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    not_null: ColumnSet,
    constant: ColumnSet,
    min_rows: u64,
    max_rows: Option<u64>,
}

impl Facts {
    pub(super) fn derive(rel: &Rel) -> Self {
        match rel.op() {
            Op::Aggregate(aggregate) if aggregate.is_scalar() => {
                Self { min_rows: 1, max_rows: Some(1), ..Self::default() }
            }
            Op::Limit(limit) => Self { max_rows: limit.known_count(), ..Self::default() },
            _ => Self::default(),
        }
    }

    /// The columns that are never NULL.
    pub fn not_null(&self) -> &ColumnSet {
        &self.not_null
    }

    /// The columns in which all rows agree.
    pub fn constant(&self) -> &ColumnSet {
        &self.constant
    }

    /// The least possible number of rows.
    pub fn min_rows(&self) -> u64 {
        self.min_rows
    }

    /// The greatest possible number of rows, if there is one.
    pub fn max_rows(&self) -> Option<u64> {
        self.max_rows
    }

    /// Whether there is never a second row.
    pub fn at_most_one_row(&self) -> bool {
        self.max_rows.is_some_and(|rows| rows <= 1)
    }

    /// Whether no two rows agree in all of `columns`.
    pub fn is_key(&self, _columns: &ColumnSet) -> bool {
        self.at_most_one_row()
    }

    /// Whether no two rows agree in all of `columns`, among the rows with no NULL in them.
    /// This is what an equality join needs to find at most one match.
    pub fn is_lookup_key(&self, columns: &ColumnSet) -> bool {
        self.is_key(columns)
    }

    /// The columns in which rows agree whenever they agree in `columns`, these included.
    pub fn determined_by(&self, columns: &ColumnSet) -> ColumnSet {
        columns | &self.constant
    }

    /// The columns that agree with `column` within every row, and so sort as it does. It is one.
    pub fn equal_to(&self, column: ColumnId) -> ColumnSet {
        ColumnSet::of(column)
    }
}
