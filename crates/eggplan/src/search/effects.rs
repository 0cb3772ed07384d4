//! Writes, locks and table functions, each of which can be run in only one way.

use super::Search;
use super::goal::needed_order;
use super::task::{Algorithm, Proposal, Task};
use crate::cost::Size;
use crate::ir::{Distribution, FunctionScan, Lock, SortKey, Write};
use crate::memo::ClassId;

impl Search<'_> {
    /// It writes every row, however few are read.
    pub(super) fn write(&mut self, task: &mut Task<'_>, write: &Write, inputs: &[ClassId]) {
        let (goal, [rows, conflicts @ ..]) = (task.goal, inputs) else { return };
        if goal.source.is_some() || goal.properties != 0 || !goal.order.is_empty() {
            return;
        }
        let order = write.insert().into_iter().flat_map(|insert| insert.order.iter().copied());
        let order = needed_order(self.memo.first(*rows), order);
        let proposal = Proposal::new("Write", Algorithm::Direct, self.cost.emit(task.size))
            .input(*rows, goal.plain().ordered(order))
            .rerunning(task.size.rows);
        self.consider(
            task,
            conflicts.iter().fold(proposal, |all, &it| all.input(it, goal.plain())),
        );
    }

    pub(super) fn lock(&mut self, task: &mut Task<'_>, lock: &Lock, input: ClassId) {
        let (goal, limit) = (task.goal, &lock.limit);
        let order = needed_order(self.memo.first(input), limit.order.iter().copied());
        let in_order = order.starts_with(&goal.order) || limit.order.starts_with(&goal.order);
        if !in_order || goal.source.is_some() || goal.properties != 0 {
            return;
        }
        let size = self.size(input);
        let end = (limit.known_offset().unwrap_or(0) as f64 + task.output().rows).min(size.rows);
        let sorted = goal.plain().ordered(order).reading(Some(end));
        let cost = self.cost.emit(Size::new(end, size.width));
        self.consider(task, Proposal::new("Lock", Algorithm::Direct, cost).input(input, sorted));
    }

    pub(super) fn functions(&mut self, task: &mut Task<'_>, scan: &FunctionScan) {
        let goal = task.goal;
        let in_order = goal.order.iter().all(|key| Some(*key) == scan.ordinality.map(SortKey::asc));
        if in_order && goal.source.is_none() && goal.properties == 0 {
            let proposal =
                Proposal::new("FunctionScan", Algorithm::Direct, self.cost.emit(task.output()));
            self.consider(task, proposal.delivering(Distribution::Single));
        }
    }
}
