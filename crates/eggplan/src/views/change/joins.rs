//! The change of a join.
//!
//! With `A` and `B` as they are now, and `∘` a join of any kind but full:
//!
//! ```text
//! Δ(A ∘ B) = ΔA ∘ B  +  (A − ΔA) ⋈ what ΔB does to each left row
//! ```
//!
//! To an inner join, `ΔB` adds and removes pairs. To a semi or anti join it matters only where a
//! left row gains its first match or loses its last. A left join is an inner join and a padded anti
//! join, and a full join has another anti join the other way round.

use super::delta::{Delta, Deriver};
use super::draft::{Draft, distinct, union};
use crate::ir::{ColumnSet, Expr, Join, JoinKind, Rel};

/// An input as it is now, and its change.
type Side<'r> = (&'r Rel, Option<Delta>);

impl Deriver<'_> {
    pub(super) fn join(&mut self, join: &Join, left: Side<'_>, right: Side<'_>) -> Option<Delta> {
        // A change is read again if the other side has one too, or if matches are counted.
        let is_reread = join.kind == JoinKind::Full
            || (right.1.is_some() && (left.1.is_some() || join.kind != JoinKind::Inner));
        let [left, right] = [left, right].map(|(rel, change)| match is_reread {
            true => (rel, change.map(|it| it.map(|rows| self.draft.share(rows)))),
            false => (rel, change),
        });
        let (fallible, on): (Vec<_>, Vec<_>) = join.on.iter().cloned().partition(Expr::can_fail);
        if join.kind != JoinKind::Full {
            let change = self.one_way(&join.kind, &on, &left, &right)?;
            return Some(self.filter(change, &fallible));
        }
        let from_left = self.one_way(&JoinKind::Left, &on, &left, &right);
        let from_right = self.one_way(&JoinKind::Anti, &on, &right, &left);
        let from_right = from_right.map(|it| it.map(|rows| self.padded(rows, left.0)));
        Delta::sum(from_left.into_iter().chain(from_right))
    }

    fn one_way(
        &mut self,
        kind: &JoinKind,
        on: &[Expr],
        left: &Side<'_>,
        right: &Side<'_>,
    ) -> Option<Delta> {
        let mut terms = Vec::from_iter(left.1.clone().map(|change| {
            change.map(|rows| match kind {
                JoinKind::Inner => self.draft.join(&rows, right.0, on),
                _ => rows.join(kind.clone(), right.0.clone(), on.to_vec()),
            })
        }));
        let Some(change) = &right.1 else { return Delta::sum(terms) };
        if kind.outputs_right() {
            let pairs =
                self.with_old(left, &change.rows, |draft, rows, few| draft.join(few, rows, on));
            terms
                .push(Delta { rows: pairs, only_inserts: change.only_inserts && left.1.is_none() });
        }
        if *kind != JoinKind::Inner {
            let matched = self.newly_matched(on, left, (right.0, &change.rows));
            let rows = if *kind == JoinKind::Semi { matched } else { self.draft.negated(matched) };
            let rows = if kind.outputs_right() { self.padded(rows, right.0) } else { rows };
            terms.push(Delta::signed(rows));
        }
        Delta::sum(terms)
    }

    /// The old left rows that have gained their first match, with a weight of 1, and those that have
    /// lost their last, with -1.
    fn newly_matched(
        &mut self,
        on: &[Expr],
        left: &Side<'_>,
        (right, change): (&Rel, &Rel),
    ) -> Rel {
        let read: ColumnSet = on.iter().flat_map(|conjunct| conjunct.columns().iter()).collect();
        let keys = &read & left.0.columns();
        let may_be_null = |key| !on.iter().any(|it| it.rejects_nulls(&ColumnSet::of(key)));
        let nullable: ColumnSet = keys.iter().filter(|key| may_be_null(*key)).collect();
        let nullable = &nullable - left.0.facts().not_null();

        let weightless = change.clone().project(right.columns().clone(), Vec::new());
        let left_rows = [left.0].into_iter().chain(left.1.as_ref().map(|it| &it.rows));
        let met = left_rows
            .map(|rows| self.draft.join(&weightless, rows, on).project(keys.clone(), Vec::new()));
        let matches = self.draft.join(change, &distinct(union(met), &keys), on);
        let crossed =
            self.crossings(matches, &keys, |draft, touched| draft.join(touched, right, on));
        let crossed = self.draft.share(crossed);
        let rows = self.with_old(left, &crossed, |draft, rows, crossed| {
            union(draft.join_nullable(rows, crossed, (&keys, &nullable)))
        });
        rows.project(left.0.columns() | &ColumnSet::of(self.draft.weight), Vec::new())
    }

    /// `(A − ΔA) ⋈ change`, as two joins, so that the first can search the indexes of `A`.
    fn with_old(
        &mut self,
        (now, own): &Side<'_>,
        change: &Rel,
        mut join: impl FnMut(&mut Draft, &Rel, &Rel) -> Rel,
    ) -> Rel {
        let present = join(self.draft, now, change);
        let Some(own) = own else { return present };
        let (own, weights) = self.draft.renamed(&own.rows, &ColumnSet::of(self.draft.weight));
        let product = weights.into_iter().map(|(a, b)| -(a * b));
        let both = join(self.draft, &own, change);
        union([present].into_iter().chain(product.map(|it| self.draft.weighted(both.clone(), it))))
    }

    fn padded(&self, rows: Rel, side: &Rel) -> Rel {
        let null = |column| (column, Expr::null(self.draft.columns.get(column).data_type.clone()));
        rows.extend(side.columns().iter().map(null).collect())
    }
}
