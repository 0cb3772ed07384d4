//! Filters dissolve into conjuncts, which sink until some operator holds them.

use super::scalar::{self, Simplifier};
use super::{Pass, inference, is_empty, with_columns_of};
use crate::ir::{ColumnSet, Expr, Rel};

impl Pass<'_> {
    pub(super) fn filter(
        &mut self,
        own: &[Expr],
        input: &Rel,
        conjuncts: Vec<Expr>,
        needed: &ColumnSet,
    ) -> Rel {
        let all = merge(own, conjuncts);
        if !all.iter().any(Expr::is_volatile) {
            return self.rewrite(input, all, needed);
        }
        let (above, below): (Vec<_>, Vec<_>) = all.into_iter().partition(scalar::is_delicate);
        let input =
            self.rewrite(input, below, &(&with_columns_of(needed, &above) & input.columns()));
        self.hold(input, above)
    }

    /// Puts conjuncts that can sink no further on a normal plan.
    pub(super) fn hold(&mut self, input: Rel, mut conjuncts: Vec<Expr>) -> Rel {
        if conjuncts.is_empty() || is_empty(&input) {
            return input;
        }
        if conjuncts.iter().any(scalar::tests_for_null) {
            conjuncts = Simplifier { not_null: input.facts().not_null() }.conjuncts(&conjuncts);
        }
        self.hold_as_is(input, conjuncts)
    }

    /// As [`hold`](Self::hold), for conjuncts that the plan's facts cannot simplify.
    pub(super) fn hold_as_is(&mut self, input: Rel, conjuncts: Vec<Expr>) -> Rel {
        if scalar::is_contradiction(&conjuncts) {
            return Rel::empty(input.columns());
        }
        self.seen.restricted.extend(conjuncts.iter().filter_map(inference::restricted_column));
        input.filter(conjuncts)
    }
}

/// The normal form of an operator's `own` conjuncts, as written, and the normal ones from above.
pub(super) fn merge(own: &[Expr], from_above: Vec<Expr>) -> Vec<Expr> {
    if own.is_empty() {
        return from_above;
    }
    let mut all = Vec::with_capacity(own.len() + from_above.len());
    own.iter().for_each(|conjunct| Simplifier::PLAIN.add_conjuncts(conjunct, &mut all));
    all.extend(from_above);
    scalar::combine_conjuncts(&mut all);
    inference::close(&mut all);
    all
}

/// The conjuncts that go below an operator, and those that stay above it.
///
/// One that can fail never overtakes another, which may be its guard.
pub(super) fn split(
    mut conjuncts: Vec<Expr>,
    mut passes: impl FnMut(&Expr) -> bool,
) -> (Vec<Expr>, Vec<Expr>) {
    let mut blocked = false;
    let stays = |conjunct: &mut Expr| {
        let stays = (blocked && conjunct.can_fail()) || !passes(conjunct);
        blocked |= stays;
        stays
    };
    let above = conjuncts.extract_if(.., stays).collect();
    (conjuncts, above)
}

/// As [`split`], for an operator that treats rows together if they agree in `keys`.
///
/// A conjunct that reads no others of `own` keeps or drops such rows together.
pub(super) fn split_by_keys(
    conjuncts: Vec<Expr>,
    keys: &ColumnSet,
    own: &ColumnSet,
) -> (Vec<Expr>, Vec<Expr>) {
    if conjuncts.is_empty() {
        return (Vec::new(), conjuncts);
    }
    let others = own - keys;
    let passes =
        |part: &Expr| !part.columns().intersects(&others) && scalar::respects_equality(part);
    let (mut below, above) = split(conjuncts, passes);
    let implied = above.iter().filter_map(|conjunct| inference::implied_by_or(conjunct, &passes));
    add(&mut below, implied);
    (below, above)
}

/// Adds simple conditions to normal conjuncts, which stay normal.
pub(super) fn add(conjuncts: &mut Vec<Expr>, more: impl IntoIterator<Item = Expr>) {
    let before = conjuncts.len();
    more.into_iter().for_each(|condition| conjuncts.extend_from_slice(condition.conjuncts()));
    if conjuncts.len() > before {
        scalar::combine_conjuncts(conjuncts);
    }
}
