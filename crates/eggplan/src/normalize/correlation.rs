//! Takes the conditions that read outer columns out of a subquery.

use super::scalar::respects_equality;
use super::with_columns_of;
use crate::ir::{ColumnSet, CompareOp, Expr, ExprKind, Join, JoinKind, Op, Rel, with_stack};

/// A plan that reads none of `outer`, and the conjuncts under which it gives the rows of `rel`.
/// It may give more columns than `rel`, for the conjuncts to read.
pub fn hoist(rel: &Rel, outer: &ColumnSet) -> Option<(Rel, Vec<Expr>)> {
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
            if conjuncts.iter().any(is_guard) && input.can_fail() {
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
        (op, _) if op.reads().intersects(outer) || op.can_fail() => None,
        (Op::Project(project), [input]) => {
            let (input, hoisted) = from(input)?;
            let keep = &with_columns_of(&project.keep, &hoisted) & input.columns();
            Some((input.project(keep, project.computed.clone()), hoisted))
        }
        (Op::Join(join) | Op::Apply(join), [left, right])
            if join.kind != JoinKind::Full
                && !right.outer_columns().intersects(outer)
                && !right.can_fail() =>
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

/// The conjuncts of a former subquery, which has the `inner` columns, as the condition of a join.
///
/// The subquery tested `1 / p.x > 0` only where `p.id = i.id`, but an engine would move it to the
/// scan of `p`. So what can fail goes into a `CASE`, behind the other conjuncts.
pub(super) fn keep_order(conjuncts: Vec<Expr>, inner: &ColumnSet) -> Vec<Expr> {
    let is_inner = |expr: &Expr| expr.columns().intersects(inner);
    if !conjuncts.iter().any(|conjunct| conjunct.can_fail() && is_inner(conjunct))
        && conjuncts.iter().filter(|conjunct| conjunct.can_fail()).count() <= 1
    {
        return conjuncts;
    }
    let (volatile, conjuncts): (Vec<_>, Vec<_>) =
        conjuncts.into_iter().partition(Expr::is_volatile);
    let (mut on_inner, gates): (Vec<_>, Vec<_>) = conjuncts.iter().cloned().partition(is_inner);
    let mut on: Vec<_> = conjuncts.iter().filter(|part| !part.can_fail()).cloned().collect();
    // With no other key the join would be a product, so the first equality stays one.
    if on_inner.iter().all(Expr::can_fail)
        && let Some(key) = on_inner.first().filter(|first| is_key(first, inner))
    {
        let gate = Expr::all_in_order(gates);
        on.extend([key.with_guarded_parts(&gate, inner), gate]);
        on_inner.remove(0);
        if on_inner.is_empty() {
            return [on, volatile].concat();
        }
    }
    on.push(Expr::all_in_order(conjuncts));
    [on, volatile].concat()
}

/// Whether it equates something of the `inner` columns with something of the others.
fn is_key(conjunct: &Expr, inner: &ColumnSet) -> bool {
    let ExprKind::Compare(CompareOp::Eq, a, b) = conjunct.kind() else { return false };
    [(a, b), (b, a)].iter().any(|(own, other)| {
        own.columns().is_subset(inner)
            && !other.columns().is_empty()
            && !other.columns().intersects(inner)
    })
}
