//! Takes the conditions that read outer columns out of a subquery.

use super::scalar::respects_equality;
use super::with_columns_of;
use crate::ir::{ColumnSet, Expr, Join, JoinKind, Op, Rel, with_stack};

/// A plan that reads none of `outer`, and the conjuncts under which it gives the rows of `rel`.
/// It may give more columns than `rel`, for the conjuncts to read.
pub(crate) fn hoist(rel: &Rel, outer: &ColumnSet) -> Option<(Rel, Vec<Expr>)> {
    if !rel.outer_columns().intersects(outer) {
        return Some((rel.clone(), Vec::new()));
    }
    if rel.is_volatile() {
        return None;
    }
    let from = |input: &Rel| with_stack(|| hoist(input, outer));
    // What can fail must not meet the rows that a hoisted conjunct kept from it, so it comes along.
    let sort = |conjuncts: &[Expr], hoisted: &mut Vec<Expr>| {
        let leaves = |part: &Expr| part.columns().intersects(outer) || part.can_fail();
        hoisted.extend(conjuncts.iter().filter(|part| leaves(part)).cloned());
        conjuncts.iter().filter(|part| !leaves(part)).cloned().collect::<Vec<_>>()
    };
    match rel.parts() {
        (Op::Filter(conjuncts), [input]) => {
            let is_guard = |part: &Expr| !part.columns().intersects(input.columns());
            if conjuncts.iter().any(is_guard) && can_fail(input) {
                return None;
            }
            let (input, mut hoisted) = from(input)?;
            let staying = sort(conjuncts, &mut hoisted);
            Some((input.filter(staying), hoisted))
        }
        (Op::Join(Join { kind: JoinKind::Inner, on, .. }), [left, right]) => {
            let ((left, mut hoisted), (right, more)) = (from(left)?, from(right)?);
            hoisted.extend(more);
            let staying = sort(on, &mut hoisted);
            Some((left.join(JoinKind::Inner, right, staying), hoisted))
        }
        (op, _) if op.reads().intersects(outer) || raises_errors(op) => None,
        (Op::Project(project), [input]) => {
            let (input, hoisted) = from(input)?;
            let keep = &with_columns_of(&project.keep, &hoisted) & input.columns();
            Some((input.project(keep, project.computed.clone()), hoisted))
        }
        (Op::Join(join) | Op::Apply(join), [left, right])
            if join.kind != JoinKind::Full
                && !right.outer_columns().intersects(outer)
                && !can_fail(right) =>
        {
            let (left, hoisted) = from(left)?;
            Some((rel.with_inputs([left, right.clone()]), hoisted))
        }
        (Op::Aggregate(aggregate), [input]) if aggregate.is_plain() && !aggregate.is_scalar() => {
            let (input, hoisted) = from(input)?;
            let others = input.columns() - &aggregate.group;
            let keeps_groups =
                |part: &Expr| !part.columns().intersects(&others) && respects_equality(part);
            hoisted.iter().all(keeps_groups).then(|| (rel.with_inputs([input]), hoisted))
        }
        _ => None,
    }
}

/// Whether some rows could make the plan raise an error.
pub(crate) fn can_fail(rel: &Rel) -> bool {
    rel.walk().any(|part| raises_errors(part.op()))
}

fn raises_errors(op: &Op) -> bool {
    let mut fails = matches!(op, Op::Join(join) | Op::Apply(join) if join.kind == JoinKind::Single);
    op.for_each_expr(|expr| fails |= expr.can_fail());
    fails
}
