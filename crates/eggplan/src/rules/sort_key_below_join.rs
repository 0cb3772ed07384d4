//! Computes an indexed expression at its table, so that the joins above can keep the index's order.
//!
//! ```text
//! before: Project[k = lower(a.title)](Join(a, b))
//! after:  Project[k](Join(Project[k = lower(a.title)](a), b))
//! ```
//!
//! Valid because the value depends only on the row of `a`. Invalid on the padded side of an outer
//! join, where `coalesce(title, '')` would become NULL. Invalid if it is volatile or can fail, unless
//! an index holds it for every row, which shows that it fails for none.

use crate::ir::{ColumnId, Expr, Index, JoinKind, Op, Project, Rel, Scan, with_stack};
use crate::{Rule, RuleContext, Trigger};

pub(super) fn rule() -> Rule {
    Rule::new("sort-key-below-join", [Trigger::Project], rewrite).looking_into([])
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) {
    let (Op::Project(project), [input]) = rel.parts() else { return };
    let (mut joins, mut moved) = (input.clone(), Vec::new());
    for (column, expr) in &project.computed {
        if expr.as_column().is_none()
            && !expr.columns().is_empty()
            && table(input).is_none()
            && let Some(lower) = computing(&joins, *column, expr)
        {
            joins = lower;
            moved.push(*column);
        }
    }
    if !moved.is_empty() {
        let mut above = project.clone();
        above.computed.retain(|(column, _)| !moved.contains(column));
        above.keep.extend(moved);
        // The normalizer would lift it again.
        context.offer_as_is(joins.project(above.keep, above.computed));
    }
}

/// `rel` with `column` too, which is computed at the one table that `expr` reads.
fn computing(rel: &Rel, column: ColumnId, expr: &Expr) -> Option<Rel> {
    expr.columns().is_subset(rel.columns()).then_some(())?;
    let below = |input| with_stack(|| computing(input, column, expr));
    match rel.parts() {
        _ if let Some(scan) = table(rel) => {
            is_indexed(expr, scan).then(|| rel.clone().extend(vec![(column, expr.clone())]))
        }
        (Op::Filter(_), [input]) => Some(rel.with_inputs([below(input)?])),
        (Op::Project(Project { keep, computed, .. }), [input]) => {
            let (lower, mut keep, mut computed) = (below(input)?, keep.clone(), computed.clone());
            if table(input).is_some() {
                computed.push((column, expr.clone()));
                return Some(input.clone().project(keep, computed));
            }
            keep.insert(column);
            Some(lower.project(keep, computed))
        }
        (Op::Join(join) | Op::Apply(join), [left, right]) if join.kind != JoinKind::Full => {
            let is_inner = join.kind == JoinKind::Inner && matches!(rel.op(), Op::Join(_));
            let inputs = match below(left) {
                Some(left) => [left, right.clone()],
                None => [left.clone(), is_inner.then(|| below(right))??],
            };
            Some(rel.with_inputs(inputs))
        }
        _ => None,
    }
}

/// The scan, if `rel` is one, perhaps under a filter.
fn table(rel: &Rel) -> Option<&Scan> {
    let rel = if let (Op::Filter(_), [input]) = rel.parts() { input } else { rel };
    if let Op::Scan(scan) = rel.op() { Some(scan) } else { None }
}

/// Whether some index may give the rows in the order of `expr`.
fn is_indexed(expr: &Expr, scan: &Scan) -> bool {
    let keys =
        scan.table.indexes.iter().flat_map(|index| index.keys.iter().map(move |key| (index, key)));
    let mut keys =
        keys.filter(|(index, key)| index.kind != Index::BTREE || key.expr.as_column().is_none());
    keys.any(|(index, key)| {
        let key = scan.localize(&key.expr);
        match expr.can_fail() {
            true => index.predicate.is_none() && key == *expr,
            false => key.columns() == expr.columns() && !expr.is_volatile(),
        }
    })
}
