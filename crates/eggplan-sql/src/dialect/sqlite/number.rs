//! Arithmetic on SQLite, which holds decimals as floats.
//!
//! A sum or product has a known number of places. Rounding to them takes away the error of the
//! floats, so that `0.1 + 0.2` equals, groups with and ties with `0.3`.

use eggplan_ir::{ArithmeticOp, DataType, Expr, ExprKind, Value, with_stack};

use super::datetime;
use crate::dialect::floats::{self, MAX_PLACES};
use crate::print::sql::{Precedence, Sql};
use crate::print::{Printer, Result};

/// `sql`, which computes something with the places of `model`, rounded to them.
pub(super) fn rounded(p: &Printer, sql: Sql, model: &Expr) -> Sql {
    let is_decimal = matches!(model.data_type(), DataType::Decimal(_));
    match is_decimal.then(|| p.places.of(model)).flatten().map(|places| places.most) {
        Some(places @ 1..=MAX_PLACES) => Sql::call("round", &[sql, Sql::atom(places.to_string())]),
        _ => sql,
    }
}

/// An operand of more arithmetic, which need not be rounded yet.
pub(super) fn term(p: &mut Printer, expr: &Expr) -> Result<Sql> {
    match expr.kind() {
        ExprKind::Arithmetic(op, a, b) => with_stack(|| match p.writer.translate(p, expr)? {
            Some(translated) => Ok(translated),
            None => unrounded(p, *op, [a, b], expr),
        }),
        _ => p.expr(expr),
    }
}

pub(super) fn unrounded(
    p: &mut Printer,
    op: ArithmeticOp,
    exprs: [&Expr; 2],
    whole: &Expr,
) -> Result<Sql> {
    if let Some(translated) = datetime::arithmetic(p, op, exprs)? {
        return Ok(translated);
    }
    let operands = p.number_operands(exprs, whole, term)?;
    floats::checking_divisor(p, whole, operands, |p, operands| {
        compute(p, op, exprs, operands, whole.data_type())
    })
}

fn compute(
    p: &mut Printer,
    op: ArithmeticOp,
    exprs: [&Expr; 2],
    mut operands: [Sql; 2],
    result: &DataType,
) -> Result<Sql> {
    let is_real = |e: &Expr| match e.as_literal() {
        Some(Value::Decimal(number)) => number.scale() > 0,
        other => matches!(other, Some(Value::Float(_))),
    };

    let is_fraction = result.is_number() && !result.is_integer();

    match op {
        ArithmeticOp::Divide
            if result.is_exact_number()
                && let Some(exact) = floats::quotient(p, &operands, exprs)? =>
        {
            return Ok(exact);
        }
        // A whole decimal is stored as an integer, and would then be truncated.
        ArithmeticOp::Divide if is_fraction && !exprs.into_iter().any(is_real) => {
            operands[0] = p.plain_cast(&operands[0], &DataType::Float64)?;
        }
        ArithmeticOp::Remainder if is_fraction => {
            // Rounding takes away the error that makes 0.3 / 0.1 fall short of 3.
            let remainder = "round({0} - {1} * CAST(round({0} * 1.0 / {1}, 9) AS INTEGER), 9)";
            return p.template(remainder, &operands);
        }
        _ => {}
    }
    Ok(operands[0].infix(op.symbol(), &operands[1], Precedence::of(op)))
}
