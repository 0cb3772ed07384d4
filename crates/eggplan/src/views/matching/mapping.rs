//! Rewrites the query's expressions in the ids of a match.

use crate::ir::{ColumnId, ColumnSet, CteId, Expr};
use crate::views::block::{Definitions, definition};

/// The view's counterpart of each query column that has one. Any other is shifted past the view's
/// ids.
#[derive(Clone, Debug)]
pub(super) struct Mapping {
    offset: usize,
    pub(super) columns: Definitions,
    /// Each of the query's CTEs with the view's.
    pub(super) ctes: Vec<(CteId, CteId)>,
}

impl Mapping {
    pub(super) fn new(view_columns: usize) -> Self {
        Self { offset: view_columns, columns: Vec::new(), ctes: Vec::new() }
    }

    pub(super) fn shift(&self, column: ColumnId) -> ColumnId {
        ColumnId::new(column.index() + self.offset)
    }

    pub(super) fn shift_all(&self, columns: &ColumnSet) -> ColumnSet {
        columns.iter().map(|column| self.shift(column)).collect()
    }

    /// The query's own id for a shifted one.
    pub(super) fn unshift(&self, column: ColumnId) -> Option<ColumnId> {
        column.index().checked_sub(self.offset).map(ColumnId::new)
    }

    pub(super) fn translate(&self, expr: &Expr) -> Expr {
        expr.replace(&mut |part| match part.as_column() {
            Some(column) => Some(
                definition(column, &self.columns)
                    .cloned()
                    .unwrap_or_else(|| Expr::column(self.shift(column), part.data_type().clone())),
            ),
            None => part.columns().is_empty().then(|| part.clone()),
        })
    }

    /// The view's column that a query column is, if it is no more than a column.
    pub(super) fn column(&self, column: ColumnId) -> Option<ColumnId> {
        definition(column, &self.columns)?.as_column()
    }
}
