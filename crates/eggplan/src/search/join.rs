//! Ways to join.

use smallvec::SmallVec;

use super::Search;
use super::contest::{Contest, How, Proposal};
use super::goal::{Goal, Order, needed_order};
use super::placement::JoinPlaces;
use crate::Method;
use crate::cost::JoinSizes;
use crate::ir::{
    ColumnId, ColumnSet, CompareOp, Distribution, Expr, ExprKind, Join, JoinKind, Side, SortKey,
};
use crate::memo::ClassId;

/// The left and right operands of a conjunct that a join can hash or merge on, and whether two
/// NULLs match.
pub(super) fn equi_key<'e>(
    conjunct: &'e Expr,
    left: &ColumnSet,
    right: &ColumnSet,
) -> Option<(&'e Expr, &'e Expr, bool)> {
    let ExprKind::Compare(op @ (CompareOp::Eq | CompareOp::NotDistinct), a, b) = conjunct.kind()
    else {
        return None;
    };
    let sides = |expr: &Expr| (expr.columns().intersects(left), expr.columns().intersects(right));
    let nulls_match = *op == CompareOp::NotDistinct;
    match (sides(a), sides(b)) {
        _ if conjunct.is_volatile() => None,
        ((true, false), (false, true)) => Some((a, b, nulls_match)),
        ((false, true), (true, false)) => Some((b, a, nulls_match)),
        _ => None,
    }
}

/// A join with its inputs in the order in which they would run.
pub(super) struct Oriented<'j> {
    pub(super) join: &'j Join,
    pub(super) left: ClassId,
    pub(super) right: ClassId,
    /// The keys that are plain columns.
    pub(super) keys: SmallVec<[(ColumnId, ColumnId); 2]>,
    can_hash: bool,
    /// The cost of the conjuncts that are not keys.
    residual_cost: f64,
}

impl Search<'_, '_> {
    pub(super) fn join(
        &mut self,
        contest: &mut Contest<'_>,
        join: &Join,
        left: ClassId,
        right: ClassId,
    ) {
        let mut oriented = self.orient(contest, join, left, right);
        self.join_as_oriented(contest, &oriented);
        self.merge_join(contest, &oriented);
        if self.session.options.keep_join_order {
            return;
        }
        match join.kind {
            JoinKind::Inner | JoinKind::Full => {
                (oriented.left, oriented.right) = (right, left);
                oriented.keys.iter_mut().for_each(|key| *key = (key.1, key.0));
                self.join_as_oriented(contest, &oriented);
            }
            JoinKind::Left => self.build_left(contest, &oriented, Method::RightHashJoin),
            JoinKind::Semi | JoinKind::Anti => {
                self.build_left(contest, &oriented, Method::RightSemiHashJoin);
            }
            _ => {}
        }
    }

