//! Planning time, from SQL text, as joins grow.

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use eggplan::Engine;
use eggplan_benches::join_graphs::{Shape, join_graph};

fn large_joins(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("joins");
    group.sample_size(10);
    let sizes =
        [(Shape::Chain, [5, 20, 200]), (Shape::Star, [5, 20, 70]), (Shape::Clique, [5, 10, 30])];
    for (shape, sizes) in sizes {
        for tables in sizes {
            let (optimizer, sql) = join_graph(shape, tables, Engine::default(), 1).unwrap();
            group.bench_function(BenchmarkId::new(format!("{shape:?}"), tables), |bencher| {
                bencher.iter(|| optimizer.plan_sql(&sql).unwrap());
            });
        }
    }
    group.finish();
}

criterion_group!(benches, large_joins);
criterion_main!(benches);
