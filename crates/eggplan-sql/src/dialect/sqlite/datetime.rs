//! Dates and times on a stock SQLite, which holds them as ISO text:
//! `YYYY-MM-DD`, `HH:MM:SS[.fraction]`, or both.

use eggplan_ir::{ArithmeticOp, DataType, Expr, ExprKind, Interval, Value};

use crate::print::sql::{Precedence, Sql};
use crate::print::{Printer, Result};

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

/// Arithmetic on dates, times and intervals, if that is what these operands are.
pub(super) fn arithmetic(
    p: &mut Printer,
    op: ArithmeticOp,
    [a, b]: [&Expr; 2],
) -> Result<Option<Sql>> {
    use ArithmeticOp::{Add, Subtract};
    use DataType::*;
    let (a, b) = match (op, b.data_type()) {
        (Add, Date | Timestamp) => (b, a),
        (Add, Time) if *a.data_type() == Interval => (b, a),
        _ => (a, b),
    };
    let template = match (op, a.data_type(), b.data_type()) {
        (_, Other(_), _) | (_, _, Other(_)) => return Ok(None),
        (Add | Subtract, Date | Timestamp | Time, Interval) => {
            return shifted(p, a, b, if op == Add { 1 } else { -1 }).map(Some);
        }
        (Add, Date, Int16 | Int32 | Int64) => "date({0}, {1} || ' days')",
        (Subtract, Date, Int16 | Int32 | Int64) => "date({0}, (0 - {1}) || ' days')",
        (Subtract, Date, Date) => "CAST(julianday({0}) - julianday({1}) AS INTEGER)",
        (Add, Date, Time) => "({0} || ' ' || {1})",
        (_, x, y)
            if [x, y].iter().any(|each| matches!(each, Date | Time | Timestamp | Interval)) =>
        {
            return p.refuse(format!("{x} {} {y}", op.symbol()));
        }
        _ => return Ok(None),
    };
    let operands = p.exprs([a, b])?;
    p.template(template, &operands).map(Some)
}

/// `moment` plus or minus an interval.
fn shifted(p: &mut Printer, moment: &Expr, interval: &Expr, sign: i64) -> Result<Sql> {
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
        Some(Value::Interval(interval)) if factor.is_none_or(|n| n.data_type().is_integer()) => {
            *interval
        }
        _ => {
            return p.refuse("an interval that is not a constant or a whole multiple of one");
        }
    };
    if interval.microseconds % MICROSECONDS != 0 {
        return p.refuse("an interval with a fraction of a second");
    }
    let shift = Shift { interval, sign, factor: factor.map(|n| p.expr(n)).transpose()? };
    let seconds = shift.modifier(interval.microseconds / MICROSECONDS, 0, "seconds");
    let mut sql = p.expr(moment)?;
    if *moment.data_type() == DataType::Time {
        return p.template("(time(substr({0}, 1, 8), {1}) || substr({0}, 9))", &[sql, seconds]);
    }
    if interval.months != 0 {
        // SQLite carries 31 January over into March, so the month's last day is the limit.
        let [months, next] =
            [0, 1].map(|extra| shift.modifier(shift.interval.months.into(), extra, "months"));
        let template =
            "(min(date({0}, {1}), date({0}, 'start of month', {2}, '-1 day')) || substr({0}, 11))";
        sql = p.template(template, &[sql, months, next])?;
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
    p.template(&template, &[sql, days, seconds])
}

/// A template that gives the field `unit` of `{1}`.
pub(super) fn part(unit: &str, data_type: &DataType) -> Option<String> {
    // It would round 59.9999 seconds up, perhaps into the next year.
    let whole = match data_type {
        DataType::Date => "{1}",
        DataType::Time => "substr({1}, 1, 8)",
        _ => "substr({1}, 1, 19)",
    };
    let field = |format: char| format!("CAST(strftime('%{format}', {whole}) AS INTEGER)");
    // A week belongs to the year of its Thursday.
    let of_thursday = |format: char| {
        format!("CAST(strftime('%{format}', {whole}, '-3 days', 'weekday 4') AS INTEGER)")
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

/// A template that gives the start of the `unit` in which the timestamp `{1}` lies.
pub(super) fn start(unit: &str) -> Option<&'static str> {
    Some(match unit {
        "millennium" => {
            "(substr((substr({1}, 1, 4) - 1) / 1000 * 1000 + 10001, 2) || '-01-01 00:00:00')"
        }
        "century" => {
            "(substr((substr({1}, 1, 4) - 1) / 100 * 100 + 10001, 2) || '-01-01 00:00:00')"
        }
        "decade" => "(substr({1}, 1, 3) || '0-01-01 00:00:00')",
        "year" => "(substr({1}, 1, 4) || '-01-01 00:00:00')",
        "quarter" => {
            "datetime(substr({1}, 1, 7) || '-01', ((1 - substr({1}, 6, 2)) % 3) || ' months')"
        }
        "month" => "(substr({1}, 1, 7) || '-01 00:00:00')",
        "week" => "datetime(substr({1}, 1, 10), '-6 days', 'weekday 1')",
        "day" => "(substr({1}, 1, 10) || ' 00:00:00')",
        "hour" => "(substr({1}, 1, 13) || ':00:00')",
        "minute" => "(substr({1}, 1, 16) || ':00')",
        "second" => "substr({1}, 1, 19)",
        "millisecond" => "(substr({1}, 1, 19) || rtrim(substr({1}, 20, 4), '.0'))",
        "microsecond" => "({1})",
        _ => return None,
    })
}
