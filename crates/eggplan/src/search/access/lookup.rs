//! Searching an index for each row of a join's other input.

use std::rc::Rc;

use super::{Access, Direction, Read};
use crate::Method;
use crate::cost::{JoinSizes, Size};
use crate::ir::{ColumnSet, Distribution, Expr, Index};
use crate::memo::MemberId;
use crate::search::Search;
use crate::search::contest::{Contest, How, Proposal};
use crate::search::goal::Goal;
use crate::search::join::Oriented;

/// The right side of an index-lookup join.
pub(in crate::search) struct Lookup {
    /// The table access.
    pub(in crate::search) member: MemberId,
    pub(in crate::search) read: Read,
    /// The rows that one lookup gives.
    pub(in crate::search) rows: f64,
    /// The join's conjuncts that the seek leaves to be tested.
    pub(in crate::search) on: Vec<Expr>,
}

impl Search<'_, '_> {
    /// `left` is what the join asks of its left input.
    pub(in crate::search) fn lookup_join(
        &mut self,
        contest: &mut Contest<'_>,
        join: &Oriented<'_>,
        sizes: JoinSizes,
        left: &Goal,
    ) {
        let memo = self.memo;
        for &member in memo.members(join.right) {
            let Some(access) = Access::of(memo.rel(member)) else { continue };
            let mut indexes = access.scan.table.indexes.iter();
            let Some(place) = self.lookup_place(contest.goal, join, &access) else { continue };
            let mut joined = ColumnSet::new();
            join.join.on.iter().for_each(|conjunct| joined |= conjunct.columns());
            while let Some(index) = indexes.find(|index| may_serve(&access, index, &joined)) {
                let Some(lookup) = self.lookup(join, member, &access, index) else { continue };
                let found = JoinSizes { build: Size::new(lookup.rows, sizes.build.width), ..sizes };
                let each = lookup.read.costs[2] + self.cost.filter(found.build, &lookup.on);
                let cost = self.cost.index_lookup_join(&found) + sizes.probe.rows * each;
                let proposal =
                    Proposal::new("IndexLookupJoin", How::IndexLookupJoin(lookup.into()), cost)
                        .input(join.left, left.clone().placed(place.clone()))
                        .reading(self.reads(&access.scan.table, Some(index)));
                self.consider(contest, proposal);
            }
        }
    }

    /// Where the left rows must be for the whole table to be at hand.
    fn lookup_place(
        &self,
        goal: &Goal,
        join: &Oriented<'_>,
        access: &Access<'_>,
    ) -> Option<Distribution> {
        // The right side is run anew for each row, and must give the same rows each time.
        if access.scan.table.indexes.is_empty()
            || access.scan.table.unbounded
            || self.is_volatile(access)
            || !self.can_run(&goal.plain(), access)
            || !self.allows(&goal.plain(), Method::IndexScan)
        {
            return None;
        }
        match self.stored_place(access, self.memo.first(join.right).columns()) {
            Distribution::Single => {
                goal.accepts(&Distribution::Single).then_some(Distribution::Single)
            }
            Distribution::Broadcast if goal.can_place(self.memo.first(join.left).columns()) => {
                Some(goal.place.clone())
            }
            Distribution::Hashed(keys) => {
                let partner = |key| join.keys.iter().find(|pair| pair.1 == key).map(|pair| pair.0);
                Some(Distribution::Hashed(keys.into_iter().map(partner).collect::<Option<_>>()?))
            }
            _ => None,
        }
    }

    fn lookup(
        &mut self,
        join: &Oriented<'_>,
        member: MemberId,
        access: &Access<'_>,
        index: &std::sync::Arc<Index>,
    ) -> Option<Lookup> {
        let computed = self.memo.rel(member).columns() - &access.scan.columns;
        let on = &join.join.on;
        let stored = on.iter().filter(|conjunct| !conjunct.columns().intersects(&computed));
        let conjuncts: Vec<Expr> = stored.chain(access.conjuncts).cloned().collect();
        let table_scan = self.paths(access).first()?.clone();
        let mut path = self.index_path(access, &table_scan, index, &conjuncts)?;
        if !path.enforced.iter().any(|conjunct| on.contains(conjunct)) {
            return None;
        }
        path.residual.retain(|conjunct| access.conjuncts.contains(conjunct));
        let on = on.iter().filter(|conjunct| !path.enforced.contains(conjunct)).cloned().collect();
        let mut rows = path.rows;
        if !path.residual.is_empty() {
            rows *= self.session.estimator.selectivity(access.table, &path.residual);
        }
        // A semi, anti or mark join stops at its first match.
        let stops = !join.join.kind.outputs_right()
            && join.join.exprs().count() == conjuncts.len() - access.conjuncts.len();
        let share = if stops && Vec::is_empty(&on) { (2.0 / rows).min(1.0) } else { 1.0 };
        let (path, output) = (Rc::new(path), Size::new(rows * share, self.size(join.right).width));
        let read = self.price(access, &path, Direction::default(), path.rows * share, output);
        Some(Lookup { member, read, rows, on })
    }
}

/// A quick test of whether the index's leading keys reach one of the `joined` columns.
fn may_serve(access: &Access<'_>, index: &Index, joined: &ColumnSet) -> bool {
    for key in &index.keys {
        let mut columns =
            key.expr.columns().iter().map(|position| access.scan.id(position.index()));
        if columns.clone().any(|column| joined.contains(column)) {
            return true;
        }
        if !columns.any(|column| access.conjuncts.iter().any(|it| it.columns().contains(column))) {
            return false;
        }
    }
    false
}
