//! What statistics may tell of single values, since people pass them around.

use eggplan_ir::{ColumnStatistics, Value};

/// A value is told in full only if this many rows share it.
pub(crate) const MIN_SHARED: usize = 5;
/// The characters that are told of a bound.
const PREFIX: usize = 4;

/// Whether the value is a number or a time, so that a range of such says something and names nobody.
/// SQLite, and a type that eggplan lacks, give times as text.
pub(crate) fn is_measure(value: &Value) -> bool {
    let is_date = |text: &str| {
        let mut shape = text.bytes().zip("0000-00-00".bytes().chain(std::iter::repeat(b'?')));
        (10..=40).contains(&text.len())
            && shape.all(|(byte, form)| match form {
                b'-' => byte == form,
                _ => byte.is_ascii_digit() || (form == b'?' && b" T:.+-Z".contains(&byte)),
            })
    };
    value.as_str().map_or(!matches!(value, Value::Bytes(_)), is_date)
}

/// Whether so few of the integers between two are used that they may be account numbers.
pub(crate) fn is_sparse(low: Option<&Value>, high: Option<&Value>, distinct: f64) -> bool {
    matches!((low, high), (Some(Value::Integer(low)), Some(Value::Integer(high))) if low.abs_diff(*high) as f64 > 10.0 * distinct)
}

/// An integer bound, moved away from the `next` to a round number, by less than a tenth of the way.
pub(crate) fn rounded(bound: &Value, next: &Value) -> Value {
    let (&Value::Integer(own), &Value::Integer(next)) = (bound, next) else { return bound.clone() };
    let unit = 10i64.pow((own.abs_diff(next) / 10).max(1).ilog10());
    let moved = if own < next {
        own.rem_euclid(unit).wrapping_neg()
    } else {
        (unit - own.rem_euclid(unit)) % unit
    };
    own.saturating_add(moved).into()
}

/// Takes from a column's statistics the text and the sparse integers that only a few rows hold. Of
/// the bounds of its range and histogram, it rounds such integers and leaves four characters at most.
///
/// The builders do this themselves. It is for statistics that an engine has gathered.
pub fn redact(column: &mut ColumnStatistics) {
    let is_sparse =
        is_sparse(column.min.as_ref(), column.max.as_ref(), column.distinct.unwrap_or(0.0));
    column
        .most_common
        .retain(|(value, rows)| (is_measure(value) && !is_sparse) || *rows >= MIN_SHARED as f64);
    if let (true, Some(min), Some(max)) = (is_sparse, column.min.clone(), column.max.clone()) {
        let bounds = std::mem::take(&mut column.histogram);
        let after = |value: &Value| bounds.iter().find(|it| *it > value);
        let before = |value: &Value| bounds.iter().rfind(|it| *it < value);
        let round = |bound: &Value| {
            after(bound)
                .or(before(bound))
                .map_or_else(|| bound.clone(), |next| rounded(bound, next))
        };
        column.histogram = bounds.iter().map(round).collect();
        column.min = Some(rounded(&min, after(&min).unwrap_or(&max)));
        column.max = Some(rounded(&max, before(&max).unwrap_or(&min)));
    }
    let shortened = |value: Value| match value.as_str() {
        _ if is_measure(&value) => Some(value),
        Some(text) => {
            let kept = text.chars().count().div_ceil(2).min(PREFIX);
            Some(String::from_iter(text.chars().take(kept)).into())
        }
        None => None,
    };
    (column.min, column.max) =
        (column.min.take().and_then(shortened), column.max.take().and_then(shortened));
    column.histogram =
        std::mem::take(&mut column.histogram).into_iter().filter_map(shortened).collect();
    column.histogram.sort_by(crate::column::order);
}
