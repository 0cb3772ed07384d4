
#[test]
fn dropping_other_tables_keeps_a_view_and_hides_no_change() {
    let others = "CREATE TABLE a (x UNIQUE); CREATE INDEX ax ON a (x); CREATE TABLE b (x);
                  CREATE VIEW c AS SELECT 1; CREATE VIRTUAL TABLE words USING fts5 (x)";
    let emptied = "ALTER TABLE t DROP n; ALTER TABLE t ADD n INT";
    let query = "SELECT sum(n) FROM t";
    for (change, is_fresh) in [
        ("DROP TABLE a; DROP TABLE b; DROP VIEW c; VACUUM", true),
        ("DROP INDEX ax", true),
        (&format!("DROP TABLE a; {emptied}"), false),
        (&format!("ALTER TABLE b RENAME TO d; {emptied}"), false),
        (&format!("DROP TABLE words; {emptied}"), false),
        ("DROP INDEX eggplan_watch_blobs_t", false),
    ] {
        let table = "CREATE TABLE t (id INT, n INT); INSERT INTO t VALUES (1, 2)";
        let mut database = database(&format!("{table}; {others}"));
        database.declare("CREATE MATERIALIZED VIEW total AS SELECT sum(n) AS n FROM t").unwrap();
        database.refresh(drop).unwrap();
        database.connection().execute_batch(change).unwrap();
        assert_eq!(uses_view(&mut database, query), is_fresh, "{change}");
    }
}
