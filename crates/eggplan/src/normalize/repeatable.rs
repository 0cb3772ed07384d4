//! Whether two copies of a plan are sure to give the same rows.

use crate::ir::{
    AggregateFunction, BuiltinAggregate, ColumnSet, DataType, FrameUnit, Op, Rel, SortKey,
    WindowCall, WindowFunction,
};

/// False if the plan is volatile, or its result depends on the order in which rows arrive.
pub fn is_repeatable(rel: &Rel) -> bool {
    !rel.is_volatile() && rel.walk().all(leaves_no_choice)
}

fn leaves_no_choice(rel: &Rel) -> bool {
    let has_no_ties = |input: &Rel, mut keys: ColumnSet, order: &[SortKey]| {
        keys.extend(order.iter().map(|key| key.column));
        input.columns().is_subset(&input.facts().determined_by(&keys))
    };
    match rel.parts() {
        (Op::Limit(limit), [input]) => {
            limit.is_fence() || has_no_ties(input, ColumnSet::new(), &limit.order)
        }
        (Op::Window(window), [input]) => {
            window.calls.iter().all(|(_, call)| treats_peers_alike(call))
                || has_no_ties(input, window.partition.clone(), &window.order)
        }
        (Op::Aggregate(aggregate), _) => {
            !aggregate.partial
                && aggregate
                    .calls
                    .iter()
                    .all(|(_, call)| ignores_order(&call.function, &call.data_type))
        }
        _ => true,
    }
}

fn treats_peers_alike(call: &WindowCall) -> bool {
    use WindowFunction::*;
    match &call.function {
        Rank | DenseRank | PercentRank | CumeDist => true,
        Aggregate(function) => {
            call.frame.unit != FrameUnit::Rows && ignores_order(function, &call.data_type)
        }
        _ => false,
    }
}

/// Floating-point sums round differently in another order, so `total = max(total)` may find no row.
fn ignores_order(function: &AggregateFunction, result: &DataType) -> bool {
    use BuiltinAggregate::*;
    match function.builtin() {
        Some(StringAgg | AnyValue) => false,
        Some(Min | Max) => true,
        // One that merges the results of parts takes them in any order. `array_agg` does not.
        None => function.rollup().is_some(),
        Some(_) => !result.is_float(),
    }
}
