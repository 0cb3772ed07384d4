//! Indexes.

use crate::{Direction, Expr, Name};

/// An ordered index, which can be searched and read in both directions, and which holds NULLs.
///
/// In its expressions a column's id is its position in the table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Index {
    /// Its name.
    pub name: Name,
    /// What it is sorted by.
    pub keys: Vec<IndexKey>,
    /// The positions of further columns that it stores.
    pub included: Vec<usize>,
    /// The condition on the rows that it holds, if it is partial.
    pub predicate: Option<Expr>,
    /// Whether the table's rows are stored in it, so that it has every column.
    pub clustered: bool,
    /// Where it comes from.
    pub origin: IndexOrigin,
}

/// One key of an [`Index`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct IndexKey {
    /// A column or an expression. A key with a collation of its own is a cast to that collation.
    pub expr: Expr,
    /// Which way it sorts.
    pub direction: Direction,
}

impl IndexKey {
    /// A key that sorts `expr` in this direction.
    pub fn new(expr: Expr, direction: Direction) -> Self {
        Self { expr, direction }
    }
}

/// Where an [`Index`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum IndexOrigin {
    /// It was declared, and the engine may know it by another name.
    Declared,
    /// It comes with a primary or unique key, and its name is made up.
    Key,
    /// It was read from the database itself, so SQL may name it.
    Database,
}

impl Index {
    /// A plain index with these keys.
    pub fn new(name: impl Into<Name>, keys: impl IntoIterator<Item = (Expr, Direction)>) -> Self {
        Self {
            name: name.into(),
            keys: keys
                .into_iter()
                .map(|(expr, direction)| IndexKey::new(expr, direction))
                .collect(),
            included: Vec::new(),
            predicate: None,
            clustered: false,
            origin: IndexOrigin::Declared,
        }
    }
}
