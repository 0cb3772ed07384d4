//! Names and strings as SQL.

use eggplan::ir::TableName;

pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub(crate) fn string(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub(crate) fn qualified(table: &TableName) -> String {
    match &table.schema {
        Some(schema) => format!("{}.{}", quoted(schema), quoted(&table.name)),
        None => quoted(&table.name),
    }
}

/// The one spelling of all the names that SQLite takes for the same.
pub(crate) fn folded(name: &str) -> String {
    name.to_ascii_lowercase()
}
