//! Constants.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use chrono::{NaiveDate, NaiveDateTime, NaiveTime};
use ordered_float::OrderedFloat;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use smol_str::SmolStr;

use crate::DataType;

/// One SQL value.
///
/// `==` and `Ord` are structural, for use in sets and maps. SQL's comparison is [`Value::compare`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Value {
    /// `NULL`, of any type.
    Null,
    /// `TRUE` or `FALSE`.
    Boolean(bool),
    /// An integer of any width.
    Integer(i64),
    /// An exact number of up to 28 digits.
    #[cfg_attr(feature = "serde", serde(with = "crate::serialize::as_text"))]
    Decimal(Decimal),
    /// A floating-point number. As in PostgreSQL, NaN equals itself and sorts above all others.
    #[cfg_attr(feature = "serde", serde(with = "crate::serialize::as_text"))]
    Float(OrderedFloat<f64>),
    /// Text.
    Text(SmolStr),
    /// Raw bytes.
    Bytes(Arc<[u8]>),
    /// A calendar day.
    Date(NaiveDate),
    /// A time of day.
    Time(NaiveTime),
    /// A day and a time, without a zone.
    Timestamp(NaiveDateTime),
    /// A span of time.
    Interval(Interval),
}

/// A span of time, in PostgreSQL's three parts, since months and days vary in length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Interval {
    /// Whole months.
    pub months: i32,
    /// Whole days.
    pub days: i32,
    /// The rest.
    pub microseconds: i64,
}

impl Interval {
    /// The length by which intervals compare, where a month has 30 days.
    pub fn nominal_microseconds(self) -> i128 {
        let days = i128::from(self.months) * 30 + i128::from(self.days);
        days * 86_400_000_000 + i128::from(self.microseconds)
    }
}

impl Value {
    /// Whether this is `NULL`.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The type that this value has when it is written on its own.
    pub fn data_type(&self) -> DataType {
        match self {
            Self::Null => DataType::Unknown,
            Self::Boolean(_) => DataType::Boolean,
            Self::Integer(n) if i32::try_from(*n).is_ok() => DataType::Int32,
            Self::Integer(_) => DataType::Int64,
            Self::Decimal(_) => DataType::NUMERIC,
            Self::Float(_) => DataType::Float64,
            Self::Text(_) => DataType::Text,
            Self::Bytes(_) => DataType::Bytes,
            Self::Date(_) => DataType::Date,
            Self::Time(_) => DataType::Time,
            Self::Timestamp(_) => DataType::Timestamp,
            Self::Interval(_) => DataType::Interval,
        }
    }

    /// Compares as SQL does, with text byte by byte. `None` if either is NULL or they do not compare.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        use Value::*;
        Some(match (self, other) {
            (Null, _) | (_, Null) => return None,
            (Integer(a), Integer(b)) => a.cmp(b),
            (Integer(a), Decimal(b)) => rust_decimal::Decimal::from(*a).cmp(b),
            (Decimal(a), Integer(b)) => a.cmp(&(*b).into()),
            (Float(_), _) | (_, Float(_)) => {
                OrderedFloat(self.as_f64()?).cmp(&OrderedFloat(other.as_f64()?))
            }
            (Date(a), Timestamp(b)) => a.and_time(NaiveTime::MIN).cmp(b),
            (Timestamp(a), Date(b)) => a.cmp(&b.and_time(NaiveTime::MIN)),
            (Interval(a), Interval(b)) => a.nominal_microseconds().cmp(&b.nominal_microseconds()),
            (a, b) if std::mem::discriminant(a) == std::mem::discriminant(b) => a.cmp(b),
            _ => return None,
        })
    }

    /// The nearest float, if this is a number.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Integer(n) => Some(*n as f64),
            Self::Decimal(n) => n.to_f64(),
            Self::Float(n) => Some(n.0),
            _ => None,
        }
    }

    /// The text, if this is text.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),* $(,)?) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from! {
    bool => Boolean, i32 => Integer, i64 => Integer, Decimal => Decimal, f64 => Float,
    &str => Text, String => Text, NaiveDate => Date, NaiveTime => Time,
    NaiveDateTime => Timestamp, Interval => Interval,
}

/// The value as plain text, without quotes.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Boolean(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Decimal(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
            Self::Bytes(bytes) => {
                f.write_str("\\x")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
            }
            Self::Date(value) => value.fmt(f),
            Self::Time(value) => value.fmt(f),
            Self::Timestamp(value) => value.fmt(f),
            Self::Interval(value) => value.fmt(f),
        }
    }
}

/// The interval as PostgreSQL and DuckDB read it, such as `3 months 1 days`.
impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rest = match self.microseconds % 1_000_000 {
            0 => (self.microseconds / 1_000_000, "seconds"),
            _ => (self.microseconds, "microseconds"),
        };
        let mut separator = "";
        let mut parts = [(self.months.into(), "months"), (self.days.into(), "days"), rest];
        // Under `IntervalStyle = sql_standard`, a leading minus applies to the parts after it too.
        parts.sort_by_key(|(count, _)| *count < 0);
        for (count, unit) in parts {
            if count != 0 {
                write!(f, "{separator}{count} {unit}")?;
                separator = " ";
            }
        }
        if separator.is_empty() { f.write_str("0 days") } else { Ok(()) }
    }
}
