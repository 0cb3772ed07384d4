//! Searching an index for each row of a join's other input.

use std::rc::Rc;
use std::sync::Arc;

use super::{Access, Path, Read, Traversal};
use crate::Method;
use crate::cost::Size;
use crate::ir::{ColumnId, ColumnSet, Distribution, Expr, Index, Join, SortKey};
use crate::memo::{ClassId, MemberId};
use crate::search::goal::{Goal, Order};
use crate::search::task::Reads;
use crate::search::{GroupId, Search};

/// The right side of an index-lookup join.
pub(in crate::search) struct IndexLookup {
    /// The table access.
    pub(in crate::search) member: MemberId,
    pub(in crate::search) read: Read,
    pub(in crate::search) reads: Reads,
    /// What one lookup gives.
    pub(in crate::search) size: Size,
    /// The cost of one lookup, with the tests of what it gives.
    pub(in crate::search) cost: f64,
    /// The join's conjuncts that the seek leaves to be tested.
    pub(in crate::search) on: Vec<Expr>,
    /// All the join's conjuncts.
    pub(in crate::search) priced_for: Vec<Expr>,
    /// The order in which it was asked to give its rows.
    order: Order,
}

impl Search<'_> {
    /// Each way in which `join` could search an index for the rows of `right`.
    pub(in crate::search) fn lookups(
        &mut self,
        join: &Join,
        right: ClassId,
    ) -> Rc<[Rc<IndexLookup>]> {
        let (memo, mut lookups) = (self.memo, Vec::new());
        let width = self.size(right).width;
        for &member in memo.members(right) {
            let Some(access) = Access::of(memo.rel(member)) else { continue };
            // The right side is run anew for each row, and must give the same rows each time.
            if access.scan.table.unbounded || self.is_volatile(&access) {
                continue;
            }
            let mut joined = ColumnSet::new();
            join.on
                .iter()
                .for_each(|conjunct| joined |= access.without_aliases(conjunct).columns());
            let indexes = access.scan.table.indexes.iter();
            for index in indexes.filter(|it| may_serve(&access, it, &joined)) {
                lookups.extend(self.lookup(join, member, Some(index), width).map(Rc::new));
            }
            if self.may_unite(&access, &join.on) {
                lookups.extend(self.lookup(join, member, None, width).map(Rc::new));
            }
        }
        lookups.into()
    }

    /// Where the left rows must be for the whole table to be at hand.
    pub(in crate::search) fn lookup_place(
        &self,
        goal: &Goal,
        lookup: &IndexLookup,
        left: GroupId,
        keys: &[(ColumnId, ColumnId)],
    ) -> Option<Distribution> {
        let right = self.memo.rel(lookup.member);
        let access = Access::of(right)?;
        let is_here =
            self.can_run(&goal.plain(), &access) && self.allows(&goal.plain(), Method::IndexScan);
        if !is_here && !self.looks_up_remotely(goal, lookup) {
            return None;
        }
        match self.stored_place(&access, right.columns()) {
            Distribution::Single => {
                goal.accepts(&Distribution::Single).then_some(Distribution::Single)
            }
            Distribution::Broadcast if goal.can_place(self.rel(left).columns()) => {
                Some(goal.place.clone())
            }
            Distribution::Hashed(stored) => {
                let partner = |key| keys.iter().find(|pair| pair.1 == key).map(|pair| pair.0);
                Some(Distribution::Hashed(stored.into_iter().map(partner).collect::<Option<_>>()?))
            }
            _ => None,
        }
    }

    /// `priced` for `join`. It may have been priced with other columns that equal this join's.
    pub(in crate::search) fn lookup_for(
        &mut self,
        join: &Join,
        priced: &Rc<IndexLookup>,
    ) -> Option<Rc<IndexLookup>> {
        if priced.priced_for == join.on {
            return Some(priced.clone());
        }
        let index = priced.read.path.probe().map(|probe| &probe.index);
        let lookup = self.lookup(join, priced.member, index, priced.size.width)?;
        match priced.order.is_empty() {
            true => Some(Rc::new(lookup)),
            false => self.lookup_in_order(&lookup, &priced.order, 1.0),
        }
    }

    /// The first `share` of the rows of `lookup` in `order`, if its index has them so.
    pub(in crate::search) fn lookup_in_order(
        &mut self,
        lookup: &IndexLookup,
        order: &[SortKey],
        share: f64,
    ) -> Option<Rc<IndexLookup>> {
        let (access, path) = (Access::of(self.memo.rel(lookup.member))?, &lookup.read.path);
        // A key that the left row fixes is as constant as one that the filter does.
        let conjuncts = &[access.conjuncts, &path.enforced].concat();
        let direction = self.traversal(&Access { conjuncts, ..access }, path, order)?;
        let can_turn = self.env.engine.has(Method::BackwardScan);
        if !direction.sort.is_empty() || (direction.backward && !can_turn) {
            return None;
        }
        let size = lookup.size.scaled(share);
        let read = self.price(&access, path, direction, path.rows * share, size);
        let cost = read.costs.total + self.cost.filter(size, &lookup.on);
        let (on, priced_for, order) = (lookup.on.clone(), lookup.priced_for.clone(), order.into());
        Some(Rc::new(IndexLookup { read, size, cost, on, priced_for, order, ..*lookup }))
    }

    /// The lookup through `index`, or else through the cheapest union.
    fn lookup(
        &mut self,
        join: &Join,
        member: MemberId,
        index: Option<&Arc<Index>>,
        width: f64,
    ) -> Option<IndexLookup> {
        let access = &Access::of(self.memo.rel(member))?;
        let speller = match index {
            Some(index) => self.speller(access, std::slice::from_ref(index)),
            None => self.speller(access, &access.scan.table.indexes).deep(),
        };
        let (written, own) = (speller.all(&join.on), speller.all(access.conjuncts));
        let computed = self.memo.rel(member).columns() - &access.scan.columns;
        let on: Vec<_> = written.iter().map(|conjunct| access.without_aliases(conjunct)).collect();
        let stored = on.iter().filter(|conjunct| !conjunct.columns().intersects(&computed));
        let conjuncts: Vec<Expr> = stored.chain(&*own).cloned().collect();
        let is_all_stored = conjuncts.len() == on.len() + own.len();
        let mut left = ColumnSet::new();
        on.iter().for_each(|conjunct| left |= conjunct.columns());
        let left = &left - &access.scan.columns;
        let reads_left = |path: &Path| {
            let probe = path.probe().filter(|it| !it.is_only_for_order);
            probe.is_some_and(|it| it.narrowing.iter().any(|it| it.columns().intersects(&left)))
        };

        let table = self.paths(access).first()?.clone();
        let mut path = match index {
            Some(index) => self.index_path(access, &table, index, &conjuncts).filter(reads_left)?,
            None => self.union(access, &table, &conjuncts, reads_left)?,
        };
        if index.is_some() {
            path = self.pruned_late(access, path, &conjuncts);
        }
        path.residual.retain(|conjunct| own.contains(conjunct));
        let untested = written.iter().zip(&on).filter(|(_, it)| !path.enforced.contains(it));
        let on: Vec<_> = untested.map(|(written, _)| written.clone()).collect();
        let rows = path.rows * self.session.estimator.selectivity(access.table, &path.residual);
        // A semi, anti or mark join stops at its first match.
        let stops =
            !join.kind.outputs_right() && is_all_stored && join.exprs().count() == join.on.len();
        let share = if stops && on.is_empty() { (2.0 / rows).min(1.0) } else { 1.0 };
        let (path, output) = (Rc::new(path), Size::new(rows * share, width));
        let read = self.price(access, &path, Traversal::default(), path.rows * share, output);
        let (size, reads) = (Size::new(rows, width), self.reads_of(access, &path));
        let cost = read.costs.total + self.cost.filter(size, &on);
        let (priced_for, order) = (join.on.clone(), Order::new());
        Some(IndexLookup { member, read, reads, size, cost, on, priced_for, order })
    }
}

impl Access<'_> {
    /// `expr` over the stored columns that the projection only renames, as it does a view's.
    pub(super) fn without_aliases(&self, expr: &Expr) -> Expr {
        let Some(project) = self.project else { return expr.clone() };
        let is_stored =
            |it: &&Expr| it.as_column().is_some_and(|it| self.scan.position(it).is_some());
        expr.substitute(|column| project.definition(column).filter(is_stored).cloned())
    }
}

/// A quick test of whether a key reads one of the `joined` columns, and in a B-tree can be reached.
fn may_serve(access: &Access<'_>, index: &Index, joined: &ColumnSet) -> bool {
    for key in &index.keys {
        let mut columns =
            key.expr.columns().iter().map(|position| access.scan.id(position.index()));
        if columns.clone().any(|column| joined.contains(column)) {
            return true;
        }
        let is_tested = |column| access.conjuncts.iter().any(|it| it.columns().contains(column));
        if !columns.any(is_tested) && index.kind == Index::BTREE {
            return false;
        }
    }
    false
}
