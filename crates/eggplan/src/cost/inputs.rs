//! What a cost formula is told.

use crate::ir::{Index, Table};

/// How much data flows into or out of an operator.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Size {
    /// The rows. Under a limit, only as many as are expected to be read.
    pub rows: f64,
    /// The bytes of each.
    pub width: f64,
}

impl Size {
    /// This many rows of this many bytes.
    pub fn new(rows: f64, width: f64) -> Self {
        Self { rows, width }
    }

    /// The bytes of all the rows.
    pub fn bytes(self) -> f64 {
        self.rows * self.width
    }

    pub(crate) fn scaled(self, share: f64) -> Self {
        Self { rows: self.rows * share, ..self }
    }
}

/// One read of a table.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TableRead<'a> {
    /// The table.
    pub table: &'a Table,
    /// The rows that it holds.
    pub table_rows: f64,
    /// The rows that are read, and the width of the columns that are wanted.
    pub size: Size,
}

impl<'a> TableRead<'a> {
    /// A read of `size` from a table that holds `table_rows`.
    pub fn new(table: &'a Table, table_rows: f64, size: Size) -> Self {
        Self { table, table_rows, size }
    }
}

/// One read of an index.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct IndexRead<'a> {
    /// What is read through it.
    pub read: TableRead<'a>,
    /// The index.
    pub index: &'a Index,
    /// How often it is searched from its root.
    pub seeks: f64,
    /// Whether it has every wanted column.
    pub covering: bool,
    /// The entries that the search finds. Under a limit, fewer are read.
    pub matches: f64,
}

impl<'a> IndexRead<'a> {
    /// `read` through `index`, which is searched once and is not covering.
    pub fn new(read: TableRead<'a>, index: &'a Index) -> Self {
        Self { read, index, seeks: 1.0, covering: false, matches: read.size.rows }
    }
}

/// The data around a join.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct JoinSizes {
    /// The input that probes or drives.
    pub probe: Size,
    /// The input that is built or looped over.
    pub build: Size,
    /// The result.
    pub output: Size,
    /// How many conjuncts the join has. It is given for a hash join, and is 1 otherwise.
    pub conditions: usize,
    /// Whether a key is text. It is given for a hash join, and is false otherwise.
    pub has_text_key: bool,
}

impl JoinSizes {
    /// The sizes of a join's inputs and result.
    pub fn new(probe: Size, build: Size, output: Size) -> Self {
        Self { probe, build, output, conditions: 1, has_text_key: false }
    }

    pub(crate) fn on(self, (conditions, has_text_key): (usize, bool)) -> Self {
        Self { conditions, has_text_key, ..self }
    }
}
