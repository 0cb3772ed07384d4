//! The built-in functions, and the arguments on which each has its usual meaning.

use eggplan_ir::{
    ArithmeticOp, DataType, Expr, ExprKind, Functions, NullBehavior, Overload, ScalarFunction,
    Value, Volatility,
};

use sqlparser::ast::Ident;

use super::Callee;
use crate::binder::{Context, form};
use crate::error::Result;
use crate::names::suggest;
use crate::{SqlError, types};

/// The functions whose result on text depends on the locale or the encoding.
const LOCAL: [&str; 6] = ["ascii", "greatest", "least", "lower", "octet_length", "upper"];
/// The functions that see the padding of a `char(n)`. The others take it as text, without.
const SEE_PADDING: [&str; 3] = ["concat", "concat_ws", "octet_length"];

/// Whether the name is a call even without brackets.
pub(crate) fn is_keyword_function(name: &str) -> bool {
    [
        "current_catalog",
        "current_role",
        "current_schema",
        "current_time",
        "current_user",
        "session_user",
        "user",
    ]
    .iter()
    .any(|keyword| keyword.eq_ignore_ascii_case(name))
}

impl Context<'_> {
    pub(crate) fn postgres_name(&mut self, parts: &[Ident]) -> Result<Expr> {
        match (self.find_column(parts)?, parts) {
            (Some((column, _)), _) => Ok(self.columns.expr(column)),
            (None, [Ident { value, quote_style: None, .. }]) if is_keyword_function(value) => {
                self.postgres_function(&Callee::named(&value.to_ascii_lowercase()), Vec::new())
            }
            (None, _) => self.whole_row(parts)?.ok_or_else(|| self.unknown_column(parts)),
        }
    }

    pub(crate) fn postgres_function(&self, callee: &Callee, mut values: Vec<Expr>) -> Result<Expr> {
        match (callee.name.as_str(), values.len()) {
            (name, 0) if is_keyword_function(name) => {
                let function = ScalarFunction::new(name, DataType::opaque());
                Ok(function
                    .with_volatility(Volatility::Stable)
                    .infallible()
                    .coerced_call(values)?)
            }
            (name @ ("current_time" | "current_timestamp" | "localtime" | "localtimestamp"), 1)
                if let Some(&Value::Integer(digits @ 0..)) = values[0].as_literal() =>
            {
                let now = self.postgres_function(callee, Vec::new())?;
                let sql = format!("{}({digits})", name.to_uppercase());
                let rounded = form(sql, now.data_type().clone()).infallible();
                match digits {
                    6.. => Ok(now),
                    _ => self.carry_form(rounded.with_volatility(Volatility::Stable), &[]),
                }
            }
            // These are syntax, which no function can replace.
            (name @ ("coalesce" | "greatest" | "least"), 1..) => {
                if name != "coalesce" {
                    self.in_locale(&mut values)?;
                }
                let result = self.postgres_unify(&mut values)?;
                match result.is_opaque() {
                    true => Ok(self.carried_syntax(
                        name,
                        &values,
                        result,
                        NullBehavior::NullIfAllNull,
                        false,
                    )),
                    false => self.builtin(name, values),
                }
            }
            ("nullif", 2) => {
                self.resolve(&Callee::operator("=").written("nullif"), &values, || {
                    let [a, b] = [0, 1].map(|at| values[at].data_type());
                    // The result has the type that `=` takes its first operand as.
                    if a.is_other()
                        || b.is_other()
                        || ((a == &DataType::Float32 || b == &DataType::Float32) && a != b)
                    {
                        return Ok(None);
                    }
                    let mut values = values.clone();
                    self.trim_constants(&mut values);
                    self.builtin("nullif", values).map(Some)
                })
            }
            (name, _) => self.resolve(callee, &values, || self.granted_call(name, values.clone())),
        }
    }

    /// A call by any of a built-in function's names.
    fn granted_call(&self, name: &str, mut values: Vec<Expr>) -> Result<Option<Expr>> {
        let is_plain = values.iter().all(|value| !value.data_type().is_other());
        match (name, &mut values[..]) {
            ("mod", [a, b]) if is_plain => {
                Ok(Some(a.clone().coerced_arithmetic(ArithmeticOp::Remainder, b.clone())?))
            }
            ("mod", [_, _]) => Ok(None),
            ("date", [value]) => self.convert(value.clone(), &DataType::Date).map(Some),
            ("ifnull", [_, _]) => {
                self.postgres_function(&Callee::named("coalesce"), values).map(Some)
            }
            ("year" | "quarter" | "month" | "day", [value]) => {
                let part =
                    self.granted_function("date_part", vec![Expr::literal(name), value.clone()])?;
                Ok(part.map(|part| part.cast(DataType::Int64)))
            }
            ("date_trunc", [unit, moment]) => {
                spell_unit(unit)?;
                // PostgreSQL takes a time as an interval, and gives one.
                if *moment.data_type() == DataType::Time {
                    *moment = moment.clone().convert(&DataType::Interval)?;
                }
                let Some(date) = date_in(moment) else {
                    return self.granted_function(name, values);
                };
                // PostgreSQL takes the date as midnight in the session's time zone.
                let start = self.granted_function(name, vec![unit.clone(), date])?;
                let zoned = self.server().text.is_some();
                Ok(start.map(|start| {
                    if zoned { start.cast(DataType::timestamp_with_zone()) } else { start }
                }))
            }
            ("date_part", [unit, moment]) => {
                // The built-in function is `EXTRACT`, which gives a decimal and no hour of a date.
                let unit = spell_unit(unit)?;
                let is_rounded = matches!(unit, None | Some("second" | "millisecond" | "julian"));
                if is_rounded && self.server().text.is_some() {
                    return Ok(None);
                }
                let is_clock = matches!(
                    unit,
                    None | Some("hour" | "minute" | "second" | "millisecond" | "microsecond")
                );
                if is_clock && *moment.data_type() == DataType::Date {
                    *moment = moment.clone().convert(&DataType::Timestamp)?;
                }
                Ok(self.granted_function(name, values)?.map(|part| part.cast(DataType::Float64)))
            }
            // With text for its second argument, it is a search for a pattern.
            ("substring", [_, from, ..]) if from.data_type().is_text() || from.is_untyped() => {
                Ok(None)
            }
            _ => self.granted_function(canonical_name(name), values),
        }
    }

    /// The built-in function, unless an argument has a type for which the name may mean another.
    pub(super) fn granted_function(
        &self,
        name: &str,
        mut values: Vec<Expr>,
    ) -> Result<Option<Expr>> {
        if Functions::builtin().scalar(name).is_none() {
            return Err(self.no_overload(&Callee::named(name), &values));
        }
        let joins = matches!(name, "||" | "concat" | "concat_ws");
        let has_bytes = values.iter().any(|value| *value.data_type() == DataType::Bytes);
        if name == "||"
            && has_bytes
            && values.iter().any(|value| value.data_type().is_text() && !self.is_bare(value))
        {
            return Ok(None);
        }
        for value in &mut values {
            *value = match value.data_type() {
                padded if *padded == types::padded() && !SEE_PADDING.contains(&name) => {
                    self.as_text(value.clone())?
                }
                zoned
                    if zoned.is_zoned()
                        && matches!(name, "age" | "date_part" | "date_trunc" | "to_char") =>
                {
                    continue;
                }
                DataType::Other(_) => return Ok(None),
                _ if SEE_PADDING.contains(&name) && value.data_type().is_text() => {
                    self.with_padding(value.clone())?
                }
                DataType::Boolean | DataType::Unknown => continue,
                DataType::Bytes if name == "||" => continue,
                _ if joins => self.as_text(value.clone())?,
                _ => continue,
            };
        }
        if LOCAL.contains(&name) {
            self.in_locale(&mut values)?;
        }
        self.own_call(name, values).map(Some)
    }

    /// A call of a built-in function that the query spelled otherwise, as `left` for a cast to
    /// `varchar(2)`. It gets its schema if a function of the user's could answer to its name.
    pub(super) fn own_call(&self, name: &str, values: Vec<Expr>) -> Result<Expr> {
        let is_printed_by_name = name.starts_with(char::is_alphabetic) && name != "date_part";
        if !is_printed_by_name || self.server().overloads(name).iter().all(Overload::is_builtin) {
            return self.builtin(name, values);
        }
        self.resolve(&Callee::builtin(name), &values, || {
            self.builtin(name, values.clone()).map(Some)
        })
    }

    /// `EXTRACT(unit FROM value)`.
    pub(crate) fn extract(&self, unit: &str, value: Expr) -> Result<Expr> {
        let values = [Expr::literal(time_unit(unit)?), value];
        let granted = self.granted_function("date_part", values.to_vec())?;
        Ok(granted.unwrap_or_else(|| {
            self.carried_syntax("extract", &values, DataType::NUMERIC, NullBehavior::Unknown, true)
        }))
    }
}

