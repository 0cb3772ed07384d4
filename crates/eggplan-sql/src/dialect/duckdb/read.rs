//! Reads SQL as DuckDB does, where that differs from PostgreSQL.

use eggplan_ir::{ArithmeticOp, CompareOp, DataType, Expr, ExprKind, LetterCase, LikeOptions};

use super::DuckDb;
use crate::binder::Context;
use crate::dialect::{Reader, Syntax, floats, postgres};
use crate::error::Result;

/// The most nodes of a division that is written three times over. Nested ones would grow beyond bounds.
const MAX_REPEATED: usize = 200;

impl Reader for DuckDb {
    fn syntax(&self) -> &'static Syntax {
        &Syntax { ignores_case: true, ..postgres::read::SYNTAX }
    }

    fn like_options(&self) -> LikeOptions {
        LikeOptions::new(None, LetterCase::Exact)
    }

    fn arithmetic(&self, cx: &Context, a: Expr, op: ArithmeticOp, b: Expr) -> Result<Expr> {
        let is_fraction = op == ArithmeticOp::Divide && a.data_type().is_number();
        let whole = cx.postgres_arithmetic(
            if is_fraction { a.convert(&DataType::Float64)? } else { a },
            op,
            b,
        )?;
        Ok(without_error(&whole).unwrap_or(whole))
    }
}

/// A division by zero gives an infinity, and the remainder of exact numbers is then NULL.
fn without_error(whole: &Expr) -> Option<Expr> {
    let ExprKind::Arithmetic(op, a, b) = whole.kind() else { return None };
    (floats::may_divide_by_zero(whole) && !whole.is_volatile() && whole.size() <= MAX_REPEATED)
        .then_some(())?;
    let by_zero = match op {
        _ if !whole.data_type().is_float() => Expr::null(whole.data_type().clone()),
        ArithmeticOp::Divide => a.clone() * Expr::literal(f64::INFINITY),
        _ => a.clone() * Expr::literal(f64::NAN),
    };
    let zero = Expr::literal(0).convert(b.data_type()).ok()?;
    let branches = vec![
        (b.clone().compare(CompareOp::NotEq, zero), whole.clone()),
        (b.clone().is_not_null(), by_zero),
    ];
    Some(Expr::case(branches, Expr::null(whole.data_type().clone())))
}
