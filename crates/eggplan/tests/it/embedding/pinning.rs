use eggplan::Options;

use super::{JOIN, plan_with, shop, shop_with};

#[test]
fn the_written_join_order_can_be_kept() {
    let optimizer = shop().build().unwrap();
    let kept = plan_with(&optimizer, JOIN, Options::new().keep_join_order(true)).unwrap();
    let tree = kept.tree();
    let reads = tree.walk().filter(|(node, _)| node.op.ends_with("Scan"));
    let tables = reads.filter_map(|(node, _)| node.detail.split(' ').next());
    assert_eq!(Vec::from_iter(tables), ["items", "customers", "orders"]);
    // As written, the first two tables have no condition between them.
    assert!(kept.cost() > 10.0 * optimizer.plan_sql(JOIN).unwrap().cost());
}

#[test]
fn an_index_can_be_forced_or_forbidden() {
    let optimizer = shop().build().unwrap();
    let plan = |options| plan_with(&optimizer, "SELECT * FROM orders WHERE total = 1", options);
    assert_eq!(plan(Options::new()).unwrap().indexes(), ["orders_total"]);
    assert!(plan(Options::new().forbid_index("orders_total")).unwrap().indexes().is_empty());
    assert_eq!(
        plan(Options::new().force_index("orders_customer")).unwrap().indexes(),
        ["orders_customer"]
    );
    let error = plan(Options::new().force_index("customers_pkey")).unwrap_err();
    assert_eq!(
        error.to_string(),
        "no plan exists: nothing can read the forced index customers_pkey"
    );
}

#[test]
fn a_view_can_be_forced_or_forbidden() {
    let ddl = "CREATE MATERIALIZED VIEW noted AS SELECT id, note FROM orders WHERE note IS NOT NULL;
               CREATE MATERIALIZED VIEW notes AS SELECT note, count(*) AS n FROM orders GROUP BY note;";
    let optimizer = shop_with(ddl, |_| {}).build().unwrap();
    let views = |sql, options| plan_with(&optimizer, sql, options).unwrap().views().len();
    let by_key = "SELECT note FROM orders WHERE id = 1 AND note = 'x'";
    assert_eq!(
        (views(by_key, Options::new()), views(by_key, Options::new().force_view("noted"))),
        (0, 1)
    );
    let count = "SELECT count(*) FROM orders";
    assert_eq!(
        (views(count, Options::new()), views(count, Options::new().forbid_view("notes"))),
        (1, 0)
    );
}

#[test]
fn not_indexed_keeps_a_scan_off_the_indexes() {
    let optimizer = shop().build().unwrap();
    let binder =
        eggplan::sql::Binder::new(optimizer.catalog()).reading(eggplan::sql::Dialect::Sqlite);
    let plan = |hint| {
        let query = binder.bind(&format!("SELECT * FROM orders {hint} WHERE total = 1")).unwrap();
        optimizer.plan(&query).unwrap()
    };
    assert_eq!(plan("").indexes(), ["orders_total"]);
    assert!(plan("NOT INDEXED").indexes().is_empty());
}
