//! Views that answer through the changes of their tables, and are maintained by them.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use eggplan::analysis::same_rows;
use eggplan::ir::Catalog;
use eggplan_sqlite::rusqlite::Connection;
use eggplan_sqlite::{Action, Database, Settings};

use crate::{check, database, rewritten};

const SHOP: &str = "
    CREATE TABLE stores (id INTEGER PRIMARY KEY, city TEXT);
    CREATE TABLE sales (id INTEGER PRIMARY KEY, code TEXT, store INT NOT NULL REFERENCES stores, units INT);
    CREATE UNIQUE INDEX sales_code ON sales (lower(code));
    CREATE INDEX sales_store ON sales (store);
    WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
    INSERT INTO sales SELECT 2 * i, 'c' || i, i % 20, nullif(i % 9, 0) FROM n;
    INSERT INTO stores SELECT DISTINCT store, 'city' || store % 3 FROM sales;";
const TOTALS: &str = "SELECT store, sum(units) AS units FROM sales GROUP BY store";

fn shop(view: &str) -> Database {
    let mut database = database(SHOP);
    database.declare(&format!("CREATE MATERIALIZED VIEW v AS {view}")).unwrap();
    assert_eq!(refresh(&mut database), "rebuilt because it had not been stored");
    database
}

fn write(database: &Database, sql: &str) {
    database.connection().execute_batch(sql).unwrap_or_else(|error| panic!("{sql}: {error}"));
}

/// Refreshes, asserts that the first view holds its query's rows, and says what that took.
#[track_caller]
fn refresh(database: &mut Database) -> String {
    let mut done = Vec::new();
    database.refresh(|view| done.push(view)).unwrap();
    let sql = database.catalog().materialized_views()[0].sql.clone().unwrap();
    assert_same(database, &sql, "SELECT * FROM v");
    assert_eq!(done[0].rows, database.store().rows(&sql).unwrap().len());
    done[0].action.to_string()
}

#[track_caller]
fn assert_same(database: &Database, expected: &str, actual: &str) {
    let [wanted, given] = [expected, actual].map(|sql| database.store().rows(sql).expect(sql));
    assert!(same_rows(wanted, given), "{actual}");
}

fn answers(database: &mut Database, sql: &str) -> bool {
    !check(database, sql).views().is_empty()
}

/// The steps of SQLite's virtual machine.
fn steps(database: &Database, sql: &str) -> i32 {
    let mut statement = database.connection().prepare(sql).unwrap();
    statement.query_map([], |_| Ok(())).unwrap().for_each(Result::unwrap);
    statement.get_status(rusqlite::StatementStatus::VmStep)
}

#[test]
fn each_kind_of_write_is_answered_through_and_applied() {
    let mut database = shop(TOTALS);
    for sql in [
        "INSERT INTO sales (store, units) VALUES (1, 5), (2, 6)",
        "INSERT INTO sales VALUES (7, 'between', 1, 5)",
        "REPLACE INTO sales VALUES (2, 'C9', 3, 100)",
        "PRAGMA recursive_triggers = ON; REPLACE INTO sales VALUES (4, 'C10', 3, 100)",
        "PRAGMA recursive_triggers = OFF; UPDATE OR REPLACE sales SET code = 'C11', rowid = 24 WHERE id = 40",
        "INSERT INTO sales VALUES (8, NULL, 1, 1) ON CONFLICT DO UPDATE SET units = 77",
        "DELETE FROM sales WHERE id > 5990; INSERT INTO sales (store, units) VALUES (1, 5)",
        "DELETE FROM sales WHERE store = 4",
        "CREATE TRIGGER stamp AFTER UPDATE ON sales BEGIN SELECT raise(IGNORE); END; UPDATE sales SET units = 9 WHERE id = 2",
    ] {
        write(&database, sql);
        assert!(answers(&mut database, TOTALS), "{sql}");
        assert!(refresh(&mut database).starts_with("maintained"), "{sql}");
    }
}

#[test]
fn writes_that_leave_the_rows_as_they_were_change_nothing() {
    let mut database = shop(TOTALS);
    write(
        &database,
        "INSERT OR IGNORE INTO sales VALUES (2, 'c5', 1, 1); UPDATE sales SET units = units WHERE id < 9;
         BEGIN; DELETE FROM sales; ROLLBACK; INSERT INTO sales VALUES (3, 'x', 1, 1); DELETE FROM sales WHERE id = 3",
    );
    assert!(answers(&mut database, TOTALS));
    assert_eq!(refresh(&mut database), "unchanged");
}

