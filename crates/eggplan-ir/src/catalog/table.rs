//! Tables and their constraints.

use std::fmt;
use std::sync::Arc;

use crate::{ColumnId, DataType, Distribution, Expr, Index, Name, Pin, SortKey, Value};

/// The name of a table or view.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct TableName {
    /// The schema, if there is one.
    pub schema: Option<Name>,
    /// The name within it.
    pub name: Name,
}

impl TableName {
    /// A name within a schema.
    pub fn in_schema(schema: impl Into<Name>, name: impl Into<Name>) -> Self {
        Self { schema: Some(schema.into()), name: name.into() }
    }
}

impl From<&str> for TableName {
    fn from(name: &str) -> Self {
        Name::from(name).into()
    }
}

impl From<Name> for TableName {
    fn from(name: Name) -> Self {
        Self { schema: None, name }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.schema {
            Some(schema) => write!(f, "{schema}.{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// A stored table. In its expressions and orders, a [`ColumnId`] is a position in `columns`.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Table {
    /// Its name, which identifies it.
    pub name: TableName,
    /// Its columns.
    pub columns: Vec<Column>,
    /// Its primary and unique keys. A key is a fact only: an index that serves it is listed apart.
    pub keys: Vec<Key>,
    /// Its foreign keys.
    pub foreign_keys: Vec<ForeignKey>,
    /// Conditions that no row makes false. A row may make one NULL.
    pub checks: Vec<Expr>,
    /// Its ordered indexes.
    pub indexes: Vec<Arc<Index>>,
    /// The order in which a plain scan gives the rows, as of a clustered key or sorted files.
    pub order: Vec<SortKey>,
    /// How it is split by value, if it is.
    pub partitioning: Option<Partitioning>,
    /// How its rows are spread over workers.
    pub distribution: Distribution,
    /// The remote source that holds it, unless the engine itself does.
    pub source: Option<Name>,
    /// Whether it is a stream that never ends.
    pub unbounded: bool,
    /// Whether two reads in one query may give other rows, as with a view whose definition was not
    /// read.
    #[cfg_attr(feature = "serde", serde(default))]
    pub volatile: bool,
    /// Whether it may show a reader only some of its rows. Reading DDL or a server then leaves out
    /// the foreign keys to it, and disables the materialized views over it.
    #[cfg_attr(feature = "serde", serde(default))]
    pub row_security: bool,
    /// Set on the [copy](Self::pinned) that one statement reads, and on no table of a catalog.
    #[cfg_attr(feature = "serde", serde(default))]
    pub pin: Option<Pin>,
}

/// A column of a [`Table`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Column {
    /// Its name.
    pub name: Name,
    /// Its type.
    pub data_type: DataType,
    /// Whether it may hold NULL.
    pub nullable: bool,
    /// The `n` of `char(n)`, where the column is read as text without its padding.
    #[cfg_attr(feature = "serde", serde(default))]
    pub padding: Option<u32>,
    /// Whether it is a `varchar`, whose trailing blanks do not count beside a `char(n)`.
    #[cfg_attr(feature = "serde", serde(default))]
    pub varying: bool,
    /// Whether SQLite holds its values as they were written, so that each must be read as its type:
    /// `10:00:00.250` and `10:00:00.25` are one time.
    #[cfg_attr(feature = "serde", serde(default))]
    pub verbatim: bool,
    /// The `n` of `char(n)` or `varchar(n)`, where the column is read as text of any length.
    #[cfg_attr(feature = "serde", serde(default))]
    pub max_length: Option<u32>,
}

impl Column {
    /// A column that may hold NULL.
    pub fn new(name: impl Into<Name>, data_type: DataType) -> Self {
        Self {
            name: name.into(),
            data_type,
            nullable: true,
            padding: None,
            varying: false,
            verbatim: false,
            max_length: None,
        }
    }

    /// Declares it `NOT NULL`.
    pub fn not_null(self) -> Self {
        Self { nullable: false, ..self }
    }
}

/// Columns in which no two rows agree, unless one of them is NULL.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Key {
    /// The columns' positions.
    pub columns: Vec<usize>,
    /// Whether it is the primary key. That its columns are not NULL is stated on them.
    pub primary: bool,
}

impl Key {
    /// A primary key.
    pub fn primary(columns: impl Into<Vec<usize>>) -> Self {
        Self { columns: columns.into(), primary: true }
    }

    /// A unique key.
    pub fn unique(columns: impl Into<Vec<usize>>) -> Self {
        Self { columns: columns.into(), primary: false }
    }
}

/// Columns whose values, unless one is NULL, are found in a row of another table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct ForeignKey {
    /// The positions of the referring columns.
    pub columns: Vec<usize>,
    /// The table referred to, exactly as its [`Table::name`] has it.
    pub parent: TableName,
    /// The positions of the columns referred to, in `parent`.
    pub parent_columns: Vec<usize>,
}

impl ForeignKey {
    /// `FOREIGN KEY (columns) REFERENCES parent (parent_columns)`.
    pub fn new(
        columns: impl Into<Vec<usize>>,
        parent: impl Into<TableName>,
        parent_columns: impl Into<Vec<usize>>,
    ) -> Self {
        let parent_columns = parent_columns.into();
        Self { columns: columns.into(), parent: parent.into(), parent_columns }
    }
}

/// A table's split into partitions, by the value of one column. Each has the table's indexes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Partitioning {
    /// The position of the column.
    pub column: usize,
    /// The partitions, which do not overlap, in any order.
    pub partitions: Vec<Partition>,
}

impl Partitioning {
    /// A split by the column at this position.
    pub fn new(column: usize, partitions: Vec<Partition>) -> Self {
        Self { column, partitions }
    }
}

/// One part of a partitioned table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Partition {
    /// Its name.
    pub name: Name,
    /// The values that it holds.
    pub bound: PartitionBound,
}

impl Partition {
    /// A partition that holds the given values.
    pub fn new(name: impl Into<Name>, bound: PartitionBound) -> Self {
        Self { name: name.into(), bound }
    }
}

/// The values that a [`Partition`] holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum PartitionBound {
    /// From the first value up to but without the second. `None` is open. It holds no NULL.
    Range(Option<Value>, Option<Value>),
    /// These values, which may include NULL.
    List(Vec<Value>),
    /// Whatever no other partition holds.
    Default,
}

impl Table {
    /// A table with these columns and nothing else.
    pub fn new(name: impl Into<TableName>, columns: impl IntoIterator<Item = Column>) -> Self {
        Self {
            name: name.into(),
            columns: columns.into_iter().collect(),
            keys: Vec::new(),
            foreign_keys: Vec::new(),
            checks: Vec::new(),
            indexes: Vec::new(),
            order: Vec::new(),
            partitioning: None,
            distribution: Distribution::Single,
            source: None,
            unbounded: false,
            volatile: false,
            row_security: false,
            pin: None,
        }
    }

    /// The position of the column with exactly this name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }

    /// The column at `position`, as an expression for a check or an index.
    pub fn expr(&self, position: usize) -> Option<Expr> {
        Some(Expr::column(ColumnId::new(position), self.columns.get(position)?.data_type.clone()))
    }
}
