//! Dates and times. SQLite holds them as ISO text: `YYYY-MM-DD`, `HH:MM:SS[.fraction]`, or both.

use eggplan_ir::{ArithmeticOp, DataType, Expr, ExprKind, Interval, Value};

use super::sql::{Precedence, Sql};
use super::{Printer, Result};
use crate::Dialect;

const MICROSECONDS: i64 = 1_000_000;

/// A constant interval, perhaps times a whole number that is not constant.
struct Shift {
    interval: Interval,
    sign: i64,
    factor: Option<Sql>,
}

impl Shift {
    /// A modifier for SQLite's date functions, of `count` times the factor, and then `extra`, units.
    fn modifier(&self, count: i64, extra: i64, unit: &str) -> Sql {
        let count = count * self.sign;
        let Some(factor) = &self.factor else {
            return Sql::atom(format!("'{:+} {unit}'", count + extra));
        };
        let extra = if extra == 0 { String::new() } else { format!(" + {extra}") };
        let text = format!("({count} * {}{extra}) || ' {unit}'", factor.at(Precedence::Sign));
        Sql::new(text, Precedence::Other, factor.holds)
    }
}

impl Printer {
    /// Arithmetic on dates, times and intervals, unless the plain operator will do.
    pub(super) fn temporal_arithmetic(
        &mut self,
        op: ArithmeticOp,
        a: &Expr,
        b: &Expr,
    ) -> Result<Option<Sql>> {
        use ArithmeticOp::{Add, Subtract};
        use DataType::*;
        let (a, b) = match (op, b.data_type()) {
            (Add, Date | Timestamp) => (b, a),
            (Add, Time) if *a.data_type() == Interval => (b, a),
            _ => (a, b),
        };
        let template = match (self.dialect, op, a.data_type(), b.data_type()) {
            (Dialect::Postgres | Dialect::DuckDb, Add | Subtract, Date, Int16 | Int32 | Int64) => {
                // Neither adds a bigint, which on DuckDB is what many integer functions give.
                if b.as_column().is_some() && *b.data_type() != Int64 || b.as_literal().is_some() {
                    return Ok(None);
                }
                &format!("({{0}} {} CAST({{1}} AS INTEGER))", op.symbol())
            }
            (Dialect::DuckDb, Subtract, Date, Date) => "CAST({0} - {1} AS INTEGER)",
            (Dialect::DuckDb, Subtract, Time, Time) => {
                "(DATE '2000-01-01' + {0} - (DATE '2000-01-01' + {1}))"
            }
            (Dialect::Postgres | Dialect::DuckDb, ..)
            | (_, _, Other(_), _)
            | (_, _, _, Other(_)) => {
                return Ok(None);
            }
            (_, Add | Subtract, Date | Timestamp | Time, Interval) => {
                return self.shifted(a, b, if op == Add { 1 } else { -1 }).map(Some);
            }
            (_, Add, Date, Int16 | Int32 | Int64) => "date({0}, {1} || ' days')",
            (_, Subtract, Date, Int16 | Int32 | Int64) => "date({0}, (0 - {1}) || ' days')",
            (_, Subtract, Date, Date) => "CAST(julianday({0}) - julianday({1}) AS INTEGER)",
            (_, Add, Date, Time) => "({0} || ' ' || {1})",
            (_, _, a, b) => return self.refuse(format!("{a} {} {b}", op.symbol())),
        };
        let operands = self.exprs([a, b])?;
        self.template(template, &operands).map(Some)
    }

    /// `moment` plus or minus an interval, on SQLite.
    fn shifted(&mut self, moment: &Expr, interval: &Expr, sign: i64) -> Result<Sql> {
        let (constant, factor) = match interval.kind() {
            ExprKind::Arithmetic(ArithmeticOp::Multiply, a, b) if a.data_type().is_number() => {
                (b, Some(a))
            }
            ExprKind::Arithmetic(ArithmeticOp::Multiply, a, b) => (a, Some(b)),
            _ => (interval, None),
        };
        let factor = factor.map(|factor| match factor.kind() {
            ExprKind::Cast(whole) if factor.data_type().is_float() => whole,
            _ => factor,
        });
        let interval = match constant.as_literal() {
            Some(Value::Null) => return Ok(Sql::atom("NULL")),
            Some(Value::Interval(interval))
                if factor.is_none_or(|n| n.data_type().is_integer()) =>
            {
                *interval
            }
            _ => {
                return self
                    .refuse("an interval that is not a constant or a whole multiple of one");
            }
        };
        if interval.microseconds % MICROSECONDS != 0 {
            return self.refuse("an interval with a fraction of a second");
        }
        let shift = Shift { interval, sign, factor: factor.map(|n| self.expr(n)).transpose()? };
        let seconds = shift.modifier(interval.microseconds / MICROSECONDS, 0, "seconds");
        let mut sql = self.expr(moment)?;
        if *moment.data_type() == DataType::Time {
            return self
                .template("(time(substr({0}, 1, 8), {1}) || substr({0}, 9))", &[sql, seconds]);
        }
        if interval.months != 0 {
            // SQLite carries 31 January over into March, so the month's last day is the limit.
            let [months, next] =
                [0, 1].map(|extra| shift.modifier(shift.interval.months.into(), extra, "months"));
            let template = "(min(date({0}, {1}), date({0}, 'start of month', {2}, '-1 day')) || substr({0}, 11))";
            sql = self.template(template, &[sql, months, next])?;
        }
        let days = shift.modifier(interval.days.into(), 0, "days");
        let modifiers = match (interval.days, interval.microseconds) {
            (0, 0) if interval.months != 0 => "",
            (_, 0) => ", {1}",
            (0, _) => ", {2}",
            _ => ", {1}, {2}",
        };
        let template = match moment.data_type() {
            DataType::Date => format!("datetime({{0}}{modifiers})"),
            _ if modifiers.is_empty() => return Ok(sql),
            _ => format!("(datetime(substr({{0}}, 1, 19){modifiers}) || substr({{0}}, 20))"),
        };
        self.template(&template, &[sql, days, seconds])
    }

