//! Filters dissolve into conjuncts, which sink until some operator holds them.

use super::definitions::Definitions;
use super::scalar::{self, Simplifier};
use super::{Pass, inference, is_empty, with_columns_of};
use crate::ir::{ColumnSet, Expr, ExprKind, Op, Rel};

impl Pass<'_> {
    pub(super) fn filter(
        &mut self,
        own: &[Expr],
        input: &Rel,
        conjuncts: Vec<Expr>,
        needed: &ColumnSet,
    ) -> Rel {
        // Conjuncts keep their order only if they visibly can fail, so write such columns out first.
        let mut input = input;
        let normal;
        if own.iter().any(|conjunct| conjunct.columns().intersects(&self.seen.survey.fallible)) {
            let read = with_columns_of(needed, own.iter().chain(&conjuncts));
            normal = self.rewrite(input, Vec::new(), &(&read & input.columns()));
            match below_projection(own, &normal) {
                Some(lower) => return self.rewrite(&lower, conjuncts, needed),
                None => input = &normal,
            }
        }
        let all = merge(own, conjuncts, &self.seen.survey.fallible);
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
            conjuncts = given_not_null(&conjuncts, input.facts().not_null());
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

/// The normal `input` with the conjuncts, as written, under its projection.
fn below_projection(conjuncts: &[Expr], input: &Rel) -> Option<Rel> {
    let (Op::Project(project), [source]) = input.parts() else { return None };
    let definitions = Definitions::new(&project.computed);
    let expand = |part| definitions.can_expand(part).then(|| definitions.expand(part));
    let expanded = conjuncts.iter().map(expand).collect::<Option<_>>()?;
    Some(input.with_inputs([source.clone().filter(expanded)]))
}

/// The normal form of an operator's `own` conjuncts, as written, and the normal ones from above.
/// Nothing is inferred about the `fallible` columns.
pub(super) fn merge(own: &[Expr], from_above: Vec<Expr>, fallible: &ColumnSet) -> Vec<Expr> {
    if own.is_empty() {
        return from_above;
    }
    let mut all = Vec::with_capacity(own.len() + from_above.len());
    add_simplified(own, Simplifier::PLAIN, &mut all);
    all.extend(from_above);
    scalar::combine_conjuncts(&mut all);
    inference::close(&mut all, fallible);
    all
}

/// Normal conjuncts, simplified by what is never NULL.
pub(super) fn given_not_null(conjuncts: &[Expr], not_null: &ColumnSet) -> Vec<Expr> {
    let mut all = Vec::with_capacity(conjuncts.len());
    add_simplified(conjuncts, Simplifier { not_null }, &mut all);
    scalar::combine_conjuncts(&mut all);
    all
}

fn add_simplified(conjuncts: &[Expr], simplifier: Simplifier<'_>, all: &mut Vec<Expr>) {
    for conjunct in conjuncts.iter().flat_map(Expr::conjuncts) {
        if !conjunct.can_fail() || is_connective(conjunct) {
            simplifier.add_conjuncts(conjunct, all);
            continue;
        }
        // An engine tests `(a AND b) IS TRUE` in order, but the conjuncts of a filter in any.
        let parts = simplifier.conjuncts(std::slice::from_ref(conjunct));
        if parts.len() > 1 && parts.iter().any(Expr::can_fail) {
            all.extend(parts.iter().filter(|part| !part.can_fail()).cloned());
            all.push(simplifier.condition(&Expr::all_in_order(parts)));
        } else {
            all.extend(parts);
        }
    }
}

fn is_connective(expr: &Expr) -> bool {
    match expr.kind() {
        ExprKind::Not(operand) => matches!(operand.kind(), ExprKind::Or(_) | ExprKind::Not(_)),
        kind => matches!(kind, ExprKind::And(_) | ExprKind::Or(_)),
    }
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
