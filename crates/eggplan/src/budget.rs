//! When to stop looking for a better plan.

use std::fmt;
use std::sync::atomic::Ordering;
use std::time::Instant;

use crate::Options;

pub(crate) const DEFAULT_WORK: u64 = 100_000;

/// Why the optimizer stopped looking. The plan is right in every case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// No rule had anything to add.
    Complete,
    /// The work budget ran out.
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
pub(crate) struct Budget<'q> {
    work: u64,
    options: &'q Options,
    stopped: Option<StopReason>,
}

impl<'q> Budget<'q> {
    pub(crate) fn new(options: &'q Options) -> Self {
        Self { work: options.work_budget.unwrap_or(DEFAULT_WORK), options, stopped: None }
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
        let Options { cancel, deadline, .. } = self.options;
        if cancel.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            self.stopped = Some(StopReason::Cancelled);
        } else if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            self.stopped = Some(StopReason::Deadline);
        }
        matches!(self.stopped, Some(StopReason::Cancelled | StopReason::Deadline))
    }

    pub(crate) fn stop_reason(&self) -> StopReason {
        self.stopped.unwrap_or(StopReason::Complete)
    }
}
