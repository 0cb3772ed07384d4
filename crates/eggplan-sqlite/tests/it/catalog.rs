//! What is read from a file's schema.

use eggplan::ir::{Catalog, DataType, Key};
use eggplan_sqlite::rusqlite::Connection;
use eggplan_sqlite::{Database, Settings};

use crate::{check, database};

#[test]
fn keys_are_those_that_sqlite_enforces() {
    let database = database(
        "CREATE TABLE rowid_key (id INTEGER PRIMARY KEY);
         CREATE TABLE nullable_key (id INT PRIMARY KEY);
         CREATE TABLE clustered (a TEXT, b INT, PRIMARY KEY (b, a)) WITHOUT ROWID;
         CREATE TABLE none (a INT, b TEXT COLLATE NOCASE);
         CREATE UNIQUE INDEX partial ON none (a) WHERE a > 0;
         CREATE UNIQUE INDEX computed ON none (a + 1);
         CREATE UNIQUE INDEX finer ON none (b COLLATE BINARY);",
    );
    let table = |name: &str| database.catalog().table(&name.into()).unwrap();
    assert_eq!(table("rowid_key").keys, [Key::primary([0])]);
    assert_eq!(table("nullable_key").keys, [Key::unique([0])]);
    assert_eq!(table("clustered").keys, [Key::primary([1, 0])]);
    assert!(table("clustered").indexes[0].clustered);
    assert_eq!((table("none").keys.len(), table("none").indexes.len()), (0, 3));
    assert_eq!(table("none").columns[1].data_type, DataType::collated("NOCASE", false));
}

#[test]
fn an_index_answers_only_in_its_own_collation() {
    let mut database = database(
        "CREATE TABLE t (plain TEXT, folded TEXT COLLATE NOCASE, other TEXT);
         WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
         INSERT INTO t SELECT v, v, v FROM (SELECT char(65 + i % 58) || i AS v FROM n);
         CREATE INDEX t_plain ON t (plain COLLATE NOCASE);
         CREATE INDEX t_folded ON t (folded);
         CREATE INDEX t_other ON t (other DESC);",
    );
    let mut rules = |column: &str| {
        let plan = check(&mut database, &format!("SELECT min({column}), max({column}) FROM t"));
        plan.rules().iter().any(|rule| rule == "min-max-to-limit")
    };
    assert_eq!([rules("plain"), rules("folded"), rules("other")], [false, true, true]);
}

#[test]
fn names_are_found_in_any_case_and_stay_names() {
    let mut database = database(
        r#"CREATE VIEW Early AS SELECT * FROM late WHERE "Unit ""Price""" > 1;
           CREATE VIEW Late AS SELECT * FROM "order; DROP";
           CREATE TABLE "Order; drop" (OrderID INTEGER PRIMARY KEY, "Unit ""Price""" REAL, "$" INT,
               twice AS (OrderID * 2));
           INSERT INTO "Order; drop" VALUES (1, 0.5, 3), (2, 2.5, 4);"#,
    );
    assert_eq!(database.warnings(), [""; 0]);
    check(&mut database, r#"SELECT orderid, "ORDERID", twice, "$" + 1 FROM EARLY"#);
}

#[test]
fn what_cannot_be_read_is_named_and_the_rest_works() {
    let mut database = database(
        "CREATE TABLE t (a INT REFERENCES gone, b INT REFERENCES t (missing));
         CREATE VIEW broken AS SELECT * FROM gone;
         CREATE VIRTUAL TABLE notes USING fts5(body);
         INSERT INTO notes VALUES ('text');",
    );
    assert_eq!(database.warnings().len(), 1);
    assert!(database.warnings()[0].contains("the view broken"));
    check(&mut database, "SELECT * FROM t, notes");
    check(&mut database, "SELECT * FROM notes");
}

#[test]
fn a_file_is_opened_read_only_and_never_created() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("shop.db");
    assert!(Database::open(&path, Settings::new().writable(true)).is_err());
    Connection::open(&path).unwrap().execute_batch("CREATE TABLE t (a)").unwrap();
    let database = Database::open(&path, Settings::new()).unwrap();
    assert!(database.connection().execute_batch("INSERT INTO t VALUES (1)").is_err());
}
