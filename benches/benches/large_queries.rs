//! Planning time, from SQL text, of large queries and schemas, and of the same at a tenth of the size.

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use eggplan::Optimizer;
use eggplan::ir::MemoryCatalog;
use eggplan_benches::large_queries::{FAMILIES, SCHEMA};

fn optimizer(ddl: &str) -> Optimizer {
    let mut catalog = MemoryCatalog::new();
    eggplan::sql::load_schema(ddl, &mut catalog).unwrap();
    Optimizer::builder(catalog).build().unwrap()
}

fn large_queries(criterion: &mut Criterion) {
    let optimizer = optimizer(SCHEMA);
    let mut group = criterion.benchmark_group("large_queries");
    group.sample_size(10);
    for &(name, largest, query) in FAMILIES {
        for size in [largest / 10, largest] {
            let sql = query(size);
            group.bench_function(BenchmarkId::new(name, size), |bencher| {
                bencher.iter(|| optimizer.plan_sql(&sql).unwrap());
            });
        }
    }
    group.finish();
}

/// Reading the DDL, planning a query that keeps most partitions, and showing its plan.
fn partitions(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("partitions");
    group.sample_size(10);
    for (method, count) in itertools::iproduct!(["range", "list"], [1_000, 10_000]) {
        let mut ddl = format!(
            "CREATE TABLE t (k int NOT NULL, v int) PARTITION BY {method} (k);
             CREATE INDEX ON t (k); CREATE TABLE rest PARTITION OF t DEFAULT;"
        );
        ddl.extend((0..count).map(|number| {
            let (first, next) = (10 * number, 10 * number + 5);
            let bound = match method {
                "range" => format!("FROM ({first}) TO ({next})"),
                _ => format!("IN ({first}, {next})"),
            };
            format!("CREATE TABLE t{number} PARTITION OF t FOR VALUES {bound};")
        }));
        group.bench_function(BenchmarkId::new(method, count), |bencher| {
            let sql = "SELECT v FROM t WHERE k > 55 ORDER BY k LIMIT 5";
            bencher.iter(|| optimizer(&ddl).plan_sql(sql).unwrap().to_string());
        });
    }
    group.finish();
}

criterion_group!(benches, large_queries, partitions);
criterion_main!(benches);
