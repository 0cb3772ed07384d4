//! The aggregates that both sides know.

use std::sync::{Arc, LazyLock};

use datafusion::functions_aggregate::{average, bool_and_or, count, min_max, sum};
use datafusion::logical_expr::AggregateUDF;
use eggplan::ir::BuiltinAggregate;

static SHARED: LazyLock<[(BuiltinAggregate, Arc<AggregateUDF>); 7]> = LazyLock::new(|| {
    [
        (BuiltinAggregate::Count, count::count_udaf()),
        (BuiltinAggregate::Sum, sum::sum_udaf()),
        (BuiltinAggregate::Avg, average::avg_udaf()),
        (BuiltinAggregate::Min, min_max::min_udaf()),
        (BuiltinAggregate::Max, min_max::max_udaf()),
        (BuiltinAggregate::BoolAnd, bool_and_or::bool_and_udaf()),
        (BuiltinAggregate::BoolOr, bool_and_or::bool_or_udaf()),
    ]
});

/// eggplan's name for `function`. A user's function of the same name has none.
pub(crate) fn builtin_of(function: &Arc<AggregateUDF>) -> Option<BuiltinAggregate> {
    SHARED.iter().find(|(_, known)| known == function).map(|(builtin, _)| *builtin)
}

pub(crate) fn function_for(builtin: BuiltinAggregate) -> Option<Arc<AggregateUDF>> {
    SHARED.iter().find(|(known, _)| *known == builtin).map(|(_, function)| function.clone())
}
