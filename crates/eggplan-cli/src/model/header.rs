//! The first row of a CSV file: `NAME:type` for each column.

use anyhow::{Result, bail};
use csv::StringRecord;
use eggplan::ir::{Column, DataType};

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
        let data_type = data_type(&declared.to_ascii_lowercase()).unwrap_or_else(|| {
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
    row.iter().filter_map(|field| field.split_once(':')).any(|(_, rest)| data_type(rest).is_some())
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

fn data_type(declared: &str) -> Option<DataType> {
    Some(match declared {
        "string" | "char" => DataType::Text,
        "boolean" => DataType::Boolean,
        "byte" | "short" => DataType::Int16,
        "int" => DataType::Int32,
        "long" => DataType::Int64,
        // SQLite has one size of float, and 0.1 should not come back as 0.10000000149.
        "float" | "double" => DataType::Float64,
        "date" => DataType::Date,
        "time" => DataType::Time,
        "timestamp" => DataType::Timestamp,
        "decimal" => DataType::NUMERIC,
        _ => {
            let size = declared.strip_prefix("decimal(")?.strip_suffix(')')?;
            let (precision, scale) = size.split_once(',').unwrap_or((size, "0"));
            DataType::decimal(precision.trim().parse().ok()?, scale.trim().parse().ok()?)
        }
    })
}
