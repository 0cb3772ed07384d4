//! Calls of the engine's own functions and operators, which are printed as they were written.

use eggplan_ir::{Expr, Value};
use itertools::Itertools;

use super::sql::{self, Precedence, Sql};
use super::{Printer, Result, names};
use crate::dialect::postgres::read::is_keyword_function;

impl Printer {
    pub(crate) fn opaque_call(&mut self, name: &str, exprs: &[Expr]) -> Result<Sql> {
        let mut arguments = self.operands(exprs, Self::exactly_typed)?;
        let holds = sql::holds(&arguments);
        // Engines rank operators differently, so all operands are bracketed.
        let operands = arguments.iter().map(|sql| sql.at(Precedence::Atom)).collect_vec();
        let text = match (name, &operands[..]) {
            ("IS NULL" | "IS NOT NULL", [value]) => format!("{value} {name}"),
            (_, [value]) if let Some(collation) = name.strip_prefix("COLLATE ") => {
                format!("{value} COLLATE {}", names::qualified(collation)?)
            }
            ("IS DISTINCT FROM" | "IS NOT DISTINCT FROM" | "LIKE" | "ILIKE", [a, b]) => {
                format!("{a} {name} {b}")
            }
            ("LIKE" | "ILIKE", [a, b, escape]) => format!("{a} {name} {b} ESCAPE {escape}"),
            ("IN", [value, items @ ..]) if !items.is_empty() => {
                format!("{value} IN ({})", items.iter().format(", "))
            }
            (_, [value]) if self.is_operator(name) => format!("{name} {value}"),
            (_, [a, b]) if self.is_operator(name) => format!("{a} {name} {b}"),
            (_, []) if is_keyword_function(name) => return Ok(Sql::atom(name.to_uppercase())),
            ("extract", [_, moment])
                if let Some(unit) = exprs[0].as_literal().and_then(Value::as_str) =>
            {
                let unit = if names::is_word(unit) { Sql::atom(unit) } else { self.text(unit)? };
                return Ok(Sql::atom(format!("EXTRACT({unit} FROM {moment})")).with(holds));
            }
            _ => {
                drop(operands);
                if let ([first, ..], [sql, ..]) = (exprs, &mut arguments[..]) {
                    *sql = self.writer.first_argument(sql.clone(), first);
                }
                return Ok(Sql::call(&names::qualified(name)?, &arguments));
            }
        };
        Ok(Sql::new(text, Precedence::Comparison, holds))
    }

    /// Whether `name` is a symbol such as `@>`, or `OPERATOR(schema.@>)`, and nothing more.
    fn is_operator(&self, name: &str) -> bool {
        let is_symbol = |symbol: &str| {
            !symbol.is_empty()
                && symbol.chars().all(|c| self.can.operator_characters.contains(c))
                && !symbol.contains("--")
                && !symbol.contains("/*")
        };
        let inner = name.strip_prefix("OPERATOR(").and_then(|rest| rest.strip_suffix(')'));
        match inner.map(|inner| inner.rsplit_once('.').ok_or(inner)) {
            Some(Ok((schema, symbol))) => {
                is_symbol(symbol) && names::qualified(schema).is_ok_and(|safe| safe == schema)
            }
            Some(Err(symbol)) => is_symbol(symbol),
            None => is_symbol(name),
        }
    }
}
