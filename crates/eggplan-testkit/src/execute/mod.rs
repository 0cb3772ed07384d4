//! A reference executor: plain enough to be read against the operators' documentation.
//!
//! Every operator computes all of its rows at once, and every join is a nested loop. What tells
//! the algorithms apart is what they demand of their inputs and promise of their rows. Each
//! demand is checked, and whatever order is not promised is shuffled away.

mod aggregates;
mod joins;
mod lower;
mod operators;
mod scans;
mod sets;
mod windows;
mod workers;
mod writes;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use eggplan::ir::{
    ColumnId, ColumnSet, CteId, EvalError, Expr, ExprKind, Extension, Operator, PhysicalPlan,
    Query, SortKey, Value,
};

use crate::{Database, Row};

/// The most rows and pairs of rows that one run may handle.
const MAX_WORK: usize = 1_000_000;

/// Why a run gave no rows.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// An engine would raise an error too, as for a division by zero.
    #[error("{0}")]
    Failed(String),
    /// The executor lacks the meaning of something, such as a function or a collation.
    #[error("the reference executor cannot run {0}")]
    Unsupported(String),
    /// The plan breaks a promise, such as the order that a merge join needs.
    #[error("{0}")]
    Broken(String),
    /// The run handled over a million rows.
    #[error("the reference executor stops after {MAX_WORK} rows")]
    TooLarge,
}

impl From<EvalError> for RunError {
    fn from(error: EvalError) -> Self {
        match error {
            EvalError::Unsupported(what) => Self::Unsupported(what),
            failure => Self::Failed(failure.to_string()),
        }
    }
}

type Ran<T = Vec<Row>> = Result<T, RunError>;
type Implementation = dyn Fn(&Extension, &[Vec<Row>]) -> Option<Ran> + Send + Sync;

/// Runs physical plans, and queries as they are written, on a small [`Database`].
#[derive(Clone)]
pub struct Executor {
    workers: usize,
    parameters: Vec<Value>,
    operators: Vec<Arc<Implementation>>,
}

impl Default for Executor {
    fn default() -> Self {
        Self { workers: 1, parameters: Vec::new(), operators: Vec::new() }
    }
}

impl Executor {
    /// An executor with one worker.
    pub fn new() -> Self {
        Self::default()
    }

    /// Spreads each table over this many workers, as its distribution says.
    pub fn with_workers(self, workers: usize) -> Self {
        Self { workers: workers.max(1), ..self }
    }

    /// Gives the values of `$1`, `$2` and so on.
    pub fn with_parameters(self, parameters: impl Into<Vec<Value>>) -> Self {
        Self { parameters: parameters.into(), ..self }
    }

    /// Supplies the meaning of an operator of your own, logical or physical.
    ///
    /// `run` is called on each worker, with the rows of each input. Parameters and outer columns
    /// in the extension's arguments have been replaced by their values, so that
    /// [`Row::evaluate`] works on them.
    pub fn with_operator<T: Operator>(
        mut self,
        run: impl Fn(&T, &Extension, &[Vec<Row>]) -> Result<Vec<Row>, RunError> + Send + Sync + 'static,
    ) -> Self {
        self.operators
            .push(Arc::new(move |used, inputs| Some(run(used.downcast()?, used, inputs))));
        self
    }

    /// The rows of a plan, each with a value for each of its outputs.
    pub fn run(&self, plan: &PhysicalPlan, data: &Database) -> Result<Vec<Vec<Value>>, RunError> {
        Ok(self.answer(plan, data)?.rows)
    }

    /// Runs a plan that writes, leaves its changes in `data`, and gives the rows that it returns.
    /// Every default is NULL, and no foreign key is tested.
    pub fn apply(
        &self,
        plan: &PhysicalPlan,
        data: &mut Database,
    ) -> Result<Vec<Vec<Value>>, RunError> {
        let answer = self.answer(plan, data)?;
        answer.tables.into_iter().for_each(|changed| *data = changed);
        Ok(answer.rows)
    }

    /// The rows of a query as it is written, on one worker and without any index.
    pub fn run_query(&self, query: &Query, data: &Database) -> Result<Vec<Vec<Value>>, RunError> {
        Ok(self.reference(query, data)?.rows)
    }

    pub(crate) fn answer(&self, plan: &PhysicalPlan, data: &Database) -> Ran<Answer> {
        Run::new(self, data, false).plan(plan)
    }

    pub(crate) fn reference(&self, query: &Query, data: &Database) -> Ran<Answer> {
        Run::new(self, data, true).plan(&lower::query(query)?)
    }
}

impl fmt::Debug for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Executor").field("workers", &self.workers))
            .field("parameters", &self.parameters)
            .finish_non_exhaustive()
    }
}

/// The result of a run.
pub(crate) struct Answer {
    pub(crate) rows: Vec<Vec<Value>>,
    /// Each row's values for the order that the query asked for.
    pub(crate) sort_keys: Vec<Vec<Value>>,
    /// How often the rows hung on a choice that SQL leaves open, such as a tie at a limit.
    pub(crate) choices: usize,
    /// The tables afterwards, if any was written.
    pub(crate) tables: Option<Database>,
}

/// The rows on each worker.
type WorkerRows = Vec<Vec<Row>>;

struct Run<'a> {
    executor: &'a Executor,
    data: &'a Database,
    workers: usize,
    /// Whether this is the query as written, against which plans are judged.
    is_reference: bool,
    /// The current left row of each enclosing Apply.
    outer: Vec<Row>,
    ctes: BTreeMap<CteId, WorkerRows>,
    written: writes::Written,
    random: fastrand::Rng,
    work: usize,
    choices: usize,
}

