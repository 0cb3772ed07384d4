//! A whole query.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::{ColumnId, ColumnSet, Columns, DataType, Name, Op, Rel, SortKey, Table, Write};

/// A logical plan, with the columns and the order that its user asked for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Query {
    /// The plan. It gives at least the columns of `outputs` and `order`.
    pub root: Rel,
    /// The result's columns. One may appear several times.
    pub outputs: Vec<Output>,
    /// The result's order. `ORDER BY … LIMIT` has it both here and in its `Limit`.
    pub order: Vec<SortKey>,
    /// What each id stands for.
    pub columns: Columns,
    /// The statement's parameters from `$1` on, whether the plan reads them or not.
    pub parameters: Vec<Parameter>,
}

/// One parameter of a statement.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Parameter {
    /// What SQLite calls it, such as `:mail`.
    pub name: Option<Name>,
    /// Its one type, which is unknown or opaque where only the engine can tell.
    pub data_type: DataType,
    /// If the type is opaque, an expression without columns from which the engine can tell it.
    #[cfg_attr(feature = "serde", serde(default))]
    pub typed_by: Option<crate::Expr>,
}

impl Parameter {
    /// A parameter, with its name if it has one.
    pub fn new(name: Option<Name>, data_type: DataType) -> Self {
        Self { name, data_type, typed_by: None }
    }
}

/// One column of a result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Output {
    /// Its name in the result.
    pub name: Name,
    /// Its value.
    pub column: ColumnId,
}

impl Output {
    /// `column AS name`.
    pub fn new(name: impl Into<Name>, column: ColumnId) -> Self {
        Self { name: name.into(), column }
    }
}

impl Query {
    /// A query whose rows may come in any order.
    pub fn new(root: Rel, outputs: Vec<Output>, columns: Columns) -> Self {
        Self { root, outputs, order: Vec::new(), columns, parameters: Vec::new() }
    }

    /// Asks for an order.
    pub fn ordered_by(self, order: Vec<SortKey>) -> Self {
        Self { order, ..self }
    }

    /// Declares its parameters.
    pub fn taking(self, parameters: Vec<Parameter>) -> Self {
        Self { parameters, ..self }
    }

    /// The tables that it reads, each once.
    pub fn tables(&self) -> Vec<Arc<Table>> {
        let mut seen = BTreeSet::new();
        let tables = self.root.walk().filter_map(|rel| match rel.op() {
            Op::Scan(scan) if seen.insert(&scan.table.name) => {
                Some(scan.table.unpinned().map_or_else(|| scan.table.clone(), Arc::new))
            }
            _ => None,
        });
        tables.collect()
    }

    /// Its inserts, updates and deletes.
    pub fn writes(&self) -> impl Iterator<Item = &Write> {
        self.root.writes().then(|| self.root.walk()).into_iter().flatten().filter_map(|rel| {
            match rel.op() {
                Op::Write(write) => Some(&**write),
                _ => None,
            }
        })
    }

    /// The columns that the root must give.
    pub fn needed_columns(&self) -> ColumnSet {
        let outputs = self.outputs.iter().map(|output| output.column);
        outputs.chain(self.order.iter().map(|key| key.column)).collect()
    }
}
