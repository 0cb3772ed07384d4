//! Indexes.

use crate::{Direction, Expr, Name};

/// An index. Unless it names another [`kind`](Self::kind) it is a B-tree, which can be searched and
/// read in both directions, and which holds NULLs.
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
    /// What follows `USING`, such as `gin`. An optimizer reads only the kinds that it knows.
    #[cfg_attr(feature = "serde", serde(default = "btree"))]
    pub kind: Name,
}

fn btree() -> Name {
    Name::new_inline(Index::BTREE)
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
    /// Its operator class, such as `text_pattern_ops`, unless that is the default for its type.
    #[cfg_attr(feature = "serde", serde(default))]
    pub class: Option<Name>,
}

impl IndexKey {
    /// A key that sorts `expr` in this direction.
    pub fn new(expr: Expr, direction: Direction) -> Self {
        Self { expr, direction, class: None }
    }

    /// Whether it is text that a B-tree sorts byte by byte for `LIKE`, whatever its collation.
    pub fn is_for_patterns(&self) -> bool {
        let text = self.expr.data_type();
        matches!(self.class.as_deref(), Some("text_pattern_ops" | "varchar_pattern_ops"))
            && text.is_text()
            && text.equal_means_identical()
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
    /// The [`kind`](Self::kind) of an index that names none.
    pub const BTREE: &str = "btree";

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
            kind: btree(),
        }
    }

    /// Whether it is a B-tree that sorts each key as `ORDER BY` does.
    pub fn is_plain(&self) -> bool {
        self.kind == Self::BTREE && self.keys.iter().all(|key| key.class.is_none())
    }
}
