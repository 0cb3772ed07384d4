//! Random schemas, data and queries, judged by SQLite and by the checker.
//!
//! `EGGPLAN_QUERIES` sets the number of queries, and `EGGPLAN_SEED` the seed of the first.
//! A failure prints its seed, so `EGGPLAN_SEED=n EGGPLAN_QUERIES=1` repeats it.

mod blocks;
mod dice;
mod embedding;
mod indexes;
mod loose;
mod queries;
mod scalars;
mod schema;
mod sqlite;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use dice::Dice;
use eggplan::ir::Query;
use eggplan::sql::{self, Binder, Dialect, SqlErrorKind};
use eggplan::{Engine, Method, Optimizer, Options};
use eggplan_testkit::{CheckError, Checker, Executor, RunError};
use world::{Case, World};

/// How many queries in a row share a schema and its data.
const QUERIES_PER_WORLD: u64 = 20;

/// The value of `$1`.
const PARAMETER: i32 = 1;

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// How often each thing was seen, which shows what a run covered.
#[derive(Default)]
struct Tally(BTreeMap<String, u64>);

impl Tally {
    fn add(&mut self, what: impl ToString) {
        *self.0.entry(what.to_string()).or_default() += 1;
    }

    /// Reports a run, and demands that a full one met everything in `expected`.
    fn conclude(
        &self,
        seeds: Range<u64>,
        usual: u64,
        ddl: &str,
        failures: &[u64],
        expected: &[&str],
    ) {
        let count = seeds.end - seeds.start;
        if count == 1 {
            println!("=== schema\n{ddl}");
        }
        self.0.iter().for_each(|(what, times)| println!("{times:>8} {what}"));
        println!("{count} queries, {} failures", failures.len());
        assert!(failures.is_empty(), "these seeds failed: {failures:?}");
        for what in expected.iter().filter(|_| count >= usual) {
            assert!(self.0.contains_key(*what), "no query reached {what}");
        }
    }
}

fn seeds(usual: u64) -> Range<u64> {
    let setting = |name, default| std::env::var(name).map_or(default, |n| n.parse().expect(name));
    let first = setting("EGGPLAN_SEED", 0);
    first..first + setting("EGGPLAN_QUERIES", usual)
}

/// Runs `test` on each case, and then demands that a full run met everything in `expected`.
fn run(usual: u64, expected: &[&str], test: impl Fn(&World, &Case, &Query, &mut Tally) -> Outcome) {
    let seeds = seeds(usual);
    let first = seeds.start;
    let (mut tally, mut failures) = (Tally::default(), Vec::new());
    let mut world = World::new(first / QUERIES_PER_WORLD);
    for seed in seeds.clone() {
        if seed > first && seed % QUERIES_PER_WORLD == 0 {
            world = World::new(seed / QUERIES_PER_WORLD);
        }
        let case = world.case(seed);
        let outcome =
            catch_unwind(AssertUnwindSafe(|| match sql::bind(&case.sql, &world.catalog) {
                Err(refusal) if refusal.kind() == SqlErrorKind::Unsupported => {
                    tally.add(format_args!("refused: {}", refusal.message()));
                    Ok(())
                }
                query => test(&world, &case, &query?, &mut tally),
            }));
        if let Err(error) = outcome.unwrap_or_else(|_| Err("it panicked".into())) {
            println!("=== seed {seed}\n{}\n{error}", case.sql);
            failures.push(seed);
        }
    }
    tally.conclude(seeds, usual, &world.ddl, &failures, expected);
}

fn executor() -> Executor {
    Executor::new().with_parameters([PARAMETER.into()])
}

