//! `eggplan_eval(signature, operands…)`, which does one of PostgreSQL's operations.
//!
//! The signature names the operation, the type of its result, and those of its operands, as in
//! `-;interval;timestamp;timestamp`. A NULL operand gives NULL.

use std::fmt::Write;
use std::sync::OnceLock;

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime};
use eggplan::ir::{ArithmeticOp, DataType, EvalError, Expr, ExprKind, Functions, Interval, Value};
use itertools::Itertools;
use regex::Regex;
use rusqlite::types::{Value as Stored, ValueRef};

use super::{Evaluated, decimal, failed, stored, text};

pub(super) struct Operation {
    name: String,
    result: DataType,
    operands: Vec<DataType>,
    /// The same over parameters that are numbered from 0, if planning can work it out too.
    expr: Option<Expr>,
    /// Its pattern, which is a constant.
    regex: OnceLock<Result<Regex, regex::Error>>,
}

impl Operation {
    pub(super) fn parse(signature: &str) -> Evaluated<Self> {
        let mut parts = signature.split(';');
        let name = parts.next().unwrap_or_default().to_owned();
        let types: Option<Vec<_>> = parts.map(data_type).collect();
        let Some((result, operands)) = types.as_deref().and_then(<[_]>::split_first) else {
            return Err(failed(format!("{signature:?} is not a signature")));
        };
        let parameters =
            (0..).zip(operands).map(|(n, of)| Expr::new(ExprKind::Parameter(n), of.clone()));
        let expr = form(&name, parameters.collect()).map(|kind| Expr::new(kind, result.clone()));
        Ok(Self {
            name,
            result: result.clone(),
            operands: operands.to_vec(),
            expr,
            regex: OnceLock::new(),
        })
    }

