//! The operators that can be run in only one way.

use super::Search;
use super::contest::{Contest, How, Proposal};
use super::goal::{Goal, Order, needed_order};
use crate::Method;
use crate::cost::Size;
use crate::ir::{ColumnId, Distribution, Expr, Op, Project, SetOp, SortKey, Window};
use crate::memo::ClassId;

impl Search<'_, '_> {
    /// `VALUES`, or the reader of a common table expression.
    pub(super) fn leaf(&mut self, contest: &mut Contest<'_>) {
        let (goal, rel) = (contest.goal, self.memo.rel(contest.member));
        let (name, runs_here) = match rel.op() {
            Op::Values(_) => ("Values", goal.source.is_none()),
            _ => ("CteScan", goal.source.is_none() && self.allows(goal, Method::Cte)),
        };
        let in_order = goal.order.is_empty() || rel.facts().at_most_one_row();
        if runs_here && in_order && goal.properties == 0 {
            self.consider(
                contest,
                Proposal::new(name, How::Direct, self.cost.emit(contest.output())),
            );
        }
    }

    pub(super) fn filter(&mut self, contest: &mut Contest<'_>, conjuncts: &[Expr], input: ClassId) {
        let goal = contest.goal;
        if self.allows(goal, Method::Filter) && goal.can_place(self.memo.first(input).columns()) {
            let (read, rows) = contest.streamed(self.size(input));
            let proposal = Proposal::new("Filter", How::Direct, self.cost.filter(read, conjuncts));
            self.consider(contest, proposal.input(input, goal.clone().reading(rows)));
        }
    }

    pub(super) fn project(&mut self, contest: &mut Contest<'_>, project: &Project, input: ClassId) {
        let goal = contest.goal;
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
            let (read, rows) = contest.streamed(self.size(input));
            let proposal = Proposal::new("Project", How::Direct, self.cost.project(read, project));
            self.consider(
                contest,
                proposal.input(input, goal.clone().ordered(order).reading(rows)),
            );
        }
    }

    pub(super) fn window(&mut self, contest: &mut Contest<'_>, window: &Window, input: ClassId) {
        let goal = contest.goal;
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
                    contest,
                    Proposal::new("Window", How::Direct, cost).input(input, sorted),
                );
            }
        }
    }

    pub(super) fn set_op(&mut self, contest: &mut Contest<'_>, set: &SetOp, inputs: &[ClassId]) {
        let goal = contest.goal;
        if !goal.order.is_empty() || !self.allows(goal, Method::SetOp) {
            return;
        }
        if set.is_union_all() {
            if matches!(goal.place, Distribution::Single | Distribution::Scattered) {
                let append =
                    Proposal::new("Append", How::Direct, self.cost.append(contest.output()));
                let proposal =
                    inputs.iter().fold(append, |all, &input| all.input(input, goal.clone()));
                self.consider(contest, proposal.delivering(goal.place.clone()));
            }
        } else if inputs.iter().all(|&input| self.ends("HashSetOp", input)) {
            let rows = inputs.iter().map(|&input| self.size(input).rows).sum();
            let cost = self.cost.hash_set_op(Size::new(rows, contest.size.width), contest.size);
            let single = goal.whole().placed(Distribution::Single);
            let hash = Proposal::new("HashSetOp", How::Direct, cost);
            self.consider(
                contest,
                inputs.iter().fold(hash, |all, &it| all.input(it, single.clone())),
            );
        }
    }

    /// The definition is paid for here, once. Its readers pay only for reading.
    pub(super) fn with(&mut self, contest: &mut Contest<'_>, definition: ClassId, body: ClassId) {
        let goal = contest.goal;
        if self.stores_rows(goal) && self.ends("With", definition) {
            let proposal =
                Proposal::new("With", How::Direct, self.cost.emit(self.size(definition)))
                    .input(definition, goal.plain())
                    .input(body, goal.clone().placed(Distribution::Single));
            self.consider(contest, proposal);
        }
    }

    pub(super) fn recursive(&mut self, contest: &mut Contest<'_>, first: ClassId, step: ClassId) {
        let goal = contest.goal;
        let fits = self.stores_rows(goal) && goal.order.is_empty() && goal.properties == 0;
        if fits && self.ends("Recursive", first) && self.ends("Recursive", step) {
            let rounds = (contest.size.rows / self.size(step).rows.max(1.0)).max(1.0);
            let proposal = Proposal::new("Recursive", How::Direct, self.cost.emit(contest.size))
                .input(first, goal.plain())
                .input(step, goal.plain());
            self.consider(contest, proposal.rerunning(rounds));
        }
    }

    fn stores_rows(&self, goal: &Goal) -> bool {
        goal.source.is_none()
            && goal.accepts(&Distribution::Single)
            && self.allows(goal, Method::Cte)
    }
}
