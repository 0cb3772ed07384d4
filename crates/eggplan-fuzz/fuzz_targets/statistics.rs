//! From a statistics file to the plans that it steers.

#![no_main]

use eggplan::ir::MemoryStatistics;
use eggplan::sql::Dialect;
use eggplan::{Optimizer, statistics_file};
use eggplan_fuzz::{CATALOG, QUERIES, exercise, mutate};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

fuzz_target!(|text: &str| {
    let mut statistics = MemoryStatistics::new();
    if let Err(refusal) = statistics_file::load(text, &*CATALOG, &mut statistics) {
        return drop(refusal.to_string());
    }
    let written = statistics_file::write(&statistics);
    let warnings = statistics_file::load(&written, &*CATALOG, &mut MemoryStatistics::new());
    assert_eq!(warnings.unwrap(), [""; 0], "{written}");
    let optimizer = Optimizer::builder(CATALOG.clone()).statistics(statistics).build().unwrap();
    // The first queries are those that lean on estimates.
    QUERIES.lines().take(6).for_each(|sql| exercise(&optimizer, Dialect::Postgres, sql));
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate(data, size, max_size, seed, include_str!("../seeds/statistics/shop.json"))
});
