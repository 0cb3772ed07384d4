//! Column ids, and the table that says what each stands for.

use std::fmt;
use std::sync::Arc;

use crate::{CteId, DataType, Expr, IndexChoice, Name, Scan, Table};

/// Names one column, uniquely within a query. Two uses of a table have different ids.
///
/// Inside a [`Table`], as in a check or an index key, the id is the column's position.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ColumnId(u32);

impl ColumnId {
    /// The id with this number. Ids for a query come from [`Columns`].
    pub const fn new(index: usize) -> Self {
        Self(index as u32)
    }

    /// The id's number. The ids of a query are dense from zero.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Debug for ColumnId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

/// Hands out the ids of one query, and remembers each column's name and type.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Columns {
    /// Each run with its first id. A use of a table is one run, however wide the table.
    runs: Vec<(ColumnId, Run)>,
    len: usize,
    ctes: u32,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
enum Run {
    Table(Arc<Table>, Name),
    Computed(Name, DataType),
}

/// What a [`ColumnId`] stands for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ColumnInfo<'a> {
    /// A name for people to read. It need not be unique.
    pub name: &'a Name,
    /// The column's type.
    pub data_type: &'a DataType,
    /// Where the column is stored, unless it is computed.
    pub origin: Option<Origin<'a>>,
}

/// The stored column behind a [`ColumnId`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Origin<'a> {
    /// The table.
    pub table: &'a Arc<Table>,
    /// The column's position in the table.
    pub position: usize,
    /// What the query calls this use of the table.
    pub alias: &'a Name,
}

impl Columns {
    /// No columns yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many ids have been handed out.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether no id has been handed out.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A new computed column.
    pub fn add(&mut self, name: impl Into<Name>, data_type: DataType) -> ColumnId {
        self.push(Run::Computed(name.into(), data_type), 1)
    }

    /// A new computed column with the name and type of `model`.
    pub fn add_like(&mut self, model: ColumnId) -> ColumnId {
        let ColumnInfo { name, data_type, .. } = self.get(model);
        self.add(name.clone(), data_type.clone())
    }

    /// A new use of a table, reading all of its columns.
    pub fn add_scan(&mut self, table: Arc<Table>, alias: impl Into<Name>) -> Scan {
        let alias = alias.into();
        // Even a table without columns takes an id, which tells its uses apart.
        let first = self.push(Run::Table(table.clone(), alias.clone()), table.columns.len().max(1));
        let columns = (first.index()..).take(table.columns.len()).map(ColumnId::new).collect();
        Scan { table, alias, first, columns, index: IndexChoice::Open }
    }

    /// A new id for a common table expression.
    pub fn add_cte(&mut self) -> CteId {
        self.ctes += 1;
        CteId(self.ctes)
    }

    /// What `column` stands for. An id from elsewhere is named `?` and has an unknown type.
    pub fn get(&self, column: ColumnId) -> ColumnInfo<'_> {
        static UNNAMED: (Name, DataType) = (Name::new_static("?"), DataType::Unknown);
        let unknown = ColumnInfo { name: &UNNAMED.0, data_type: &UNNAMED.1, origin: None };
        let after = self.runs.partition_point(|(first, _)| *first <= column);
        match self.runs[..after].last() {
            Some((first, Run::Computed(name, data_type))) if *first == column => {
                ColumnInfo { name, data_type, origin: None }
            }
            Some((first, Run::Table(table, alias))) => {
                let position = column.index() - first.index();
                table.columns.get(position).map_or(unknown, |stored| ColumnInfo {
                    name: &stored.name,
                    data_type: &stored.data_type,
                    origin: Some(Origin { table, position, alias }),
                })
            }
            _ => unknown,
        }
    }

    /// An expression that reads `column`.
    pub fn expr(&self, column: ColumnId) -> Expr {
        Expr::column(column, self.get(column).data_type.clone())
    }

    fn push(&mut self, run: Run, width: usize) -> ColumnId {
        let first = ColumnId::new(self.len);
        self.runs.push((first, run));
        self.len += width;
        first
    }
}

/// The name, after the table's alias if the column is stored.
impl fmt::Display for ColumnInfo<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.origin {
            Some(origin) => write!(f, "{}.{}", origin.alias, self.name),
            None => f.write_str(self.name),
        }
    }
}
