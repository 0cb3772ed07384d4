//! Stored materialized views, and when they stop being used.

use eggplan::ir::Catalog;
use eggplan_sqlite::rusqlite::Connection;
use eggplan_sqlite::{Action, Database, Error, Settings};

use crate::{check, database};

const SHOP: &str = "
    CREATE TABLE stores (id INTEGER PRIMARY KEY, city TEXT COLLATE NOCASE);
    CREATE TABLE Sales (id INTEGER PRIMARY KEY, store INTEGER NOT NULL REFERENCES stores, units INT);
    CREATE TABLE notes (body TEXT);
    CREATE VIEW large AS SELECT * FROM sales WHERE units > 1;
    INSERT INTO stores VALUES (1, 'Oslo'), (2, 'OSLO'), (3, 'Rome');
    INSERT INTO sales VALUES (1, 1, 5), (2, 2, 7), (3, 3, 1), (4, 1, NULL);";

const VIEW: &str = "CREATE MATERIALIZED VIEW totals AS SELECT store, sum(units) AS units FROM large GROUP BY store";
const QUERY: &str = "SELECT store, sum(units) FROM large GROUP BY store";

fn refreshed(views: &str) -> Database {
    let mut database = database(SHOP);
    assert_eq!(database.declare(views).unwrap(), []);
    database.refresh(drop).unwrap();
    database
}

fn uses_view(database: &mut Database, sql: &str) -> bool {
    !check(database, sql).views().is_empty()
}

fn dump(database: &Database) -> String {
    format!("{:?}", database.store().rows("SELECT name, sql FROM sqlite_schema").unwrap())
}

#[test]
fn a_change_that_is_not_recorded_makes_a_view_stale_until_it_is_refreshed() {
    let changes = [
        "DELETE FROM totals",
        "DROP TABLE totals",
        "DROP TRIGGER eggplan_watch_update_sales; UPDATE sales SET units = 2",
        "DROP TABLE sales; CREATE TABLE Sales (id INTEGER PRIMARY KEY, store INTEGER NOT NULL REFERENCES stores, units INT)",
        "PRAGMA legacy_alter_table = ON; ALTER TABLE sales RENAME TO old; CREATE TABLE sales AS SELECT * FROM old LIMIT 1",
        "DROP VIEW large; CREATE VIEW large AS SELECT * FROM sales WHERE units > 6",
        "CREATE TRIGGER quiet AFTER INSERT ON sales BEGIN SELECT raise(IGNORE); END; INSERT INTO sales VALUES (0, 1, 9)",
        "DROP VIEW large; ALTER TABLE sales DROP units; ALTER TABLE sales ADD units INT;
         CREATE VIEW large AS SELECT * FROM sales WHERE units > 1",
    ];
    for change in changes {
        let mut database = refreshed(VIEW);
        assert!(uses_view(&mut database, QUERY));
        database.connection().execute_batch(change).unwrap();
        assert!(!uses_view(&mut database, QUERY), "{change}");
        database.refresh(drop).unwrap();
        assert!(uses_view(&mut database, QUERY), "{change}");
    }
}

#[test]
fn other_changes_leave_it_fresh_and_its_indexes_survive_a_refresh() {
    let mut database = refreshed(&format!("{VIEW}; CREATE INDEX declared ON totals (units)"));
    let changes =
        "INSERT INTO notes VALUES ('x'); CREATE INDEX own ON totals (store); VACUUM; ANALYZE;
         CREATE TABLE later (id INTEGER PRIMARY KEY AUTOINCREMENT, code UNIQUE)";
    database.connection().execute_batch(changes).unwrap();
    assert!(uses_view(&mut database, QUERY));
    database.refresh(drop).unwrap();
    let sql = "SELECT name FROM pragma_index_list('totals') WHERE NOT partial ORDER BY 1";
    let indexes = database.store().rows(sql);
    assert_eq!(
        indexes.unwrap(),
        ["declared", "eggplan_lookup_totals", "own"].map(|it| [it.into()])
    );
}

