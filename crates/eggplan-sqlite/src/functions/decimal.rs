//! PostgreSQL's `numeric`, with any number of digits.

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, RoundingMode, Signed, ToPrimitive, Zero};
use eggplan::ir::{DataType, EvalError, Value};
use rusqlite::types::{Value as Stored, ValueRef};

use super::{Evaluated, failed, stored};

/// PostgreSQL's limit on the digits after the point. This holds those before it to the same.
const MAX_DIGITS: i64 = 16_383;
/// The precision in a signature which says that the scale is only the least.
const ANY_PRECISION: u16 = u16::MAX;

/// The number that is stored. A float stands for the shortest digits that give it.
pub(super) fn read(value: ValueRef<'_>) -> Evaluated<BigDecimal> {
    match value {
        ValueRef::Integer(number) => Ok(number.into()),
        ValueRef::Real(number) => parse(&format!("{number:e}")),
        _ => parse(stored::text(value)?.trim_ascii()),
    }
}

fn parse(text: &str) -> Evaluated<BigDecimal> {
    // The two kinds of number are spelled alike, and this parser takes more.
    let number = text.parse::<f64>().ok().and_then(|_| text.parse().ok());
    bounded(number.ok_or_else(|| failed(format!("{text:?} is not a finite number")))?)
}

fn bounded(number: BigDecimal) -> Evaluated<BigDecimal> {
    let scale = number.fractional_digit_count();
    if scale > MAX_DIGITS || (number.digits() as i64).saturating_sub(scale) > MAX_DIGITS {
        return Err(failed("value overflows numeric format"));
    }
    Ok(if scale < 0 { number.with_scale(0) } else { number })
}

/// The digits that a float of this type always gets right.
pub(super) fn of_float(number: f64, data_type: &DataType) -> Evaluated<BigDecimal> {
    let digits = if *data_type == DataType::Float32 { f32::DIGITS } else { f64::DIGITS };
    bounded(parse(&format!("{number:.*e}", digits as usize - 1))?.normalized())
}

/// The number with the places of its type.
pub(super) fn fit(number: BigDecimal, data_type: &DataType) -> Evaluated<BigDecimal> {
    let DataType::Decimal(Some((precision, scale))) = *data_type else { return Ok(number) };
    if precision == ANY_PRECISION {
        return Ok(number.with_scale(number.fractional_digit_count().max(scale.into())));
    }
    let rounded = number.with_scale_round(scale.into(), RoundingMode::HalfUp);
    if rounded.digits() > precision.into() {
        return Err(failed(format!("{data_type} out of range")));
    }
    Ok(rounded)
}

/// The number as an integer or a float if one holds it, and else as its shortest text.
pub(super) fn held(number: &BigDecimal) -> Stored {
    match nearest(number) {
        Stored::Real(float) if read(ValueRef::Real(float)).as_ref() != Ok(number) => {
            Stored::Text(number.normalized().to_plain_string())
        }
        exact => exact,
    }
}

/// Text that sorts as the number does: its sign, its size and its digits, then `=` and the number.
pub(super) fn key(number: &BigDecimal) -> String {
    let (digits, scale) = number.normalized().into_bigint_and_exponent();
    let digits = digits.magnitude().to_string();
    let ranked = format!("{:05}{digits}", 50_000 + digits.len() as i64 - scale);
    let rank = if number.is_negative() {
        let reversed: String =
            ranked.bytes().map(|digit| char::from(b'9' - digit + b'0')).collect();
        format!("0{reversed}~")
    } else if number.is_zero() {
        "1".to_owned()
    } else {
        format!("2{ranked} ")
    };
    format!("{rank}={}", number.normalized().to_plain_string())
}

/// The nearest integer or float.
pub(super) fn nearest(number: &BigDecimal) -> Stored {
    let whole = number.is_integer().then(|| number.to_i64()).flatten();
    whole.map_or_else(|| Stored::Real(float(number)), Stored::Integer)
}

/// Through text, which rounds once and correctly.
pub(super) fn float(number: &BigDecimal) -> f64 {
    number.to_plain_string().parse().unwrap_or(f64::NAN)
}

