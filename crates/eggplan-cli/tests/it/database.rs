//! The commands, over a SQLite file.

use eggplan_sqlite::rusqlite::Connection;
use serde_json::json;

use crate::Folder;

const TOTALS: &str = "SELECT store, sum(units) AS units FROM sales GROUP BY store";

fn execute(folder: &Folder, sql: &str) {
    Connection::open(folder.0.path().join("shop.db")).unwrap().execute_batch(sql).unwrap();
}

fn shop() -> Folder {
    let folder =
        Folder::with(&[("views.sql", &format!("CREATE MATERIALIZED VIEW totals AS {TOTALS}"))]);
    execute(
        &folder,
        "CREATE TABLE stores (id INTEGER PRIMARY KEY, name TEXT);
         CREATE TABLE sales (store INT, units INT, twin INT);
         INSERT INTO stores VALUES (0, 'a,\"b\"'), (1, char(27));
         WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 999)
         INSERT INTO sales SELECT i % 2, i % 10, i % 10 FROM n",
    );
    folder
}

#[test]
fn run_writes_each_format() {
    let (shop, sql) =
        (shop(), "SELECT id, name, NULL AS id, 2.0 * id AS real FROM stores ORDER BY 1");
    let csv = "id,name,id,real\n0,\"a,\"\"b\"\"\",,0.0\n1,\u{1b},,2.0\n";
    assert_eq!(shop.output("run --db shop.db --format csv", sql), csv);
    let first = json!({"id": 0, "name": "a,\"b\"", "id:2": null, "real": 0.0});
    assert_eq!(shop.json("run --db shop.db", sql)[0], first);
    assert_eq!(shop.json("run --db shop.db", "SELECT * FROM stores WHERE id > 5"), json!([]));
    let table = shop.output("run --db shop.db", sql);
    assert!(table.ends_with("2 rows\n") && !table.contains('\u{1b}'), "{table}");
}

#[test]
fn a_view_is_used_through_the_writes_since_its_refresh() {
    let shop = shop();
    let explain = || shop.json("explain --db shop.db", TOTALS);
    assert!(shop.output("refresh --db shop.db --schema views.sql", "").contains("totals: 2 rows"));
    assert_eq!(explain()["views"], json!(["totals"]));
    let rewrite =
        |dialect| shop.output(&format!("rewrite --db shop.db --dialect {dialect}"), TOTALS);
    let lasting = rewrite("sqlite");
    let forced = "rewrite --db shop.db --dialect sqlite --force-view totals --read-as postgres";
    assert!(shop.output(forced, "SELECT DISTINCT store FROM sales").contains("FROM totals"));
    execute(&shop, "DELETE FROM sales WHERE rowid = 2");
    assert_eq!(explain()["views"][0], "totals");
    assert_eq!(shop.json("explain --db shop.db --forbid-view totals", TOTALS)["views"], json!([]));
    assert_eq!(shop.json("run --db shop.db", TOTALS)[1], json!({"store": 1, "units": 2499}));
    assert!(!rewrite("postgres").contains("totals"));
    let file = Connection::open(shop.0.path().join("shop.db")).unwrap();
    let units =
        file.query_one(&format!("SELECT max(units) FROM ({lasting})"), [], |row| row.get(0));
    assert_eq!((units, lasting.contains("FROM totals")), (Ok(2499), true));
    assert!(shop.output("refresh --db shop.db", "").contains("maintained by"));
    assert!(shop.output("refresh --db shop.db", "").ends_with("unchanged\n"));
    assert!(shop.output("refresh --db shop.db --rebuild", "").contains("rebuilt because"));
    execute(&shop, "DELETE FROM sales WHERE store = 1; ALTER TABLE sales ADD note");
    assert!(explain()["view_report"][0]["reason"].as_str().unwrap().contains("stale"));
    assert_eq!(shop.json("run --db shop.db", TOTALS), json!([{"store": 0, "units": 2000}]));
    shop.output("refresh --db shop.db", "");
    assert_eq!(explain()["views"], json!(["totals"]));
    assert_eq!(shop.json("explain --db shop.db --forbid-view totals", TOTALS)["views"], json!([]));
}

#[test]
fn analyze_writes_what_stats_reads() {
    let shop = shop();
    shop.assert_fails("analyze --db shop.db -o ./shop.db", "", "is an input");
    shop.output("analyze --db shop.db -o stats.json", "");
    shop.write("shop.sql", "CREATE TABLE stores (id int, name text); CREATE TABLE sales (store int, units int, twin int)");
    let plan = shop.json(
        "explain --schema shop.sql --stats stats.json",
        "SELECT * FROM sales WHERE units = 3",
    );
    assert_eq!(plan["plan"]["rows"].as_f64().unwrap().round(), 100.0);
}

