//! Decides as PostgreSQL does on a number that is computed from decimal quotients, which are floats here.
//!
//! For `p = 10`, `p / 3 * 3` is 9.9999999999999999 in PostgreSQL: less than `p`, and its floor is 9.
//! A float decides a comparison or a rounding unless it is next to a tie. There the answer depends
//! only on which way PostgreSQL rounded each quotient's last digit, and remainders tell that.

use eggplan_ir::{ArithmeticOp, DataType, Expr, ExprKind, Value};

use super::floats::MAX_PLACES;
use crate::print::sql::{Precedence, SUBQUERY, Sql};
use crate::print::{Printer, Result};

/// The most nodes of an expression that is decided so. Its text grows with their square.
const MAX_SIZE: usize = 64;

/// What is known of a float that stands for an exact number.
struct Approximation {
    /// The sum of the sizes of its terms, to which the error of the float is in proportion.
    size: Sql,
    /// PostgreSQL's number less the true one, times 10^24, if it has a quotient.
    excess: Option<Sql>,
}

fn has_quotient(number: &Expr) -> bool {
    matches!(number.data_type(), DataType::Decimal(None))
        && match number.kind() {
            ExprKind::Arithmetic(ArithmeticOp::Divide, ..) => true,
            ExprKind::Arithmetic(..) | ExprKind::Negate(_) => number.children().any(has_quotient),
            _ => false,
        }
}

/// Whether it does arithmetic on a quotient. A quotient alone is the nearest float.
pub(crate) fn is_computed_from_quotient(number: &Expr) -> bool {
    number.size() <= MAX_SIZE
        && has_quotient(number)
        && number.children().any(has_quotient)
        && !number.columns().is_empty()
}

/// A comparison or a rounding of such a number.
pub(super) fn decide(p: &mut Printer, expr: &Expr) -> Result<Option<Sql>> {
    if expr.is_volatile() || !expr.children().any(is_computed_from_quotient) {
        return Ok(None);
    }
    let (name, number, places) = match (expr.kind(), expr.data_type()) {
        (ExprKind::Compare(op, a, b), _) if op.is_strict() && expr.size() <= 2 * MAX_SIZE => {
            let difference = Expr::new(
                ExprKind::Arithmetic(ArithmeticOp::Subtract, a.clone(), b.clone()),
                DataType::NUMERIC,
            );
            let side = off_the_tie(p, &difference, "0")?;
            return Ok(
                side.map(|side| side.infix(op.symbol(), &Sql::atom("0"), Precedence::Comparison))
            );
        }
        (ExprKind::Cast(number), DataType::Decimal(Some((_, places)))) => {
            ("round", number, i64::from(*places))
        }
        (ExprKind::Cast(number), whole) if whole.is_integer() => ("round", number, 0),
        (ExprKind::Call(function, arguments), _) => match (function.builtin_name(), &arguments[..])
        {
            (Some(name @ ("floor" | "ceil" | "trunc" | "round")), [number]) => (name, number, 0),
            (Some(name @ ("trunc" | "round")), [number, places])
                if let Some(Value::Integer(places)) = places.as_literal() =>
            {
                (name, number, *places)
            }
            _ => return Ok(None),
        },
        _ => return Ok(None),
    };
    let Ok(places @ ..=MAX_PLACES) = u32::try_from(places) else { return Ok(None) };
    let scaled = if places == 0 {
        number.clone()
    } else {
        number.clone() * Expr::literal(10_i64.pow(places))
    };
    let tie = if name == "round" { "(floor({0}) + 0.5)" } else { "round({0})" };
    let Some(value) = off_the_tie(p, &scaled, tie)? else { return Ok(None) };
    let rounded = p.template(&format!("({name}({{0}}) / 1e{places})"), &[value])?;
    match expr.kind() {
        ExprKind::Cast(_) => p.plain_cast(&rounded, expr.data_type()).map(Some),
        _ => Ok(Some(rounded)),
    }
}

