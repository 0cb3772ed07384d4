//! Reads text as a value of a given type.

use std::num::IntErrorKind;

use chrono::format::ParseErrorKind;
use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use rust_decimal::Decimal;

use super::{
    EvalError, Evaluated, calendar, cast, decimal, interval, invalid, out_of_range, unsupported,
};
use crate::{DataType, Value};

impl Value {
    /// Reads `text` as PostgreSQL reads a quoted constant of the given type.
    ///
    /// Text that is no such value has [`Failed`](EvalError::Failed). Text whose meaning depends on
    /// the session, such as `today` or `01/02/2024`, is [`Unsupported`](EvalError::Unsupported).
    ///
    /// ```
    /// use eggplan_ir::{DataType, Value};
    ///
    /// assert_eq!(Value::parse("Feb 3, 2024", &DataType::Date)?.to_string(), "2024-02-03");
    /// assert_eq!(Value::parse(" yes ", &DataType::Boolean)?, Value::Boolean(true));
    /// assert!(Value::parse("2023-02-29", &DataType::Date).is_err());
    /// # Ok::<(), eggplan_ir::EvalError>(())
    /// ```
    pub fn parse(text: &str, data_type: &DataType) -> Result<Value, EvalError> {
        use DataType::*;
        let trimmed = text.trim_ascii();
        match data_type {
            Unknown | Text | Collated(_) => Ok(text.into()),
            Boolean => boolean(trimmed).map(Self::Boolean).ok_or_else(|| invalid(text, data_type)),
            Int16 | Int32 | Int64 => integer(trimmed, data_type),
            Decimal(_) => Self::Decimal(exact(trimmed)?).cast(data_type),
            Float32 | Float64 => float(trimmed, data_type),
            Bytes => bytes(text),
            Date | Timestamp => Self::Timestamp(timestamp(trimmed, data_type)?).cast(data_type),
            Time => time(trimmed)
                .map_or_else(|| timestamp(trimmed, data_type).map(|moment| moment.time()), Ok)
                .map(Self::Time),
            Interval => interval::parse(trimmed).map(Self::Interval),
            Other(name) => Err(unsupported(format_args!("a value of the type {name}"))),
        }
    }
}

fn boolean(text: &str) -> Option<bool> {
    let text = text.to_ascii_lowercase();
    let shortens = |word: &str| !text.is_empty() && word.starts_with(&text);
    let holds = ["true", "yes", "on", "1"].into_iter().any(shortens);
    (holds != ["false", "no", "off", "0"].into_iter().any(shortens)).then_some(holds)
}

fn integer(text: &str, data_type: &DataType) -> Evaluated {
    let number = text.parse::<i64>().map_err(|error| match error.kind() {
        IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => out_of_range(data_type),
        _ => invalid(text, data_type),
    })?;
    cast::integer(number.into(), data_type)
}

fn exact(text: &str) -> Evaluated<Decimal> {
    // The two kinds of number are spelled alike.
    text.parse::<f64>().map_err(|_| invalid(text, &DataType::NUMERIC))?;
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let number = || decimal::shifted(Decimal::from_str_exact(digits).ok()?, exponent.parse().ok()?);
    number().ok_or_else(|| unsupported(format_args!("{text}, which 28 digits cannot hold")))
}

fn float(text: &str, data_type: &DataType) -> Evaluated {
    let number = match data_type {
        DataType::Float32 => text.parse::<f32>().map(f64::from),
        _ => text.parse::<f64>(),
    };
    let number = number.map_err(|_| invalid(text, data_type))?;
    let nonzero = text.chars().take_while(|c| !c.is_alphabetic()).any(|c| matches!(c, '1'..='9'));
    if nonzero && (number == 0.0 || number.is_infinite()) {
        return Err(out_of_range(data_type));
    }
    Ok(number.into())
}

fn bytes(text: &str) -> Evaluated {
    let Some(hex) = text.strip_prefix("\\x") else {
        if text.contains('\\') {
            return Err(unsupported("bytes written with escapes"));
        }
        return Ok(Value::Bytes(text.as_bytes().into()));
    };
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let pairs = hex.split_ascii_whitespace().flat_map(|run| run.as_bytes().chunks(2));
    let bytes = pairs.map(|pair| Some((digit(pair.first()?)? * 16 + digit(pair.get(1)?)?) as u8));
    bytes.collect::<Option<_>>().map(Value::Bytes).ok_or_else(|| invalid(text, &DataType::Bytes))
}

/// The spellings that mean the same under every `DateStyle`.
const DATE_FORMATS: [&str; 10] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y%m%d",
    "%Y-%B-%d",
    "%B %d, %Y",
    "%B %d %Y",
    "%d %B %Y",
    "%d-%B-%Y",
    "%B-%d-%Y",
];

fn timestamp(text: &str, data_type: &DataType) -> Evaluated<NaiveDateTime> {
    const MOMENTS: [&str; 8] =
        ["now", "today", "tomorrow", "yesterday", "epoch", "infinity", "-infinity", "allballs"];
    let has_digits = text.contains(|c: char| c.is_ascii_digit());
    let mut impossible = !has_digits && !MOMENTS.iter().any(|word| word.eq_ignore_ascii_case(text));
    let starts_with_year = text.bytes().take_while(u8::is_ascii_digit).count() == 4;
    for format in DATE_FORMATS {
        match NaiveDate::parse_and_remainder(text, format) {
            // A year of fewer than four digits might be short for one of this century.
            Ok((date, rest)) if text.contains(&format!("{:04}", date.year())) => {
                let clock = rest.strip_prefix(['T', ' ']).and_then(|rest| time(rest.trim_start()));
                if let Some(clock) = clock.or(rest.is_empty().then_some(NaiveTime::MIN)) {
                    return calendar::within_range(Some(date.and_time(clock)));
                }
            }
            Err(error) if starts_with_year && format == DATE_FORMATS[0] => {
                impossible |= error.kind() == ParseErrorKind::OutOfRange;
            }
            _ => {}
        }
    }
    if impossible {
        return Err(invalid(text, data_type));
    }
    Err(unsupported(format_args!("{text:?} as a {data_type}")))
}

/// A time of day. As in PostgreSQL, a zone after it is ignored.
fn time(text: &str) -> Option<NaiveTime> {
    let is_zone = |rest: &str| match rest.strip_prefix(['+', '-']) {
        Some(offset) => {
            !offset.is_empty() && offset.chars().all(|c| c.is_ascii_digit() || c == ':')
        }
        None => ["", "Z", "UTC", "GMT"].contains(&rest),
    };
    let time =
        ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"].iter().find_map(|format| {
            let (time, rest) = NaiveTime::parse_and_remainder(text, format).ok()?;
            is_zone(rest.trim_start()).then_some(time)
        })?;
    let microseconds = (f64::from(time.nanosecond()) / 1e3).round_ties_even() as u32;
    // A leap second, or rounding up to the next second, is left to the engine.
    (microseconds < 1_000_000).then(|| time.with_nanosecond(microseconds * 1000))?
}
