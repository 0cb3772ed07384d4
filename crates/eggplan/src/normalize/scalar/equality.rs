//! Whether an expression can tell equal values apart, as a cast to text does `1.0` and `1.00`.

use crate::ir::{ArithmeticOp, Expr, ExprKind, with_stack};

/// Whether rows that are equal in its columns give it the very same value.
pub(crate) fn respects_equality(expr: &Expr) -> bool {
    match expr.kind() {
        _ if expr.columns().is_empty() => true,
        ExprKind::Column(_) => expr.data_type().equal_means_identical(),
        ExprKind::Compare(..) | ExprKind::InList(..) | ExprKind::IsNull(_) => {
            with_stack(|| expr.children().all(keeps_equal))
        }
        _ => with_stack(|| expr.children().all(respects_equality)),
    }
}

/// Whether rows that are equal in its columns give it equal values.
fn keeps_equal(expr: &Expr) -> bool {
    use ArithmeticOp::*;
    let is_number = |part: &Expr| part.data_type().is_number();
    match expr.kind() {
        ExprKind::Column(_) => true,
        ExprKind::Arithmetic(Add | Subtract | Multiply, ..)
        | ExprKind::Negate(_)
        | ExprKind::Cast(_)
            if is_number(expr) && expr.children().all(is_number) =>
        {
            with_stack(|| expr.children().all(keeps_equal))
        }
        _ => respects_equality(expr),
    }
}
