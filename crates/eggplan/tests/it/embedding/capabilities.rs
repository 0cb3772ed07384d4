use eggplan::ir::{ColumnId, PhysicalOp, SortKey};
use eggplan::{Engine, Method, Options, Plan};

use super::{JOIN, checked, operators, shop, shop_with};

#[test]
fn no_plan_has_an_operator_that_the_engine_lacks() {
    let sql = format!("SELECT name, count(*) FROM ({JOIN}) j GROUP BY name ORDER BY 2, 1 LIMIT 3");
    let seen = |engine| {
        let optimizer = shop().engine(engine).build().unwrap();
        let query = eggplan::sql::bind(&sql, optimizer.catalog()).unwrap();
        let plans = optimizer.sample_plans(&query, &Options::new(), 60, 1).unwrap();
        plans.iter().flat_map(operators).map(String::from).collect::<Vec<_>>()
    };
    let all = seen(Engine::default());
    use Method::*;
    for method in
        [MergeJoin, HashJoin, NestedLoopJoin, IndexLookupJoin, IndexScan, HashAggregate, TopN]
    {
        let name = format!("{method:?}");
        assert!(all.contains(&name), "{name} is never drawn");
        assert!(!seen(Engine::default().without(method)).contains(&name), "{name}");
    }
}

#[test]
fn a_missing_operator_is_named() {
    let optimizer = shop().engine(Engine::default().without(Method::Window)).build().unwrap();
    let error = optimizer.plan_sql("SELECT rank() OVER (ORDER BY price) FROM items").unwrap_err();
    assert_eq!(error.to_string(), "no plan exists: the engine has no way to run Window");
}

fn at_source(methods: &[Method], sql: &str) -> Plan {
    let remote = shop_with("", |table| {
        table.source = (table.name.name != "orders").then(|| table.name.name.clone())
    });
    let engine = Engine::default().with_source("items", methods.iter().copied());
    checked(&remote.engine(engine).build().unwrap(), sql)
}

#[test]
fn work_goes_to_the_sources_that_accept_it() {
    use Method::*;
    let sql = "SELECT price FROM items WHERE order_id > 1 ORDER BY price LIMIT 2";
    for (methods, expected) in [
        (&[][..], &["TopN", "Filter", "Remote", "TableScan"][..]),
        (&[Filter], &["TopN", "Remote", "Filter", "TableScan"]),
        (&[Filter, Sort, Limit], &["Remote", "Limit", "Sort", "Filter", "TableScan"]),
    ] {
        assert_eq!(operators(&at_source(methods, sql)), expected);
    }
    let sql = "SELECT price, count(*) FROM items GROUP BY price";
    assert_eq!(
        operators(&at_source(&[HashAggregate], sql)),
        ["Remote", "HashAggregate", "TableScan"]
    );
    assert_eq!(operators(&at_source(&[Filter], sql)), ["HashAggregate", "Remote", "TableScan"]);
}

#[test]
fn each_source_runs_only_its_own_tables() {
    let plan = at_source(&[Method::Filter, Method::HashJoin], JOIN);
    let remotes = plan.physical().root.walk().filter_map(|node| match &node.op {
        PhysicalOp::Remote(source) => Some((source, node)),
        _ => None,
    });
    let mut fetched =
        Vec::from_iter(remotes.map(|(source, node)| (source.as_str(), node.walk().count())));
    fetched.sort();
    assert_eq!(fetched, [("customers", 2), ("items", 2)], "{plan}");
}

#[test]
fn a_stream_never_meets_a_blocking_operator() {
    let streaming = shop_with("", |table| {
        if table.name.name == "items" {
            (table.unbounded, table.order) = (true, vec![SortKey::asc(ColumnId::new(0))]);
        }
    });
    let optimizer = streaming.build().unwrap();
    let plan = |sql| optimizer.plan_sql(sql);
    let grouped = plan("SELECT order_id, sum(price) FROM items GROUP BY order_id").unwrap();
    assert_eq!(operators(&grouped), ["StreamAggregate", "TableScan"]);
    let joined =
        plan("SELECT note FROM orders JOIN items ON total = price WHERE order_id = 1").unwrap();
    let first_read =
        joined.tree().walk().find(|(node, _)| node.op.ends_with("Scan")).unwrap().0.detail.clone();
    assert_eq!(first_read, "items", "the stream must be the one that probes");
    assert!(plan("SELECT count(*) FROM (SELECT * FROM items LIMIT 5) first").is_ok());

    for sql in [
        "SELECT price FROM items ORDER BY price",
        "SELECT count(*) FROM items",
        "SELECT price, count(*) FROM items GROUP BY price",
        "SELECT sum(price) OVER () FROM items",
        "SELECT * FROM items a, items b WHERE a.price = b.price",
    ] {
        let error = plan(sql).unwrap_err().to_string();
        assert!(
            error.ends_with("would have to read all of items, which never ends"),
            "{sql}: {error}"
        );
    }
}

#[test]
fn an_engine_made_from_a_list_uses_nothing_else() {
    let engine = Engine::new([Method::Filter, Method::Project, Method::NestedLoopJoin]);
    let plan = checked(&shop().engine(engine).build().unwrap(), JOIN);
    let mut used = operators(&plan);
    used.sort();
    used.dedup();
    assert_eq!(used, ["Filter", "NestedLoopJoin", "TableScan"]);
}
