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
    Rel, SortKey, Table, with_stack,
};
use crate::normalize::drops_rows;
use crate::{Rule, RuleContext, Trigger};

pub(super) fn rule() -> Rule {
    Rule::on("min-max-to-limit", Trigger::Aggregate, rewrite)
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
    let (Op::Aggregate(aggregate), [input]) = rel.parts() else { return None };
    if !aggregate.is_scalar() || rel.is_volatile() {
        return None;
    }
    let can_probe = |call| extreme_of(call).is_some_and(|it| may_be_ordered(input, it, context));
    // With one row there is nothing to save, which keeps the rule off its own output.
    if !aggregate.calls.iter().all(|(_, call)| can_probe(call)) || input.facts().at_most_one_row() {
        return None;
    }
    let can_fail = |expr| context.normalizer.can_fail(expr);
    if aggregate
        .calls
        .iter()
        .any(|(_, call)| call.exprs().any(can_fail) && (call.filter.is_some() || drops_rows(input)))
    {
        return None;
    }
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

/// Whether something could give the rows of `rel` in the order of `value` without sorting them.
/// If not, the rewrite can only lose, and would multiply the work of planning a large join.
fn may_be_ordered(rel: &Rel, value: &Expr, context: &RuleContext<'_, '_>) -> bool {
    let below = |input: &Rel, value: &Expr| with_stack(|| may_be_ordered(input, value, context));
    match rel.parts() {
        (Op::Scan(scan), _) => {
            let positions = value.columns().iter().filter_map(|column| scan.position(column));
            is_ordered_by(&scan.table, &positions.map(ColumnId::new).collect())
                || context.optimizer.has_ordered_view_of(&scan.table.name)
        }
        (Op::Project(project), [input]) => {
            below(input, &value.substitute(|column| project.definition(column).cloned()))
        }
        (Op::SetOp(set), inputs) if set.is_union_all() => {
            inputs.iter().zip(&set.inputs).any(|(input, behind)| {
                let position = |column| set.columns.iter().position(|&id| id == column);
                below(input, &value.rename(|id| position(id).and_then(|at| behind.get(at)).map_or(id, |id| *id)))
            })
        }
        // An operator of the embedder's own may give any order, and so may a view of an aggregate.
        (Op::Extension(_), _) => true,
        (Op::Aggregate(_), _) if !value.columns().intersects(&rel.op().reads()) => {
            rel.walk().any(|it| matches!(it.op(), Op::Scan(scan) if context.optimizer.has_ordered_view_of(&scan.table.name)))
        }
        (_, inputs) => {
            let has_value = |input: &&Rel| value.columns().intersects(input.columns());
            inputs.iter().filter(has_value).any(|input| below(input, value))
        }
    }
}

/// A remote source counts too: it may take a sort and a limit where it takes no aggregate.
fn is_ordered_by(table: &Table, positions: &ColumnSet) -> bool {
    let mut keys = table.indexes.iter().flat_map(|index| &index.keys);
    keys.any(|key| key.expr.columns() == positions)
        || table.order.iter().any(|key| positions.contains(key.column))
        || table
            .partitioning
            .as_ref()
            .is_some_and(|it| positions.contains(ColumnId::new(it.column)))
        || table.source.is_some()
}
