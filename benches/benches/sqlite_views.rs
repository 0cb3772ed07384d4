//! The TPC-H queries that six materialized views serve, on SQLite, as written and as planned.

use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use eggplan::analysis::same_rows;
use eggplan::sql::Dialect;
use eggplan_benches::tpch;
use eggplan_sqlite::{Database, Settings};

const SCALE: f64 = 0.1;

fn views(criterion: &mut Criterion) {
    let connection = tpch::generate(SCALE);
    connection.execute_batch(&format!("{}; ANALYZE", tpch::INDEXES)).unwrap();
    let mut database =
        Database::new(connection, Settings::new().reading(Dialect::Postgres)).unwrap();
    database.declare(tpch::VIEWS).unwrap();
    database.refresh(|view| println!("{}: {} rows", view.view, view.rows)).unwrap();
    for number in 1..=22 {
        let plan = database.plan(&tpch::query(number)).unwrap();
        if plan.views().is_empty() {
            continue;
        }
        let (written, planned) =
            (tpch::sqlite_query(number), plan.to_sql(Dialect::Sqlite).unwrap());
        let run = |sql: &str| database.store().rows(sql).unwrap();
        assert!(same_rows(run(&written), run(&planned)), "query {number}");
        let mut group = criterion.benchmark_group(format!("tpch {number:02}"));
        group.sample_size(10).warm_up_time(Duration::from_millis(300));
        group.measurement_time(Duration::from_secs(2));
        group.bench_function("as written", |b| b.iter(|| run(&written)));
        group.bench_function("with views", |b| b.iter(|| run(&planned)));
    }
}

criterion_group!(benches, views);
criterion_main!(benches);
