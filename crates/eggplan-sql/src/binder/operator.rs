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
        let value = self.expr(operand)?;
        match op {
            UnaryOperator::Plus | UnaryOperator::Minus | UnaryOperator::BitwiseNot
                if !self.is_sqlite() =>
            {
                self.postgres_prefix(&op.to_string(), value)
            }
            UnaryOperator::Plus => Ok(super::sqlite::plus(value)),
            UnaryOperator::Minus => super::sqlite::minus(value),
            UnaryOperator::BitwiseNot => super::sqlite::bitwise("~", vec![value]),
            _ => Err(SqlError::unsupported(format_args!("the operator {op}"))),
        }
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
            _ if !self.is_sqlite() => self.postgres_infix(a, op, b),
            StringConcat => super::sqlite::concatenate(a, b),
            Glob => self.sqlite_function("glob", vec![b, a]),
            Arrow | LongArrow => self.sqlite_function(&op.to_string(), vec![a, b]),
            BitwiseAnd | BitwiseOr | PGBitwiseShiftLeft | PGBitwiseShiftRight => {
                super::sqlite::bitwise(&op.to_string(), vec![a, b])
            }
            _ => Err(SqlError::unsupported(format_args!("the operator {op}"))),
        }
    }

    pub(super) fn arithmetic(&self, a: Expr, op: ArithmeticOp, b: Expr) -> Result<Expr> {
        match (self.dialect, op) {
            (Dialect::Sqlite, _) => super::sqlite::arithmetic(a, op, b),
            (Dialect::DuckDb, ArithmeticOp::Divide) if a.data_type().is_number() => {
                self.postgres_arithmetic(a.convert(&DataType::Float64)?, op, b)
            }
            _ => self.postgres_arithmetic(a, op, b),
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
