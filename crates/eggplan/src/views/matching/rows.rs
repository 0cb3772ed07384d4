//! Step 2: proves that the view has every row that the query needs, once.

use std::cell::LazyCell;

use super::Pairing;
use crate::ir::{ColumnSet, Expr, Join, JoinKind};
use crate::prove::Premises;
use crate::views::foreign_keys::Reference;
use crate::views::pattern::premises;
use crate::views::refusal::{Refusal, Step};

/// What the query asks of a row, in the ids of the match.
pub(super) struct Wanted {
    pub(super) conjuncts: Vec<Expr>,
    /// All that holds of such a row.
    pub(super) premises: Premises,
}

pub(super) fn check(pairing: &Pairing<'_>) -> Step<Wanted> {
    let view = &pairing.view.block;
    if view.grouping.is_some() && pairing.query.grouping.is_none() {
        return Err(Refusal::Grouped);
    }
    let conjuncts = pairing.conjuncts();
    let known = [conjuncts.clone(), lossless_joins(pairing, &conjuncts)?].concat();
    check_links(pairing, &known)?;
    let premises = premises(&known, &view.sources);
    let missing: Vec<_> =
        view.conjuncts.iter().filter(|it| !premises.implies(it)).cloned().collect();
    if missing.is_empty() {
        Ok(Wanted { conjuncts, premises })
    } else {
        Err(Refusal::Rows(missing))
    }
}

/// Joins that the query could add without changing its rows, to have the view's other tables too.
///
/// Each follows a foreign key that is not NULL from a table that the query has, or has so gained.
/// Whether the view also filters such a table is left to the test of its conjuncts.
fn lossless_joins(pairing: &Pairing<'_>, conjuncts: &[Expr]) -> Step<Vec<Expr>> {
    let view = pairing.view;
    let present =
        |(at, partner): (usize, &Option<usize>)| partner.is_some() || view.keeps_every_row(at);
    let mut present: Vec<bool> = pairing.partners.iter().enumerate().map(present).collect();
    let mut joins = Vec::new();
    let wanted = LazyCell::new(|| premises(conjuncts, &view.block.sources));
    let nullable = |reference: &Reference| reference.nullable_column(&wanted).cloned();
    while let Some(absent) = present.iter().position(|present| !present) {
        let mut next = view.references.iter().filter(|it| present[it.child] && !present[it.parent]);
        let Some(reference) = next.clone().find(|reference| nullable(reference).is_none()) else {
            let source = || Refusal::Source(view.block.sources[absent].rel.clone());
            return Err(next.find_map(nullable).map_or_else(source, Refusal::NullableReference));
        };
        joins.extend(reference.equalities());
        present[reference.parent] = true;
    }
    Ok(joins)
}

/// Checks that each paired outer, semi or anti join matches the same rows in the view and in the
/// query. A stricter `ON` pads rows rather than dropping them, so no filter can make up for it.
fn check_links(pairing: &Pairing<'_>, known: &[Expr]) -> Step<()> {
    let (view, mapping) = (&pairing.view.block, &pairing.mapping);
    for (own, theirs, filter) in pairing.pairs().filter(|(own, ..)| !own.is_inner()) {
        let (Some(own), Some(theirs)) = (&own.link, &theirs.link) else { continue };
        let theirs = theirs.map_exprs(|expr| mapping.translate(expr));
        let their_on = [&theirs.on, filter].concat();
        // Rows that fail the query's conditions on the product are dropped, however they matched.
        let linked = linked_columns(pairing);
        let context = known.iter().filter(|conjunct| !conjunct.columns().intersects(&linked));
        let context: Vec<_> = context.cloned().collect();
        let given = |on: &[Expr]| premises(&[&context, on].concat(), &view.sources);
        let (ours, wanted) = (given(&own.on), given(&their_on));
        let test = |join: &Join| match &join.kind {
            JoinKind::Mark { test, .. } => test.as_ref().map(|it| ours.classes().canonical(it)),
            _ => None,
        };
        let same = their_on.iter().all(|conjunct| ours.implies(conjunct))
            && own.on.iter().all(|conjunct| wanted.implies(conjunct))
            && test(own) == test(&theirs);
        if !same {
            return Err(Refusal::JoinCondition(own.exprs().cloned().collect()));
        }
    }
    Ok(())
}

fn linked_columns(pairing: &Pairing<'_>) -> ColumnSet {
    let mut linked = ColumnSet::new();
    for source in pairing.view.block.sources.iter().filter(|source| source.link.is_some()) {
        linked |= &source.columns();
    }
    for source in pairing.query.sources.iter().filter(|source| source.link.is_some()) {
        linked |= &pairing.mapping.shift_all(&source.columns());
    }
    linked
}
