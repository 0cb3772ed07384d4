//! Prefix and infix operators.

use eggplan_ir::{ArithmeticOp, CompareOp, Expr};
use sqlparser::ast::{self, BinaryOperator, UnaryOperator};

use super::context::Context;
use super::expr::negate_if;
use crate::SqlError;
use crate::error::Result;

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
            UnaryOperator::Plus | UnaryOperator::Minus | UnaryOperator::BitwiseNot => {
                self.reader.prefix(self, op, value)
            }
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
        let op = match op {
            Plus => ArithmeticOp::Add,
            Minus => ArithmeticOp::Subtract,
            Multiply => ArithmeticOp::Multiply,
            Divide => ArithmeticOp::Divide,
            Modulo => ArithmeticOp::Remainder,
            _ => return self.reader.infix(self, a, op, b),
        };
        self.reader.arithmetic(self, a, op, b)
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
