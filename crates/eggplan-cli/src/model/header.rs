//! The first row of a CSV file: `NAME:type` for each column.

use anyhow::{Result, bail};
use eggplan::ir::{Column, DataType};
use eggplan_csv::StringRecord;

/// The columns, and a warning for each type that is not known.
pub(super) fn columns(header: &StringRecord) -> Result<(Vec<Column>, Vec<String>)> {
    let (mut columns, mut warnings) = (Vec::<Column>::new(), Vec::new());
    for (position, field) in fields(header).iter().enumerate() {
        let (name, declared) = field.split_once(':').unwrap_or((field, "string"));
        let (name, declared) = (name.trim(), declared.trim().trim_matches('"'));
        if name.is_empty() {
            bail!("column {} has no name", position + 1);
        }
        if columns.iter().any(|column| column.name.eq_ignore_ascii_case(name)) {
            bail!("two columns are named {name}");
        }
        let data_type = data_type(declared).unwrap_or_else(|| {
            warnings
                .push(format!("{name} has the unknown type \"{declared}\", and is read as text"));
            DataType::Text
        });
        columns.push(Column::new(name, data_type));
    }
    Ok((columns, warnings))
}

/// Whether the row names a column with its type.
pub(super) fn is_typed(row: &StringRecord) -> bool {
    // A cell of data such as `Note: text` has a space after its colon.
    let is_type = |rest: &str| !rest.starts_with(' ') && data_type(rest).is_some();
    row.iter().filter_map(|field| field.split_once(':')).any(|(_, rest)| is_type(rest))
}

/// The fields, without any empty ones at the end.
///
/// Calcite writes `BUDGET:"decimal(18,2)"`, which CSV splits at the comma.
pub(super) fn fields(header: &StringRecord) -> Vec<String> {
    let mut fields = Vec::<String>::new();
    for field in header {
        match fields.last_mut() {
            Some(open) if open.contains(':') && open.contains('(') && !open.contains(')') => {
                *open = format!("{open},{}", field.trim());
            }
            _ => fields.push(field.trim().to_owned()),
        }
    }
    while fields.pop_if(|field| field.is_empty()).is_some() {}
    fields
}

/// Calcite's names, and SQL's.
fn data_type(declared: &str) -> Option<DataType> {
    let declared = declared.trim().to_ascii_lowercase();
    let declared = declared.trim_end_matches(" not null").trim_end_matches(" null");
    if let Some(signed) = declared.strip_suffix(" unsigned") {
        return data_type(signed).map(|it| if it.is_integer() { DataType::Int64 } else { it });
    }
    let (name, size) = declared.split_once('(').unwrap_or((declared, ")"));
    let size = size.strip_suffix(')')?;
    Some(match name.trim_end() {
        "string" | "char" | "character" | "character varying" | "varchar" | "nvarchar" | "text" => {
            DataType::Text
        }
        "str" | "nchar" | "bpchar" | "varchar2" | "nvarchar2" | "clob" | "longtext" => {
            DataType::Text
        }
        "boolean" | "bool" => DataType::Boolean,
        "byte" | "short" | "tinyint" | "smallint" | "int2" | "int16" | "smallserial" => {
            DataType::Int16
        }
        "int" | "integer" | "int4" | "int32" | "mediumint" | "serial" => DataType::Int32,
        "long" | "bigint" | "int8" | "int64" | "bigserial" => DataType::Int64,
        // SQLite has one size of float, and 0.1 should not come back as 0.10000000149.
        "float" | "double" | "double precision" | "real" | "float4" | "float8" | "float32"
        | "float64" => DataType::Float64,
        "date" => DataType::Date,
        "time" | "time without time zone" => DataType::Time,
        "timestamp" | "timestamp without time zone" | "datetime" | "datetime2" => {
            DataType::Timestamp
        }
        "decimal" | "numeric" | "number" | "dec" | "money" if size.is_empty() => DataType::NUMERIC,
        "decimal" | "numeric" | "number" | "dec" => {
            let (precision, scale) = size.split_once(',').unwrap_or((size, "0"));
            DataType::decimal(precision.trim().parse().ok()?, scale.trim().parse().ok()?)
        }
        _ => return None,
    })
}
