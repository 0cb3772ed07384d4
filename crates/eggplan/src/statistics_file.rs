//! Statistics as JSON text, the format of the command line's `--stats`.
//!
//! ```
//! use eggplan::ir::{Column, DataType, MemoryCatalog, MemoryStatistics, Table};
//! use eggplan::statistics_file;
//!
//! let mut catalog = MemoryCatalog::new();
//! catalog.add_table(Table::new("sales", [Column::new("day", DataType::Date)]));
//!
//! let text = r#"{"tables": {"sales": {"rows": 500, "columns": {"day": {"min": "2020-01-01"}}}}}"#;
//! let mut statistics = MemoryStatistics::new();
//! let warnings = statistics_file::load(text, &catalog, &mut statistics)?;
//! assert!(warnings.is_empty());
//! assert!(statistics_file::write(&statistics).contains(r#""min":"2020-01-01""#));
//! # Ok::<(), statistics_file::Error>(())
//! ```

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Map, Value as Json, json};

use crate::ir::{
    Catalog, ColumnStatistics, DataType, MemoryStatistics, Table, TableName, TableStatistics, Value,
};

/// The version that [`write()`] gives, and the newest that [`load`] reads.
const VERSION: u64 = 1;

/// Why a text is not a statistics file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It is not JSON. The message has the line and column.
    #[error("not valid JSON: {0}")]
    Syntax(String),
    /// A field holds the wrong kind of thing.
    #[error("{place} must be {expected}")]
    #[non_exhaustive]
    Shape {
        /// The field's path, such as `tables.sales.rows`.
        place: String,
        /// What it should hold.
        expected: &'static str,
    },
    /// It is in a later version of the format.
    #[error("the statistics are of version {0}, and this eggplan reads up to version {VERSION}")]
    Version(u64),
}

/// Adds the figures in `text` to `statistics`, over any that it has.
///
/// Names find the catalog's tables and columns in any letter case, and values take their column's
/// type. Returns a warning for each unknown name and each value of another type, which are left out.
pub fn load(
    text: &str,
    catalog: &dyn Catalog,
    statistics: &mut MemoryStatistics,
) -> Result<Vec<String>, Error> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let json: Json = serde_json::from_str(text).map_err(|e| Error::Syntax(e.to_string()))?;
    let mut reader = Reader { catalog, warnings: Vec::new() };
    reader.file(Field { place: String::new(), json: &json }, statistics)?;
    Ok(reader.warnings)
}

/// The statistics as text, with a line for each column.
pub fn write(statistics: &MemoryStatistics) -> String {
    let mut tables = statistics.tables.iter().map(|(name, table)| {
        let rows = table.rows.map(|rows| format!("\"rows\": {}, ", number(rows)));
        let mut columns = (table.columns.iter())
            .map(|(name, column)| format!("\n    {}: {}", json!(**name), column_text(column)));
        let (name, rows) = (json!(name.to_string()), rows.unwrap_or_default());
        format!("\n  {name}: {{{rows}\"columns\": {{{}\n  }}}}", columns.join(","))
    });
    format!("{{\"version\": {VERSION}, \"tables\": {{{}\n}}}}\n", tables.join(","))
}

fn column_text(column: &ColumnStatistics) -> String {
    let list = |items: Vec<Json>| (!items.is_empty()).then_some(Json::Array(items));
    let common = column.most_common.iter().map(|(v, rows)| json!([value(v), number(*rows)]));
    let fields = [
        ("distinct", column.distinct.map(number)),
        ("nulls", column.nulls.map(number)),
        ("min", column.min.as_ref().map(value)),
        ("max", column.max.as_ref().map(value)),
        ("width", column.width.map(number)),
        ("most_common", list(common.collect())),
        ("histogram", list(column.histogram.iter().map(value).collect())),
    ];
    let known = fields.into_iter().filter_map(|(key, json)| Some(format!("\"{key}\":{}", json?)));
    format!("{{{}}}", { known }.join(", "))
}

fn number(number: f64) -> Json {
    if number == number as i64 as f64 { json!(number as i64) } else { json!(number) }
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

/// A part of the file, with its path.
struct Field<'a> {
    place: String,
    json: &'a Json,
}

impl<'a> Field<'a> {
    fn must_be(&self, expected: &'static str) -> Error {
        let place = if self.place.is_empty() { "the file" } else { &self.place };
        Error::Shape { place: place.to_owned(), expected }
    }

    /// The fields of an object. One that is `null` counts as absent.
    fn fields(&self) -> Result<Vec<(&'a str, Field<'a>)>, Error> {
        let object: &Map<_, _> = self.json.as_object().ok_or_else(|| self.must_be("an object"))?;
        let dot = if self.place.is_empty() { "" } else { "." };
        let present = object.iter().filter(|(_, json)| !json.is_null());
        let field = |key, json| Field { place: format!("{}{dot}{key}", self.place), json };
        Ok(present.map(|(key, json)| (key.as_str(), field(key, json))).collect())
    }

