//! Reading, writing, adding and scaling intervals.

use super::{Evaluated, invalid, out_of_range, unsupported};
use crate::{DataType, Interval};

const SECOND: i64 = 1_000_000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
pub(super) const DAY: i64 = 24 * HOUR;

const fn span(months: i32, days: i32, microseconds: i64) -> Interval {
    Interval { months, days, microseconds }
}

/// `a + sign * b`.
pub(super) fn add(a: Interval, b: Interval, sign: i64) -> Evaluated<Interval> {
    let sum = |a: i64, b: i64| a.checked_add(b.checked_mul(sign)?);
    let small = |a: i32, b: i32| i32::try_from(sum(a.into(), b.into())?).ok();
    let total = || {
        let (months, days) = (small(a.months, b.months)?, small(a.days, b.days)?);
        Some(span(months, days, sum(a.microseconds, b.microseconds)?))
    };
    total().ok_or_else(|| out_of_range(&DataType::Interval))
}

/// Scales each part. A fraction of a month spills into days, and one of a day into the time.
pub(super) fn scale(of: Interval, by: impl Fn(f64) -> f64) -> Evaluated<Interval> {
    let tidy = |number: f64| (number * 1e6).round_ties_even() / 1e6;
    let (months, days) = (by(of.months.into()), by(of.days.into()));
    let spilled_days = tidy(months.fract() * 30.0);
    let seconds = tidy((days.fract() + spilled_days.fract()) * 86_400.0);
    let days = days.trunc() + spilled_days.trunc() + (seconds / 86_400.0).trunc();
    let rest = (by(of.microseconds as f64) + seconds % 86_400.0 * 1e6).round_ties_even();
    let small = f64::from(i32::MAX);
    if months.abs() <= small && days.abs() <= small && rest.abs() < i64::MAX as f64 {
        return Ok(span(months as i32, days as i32, rest as i64));
    }
    Err(out_of_range(&DataType::Interval))
}

/// Reads `1 year 2.5 months ago`, `3 days 04:05:06`, `1-6`, `90` or `P1Y2M3DT4H`.
pub(super) fn parse(text: &str) -> Evaluated<Interval> {
    if !text.contains(|c: char| c.is_ascii_digit()) {
        return Err(invalid(text, &DataType::Interval));
    }
    let unknown = || unsupported(format_args!("the interval {text:?}"));
    let lower = text.to_ascii_lowercase();
    let mut rest = lower.trim_start_matches('@').trim();
    let sign = if rest.ends_with(" ago") { -1 } else { 1 };
    rest = rest.trim_end_matches(" ago");
    // In the ISO form, M is months until a T is met.
    let is_iso = rest.starts_with('p');
    let (mut iso_date, is_negative) = (is_iso, rest.starts_with('-'));
    rest = rest.trim_start_matches('p');
    let mut total = Interval::default();
    while !rest.is_empty() {
        if iso_date && let Some(time) = rest.strip_prefix('t') {
            (iso_date, rest) = (false, time);
        }
        let number = take(&mut rest, |c| c.is_ascii_digit() || "+-.:".contains(c));
        let word = take(&mut rest, |c| c.is_ascii_lowercase() && !(iso_date && c == 't'));
        // `PT03` is three hours, and `IntervalStyle` says whether `-1 day 2 hours` has one sign.
        if (is_iso && word.is_empty()) || (is_negative && !number.starts_with(['+', '-'])) {
            return Err(unknown());
        }
        let part = match word {
            "m" if iso_date => quantity(number, "month"),
            "" if number.contains(':') => clock(number),
            "" if number.rfind('-').is_some_and(|at| at > 0) => years_and_months(number),
            "" if rest.is_empty() => quantity(number, "second"),
            "" if rest.contains(':') => quantity(number, "day"),
            _ => quantity(number, word),
        };
        total = add(total, part.ok_or_else(unknown)?, sign)?;
    }
    Ok(total)
}

