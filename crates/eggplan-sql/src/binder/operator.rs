//! Prefix and infix operators.

use eggplan_ir::{ArithmeticOp, CompareOp, Expr, LetterCase};
use sqlparser::ast::{self, BinaryOperator, UnaryOperator};

use super::context::Context;
use super::expr::negate_if;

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
        match self.own_operator(op, [&value])? {
            Some(call) => Ok(call),
            None => self.reader.prefix(self, op, value),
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
            Overlaps => return self.overlaps(left, right),
            _ if let Some((negated, ignore_case)) = like_op(op) => {
                return Ok(negate_if(negated, self.like(left, right, None, ignore_case)?));
            }
            _ => {}
        }
        if let Some(op) = compare_op(op) {
            return self.comparison(left, op, right);
        }
        let (a, b) = (self.expr(left)?, self.expr(right)?);
        self.operate(a, op, b)
    }

    /// `a op b`, where that is no comparison.
    pub(super) fn operate(&mut self, a: Expr, op: &BinaryOperator, b: Expr) -> Result<Expr> {
        use BinaryOperator::*;
        if let Some(call) = self.own_operator(op, [&a, &b])? {
            return Ok(call);
        }
        if let Some((negated, ignore_case)) = like_op(op) {
            let mut options = self.reader.like_options();
            options.case = if ignore_case { LetterCase::Ignore } else { options.case };
            return Ok(negate_if(negated, self.reader.like(self, a, b, options)?));
        }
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

/// For `~~` and its kin, whether it is negated and whether it ignores case.
fn like_op(op: &BinaryOperator) -> Option<(bool, bool)> {
    Some(match op {
        BinaryOperator::PGLikeMatch => (false, false),
        BinaryOperator::PGILikeMatch => (false, true),
        BinaryOperator::PGNotLikeMatch => (true, false),
        BinaryOperator::PGNotILikeMatch => (true, true),
        _ => return None,
    })
}