    pub(super) fn apply(&self, operands: &[ValueRef<'_>]) -> Evaluated<Stored> {
        if operands.contains(&ValueRef::Null) {
            return Ok(Stored::Null);
        }
        let is_decimal = |data_type: &DataType| matches!(data_type, DataType::Decimal(_));
        let typed = || operands.iter().copied().zip(&self.operands);
        let exact = |(value, data_type): (_, &DataType)| match value {
            ValueRef::Real(number) if data_type.is_float() => decimal::of_float(number, data_type),
            _ => decimal::fit(decimal::read(value)?, data_type),
        };
        if self.name == "compare" || (is_decimal(&self.result) && self.name != "date_part") {
            let numbers: Vec<_> = typed().map(exact).try_collect()?;
            return Ok(match &numbers[..] {
                [a, b] if self.name == "compare" => Stored::Integer(a.cmp(b) as i64),
                _ => decimal::fit(decimal::apply(&self.name, &numbers)?, &self.result)?
                    .to_plain_string()
                    .into(),
            });
        }
        let value = |(value, data_type)| match is_decimal(data_type) {
            true if self.name == "cast" => {
                decimal::convert(&exact((value, data_type))?, &self.result)
            }
            // It is the factor of an interval.
            true => Ok(decimal::float(&decimal::read(value)?).into()),
            false => stored::read(value, data_type),
        };
        stored::write(&self.evaluate(&typed().map(value).collect::<Evaluated<Vec<_>>>()?)?)
    }

    fn evaluate(&self, values: &[Value]) -> Evaluated<Value> {
        use Value::{Integer, Text, Timestamp};
        Ok(match (self.name.as_str(), values) {
            ("lower", [Text(text)]) => text.to_lowercase().into(),
            ("upper", [Text(text)]) => text.to_uppercase().into(),
            ("initcap", [Text(text)]) => text::initcap(text).into(),
            ("md5", [Text(text)]) => text::md5(text).into(),
            ("is_match", [Text(text), Text(pattern)]) => self.regex(pattern)?.is_match(text).into(),
            ("search", [Text(text), Text(pattern)]) => {
                text::search(self.regex(pattern)?, text).map_or(Value::Null, Value::from)
            }
            (name @ ("replace_first" | "replace_all"), [Text(text), Text(pattern), Text(by)]) => {
                text::replace(self.regex(pattern)?, text, by, usize::from(name == "replace_first"))
                    .into()
            }
            ("strftime", [Value::Date(date), Text(format)]) => {
                strftime(date.and_time(NaiveTime::MIN), format)?
            }
            ("strftime", [Timestamp(moment), Text(format)]) => strftime(*moment, format)?,
            ("strptime", [Text(text), Text(format)]) => {
                let date = NaiveDate::parse_from_str(text, format);
                date.map_err(|why| failed(format!("{text:?} is not a date: {why}")))?.into()
            }
            ("age", [Timestamp(a), Timestamp(b)]) => age(*a, *b).into(),
            ("<<" | ">>", [Integer(number), Integer(count)]) => {
                self.shift(*number, *count as u32).into()
            }
            _ => {
                let unknown = || EvalError::Unsupported(format!("{} on SQLite", self.name));
                self.expr.as_ref().ok_or_else(unknown)?.evaluate(&|leaf| match leaf.kind() {
                    ExprKind::Parameter(number) => values.get(*number as usize).cloned(),
                    _ => None,
                })?
            }
        })
    }

    fn regex(&self, pattern: &str) -> Evaluated<&Regex> {
        self.regex
            .get_or_init(|| Regex::new(pattern))
            .as_ref()
            .map_err(|error| failed(error.to_string()))
    }

    /// The count is taken modulo the width, and bits fall off the left end.
    fn shift(&self, number: i64, count: u32) -> i64 {
        let count = count % if self.result == DataType::Int64 { 64 } else { 32 };
        let shifted = if self.name == "<<" { number << count } else { number >> count };
        match self.result {
            DataType::Int16 => (shifted as i16).into(),
            DataType::Int32 => (shifted as i32).into(),
            _ => shifted,
        }
    }
}

fn data_type(name: &str) -> Option<DataType> {
    use DataType::*;
    if let Some(size) = name.strip_prefix("numeric(") {
        let (precision, scale) = size.strip_suffix(')')?.split_once(", ")?;
        return Some(DataType::decimal(precision.parse().ok()?, scale.parse().ok()?));
    }
    let plain = [
        Boolean,
        Int16,
        Int32,
        Int64,
        Decimal(None),
        Float32,
        Float64,
        Text,
        Bytes,
        Date,
        Time,
        Timestamp,
        Interval,
    ];
    plain.into_iter().find(|each| each.to_string() == name)
}

fn form(name: &str, operands: Vec<Expr>) -> Option<ExprKind> {
    use ArithmeticOp::*;
    let op =
        [Add, Subtract, Multiply, Divide, Remainder].into_iter().find(|op| op.symbol() == name);
    Some(match (name, op, &operands[..]) {
        (_, Some(op), [a, b]) => ExprKind::Arithmetic(op, a.clone(), b.clone()),
        ("negate", _, [a]) => ExprKind::Negate(a.clone()),
        ("cast", _, [a]) => ExprKind::Cast(a.clone()),
        _ => ExprKind::Call(Functions::builtin().scalar(name)?.clone(), operands),
    })
}

fn strftime(moment: NaiveDateTime, format: &str) -> Evaluated<Value> {
    let mut text = String::new();
    write!(text, "{}", moment.format(format))
        .map_err(|_| failed(format!("{format:?} is not a format")))?;
    Ok(text.into())
}

/// The difference field by field. Days are borrowed from the earlier moment's month.
fn age(a: NaiveDateTime, b: NaiveDateTime) -> Interval {
    let (earlier, later, sign) = if a < b { (a, b, -1) } else { (b, a, 1) };
    let mut microseconds = (later.time() - earlier.time()).num_microseconds().unwrap_or_default();
    let mut days = later.day() as i32 - earlier.day() as i32;
    let mut months =
        (later.year() - earlier.year()) * 12 + later.month() as i32 - earlier.month() as i32;
    if microseconds < 0 {
        (microseconds, days) = (microseconds + 86_400_000_000, days - 1);
    }
    if days < 0 {
        (days, months) = (days + i32::from(earlier.num_days_in_month()), months - 1);
    }
    Interval {
        months: months * sign,
        days: days * sign,
        microseconds: microseconds * i64::from(sign),
    }
}
