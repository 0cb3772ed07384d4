use eggplan::ir::{ColumnId, Op, SortKey};
use eggplan::{Engine, Method};

use super::{checked, operators, shop, shop_with};

const RULE: &str = "min-max-to-limit";

#[test]
fn it_wins_where_an_index_gives_the_order() {
    let ddl = "CREATE INDEX orders_twice ON orders ((placed * 2));
               CREATE INDEX items_dear ON items (order_id) WHERE price > 1;
               CREATE INDEX items_price ON items (price NULLS FIRST);
               CREATE VIEW first_customer AS SELECT placed AS at FROM orders WHERE customer = 1;";
    let optimizer = shop_with(ddl, |_| {}).build().unwrap();
    for sql in [
        "SELECT max(total) FROM orders",
        "SELECT min(DISTINCT total), max(total) - min(total) FROM orders",
        "SELECT min(total) FROM orders WHERE total > 1 HAVING min(total) < 3",
        "SELECT min(placed), max(placed) FROM orders WHERE customer = 1",
        "SELECT max(placed) FILTER (WHERE customer = 1), min(total) FROM orders",
        "SELECT max(placed * 2) FROM orders",
        "SELECT min(order_id) FROM items WHERE price > 2",
        "SELECT min(price) FROM items",
        "SELECT max(at) FROM first_customer",
        "SELECT max(x) FROM (SELECT total AS x FROM orders UNION ALL SELECT price FROM items) u",
        "SELECT id FROM orders WHERE total = (SELECT max(total) FROM orders)",
        "SELECT id, (SELECT max(placed) FROM orders WHERE customer = c.id) FROM customers c WHERE region = 1",
    ] {
        let plan = checked(&optimizer, sql);
        assert!(plan.rules().contains(&RULE.into()), "{sql}\n{plan}");
        assert!(plan.cost() < 1e5, "{sql}\n{plan}");
    }
}

#[test]
fn it_loses_or_refuses_elsewhere() {
    let optimizer = shop().build().unwrap();
    for sql in [
        "SELECT max(price) FROM items",
        "SELECT max(placed) FROM orders",
        "SELECT max(-total) FROM orders",
        "SELECT max(total), count(*) FROM orders",
        "SELECT max(total), max(note) FROM orders",
        "SELECT max(total) FROM orders GROUP BY note",
        "SELECT max(placed) FROM orders WHERE customer IN (1, 2)",
    ] {
        let plan = checked(&optimizer, sql);
        assert!(!plan.rules().contains(&RULE.into()), "{sql}\n{plan}");
    }
}

#[test]
fn a_table_s_own_order_serves_as_an_index_does() {
    let order = [0, 1].map(|position| SortKey::asc(ColumnId::new(position)));
    let sorted = || shop_with("", |table| table.order = order.to_vec());
    for sql in [
        "SELECT max(order_id) FROM items",
        "SELECT max(price) FROM items WHERE order_id > 0 AND order_id = 1",
    ] {
        checked(&sorted().build().unwrap(), sql);
    }
    let sql = "SELECT max(order_id) FROM items";
    let plan = checked(&sorted().build().unwrap(), sql);
    assert_eq!(operators(&plan), ["StreamAggregate", "Limit", "TableScan"]);
    let forward_only = sorted().engine(Engine::default().without(Method::BackwardScan));
    assert!(checked(&forward_only.build().unwrap(), sql).rules().is_empty());
}

#[test]
fn grouped_extremes_skip_through_an_index_if_the_engine_can() {
    let sql = "SELECT customer, min(placed), max(placed) FROM orders GROUP BY customer";
    assert_eq!(operators(&checked(&shop().build().unwrap(), sql)), ["SkipScan"]);
    let postgres = shop().engine(Engine::postgres()).build().unwrap();
    assert!(!operators(&checked(&postgres, sql)).contains(&"SkipScan"));
}

#[test]
fn it_can_be_kept_to_certain_tables() {
    let optimizer = shop().restrict_rule(RULE, |rel| {
        rel.walk().all(|it| !matches!(it.op(), Op::Scan(scan) if scan.table.name.name == "orders"))
    });
    let optimizer = optimizer.build().unwrap();
    assert!(optimizer.plan_sql("SELECT max(id) FROM orders").unwrap().rules().is_empty());
    assert_eq!(optimizer.plan_sql("SELECT max(id) FROM customers").unwrap().rules(), [RULE]);
}
