//! Planning and registration time as views grow in number.

use std::sync::Arc;

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use eggplan::Optimizer;
use eggplan::ir::{MemoryCatalog, MemoryStatistics};

const QUERY: &str = "SELECT id, price FROM sales WHERE day BETWEEN 500 AND 600 AND price > 5";
const COLUMNS: &str = "(id INTEGER PRIMARY KEY, day INTEGER NOT NULL, price NUMERIC(10, 2))";

fn view(number: usize, table: &str, first: usize) -> String {
    let last = first + 100;
    format!(
        "CREATE MATERIALIZED VIEW v{number} AS
         SELECT id, day, price FROM {table} WHERE day BETWEEN {first} AND {last};"
    )
}

/// Views on the query's table whose ranges overlap, and of which exactly one covers the query.
fn overlapping(count: usize) -> Arc<MemoryCatalog> {
    catalog((0..count).map(|number| view(number, "sales", (500 + number) % count.max(1000))))
}

const JOIN: &str = "SELECT s.id, s.day, o.price FROM sales s JOIN other0 o ON o.id = s.id";

/// Views on both of a query's tables. Each has some of the days 0 to 10,000, and the first has all.
fn joined(count: usize, days: fn(usize) -> (usize, usize)) -> Arc<MemoryCatalog> {
    catalog((0..count).map(|number| {
        let (first, last) = days(number);
        format!(
            "CREATE MATERIALIZED VIEW v{number} AS {JOIN} WHERE s.day BETWEEN {first} AND {last};"
        )
    }))
}

/// Views on a hundred tables that the query does not read.
fn unrelated(count: usize) -> Arc<MemoryCatalog> {
    catalog((0..count).map(|number| view(number, &format!("other{}", number % 100), number)))
}

fn catalog(views: impl Iterator<Item = String>) -> Arc<MemoryCatalog> {
    let tables = (0..100).map(|number| format!("other{number}")).chain(["sales".into()]);
    let tables = tables.map(|table| format!("CREATE TABLE {table} {COLUMNS};"));
    let mut catalog = MemoryCatalog::new();
    eggplan::sql::load_schema(&tables.chain(views).collect::<String>(), &mut catalog).unwrap();
    Arc::new(catalog)
}

fn optimizer(catalog: Arc<MemoryCatalog>) -> Optimizer {
    let mut statistics = MemoryStatistics::new();
    statistics.set_rows("sales", 1e7);
    let day = statistics.column_mut("sales", "day");
    (day.min, day.max) = (Some(0.into()), Some(20_000.into()));
    Optimizer::builder(catalog).statistics(statistics).build().unwrap()
}

fn planning(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("views");
    let join = &*format!("{JOIN} WHERE s.day BETWEEN 0 AND 10000 AND o.price > 5");
    let overlapping = [1, 10_000].map(|n| ("overlapping", n, overlapping(n), QUERY, 1));
    let sliding =
        [1, 10_000].map(|n| ("sliding_joins", n, joined(n, |i| (i, 10_000 + i)), join, 1));
    let nested = [1, 10_000].map(|n| ("nested_joins", n, joined(n, |i| (0, 10_000 - i)), join, 1));
    let unrelated = [0, 10_000].map(|n| ("unrelated", n, unrelated(n), QUERY, 0));
    for (kind, count, catalog, query, used) in [overlapping, sliding, nested, unrelated].concat() {
        let optimizer = optimizer(catalog);
        assert_eq!(optimizer.plan_sql(query).unwrap().views().len(), used);
        group.bench_function(BenchmarkId::new(kind, count), |bencher| {
            bencher.iter(|| optimizer.plan_sql(query).unwrap());
        });
    }
    group.finish();
}

fn registration(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("register_views");
    group.sample_size(10);
    for count in [100, 1000, 10_000] {
        let catalog = overlapping(count);
        group.throughput(Throughput::Elements(count as u64));
        group.bench_function(BenchmarkId::from_parameter(count), |bencher| {
            bencher.iter_batched(|| catalog.clone(), optimizer, BatchSize::PerIteration);
        });
    }
    group.finish();
}

criterion_group!(benches, planning, registration);
criterion_main!(benches);
