//! Keeps from a large input the rows whose key the other side of a join cannot have.
//!
//! ```text
//! before: Join[p.k = g.k](Filter(p), Aggregate[g.k](g))
//! after:  Join[p.k = g.k](Filter(p), Aggregate[g.k](SemiJoin[p'.k = g.k](g, Filter(p'))))
//! ```
//!
//! `p'` is a second copy of a cheap part of the other side, which has every key that this side has.
//! Valid because the groups that it removes, whole, would have found no match. The same goes for
//! the right rows of a left, semi, anti, single or mark join, which then builds a small table.
//!
//! Invalid for a side whose unmatched rows are kept, and for a copy that may give other rows than
//! the original, as one with a limit or a volatile call may.

use super::inner_joins::InnerJoins;
use crate::ir::{ColumnId, ColumnSet, Expr, JoinKind, Op, Rel, with_stack};
use crate::{Method, Rule, RuleContext, Trigger};

const NAME: &str = "semi-join-reduction";

/// With fewer rows than this, planning the joins again takes longer than it could save.
const MIN_ROWS: f64 = 50_000.0;
/// The copy must have at most this share of the large input's keys.
const MAX_KEYS: f64 = 0.25;
/// The most operators in a copy.
const MAX_COPIED: usize = 12;

pub(super) fn rule() -> Rule {
    Rule::on(NAME, Trigger::Join, rewrite)
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
    let (Op::Join(join), [left, right]) = rel.parts() else { return None };
    match join.kind {
        JoinKind::Full => None,
        JoinKind::Inner => {
            let is_inner = |rel: &Rel| matches!(rel.op(), Op::Join(j) if j.kind == JoinKind::Inner);
            if context.parent().is_some_and(is_inner) || !joins_aggregate(rel) {
                return None;
            }
            let mut joins = InnerJoins::of(rel)?;
            let mut changed = false;
            for position in 0..joins.inputs.len() {
                let input = &joins.inputs[position];
                if let Some(reduced) = is_grouped(input)
                    .then(|| reduce(input, rel, &equalities(rel, input), context))
                    .flatten()
                {
                    (joins.inputs[position], changed) = (reduced, true);
                }
            }
            joins.build().filter(|_| changed)
        }
        _ => {
            let builds_left = context.engine().has(match join.kind {
                JoinKind::Left => Method::RightHashJoin,
                _ => Method::RightSemiHashJoin,
            });
            if builds_left && !is_grouped(right) {
                return None;
            }
            let sides = |(a, b)| [(a, b), (b, a)];
            let pairs = join.on.iter().filter_map(Expr::as_column_equality).flat_map(sides);
            let pairs = pairs.filter(|(key, other)| {
                right.columns().contains(*key) && left.columns().contains(*other)
            });
            let pairs: Vec<_> =
                pairs.map(|(key, other)| (key, left.facts().equal_to(other))).collect();
            Some(rel.with_inputs([left.clone(), reduce(right, left, &pairs, context)?]))
        }
    }
}

fn joins_aggregate(mut rel: &Rel) -> bool {
    while let (Op::Join(_), [left, right]) = rel.parts() {
        if with_stack(|| joins_aggregate(right)) {
            return true;
        }
        rel = left;
    }
    is_grouped(rel)
}

fn is_grouped(rel: &Rel) -> bool {
    matches!(below_rowwise(rel).op(), Op::Aggregate(aggregate) if !aggregate.group.is_empty())
}

fn below_rowwise(mut rel: &Rel) -> &Rel {
    while let (Op::Filter(_) | Op::Project(_), [input]) = rel.parts() {
        rel = input;
    }
    rel
}

/// Each column of `input`, with the columns outside it that it equals in every row of `joined`.
fn equalities(joined: &Rel, input: &Rel) -> Vec<(ColumnId, ColumnSet)> {
    let facts = joined.facts();
    let present = input.columns().iter().filter(|key| facts.not_null().contains(*key));
    let pairs = present.map(|key| (key, &facts.equal_to(key) - input.columns()));
    pairs.filter(|(_, others)| !others.is_empty()).collect()
}

/// `large` without the rows in which some key has a value that its equals in `other` never have.
fn reduce(
    large: &Rel,
    other: &Rel,
    pairs: &[(ColumnId, ColumnSet)],
    context: &mut RuleContext<'_, '_>,
) -> Option<Rel> {
    let (rows, keys) = match below_rowwise(large).parts() {
        (Op::Aggregate(aggregate), [rows]) if aggregate.sets.is_empty() => (rows, &aggregate.group),
        _ => (large, large.columns()),
    };
    let size = context.rows(rows);
    if size < MIN_ROWS || large.is_volatile() || context.came_from(NAME) {
        return None;
    }
    let mut best: Option<(f64, ColumnId, &Rel, ColumnId)> = None;
    for (key, equals) in pairs.iter().filter(|(key, _)| keys.contains(*key)) {
        let all = context.estimator().groups(rows, &ColumnSet::of(*key));
        for (source, column) in sources(other, equals) {
            if source.columns().intersects(large.columns()) || !is_cheap_copy(source, size, context)
            {
                continue;
            }
            let share = context.estimator().groups(source, &ColumnSet::of(column)) / all;
            // A larger copy must earn its cost.
            if share < best.map_or(MAX_KEYS, |(least, ..)| least * MAX_KEYS) {
                best = Some((share, *key, source, column));
            }
        }
    }
    let (_, key, source, column) = best?;
    let (copy, renaming) = source.duplicate(context.columns());
    let columns = context.columns();
    let on = vec![columns.expr(key).equals(columns.expr(renaming.column(column)))];
    Some(replace(large, rows, &rows.clone().join(JoinKind::Semi, copy, on)))
}

/// The parts of `rel` that give one of `columns`, with all its values, the smallest parts first.
fn sources<'a>(rel: &'a Rel, columns: &ColumnSet) -> Vec<(&'a Rel, ColumnId)> {
    let (mut found, mut pending) = (Vec::new(), vec![rel]);
    while let Some(rel) = pending.pop() {
        if let Some(column) = (rel.columns() & columns).first() {
            found.push((rel, column));
            if matches!(rel.op(), Op::Join(_) | Op::Project(_) | Op::Filter(_)) {
                pending.extend(rel.inputs());
            }
        }
    }
    found.sort_by_key(|(rel, _)| rel.size());
    found
}

/// Whether a copy gives the same rows, and reads well under `limit` of them.
fn is_cheap_copy(source: &Rel, limit: f64, context: &mut RuleContext<'_, '_>) -> bool {
    if source.size() > MAX_COPIED
        || source.is_volatile()
        || source.can_fail()
        || !source.outer_columns().is_empty()
    {
        return false;
    }
    let mut read = 0.0;
    for part in source.walk() {
        match part.op() {
            Op::Scan(_) => read += context.rows(part),
            Op::Filter(_) | Op::Project(_) | Op::Join(_) | Op::Values(_) => {}
            _ => return false,
        }
    }
    read < 0.5 * limit
}

fn replace(rel: &Rel, old: &Rel, new: &Rel) -> Rel {
    if rel.ptr_eq(old) { new.clone() } else { rel.map_inputs(|input| replace(input, old, new)) }
}
