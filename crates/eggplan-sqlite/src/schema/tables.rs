//! Columns and foreign keys, with the claims that they make about the data.

use eggplan::ir::{Column, DataType, ForeignKey, Table};
use eggplan::sql::Dialect;
use itertools::Itertools;
use rusqlite::Connection;

use super::Reader;
use super::objects::{Kind, Object};
use crate::error::Result;
use crate::text::quoted;

/// A column as the file declares it.
pub(super) struct Declared {
    pub(super) column: Column,
    pub(super) collation: String,
    pub(super) is_in_primary_key: bool,
    /// The condition on a row whose value is not of the column's type, if there can be one.
    pub(super) counterexample: Option<String>,
}

/// A foreign key as the file declares it.
pub(super) struct Reference {
    pub(super) parent: String,
    /// Each referring column, with the one that it refers to.
    pub(super) pairs: Vec<(String, String)>,
}

impl Reference {
    /// The condition on a row, called `child`, that refers to nothing.
    pub(super) fn counterexample(&self) -> String {
        let pairs = || self.pairs.iter().map(|(from, to)| (quoted(from), quoted(to)));
        format!(
            "{} AND NOT EXISTS (SELECT 1 FROM {} AS parent WHERE {})",
            pairs().map(|(from, _)| format!("{from} IS NOT NULL")).join(" AND "),
            quoted(&self.parent),
            pairs().map(|(from, to)| format!("parent.{to} = child.{from}")).join(" AND "),
        )
    }
}

impl Reader<'_> {
    pub(super) fn table(&mut self, object: &Object) -> Result<Table> {
        let declared = columns(self.connection, &object.name, self.settings.reading)?;
        let columns =
            declared.into_iter().map(|Declared { mut column, counterexample, .. }| {
                if counterexample
                    .is_some_and(|c| self.findings.holds(&object.name, &c) == Some(false))
                {
                    column.data_type = any();
                }
                // A virtual table's module need not enforce anything.
                column.nullable |= object.is_virtual();
                column
            });
        let mut table = Table::new(&*object.name, columns);
        self.add_indexes(&mut table)?;
        for reference in references(self.connection, &object.name)? {
            let holds = self.findings.holds(&object.name, &reference.counterexample());
            if holds.unwrap_or(self.settings.trusted) {
                let key = self.foreign_key(&table, &reference)?;
                table.foreign_keys.extend(key);
            }
        }
        Ok(table)
    }

    /// The foreign key, unless its two sides compare by different rules.
    fn foreign_key(&self, table: &Table, reference: &Reference) -> Result<Option<ForeignKey>> {
        let Some(parent) = self.objects.get(Kind::Table, &reference.parent) else {
            return Ok(None);
        };
        let parents = columns(self.connection, &parent.name, self.settings.reading)?;
        let parent = Table::new(&*parent.name, parents.into_iter().map(|parent| parent.column));
        let pairs = reference.pairs.iter().map(|(from, to)| {
            let (from, to) = (position(table, from)?, position(&parent, to)?);
            (table.columns[from].data_type == parent.columns[to].data_type).then_some((from, to))
        });
        let sides: Option<(Vec<_>, Vec<_>)> = pairs.collect();
        Ok(sides.map(|(from, to)| ForeignKey::new(from, parent.name, to)))
    }
}

pub(super) fn position(table: &Table, name: &str) -> Option<usize> {
    table.columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))
}

/// The type of a column that may hold anything.
fn any() -> DataType {
    DataType::other("any")
}

pub(super) fn columns(db: &Connection, table: &str, reading: Dialect) -> Result<Vec<Declared>> {
    let mut statement = db.prepare_cached(
        "SELECT name, upper(type), \"notnull\", pk FROM pragma_table_xinfo(?, 'main') \
         WHERE hidden <> 1",
    )?;
    let rows = statement.query_map([table], |row| {
        let (name, declared): (String, String) = (row.get(0)?, row.get(1)?);
        let (_, collation, ..) = db.column_metadata(Some("main"), table, &name)?;
        let collation = collation.map_or("BINARY".into(), |c| c.to_string_lossy().to_uppercase());
        let (data_type, test) = column_type(&declared, &collation, reading);
        let counterexample = test.map(|test| {
            format!(
                "({0} IS NOT NULL AND NOT ({1}))",
                quoted(&name),
                test.replace('$', &quoted(&name))
            )
        });
        let mut column = Column::new(name, data_type);
        column.nullable = !row.get(2)?;
        Ok(Declared { column, collation, is_in_primary_key: row.get(3)?, counterexample })
    })?;
    Ok(rows.collect::<Result<_, _>>()?)
}

/// What a declared type suggests, and the test that a value `$` passes if it is of that type.
///
/// The order of the cases is that of SQLite's rules for affinity.
fn column_type(
    declared: &str,
    collation: &str,
    reading: Dialect,
) -> (DataType, Option<&'static str>) {
    let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
    let is_binary = collation == "BINARY";
    // SQLite compares times as text, so that '2024-01-01 00:00:00' is later than '2024-01-01'.
    let has_times = reading != Dialect::Sqlite;
    let (data_type, test) = match declared {
        _ if has(&["INT"]) => (DataType::Int64, "typeof($) = 'integer'"),
        _ if has(&["CHAR", "CLOB", "TEXT"]) => {
            let text =
                if is_binary { DataType::Text } else { DataType::collated(collation, false) };
            return (text, None);
        }
        "" | "ANY" => return (any(), None),
        _ if !is_binary => return (any(), None),
        _ if has(&["BLOB"]) => (DataType::Bytes, "typeof($) = 'blob'"),
        _ if has(&["REAL", "FLOA", "DOUB"]) => (DataType::Float64, "typeof($) = 'real'"),
        _ if has(&["DEC", "NUM", "MONEY"]) => {
            (DataType::NUMERIC, "typeof($) IN ('integer', 'real')")
        }
        "BOOL" | "BOOLEAN" => (DataType::Boolean, "$ IN (0, 1)"),
        "DATE" => (DataType::Date, "$ IS date($, '+0 days')"),
        "DATETIME" | "TIMESTAMP" if has_times => {
            (DataType::Timestamp, "$ IS datetime($, '+0 days')")
        }
        "TIME" if has_times => (DataType::Time, "$ IS time($)"),
        _ => (DataType::Text, "typeof($) = 'text'"),
    };
    (data_type, Some(test))
}

/// The foreign keys of `table` whose columns all exist, which SQLite does not insist on.
pub(super) fn references(db: &Connection, table: &str) -> Result<Vec<Reference>> {
    let mut statement = db.prepare_cached(
        "SELECT k.id, k.\"table\", k.\"from\", p.name FROM pragma_foreign_key_list(?, 'main') AS k \
         LEFT JOIN pragma_table_xinfo(k.\"table\", 'main') AS p \
         ON iif(k.\"to\" IS NULL, p.pk = k.seq + 1, p.name = k.\"to\" COLLATE NOCASE) \
         ORDER BY k.id, k.seq",
    )?;
    let rows = statement.query_map([table], |row| row.try_into())?;
    let rows: Vec<(i64, String, String, Option<String>)> = rows.collect::<Result<_, _>>()?;
    let keys = rows.chunk_by(|a, b| a.0 == b.0).filter_map(|key| {
        let pairs = key.iter().map(|(_, _, from, to)| Some((from.clone(), to.clone()?)));
        Some(Reference { parent: key.first()?.1.clone(), pairs: pairs.collect::<Option<_>>()? })
    });
    Ok(keys.collect())
}
