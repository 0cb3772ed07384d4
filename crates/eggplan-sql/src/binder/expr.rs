//! Scalar expressions: the dispatch on their form, and casts.

use eggplan_ir::{CompareOp, DataType, Expr, with_stack};
use sqlparser::ast::{self, CastKind};

use super::context::{Context, refuse};
use crate::error::Result;
use crate::parse::place;
use crate::{limits, types};

impl<'a> Context<'a> {
    pub(super) fn expr(&mut self, written: &'a ast::Expr) -> Result<Expr> {
        match written {
            ast::Expr::Identifier(name) => self.column(std::slice::from_ref(name)),
            ast::Expr::CompoundIdentifier(parts) => self.column(parts),
            ast::Expr::Value(value) => self.literal(value),
            ast::Expr::Nested(inner) => with_stack(|| self.expr(inner)),
            _ => {
                let mark = self.parameters.mark();
                let bound = with_stack(|| self.composite(written)).and_then(bounded);
                // In SQLite each use of a parameter has a type of its own.
                bound.inspect(|expr| {
                    if !self.is_sqlite() {
                        self.parameters.settle(mark, expr)
                    }
                })
            }
        }
        .map_err(|error| if error.line().is_some() { error } else { error.at(place(written)) })
    }

    pub(super) fn exprs(
        &mut self,
        written: impl IntoIterator<Item = &'a ast::Expr>,
    ) -> Result<Vec<Expr>> {
        written.into_iter().map(|each| self.expr(each)).collect()
    }

    pub(super) fn condition(&mut self, written: &'a ast::Expr) -> Result<Expr> {
        let value = self.expr(written)?;
        self.truth(value).map_err(|error| error.at(place(written)))
    }

    pub(crate) fn truth(&self, value: Expr) -> Result<Expr> {
        match value.data_type() {
            DataType::Boolean => Ok(value),
            _ if self.is_sqlite() => super::sqlite::truth(value),
            _ => Ok(value.coerce(&DataType::Boolean)?),
        }
    }

    /// Gives the values one type.
    pub(super) fn unify(&self, values: &mut [Expr]) -> Result<DataType> {
        if self.is_sqlite() { super::sqlite::unify(values) } else { self.postgres_unify(values) }
    }

    fn composite(&mut self, written: &'a ast::Expr) -> Result<Expr> {
        use ast::Expr::*;
        Ok(match written {
            BinaryOp { left, op, right } => self.binary(written, left, op, right)?,
            UnaryOp { op, expr } => self.unary(op, expr)?,
            IsNull(value) => self.is_null(value, false)?,
            IsNotNull(value) => self.is_null(value, true)?,
            IsTrue(value) => self.condition(value)?.is_true(),
            IsNotTrue(value) => !self.condition(value)?.is_true(),
            IsFalse(value) => (!self.condition(value)?).is_true(),
            IsNotFalse(value) => !(!self.condition(value)?).is_true(),
            IsUnknown(value) => self.condition(value)?.is_null(),
            IsNotUnknown(value) => self.condition(value)?.is_not_null(),
            IsDistinctFrom(a, b) => self.comparison(a, CompareOp::Distinct, b)?,
            IsNotDistinctFrom(a, b) => self.comparison(a, CompareOp::NotDistinct, b)?,
            In { expr, target, negated, .. } => negate_if(*negated, self.membership(expr, target)?),
            Between { expr, negated, low, high } => {
                negate_if(*negated, self.between(expr, low, high)?)
            }
            AnyOp { left, compare_op, right, .. } => {
                self.quantified(left, compare_op, right, false)?
            }
            AllOp { left, compare_op, right } => self.quantified(left, compare_op, right, true)?,
            Like { negated, any, expr, pattern, escape_char }
            | ILike { negated, any, expr, pattern, escape_char } => {
                refuse(&[(*any, "LIKE ANY")])?;
                let ignore_case = matches!(written, ILike { .. });
                negate_if(*negated, self.like(expr, pattern, escape_char.as_deref(), ignore_case)?)
            }
            Exists { subquery, negated } => negate_if(*negated, self.exists(subquery)?),
            Subquery(query) => self.scalar_subquery(query)?,
            Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())?
            }
            Cast {
                kind: CastKind::Cast | CastKind::DoubleColon,
                expr,
                data_type,
                format: None,
            } => {
                let value = self.expr(expr)?;
                self.cast(value, data_type)?
            }
            Collate { expr, collation } => {
                let value = self.expr(expr)?;
                self.collate(value, collation)?
            }
            TypedString(typed) => {
                let text = self.literal(&typed.value)?;
                self.cast(text, &typed.data_type)?
            }
            Interval(interval) => self.interval(interval)?,
            Function(call) => self.call(call)?,
            _ => self.special_call(written)?,
        })
    }

    pub(super) fn cast(&mut self, value: Expr, written: &ast::DataType) -> Result<Expr> {
        if self.is_sqlite() {
            return super::sqlite::cast(value, &written.to_string());
        }
        self.postgres_cast(value, written)
    }

    pub(super) fn collate(&self, value: Expr, name: &ast::ObjectName) -> Result<Expr> {
        if !self.is_sqlite() {
            return self.postgres_collate(value, name);
        }
        super::sqlite::collate(value, types::collated(&DataType::Text, name, self.dialect)?)
    }
}

pub(super) fn negate_if(negated: bool, condition: Expr) -> Expr {
    if negated { !condition } else { condition }
}

fn bounded(expr: Expr) -> Result<Expr> {
    limits::check(expr.depth(), limits::EXPRESSION_DEPTH, "operators in a row")?;
    limits::check(expr.size(), limits::EXPRESSION_SIZE, "parts in an expression")?;
    Ok(expr)
}
