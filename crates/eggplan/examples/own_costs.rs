//! An engine's own statistics and cost model each change the plan.

use std::sync::Arc;

use eggplan::Optimizer;
use eggplan::cost::{CostModel, IndexRead, Weights};
use eggplan::ir::{ColumnStatistics, MemoryCatalog, Statistics, Table};
use eggplan::sql::load_schema;

/// Asked only about the tables and columns that a query touches.
struct Sampled {
    devices: f64,
}

impl Statistics for Sampled {
    fn rows(&self, _table: &Table) -> Option<f64> {
        Some(1e7)
    }

    fn column(&self, table: &Table, position: usize) -> Option<Arc<ColumnStatistics>> {
        let mut column = ColumnStatistics::default();
        column.distinct = Some(self.devices);
        (table.position("device") == Some(position)).then(|| Arc::new(column))
    }
}

/// Each row that an index finds takes a request. Every other operator keeps its built-in price.
struct ObjectStore;

impl CostModel for ObjectStore {
    fn index_scan(&self, index: &IndexRead<'_>) -> f64 {
        let requests = if index.covering { index.seeks } else { index.read.size.rows };
        50_000.0 * requests + Weights::row_store().index_scan(index)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut catalog = MemoryCatalog::new();
    let ddl = "CREATE TABLE readings (device int, value float);
               CREATE INDEX readings_device ON readings (device)";
    load_schema(ddl, &mut catalog)?;
    let with = |devices| Optimizer::builder(catalog.clone()).statistics(Sampled { devices });

    for (case, builder, uses_index) in [
        ("1,000 devices", with(1000.0), true),
        ("2 devices", with(2.0), false),
        ("1,000 devices in an object store", with(1000.0).cost_model(ObjectStore), false),
    ] {
        let plan = builder.build()?.plan_sql("SELECT value FROM readings WHERE device = 1")?;
        println!("{case}:\n{plan}\n");
        assert_eq!(!plan.indexes().is_empty(), uses_index);
    }
    Ok(())
}