impl<'a> Run<'a> {
    fn new(executor: &'a Executor, data: &'a Database, is_reference: bool) -> Self {
        Self {
            executor,
            data,
            workers: if is_reference { 1 } else { executor.workers },
            is_reference,
            outer: Vec::new(),
            ctes: BTreeMap::new(),
            written: BTreeMap::new(),
            random: fastrand::Rng::with_seed(is_reference.into()),
            work: 0,
            choices: 0,
        }
    }

    fn plan(mut self, plan: &PhysicalPlan) -> Ran<Answer> {
        let outputs = || plan.outputs.iter().map(|output| output.column);
        let keys = || plan.order.iter().map(|key| key.column);
        require_columns("the result", outputs().chain(keys()), &plan.root.columns)?;
        let spread = self.node(&plan.root)?;
        let rows = workers::on_first("the result", spread, &plan.root.distribution)?;
        require_order("the result", &rows, &plan.order)?;
        Ok(Answer {
            sort_keys: rows.iter().map(|row| row.values(keys())).collect(),
            rows: rows.iter().map(|row| row.values(outputs())).collect(),
            choices: self.choices,
            tables: self.changed_tables(),
        })
    }

    /// The value of a column or a parameter.
    fn leaf(&self, leaf: &Expr, rows: &[&Row]) -> Option<Value> {
        match leaf.kind() {
            ExprKind::Parameter(number) => {
                self.executor.parameters.get(number.checked_sub(1)? as usize).cloned()
            }
            ExprKind::Column(column) => {
                let mut visible = rows.iter().copied().chain(self.outer.iter().rev());
                visible.find_map(|row| row.get(*column)).cloned()
            }
            _ => None,
        }
    }

    fn value(&self, expr: &Expr, rows: &[&Row]) -> Ran<Value> {
        expr.evaluate(&|leaf| self.leaf(leaf, rows)).map_err(|error| {
            let mut absent =
                |part: &Expr| part.as_column().is_some() && self.leaf(part, rows).is_none();
            if expr.contains(&mut absent) {
                return RunError::Broken(format!("{expr:?} reads a column that no input gives"));
            }
            error.into()
        })
    }

    fn values<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>, row: &Row) -> Ran<Vec<Value>> {
        exprs.into_iter().map(|expr| self.value(expr, &[row])).collect()
    }

    /// Whether all the conjuncts are true.
    ///
    /// They may run in any order. So the reference fails if any order would, which excuses the
    /// plan, and the plan fails only if every order would.
    fn holds<'e>(&self, conjuncts: impl IntoIterator<Item = &'e Expr>, rows: &[&Row]) -> Ran<bool> {
        let mut outcome = Ok(true);
        for conjunct in conjuncts.into_iter().flat_map(Expr::conjuncts) {
            match self.value(conjunct, rows) {
                Ok(Value::Boolean(true)) => {}
                Ok(_) if self.is_reference => outcome = Ok(false),
                Ok(_) => return Ok(false),
                Err(failure @ RunError::Failed(_)) if !self.is_reference => outcome = Err(failure),
                Err(error) => return Err(error),
            }
        }
        outcome
    }

    fn spend(&mut self, rows: usize) -> Ran<()> {
        self.work += rows;
        if self.work > MAX_WORK { Err(RunError::TooLarge) } else { Ok(()) }
    }

    fn shuffled<T>(&mut self, mut rows: Vec<T>) -> Vec<T> {
        self.random.shuffle(&mut rows);
        rows
    }

    /// Sorts, leaving ties in no particular order.
    fn sorted(&mut self, rows: Vec<Row>, order: &[SortKey]) -> Vec<Row> {
        let mut rows = self.shuffled(rows);
        rows.sort_by(|a, b| a.compare(b, order));
        rows
    }
}

fn require(holds: bool, complaint: fmt::Arguments<'_>) -> Ran<()> {
    if holds { Ok(()) } else { Err(RunError::Broken(complaint.to_string())) }
}

fn require_order(what: &str, rows: &[Row], order: &[SortKey]) -> Ran<()> {
    let sorted = rows.is_sorted_by(|a, b| a.compare(b, order).is_le());
    require(sorted, format_args!("{what} is not in the order {order:?}"))
}

fn require_columns(
    what: &str,
    read: impl IntoIterator<Item = ColumnId>,
    given: &ColumnSet,
) -> Ran<()> {
    read.into_iter().try_for_each(|column| {
        require(given.contains(column), format_args!("{what} needs {column:?}, which it lacks"))
    })
}

/// Splits rows into runs that agree in `columns`, and checks that no value comes in two runs.
fn runs<'r>(what: &str, rows: &'r [Row], columns: &ColumnSet) -> Ran<Vec<&'r [Row]>> {
    let key = |row: &Row| crate::row::Tuple(row.values(columns.iter()));
    let runs: Vec<_> = rows.chunk_by(|a, b| key(a) == key(b)).collect();
    let keys: std::collections::BTreeSet<_> = runs.iter().map(|run| key(&run[0])).collect();
    require(keys.len() == runs.len(), format_args!("{what} is not grouped by {columns:?}"))?;
    Ok(runs)
}

/// The value of arithmetic on constants.
fn computed(expr: Expr) -> Ran<Value> {
    Ok(expr.evaluate(&|_| None)?)
}
