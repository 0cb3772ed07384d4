//! Answers questions about a moment from its truncation.
//!
//! ```text
//! date_trunc('month', t)   from   date_trunc('day', t)
//! t >= '2024-03-01'        from   date_trunc('month', t)
//! ```
//!
//! Valid because the answer is the same throughout each stored period. So weeks give no months, and
//! `t <= '2024-03-01'`, which takes one instant of March, cannot be had from months.

use chrono::{Datelike, NaiveDateTime, NaiveTime};

use crate::ir::{CompareOp, DataType, Expr, ExprKind, Functions, Value};
use crate::prove::without_exact_casts;

/// Runs of units in which each period lies within one period of every later unit.
const NESTINGS: [&[&str]; 3] = [
    &["millisecond", "second", "minute", "hour", "day", "month", "quarter", "year", "decade"],
    &[
        "millisecond",
        "second",
        "minute",
        "hour",
        "day",
        "month",
        "quarter",
        "year",
        "century",
        "millennium",
    ],
    &["millisecond", "second", "minute", "hour", "day", "week"],
];

/// `expr` over `stored`, which holds the value of `key`, if that says enough about its moment.
pub(super) fn from_truncated(expr: &Expr, key: &Expr, stored: &Expr) -> Option<Expr> {
    let period = Truncation::of(key)?;
    if let ExprKind::Compare(op, moment, bound) = expr.kind() {
        (without_exact_casts(moment) == period.moment).then_some(())?;
        return period.compare(*op, bound.as_literal()?, stored);
    }
    if let ExprKind::IsNull(moment) = expr.kind() {
        return (without_exact_casts(moment) == period.moment).then(|| stored.clone().is_null());
    }
    let wanted = Truncation::of(expr)?;
    let fits = wanted.moment == period.moment && period.is_start && nests(period.unit, wanted.unit);
    fits.then(|| {
        expr.map_children(|operand| match without_exact_casts(operand) == period.moment {
            true => stored.clone().cast(operand.data_type().clone()),
            false => operand.clone(),
        })
    })
}

fn nests(fine: &str, coarse: &str) -> bool {
    NESTINGS
        .iter()
        .any(|run| run.iter().skip_while(|unit| **unit != fine).any(|unit| *unit == coarse))
}

/// An expression that is the same for all moments within one period.
struct Truncation<'a> {
    moment: &'a Expr,
    unit: &'a str,
    /// Whether it is the period's first instant, rather than a number such as its month.
    is_start: bool,
    is_year: bool,
}

impl<'a> Truncation<'a> {
    fn of(expr: &'a Expr) -> Option<Self> {
        let (moment, unit, is_start, is_year) = match expr.kind() {
            ExprKind::Cast(moment) if *expr.data_type() == DataType::Date => {
                (moment, "day", true, false)
            }
            ExprKind::Call(function, arguments) => {
                let [unit, moment] = &arguments[..] else { return None };
                match (function.builtin_name()?, unit.as_literal()?.as_str()?) {
                    ("date_trunc", unit) => (moment, unit, true, false),
                    ("date_part", "dow" | "isodow" | "doy") => (moment, "day", false, false),
                    ("date_part", "isoyear") => (moment, "week", false, false),
                    // These include their fractions.
                    ("date_part", "second" | "millisecond") => return None,
                    ("date_part", unit) => (moment, unit, false, unit == "year"),
                    _ => return None,
                }
            }
            _ => return None,
        };
        let moment = without_exact_casts(moment);
        let zoneless = matches!(moment.data_type(), DataType::Date | DataType::Timestamp);
        zoneless.then_some(Self { moment, unit, is_start, is_year })
    }

    /// `moment op bound`, if the bound lies between two periods.
    fn compare(&self, op: CompareOp, bound: &Value, stored: &Expr) -> Option<Expr> {
        let bound = match bound {
            Value::Date(day) => day.and_time(NaiveTime::MIN),
            Value::Timestamp(moment) => *moment,
            _ => return None,
        };
        let whole_days = *self.moment.data_type() == DataType::Date;
        let next_day = || Some(bound.date().succ_opt()?.and_time(NaiveTime::MIN));
        let (op, start) = match op {
            CompareOp::Lt | CompareOp::GtEq => (op, bound),
            CompareOp::LtEq if whole_days => (CompareOp::Lt, next_day()?),
            CompareOp::Gt if whole_days => (CompareOp::GtEq, next_day()?),
            _ => return None,
        };
        let bound = match stored.data_type() {
            _ if !self.starts_at(start) => return None,
            _ if self.is_year => Expr::literal(start.year()),
            DataType::Date if self.is_start => Expr::literal(start.date()),
            _ if self.is_start => Expr::literal(start),
            _ => return None,
        };
        Some(stored.clone().compare(op, bound))
    }

    fn starts_at(&self, moment: NaiveDateTime) -> bool {
        let truncate = Functions::builtin().scalar("date_trunc");
        let start = truncate.map(|function| function.evaluate(&[self.unit.into(), moment.into()]));
        start == Some(Ok(moment.into()))
    }
}