#[test]
fn an_analysis_marks_the_estimate_that_is_wrong() {
    let sql =
        "EXPLAIN ANALYZE SELECT count(*) FROM sales WHERE units + twin = 5 OR units * twin < 0";
    let analysis = &shop().json("run --db shop.db", sql)["analysis"];
    assert_eq!((&analysis["rows_agree"], &analysis["after"]["rows"]), (&json!(true), &json!(1)));
    let operators = analysis["operators"].as_array().unwrap();
    let worst: Vec<_> = operators.iter().filter(|operator| operator["worst"] == true).collect();
    assert!(
        worst.len() == 1 && worst[0]["label"].as_str().unwrap().starts_with("Filter"),
        "{worst:?}"
    );
    assert_eq!(worst[0]["actual_rows"], 0.0);
    assert_eq!(operators.last().unwrap()["actual_rows"], 1000.0);
}

#[test]
fn an_analysis_counts_lookups_and_shared_results() {
    let sql = "WITH t AS MATERIALIZED (SELECT * FROM sales WHERE units = 3)
               SELECT name FROM t JOIN stores ON id = store";
    let analysis = &shop().json("explain --analyze --db shop.db", sql)["analysis"];
    let operators = analysis["operators"].as_array().unwrap();
    assert!(operators.iter().all(|operator| operator["actual_rows"].is_number()), "{operators:?}");
    assert_eq!(operators[0]["actual_rows"], 100.0);
}

#[test]
fn an_analysis_notices_other_rows() {
    let shop = shop();
    execute(&shop, "CREATE TABLE totals AS SELECT 0 AS store, 1 AS units");
    let explain = |more| {
        shop.output(&format!("explain --analyze --db shop.db --schema views.sql{more}"), TOTALS)
    };
    assert!(explain("").contains("the rows agree"));
    assert!(explain(" --trust-schema").contains("THE ROWS DIFFER"));
}

#[test]
fn advice_runs_as_printed_and_is_not_given_twice() {
    let (shop, advise) = (shop(), "advise --db shop.db --log log.sql --budget 1MB");
    let lookup = "SELECT units FROM sales WHERE twin = 3 AND store = 1";
    shop.write(
        "log.sql",
        format!("{TOTALS};\n{lookup};\nINSERT INTO sales VALUES (1, 1, 1);\nVACUUM;"),
    );
    let rows = || [TOTALS, lookup].map(|sql| shop.json("run --db shop.db", sql));
    let (before, advice) = (rows(), shop.output(advise, ""));
    assert!(advice.contains("Could not plan 1 call"), "{advice}");
    shop.write("advice.sql", &advice);
    shop.output("refresh --db shop.db --schema advice.sql", "");
    assert_eq!(rows(), before);
    assert_eq!(shop.json("explain --db shop.db", TOTALS)["views"], json!(["sales_totals"]));

    execute(&shop, "DELETE FROM sales WHERE units = 9");
    let advice = shop.json(advise, "");
    assert_eq!(advice["disabled_views"][0]["view"], "sales_totals");
    assert_eq!(advice["unused_views"], json!([]));
    assert!(!advice["proposals"].to_string().contains("sales_totals_2"), "{advice}");
    shop.write("log.sql", "SELECT 1");
    let advice = shop.json(advise, "");
    assert_eq!(advice["unused_views"][0], "sales_totals");
    assert!(!advice.to_string().contains("eggplan_"), "{advice}");
}

#[test]
fn a_scan_of_most_rows_is_kept_from_an_index() {
    let shop = shop();
    execute(&shop, "CREATE INDEX sales_units ON sales (units)");
    let sql = |filter| format!("SELECT sum(twin) FROM sales WHERE {filter}");
    let rewrite = |filter| shop.output("rewrite --db shop.db --dialect sqlite", &sql(filter));
    assert!(rewrite("units > 0").contains("NOT INDEXED"));
    assert!(rewrite("units > 20").contains("INDEXED BY sales_units"));
}

#[test]
fn a_write_is_explained_and_rewritten_and_never_run() {
    let (shop, sql) = (shop(), "UPDATE sales SET units = 0 WHERE twin = 3");
    let write = &shop.json("explain --db shop.db", sql)["writes"][0];
    assert_eq!((&write["table"], &write["columns"]), (&json!("sales"), &json!(["units"])));
    assert!(shop.output("rewrite --db shop.db --dialect sqlite", sql).starts_with("UPDATE"));
    for command in ["run --db shop.db", "explain --analyze --db shop.db"] {
        shop.assert_fails(command, sql, "UPDATE");
    }
    assert_eq!(shop.json("run --db shop.db", "SELECT 1 FROM sales WHERE units <> twin"), json!([]));
}

#[test]
fn run_refuses_parameters_by_name() {
    let sql = "SELECT * FROM sales WHERE store = ?";
    shop().assert_fails("run --db shop.db", sql, "no values for parameters");
}
