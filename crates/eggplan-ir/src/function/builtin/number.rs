//! Functions of numbers.

use rust_decimal::{Decimal, RoundingStrategy};

use super::signature::{FLOAT, Gives, Takes, define};
use super::{Evaluated, beyond, failed};
use crate::{DataType, ScalarFunction, Value, Volatility};

const FIRST: Gives = Gives::Like(0);
const FRACTION: &[&[Takes]] = &[&[Takes::Fraction]];
const WITH_PLACES: &[&[Takes]] = &[&[Takes::Fraction], &[Takes::Decimal, Takes::Integer]];
const INTEGERS: &[&[Takes]] = &[&[Takes::Integer, Takes::Integer]];

pub(super) fn functions() -> Vec<ScalarFunction> {
    use RoundingStrategy::*;
    let mut all = vec![
        define("abs", &[&[Takes::Number]], FIRST).infallible().with_evaluation(abs),
        define("sign", FRACTION, FIRST).infallible().with_evaluation(sign),
        rounding("round", WITH_PLACES, f64::round_ties_even, MidpointAwayFromZero),
        rounding("trunc", WITH_PLACES, f64::trunc, ToZero),
        rounding("ceil", FRACTION, f64::ceil, ToPositiveInfinity),
        rounding("floor", FRACTION, f64::floor, ToNegativeInfinity),
        define("sqrt", FRACTION, FIRST).with_evaluation(of_float(f64::sqrt)),
        define("exp", FRACTION, FIRST).with_evaluation(of_float(f64::exp)),
        define("ln", FRACTION, FIRST).with_evaluation(of_float(f64::ln)),
        define("log", &[&[Takes::Fraction], &[Takes::Decimal, Takes::Decimal]], FIRST)
            .with_evaluation(of_float(f64::log10)),
        power(),
        define("atan2", &[&[Takes::Float, Takes::Float]], FLOAT).infallible(),
        define("pi", &[&[]], FLOAT)
            .infallible()
            .with_evaluation(|_| Ok(std::f64::consts::PI.into())),
        define("random", &[&[]], FLOAT).infallible().with_volatility(Volatility::Volatile),
        bitwise("&", |a, b| a & b),
        bitwise("|", |a, b| a | b),
        define("<<", INTEGERS, FIRST).infallible(),
        define(">>", INTEGERS, FIRST).infallible(),
    ];
    let of_floats = [
        ("sin", f64::sin as fn(f64) -> f64),
        ("cos", f64::cos),
        ("tan", f64::tan),
        ("asin", f64::asin),
        ("acos", f64::acos),
        ("atan", f64::atan),
        ("cbrt", f64::cbrt),
        ("degrees", f64::to_degrees),
        ("radians", f64::to_radians),
    ];
    all.extend(of_floats.map(|(name, compute)| {
        define(name, &[&[Takes::Float]], FLOAT).with_evaluation(of_float(compute))
    }));
    all
}

fn abs(values: &[Value]) -> Evaluated {
    match values {
        // The least integer of a narrower type overflows, and a value does not know its width.
        [Value::Integer(n)] if *n == i32::MIN.into() || *n == i16::MIN.into() => {
            Err(beyond(values))
        }
        [Value::Integer(n)] => {
            n.checked_abs().map(Value::from).ok_or(failed("bigint out of range"))
        }
        [Value::Decimal(n)] => Ok(n.abs().into()),
        [Value::Float(n)] => Ok(n.0.abs().into()),
        _ => Err(beyond(values)),
    }
}

fn sign(values: &[Value]) -> Evaluated {
    match values {
        [Value::Decimal(n)] => Ok(Decimal::from(n.mantissa().signum() as i64).into()),
        [Value::Float(n)] => Ok(f64::from(i8::from(n.0 > 0.0) - i8::from(n.0 < 0.0)).into()),
        _ => Err(beyond(values)),
    }
}

fn rounding(
    name: &str,
    forms: &'static [&'static [Takes]],
    float: fn(f64) -> f64,
    strategy: RoundingStrategy,
) -> ScalarFunction {
    define(name, forms, FIRST).infallible().with_evaluation(move |values| {
        let rounded = match values {
            [Value::Float(n)] => return Ok(float(n.0).into()),
            [Value::Decimal(n)] => to_places(*n, 0, strategy),
            [Value::Decimal(n), Value::Integer(places)] => to_places(*n, *places, strategy),
            [Value::Integer(n), Value::Integer(places)] => {
                to_places((*n).into(), *places, strategy)
            }
            _ => None,
        };
        rounded.map(Value::from).ok_or_else(|| beyond(values))
    })
}

fn to_places(number: Decimal, places: i64, strategy: RoundingStrategy) -> Option<Decimal> {
    let count = u32::try_from(places.unsigned_abs()).ok()?;
    let mut rounded = if places >= 0 {
        number.round_dp_with_strategy(count, strategy)
    } else {
        let scale = number.scale().checked_add(count)?;
        let shifted = Decimal::try_from_i128_with_scale(number.mantissa(), scale).ok()?;
        let whole = shifted.round_dp_with_strategy(0, strategy);
        whole.checked_mul(10i64.checked_pow(count)?.into())?
    };
    let scale = if places >= 0 { count } else { 0 };
    rounded.rescale(scale);
    if rounded.is_zero() {
        rounded.set_sign_positive(true);
    }
    (rounded.scale() == scale).then_some(rounded)
}

/// A function of one float. Decimals are left to the engine, which chooses their digits.
fn of_float(compute: fn(f64) -> f64) -> impl Fn(&[Value]) -> Evaluated {
    move |values| match values {
        [Value::Float(n)] if n.is_finite() => finite(compute(n.0)),
        _ => Err(beyond(values)),
    }
}

fn finite(result: f64) -> Evaluated {
    if result.is_finite() { Ok(result.into()) } else { Err(failed("the input is out of range")) }
}

fn power() -> ScalarFunction {
    define("power", &[&[Takes::Number, Takes::Number]], FIRST)
        .with_coercion(|arguments| {
            let types = || arguments.iter().map(crate::Expr::data_type);
            let exact = types().any(|each| matches!(each, DataType::Decimal(_)))
                && !types().any(DataType::is_float);
            let takes = if exact { Takes::Decimal } else { Takes::Float };
            arguments.iter_mut().try_for_each(|argument| takes.convert(argument))
        })
        .with_evaluation(|values| match values {
            [Value::Float(a), Value::Float(b)] if a.is_finite() && b.is_finite() => {
                finite(a.0.powf(b.0))
            }
            _ => Err(beyond(values)),
        })
}

fn bitwise(name: &str, compute: fn(i64, i64) -> i64) -> ScalarFunction {
    define(name, INTEGERS, FIRST)
        .with_coercion(|arguments| {
            arguments.iter_mut().try_for_each(|argument| Takes::Integer.convert(argument))?;
            crate::Expr::unify(arguments).map(drop)
        })
        .infallible()
        .with_evaluation(move |values| match values {
            [Value::Integer(a), Value::Integer(b)] => Ok(compute(*a, *b).into()),
            _ => Err(beyond(values)),
        })
}
