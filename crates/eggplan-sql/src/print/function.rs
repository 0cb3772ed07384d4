//! Calls of scalar functions.

use eggplan_ir::{DataType, Expr, ScalarFunction, Value, Volatility};
use itertools::Itertools;

use super::cast::ROUND_TO_EVEN;
use super::sql::{self, Precedence, Sql, VOLATILE};
use super::{Printer, Result, decimal};
use crate::Dialect;

/// How an engine says one of PostgreSQL's functions.
enum Spelling {
    Same,
    Named(&'static str),
    /// See [`Printer::template`].
    Template(&'static str),
    Missing,
}
use Spelling::*;

impl Printer {
    pub(super) fn call(&mut self, function: &ScalarFunction, arguments: &[Expr]) -> Result<Sql> {
        let sql = match (function.builtin_name(), arguments) {
            (Some(name @ ("date_part" | "date_trunc")), [unit, moment]) => {
                self.by_unit(name, unit, moment)?
            }
            (Some(name), _) => self.builtin(name, arguments)?,
            (None, _) => self.opaque_call(function.name(), arguments)?,
        };
        Ok(if function.volatility() == Volatility::Volatile { sql.with(VOLATILE) } else { sql })
    }

    fn builtin(&mut self, name: &str, exprs: &[Expr]) -> Result<Sql> {
        let mut arguments = Vec::new();
        for (expr, mut sql) in exprs.iter().zip(self.operands(exprs, Self::typed_expr)?) {
            // Positions and counts are integers, and on DuckDB even `length` gives a bigint.
            let takes_int = matches!(
                name,
                "round"
                    | "trunc"
                    | "lpad"
                    | "rpad"
                    | "chr"
                    | "substring"
                    | "left"
                    | "right"
                    | "repeat"
                    | "split_part"
                    | "make_date"
            );
            let may_be_wide = match self.dialect {
                Dialect::Postgres => *expr.data_type() == DataType::Int64,
                Dialect::DuckDb => expr.data_type().is_integer() && expr.as_literal().is_none(),
                Dialect::Sqlite => false,
            };
            if takes_int && may_be_wide {
                sql = self.plain_cast(&sql, &DataType::Int32)?;
            }
            if name.starts_with("concat") && *expr.data_type() == DataType::Boolean {
                sql =
                    self.template("CASE {0} WHEN TRUE THEN 't' WHEN FALSE THEN 'f' END", &[sql])?;
            }
            arguments.push(sql);
        }
        let spelling = match (name, arguments.as_slice()) {
            ("||", [a, b])
                if self.is_sqlite() && exprs.iter().any(|e| *e.data_type() == DataType::Bytes) =>
            {
                return self.plain_cast(&a.infix(name, b, Precedence::Other), &DataType::Bytes);
            }
            ("||", [a, b]) => return Ok(concatenate(a, b)),
            ("&" | "|" | "<<" | ">>", [a, b]) => {
                return Ok(Sql::call("", &[a.infix(name, b, Precedence::Other)]));
            }
            ("round", [value, _])
                if self.is_sqlite()
                    && let Some(Value::Integer(places @ 0..100)) =
                        exprs.last().and_then(Expr::as_literal) =>
            {
                return self
                    .template(&decimal::rounding(*places as u32), std::slice::from_ref(value));
            }
            ("coalesce" | "greatest" | "least", [only]) => return Ok(only.clone()),
            ("concat" | "concat_ws" | "greatest" | "least", _) if self.is_sqlite() => {
                return self.skipping_nulls(name, &arguments);
            }
            ("current_date" | "localtime" | "localtimestamp", _) if !self.is_sqlite() => {
                return Ok(Sql::atom(name.to_uppercase()));
            }
            _ => match self.dialect {
                Dialect::Postgres => Same,
                Dialect::DuckDb => on_duckdb(name, exprs),
                Dialect::Sqlite => on_sqlite(name, exprs),
            },
        };
        match spelling {
            Same => Ok(Sql::call(name, &arguments)),
            Named(name) => Ok(Sql::call(name, &arguments)),
            Template(template) => self.template(template, &arguments),
            Missing => {
                let types = exprs.iter().map(Expr::data_type).format(", ");
                self.refuse(format!("the function {name}({types})"))
            }
        }
    }

    /// The functions of many arguments that ignore NULLs, on SQLite.
    fn skipping_nulls(&mut self, name: &str, arguments: &[Sql]) -> Result<Sql> {
        let places =
            |from: usize| (from..arguments.len()).map(|position| format!("{{{position}}}"));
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
                    return self
                        .refuse(format!("{name} of more than three values, one of them volatile"));
                }
                let misplaced =
                    if holds & (sql::AGGREGATE | sql::WINDOW) != 0 { sql::MISPLACED } else { 0 };
                return Ok(Sql::subquery(&query).with(holds | misplaced));
            }
        };
        self.template(&template, arguments)
    }
}

fn concatenate(a: &Sql, b: &Sql) -> Sql {
    let is_chain = a.precedence == Precedence::Other && !a.has(sql::COLLATE);
    let left = a.at(if is_chain { Precedence::Other } else { Precedence::Atom });
    Sql::new(format!("{left} || {}", b.at(Precedence::Atom)), Precedence::Other, a.holds | b.holds)
}

fn is_at_least(expr: &Expr, least: i64) -> bool {
    matches!(expr.as_literal(), Some(Value::Integer(n)) if *n >= least)
}