    fn items(&self) -> Result<Vec<Field<'a>>, Error> {
        let items = self.json.as_array().ok_or_else(|| self.must_be("a list"))?;
        let field = |(at, json)| Field { place: format!("{}[{at}]", self.place), json };
        Ok(items.iter().enumerate().map(field).collect())
    }

    fn count(&self) -> Result<f64, Error> {
        let count = self.json.as_f64().filter(|count| *count >= 0.0);
        count.ok_or_else(|| self.must_be("a number that is not negative"))
    }
}

struct Reader<'a> {
    catalog: &'a dyn Catalog,
    warnings: Vec<String>,
}

impl Reader<'_> {
    fn file(&mut self, file: Field<'_>, statistics: &mut MemoryStatistics) -> Result<(), Error> {
        let mut fields = file.fields()?;
        if let Some((_, field)) = fields.extract_if(.., |(key, _)| *key == "version").next() {
            let version = field.json.as_f64().and_then(|version| number(version).as_u64());
            let version = version.ok_or_else(|| field.must_be("a whole number"))?;
            if version > VERSION {
                return Err(Error::Version(version));
            }
        }
        for (key, field) in fields {
            if key != "tables" {
                self.skip(&field, "there is no such field");
                continue;
            }
            for (name, field) in field.fields()? {
                match find_table(self.catalog, name) {
                    Some(table) => {
                        let known = statistics.tables.entry(table.name.clone()).or_default();
                        self.table(&field, &table, known)?;
                    }
                    None => self.skip(&field, "there is no such table"),
                }
            }
        }
        Ok(())
    }

    fn table(
        &mut self,
        field: &Field<'_>,
        table: &Table,
        known: &mut TableStatistics,
    ) -> Result<(), Error> {
        for (key, field) in field.fields()? {
            match key {
                "rows" => known.rows = Some(field.count()?),
                "columns" => {
                    for (name, field) in field.fields()? {
                        let columns = || table.columns.iter();
                        let found = (columns().find(|column| column.name == name))
                            .or_else(|| columns().find(|c| c.name.eq_ignore_ascii_case(name)));
                        let Some(column) = found else {
                            self.skip(&field, "there is no such column");
                            continue;
                        };
                        let known = known.columns.entry(column.name.clone()).or_default();
                        self.column(&field, &column.data_type, Arc::make_mut(known))?;
                    }
                }
                _ => self.skip(&field, "there is no such field"),
            }
        }
        Ok(())
    }

    fn column(
        &mut self,
        field: &Field<'_>,
        data_type: &DataType,
        known: &mut ColumnStatistics,
    ) -> Result<(), Error> {
        for (key, field) in field.fields()? {
            match key {
                "distinct" => known.distinct = Some(field.count()?),
                "nulls" => known.nulls = Some(field.count()?),
                "width" => known.width = Some(field.count()?),
                "min" => known.min = self.value(&field, data_type),
                "max" => known.max = self.value(&field, data_type),
                "most_common" => known.most_common = self.most_common(&field, data_type)?,
                "histogram" => known.histogram = self.histogram(&field, data_type)?,
                _ => self.skip(&field, "there is no such field"),
            }
        }
        Ok(())
    }

    fn most_common(
        &mut self,
        field: &Field<'_>,
        data_type: &DataType,
    ) -> Result<Vec<(Value, f64)>, Error> {
        let mut common = Vec::new();
        for pair in field.items()? {
            let Some((value, rows)) = pair.items().into_iter().flatten().collect_tuple() else {
                return Err(pair.must_be("a pair of a value and its number of rows"));
            };
            let rows = rows.count()?;
            common.extend(self.value(&value, data_type).map(|value| (value, rows)));
        }
        Ok(common)
    }

    fn histogram(&mut self, field: &Field<'_>, data_type: &DataType) -> Result<Vec<Value>, Error> {
        let bounds: Option<Vec<_>> =
            field.items()?.iter().map(|bound| self.value(bound, data_type)).collect();
        let bounds = bounds.unwrap_or_default();
        let descends = |(a, b): (&Value, &Value)| a.compare(b).is_some_and(|order| order.is_gt());
        if data_type.has_known_order() && bounds.iter().tuple_windows().any(descends) {
            self.skip(field, "its bounds do not ascend");
            return Ok(Vec::new());
        }
        Ok(bounds)
    }

    fn value(&mut self, field: &Field<'_>, data_type: &DataType) -> Option<Value> {
        let value = typed(field.json, data_type);
        if value.is_none() {
            self.skip(field, &format!("{} is not of type {data_type}", field.json));
        }
        value
    }

    fn skip(&mut self, field: &Field<'_>, reason: &str) {
        self.warnings.push(format!("skipped {}: {reason}", field.place));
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
