//! PostgreSQL's functions on a stock SQLite.

use eggplan_ir::{DataType, Expr, ExprKind};
use itertools::Itertools;

use super::{Sqlite, datetime};
use crate::dialect::{Writer, floats, text};
use crate::print::function::{is_at_least, standard, unit};
use crate::print::sql::{self, Sql, VOLATILE};
use crate::print::{Printer, Result};

pub(super) fn call(p: &mut Printer, name: &str, exprs: &[Expr]) -> Result<Sql> {
    let mut arguments = p.arguments(name, exprs, |_| false)?;
    let template = match (name, exprs) {
        ("||", _) if exprs.iter().any(|e| *e.data_type() == DataType::Bytes) => {
            return p.plain_cast(&standard(name, &arguments), &DataType::Bytes);
        }
        // PostgreSQL takes the count modulo the width, and lets bits fall off the left end.
        ("<<", [x, _]) if *x.data_type() == DataType::Int32 => "(({0} << ({1} & 31) << 32) >> 32)",
        ("<<", [x, _]) if *x.data_type() == DataType::Int16 => "(({0} << ({1} & 31) << 48) >> 48)",
        (">>", [x, _]) if matches!(x.data_type(), DataType::Int16 | DataType::Int32) => {
            "({0} >> ({1} & 31))"
        }
        ("<<" | ">>", _) => &format!("({{0}} {name} ({{1}} & 63))"),
        ("power", [x, n]) if let Some(exact) = floats::power(p, x, n) => {
            return p.template(&exact, &arguments);
        }
        ("round", [x]) if x.data_type().is_float() && !x.is_volatile() => floats::ROUND_TO_EVEN,
        ("||" | "&" | "|" | "coalesce" | "nullif" | "abs" | "sign" | "pi", _)
        | ("lower" | "upper" | "length" | "replace" | "ltrim" | "rtrim" | "ceil" | "floor", _)
        | ("sqrt" | "exp" | "ln" | "power" | "degrees" | "radians", _)
        | ("sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "atan2", _)
        | ("round" | "trunc" | "greatest" | "least", [_])
        | ("log", [_, _]) => return Ok(standard(name, &arguments)),
        ("round" | "trunc", [_, places]) => &floats::to_places(name, places),
        ("concat" | "concat_ws" | "greatest" | "least", _) => {
            return skipping_nulls(p, name, &arguments);
        }
        ("log", _) => "log10({0})",
        ("cbrt", _) => "(sign({0}) * power(abs({0}), 1.0 / 3))",
        ("random", _) => "((random() & 9007199254740991) / 9007199254740992.0)",
        ("substring", [_, from, ..]) if is_at_least(from, 1) => {
            return Ok(Sql::call("substr", &arguments));
        }
        // It would count a position before the first from the end.
        ("substring", [_, _]) => "substr({0}, max({1}, 1))",
        ("substring", _) => "substr({0}, max({1}, 1), max({2} + min({1}, 1) - 1, 0))",
        ("btrim", _) => return Ok(Sql::call("trim", &arguments)),
        ("strpos", _) => return Ok(Sql::call("instr", &arguments)),
        ("octet_length", _) => "length(CAST({0} AS BLOB))",
        ("starts_with", _) => "(instr({0}, {1}) = 1)",
        ("ascii", _) => "CASE WHEN {0} = '' THEN 0 ELSE unicode({0}) END",
        ("chr", _) => "CASE WHEN {0} > 0 THEN char({0}) END",
        ("left", [_, n]) if is_at_least(n, 0) => "substr({0}, 1, {1})",
        ("left", _) => {
            "substr({0}, 1, CASE WHEN {1} < 0 THEN max(length({0}) + {1}, 0) ELSE {1} END)"
        }
        ("right", [_, n]) if is_at_least(n, 1) => "substr({0}, 0 - {1})",
        ("right", _) => {
            "substr({0}, CASE WHEN {1} < 0 THEN 1 - {1} ELSE max(length({0}) - {1}, 0) + 1 END)"
        }
        ("repeat", _) => {
            "CASE WHEN {1} IS NOT NULL THEN replace(hex(zeroblob({1})), '00', {0}) || substr({0}, 1, 0) END"
        }
        ("lpad", [_, _]) => {
            "(substr(replace(hex(zeroblob({1})), '00', ' '), 1, max({1} - length({0}), 0)) || substr({0}, 1, max({1}, 0)))"
        }
        ("lpad", _) => {
            "(substr(replace(hex(zeroblob({1})), '00', {2}), 1, max({1} - length({0}), 0)) || substr({0}, 1, max({1}, 0)))"
        }
        ("rpad", [_, _]) => "substr({0} || replace(hex(zeroblob({1})), '00', ' '), 1, max({1}, 0))",
        ("rpad", _) => "substr({0} || replace(hex(zeroblob({1})), '00', {2}), 1, max({1}, 0))",
        ("make_date", _) => {
            "CASE WHEN {0} + {1} + {2} IS NOT NULL THEN printf('%04d-%02d-%02d', {0}, {1}, {2}) END"
        }
        ("current_date", _) => "date('now')",
        ("localtime", _) => "time('now')",
        ("now" | "localtimestamp" | "clock_timestamp", _) => "datetime('now')",
        ("date_part", [field, moment])
            if *moment.data_type() != DataType::Interval
                && let Some(template) =
                    unit(field).and_then(|unit| datetime::part(unit, moment.data_type())) =>
        {
            return p.template(&template, &arguments);
        }
        ("date_trunc", [field, moment])
            if !matches!(moment.data_type(), DataType::Time | DataType::Interval)
                && let Some(template) = unit(field).and_then(datetime::start) =>
        {
            template
        }
        ("to_char", _)
            if let Some(format) =
                text::strftime_format(exprs).filter(|format| is_numeric(format)) =>
        {
            arguments.splice(1.., [p.text(&format)?]);
            "strftime({1}, substr({0}, 1, 19))"
        }
        _ => return p.refuse_call(name, exprs),
    };
    p.template(template, &arguments)
}

/// The stretches of Unicode beyond Latin-1 in which letters have case, for `GLOB`.
const CASED: &str = "\u{100}-\u{587}\u{10a0}-\u{10ff}\u{13a0}-\u{13fd}\u{1c80}-\u{1ffc}\u{2126}-\u{2184}\
    \u{24b6}-\u{24e9}\u{2c00}-\u{2d2d}\u{a640}-\u{abbf}\u{fb00}-\u{fb17}\u{ff21}-\u{ff5a}\u{10400}-\u{1e943}";

/// `upper` or `lower`. SQLite's change only ASCII, so any other letter that may have to change raises
/// an error. The key of an index stays as it is, or the index would not be used.
pub(super) fn checked_case(p: &mut Printer, expr: &Expr) -> Result<Option<Sql>> {
    let ExprKind::Call(function, arguments) = expr.kind() else { return Ok(None) };
    let (name, latin, value) = match (function.builtin_name(), &arguments[..]) {
        (Some("lower"), [value]) => ("lower", "À-ÖØ-Þ", value),
        (Some("upper"), [value]) => ("upper", "µß-öø-ÿ", value),
        _ => return Ok(None),
    };
    if p.indexed.contains(expr) {
        return Ok(None);
    }
    let error = Sqlite::Stock.error(&format!("'SQLite has no {name} beyond ASCII'"));
    let template =
        format!("CASE WHEN {{0}} GLOB '*[{latin}{CASED}]*' THEN {error} ELSE {name}({{0}}) END");
    let value = p.expr(value)?;
    p.template(&template, &[value]).map(Some)
}

/// Whether it has only the fields that every version's `strftime` knows.
fn is_numeric(format: &str) -> bool {
    format.split('%').skip(1).all(|field| field.starts_with(['Y', 'm', 'd', 'j', 'H', 'M', 'S']))
}

/// The functions of many arguments that ignore NULLs.
fn skipping_nulls(p: &mut Printer, name: &str, arguments: &[Sql]) -> Result<Sql> {
    let places = |from: usize| (from..arguments.len()).map(|position| format!("{{{position}}}"));
    let extreme = if name == "greatest" { "max" } else { "min" };
    let template = match name {
        "concat" => {
            format!("({})", places(0).map(|x| format!("coalesce({x}, '')")).join(" || "))
        }
        "concat_ws" => {
            let parts = places(1).map(|x| format!("coalesce({{0}} || {x}, '')")).join(" || ");
            format!("substr({parts}, length({{0}}) + 1)")
        }
        _ if arguments.len() <= 3 => {
            let starting_at = |first| places(first).chain(places(0).take(first)).join(", ");
            let candidates =
                (0..arguments.len()).map(|first| format!("coalesce({})", starting_at(first)));
            format!("{extreme}({})", candidates.format(", "))
        }
        _ => {
            let rows = arguments.iter().map(|argument| format!("SELECT {argument} AS x"));
            let query = format!("SELECT {extreme}(x) FROM ({})", rows.format(" UNION ALL "));
            let holds = sql::holds(arguments);
            if holds & VOLATILE != 0 {
                return p.refuse(format!("{name} of more than three values, one of them volatile"));
            }
            let misplaced =
                if holds & (sql::AGGREGATE | sql::WINDOW) != 0 { sql::MISPLACED } else { 0 };
            return Ok(Sql::subquery(&query).with(holds | misplaced));
        }
    };
    p.template(&template, arguments)
}
