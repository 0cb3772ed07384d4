//! `LIKE` on SQLite, whose own ignores the case of ASCII letters. `GLOB` heeds it.

use eggplan_ir::{Expr, LetterCase, LikeOptions, Value};
use itertools::Itertools;

use crate::print::sql::{Precedence, Sql};
use crate::print::{Printer, Result};

pub(super) fn like(
    p: &mut Printer,
    options: LikeOptions,
    [a, b]: [&Expr; 2],
    not: &str,
) -> Result<Sql> {
    let known = b.as_literal().and_then(Value::as_str);
    let escape = options.escape.filter(|escape| known.is_none_or(|text| text.contains(*escape)));
    let [value, pattern] = p.pair(a, b)?;
    let glob = match (options.case, known) {
        (LetterCase::Exact | LetterCase::Ignore, Some(known)) => match glob(known, options) {
            Some(glob) => p.text(&glob)?,
            None => return p.refuse("a LIKE pattern that ends in its escape character"),
        },
        (LetterCase::Exact, None) => computed_glob(p, pattern, escape)?,
        _ => {
            let like = value.infix(&format!("{not}LIKE"), &pattern, Precedence::Comparison);
            return p.with_escape(like, escape.map(String::from));
        }
    };
    Ok(value.infix(&format!("{not}GLOB"), &glob, Precedence::Comparison))
}

/// Turns a `LIKE` pattern into a `GLOB` one while the query runs.
fn computed_glob(p: &mut Printer, pattern: Sql, escape: Option<char>) -> Result<Sql> {
    let pair = |from: &str, to: &str| (from.to_owned(), to.to_owned());
    let mut steps = vec![pair("[", "[[]"), pair("*", "[*]"), pair("?", "[?]")];
    let wildcards = [pair("%", "*"), pair("_", "?")];
    match escape {
        None => steps.extend(wildcards),
        Some(escape) if "[]*?%_123".contains(escape) => {
            return p.refuse(format!("a computed LIKE pattern with the escape {escape:?}"));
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
        Ok(Sql::call("replace", &[pattern, p.text(from)?, p.text(to)?]))
    })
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
