//! Whether an expression can raise an error other than overflow.

use super::{ArithmeticOp, CompareOp, Expr, ExprKind};
use crate::{DataType, Value};

/// Whether it can, given that some operand can, or not.
pub(super) fn can_fail(kind: &ExprKind, target: &DataType, operand_can: bool) -> bool {
    match kind {
        ExprKind::Case(branches, otherwise) if operand_can => {
            let fails = |(when, then): &(Expr, Expr)| {
                when.can_fail() || (then.can_fail() && !guards(when, then))
            };
            otherwise.can_fail() || branches.iter().any(fails)
        }
        _ if operand_can => true,
        ExprKind::Arithmetic(ArithmeticOp::Divide | ArithmeticOp::Remainder, _, divisor) => {
            !is_never_zero(divisor)
        }
        ExprKind::Cast(operand) => {
            let source = operand.data_type();
            let parses = source.is_text() || matches!(source, DataType::Other(_));
            let bounded = target.is_integer() || matches!(target, DataType::Decimal(Some(_)));
            let widens = source.widens_to(target);
            (parses && !target.is_text()) || (source.is_number() && bounded && !widens)
        }
        ExprKind::Call(function, arguments) => function.can_fail_on(arguments),
        _ => false,
    }
}

fn number(expr: &Expr) -> Option<f64> {
    expr.as_literal().and_then(Value::as_f64)
}

fn is_never_zero(divisor: &Expr) -> bool {
    match divisor.kind() {
        ExprKind::Call(function, arguments) if function.builtin_name() == Some("nullif") => {
            arguments.get(1).and_then(number) == Some(0.0)
        }
        _ => number(divisor).is_some_and(|divisor| divisor != 0.0),
    }
}

/// Whether `then` can fail only by a division by zero that `when` rules out.
fn guards(when: &Expr, then: &Expr) -> bool {
    let ExprKind::Arithmetic(_, dividend, divisor) = then.kind() else { return false };
    let excludes_zero = |conjunct: &Expr| match conjunct.kind() {
        ExprKind::Compare(CompareOp::Gt | CompareOp::Lt | CompareOp::NotEq, value, bound) => {
            value == divisor && number(bound) == Some(0.0)
        }
        _ => false,
    };
    !dividend.can_fail()
        && !divisor.can_fail()
        && !divisor.is_volatile()
        && when.conjuncts().iter().any(excludes_zero)
}
