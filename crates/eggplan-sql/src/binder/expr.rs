//! Scalar expressions: the dispatch on their form, and casts.

use eggplan_ir::{CompareOp, DataType, Expr, with_stack};
use sqlparser::ast::{self, BinaryOperator, CastKind};

use super::context::Context;
use super::row::is_row;
use crate::error::Result;
use crate::limits;
use crate::parse::place;

impl<'a> Context<'a> {
    pub(crate) fn expr(&mut self, written: &'a ast::Expr) -> Result<Expr> {
        match written {
            ast::Expr::Identifier(name) => self.reader.name(self, std::slice::from_ref(name)),
            ast::Expr::CompoundIdentifier(parts) => self.reader.name(self, parts),
            ast::Expr::Value(value) => self.literal(value),
            ast::Expr::Nested(inner) => with_stack(|| self.expr(inner)),
            _ => {
                let mark = self.parameters.mark();
                let bound = with_stack(|| self.composite(written)).and_then(bounded);

                bound.inspect(|expr| self.settle_parameters(mark, expr))
            }
        }
        .map_err(|error| if error.line().is_some() { error } else { error.at(place(written)) })
    }

    /// Notes the types that `expr` gave the parameters since `mark`, where each has only one.
    pub(super) fn settle_parameters(&mut self, mark: usize, expr: &Expr) {
        if !self.syntax.dynamic_types {
            self.parameters.settle(mark, expr, &self.columns);
        }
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
            _ => self.reader.truth(value),
        }
    }

    /// Gives the values one type.
    pub(super) fn unify(&self, values: &mut [Expr]) -> Result<DataType> {
        self.reader.unify(self, values)
    }

    fn composite(&mut self, written: &'a ast::Expr) -> Result<Expr> {
        use ast::Expr::*;
        if let Some(own) = self.own_expr(written)? {
            return Ok(own);
        }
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
            Like { negated, any: false, expr, pattern, escape_char }
            | ILike { negated, any: false, expr, pattern, escape_char } => {
                let ignore_case = matches!(written, ILike { .. });
                negate_if(*negated, self.like(expr, pattern, escape_char.as_deref(), ignore_case)?)
            }
            Like { negated, expr, pattern, escape_char: None, .. }
            | ILike { negated, expr, pattern, escape_char: None, .. } => {
                let is_exact = matches!(written, Like { .. });
                let op = if is_exact {
                    BinaryOperator::PGLikeMatch
                } else {
                    BinaryOperator::PGILikeMatch
                };
                // `NOT LIKE ANY` is the opposite of `LIKE ALL`.
                negate_if(*negated, self.quantified(expr, &op, pattern, *negated)?)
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
                self.reader.cast(self, value, data_type)?
            }
            Collate { expr, collation } => {
                let value = self.expr(expr)?;
                self.reader.collate(self, value, collation)?
            }
            TypedString(typed) => {
                let text = self.literal(&typed.value)?;
                self.reader.cast(self, text, &typed.data_type)?
            }
            Interval(interval) => self.interval(interval)?,
            Function(_) if is_row(written) => self.row_value(written)?,
            Function(call) => self.call(call)?,
            _ => self.special_call(written)?,
        })
    }
}

pub(crate) fn negate_if(negated: bool, condition: Expr) -> Expr {
    if negated { !condition } else { condition }
}

fn bounded(expr: Expr) -> Result<Expr> {
    limits::check(expr.depth(), limits::EXPRESSION_DEPTH, "operators in a row")?;
    limits::check(expr.size(), limits::EXPRESSION_SIZE, "parts in an expression")?;
    Ok(expr)
}
