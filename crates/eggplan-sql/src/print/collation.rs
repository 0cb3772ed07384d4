//! `COLLATE`.
//!
//! PostgreSQL derives collations as the plan does, so it is told only those that the query states.
//! SQLite derives them by other rules, so it is told the collation of each computed text.

use eggplan_ir::{DataType, Expr, ExprKind};

use super::sql::{COLLATE, Precedence, Sql};
use super::{Printer, Result};

impl Printer {
    /// `sql`, which computes `expr`, under the collation that `expr` has.
    pub(crate) fn with_collation_of(&self, mut sql: Sql, expr: &Expr) -> Result<Sql> {
        let data_type = expr.data_type();
        if !self.can.derives_collations {
            if data_type.is_text() && expr.children().any(|e| named(e.data_type()).is_some()) {
                sql.holds |= COLLATE;
            }
            return self.collate(sql, data_type);
        }
        let is_stated = match expr.kind() {
            ExprKind::Cast(operand) if operand.data_type().is_text() => {
                // Computed text has the default collation anyway, and saying so would outrank a column's.
                let is_stored =
                    operand.as_column().is_some_and(|id| self.columns.get(id).origin.is_some());
                is_stored
                    || !has_collation(data_type, "default")
                    || named(operand.data_type()).is_some()
            }
            ExprKind::Cast(_) | ExprKind::Literal(_) => named(data_type).is_some(),
            _ => false,
        };
        if is_stated { self.state_collation(sql, data_type) } else { Ok(sql) }
    }

    /// `sql`, made to compare as values of its type do.
    pub(crate) fn collate(&self, sql: Sql, data_type: &DataType) -> Result<Sql> {
        self.writer.collate(self, sql, data_type)
    }

    /// States the collation of computed text, unless nothing suggests another than the default.
    pub(crate) fn restate_collation(&self, sql: Sql, data_type: &DataType) -> Result<Sql> {
        let is_needed =
            !self.can.derives_collations && (named(data_type).is_some() || sql.has(COLLATE));
        if is_needed { self.state_collation(sql, data_type) } else { Ok(sql) }
    }

    /// `sql COLLATE name`, if `data_type` is text whose collation has a name.
    pub(crate) fn state_collation(&self, sql: Sql, data_type: &DataType) -> Result<Sql> {
        let (name, deterministic) = match data_type {
            DataType::Collated(collation) if !collation.name.is_empty() => {
                (collation.name.as_str(), collation.deterministic)
            }
            DataType::Text => ("C", true),
            _ => return Ok(sql),
        };
        let Some(name) = self.writer.collation(name, deterministic)? else {
            return self.refuse(format!("the collation {name}"));
        };
        let text = format!("{} COLLATE {name}", sql.at(Precedence::Atom));
        Ok(Sql::new(text, Precedence::Other, sql.holds | COLLATE))
    }

    /// The operands of one operator or function, each by `print`.
    ///
    /// In `coalesce(name, 'none')` PostgreSQL gives the constant the column's collation. To state it
    /// would make it outrank, or clash with, others further up.
    pub(crate) fn operands<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a Expr> + Clone,
        print: fn(&mut Self, &Expr) -> Result<Sql>,
    ) -> Result<Vec<Sql>> {
        let lender = exprs.clone().into_iter().find(|expr| {
            self.can.derives_collations
                && matches!(expr.data_type(), DataType::Collated(_))
                && before_collation(expr).is_none()
        });
        let lent = lender.map(Expr::data_type);
        let print = |expr: &Expr| {
            let plain = (Some(expr.data_type()) == lent).then(|| before_collation(expr)).flatten();
            print(self, plain.as_ref().unwrap_or(expr))
        };
        exprs.into_iter().map(print).collect()
    }
}

/// The collation's name, unless it is the database's own or one that only the engine knows.
pub(super) fn named(data_type: &DataType) -> Option<&str> {
    let DataType::Collated(collation) = data_type else { return None };
    Some(collation.name.as_str()).filter(|name| !["", "default"].contains(name))
}

/// Whether SQLite compares it under a collation of its own.
pub(super) fn is_collated(data_type: &DataType) -> bool {
    named(data_type).is_some() || crate::types::loose_collation(data_type).is_some()
}

fn has_collation(data_type: &DataType, name: &str) -> bool {
    matches!(data_type, DataType::Collated(collation) if collation.name == name)
}

/// What `expr` is without its collation, if it is a constant or default text that was given one.
fn before_collation(expr: &Expr) -> Option<Expr> {
    match expr.kind() {
        ExprKind::Literal(_) => Some(Expr::new(expr.kind().clone(), DataType::Text)),
        ExprKind::Parameter(_) => Some(Expr::new(expr.kind().clone(), DataType::Text)),
        ExprKind::Cast(operand) if has_collation(operand.data_type(), "default") => {
            Some(operand.clone())
        }
        _ => None,
    }
}
