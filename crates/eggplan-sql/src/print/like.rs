//! `LIKE`, which each engine reads in its own way.

use eggplan_ir::{Expr, LetterCase, LikeOptions, Value};
use itertools::Itertools;

use super::sql::{Precedence, Sql};
use super::{Printer, Result};
use crate::Dialect;

const LOWER_ASCII: &str =
    "translate({0}, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz')";

impl Printer {
    /// `value LIKE pattern`, with `not` before the operator.
    pub(super) fn like(
        &mut self,
        options: LikeOptions,
        value: &Expr,
        pattern: &Expr,
        not: &str,
    ) -> Result<Sql> {
        let known = pattern.as_literal().and_then(Value::as_str);
        let escape =
            options.escape.filter(|escape| known.is_none_or(|text| text.contains(*escape)));
        let [mut value, mut pattern] = self.pair(value, pattern)?;
        let operator = match (self.dialect, options.case, known) {
            (Dialect::Sqlite, LetterCase::Exact | LetterCase::Ignore, Some(known)) => {
                let Some(glob) = glob(known, options) else {
                    return self.refuse("a LIKE pattern that ends in its escape character");
                };
                pattern = self.text(&glob)?;
                "GLOB"
            }
            (Dialect::Sqlite, LetterCase::Exact, None) => {
                pattern = self.computed_glob(pattern, escape)?;
                "GLOB"
            }
            (Dialect::Sqlite, ..) | (_, LetterCase::Exact, _) => "LIKE",
            (_, LetterCase::IgnoreAscii, _) if !escape.is_some_and(|c| c.is_ascii_alphabetic()) => {
                value = self.template(LOWER_ASCII, &[value])?;
                pattern = match known {
                    Some(known) => self.text(&known.to_ascii_lowercase())?,
                    None => self.template(LOWER_ASCII, &[pattern])?,
                };
                "LIKE"
            }
            (_, LetterCase::Ignore, _) => "ILIKE",
            _ => return self.refuse("a LIKE that ignores case and escapes with a letter"),
        };
        let mut sql = value.infix(&format!("{not}{operator}"), &pattern, Precedence::Comparison);
        let may_hold_backslash = known.is_none_or(|text| text.contains('\\'));
        let clause = match (self.dialect, escape) {
            _ if operator == "GLOB" => None,
            (Dialect::Postgres, Some('\\')) => None,
            (Dialect::Postgres, None) if may_hold_backslash => Some(String::new()),
            (_, escape) => escape.map(String::from),
        };
        if let Some(escape) = clause {
            sql.text += &format!(" ESCAPE {}", self.text(&escape)?);
        }
        Ok(sql)
    }

    /// Turns a `LIKE` pattern into a `GLOB` one while the query runs.
    fn computed_glob(&mut self, pattern: Sql, escape: Option<char>) -> Result<Sql> {
        let pair = |from: &str, to: &str| (from.to_owned(), to.to_owned());
        let mut steps = vec![pair("[", "[[]"), pair("*", "[*]"), pair("?", "[?]")];
        let wildcards = [pair("%", "*"), pair("_", "?")];
        match escape {
            None => steps.extend(wildcards),
            Some(escape) if "[]*?%_123".contains(escape) => {
                return self.refuse(format!("a computed LIKE pattern with the escape {escape:?}"));
            }
            Some(escape) => {
                // Escaped characters wait as `[1]` and so on, which the steps above cannot produce.
                let hidden = [(escape, "[1]"), ('%', "[2]"), ('_', "[3]")];
                steps.extend(hidden.map(|(c, mark)| pair(&format!("{escape}{c}"), mark)));
                steps.push(pair(&escape.to_string(), ""));
                steps.extend(wildcards);
                steps.extend(hidden.map(|(c, mark)| pair(mark, &c.to_string())));
            }
        }
        steps.iter().try_fold(pattern, |pattern, (from, to)| {
            Ok(Sql::call("replace", &[pattern, self.text(from)?, self.text(to)?]))
        })
    }
}

/// The `GLOB` pattern that matches the same texts. `None` if the pattern is malformed.
fn glob(pattern: &str, options: LikeOptions) -> Option<String> {
    let mut glob = String::new();
    let mut rest = pattern.chars();
    while let Some(next) = rest.next() {
        let is_escaped = Some(next) == options.escape;
        let letter = if is_escaped { rest.next()? } else { next };
        let cases =
            [letter.to_lowercase().exactly_one().ok(), letter.to_uppercase().exactly_one().ok()];
        let others = cases
            .into_iter()
            .flatten()
            .filter(|c| *c != letter && options.case == LetterCase::Ignore);
        let others: String = others.collect();
        match letter {
            '%' if !is_escaped => glob.push('*'),
            '_' if !is_escaped => glob.push('?'),
            _ if "*?[".contains(letter) || !others.is_empty() => {
                glob += &format!("[{letter}{others}]")
            }
            _ => glob.push(letter),
        }
    }
    Some(glob)
}
