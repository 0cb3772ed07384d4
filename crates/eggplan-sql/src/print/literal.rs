//! Constants.

use chrono::{Datelike, NaiveDate, NaiveTime, Timelike};
use eggplan_ir::{DataType, Value};
use itertools::Itertools;

use super::sql::{Precedence, Sql};
use super::{Printer, Result};
use crate::Dialect;

impl Printer {
    pub(super) fn literal(&self, value: &Value, data_type: &DataType) -> Result<Sql> {
        Ok(match value {
            Value::Null => Sql::atom("NULL"),
            Value::Boolean(value) => Sql::atom(if *value { "TRUE" } else { "FALSE" }),
            Value::Integer(value) if matches!(data_type, DataType::Decimal(_)) => {
                self.decimal(value.to_string())
            }
            Value::Integer(value) => number(value.to_string()),
            Value::Decimal(value) => self.decimal(value.to_string()),
            Value::Float(value) => self.float(value.0, data_type)?,
            Value::Text(text) if matches!(data_type, DataType::Other(_)) && !self.is_sqlite() => {
                self.plain_cast(&self.text(text)?, data_type)?
            }
            Value::Text(text) => self.text(text)?,
            Value::Bytes(bytes) => {
                let hex = bytes.iter().format_with("", |byte, f| f(&format_args!("{byte:02x}")));
                Sql::atom(match self.dialect {
                    Dialect::Sqlite => format!("x'{hex}'"),
                    Dialect::DuckDb => format!("unhex('{hex}')"),
                    Dialect::Postgres => format!("decode('{hex}', 'hex')"),
                })
            }
            Value::Date(date) => self.moment("DATE", Some(*date), None)?,
            Value::Time(time) => self.moment("TIME", None, Some(*time))?,
            Value::Timestamp(at) => self.moment("TIMESTAMP", Some(at.date()), Some(at.time()))?,
            Value::Interval(_) if self.is_sqlite() => return self.refuse("an interval as a value"),
            Value::Interval(interval) => Sql::atom(format!("INTERVAL '{interval}'")),
            other => return self.refuse(format!("the constant {other}")),
        })
    }

    pub(super) fn text(&self, text: &str) -> Result<Sql> {
        let quote = |part: &str| format!("'{}'", part.replace('\'', "''"));
        let nul = match self.dialect {
            _ if !text.contains('\0') => return Ok(Sql::atom(quote(text))),
            Dialect::Sqlite => " || char(0) || ",
            Dialect::DuckDb => " || chr(0) || ",
            Dialect::Postgres => return self.refuse("text that holds a NUL character"),
        };
        Ok(Sql::new(text.split('\0').map(quote).join(nul), Precedence::Other, 0))
    }

    /// A decimal, which without a point the engine would take for an integer.
    fn decimal(&self, digits: String) -> Sql {
        number(match self.dialect {
            _ if digits.contains('.') => digits,
            // A division makes its own operand a real.
            Dialect::Sqlite => digits,
            Dialect::DuckDb => digits + ".",
            Dialect::Postgres => digits + "::numeric",
        })
    }

    fn float(&self, value: f64, data_type: &DataType) -> Result<Sql> {
        let data_type = if data_type.is_float() { data_type } else { &DataType::Float64 };
        match self.dialect {
            Dialect::Sqlite if value.is_nan() => self.refuse("NaN"),
            Dialect::Sqlite if value.is_infinite() => {
                Ok(number(if value < 0.0 { "-9e999" } else { "9e999" }.to_owned()))
            }
            Dialect::Sqlite => Ok(number(format!("{value:?}"))),
            _ if value.is_infinite() => {
                let sign = if value < 0.0 { "-" } else { "" };
                self.plain_cast(&Sql::atom(format!("'{sign}Infinity'")), data_type)
            }
            _ => self.plain_cast(&Sql::atom(format!("'{value:?}'")), data_type),
        }
    }

    /// A date, a time or both. SQLite holds them as ISO text, which sorts as they do.
    fn moment(
        &self,
        keyword: &str,
        date: Option<NaiveDate>,
        time: Option<NaiveTime>,
    ) -> Result<Sql> {
        let last_year = if self.is_sqlite() { 9999 } else { i32::MAX };
        if let Some(date) = date.filter(|date| !(1..=last_year).contains(&date.year())) {
            return self.refuse(format!("the date {date}"));
        }
        let date = date.map(|date| date.to_string().trim_start_matches('+').to_owned());
        let time = time.map(|time| match time.nanosecond() {
            0 => time.to_string(),
            _ => time.to_string().trim_end_matches('0').to_owned(),
        });
        let text = date.into_iter().chain(time).join(" ");
        Ok(Sql::atom(if self.is_sqlite() {
            format!("'{text}'")
        } else {
            format!("{keyword} '{text}'")
        }))
    }
}

fn number(digits: String) -> Sql {
    let precedence = if digits.starts_with('-') { Precedence::Sign } else { Precedence::Atom };
    Sql::new(digits, precedence, 0)
}
