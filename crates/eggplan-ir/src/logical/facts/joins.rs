//! The facts of joins.

use smallvec::SmallVec;

use super::conditions::follows_from_its_columns;
use super::{Determinant, Facts};
use crate::{ColumnSet, Expr, Join, JoinKind};

/// The facts of a join. If it is `lateral`, those of `right` hold only for one left row at a time.
pub(super) fn derive(join: &Join, left: &Facts, right: &Facts, lateral: bool) -> Facts {
    let on = &join.on[..];
    let pairs = Pairs { on, left, right, lateral };
    match &join.kind {
        JoinKind::Inner => pairs.inner(),
        JoinKind::Left => pairs.left(right.matches_at_most_once(on)),
        JoinKind::Single => pairs.left(true),
        JoinKind::Full => pairs.full(),
        JoinKind::Anti => Facts { min_rows: 0, ..left.clone() },
        JoinKind::Semi => {
            let mut facts = Facts { min_rows: 0, ..left.clone() };
            on.iter().for_each(|conjunct| facts.assume_not_null(conjunct, &left.columns));
            facts
        }
        JoinKind::Mark { column, test } => {
            let mut facts = left.clone();
            let not_null = &left.not_null | &right.not_null;
            if test.as_ref().is_none_or(|test| test.is_never_null(&not_null)) {
                facts.not_null.insert(*column);
            }
            facts
        }
    }
}

struct Pairs<'a> {
    on: &'a [Expr],
    left: &'a Facts,
    right: &'a Facts,
    lateral: bool,
}

impl Pairs<'_> {
    fn inner(&self) -> Facts {
        let Self { on, left, right, .. } = *self;
        let (left_once, right_once) = (right.matches_at_most_once(on), self.keeps_right_unique());
        let (mut facts, others) = (side(left, left_once), self.right_side(right_once));
        facts.dependencies.absorb(others.dependencies);
        facts.not_null |= &others.not_null;
        facts.constant |= &others.constant;
        if !left_once && !right_once {
            self.combined_keys().for_each(|key| facts.dependencies.add_key(key));
        }
        facts.assume(on, &(&left.columns | &right.columns));
        facts.min_rows =
            if on.is_empty() { left.min_rows.saturating_mul(right.min_rows) } else { 0 };
        facts.max_rows = left.max_rows.zip(right.max_rows).and_then(|(a, b)| a.checked_mul(b));
        facts.cap_rows(left.max_rows.filter(|_| left_once));
        facts.cap_rows(right.max_rows.filter(|_| right_once));
        facts
    }

    /// `left_once` says that each left row comes out exactly once.
    fn left(&self, left_once: bool) -> Facts {
        let Self { on, left, right, lateral } = *self;
        let mut facts = side(left, left_once);
        let mut padded = self.right_side(false);
        if on.is_empty() && right.min_rows > 0 {
            facts.not_null |= &padded.not_null;
            facts.constant |= &padded.constant;
        } else {
            on.iter().for_each(|conjunct| padded.assume_not_null(conjunct, &right.columns));
            padded.dependencies.pad(&padded.not_null);
        }
        facts.dependencies.absorb(padded.dependencies);
        if !left_once {
            self.combined_keys().for_each(|key| facts.dependencies.add_key(key));
            let rows = left.max_rows.zip(right.max_rows);
            facts.max_rows = rows.and_then(|(a, b)| a.checked_mul(b.max(1)));
        } else if !lateral && on.iter().all(follows_from_its_columns) {
            let read: ColumnSet = on.iter().flat_map(|expr| expr.columns().iter()).collect();
            let probe = Determinant::strict(&read & &left.columns);
            facts.dependencies.add_dependency(probe, right.columns.clone());
        }
        facts
    }

    fn full(&self) -> Facts {
        let Self { left, right, .. } = *self;
        let mut facts = Facts { min_rows: left.min_rows.max(right.min_rows), ..Facts::default() };
        for input in [left, right] {
            let mut dependencies = side(input, false).dependencies;
            dependencies.pad(&input.not_null);
            facts.dependencies.absorb(dependencies);
        }
        // An unmatched row of each side could otherwise both be NULL throughout the key.
        let not_null = &left.not_null | &right.not_null;
        for mut key in self.combined_keys() {
            if key.pad(&not_null) {
                facts.dependencies.add_key(key);
            }
        }
        let rows = left.max_rows.zip(right.max_rows);
        facts.max_rows = rows.and_then(|(a, b)| Some(a.checked_mul(b)?.max(a.checked_add(b)?)));
        facts
    }

    fn keeps_right_unique(&self) -> bool {
        if self.lateral {
            self.left.at_most_one_row()
        } else {
            self.left.matches_at_most_once(self.on)
        }
    }

    fn right_side(&self, once: bool) -> Facts {
        if !self.lateral || self.left.at_most_one_row() {
            return side(self.right, once);
        }
        let dependencies = self.right.dependencies.within_rows();
        Facts { not_null: self.right.not_null.clone(), dependencies, ..Facts::default() }
    }

    /// A key of each side together tell pairs apart.
    fn combined_keys(&self) -> impl Iterator<Item = Determinant> {
        let best = |facts: &Facts| -> SmallVec<[Determinant; 2]> {
            let none = facts.at_most_one_row().then(|| Determinant::strict(ColumnSet::new()));
            none.into_iter().chain(facts.dependencies.keys().iter().cloned()).take(2).collect()
        };
        let (left, right) = (best(self.left), best(self.right));
        (0..left.len() * right.len())
            .map(move |pair| left[pair / right.len()].with(&right[pair % right.len()]))
    }
}

/// The facts of one input among the pairs, in which its rows may repeat unless they come `once`.
fn side(input: &Facts, once: bool) -> Facts {
    let mut facts = input.clone();
    if !once {
        facts.dependencies.repeat_rows(&input.columns);
    }
    facts
}
