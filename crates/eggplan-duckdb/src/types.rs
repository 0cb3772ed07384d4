//! DuckDB's types as eggplan's.

use eggplan::ir::DataType;

/// Types whose values compare by one order, although their arithmetic is not PostgreSQL's.
const ORDERED: [&str; 10] = [
    "HUGEINT",
    "UHUGEINT",
    "UTINYINT",
    "USMALLINT",
    "UINTEGER",
    "UBIGINT",
    "TIMESTAMP_S",
    "TIMESTAMP_MS",
    "TIMESTAMP_NS",
    "UUID",
];

/// The type that DuckDB lists by this name. The name does not say whether text has a collation.
pub(crate) fn data_type(name: &str, may_be_collated: bool) -> DataType {
    match name {
        "BOOLEAN" => DataType::Boolean,
        "TINYINT" | "SMALLINT" => DataType::Int16,
        "INTEGER" => DataType::Int32,
        "BIGINT" => DataType::Int64,
        "FLOAT" => DataType::Float32,
        "DOUBLE" => DataType::Float64,
        "VARCHAR" if !may_be_collated => DataType::Text,
        "BLOB" => DataType::Bytes,
        "DATE" => DataType::Date,
        "TIME" => DataType::Time,
        "TIMESTAMP" => DataType::Timestamp,
        "TIMESTAMP WITH TIME ZONE" => DataType::timestamp_with_zone(),
        "INTERVAL" => DataType::Interval,
        _ if ORDERED.contains(&name) => DataType::other(name.to_ascii_lowercase()),
        // Even an enum has two orders: beside a string it compares as text.
        _ => decimal(name).unwrap_or_else(DataType::opaque),
    }
}

fn decimal(name: &str) -> Option<DataType> {
    let (precision, scale) = name.strip_prefix("DECIMAL(")?.strip_suffix(')')?.split_once(',')?;
    Some(DataType::decimal(precision.parse().ok()?, scale.trim().parse().ok()?))
}
