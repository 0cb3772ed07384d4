//! Writes, functions that give rows, and the schema table.

use eggplan::sql::Dialect;
use eggplan_sqlite::rusqlite::types::Value;
use eggplan_sqlite::rusqlite::{Connection, Error, params_from_iter};

use crate::database;

fn data(file: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/it/data/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The names of the columns, and the sorted rows. Each parameter is its own number.
fn rows(connection: &Connection, sql: &str) -> Result<Vec<String>, Error> {
    let mut statement = connection.prepare(sql)?;
    let (names, width) =
        (Vec::from_iter(statement.column_names()).join(", "), statement.column_count());
    let arguments = params_from_iter(1..=statement.parameter_count() as i64);
    let row = |row: &eggplan_sqlite::rusqlite::Row| {
        Ok(format!("{:?}", Vec::from_iter((0..width).map(|at| row.get_unwrap::<_, Value>(at)))))
    };
    let mut rows = statement.query_map(arguments, row)?.collect::<Result<Vec<_>, _>>()?;
    rows.sort();
    Ok([vec![names], rows].concat())
}

/// What the statement returns, how many rows it changes, and what the tables then hold.
fn outcome(connection: &Connection, sql: &str) -> (Result<Vec<String>, Error>, u64, Vec<String>) {
    connection.execute_batch("BEGIN; DELETE FROM log WHERE 0").unwrap();
    let (returned, count) = (rows(connection, sql), connection.changes());
    let tables = ["teams", "people", "counters", "log", "loose"].iter();
    let tables = tables.flat_map(|it| rows(connection, &format!("SELECT * FROM {it}")).unwrap());
    let tables = tables.collect();
    if !connection.is_autocommit() {
        connection.execute_batch("ROLLBACK").unwrap();
    }
    (returned, count, tables)
}

#[test]
fn rewritten_statements_return_the_same_rows_and_leave_the_same_tables() {
    let (mut database, mut faults) = (database(&data("office.sql")), Vec::new());
    let statements = data("office_statements.sql");
    for sql in statements.lines().filter(|line| !line.is_empty() && !line.starts_with("--")) {
        let planned = database.plan(sql).map_err(|error| error.to_string());
        let planned = planned.and_then(|it| it.to_sql(Dialect::Sqlite).map_err(|e| e.to_string()));
        let expected = outcome(database.connection(), sql);
        let actual = planned.as_ref().map(|planned| outcome(database.connection(), planned));
        if actual.as_ref() != Ok(&expected) || expected.0.is_err() != sql.ends_with("-- fails") {
            faults.push(format!("{sql}\n  {planned:?}\n  {actual:?}\n  {expected:?}"));
        }
    }
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}
