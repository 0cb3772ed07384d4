//! Ways to join two groups.

use std::borrow::Cow;
use std::rc::Rc;

use smallvec::smallvec;

use super::space::Subset;
use super::{Conditions, Keys, Layout, Split};
use crate::Method;
use crate::cost::{JoinSizes, Size};
use crate::ir::{
    ColumnSet, CompareOp, Distribution, Expr, ExprKind, JoinKind, Op, Rel, Side, SortKey,
};
use crate::search::access::{Access, IndexLookup};
use crate::search::goal::{Goal, Order, needed_order};
use crate::search::placement::JoinPlaces;
use crate::search::task::{Algorithm, Floor, Proposal, Task};
use crate::search::{GroupId, Search};

#[derive(Clone, Copy)]
pub(super) struct Input {
    pub(super) subset: Subset,
    pub(super) group: GroupId,
    pub(super) size: Size,
    /// That of all its rows.
    pub(super) floor: Floor,
}

/// A split with its inputs in the order in which they would run.
struct Oriented<'l> {
    layout: &'l Layout,
    conditions: Conditions<'l>,
    left: Input,
    right: Input,
    is_swapped: bool,
    /// All that the join gives, before the filters above it.
    output: Size,
    /// The cost of the conjuncts that are not keys.
    residual_cost: f64,
    /// The cost of the filters above it.
    filter_cost: f64,
}

impl Oriented<'_> {
    /// Swaps the inputs, if they may be and have not been.
    fn swap(&mut self) -> bool {
        let commutes = matches!(self.conditions.kind(), JoinKind::Inner | JoinKind::Full);
        let may_swap = commutes && self.layout.may_swap && !self.is_swapped;
        if may_swap {
            (self.left, self.right, self.is_swapped) = (self.right, self.left, true);
            self.conditions.swap();
        }
        may_swap
    }

    fn split(&self) -> Option<Split> {
        let inputs = [self.left.subset, self.right.subset];
        Some(Split { region: self.layout.id, inputs, is_swapped: self.is_swapped })
    }

    /// The cost of all that is tested beside the keys.
    fn tests(&self) -> f64 {
        self.residual_cost + self.filter_cost
    }

    /// How many it has, and whether they equate text.
    fn conjuncts(&self) -> (usize, bool) {
        (self.conditions.classes.len() + self.conditions.on.len(), self.conditions.has_text_key())
    }

    /// Whether the goal's order starts with the rows that it drops, as in `sent > … ORDER BY sent`.
    fn fails_first(&self, goal: &Goal) -> bool {
        let Some(key) = goal.order.first() else { return false };
        let is_start = |op: CompareOp, subject: &Expr| {
            use CompareOp::*;
            subject.as_column() == Some(key.column)
                && matches!((op, key.direction.descending), (Gt | GtEq, false) | (Lt | LtEq, true))
        };
        let mut bounds = |part: &Expr| matches!(part.kind(), ExprKind::Compare(op, a, b) if is_start(*op, a) || is_start(op.flipped(), b));
        self.conditions.on.iter().any(|test| test.expr.contains(&mut bounds))
    }

    /// The goal's order in terms of the left input, if a join that keeps that input's order meets it.
    fn order_on_left(&self, goal: &Goal) -> Option<Order> {
        let is_full = *self.conditions.kind() == JoinKind::Full;
        let on_left = |key: &SortKey| {
            Some(SortKey {
                column: self.conditions.on_left(key.column).filter(|_| !is_full)?,
                ..*key
            })
        };
        goal.order.iter().map(on_left).collect()
    }
}

