//! Prefix and infix operators.

use eggplan_ir::{ArithmeticOp, CompareOp, DataType, Expr};
use sqlparser::ast::{self, BinaryOperator, UnaryOperator};

use super::context::Context;
use super::expr::negate_if;
use crate::error::Result;
use crate::{Dialect, SqlError};

impl<'a> Context<'a> {
    pub(super) fn unary(&mut self, op: &UnaryOperator, operand: &'a ast::Expr) -> Result<Expr> {
        if let (UnaryOperator::Minus, ast::Expr::Value(value)) = (op, operand)
            && let ast::Value::Number(digits, _) = &value.value
        {
            return self.number(digits, true);
        }
        if *op == UnaryOperator::Not {
            return Ok(!self.condition(operand)?);
        }
        let mut value = self.expr(operand)?;
        match op {
            UnaryOperator::Plus if self.is_sqlite() => return Ok(value),
            UnaryOperator::Minus if self.is_sqlite() => value = super::sqlite::numeric(value)?,
            UnaryOperator::Plus | UnaryOperator::Minus => {}
            UnaryOperator::BitwiseNot if value.data_type().is_integer() => {
                return Ok(Expr::literal(-1) - value);
            }
            _ => return Err(SqlError::unsupported(format_args!("the operator {op}"))),
        }
        let value = match value.data_type() {
            DataType::Unknown => value.convert(&DataType::Int32)?,
            DataType::Interval | DataType::Other(_) => value,
            number if number.is_number() => value,
            other => return Err(SqlError::mistyped(format!("there is no operator {op} {other}"))),
        };
        Ok(if *op == UnaryOperator::Minus { -value } else { value })
    }

    pub(super) fn binary(
        &mut self,
        whole: &'a ast::Expr,
        left: &'a ast::Expr,
        op: &BinaryOperator,
        right: &'a ast::Expr,
    ) -> Result<Expr> {
        use BinaryOperator::*;
        match op {
            And => return Ok(Expr::all(self.operands(whole, op)?)),
            Or => return Ok(Expr::any(self.operands(whole, op)?)),
            PGLikeMatch | PGILikeMatch | PGNotLikeMatch | PGNotILikeMatch => {
                let like =
                    self.like(left, right, None, matches!(op, PGILikeMatch | PGNotILikeMatch))?;
                return Ok(negate_if(matches!(op, PGNotLikeMatch | PGNotILikeMatch), like));
            }
            _ => {}
        }
        if let Some(op) = compare_op(op) {
            return self.comparison(left, op, right);
        }
        let (a, b) = (self.expr(left)?, self.expr(right)?);
        match op {
            Plus => self.arithmetic(a, ArithmeticOp::Add, b),
            Minus => self.arithmetic(a, ArithmeticOp::Subtract, b),
            Multiply => self.arithmetic(a, ArithmeticOp::Multiply, b),
            Divide => self.arithmetic(a, ArithmeticOp::Divide, b),
            Modulo => self.arithmetic(a, ArithmeticOp::Remainder, b),
            StringConcat if self.is_sqlite() => super::sqlite::concatenate(a, b),
            Glob => self.sqlite_function("glob", vec![b, a]),
            Arrow | LongArrow if self.is_sqlite() => {
                self.sqlite_function(&op.to_string(), vec![a, b])
            }
            StringConcat | BitwiseAnd | BitwiseOr | PGBitwiseShiftLeft | PGBitwiseShiftRight => {
                self.builtin(&op.to_string(), vec![a, b])
            }
            PGExp => self.builtin("power", vec![a, b]),
            PGStartsWith => self.builtin("starts_with", vec![a, b]),
            PGRegexMatch | PGRegexNotMatch | PGRegexIMatch | PGRegexNotIMatch => {
                let flags =
                    matches!(op, PGRegexIMatch | PGRegexNotIMatch).then(|| Expr::literal("i"));
                let found =
                    self.builtin("regexp_like", [a, b].into_iter().chain(flags).collect())?;
                Ok(negate_if(matches!(op, PGRegexNotMatch | PGRegexNotIMatch), found))
            }
            _ => Err(SqlError::unsupported(format_args!("the operator {op}"))),
        }
    }

    pub(super) fn arithmetic(&self, a: Expr, op: ArithmeticOp, b: Expr) -> Result<Expr> {
        match (self.dialect, op) {
            (Dialect::Sqlite, _) => super::sqlite::arithmetic(a, op, b),
            (Dialect::DuckDb, ArithmeticOp::Divide) if a.data_type().is_number() => {
                Ok(a.convert(&DataType::Float64)?.coerced_arithmetic(op, b)?)
            }
            _ => Ok(a.coerced_arithmetic(op, b)?),
        }
    }
}

pub(super) fn compare_op(op: &BinaryOperator) -> Option<CompareOp> {
    Some(match op {
        BinaryOperator::Eq => CompareOp::Eq,
        BinaryOperator::NotEq => CompareOp::NotEq,
        BinaryOperator::Lt => CompareOp::Lt,
        BinaryOperator::LtEq => CompareOp::LtEq,
        BinaryOperator::Gt => CompareOp::Gt,
        BinaryOperator::GtEq => CompareOp::GtEq,
        BinaryOperator::Is => CompareOp::NotDistinct,
        BinaryOperator::IsNot => CompareOp::Distinct,
        _ => return None,
    })
}
