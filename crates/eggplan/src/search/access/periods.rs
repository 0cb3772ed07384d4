//! A test of a moment's day, month or year, as a range of the moment itself.
//!
//! ```text
//! sent::date = '2024-03-05'            sent >= '2024-03-05' AND sent < '2024-03-06'
//! extract(year FROM sent) > 2023       sent >= '2024-01-01'
//! date_trunc('day', sent) = $1         the test itself, AND sent BETWEEN $1 AND $1 + '1 day'
//! ```
//!
//! Valid because truncation keeps the order, infinities included, and a period's moments lie between
//! its start and the next. With a time zone that holds only up to a change of the clocks, of a day
//! at most, so the range is a day wider at each end and the test stays.

use std::cmp::Ordering;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime};

use crate::ir::{CompareOp, DataType, Expr, ExprKind, Functions, Interval, Value};
use crate::normalize::simplify;

const DAY: Interval = Interval { months: 0, days: 1, microseconds: 0 };

/// An expression that is the same for all moments of one period, and greater for a later one.
pub(super) struct Period<'e> {
    /// A column.
    pub(super) moment: &'e Expr,
    unit: &'e str,
    length: Interval,
    /// Whether it is the year's number, and not the period's first instant.
    is_year: bool,
    /// Whether the session's time zone has a say in it.
    is_zoned: bool,
}

impl<'e> Period<'e> {
    pub(super) fn of(expr: &'e Expr) -> Option<Self> {
        let (moment, unit, is_year) = match expr.kind() {
            ExprKind::Cast(moment) if *expr.data_type() == DataType::Date => {
                return Self::new(moment, "day", false);
            }
            ExprKind::Cast(inner) if matches!(inner.kind(), ExprKind::Call(..)) => {
                let (period, target) = (Self::of(inner)?, expr.data_type());
                let holds_years =
                    target.is_float() || matches!(target, DataType::Int32 | DataType::Int64);
                let keeps_order = if period.is_year { holds_years } else { target.is_zoned() };
                let is_zoned = period.is_zoned || target.is_zoned();
                return keeps_order.then_some(Self { is_zoned, ..period });
            }
            ExprKind::Call(function, arguments) => {
                let [unit, moment] = &arguments[..] else { return None };
                match (function.builtin_name()?, unit.as_literal()?.as_str()?) {
                    ("date_trunc", unit) => (moment, unit, false),
                    ("date_part", "year") => (moment, "year", true),
                    _ => return None,
                }
            }
            _ => return None,
        };
        Self::new(moment, unit, is_year)
    }

    fn new(mut moment: &'e Expr, unit: &'e str, is_year: bool) -> Option<Self> {
        if let (ExprKind::Cast(date), DataType::Timestamp) = (moment.kind(), moment.data_type())
            && *date.data_type() == DataType::Date
        {
            moment = date;
        }
        let (months, days, seconds) = match unit {
            "year" => (12, 0, 0),
            "quarter" => (3, 0, 0),
            "month" => (1, 0, 0),
            "week" => (0, 7, 0),
            "day" => (0, 1, 0),
            "hour" => (0, 0, 3600),
            "minute" => (0, 0, 60),
            "second" => (0, 0, 1),
            _ => return None,
        };
        let length = Interval { months, days, microseconds: seconds * 1_000_000 };
        let is_zoned = moment.data_type().is_zoned();
        let fits = is_zoned
            || *moment.data_type() == DataType::Timestamp
            || (*moment.data_type() == DataType::Date && seconds == 0);
        (fits && moment.as_column().is_some()).then_some(Self {
            moment,
            unit,
            length,
            is_year,
            is_zoned,
        })
    }

    /// Bounds that say just the same as `self op value`.
    pub(super) fn exact_bounds(&self, op: CompareOp, value: &Expr) -> Option<Vec<Expr>> {
        let at = self.instant(value).filter(|_| !self.is_zoned)?;
        let truncate = Functions::builtin().scalar("date_trunc")?;
        let start = instant(&truncate.evaluate(&[self.unit.into(), at.into()]).ok()?)?;
        let next = (Expr::literal(start) + Expr::literal(self.length)).evaluate(&|_| None);
        let next = instant(&next.ok()?)?;
        let not_before = if start == at { start } else { next };
        let bound = |op, at: NaiveDateTime| {
            let is_date = *self.moment.data_type() == DataType::Date;
            let at = if is_date { Expr::literal(at.date()) } else { Expr::literal(at) };
            self.moment.clone().compare(op, at)
        };
        Some(match op {
            CompareOp::Eq => vec![bound(CompareOp::GtEq, not_before), bound(CompareOp::Lt, next)],
            CompareOp::GtEq => vec![bound(CompareOp::GtEq, not_before)],
            CompareOp::Gt => vec![bound(CompareOp::GtEq, next)],
            CompareOp::LtEq => vec![bound(CompareOp::Lt, next)],
            CompareOp::Lt => vec![bound(CompareOp::Lt, not_before)],
            _ => return None,
        })
    }

