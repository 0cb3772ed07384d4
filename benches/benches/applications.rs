//! Queries such as applications send, as written and as rewritten, on PostgreSQL and on SQLite.
//!
//! It fails if a rewrite gives other rows, or is much slower. A word after `--` picks the queries
//! that have it in their names, and prints their SQL.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use eggplan::Plan;
use eggplan::analysis::same_rows;
use eggplan::ir::Value;
use eggplan::sql::Dialect;
use eggplan_benches::applications::{SCHEMA, queries};
use eggplan_benches::server::Server;
use rusqlite::types::ValueRef;

/// A rewrite may take this many times as long.
const MAX_RATIO: f64 = 1.5;
/// The two take turns for at least this long, and twenty times as long if the rewrite seems slower.
const PATIENCE: Duration = Duration::from_millis(100);

type Rows = Vec<Vec<Value>>;

fn main() -> ExitCode {
    let connection = rusqlite::Connection::open_in_memory().unwrap();
    connection.execute_batch(SCHEMA).unwrap();
    let mut sqlite = eggplan_sqlite::Database::new(connection, Default::default()).unwrap();
    let plans = plan_all(|query| sqlite.plan(query).unwrap());
    let mut slower = compare(Dialect::Sqlite, plans, |sql| on_sqlite(sqlite.connection(), sql));

    if let Some(server) = Server::start_with(&[], "max_parallel_workers_per_gather = 0") {
        server.execute(SCHEMA);
        server.execute("VACUUM");
        let mut postgres =
            eggplan_postgres::Database::new(server.client(), Default::default()).unwrap();
        let plans = plan_all(|query| postgres.plan(query).unwrap());
        let mut client = server.client();
        slower += compare(Dialect::Postgres, plans, |sql| on_postgres(&mut client, sql));
    }
    ExitCode::from(u8::from(slower > 0))
}

fn wanted() -> Option<String> {
    std::env::args().skip(1).find(|word| !word.starts_with('-'))
}

/// The name, the text and the plan of each query.
fn plan_all(mut plan: impl FnMut(&str) -> Plan) -> Vec<(&'static str, &'static str, Plan)> {
    let picked = queries().filter(|(name, _)| name.contains(&wanted().unwrap_or_default()));
    picked.map(|(name, query)| (name, query, plan(query))).collect()
}

/// With the statement prepared once, as most drivers have it.
fn on_sqlite(connection: &rusqlite::Connection, sql: &str) -> Rows {
    let mut statement = connection.prepare_cached(sql).unwrap();
    let width = statement.column_count();
    let cell = |value: ValueRef| match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        text => text.as_str().unwrap().into(),
    };
    let rows = statement
        .query_map([], |row| Ok((0..width).map(|at| cell(row.get_ref_unwrap(at))).collect()));
    rows.unwrap().map(Result::unwrap).collect()
}

/// One round trip, with no more around it than any client has.
fn on_postgres(client: &mut postgres::Client, sql: &str) -> Rows {
    let cell = |text: &str| text.parse::<f64>().map_or_else(|_| Value::from(text), Value::from);
    let row = |message| match message {
        postgres::SimpleQueryMessage::Row(row) => {
            Some((0..row.len()).map(|at| row.get(at).map_or(Value::Null, cell)).collect())
        }
        _ => None,
    };
    client.simple_query(sql).unwrap().into_iter().filter_map(row).collect()
}

/// Prints the least times of each query, and counts the rewrites that are too slow.
fn compare(
    dialect: Dialect,
    plans: Vec<(&str, &str, Plan)>,
    mut run: impl FnMut(&str) -> Rows,
) -> usize {
    println!("\n{:36} {:>10} {:>10}  ratio", dialect.to_string(), "written", "rewritten");
    let mut ratios = Vec::new();
    for (name, written, plan) in plans {
        let rewritten = plan.to_sql(dialect).unwrap();
        assert!(same_rows(run(written), run(&rewritten)), "{name}:\n{rewritten}");
        let (start, mut least) = (Instant::now(), [Duration::MAX; 2]);
        let ratio = loop {
            for (least, sql) in least.iter_mut().zip([written, &rewritten]) {
                let start = Instant::now();
                run(sql);
                *least = start.elapsed().min(*least);
            }
            let ratio = least[1].div_duration_f64(least[0]);
            if start.elapsed() > PATIENCE * if ratio > MAX_RATIO { 20 } else { 1 } {
                break ratio;
            }
        };
        let mark = if ratio > MAX_RATIO { "  slower" } else { "" };
        println!("{name:36} {:10.1?} {:10.1?} {ratio:6.2}{mark}", least[0], least[1]);
        if wanted().is_some() || ratio > MAX_RATIO {
            println!("{rewritten}\n");
        }
        ratios.push(ratio);
    }
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let worst = ratios.iter().copied().fold(0.0, f64::max);
    let slower = ratios.iter().filter(|ratio| **ratio > MAX_RATIO).count();
    println!(
        "{dialect}: {} queries, mean ratio {mean:.2}, worst {worst:.2}, {slower} slower",
        ratios.len()
    );
    slower
}
