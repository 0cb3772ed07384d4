//! Runs a subquery that can fail only for the rows that pass the limits, filters and joins above it.
//!
//! PostgreSQL computes `SELECT (SELECT 1 / x …) FROM t LIMIT 1` for one row. As a join,
//! the subquery would be computed for all, so the limit must come first.

use eggplan_ir::{ColumnId, ColumnSet, Expr, JoinKind, Op, Rel, with_stack};

use super::rel::columns_of;
use crate::dialect::Abilities;

/// What is put back above the operator.
enum Layer {
    Columns(Vec<(ColumnId, Expr)>),
    /// A join that gives each left row once.
    Subquery(Rel),
}

/// `rel` with its top operator below the subqueries of its inputs, if it does not read them.
pub(super) fn subqueries_last(rel: &Rel, can: &Abilities) -> Rel {
    if !rel.can_fail() {
        return rel.clone();
    }
    let rel = rel.map_inputs(|input| with_stack(|| subqueries_last(input, can)));
    let open = match rel.op() {
        _ if rel.is_volatile() || is_subquery(&rel) => 0,
        Op::Limit(limit) if !limit.is_fence() => 1,
        Op::Join(join) if join.kind == JoinKind::Inner => 2,
        Op::Join(join) | Op::Apply(join) if join.kind != JoinKind::Full => 1,
        Op::Filter(_) => 1,
        _ => 0,
    };
    let mut read = rel.op().reads();
    rel.inputs().iter().for_each(|input| read |= input.outer_columns());
    // An engine computes the select list before it sorts, where PostgreSQL may stop early in an index.
    // It puts off a subquery in that list too, but not the left join that the subquery has become.
    let is_left_join =
        |rel: &Rel| matches!(rel.op(), Op::Join(join) if join.kind == JoinKind::Left);
    let is_eager = matches!(rel.op(), Op::Limit(_))
        && (can.unnests_subqueries || rel.inputs().iter().flat_map(Rel::inputs).any(is_left_join));
    let (mut inputs, mut layers) = (rel.inputs().to_vec(), Vec::new());
    for input in inputs.iter_mut().take(open) {
        if let Some(rows) = peel(input, &read, is_eager, &mut layers) {
            *input = rows;
        }
    }
    if layers.is_empty() {
        return rel;
    }
    let layered = layers.into_iter().fold(rel.with_inputs(inputs), |rows, layer| match layer {
        Layer::Columns(computed) => rows.extend(computed),
        Layer::Subquery(join) => join.with_inputs([rows, join.inputs()[1].clone()]),
    });
    layered.project(rel.columns().clone(), Vec::new())
}

fn is_subquery(rel: &Rel) -> bool {
    let (Op::Join(join) | Op::Apply(join), [_, right]) = rel.parts() else { return false };
    let is_one = || matches!(rel.op(), Op::Apply(_)) && right.facts().at_most_one_row();
    match join.kind {
        JoinKind::Single | JoinKind::Mark { .. } => true,
        JoinKind::Left => {
            is_one() || (rel.op().can_fail() && right.facts().matches_at_most_once(&join.on))
        }
        JoinKind::Inner => is_one() && join.on.is_empty() && right.facts().min_rows() > 0,
        _ => false,
    }
}

/// `rel` without the subqueries at its top that give none of `read`, if one of them can fail.
/// If the engine `is_eager`, the same goes for computed columns.
fn peel(rel: &Rel, read: &ColumnSet, is_eager: bool, layers: &mut Vec<Layer>) -> Option<Rel> {
    with_stack(|| match rel.parts() {
        (Op::Project(project), [input]) => {
            let (early, late): (Vec<_>, Vec<_>) =
                project.computed.iter().cloned().partition(|(id, _)| read.contains(*id));
            let read = read | &columns_of(early.iter().map(|(_, expr)| expr));
            let fails = is_eager && late.iter().any(|(_, expr)| expr.can_fail());
            let rows =
                peel(input, &read, is_eager, layers).or_else(|| fails.then(|| input.clone()))?;
            layers.push(Layer::Columns(late));
            Some(rows.extend(early))
        }
        (op, [left, right])
            if is_subquery(rel) && !(rel.columns() - left.columns()).intersects(read) =>
        {
            let fails = op.can_fail() || right.can_fail();
            let rows =
                peel(left, read, is_eager, layers).or_else(|| fails.then(|| left.clone()))?;
            layers.push(Layer::Subquery(rel.clone()));
            Some(rows)
        }
        _ => None,
    })
}