impl Search<'_> {
    /// Proposes each method but a merge. Gives the floor of a merge, if one is possible.
    pub(super) fn join(
        &mut self,
        task: &mut Task<'_>,
        layout: &Layout,
        inputs: [Subset; 2],
    ) -> Option<Floor> {
        let inputs =
            [self.input(layout, inputs[0], task.goal), self.input(layout, inputs[1], task.goal)];
        let output = self.unordered_joins(task, layout, inputs)?;
        let [left, right] = inputs;
        let inputs = left.floor + right.floor;
        if !self.allows(task.goal, Method::MergeJoin) || self.is_beaten(task, 0.0, inputs) {
            return None;
        }
        let own = self.cost.merge_join(&JoinSizes::new(left.size, right.size, output));
        Some(Floor { cost: inputs.cost + own.max(0.0) * self.per_worker, ..inputs })
    }

    /// Proposes the methods that need no order. Gives the join's size, if a merge could run it too.
    pub(super) fn unordered_joins(
        &mut self,
        task: &mut Task<'_>,
        layout: &Layout,
        inputs: [Input; 2],
    ) -> Option<Size> {
        let mut oriented = self.orient(task, layout, inputs);
        let join = oriented.as_mut()?;
        self.stream_left(task, join);
        self.own_joins(task, join);
        match join.conditions.kind() {
            JoinKind::Left => self.build_left(task, join, Method::RightHashJoin),
            JoinKind::Semi | JoinKind::Anti => {
                self.build_left(task, join, Method::RightSemiHashJoin)
            }
            _ if join.swap() => {
                self.stream_left(task, join);
                self.own_joins(task, join);
            }
            _ => {}
        }
        join.conditions.can_hash.then_some(join.output)
    }

    /// Nothing, if the split has lost by its inputs alone.
    #[inline(always)]
    fn orient<'l>(
        &mut self,
        task: &Task<'_>,
        layout: &'l Layout,
        inputs: [Input; 2],
    ) -> Option<Oriented<'l>> {
        let [left, right] = inputs;
        // A lookup spares the reading of one leaf, and a broadcast table may be at hand for less.
        let spared = |input: Input| match input.group {
            GroupId::Class(_) => self.no_floor(),
            GroupId::Subset(_) => Floor { cost: input.floor.cost * task.share, ..input.floor },
        };
        if self.is_beaten(task, 0.0, spared(left) + spared(right)) {
            return None;
        }
        let conditions = layout.conditions([left.subset, right.subset]);
        let (mut output, mut residual_cost, mut filter_cost) = (task.size, 0.0, 0.0);
        if !conditions.after.is_empty() && !self.allows(task.goal, Method::Filter) {
            return None;
        }
        for test in conditions.after.iter().rev() {
            output.rows = (output.rows / test.selectivity)
                .min(left.size.rows * right.size.rows + left.size.rows)
                .max(output.rows);
            filter_cost +=
                self.cost.filter(output.scaled(task.share), std::slice::from_ref(&test.expr));
        }
        // A pair that agrees in the keys is put together before the rest is tested.
        let mut pairs = output;
        for test in conditions.on.iter().filter(|test| !conditions.is_key(test)) {
            if conditions.can_hash {
                pairs.rows = (pairs.rows / test.selectivity)
                    .min(left.size.rows * right.size.rows)
                    .max(pairs.rows);
            }
            residual_cost +=
                self.cost.filter(pairs.scaled(task.share), std::slice::from_ref(&test.expr));
        }
        if pairs.rows > output.rows {
            residual_cost +=
                self.cost.emit(Size::new((pairs.rows - output.rows) * task.share, pairs.width));
        }
        Some(Oriented {
            layout,
            conditions,
            left,
            right,
            is_swapped: false,
            output,
            residual_cost,
            filter_cost,
        })
    }

    /// The methods in which the left input streams past the right one.
    #[inline]
    fn stream_left(&mut self, task: &mut Task<'_>, join: &Oriented<'_>) {
        let (left, (mut probe, mut rows)) = (&join.left, task.streamed(join.left.size));
        if rows.is_some() && join.right.size.rows <= 1.0 && join.fails_first(task.goal) {
            probe.rows = (probe.rows + left.size.rows - join.output.rows)
                .max(probe.rows)
                .min(left.size.rows);
            rows = (probe.rows < left.size.rows).then_some(probe.rows);
        }
        let share = if rows.is_some() { probe.rows / left.size.rows.max(1.0) } else { 1.0 };
        let read = Floor { cost: left.floor.cost * share, ..left.floor };
        let is_lookup = matches!(join.right.group, GroupId::Class(_));
        if !self.is_beaten(
            task,
            0.0,
            read + if is_lookup { self.no_floor() } else { join.right.floor },
        ) {
            self.stream(task, join, (probe, rows), read);
        }
        if is_lookup && left.size.rows <= 1.0 {
            self.look_up_once(task, join);
        }
    }

    /// `read` is the floor of the part of the left input that is read.
    fn stream(
        &mut self,
        task: &mut Task<'_>,
        join: &Oriented<'_>,
        (probe, rows): (Size, Option<f64>),
        read: Floor,
    ) {
        let (goal, Oriented { left, right, conditions, .. }) = (task.goal, join);
        let mut order = Order::new();
        if !goal.order.is_empty() {
            let Some(on_left) = join.order_on_left(goal) else { return };
            order = on_left;
        }
        let streaming = |this: &Self| {
            goal.whole().ordered(this.order_for(left.group, order.clone())).reading(rows)
        };
        let sizes = JoinSizes::new(probe, right.size, join.output.scaled(task.share));
        if *conditions.kind() != JoinKind::Full && self.allows(goal, Method::IndexLookupJoin) {
            for lookup in self.lookups_for(join).iter().flat_map(|all| all.iter()) {
                let own = self.cost.index_lookup_join(&JoinSizes { build: lookup.size, ..sizes });
                let cost = own + probe.rows * lookup.cost + join.filter_cost;
                let inputs = read + Floor { cost: 0.0, reads: lookup.reads };
                if !self.may_win(task, "IndexLookupJoin", cost, inputs) {
                    continue;
                }
                let keys = if self.is_local() { Keys::new() } else { conditions.keys() };
                let Some(place) = self.lookup_place(goal, lookup, left.group, &keys) else {
                    continue;
                };
                let proposal = Proposal::new(
                    "IndexLookupJoin",
                    Algorithm::IndexLookupJoin(lookup.clone()),
                    cost,
                );
                task.split = join.split();
                self.consider(
                    task,
                    proposal.input(left.group, streaming(self).placed(place)).reading(lookup.reads),
                );
            }
        }
        let both = read + self.built(right);
        if self.is_beaten(task, 0.0, both) {
            return;
        }
        if conditions.can_hash
            && self.allows(goal, Method::HashJoin)
            && self.ends("HashJoin", right.group)
        {
            let cost = self.cost.hash_join(&sizes.on(join.conjuncts()));
            if self.may_win(task, "HashJoin", cost + join.tests(), both) {
                self.place_join(
                    task,
                    join,
                    ("HashJoin", Algorithm::HashJoin(Side::Right), cost),
                    streaming(self),
                );
            }
        }
        if self.allows(goal, Method::NestedLoopJoin) && self.ends("NestedLoopJoin", right.group) {
            let mut cost = self.cost.nested_loop_join(&sizes);
            if conditions.can_hash && self.allows(goal, Method::AutomaticIndex) {
                cost = cost.min(self.cost.automatic_index_join(&sizes));
            }
            if self.may_win(task, "NestedLoopJoin", cost + join.tests(), both) {
                self.place_join(
                    task,
                    join,
                    ("NestedLoopJoin", Algorithm::NestedLoopJoin, cost),
                    streaming(self),
                );
            }
        }
    }

    /// With at most one left row, a join has the order and the rows of its lookup, as in
    /// `WHERE sent > (SELECT …) ORDER BY sent LIMIT 20`.
    fn look_up_once(&mut self, task: &mut Task<'_>, join: &Oriented<'_>) {
        let (goal, left) = (task.goal, &join.left);
        if (goal.order.is_empty() && join.conditions.on.is_empty())
            || !matches!(join.conditions.kind(), JoinKind::Inner | JoinKind::Left)
            || !self.allows(goal, Method::IndexLookupJoin)
        {
            return;
        }
        for whole in self.lookups_for(join).iter().flat_map(|all| all.iter()) {
            // Only the join's estimate knows how the left row's values lie among the keys.
            let found = if whole.on.is_empty() { join.output } else { whole.size };
            let share = (task.streamed(found).0.rows / whole.size.rows.max(1.0)).min(1.0);
            let Some(lookup) = self.lookup_in_order(whole, &goal.order, share) else { continue };
            let is_here = Access::of(self.memo.rel(lookup.member))
                .is_some_and(|it| it.scan.table.source.is_none());
            let place = self.lookup_place(goal, &lookup, left.group, &[]);
            if !is_here
                || place != Some(Distribution::Single)
                || !join.layout.tree(left.subset).facts().at_most_one_row()
            {
                continue;
            }
            let sizes = JoinSizes::new(left.size, lookup.size, join.output.scaled(task.share));
            let cost = self.cost.index_lookup_join(&sizes)
                + left.size.rows * lookup.cost
                + join.filter_cost;
            let (name, reads) = ("IndexLookupJoin", lookup.reads);
            if self.may_win(task, name, cost, left.floor + Floor { cost: 0.0, reads }) {
                let row = goal.whole().ordered(Order::new()).placed(Distribution::Single);
                let proposal = Proposal::new(name, Algorithm::IndexLookupJoin(lookup), cost);
                task.split = join.split();
                self.consider(task, proposal.input(left.group, row).reading(reads));
            }
        }
    }

    /// Whether an operator that costs `own` is worth a proposal. It is not if only prices are wanted.
    #[inline]
    fn may_win(&mut self, task: &mut Task<'_>, name: &str, own: f64, inputs: Floor) -> bool {
        if !task.prices_only {
            return !self.is_beaten(task, own, inputs);
        }
        if self.is_valid(name, own) && own + inputs.cost < task.limit * (1.0 - 1e-9) {
            task.limit = own + inputs.cost;
        }
        false
    }

    #[inline]
    pub(super) fn input(&mut self, layout: &Layout, subset: Subset, goal: &Goal) -> Input {
        let (group, size) = (layout.group(subset), layout.sizes[subset.index()]);
        let floor = match self.group(group).floor {
            Some(floor) if goal.source.is_none() => floor,
            _ => self.floor(group, &goal.plain(), 1.0),
        };
        Input { subset, group, size, floor }
    }

    /// The floor of a right input, which several workers may each have a copy of.
    fn built(&self, right: &Input) -> Floor {
        let is_at_hand = self.env.engine.workers > 1 && matches!(right.group, GroupId::Class(_));
        if is_at_hand { self.no_floor() } else { right.floor }
    }

    fn order_for(&self, group: GroupId, order: Order) -> Order {
        match group {
            GroupId::Class(class) => needed_order(self.memo.first(class), order),
            GroupId::Subset(_) => order,
        }
    }

    /// The lookups into the right input, if that is a leaf. Their prices depend on which conditions
    /// lead there, and not on which leaves those come from.
    fn lookups_for(&mut self, join: &Oriented<'_>) -> Option<Rc<[Rc<IndexLookup>]>> {
        let GroupId::Class(class) = join.right.group else { return None };
        let known = &join.layout.lookups[join.right.subset.index()];
        let (graph, mut links) =
            (&join.layout.space.graph, Cow::Borrowed(&join.conditions.classes[..]));
        if join.conditions.attached.is_none() && !join.conditions.on.is_empty() {
            let all = (graph.classes().len() as u32..).zip(&graph.predicates);
            let tested =
                all.filter(|(_, it)| join.conditions.on.iter().any(|on| std::ptr::eq(*on, *it)));
            links.to_mut().extend(tested.map(|(at, _)| at));
        }
        if let Some((_, lookups)) = known.borrow().iter().find(|it| it.0.iter().eq(links.iter())) {
            return Some(lookups.clone());
        }
        let lookups = self.lookups(&join.conditions.join(), class);
        known.borrow_mut().push((links[..].into(), lookups.clone()));
        Some(lookups)
    }

    #[inline]
    fn own_joins(&mut self, task: &mut Task<'_>, join: &Oriented<'_>) {
        if !self.env.implementations.is_empty() && !task.prices_only {
            let inputs = [join.left, join.right];
            let trees = inputs.map(|input| join.layout.tree(input.subset));
            let rel = Rel::new(Op::Join(join.conditions.join()), trees);
            task.split = join.split();
            self.own_operators(task, &rel, &inputs.map(|input| input.group), join.filter_cost);
        }
    }

    /// Proposes one method in each of the places where it can run.
    fn place_join(
        &mut self,
        task: &mut Task<'_>,
        join: &Oriented<'_>,
        (name, algorithm, cost): (&'static str, Algorithm, f64),
        left: Goal,
    ) {
        let (goal, cost) = (task.goal, cost + join.tests());
        let mut right = goal.plain();
        if let Algorithm::MergeJoin(keys) = &algorithm {
            let order = keys.iter().map(|key| SortKey::asc(key.1)).collect();
            right.order = self.order_for(join.right.group, order);
        }
        let (columns, keys) = match goal.place {
            Distribution::Single => Default::default(),
            _ => (self.rel(join.left.group).columns().clone(), join.conditions.keys()),
        };
        task.split = join.split();
        for places in self.join_places(goal, join.conditions.kind(), &columns, &keys) {
            let JoinPlaces { left: left_place, right: right_place, result } = places;
            let mut proposal = Proposal::new(name, algorithm.clone(), cost)
                .input(join.left.group, left.clone().placed(left_place))
                .input(join.right.group, right.clone().placed(right_place))
                .with_second_floor(self.built(&join.right).cost);
            if let Some(place) = result {
                proposal = proposal.delivering(place);
            }
            self.consider(task, proposal);
        }
    }

    fn build_left(&mut self, task: &mut Task<'_>, join: &Oriented<'_>, method: Method) {
        let goal = task.goal;
        let allowed = self.allows(goal, Method::HashJoin) && self.allows(goal, method);
        // The left rows without a match are known only when the right input has ended.
        if allowed
            && !self.session.options.keep_join_order
            && join.conditions.can_hash
            && goal.order.is_empty()
            && [join.left, join.right].iter().all(|input| self.ends("HashJoin", input.group))
        {
            let sizes = JoinSizes::new(join.right.size, join.left.size, join.output);
            let cost = self.cost.hash_join(&sizes.on(join.conjuncts()));
            let inputs = join.left.floor + join.right.floor;
            if task.prices_only && !self.may_win(task, "HashJoin", cost + join.tests(), inputs) {
                return;
            }
            self.place_join(
                task,
                join,
                ("HashJoin", Algorithm::HashJoin(Side::Left), cost),
                goal.whole(),
            );
        }
    }

    pub(super) fn merge_join(&mut self, task: &mut Task<'_>, layout: &Layout, inputs: [Subset; 2]) {
        let goal = task.goal;
        let inputs = inputs.map(|subset| self.input(layout, subset, goal));
        let Some(mut join) =
            self.orient(task, layout, inputs).filter(|_| self.allows(goal, Method::MergeJoin))
        else {
            return;
        };
        loop {
            self.merge_as_oriented(task, &join);
            // With one key and one worker, the other way round is the same.
            if (join.conjuncts().0 == 1 && self.is_local()) || !join.swap() {
                return;
            }
        }
    }

    fn merge_as_oriented(&mut self, task: &mut Task<'_>, join: &Oriented<'_>) {
        let (goal, keys, Oriented { left, right, .. }) = (task.goal, join.conditions.keys(), join);
        let Some(wanted) = join.order_on_left(goal).filter(|_| !keys.is_empty()) else { return };
        let cost = self.cost.merge_join(&JoinSizes::new(left.size, right.size, join.output));
        if self.is_local() {
            let mut sorts = 0.0;
            for (input, side) in [(left, 0), (right, 1)] {
                let is_free = keys.iter().any(|key| self.leads(input.group, [key.0, key.1][side]));
                sorts += if is_free || input.size.rows <= 1.0 {
                    0.0
                } else {
                    self.cost.sort(input.size)
                };
            }
            if self.is_beaten(task, cost + sorts, left.floor + right.floor) {
                return;
            }
        }
        let columns: ColumnSet = keys.iter().map(|key| key.0).collect();
        let arrangements = match keys[..] {
            [(only, _)] => smallvec![smallvec![SortKey::asc(only)]],
            _ => self.arrangements(&columns, &wanted, left.group),
        };
        for arranged in arrangements {
            let pairs = arranged.iter().filter_map(|key| keys.iter().find(|it| it.0 == key.column));
            let pairs: Keys = pairs.copied().collect();
            let order =
                self.order_for(left.group, pairs.iter().map(|key| SortKey::asc(key.0)).collect());
            if order.starts_with(&self.order_for(left.group, wanted.clone())) {
                self.place_join(
                    task,
                    join,
                    ("MergeJoin", Algorithm::MergeJoin(pairs), cost),
                    goal.whole().ordered(order),
                );
            }
        }
    }
}
