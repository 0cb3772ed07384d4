//! Constants and parameters.

use eggplan_ir::{ArithmeticOp, DataType, Expr, Interval, Value};
use itertools::Itertools;
use sqlparser::ast;

use super::context::Context;
use super::forms::form;
use crate::SqlError;
use crate::dialect::postgres::read::time_unit;
use crate::error::Result;

impl<'a> Context<'a> {
    pub(super) fn literal(&mut self, written: &ast::ValueWithSpan) -> Result<Expr> {
        use ast::Value::*;
        let value = &written.value;
        Ok(match value {
            Number(digits, _) => self.number(digits, false)?,
            SingleQuotedString(text)
            | EscapedStringLiteral(text)
            | UnicodeStringLiteral(text)
            | DollarQuotedString(ast::DollarQuotedString { value: text, .. }) => {
                Expr::literal(text.as_str())
            }
            NationalStringLiteral(text) => self.reader.cast(
                self,
                Expr::literal(text.as_str()),
                &ast::DataType::Custom(vec![ast::Ident::new("bpchar")].into(), Vec::new()),
            )?,
            Boolean(holds) => Expr::literal(*holds),
            Null => Expr::null(DataType::Unknown),
            Placeholder(name) => {
                let parameter =
                    self.parameters.mention(name, written.span.start, self.frame.parameter_uses)?;
                self.parameter_value(parameter)
            }
            HexStringLiteral(digits) if self.syntax.dynamic_types => {
                Expr::literal(format!("\\x{digits}")).convert(&DataType::Bytes)?
            }
            HexStringLiteral(digits) => self.bits('X', digits)?,
            SingleQuotedByteStringLiteral(digits) => self.bits('B', digits)?,
            _ => return Err(SqlError::unsupported(format_args!("the constant {value}"))),
        })
    }

    pub(super) fn number(&self, written: &str, negative: bool) -> Result<Expr> {
        let signed = || format!("{}{}", if negative { "-" } else { "" }, written.replace('_', ""));
        let whole = match written.get(..2) {
            _ if !negative && let Ok(number) = written.parse() => Some(number),
            Some("0x" | "0X") => {
                i64::from_str_radix(&signed().replacen(&written[..2], "", 1), 16).ok()
            }
            Some("0o" | "0O") => {
                i64::from_str_radix(&signed().replacen(&written[..2], "", 1), 8).ok()
            }
            Some("0b" | "0B") => {
                i64::from_str_radix(&signed().replacen(&written[..2], "", 1), 2).ok()
            }
            _ => signed().parse::<i64>().ok(),
        };
        self.reader.number(whole, &signed)
    }

    pub(super) fn interval(&mut self, interval: &'a ast::Interval) -> Result<Expr> {
        let value = self.expr(&interval.value)?;
        let precision = interval.leading_precision.or(interval.fractional_seconds_precision);
        if interval.last_field.is_some() || precision.is_some() {
            let fields = interval.leading_field.iter().chain(&interval.last_field).join(" TO ");
            let precision = precision.map(|digits| format!("({digits})")).unwrap_or_default();
            let cast =
                form(format!("CAST({{0}} AS INTERVAL {fields}{precision})"), DataType::Interval);
            return self.carry_form(cast, &[value]);
        }
        let Some(field) = &interval.leading_field else {
            return Ok(value.coerce(&DataType::Interval)?);
        };
        match value.as_literal() {
            Some(Value::Text(_) | Value::Integer(_)) => interval_to(value, &field.to_string()),
            _ => {
                let one = interval_to(Expr::literal(1), &field.to_string())?;
                self.reader.arithmetic(self, value, ArithmeticOp::Multiply, one)
            }
        }
    }
}

/// `INTERVAL constant field`. The field is the unit of a bare number, and the smallest one kept.
pub(crate) fn interval_to(constant: Expr, field: &str) -> Result<Expr> {
    let unit = time_unit(field)?;
    let text = match constant.as_literal() {
        Some(Value::Text(text)) if text.trim().parse::<f64>().is_err() => text.to_string(),
        Some(Value::Null) | None => return Ok(constant.convert(&DataType::Interval)?),
        Some(count) => format!("{count} {unit}"),
    };
    let span = Expr::literal(text).convert(&DataType::Interval)?;
    let Some(&Value::Interval(Interval { months, days, microseconds })) = span.as_literal() else {
        return Err(SqlError::unsupported("this spelling of an interval"));
    };
    let (months, days, microseconds) = match unit {
        "year" => (months / 12 * 12, 0, 0),
        "month" => (months, 0, 0),
        "day" => (months, days, 0),
        "hour" => (months, days, microseconds / 3_600_000_000 * 3_600_000_000),
        "minute" => (months, days, microseconds / 60_000_000 * 60_000_000),
        _ => (months, days, microseconds),
    };
    Ok(Expr::literal(Interval { months, days, microseconds }))
}