#[test]
fn a_write_that_the_triggers_cannot_follow_is_a_reason_to_rebuild() {
    for (sql, reason) in [
        ("UPDATE sales SET units = 1", "too many rows of sales"),
        ("INSERT INTO sales (store) SELECT store FROM sales", "too many rows of sales"),
        (
            "CREATE UNIQUE INDEX late ON sales (code || store); REPLACE INTO sales VALUES (1, 'c', 11, 1)",
            "indexes",
        ),
        (
            "INSERT INTO sales VALUES (1, NULL, 1, 1); INSERT INTO sales VALUES (-2 - abs(random() / 2), NULL, 1, 1)",
            "could not be recorded",
        ),
        ("UPDATE sales SET units = 'n/a' WHERE id = 2", "sales.units"),
    ] {
        let mut database = shop(TOTALS);
        write(&database, sql);
        assert!(!answers(&mut database, TOTALS), "{sql}");
        let log = database.store().rows("SELECT 1 FROM eggplan_watch_log_sales").unwrap();
        assert!(log.len() < 10, "{sql}");
        let action = refresh(&mut database);
        assert!(action.starts_with("rebuilt") && action.contains(reason), "{action}");
        assert!(answers(&mut database, TOTALS), "{sql}");
    }
}

#[test]
fn writers_see_what_they_saw_without_views() {
    let database = shop(TOTALS);
    let db = database.connection();
    assert_eq!(db.execute("REPLACE INTO sales VALUES (11, 'c2', 1, 1)", []).unwrap(), 1);
    assert_eq!(db.last_insert_rowid(), 11);
    let error = db.execute("INSERT INTO sales VALUES (11, NULL, 1, 1)", []).unwrap_err();
    assert_eq!(error.to_string(), "UNIQUE constraint failed: sales.id");
    let insert =
        "INSERT INTO sales (id, store) VALUES (abs(random()) % 100000, 1) ON CONFLICT DO NOTHING";
    for migration in [
        "ALTER TABLE sales ADD note TEXT",
        "ALTER TABLE sales RENAME units TO old_units; ALTER TABLE sales DROP old_units",
        "DROP INDEX sales_code; ALTER TABLE sales DROP code",
        "CREATE TABLE next (id INTEGER PRIMARY KEY, store); DROP TABLE sales; ALTER TABLE next RENAME TO sales",
    ] {
        write(&database, migration);
        assert!(steps(&database, insert) < 500, "{migration}");
        write(
            &database,
            "UPDATE sales SET store = 2 WHERE id < 20; DELETE FROM sales WHERE id < 5",
        );
    }
}

#[test]
fn a_refresh_reads_no_whole_table() {
    let table = "CREATE TABLE t (id INT PRIMARY KEY, k INT REFERENCES t, n INT) WITHOUT ROWID;
        WITH RECURSIVE r (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 60000)
        INSERT INTO t SELECT i, 1 + i % 10, i FROM r";
    static THOUSANDS: AtomicU32 = AtomicU32::new(0);
    let mut connection = Connection::open_in_memory().unwrap();
    connection.execute_batch(table).unwrap();
    connection
        .progress_handler(1000, Some(|| THOUSANDS.fetch_add(1, Relaxed) == u32::MAX))
        .unwrap();
    let mut database = Database::new(connection, Settings::new()).unwrap();
    database
        .declare("CREATE MATERIALIZED VIEW v AS SELECT k, avg(n) AS n FROM t GROUP BY k")
        .unwrap();
    database.refresh(drop).unwrap();
    write(&database, "UPDATE t SET n = 0 WHERE id < 50");
    THOUSANDS.store(0, Relaxed);
    database.refresh(|view| assert!(matches!(view.action, Action::Maintained { .. }))).unwrap();
    assert!(THOUSANDS.load(Relaxed) < 120, "{THOUSANDS:?} thousand steps");
}

#[test]
fn a_foreign_key_is_followed_through_the_changes() {
    let joined = "SELECT sales.id, units, city FROM sales JOIN stores ON stores.id = store";
    for (sql, holds) in [
        (
            "UPDATE stores SET city = 'x' WHERE id = 1; INSERT INTO sales VALUES (1, NULL, 1, 1)",
            true,
        ),
        ("INSERT INTO sales VALUES (1, NULL, 99, 1)", false),
        ("DELETE FROM stores WHERE id = 3", false),
    ] {
        let mut database = shop(joined);
        let lasting = rewritten(&mut database, "SELECT units FROM sales");
        assert!(lasting.contains("eggplan_fresh"));
        write(&database, sql);
        for _ in 0..2 {
            assert!(answers(&mut database, joined), "{sql}");
            assert_eq!(answers(&mut database, "SELECT units FROM sales"), holds, "{sql}");
            assert_same(&database, "SELECT units FROM sales", &lasting);
            refresh(&mut database);
        }
    }
}