fn take<'a>(rest: &mut &'a str, belongs: impl Fn(char) -> bool) -> &'a str {
    let (token, after) = rest.split_at(rest.find(|c| !belongs(c)).unwrap_or(rest.len()));
    *rest = after.trim_start_matches([' ', '\t', ',']);
    token
}

fn quantity(number: &str, word: &str) -> Option<Interval> {
    let count: f64 = number.parse().ok().filter(|count: &f64| count.abs() < 9e15)?;
    let singular = word.strip_suffix('s').filter(|stem| stem.len() > 1).unwrap_or(word);
    let unit = match singular {
        "us" | "usec" | "microsecond" => span(0, 0, 1),
        "ms" | "msec" | "millisecond" => span(0, 0, 1000),
        "s" | "sec" | "second" => span(0, 0, SECOND),
        "m" | "min" | "minute" => span(0, 0, MINUTE),
        "h" | "hr" | "hour" => span(0, 0, HOUR),
        "d" | "day" => span(0, 1, 0),
        "w" | "week" => span(0, 7, 0),
        "mon" | "month" => span(1, 0, 0),
        "y" | "yr" | "year" => span(12, 0, 0),
        "decade" => span(120, 0, 0),
        "century" | "centurie" => span(1200, 0, 0),
        "millennium" | "millennia" => span(12_000, 0, 0),
        _ => return None,
    };
    // A fraction of a year is rounded to whole months.
    let whole = |part: f64| if unit.months > 1 { part.round_ties_even() } else { part };
    scale(unit, |part| whole(part * count)).ok()
}

fn clock(text: &str) -> Option<Interval> {
    let (sign, digits) = signed(text);
    let (hours, rest) = digits.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
    let (hours, minutes) = (hours.parse::<u16>().ok()?, minutes.parse::<u8>().ok()?);
    let seconds =
        seconds.parse::<f64>().ok().filter(|s| minutes < 60 && (0.0..60.0).contains(s))?;
    let rest = f64::round_ties_even(seconds * 1e6) as i64;
    Some(span(
        0,
        0,
        i64::from(sign) * (i64::from(hours) * HOUR + i64::from(minutes) * MINUTE + rest),
    ))
}

fn years_and_months(text: &str) -> Option<Interval> {
    let (sign, digits) = signed(text);
    let (years, months) = digits.split_once('-')?;
    let (years, months) = (years.parse::<u16>().ok()?, months.parse::<u8>().ok()?);
    (months < 12).then(|| span(sign * (i32::from(years) * 12 + i32::from(months)), 0, 0))
}

fn signed(text: &str) -> (i32, &str) {
    text.strip_prefix('-').map_or((1, text), |digits| (-1, digits))
}

/// The interval as PostgreSQL writes it: `1 year 2 mons -3 days +04:05:06`.
pub(super) fn to_text(of: Interval) -> String {
    let mut parts = Vec::new();
    let mut plus = "";
    for (count, unit) in [(of.months / 12, "year"), (of.months % 12, "mon"), (of.days, "day")] {
        if count != 0 {
            let (sign, plural) =
                (if count > 0 { plus } else { "" }, ["s", ""][usize::from(count == 1)]);
            parts.push(format!("{sign}{count} {unit}{plural}"));
            plus = if count < 0 { "+" } else { "" };
        }
    }
    if of.microseconds != 0 || parts.is_empty() {
        let sign = if of.microseconds < 0 { "-" } else { plus };
        parts.push(format!("{sign}{}", clock_text(of.microseconds)));
    }
    parts.join(" ")
}

/// `04:05:06.7`, without a sign.
pub(super) fn clock_text(microseconds: i64) -> String {
    let [hours, minutes, seconds, rest] =
        [(HOUR, i64::MAX), (MINUTE, 60), (SECOND, 60), (1, SECOND)]
            .map(|(unit, wrap)| (microseconds / unit % wrap).abs());
    let text = format!("{hours:02}:{minutes:02}:{seconds:02}.{rest:06}");
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}
