//! An engine with its own parser builds tables and queries by name, and walks the physical plan.

use eggplan::Optimizer;
use eggplan::ir::BuiltinAggregate::Sum;
use eggplan::ir::build::{QueryBuilder, col, lit};
use eggplan::ir::{
    DataType, Direction, JoinKind, MemoryCatalog, MemoryStatistics, PhysicalOp, Table,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let customers = Table::builder("customers")
        .column("id", DataType::Int64)
        .column("email", DataType::Text)
        .primary_key(["id"])
        .unique(["email"])
        .build()?;
    let orders = Table::builder("orders")
        .not_null("customer", DataType::Int64)
        .column("placed", DataType::Date)
        .column("total", DataType::decimal(10, 2))
        .foreign_key(["customer"], &customers, ["id"])
        .index("orders_customer", ["customer"])
        .build()?;
    let mut catalog = MemoryCatalog::new();
    catalog.add_table(customers);
    catalog.add_table(orders);
    let mut statistics = MemoryStatistics::new();
    statistics.set_rows("customers", 100_000.0);
    statistics.set_rows("orders", 5_000_000.0);
    let optimizer = Optimizer::builder(catalog).statistics(statistics).build()?;

    let builder = QueryBuilder::new(optimizer.catalog());
    let query = (builder.scan("orders")?)
        .join(JoinKind::Inner, builder.scan("customers")?, col("customer").equals(col("id")))?
        .filter(col("email").equals(lit("buyer@example.com")))?
        .aggregate(["placed"], [("spent", Sum.of(col("total")))])?
        .order_by([("spent", Direction::DESC)])?
        .limit(3)
        .build()?;
    let plan = optimizer.plan(&query)?;
    println!("{plan}");

    // An engine turns each node into an operator of its own.
    for node in plan.physical().root.walk() {
        if let PhysicalOp::IndexScan(read) = &node.op {
            println!("seek {} on {} key(s)", read.index.name, read.seek.prefix.len());
        }
    }
    assert!(plan.indexes().contains(&"orders_customer".into()));
    Ok(())
}
