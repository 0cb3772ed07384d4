//! Runs a subquery once for all outer rows, after Neumann and Kemper, "Unnesting Arbitrary
//! Queries" (BTW 2015).
//!
//! ```text
//! before: Apply[kind, on](left, right(x))
//! after:  Join[kind, on AND x IS NOT DISTINCT FROM x'](left, unnested)
//! ```
//!
//! For each value that `x` takes in `left`, `unnested` holds the rows of `right(x)`, tagged with
//! that value as `x'`. So every left row meets the rows that it met before, and each kind of join
//! keeps its meaning, the NULLs of `NOT IN` and the error for a second row included.
//!
//! The tags come from a column that the subquery equates with `x`, or from a join with the
//! distinct values of `x`, the domain. The first reads less, and the second skips the values that
//! no left row has, so cost decides between them and the Apply.
//!
//! Invalid if `right` is volatile, or can tell apart values of `x` that compare equal. Invalid if it
//! could fail on rows that the correlation, a `CASE` or a limit kept from it. Invalid for rows
//! that are written or locked, for which an engine runs the subquery again if one has just changed.

mod domain;
mod total;
mod unnest;

use domain::Domain;
use total::Total;
use unnest::{Tags, Unnester};

use super::correlate;
use crate::ir::{ColumnSet, DataType, ExprKind, Facts, Join, Op, Rel};
use crate::rewriting::{inspected_columns, respects_equality_of};
use crate::{Method, Rule, RuleContext, Trigger};

const NAME: &str = "decorrelate";

pub(super) fn rule() -> Rule {
    Rule::new(NAME, [Trigger::Apply], rewrite).looking_into([])
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) {
    let (Op::Apply(join), [left, right]) = rel.parts() else { return };
    let outer = right.outer_columns() & left.columns();
    if left.is_pinned() || right.is_volatile() || tells_equal_values_apart(right, &outer, context) {
        return;
    }
    if context.came_from(correlate::NAME) || is_cheap_where_read(right, &outer, context) {
        return;
    }
    // What is computed from a total is still computed for each left row that is read.
    let rows = Total::of(right).map_or(right, |total| total.aggregate);
    let failing: Vec<_> = rows.walk().filter(|part| fails_on_some_rows(part)).collect();
    // An aggregate must run for no other values than before. Anything else an engine could move.
    let exact = !failing.is_empty();
    if !failing.iter().all(|part| matches!(part.op(), Op::Aggregate(_)))
        || (exact && context.normalizer().is_lazy(rows))
    {
        return;
    }
    let substituted = !exact
        && !inspects(right, &outer)
        && offer(join, [left, right], &outer, Tags::Equated, context);
    if substituted && context.came_from(NAME) {
        return;
    }
    if let Some(domain) = Domain::of(left, &outer, exact, context) {
        offer(join, [left, right], &outer, Tags::Joined(&domain), context);
    }
}

fn offer(
    join: &Join,
    [left, right]: [&Rel; 2],
    outer: &ColumnSet,
    tags: Tags<'_>,
    context: &mut RuleContext<'_, '_>,
) -> bool {
    let mut unnester = Unnester { subquery: right, outer, tags, columns: context.columns() };
    let joined = unnester.join_back(join, left.clone(), &outer.iter().collect::<Vec<_>>(), right);
    joined.map(|joined| context.offer(joined)).is_some()
}

/// Whether it searches an index, and only for the rows that reach it in a `CASE` or an `OR`. No cost
/// shows how few those are, and as a join it would run for all.
fn is_cheap_where_read(right: &Rel, outer: &ColumnSet, context: &mut RuleContext<'_, '_>) -> bool {
    let engine = context.engine();
    if !engine.has_lazy_subqueries()
        || !engine.has(Method::Apply)
        || !context.normalizer().is_conditional(right)
    {
        return false;
    }
    let filters = right.walk().filter_map(|part| {
        if let Op::Filter(conjuncts) = part.op() { Some(conjuncts) } else { None }
    });
    let pairs = filters.flatten().filter_map(|conjunct| conjunct.as_column_equality());
    pairs
        .flat_map(|(a, b)| [(a, b), (b, a)])
        .any(|(value, key)| outer.contains(value) && correlate::leads_index(key, context.columns()))
}

/// Whether the top operator can fail, other than by the second row of an uncorrelated subquery.
fn fails_on_some_rows(rel: &Rel) -> bool {
    let is_uncorrelated = matches!(rel.parts(), (Op::Join(join), [_, right])
        if join.exprs().next().is_none() && right.outer_columns().is_empty());
    !is_uncorrelated && rel.op().can_fail()
}

/// Whether an outer column reaches a function that eggplan does not know, which may tell it from an
/// equal one, as `pg_typeof` does.
fn inspects(right: &Rel, outer: &ColumnSet) -> bool {
    let mut found = false;
    for part in right.walk().filter(|part| part.outer_columns().intersects(outer)) {
        part.op().for_each_expr(|expr| found |= inspected_columns(expr).intersects(outer));
    }
    found
}

/// Whether one run of the subquery could not serve both `'a'` and `'A'`, or `1.0` and `1.00`.
fn tells_equal_values_apart(
    right: &Rel,
    outer: &ColumnSet,
    context: &mut RuleContext<'_, '_>,
) -> bool {
    let columns = context.columns();
    let is_loose = |column: &_| !columns.get(*column).data_type.equal_means_identical();
    let loose: ColumnSet = outer.iter().filter(is_loose).collect();
    // A type of the engine's own has an equality only if the subquery compares it with its like.
    let is_foreign = |column: &_| matches!(columns.get(*column).data_type, DataType::Other(_));
    let (mut tells, mut uncompared) =
        (false, loose.iter().filter(is_foreign).collect::<ColumnSet>());
    for part in right.walk().filter(|part| part.outer_columns().intersects(&loose)) {
        part.op().for_each_expr(|expr| {
            tells |= !respects_equality_of(expr, &loose);
            if let ExprKind::Compare(_, a, b) = expr.kind()
                && Facts::compare_alike(a.data_type(), b.data_type())
            {
                uncompared =
                    &uncompared - &[a, b].iter().filter_map(|side| side.as_column()).collect();
            }
        });
    }
    tells || !uncompared.is_empty()
}
