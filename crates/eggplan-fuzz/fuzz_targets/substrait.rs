//! From the bytes of a Substrait plan to those of the chosen one.

#![no_main]

use std::sync::LazyLock;

use eggplan::{Optimizer, Options};
use eggplan_fuzz::{CATALOG, QUERIES};
use eggplan_substrait::{ErrorKind, Format, Writer, engine, read};
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

static OPTIMIZER: LazyLock<Optimizer> =
    LazyLock::new(|| Optimizer::builder(CATALOG.clone()).engine(engine()).build().unwrap());

/// The known queries that can be written, in each form.
static PLANS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let queries = QUERIES.lines().filter_map(|sql| eggplan::sql::bind(sql, &*CATALOG).ok());
    let forms = [(true, Format::Protobuf), (false, Format::Protobuf), (true, Format::Json)];
    let plans = queries.flat_map(|query| {
        forms.map(|(strict, form)| Writer::new(&*CATALOG).strict(strict).write_query(&query, form))
    });
    plans.flatten().collect()
});

fuzz_target!(|bytes: &[u8]| {
    let imported = match read(bytes, &*CATALOG) {
        Ok(imported) => imported,
        Err(refusal) => return drop(refusal.to_string()),
    };
    let plan = OPTIMIZER.plan_with(imported.query(), &Options::new().work_budget(2000)).unwrap();
    plan.to_query().validate().unwrap();
    for (strict, format) in [(false, Format::Protobuf), (true, Format::Json)] {
        let writer = Writer::new(&*CATALOG).answering(&imported).strict(strict);
        let Ok(written) = writer.write(&plan, format) else { continue };
        if let Err(fault) = read(&written, &*CATALOG) {
            assert!(
                matches!(fault.kind(), ErrorKind::Unsupported | ErrorKind::TooLarge),
                "{fault}"
            );
        }
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    // One time in fifty it starts afresh from a known plan, so these need no files of their own.
    match PLANS.get(seed as usize % (50 * PLANS.len())) {
        Some(plan) if plan.len() <= max_size => {
            data[..plan.len()].copy_from_slice(plan);
            plan.len()
        }
        _ => fuzzer_mutate(data, size, max_size),
    }
});
