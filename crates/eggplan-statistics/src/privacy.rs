//! What statistics may tell of single values, since people pass them around.

use std::net::Ipv4Addr;
use std::sync::Arc;

use eggplan_ir::{Bin, ColumnStatistics, Table, TableStatistics, Value};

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

/// The parts of a text that may each be an address or a token.
pub(crate) fn terms(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"@.-_+".contains(c))
}

/// Whether the term is an e-mail or IP address, a UUID, a digest or a card number. Those name
/// someone, however many rows hold them.
pub(crate) fn is_handle(term: &str) -> bool {
    let mut runs = term.split(|c: char| !c.is_ascii_hexdigit() && c != '-');
    term.split_once('@').is_some_and(|(_, host)| host.contains('.'))
        || term.parse::<Ipv4Addr>().is_ok()
        || runs.any(|run| run.bytes().filter(u8::is_ascii_hexdigit).count() >= 16)
}

/// The number, if it is whole. An account number may have any numeric type.
fn whole(value: &Value) -> Option<i128> {
    match value {
        Value::Integer(number) => Some((*number).into()),
        Value::Decimal(number) if number.is_integer() => Some(number.normalize().mantissa()),
        Value::Float(number) if number.0.fract() == 0.0 && number.0.abs() < 1e18 => {
            Some(number.0 as i128)
        }
        _ => None,
    }
}

/// Whether so few of the whole numbers between two are used that they may be account numbers.
pub(crate) fn is_sparse(low: Option<&Value>, high: Option<&Value>, distinct: f64) -> bool {
    let ends = low.and_then(whole).zip(high.and_then(whole));
    ends.is_some_and(|(low, high)| low.abs_diff(high) as f64 > 10.0 * distinct)
}

/// A whole bound, moved away from the `next` to a round number, by less than a tenth of the way.
pub(crate) fn rounded(bound: &Value, next: &Value) -> Value {
    let Some((own, next)) = whole(bound).zip(whole(next)) else { return bound.clone() };
    let unit = 10i128.pow((own.abs_diff(next) / 10).max(1).ilog10());
    let round = if own < next { own - own.rem_euclid(unit) } else { own + (-own).rem_euclid(unit) };
    match bound {
        Value::Integer(_) => (round.clamp(i64::MIN.into(), i64::MAX.into()) as i64).into(),
        _ => Value::parse(&round.to_string(), &bound.data_type()).unwrap_or_else(|_| bound.clone()),
    }
}

/// Takes from a table's statistics what would name someone: keys, addresses, and the text and the
/// sparse numbers that only a few rows hold. Of bounds, it leaves round numbers and four characters.
///
/// The builders do this themselves. It is for statistics that an engine has gathered.
pub fn redact(statistics: &mut TableStatistics, table: &Table) {
    statistics.columns.values_mut().for_each(|column| hide_rare(Arc::make_mut(column)));
    hide_names(statistics, table, &[]);
}

/// Drops or hashes the values that must not be told even if they are common. The `joined` columns
/// are keys that no constraint declares.
pub(crate) fn hide_names(statistics: &mut TableStatistics, table: &Table, joined: &[usize]) {
    let keys = table.keys.iter().map(|key| &key.columns);
    let keys = Vec::from_iter(keys.chain(table.foreign_keys.iter().map(|key| &key.columns)));
    for (at, column) in table.columns.iter().enumerate() {
        let known = statistics.columns.get_mut(&column.name).map(Arc::make_mut);
        let is_whole_key = joined.contains(&at) || keys.iter().any(|key| **key == [at]);
        let is_key = is_whole_key || keys.iter().any(|key| key.contains(&at));
        let is_sparse = known.as_ref().is_none_or(|it| {
            is_sparse(it.min.as_ref(), it.max.as_ref(), it.distinct.unwrap_or(0.0))
        });
        let is_name = |value: &Value| match value {
            Value::Null => false,
            _ if is_measure(value) => is_key && is_sparse,
            Value::Text(text) => is_key || terms(text).any(is_handle),
            // As long as a UUID.
            Value::Bytes(bytes) => is_key || bytes.len() >= 16,
            _ => is_key,
        };
        if let Some(known) = known {
            known.most_common.retain(|(value, _)| !is_name(value));
            // The bounds of so few values would spell out their records.
            if statistics
                .rows
                .is_some_and(|rows| rows - known.nulls.unwrap_or(0.0) < MIN_SHARED as f64)
            {
                (known.min, known.max, known.most_common, known.histogram) = Default::default();
            }
        }
        let sampled = statistics
            .sample
            .as_mut()
            .and_then(|it| Arc::make_mut(it).columns.get_mut(&column.name));
        for (bin, _) in sampled.into_iter().flat_map(|it| &mut it.bins) {
            if let Bin::Value(value) = bin
                && (is_name(value) || (is_whole_key && !value.is_null()))
            {
                *bin = Bin::Hashed(Bin::hash(value));
            }
        }
        for group in statistics.column_groups.iter_mut().map(Arc::make_mut) {
            let Some(own) = group.columns.iter().position(|it| *it == column.name) else {
                continue;
            };
            group.most_common.retain(|(_, rows)| *rows >= MIN_SHARED as f64);
            // All go, since a combination that is not listed is taken to be rarer than any that is.
            if group.most_common.iter().any(|(values, _)| values.get(own).is_some_and(is_name)) {
                group.most_common.clear();
            }
        }
    }
}

/// Drops the rare texts and sparse numbers from a column's common values, and blurs its bounds.
pub(crate) fn hide_rare(column: &mut ColumnStatistics) {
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
