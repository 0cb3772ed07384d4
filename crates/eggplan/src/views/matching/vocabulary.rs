//! Writes an expression over the view's tables in terms of the view's outputs.

use super::time;
use crate::ir::{ColumnId, ColumnSet, Columns, DataType, Expr, ExprKind, with_stack};
use crate::prove::{Premises, without_exact_casts};
use crate::views::refusal::{Refusal, Step};

/// What can be read from a view's row of which some premises hold.
pub(super) struct Vocabulary<'a> {
    premises: &'a Premises,
    /// Each canonical expression that is stored, with how to read it.
    entries: Vec<(Expr, Expr)>,
    /// The columns that cannot simply be read.
    hidden: ColumnSet,
}

impl<'a> Vocabulary<'a> {
    pub(super) fn new(
        outputs: &[(ColumnId, Expr)],
        premises: &'a Premises,
        hidden: ColumnSet,
        columns: &Columns,
    ) -> Self {
        let entry =
            |(id, expr): &(ColumnId, Expr)| (premises.classes().canonical(expr), columns.expr(*id));
        let mut entries: Vec<_> = outputs.iter().map(entry).collect();
        let widened = entries.iter().filter_map(|(expr, stored)| {
            let original = without_exact_casts(expr);
            let undone = || (original.clone(), stored.clone().cast(original.data_type().clone()));
            // A decimal without a declared scale would not get its own back.
            (!original.ptr_eq(expr) && original.data_type().equal_means_identical()).then(undone)
        });
        entries.extend(widened.collect::<Vec<_>>());
        Self { premises, entries, hidden }
    }

    /// Lets these columns be read as they are.
    pub(super) fn reveal(&mut self, columns: &ColumnSet) {
        self.hidden = &self.hidden - columns;
    }

    /// The output that is all of `expr`, even if that is a constant.
    pub(super) fn output(&self, expr: &Expr) -> Option<Expr> {
        self.stored(&self.premises.classes().canonical(expr))
    }

    pub(super) fn express(&self, expr: &Expr) -> Step<Expr> {
        if !expr.columns().intersects(&self.hidden) {
            return Ok(expr.clone());
        }
        self.canonical(&self.premises.classes().canonical(expr))
    }

    /// Like [`express`](Self::express), for a filter: a part that the premises settle needs no
    /// columns.
    pub(super) fn express_condition(&self, condition: &Expr) -> Step<Expr> {
        self.express(condition).or_else(|refusal| {
            let parts = |parts: &[Expr]| -> Step<Vec<Expr>> {
                with_stack(|| parts.iter().map(|part| self.express_condition(part)).collect())
            };
            match condition.kind() {
                ExprKind::And(items) => parts(items).map(Expr::all),
                ExprKind::Or(items) => parts(items).map(Expr::any),
                _ if self.premises.implies(condition) => Ok(Expr::literal(true)),
                _ if self.premises.refutes(condition) => Ok(Expr::literal(false)),
                _ => Err(refusal),
            }
        })
    }

    fn stored(&self, canonical: &Expr) -> Option<Expr> {
        self.entries.iter().find(|(expr, _)| expr == canonical).map(|(_, stored)| stored.clone())
    }

    fn canonical(&self, expr: &Expr) -> Step<Expr> {
        if !expr.columns().intersects(&self.hidden) {
            // A column from outside may stand for a class, but a stored member needs no join.
            return Ok(expr
                .as_column()
                .and_then(|_| self.stored(expr))
                .unwrap_or_else(|| expr.clone()));
        }
        if let Some(stored) = self.stored(expr) {
            return Ok(stored);
        }
        if let Some(column) = expr.as_column() {
            return self.premises.constant(expr).ok_or(Refusal::Column(column));
        }
        let mut refused = None;
        let rebuilt = expr.map_children(|child| {
            self.canonical(child).unwrap_or_else(|refusal| {
                refused.get_or_insert(refusal);
                child.clone()
            })
        });
        let Some(refusal) = refused else { return Ok(rebuilt) };
        self.entries
            .iter()
            .find_map(|(key, stored)| time::from_truncated(expr, key, stored))
            .ok_or(refusal)
    }
}

/// Whether `expr` could differ for two equal values of one of `columns`, of which a grouped view
/// keeps only one: `'a'` and `'A'` under a collation that ignores case, or `1.0` and `1.00`.
pub(super) fn tells_apart(expr: &Expr, columns: &ColumnSet) -> bool {
    let is_number = |part: &Expr| part.data_type().is_number();
    let is_harmless = |operand: &Expr| match expr.kind() {
        ExprKind::Compare(..) | ExprKind::InList(..) | ExprKind::IsNull(_) => true,
        _ if is_number(operand) => is_number(expr),
        _ => *operand.data_type() == DataType::Boolean,
    };
    let mut operands = expr.children().filter(|operand| operand.columns().intersects(columns));
    operands.any(|operand| !is_harmless(operand) || with_stack(|| tells_apart(operand, columns)))
}
