//! Answers `MIN` and `MAX` from one row each, which an index can often find without a scan.
//!
//! ```text
//! before: Aggregate[min(x), max(y)](input)
//! after:  Aggregate[min(x)](Limit[1, x ASC](Filter[x IS NOT NULL](input)))
//!         joined to the same for max(y), which sorts descending
//! ```
//!
//! Valid because `MIN` skips NULLs and the least remaining value sorts first. Each aggregate stays:
//! an empty input must still give one row, holding NULL. Invalid with `GROUP BY` or any other
//! aggregate, since those need the rows that the limit drops. Invalid if `x` can fail and the input
//! has a filter, since an engine may test the new one first.

use crate::ir::{
    Aggregate, AggregateCall, BuiltinAggregate, ColumnId, ColumnSet, Expr, JoinKind, Limit, Op,
    Rel, SortKey,
};
use crate::rewriting::{LowerBound, drops_rows};
use crate::{Rule, RuleContext, Trigger};

pub(super) fn rule() -> Rule {
    Rule::new("min-max-to-limit", [Trigger::Aggregate], rewrite).looking_into([])
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) {
    let (Op::Aggregate(aggregate), [input]) = rel.parts() else { return };
    let calls = || aggregate.calls.iter().map(|(_, call)| call);
    // With one row there is nothing to save, which keeps the rule off its own output.
    if !aggregate.is_scalar()
        || !calls().all(|call| extreme_of(call).is_some())
        || rel.is_volatile()
        || input.facts().at_most_one_row()
    {
        return;
    }
    let can_fail = |expr| context.normalizer().can_fail(expr);
    if calls()
        .any(|call| call.exprs().any(can_fail) && (call.filter.is_some() || drops_rows(input)))
    {
        return;
    }
    let values =
        calls().filter(|call| call.filter.is_none()).filter_map(extreme_of).cloned().collect();
    let (aggregate, input) = (aggregate.clone(), input.clone());
    context.offer_later(LowerBound::FirstRows { input: input.clone(), values }, move |context| {
        if let Some(probes) = probes(&aggregate, &input, context) {
            context.offer(probes);
        }
    });
}

fn probes(aggregate: &Aggregate, input: &Rel, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
    let mut probes = Vec::new();
    for (column, call) in &aggregate.calls {
        probes.push(if probes.is_empty() {
            probe(input.clone(), *column, call, context)?
        } else {
            let (copy, renaming) = input.duplicate(context.columns());
            probe(copy, *column, &call.map_exprs(|expr| renaming.expr(expr)), context)?
        });
    }
    probes.into_iter().reduce(|all, probe| all.join(JoinKind::Inner, probe, vec![]))
}

/// The argument of a `MIN` or `MAX`. `DISTINCT` makes no difference to either.
fn extreme_of(call: &AggregateCall) -> Option<&Expr> {
    match (call.builtin()?, call.arguments.as_slice()) {
        (BuiltinAggregate::Min | BuiltinAggregate::Max, [argument]) => Some(argument),
        _ => None,
    }
}

/// `call` over the one row of `input` that holds its answer.
fn probe(
    input: Rel,
    column: ColumnId,
    call: &AggregateCall,
    context: &mut RuleContext<'_, '_>,
) -> Option<Rel> {
    let argument = extreme_of(call)?;
    let rows = input.filter(call.filter.iter().cloned().collect());
    let (key, rows) = match argument.as_column() {
        Some(key) if rows.columns().contains(key) => (key, rows),
        _ => {
            let key = context.columns().add("value", argument.data_type().clone());
            (key, rows.extend(vec![(key, argument.clone())]))
        }
    };
    let value = context.columns().expr(key);
    let is_max = call.builtin() == Some(BuiltinAggregate::Max);
    let best_first = if is_max { SortKey::desc(key) } else { SortKey::asc(key) };
    let first =
        rows.filter(vec![value.clone().is_not_null()]).limit(Limit::first(1, vec![best_first]));
    Some(first.aggregate(Aggregate::new(
        ColumnSet::new(),
        vec![(column, call.function.call(vec![value]))],
    )))
}