#[test]
fn the_file_remembers_its_views_and_sees_another_program_write() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("shop.db");
    refreshed(VIEW).connection().execute("VACUUM INTO ?", [path.to_str()]).unwrap();
    let mut reader = Database::open(&path, Settings::new()).unwrap();
    assert!(uses_view(&mut reader, QUERY));

    let mut redefined = Database::open(&path, Settings::new()).unwrap();
    redefined.declare(&VIEW.replace("FROM large", "FROM sales")).unwrap();
    assert!(!uses_view(&mut redefined, &QUERY.replace("large", "sales")));

    Connection::open(&path).unwrap().execute_batch("UPDATE sales SET units = 8").unwrap();
    assert!(uses_view(&mut reader, QUERY));
    Connection::open(&path).unwrap().execute_batch("ALTER TABLE sales ADD note").unwrap();
    assert!(!uses_view(&mut reader, QUERY));
    let reason = reader.catalog().materialized_views()[0].disabled.clone().unwrap();
    assert!(reason.contains("sales has changed"), "{reason}");
}

#[test]
fn a_view_on_a_view_goes_stale_with_the_base_table() {
    let upper = "CREATE MATERIALIZED VIEW overall AS SELECT sum(units) AS units FROM totals";
    let mut database = refreshed(&format!("{VIEW}; {upper}"));
    let usable = |database: &mut Database| {
        check(database, "SELECT sum(units) FROM large");
        database.catalog().materialized_views().iter().filter(|v| v.disabled.is_none()).count()
    };
    assert_eq!(usable(&mut database), 2);
    database.connection().execute_batch("UPDATE sales SET units = 8").unwrap();
    assert!(uses_view(&mut database, "SELECT sum(units) FROM large"));
    check(&mut database, "SELECT sum(units) FROM totals");
    database.connection().execute_batch("ALTER TABLE sales ADD note").unwrap();
    assert_eq!(usable(&mut database), 0);
    database.refresh(drop).unwrap();
    assert_eq!(usable(&mut database), 2);
    assert_eq!(database.store().rows("SELECT * FROM overall").unwrap(), [[32.into()]]);
}

#[test]
fn a_stored_view_keeps_collations_loose_values_and_orphans() {
    let mut database = refreshed(
        "CREATE MATERIALIZED VIEW joined AS
         SELECT s.id, city, units FROM sales s JOIN stores ON stores.id = store",
    );
    let by_city = "SELECT count(*) FROM sales JOIN stores ON stores.id = store WHERE city = 'oslo'";
    assert!(uses_view(&mut database, by_city));
    assert!(uses_view(&mut database, "SELECT units FROM sales"));
    database
        .connection()
        .execute_batch("INSERT INTO sales VALUES (8, 99, 1), (9, 1, 1.5)")
        .unwrap();
    database.refresh(drop).unwrap();
    assert!(!uses_view(&mut database, "SELECT units FROM sales"));
    let between =
        "SELECT units FROM sales JOIN stores ON stores.id = store WHERE units > 1 AND units < 2";
    assert!(uses_view(&mut database, between));
}

#[test]
fn a_refresh_that_fails_changes_nothing() {
    let obstacles = [
        ("notes", "SELECT units FROM sales", "did not create"),
        ("overflow", "SELECT sum(id + 9223372036854775000) AS n FROM sales", "overflow"),
    ];
    for (name, query, cause) in obstacles {
        let mut database = database(SHOP);
        let before = dump(&database);
        database.declare(&format!("{VIEW}; CREATE MATERIALIZED VIEW {name} AS {query}")).unwrap();
        let error = database.refresh(drop).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!(dump(&database), before);
        assert!(!uses_view(&mut database, QUERY));
    }
}

#[test]
fn an_interrupted_refresh_loses_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let path = |name| directory.path().join(name);
    let large = "CREATE MATERIALIZED VIEW padded AS SELECT id, zeroblob(200000) AS pad FROM sales";
    refreshed(VIEW).connection().execute("VACUUM INTO ?", [path("live").to_str()]).unwrap();
    let mut live = Database::open(path("live"), Settings::new().writable(true)).unwrap();
    let before = dump(&live);
    live.connection().execute_batch("PRAGMA cache_size = 1").unwrap();
    live.declare(large).unwrap();
    // A copy taken in mid-transaction is what a killed process leaves behind.
    let kill = |view: eggplan_sqlite::Refreshed| {
        if view.view == "padded" {
            std::fs::copy(path("live"), path("killed")).unwrap();
            std::fs::copy(path("live-journal"), path("killed-journal")).unwrap();
        }
    };
    live.refresh(kill).unwrap();
    let mut killed = Database::open(path("killed"), Settings::new()).unwrap();
    assert_eq!(dump(&killed), before);
    assert!(uses_view(&mut killed, QUERY));
}