#[test]
fn rewritten_sql_stays_right_and_is_quick_while_it_can_be() {
    let mut database = shop(TOTALS);
    let sql = "SELECT store AS s, sum(units) AS s FROM sales GROUP BY store ORDER BY 2 DESC, -store; -- all";
    let lasting = rewritten(&mut database, sql);
    let names = String::from_iter(database.connection().prepare(&lasting).unwrap().column_names());
    assert_eq!(names, "ss");
    let slow = steps(&database, sql);
    for (change, is_quick) in [
        ("", true),
        ("UPDATE sales SET units = 50 WHERE id < 9", true),
        ("REFRESH", true),
        ("UPDATE sales SET units = units + 1", false),
        ("REFRESH", true),
        ("ALTER TABLE sales DROP units; ALTER TABLE sales ADD units INT DEFAULT 1", false),
        ("REFRESH", false),
        ("UPDATE sales SET units = 0.1 WHERE id = 2", false),
        ("REFRESH", false),
    ] {
        match change {
            "REFRESH" => drop(refresh(&mut database)),
            _ => write(&database, change),
        }
        let rows = |sql| database.store().rows(sql).unwrap();
        assert_eq!(rows(&lasting), rows(sql), "{change}");
        assert_eq!(steps(&database, &lasting) < slow / 3, is_quick, "{change}");
    }
}

#[test]
fn rewritten_sql_keeps_its_parameters_and_outlives_a_new_definition() {
    let mut database = shop(TOTALS);
    let sql = "SELECT sum(units) + ? FROM sales WHERE store = ?";
    let (lasting, write) = (rewritten(&mut database, sql), format!("INSERT INTO stores {TOTALS}"));
    assert!(lasting.contains("eggplan_fresh"));
    assert!(!rewritten(&mut database, &write).contains(" v"));
    let other = TOTALS.replace("GROUP", "WHERE units > 4 GROUP");
    for view in [TOTALS, &other] {
        database.declare(&format!("CREATE MATERIALIZED VIEW v AS {view}")).unwrap();
        refresh(&mut database);
        let sum = |sql| database.connection().query_one(sql, [9, 3], |row| row.get::<_, i64>(0));
        assert_eq!(sum(&lasting).unwrap(), sum(sql).unwrap());
    }
}

#[test]
fn reading_through_changes_writes_nothing_and_a_killed_refresh_loses_none() {
    let directory = tempfile::tempdir().unwrap();
    let path = |name| directory.path().join(name);
    shop(TOTALS).connection().execute("VACUUM INTO ?", [path("live").to_str()]).unwrap();
    Connection::open(path("live"))
        .unwrap()
        .execute_batch("DELETE FROM sales WHERE id < 90")
        .unwrap();
    let before = std::fs::read(path("live")).unwrap();
    assert!(answers(&mut Database::open(path("live"), Settings::new()).unwrap(), TOTALS));
    assert_eq!(std::fs::read(path("live")).unwrap(), before);

    let mut live = Database::open(path("live"), Settings::new().writable(true)).unwrap();
    write(&live, "PRAGMA cache_size = 1");
    let kill = |_| {
        std::fs::copy(path("live"), path("killed")).unwrap();
        std::fs::copy(path("live-journal"), path("killed-journal")).unwrap();
    };
    live.refresh(kill).unwrap();
    let mut killed = Database::open(path("killed"), Settings::new().writable(true)).unwrap();
    assert!(answers(&mut killed, TOTALS));
    assert!(refresh(&mut killed).starts_with("maintained"));
}

#[test]
fn a_view_that_missed_a_refresh_is_rebuilt() {
    let mut database = database(&format!("{SHOP}; CREATE VIEW every AS SELECT * FROM sales"));
    let over_plain = TOTALS.replace("sales", "every");
    let ddl = format!(
        "CREATE MATERIALIZED VIEW v AS {over_plain}; CREATE MATERIALIZED VIEW w AS {TOTALS}"
    );
    database.declare(&ddl).unwrap();
    refresh(&mut database);
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("shop.db");
    database.connection().execute("VACUUM INTO ?", [path.to_str()]).unwrap();
    let mut database = Database::open(&path, Settings::new().writable(true)).unwrap();
    write(&database, "DROP VIEW every; DELETE FROM sales WHERE id < 9");
    database.refresh(drop).unwrap();
    write(&database, "CREATE VIEW every AS SELECT * FROM sales");
    let mut actions = Vec::new();
    database.refresh(|view| actions.push((view.view, view.action == Action::Unchanged))).unwrap();
    assert_eq!(actions, [("v".into(), false), ("w".into(), true)]);
    assert_same(&database, TOTALS, "SELECT * FROM v");
}

