//! PostgreSQL's numbers on an engine that computes some decimals as floats.

use eggplan_ir::{ArithmeticOp, DataType, Expr, ExprKind, Value};

use crate::print::sql::{Precedence, Sql, VOLATILE};
use crate::print::{Printer, Result};

/// With more places than this, rounding a float would remove nothing.
pub(super) const MAX_PLACES: u32 = 12;

/// Rounds to the nearest whole number and a tie to the even one, as PostgreSQL does with floats.
pub(super) const ROUND_TO_EVEN: &str =
    "CASE WHEN abs({0} - round({0})) = 0.5 THEN 2 * round({0} / 2) ELSE round({0}) END";

/// A template that rounds `{0}` to `places`. A tie such as 1.005 is a little less as a float, so
/// that error goes first.
pub(super) fn rounding(places: u32) -> String {
    match places {
        0 => "round({0})".to_owned(),
        1..=MAX_PLACES => format!("(round(round({{0}} * 1e{places}, 6)) / 1e{places})"),
        _ => format!("round({{0}}, {places})"),
    }
}

/// A template for `round` or `trunc` of `{0}` to `{1}` places.
pub(super) fn to_places(name: &str, places: &Expr) -> String {
    match places.as_literal() {
        Some(&Value::Integer(places @ 0..100)) if name == "round" => rounding(places as u32),
        _ => format!("({name}(round({{0}} * power(10, {{1}}), 6)) / power(10, {{1}}))"),
    }
}

/// A template for a whole power of a decimal, which has a known number of places.
pub(super) fn power(p: &Printer, base: &Expr, exponent: &Expr) -> Option<String> {
    let times = exponent.as_literal()?.as_f64().filter(|n| n.fract() == 0.0 && *n > 0.0)?;
    let places = p.places.of(base)?.most.saturating_mul(times as u32);
    (places <= MAX_PLACES).then(|| format!("round(power({{0}}, {{1}}), {places})"))
}

/// The quotient of two decimals as that of two whole numbers, if their places are known. That gives
/// the nearest float, where `0.3 / 0.1` falls short of 3.
pub(super) fn quotient(p: &Printer, operands: &[Sql; 2], exprs: [&Expr; 2]) -> Result<Option<Sql>> {
    let Some(places @ 1..=MAX_PLACES) = p.places.of_any(exprs).map(|places| places.most) else {
        return Ok(None);
    };
    let whole = |sql: &Sql| {
        let float = p.plain_cast(sql, &DataType::Float64)?;
        Ok(Sql::atom(format!("round({float} * 1e{places})")).with(sql.holds))
    };
    Ok(Some(whole(&operands[0])?.infix("/", &whole(&operands[1])?, Precedence::Product)))
}

/// Whether it is a quotient or a remainder whose divisor may be zero.
pub(super) fn may_divide_by_zero(expr: &Expr) -> bool {
    let ExprKind::Arithmetic(ArithmeticOp::Divide | ArithmeticOp::Remainder, _, divisor) =
        expr.kind()
    else {
        return false;
    };
    match divisor.kind() {
        ExprKind::Literal(value) => value.as_f64() == Some(0.0),
        ExprKind::Cast(operand) if divisor.data_type().is_float() => !is_guarded(operand),
        _ => !is_guarded(divisor),
    }
}

fn is_guarded(divisor: &Expr) -> bool {
    matches!(divisor.kind(), ExprKind::Call(function, arguments) if function.builtin_name() == Some("nullif")
        && arguments.get(1).and_then(Expr::as_literal).and_then(Value::as_f64) == Some(0.0))
}

/// `whole`, which `compute` makes of its operands, with PostgreSQL's error for a division by zero.
pub(super) fn checking_divisor(
    p: &mut Printer,
    whole: &Expr,
    operands: [Sql; 2],
    compute: impl FnOnce(&mut Printer, [Sql; 2]) -> Result<Sql>,
) -> Result<Sql> {
    let can_repeat =
        p.writer.abilities().lambdas || !operands.iter().any(|operand| operand.has(VOLATILE));
    // An index is used only for its key as it is written.
    if !may_divide_by_zero(whole)
        || !can_repeat
        || p.indexed.contains(whole)
        || p.guarded.contains(whole)
    {
        return compute(p, operands);
    }
    let (result, error) =
        (compute(p, ["{0}", "{1}"].map(Sql::atom))?, p.writer.error("'division by zero'"));
    let is_constant =
        whole.children().next().and_then(Expr::as_literal).is_some_and(|it| !it.is_null());
    let is_present = if is_constant { "" } else { " AND {0} IS NOT NULL" };
    p.template(
        &format!("CASE WHEN {{1}} = 0{is_present} THEN {error} ELSE {result} END"),
        &operands,
    )
}
