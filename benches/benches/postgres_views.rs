//! The TPC-H queries that six materialized views serve, on PostgreSQL, as written and as planned.

use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use eggplan::analysis::same_rows;
use eggplan::sql::Dialect;
use eggplan_benches::server::Server;
use eggplan_benches::tpch;
use eggplan_postgres::{Database, Settings};

const SCALE: f64 = 0.1;

fn views(criterion: &mut Criterion) {
    let Some(server) = Server::start() else { return };
    server.load_tpch(SCALE);
    let mut database =
        Database::new(server.client(), Settings::new().allow_all_views(true)).unwrap();
    for number in 1..=22 {
        let written = tpch::query(number);
        let plan = database.plan(&written).unwrap();
        if plan.views().is_empty() {
            continue;
        }
        let planned = plan.to_sql(Dialect::Postgres).unwrap();
        let mut run = |sql: &str| database.rows(sql).unwrap();
        assert!(same_rows(run(&written), run(&planned)), "query {number}");
        let mut group = criterion.benchmark_group(format!("postgres tpch {number:02}"));
        group.sample_size(10).warm_up_time(Duration::from_millis(300));
        group.measurement_time(Duration::from_secs(2));
        group.bench_function("as written", |b| b.iter(|| run(&written)));
        group.bench_function("with views", |b| b.iter(|| run(&planned)));
    }
}

criterion_group!(benches, views);
criterion_main!(benches);