/// `substring` from a position before the first, which the other engines count from the end.
fn substring(arguments: &[Expr], on_sqlite: bool) -> Spelling {
    match arguments {
        [_, from, ..] if is_at_least(from, 1) => Named("substr"),
        [_, _] if on_sqlite => Template("substr({0}, max({1}, 1))"),
        _ if on_sqlite => Template("substr({0}, max({1}, 1), max({2} + min({1}, 1) - 1, 0))"),
        [_, _] => Template("substr({0}, CASE WHEN {1} < 1 THEN 1 ELSE {1} END)"),
        _ => Template(
            "substr({0}, CASE WHEN {1} < 1 THEN 1 ELSE {1} END, \
             CASE WHEN {1} + {2} < 1 THEN 0 WHEN {1} < 1 THEN {1} + {2} - 1 ELSE {2} END)",
        ),
    }
}

fn on_duckdb(name: &str, arguments: &[Expr]) -> Spelling {
    match (name, arguments) {
        ("round", [x]) if x.data_type().is_float() && !x.is_volatile() => Template(ROUND_TO_EVEN),
        ("substring", _) => substring(arguments, false),
        ("btrim", _) => match arguments {
            // Left to itself, DuckDB trims every kind of space.
            [_] => Template("trim({0}, ' ')"),
            _ => Named("trim"),
        },
        ("ltrim", [_]) => Template("ltrim({0}, ' ')"),
        ("rtrim", [_]) => Template("rtrim({0}, ' ')"),
        ("lpad", [_, _]) => Template("lpad({0}, {1}, ' ')"),
        ("rpad", [_, _]) => Template("rpad({0}, {1}, ' ')"),
        ("octet_length", [x]) if x.data_type().is_text() => Named("strlen"),
        ("split_part", _) => Template(
            "CASE WHEN {0} IS NULL OR {1} IS NULL OR {2} IS NULL THEN NULL \
             WHEN {1} <> '' THEN split_part({0}, {1}, {2}) WHEN abs({2}) = 1 THEN {0} ELSE '' END",
        ),
        ("regexp_like", _) => Named("regexp_matches"),
        ("initcap" | "to_char" | "to_date" | "clock_timestamp", _) | ("to_timestamp", [_, _]) => {
            Missing
        }
        _ => Same,
    }
}

fn on_sqlite(name: &str, arguments: &[Expr]) -> Spelling {
    match (name, arguments) {
        ("coalesce" | "nullif" | "abs" | "sign" | "lower" | "upper" | "length" | "replace", _)
        | ("ltrim" | "rtrim" | "ceil" | "floor" | "sqrt" | "exp" | "ln" | "power" | "pi", _)
        | ("sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "atan2" | "degrees" | "radians", _)
        | ("trunc", [_])
        | ("log", [_, _]) => Same,
        ("log", _) => Named("log10"),
        ("cbrt", _) => Template("(sign({0}) * power(abs({0}), 1.0 / 3))"),
        ("round", [x]) if x.data_type().is_float() && !x.is_volatile() => Template(ROUND_TO_EVEN),
        ("round", [_]) => Same,

        ("round", _) => Template("(round(round({0} * power(10, {1}), 6)) / power(10, {1}))"),
        ("trunc", _) => Template("(trunc(round({0} * power(10, {1}), 6)) / power(10, {1}))"),
        ("random", _) => Template("((random() & 9007199254740991) / 9007199254740992.0)"),
        ("substring", _) => substring(arguments, true),
        ("btrim", _) => Named("trim"),
        ("strpos", _) => Named("instr"),
        ("octet_length", _) => Template("length(CAST({0} AS BLOB))"),
        ("starts_with", _) => Template("(instr({0}, {1}) = 1)"),
        ("ascii", _) => Template("CASE WHEN {0} = '' THEN 0 ELSE unicode({0}) END"),
        ("chr", _) => Template("CASE WHEN {0} > 0 THEN char({0}) END"),
        ("left", [_, n]) if is_at_least(n, 0) => Template("substr({0}, 1, {1})"),
        ("left", _) => Template(
            "substr({0}, 1, CASE WHEN {1} < 0 THEN max(length({0}) + {1}, 0) ELSE {1} END)",
        ),
        ("right", [_, n]) if is_at_least(n, 1) => Template("substr({0}, 0 - {1})"),
        ("right", _) => Template(
            "substr({0}, CASE WHEN {1} < 0 THEN 1 - {1} ELSE max(length({0}) - {1}, 0) + 1 END)",
        ),
        ("repeat", _) => Template(
            "CASE WHEN {1} IS NOT NULL THEN replace(hex(zeroblob({1})), '00', {0}) || substr({0}, 1, 0) END",
        ),
        ("lpad", [_, _]) => Template(
            "(substr(replace(hex(zeroblob({1})), '00', ' '), 1, max({1} - length({0}), 0)) || substr({0}, 1, max({1}, 0)))",
        ),
        ("lpad", _) => Template(
            "(substr(replace(hex(zeroblob({1})), '00', {2}), 1, max({1} - length({0}), 0)) || substr({0}, 1, max({1}, 0)))",
        ),
        ("rpad", [_, _]) => {
            Template("substr({0} || replace(hex(zeroblob({1})), '00', ' '), 1, max({1}, 0))")
        }
        ("rpad", _) => {
            Template("substr({0} || replace(hex(zeroblob({1})), '00', {2}), 1, max({1}, 0))")
        }
        ("make_date", _) => Template(
            "CASE WHEN {0} + {1} + {2} IS NOT NULL THEN printf('%04d-%02d-%02d', {0}, {1}, {2}) END",
        ),
        ("current_date", _) => Template("date('now')"),
        ("localtime", _) => Template("time('now')"),
        ("now" | "localtimestamp" | "clock_timestamp", _) => Template("datetime('now')"),
        _ => Missing,
    }
}
