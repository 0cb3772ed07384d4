//! From the file's fields to statistics, with the catalog's names and types.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::Value as Json;

use super::format::{self, Count, File, Named, Unknown, number};
use crate::ir::{
    Bin, Catalog, Column, ColumnGroup, ColumnStatistics, DataType, KeyBuckets, MemoryStatistics,
    RowSample, SampledColumn, Table, TableName, TableStatistics, Value,
};

/// Returns the warnings.
pub(super) fn add(
    file: File,
    catalog: &dyn Catalog,
    statistics: &mut MemoryStatistics,
) -> Vec<String> {
    let mut reader = Reader::default();
    reader.unknown("", file.unknown);
    for (name, given) in entries(file.tables) {
        let place = format!("tables.{name}.");
        match find_table(catalog, &name) {
            Some(table) => reader.table(
                &place,
                given,
                &table,
                statistics.tables.entry(table.name.clone()).or_default(),
            ),
            None => reader.skip(&place, "", "there is no such table"),
        }
    }
    for (name, Count(rows)) in entries(file.observed) {
        match name.parse() {
            Ok(fingerprint) => _ = statistics.observed.insert(fingerprint, rows),
            Err(_) => reader.skip("observed.", &name, "it is not a fingerprint"),
        }
    }
    reader.warnings
}

fn entries<T>(named: Option<Named<T>>) -> impl Iterator<Item = (String, T)> {
    named.into_iter().flatten().filter_map(|(name, entry)| Some((name, entry?)))
}

/// Each `place` is the path of an object, and ends with a dot.
#[derive(Default)]
struct Reader {
    warnings: Vec<String>,
}

impl Reader {
    fn table(
        &mut self,
        place: &str,
        given: format::Table,
        table: &Table,
        known: &mut TableStatistics,
    ) {
        self.unknown(place, given.unknown);
        known.rows = given.rows.map(|it| it.0).or(known.rows);
        if given.columns.is_some() || given.sample.is_some() {
            (known.sample, known.key_buckets) = (None, Vec::new());
        }
        for (name, given) in entries(given.columns) {
            let place = format!("{place}columns.{name}.");
            if let Some(column) = self.find_column(&place, table, &name) {
                let known = known.columns.entry(column.name.clone()).or_default();
                self.column(&place, given, &column.data_type, Arc::make_mut(known));
            }
        }
        if let Some(groups) = given.column_groups {
            let group = |(at, it)| self.group(&format!("{place}column_groups[{at}]."), it, table);
            known.column_groups =
                groups.into_iter().enumerate().filter_map(group).map(Arc::new).collect();
        }
        if given.sample.is_some() {
            known.sample =
                Some(Arc::new(self.sample(place, given.sample, given.sample_weights, table)));
        }
        if let Some(keys) = given.key_buckets {
            let sampled = known.sample.as_ref().map(|it| it.weights.len()).filter(|it| *it > 0);
            let key =
                |(at, it)| self.key(&format!("{place}key_buckets[{at}]."), it, table, sampled);
            known.key_buckets =
                keys.into_iter().enumerate().filter_map(key).map(Arc::new).collect();
        }
    }

    fn column(
        &mut self,
        place: &str,
        given: format::Column,
        data_type: &DataType,
        known: &mut ColumnStatistics,
    ) {
        self.unknown(place, given.unknown);
        known.distinct = given.distinct.map(|it| it.0).or(known.distinct);
        known.nulls = given.nulls.map(|it| it.0).or(known.nulls);
        known.width = given.width.map(|it| it.0).or(known.width);
        for (field, given, known) in
            [("min", given.min, &mut known.min), ("max", given.max, &mut known.max)]
        {
            if let Some(json) = given {
                *known = self.value(place, || field.into(), &json, data_type);
            }
        }
        if let Some(common) = given.most_common {
            known.most_common = self.counted(place, "most_common", &common, data_type);
        }
        if let Some(words) = given.common_words {
            let words = self.counted(place, "common_words", &words, &DataType::Text);
            known.common_words = Some(
                words
                    .iter()
                    .filter_map(|(word, rows)| Some((word.as_str()?.into(), *rows)))
                    .collect(),
            );
        }
        if let Some(bounds) = given.histogram {
            let bound =
                |(at, json)| self.value(place, || format!("histogram[{at}]"), json, data_type);
            known.histogram =
                bounds.iter().enumerate().map(bound).collect::<Option<_>>().unwrap_or_default();
            let descends =
                |(a, b): (&Value, &Value)| a.compare(b).is_some_and(|order| order.is_gt());
            if data_type.has_known_order() && known.histogram.iter().tuple_windows().any(descends) {
                self.skip(place, "histogram", "its bounds do not ascend");
                known.histogram.clear();
            }
        }
    }

