//! Calls of the engine's own functions and operators, which are printed as they were written.

use eggplan_ir::{Expr, Notation, ScalarFunction, Value};
use itertools::Itertools;

use super::sql::{self, Precedence, Sql};
use super::{Printer, Result, names};
use crate::dialect::postgres::read::is_keyword_function;

impl Printer {
    /// Refuses a call that the engine lacks, or would take for something else.
    pub(super) fn check_notation(&self, name: &str, notation: Notation) -> Result<()> {
        if !notation.is_postgres || self.can.postgres_library {
            return Ok(());
        }
        let pieces = Notation::pieces(name).take(4);
        let shown = pieces.flat_map(|(text, at)| [text, at.map_or("", |_| "…")]).join("");
        self.refuse(format!("PostgreSQL's {shown}"))
    }

    pub(super) fn in_array(&mut self, value: &Expr, array: &Expr, negated: bool) -> Result<Sql> {
        let template = if negated { "{0} <> ALL ({1})" } else { "{0} = ANY ({1})" };
        self.check_notation(template, Notation::TEMPLATE.for_postgres())?;
        self.filled(template, [value, array])
    }

    /// A [template](Notation::is_template) with its arguments.
    pub(super) fn filled<'a>(
        &mut self,
        template: &str,
        exprs: impl IntoIterator<Item = &'a Expr> + Clone,
    ) -> Result<Sql> {
        let arguments = self.operands(exprs, Self::exactly_typed)?;
        let (mut text, mut pieces) = (String::new(), Notation::pieces(template).peekable());
        while let Some((before, position)) = pieces.next() {
            text += before;
            let after = pieces.peek().map_or("", |(after, _)| after);
            let stands_alone = ["(", "[", ", ", "SELECT "].iter().any(|it| before.ends_with(it))
                && [")", "]", ",", " AS "].iter().any(|it| after.starts_with(it));
            let needed = if stands_alone { Precedence::Or } else { Precedence::Atom };
            let Some(argument) = position.and_then(|at| arguments.get(at)) else { continue };
            // In `ANY ((SELECT …))` the subquery would give the items, and not the array.
            let is_quantified = before.ends_with("ANY (") || before.ends_with("ALL (");
            text += &match is_quantified
                && argument.text.starts_with('(')
                && argument.has(sql::SUBQUERY)
            {
                true => format!("coalesce({argument})"),
                false => argument.at(needed).to_string(),
            };
        }
        let mut holds = sql::holds(&arguments);
        if template.starts_with("(SELECT ") {
            let is_misplaced = holds & (sql::AGGREGATE | sql::WINDOW | sql::GROUPED) != 0;
            holds |= sql::SUBQUERY | if is_misplaced { sql::MISPLACED } else { 0 };
        }
        let precedence = if is_atom(template) { Precedence::Atom } else { Precedence::Comparison };
        Ok(Sql::new(text, precedence, holds))
    }

    pub(crate) fn opaque_call(&mut self, function: &ScalarFunction, exprs: &[Expr]) -> Result<Sql> {
        let name = function.name();
        self.check_notation(name, function.notation())?;
        if function.notation().is_template {
            return self.filled(name, exprs);
        }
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

/// Whether the template has no space outside its brackets, and does not start with an operand.
fn is_atom(template: &str) -> bool {
    let level = template.chars().try_fold(0_i32, |level, letter| match letter {
        '(' | '[' => Some(level + 1),
        ')' | ']' => Some(level - 1),
        ' ' | '{' | '"' if level == 0 => None,
        _ => Some(level),
    });
    level == Some(0)
}
