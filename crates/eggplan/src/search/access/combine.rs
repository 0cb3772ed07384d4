//! Unions and intersections of index searches.
//!
//! ```text
//! sender = 1 OR receiver = 1        each branch searches an index, and the rows of any are fetched
//! sender = 1 AND receiver = 2       both search, and the rows that both find are fetched
//! ```
//!
//! A branch may use the conjuncts around its `OR` too, and be a union or an intersection itself.
//! All the conjuncts are tested again on the fetched rows.

use std::rc::Rc;

use super::path::Via;
use super::{Access, Path};
use crate::Method;
use crate::cost::{Size, TableRead};
use crate::ir::{ColumnSet, Expr, ExprKind, Index, with_stack};
use crate::search::Search;

/// A union of intersections of searches.
#[derive(Clone, Default)]
pub(super) struct Combination {
    pub(super) branches: Vec<Vec<Rc<Path>>>,
    /// What the searches cost.
    pub(super) searching: f64,
    /// What they find, all together.
    pub(super) entries: f64,
    rows: f64,
}

impl Combination {
    fn or(mut self, other: Self) -> Self {
        self.branches.extend(other.branches);
        self.searching += other.searching;
        self.entries += other.entries;
        self.rows += other.rows;
        self
    }
}

/// The table that is read, and all the conjuncts that its rows are tested by.
#[derive(Clone, Copy)]
struct Target<'a> {
    access: &'a Access<'a>,
    table: &'a Path,
    conjuncts: &'a [Expr],
    /// What that test costs for one row.
    testing: f64,
}

impl Target<'_> {
    fn path(self, found: Combination) -> Path {
        let rows = found.rows.min(self.table.rows);
        self.table.through(Via::Indexes(found), self.conjuncts.to_vec(), rows)
    }
}

