use eggplan::ir::{ColumnId, Distribution, PhysicalOp};
use eggplan::{Engine, Plan};

use super::{checked, operators, shop_with};

/// Orders and their items are sharded alike.
fn sharded(customers: Distribution, sql: &str) -> Plan {
    let by_order = Distribution::Hashed(vec![ColumnId::new(0)]);
    let builder = shop_with("", |table| {
        table.distribution =
            if table.name.name == "customers" { &customers } else { &by_order }.clone();
    });
    checked(&builder.engine(Engine::default().with_workers(4)).build().unwrap(), sql)
}

fn exchanges(plan: &Plan) -> Vec<&Distribution> {
    let moves = plan.physical().root.walk().filter_map(|node| match &node.op {
        PhysicalOp::Exchange(exchange) => Some(&exchange.to),
        _ => None,
    });
    moves.collect()
}

#[test]
fn tables_that_are_sharded_alike_join_where_they_are() {
    let sql = "SELECT sum(total * price) FROM orders JOIN items ON order_id = id";
    assert_eq!(exchanges(&sharded(Distribution::Single, sql)), [&Distribution::Single]);
}

#[test]
fn a_small_table_is_broadcast_unless_it_already_is() {
    use Distribution::{Broadcast, Single};
    let sql = "SELECT sum(total * region) FROM orders o JOIN customers c ON c.id = o.customer";
    assert_eq!(exchanges(&sharded(Single, sql)), [&Single, &Broadcast]);
    assert_eq!(exchanges(&sharded(Broadcast, sql)), [&Single]);
}

#[test]
fn large_tables_are_repartitioned() {
    let sql = "SELECT count(*) FROM orders FULL JOIN items ON price = id";
    let plan = sharded(Distribution::Single, sql);
    assert!(
        matches!(exchanges(&plan)[..], [Distribution::Single, Distribution::Hashed(_)]),
        "{plan}"
    );
}

#[test]
fn groups_are_made_in_two_phases_unless_the_shards_hold_them_whole() {
    let plan = sharded(
        Distribution::Single,
        "SELECT price, avg(order_id), count(*) FROM items GROUP BY price",
    );
    assert_eq!(plan.rules(), ["two-phase-aggregation"]);
    let plan = sharded(
        Distribution::Single,
        "SELECT order_id, count(DISTINCT price) FROM items GROUP BY order_id",
    );
    assert_eq!(operators(&plan), ["Exchange", "HashAggregate", "TableScan"]);
}

#[test]
fn an_extreme_takes_one_row_from_each_shard() {
    let plan = sharded(Distribution::Single, "SELECT max(total) FROM orders");
    assert_eq!(operators(&plan), ["StreamAggregate", "Limit", "Exchange", "Limit", "IndexScan"]);
}