    fn orient<'j>(
        &mut self,
        contest: &Contest<'_>,
        join: &'j Join,
        left: ClassId,
        right: ClassId,
    ) -> Oriented<'j> {
        let sides = (self.memo.first(left).columns(), self.memo.first(right).columns());
        let key = |conjunct| equi_key(conjunct, sides.0, sides.1);
        let can_hash = join.exprs().any(|conjunct| key(conjunct).is_some());
        let mut oriented =
            Oriented { join, left, right, keys: SmallVec::new(), can_hash, residual_cost: 0.0 };
        let mut tested = contest.output();
        for conjunct in &join.on {
            match key(conjunct) {
                Some((a, b, _)) => oriented.keys.extend(a.as_column().zip(b.as_column())),
                None => {
                    if can_hash && join.kind == JoinKind::Inner {
                        let inputs = [left, right].map(|input| self.memo.first(input).clone());
                        let share = self.session.estimator.cross_selectivity(&inputs, conjunct);
                        let pairs = self.size(left).rows * self.size(right).rows;
                        tested.rows = (tested.rows / share).min(pairs).max(tested.rows);
                    }
                    let conjunct = std::slice::from_ref(conjunct);
                    oriented.residual_cost += self.cost.filter(tested, conjunct);
                }
            }
        }
        // A pair that agrees in the keys is put together before the rest is tested.
        if tested.rows > contest.output().rows {
            tested.rows -= contest.output().rows;
            oriented.residual_cost += self.cost.emit(tested);
        }
        oriented
    }

    /// The methods in which the left input streams past the right one.
    fn join_as_oriented(&mut self, contest: &mut Contest<'_>, join: &Oriented<'_>) {
        let goal = contest.goal;
        let Some(order) = self.order_on_left(goal, join) else { return };
        let (probe, rows) = contest.streamed(self.size(join.left));
        let sizes = JoinSizes::new(probe, self.size(join.right), contest.output());
        let streaming = goal.clone().ordered(order).reading(rows);
        let can_hash = join.can_hash && self.allows(goal, Method::HashJoin);
        if can_hash && self.ends("HashJoin", join.right) {
            let cost = self.cost.hash_join(&sizes.on(join.join.on.len()));
            self.place_join(
                contest,
                join,
                ("HashJoin", How::HashJoin(Side::Right), cost),
                &streaming,
            );
        }
        if self.allows(goal, Method::NestedLoopJoin) && self.ends("NestedLoopJoin", join.right) {
            let mut cost = self.cost.nested_loop_join(&sizes);
            if join.can_hash && self.allows(goal, Method::AutomaticIndex) {
                cost = cost.min(self.cost.automatic_index_join(&sizes));
            }
            self.place_join(
                contest,
                join,
                ("NestedLoopJoin", How::NestedLoopJoin, cost),
                &streaming,
            );
        }
        if join.join.kind != JoinKind::Full && self.allows(goal, Method::IndexLookupJoin) {
            self.lookup_join(contest, join, sizes, &streaming);
        }
    }

    /// Proposes one method in each of the places where it can run.
    fn place_join(
        &mut self,
        contest: &mut Contest<'_>,
        join: &Oriented<'_>,
        (name, how, cost): (&'static str, How, f64),
        left: &Goal,
    ) {
        let (goal, cost) = (contest.goal, cost + join.residual_cost);
        if self.prunes && goal.place == Distribution::Single && contest.is_beaten(cost) {
            return;
        }
        let right_order = match &how {
            How::MergeJoin(order) => {
                let mut unused = join.keys.clone();
                let keys = order.iter().filter_map(|key| {
                    let position = unused.iter().position(|pair| pair.0 == key.column)?;
                    Some(SortKey::asc(unused.remove(position).1))
                });
                needed_order(self.memo.first(join.right), keys)
            }
            _ => Order::new(),
        };
        let left_columns = self.memo.first(join.left).columns();
        for places in self.join_places(goal, &join.join.kind, left_columns, &join.keys) {
            let JoinPlaces { left: left_place, right: right_place, result } = places;
            let mut proposal = Proposal::new(name, how.clone(), cost)
                .input(join.left, left.clone().placed(left_place))
                .input(join.right, goal.plain().ordered(right_order.clone()).placed(right_place));
            if let Some(place) = result {
                proposal = proposal.delivering(place);
            }
            self.consider(contest, proposal);
        }
    }

    /// The goal's order in terms of the left input, if a join that keeps that input's order meets it.
    fn order_on_left(&self, goal: &Goal, join: &Oriented<'_>) -> Option<Order> {
        let columns = self.memo.first(join.left).columns();
        let on_left = |key: &SortKey| match join.join.kind {
            JoinKind::Full => None,
            _ if columns.contains(key.column) => Some(*key),
            JoinKind::Inner => {
                let equal = join.keys.iter().find(|pair| pair.1 == key.column)?;
                Some(SortKey { column: equal.0, ..*key })
            }
            _ => None,
        };
        goal.order.iter().map(on_left).collect()
    }

    fn build_left(&mut self, contest: &mut Contest<'_>, join: &Oriented<'_>, method: Method) {
        let goal = contest.goal;
        let allowed = self.allows(goal, Method::HashJoin) && self.allows(goal, method);
        // The left rows without a match are known only when the right input has ended.
        if allowed
            && join.can_hash
            && goal.order.is_empty()
            && [join.left, join.right].iter().all(|&input| self.ends("HashJoin", input))
        {
            let sizes = JoinSizes::new(self.size(join.right), self.size(join.left), contest.size);
            let method = (
                "HashJoin",
                How::HashJoin(Side::Left),
                self.cost.hash_join(&sizes.on(join.join.on.len())),
            );
            self.place_join(contest, join, method, &goal.whole());
        }
    }

    fn merge_join(&mut self, contest: &mut Contest<'_>, join: &Oriented<'_>) {
        let goal = contest.goal;
        if join.keys.is_empty() || !self.allows(goal, Method::MergeJoin) {
            return;
        }
        let sizes = JoinSizes::new(self.size(join.left), self.size(join.right), contest.size);
        let is_promising = !self.allows(goal, Method::HashJoin)
            || !self.preference.is_by_cost()
            || !self.is_local()
            || self.hashing_is_dear(sizes)
            || join.keys.iter().any(|&(left, right)| {
                self.leading(join.left).contains(left) && self.leading(join.right).contains(right)
            });
        let Some(wanted) = self.order_on_left(goal, join).filter(|_| is_promising) else { return };
        let mut keys = self.arrange(&join.keys.iter().map(|key| key.0).collect(), &wanted);
        keys.iter_mut().for_each(|key| *key = SortKey::asc(key.column));
        let order = needed_order(self.memo.first(join.left), keys.iter().copied());
        if order.starts_with(&wanted) {
            let method = ("MergeJoin", How::MergeJoin(keys), self.cost.merge_join(&sizes));
            self.place_join(contest, join, method, &goal.whole().ordered(order));
        }
    }

    /// Whether it could pay to sort both inputs for a merge, which by the built-in prices it does not.
    fn hashing_is_dear(&self, sizes: JoinSizes) -> bool {
        let JoinSizes { probe, build, output, .. } = sizes;
        let hashing = self
            .cost
            .hash_join(&sizes)
            .min(self.cost.hash_join(&JoinSizes::new(build, probe, output)));
        hashing > self.cost.merge_join(&sizes) + self.cost.sort(probe) + self.cost.sort(build)
    }

    pub(super) fn apply(
        &mut self,
        contest: &mut Contest<'_>,
        join: &Join,
        left: ClassId,
        right: ClassId,
    ) {
        let goal = contest.goal;
        let columns = self.memo.first(left).columns();
        let fits = goal.order.iter().all(|key| columns.contains(key.column))
            && goal.accepts(&Distribution::Single);
        if !fits || !self.allows(goal, Method::Apply) || !self.ends("Apply", right) {
            return;
        }
        let (probe, rows) = contest.streamed(self.size(left));
        let sizes = JoinSizes::new(probe, self.size(right), contest.output());
        let needs_one_row = !join.kind.outputs_right() && join.exprs().next().is_none();
        let tests = self.cost.filter(sizes.build.scaled(probe.rows), &join.on);
        let proposal = Proposal::new("Apply", How::Direct, self.cost.apply(&sizes) + tests)
            .input(left, goal.clone().reading(rows).placed(Distribution::Single))
            .input(right, goal.plain().reading(needs_one_row.then_some(1.0)));
        self.consider(contest, proposal.rerunning(probe.rows));
    }
}