/// Gives a constant unit of time its one spelling.
fn spell_unit(unit: &mut Expr) -> Result<Option<&'static str>> {
    let Some(Value::Text(written)) = unit.as_literal() else { return Ok(None) };
    let name = time_unit(written)?;
    *unit = Expr::literal(name);
    Ok(Some(name))
}

/// The date that `moment` is, bare or under the cast that PostgreSQL writes back.
fn date_in(moment: &Expr) -> Option<Expr> {
    let date = match moment.kind() {
        ExprKind::Cast(date) if moment.data_type().is_zoned() => date,
        _ => moment,
    };
    (*date.data_type() == DataType::Date).then(|| date.clone())
}

pub(super) fn canonical_name(name: &str) -> &str {
    match name {
        "substr" => "substring",
        "char_length" | "character_length" => "length",
        "ceiling" => "ceil",
        "pow" => "power",
        "log10" => "log",
        "trim" => "btrim",
        "current_timestamp" | "transaction_timestamp" => "now",
        name => name,
    }
}

/// The one spelling of a unit of time: singular, in lower case.
pub(crate) fn time_unit(written: &str) -> Result<&'static str> {
    const UNITS: &str = "millennium century decade year isoyear quarter month week day dow isodow \
        doy hour minute second millisecond microsecond epoch julian timezone timezone_hour \
        timezone_minute";
    let lower = written.trim().to_ascii_lowercase();
    let singular = match lower.as_str() {
        "millennia" => "millennium",
        "centuries" => "century",
        "y" | "yr" | "yrs" => "year",
        "qtr" => "quarter",
        "mon" | "mons" => "month",
        "w" => "week",
        "d" => "day",
        "dayofweek" => "dow",
        "dayofyear" => "doy",
        "h" | "hr" | "hrs" => "hour",
        "m" | "min" | "mins" => "minute",
        "s" | "sec" | "secs" => "second",
        "ms" | "msec" | "msecs" => "millisecond",
        "us" | "usec" | "usecs" => "microsecond",
        other => other.strip_suffix('s').unwrap_or(other),
    };
    UNITS.split(' ').find(|unit| *unit == singular).ok_or_else(|| {
        let error = SqlError::invalid(format!("{written:?} is not a unit of time"));
        suggest(error, singular, UNITS.split(' '))
    })
}
