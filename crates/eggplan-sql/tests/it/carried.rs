//! What is only carried through. `eggplan-postgres` tests the rows that it gives.

use eggplan_sql::{Binder, Dialect, PrintError, print};

const SCHEMA: &str = "CREATE TABLE t (a int, b int, name text, tags text[], doc jsonb, raw bytea)";

fn written(sql: &str, reading: Dialect, dialect: Dialect) -> Result<String, PrintError> {
    let query = Binder::new(&crate::catalog(SCHEMA)).reading(reading).bind(sql).expect(sql);
    Ok(print(&query, dialect)?.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// The condition as it is written again.
fn condition(sql: &str, dialect: Dialect) -> String {
    let text =
        written(&format!("SELECT a FROM t WHERE {sql}"), Dialect::Postgres, dialect).unwrap();
    text.split_once(" WHERE ").unwrap().1.replace("t.", "")
}

#[test]
fn rows_are_compared_as_rows_where_the_engine_can() {
    for dialect in [Dialect::Postgres, Dialect::Sqlite] {
        assert_eq!(
            condition("(a, b, name) <= (1, 2, 'x')", dialect),
            "(a, b, name) <= (1, 2, 'x')"
        );
    }
    assert_eq!(condition("(a, b) > (1, 2)", Dialect::DuckDb), "a > 1 OR (a = 1 AND b > 2)");
    for sql in
        ["(a, b) IN ((1, 2), (3, 4))", "a > 1 OR (a = 1 AND b < 2)", "a >= 1 OR (a = 1 AND b > 2)"]
    {
        assert_eq!(condition(sql, Dialect::Postgres), sql);
    }
}

#[test]
fn a_question_mark_is_a_parameter_only_where_an_operand_is_due() {
    for (sql, expected) in [
        ("doc ? 'k' AND a=?", "doc ? 'k' AND a = CAST($1 AS INTEGER)"),
        ("doc ?? ? AND doc??|?", "doc ? $1 AND doc ?| $2"),
        ("name LIKE ?||'%'", "name LIKE CAST($1 AS TEXT) || '%'"),
    ] {
        assert_eq!(condition(sql, Dialect::Postgres), expected);
    }
}

#[test]
fn what_comes_with_postgres_is_not_written_for_another_engine() {
    for value in [
        "ARRAY[a]",
        "tags[1]",
        "doc ->> 'k'",
        "array_agg(a)",
        "a < ANY($1)",
        "length(raw)",
        "to_json(t)",
    ] {
        for dialect in [Dialect::Sqlite, Dialect::DuckDb] {
            let error = written(&format!("SELECT {value} FROM t"), Dialect::Postgres, dialect);
            assert!(error.expect_err(value).to_string().contains("PostgreSQL's"), "{value}");
        }
    }
}

#[test]
fn a_truncated_time_is_an_interval_until_it_is_cast() {
    let catalog = crate::catalog("CREATE TABLE shifts (opens time)");
    let query = Binder::new(&catalog).bind("SELECT date_trunc('hour', opens)::time FROM shifts");
    let printed = print(&query.unwrap(), Dialect::Postgres).unwrap();
    let expected = "CAST(date_trunc('hour', CAST(shifts.opens AS INTERVAL)) AS TIME)";
    assert!(printed.contains(expected), "{printed}");
}
