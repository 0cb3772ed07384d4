//! When to stop looking for a better plan.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crate::Options;

const DEFAULT_WORK: u64 = 100_000;

/// Why the optimizer stopped looking. The plan is right in every case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// Every alternative was costed, or had a lower bound that could not win.
    Complete,
    /// The work budget ran out, or did not reach to every order of a join.
    WorkBudget,
    /// The deadline passed.
    Deadline,
    /// It was cancelled.
    Cancelled,
}

impl fmt::Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Complete => "complete",
            Self::WorkBudget => "the work budget ran out",
            Self::Deadline => "the deadline passed",
            Self::Cancelled => "cancelled",
        })
    }
}

/// The work and time that one query has left.
pub(crate) struct Budget {
    /// The work that it was given in all.
    pub(crate) total: u64,
    work: u64,
    deadline: Option<Instant>,
    cancel: Option<Arc<AtomicBool>>,
    stopped: Option<StopReason>,
    has_skipped: bool,
}

impl Budget {
    pub(crate) fn new(options: &Options) -> Self {
        let total = options.work_budget.unwrap_or(DEFAULT_WORK);
        let (deadline, cancel) = (options.deadline, options.cancel.clone());
        Self { total, work: total, deadline, cancel, stopped: None, has_skipped: false }
    }

    /// The work of making or ordering a plan of this many operators. In a wide one, each operator
    /// takes longer, since it knows of the columns of all below it.
    pub(crate) fn work_on(operators: usize) -> u64 {
        let operators = operators as u64;
        operators.saturating_mul(64 + operators.min(512)) / 64
    }

    /// Notes that some work was left out as too dear, although other work goes on.
    pub(crate) fn skip(&mut self) {
        self.has_skipped = true;
    }

    /// Takes `work`, and tells whether there was that much, and time to do it.
    pub(crate) fn spend(&mut self, work: u64) -> bool {
        match self.work.checked_sub(work) {
            Some(left) => self.work = left,
            None => self.stopped = self.stopped.or(Some(StopReason::WorkBudget)),
        }
        !self.is_interrupted() && self.stopped.is_none()
    }

    /// Whether the caller has stopped waiting.
    pub(crate) fn is_interrupted(&mut self) -> bool {
        let Self { cancel, deadline, .. } = self;
        if cancel.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            self.stopped = Some(StopReason::Cancelled);
        } else if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            self.stopped = Some(StopReason::Deadline);
        }
        matches!(self.stopped, Some(StopReason::Cancelled | StopReason::Deadline))
    }

    pub(crate) fn stop_reason(&self) -> StopReason {
        let skipped = self.has_skipped.then_some(StopReason::WorkBudget);
        self.stopped.or(skipped).unwrap_or(StopReason::Complete)
    }
}
