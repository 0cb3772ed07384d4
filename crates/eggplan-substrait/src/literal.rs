//! Substrait's constants as eggplan's values, and back.

use eggplan::ir::chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Timelike};
use eggplan::ir::rust_decimal::Decimal;
use eggplan::ir::{DataType, Interval, Value};
use substrait::proto;
use substrait::proto::expression::Literal;
use substrait::proto::expression::literal::{self as forms, LiteralType};
use substrait::proto::r#type::{self as kinds, Kind};

use crate::error::{Result, required};
use crate::types::{Class, Type, Types};

const NANOSECONDS: i128 = 1_000_000_000;

/// The type of a constant. That of a nested or user-defined one is not worked out.
pub(crate) fn type_of(literal: &Literal, types: &Types) -> Result<Type> {
    use LiteralType as L;
    let class = match required(literal.literal_type.as_ref(), "the value of a literal")? {
        L::Null(own) => return Ok(types.read(own)?.null_if(true)),
        L::Boolean(_) => Class::Boolean,
        L::I8(_) => Class::Integer(8),
        L::I16(_) => Class::Integer(16),
        L::I32(_) => Class::Integer(32),
        L::I64(_) => Class::Integer(64),
        L::Fp32(_) => Class::Float(32),
        L::Fp64(_) => Class::Float(64),
        L::String(_) => Class::String,
        L::FixedChar(text) => Class::FixedChar(text.chars().count() as i32),
        L::VarChar(text) => Class::VarChar(text.length as i32),
        L::Binary(_) => Class::Binary,
        L::Date(_) => Class::Date,
        L::PrecisionTime(time) => Class::Time(time.precision),
        L::PrecisionTimestamp(time) => Class::Timestamp(time.precision),
        L::Decimal(forms::Decimal { precision, scale, .. }) => {
            let kind =
                kinds::Decimal { precision: *precision, scale: *scale, ..Default::default() };
            Class::other(Kind::Decimal(kind))
        }
        _ => Class::Unknown,
    };
    let own =
        Type { class, variation: literal.type_variation_reference, nullable: literal.nullable };
    // Reading it checks its precision and its variation.
    own.to_proto().map_or(Ok(own), |written| types.read(&written))
}

/// The value of a constant of the type `own`, unless eggplan cannot hold it.
pub(crate) fn value_of(literal: &Literal, own: &Type) -> Option<Value> {
    use LiteralType as L;
    own.data_type()?;
    // DataFusion keeps the bits of an unsigned integer in a signed one.
    let whole = |n: i64| (n >= 0 || own.variation == 0).then_some(Value::Integer(n));
    let float = |n: f64| (!n.is_nan()).then(|| n.into());
    let elapsed = |count: i64, digits: i32| {
        let all = i128::from(count) * 10_i128.pow(9 - digits as u32);
        let seconds = all.div_euclid(NANOSECONDS).try_into().ok()?;
        Some((seconds, all.rem_euclid(NANOSECONDS) as u32))
    };
    Some(match literal.literal_type.as_ref()? {
        L::Null(_) => Value::Null,
        L::Boolean(holds) => Value::Boolean(*holds),
        L::I8(n) | L::I16(n) | L::I32(n) => whole((*n).into())?,
        L::I64(n) => whole(*n)?,
        L::Fp32(n) => float((*n).into())?,
        L::Fp64(n) => float(*n)?,
        L::Decimal(number) => {
            let digits = i128::from_le_bytes(number.value[..].try_into().ok()?);
            Decimal::try_from_i128_with_scale(digits, number.scale as u32).ok()?.into()
        }
        // Engines differ on whether the padding counts.
        L::FixedChar(text) if text.ends_with(' ') => return None,
        L::String(text) | L::FixedChar(text) => text.as_str().into(),
        L::VarChar(text) => text.value.as_str().into(),
        L::Binary(bytes) => Value::Bytes(bytes[..].into()),
        L::Date(days) => NaiveDate::from_epoch_days(*days)?.into(),
        L::PrecisionTime(time) => {
            let (seconds, rest) = elapsed(time.value, time.precision)?;
            NaiveTime::from_num_seconds_from_midnight_opt(u32::try_from(seconds).ok()?, rest)?
                .into()
        }
        L::PrecisionTimestamp(time) => {
            let (seconds, rest) = elapsed(time.value, time.precision)?;
            DateTime::from_timestamp(seconds, rest)?.naive_utc().into()
        }
        _ => return None,
    })
}

/// The narrowest type for a value that has `data_type` in eggplan.
pub(crate) fn natural_type(value: &Value, data_type: &DataType) -> Option<Class> {
    let fine = |nanoseconds: u32| if nanoseconds.is_multiple_of(1000) { 6 } else { 9 };
    let decimal = |number: Decimal| {
        let digits = number.mantissa().unsigned_abs().checked_ilog10().unwrap_or(0) + 1;
        Class::Decimal(digits.max(number.scale()) as u16, number.scale() as u16)
    };
    Some(match value {
        Value::Null if *data_type == DataType::NUMERIC => Class::Decimal(1, 0),
        Value::Null if *data_type == DataType::Unknown => Class::String,
        Value::Decimal(number) => decimal(*number),
        Value::Integer(n) if !data_type.is_integer() => decimal((*n).into()),
        Value::Time(time) => Class::Time(fine(time.nanosecond())),
        Value::Timestamp(time) => Class::Timestamp(fine(time.and_utc().timestamp_subsec_nanos())),
        Value::Interval(Interval { months: 0, .. }) => days_and_seconds(),
        Value::Interval(Interval { days: 0, microseconds: 0, .. }) => {
            Class::other(Kind::IntervalYear(Default::default()))
        }
        _ => Class::of(data_type)?,
    })
}