/// The reference executor is judged too, since it stands in where SQLite cannot run the original.
#[test]
fn optimized_sql_gives_the_original_rows_on_sqlite() {
    run(
        600,
        &["compared with SQLite", "compared with the executor"],
        |world, case, query, tally| {
            let optimizer =
                world.optimizer(case, [Engine::sqlite(), Engine::duckdb(), Engine::postgres()]);
            let options = Options::new().prefer_views(case.seed % 2 == 0);
            let mut plans = optimizer.sample_plans(query, &options, 1, case.seed)?;
            plans.insert(0, optimizer.plan_with(query, &options)?);
            let mut rewrites = Vec::new();
            for plan in &plans {
                plan.to_query().validate()?;
                match plan.to_sql(Dialect::Sqlite) {
                    Ok(sql) => rewrites.push(sql),
                    Err(refusal) => tally.add(format_args!("refused: {refusal}")),
                }
            }
            if case.is_portable && case.seed % 3 == 0 {
                let optimizer = Optimizer::builder(world.sqlite_catalog.clone())
                    .engine(Engine::sqlite())
                    .build()?;
                let query =
                    Binder::new(optimizer.catalog()).reading(Dialect::Sqlite).bind(&case.sql)?;
                rewrites.push(optimizer.plan(&query)?.to_sql(Dialect::Sqlite)?);
                tally.add("also read as SQLite reads it");
            }
            rewrites.dedup();
            for sqlite in world.databases() {
                let original = case.is_portable.then(|| sqlite.rows(&case.sql)).transpose()?;
                let reference = match executor().run_query(query, &sqlite.data) {
                    Err(RunError::TooLarge | RunError::Failed(_)) => None,
                    rows => Some(sqlite::as_stored(rows?)),
                };
                if let (Some(original), Some(reference)) = (&original, &reference) {
                    sqlite.compare(
                        "the reference executor",
                        original,
                        reference,
                        case.is_ordered,
                    )?;
                }
                let Some(expected) = original.or(reference) else { continue };
                for sql in &rewrites {
                    let found = match sqlite.rows(sql) {
                        // SQL lets an engine run a subquery for rows that a join then drops.
                        Err(error)
                            if !case.is_portable
                                && error
                                    .lines()
                                    .next()
                                    .is_some_and(|line| line.contains("more than one row")) =>
                        {
                            tally.add("raised the error of a scalar subquery early");
                            continue;
                        }
                        rows => rows?,
                    };
                    sqlite.compare(sql, &expected, &found, case.is_ordered)?;
                    tally.add(
                        ["compared with the executor", "compared with SQLite"]
                            [usize::from(case.is_portable)],
                    );
                    tally.add(["  with rows", "  without rows"][usize::from(expected.is_empty())]);
                }
            }
            Ok(())
        },
    );
}

#[test]
fn queries_and_plans_survive_serde() {
    run(100, &[], |world, case, query, _| {
        let optimizer = world.optimizer(case, [Engine::default().with_workers(2)]);
        crate::serialize::assert_round_trip(query, optimizer.plan(query)?.physical());
        Ok(())
    });
}

#[test]
fn sampled_plans_give_the_original_rows() {
    let operators = [
        "Append",
        "Apply",
        "CteScan",
        "Exchange",
        "HashAggregate",
        "HashJoin",
        "HashSetOp",
        "IndexLookupJoin",
        "IndexScan",
        "Limit",
        "MergeJoin",
        "NestedLoopJoin",
        "Recursive",
        "Sort",
        "StreamAggregate",
        "TopN",
        "Window",
    ];
    run(300, &operators, |world, case, _, tally| {
        let engines = [
            Engine::default(),
            Engine::default().with_workers(3),
            Engine::of(Dialect::Postgres).with_workers(2),
            Engine::of(Dialect::Postgres).without(Method::HashJoin).without(Method::HashAggregate),
        ];
        let far = [
            Method::Filter,
            Method::IndexScan,
            Method::Sort,
            Method::Limit,
            Method::HashJoin,
            Method::StreamAggregate,
        ];
        let optimizer = world.optimizer(case, engines.map(|engine| engine.with_source("far", far)));
        let checker = Checker::new(&optimizer).plans(6).databases(4).max_rows(6).seed(case.seed);
        match checker.executor(executor()).check_sql(&case.with_ties()) {
            Ok(report) => {
                report.operators.iter().chain(&report.rules).for_each(|name| tally.add(name));
                (0..report.plans).for_each(|_| tally.add("(plans)"));
            }
            Err(CheckError::NothingCompared(_)) => tally.add("(nothing compared)"),
            Err(error) => return Err(error.into()),
        }
        Ok(())
    });
}
