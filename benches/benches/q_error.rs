//! Estimated against true rows, for the subplans of each TPC-H query's chosen plan.
//!
//! The q-error is the larger of the two over the smaller. A subplan that reads an outer column or
//! a common table expression cannot run alone, and is left out.

use std::error::Error;
use std::sync::Arc;

use eggplan::Optimizer;
use eggplan::ir::{MemoryCatalog, Op, Output, Query, Rel};
use eggplan::sql::{Dialect, load_schema};
use eggplan::statistics::StatisticsBuilder;
use eggplan_benches::tpch;
use eggplan_sqlite::Store;
use eggplan_sqlite::rusqlite::Connection;
use itertools::Itertools;

const SCALE: f64 = 0.05;
const WORST: usize = 12;

struct Subplan {
    query: usize,
    rel: Rel,
    estimate: f64,
    truth: f64,
}

impl Subplan {
    fn q_error(&self) -> f64 {
        let ratio = self.estimate.max(1.0) / self.truth.max(1.0);
        ratio.max(1.0 / ratio)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let connection = tpch::generate(SCALE);
    connection.execute_batch(tpch::INDEXES)?;
    let mut catalog = MemoryCatalog::new();
    load_schema(&[tpch::SCHEMA, tpch::INDEXES].concat(), &mut catalog)?;
    let mut builder = StatisticsBuilder::new(catalog.tables());
    while let Some(pass) = builder.next_pass() {
        Store::new(&connection).feed(pass)?;
    }
    let all = builder.finish();
    let mut plain = all.clone();
    for table in plain.tables.values_mut() {
        (table.sample, table.key_buckets) = (None, Vec::new());
        table.columns.values_mut().for_each(|column| Arc::make_mut(column).common_words = None);
    }
    for (title, statistics) in
        [("With histograms and common values", plain), ("With all statistics", all)]
    {
        println!("{title}");
        let optimizer = Optimizer::builder(catalog.clone()).statistics(statistics);
        measure(&optimizer.engine(eggplan::Engine::sqlite()).build()?, &connection)?;
    }
    Ok(())
}

fn measure(optimizer: &Optimizer, connection: &Connection) -> Result<(), Box<dyn Error>> {
    let mut subplans = Vec::new();
    for number in 1..=22 {
        let chosen = optimizer.plan_sql(&tpch::query(number))?.to_query();
        for rel in chosen.root.walk().filter(|rel| is_measured(rel)) {
            let outputs = rel.columns().iter().map(|c| Output::new(format!("c{}", c.index()), c));
            let plan = optimizer.plan(&Query::new(
                rel.clone(),
                outputs.collect(),
                chosen.columns.clone(),
            ))?;
            let count = format!("SELECT count(*) FROM ({})", plan.to_sql(Dialect::Sqlite)?);
            let truth = connection.query_row(&count, [], |row| row.get(0))?;
            subplans.push(Subplan {
                query: number,
                rel: rel.clone(),
                estimate: plan.physical().root.rows,
                truth,
            });
        }
    }
    subplans.sort_by(|a, b| a.q_error().total_cmp(&b.q_error()));
    report(&subplans);
    Ok(())
}

fn is_measured(rel: &Rel) -> bool {
    matches!(rel.op(), Op::Filter(_) | Op::Join(_) | Op::Apply(_) | Op::Aggregate(_))
        && rel.outer_columns().is_empty()
        && !rel.columns().is_empty()
        && !rel.reads_cte()
        && !rel.facts().at_most_one_row()
}

/// The subplans are in ascending order of q-error.
fn report(subplans: &[Subplan]) {
    let at = |share: f64| subplans[((subplans.len() - 1) as f64 * share) as usize].q_error();
    let (count, median, high, worst) = (subplans.len(), at(0.5), at(0.9), at(1.0));
    println!("{count} subplans: median {median:.2}, 90th percentile {high:.2}, worst {worst:.1}");
    println!("query  q-error   estimate      truth  subplan");
    for subplan in subplans.iter().rev().take(WORST) {
        let Subplan { query, rel, estimate, truth } = subplan;
        let table = |rel: &Rel| match rel.op() {
            Op::Scan(scan) => Some(scan.table.name.to_string()),
            _ => None,
        };
        let (op, tables) = (rel.op().name(), rel.walk().filter_map(table).join(", "));
        println!(
            "{query:5} {:8.1} {estimate:10.0} {truth:10.0}  {op} of {tables}",
            subplan.q_error()
        );
    }
}
