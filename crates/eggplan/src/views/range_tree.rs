//! Views that differ only in their ranges, and the few of them that are worth trying for a query.
//!
//! ```sql
//! CREATE MATERIALIZED VIEW v1 AS SELECT … WHERE day BETWEEN 1 AND 100;
//! CREATE MATERIALIZED VIEW v2 AS SELECT … WHERE day BETWEEN 2 AND 101;
//! ```
//!
//! For `day BETWEEN 2 AND 50`, `v2` *dominates* `v1`: it has each wanted row that `v1` has, needs no
//! further test, and is no larger. The views lie in a treap, in the order of their ranges. Each
//! subtree knows its [`Extent`], so that the search passes over one that has no wanted row or is
//! dominated as a whole.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash};

use itertools::izip;
use smallvec::SmallVec;

use crate::prove::ValueSet;

/// Among more views than this, a larger one dominates too if all its further rows are wanted.
/// Otherwise each of `day < 1`, `day < 2`, … would be tried in a union with the rest of the rows.
const CROWD: usize = 64;

/// The values that a view holds, for each column that its family bounds.
pub(super) type Ranges = SmallVec<[ValueSet; 1]>;

/// A view, which no other in its tree shares a name with.
pub(super) trait Named {
    fn name(&self) -> impl Ord + Hash;
}

#[derive(Clone)]
pub(super) struct RangeTree<T>(Option<Box<Node<T>>>);

#[derive(Clone)]
struct Node<T> {
    view: T,
    own: Extent,
    /// Of it and all below it.
    subtree: Extent,
    priority: u64,
    children: [RangeTree<T>; 2],
}

/// What some views hold.
#[derive(Clone)]
struct Extent {
    views: usize,
    least_rows: f64,
    /// Each value that one of them holds, and perhaps those between.
    any: Ranges,
    /// The values within the ends of every one.
    all: Ranges,
}

/// What a query wants of the views.
pub(super) struct Demand<'a> {
    /// For each column, where that is clear.
    pub(super) values: &'a [Option<&'a ValueSet>],
    /// Whether a view with only some of the rows is of use.
    pub(super) unions: bool,
}

impl<T> Default for RangeTree<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Named> RangeTree<T> {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(super) fn insert(&mut self, view: T, ranges: Ranges, rows: f64) {
        // Estimates for ranges of one width differ in their last digits.
        let own = Extent { views: 1, least_rows: rows.round(), any: ranges.clone(), all: ranges };
        let priority = foldhash::quality::FixedState::default().hash_one(view.name());
        let (subtree, children) = (own.clone(), Default::default());
        self.place(Box::new(Node { view, own, subtree, priority, children }));
    }

    fn place(&mut self, mut new: Box<Node<T>>) {
        match &mut self.0 {
            Some(top) if top.priority > new.priority => {
                let side = usize::from(top.compare(&new.view, &new.own.any).is_lt());
                top.children[side].place(new);
                top.summarize();
            }
            _ => {
                new.children = std::mem::take(self).split(&new.view, &new.own.any);
                new.summarize();
                self.0 = Some(new);
            }
        }
    }

    pub(super) fn remove(&mut self, view: &T, ranges: &Ranges) {
        let [before, after] = std::mem::take(self).split(view, ranges);
        *self = before.join(after);
    }

    /// The views before this one and those after it.
    fn split(self, view: &T, ranges: &Ranges) -> [Self; 2] {
        let Some(mut top) = self.0 else { return Default::default() };
        let side = match top.compare(view, ranges) {
            Ordering::Equal => return top.children,
            order => usize::from(order.is_lt()),
        };
        let mut parts = std::mem::take(&mut top.children[side]).split(view, ranges);
        top.children[side] = std::mem::take(&mut parts[1 - side]);
        top.summarize();
        parts[1 - side] = Self(Some(top));
        parts
    }

