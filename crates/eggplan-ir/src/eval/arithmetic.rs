//! Arithmetic on numbers, and the choice between that and arithmetic on dates.

use super::{Evaluated, calendar, cast, decimal, division_by_zero, out_of_range, unsupported};
use crate::ArithmeticOp::{self, *};
use crate::{DataType, Value};

/// `a op b`, as an expression of the type `result`.
pub(super) fn apply(op: ArithmeticOp, a: &Value, b: &Value, result: &DataType) -> Evaluated {
    use Value::*;
    match (a, b) {
        _ if !result.has_known_order() => Err(unsupported(format_args!("arithmetic on {result}"))),
        (Null, _) | (_, Null) => Ok(Null),
        (Integer(a), Integer(b)) if result.is_integer() || *result == DataType::Unknown => {
            cast::integer(integers(op, (*a).into(), (*b).into())?, result)
        }
        (Integer(_) | Decimal(_), Integer(_) | Decimal(_)) if !result.is_float() => {
            decimal::apply(op, cast::exact(a)?, cast::exact(b)?).map(Decimal)
        }
        _ => match a.as_f64().zip(b.as_f64()) {
            Some((a, b)) => cast::float(floats(op, a, b)?, result),
            None => calendar::apply(op, a, b),
        },
    }
}

pub(super) fn negate(value: &Value, result: &DataType) -> Evaluated {
    match value {
        Value::Float(number) if result.has_known_order() => Ok(Value::Float(-*number)),
        Value::Interval(_) => apply(Subtract, &Value::Interval(Default::default()), value, result),
        _ => apply(Subtract, &Value::Integer(0), value, result),
    }
}

/// The operands are within 64 bits, so nothing overflows here.
fn integers(op: ArithmeticOp, a: i128, b: i128) -> Evaluated<i128> {
    match op {
        Add => Ok(a + b),
        Subtract => Ok(a - b),
        Multiply => Ok(a * b),
        Divide => a.checked_div(b).ok_or_else(division_by_zero),
        Remainder => a.checked_rem(b).ok_or_else(division_by_zero),
    }
}

fn floats(op: ArithmeticOp, a: f64, b: f64) -> Evaluated<f64> {
    let result = match op {
        Add => a + b,
        Subtract => a - b,
        Multiply => a * b,
        Divide if b == 0.0 && !a.is_nan() => return Err(division_by_zero()),
        Divide => a / b,
        Remainder => return Err(unsupported("the remainder of floating-point numbers")),
    };
    let overflowed = result.is_infinite();
    let underflowed = result == 0.0 && matches!(op, Multiply | Divide) && a != 0.0 && b != 0.0;
    if (overflowed || underflowed) && a.is_finite() && b.is_finite() {
        return Err(out_of_range(&DataType::Float64));
    }
    Ok(result)
}
