//! What following the advice gains on TPC-H in SQLite, for parameters that the log did not hold.

use std::time::{Duration, Instant};

use eggplan::analysis::same_rows;
use eggplan::ir::{MemoryStatistics, Value};
use eggplan::sql::Dialect;
use eggplan::{Engine, Optimizer};
use eggplan_advise::{Advisor, QueryLog};
use eggplan_benches::tpch;
use eggplan_sqlite::{Database, Effort, Settings, Store};
use rusqlite::Connection;

const SCALE: f64 = 0.1;
const LOGGED: usize = 10;
const RUNS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(5);

fn optimizer(database: &Database) -> Optimizer {
    let mut statistics = MemoryStatistics::new();
    for table in database.catalog().tables() {
        statistics
            .tables
            .insert(table.name.clone(), database.store().analyze(&table, Effort::Full).unwrap());
    }
    Optimizer::builder(database.catalog())
        .statistics(statistics)
        .engine(Engine::sqlite())
        .build()
        .unwrap()
}

/// Each query's rows and least time, as eggplan plans it.
fn run(
    database: &Database,
    optimizer: &Optimizer,
    queries: &[String],
) -> Vec<(Vec<Vec<Value>>, Duration)> {
    let timed = |sql: &String| {
        let start = Instant::now();
        let planned = optimizer.plan_sql(sql).unwrap().to_sql(Dialect::Sqlite).unwrap();
        (database.store().rows(&planned).unwrap(), start.elapsed())
    };
    queries
        .iter()
        .map(|sql| (0..RUNS).map(|_| timed(sql)).min_by_key(|run| run.1).unwrap())
        .collect()
}

/// The time of the queries as written, which SQLite plans, and how many it did not finish.
fn run_unaided(connection: &mut Connection, queries: &[String]) -> (Duration, usize) {
    let (start, mut stopped) = (Instant::now(), 0);
    for sql in queries {
        let end = Instant::now() + PATIENCE;
        connection.progress_handler(10_000, Some(move || Instant::now() > end)).unwrap();
        let done = Store::new(connection).rows(&tpch::in_sqlite(sql));
        assert!(done.is_ok() || Instant::now() > end, "{done:?}");
        stopped += usize::from(done.is_err());
    }
    connection.progress_handler(0, None::<fn() -> bool>).unwrap();
    (start.elapsed(), stopped)
}

fn bytes(database: &Database) -> u64 {
    let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    database.connection().query_row(sql, [], |row| row.get::<_, i64>(0)).unwrap() as u64
}

fn main() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut draw =
        |number| tpch::query_with(number, &tpch::random_parameters(number, SCALE, &mut random));
    let (mut log, mut unseen) = (QueryLog::new(), Vec::new());
    for number in 1..=22 {
        let held_out = draw(number);
        let others = std::iter::repeat_with(|| draw(number)).filter(|sql| *sql != held_out);
        others.take(LOGGED).for_each(|sql| log.add(&sql, 1));
        unseen.push(held_out);
    }

    let mut connection = tpch::generate(SCALE);
    let (unaided, stopped) = run_unaided(&mut connection, &unseen);
    let settings = Settings::new().reading(Dialect::Postgres).trust_schema(true);
    let mut database = Database::new(connection, settings).unwrap();
    let (size, plain) = (bytes(&database), optimizer(&database));
    let advice =
        Advisor::new(&plain).targeting(Dialect::Sqlite).budget(size / 2).advise(&log).unwrap();
    println!("{advice}\n");
    let before = run(&database, &plain, &unseen);
    database.declare(&advice.to_string()).unwrap();
    database.refresh(|_| {}).unwrap();
    let after = run(&database, &optimizer(&database), &unseen);

    let total = |runs: &[(_, Duration)]| runs.iter().map(|run| run.1).sum::<Duration>();
    let (slow, fast) = (total(&before), total(&after));
    for (number, (before, after)) in (1..).zip(before.into_iter().zip(after)) {
        println!("query {number:2}: {:>9.1?} {:>9.1?}", before.1, after.1);
        assert!(same_rows(before.0, after.0), "query {number}");
    }
    println!(
        "as written: {unaided:.2?}, with {stopped} queries stopped at {PATIENCE:?}; \
         with the advice at least {:.0} times faster",
        unaided.div_duration_f64(fast),
    );
    let megabytes = |bytes| bytes as f64 / 1e6;
    println!(
        "{:.1} MB of data, {:.1} MB added ({:.1} estimated); {slow:.2?} before, {fast:.2?} after: \
         {:.1} times faster ({:.1} estimated), with the same rows",
        megabytes(size),
        megabytes(bytes(&database) - size),
        megabytes(advice.bytes()),
        slow.div_duration_f64(fast),
        advice.cost_before / advice.cost_after,
    );
}
