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

#[test]
fn an_index_can_be_forced_or_forbidden_for_one_alias() {
    let optimizer = shop().build().unwrap();
    let sql = "SELECT a.note, b.note FROM orders a, orders b WHERE a.total = 1 AND b.total = 2";
    let reads = |options| {
        let plan = plan_with(&optimizer, sql, options).unwrap();
        let reads = plan.physical().root.walk().flat_map(|node| node.op.index_scans());
        let mut reads =
            Vec::from_iter(reads.map(|it| format!("{}:{}", it.scan.alias, it.index.name)));
        reads.sort();
        reads
    };
    assert_eq!(reads(Options::new()), ["a:orders_total", "b:orders_total"]);
    assert_eq!(reads(Options::new().forbid_index_on("a", "orders_total")), ["b:orders_total"]);
    let forced = Options::new().force_index_on("b", "orders_customer");
    assert_eq!(reads(forced.clone()), ["a:orders_total", "b:orders_customer"]);
    let error = plan_with(&optimizer, sql, forced.forbid_index("orders_customer")).unwrap_err();
    assert!(error.to_string().ends_with("if it must read b through orders_customer"), "{error}");
}

#[test]
fn a_hint_that_names_nothing_is_an_error() {
    let optimizer = shop().build().unwrap();
    let plan = |options| plan_with(&optimizer, "SELECT * FROM customers c", options);
    for (options, message) in [
        (Options::new().forbid_index("typo"), "no index named \"typo\"; there are: customers_pkey"),
        (Options::new().force_index("typo"), "no index named \"typo\""),
        (Options::new().forbid_view("typo"), "view typo does not exist"),
        (Options::new().force_view("typo"), "view typo does not exist"),
        (Options::new().disable_rule("typo"), "no rule named \"typo\""),
        (
            Options::new().force_index_on("d", "customers_pkey"),
            "no alias named \"d\"; there are: c",
        ),
        (Options::new().forbid_index_on("c", "orders_total"), "no index of that alias named"),
    ] {
        let error = plan(options).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    // One set of options may serve queries on other tables.
    assert!(plan(Options::new().forbid_index("orders_total")).is_ok());
}
