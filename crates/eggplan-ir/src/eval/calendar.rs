//! Arithmetic on dates, times, timestamps and intervals.

use chrono::{Datelike, Months, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

use super::interval::{self, DAY};
use super::{Evaluated, division_by_zero, unsupported};
use crate::ArithmeticOp::{self, *};
use crate::{Interval, Value};

pub(super) fn apply(op: ArithmeticOp, a: &Value, b: &Value) -> Evaluated {
    use Value::{Date, Integer, Interval as Span, Time, Timestamp};
    let midnight = |date: &NaiveDate| Timestamp(date.and_time(NaiveTime::MIN));
    let sign = if op == Subtract { -1 } else { 1 };
    match (op, a, b) {
        (Add | Subtract, Date(date), Integer(days)) => {
            let days = days.checked_mul(sign).and_then(TimeDelta::try_days);
            within_range(days.and_then(|days| date.checked_add_signed(days))).map(Date)
        }
        (Add | Subtract, Timestamp(moment), Span(span)) => {
            within_range(shift(*moment, *span, sign)).map(Timestamp)
        }
        (Add | Subtract, Time(time), Span(span)) => {
            Ok(Time(*time + TimeDelta::microseconds(span.microseconds % DAY * sign)))
        }
        (Add | Subtract, Span(a), Span(b)) => interval::add(*a, *b, sign).map(Span),
        (Add, Date(date), Time(time)) => Ok(Timestamp(date.and_time(*time))),
        (Subtract, Date(a), Date(b)) => Ok(Integer((*a - *b).num_days())),
        (Subtract, Timestamp(a), Timestamp(b)) => span_of(*a - *b),
        (Subtract, Time(a), Time(b)) => span_of(*a - *b),
        (Add | Subtract, Date(date), Span(_)) | (Subtract, Date(date), Timestamp(_)) => {
            apply(op, &midnight(date), b)
        }
        (Subtract, Timestamp(_), Date(date)) => apply(op, a, &midnight(date)),
        (Add, Integer(_) | Time(_), Date(_)) | (Add, Span(_), Date(_) | Time(_) | Timestamp(_)) => {
            apply(op, b, a)
        }
        (Multiply, Span(span), number) | (Multiply, number, Span(span))
            if let Some(factor) = number.as_f64() =>
        {
            interval::scale(*span, |part| part * factor).map(Span)
        }
        (Divide, Span(span), number) if let Some(divisor) = number.as_f64() => {
            if divisor == 0.0 {
                return Err(division_by_zero());
            }
            interval::scale(*span, |part| part / divisor).map(Span)
        }
        _ => Err(unsupported(format_args!("{} {} {}", a.data_type(), op.symbol(), b.data_type()))),
    }
}

/// Engines differ in how they count and spell other years.
pub(super) fn within_range<T: Datelike>(moment: Option<T>) -> Evaluated<T> {
    let moment = moment.filter(|moment| (1..=9999).contains(&moment.year()));
    moment.ok_or_else(|| unsupported("a date outside the years 1 to 9999"))
}

/// Adds the months first, which ends on the month's last day if that comes sooner.
fn shift(moment: NaiveDateTime, span: Interval, sign: i64) -> Option<NaiveDateTime> {
    let months = Months::new(span.months.unsigned_abs());
    let moment = if i64::from(span.months) * sign < 0 {
        moment.checked_sub_months(months)
    } else {
        moment.checked_add_months(months)
    };
    moment?
        .checked_add_signed(TimeDelta::try_days(i64::from(span.days) * sign)?)?
        .checked_add_signed(TimeDelta::microseconds(span.microseconds.checked_mul(sign)?))
}

fn span_of(delta: TimeDelta) -> Evaluated {
    let all = delta.num_microseconds().ok_or_else(|| unsupported("so long an interval"))?;
    Ok(Value::Interval(Interval { months: 0, days: (all / DAY) as i32, microseconds: all % DAY }))
}
