use eggplan_ir::MemoryCatalog;
use eggplan_sql::{Binder, Dialect, SchemaReader, print};
use rusqlite::Connection;
use rusqlite::types::Value;

const FIXTURE: &str = include_str!("data/sqlite_fixture.sql");

fn result(db: &Connection, sql: &str, sorted: bool) -> (Vec<String>, Vec<String>) {
    let mut statement = db.prepare(sql).unwrap_or_else(|error| panic!("{sql}: {error}"));
    let names: Vec<_> = statement.column_names().map(String::from).collect();
    let rows = statement.query_map([], |row| {
        Ok(format!("{:?}", (0..names.len()).map(|at| row.get_unwrap(at)).collect::<Vec<Value>>()))
    });
    let mut rows: Vec<_> = rows.unwrap().map(Result::unwrap).collect();
    if !sorted {
        rows.sort();
    }
    (names, rows)
}

#[test]
fn queries_mean_what_they_do_in_sqlite() {
    let (db, mut catalog) = (Connection::open_in_memory().unwrap(), MemoryCatalog::new());
    db.execute_batch(FIXTURE).unwrap();
    assert_eq!(
        SchemaReader::new().reading(Dialect::Sqlite).load(FIXTURE, &mut catalog).unwrap(),
        []
    );
    let binder = Binder::new(&catalog).reading(Dialect::Sqlite);
    for sql in crate::queries(include_str!("data/sqlite_queries.sql")) {
        let query = binder.bind(sql).unwrap_or_else(|error| panic!("{sql}: {error}"));
        query.validate().unwrap_or_else(|error| panic!("{sql}: {error}"));
        let (printed, sorted) = (print(&query, Dialect::Sqlite).unwrap(), !query.order.is_empty());
        assert_eq!(result(&db, &printed, sorted), result(&db, sql, sorted), "{sql}\n{printed}");
    }
}

#[test]
fn parameters_are_numbered_as_sqlite_numbers_them() {
    let catalog = MemoryCatalog::new();
    let query = Binder::new(&catalog)
        .reading(Dialect::Sqlite)
        .bind("SELECT ?, ?5, :x, ?, :x, @y, $x")
        .unwrap();
    let printed = print(&query, Dialect::Sqlite).unwrap();
    let db = Connection::open_in_memory().unwrap();
    let row = db.query_row(&printed, rusqlite::params_from_iter(1..=9), |row| {
        Ok((0..7).map(|at| row.get_unwrap(at)).collect::<Vec<i64>>())
    });
    assert_eq!(row.unwrap(), [1, 5, 6, 7, 6, 8, 9]);
}
