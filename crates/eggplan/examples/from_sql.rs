//! From DDL and a query to a plan. This is the README's example.

use eggplan::Optimizer;
use eggplan::ir::{MemoryCatalog, MemoryStatistics};
use eggplan::sql::{Dialect, load_schema};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut catalog = MemoryCatalog::new();
    let ddl = "CREATE TABLE sales (id int PRIMARY KEY, store int, sold date);
               CREATE INDEX sales_store_sold ON sales (store, sold)";
    load_schema(ddl, &mut catalog)?;
    let mut statistics = MemoryStatistics::new();
    statistics.set_rows("sales", 10_000_000.0);

    let optimizer = Optimizer::builder(catalog).statistics(statistics).build()?;
    let plan = optimizer.plan_sql("SELECT max(sold) FROM sales WHERE store = 3")?;
    println!("{plan}\n{}", plan.to_sql(Dialect::Sqlite)?);
    assert_eq!(plan.indexes(), ["sales_store_sold"]);
    Ok(())
}
