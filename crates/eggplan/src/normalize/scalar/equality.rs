//! Whether an expression can tell equal values apart, as a cast to text does `1.0` and `1.00`.

use crate::ir::{ArithmeticOp, ColumnSet, Expr, ExprKind, with_stack};

/// Whether rows that are equal in its columns give it the very same value.
pub(crate) fn respects_equality(expr: &Expr) -> bool {
    respects_equality_of(expr, expr.columns())
}

/// Whether it keeps its very value when `columns` change to equal values.
pub fn respects_equality_of(expr: &Expr, columns: &ColumnSet) -> bool {
    match expr.kind() {
        _ if !expr.columns().intersects(columns) => true,
        ExprKind::Column(_) => expr.data_type().equal_means_identical(),
        ExprKind::Compare(..) | ExprKind::InList(..) | ExprKind::IsNull(_) => {
            with_stack(|| expr.children().all(|part| stays_equal(part, columns)))
        }
        _ => with_stack(|| expr.children().all(|part| respects_equality_of(part, columns))),
    }
}

/// Whether it keeps an equal value when `columns` do.
fn stays_equal(expr: &Expr, columns: &ColumnSet) -> bool {
    use ArithmeticOp::*;
    let is_number = |part: &Expr| part.data_type().is_number();
    match expr.kind() {
        ExprKind::Column(_) => true,
        ExprKind::Arithmetic(Add | Subtract | Multiply, ..)
        | ExprKind::Negate(_)
        | ExprKind::Cast(_)
            if is_number(expr) && expr.children().all(is_number) =>
        {
            with_stack(|| expr.children().all(|part| stays_equal(part, columns)))
        }
        _ => respects_equality_of(expr, columns),
    }
}
