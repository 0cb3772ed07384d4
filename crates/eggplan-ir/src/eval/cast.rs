//! Conversions between types.

use chrono::{NaiveTime, TimeDelta};
use rust_decimal::Decimal;

use super::{Evaluated, decimal, interval, out_of_range, unsupported};
use crate::{DataType, Interval, Value};

impl Value {
    /// `CAST(self AS target)`. Text stays as it is under any collation.
    ///
    /// ```
    /// use eggplan_ir::{DataType, Value};
    ///
    /// let price = Value::from("19.995").cast(&DataType::decimal(6, 2))?;
    /// assert_eq!(price.to_string(), "20.00");
    /// assert!(Value::from(40_000).cast(&DataType::Int16).is_err());
    /// # Ok::<(), eggplan_ir::EvalError>(())
    /// ```
    pub fn cast(&self, target: &DataType) -> Result<Value, super::EvalError> {
        use {DataType as To, Value::*};
        match (self, target) {
            (Null, _) | (_, To::Unknown) => Ok(self.clone()),
            (Text(text), _) => Self::parse(text, target),
            (_, To::Text | To::Collated(_)) => Ok(to_text(self).into()),
            (Boolean(value), _) if target.is_integer() => Ok(Integer((*value).into())),
            (Integer(number), To::Boolean) => Ok(Boolean(*number != 0)),
            (Float(number), _) if target.is_integer() => match number.round_ties_even() {
                whole if whole.is_nan() => Err(out_of_range(target)),
                whole => integer(whole as i128, target),
            },
            (Integer(_) | Decimal(_), _) if target.is_integer() => {
                integer(decimal::round(exact(self)?, 0).mantissa(), target)
            }
            (Integer(_) | Decimal(_), To::Decimal(None)) => exact(self).map(Decimal),
            (Integer(_) | Decimal(_), To::Decimal(Some((precision, scale)))) => {
                decimal::declared(exact(self)?, *precision, *scale).map(Decimal)
            }
            (Float(number), To::Decimal(_)) => float_to_decimal(number.0, f64::DIGITS, target),
            (Float(number), _) if target.is_float() => float(number.0, target),
            // Through text, which rounds once and correctly.
            (Integer(_) | Decimal(_), _) if target.is_float() => {
                Self::parse(&to_text(self), target)
            }
            (Date(date), To::Timestamp) => Ok(Timestamp(date.and_time(NaiveTime::MIN))),
            (Timestamp(moment), To::Date) => Ok(Date(moment.date())),
            (Timestamp(moment), To::Time) => Ok(Time(moment.time())),
            (Time(time), To::Interval) => Ok(Interval(since_midnight(*time))),
            (Interval(span), To::Time) => {
                Ok(Time(NaiveTime::MIN + TimeDelta::microseconds(span.microseconds)))
            }
            _ if self.data_type() == *target => Ok(self.clone()),
            _ => Err(unsupported(format_args!("a cast from {} to {target}", self.data_type()))),
        }
    }
}

/// A cast in an expression, which knows more about its source than the value does.
pub(super) fn explicit(value: &Value, source: &DataType, target: &DataType) -> Evaluated {
    match (value, source, target) {
        (Value::Null, ..) => Ok(Value::Null),
        (_, DataType::Other(_), _) | (.., DataType::Other(_) | DataType::Collated(_)) => {
            Err(unsupported(format_args!("a cast from {source} to {target}")))
        }
        (Value::Float(number), DataType::Float32, DataType::Text) => {
            Ok(float_text(number.0 as f32, f32::DIGITS).into())
        }
        (Value::Float(number), DataType::Float32, DataType::Decimal(_)) => {
            float_to_decimal(number.0, f32::DIGITS, target)
        }
        _ => value.cast(target),
    }
}

/// The number as an integer of the target's width.
pub(super) fn integer(number: i128, target: &DataType) -> Evaluated {
    let fitting = match target {
        DataType::Int16 => i16::try_from(number).map(i64::from),
        DataType::Int32 => i32::try_from(number).map(i64::from),
        _ => i64::try_from(number),
    };
    fitting.map(Value::Integer).map_err(|_| out_of_range(target))
}

/// The number as a float of the target's width.
pub(super) fn float(number: f64, target: &DataType) -> Evaluated {
    let narrowed = if *target == DataType::Float32 { (number as f32).into() } else { number };
    if narrowed.is_finite() != number.is_finite() || (narrowed == 0.0) != (number == 0.0) {
        return Err(out_of_range(target));
    }
    Ok(narrowed.into())
}

pub(super) fn exact(value: &Value) -> Evaluated<Decimal> {
    match value {
        Value::Integer(number) => Ok((*number).into()),
        Value::Decimal(number) => Ok(*number),
        _ => Err(unsupported(format_args!("{value} as an exact number"))),
    }
}

/// Keeps only the digits that a float of this width always gets right.
fn float_to_decimal(number: f64, digits: u32, target: &DataType) -> Evaluated {
    let text = format!("{number:.*e}", digits as usize - 1);
    Value::Decimal(exact(&Value::parse(&text, &DataType::NUMERIC)?)?.normalize()).cast(target)
}

fn since_midnight(time: NaiveTime) -> Interval {
    let microseconds = (time - NaiveTime::MIN).num_microseconds().unwrap_or_default();
    Interval { microseconds, ..Interval::default() }
}

fn to_text(value: &Value) -> String {
    match value {
        Value::Float(number) => float_text(number.0, f64::DIGITS),
        Value::Time(time) => interval::clock_text(since_midnight(*time).microseconds),
        Value::Timestamp(at) => format!("{} {}", at.date(), to_text(&at.time().into())),
        Value::Interval(span) => interval::to_text(*span),
        _ => value.to_string(),
    }
}

/// The shortest digits that read back as `number`, with an exponent where C's `%g` has one.
fn float_text(number: impl std::fmt::Display + std::fmt::LowerExp, digits: u32) -> String {
    let scientific = format!("{number:e}");
    let parts = scientific.split_once('e').and_then(|(m, e)| Some((m, e.parse::<i32>().ok()?)));
    match parts {
        Some((_, exponent)) if (-4..digits as i32).contains(&exponent) => number.to_string(),
        Some((mantissa, exponent)) => format!("{mantissa}e{exponent:+03}"),
        None => scientific.replace("inf", "Infinity"),
    }
}
