//! Ways to group.

use smallvec::smallvec;

use super::Search;
use super::contest::{Contest, How, Proposal};
use super::goal::needed_order;
use crate::Method;
use crate::ir::{Aggregate, ColumnSet};
use crate::memo::ClassId;

impl Search<'_, '_> {
    pub(super) fn aggregate(
        &mut self,
        contest: &mut Contest<'_>,
        aggregate: &Aggregate,
        input: ClassId,
    ) {
        let goal = contest.goal;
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
            let cost = self.cost.hash_aggregate(size, contest.size, aggregate);
            for place in &places {
                let proposal = Proposal::new("HashAggregate", How::HashAggregate, cost);
                self.consider(contest, proposal.input(input, goal.whole().placed(place.clone())));
            }
        }
        self.skip_scan(contest, aggregate, input);
        let is_promising = !can_hash
            || !is_grouped
            || !goal.order.is_empty()
            || !self.preference.is_by_cost()
            || self.leading(input).intersects(&aggregate.group);
        if !can_stream || !is_promising {
            return;
        }
        let order =
            needed_order(self.memo.first(input), self.arrange(&aggregate.group, &goal.order));
        // With no key left to change, it has one group, which ends only when its input does.
        if order.starts_with(&goal.order)
            && (!order.is_empty() || self.ends("StreamAggregate", input))
        {
            let (read, rows) = contest.streamed(size);
            let cost = self.cost.stream_aggregate(read, contest.output(), aggregate);
            for place in places {
                let grouped = goal.clone().ordered(order.clone()).reading(rows).placed(place);
                let proposal = Proposal::new("StreamAggregate", How::StreamAggregate, cost);
                self.consider(contest, proposal.input(input, grouped));
            }
        }
    }
}
