//! The operators that can be run in only one way.

use super::Search;
use super::goal::{Goal, Order, needed_order};
use super::task::{Algorithm, Proposal, Task};
use crate::Method;
use crate::cost::{JoinSizes, Size};
use crate::ir::{ColumnId, Distribution, Expr, Join, Op, Project, SetOp, SortKey, Window};
use crate::memo::ClassId;
use crate::shape::is_movable;

impl Search<'_> {
    /// `VALUES`, or the reader of a common table expression.
    pub(super) fn leaf(&mut self, task: &mut Task<'_>) {
        let (goal, rel) = (task.goal, self.memo.rel(task.member));
        let (name, runs_here) = match rel.op() {
            Op::Values(_) => ("Values", goal.source.is_none()),
            _ => ("CteScan", goal.source.is_none() && self.allows(goal, Method::Cte)),
        };
        let in_order = goal.order.is_empty() || rel.facts().at_most_one_row();
        if runs_here && in_order && goal.properties == 0 {
            self.consider(
                task,
                Proposal::new(name, Algorithm::Direct, self.cost.emit(task.output())),
            );
        }
    }

    pub(super) fn filter(&mut self, task: &mut Task<'_>, conjuncts: &[Expr], input: ClassId) {
        let goal = task.goal;
        if is_movable(self.memo.rel(task.member)) {
            self.region(task);
            // The region has it all, unless the join has alternatives or the filter runs elsewhere.
            if self.is_local() && self.memo.members(input).len() == 1 {
                return;
            }
        }
        if self.allows(goal, Method::Filter) && goal.can_place(self.memo.first(input).columns()) {
            let (read, rows) = task.streamed(self.size(input));
            let proposal =
                Proposal::new("Filter", Algorithm::Direct, self.cost.filter(read, conjuncts));
            self.consider(task, proposal.input(input, goal.clone().reading(rows)));
        }
    }

    pub(super) fn project(&mut self, task: &mut Task<'_>, project: &Project, input: ClassId) {
        let goal = task.goal;
        let below = |column: ColumnId| match project.definition(column) {
            Some(expr) => {
                expr.as_column().filter(|&id| self.memo.first(input).columns().contains(id))
            }
            None => Some(column),
        };
        let order =
            goal.order.iter().map(|key| Some(SortKey { column: below(key.column)?, ..*key }));
        let Some(order) = order.collect::<Option<Order>>() else { return };
        // Any source can leave columns out.
        let only_drops = project.computed.is_empty() && goal.properties == 0;
        if (only_drops || self.allows(goal, Method::Project)) && goal.can_place(&project.keep) {
            let (read, rows) = task.streamed(self.size(input));
            let proposal =
                Proposal::new("Project", Algorithm::Direct, self.cost.project(read, project));
            self.consider(task, proposal.input(input, goal.clone().ordered(order).reading(rows)));
        }
    }

    pub(super) fn window(&mut self, task: &mut Task<'_>, window: &Window, input: ClassId) {
        let goal = task.goal;
        // It holds a partition at a time, and without partitions that is everything.
        let ends = !window.partition.is_empty() || self.ends("Window", input);
        if !ends || !self.allows(goal, Method::Window) {
            return;
        }
        let keys = self.arrange(&window.partition, &goal.order).into_iter();
        let order = needed_order(self.memo.first(input), keys.chain(window.order.iter().copied()));
        if order.starts_with(&goal.order) {
            let cost = self.cost.window(self.size(input), window);
            for place in self.grouping_places(goal, &window.partition) {
                let sorted = goal.whole().ordered(order.clone()).placed(place);
                self.consider(
                    task,
                    Proposal::new("Window", Algorithm::Direct, cost).input(input, sorted),
                );
            }
        }
    }

    pub(super) fn set_op(&mut self, task: &mut Task<'_>, set: &SetOp, inputs: &[ClassId]) {
        let goal = task.goal;
        if !goal.order.is_empty() || !self.allows(goal, Method::SetOp) {
            return;
        }
        if set.is_union_all() {
            if matches!(goal.place, Distribution::Single | Distribution::Scattered) {
                let append =
                    Proposal::new("Append", Algorithm::Direct, self.cost.append(task.output()));
                let proposal =
                    inputs.iter().fold(append, |all, &input| all.input(input, goal.clone()));
                self.consider(task, proposal.delivering(goal.place.clone()));
            }
        } else if inputs.iter().all(|&input| self.ends("HashSetOp", input)) {
            let rows = inputs.iter().map(|&input| self.size(input).rows).sum();
            let cost = self.cost.hash_set_op(Size::new(rows, task.size.width), task.size);
            let single = goal.whole().placed(Distribution::Single);
            let hash = Proposal::new("HashSetOp", Algorithm::Direct, cost);
            self.consider(task, inputs.iter().fold(hash, |all, &it| all.input(it, single.clone())));
        }
    }

    /// The definition is paid for here, once. Its readers pay only for reading.
    pub(super) fn with(&mut self, task: &mut Task<'_>, definition: ClassId, body: ClassId) {
        let goal = task.goal;
        if self.stores_rows(goal) && self.ends("With", definition) {
            let proposal =
                Proposal::new("With", Algorithm::Direct, self.cost.emit(self.size(definition)))
                    .input(definition, goal.plain())
                    .input(body, goal.clone().placed(Distribution::Single));
            self.consider(task, proposal);
        }
    }

    pub(super) fn recursive(&mut self, task: &mut Task<'_>, first: ClassId, step: ClassId) {
        let goal = task.goal;
        let fits = self.stores_rows(goal) && goal.order.is_empty() && goal.properties == 0;
        if fits && self.ends("Recursive", first) && self.ends("Recursive", step) {
            let rounds = (task.size.rows / self.size(step).rows.max(1.0)).max(1.0);
            let proposal = Proposal::new("Recursive", Algorithm::Direct, self.cost.emit(task.size))
                .input(first, goal.plain())
                .input(step, goal.plain());
            self.consider(task, proposal.rerunning(rounds));
        }
    }

    pub(super) fn apply(
        &mut self,
        task: &mut Task<'_>,
        join: &Join,
        left: ClassId,
        right: ClassId,
    ) {
        let goal = task.goal;
        let columns = self.memo.first(left).columns();
        let fits = goal.order.iter().all(|key| columns.contains(key.column))
            && goal.accepts(&Distribution::Single);
        if !fits || !self.allows(goal, Method::Apply) || !self.ends("Apply", right) {
            return;
        }
        let (probe, rows) = task.streamed(self.size(left));
        let sizes = JoinSizes::new(probe, self.size(right), task.output());
        let needs_one_row = !join.kind.outputs_right() && join.exprs().next().is_none();
        let tests = self.cost.filter(sizes.build.scaled(probe.rows), &join.on);
        let proposal = Proposal::new("Apply", Algorithm::Direct, self.cost.apply(&sizes) + tests)
            .input(left, goal.clone().reading(rows).placed(Distribution::Single))
            .input(right, goal.plain().reading(needs_one_row.then_some(1.0)));
        self.consider(task, proposal.rerunning(probe.rows));
    }

    fn stores_rows(&self, goal: &Goal) -> bool {
        goal.source.is_none()
            && goal.accepts(&Distribution::Single)
            && self.allows(goal, Method::Cte)
    }
}