impl Search<'_> {
    /// Adds to `paths`, which has the table scan and then those through one index.
    pub(super) fn add_combinations(&mut self, access: &Access<'_>, paths: &mut Vec<Rc<Path>>) {
        let intersects = paths.iter().filter(|it| is_narrowed(it, &[])).nth(1).is_some()
            && self.can_combine(access, Method::IndexIntersection);
        let (Some(table), true) =
            (paths.first().cloned(), intersects || self.may_unite(access, &[]))
        else {
            return;
        };
        let conjuncts =
            self.speller(access, &access.scan.table.indexes).deep().all(access.conjuncts);
        let target = self.target(access, &table, &conjuncts);
        let searches = paths.iter().filter(|it| is_narrowed(it, &[]));
        let searches: Vec<_> = searches.filter_map(|it| self.search(target, it.clone())).collect();
        paths.extend(self.intersection(target, &searches).map(|it| Rc::new(target.path(it))));
        paths.extend(self.union(access, &table, &conjuncts, |_| true).map(Rc::new));
    }

    fn target<'a>(
        &self,
        access: &'a Access<'a>,
        table: &'a Path,
        conjuncts: &'a [Expr],
    ) -> Target<'a> {
        Target {
            access,
            table,
            conjuncts,
            testing: self.cost.filter(Size::new(1.0, 0.0), conjuncts),
        }
    }

    /// A quick test of whether some conjunct, of the filter's or a `join`'s, has a union.
    pub(super) fn may_unite(&self, access: &Access<'_>, join: &[Expr]) -> bool {
        let is_choice = |conjunct: &Expr| match conjunct.kind() {
            ExprKind::Or(branches) => branches.iter().all(|it| access.is_indexed(it)),
            ExprKind::InList(subject, items) if subject.as_column().is_none() => {
                access.is_indexed(subject) || items.iter().all(|it| access.is_indexed(it))
            }
            ExprKind::InList(_, items) => {
                items.iter().all(|it| !it.columns().is_empty() && access.is_indexed(it))
            }
            _ => false,
        };
        self.can_combine(access, Method::IndexUnion)
            && access.conjuncts.iter().chain(join).any(is_choice)
    }

    fn can_combine(&self, access: &Access<'_>, method: Method) -> bool {
        let (table, engine) = (&access.scan.table, &self.env.engine);
        let methods = table.source.as_ref().map_or(engine.methods, |it| engine.methods_of(it));
        methods.has(method) && !table.unbounded
    }

    /// The cheapest union for an `OR` among the conjuncts, of those with a search that `is_wanted`.
    pub(super) fn union(
        &mut self,
        access: &Access<'_>,
        table: &Path,
        conjuncts: &[Expr],
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Option<Path> {
        let target = self.target(access, table, conjuncts);
        let mut unions = self.unions_among(target, conjuncts, &[]);
        unions.retain(|union| union.branches.iter().flatten().any(|it| is_wanted(it)));
        self.cheapest(target, unions).map(|it| target.path(it))
    }

    /// A union for each `OR` among `own` whose branches can all search, where `around` holds too.
    fn unions_among(
        &mut self,
        target: Target<'_>,
        own: &[Expr],
        around: &[Expr],
    ) -> Vec<Combination> {
        let (choices, plain): (Vec<_>, Vec<_>) =
            own.iter().partition(|it| it.disjuncts().len() > 1);
        if choices.is_empty() || !self.can_combine(target.access, Method::IndexUnion) {
            return Vec::new();
        }
        let plain = plain.into_iter().filter(|it| target.access.is_indexed(it));
        let around: Vec<_> = plain.chain(around).cloned().collect();
        let union = |choice: &Expr| {
            choice.disjuncts().iter().try_fold(Combination::default(), |all, branch| {
                Some(all.or(with_stack(|| self.branch(target, branch.conjuncts(), &around))?))
            })
        };
        choices.into_iter().filter_map(union).collect()
    }

    /// The cheapest way to find the rows of one branch of an `OR`.
    fn branch(&mut self, target: Target<'_>, own: &[Expr], around: &[Expr]) -> Option<Combination> {
        let (Target { access, table, .. }, all) = (target, [own, around].concat());
        let mut ways = Vec::new();
        for index in &access.scan.table.indexes {
            let path =
                self.index_path(access, table, index, &all).filter(|it| is_narrowed(it, around));
            ways.extend(path.and_then(|it| self.search(target, Rc::new(it))));
        }
        ways.extend(self.intersection(target, &ways));
        ways.extend(self.unions_among(target, own, around));
        self.cheapest(target, ways)
    }

    /// From each search in turn, it adds the others for as long as that pays.
    fn intersection(
        &mut self,
        target: Target<'_>,
        searches: &[Combination],
    ) -> Option<Combination> {
        if searches.len() < 2 || !self.can_combine(target.access, Method::IndexIntersection) {
            return None;
        }
        let mut found = Vec::new();
        for first in searches {
            let mut best = first.clone();
            loop {
                let grown =
                    searches.iter().filter_map(|next| self.and(target, &best, next)).collect();
                match self.cheapest(target, grown) {
                    Some(next) if self.total(target, &next) < self.total(target, &best) => {
                        best = next
                    }
                    _ => break,
                }
            }
            found.extend(Some(best).filter(|it| it.branches.iter().any(|all| all.len() > 1)));
        }
        self.cheapest(target, found)
    }

    /// The intersection of both, if `next` narrows by a further column, and at a price that could pay.
    fn and(
        &mut self,
        target: Target<'_>,
        all: &Combination,
        next: &Combination,
    ) -> Option<Combination> {
        if all.searching + next.searching >= self.total(target, all) {
            return None;
        }
        let mut narrowing: Vec<_> = narrowing_of(all).cloned().collect();
        let read: ColumnSet = narrowing.iter().flat_map(|it| it.columns().iter()).collect();
        let (unread, known) = (&target.access.scan.columns - &read, narrowing.len());
        narrowing.extend(narrowing_of(next).filter(|it| it.columns().intersects(&unread)).cloned());
        (narrowing.len() > known).then_some(())?;
        let rows = self.rows_within(target.access, target.table, &narrowing);
        let both = all.clone().or(next.clone());
        let rows = rows.min(all.rows).min(next.rows);
        Some(Combination { branches: vec![both.branches.concat()], rows, ..both })
    }

    fn search(&mut self, target: Target<'_>, path: Rc<Path>) -> Option<Combination> {
        let (rows, size) = (path.rows, Size::new(path.rows, 0.0));

        let read = TableRead::new(&target.access.scan.table, path.table_rows, size);
        let searching = self.probing(&path, read, path.searched, true)?;
        Some(Combination { branches: vec![vec![path]], searching, entries: rows, rows })
    }

    /// One that reads a forced index comes first.
    fn cheapest(&self, target: Target<'_>, ways: Vec<Combination>) -> Option<Combination> {
        let rank = |way: &Combination| {
            let reads = way.branches.iter().flatten().map(|it| self.reads_of(target.access, it));
            (reads.fold(0, |all, it| all | it.preferred).count_zeros(), self.total(target, way))
        };
        let ranked = ways.into_iter().map(|way| (rank(&way), way));
        ranked.min_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))).map(|(_, way)| way)
    }

    fn total(&self, target: Target<'_>, found: &Combination) -> f64 {
        let size = Size::new(found.rows, 0.0);
        let read = TableRead::new(&target.access.scan.table, target.table.table_rows, size);
        found.searching
            + self.cost.multi_index_scan(&read, found.entries)
            + found.rows * target.testing
    }
}

/// Whether the path searches one index, and by something that is not among `around`.
fn is_narrowed(path: &Path, around: &[Expr]) -> bool {
    let probe = path.probe().filter(|it| !it.is_only_for_order);
    probe.is_some_and(|probe| probe.narrowing.iter().any(|it| !around.contains(it)))
}

fn narrowing_of(found: &Combination) -> impl Iterator<Item = &Expr> {
    found.branches.iter().flatten().filter_map(|it| it.probe()).flat_map(|it| &it.narrowing)
}

impl Access<'_> {
    /// Whether `expr` reads a column that is in the keys or the predicate of some index.
    fn is_indexed(&self, expr: &Expr) -> bool {
        self.scan.table.indexes.iter().any(|index| self.is_in(index, expr))
    }

    pub(super) fn is_in(&self, index: &Index, expr: &Expr) -> bool {
        let read = self.without_aliases(expr);
        let parts = index.keys.iter().map(|key| &key.expr).chain(&index.predicate);
        let mut stored = parts.flat_map(|part| part.columns().iter());
        stored.any(|position| read.columns().contains(self.scan.id(position.index())))
    }
}
