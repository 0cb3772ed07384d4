//! An engine with eight workers, and one table that lives in another system.

use eggplan::ir::{DataType, MemoryCatalog, MemoryStatistics, Table};
use eggplan::{Engine, Method, Optimizer};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let orders = Table::builder("orders")
        .not_null("id", DataType::Int64)
        .not_null("shop", DataType::Int32)
        .not_null("placed", DataType::Timestamp)
        .index("orders_placed", ["placed"])
        .sharded_by(["id"]);
    let items = Table::builder("items")
        .not_null("order_id", DataType::Int64)
        .not_null("price", DataType::Int64)
        .sharded_by(["order_id"]);
    let mut shops = Table::builder("shops")
        .not_null("id", DataType::Int32)
        .not_null("country", DataType::Text)
        .build()?;
    shops.source = Some("crm".into());

    let (mut catalog, mut statistics) = (MemoryCatalog::new(), MemoryStatistics::new());
    for (table, rows) in [(orders.build()?, 1e8), (items.build()?, 4e8), (shops, 1e4)] {
        statistics.set_rows(table.name.clone(), rows);
        catalog.add_table(table);
    }
    statistics.column_mut("orders", "shop").distinct = Some(1e4);
    let engine = Engine::default().with_workers(8).with_source("crm", [Method::Filter]);
    let optimizer = Optimizer::builder(catalog).statistics(statistics).engine(engine).build()?;

    // The source filters, its rows are broadcast, and the two large tables join where they are.
    let plan = optimizer.plan_sql(
        "SELECT o.shop, sum(i.price) FROM orders o, items i, shops s
         WHERE i.order_id = o.id AND s.id = o.shop AND s.country = 'NZ' GROUP BY o.shop",
    )?;
    println!("{plan}\n");
    assert!(plan.physical().root.walk().any(|node| node.op.name() == "Remote"));

    // Each worker sends one row.
    let plan = optimizer.plan_sql("SELECT max(placed) FROM orders")?;
    println!("{plan}");
    assert_eq!(plan.rules(), ["min-max-to-limit"]);
    Ok(())
}