    fn counted(
        &mut self,
        place: &str,
        field: &str,
        pairs: &[(Json, Count)],
        data_type: &DataType,
    ) -> Vec<(Value, f64)> {
        let typed = pairs.iter().enumerate().filter_map(|(at, (json, Count(rows)))| {
            Some((self.value(place, || format!("{field}[{at}][0]"), json, data_type)?, *rows))
        });
        typed.collect()
    }

    fn group(&mut self, place: &str, given: format::Group, table: &Table) -> Option<ColumnGroup> {
        self.unknown(place, given.unknown);
        let (columns, mut group) =
            (self.find_columns(place, table, given.columns)?, ColumnGroup::default());
        group.columns = columns.iter().map(|column| column.name.clone()).collect();
        (group.distinct, group.dependency) =
            (given.distinct.map(|it| it.0), given.dependency.map(|it| it.0));
        for (at, (values, Count(rows))) in given.most_common.iter().flatten().enumerate() {
            let field = || format!("most_common[{at}][0]");
            if values.len() != columns.len() {
                self.skip(place, &field(), "it needs one value for each column");
                continue;
            }
            let values = values
                .iter()
                .zip(&columns)
                .map(|(json, it)| self.nullable(place, field, json, &it.data_type));
            group.most_common.extend(values.collect::<Option<_>>().map(|values| (values, *rows)));
        }
        Some(group)
    }

    fn sample(
        &mut self,
        place: &str,
        columns: Option<Named<format::SampledColumn>>,
        weights: Option<Vec<(Count, Count)>>,
        table: &Table,
    ) -> RowSample {
        let mut sample = RowSample::default();
        let rows: f64 = weights.iter().flatten().map(|(_, rows)| rows.0.floor()).sum();
        for (name, given) in entries(columns) {
            let place = format!("{place}sample.{name}.");
            if let Some(column) = self.find_column(&place, table, &name) {
                let sampled = self.sampled(&place, given, &column.data_type, rows);
                sample.columns.extend(sampled.map(|it| (column.name.clone(), it)));
            }
        }
        // A column has a byte in the file for each row, so this is no larger than the file.
        for (weight, rows) in weights.into_iter().flatten().filter(|_| !sample.columns.is_empty()) {
            sample
                .weights
                .extend(std::iter::repeat_n((weight.0 as f32).min(f32::MAX), rows.0 as usize));
        }
        sample
    }

    fn sampled(
        &mut self,
        place: &str,
        given: format::SampledColumn,
        data_type: &DataType,
        rows: f64,
    ) -> Option<SampledColumn> {
        self.unknown(place, given.unknown);
        let mut column = SampledColumn::default();
        column.codes = given.codes.map(|it| it.0).unwrap_or_default();
        for (at, (bin, Count(rows))) in given.bins.iter().flatten().enumerate() {
            let mut value =
                |json| self.nullable(place, || format!("bins[{at}][0]"), json, data_type);
            let bin = match bin {
                format::Bin::Value(json) => Bin::Value(value(json)?),
                format::Bin::Hashed { hash } => Bin::Hashed(*hash),
                format::Bin::Range(low, high, distinct) => {
                    Bin::Range { low: value(low)?, high: value(high)?, distinct: distinct.0 }
                }
                format::Bin::Rest { distinct } => Bin::Rest { distinct: distinct.0 },
            };
            column.bins.push((bin, *rows));
        }
        if column.codes.len() as f64 != rows
            || column.codes.iter().any(|&it| usize::from(it) >= column.bins.len())
        {
            self.skip(place, "", "it needs a bin for each row of sample_weights");
            return None;
        }
        Some(column)
    }

