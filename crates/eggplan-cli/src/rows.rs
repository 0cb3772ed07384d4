//! A query's result as a table, CSV or JSON.

use std::io::Write;

use anyhow::Result;
use clap::ValueEnum;
use comfy_table::{CellAlignment, Table, presets};
use eggplan::ir::{DataType, Query, Value};
use eggplan::sql::Dialect;

use serde_json::{Value as Json, json};

use crate::source::Source;

/// A table is laid out in memory. The other formats stream.
const MOST_TABLE_ROWS: usize = 10_000;

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Format {
    Table,
    Csv,
    Json,
}

/// A result that has yet to be fetched.
pub(crate) struct Rows<'a> {
    source: &'a Source,
    sql: &'a str,
    names: Vec<&'a str>,
    types: Vec<&'a DataType>,
}

impl<'a> Rows<'a> {
    /// The rows of `sql`, which computes `query`, as the engine that `query` is written for gives them.
    pub(crate) fn new(source: &'a Source, sql: &'a str, query: &'a Query) -> Self {
        let types = query.outputs.iter().map(|output| match source.reading {
            Dialect::Sqlite => &DataType::Unknown,
            _ => query.columns.get(output.column).data_type,
        });
        let names = query.outputs.iter().map(|output| output.name.as_str()).collect();
        Self { source, sql, names, types: types.collect() }
    }

    pub(crate) fn write(&self, format: Format, out: &mut dyn Write) -> Result<()> {
        match format {
            Format::Table => self.write_table(out),
            Format::Csv => self.write_csv(out),
            Format::Json => self.write_json(out),
        }
    }

    fn for_each(&self, mut visit: impl FnMut(Vec<Value>) -> Result<()>) -> Result<()> {
        if let Some(server) = self.source.server() {
            return server.database().for_each_row(self.sql, |row| visit(row.to_vec()));
        }
        self.source.store()?.for_each_row(self.sql, |row| {
            visit(
                row.iter()
                    .zip(&self.types)
                    .map(|(value, as_type)| restored(value, as_type))
                    .collect(),
            )
        })
    }

    fn write_table(&self, out: &mut dyn Write) -> Result<()> {
        let mut table = Table::new();
        table.load_style(presets::UTF8_FULL_CONDENSED);
        table.set_header(self.names.iter().map(|name| printable(name)));
        let (mut count, mut has_text) = (0, vec![false; self.names.len()]);
        self.for_each(|row| {
            count += 1;
            if count <= MOST_TABLE_ROWS {
                has_text
                    .iter_mut()
                    .zip(&row)
                    .for_each(|(has, value)| *has |= value.as_str().is_some());
                table.add_row(row.iter().map(|value| printable(&text(value))));
            }
            Ok(())
        })?;
        for (column, _) in table.column_iter_mut().zip(has_text).filter(|(_, has_text)| !has_text) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        write!(out, "{table}\n{count} {}", if count == 1 { "row" } else { "rows" })?;
        if count > MOST_TABLE_ROWS {
            write!(out, ", of which {MOST_TABLE_ROWS} are shown; --format csv gives them all")?;
        }
        Ok(writeln!(out)?)
    }

    /// As PostgreSQL's `COPY` does: NULL is nothing at all, and empty text is `""`.
    fn write_csv(&self, out: &mut dyn Write) -> Result<()> {
        let mut write = |cells: Vec<String>| Ok(writeln!(out, "{}", cells.join(","))?);
        write(self.names.iter().map(|name| csv_cell(name.to_string())).collect())?;
        let cell =
            |value: &Value| if value.is_null() { String::new() } else { csv_cell(text(value)) };
        self.for_each(|row| write(row.iter().map(cell).collect()))
    }

    fn write_json(&self, out: &mut dyn Write) -> Result<()> {
        let mut keys = Vec::new();
        for name in &self.names {
            // Readers of JSON keep only one of two fields with the same name.
            let numbered = (2..).map(|number| json!(format!("{name}:{number}")));
            keys.extend(
                std::iter::once(json!(name)).chain(numbered).find(|key| !keys.contains(key)),
            );
        }
        let mut opening = "[";
        self.for_each(|row| {
            let fields =
                keys.iter().zip(&row).map(|(key, value)| format!("{key}: {}", to_json(value)));
            write!(out, "{opening}\n  {{{}}}", fields.collect::<Vec<_>>().join(", "))?;
            opening = ",";
            Ok(())
        })?;
        Ok(writeln!(out, "{}", if opening == "[" { "[]" } else { "\n]" })?)
    }
}

/// SQLite holds a boolean as an integer, a real as a double, and a decimal as a number or as text.
fn restored(value: &Value, data_type: &DataType) -> Value {
    match (value, data_type) {
        (Value::Integer(flag @ (0 | 1)), DataType::Boolean) => Value::Boolean(*flag == 1),
        (Value::Integer(_), DataType::Decimal(_)) => value.cast(data_type).unwrap_or(value.clone()),
        (Value::Float(number), DataType::Decimal(_)) => {
            Value::parse(&number.to_string(), data_type).unwrap_or(value.clone())
        }
        (Value::Text(digits), DataType::Decimal(_)) => {
            Value::parse(digits, data_type).unwrap_or(value.clone())
        }
        (Value::Float(number), DataType::Float32) if f64::from(number.0 as f32) == number.0 => {
            (number.0 as f32).to_string().parse().unwrap_or(number.0).into()
        }
        _ => value.clone(),
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Float(number) => format!("{:?}", number.0),
        other => other.to_string(),
    }
}

fn csv_cell(text: String) -> String {
    // To `COPY FROM`, a line of `\.` ends the data.
    match matches!(&*text, "" | r"\.") || text.contains([',', '"', '\r', '\n']) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text,
    }
}

/// Keeps stored text from giving orders to the terminal.
fn printable(text: &str) -> String {
    let escaped =
        |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    text.chars().map(escaped).collect()
}

fn to_json(value: &Value) -> String {
    match value {
        Value::Null => Json::Null.to_string(),
        Value::Boolean(_) | Value::Integer(_) | Value::Decimal(_) => value.to_string(),
        Value::Float(number) if number.is_finite() => text(value),
        other => json!(other.to_string()).to_string(),
    }
}
