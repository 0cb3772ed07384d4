//! Planning time for whole workloads: in all, by phase, and on two threads.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use eggplan_benches::workloads::{self, Workload};
use tracing::span::Id;
use tracing_subscriber::Registry;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

static SPENT: Mutex<BTreeMap<&str, Duration>> = Mutex::new(BTreeMap::new());

/// Adds up the time in each of the optimizer's spans.
struct Stopwatch;

impl Layer<Registry> for Stopwatch {
    fn on_enter(&self, id: &Id, context: Context<'_, Registry>) {
        context.span(id).unwrap().extensions_mut().replace(Instant::now());
    }

    fn on_exit(&self, id: &Id, context: Context<'_, Registry>) {
        let span = context.span(id).unwrap();
        let time = span.extensions().get::<Instant>().unwrap().elapsed();
        *SPENT.lock().unwrap().entry(span.name()).or_default() += time;
    }
}

fn plan_all(workload: &Workload) {
    for (_, sql) in &workload.queries {
        std::hint::black_box(workload.optimizer.plan_sql(sql).unwrap());
    }
}

fn print_phases(workload: &Workload) {
    const ROUNDS: u32 = 20;
    tracing::subscriber::with_default(Registry::default().with(Stopwatch), || {
        (0..ROUNDS).for_each(|_| plan_all(workload));
    });
    let spent = std::mem::take(&mut *SPENT.lock().unwrap());
    let mean = |phase| spent[phase] / (ROUNDS * workload.queries.len() as u32);
    let phases =
        ["bind", "normalize", "explore", "search"].map(|it| format!("{it} {:.0?}", mean(it)));
    println!("{}, mean of a query: {}", workload.name, phases.join(", "));
}

fn planning(criterion: &mut Criterion) {
    for workload in workloads::all() {
        print_phases(&workload);
        let mut group = criterion.benchmark_group(&workload.name);
        group.sample_size(20);
        for threads in [1, 2] {
            group.throughput(Throughput::Elements(threads * workload.queries.len() as u64));
            group.bench_function(format!("{threads} thread(s)"), |bencher| {
                bencher.iter_custom(|rounds| {
                    let start = Instant::now();
                    std::thread::scope(|scope| {
                        for _ in 0..threads {
                            scope.spawn(|| (0..rounds).for_each(|_| plan_all(&workload)));
                        }
                    });
                    start.elapsed()
                });
            });
        }
    }
}

criterion_group!(benches, planning);
criterion_main!(benches);