    fn key(
        &mut self,
        place: &str,
        given: format::Key,
        table: &Table,
        sampled: Option<usize>,
    ) -> Option<KeyBuckets> {
        self.unknown(place, given.unknown);
        let counts = |counts: Option<Vec<Count>>| {
            counts.iter().flatten().map(|it| (it.0 as f32).min(f32::MAX)).collect()
        };
        let mut key = KeyBuckets::default();
        key.columns = self
            .find_columns(place, table, given.columns)?
            .iter()
            .map(|it| it.name.clone())
            .collect();
        (key.rows, key.distinct) = (counts(given.rows), counts(given.distinct));
        key.domain = given.domain.map_or(0, |it| it.0 as u32);
        key.codes = given.codes.map(|it| it.0).unwrap_or_default();
        let is_unknown =
            |&code: &u8| code != KeyBuckets::NULL && usize::from(code) >= key.rows.len();
        let fault =
            if key.rows.len() != key.distinct.len() || key.rows.len() > KeyBuckets::NULL.into() {
                "rows and distinct need one count for each of up to 255 buckets"
            } else if sampled.is_some_and(|rows| rows != key.codes.len())
                || key.codes.iter().any(is_unknown)
            {
                "it needs a bucket for each row of sample_weights"
            } else {
                return Some(key);
            };
        self.skip(place, "", fault);
        None
    }

    fn find_column<'t>(&mut self, place: &str, table: &'t Table, name: &str) -> Option<&'t Column> {
        let columns = || table.columns.iter();
        let found = (columns().find(|column| column.name == name))
            .or_else(|| columns().find(|it| it.name.eq_ignore_ascii_case(name)));
        if found.is_none() {
            self.skip(place, "", "there is no such column");
        }
        found
    }

    fn find_columns<'t>(
        &mut self,
        place: &str,
        table: &'t Table,
        names: Option<Vec<String>>,
    ) -> Option<Vec<&'t Column>> {
        let find = |name: &String| self.find_column(&format!("{place}{name}"), table, name);
        names.iter().flatten().map(find).collect()
    }

    fn nullable(
        &mut self,
        place: &str,
        field: impl Fn() -> String,
        json: &Json,
        data_type: &DataType,
    ) -> Option<Value> {
        if json.is_null() { Some(Value::Null) } else { self.value(place, field, json, data_type) }
    }

    fn value(
        &mut self,
        place: &str,
        field: impl Fn() -> String,
        json: &Json,
        data_type: &DataType,
    ) -> Option<Value> {
        let value = typed(json, data_type);
        if value.is_none() {
            self.skip(place, &field(), &format!("{json} is not of type {data_type}"));
        }
        value
    }

    fn unknown(&mut self, place: &str, fields: Unknown) {
        entries(Some(fields))
            .for_each(|(field, _)| self.skip(place, &field, "there is no such field"));
    }

    fn skip(&mut self, place: &str, field: &str, reason: &str) {
        let place = if field.is_empty() { place.trim_end_matches('.') } else { place };
        self.warnings.push(format!("skipped {place}{field}: {reason}"));
    }
}

fn typed(json: &Json, data_type: &DataType) -> Option<Value> {
    match (json, data_type) {
        (Json::Null | Json::Array(_) | Json::Object(_), _) => None,
        (Json::String(text), DataType::Collated(_) | DataType::Other(_)) => Some((&**text).into()),
        (Json::Number(n), DataType::Other(_)) => {
            n.as_i64().map(Value::from).or(n.as_f64().map(Value::from))
        }
        (Json::String(text), _) => Value::parse(text, data_type).ok(),
        // Some programs write every number as a float.
        (Json::Number(n), _) if n.is_f64() => {
            Value::parse(&number(n.as_f64()?).to_string(), data_type).ok()
        }
        (other, _) => Value::parse(&other.to_string(), data_type).ok(),
    }
}

fn find_table(catalog: &dyn Catalog, name: &str) -> Option<Arc<Table>> {
    let qualified = name.split_once('.').map(|(schema, name)| TableName::in_schema(schema, name));
    catalog.table(&name.into()).or_else(|| catalog.table(&qualified?)).or_else(|| {
        // DDL that names no schema puts its tables in the engine's default one.
        let alike = catalog.names().into_iter().filter(|known| match name.split_once('.') {
            Some((schema, name)) if known.schema.is_none() && is_default_schema(schema) => {
                known.name.eq_ignore_ascii_case(name)
            }
            _ => {
                known.name.eq_ignore_ascii_case(name)
                    || known.to_string().eq_ignore_ascii_case(name)
            }
        });
        catalog.table(&alike.exactly_one().ok()?)
    })
}

fn is_default_schema(schema: &str) -> bool {
    ["public", "main"].iter().any(|usual| schema.eq_ignore_ascii_case(usual))
}
