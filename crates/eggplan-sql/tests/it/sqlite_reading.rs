use eggplan_ir::MemoryCatalog;
use eggplan_sql::{Binder, Dialect, SchemaReader, print};
use rusqlite::Connection;
use rusqlite::functions::{Aggregate, Context, FunctionFlags};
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

/// The sum of the products of two arguments, as text.
struct Dot;

impl Aggregate<i64, String> for Dot {
    fn init(&self, _: &mut Context<'_>) -> rusqlite::Result<i64> {
        Ok(0)
    }

    fn step(&self, row: &mut Context<'_>, sum: &mut i64) -> rusqlite::Result<()> {
        *sum += row.get::<Option<i64>>(0)?.unwrap_or(1) * row.get::<i64>(1)?;
        Ok(())
    }

    fn finalize(&self, _: &mut Context<'_>, sum: Option<i64>) -> rusqlite::Result<String> {
        Ok(sum.unwrap_or(0).to_string())
    }
}

#[test]
fn an_applications_functions_are_carried_once_declared() {
    let table = "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER, word TEXT);
        INSERT INTO t VALUES (1, 4, 'é'), (2, NULL, NULL), (3, 4, '4');";
    let (db, flags) = (Connection::open_in_memory().unwrap(), FunctionFlags::SQLITE_UTF8);
    db.execute_batch(table).unwrap();
    db.create_scalar_function("same", -1, flags, |call| call.get::<Value>(0)).unwrap();
    db.create_scalar_function("length", 1, flags, |_| Ok("long")).unwrap();
    db.create_aggregate_function("dot", 2, flags, Dot).unwrap();

    let (reader, mut catalog) =
        (SchemaReader::new().reading(Dialect::Sqlite), MemoryCatalog::new());
    reader.load(table, &mut catalog).unwrap();
    let refusal = Binder::new(&catalog).reading(Dialect::Sqlite).bind("SELECT dot(n, id) FROM t");
    assert!(refusal.unwrap_err().to_string().contains(r#"named "dot""#));

    let declared = "CREATE FUNCTION same(VARIADIC items) RETURNS integer IMMUTABLE;
        CREATE FUNCTION length(value);
        CREATE AGGREGATE dot(a, b);";
    assert_eq!(reader.load(declared, &mut catalog).unwrap(), []);
    let binder = Binder::new(&catalog).reading(Dialect::Sqlite);
    for sql in [
        "SELECT SAME(word), same(n, 1, 2) / 8, same(n > 1), length(word) FROM t",
        "SELECT id, same(n) = '4', same(word) = n, same(n) = word FROM t WHERE same(id)",
        "SELECT n, dot(n, id), dot(n, id) > 100 FROM t GROUP BY n",
        "SELECT dot(n, id) FILTER (WHERE id > 1), count(*) FROM t WHERE id > 5",
    ] {
        let query = binder.bind(sql).unwrap_or_else(|error| panic!("{sql}: {error}"));
        query.validate().unwrap();
        let printed = print(&query, Dialect::Sqlite).unwrap();
        assert_eq!(result(&db, &printed, false), result(&db, sql, false), "{sql}\n{printed}");
    }
    let is_volatile = |sql| binder.bind(sql).unwrap().root.is_volatile();
    assert!(is_volatile("SELECT length(word) FROM t"));
    assert!(!is_volatile("SELECT same(word) FROM t"));
}