/// The number. If it is next to `tie`, it is moved onto it, or to the side on which PostgreSQL's is.
fn off_the_tie(p: &mut Printer, number: &Expr, tie: &str) -> Result<Option<Sql>> {
    let Some(Approximation { size, excess: Some(excess) }) = approximate(p, number)? else {
        return Ok(None);
    };
    let template = format!(
        "CASE WHEN abs({{0}} - {tie}) <= {{1}} * 2e-15 THEN {tie} + 0.25 * sign(round({{2}}, 4)) ELSE {{0}} END"
    );
    let value = p.expr(number)?;
    p.template(&template, &[value, size, excess]).map(Some)
}

fn approximate(p: &mut Printer, number: &Expr) -> Result<Option<Approximation>> {
    use ArithmeticOp::*;
    let (op, a, b) = match number.kind() {
        ExprKind::Negate(operand) if has_quotient(number) => (Subtract, &Expr::literal(0), operand),
        ExprKind::Arithmetic(op @ (Add | Subtract | Multiply), a, b) if has_quotient(number) => {
            (*op, a, b)
        }
        kind => {
            let excess = match kind {
                ExprKind::Arithmetic(Divide, a, b) if has_quotient(number) => {
                    rounding_of_quotient(p, [a, b])?
                }
                _ => None,
            };
            let value = float(p, number)?;
            let is_known =
                (excess.is_some() || p.places.of(number).is_some()) && !value.has(SUBQUERY);
            return Ok(is_known.then(|| Approximation { size: Sql::call("abs", &[value]), excess }));
        }
    };
    let (Some(x), Some(y)) = (approximate(p, a)?, approximate(p, b)?) else { return Ok(None) };
    let mut excesses = [x.excess, y.excess];
    let mut size = x.size.infix("+", &y.size, Precedence::Sum);
    if op == Multiply {
        size = x.size.infix("*", &y.size, Precedence::Product);
        for (excess, factor) in excesses.iter_mut().zip([b, a]) {
            if let Some(excess) = excess {
                *excess = excess.infix("*", &float(p, factor)?, Precedence::Product);
            }
        }
    }
    let [x, y] = excesses.map(|excess| excess.unwrap_or_else(|| Sql::atom("0")));
    Ok(Some(Approximation {
        size,
        excess: Some(x.infix(if op == Subtract { "-" } else { "+" }, &y, Precedence::Sum)),
    }))
}

fn float(p: &mut Printer, number: &Expr) -> Result<Sql> {
    let sql = p.expr(number)?;
    p.plain_cast(&sql, &DataType::Float64)
}

/// What PostgreSQL adds to `a / b` in rounding it, times 10^24.
///
/// It gives a quotient 16 places, and 4 fewer for each digit that it expects before the point in base 10,000.
fn rounding_of_quotient(p: &mut Printer, [a, b]: [&Expr; 2]) -> Result<Option<Sql>> {
    let Some(scale @ ..=MAX_PLACES) = p.places.of_any([a, b]).map(|places| places.most) else {
        return Ok(None);
    };
    let operands = [float(p, a)?, float(p, b)?];
    let weight = |x: &str| format!("floor(log10(nullif(abs({x}), 0)) / 4 + 1e-13)");
    let first = |x: &str| format!("floor(abs({x}) / power(10000, {}) + 1e-11)", weight(x));
    let places = format!(
        "({} * 4 - {} * 4 + CASE WHEN {} <= {} THEN 20 ELSE 16 END)",
        weight("{1}"),
        weight("{0}"),
        first("{0}"),
        first("{1}")
    );
    let places = p.template(&places, &operands)?;
    // SQLite takes any name with `INT` in it for its own integers.
    let whole = |x: &str| format!("CAST(round(abs({x}) * 1e{scale}) AS HUGEINT)");
    let (dividend, divisor) = (whole("{0}"), whole("{1}"));
    let mut rest = format!("{dividend} % {divisor} * 10000 % {divisor} * 10000 % {divisor}");
    for more in [12, 16, 20, 24, 28] {
        rest += &format!(" * CASE WHEN {{2}} >= {more} THEN 10000 ELSE 1 END % {divisor}");
    }
    let last_digit =
        format!("(0.5 - ({rest} * 2 + {divisor}) % ({divisor} * 2) / ({divisor} * 2e0))");
    let [a, b] = operands;
    p.template(
        &format!("coalesce({last_digit} * sign({{0}} * {{1}}) * power(10, 24 - {{2}}), 0)"),
        &[a, b, places],
    )
    .map(Some)
}
