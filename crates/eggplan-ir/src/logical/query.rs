//! A whole query.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::{ColumnId, ColumnSet, Columns, Name, Op, Rel, SortKey, Table};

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
        Self { root, outputs, order: Vec::new(), columns }
    }

    /// Asks for an order.
    pub fn ordered_by(self, order: Vec<SortKey>) -> Self {
        Self { order, ..self }
    }

    /// The tables that it reads, each once.
    pub fn tables(&self) -> Vec<Arc<Table>> {
        let mut seen = BTreeSet::new();
        let tables = self.root.walk().filter_map(|rel| match rel.op() {
            Op::Scan(scan) if seen.insert(&scan.table.name) => Some(scan.table.clone()),
            _ => None,
        });
        tables.collect()
    }

    /// The columns that the root must give.
    pub fn needed_columns(&self) -> ColumnSet {
        let outputs = self.outputs.iter().map(|output| output.column);
        outputs.chain(self.order.iter().map(|key| key.column)).collect()
    }
}
