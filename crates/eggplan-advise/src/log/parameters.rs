//! `pg_stat_statements` turns every constant into `$n`, also where SQL takes no parameter.

use itertools::Itertools;

use super::tokens::{Kind, is_one_of, tokens};

const TIME_TYPES: &[&str] = &["date", "time", "timestamp", "timestamptz", "interval"];
const UNITS: &[&str] = &["year", "month", "day", "hour", "minute", "second"];

/// The statement in a form that can be planned, and costs about the same.
pub(super) fn runnable(sql: &str) -> String {
    let sql = sql.trim().trim_end_matches(';').trim_end();
    let mut texts: Vec<_> = tokens(sql).map(|(_, token)| token.to_owned()).collect();
    let solid = tokens(sql).enumerate().filter(|(_, (kind, _))| *kind != Kind::Space);
    let edge = || std::iter::repeat_n((0, ""), 3);
    let solid: Vec<_> = edge().chain(solid.map(|(at, (_, it))| (at, it))).chain(edge()).collect();
    let is = |token: &str, word| is_one_of(token, &[word]);
    // The grouping keeps its constant, and the select list must agree with it.
    let unit = solid.iter().tuple_windows().find_map(|(name, _, unit)| {
        (is(name.1, "date_trunc") && unit.1.starts_with('\'')).then_some(unit.1)
    });
    for (operator, name, before, (at, token), after) in solid.iter().copied().tuple_windows() {
        if token.strip_prefix('$').is_none_or(|number| number.parse::<u32>().is_err()) {
            continue;
        }
        if is_one_of(before.1, TIME_TYPES) {
            texts[before.0..at].fill(String::new());
            texts[at] = format!("CAST({token} AS {})", before.1);
            if is_one_of(after.1, UNITS) {
                texts[after.0].clear();
            }
        } else if before.1 == "(" && is(name.1, "extract") {
            texts[at] = "year".into();
        } else if before.1 == "(" && is(name.1, "date_part") {
            texts[at] = "'year'".into();
        } else if before.1 == "(" && is(name.1, "date_trunc") {
            texts[at] = unit.unwrap_or("'day'").into();
        } else if operator.1 == "=" && is(name.1, "any") && after.1 == ")" {
            (texts[operator.0], texts[name.0]) = (" ".into(), "IN".into());
        }
    }
    texts.concat()
}
