//! The commands, over a catalog that is only declared.

use serde_json::json;

use crate::Folder;

const QUERY: &str = "SELECT max(day) FROM sales";

fn shop() -> Folder {
    Folder::with(&[
        (
            "shop.sql",
            "CREATE TABLE sales (day date, units int); CREATE INDEX by_day ON sales (day);",
        ),
        ("stats.json", r#"{"tables": {"sales": {"rows": 1000000}}}"#),
    ])
}

#[test]
fn explain_names_what_the_plan_came_from_and_obeys_pins() {
    let explain =
        |more| shop().json(&format!("explain --schema shop.sql --stats stats.json{more}"), QUERY);
    let plan = explain(" --repeat 2");
    assert_eq!(
        (&plan["rules"], &plan["indexes"]),
        (&json!(["min-max-to-limit"]), &json!(["by_day"]))
    );
    assert!(plan["planning_ms"].as_f64().unwrap() > 0.0);
    assert_eq!(explain(" --forbid-index by_day")["indexes"], json!([]));
    assert_eq!(explain(" --forbid-index sales:by_day")["indexes"], json!([]));
    assert_eq!(explain(" --force-index sales:by_day")["indexes"], json!(["by_day"]));
    shop().assert_fails("explain --schema shop.sql --force-index s:by_day", QUERY, "no alias");
    shop().assert_fails(
        "explain --schema shop.sql --forbid-index sales:typo",
        QUERY,
        "no index typo",
    );
    assert_eq!(explain(" --disable-rule min-max-to-limit")["rules"], json!([]));
}

#[test]
fn a_join_takes_the_method_that_is_forced() {
    let join = "SELECT * FROM sales a JOIN sales b ON a.day = b.day";
    let explain = |hint| format!("explain --schema shop.sql --force-join {hint}");
    for (hint, op) in [("merge:a,b", "MergeJoin"), ("loop:b,a", "NestedLoopJoin")] {
        assert_eq!(shop().json(&explain(hint), join)["plan"]["op"], op);
    }
    shop().assert_fails(&explain("hash:a,typo"), join, "no alias");
}

#[test]
fn explain_has_every_format() {
    for (flags, expected) in
        [("--format dot", "digraph"), ("--format html", "<html"), ("--memo", "TopN")]
    {
        let output = shop().output(
            &format!("explain --schema shop.sql {flags}"),
            "SELECT * FROM sales ORDER BY units LIMIT 1",
        );
        assert!(output.contains(expected), "{output}");
    }
}

#[test]
fn a_query_is_the_same_however_it_was_saved() {
    let shop = shop();
    let rewrite = "rewrite --schema shop.sql --dialect duckdb";
    let expected = shop.output(rewrite, QUERY);
    let saved = format!("\u{feff}-- the latest\r\n{QUERY};\r\n");
    shop.write("utf8.sql", &saved);
    shop.write("utf16.sql", saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    for last in ["--file=utf8.sql", "--file=utf16.sql", &format!("-- the latest\n{QUERY}")] {
        assert_eq!(shop.output(rewrite, last), expected);
    }
}

#[test]
fn what_cannot_be_used_is_named() {
    let shop = shop();
    shop.assert_fails("explain --schema shop.sql", "SELECT\n  unit FROM sales", "query:2:3");
    shop.assert_fails("explain --schema shop.sql", "SELECT unit FROM sales", "units");
    shop.assert_fails("explain --schema gone.sql", QUERY, "cannot read gone.sql");
    shop.assert_fails("explain --schema shop.sql --stats shop.sql", QUERY, "not valid JSON");
    shop.assert_fails("explain --db shop.sql", QUERY, "not a database");
    shop.assert_fails("explain --db .", QUERY, "is a directory");
    shop.assert_fails("run --schema shop.sql", QUERY, "--db, --model or --postgres");
    assert_eq!(shop.run("rewrite --schema shop.sql", QUERY).status, Some(2));
}

#[test]
fn the_demo_shows_each_of_its_rewrites() {
    let output = Folder::with(&[]).output("demo --rows 20000", "");
    assert_eq!(output.matches("the rows agree").count(), 3);
    for expected in ["min-max-to-limit", "decorrelate", "FROM product_totals"] {
        assert!(output.contains(expected), "{output}");
    }
}

#[test]
fn a_view_without_data_is_allowed_by_a_name_that_only_it_has() {
    let view =
        |schema| format!("CREATE MATERIALIZED VIEW {schema}.v AS SELECT a FROM t WITH NO DATA;");
    let ddl = format!("CREATE TABLE t (a int); {}{}", view("old"), view("new"));
    let folder = Folder::with(&[("s.sql", &ddl)]);
    let (explain, sql) = ("explain --schema s.sql --prefer-views", "SELECT a FROM t");
    assert!(folder.output(explain, sql).contains("has not been allowed"));
    let plan = folder.json(&format!("{explain} --allow-view new.v"), sql);
    assert_eq!(plan["views"], serde_json::json!(["new.v"]));
    folder.assert_fails(&format!("{explain} --allow-view v"), sql, "write old.v or new.v");
}