    /// `date_part` or `date_trunc`.
    pub(super) fn by_unit(&mut self, function: &str, unit: &Expr, moment: &Expr) -> Result<Sql> {
        let known =
            unit.as_literal().and_then(Value::as_str).filter(|unit| super::names::is_word(unit));
        let is_part = function == "date_part";
        let data_type = moment.data_type();
        let template = match (self.dialect, known) {
            (Dialect::Postgres, Some(unit)) if is_part => {
                Some(format!("EXTRACT({unit} FROM {{1}})"))
            }
            (Dialect::Postgres, None) if is_part => {
                Some("CAST(date_part({0}, {1}) AS NUMERIC)".to_owned())
            }
            (Dialect::Postgres, _) => Some("date_trunc({0}, {1})".to_owned()),
            (Dialect::DuckDb, Some(unit)) if is_part => {
                Some(duckdb_part(unit, data_type).to_owned())
            }
            (Dialect::DuckDb, Some("century" | "millennium")) => None,
            (Dialect::DuckDb, Some(_)) if *data_type == DataType::Timestamp => {
                Some("CAST(date_trunc({0}, {1}) AS TIMESTAMP)".to_owned())
            }
            (Dialect::DuckDb, Some(_)) => Some("date_trunc({0}, {1})".to_owned()),
            (Dialect::Sqlite, _) if *data_type == DataType::Interval => None,
            (Dialect::Sqlite, Some(unit)) if is_part => sqlite_part(unit, data_type),
            (Dialect::Sqlite, Some(unit)) if *data_type != DataType::Time => {
                sqlite_start(unit).map(str::to_owned)
            }
            _ => None,
        };
        let Some(template) = template else {
            let unit = known.unwrap_or("a computed unit");
            return self.refuse(format!("{function} of a value of type {data_type} by {unit}"));
        };
        let arguments = [self.expr(unit)?, self.typed_expr(moment)?];
        self.template(&template, &arguments)
    }
}

fn duckdb_part(unit: &str, data_type: &DataType) -> &'static str {
    match unit {
        // DuckDB drops the fraction.
        "second" => "(date_part('microseconds', {1}) * 0.000001)",
        "millisecond" | "milliseconds" => "(date_part('microseconds', {1}) * 0.001)",
        "epoch" if *data_type == DataType::Interval => "epoch({1})",
        _ => "date_part({0}, {1})",
    }
}

fn sqlite_part(unit: &str, data_type: &DataType) -> Option<String> {
    let field = |format: char| format!("CAST(strftime('%{format}', {{1}}) AS INTEGER)");
    // A week belongs to the year of its Thursday.
    let of_thursday = |format: char| {
        format!("CAST(strftime('%{format}', {{1}}, '-3 days', 'weekday 4') AS INTEGER)")
    };
    let seconds = match data_type {
        DataType::Time => "CAST(substr({1}, 7) AS REAL)",
        _ => "CAST(substr({1}, 18) AS REAL)",
    };
    Some(match unit {
        "year" => field('Y'),
        "month" => field('m'),
        "day" => field('d'),
        "hour" => field('H'),
        "minute" => field('M'),
        "dow" => field('w'),
        "doy" => field('j'),
        "isodow" => format!("(({} + 6) % 7 + 1)", field('w')),
        "quarter" => format!("(({} + 2) / 3)", field('m')),
        "decade" => format!("({} / 10)", field('Y')),
        "century" => format!("(({} + 99) / 100)", field('Y')),
        "millennium" => format!("(({} + 999) / 1000)", field('Y')),
        "week" => format!("(({} + 6) / 7)", of_thursday('j')),
        "isoyear" => of_thursday('Y'),
        "second" => seconds.to_owned(),
        "millisecond" | "milliseconds" => format!("round({seconds} * 1000, 3)"),
        "microsecond" | "microseconds" => format!("round({seconds} * 1000000)"),
        "epoch" if *data_type == DataType::Time => {
            format!("({} * 3600 + {} * 60 + {seconds})", field('H'), field('M'))
        }
        "epoch" => format!("(CAST(strftime('%s', substr({{1}}, 1, 16)) AS INTEGER) + {seconds})"),
        _ => return None,
    })
}

fn sqlite_start(unit: &str) -> Option<&'static str> {
    Some(match unit {
        "decade" => "(substr({1}, 1, 3) || '0-01-01 00:00:00')",
        "year" => "datetime({1}, 'start of year')",
        "quarter" => {
            "datetime({1}, 'start of month', ((1 - strftime('%m', {1})) % 3) || ' months')"
        }
        "month" => "datetime({1}, 'start of month')",
        "week" => "datetime({1}, 'start of day', '-6 days', 'weekday 1')",
        "day" => "datetime({1}, 'start of day')",
        "hour" => "strftime('%Y-%m-%d %H:00:00', {1})",
        "minute" => "strftime('%Y-%m-%d %H:%M:00', {1})",
        "second" => "datetime(substr({1}, 1, 19))",
        _ => return None,
    })
}