    fn join(self, after: Self) -> Self {
        let mut top = match (self.0, after.0) {
            (only, None) | (None, only) => return Self(only),
            (Some(mut first), Some(second)) if first.priority > second.priority => {
                first.children[1] = std::mem::take(&mut first.children[1]).join(Self(Some(second)));
                first
            }
            (first, Some(mut second)) => {
                second.children[0] = Self(first).join(std::mem::take(&mut second.children[0]));
                second
            }
        };
        top.summarize();
        Self(Some(top))
    }

    /// The allowed views that have the wanted rows and that no other dominates, the smallest first.
    pub(super) fn best(&self, wanted: &Demand<'_>, allows: &dyn Fn(&T) -> bool) -> Vec<&T> {
        let Some(top) = &self.0 else { return Vec::new() };
        let is_crowded = top.subtree.views > CROWD;
        let mut search = Selection { wanted, allows, is_crowded, kept: Vec::new() };
        search.visit(top);
        search.kept.sort_by(|a, b| a.compare_size(b));
        search.kept.into_iter().map(|node| &node.view).collect()
    }
}

impl<T: Named> Node<T> {
    fn compare(&self, view: &T, ranges: &Ranges) -> Ordering {
        let mut columns = self.own.any.iter().zip(ranges).map(|(a, b)| a.compare_ends(b));
        columns.find(|order| order.is_ne()).unwrap_or_else(|| self.view.name().cmp(&view.name()))
    }

    fn compare_size(&self, other: &Self) -> Ordering {
        self.own
            .least_rows
            .total_cmp(&other.own.least_rows)
            .then_with(|| self.view.name().cmp(&other.view.name()))
    }

    fn summarize(&mut self) {
        let whole = &mut self.subtree;
        whole.clone_from(&self.own);
        for part in self.children.iter().filter_map(|child| Some(&child.0.as_ref()?.subtree)) {
            whole.views += part.views;
            whole.least_rows = whole.least_rows.min(part.least_rows);
            for (any, all, its_any, its_all) in
                izip!(&mut whole.any, &mut whole.all, &part.any, &part.all)
            {
                *any = any.spanning(its_any);
                *all = all.spanning(all).intersection(&its_all.spanning(its_all));
            }
        }
    }
}

struct Selection<'t, 'a, T> {
    wanted: &'a Demand<'a>,
    allows: &'a dyn Fn(&T) -> bool,
    is_crowded: bool,
    kept: Vec<&'t Node<T>>,
}

