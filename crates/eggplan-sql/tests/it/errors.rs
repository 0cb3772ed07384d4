use std::fmt::Write;

use eggplan_sql::{Binder, bind};

const SCHEMA: &str = "
    CREATE TABLE sales (sale_id int PRIMARY KEY, store_id int, price numeric, day date);
    CREATE TABLE stores (store_id int PRIMARY KEY, city text, \"Größe\" int);";

#[test]
fn errors_name_their_cause_and_place() {
    let (catalog, mut report) = (crate::catalog(SCHEMA), String::new());
    for sql in crate::queries(include_str!("data/errors.sql")) {
        let error = bind(sql, &catalog).expect_err(sql);
        let span = error.span().unwrap_or_else(|| panic!("{sql}: {error}"));
        let [before, within] = [&sql[..span.start], &sql[span]].map(|part| part.chars().count());
        let marker = " ".repeat(before) + &"^".repeat(within.max(1));
        writeln!(report, "{sql}\n{marker}\n{:?}: {error}\n", error.kind()).unwrap();
    }
    insta::assert_snapshot!(report);
}

#[test]
fn a_place_is_right_in_a_file_as_editors_save_it() {
    let sql = "\u{feff}-- é\r\nSELECT /* ü */ city,\r\n\tcitty FROM stores;\r\n";
    let error = bind(sql, &crate::catalog(SCHEMA)).unwrap_err();
    assert_eq!(
        (&sql[error.span().unwrap()], error.line(), error.column()),
        ("citty", Some(3), Some(2))
    );
    assert!(bind(&sql.replace("citty", "city"), &crate::catalog(SCHEMA)).is_ok());
}

#[test]
fn explain_may_come_first() {
    let catalog = crate::catalog(SCHEMA);
    for (prefix, expected) in [
        ("", (false, false)),
        ("EXPLAIN", (true, false)),
        ("explain plan for", (true, false)),
        ("EXPLAIN QUERY PLAN", (true, false)),
        ("EXPLAIN ANALYZE VERBOSE", (true, true)),
        ("EXPLAIN (COSTS off, ANALYZE)", (true, true)),
        ("EXPLAIN (ANALYZE false)", (true, false)),
    ] {
        let statement =
            Binder::new(&catalog).statement(&format!("{prefix} (SELECT $1, ?)")).unwrap();
        assert_eq!((statement.explain, statement.analyze), expected, "{prefix}");
    }
}

#[test]
fn no_piece_of_a_query_panics() {
    let catalog = crate::catalog(include_str!("data/sqlite_fixture.sql"));
    let mut bound = 0;
    for sql in crate::queries(include_str!("data/sqlite_queries.sql")) {
        let words: Vec<_> = sql.split(' ').collect();
        for missing in 0..words.len() {
            let sql = [&words[..missing], &words[missing + 1..]].concat().join(" ");
            for dialect in [eggplan_sql::Dialect::Postgres, eggplan_sql::Dialect::Sqlite] {
                if let Ok(query) = Binder::new(&catalog).reading(dialect).bind(&sql) {
                    query.validate().unwrap_or_else(|error| panic!("{dialect}: {sql}: {error}"));
                    bound += 1;
                }
            }
        }
    }
    assert!(bound > 100, "{bound}");
}
