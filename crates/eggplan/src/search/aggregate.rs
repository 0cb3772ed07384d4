//! Ways to group.

use smallvec::smallvec;

use super::Search;
use super::goal::needed_order;
use super::task::{Algorithm, Proposal, Task};
use crate::Method;
use crate::ir::{Aggregate, ColumnSet};
use crate::memo::ClassId;

impl Search<'_> {
    pub(super) fn aggregate(&mut self, task: &mut Task<'_>, aggregate: &Aggregate, input: ClassId) {
        let goal = task.goal;
        let (size, has_sets) = (self.size(input), !aggregate.sets.is_empty());
        let places = if aggregate.partial && goal.can_place(&aggregate.group) && !has_sets {
            smallvec![goal.place.clone()]
        } else {
            let none = ColumnSet::new();
            self.grouping_places(goal, if has_sets { &none } else { &aggregate.group })
        };
        let is_grouped = has_sets || !aggregate.group.is_empty();
        let method = if has_sets { Method::GroupingSets } else { Method::HashAggregate };
        let can_hash = self.allows(goal, method) && self.ends("HashAggregate", input);
        let can_stream = !has_sets && self.allows(goal, Method::StreamAggregate);
        if can_hash && goal.order.is_empty() && (is_grouped || !can_stream) {
            let cost = self.cost.hash_aggregate(size, task.size, aggregate);
            for place in &places {
                let proposal = Proposal::new("HashAggregate", Algorithm::HashAggregate, cost);
                self.consider(task, proposal.input(input, goal.whole().placed(place.clone())));
            }
        }
        self.skip_scan(task, aggregate, input);
        if !can_stream {
            return;
        }
        for order in self.arrangements(&aggregate.group, &goal.order, input) {
            let order = needed_order(self.memo.first(input), order);
            // With no key left to change, it has one group, which ends only when its input does.
            if order.starts_with(&goal.order)
                && (!order.is_empty() || self.ends("StreamAggregate", input))
            {
                let (read, rows) = task.streamed(size);
                let cost = self.cost.stream_aggregate(read, task.output(), aggregate);
                for place in places.clone() {
                    let grouped = goal.clone().ordered(order.clone()).reading(rows).placed(place);
                    let proposal =
                        Proposal::new("StreamAggregate", Algorithm::StreamAggregate, cost);
                    self.consider(task, proposal.input(input, grouped));
                }
            }
        }
    }
}
