//! The outcome of a check.

use std::collections::BTreeSet;
use std::fmt;

use eggplan::Plan;
use eggplan::ir::{Name, Value};

use crate::data::Listed;
use crate::{Database, RunError};

/// What a check that found no fault covered.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The number of different plans.
    pub plans: usize,
    /// How often a plan's rows were compared with the query's.
    pub comparisons: usize,
    /// The rules behind the plans. Look for yours, since a rule that never fires is never wrong.
    pub rules: BTreeSet<Name>,
    /// The names of the plans' operators.
    pub operators: BTreeSet<Name>,
    /// For each run that was left out, why: the query itself failed, or there were too many rows.
    pub skipped: Vec<RunError>,
}

impl Report {
    pub(super) fn of(plans: &[Plan]) -> Self {
        Self {
            plans: plans.len(),
            rules: plans.iter().flat_map(Plan::rules).cloned().collect(),
            operators: plans.iter().flat_map(super::operators).map(|op| op.name().into()).collect(),
            ..Self::default()
        }
    }
}

/// Why a check did not pass. Its `Debug` text is its message, so that `unwrap` reads well.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum CheckError {
    /// A plan is wrong.
    #[error("{0}")]
    Wrong(Box<Counterexample>),
    /// The query could not be bound or planned.
    #[error(transparent)]
    Planning(#[from] eggplan::Error),
    /// The query or a plan could not be run.
    #[error(transparent)]
    Running(#[from] RunError),
    /// On every database the query failed, or left its rows open.
    #[error("no database gave the query one right answer; skipped: {:?}", .0.skipped)]
    NothingCompared(Report),
}

impl fmt::Debug for CheckError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<Counterexample> for CheckError {
    fn from(found: Counterexample) -> Self {
        Self::Wrong(Box::new(found))
    }
}

/// A wrong plan, with data that shows it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Counterexample {
    /// The rules that the fault needs: with any one of them off, it was not found again.
    /// If there are none, it lies in normalization, the search, or a physical operator.
    pub rules: Vec<Name>,
    /// The plan.
    pub plan: Plan,
    /// The data, shrunk until no row or value could go.
    pub data: Database,
    /// What the plan does wrong on it.
    pub fault: Fault,
}

/// What a plan does wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// It gives other rows than the query.
    #[non_exhaustive]
    Rows {
        /// The query's rows.
        expected: Vec<Vec<Value>>,
        /// The plan's rows.
        found: Vec<Vec<Value>>,
    },
    /// It raises this error, and the query does not.
    Failed(String),
    /// It breaks this promise about an order, a distribution, an index or a column.
    Broken(String),
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.rules[..] {
            [] => writeln!(f, "a plan is wrong, whichever rules are on")?,
            [rule] => writeln!(f, "the rule {rule} gives a wrong plan")?,
            rules => writeln!(f, "the rules {} together give a wrong plan", rules.join(", "))?,
        }
        match &self.fault {
            Fault::Rows { expected, found } => {
                writeln!(f, "expected: {}\nfound:    {}", Listed(expected), Listed(found))?;
            }
            Fault::Failed(cause) => writeln!(f, "it fails where the query does not: {cause}")?,
            Fault::Broken(promise) => writeln!(f, "{promise}")?,
        }
        write!(f, "\ndata:\n{}\nplan:\n{}", self.data, self.plan)
    }
}
