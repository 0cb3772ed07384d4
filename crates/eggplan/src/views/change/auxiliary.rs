//! What an engine can store so that changes are quick to apply.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::definition::{Definition, Grouped};
use super::draft::Draft;
use super::groups::{canonical, count_behind};
use crate::Engine;
use crate::ir::BuiltinAggregate::{Avg, Count, Max, Min, Sum};
use crate::ir::{AggregateCall, DataType, MaterializedView, Name, Output, TableName};

/// The positions of the stored columns by which a change finds the rows that it touches, for an
/// index. They are the group keys, or else all columns that can be compared.
pub fn lookup_columns(view: &MaterializedView) -> Vec<usize> {
    let definition = Definition::of(view);
    definition.keys().iter().filter_map(|key| definition.position(key)).sorted().collect()
}

/// A view with the same groups as `view`, and all that they need to take a change without reading
/// the tables again, if `view` lacks some of that.
///
/// For `SELECT item, avg(price) FROM sales GROUP BY item HAVING max(price) > 9` it has every item,
/// the average and the maximum, and the sum and count of the prices. Store and register it like any
/// other view, and maintain it first. The plans for `view` then read it in place of the tables.
pub fn auxiliary_view(
    view: &MaterializedView,
    name: impl Into<TableName>,
) -> Option<MaterializedView> {
    let definition = Definition::of(view);
    definition.check().ok()?;
    let grouped = definition.top_aggregate()?;
    let missing = missing_calls(&definition, &grouped)?;
    let mut aggregate = grouped.aggregate.clone();
    let mut columns =
        aggregate.group.iter().chain(aggregate.calls.iter().map(|it| it.0)).collect_vec();
    let is_whole =
        !grouped.has_having() && columns.iter().all(|it| grouped.output_of(*it).is_some());
    if is_whole && missing.is_empty() {
        return None;
    }
    let mut draft = Draft::new(&definition, &Engine::default());
    for call in missing {
        let column = draft.columns.add(call.function.name(), call.data_type.clone());
        aggregate.calls.push((column, call));
        columns.push(column);
    }
    let mut taken = BTreeSet::new();
    let output = |column| {
        let stored = grouped.output_of(column).and_then(|it| definition.position(it));
        let stored = stored.and_then(|at| view.table.columns.get(at));
        let name = stored.map_or(draft.columns.get(column).name, |it| &it.name);
        Output::new(unique(name, &mut taken), column)
    };
    let outputs = columns.into_iter().map(output).collect();
    let query = draft.finish(grouped.input.clone().aggregate(aggregate), outputs);
    Some(MaterializedView::new(name, query))
}

/// The counts and sums to add, unless some call is computed again whatever is stored.
fn missing_calls(definition: &Definition<'_>, grouped: &Grouped<'_>) -> Option<Vec<AggregateCall>> {
    let calls = || grouped.aggregate.calls.iter().map(|(_, call)| call);
    let mut wanted = Vec::new();
    for call in calls() {
        let sum = match call.builtin() {
            Some(Avg) if !call.distinct => sum_behind(call)?,
            Some(Sum) => call.clone(),
            _ if call.rolls_up() => continue,
            _ => return None,
        };
        (sum.rolls_up() && definition.identity.is_exact_sum(&sum)).then_some(())?;
        wanted.extend([count_behind(&sum), sum]);
    }
    // A group that has an extreme has a row.
    if !grouped.aggregate.is_scalar() && !calls().any(|it| matches!(it.builtin(), Some(Min | Max)))
    {
        wanted.push(Count.function().call(Vec::new()));
    }
    let mut known: BTreeSet<_> = calls().map(|call| canonical(call, grouped.input)).collect();
    wanted.retain(|call| known.insert(canonical(call, grouped.input)));
    Some(wanted)
}

fn sum_behind(average: &AggregateCall) -> Option<AggregateCall> {
    let term = average.arguments.first()?;
    let mut sum = Sum.of(term.clone());
    sum.filter.clone_from(&average.filter);
    // An engine that averages integers in floats may have no wider exact type.
    if average.data_type.is_float() && term.data_type().is_integer() {
        sum.data_type = DataType::Int64;
    }
    Some(sum)
}

/// `name`, with a number if it is taken. Some engines ignore case.
fn unique(name: &str, taken: &mut BTreeSet<String>) -> Name {
    let (mut free, mut number) = (name.to_owned(), 1);
    while !taken.insert(free.to_lowercase()) {
        number += 1;
        free = format!("{name}_{number}");
    }
    free.into()
}
