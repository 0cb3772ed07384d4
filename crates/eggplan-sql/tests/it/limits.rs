use eggplan_sql::{Binder, Dialect, SqlErrorKind, load_schema};

/// `open` and `close` around `core`, as often as asked.
const SHAPES: &[(&str, &str, &str, &str)] = &[
    ("SELECT ", "(", "a", ")"),
    ("SELECT ", "- ", "a", ""),
    ("SELECT ", "NOT ", "a = 1", ""),
    ("SELECT ", "abs(", "a", ")"),
    ("SELECT ", "CAST(", "a", " AS int)"),
    ("SELECT ", "CASE WHEN a = 1 THEN ", "a", " END"),
    ("SELECT ", "(SELECT ", "a", ")"),
    ("SELECT ", "", "a", " + a"),
    ("SELECT ", "", "a", "::int"),
    ("SELECT ", "", "a", " IS NULL"),
    ("SELECT ", "", "a = 1", " OR a = 2"),
    ("SELECT ", "", "a", ", a"),
    ("SELECT ", "", "a", ", (SELECT 1)"),
    ("SELECT 1 ", "", "", "UNION ALL SELECT 1 "),
    ("SELECT 1 ", "", "", "EXCEPT SELECT 1 "),
    ("SELECT 1 FROM ", "(SELECT a + a AS a FROM ", "t", ") x"),
    ("SELECT 1 FROM ", "(", "t x JOIN t y ON true", ")"),
    ("SELECT 1 FROM t", "", "", ", (SELECT 1)"),
    ("SELECT 1 FROM ", "(WITH x AS (SELECT 1 FROM ", "t", ") SELECT 1 FROM x, x y) z"),
];

fn text((start, open, core, close): (&str, &str, &str, &str), count: usize) -> String {
    let end = if start == "SELECT " { " FROM t" } else { "" };
    format!("{start}{}{core}{}{end}", open.repeat(count), close.repeat(count))
}

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn a_query_of_any_size_is_bound_or_refused() {
    on_small_stack(|| {
        let catalog = crate::catalog("CREATE TABLE t (a int)");
        for (dialect, shape) in
            SHAPES.iter().flat_map(|shape| [(Dialect::Postgres, shape), (Dialect::Sqlite, shape)])
        {
            let binder = Binder::new(&catalog).reading(dialect);
            binder.bind(&text(*shape, 60)).unwrap_or_else(|error| panic!("{shape:?}: {error}"));
            for count in [190, 390, 1_400, 11_000] {
                if let Err(error) = binder.bind(&text(*shape, count)) {
                    assert_eq!(error.kind(), SqlErrorKind::TooLarge, "{shape:?} {count}: {error}");
                }
            }
        }
    });
}

#[test]
fn a_long_chain_that_ends_badly_is_dropped_safely() {
    on_small_stack(|| {
        let mut catalog = crate::catalog("CREATE TABLE t (a int)");
        let chain = "a".to_owned() + &" + a".repeat(99_000);
        for (sql, kind) in [
            (format!("SELECT {chain} + FROM FROM"), SqlErrorKind::Syntax),
            (format!("SELECT {}{chain} +", "(".repeat(300)), SqlErrorKind::Syntax),
            (format!("SELECT {chain} FROM nowhere"), SqlErrorKind::UnknownName),
        ] {
            assert_eq!(eggplan_sql::bind(&sql, &catalog).unwrap_err().kind(), kind);
        }
        let warnings =
            load_schema(&format!("CREATE TABLE u (a int CHECK ({chain} > 0))"), &mut catalog);
        assert_eq!(warnings.unwrap()[0].cause.kind(), SqlErrorKind::TooLarge);
    });
}

#[test]
fn short_text_that_would_grow_without_bound_is_refused() {
    let mut ddl = "CREATE TABLE v0 (a int);".to_owned();
    for n in 0..12 {
        ddl += &format!("CREATE VIEW v{} AS SELECT x.a FROM v{n} x, v{n} y;", n + 1);
    }
    let catalog = crate::catalog(&ddl);
    for sql in [
        "SELECT * FROM v12 x, v12 y".to_owned(),
        format!("SELECT 1 FROM v0 GROUP BY CUBE (a{})", ", a".repeat(12)),
        format!("SELECT {}true{}", "(".repeat(40), " BETWEEN false AND true)".repeat(40)),
        format!("SELECT * FROM {}v0{}", "(SELECT *, * FROM ".repeat(40), ") x".repeat(40)),
        "SELECT $70000".to_owned(),
        " ".repeat(eggplan_sql::limits::QUERY_BYTES + 1),
    ] {
        assert_eq!(eggplan_sql::bind(&sql, &catalog).unwrap_err().kind(), SqlErrorKind::TooLarge);
    }
}
