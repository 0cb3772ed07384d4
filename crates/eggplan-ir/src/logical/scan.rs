//! Reading a table.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::{ColumnId, ColumnSet, Expr, Index, Name, Table};

/// One use of a table, made by [`Columns::add_scan`](crate::Columns::add_scan).
#[derive(Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Scan {
    /// The table.
    pub table: Arc<Table>,
    /// What the query calls it. It need not be unique.
    pub alias: Name,
    /// The id of the table's first column. The others follow it, read or not.
    pub first: ColumnId,
    /// The columns that are read.
    pub columns: ColumnSet,
    /// What is settled about the index that reads it.
    pub index: IndexChoice,
}

/// Which index a [`Scan`] is read by.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum IndexChoice {
    /// Any, or none.
    #[default]
    Open,
    /// No other than this one, as with SQLite's `INDEXED BY`.
    Named(Name),
    /// None but a clustered one, which is the table itself, as with SQLite's `NOT INDEXED`.
    Unindexed,
}

impl IndexChoice {
    /// The index, if one is named.
    pub fn name(&self) -> Option<&Name> {
        match self {
            Self::Named(name) => Some(name),
            Self::Open | Self::Unindexed => None,
        }
    }

    /// Whether `index` may read the scan.
    pub fn allows(&self, index: &Index) -> bool {
        match self {
            Self::Open => true,
            Self::Named(name) => *name == index.name,
            Self::Unindexed => index.clustered,
        }
    }
}

impl Scan {
    /// The id of the table's column at `position`.
    pub fn id(&self, position: usize) -> ColumnId {
        ColumnId::new(self.first.index() + position)
    }

    /// The position of `column` in the table, if it belongs to this use of it.
    pub fn position(&self, column: ColumnId) -> Option<usize> {
        let position = column.index().checked_sub(self.first.index())?;
        (position < self.table.columns.len()).then_some(position)
    }

    /// The column that says where each row is stored, if the table is [pinned](Table::pinned).
    pub fn address(&self) -> Option<ColumnId> {
        Some(self.id(self.table.pin.as_ref()?.address))
    }

    /// The table's column at `position`, as an expression.
    pub fn expr(&self, position: usize) -> Option<Expr> {
        Some(Expr::column(self.id(position), self.table.columns.get(position)?.data_type.clone()))
    }

    /// One of the table's own expressions, such as a check or an index key, for this use of it.
    pub fn localize(&self, expr: &Expr) -> Expr {
        expr.rename(|position| self.id(position.index()))
    }

    /// The same use of the table, reading other columns.
    pub fn reading(&self, columns: ColumnSet) -> Self {
        Self { columns, ..self.clone() }
    }
}

impl PartialEq for Scan {
    fn eq(&self, other: &Self) -> bool {
        (self.first, &self.columns, &self.index, &self.table.name)
            == (other.first, &other.columns, &other.index, &other.table.name)
    }
}

impl Eq for Scan {}

impl Hash for Scan {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.first, &self.columns).hash(state);
    }
}

impl fmt::Debug for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} from {:?} {:?}", self.table.name, self.first, self.columns)
    }
}
