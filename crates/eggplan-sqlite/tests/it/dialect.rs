//! SQL that is printed for SQLite gives the rows that PostgreSQL gives for the query.

use eggplan::ir::{MemoryCatalog, Query};
use eggplan::sql::{Dialect, bind, load_schema, print};
use eggplan::{Engine, Optimizer, Options};
use eggplan_sqlite::rusqlite::types::Value;
use eggplan_sqlite::rusqlite::{Connection, Error};

const SHOP: &str = include_str!("data/shop.sql");

fn run(connection: &Connection, sql: &str) -> Result<Vec<Vec<Value>>, Error> {
    let mut statement = connection.prepare(sql).unwrap_or_else(|error| panic!("{sql}\n{error}"));
    let width = statement.column_count();
    statement.query_map([], |row| (0..width).map(|column| row.get(column)).collect())?.collect()
}

fn is_row(expected: &str, row: &[Value]) -> bool {
    let is_cell = |(text, value): (&str, &Value)| match value {
        Value::Null => text == "NULL",
        Value::Text(value) => text == value,
        Value::Integer(value) => text.parse() == Ok(*value as f64),
        Value::Real(value) => {
            text.parse().is_ok_and(|n: f64| (n - value).abs() <= 1e-12 * n.abs().max(1.0))
        }
        Value::Blob(_) => false,
    };
    expected.split('|').count() == row.len() && expected.split('|').zip(row).all(is_cell)
}

fn agrees(connection: &Connection, query: &Query, expected: &[&str]) -> Result<(), String> {
    let sql = print(query, Dialect::Sqlite).map_err(|error| error.to_string())?;
    let rows = run(connection, &sql);
    let is_right = match &rows {
        Err(error) => expected == ["error"] && error.to_string().contains("more than one row"),
        Ok(rows) if rows.len() != expected.len() => false,
        Ok(rows) if !query.order.is_empty() => expected.iter().zip(rows).all(|(a, b)| is_row(a, b)),
        Ok(rows) => {
            let mut unmatched = expected.to_vec();
            rows.iter().all(|row| {
                let position = unmatched.iter().position(|expected| is_row(expected, row));
                position.map(|position| unmatched.swap_remove(position)).is_some()
            })
        }
    };
    if is_right { Ok(()) } else { Err(format!("{sql}\ngave {rows:?}")) }
}

#[test]
fn queries_and_their_plans_give_the_rows_of_postgres() {
    let connection = Connection::open_in_memory().unwrap();
    eggplan_sqlite::add_math_functions(&connection).unwrap();
    connection.execute_batch(SHOP).unwrap();
    let mut catalog = MemoryCatalog::new();
    load_schema(SHOP.split("INSERT").next().unwrap(), &mut catalog).unwrap();
    let optimizer = Optimizer::builder(catalog).engine(Engine::sqlite()).build().unwrap();

    let mut failures = Vec::new();
    for case in include_str!("data/postgres_rows.txt").split("\n\n").skip(1) {
        let mut lines = case.lines();
        let sql = lines.next().unwrap();
        let expected: Vec<_> = lines.map(|row| &row["> |".len()..row.len() - 1]).collect();
        let query = bind(sql, optimizer.catalog()).unwrap_or_else(|error| panic!("{sql}: {error}"));
        let plans = optimizer.sample_plans(&query, &Options::new(), 4, 1).unwrap();
        let mut forms = plans.iter().map(|plan| plan.to_query()).chain([query]);
        if let Err(why) = forms.try_for_each(|form| agrees(&connection, &form, &expected)) {
            failures.push(format!("{sql}\n{why}\nnot {expected:?}\n"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// SQLite's own account of how it runs the planned SQL.
fn steps(setup: &str, sql: &str) -> Vec<String> {
    let mut database = crate::database(setup);
    let planned = crate::check(&mut database, sql).to_sql(Dialect::Sqlite).unwrap();
    let steps = run(database.connection(), &format!("EXPLAIN QUERY PLAN {planned}")).unwrap();
    steps.iter().map(|step| format!("{:?}", step[3])).collect()
}

#[test]
fn min_and_max_search_the_index_without_a_sort() {
    let setup = "
        CREATE TABLE m (k INTEGER, x INTEGER, y INTEGER);
        WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
        INSERT INTO m SELECT i % 5, nullif(i, 7), i FROM n;
        CREATE INDEX by_x ON m (x);
        CREATE INDEX by_k_y ON m (k, y DESC);
        CREATE INDEX by_sum ON m (x + y);";
    for sql in [
        "SELECT min(x), max(x) FROM m",
        "SELECT min(y), max(y) FROM m WHERE k = 2",
        "SELECT min(x + y), max(x + y) FROM m",
    ] {
        let steps = steps(setup, sql);
        assert_eq!(steps.iter().filter(|step| step.contains("INDEX by_")).count(), 2, "{steps:#?}");
        assert!(!steps.iter().any(|step| step.contains("TEMP B-TREE")), "{steps:#?}");
    }
}
