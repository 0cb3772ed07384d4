//! Views whose tables are added to the catalog again.

use eggplan::Optimizer;
use eggplan::ir::{Catalog, MemoryCatalog, Op, Table};
use eggplan::sql::{bind, load_schema};

use super::preferring;

const TABLES: &str =
    "CREATE TABLE p (k int PRIMARY KEY); CREATE TABLE t (a int NOT NULL REFERENCES p, b int)";

fn declared(ddl: &str) -> MemoryCatalog {
    let mut catalog = MemoryCatalog::new();
    load_schema(ddl, &mut catalog).unwrap();
    catalog
}

/// A catalog with `view`, in which `t` was then replaced by the one that `ddl` declares.
fn redefined(view: &str, ddl: &str) -> MemoryCatalog {
    let mut catalog = declared(&format!("{TABLES}; {view}"));
    catalog.add_table(declared(ddl).table(&"t".into()).unwrap());
    catalog
}

#[test]
fn a_materialized_view_is_not_matched_against_another_definition() {
    let sum = "SELECT sum(a) AS s FROM t";
    for (view, table, sql, is_used) in [
        (sum, "CREATE TABLE t (b int, a int)", "SELECT sum(b) FROM t", false),
        (sum, "CREATE TABLE t (a bigint, b int)", sum, false),
        (sum, &format!("{TABLES}; CREATE INDEX ON t (b)"), sum, true),
        ("SELECT b FROM t JOIN p ON a = k", TABLES, "SELECT b FROM t", true),
        (
            "SELECT b FROM t JOIN p ON a = k",
            "CREATE TABLE t (a int NOT NULL, b int)",
            "SELECT b FROM t",
            false,
        ),
    ] {
        let view = format!("CREATE MATERIALIZED VIEW m AS {view}");
        let (earlier, later) = (declared(&format!("{TABLES}; {view}")), redefined(&view, table));
        let query = bind(sql, &later).unwrap();
        // The table changes before the optimizer is built, or after.
        for catalog in [later, earlier] {
            let optimizer = Optimizer::builder(catalog).build().unwrap();
            let plan = optimizer.plan_with(&query, &preferring()).unwrap();
            assert_eq!(!plan.views().is_empty(), is_used, "{view}; {table}");
        }
    }
}

#[test]
fn a_plain_view_follows_its_tables_columns_and_indexes() {
    let view =
        "CREATE VIEW v AS SELECT a FROM t WHERE EXISTS (SELECT 1 FROM p WHERE k = b) ORDER BY b";
    let table = "CREATE TABLE t (c text, b int, a int); CREATE INDEX by_a ON t (a)";
    let catalog = redefined(view, table);
    let query = catalog.view(&"v".into()).unwrap().query.clone();
    query.validate().unwrap();
    let position = |column| query.columns.get(column).origin.unwrap().position;
    assert_eq!([position(query.outputs[0].column), position(query.order[0].column)], [2, 1]);
    let is_current = |table: &Table| table.name.name != "t" || table.columns.len() == 3;
    assert!(
        query.root.walk().all(|rel| !matches!(rel.op(), Op::Scan(it) if !is_current(&it.table)))
    );
    let plan = Optimizer::builder(catalog)
        .build()
        .unwrap()
        .plan_sql("SELECT * FROM v WHERE a = 7")
        .unwrap();
    assert!(plan.to_string().contains("by_a"), "{plan}");
}