pub(crate) fn days_and_seconds() -> Class {
    Class::other(Kind::IntervalDay(kinds::IntervalDay { precision: Some(6), ..Default::default() }))
}

/// The value as a constant of the type `target`, if that holds it exactly.
pub(crate) fn write(value: &Value, target: &Type) -> Option<proto::Expression> {
    use LiteralType as L;
    let counted = |elapsed: TimeDelta, digits: i32| {
        let all =
            i128::from(elapsed.num_seconds()) * NANOSECONDS + i128::from(elapsed.subsec_nanos());
        let unit = 10_i128.pow(9 - digits as u32);
        i64::try_from(all / unit).ok().filter(|_| all % unit == 0)
    };
    let length = |text: &str| i32::try_from(text.chars().count()).unwrap_or(i32::MAX);
    let form = match (value, &target.class) {
        (Value::Null, _) => L::Null(target.clone().null_if(true).to_proto()?),
        (Value::Boolean(holds), Class::Boolean) => L::Boolean(*holds),
        (Value::Integer(..0), Class::Integer(_)) if target.variation != 0 => return None,
        (Value::Integer(n), Class::Integer(8)) => L::I8(i8::try_from(*n).ok()?.into()),
        (Value::Integer(n), Class::Integer(16)) => L::I16(i16::try_from(*n).ok()?.into()),
        (Value::Integer(n), Class::Integer(32)) => L::I32((*n).try_into().ok()?),
        (Value::Integer(n), Class::Integer(_)) => L::I64(*n),
        (Value::Integer(n), Class::Float(64)) => L::Fp64(i32::try_from(*n).ok()?.into()),
        (Value::Integer(n), Class::Decimal(..)) => return write(&Decimal::from(*n).into(), target),
        (Value::Decimal(number), Class::Integer(_)) if number.is_integer() => {
            return write(&Value::Integer(number.normalize().mantissa().try_into().ok()?), target);
        }
        (Value::Decimal(number), &Class::Decimal(precision, scale)) => {
            let number = number.normalize();
            let shift = u32::from(scale).checked_sub(number.scale())?;
            let digits = number.mantissa().checked_mul(10_i128.pow(shift))?;
            (digits.unsigned_abs() < 10_u128.pow(precision.into())).then_some(())?;
            let value = digits.to_le_bytes().to_vec();
            L::Decimal(forms::Decimal { value, precision: precision.into(), scale: scale.into() })
        }
        (Value::Float(n), Class::Float(64)) => L::Fp64(n.0),
        (Value::Float(n), Class::Float(_)) if n.is_nan() || f64::from(n.0 as f32) == n.0 => {
            L::Fp32(n.0 as f32)
        }
        (Value::Text(text), Class::String) => L::String(text.to_string()),
        (Value::Text(text), Class::FixedChar(n)) if length(text) == *n => {
            L::FixedChar(text.to_string())
        }
        (Value::Text(text), Class::VarChar(n)) if length(text) <= *n => {
            L::VarChar(forms::VarChar { value: text.to_string(), length: *n as u32 })
        }
        (Value::Bytes(bytes), Class::Binary) => L::Binary(bytes.to_vec()),
        (Value::Date(date), Class::Date) => L::Date(date.to_epoch_days()),
        (Value::Time(time), &Class::Time(precision)) => {
            let value = counted(*time - NaiveTime::MIN, precision)?;
            L::PrecisionTime(forms::PrecisionTime { precision, value })
        }
        (Value::Timestamp(time), &Class::Timestamp(precision)) => {
            let value = counted(time.and_utc() - DateTime::UNIX_EPOCH, precision)?;
            L::PrecisionTimestamp(forms::PrecisionTimestamp { precision, value })
        }
        (Value::Interval(span), Class::Other(kind, _)) => interval(*span, kind)?,
        _ => return None,
    };
    let type_variation_reference = if value.is_null() { 0 } else { target.variation };
    let nullable = value.is_null() || target.nullable;
    let literal = Literal { literal_type: Some(form), nullable, type_variation_reference };
    Some(crate::shape::expression(proto::expression::RexType::Literal(literal)))
}

fn interval(span: Interval, kind: &Kind) -> Option<LiteralType> {
    let months = forms::IntervalYearToMonth { years: span.months / 12, months: span.months % 12 };
    let rest = forms::IntervalDayToSecond {
        days: span.days,
        seconds: span.microseconds.div_euclid(1_000_000).try_into().ok()?,
        precision: 6,
        subseconds: span.microseconds.rem_euclid(1_000_000),
    };
    Some(match (kind, span) {
        (Kind::IntervalYear(_), Interval { days: 0, microseconds: 0, .. }) => {
            LiteralType::IntervalYearToMonth(months)
        }
        (Kind::IntervalDay(_), Interval { months: 0, .. }) => {
            LiteralType::IntervalDayToSecond(rest)
        }
        (Kind::IntervalCompound(_), _) => LiteralType::IntervalCompound(forms::IntervalCompound {
            interval_year_to_month: Some(months),
            interval_day_to_second: Some(rest),
        }),
        _ => return None,
    })
}
