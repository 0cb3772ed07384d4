//! Typed values from those that SQLite holds, and back.

use std::borrow::Cow;

use eggplan::ir::{DataType, EvalError, Interval, Value};
use rusqlite::types::{Value as Stored, ValueRef};

use super::{Evaluated, failed};
use crate::store::{from_sqlite, to_sqlite};

pub(super) fn text(value: ValueRef<'_>) -> Evaluated<Cow<'_, str>> {
    match value {
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
            str::from_utf8(bytes).map(Cow::from).map_err(|_| failed("the text is not valid UTF-8"))
        }
        number => Ok(from_sqlite(number).to_string().into()),
    }
}

/// Reads an interval as PostgreSQL does by default, where each part has its own sign.
pub(super) fn interval(text: &str) -> Evaluated<Interval> {
    // A sum may have more hours than a clock is read with.
    let (rest, last) = text.rsplit_once(' ').unwrap_or(("", text));
    let spelled = match last.split_once(':').filter(|(hours, _)| hours.len() > 4) {
        Some((hours, less)) => {
            let sign = if hours.starts_with('-') { "-" } else { "" };
            format!("0 days {rest} {hours} hours {sign}00:{less}")
        }
        None if text.starts_with('-') => format!("0 days {text}"),
        None => text.to_owned(),
    };
    match Value::parse(&spelled, &DataType::Interval)? {
        Value::Interval(span) => Ok(span),
        _ => Err(failed(format!("{text:?} is not a valid interval"))),
    }
}

pub(super) fn read(value: ValueRef<'_>, data_type: &DataType) -> Evaluated<Value> {
    match (value, data_type) {
        (ValueRef::Integer(number), _) if data_type.is_integer() => Ok(number.into()),
        (ValueRef::Integer(number), DataType::Boolean) => Ok((number != 0).into()),
        (ValueRef::Real(number), _) if data_type.is_float() => Value::from(number).cast(data_type),
        (ValueRef::Blob(bytes), DataType::Bytes) => Ok(Value::Bytes(bytes.into())),
        (_, DataType::Interval) => interval(&text(value)?).map(Value::Interval),
        _ => Value::parse(&text(value)?, data_type),
    }
}

pub(super) fn write(value: &Value) -> Evaluated<Stored> {
    match value {
        Value::Float(number) if number.is_nan() => {
            Err(EvalError::Unsupported("NaN on SQLite".into()))
        }
        Value::Decimal(number) => Ok(Stored::Text(number.to_string())),
        _ => Ok(to_sqlite(value)),
    }
}
