//! Ways to take the first rows.

use super::Search;
use super::goal::needed_order;
use super::task::{Algorithm, Proposal, Task};
use crate::Method;
use crate::cost::Size;
use crate::ir::{Distribution, Limit};
use crate::memo::ClassId;

impl Search<'_> {
    pub(super) fn limit(&mut self, task: &mut Task<'_>, limit: &Limit, input: ClassId) {
        let goal = task.goal;
        let order = needed_order(self.memo.first(input), limit.order.iter().copied());
        let in_order = order.starts_with(&goal.order) || limit.order.starts_with(&goal.order);
        if !in_order || !goal.accepts(&Distribution::Single) {
            return;
        }
        let size = self.size(input);
        let end = limit.known_offset().unwrap_or(0) as f64 + task.output().rows;
        let first = Size::new(end.min(size.rows), size.width);
        let all = goal.whole().placed(Distribution::Single);
        let sorted = all.clone().ordered(order.clone()).reading(limit.count.as_ref().map(|_| end));
        let can_stop = self.allows(goal, Method::Limit);
        let can_select = !order.is_empty()
            && limit.count.is_some()
            && self.allows(goal, Method::TopN)
            && self.ends("TopN", input);
        let (stop, select) = (self.cost.limit(first), self.cost.top_n(size, end));
        if can_select {
            self.consider(
                task,
                Proposal::new("TopN", Algorithm::TopN, select).input(input, all.clone()),
            );
        }
        if !can_stop {
            return;
        }
        self.consider(
            task,
            Proposal::new("Limit", Algorithm::Direct, stop).input(input, sorted.clone()),
        );

        let workers = self.env.engine.workers;
        if workers > 1
            && goal.source.is_none()
            && goal.properties == 0
            && limit.known_end().is_some()
        {
            let sent = first.scaled(workers.into());
            let merge = stop + self.cost.exchange(sent, &Distribution::Single, workers);
            let selecting = can_select.then_some((true, select / f64::from(workers), all));
            for (top_n, local, below) in selecting.into_iter().chain([(false, stop, sorted)]) {
                let proposal =
                    Proposal::new("Limit", Algorithm::ShardedLimit { top_n }, merge + local)
                        .input(input, below.placed(Distribution::Scattered));
                self.consider(task, proposal.delivering(Distribution::Single));
            }
        }
    }
}
