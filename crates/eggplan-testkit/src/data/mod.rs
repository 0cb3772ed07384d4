//! Small tables held in memory, and ways to fill them.

mod constraints;
mod generate;
mod values;

use std::collections::BTreeMap;
use std::fmt;

pub(crate) use constraints::partition_of;
use eggplan::ir::{TableName, Value};
pub use generate::DataGenerator;

/// The rows of some tables. A table that was given none is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Database {
    tables: BTreeMap<TableName, Vec<Vec<Value>>>,
}

impl Database {
    /// No rows yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds rows to a table, each with a value for each of its columns.
    pub fn insert(
        &mut self,
        table: impl Into<TableName>,
        rows: impl IntoIterator<Item = impl Into<Vec<Value>>>,
    ) {
        self.rows_mut(&table.into()).extend(rows.into_iter().map(Into::into));
    }

    /// The rows of a table.
    pub fn rows(&self, table: &TableName) -> &[Vec<Value>] {
        self.tables.get(table).map_or(&[], Vec::as_slice)
    }

    /// Each table that has rows, by name.
    pub fn tables(&self) -> impl Iterator<Item = (&TableName, &[Vec<Value>])> {
        self.tables
            .iter()
            .map(|(name, rows)| (name, &rows[..]))
            .filter(|(_, rows)| !rows.is_empty())
    }

    pub(crate) fn rows_mut(&mut self, table: &TableName) -> &mut Vec<Vec<Value>> {
        self.tables.entry(table.clone()).or_default()
    }
}

/// One line for each table that has rows.
impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.tables().next().is_none() {
            return writeln!(f, "every table is empty");
        }
        self.tables().try_for_each(|(name, rows)| writeln!(f, "{name}: {}", Listed(rows)))
    }
}

/// Rows as SQL writes them after `VALUES`.
pub(crate) struct Listed<'a>(pub(crate) &'a [Vec<Value>]);

impl fmt::Display for Listed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spelled = |value: &Value| match value {
            Value::Null
            | Value::Boolean(_)
            | Value::Integer(_)
            | Value::Decimal(_)
            | Value::Float(_) => value.to_string(),
            _ => format!("'{}'", value.to_string().replace('\'', "''")),
        };
        let row =
            |row: &Vec<Value>| format!("({})", Vec::from_iter(row.iter().map(spelled)).join(", "));
        match self.0 {
            [] => f.write_str("no rows"),
            rows => f.write_str(&Vec::from_iter(rows.iter().map(row)).join(", ")),
        }
    }
}
