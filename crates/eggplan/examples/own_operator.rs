//! An operator and an aggregate of one's own.

use eggplan::ir::build::{QueryBuilder, col, lit};
use eggplan::ir::{
    AggregateFunction, DataType, Extension, MemoryCatalog, MemoryStatistics, Op, Operator, SortKey,
};
use eggplan::sql::load_schema;
use eggplan::{Implementation, Optimizer, Properties};

/// Numbers the sessions in a stream of times: a long gap starts a new one.
#[derive(Debug)]
struct Sessionize;

impl Operator for Sessionize {
    fn name(&self) -> &str {
        "Sessionize"
    }

    fn is_volatile(&self) -> bool {
        false
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Sketches merge, so a view of daily sketches can answer for any set of days.
    let sketch = DataType::other("hll");
    let merge = AggregateFunction::new("hll_merge", sketch.clone()).rolls_up_by_itself();
    let mut catalog = MemoryCatalog::new();
    catalog.functions_mut().add_aggregate(AggregateFunction::new("hll", sketch).rolls_up_by(merge));
    let ddl = "CREATE TABLE clicks (visitor int, page int, day date, second bigint);
               CREATE INDEX clicks_visitor_second ON clicks (visitor, second);
               CREATE MATERIALIZED VIEW daily AS
                 SELECT page, day, hll(visitor) AS visitors FROM clicks GROUP BY page, day";
    load_schema(ddl, &mut catalog)?;
    let mut statistics = MemoryStatistics::new();
    statistics.set_rows("clicks", 1e9);
    statistics.set_rows("daily", 1e5);

    let optimizer = Optimizer::builder(catalog)
        .statistics(statistics)
        // The operator needs its input in order of its argument. The search finds the cheapest way.
        .implementation(|rel| {
            let Op::Extension(used) = rel.op() else { return None };
            used.downcast::<Sessionize>()?;
            let order = [SortKey::asc(used.arguments.first()?.as_column()?)];
            Some(Implementation::new(used.clone()).needing([Properties::new().ordered_by(order)]))
        })
        .build()?;

    let plan = optimizer.plan_sql("SELECT page, hll(visitor) FROM clicks GROUP BY page")?;
    println!("{plan}\n");
    assert_eq!(plan.views(), ["daily".into()]);

    let builder = QueryBuilder::new(optimizer.catalog());
    let mut sessions = Extension::new(Sessionize);
    sessions.arguments = vec![col("second")];
    sessions.produced = vec![builder.add_column("session", DataType::Int64)];
    let clicks = builder.scan("clicks")?.filter(col("visitor").equals(lit(7)))?;
    let plan = optimizer.plan(&clicks.operator(sessions, [])?.build()?)?;
    println!("{plan}");
    assert!(plan.physical().root.walk().all(|node| node.op.name() != "Sort"));
    Ok(())
}
