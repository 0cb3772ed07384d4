//! Constants.

use chrono::{Datelike, Timelike};
use eggplan_ir::{DataType, Value};
use itertools::Itertools;

use super::sql::{Precedence, Sql};
use super::{Printer, Result};

impl Printer {
    pub(crate) fn literal(&self, value: &Value, data_type: &DataType) -> Result<Sql> {
        if let Some(own) = self.writer.literal(self, value, data_type)? {
            return Ok(own);
        }
        Ok(match value {
            Value::Null => Sql::atom("NULL"),
            Value::Boolean(value) => Sql::atom(if *value { "TRUE" } else { "FALSE" }),
            Value::Integer(_) | Value::Decimal(_) => number(value.to_string()),
            Value::Float(value) => {
                let digits = format!("'{:?}'", value.0).replace("inf", "Infinity");
                let data_type = if data_type.is_float() { data_type } else { &DataType::Float64 };
                self.plain_cast(&Sql::atom(digits), data_type)?
            }
            Value::Text(text) if matches!(data_type, DataType::Other(_)) => {
                self.plain_cast(&self.text(text)?, data_type)?
            }
            Value::Text(text) => self.text(text)?,
            Value::Date(_) | Value::Time(_) | Value::Timestamp(_) => {
                let keyword = self.writer.type_name(&value.data_type());
                Sql::atom(format!("{keyword} {}", self.moment(value, i32::MAX)?))
            }
            Value::Interval(interval) => Sql::atom(format!("INTERVAL '{interval}'")),
            other => return self.refuse(format!("the constant {other}")),
        })
    }

    /// A text constant.
    pub fn text(&self, text: &str) -> Result<Sql> {
        let text = if self.can.backslash_escapes { &text.replace('\\', "\\\\") } else { text };
        let quote = |part: &str| format!("'{}'", part.replace('\'', "''"));
        match self.can.nul {
            _ if !text.contains('\0') => Ok(Sql::atom(quote(text))),
            Some(nul) => {
                let parts = text.split('\0').map(quote).join(&format!(" || {nul} || "));
                Ok(Sql::new(parts, Precedence::Other, 0))
            }
            None => self.refuse("text that holds a NUL character"),
        }
    }

    /// A date, a time or both, as quoted ISO text.
    pub(crate) fn moment(&self, value: &Value, last_year: i32) -> Result<String> {
        let (date, time) = match value {
            Value::Date(date) => (Some(*date), None),
            Value::Time(time) => (None, Some(*time)),
            Value::Timestamp(at) => (Some(at.date()), Some(at.time())),
            other => return self.refuse(format!("the constant {other}")),
        };
        if let Some(date) = date.filter(|date| !(1..=last_year).contains(&date.year())) {
            return self.refuse(format!("the date {date}"));
        }
        let date = date.map(|date| date.to_string().trim_start_matches('+').to_owned());
        let time = time.map(|time| match time.nanosecond() {
            0 => time.to_string(),
            _ => time.to_string().trim_end_matches('0').to_owned(),
        });
        Ok(format!("'{}'", date.into_iter().chain(time).format(" ")))
    }
}

pub(crate) fn number(digits: String) -> Sql {
    let precedence = if digits.starts_with('-') { Precedence::Sign } else { Precedence::Atom };
    Sql::new(digits, precedence, 0)
}

/// A decimal that has no point, with the `suffix` that keeps it from being taken for an integer.
pub(crate) fn whole_decimal(value: &Value, data_type: &DataType, suffix: &str) -> Option<Sql> {
    let is_whole = match value {
        Value::Integer(_) => matches!(data_type, DataType::Decimal(_)),
        Value::Decimal(number) => number.scale() == 0,
        _ => false,
    };
    is_whole.then(|| number(format!("{value}{suffix}")))
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).join("")
}
