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

use ordered_float::OrderedFloat;

use super::projected::Projected;
use super::two_steps::{Calls, TwoSteps, can_group_early};
use crate::ir::{Aggregate, AggregateCall, ColumnSet, Columns, Expr, JoinKind, Op, Rel};
use crate::rewriting::{InnerJoins, LowerBound};
use crate::{Rule, RuleContext, Trigger};

const NAME: &str = "aggregate-below-join";

pub(super) fn rule() -> Rule {
    Rule::new(NAME, [Trigger::Aggregate], |rel, context| {
        rewrite(rel, context);
    })
    .looking_into([Trigger::Join])
}

/// The input of an aggregate, cut where the early aggregate goes.
struct Halves {
    early: InnerJoins,
    late: InnerJoins,
    /// The kind of join between the two: `late` is the preserved side of a left join.
    kind: JoinKind,
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<()> {
    let (Op::Aggregate(aggregate), [input]) = rel.parts() else { return None };
    let input = Projected::of(input);
    let (Op::Join(join), [left, right]) = input.source.parts() else { return None };
    if rel.is_volatile() || context.came_from(NAME) || context.came_from(super::JOIN_ORDER) {
        return None;
    }
    let calls = Calls::of(aggregate, &input).filter(|it| !it.early_exprs().any(Expr::can_fail))?;
    let read_late = input.sources(&calls.late_columns(aggregate));
    let cuts = if join.kind == JoinKind::Left {
        calls.early.iter().all(|(_, call)| ignores_padding(call, right)).then_some(())?;
        let (early, late) = (
            InnerJoins::new(vec![right.clone()], Vec::new()),
            InnerJoins::new(vec![left.clone()], join.on.clone()),
        );
        vec![Halves { early, late, kind: JoinKind::Left }]
    } else {
        cuts(InnerJoins::of(input.source)?, &calls, &read_late, context)
    };
    for cut in cuts {
        let given = cut.early.inputs.iter().fold(ColumnSet::new(), |all, it| &all | it.columns());
        let keys = &(&read_late | &cut.late.reads()) & &given;
        if !keys.is_empty() && can_group_early(&keys, context.columns()) {
            let (joins, inputs, rel) =
                (input.source.clone(), cut.early.inputs.clone(), rel.clone());
            context.offer_later(
                LowerBound::Grouping {
                    joins,
                    inputs,
                    aggregate: Aggregate::new(keys.clone(), calls.early.clone()),
                },
                move |context| {
                    if let Some(alternative) = group_early(&rel, cut, keys, context.columns()) {
                        context.offer(alternative);
                    }
                },
            );
        }
    }
    Some(())
}

fn group_early(rel: &Rel, mut cut: Halves, keys: ColumnSet, columns: &mut Columns) -> Option<Rel> {
    let (Op::Aggregate(aggregate), [input]) = rel.parts() else { return None };
    let (input, early) = (Projected::of(input), cut.early.build()?);
    let calls = Calls::of(aggregate, &input).filter(|_| !early.facts().is_key(&keys))?;
    let late = calls.late_columns(aggregate);
    let steps = TwoSteps::new(aggregate, calls, columns)?;
    let parts = early.aggregate(Aggregate::new(keys, steps.partial.clone()));
    let joined = match cut.kind {
        JoinKind::Inner => cut.late.join_to(parts),
        kind => cut.late.inputs.pop()?.join(kind, parts, cut.late.conjuncts),
    };
    Some(steps.merge(input.restore(joined, &late)))
}

/// Whether the call reads only `padded`, and skips a row in which that is all NULL.
fn ignores_padding(call: &AggregateCall, padded: &Rel) -> bool {
    call.builtin().is_some()
        && call.columns().is_subset(padded.columns())
        && call.arguments.first().is_some_and(|value| value.is_null_on(padded.columns()))
}

/// Ever earlier cuts. Each puts off one more input that feeds no call and links no two others:
/// the one whose filter drops the least, since it does the least for the early aggregate.
fn cuts(
    mut early: InnerJoins,
    calls: &Calls,
    read_late: &ColumnSet,
    context: &mut RuleContext<'_, '_>,
) -> Vec<Halves> {
    early.inputs.sort_by_cached_key(|input| rank(input, context));
    let mut needed: ColumnSet =
        calls.early_exprs().flat_map(|expr| expr.columns().iter()).collect();
    if needed.is_empty() {
        let largest = early.inputs.iter().max_by_key(|input| OrderedFloat(context.rows(input)));
        needed = largest.map(|input| input.columns().clone()).unwrap_or_default();
    }
    let (mut cuts, mut late) = (Vec::new(), InnerJoins::default());
    while let Some(position) = early
        .inputs
        .iter()
        .rposition(|it| !it.columns().intersects(&needed) && is_pendant(it, &early))
    {
        let input = &early.inputs[position];
        // A join that gives no column and repeats no row is a filter, which belongs before.
        let on = || early.conjuncts_on(input).cloned().collect::<Vec<_>>();
        let is_filter = cuts.is_empty()
            && !input.columns().intersects(read_late)
            && input.facts().matches_at_most_once(&on());
        early.defer(position, &mut late);
        cuts.extend((!is_filter).then(|| Halves {
            early: early.clone(),
            late: late.clone(),
            kind: JoinKind::Inner,
        }));
    }
    cuts
}

/// The share of its rows that an input's filter keeps. The rest breaks ties, whatever the order of `FROM`.
fn rank(input: &Rel, context: &mut RuleContext<'_, '_>) -> impl Ord + use<> {
    let (rows, all) = match input.parts() {
        (Op::Filter(_), [all]) => (context.rows(input), all),
        _ => (context.rows(input), input),
    };
    let (share, alias) = match all.op() {
        Op::Scan(scan) => (rows / context.rows(all), Some(scan.alias.clone())),
        _ => (0.0, None),
    };
    (OrderedFloat(share), OrderedFloat(rows), alias)
}

/// Whether conjuncts link `input` to at most one other.
fn is_pendant(input: &Rel, joins: &InnerJoins) -> bool {
    let mut linked = ColumnSet::new();
    joins.conjuncts_on(input).for_each(|conjunct| linked |= conjunct.columns());
    joins
        .inputs
        .iter()
        .filter(|other| !other.ptr_eq(input) && other.columns().intersects(&linked))
        .count()
        <= 1
}
