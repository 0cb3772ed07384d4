//! From a query log to advice.

#![no_main]

use std::sync::LazyLock;

use eggplan::Optimizer;
use eggplan::ir::MemoryStatistics;
use eggplan_advise::{Advisor, QueryLog};
use eggplan_fuzz::{CATALOG, QUERIES, mutate};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

static OPTIMIZER: LazyLock<Optimizer> = LazyLock::new(|| {
    let mut statistics = MemoryStatistics::new();
    statistics.set_rows("t", 1e6);
    statistics.set_rows("u", 1e7);
    Optimizer::builder(CATALOG.clone()).statistics(statistics).build().unwrap()
});

fuzz_target!(|bytes: &[u8]| {
    drop(QueryLog::new().read_csv(bytes).map_err(|refusal| refusal.to_string()));
    let mut log = QueryLog::new();
    if let Err(refusal) = log.read(bytes) {
        return drop(refusal.to_string());
    }
    // A statement that cannot be planned is listed, and never costs the others their advice.
    let advice = Advisor::new(&OPTIMIZER).advise(&log).unwrap();
    drop((advice.to_string(), advice.to_json()));
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate(data, size, max_size, seed, QUERIES)
});
