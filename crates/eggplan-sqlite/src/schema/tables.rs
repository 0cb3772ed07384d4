//! Columns and foreign keys, with the claims that they make about the data.

use eggplan::ir::{Column, DataType, ForeignKey, Name, Table};
use eggplan::sql::Dialect;
use itertools::Itertools;
use rusqlite::Connection;

use super::objects::{Kind, Object};
use super::{Reader, postgres_types};
use crate::error::Result;
use crate::text::quoted;

/// A column as the file declares it.
pub(super) struct Declared {
    pub(super) column: Column,
    pub(super) collation: String,
    pub(super) is_in_primary_key: bool,
    /// The conditions on a row whose value is not of the column's type.
    pub(super) counterexamples: Vec<String>,
    /// The one among them that only makes it [`verbatim`](Column::verbatim), or a wider integer.
    misspelling: Option<String>,
    /// The type that it has if there is such a row.
    loose: DataType,
    /// See [`NumericText`](super::NumericText).
    is_numeric_text: bool,
}

/// A foreign key as the file declares it.
pub(crate) struct Reference {
    pub(crate) parent: String,
    /// Each referring column, with the one that it refers to.
    pub(crate) pairs: Vec<(String, String)>,
}

impl Reference {
    /// The condition on a row, called `child`, that refers to nothing.
    pub(crate) fn counterexample(&self) -> String {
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
        let mut columns = Vec::with_capacity(declared.len());
        for declared in &declared {
            let mut column = self.column(&object.name, declared);
            if declared.is_numeric_text && column.data_type == DataType::Text {
                self.numeric_text.add(&object.name, &column.name);
            }
            // A virtual table's module need not enforce anything.
            column.nullable |= object.is_virtual();
            columns.push(column);
        }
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

    /// The column, with its declared type unless something speaks against that.
    fn column(&self, table: &str, declared: &Declared) -> Column {
        let mut column = declared.column.clone();
        let is_found = |test: &String| self.findings.holds(table, test) == Some(false);
        let mut mistypings =
            declared.counterexamples.iter().filter(|it| Some(*it) != declared.misspelling.as_ref());
        if mistypings.any(is_found) || (declared.is_numeric_text && self.findings.affinity_matters)
        {
            (column.data_type, column.verbatim) = (declared.loose.clone(), false);
        } else if declared.misspelling.iter().any(is_found) {
            match column.data_type.is_integer() {
                true => column.data_type = DataType::Int64,
                false => column.verbatim = true,
            }
        }
        column
    }

    /// The foreign key, unless its two sides compare by different rules.
    fn foreign_key(&self, table: &Table, reference: &Reference) -> Result<Option<ForeignKey>> {
        let Some(parent) = self.objects.get(Kind::Table, &reference.parent) else {
            return Ok(None);
        };
        let parents = columns(self.connection, &parent.name, self.settings.reading)?;
        let parent =
            Table::new(&*parent.name, parents.iter().map(|it| self.column(&parent.name, it)));
        let pairs = reference.pairs.iter().map(|(from, to)| {
            let (from, to) = (position(table, from)?, position(&parent, to)?);
            let (a, b) = (&table.columns[from].data_type, &parent.columns[to].data_type);
            let is_exact =
                |it: &DataType| self.settings.reading != Dialect::Sqlite && it.is_exact_number();
            (a == b || (is_exact(a) && is_exact(b))).then_some((from, to))
        });
        let sides: Option<(Vec<_>, Vec<_>)> = pairs.collect();
        Ok(sides.map(|(from, to)| ForeignKey::new(from, parent.name, to)))
    }
}

pub(super) fn position(table: &Table, name: &str) -> Option<usize> {
    table.columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))
}