impl<'t, T: Named> Selection<'t, '_, T> {
    fn visit(&mut self, node: &'t Node<T>) {
        if !self.is_promising(&node.subtree) {
            return;
        }
        // The side that is likelier to dominate goes first.
        let [mut first, mut second] = node.children.each_ref().map(|child| child.0.as_deref());
        let rank = |a: &Node<T>, b: &Node<T>| {
            (!self.has_rows_of(&a.subtree, &b.subtree), a.subtree.least_rows)
        };
        if first.zip(second).is_none_or(|(a, b)| rank(b, a) < rank(a, b)) && second.is_some() {
            (first, second) = (second, first);
        }
        first.into_iter().for_each(|child| self.visit(child));
        if self.is_promising(&node.own) && (self.allows)(&node.view) {
            let mut kept = std::mem::take(&mut self.kept);
            if self.can_compare() {
                kept.retain(|other| !self.dominates(&node.own, &other.own));
            }
            kept.push(node);
            self.kept = kept;
        }
        second.into_iter().for_each(|child| self.visit(child));
    }

    fn is_promising(&self, views: &Extent) -> bool {
        let serves = if self.wanted.unions { ValueSet::intersects } else { ValueSet::is_subset };
        let mut columns = self.wanted.values.iter().zip(&views.any);
        columns.all(|(wanted, held)| wanted.is_none_or(|wanted| serves(wanted, held)))
            && !(self.can_compare()
                && self.kept.iter().any(|node| self.dominates(&node.own, views)))
    }

    fn can_compare(&self) -> bool {
        !self.wanted.values.is_empty() && self.wanted.values.iter().all(Option::is_some)
    }

    /// Whether `one` has each wanted row that the `others` may have.
    fn has_rows_of(&self, one: &Extent, others: &Extent) -> bool {
        izip!(self.wanted.values, &one.any, &others.any).all(|(wanted, own, theirs)| {
            wanted.is_some_and(|wanted| wanted.intersection(theirs).is_subset(own))
        })
    }

    /// Whether the `one` view dominates each of the `others`.
    fn dominates(&self, one: &Extent, others: &Extent) -> bool {
        let columns = || {
            let all = izip!(self.wanted.values, &one.any, &others.any, &others.all);
            all.filter_map(|(wanted, own, any, all)| Some(((*wanted)?, own, any, all)))
        };
        let wastes_no_more = || {
            columns().all(|(wanted, own, _, all)| {
                own.is_subset(&ValueSet::union([wanted.clone(), all.clone()]))
            })
        };
        // A view that ends where the query does needs no test of that end.
        let needs_no_more_tests = || {
            columns().filter(|(wanted, _, any, _)| wanted.is_subset(any)).all(
                |(wanted, own, _, all)| {
                    let theirs = if wanted.is_subset(all) { all.shared_ends(wanted) } else { 2 };
                    own.shared_ends(wanted) >= theirs
                },
            )
        };
        let is_smaller = one.least_rows <= others.least_rows;
        (is_smaller || self.is_crowded)
            && self.has_rows_of(one, others)
            && needs_no_more_tests()
            && (is_smaller || (!self.has_rows_of(others, one) && wastes_no_more()))
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::prove::Cut;

    impl<T: Ord + Hash> Named for T {
        fn name(&self) -> impl Ord + Hash {
            self
        }
    }

    fn days(from: i64, to: i64) -> ValueSet {
        ValueSet::covering(vec![(Cut::Below(from.into()), Cut::Below(to.into()))])
    }

    #[test]
    fn it_keeps_just_the_views_that_no_other_dominates() {
        let mut dice = fastrand::Rng::with_seed(7);
        let mut range = || (dice.i64(0..30), dice.i64(1..25), dice.i64(0..5));
        for _ in 0..200 {
            let mut views = (0..CROWD).map(|_| range()).unique_by(|it| (it.0, it.1)).collect_vec();
            let ranges =
                |(from, width, _): (i64, i64, i64)| Ranges::from([days(from, from + width)]);
            let rows = |(from, width, noise): (i64, i64, i64)| {
                ((width + noise) * 900 + from * 30 + width) as f64
            };
            let mut tree = RangeTree::default();
            views.iter().chain(&views[..5]).for_each(|&it| tree.insert(it, ranges(it), rows(it)));
            views.drain(..20).for_each(|it| tree.remove(&it, &ranges(it)));
            let all = tree.best(&Demand { values: &[None], unions: true }, &|_| true);
            assert_eq!(all.into_iter().sorted().collect_vec(), views.iter().sorted().collect_vec());

            let query = ranges(range());
            let wanted = Demand { values: &[Some(&query[0])], unions: true };
            let search = Selection::<()> {
                wanted: &wanted,
                allows: &|_| true,
                is_crowded: false,
                kept: vec![],
            };
            let extent =
                |it| Extent { views: 1, least_rows: rows(it), any: ranges(it), all: ranges(it) };
            let is_best = |&&view: &&_| {
                let dominates =
                    |&other: &_| other != view && search.dominates(&extent(other), &extent(view));
                search.is_promising(&extent(view)) && !views.iter().any(dominates)
            };
            let expected = views.iter().filter(is_best).sorted().collect_vec();
            assert_eq!(tree.best(&wanted, &|_| true).into_iter().sorted().collect_vec(), expected);
        }
    }

    #[test]
    fn of_a_crowd_of_nested_views_the_one_with_most_wanted_rows_is_kept() {
        let mut tree = RangeTree::default();
        (1..1000).for_each(|end| tree.insert(end, [days(0, end)].into(), end as f64));
        for (query, best) in [(days(5, 700), 700), (days(0, 5000), 999)] {
            assert_eq!(
                tree.best(&Demand { values: &[Some(&query)], unions: true }, &|_| true),
                [&best]
            );
        }
    }
}
