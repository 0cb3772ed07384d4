//! From statistics to the file's fields.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::VERSION;
use super::format::{self, Codes, Count, File, Named, Version};
use crate::ir::{
    Bin, ColumnGroup, ColumnStatistics, KeyBuckets, MemoryStatistics, Name, SampledColumn,
    TableStatistics, Value,
};

pub(super) fn file(statistics: &MemoryStatistics) -> File {
    File {
        version: Some(Version(VERSION)),
        tables: Some(named(&statistics.tables, table)),
        observed: Some(named(&statistics.observed, |rows| Count(*rows)))
            .filter(|it| !it.is_empty()),
        ..File::default()
    }
}

fn table(table: &TableStatistics) -> format::Table {
    let weights = table.sample.iter().flat_map(|sample| &sample.weights).dedup_with_count();
    // By way of its digits, or 1.1 would be written as 1.100000023841858.
    let short = |weight: &f32| Count(weight.to_string().parse().unwrap_or_default());
    format::Table {
        rows: table.rows.map(Count),
        columns: Some(named(&table.columns, |it| column(it))),
        column_groups: list(&table.column_groups, |it| group(it)),
        sample_weights: list(weights, |(rows, weight)| (short(weight), Count(rows as f64))),
        sample: table.sample.as_ref().map(|sample| named(&sample.columns, sampled)),
        key_buckets: list(&table.key_buckets, |it| key(it)),
        ..Default::default()
    }
}

fn column(column: &ColumnStatistics) -> format::Column {
    let word = |(word, rows): &(Name, f64)| (json!(**word), Count(*rows));
    format::Column {
        distinct: column.distinct.map(Count),
        nulls: column.nulls.map(Count),
        min: column.min.as_ref().map(value),
        max: column.max.as_ref().map(value),
        width: column.width.map(Count),
        most_common: list(&column.most_common, |(it, rows)| (value(it), Count(*rows))),
        histogram: list(&column.histogram, value),
        common_words: column.common_words.as_ref().map(|all| all.iter().map(word).collect()),
        ..Default::default()
    }
}

fn group(group: &ColumnGroup) -> format::Group {
    format::Group {
        columns: list(&group.columns, Name::to_string),
        distinct: group.distinct.map(Count),
        dependency: group.dependency.map(Count),
        most_common: list(&group.most_common, |(it, rows)| {
            (it.iter().map(value).collect(), Count(*rows))
        }),
        ..Default::default()
    }
}

fn sampled(column: &SampledColumn) -> format::SampledColumn {
    let bin = |bin: &Bin| match bin {
        Bin::Value(it) => format::Bin::Value(value(it)),
        Bin::Hashed(hash) => format::Bin::Hashed { hash: *hash },
        Bin::Range { low, high, distinct } => {
            format::Bin::Range(value(low), value(high), Count(*distinct))
        }
        Bin::Rest { distinct } => format::Bin::Rest { distinct: Count(*distinct) },
    };
    let bins = list(&column.bins, |(it, rows)| (bin(it), Count(*rows)));
    format::SampledColumn { bins, codes: Some(Codes(column.codes.clone())), ..Default::default() }
}

fn key(key: &KeyBuckets) -> format::Key {
    let counts = |counts: &[f32]| list(counts, |count| Count((*count).into()));
    format::Key {
        columns: list(&key.columns, Name::to_string),
        domain: Some(Count(key.domain.into())),
        rows: counts(&key.rows),
        distinct: counts(&key.distinct),
        codes: Some(Codes(key.codes.clone())),
        ..Default::default()
    }
}

fn named<K: ToString, V, T>(
    entries: &std::collections::BTreeMap<K, V>,
    map: impl Fn(&V) -> T,
) -> Named<T> {
    entries.iter().map(|(name, entry)| (name.to_string(), Some(map(entry)))).collect()
}

/// None if it is empty.
fn list<I: IntoIterator, T>(items: I, map: impl FnMut(I::Item) -> T) -> Option<Vec<T>> {
    Some(items.into_iter().map(map).collect_vec()).filter(|list| !list.is_empty())
}

fn value(value: &Value) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Boolean(value) => json!(value),
        Value::Integer(value) => json!(value),
        Value::Float(value) if value.is_finite() => json!(value.0),
        other => json!(other.to_string()),
    }
}
