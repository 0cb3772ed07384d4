//! Grouping, and the built-in aggregates.

use std::collections::{BTreeMap, BTreeSet};

use eggplan::ir::{
    Aggregate, AggregateCall, BuiltinAggregate, ColumnSet, DataType, Direction, Distribution, Expr,
    PlanNode, Value,
};

use super::{Ran, Run, RunError, computed, require, runs};
use crate::Row;
use crate::row::{Tuple, sort, sort_by};

impl Run<'_> {
    pub(super) fn hash_aggregate(
        &mut self,
        node: &PlanNode,
        aggregate: &Aggregate,
        rows: &[Row],
    ) -> Ran {
        // A partial aggregate may give a group in parts, so it does.
        let splits = aggregate.partial && node.distribution != Distribution::Broadcast;
        let size = if splits { rows.len().div_ceil(2) } else { rows.len() };
        let plain = std::slice::from_ref(&aggregate.group);
        let mut result = Vec::new();
        for set in if aggregate.sets.is_empty() { plain } else { &aggregate.sets } {
            let mut groups = BTreeMap::<_, Vec<Row>>::new();
            if set.is_empty() {
                groups.entry((0, Tuple(vec![]))).or_default();
            }
            for (position, row) in rows.iter().enumerate() {
                let key = (position / size, Tuple(row.values(set.iter())));
                groups.entry(key).or_default().push(row.clone());
            }
            for group in groups.values() {
                result.push(self.group(aggregate, set, group)?);
            }
        }
        Ok(self.shuffled(result))
    }

    pub(super) fn stream_aggregate(&mut self, aggregate: &Aggregate, rows: &[Row]) -> Ran {
        require(aggregate.sets.is_empty(), format_args!("StreamAggregate has grouping sets"))?;
        let groups = match aggregate.group.is_empty() {
            true => vec![rows],
            false => runs("the input of StreamAggregate", rows, &aggregate.group)?,
        };
        groups.iter().map(|group| self.group(aggregate, &aggregate.group, group)).collect()
    }

    fn group(&mut self, aggregate: &Aggregate, set: &ColumnSet, rows: &[Row]) -> Ran<Row> {
        let key = |id| rows.first().filter(|_| set.contains(id)).map(|row| row.value(id).clone());
        let mut row: Row =
            aggregate.group.iter().map(|id| (id, key(id).unwrap_or(Value::Null))).collect();
        for (column, call) in &aggregate.calls {
            let value = if call.builtin() == Some(BuiltinAggregate::Grouping) {
                let absent = call.arguments.iter().map(|each| !each.columns().is_subset(set));
                absent.fold(0, |bits, bit| bits * 2 + i64::from(bit)).into()
            } else {
                self.aggregate(call, rows)?
            };
            row = row.with(*column, value);
        }
        Ok(row)
    }

    pub(super) fn aggregate(&mut self, call: &AggregateCall, rows: &[Row]) -> Ran<Value> {
        use BuiltinAggregate::*;
        self.spend(rows.len())?;
        let mut seen = BTreeSet::new();
        let mut inputs = Vec::new();
        for row in rows {
            if self.holds(&call.filter, &[row])? {
                let arguments = self.values(&call.arguments, row)?;
                if !call.distinct || seen.insert(Tuple(arguments.clone())) {
                    inputs
                        .push((self.values(call.order.iter().map(|key| &key.0), row)?, arguments));
                }
            }
        }
        let directions = || call.order.iter().map(|key| key.1);
        inputs.sort_by(|a, b| sort_by(&a.0, &b.0, directions()));
        let Some(builtin) = call.builtin() else {
            let arguments: Vec<_> = inputs.into_iter().map(|input| input.1).collect();
            return Ok(call.function.evaluate(&arguments)?);
        };
        let counted = if builtin == Count { usize::MAX } else { 1 };
        inputs.retain(|(_, arguments)| !arguments.iter().take(counted).any(Value::is_null));
        if matches!(builtin, AnyValue | StringAgg) {
            let mut ties = inputs.chunk_by(|a, b| sort_by(&a.0, &b.0, directions()).is_eq());
            self.choices += usize::from(ties.any(|tie| tie.iter().any(|each| each.1 != tie[0].1)));
        }
        let arguments: Vec<_> = inputs.into_iter().map(|input| input.1).collect();
        fold(builtin, &arguments, &call.data_type)
    }
}

/// A built-in aggregate of each row's arguments, of which the first is never NULL.
fn fold(builtin: BuiltinAggregate, rows: &[Vec<Value>], result: &DataType) -> Ran<Value> {
    use BuiltinAggregate::*;
    let values = || rows.iter().filter_map(|arguments| arguments.first());
    let ascending = |a: &&Value, b: &&Value| sort(a, b, Direction::ASC);
    let typed = |value: Value| Expr::literal(value).cast(result.clone());
    let count = Value::from(rows.len() as i64);
    let Some(first) = values().next().cloned() else {
        return Ok(if builtin == Count { count } else { Value::Null });
    };
    match builtin {
        Count => Ok(count),
        AnyValue => Ok(first),
        Min | BoolAnd => Ok(values().min_by(ascending).cloned().unwrap_or(first)),
        Max | BoolOr => Ok(values().max_by(ascending).cloned().unwrap_or(first)),
        Sum => values().skip(1).try_fold(first.cast(result)?, |sum, value| {
            computed(typed(sum) + typed(value.clone()))
        }),
        Avg => computed(typed(fold(Sum, rows, result)?) / Expr::literal(count)),
        VarSamp | VarPop | StddevSamp | StddevPop => {
            let numbers: Vec<f64> = values().filter_map(Value::as_f64).collect();
            let mean = numbers.iter().sum::<f64>() / numbers.len() as f64;
            let squares: f64 = numbers.iter().map(|number| (number - mean).powi(2)).sum();
            let variance =
                match numbers.len() - usize::from(matches!(builtin, VarSamp | StddevSamp)) {
                    0 => return Ok(Value::Null),
                    divisor => squares / divisor as f64,
                };
            let value =
                if matches!(builtin, VarSamp | VarPop) { variance } else { variance.sqrt() };
            Ok(Value::from(value).cast(result)?)
        }
        StringAgg => {
            let pieces = rows.iter().flat_map(|row| [row.get(1), row.first()]).skip(1).flatten();
            Ok(pieces
                .filter(|piece| !piece.is_null())
                .map(Value::to_string)
                .collect::<String>()
                .into())
        }
        other => Err(RunError::Unsupported(format!("{} here", other.function().name()))),
    }
}
