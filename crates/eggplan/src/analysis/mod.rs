//! Checks a plan against reality: its time, its rows, and each operator's estimate.

mod counts;
mod digest;
mod report;
mod rows;

use std::time::{Duration, Instant};

use digest::Digest;
pub use rows::same_rows;

use crate::Plan;
use crate::ir::{Fingerprint, Query, Value};
use crate::sql::{Dialect, PrintError};

/// A query is run again, up to this many times in all, while it has taken less than [`PATIENCE`].
const RUNS: usize = 5;
const PATIENCE: Duration = Duration::from_millis(200);

/// An engine that runs SQL.
pub trait SqlRunner {
    /// Why a query failed.
    type Error: std::error::Error;

    /// The SQL that it reads.
    fn dialect(&self) -> Dialect;

    /// The SQL that computes `query`, which may call functions that only this runner has.
    fn print(&mut self, query: &Query) -> Result<String, Error<Self::Error>> {
        Ok(crate::sql::print(query, self.dialect())?)
    }

    /// Runs one query and fetches its rows. Values may be given as text, if equal ones are alike.
    fn run(&mut self, sql: &str) -> Result<Vec<Vec<Value>>, Self::Error>;

    /// Runs one query and hands over each row. Override it so that no result is held in memory.
    fn stream(&mut self, sql: &str, visit: &mut dyn FnMut(&[Value])) -> Result<(), Self::Error> {
        self.run(sql)?.iter().for_each(|row| visit(row));
        Ok(())
    }
}

/// Why a query could not be measured.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error<E> {
    /// The plan cannot be written for the engine.
    #[error(transparent)]
    Print(#[from] PrintError),
    /// The engine could not run the query as it was written.
    #[error("the query as written failed: {0}")]
    Before(E),
    /// The engine could not run the plan.
    #[error("the query as planned failed: {0}")]
    After(E),
    /// The plan changes a table, and would do so for each run.
    #[error("a statement that writes cannot be measured")]
    Writes,
}

/// A query, run as written and as planned. Its `Display` is the output of `EXPLAIN ANALYZE`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Analysis {
    /// The query as written.
    pub before: Run,
    /// The query as planned.
    pub after: Run,
    /// Whether both gave the same rows, in the order that was asked for. The last digits of floats
    /// may differ.
    pub rows_agree: bool,
    /// Whether a limit or a function such as `random()` allows more than one right result.
    pub may_vary: bool,
    /// The plan's operators, each before its inputs.
    pub operators: Vec<OperatorRows>,
}

/// One query's measurements.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Run {
    /// The least time that a run took, with fetching the rows.
    pub time: Duration,
    /// The number of rows.
    pub rows: usize,
}

/// An operator's estimated and actual rows, for one run of it that is read to the end.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OperatorRows {
    /// The operator, as a plan shows it.
    pub label: String,
    /// The number of operators above it.
    pub depth: usize,
    /// The optimizer's estimate.
    pub estimated: f64,
    /// The engine's count, or its mean if the operator runs for each row of another. It is absent
    /// where the operator cannot run alone, as in a recursive step.
    pub actual: Option<f64>,
    /// Whether it is among the three that add most to the error of their inputs.
    pub is_worst: bool,
    /// The key to keep its count by. There is none for a whole table, which has statistics, nor for
    /// rows that depend on an outer row, a parameter, a clock or chance.
    pub fingerprint: Option<Fingerprint>,
}

impl OperatorRows {
    /// How many times too high or too low the estimate is.
    pub fn error(&self) -> Option<f64> {
        let ratio = self.estimated.max(1.0) / self.actual?.max(1.0);
        Some(ratio.max(ratio.recip()))
    }
}

impl Analysis {
    /// Runs `written` and the `plan` for it, and compares them. It keeps only a digest of each result.
    pub fn compare<X: SqlRunner>(
        runner: &mut X,
        written: &str,
        plan: &Plan,
    ) -> Result<Self, Error<X::Error>> {
        let query = plan.to_query();
        if query.root.writes() {
            return Err(Error::Writes);
        }
        // The plan goes first, so that it is not the one to find the cache warm.
        let planned = runner.print(&plan.to_fenced_query(runner.dialect()))?;
        let (after, actual) = time(runner, &planned, &query).map_err(Error::After)?;
        let (before, expected) = time(runner, written, &query).map_err(Error::Before)?;
        Ok(Self {
            before,
            after,
            rows_agree: expected.agrees_with(&actual),
            may_vary: rows::may_vary(&query),
            operators: Vec::new(),
        })
    }

    /// Like [`compare`](Self::compare), and runs a query for each operator to count its rows.
    pub fn measure<X: SqlRunner>(
        runner: &mut X,
        written: &str,
        plan: &Plan,
    ) -> Result<Self, Error<X::Error>> {
        let compared = Self::compare(runner, written, plan)?;
        Ok(Self { operators: counts::operators(runner, plan), ..compared })
    }

    /// The counts that later plans can use, for [`MemoryStatistics::observed`](crate::ir::MemoryStatistics::observed).
    pub fn observed(&self) -> impl Iterator<Item = (Fingerprint, f64)> {
        self.operators.iter().filter_map(|operator| operator.fingerprint.zip(operator.actual))
    }

    /// How many times faster the plan is than the query as written.
    pub fn speedup(&self) -> f64 {
        self.before.time.div_duration_f64(self.after.time.max(Duration::from_nanos(1)))
    }
}

fn time<X: SqlRunner>(runner: &mut X, sql: &str, query: &Query) -> Result<(Run, Digest), X::Error> {
    let (mut digest, first) = (Digest::new(query), Instant::now());
    runner.stream(sql, &mut |row| digest.add(row))?;
    let mut time = first.elapsed();
    for _ in (1..RUNS).take_while(|_| first.elapsed() < PATIENCE) {
        let start = Instant::now();
        runner.stream(sql, &mut |_| {})?;
        time = time.min(start.elapsed());
    }
    Ok((Run { time, rows: digest.rows() }, digest))
}
