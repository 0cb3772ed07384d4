//! Data that breaks its declarations, as SQLite allows, still gives SQLite's results.

use crate::{check, database};

const QUERIES: &[&str] = &[
    "SELECT i FROM t WHERE i > 1 AND i < 2",
    "SELECT i FROM t WHERE i >= 2 OR i <= 1",
    "SELECT i FROM t WHERE i = '1' OR i IN (2, 3)",
    "SELECT i + 0, i * 1, i / 2, -i, CAST(i AS INTEGER), CAST(r AS REAL) FROM t",
    "SELECT sum(i), avg(i), min(i), max(i), count(DISTINCT i), total(r) FROM t",
    "SELECT m FROM (SELECT min(i) AS m FROM t WHERE i <> 1) WHERE m > 1 AND m < 2",
    "SELECT n / 2, n * 2, n % 2 FROM t",
    "SELECT r FROM t WHERE r > 1",
    "SELECT ifnull(n, 1) / 2, CASE WHEN i = 1 THEN n ELSE 3 END || '', (n + 1) / 4 FROM t",
    "SELECT n FROM t WHERE n = '2.5' OR i + 1 = '2'",
    "SELECT x FROM t WHERE x = 'abc'",
    "SELECT count(*) FROM t WHERE CAST(i AS INTEGER) = 1",
    "SELECT b FROM t WHERE b = 1",
    "SELECT b FROM t WHERE b",
    "SELECT sum(b), max(b) FROM t WHERE b <> 0",
    "SELECT d FROM t WHERE d > '2024-01-01' AND d < '2024-01-02'",
    "SELECT d FROM t WHERE d BETWEEN '2024-01-01' AND '2024-01-31'",
    "SELECT d FROM t WHERE d = '2024-01-01 00:00:00' OR d >= '2024-02'",
    "SELECT strftime('%Y', d), substr(d, 1, 7), date(ts, '+1 day') FROM t WHERE d LIKE '2024%'",
    "SELECT ts FROM t WHERE ts <= '2024-01-01'",
    "SELECT x FROM t WHERE x = 1",
    "SELECT x FROM t WHERE x = '1'",
    "SELECT x, x + 1, x || 'a', length(x) FROM t WHERE x > 0 ORDER BY x",
    "SELECT x, count(*), sum(x) FROM t GROUP BY x",
    "SELECT a.i, b.x FROM t a JOIN t b ON a.i = b.x",
    "SELECT s FROM t WHERE s = 1 OR s LIKE 'A%'",
    "SELECT a.i, b.s FROM t a JOIN t b ON a.i = b.s",
    "SELECT json_array(o, n, json(o)) FROM (SELECT json_object('s', s) AS o, i + 1 AS n FROM t)",
];

const TIDY: &str = "
    CREATE TABLE t (i INTEGER, r REAL, n DECIMAL(9, 2), b BOOLEAN, d DATE, ts DATETIME,
        x COLLATE NOCASE, s TEXT);
    INSERT INTO t VALUES (1, 1, 5, 1, '2024-01-01', '2024-01-01 00:00:00', 1, '1'),
        (2, 2.5, 2.5, 0, '2024-02-01', '2024-01-01 10:00:00', 2, 'abc'),
        (NULL, NULL, NULL, NULL, NULL, NULL, 'ABC', '01');";

const LOOSE: &str = "
    INSERT INTO t VALUES (1.5, '', 'n/a', 2, '2024-01-01 12:00', '2024-01-01T09:00:00Z', '1', 7),
        ('many', 'x', 3, 'yes', 1704067200, 1704067200, 1.5, NULL);";

#[test]
fn values_of_other_types_give_what_sqlite_gives() {
    let mut database = database(TIDY);
    QUERIES.iter().for_each(|sql| drop(check(&mut database, sql)));
    database.connection().execute_batch(LOOSE).unwrap();
    for sql in QUERIES {
        check(&mut database, sql);
        // Alone, so that it gains nothing from the checks that other queries set off.
        check(&mut crate::database(&format!("{TIDY}{LOOSE}")), sql);
    }
}

#[test]
fn a_stored_copy_gives_the_same() {
    for setup in [TIDY.to_owned(), format!("{TIDY}{LOOSE}")] {
        let mut database = database(&setup);
        database
            .declare("CREATE MATERIALIZED VIEW copy AS SELECT *, i + 1 AS next FROM t")
            .unwrap();
        database.refresh(drop).unwrap();
        for sql in QUERIES {
            assert!(!check(&mut database, sql).views().is_empty(), "{sql}");
        }
    }
}

#[test]
fn a_foreign_key_saves_a_join_only_while_it_holds() {
    let mut database = database(
        "CREATE TABLE parent (id INTEGER PRIMARY KEY, name TEXT);
         CREATE TABLE child (id INTEGER PRIMARY KEY, parent INTEGER NOT NULL REFERENCES Parent);
         INSERT INTO parent VALUES (1, 'a'); INSERT INTO child VALUES (1, 1);",
    );
    let sql = "SELECT c.id FROM child c JOIN parent p ON p.id = c.parent";
    assert_eq!(check(&mut database, sql).to_query().tables().len(), 1);
    database.connection().execute_batch("INSERT INTO child VALUES (2, 99)").unwrap();
    assert_eq!(check(&mut database, sql).to_query().tables().len(), 2);
    database.connection().execute_batch("BEGIN; DELETE FROM child WHERE id = 2").unwrap();
    check(&mut database, sql);
    database.connection().execute_batch("ROLLBACK").unwrap();
    check(&mut database, sql);
}

#[test]
fn a_primary_key_may_hold_nulls() {
    let mut database = database(
        "CREATE TABLE t (k TEXT PRIMARY KEY); INSERT INTO t VALUES (NULL), (NULL), ('a');",
    );
    check(&mut database, "SELECT DISTINCT k FROM t");
    check(&mut database, "SELECT count(k) FROM t WHERE k IS NULL");
}