#[test]
fn a_table_that_took_the_name_of_a_view_is_left_alone() {
    let mut database = refreshed(VIEW);
    let takeover =
        "DROP TABLE totals; CREATE TABLE totals (store, units); INSERT INTO totals VALUES (1, 2)";
    database.connection().execute_batch(takeover).unwrap();
    assert!(!uses_view(&mut database, QUERY));
    assert!(database.refresh(drop).is_err());
    database.drop_view("totals").unwrap();
    assert_eq!(database.store().rows("SELECT * FROM totals").unwrap().len(), 1);
}

#[test]
fn dropping_the_last_view_leaves_no_trace() {
    let mut stored = refreshed(VIEW);
    assert!(stored.drop_view("sales").is_err());
    stored.drop_view("TOTALS").unwrap();
    assert_eq!(dump(&stored), dump(&database(SHOP)));
}

#[test]
fn views_of_a_later_version_are_neither_used_nor_changed() {
    let mut database = refreshed(VIEW);
    database.connection().execute_batch("UPDATE eggplan_views SET version = 4").unwrap();
    assert!(!uses_view(&mut database, QUERY));
    assert!(matches!(database.refresh(drop), Err(Error::Version(4))));
}

#[test]
fn a_change_that_leaves_every_declaration_as_it_was_makes_a_view_stale() {
    let (table, query) = ("CREATE TABLE \"t\" (a INT, b INT)", "SELECT sum(b) FROM t");
    for change in [
        "ALTER TABLE t DROP b; ALTER TABLE t ADD b INT",
        "ALTER TABLE t DROP b; ALTER TABLE t ADD b INT; CREATE VIRTUAL TABLE f USING fts5 (body)",
        "CREATE TABLE \"u\" (a INT, b INT); INSERT INTO u SELECT a, b * 100 FROM t; DROP TABLE t;
         ALTER TABLE u RENAME TO t; RESTORE",
        "DROP TRIGGER eggplan_watch_update_t; UPDATE t SET b = 7; RESTORE",
    ] {
        let mut database = database(&format!("{table}; INSERT INTO t VALUES (1, 2)"));
        database.declare(&format!("CREATE MATERIALIZED VIEW m AS {query}")).unwrap();
        database.refresh(drop).unwrap();
        let saved = "SELECT group_concat('CREATE ' || type || ' IF NOT EXISTS' || substr(sql, 8 + length(type)), ';') \
                     FROM sqlite_schema WHERE tbl_name = 't' AND type <> 'table'";
        let saved = database.store().rows(saved).unwrap()[0][0].to_string();
        database.connection().execute_batch(&change.replace("RESTORE", &saved)).unwrap();
        assert!(!uses_view(&mut database, query), "{change}");
        database.refresh(drop).unwrap();
        assert!(uses_view(&mut database, query), "{change}");
    }
}

#[test]
fn incremental_blob_io_is_refused_where_a_view_would_miss_it() {
    let mut database = database(
        "CREATE TABLE docs (state TEXT, body BLOB); INSERT INTO docs VALUES ('open', x'00');
         CREATE TABLE tags (state TEXT); INSERT INTO tags VALUES ('open')",
    );
    let query = "SELECT state FROM docs JOIN tags USING (state)";
    database.declare(&format!("CREATE MATERIALIZED VIEW m AS {query}")).unwrap();
    database.refresh(drop).unwrap();
    let may_write = |table: &str, column: &str| {
        database.connection().blob_open("main", table, column, 1, false).is_ok()
    };
    assert_eq!(["docs", "tags", "m"].map(|table| may_write(table, "state")), [false; 3]);
    assert!(may_write("docs", "body"));
    assert!(uses_view(&mut database, query));
    assert_eq!(database.warnings(), [""; 0]);
    let indexes = database.catalog().tables().into_iter().flat_map(|table| table.indexes.clone());
    assert_eq!(Vec::from_iter(indexes.map(|index| index.name.clone())), ["eggplan_lookup_m"]);
}

