//! PostgreSQL's numbers on an engine that computes some decimals as floats.

use eggplan_ir::{DataType, Expr, Value};

use crate::print::sql::{Precedence, Sql};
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
