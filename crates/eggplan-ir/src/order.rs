//! Sort orders.

use crate::ColumnId;

/// Which way a key sorts, and where its NULLs go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Direction {
    /// Whether the greatest value comes first.
    pub descending: bool,
    /// Whether NULLs come before all values.
    pub nulls_first: bool,
}

impl Direction {
    /// Ascending with NULLs last, as PostgreSQL reads `ASC`.
    pub const ASC: Self = Self { descending: false, nulls_first: false };
    /// Descending with NULLs first, as PostgreSQL reads `DESC`.
    pub const DESC: Self = Self { descending: true, nulls_first: true };

    /// The order that results from reading this one backward.
    pub fn reversed(self) -> Self {
        Self { descending: !self.descending, nulls_first: !self.nulls_first }
    }
}

/// One key of a sort order. To sort by an expression, project it first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct SortKey {
    /// The column, which compares as its type says.
    pub column: ColumnId,
    /// Which way it sorts.
    pub direction: Direction,
}

impl SortKey {
    /// Ascending, NULLs last.
    pub fn asc(column: ColumnId) -> Self {
        Self { column, direction: Direction::ASC }
    }

    /// Descending, NULLs first.
    pub fn desc(column: ColumnId) -> Self {
        Self { column, direction: Direction::DESC }
    }
}
