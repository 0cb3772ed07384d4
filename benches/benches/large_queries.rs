//! Planning time, from SQL text, of large queries and of the same at a tenth of the size.

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use eggplan::Optimizer;
use eggplan::ir::MemoryCatalog;
use eggplan_benches::large_queries::{FAMILIES, SCHEMA};

fn large_queries(criterion: &mut Criterion) {
    let mut catalog = MemoryCatalog::new();
    eggplan::sql::load_schema(SCHEMA, &mut catalog).unwrap();
    let optimizer = Optimizer::builder(catalog).build().unwrap();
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

criterion_group!(benches, large_queries);
criterion_main!(benches);
