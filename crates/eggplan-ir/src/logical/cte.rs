//! Common table expressions.

use crate::{ColumnId, Name, SetOp};

/// Names one common table expression, uniquely within a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct CteId(pub(crate) u32);

/// Computes its first input once, for the [`CteScan`]s in its second, whose rows it gives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct With {
    /// What the readers call it.
    pub cte: CteId,
    /// A name for people to read.
    pub name: Name,
    /// Whether the readers may have copies of their own instead.
    pub sharing: Sharing,
}

impl With {
    /// An expression that is shared or inlined by cost.
    pub fn new(cte: CteId, name: impl Into<Name>) -> Self {
        Self { cte, name: name.into(), sharing: Sharing::ByCost }
    }
}

/// Whether the readers of a common table expression share one result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Sharing {
    /// Whichever is cheaper.
    ByCost,
    /// `MATERIALIZED`.
    Shared,
    /// `NOT MATERIALIZED`.
    Inlined,
}

/// Reads the rows of an enclosing [`With`], or the last round of an enclosing [`Recursive`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct CteScan {
    /// What it reads.
    pub cte: CteId,
    /// Each new column, with the column of the definition (or of the `Recursive`) that it reads.
    pub columns: Vec<(ColumnId, ColumnId)>,
}

impl CteScan {
    /// A reader of `cte`.
    pub fn new(cte: CteId, columns: Vec<(ColumnId, ColumnId)>) -> Self {
        Self { cte, columns }
    }
}

/// The rows of its first input, then those of its second, run again and again on the last
/// round's rows until it adds none.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Recursive {
    /// What the second input calls the last round's rows.
    pub cte: CteId,
    /// A name for people to read.
    pub name: Name,
    /// The `UNION` or `UNION ALL` of the two inputs.
    pub union: SetOp,
}

impl Recursive {
    /// A recursive union.
    pub fn new(cte: CteId, name: impl Into<Name>, union: SetOp) -> Self {
        Self { cte, name: name.into(), union }
    }
}
