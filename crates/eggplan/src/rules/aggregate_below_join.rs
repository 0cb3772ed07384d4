//! Groups the rows that an aggregate reads before they are joined to the rest.
//!
//! ```text
//! before: Aggregate[d.name; sum(f.x)](Join[f.k = d.k](f, d))
//! after:  Aggregate[d.name; sum(s)](Join[f.k = d.k](Aggregate[f.k; s := sum(f.x)](f), d))
//! ```
//!
//! Valid because the early aggregate groups by every column that is read later. The rows of one
//! early group thus find the same matches and land in the same final groups, where their partial
//! results are merged once for each match (Yan and Larson, 1995).
//!
//! Invalid without early grouping columns, since no rows would become one. Invalid for an argument
//! that can fail, since it would meet rows that the join drops. On the padded side of a left join,
//! a padded row must add nothing to any call, which rules out `count(*)`.

use super::inner_joins::InnerJoins;
use super::projected::Projected;
use super::two_steps::{Calls, TwoSteps, can_group_early};
use crate::ir::{Aggregate, AggregateCall, ColumnSet, Expr, JoinKind, Op, Rel};
use crate::{Rule, RuleContext, Trigger};

const NAME: &str = "aggregate-below-join";

/// With fewer rows than this, planning the joins again takes longer than it could save.
const MIN_ROWS: f64 = 5000.0;
/// The early aggregate must leave at most this share of the rows that the aggregate reads.
const MAX_GROUPS: f64 = 0.5;
/// An input whose filter keeps less than this share is worth joining before the early aggregate.
const SELECTIVE: f64 = 0.5;

pub(super) fn rule() -> Rule {
    Rule::on(NAME, Trigger::Aggregate, rewrite)
}

/// The input of an aggregate, cut where the early aggregate goes.
struct Cut<'a> {
    early: Rel,
    rest: Rest<'a>,
}

enum Rest<'a> {
    Inner(InnerJoins),
    /// The preserved side of a left join, and its condition.
    Preserved(&'a Rel, &'a [Expr]),
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
    let (Op::Aggregate(aggregate), [input]) = rel.parts() else { return None };
    let input = Projected::of(input);
    if !matches!(input.source.op(), Op::Join(_)) || rel.is_volatile() || context.came_from(NAME) {
        return None;
    }
    let rows = context.rows(input.source);
    if rows < MIN_ROWS {
        return None;
    }
    let calls = Calls::of(aggregate, &input)?;
    if calls.early_exprs().any(Expr::can_fail) {
        return None;
    }
    let late = calls.late_columns(aggregate);
    let read_late = input.sources(&late);
    let Cut { early, rest } = match input.source.parts() {
        (Op::Join(join), [left, right]) if join.kind == JoinKind::Left => {
            let ignores_padding = calls.early.iter().all(|(_, call)| ignores_padding(call, right));
            ignores_padding
                .then(|| Cut { early: right.clone(), rest: Rest::Preserved(left, &join.on) })?
        }
        _ => cut_inner_joins(InnerJoins::of(input.source)?, &calls, &read_late, context)?,
    };
    let read_by_joins = match &rest {
        Rest::Inner(joins) => joins.reads(),
        Rest::Preserved(_, on) => on.iter().flat_map(|on| on.columns().iter()).collect(),
    };
    let keys = &(&read_late | &read_by_joins) & early.columns();
    if keys.is_empty()
        || !can_group_early(&keys, context.columns())
        || context.estimator().groups(&early, &keys) > MAX_GROUPS * rows.min(context.rows(&early))
    {
        return None;
    }
    let steps = TwoSteps::new(aggregate, calls, context.columns())?;
    let parts = early.aggregate(Aggregate::new(keys, steps.partial.clone()));
    let joined = match rest {
        Rest::Inner(joins) => joins.join_to(parts),
        Rest::Preserved(left, on) => left.clone().join(JoinKind::Left, parts, on.to_vec()),
    };
    Some(steps.merge(input.restore(joined, &late)))
}

/// Whether the call reads only `padded`, and skips a row in which that is all NULL.
fn ignores_padding(call: &AggregateCall, padded: &Rel) -> bool {
    call.builtin().is_some()
        && call.columns().is_subset(padded.columns())
        && call.arguments.first().is_some_and(|value| value.is_null_on(padded.columns()))
}

/// Puts off each input that feeds no call, drops few rows and links no two others.
fn cut_inner_joins<'a>(
    mut joins: InnerJoins,
    calls: &Calls,
    read_late: &ColumnSet,
    context: &mut RuleContext<'_, '_>,
) -> Option<Cut<'a>> {
    let mut needed: ColumnSet =
        calls.early_exprs().flat_map(|expr| expr.columns().iter()).collect();
    if needed.is_empty() {
        let sized = joins.inputs.iter().map(|input| (context.rows(input), input));
        needed = sized.max_by(|a, b| a.0.total_cmp(&b.0))?.1.columns().clone();
    }
    let mut later = InnerJoins::none();
    while let Some(position) = joins.inputs.iter().position(|input| {
        !input.columns().intersects(&needed)
            && is_pendant(input, &joins)
            && !is_selective(input, context)
    }) {
        joins.defer(position, &mut later);
    }
    // A join that gives no column is as cheap before the aggregate, which then has fewer keys.
    let gives_columns = later.inputs.iter().any(|input| input.columns().intersects(read_late));
    let multiplies = |input: &Rel| {
        !input.facts().matches_at_most_once(&later.conjuncts_on(input).cloned().collect::<Vec<_>>())
    };
    (gives_columns || later.inputs.iter().any(multiplies)).then_some(())?;
    Some(Cut { early: joins.build()?, rest: Rest::Inner(later) })
}

/// Whether conjuncts link `input` to at most one other.
fn is_pendant(input: &Rel, joins: &InnerJoins) -> bool {
    let is_linked = |other: &&Rel| {
        !other.ptr_eq(input)
            && joins.conjuncts_on(input).any(|on| on.columns().intersects(other.columns()))
    };
    joins.inputs.iter().filter(is_linked).count() <= 1
}

fn is_selective(input: &Rel, context: &mut RuleContext<'_, '_>) -> bool {
    match input.parts() {
        (Op::Scan(_), _) => false,
        (Op::Filter(_), [all]) => context.rows(input) < SELECTIVE * context.rows(all),
        _ => true,
    }
}
