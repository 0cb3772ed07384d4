//! Columns that hold text under numeric affinity, as those declared `DATETIME` or `STRING` do.
//!
//! They are text to the optimizer until something compares one with a value that the affinity
//! could convert. In `at >= '2025'` the bound becomes a number, which sorts before all text.

use std::collections::BTreeSet;

use eggplan::ir::{
    Catalog, ColumnId, DataType, Expr, ExprKind, MemoryCatalog, Query, Table, Value, with_stack,
};

use crate::text::folded;

/// Such columns that are typed as text, each by its table's name and its own.
#[derive(Debug, Default)]
pub(crate) struct NumericText(BTreeSet<(String, String)>);

/// What is known of a column of text.
#[derive(Clone, Copy, PartialEq)]
enum Affinity {
    Text,
    Numeric,
    /// It is computed, and a rewrite may replace it by a stored one.
    Unknown,
}

impl NumericText {
    pub(super) fn add(&mut self, table: &str, column: &str) {
        self.0.insert((folded(table), folded(column)));
    }

    /// Whether the affinity could matter to a materialized view or an index.
    pub(crate) fn matters_to_catalog(&self, catalog: &MemoryCatalog) -> bool {
        let to_indexes = |table: &Table| {
            let affinity = |column: ColumnId| self.stored(table, column.index(), catalog);
            table.indexes.iter().any(|index| {
                let keys = index.keys.iter().map(|key| &key.expr);
                keys.chain(&index.predicate).any(|expr| may_convert(expr, &affinity))
            })
        };
        !self.0.is_empty()
            && (catalog.tables().iter().any(|table| to_indexes(table))
                || catalog.materialized_views().iter().any(|it| self.matters(&it.query, catalog)))
    }

    /// Whether the affinity could matter to a query.
    pub(crate) fn matters(&self, query: &Query, catalog: &MemoryCatalog) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let affinity = |column| match query.columns.get(column).origin {
            Some(origin) => self.stored(origin.table, origin.position, catalog),
            None => Affinity::Unknown,
        };
        let (mut reads_one, mut converts) = (false, false);
        for rel in query.root.walk() {
            reads_one |= rel.op().reads().iter().any(|column| {
                query.columns.get(column).origin.is_some() && affinity(column) != Affinity::Text
            });
            rel.op().for_each_expr(|expr| converts |= may_convert(expr, &affinity));
        }
        reads_one && converts
    }

    fn stored(&self, table: &Table, position: usize, catalog: &MemoryCatalog) -> Affinity {
        let name = table.columns.get(position).map_or("", |column| &column.name);
        if catalog.materialized_view(&table.name).is_some() {
            Affinity::Unknown
        } else if self.0.contains(&(folded(&table.name.name), folded(name))) {
            Affinity::Numeric
        } else {
            Affinity::Text
        }
    }
}

/// Whether some comparison in `expr` has an operand that numeric affinity could convert.
fn may_convert(expr: &Expr, affinity: &impl Fn(ColumnId) -> Affinity) -> bool {
    expr.contains(&mut |part| {
        if !matches!(part.kind(), ExprKind::Compare(..) | ExprKind::InList(..)) {
            return false;
        }
        let is_stored = |it: &Expr| it.as_column().map(affinity) == Some(Affinity::Numeric);
        let is_safe = |operand: &Expr| match operand.kind() {
            ExprKind::Literal(Value::Text(text)) => text.trim().parse::<f64>().is_err(),
            ExprKind::Literal(Value::Null) | ExprKind::Parameter(_) => true,
            // SQLite converts it, and the optimizer does not know its value.
            ExprKind::Call(function, _) if function.builtin_name().is_none() => {
                operand.columns().is_empty() && part.children().any(is_stored)
            }
            _ => false,
        };
        let mut others = part.children().filter(|operand| !is_safe(operand));
        part.children().any(|operand| may_be_one(operand, affinity))
            && others.nth(1).is_some()
            && !part.children().all(|operand| is_safe(operand) || is_stored(operand))
    })
}

/// Whether the operand is such a column, or a rewrite could make it one.
fn may_be_one(operand: &Expr, affinity: &impl Fn(ColumnId) -> Affinity) -> bool {
    let in_parts = || with_stack(|| operand.children().any(|part| may_be_one(part, affinity)));
    match operand.kind() {
        ExprKind::Column(column) => {
            *operand.data_type() == DataType::Text && affinity(*column) != Affinity::Text
        }
        ExprKind::Cast(_) | ExprKind::Case(..) => in_parts(),
        ExprKind::Call(function, _) => {
            ["coalesce", "ifnull"].contains(&function.name()) && in_parts()
        }
        _ => false,
    }
}
