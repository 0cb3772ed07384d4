//! An aggregate in two steps: one over parts of each group, and one that merges the parts.

use super::projected::Projected;
use crate::ir::{
    Aggregate, AggregateCall, BuiltinAggregate, ColumnId, ColumnSet, Columns, DataType, Expr, Rel,
};

/// Whether the call can be worked out from its results for parts of a group.
pub(super) fn splits(call: &AggregateCall) -> bool {
    let is_mean = call.builtin() == Some(BuiltinAggregate::Avg) && call.data_type.is_number();
    call.rolls_up() || (is_mean && !call.distinct && call.order.is_empty())
}

/// An aggregate's calls over the source of its input, sorted by the step that sees their rows.
pub(super) struct Calls {
    /// The calls to split.
    pub early: Vec<(ColumnId, AggregateCall)>,
    /// The calls that stay whole in the second step, as they do not count rows.
    pub late: Vec<(ColumnId, AggregateCall)>,
}

impl Calls {
    /// `None` if some call can neither be split nor do without duplicates.
    pub(super) fn of(aggregate: &Aggregate, input: &Projected<'_>) -> Option<Self> {
        let mut calls = Self { early: Vec::new(), late: Vec::new() };
        for (column, call) in &aggregate.calls {
            if call.builtin() == Some(BuiltinAggregate::Grouping) {
                calls.late.push((*column, call.clone()));
            } else if splits(call) {
                calls.early.push((*column, call.map_exprs(|expr| input.expand(expr))));
            } else if call.ignores_duplicates() {
                calls.late.push((*column, call.clone()));
            } else {
                return None;
            }
        }
        Some(calls)
    }

    /// The expressions of the first step.
    pub(super) fn early_exprs(&self) -> impl Iterator<Item = &Expr> {
        self.early.iter().flat_map(|(_, call)| call.exprs())
    }

    /// The source's columns by which to group parts of the input, any of which may be empty.
    pub(super) fn keys_of_parts(
        &self,
        aggregate: &Aggregate,
        input: &Projected<'_>,
        columns: &Columns,
    ) -> Option<ColumnSet> {
        let keys = input.sources(&self.late_columns(aggregate));
        let takes_empty_parts = aggregate.is_scalar() && self.late.is_empty();
        ((takes_empty_parts || !keys.is_empty()) && can_group_early(&keys, columns)).then_some(keys)
    }

    /// The columns that the second step reads, apart from the results of the first.
    pub(super) fn late_columns(&self, aggregate: &Aggregate) -> ColumnSet {
        self.late.iter().fold(aggregate.group.clone(), |read, (_, call)| &read | &call.columns())
    }
}

/// The calls of both steps.
pub(super) struct TwoSteps {
    /// The calls of the first step.
    pub partial: Vec<(ColumnId, AggregateCall)>,
    merging: Aggregate,
    /// The results that are not simply a call of the second step.
    finished: Vec<(ColumnId, Expr)>,
}

impl TwoSteps {
    pub(super) fn new(aggregate: &Aggregate, calls: Calls, columns: &mut Columns) -> Option<Self> {
        let mut merging = aggregate.clone();
        merging.calls = calls.late;
        let mut steps = Self { partial: Vec::new(), merging, finished: Vec::new() };
        for (column, call) in calls.early {
            let result = match call.builtin() {
                Some(BuiltinAggregate::Avg) => steps.mean(&call, columns)?,
                _ => steps.merged(call.clone(), columns)?,
            };
            steps.finished.push((column, result.cast(call.data_type)));
        }
        Some(steps)
    }

    /// Adds a call to both steps, and gives its result.
    fn merged(&mut self, call: AggregateCall, columns: &mut Columns) -> Option<Expr> {
        let mut add = |calls: &mut Vec<(ColumnId, AggregateCall)>, call: AggregateCall| {
            let known = calls.iter().find(|(_, other)| *other == call).map(|(column, _)| *column);
            let column = known.unwrap_or_else(|| {
                let column = columns.add(call.function.name(), call.data_type.clone());
                calls.push((column, call));
                column
            });
            columns.expr(column)
        };
        let part = add(&mut self.partial, call.clone());
        let whole = add(&mut self.merging.calls, call.merging(part)?);
        let is_count = call.builtin() == Some(BuiltinAggregate::Count);
        let zero = || Expr::literal(0).cast(DataType::Int64);
        Some(if is_count { whole.cast(DataType::Int64).or_if_null(zero()) } else { whole })
    }

    fn mean(&mut self, call: &AggregateCall, columns: &mut Columns) -> Option<Expr> {
        let mut value = call.arguments.first()?.clone();
        if call.data_type.is_float() {
            value = value.cast(DataType::Float64);
        }
        // A sum need not fit the declared precision of its mean.
        let wide = if call.data_type.is_float() { &call.data_type } else { &DataType::NUMERIC };
        let [sum, count] = [BuiltinAggregate::Sum, BuiltinAggregate::Count].map(|function| {
            let mut part = function.of(value.clone());
            part.filter = call.filter.clone();
            Some(self.merged(part, columns)?.cast(wide.clone()))
        });
        // The sum of no values is NULL, so nothing is divided by zero.
        Some((sum? / count?).cast(call.data_type.clone()))
    }

    /// The second step, over rows that hold the results of the first.
    pub(super) fn merge(self, parts: Rel) -> Rel {
        parts.aggregate(self.merging).extend(self.finished)
    }
}

/// Whether one row's values in these columns can stand for those of all rows that equal it.
pub(super) fn can_group_early(keys: &ColumnSet, columns: &Columns) -> bool {
    keys.iter().all(|key| columns.get(key).data_type.equal_means_identical())
}
