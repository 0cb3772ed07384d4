//! Scalar expressions: the dispatch on their form, and casts.

use eggplan_ir::{CompareOp, DataType, Expr, ExprKind, with_stack};
use sqlparser::ast::{self, CastKind};

use super::context::{Context, refuse};
use crate::error::Result;
use crate::parse::place;
use crate::{SqlError, limits, types};

impl<'a> Context<'a> {
    pub(super) fn expr(&mut self, written: &'a ast::Expr) -> Result<Expr> {
        match written {
            ast::Expr::Identifier(name) => self.column(std::slice::from_ref(name)),
            ast::Expr::CompoundIdentifier(parts) => self.column(parts),
            ast::Expr::Value(value) => self.literal(&value.value),
            _ => with_stack(|| self.composite(written)).and_then(bounded),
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
        if self.is_sqlite() { super::sqlite::unify(values) } else { Ok(Expr::unify(values)?) }
    }

    fn composite(&mut self, written: &'a ast::Expr) -> Result<Expr> {
        use ast::Expr::*;
        Ok(match written {
            Nested(inner) => self.expr(inner)?,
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
            TypedString(typed) => self.cast(self.literal(&typed.value.value)?, &typed.data_type)?,
            Interval(interval) => self.interval(interval)?,
            Function(call) => self.call(call)?,
            _ => self.special_call(written)?,
        })
    }

    pub(super) fn cast(&self, value: Expr, written: &ast::DataType) -> Result<Expr> {
        if self.is_sqlite() {
            return super::sqlite::cast(value, &written.to_string());
        }
        match written {
            ast::DataType::Interval { fields: Some(field), precision: None }
                if value.is_untyped() =>
            {
                return super::literal::interval_to(value, &field.to_string());
            }
            ast::DataType::Time(Some(..6), _)
            | ast::DataType::Timestamp(Some(..6), _)
            | ast::DataType::Interval { fields: Some(_), .. }
            | ast::DataType::Interval { precision: Some(..6), .. } => {
                return Err(SqlError::unsupported(format_args!("a cast that rounds to {written}")));
            }
            _ => {}
        }
        if self.server_text.is_some() && matches!(types::length_limit(written), Some((_, true))) {
            return Ok(value.convert(&DataType::other(written.to_string().to_ascii_lowercase()))?);
        }
        let target = types::data_type(written)?;
        // A cast to text keeps the collation that the text has.
        let keeps = target == DataType::Text && value.data_type().is_text();
        let mut value = if keeps { value } else { value.convert(&target)? };
        if let Some((length, trims)) = types::length_limit(written) {
            value = self.builtin("left", vec![value, Expr::literal(length.min(1 << 30) as i64)])?;
            if trims {
                value = self.builtin("rtrim", vec![value])?;
            }
        }
        Ok(value)
    }

    pub(super) fn collate(&self, value: Expr, name: &ast::ObjectName) -> Result<Expr> {
        // In SQLite a collation may follow any value, and has no effect on a number.
        if self.is_sqlite()
            && (value.data_type().is_number() || *value.data_type() == DataType::Boolean)
        {
            return Ok(value);
        }
        let target = types::collated(value.data_type(), name, self.dialect)?;
        let target = self.server_collation(target, name);
        // The cast stays even where it changes no type, since it outranks another operand's collation.
        Ok(Expr::new(ExprKind::Cast(value), target))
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
