//! Operators that add a physical property to a plan that lacks it, and what they cannot do.
//!
//! Each asks its own group for strictly less, so the recursion ends.

use super::access::Access;
use super::goal::Goal;
use super::task::{Algorithm, Proposal, Task};
use super::{GroupId, Search};
use crate::Method;
use crate::ir::{Distribution, Op, with_stack};
use crate::memo::ClassId;

impl Search<'_> {
    /// Proposes each enforcer, and tells whether a sort could meet the goal.
    pub(super) fn enforce(&mut self, task: &mut Task<'_>) -> bool {
        let (group, goal, size) = (task.group, task.goal, task.size);
        let sorts =
            !goal.order.is_empty() && self.allows(goal, Method::Sort) && self.ends("Sort", group);
        if sorts {
            let sort = Proposal::new("Sort", Algorithm::Sort, self.cost.sort(size));
            self.consider(task, sort.input(group, goal.whole()));
        }
        if self.is_local() || goal.source.is_some() {
            return sorts;
        }
        for (position, property) in self.properties_of(goal) {
            let enforcer = property.enforcer_over(self.rel(group).columns());
            let cost = self.cost.extension(&enforcer, &[task.output()], task.output());
            let without = Goal { properties: goal.properties & !(1 << position), ..goal.clone() };
            let proposal =
                Proposal::new("a property's enforcer", Algorithm::Property(position), cost);
            self.consider(task, proposal.input(group, without));
        }
        if goal.properties == 0 {
            self.exchange(task);
            self.fetch(task);
        }
        sorts
    }

    /// The senders do not stop when the reader does, so no row goal passes an exchange.
    fn exchange(&mut self, task: &mut Task<'_>) {
        let (group, goal) = (task.group, task.goal);
        let workers = self.env.engine.workers;
        if workers == 1 {
            return;
        }
        let is_replicated = Access::of(&self.rel(group))
            .is_some_and(|access| access.scan.table.distribution == Distribution::Broadcast);
        let (from, to) = match (is_replicated, &goal.place) {
            (true, Distribution::Broadcast) | (false, Distribution::Scattered) => return,
            (true, Distribution::Scattered) => (Distribution::Broadcast, Distribution::Single),
            (true, to) => (Distribution::Broadcast, to.clone()),
            (false, to) => (Distribution::Scattered, to.clone()),
        };
        if goal.order.is_empty() || to == Distribution::Single {
            let cost = self.cost.exchange(task.size, &to, workers);
            let proposal = Proposal::new("Exchange", Algorithm::Exchange, cost).delivering(to);
            self.consider(task, proposal.input(group, goal.clone().reading(None).placed(from)));
        }
    }

    /// A source sends all that it is asked for, so no row goal passes this either.
    fn fetch(&mut self, task: &mut Task<'_>) {
        if !task.goal.accepts(&Distribution::Single) {
            return;
        }
        for source in 0..self.sources.len() {
            let cost = self.cost.transfer(&self.sources[source].0, task.size);
            let order = task.goal.order.clone();
            let there = Goal { order, source: Some(source), ..Goal::default() };
            let proposal = Proposal::new("Remote", Algorithm::Remote(source), cost);
            self.consider(task, proposal.input(task.group, there));
        }
    }

    /// Whether `operator` could read all of `group`, which it cannot if that is a stream.
    #[inline]
    pub(super) fn ends(&mut self, operator: &'static str, group: impl Into<GroupId>) -> bool {
        !self.reads_streams || self.is_bounded(operator, group.into())
    }

    fn is_bounded(&mut self, operator: &'static str, group: GroupId) -> bool {
        let classes = match group {
            GroupId::Class(class) => vec![class],
            GroupId::Subset(subset) => self.kept.regions.leaves(subset),
        };
        let endless = classes.into_iter().find(|&class| self.is_unbounded(class));
        self.blocked = self.blocked.or(endless.map(|class| (operator, class)));
        endless.is_none()
    }

    fn is_unbounded(&mut self, class: ClassId) -> bool {
        if let Some(known) = self.kept.classes[class.index()].unbounded {
            return known;
        }
        let memo = self.memo;
        let unbounded = match memo.first(class).op() {
            Op::Scan(scan) => scan.table.unbounded,
            Op::Limit(limit) if limit.count.is_some() => false,
            _ => memo.members(class).first().is_some_and(|&member| {
                with_stack(|| memo.inputs(member).any(|input| self.is_unbounded(input)))
            }),
        };
        *self.kept.classes[class.index()].unbounded.insert(unbounded)
    }

    /// Why the query has no plan.
    pub(super) fn obstacle(&self) -> String {
        if let Some((operator, class)) = self.blocked {
            let stream = self.memo.first(class).walk().find_map(|rel| match rel.op() {
                Op::Scan(scan) if scan.table.unbounded => Some(scan.table.name.to_string()),
                _ => None,
            });
            let stream = stream.unwrap_or_default();
            return format!("{operator} would have to read all of {stream}, which never ends");
        }
        // Goals are answered from the bottom up, so the first class without any plan is the cause.
        let has_plan =
            |group| self.group(group).outcomes.iter().any(|&id| self.winner(id).is_some());
        match self.kept.outcomes.iter().find(|it| it.goal.source.is_none() && !has_plan(it.group)) {
            Some(stuck) if stuck.goal.order.is_empty() => {
                format!("the engine has no way to run {}", self.rel(stuck.group).op().name())
            }
            _ => "the engine has no way to give rows in the order that is needed".into(),
        }
    }
}
