//! Joins.

use crate::{ColumnId, ColumnSet, Expr};

/// Which rows and columns a join gives. A right join is a left join with its inputs swapped.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum JoinKind {
    /// Each matching pair.
    Inner,
    /// Each matching pair, and each left row without a match, padded with NULLs.
    Left,
    /// Each matching pair, and each row of either side without a match, padded with NULLs.
    Full,
    /// Each left row that has a match.
    Semi,
    /// Each left row that has no match.
    Anti,
    /// A left join in which a second match is an error: a scalar subquery.
    Single,
    /// Each left row, with one more column that says whether it has a match: `EXISTS` or `ANY`.
    Mark {
        /// The new boolean column. Without a `test` it is never NULL.
        column: ColumnId,
        /// The comparison of `IN` or `ANY`. The mark is then the three-valued `OR` of this over
        /// the matches, and `FALSE` if there are none.
        test: Option<Expr>,
    },
}

impl JoinKind {
    /// Whether the result has the right input's columns.
    pub fn outputs_right(&self) -> bool {
        matches!(self, Self::Inner | Self::Left | Self::Full | Self::Single)
    }

    /// The columns of the result.
    pub fn columns(&self, left: &ColumnSet, right: &ColumnSet) -> ColumnSet {
        match self {
            Self::Semi | Self::Anti => left.clone(),
            Self::Mark { column, .. } => left | &ColumnSet::of(*column),
            _ => left | right,
        }
    }

    /// The kind in a word.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Inner => "inner",
            Self::Left => "left",
            Self::Full => "full",
            Self::Semi => "semi",
            Self::Anti => "anti",
            Self::Single => "single",
            Self::Mark { .. } => "mark",
        }
    }
}

/// A join of two inputs, left and right.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Join {
    /// Which rows and columns it gives.
    pub kind: JoinKind,
    /// A pair matches if all of these are true. With none, every pair matches.
    pub on: Vec<Expr>,
    /// In a chosen plan, whether to build the hash table from the left input. It changes no row.
    pub builds_left: bool,
}

impl Join {
    /// A join on the given conjuncts.
    pub fn new(kind: JoinKind, on: Vec<Expr>) -> Self {
        Self { kind, on, builds_left: false }
    }

    /// The conjuncts, and the test of a mark join.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let test = match &self.kind {
            JoinKind::Mark { test, .. } => test.as_ref(),
            _ => None,
        };
        self.on.iter().chain(test)
    }

    /// The same join over mapped expressions.
    pub fn map_exprs(&self, mut map: impl FnMut(&Expr) -> Expr) -> Self {
        let on = self.on.iter().map(&mut map).collect();
        let kind = match &self.kind {
            JoinKind::Mark { column, test } => {
                JoinKind::Mark { column: *column, test: test.as_ref().map(map) }
            }
            plain => plain.clone(),
        };
        Self { kind, on, ..*self }
    }
}
