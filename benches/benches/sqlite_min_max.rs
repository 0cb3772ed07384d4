//! `MIN` and `MAX` together over ten million rows of SQLite, as written and as planned.

use criterion::{Criterion, criterion_group, criterion_main};
use eggplan::sql::Dialect;
use eggplan_sqlite::{Database, Settings};
use rusqlite::Connection;

const QUERY: &str = "SELECT min(created), max(created) FROM sales";

const DATA: &str = "
    CREATE TABLE sales (id INTEGER PRIMARY KEY, created INTEGER, amount REAL);
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000000)
    INSERT INTO sales SELECT i, 1600000000 + i * 7919 % 150000001, i % 1000 / 10.0 FROM n;";

fn min_max(criterion: &mut Criterion) {
    let mut database =
        Database::new(Connection::open_in_memory().unwrap(), Settings::new()).unwrap();
    let stages = [("no index", DATA), ("index", "CREATE INDEX sales_created ON sales (created)")];
    for (stage, change) in stages {
        database.connection().execute_batch(change).unwrap();
        let planned = database.plan(QUERY).unwrap().to_sql(Dialect::Sqlite).unwrap();
        let store = database.store();
        assert_eq!(store.rows(&planned).unwrap(), store.rows(QUERY).unwrap());
        let mut group = criterion.benchmark_group(format!("min and max, {stage}"));
        group.sample_size(10);
        group.bench_function("as written", |b| b.iter(|| store.rows(QUERY).unwrap()));
        group.bench_function("as planned", |b| b.iter(|| store.rows(&planned).unwrap()));
    }
}

criterion_group!(benches, min_max);
criterion_main!(benches);
