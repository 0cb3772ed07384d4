//! Decimal arithmetic with PostgreSQL's scales. The operators of `Decimal` itself round silently.

use rust_decimal::{Decimal, RoundingStrategy};

use super::{EvalError, Evaluated, division_by_zero, out_of_range, unsupported};
use crate::{ArithmeticOp, DataType};

pub(super) fn too_long() -> EvalError {
    unsupported("a number of more than 28 digits")
}

pub(super) fn apply(op: ArithmeticOp, a: Decimal, b: Decimal) -> Evaluated<Decimal> {
    let scale = a.scale().max(b.scale());
    let aligned = |op: fn(i128, i128) -> Option<i128>| {
        from_digits(op(digits_at(a, scale)?, digits_at(b, scale)?)?, scale)
    };
    let result = match op {
        ArithmeticOp::Divide | ArithmeticOp::Remainder if b.is_zero() => {
            return Err(division_by_zero());
        }
        ArithmeticOp::Add => aligned(i128::checked_add),
        ArithmeticOp::Subtract => aligned(i128::checked_sub),
        ArithmeticOp::Remainder => aligned(i128::checked_rem),
        ArithmeticOp::Multiply => (a.mantissa().checked_mul(b.mantissa()))
            .and_then(|product| from_digits(product, a.scale() + b.scale())),
        ArithmeticOp::Divide => divide(a, b),
    };
    result.ok_or_else(too_long)
}

/// The number as a `DECIMAL(precision, scale)`.
pub(super) fn declared(number: Decimal, precision: u16, scale: u16) -> Evaluated<Decimal> {
    let rounded = round(number, scale.into());
    let digits = digits_at(rounded, scale.into()).ok_or_else(too_long)?;
    if 10_i128.checked_pow(precision.into()).is_some_and(|limit| digits.abs() >= limit) {
        return Err(out_of_range(&DataType::decimal(precision, scale)));
    }
    from_digits(digits, scale.into()).ok_or_else(too_long)
}

pub(super) fn round(number: Decimal, scale: u32) -> Decimal {
    number.round_dp_with_strategy(scale, RoundingStrategy::MidpointAwayFromZero)
}

/// `number` times ten to the `exponent`.
pub(super) fn shifted(number: Decimal, exponent: i32) -> Option<Decimal> {
    let scale = i64::from(number.scale()) - i64::from(exponent);
    let zeros = 10_i128.checked_pow(u32::try_from(-scale.min(0)).ok()?)?;
    from_digits(number.mantissa().checked_mul(zeros)?, u32::try_from(scale.max(0)).ok()?)
}

fn digits_at(number: Decimal, scale: u32) -> Option<i128> {
    number.mantissa().checked_mul(10_i128.checked_pow(scale.checked_sub(number.scale())?)?)
}

fn from_digits(digits: i128, scale: u32) -> Option<Decimal> {
    Decimal::try_from_i128_with_scale(digits, scale).ok()
}

/// Long division, to the scale at which PostgreSQL expects at least 16 significant digits.
fn divide(a: Decimal, b: Decimal) -> Option<Decimal> {
    let ((a_weight, a_first), (b_weight, b_first)) = (leading_group(a), leading_group(b));
    let weight = a_weight - b_weight - i32::from(a_first <= b_first);
    let scale = u32::try_from(16 - 4 * weight).unwrap_or(0).max(a.scale()).max(b.scale());
    let (dividend, divisor) = (a.mantissa().abs(), b.mantissa().abs());
    let (mut quotient, mut rest) = (dividend / divisor, dividend % divisor);
    for _ in 0..scale + b.scale() - a.scale() {
        quotient = quotient.checked_mul(10)?.checked_add(rest * 10 / divisor)?;
        rest = rest * 10 % divisor;
    }
    quotient = quotient.checked_add((rest * 2 >= divisor).into())?;
    from_digits(quotient * a.mantissa().signum() * b.mantissa().signum(), scale)
}

/// The place and value of the first digit in base 10,000, which is how PostgreSQL stores numbers.
fn leading_group(number: Decimal) -> (i32, u128) {
    let padding = number.scale().next_multiple_of(4) - number.scale();
    let digits = number.mantissa().unsigned_abs() * 10_u128.pow(padding);
    digits.checked_ilog(10_000).map_or((0, 0), |groups| {
        (groups as i32 - number.scale().div_ceil(4) as i32, digits / 10_000_u128.pow(groups))
    })
}
