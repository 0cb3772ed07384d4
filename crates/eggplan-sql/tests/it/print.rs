//! The text that is printed. `eggplan-sqlite` tests the rows that it gives.

use std::fmt::Write;

use eggplan_ir::{Columns, DataType, Expr, Output, Query, Rel, ScalarFunction};
use eggplan_sql::{Binder, Dialect, PrintError, bind, print};
use rusqlite::Connection;

const SCHEMA: &str = "
    CREATE TABLE t (a int, b int NOT NULL, price numeric(8, 2), name text, day date);
    CREATE TABLE u (id int PRIMARY KEY, \"Order\" int, seen timestamp);";

const DIALECTS: [Dialect; 3] = [Dialect::Sqlite, Dialect::DuckDb, Dialect::Postgres];

fn printed(sql: &str, dialect: Dialect) -> Result<String, PrintError> {
    let query = bind(sql, &crate::catalog(SCHEMA)).unwrap_or_else(|error| panic!("{sql}: {error}"));
    print(&query, dialect)
}

fn prepare_on_sqlite(sql: &str) {
    let connection = Connection::open_in_memory().unwrap();
    connection.execute_batch(SCHEMA).unwrap();
    if let Err(error) = connection.prepare(&printed(sql, Dialect::Sqlite).unwrap()) {
        panic!("{:.200}", error.to_string());
    }
}

#[test]
fn each_dialect_has_its_own_spelling() {
    let mut text = String::new();
    for sql in crate::queries(include_str!("data/printed.sql")) {
        writeln!(text, "## {sql}\n").unwrap();
        for dialect in DIALECTS {
            writeln!(text, "-- {dialect}\n{}\n", printed(sql, dialect).unwrap()).unwrap();
        }
    }
    insta::assert_snapshot!(text);
}

#[test]
fn what_an_engine_lacks_is_refused_by_name() {
    for (sql, dialect, what) in [
        ("SELECT seen - seen FROM u", Dialect::Sqlite, "timestamp - timestamp"),
        ("SELECT INTERVAL '1 day'", Dialect::Sqlite, "an interval as a value"),
        ("SELECT md5(name) FROM t", Dialect::Sqlite, "the function md5(text)"),
        ("SELECT name ~ '(?=a)' FROM t", Dialect::DuckDb, "the regular expression \"(?=a)\""),
        ("SELECT name COLLATE \"de_DE\" FROM t", Dialect::Sqlite, "the collation de_DE"),
    ] {
        let Err(PrintError::Unsupported { what: named, dialect: of, .. }) = printed(sql, dialect)
        else {
            panic!("{sql} is not refused")
        };
        assert_eq!((named.as_str(), of), (what, dialect));
    }
}

#[test]
fn line_breaks_and_quotes_in_text_stay_as_they_are() {
    let sql =
        "SELECT x AS \"a\n\"\"b\" FROM (SELECT 'it''s\n  {0} --' AS x LIMIT 1) s WHERE x <> ''";
    let connection = Connection::open_in_memory().unwrap();
    let mut statement = connection.prepare(&printed(sql, Dialect::Sqlite).unwrap()).unwrap();
    assert_eq!(statement.column_name(0), Ok("a\n\"b"));
    assert_eq!(statement.query_row([], |row| row.get(0)), Ok("it's\n  {0} --".to_owned()));
}

#[test]
fn the_text_grows_with_the_query_and_no_faster() {
    let nested = |start: &str, step: &str, depth: usize| {
        (0..depth).fold(start.to_owned(), |inner, _| step.replace('@', &inner))
    };
    let shapes: [&dyn Fn(usize) -> String; 4] = [
        &|n| nested("SELECT a FROM t", "SELECT a + a AS a FROM (@) s", n),
        &|n| nested("SELECT a FROM t", "SELECT a FROM (@) s GROUP BY ROLLUP (a)", n),
        &|n| format!("SELECT {} FROM t", nested("a", "greatest(@, b)", n)),
        &|n| format!("SELECT {} FROM u", nested("max(seen)", "(@ + INTERVAL '1 month')", n)),
    ];
    for (shape, dialect) in shapes.iter().flat_map(|shape| DIALECTS.map(|each| (shape, each))) {
        let [small, large] = [15, 30].map(|n| printed(&shape(n), dialect).unwrap().len());
        assert!(large < 3 * small, "{} on {dialect}: {small}, then {large}", shape(1));
    }
}

#[test]
fn the_text_stays_within_the_limits_of_sqlite() {
    let many = |count: usize, separator: &str, part: &dyn Fn(usize) -> String| {
        (0..count).map(part).collect::<Vec<_>>().join(separator)
    };
    prepare_on_sqlite(&format!("SELECT 1 FROM {}", many(150, ", ", &|i| format!("u u{i}"))));
    prepare_on_sqlite(&many(600, " UNION ALL ", &|i| format!("SELECT {i}")));
    prepare_on_sqlite(&format!(
        "SELECT a FROM t WHERE {}",
        many(1500, " OR ", &|i| format!("a > {i}"))
    ));
}

#[test]
fn the_name_of_a_function_cannot_end_its_call() {
    for (name, expected) in [
        ("@>", "1 @> (-2)"),
        ("OPERATOR(\"a.b\".<->)", "1 OPERATOR(\"a.b\".<->) (-2)"),
        ("util.\"my.Fn\"", "util.\"my.Fn\"(1, -2)"),
        ("--", "\"--\"(1, -2)"),
        ("f(1); --", "\"f(1); --\"(1, -2)"),
        ("\"f\"(1), \"g\"", "\"\"\"f\"\"(1), \"\"g\"\"\"(1, -2)"),
        ("OPERATOR(a) b.+)", "\"OPERATOR(a) b\".\"+)\"(1, -2)"),
    ] {
        let function = ScalarFunction::new(name, DataType::Int32);
        let call = function.call(vec![Expr::literal(1), Expr::literal(-2)]).unwrap();
        let mut columns = Columns::new();
        let id = columns.add("x", DataType::Int32);
        let query =
            Query::new(Rel::unit().extend(vec![(id, call)]), vec![Output::new("x", id)], columns);
        assert_eq!(print(&query, Dialect::Postgres).unwrap(), format!("SELECT {expected} AS x"));
    }
}

#[test]
fn parameters_keep_their_names_and_numbers_on_sqlite() {
    let catalog = crate::catalog(SCHEMA);
    let sql =
        "SELECT a FROM (SELECT a, :unread AS c FROM t WHERE b > @low) s WHERE a < :high AND ?";
    let query = Binder::new(&catalog).reading(Dialect::Sqlite).bind(sql).unwrap();
    let connection = Connection::open_in_memory().unwrap();
    connection.execute_batch(SCHEMA).unwrap();
    let statement = connection.prepare(&print(&query, Dialect::Sqlite).unwrap()).unwrap();
    let names: Vec<_> =
        (1..=statement.parameter_count()).map(|n| statement.parameter_name(n)).collect();
    assert_eq!(names, [":unread", "@low", ":high", "?4"].map(Some));
}

#[test]
fn regular_expressions_are_translated_or_refused() {
    for (call, expected) in [
        (r"name ~* '\ycat.[^\d&]{2}'", Some(r"'(?si)(?:^|[^\pL\p{Nd}_])cat.[^0-9\&]{2}'")),
        (r"regexp_replace(name, 'a|ab', '\&\1\n')", Some(r"'(?s)ab|a', '\0\\n'")),
        (r"regexp_replace(name, 'a?(ab)?', '')", None),
        (r"regexp_replace(name, 'b*', 'x', 'g')", None),
        (r"name ~ '(a)\1'", None),
        (r"name ~ '[b-a]'", None),
        (r"name ~ name", None),
    ] {
        match (printed(&format!("SELECT {call} FROM t"), Dialect::DuckDb), expected) {
            (Ok(sql), Some(expected)) => assert!(sql.contains(expected), "{sql}"),
            (Err(PrintError::Unsupported { .. }), None) => {}
            (other, _) => panic!("{call}: {other:?}"),
        }
    }
}
