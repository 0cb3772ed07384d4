//! Operators that add a physical property to a plan that lacks it, and what they cannot do.
//!
//! Each asks its own class for strictly less, so the recursion ends.

use super::Search;
use super::access::Access;
use super::contest::{Contest, How, Proposal};
use super::goal::Goal;
use crate::Method;
use crate::ir::{Distribution, Op, with_stack};
use crate::memo::ClassId;

impl Search<'_, '_> {
    pub(super) fn enforce(&mut self, contest: &mut Contest<'_>) {
        let (class, goal, size) = (contest.class, contest.goal, contest.size);
        if !goal.order.is_empty() && self.allows(goal, Method::Sort) && self.ends("Sort", class) {
            let sort = Proposal::new("Sort", How::Sort, self.cost.sort(size));
            self.consider(contest, sort.input(class, goal.whole()));
        }
        if self.is_local() || goal.source.is_some() {
            return;
        }
        for (position, property) in self.properties_of(goal) {
            let enforcer = property.enforcer_over(self.memo.first(class).columns());
            let cost = self.cost.extension(&enforcer, &[contest.output()], contest.output());
            let without = Goal { properties: goal.properties & !(1 << position), ..goal.clone() };
            let proposal = Proposal::new("a property's enforcer", How::Property(position), cost);
            self.consider(contest, proposal.input(class, without));
        }
        if goal.properties == 0 {
            self.exchange(contest);
            self.fetch(contest);
        }
    }

    /// The senders do not stop when the reader does, so no row goal passes an exchange.
    fn exchange(&mut self, contest: &mut Contest<'_>) {
        let (class, goal) = (contest.class, contest.goal);
        let workers = self.session.optimizer.engine.workers;
        if workers == 1 {
            return;
        }
        let is_replicated = Access::of(self.memo.first(class))
            .is_some_and(|access| access.scan.table.distribution == Distribution::Broadcast);
        let (from, to) = match (is_replicated, &goal.place) {
            (true, Distribution::Broadcast) | (false, Distribution::Scattered) => return,
            (true, Distribution::Scattered) => (Distribution::Broadcast, Distribution::Single),
            (true, to) => (Distribution::Broadcast, to.clone()),
            (false, to) => (Distribution::Scattered, to.clone()),
        };
        if goal.order.is_empty() || to == Distribution::Single {
            let cost = self.cost.exchange(contest.size, &to, workers);
            let proposal = Proposal::new("Exchange", How::Exchange, cost).delivering(to);
            self.consider(contest, proposal.input(class, goal.clone().reading(None).placed(from)));
        }
    }

    /// A source sends all that it is asked for, so no row goal passes this either.
    fn fetch(&mut self, contest: &mut Contest<'_>) {
        if !contest.goal.accepts(&Distribution::Single) {
            return;
        }
        for source in 0..self.sources.len() {
            let cost = self.cost.transfer(&self.sources[source].0, contest.size);
            let order = contest.goal.order.clone();
            let there = Goal { order, source: Some(source), ..Goal::default() };
            let proposal = Proposal::new("Remote", How::Remote(source), cost);
            self.consider(contest, proposal.input(contest.class, there));
        }
    }

    /// Whether `operator` could read all of `class`, which it cannot if that is a stream.
    pub(super) fn ends(&mut self, operator: &'static str, class: ClassId) -> bool {
        let is_endless = self.reads_streams && self.is_unbounded(class);
        if is_endless {
            self.blocked.get_or_insert((operator, class));
        }
        !is_endless
    }

    fn is_unbounded(&mut self, class: ClassId) -> bool {
        if let Some(known) = self.classes[class.index()].unbounded {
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
        *self.classes[class.index()].unbounded.insert(unbounded)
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
        let has_plan = |class: ClassId| {
            self.classes[class.index()].solved.iter().any(|&id| self.winner(id).is_some())
        };
        match self.solved.iter().find(|it| it.goal.source.is_none() && !has_plan(it.class)) {
            Some(stuck) if stuck.goal.order.is_empty() => {
                format!("the engine has no way to run {}", self.memo.first(stuck.class).op().name())
            }
            _ => "the engine has no way to give rows in the order that is needed".into(),
        }
    }
}
