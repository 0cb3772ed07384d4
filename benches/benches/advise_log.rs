//! The time and the heap that advice takes for a log of a million lines.

use std::io::{BufWriter, Write};
use std::time::Instant;

use eggplan::Optimizer;
use eggplan::ir::MemoryCatalog;
use eggplan_advise::{Advisor, QueryLog};
use eggplan_benches::tpch;
use eggplan_sqlite::Store;
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const LINES: usize = 1_000_000;

/// Nine lines in ten are TPC-H queries. Of the rest, 10,000 have a shape of their own.
fn write_log(out: impl Write) {
    let (mut out, mut random) = (BufWriter::new(out), fastrand::Rng::with_seed(1));
    let mut draw =
        |number| tpch::query_with(number, &tpch::random_parameters(number, 1.0, &mut random));
    let queries: Vec<_> = (0..22_000).map(|nth| draw(nth % 22 + 1)).collect();
    for line in 0..LINES {
        match line % 100 {
            0 => writeln!(
                out,
                "SELECT o_totalprice AS c{line} FROM orders WHERE o_custkey = {line};"
            ),
            1..10 => {
                writeln!(out, "UPDATE orders SET o_comment = 'n;{line}' WHERE o_orderkey = {line};")
            }
            _ => writeln!(out, "{};", queries[line % queries.len()]),
        }
        .unwrap();
    }
}

fn main() {
    let mut catalog = MemoryCatalog::new();
    eggplan::sql::load_schema(tpch::SCHEMA, &mut catalog).unwrap();
    let statistics = Store::new(&tpch::generate(0.01)).sample(catalog.tables()).unwrap();
    let optimizer = Optimizer::builder(catalog).statistics(statistics).build().unwrap();
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("log.sql");
    write_log(std::fs::File::create(&path).unwrap());

    HEAP.reset_peak_usage();
    let (start, mut log) = (Instant::now(), QueryLog::new());
    log.read(std::fs::File::open(&path).unwrap()).unwrap();
    let reading = start.elapsed();
    let advice = Advisor::new(&optimizer).advise(&log).unwrap();
    assert_eq!(log.calls(), LINES as u64);
    println!(
        "{LINES} lines, {} MB, {} shapes, {} proposals: {:.1?} in all, {reading:.1?} of it reading, at most {} MB of heap",
        path.metadata().unwrap().len() / 1_000_000,
        log.shapes(),
        advice.proposals.len(),
        start.elapsed(),
        HEAP.peak_usage() / 1_000_000,
    );
    std::fs::remove_file(path).unwrap();
}
