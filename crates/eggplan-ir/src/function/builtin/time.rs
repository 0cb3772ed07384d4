//! Functions of dates and times. `date_part` is PostgreSQL's `EXTRACT`, so it gives a decimal.

use chrono::{Datelike, Days, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use rust_decimal::Decimal;

use super::signature::Takes::{Anything, Float, Integer, Moment, Temporal, Text};
use super::signature::{Gives, define};
use super::{Evaluated, beyond, failed};
use crate::{DataType, Expr, Interval, NullBehavior, ScalarFunction, Value, Volatility};

pub(super) fn functions() -> Vec<ScalarFunction> {
    use Gives::Fixed;
    let stable = |function: ScalarFunction| function.with_volatility(Volatility::Stable);
    let clock = |name, result| stable(define(name, &[&[]], Fixed(result)).infallible());
    let zoned = DataType::timestamp_with_zone;
    vec![
        define("date_trunc", &[&[Text, Moment]], Gives::Like(1))
            .failing_only_if(unit_varies)
            .with_evaluation(date_trunc),
        define("date_part", &[&[Text, Temporal]], Fixed(DataType::NUMERIC))
            // The month of `infinity` is NULL.
            .with_null_behavior(NullBehavior::Strict)
            .failing_only_if(unit_varies)
            .with_evaluation(date_part),
        define("make_date", &[&[Integer, Integer, Integer]], Fixed(DataType::Date))
            .with_evaluation(make_date),
        define("age", &[&[Moment, Moment]], Fixed(DataType::Interval)).infallible(),
        stable(define("to_char", &[&[Anything, Text]], Gives::Text))
            .with_null_behavior(NullBehavior::Strict),
        stable(define("to_date", &[&[Text, Text]], Fixed(DataType::Date))),
        stable(define("to_timestamp", &[&[Float], &[Text, Text]], Fixed(zoned()))),
        clock("now", zoned()),
        clock("current_date", DataType::Date),
        clock("localtime", DataType::Time),
        clock("localtimestamp", DataType::Timestamp),
        clock("clock_timestamp", zoned()).with_volatility(Volatility::Volatile),
    ]
}

/// A constant unit is right for every row or for none.
fn unit_varies(arguments: &[Expr]) -> bool {
    arguments.first().is_none_or(|unit| unit.as_literal().is_none())
}

/// The moment, unless it is before year 1, where PostgreSQL counts years differently.
fn moment(value: &Value) -> Option<NaiveDateTime> {
    let moment = match value {
        Value::Date(date) => date.and_time(NaiveTime::MIN),
        Value::Timestamp(moment) => *moment,
        _ => return None,
    };
    (moment.year() > 0).then_some(moment)
}

fn date_trunc(values: &[Value]) -> Evaluated {
    let [Value::Text(unit), value] = values else { return Err(beyond(values)) };
    let start = moment(value).and_then(|moment| start_of(unit, moment));
    start.filter(|start| start.year() > 0).map(Value::from).ok_or_else(|| beyond(values))
}

fn start_of(unit: &str, at: NaiveDateTime) -> Option<NaiveDateTime> {
    let first_of = |year, month| NaiveDate::from_ymd_opt(year, month, 1);
    let (date, year) = (at.date(), at.year());
    let day = match unit {
        "millennium" => first_of((year - 1) / 1000 * 1000 + 1, 1)?,
        "century" => first_of((year - 1) / 100 * 100 + 1, 1)?,
        "decade" => first_of(year / 10 * 10, 1)?,
        "year" => first_of(year, 1)?,
        "quarter" => first_of(year, at.month0() / 3 * 3 + 1)?,
        "month" => first_of(year, at.month())?,
        "week" => date.checked_sub_days(Days::new(at.weekday().num_days_from_monday().into()))?,
        "day" => date,
        "hour" => return date.and_hms_opt(at.hour(), 0, 0),
        "minute" => return date.and_hms_opt(at.hour(), at.minute(), 0),
        "second" => return at.with_nanosecond(0),
        "millisecond" => return at.with_nanosecond(at.nanosecond() / 1_000_000 * 1_000_000),
        "microsecond" => return Some(at),
        _ => return None,
    };
    Some(day.and_time(NaiveTime::MIN))
}

fn date_part(values: &[Value]) -> Evaluated {
    let [Value::Text(unit), value] = values else { return Err(beyond(values)) };
    let since_midnight = |time: NaiveTime| (time - NaiveTime::MIN).num_microseconds();
    let part = match (unit.as_str(), value) {
        ("epoch", Value::Date(_)) => moment(value).map(|at| at.and_utc().timestamp().into()),
        ("epoch", Value::Timestamp(at)) => Some(Decimal::new(at.and_utc().timestamp_micros(), 6)),
        ("epoch", Value::Time(time)) => since_midnight(*time).map(|n| Decimal::new(n, 6)),
        (_, Value::Time(time)) => since_midnight(*time).and_then(|n| clock_part(unit, n)),
        (_, Value::Interval(span)) => interval_part(unit, *span),
        _ => moment(value).and_then(|at| {
            calendar_part(unit, at.date()).or_else(|| clock_part(unit, since_midnight(at.time())?))
        }),
    };
    part.map(Value::from).ok_or_else(|| beyond(values))
}

fn calendar_part(unit: &str, date: NaiveDate) -> Option<Decimal> {
    Some(match unit {
        "millennium" => ((date.year() + 999) / 1000).into(),
        "century" => ((date.year() + 99) / 100).into(),
        "decade" => (date.year() / 10).into(),
        "year" => date.year().into(),
        "isoyear" => date.iso_week().year().into(),
        "quarter" => (date.month0() / 3 + 1).into(),
        "month" => date.month().into(),
        "week" => date.iso_week().week().into(),
        "day" => date.day().into(),
        "doy" => date.ordinal().into(),
        "dow" => date.weekday().num_days_from_sunday().into(),
        "isodow" => date.weekday().number_from_monday().into(),
        _ => return None,
    })
}

fn clock_part(unit: &str, microseconds: i64) -> Option<Decimal> {
    const MINUTE: i64 = 60_000_000;
    Some(match unit {
        "hour" => (microseconds / (60 * MINUTE)).into(),
        "minute" => (microseconds / MINUTE % 60).into(),
        "second" => Decimal::new(microseconds % MINUTE, 6),
        "millisecond" => Decimal::new(microseconds % MINUTE, 3),
        "microsecond" => (microseconds % MINUTE).into(),
        _ => return None,
    })
}

fn interval_part(unit: &str, span: Interval) -> Option<Decimal> {
    match unit {
        "year" => Some((span.months / 12).into()),
        "month" => Some((span.months % 12).into()),
        "day" => Some(span.days.into()),
        "epoch" => {
            // A year counts as 365.25 days, which is 5.25 more than its twelve months.
            let extra = i128::from(span.months / 12) * 453_600_000_000;
            Decimal::try_from_i128_with_scale(span.nominal_microseconds() + extra, 6).ok()
        }
        _ => clock_part(unit, span.microseconds),
    }
}

fn make_date(values: &[Value]) -> Evaluated {
    use Value::Integer as N;
    let [N(year @ 1..=9999), N(month), N(day)] = values else { return Err(beyond(values)) };
    let date = u32::try_from(*month).ok().zip(u32::try_from(*day).ok());
    let date = date.and_then(|(month, day)| NaiveDate::from_ymd_opt(*year as i32, month, day));
    date.map(Value::from).ok_or(failed("date field value out of range"))
}