#[test]
fn what_a_user_added_to_a_views_table_is_kept_or_named() {
    let remarks = "CREATE UNIQUE INDEX one ON totals (store); PRAGMA foreign_keys = ON;
        CREATE TABLE remarks (store REFERENCES Totals (store) ON DELETE CASCADE);
        INSERT INTO remarks VALUES (1)";
    let trigger =
        "CREATE TRIGGER log AFTER INSERT ON totals BEGIN INSERT INTO notes VALUES (1); END";
    for (addition, name, is_refreshed) in [
        (remarks, "remarks", false),
        ("ALTER TABLE totals ADD verdict", "verdict", false),
        (&trigger.replace("TRIGGER", "TEMP TRIGGER"), "log", false),
        (trigger, "log", true),
    ] {
        let mut database = refreshed(VIEW);
        database.connection().execute_batch(addition).unwrap();
        let before = dump(&database);
        let error = database.drop_view("totals").unwrap_err().to_string();
        assert!(error.contains(name), "{error}");
        match database.refresh(drop) {
            Ok(_) => assert!(is_refreshed && dump(&database).contains(trigger), "{addition}"),
            Err(error) => {
                assert!(!is_refreshed && error.to_string().contains(name), "{error}");
                assert_eq!(dump(&database), before);
            }
        }
        assert!(database.store().rows("SELECT * FROM notes").unwrap().is_empty());
    }
}

#[test]
fn an_index_on_a_column_that_the_view_has_lost_is_named() {
    for keys in ["\"units\"", "units + 1"] {
        let mut database = refreshed(VIEW);
        database.connection().execute(&format!("CREATE INDEX own ON totals ({keys})"), []).unwrap();
        database.declare(&VIEW.replace("AS units", "AS total")).unwrap();
        let error = database.refresh(drop).unwrap_err().to_string();
        assert!(error.contains("\"own\" (no such column: units)"), "{error}");
    }
}

#[test]
fn dropping_one_view_leaves_the_others_fresh() {
    let mut database =
        refreshed(&format!("{VIEW}; CREATE MATERIALIZED VIEW m AS SELECT * FROM notes"));
    database.drop_view("m").unwrap();
    assert!(uses_view(&mut database, QUERY));
}

#[test]
fn a_file_of_version_1_opens_whole_and_answers_after_a_refresh() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("shop.db");
    std::fs::write(&path, include_bytes!("data/version_1.db")).unwrap();
    let mut database = Database::open(&path, Settings::new().writable(true)).unwrap();
    let queries = [
        "SELECT store, sum(units) FROM sales GROUP BY store",
        "SELECT city, count(*) FROM sales JOIN stores ON stores.id = store GROUP BY city",
    ];
    assert_eq!((database.catalog().materialized_views().len(), database.warnings()), (2, &[][..]));
    assert_eq!(queries.map(|sql| uses_view(&mut database, sql)), [false; 2]);
    check(&mut database, "SELECT * FROM totals INDEXED BY totals_store WHERE store = 1");
    assert_eq!(std::fs::read(&path).unwrap(), include_bytes!("data/version_1.db"));
    for write in ["DELETE FROM sales WHERE id = 1", "UPDATE stores SET city = 'Bonn'"] {
        database.refresh(drop).unwrap();
        assert_eq!(queries.map(|sql| uses_view(&mut database, sql)), [true; 2]);
        database.connection().execute_batch(write).unwrap();
        assert_eq!(queries.map(|sql| uses_view(&mut database, sql)), [true; 2]);
    }
    assert!(dump(&database).contains("totals_store"));
}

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

#[test]
fn each_of_many_views_notices_a_write_to_its_table() {
    let mut database = database(SHOP);
    let views = (0..201).map(|at| format!("CREATE MATERIALIZED VIEW v{at} AS SELECT {at} AS n;"));
    database.declare(&String::from_iter(views)).unwrap();
    let before = dump(&database);
    database.connection().execute_batch("BEGIN").unwrap();
    database.refresh(drop).unwrap();
    database.connection().execute_batch("ROLLBACK").unwrap();
    assert_eq!(dump(&database), before);
    database.refresh(drop).unwrap();
    database.connection().execute_batch("DELETE FROM v7").unwrap();
    let mut rebuilt = Vec::new();
    database
        .refresh(|it| rebuilt.extend((it.action != Action::Unchanged).then_some(it.view)))
        .unwrap();
    assert_eq!(rebuilt, ["v7"]);
    assert_eq!(database.store().rows("PRAGMA integrity_check").unwrap(), [["ok".into()]]);
}
