//! Arrow's types and values as eggplan's, and back.
//!
//! An eggplan type says which values there are, and Arrow has several encodings for some: `Utf8`
//! and `Utf8View` are both text, and a `UInt32` is a `bigint`. One of them is *canonical*. Export
//! keeps whichever encoding it finds, and casts only where the encoding matters.

use std::collections::HashMap;

use chrono::{DateTime, NaiveDate};
use datafusion::arrow::datatypes::{DataType as Arrow, TimeUnit};
use datafusion::common::ScalarValue as Scalar;
use eggplan::ir::{ColumnId, DataType, Value};
use rust_decimal::Decimal;

use crate::error::{Error, Result};

/// The encoding that each computed column had in DataFusion, and gets again on export.
pub(crate) type Encodings = HashMap<ColumnId, Arrow>;

pub(crate) fn import_type(arrow: &Arrow) -> DataType {
    match arrow {
        Arrow::Boolean => DataType::Boolean,
        Arrow::Int8 | Arrow::UInt8 | Arrow::Int16 => DataType::Int16,
        Arrow::UInt16 | Arrow::Int32 => DataType::Int32,
        Arrow::UInt32 | Arrow::Int64 => DataType::Int64,
        Arrow::UInt64 => DataType::decimal(20, 0),
        Arrow::Decimal128(precision, scale @ 0..) => {
            DataType::decimal((*precision).into(), scale.unsigned_abs().into())
        }
        Arrow::Float32 => DataType::Float32,
        Arrow::Float64 => DataType::Float64,
        Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View => DataType::Text,
        Arrow::Dictionary(_, values) if values.is_string() => DataType::Text,
        Arrow::Date32 => DataType::Date,
        Arrow::Timestamp(_, None) => DataType::Timestamp,
        other => DataType::other(other.to_string()),
    }
}

/// The canonical encoding of a type.
pub(crate) fn export_type(data_type: &DataType) -> Result<Arrow> {
    let unsupported = || Error::unsupported(format_args!("the type {data_type}"));
    Ok(match data_type {
        DataType::Unknown => Arrow::Null,
        DataType::Boolean => Arrow::Boolean,
        DataType::Int16 => Arrow::Int16,
        DataType::Int32 => Arrow::Int32,
        DataType::Int64 => Arrow::Int64,
        DataType::Decimal(declared) => {
            let (precision, scale) = declared.unwrap_or((38, 0));
            let narrowed = precision.try_into().ok().zip(scale.try_into().ok());
            narrowed.map(|(p, s)| Arrow::Decimal128(p, s)).ok_or_else(unsupported)?
        }
        DataType::Float32 => Arrow::Float32,
        DataType::Float64 => Arrow::Float64,
        DataType::Text => Arrow::Utf8,
        DataType::Date => Arrow::Date32,
        DataType::Timestamp => Arrow::Timestamp(TimeUnit::Nanosecond, None),
        DataType::Other(name) => name.parse().map_err(|_| unsupported())?,
        _ => return Err(unsupported()),
    })
}

/// Whether this is the canonical encoding of a number, on which both sides do the same sums.
pub(crate) fn is_plain_number(arrow: &Arrow) -> bool {
    use Arrow::*;
    matches!(arrow, Int16 | Int32 | Int64 | Float32 | Float64 | Decimal128(_, 0..))
}

/// The value, unless eggplan has no way to hold it.
pub(crate) fn import_value(scalar: &Scalar) -> Option<Value> {
    let moment = |time: Option<DateTime<_>>| Some(Value::Timestamp(time?.naive_utc()));
    Some(match scalar {
        _ if scalar.is_null() => Value::Null,
        Scalar::Boolean(Some(value)) => Value::Boolean(*value),
        Scalar::Int8(Some(n)) => Value::Integer((*n).into()),
        Scalar::Int16(Some(n)) => Value::Integer((*n).into()),
        Scalar::Int32(Some(n)) => Value::Integer((*n).into()),
        Scalar::Int64(Some(n)) => Value::Integer(*n),
        Scalar::UInt8(Some(n)) => Value::Integer((*n).into()),
        Scalar::UInt16(Some(n)) => Value::Integer((*n).into()),
        Scalar::UInt32(Some(n)) => Value::Integer((*n).into()),
        Scalar::UInt64(Some(n)) => Value::Decimal((*n).into()),
        Scalar::Decimal128(Some(digits), _, scale) => {
            Decimal::try_from_i128_with_scale(*digits, (*scale).try_into().ok()?).ok()?.into()
        }
        // Arrow tells NaNs apart by their sign, and eggplan does not.
        Scalar::Float32(Some(n)) if !n.is_nan() => f64::from(*n).into(),
        Scalar::Float64(Some(n)) if !n.is_nan() => (*n).into(),
        Scalar::Date32(Some(days)) => NaiveDate::from_epoch_days(*days)?.into(),
        Scalar::TimestampSecond(Some(n), None) => moment(DateTime::from_timestamp(*n, 0))?,
        Scalar::TimestampMillisecond(Some(n), None) => moment(DateTime::from_timestamp_millis(*n))?,
        Scalar::TimestampMicrosecond(Some(n), None) => moment(DateTime::from_timestamp_micros(*n))?,
        Scalar::TimestampNanosecond(Some(n), None) => {
            moment(Some(DateTime::from_timestamp_nanos(*n)))?
        }
        text => text.try_as_str()??.into(),
    })
}

/// The value, in the canonical encoding of its type where that can hold it.
pub(crate) fn export_value(value: &Value, data_type: &DataType) -> Result<Scalar> {
    let natural = match value {
        Value::Null => return Ok(Scalar::try_new_null(&export_type(data_type)?)?),
        Value::Boolean(value) => Scalar::from(*value),
        Value::Integer(n) => Scalar::from(*n),
        Value::Decimal(n) => {
            let digits = n.mantissa().unsigned_abs().checked_ilog10().unwrap_or(0) + 1;
            // A `Decimal` has at most 29 digits.
            Scalar::Decimal128(Some(n.mantissa()), digits.max(n.scale()) as u8, n.scale() as i8)
        }
        Value::Float(n) => Scalar::from(n.0),
        Value::Text(text) => Scalar::from(text.as_str()),
        Value::Date(date) => Scalar::Date32(Some(date.to_epoch_days())),
        Value::Timestamp(time) => match time.and_utc().timestamp_nanos_opt() {
            Some(nanoseconds) => Scalar::TimestampNanosecond(Some(nanoseconds), None),
            None => Scalar::TimestampMicrosecond(Some(time.and_utc().timestamp_micros()), None),
        },
        other => return Err(Error::unsupported(format_args!("the constant {other}"))),
    };
    if *data_type == DataType::NUMERIC {
        return Ok(natural);
    }
    Ok(reencode(&natural, &export_type(data_type)?).unwrap_or(natural))
}

/// The same value in another encoding, if nothing is lost on the way.
pub(crate) fn reencode(scalar: &Scalar, target: &Arrow) -> Option<Scalar> {
    let source = scalar.data_type();
    if source == *target {
        return Some(scalar.clone());
    }
    if scalar.is_null() {
        return Scalar::try_new_null(target).ok();
    }
    let converted = scalar.cast_to(target).ok()?;
    (converted.cast_to(&source).ok()? == *scalar).then_some(converted)
}
