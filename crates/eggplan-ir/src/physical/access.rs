//! Ways to read a table.

use std::sync::Arc;

use super::{PhysicalOp, Pruning};
use crate::{Aggregate, Direction, Expr, Index, Scan, SortKey};

/// Reads a whole table, in its own order if it declares one.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct TableScan {
    /// The table, and the columns to give.
    pub scan: Scan,
    /// Whether to read from the end.
    pub backward: bool,
    /// For a partitioned table, the positions of the partitions to read, one after the other.
    pub partitions: Option<Vec<usize>>,
    /// If not empty, each partition is read whole when its turn comes, and given in this order.
    pub sort: Vec<SortKey>,
    /// How to skip more of the `partitions` when the scan starts.
    #[cfg_attr(feature = "serde", serde(default))]
    pub pruning: Pruning,
}

impl TableScan {
    /// A forward scan of all of the table.
    pub fn new(scan: Scan) -> Self {
        Self {
            scan,
            backward: false,
            partitions: None,
            sort: Vec::new(),
            pruning: Pruning::default(),
        }
    }
}

/// Reads the rows that `seek` finds in an index, in the index's order or its reverse.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct IndexScan {
    /// The table, and the columns to give.
    pub scan: Scan,
    /// The index.
    pub index: Arc<Index>,
    /// The part of the index to read.
    pub seek: Seek,
    /// Whether to read it from the end.
    pub backward: bool,
    /// Whether the index has every column to give, so that the table is not visited.
    pub covering: bool,
    /// For a partitioned table, the positions of the partitions to read, one after the other.
    pub partitions: Option<Vec<usize>>,
    /// The conditions that the seek and the index's predicate make true: the query's conjuncts, or
    /// what follows from them. They need no further test, and may read columns that the scan does
    /// not give.
    pub enforced: Vec<Expr>,
    /// The order that is wanted of an index other than a B-tree, such as by `e <-> $1`.
    #[cfg_attr(feature = "serde", serde(default))]
    pub order: Vec<(Expr, Direction)>,
    /// How to skip more of the `partitions` when the scan starts.
    #[cfg_attr(feature = "serde", serde(default))]
    pub pruning: Pruning,
}

impl IndexScan {
    /// A forward scan of all of the index.
    pub fn new(scan: Scan, index: Arc<Index>) -> Self {
        Self {
            scan,
            index,
            seek: Seek::default(),
            backward: false,
            covering: false,
            partitions: None,
            enforced: Vec::new(),
            order: Vec::new(),
            pruning: Pruning::default(),
        }
    }
}

/// Collects the addresses of rows from several searches of indexes, then fetches each row once, in
/// no order. A filter above it tests the query's conjuncts again.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct MultiIndexScan {
    /// The table, and the columns to give.
    pub scan: Scan,
    /// A row is given if all the searches of some branch find it. They give no columns themselves.
    pub branches: Vec<Vec<IndexScan>>,
}

impl MultiIndexScan {
    /// The union of `branches`, each of which is an intersection.
    pub fn new(scan: Scan, branches: Vec<Vec<IndexScan>>) -> Self {
        Self { scan, branches }
    }
}

impl PhysicalOp {
    /// Each read of an index that this operator makes.
    pub fn index_scans(&self) -> impl Iterator<Item = &IndexScan> {
        let (only, branches) = match self {
            Self::IndexScan(rows) | Self::SkipScan(SkipScan { rows, .. }) => (Some(rows), &[][..]),
            Self::MultiIndexScan(read) => (None, &read.branches[..]),
            _ => (None, &[][..]),
        };
        only.into_iter().chain(branches.iter().flatten())
    }
}

/// A part of an index. Its values read nothing but parameters and outer columns.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Seek {
    /// What each of the leading keys must be.
    pub prefix: Vec<KeyMatch>,
    /// The least value of the next key, whichever way the index sorts.
    pub lower: Option<KeyBound>,
    /// The greatest value of the next key.
    pub upper: Option<KeyBound>,
    /// Whether the next key must not be NULL. Either bound implies it.
    pub not_null: bool,
    /// The conditions that it searches by, beyond those that the fields above spell out. It may find
    /// rows that fail one, unless that is [`enforced`](IndexScan::enforced). A B-tree has no need of
    /// them, since its bounds follow from them, as from `code LIKE 'ab%'`.
    #[cfg_attr(feature = "serde", serde(default))]
    pub conditions: Vec<Expr>,
}

/// What one key of an index must be.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum KeyMatch {
    /// Equal to one of these, which may repeat and come in any order. NULL equals nothing.
    OneOf(Vec<Expr>),
    /// NULL.
    Null,
    /// Equal to an item of this array, as with [`OneOf`](Self::OneOf). A NULL array has none.
    InArray(Expr),
}

/// One end of a range. If its value is NULL, the range is empty.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct KeyBound {
    /// The value.
    pub value: Expr,
    /// Whether the value itself is in the range.
    pub inclusive: bool,
    /// Where the range ends among the entries that equal `value`, by the keys that follow: `7` for
    /// `(sent, id) > ($1, 7)`. It is inclusive, and a NULL ends the list. Heeding it only saves time.
    #[cfg_attr(feature = "serde", serde(default))]
    pub further: Vec<Expr>,
}

impl KeyBound {
    /// A range's end at `value`, which is in the range if `inclusive`.
    pub fn new(value: Expr, inclusive: bool) -> Self {
        Self { value, inclusive, further: Vec::new() }
    }
}

/// Computes a grouped `MIN` or `MAX` by jumping from group to group in an index.
///
/// The grouping columns are the index's keys right after the seek's prefix, and every call is a
/// plain `MIN` or `MAX` of the key after them.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct SkipScan {
    /// The rows to group.
    pub rows: IndexScan,
    /// The groups and calls.
    pub aggregate: Aggregate,
}

impl SkipScan {
    /// Computes `aggregate` over `rows`.
    pub fn new(rows: IndexScan, aggregate: Aggregate) -> Self {
        Self { rows, aggregate }
    }
}
