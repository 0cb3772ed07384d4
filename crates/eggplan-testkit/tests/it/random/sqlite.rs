//! SQLite as the judge.

use std::sync::Arc;

use eggplan::ir::{MaterializedView, Value};
use eggplan_testkit::Database;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::Value as Stored;
use rusqlite::{Connection, params_from_iter};

use super::{Outcome, PARAMETER};

type Rows = Vec<Vec<Stored>>;

pub(super) struct Sqlite {
    connection: Connection,
    pub(super) data: Database,
}

impl Sqlite {
    /// SQLite enforces the constraints, and so checks that the generated data obeys them.
    pub(super) fn load(ddl: &str, views: &[Arc<MaterializedView>], data: Database) -> Self {
        let connection = Connection::open_in_memory().unwrap();
        // The bundled SQLite is built without its math functions.
        let floor = |call: &mut Context<'_>| Ok(call.get::<Option<f64>>(0)?.map(f64::floor));
        connection.create_scalar_function("floor", 1, FunctionFlags::default(), floor).unwrap();
        connection.execute_batch(ddl).unwrap();
        connection
            .execute_batch("PRAGMA foreign_keys = ON; BEGIN; PRAGMA defer_foreign_keys = ON")
            .unwrap();
        for table in views.iter().map(|view| &view.table) {
            let columns = table.columns.iter().map(|each| {
                let declared = if each.data_type.is_integer() { "INT" } else { "" };
                format!("{} {declared}", each.name)
            });
            let ddl =
                format!("CREATE TABLE {} ({})", table.name, Vec::from_iter(columns).join(", "));
            connection.execute_batch(&ddl).unwrap();
        }
        for (table, rows) in data.tables() {
            for row in as_stored(rows.to_vec()) {
                let sql =
                    format!("INSERT INTO {table} VALUES ({})", vec!["?"; row.len()].join(", "));
                connection.execute(&sql, params_from_iter(row)).unwrap();
            }
        }
        connection.execute_batch("COMMIT").unwrap();
        Self { connection, data }
    }

    pub(super) fn rows(&self, sql: &str) -> Result<Rows, String> {
        let rows = self.connection.prepare(sql).and_then(|mut statement| {
            let width = statement.column_count();
            let parameters = vec![PARAMETER; statement.parameter_count()];
            statement
                .query_map(params_from_iter(parameters), |row| {
                    (0..width).map(|at| row.get(at)).collect()
                })?
                .collect()
        });
        rows.map_err(|error| match error {
            rusqlite::Error::SqlInputError { msg, .. } => format!("SQLite refuses: {msg}\n{sql}"),
            _ => format!("SQLite fails: {error}\n{sql}\n{}", self.data),
        })
    }

    pub(super) fn compare(
        &self,
        who: &str,
        expected: &Rows,
        found: &Rows,
        ordered: bool,
    ) -> Outcome {
        let spelled = |rows: &Rows| {
            let row = |row: &Vec<Stored>| Vec::from_iter(row.iter().map(spell)).join(" ");
            let mut rows: Vec<_> = rows.iter().map(row).collect();
            if !ordered {
                rows.sort();
            }
            rows
        };
        let (expected, found) = (spelled(expected), spelled(found));
        if expected == found {
            return Ok(());
        }
        Err(format!(
            "other rows from\n{who}\nexpected: {expected:?}\nfound:    {found:?}\n{}",
            self.data
        )
        .into())
    }
}

/// Equal numbers are spelled alike, whatever their type and their last digits.
fn spell(value: &Stored) -> String {
    match value {
        Stored::Null => "NULL".into(),
        Stored::Integer(number) => number.to_string(),
        Stored::Real(number) => ((number * 1e6).round() / 1e6 + 0.0).to_string(),
        Stored::Text(text) => format!("'{text}'"),
        Stored::Blob(bytes) => format!("{bytes:?}"),
    }
}

pub(super) fn as_stored(rows: Vec<Vec<Value>>) -> Rows {
    let stored = |value: Value| match value {
        Value::Null => Stored::Null,
        Value::Boolean(holds) => holds.into(),
        Value::Integer(number) => number.into(),
        other => other.as_f64().map_or_else(|| other.to_string().into(), Stored::Real),
    };
    rows.into_iter().map(|row| row.into_iter().map(stored).collect()).collect()
}