#[test]
fn what_cannot_be_maintained_is_rebuilt() {
    let mut database = shop("SELECT id, rank() OVER (ORDER BY units) AS place FROM sales");
    assert_eq!(refresh(&mut database), "unchanged");
    write(&database, "DELETE FROM sales WHERE id = 2");
    assert!(refresh(&mut database).starts_with("rebuilt"));

    let mut database = shop("SELECT count(*) AS n FROM sales WHERE code > date('now')");
    assert_eq!(refresh(&mut database), "rebuilt because its rows depend on more than its tables");

    // The sum behind the mean overflows.
    let mut database = shop("SELECT store, avg(units) AS units FROM sales GROUP BY store");
    for _ in 0..2 {
        write(&database, "INSERT INTO sales (store, units) VALUES (1, 9e18), (1, 9e18)");
        refresh(&mut database);
    }
}

#[test]
fn writes_without_triggers_need_a_rebuild() {
    let mut database = shop(TOTALS);
    let triggers = rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER;
    database.connection().set_db_config(triggers, false).unwrap();
    write(&database, "DELETE FROM sales WHERE id < 90");
    database.rebuild(drop).unwrap();
    assert_eq!(refresh(&mut database), "unchanged");
}

#[test]
fn a_mean_of_huge_changes_does_not_overflow() {
    let sql = "SELECT store, avg(units) AS units FROM sales GROUP BY store";
    let mut database = shop(sql);
    let lasting = rewritten(&mut database, sql);
    write(&database, "INSERT INTO sales (store, units) VALUES (1, 9e18), (1, 9e18)");
    assert!(answers(&mut database, sql));
    assert_same(&database, sql, &lasting);
}

#[test]
fn a_collation_that_only_the_writer_has_is_no_obstacle() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("shop.db");
    let writer = Connection::open(&path).unwrap();
    writer.create_collation("own", |a, b| a.len().cmp(&b.len())).unwrap();
    let table = "CREATE TABLE t (s TEXT COLLATE own UNIQUE, n INT); INSERT INTO t VALUES ('a', 1)";
    writer.execute_batch(table).unwrap();
    let mut database = Database::open(&path, Settings::new().writable(true)).unwrap();
    database.declare("CREATE MATERIALIZED VIEW v AS SELECT sum(n) AS n FROM t").unwrap();
    refresh(&mut database);
    writer.execute_batch("REPLACE INTO t VALUES ('b', 5)").unwrap();
    assert!(answers(&mut database, "SELECT sum(n) FROM t"));
    refresh(&mut database);
}

#[test]
fn an_index_that_the_new_rows_do_not_fit_is_named() {
    let mut database = shop("SELECT id, code FROM sales");
    write(
        &database,
        "CREATE UNIQUE INDEX own ON v (id / 2); INSERT INTO sales VALUES (3, NULL, 1, 1)",
    );
    let error = database.refresh(drop).unwrap_err().to_string();
    assert!(error.contains("no longer fits its index \"own\""), "{error}");
}