/// A cast to any other type.
pub(super) fn convert(number: &BigDecimal, target: &DataType) -> Evaluated<Value> {
    let whole = target.is_integer().then(|| number.with_scale_round(0, RoundingMode::HalfUp));
    Value::parse(&whole.as_ref().unwrap_or(number).to_plain_string(), target)
}

/// The operator or function of this name.
pub(super) fn apply(name: &str, operands: &[BigDecimal]) -> Evaluated<BigDecimal> {
    let scale = BigDecimal::fractional_digit_count;
    // The library's operators drop the places of a 0 or a 1.
    bounded(match (name, operands) {
        ("/" | "%", [_, b]) if b.is_zero() => return Err(failed("division by zero")),
        ("+", [a, b]) => (a + b).with_scale(scale(a).max(scale(b))),
        ("-", [a, b]) => (a - b).with_scale(scale(a).max(scale(b))),
        ("%", [a, b]) => (a % b).with_scale(scale(a).max(scale(b))),
        ("*", [a, b]) => (a * b).with_scale(scale(a) + scale(b)),
        ("/", [a, b]) => divide(a, b),
        ("cast", [a]) => a.clone(),
        ("negate", [a]) => -a,
        ("abs", [a]) => a.abs(),
        ("sign", [a]) => a.signum(),
        ("ceil", [a]) => a.with_scale_round(0, RoundingMode::Ceiling),
        ("floor", [a]) => a.with_scale_round(0, RoundingMode::Floor),
        ("round" | "trunc", [a, places @ ..]) => {
            let places =
                places.first().and_then(ToPrimitive::to_i64).unwrap_or(0).clamp(-2000, 2000);
            a.with_scale_round(
                places,
                if name == "round" { RoundingMode::HalfUp } else { RoundingMode::Down },
            )
        }
        _ => return approximate(name, operands),
    })
}

/// To the places at which PostgreSQL expects at least 16 significant digits.
fn divide(a: &BigDecimal, b: &BigDecimal) -> BigDecimal {
    let ((a_weight, a_first), (b_weight, b_first)) = (leading_group(a), leading_group(b));
    let weight = a_weight - b_weight - i64::from(a_first <= b_first);
    let ((divisor, b_scale), a_scale) = (b.as_bigint_and_exponent(), a.fractional_digit_count());
    let scale = (16 - 4 * weight).max(a_scale).max(b_scale).min(1000);
    // One more digit says which way to round.
    let (dividend, _) = a.with_scale(scale + 1 + b_scale).into_bigint_and_exponent();
    BigDecimal::new(dividend / divisor, scale + 1).with_scale_round(scale, RoundingMode::HalfUp)
}

/// The place and value of the first digit in base 10,000, which is how PostgreSQL stores numbers.
fn leading_group(number: &BigDecimal) -> (i64, BigInt) {
    if number.is_zero() {
        return (0, BigInt::zero());
    }
    let weight = (number.digits() as i64 - number.fractional_digit_count() - 1).div_euclid(4);
    (weight, number.abs().with_scale(-4 * weight).into_bigint_and_exponent().0)
}

/// Roots, powers and logarithms, to 15 digits.
fn approximate(name: &str, operands: &[BigDecimal]) -> Evaluated<BigDecimal> {
    let result = match (name, &operands.iter().map(float).collect::<Vec<_>>()[..]) {
        ("sqrt", [x]) => x.sqrt(),
        ("exp", [x]) => x.exp(),
        ("ln", [x]) => x.ln(),
        ("log", [x]) => x.log10(),
        ("log", [base, x]) if *base > 0.0 => x.log(*base),
        ("log", [_, _]) => f64::NAN,
        ("power", [base, exponent]) => base.powf(*exponent),
        _ => return Err(EvalError::Unsupported(format!("{name} of a decimal"))),
    };
    if !result.is_finite() {
        return Err(failed(format!("the input of {name} is out of range")));
    }
    of_float(result, &DataType::Float64)
}