pub(super) fn columns(db: &Connection, table: &str, reading: Dialect) -> Result<Vec<Declared>> {
    // In a strict table `ANY` is no type. Elsewhere it is a word like any other.
    let mut statement = db.prepare_cached(
        "SELECT name, CASE WHEN upper(type) <> 'ANY' THEN upper(type) \
             WHEN (SELECT strict FROM pragma_table_list(?1) WHERE schema = 'main') THEN '' \
             ELSE 'ANY' END, \"notnull\", pk \
         FROM pragma_table_xinfo(?1, 'main') WHERE hidden <> 1",
    )?;
    let rows = statement.query_map([table], |row| {
        let (name, declared): (String, String) = (row.get(0)?, row.get(1)?);
        let (_, collation, ..) = db.column_metadata(Some("main"), table, &name)?;
        let collation = collation.map_or("BINARY".into(), |c| c.to_string_lossy().to_uppercase());
        let loose = loose_type(&declared, &collation, reading);
        let is_sqlite = reading == Dialect::Sqlite;
        let meant = postgres_types::meaning(&name, &declared)
            .filter(|_| !is_sqlite && collation == "BINARY");
        let (mut column, test, is_canonical) = match meant {
            Some(meant) => (meant.column, meant.is_valid, meant.is_canonical),
            None => {
                let (data_type, test) =
                    column_type(&declared, &collation).unwrap_or((loose.clone(), None));
                (Column::new(&*name, data_type), test, None)
            }
        };
        let counterexample = |test: &str| {
            let name = quoted(&name);
            format!("({name} IS NOT NULL AND NOT ({}))", test.replace('$', &name))
        };
        let is_real = column.data_type.is_number() && !column.data_type.is_integer();
        let tests = test.into_iter().chain((is_sqlite && is_real).then_some(IS_MODERATE));
        let misspelling = is_canonical.as_deref().map(counterexample);
        let counterexamples = tests.map(counterexample).chain(misspelling.clone()).collect();
        let is_numeric_text = is_sqlite && column.data_type == DataType::Text && test.is_some();
        column.nullable = !row.get(2)?;
        column.varying = !is_sqlite && eggplan::sql::is_varying(&declared);
        let is_in_primary_key = row.get(3)?;
        Ok(Declared {
            column,
            collation,
            is_in_primary_key,
            counterexamples,
            misspelling,
            loose,
            is_numeric_text,
        })
    })?;
    Ok(rows.collect::<Result<_, _>>()?)
}

/// Each column with each condition on a row that would disprove its type.
pub(crate) fn type_tests(
    db: &Connection,
    table: &str,
    reading: Dialect,
) -> Result<Vec<(Name, String)>> {
    let tests = columns(db, table, reading)?.into_iter().flat_map(|declared| {
        declared.counterexamples.into_iter().map(move |test| (declared.column.name.clone(), test))
    });
    Ok(tests.collect())
}

/// The test that a number `$` is far from infinity, on which arithmetic can give NULL.
const IS_MODERATE: &str = "$ = 0 OR $ * $ BETWEEN 1e-80 AND 1e80";

/// The type of a column that may hold anything. Its name tells SQLite's reading how it compares.
fn loose_type(declared: &str, collation: &str, reading: Dialect) -> DataType {
    let converts = declared.contains("INT") || !(declared.is_empty() || declared.contains("BLOB"));
    let affinity = if converts { "numeric" } else { "any" };
    match collation {
        _ if reading != Dialect::Sqlite => DataType::other("any"),
        "BINARY" => DataType::other(affinity),
        _ => DataType::other(format!("{affinity} collate {collation}")),
    }
}

/// What a declared type suggests, and the test that a value `$` passes if it is of that type.
///
/// The order of the cases is that of SQLite's rules for affinity.
fn column_type(declared: &str, collation: &str) -> Option<(DataType, Option<&'static str>)> {
    let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
    let is_binary = collation == "BINARY";
    let (data_type, test) = match declared {
        _ if has(&["INT"]) && is_binary => (DataType::Int64, "typeof($) = 'integer'"),
        _ if has(&["CHAR", "CLOB", "TEXT"]) && !has(&["INT"]) => {
            let text =
                if is_binary { DataType::Text } else { DataType::collated(collation, false) };
            return Some((text, None));
        }
        "" | "ANY" => return None,
        _ if !is_binary => return None,
        _ if has(&["BLOB"]) => (DataType::Bytes, "typeof($) = 'blob'"),
        _ if has(&["REAL", "FLOA", "DOUB"]) => (DataType::Float64, "typeof($) = 'real'"),
        _ if has(&["DEC", "NUM", "MONEY"]) => {
            (DataType::NUMERIC, "typeof($) IN ('integer', 'real')")
        }
        "BOOL" | "BOOLEAN" => (DataType::Boolean, "$ IN (0, 1)"),
        "DATE" => (DataType::Date, "$ IS date($, '+0 days')"),
        // SQLite compares times as text, so that '2024-01-01 00:00:00' is later than '2024-01-01'.
        _ => (DataType::Text, "typeof($) = 'text'"),
    };
    Some((data_type, Some(test)))
}

/// The foreign keys of `table` whose columns all exist, which SQLite does not insist on.
pub(crate) fn references(db: &Connection, table: &str) -> Result<Vec<Reference>> {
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