    /// Bounds that follow from `self op value`, and that the engine works out. Both are inclusive,
    /// since a day after infinity is infinity.
    pub(super) fn wider_bounds(&self, op: CompareOp, value: &Expr) -> Option<Vec<Expr>> {
        let zoned = DataType::timestamp_with_zone();
        let is_zoned = self.is_zoned || *value.data_type() == zoned;
        let [mut lower, start] = match value.data_type() {
            _ if self.is_year
                && let Some(at) = self.instant(value) =>
            {
                [at, at].map(Expr::literal)
            }
            number if self.is_year && number.is_number() => {
                [start_of_year(value, "-infinity")?, start_of_year(value, "infinity")?]
            }
            DataType::Date | DataType::Timestamp if !self.is_year => {
                without_overflow(value, &DataType::Timestamp)?
            }
            own if is_zoned && !self.is_year && (*own == zoned || value.is_untyped()) => {
                without_overflow(value, &zoned)?
            }
            _ => return None,
        };
        let mut upper = start + Expr::literal(self.length);
        if is_zoned || lower.data_type().is_zoned() {
            (lower, upper) = (lower - Expr::literal(DAY), upper + Expr::literal(DAY));
        }
        let bound = |op, at: Expr| {
            let is_plain_date =
                *self.moment.data_type() == DataType::Date && !at.data_type().is_zoned();
            let at = if is_plain_date { at.cast(DataType::Date) } else { at };
            self.moment.clone().compare(op, simplify(&at))
        };
        let lower = (!op.accepts(Ordering::Less)).then(|| bound(CompareOp::GtEq, lower));
        let upper = (!op.accepts(Ordering::Greater)).then(|| bound(CompareOp::LtEq, upper));
        op.is_strict().then(|| lower.into_iter().chain(upper).collect())
    }

    /// The instant that a constant stands for.
    fn instant(&self, value: &Expr) -> Option<NaiveDateTime> {
        let value = value.as_literal()?;
        if !self.is_year {
            return instant(value);
        }
        let year = value.as_f64()? as i32;
        (value.compare(&year.into()) == Some(Ordering::Equal)).then_some(())?;
        instant(&NaiveDate::from_ymd_opt(year, 1, 1)?.into())
    }
}

/// Moments of the type `target`, not after and not before `value`, to which a period can be added.
/// The last day that PostgreSQL has, `294276-12-31`, may stand for "no end".
fn without_overflow(value: &Expr, target: &DataType) -> Option<[Expr; 2]> {
    let moment = value.clone().convert(target).ok()?;
    let may_be_late = value.contains(&mut |part| match part.kind() {
        ExprKind::Parameter(_) => true,
        ExprKind::Literal(Value::Text(text)) => text.find('-').is_some_and(|year| year > 4),
        _ => part.as_column().is_some(),
    });
    if !may_be_late {
        return Some([moment.clone(), moment]);
    }
    // A date goes further than a timestamp, so it is compared before it is cast.
    let own = if *value.data_type() == DataType::Date { value } else { &moment };
    let constant = |text: &str, data_type: &DataType| Expr::literal(text).cast(data_type.clone());
    let is_late = own.clone().compare(CompareOp::Gt, constant("9999-12-31", own.data_type()));
    Some(["9999-12-30", "infinity"].map(|instead| {
        Expr::case(vec![(is_late.clone(), constant(instead, target))], moment.clone())
    }))
}

/// When the year starts, or `otherwise` if working that out could overflow.
fn start_of_year(year: &Expr, otherwise: &str) -> Option<Expr> {
    let within = |op, end: i32| year.clone().coerced_compare(op, Expr::literal(end)).ok();
    let is_usual = Expr::all([within(CompareOp::GtEq, 1000)?, within(CompareOp::LtEq, 9999)?]);
    let (year, zoned) = (year.clone().cast(DataType::Float64), DataType::timestamp_with_zone());
    let years = (year - Expr::literal(1970.0))
        * Expr::literal(Interval { months: 12, ..Interval::default() });
    let start = Expr::literal(DateTime::UNIX_EPOCH.naive_utc()) + years;
    Some(Expr::case(
        vec![(is_usual, start.cast(zoned.clone()))],
        Expr::literal(otherwise).cast(zoned),
    ))
}

/// Outside these years, engines that keep dates as text do not order them.
fn instant(value: &Value) -> Option<NaiveDateTime> {
    let at = match value {
        Value::Date(day) => day.and_time(NaiveTime::MIN),
        Value::Timestamp(at) => *at,
        _ => return None,
    };
    (1..=9999).contains(&at.year()).then_some(at)
}

/// `narrowing`, with the tests among `conjuncts` that its bounds were made from in their place.
pub(super) fn in_place_of_bounds(narrowing: &[Expr], conjuncts: &[Expr]) -> Option<Vec<Expr>> {
    let bounds = |moment: &Expr, bound: &Expr| bound.children().next() == Some(moment);
    let moment_of = |test: &Expr| {
        matches!(test.kind(), ExprKind::Compare(..)).then_some(())?;
        let moment = test.children().find_map(Period::of)?.moment;
        narrowing.iter().any(|it| bounds(moment, it)).then(|| moment.clone())
    };
    let moment = conjuncts.iter().find_map(moment_of)?;
    let tests = conjuncts.iter().filter(|it| moment_of(it).is_some());
    Some(narrowing.iter().filter(|it| !bounds(&moment, it)).chain(tests).cloned().collect())
}
