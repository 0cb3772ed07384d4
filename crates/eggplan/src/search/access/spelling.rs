//! Conjuncts in other words, by which an index can be searched.
//!
//! A path tests these in place of the query's own, so the plan's SQL has them too. That is what lets
//! an engine seek for `sent::date = '2024-03-05'` or `7 IN (sender, receiver)`.

use std::borrow::Cow;
use std::sync::Arc;

use itertools::Itertools;

use super::Access;
use super::periods::Period;
use crate::config::Env;
use crate::index::is_known;
use crate::ir::{CompareOp, Expr, ExprKind, Index, with_stack};
use crate::search::Search;

/// The longest `IN` list that becomes an `OR`, whose depth engines limit.
const MAX_BRANCHES: usize = 100;

/// Respells conjuncts for some indexes, and for the table's partitions.
#[derive(Clone, Copy)]
pub(super) struct Speller<'a> {
    env: &'a Env,
    access: &'a Access<'a>,
    indexes: &'a [Arc<Index>],
    /// Whether it is for a union, and so looks into `OR` and `IN`.
    is_deep: bool,
}

impl<'s> Search<'s> {
    pub(super) fn speller<'a>(
        &self,
        access: &'a Access<'a>,
        indexes: &'a [Arc<Index>],
    ) -> Speller<'a>
    where
        's: 'a,
    {
        Speller { env: self.env, access, indexes, is_deep: false }
    }
}

impl Speller<'_> {
    pub(super) fn deep(self) -> Self {
        Self { is_deep: true, ..self }
    }

    /// Conjuncts that are true of the same rows.
    pub(super) fn all(self, conjuncts: &[Expr]) -> Cow<'_, [Expr]> {
        let Some(first) = conjuncts.iter().position(|it| self.one(it).is_some()) else {
            return Cow::Borrowed(conjuncts);
        };
        let (same, rest) = conjuncts.split_at(first);
        let rest = rest.iter().flat_map(|it| self.one(it).unwrap_or_else(|| vec![it.clone()]));
        same.iter().cloned().chain(rest).collect()
    }

    fn one(self, conjunct: &Expr) -> Option<Vec<Expr>> {
        let branches = match conjunct.kind() {
            ExprKind::Compare(op, a, b) => {
                let range =
                    |period, op, value| self.range(conjunct, Period::of(period)?, op, value);
                return range(a, *op, b).or_else(|| range(b, op.flipped(), a));
            }
            _ if conjunct.can_fail() || conjunct.is_volatile() => return None,
            ExprKind::Or(branches) if let Some((first, all)) = nested(branches) => {
                return self
                    .indexes
                    .iter()
                    .any(|it| self.access.is_in(it, first))
                    .then(|| vec![all]);
            }
            _ if !self.is_deep => return None,
            ExprKind::Or(branches) if conjunct.contains(&mut |it| self.may_change(it)) => {
                branches.clone()
            }
            ExprKind::InList(subject, items) if self.may_change(conjunct) => {
                items.iter().map(|item| subject.clone().equals(item.clone())).collect()
            }
            _ => return None,
        };
        let respelled = |branch: &Expr| Expr::all(self.all(branch.conjuncts()).into_owned());
        Some(vec![with_stack(|| Expr::any(branches.iter().map(respelled)))])
    }

    fn may_change(self, part: &Expr) -> bool {
        let ExprKind::InList(subject, items) = part.kind() else {
            return Period::of(part).is_some_and(|period| self.is_wanted(&period));
        };
        // In SQLite, `IN` and `=` differ in whose affinity and collation count.
        let is_column = |item: &Expr| {
            let (own, other) = (item.data_type(), subject.data_type());
            !self.is_known(item)
                && ((own.is_exact_number() && other.is_exact_number())
                    || (own == other && own.has_known_order())
                    || self.is_for_postgres())
        };
        items.len() <= MAX_BRANCHES
            && (self.may_change(subject) || (self.is_known(subject) && items.iter().all(is_column)))
    }

    fn range(
        self,
        test: &Expr,
        period: Period<'_>,
        op: CompareOp,
        value: &Expr,
    ) -> Option<Vec<Expr>> {
        if !self.is_wanted(&period) || !self.is_known(value) {
            return None;
        }
        period.exact_bounds(op, value).or_else(|| {
            // In SQLite the day after `9999-12-31` is NULL, and only PostgreSQL's zones are known.
            let mut bounds = self.is_for_postgres().then(|| period.wider_bounds(op, value))??;
            bounds.push(test.clone());
            Some(bounds)
        })
    }

    /// An index that speaks of periods itself needs the test as it was written.
    fn is_wanted(self, period: &Period<'_>) -> bool {
        let (scan, moment) = (self.access.scan, self.access.without_aliases(period.moment));
        let Some(position) = moment.as_column().and_then(|it| scan.position(it)) else {
            return false;
        };
        let wants = |index: &Arc<Index>| {
            let mut keys = index.keys.iter().map(|key| &key.expr);
            let mut parts = keys.clone().chain(&index.predicate);
            !parts.any(|part| part.contains(&mut |it| Period::of(it).is_some()))
                && keys.any(|key| key.as_column().is_some_and(|it| it.index() == position))
        };
        self.indexes.iter().any(wants)
            || scan.table.partitioning.as_ref().is_some_and(|split| split.column == position)
    }

    fn is_known(self, value: &Expr) -> bool {
        is_known(&self.access.without_aliases(value), self.access.scan)
    }

    fn is_for_postgres(self) -> bool {
        self.env.catalog.functions().server().text.is_some()
    }
}

/// `a > 1 OR (a = 1 AND b > 2) OR (a = 1 AND b = 2 AND c > 3)` with each tie factored out, which
/// makes it `(a, b, c) > (1, 2, 3)`. Its first branch comes with it.
fn nested(branches: &[Expr]) -> Option<(&Expr, Expr)> {
    let is_lone = |branch: &&Expr| branch.conjuncts().len() == 1;
    let first =
        branches.iter().filter(is_lone).exactly_one().ok().filter(|_| branches.len() > 2)?;
    let ExprKind::Compare(CompareOp::Lt | CompareOp::Gt, a, b) = first.kind() else { return None };
    let tie = a.clone().equals(b.clone());
    let rest = branches.iter().filter(|it| *it != first).map(|branch| {
        let others = branch.conjuncts().iter().filter(|part| **part != tie).cloned();
        branch.conjuncts().contains(&tie).then(|| Expr::all(others))
    });
    let rest: Vec<_> = rest.collect::<Option<_>>()?;
    let rest = with_stack(|| nested(&rest).map(|it| it.1)).unwrap_or_else(|| Expr::any(rest));
    Some((first, Expr::any([first.clone(), Expr::all([tie, rest])])))
}
