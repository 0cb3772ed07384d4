//! PostgreSQL's functions on DuckDB.

use eggplan_ir::{DataType, Expr};

use super::cast::is_float;
use crate::dialect::regex::{self, Words};
use crate::dialect::{floats, text};
use crate::print::function::{is_at_least, standard, unit};
use crate::print::sql::Sql;
use crate::print::{Printer, Result};

pub(super) fn call(p: &mut Printer, name: &str, exprs: &[Expr]) -> Result<Sql> {
    // Even `length` gives a bigint here.
    let is_wide = |count: &Expr| count.data_type().is_integer() && count.as_literal().is_none();
    let mut arguments = p.arguments(name, exprs, is_wide)?;
    let template = match (name, exprs) {
        ("round", [x]) if x.data_type().is_float() && !x.is_volatile() => floats::ROUND_TO_EVEN,
        ("round" | "trunc", [x, places]) if is_float(p, x) || places.as_literal().is_none() => {
            &floats::to_places(name, places)
        }
        ("power", [x, n]) if let Some(exact) = floats::power(p, x, n) => {
            return p.template(&exact, &arguments);
        }
        ("<<" | ">>", [x, _]) => &shift(name, x.data_type()),
        ("substring", [_, from, ..]) if is_at_least(from, 1) => {
            return Ok(Sql::call("substr", &arguments));
        }
        // It would count a position before the first from the end.
        ("substring", [_, _]) => "substr({0}, CASE WHEN {1} < 1 THEN 1 ELSE {1} END)",
        ("substring", _) => {
            "substr({0}, CASE WHEN {1} < 1 THEN 1 ELSE {1} END, \
             CASE WHEN {1} + {2} < 1 THEN 0 WHEN {1} < 1 THEN {1} + {2} - 1 ELSE {2} END)"
        }
        // Left to itself, it trims every kind of space.
        ("btrim", [_]) => "trim({0}, ' ')",
        ("btrim", _) => "trim({0}, {1})",
        ("ltrim" | "rtrim", [_]) => &format!("{name}({{0}}, ' ')"),
        ("lpad" | "rpad", [_, _]) => &format!("{name}({{0}}, {{1}}, ' ')"),
        ("lpad" | "rpad", [_, _, fill])
            if fill.as_literal().is_none_or(|fill| fill.as_str() == Some("")) =>
        {
            &format!(
                "CASE WHEN {{2}} = '' THEN left({{0}}, CASE WHEN {{1}} < 0 THEN 0 ELSE {{1}} END) ELSE {name}({{0}}, {{1}}, {{2}}) END"
            )
        }
        ("octet_length", [x]) if x.data_type().is_text() => "strlen({0})",
        ("split_part", _) => {
            "CASE WHEN {0} IS NULL OR {1} IS NULL OR {2} IS NULL THEN NULL \
             WHEN {1} <> '' THEN split_part({0}, {1}, {2}) WHEN abs({2}) = 1 THEN {0} ELSE '' END"
        }
        // Its own keeps an accent with its letter.
        ("reverse", _) => "array_to_string(list_reverse(string_split({0}, '')), '')",
        ("upper", _) => "upper(replace({0}, 'ß', 'SS'))",
        ("lower", _) => "lower(replace({0}, 'İ', 'i\u{307}'))",
        ("initcap", _) => {
            arguments.push(Sql::atom(r"'[\pL\pN]+|[^\pL\pN]+'"));
            "array_to_string(list_transform(regexp_extract_all({0}, {1}), \
             lambda word: upper(word[1]) || lower(word[2:])), '')"
        }
        ("regexp_like" | "regexp_replace", [_, rest @ ..]) => {
            let replaces = name == "regexp_replace";
            let regex =
                regex::translate(replaces, rest, Words::Ascii).or_else(|what| p.refuse(what))?;
            arguments.splice(1.., [p.text(&regex.pattern)?, p.text(&regex.replacement)?]);
            match (replaces, regex.global) {
                (false, _) => "regexp_matches({0}, {1})",
                (true, false) => "regexp_replace({0}, {1}, {2})",
                (true, true) => "regexp_replace({0}, {1}, {2}, 'g')",
            }
        }
        ("to_char", _) if let Some(format) = text::strftime_format(exprs) => {
            arguments.splice(1.., [p.text(&format)?]);
            "strftime({0}, {1})"
        }
        ("to_date", _) if let Some(format) = text::strptime_format(exprs) => {
            arguments.splice(1.., [p.text(&format)?]);
            "CAST(strptime({0}, {1}) AS DATE)"
        }
        ("date_part", [field, moment]) if let Some(unit) = unit(field) => {
            part(unit, moment.data_type())
        }
        ("date_trunc", [field, moment])
            if let Some(template) = start(unit(field), moment.data_type()) =>
        {
            template
        }
        ("date_part" | "date_trunc" | "to_char" | "to_date" | "clock_timestamp", _)
        | ("to_timestamp", [_, _]) => return p.refuse_call(name, exprs),
        _ => return Ok(standard(name, &arguments)),
    };
    p.template(template, &arguments)
}

/// `substring(text FROM pattern)`.
pub(super) fn search(p: &mut Printer, value: &Expr, pattern: &Expr) -> Result<Sql> {
    let regex = regex::search(pattern, Words::Ascii).or_else(|what| p.refuse(what))?;
    let arguments = [p.typed_expr(value)?, p.text(&regex.pattern)?];
    let group = usize::from(regex.has_group);
    p.template(&format!("regexp_extract_all({{0}}, {{1}}, {group})[1]"), &arguments)
}

/// PostgreSQL takes the count modulo the width, and lets bits fall off the left end.
fn shift(operator: &str, data_type: &DataType) -> String {
    let (bits, name) = match data_type {
        DataType::Int16 => (16, "SMALLINT"),
        DataType::Int32 => (32, "INTEGER"),
        _ => (64, "BIGINT"),
    };
    let (count, half) = (format!("({{1}} & {})", bits.max(32) - 1), 1_u128 << (bits - 1));
    match operator {
        ">>" => format!("CAST(CAST({{0}} AS BIGINT) >> {count} AS {name})"),
        _ => {
            let product = format!("{{0}} * (CAST(1 AS HUGEINT) << {count})");
            format!("CAST((({product} + {half}) & {}) - {half} AS {name})", 2 * half - 1)
        }
    }
}

fn part(unit: &str, data_type: &DataType) -> &'static str {
    match (unit, data_type) {
        // It would drop the fraction.
        ("second", _) => "(date_part('microseconds', {1}) * 0.000001)",
        ("millisecond" | "milliseconds", _) => "(date_part('microseconds', {1}) * 0.001)",
        ("epoch", DataType::Timestamp) => "(epoch_us({1}) * 0.000001)",
        ("epoch", DataType::Interval | DataType::Time) => "CAST(epoch({1}) AS NUMERIC(24, 6))",
        _ => "date_part({0}, {1})",
    }
}

fn start(unit: Option<&str>, data_type: &DataType) -> Option<&'static str> {
    Some(match (unit?, data_type) {
        // A century starts with its year 1.
        ("century", DataType::Timestamp) => {
            "make_timestamp((year({1}) - 1) // 100 * 100 + 1, 1, 1, 0, 0, 0)"
        }
        ("millennium", DataType::Timestamp) => {
            "make_timestamp((year({1}) - 1) // 1000 * 1000 + 1, 1, 1, 0, 0, 0)"
        }
        ("century" | "millennium", _) => return None,
        (_, DataType::Timestamp) => "CAST(date_trunc({0}, {1}) AS TIMESTAMP)",
        _ => "date_trunc({0}, {1})",
    })
}
