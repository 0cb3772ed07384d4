//! Keeps from a large input the rows whose key the other side of a join cannot have.
//!
//! ```text
//! before: Join[p.k = g.k](Filter(p), Aggregate[g.k](g))
//! after:  Join[p.k = g.k](Filter(p), Aggregate[g.k](SemiJoin[p'.k = g.k](g, Filter(p'))))
//! ```
//!
//! `p'` is a second copy of a part of the other side, which has every key that this side has.
//! Valid because the groups that it removes, whole, would have found no match. The same goes for
//! the right rows of a left, semi, anti, single or mark join, which then builds a small table.
//!
//! Invalid for a side whose unmatched rows are kept, and for a copy that may give other rows than
//! the original, as one with a limit or a volatile call may.

use crate::ir::{ColumnId, ColumnSet, Expr, JoinKind, Op, Rel, with_stack};
use crate::rewriting::{InnerJoins, LowerBound};
use crate::{Method, Rule, RuleContext, Trigger};

const NAME: &str = "semi-join-reduction";

/// Where these rules group an input, they also offer to join it to the other side first.
const SETTLED_BY: [&str; 4] =
    [NAME, "aggregate-below-join", "semi-join-to-inner", super::JOIN_ORDER];

pub(super) fn rule() -> Rule {
    Rule::new(NAME, [Trigger::Join], rewrite).looking_into([])
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) {
    let (Op::Join(join), [left, right]) = rel.parts() else { return };
    if join.kind == JoinKind::Full || SETTLED_BY.iter().any(|rule| context.came_from(rule)) {
        return;
    }
    if join.kind == JoinKind::Inner {
        let is_top = !context.parent().is_some_and(is_inner) && joins_aggregate(rel);
        let inputs =
            is_top.then(|| InnerJoins::of(rel)).flatten().into_iter().flat_map(|it| it.inputs);
        for input in inputs.filter(is_grouped) {
            reduce(rel, &input, rel, &equalities(rel, &input), context);
        }
        return;
    }
    // A join that builds on its left input drops the other's rows as soon as a reduction would.
    let builds_left = context.engine().has(match join.kind {
        JoinKind::Left => Method::RightHashJoin,
        _ => Method::RightSemiHashJoin,
    });
    if !builds_left || is_grouped(right) {
        let pairs =
            join.on.iter().filter_map(Expr::as_column_equality).flat_map(|(a, b)| [(a, b), (b, a)]);
        let pairs = pairs.filter(|(key, other)| {
            right.columns().contains(*key) && left.columns().contains(*other)
        });
        let pairs: Vec<_> = pairs.map(|(key, other)| (key, left.facts().equal_to(other))).collect();
        reduce(rel, right, left, &pairs, context);
    }
}

pub(super) fn is_inner(rel: &Rel) -> bool {
    matches!(rel.op(), Op::Join(join) if join.kind == JoinKind::Inner)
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

/// Offers `rel` without the rows of `large` in which some key has a value that its equals in `other`
/// never have.
fn reduce(
    rel: &Rel,
    large: &Rel,
    other: &Rel,
    pairs: &[(ColumnId, ColumnSet)],
    context: &mut RuleContext<'_, '_>,
) {
    let (rows, keys) = match below_rowwise(large).parts() {
        (Op::Aggregate(aggregate), [rows]) if aggregate.sets.is_empty() => (rows, &aggregate.group),
        _ => (large, large.columns()),
    };
    for &(key, ref equals) in
        pairs.iter().filter(|(key, _)| keys.contains(*key) && !large.is_volatile())
    {
        let (all, mut least) = (context.groups(rows, &ColumnSet::of(key)), 1.0);
        for (source, column) in sources(other, equals) {
            if source.columns().intersects(large.columns()) || !can_copy(source) {
                continue;
            }
            // A larger copy is of use only if it has fewer keys.
            let share = context.groups(source, &ColumnSet::of(column)) / all;
            if share >= least {
                continue;
            }
            least = share;
            let (rel, rows, source) = (rel.clone(), rows.clone(), source.clone());
            context.offer_later(
                LowerBound::Reduction { source: source.clone(), share },
                move |context| {
                    let (copy, renaming) = source.duplicate(context.columns());
                    let columns = context.columns();
                    let on = vec![columns.expr(key).equals(columns.expr(renaming.column(column)))];
                    context.offer(replace(
                        &rel,
                        &rows,
                        &rows.clone().join(JoinKind::Semi, copy, on),
                    ));
                },
            );
        }
    }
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

/// Whether a copy gives the same rows, wherever it runs.
fn can_copy(source: &Rel) -> bool {
    let is_plain = |part: &Rel| {
        matches!(
            part.op(),
            Op::Scan(_) | Op::Filter(_) | Op::Project(_) | Op::Join(_) | Op::Values(_)
        )
    };
    !source.is_volatile()
        && !source.can_fail()
        && source.outer_columns().is_empty()
        && source.walk().all(is_plain)
}

/// `rel` with `new` in the place of its part `old`.
pub(super) fn replace(rel: &Rel, old: &Rel, new: &Rel) -> Rel {
    if rel.ptr_eq(old) { new.clone() } else { rel.map_inputs(|input| replace(input, old, new)) }
}
