//! The test kit's random queries, from SQL to Substrait and on from Substrait to Substrait.
//!
//! `EGGPLAN_QUERIES` sets their number, and `EGGPLAN_SEED` the seed of the first.

#![expect(dead_code, reason = "the generator has parts for other tests")]

#[path = "../../../eggplan-testkit/tests/it/random/dice.rs"]
mod dice;
#[path = "../../../eggplan-testkit/tests/it/random/queries.rs"]
mod queries;
#[path = "../../../eggplan-testkit/tests/it/random/scalars.rs"]
mod scalars;
#[path = "../../../eggplan-testkit/tests/it/random/schema.rs"]
mod schema;

use std::collections::BTreeMap;

use dice::Dice;
use eggplan::ir::MemoryCatalog;
use eggplan::{Engine, Optimizer};
use eggplan_substrait::{ErrorKind, Format, Writer, read};
use eggplan_testkit::{DataGenerator, RunError};

use crate::rows;

/// Says how far the case got, unless it gave wrong rows.
fn round_trips(seed: u64) -> Result<String, Box<dyn std::error::Error>> {
    let (dice, mut catalog) = (Dice::new(seed), MemoryCatalog::new());
    let ddl = schema::tables(&dice);
    eggplan::sql::load_schema(&ddl, &mut catalog)?;
    let (sql, is_ordered) = queries::Generator::new(&dice).statement();
    let Ok(query) = eggplan::sql::bind(&sql, &catalog) else { return Ok("not bound".into()) };
    let engine = dice.pick(&[eggplan_substrait::engine(), Engine::default()]);
    let optimizer = Optimizer::builder(catalog.clone()).engine(engine).build()?;

    let writer = Writer::new(&catalog).strict(dice.chance(50));
    let first = match writer.write(&optimizer.plan(&query)?, Format::Protobuf) {
        Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(error.message().into()),
        written => read(&written?, &catalog)?,
    };
    let writer = writer.answering(&first).strict(dice.chance(50));
    let second = match writer.write(&optimizer.plan(first.query())?, Format::Json) {
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            return Ok(format!("again: {}", error.message()));
        }
        written => read(&written?, &catalog)?,
    };
    let names =
        |query: &eggplan::ir::Query| Vec::from_iter(query.outputs.iter().map(|it| it.name.clone()));
    assert_eq!(names(&query), names(second.query()), "{sql}");

    for max_rows in [0, 3, 6] {
        let mut generator = DataGenerator::new(&catalog).max_rows(max_rows);
        catalog.tables().iter().for_each(|table| generator.add_table(table));
        let data = generator.generate(seed)?;
        let Ok(expected) = rows(&query, &data, is_ordered) else { continue };
        for imported in [&first, &second] {
            match rows(imported.query(), &data, is_ordered) {
                Ok(found) if found == expected => {}
                Err(RunError::Unsupported(_) | RunError::TooLarge) => return Ok("not run".into()),
                found => return Err(format!("{sql}\n{data}{expected:?}\n{found:?}").into()),
            }
        }
    }
    Ok("compared".into())
}

#[test]
fn random_queries_keep_their_rows() {
    let setting = |name, default| std::env::var(name).map_or(default, |n| n.parse().expect(name));
    let (first, count) = (setting("EGGPLAN_SEED", 0), setting("EGGPLAN_QUERIES", 120));
    let mut tally = BTreeMap::<String, u64>::new();
    for seed in first..first + count {
        let outcome = round_trips(seed).unwrap_or_else(|error| {
            println!("=== seed {seed}\n{error}");
            "failed".into()
        });
        *tally.entry(outcome).or_default() += 1;
    }
    println!("{tally:#?}");
    assert!(!tally.contains_key("failed") && tally["compared"] * 2 >= count);
}
