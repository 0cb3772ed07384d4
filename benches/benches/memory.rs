//! The most heap that planning one query takes, and what a million different queries leave behind.

use eggplan::Optimizer;
use eggplan::ir::MemoryCatalog;
use eggplan_benches::workloads;
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

fn main() {
    for workload in workloads::all() {
        let peaks = workload.queries.iter().map(|(name, sql)| {
            HEAP.reset_peak_usage();
            let before = HEAP.current_usage();
            workload.optimizer.plan_sql(sql).unwrap();
            (HEAP.peak_usage() - before, name)
        });
        let (bytes, query) = peaks.max().unwrap();
        println!("{}: at most {:.2} MB, for query {query}", workload.name, bytes as f64 / 1e6);
    }

    let mut catalog = MemoryCatalog::new();
    let ddl = "CREATE TABLE t (id int PRIMARY KEY, parent int, name text);
               CREATE MATERIALIZED VIEW named AS SELECT * FROM t WHERE name > 'a'";
    eggplan::sql::load_schema(ddl, &mut catalog).unwrap();
    let optimizer = Optimizer::builder(catalog).build().unwrap();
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