#[test]
fn rewritten_sql_assumes_nothing_that_a_write_can_undo() {
    let tags = "CREATE TABLE tags (store INT NOT NULL, n INT); CREATE UNIQUE INDEX one ON tags (store);
        INSERT INTO tags SELECT id, id FROM stores; CREATE VIEW few AS SELECT * FROM sales WHERE store < 9";
    let joined =
        "SELECT store, sum(units) FROM sales JOIN stores ON stores.id = store GROUP BY store";
    let tagged = "SELECT store, sum(units) FROM sales LEFT JOIN tags USING (store) GROUP BY store";
    let typed =
        &format!("SELECT * FROM ({TOTALS}) JOIN tags USING (store) WHERE n > 1 AND n < 2 OR n = 5");
    let codes = "SELECT id, code FROM sales WHERE store = 1";
    let greatest = "SELECT store, max(units) AS units FROM sales GROUP BY store";
    for (view, sql, change) in [
        (TOTALS, joined, "DELETE FROM stores WHERE id = 3"),
        (TOTALS, joined, "INSERT INTO sales VALUES (1, NULL, 99, 1)"),
        (TOTALS, tagged, "DROP INDEX one; INSERT INTO tags VALUES (1, 1)"),
        (TOTALS, typed, "UPDATE tags SET n = 1.5 WHERE store = 2"),
        (
            "SELECT * FROM tags WHERE store < 3",
            "SELECT DISTINCT * FROM tags WHERE store < 3",
            "DROP INDEX one; INSERT INTO tags VALUES (1, 1)",
        ),
        (
            TOTALS,
            &TOTALS.replace("sales", "few"),
            "DROP VIEW few; CREATE VIEW few AS SELECT * FROM sales",
        ),
        (codes, codes, "DROP INDEX sales_store"),
        (greatest, greatest, "DROP INDEX sales_store"),
    ] {
        let mut database = database(&format!("{SHOP} {tags}"));
        database.declare(&format!("CREATE MATERIALIZED VIEW v AS {view}")).unwrap();
        refresh(&mut database);
        let lasting = rewritten(&mut database, sql);
        assert!(lasting.contains("eggplan_fresh"), "{lasting}");
        write(&database, change);
        assert_same(&database, sql, &lasting);
        refresh(&mut database);
        assert_same(&database, sql, &lasting);
    }
}

#[test]
fn sums_near_the_greatest_integer_do_not_overflow() {
    let mean = "SELECT store, avg(units) AS units FROM sales GROUP BY store";
    for (sql, change) in [
        (TOTALS, "UPDATE sales SET units = units - 1 WHERE id = 1"),
        (TOTALS, "UPDATE sales SET units = 99 WHERE id = 3"),
        (mean, "INSERT INTO sales VALUES (5, NULL, 50, 1000)"),
    ] {
        let mut database = shop(sql);
        let early = rewritten(&mut database, sql);
        write(
            &database,
            "INSERT INTO sales VALUES (1, NULL, 50, 9223372036854775700), (3, NULL, 50, 100)",
        );
        refresh(&mut database);
        let late = rewritten(&mut database, sql);
        write(&database, change);
        check(&mut database, sql);
        assert_same(&database, sql, &early);
        assert_same(&database, sql, &late);
        refresh(&mut database);
    }
}

#[test]
fn what_only_the_application_has_hinders_neither_writers_nor_views() {
    let (insert, update, delete) = (
        "INSERT INTO t (id, n, e) VALUES (3, 3, 'c');",
        "UPDATE t SET n = 7 WHERE id = 1;",
        "DELETE FROM t WHERE id = 2;",
    );
    for (addition, writes) in [
        ("ALTER TABLE t ADD s TEXT COLLATE app", &[insert, update, delete][..]),
        ("CREATE UNIQUE INDEX i ON t (app(e))", &[update]),
        ("ALTER TABLE t ADD g INT AS (app(e))", &[delete]),
        ("ALTER TABLE t ADD g INT AS (json_extract(e, '$.a'))", &[delete]),
    ] {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("shop.db");
        let app = Connection::open(&path).unwrap();
        app.create_collation("app", |a, b| a.cmp(b)).unwrap();
        let pure = rusqlite::functions::FunctionFlags::SQLITE_DETERMINISTIC;
        app.create_scalar_function("app", 1, pure, |call| call.get::<String>(0)).unwrap();
        app.execute_batch(
            "CREATE TABLE t (id INTEGER PRIMARY KEY, n INT, e TEXT);
             INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'b')",
        )
        .unwrap();
        let mut database = Database::open(&path, Settings::new().writable(true)).unwrap();
        let sql = "SELECT sum(n) AS n FROM t";
        database.declare(&format!("CREATE MATERIALIZED VIEW v AS {sql}")).unwrap();
        refresh(&mut database);
        let lasting = rewritten(&mut database, sql);
        app.execute_batch(addition).unwrap();
        for change in writes {
            refresh(&mut database);
            assert!(answers(&mut database, sql), "{addition}");
            write(&database, change);
            check(&mut database, sql);
            assert_same(&database, sql, &lasting);
        }
        refresh(&mut database);
    }
}

#[test]
fn a_bare_column_is_named_as_the_reason_to_rebuild() {
    let mut database = shop("SELECT store, code, max(id) AS id FROM sales GROUP BY store");
    let view = database.catalog().materialized_views().remove(0);
    let reason = eggplan::maintenance::check(&view).unwrap_err().to_string();
    assert!(reason.contains("neither grouped nor aggregated"), "{reason}");
    write(&database, "DELETE FROM sales WHERE id > 5990");
    assert!(refresh(&mut database).starts_with("rebuilt"));
}
