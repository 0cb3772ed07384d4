//! Looking through the projection between an operator and the join or union below it.

use crate::ir::{ColumnId, ColumnSet, Expr, Op, Rel};

/// A plan, and the columns that are computed from it.
pub(super) struct Projected<'a> {
    pub source: &'a Rel,
    computed: &'a [(ColumnId, Expr)],
}

impl<'a> Projected<'a> {
    pub(super) fn of(rel: &'a Rel) -> Self {
        match rel.parts() {
            (Op::Project(project), [source]) => Self { source, computed: &project.computed },
            _ => Self { source: rel, computed: &[] },
        }
    }

    /// `expr` over the source's columns.
    pub(super) fn expand(&self, expr: &Expr) -> Expr {
        expr.substitute(|column| {
            self.computed.iter().find(|(id, _)| *id == column).map(|(_, expr)| expr.clone())
        })
    }

    /// The source's columns that it takes to give `columns`.
    pub(super) fn sources(&self, columns: &ColumnSet) -> ColumnSet {
        let mut sources = columns.clone();
        for (_, expr) in self.computed.iter().filter(|(id, _)| columns.contains(*id)) {
            sources |= expr.columns();
        }
        &sources & self.source.columns()
    }

    /// `rel`, which stands for the source, with those of `columns` that are computed.
    pub(super) fn restore(&self, rel: Rel, columns: &ColumnSet) -> Rel {
        rel.extend(self.computed.iter().filter(|(id, _)| columns.contains(*id)).cloned().collect())
    }
}
