//! From the text of a query to its plan.

#![no_main]

use std::sync::LazyLock;

use eggplan::{Engine, Optimizer};
use eggplan_fuzz::{CATALOG, DIALECTS, QUERIES, exercise, mutate};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

/// One for each of `DIALECTS`.
static OPTIMIZERS: LazyLock<[Optimizer; 3]> = LazyLock::new(|| {
    [Engine::default().with_workers(2), Engine::sqlite(), Engine::duckdb()]
        .map(|engine| Optimizer::builder(CATALOG.clone()).engine(engine).build().unwrap())
});

fuzz_target!(|sql: &str| {
    for (optimizer, dialect) in OPTIMIZERS.iter().zip(DIALECTS) {
        exercise(optimizer, dialect, sql);
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    // One time in fifty it starts afresh from a known query, so these need no files of their own.
    match QUERIES.lines().nth(seed as usize % (50 * QUERIES.lines().count())) {
        Some(query) if query.len() <= max_size => {
            data[..query.len()].copy_from_slice(query.as_bytes());
            query.len()
        }
        _ => mutate(data, size, max_size, seed, QUERIES),
    }
});
