//! The most heap that planning takes, how it grows, and what a million queries leave behind.

use eggplan::Optimizer;
use eggplan::analysis::Analysis;
use eggplan::ir::MemoryCatalog;
use eggplan_benches::{large_queries, workloads};
use eggplan_sqlite::Store;
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// The megabytes that `work` adds to the heap at its peak.
fn peak<T>(work: impl FnOnce() -> T) -> f64 {
    HEAP.reset_peak_usage();
    let before = HEAP.current_usage();
    work();
    (HEAP.peak_usage() - before) as f64 / 1e6
}

fn catalog(ddl: &str) -> MemoryCatalog {
    let mut catalog = MemoryCatalog::new();
    eggplan::sql::load_schema(ddl, &mut catalog).unwrap();
    catalog
}

fn workloads() {
    for workload in workloads::all() {
        let queries = workload.queries.iter();
        let peaks =
            queries.map(|(name, sql)| (peak(|| workload.optimizer.plan_sql(sql).unwrap()), name));
        let (most, query) = peaks.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        println!("{}: at most {most:.2} MB, for query {query}", workload.name);
    }
}

fn large_queries() {
    let optimizer = Optimizer::builder(catalog(large_queries::SCHEMA)).build().unwrap();
    for &(name, largest, query) in large_queries::FAMILIES {
        let [small, large] = [largest / 10, largest]
            .map(query)
            .map(|sql| peak(|| optimizer.plan_sql(&sql).unwrap()));
        println!("{name}: {small:.2} MB for {}, {large:.2} MB for {largest}", largest / 10);
    }
}

fn views() {
    let view = |n| format!("CREATE MATERIALIZED VIEW v{n} AS SELECT id FROM t WHERE a > {n};");
    for count in [100, 1_000, 10_000] {
        let views = String::from_iter((0..count).map(view));
        let catalog = catalog(&format!("{}{views}", large_queries::SCHEMA));
        let taken = peak(|| Optimizer::builder(catalog).build().unwrap());
        println!("registering {count} views: {taken:.2} MB");
    }
}

fn analysis() {
    let optimizer = Optimizer::builder(catalog(large_queries::SCHEMA)).build().unwrap();
    let sql = "SELECT id, a, b * 0.5 FROM t ORDER BY id";
    for rows in [1_000, 1_000_000] {
        let connection = rusqlite::Connection::open_in_memory().unwrap();
        let fill = format!(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
             INSERT INTO t SELECT i, i % 7, i, 0 FROM n"
        );
        connection.execute_batch(&format!("{}{fill}", large_queries::SCHEMA)).unwrap();
        let (mut store, plan) = (Store::new(&connection), optimizer.plan_sql(sql).unwrap());
        let taken = peak(|| assert!(Analysis::measure(&mut store, sql, &plan).unwrap().rows_agree));
        println!("analyzing a query of {rows} rows: {taken:.2} MB");
    }
}

fn many_queries() {
    let ddl = "CREATE TABLE t (id int PRIMARY KEY, parent int, name text);
               CREATE MATERIALIZED VIEW named AS SELECT * FROM t WHERE name > 'a'";
    let optimizer = Optimizer::builder(catalog(ddl)).build().unwrap();
    for count in 1..=1_000_000 {
        let sql = format!(
            "SELECT max(t{count}.id) AS m{count} FROM t t{count} JOIN t up ON up.id = t{count}.parent \
             WHERE up.name = 'n{count}'"
        );
        optimizer.plan_sql(&sql).unwrap();
        if [1_000, 1_000_000].contains(&count) {
            println!("after {count} different queries: {} bytes in use", HEAP.current_usage());
        }
    }
}

fn main() {
    workloads();
    large_queries();
    views();
    analysis();
    many_queries();
}
