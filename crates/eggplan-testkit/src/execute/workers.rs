//! Which worker holds which rows. A plan on one worker uses the first.

use std::hash::{DefaultHasher, Hash, Hasher};

use eggplan::ir::{ColumnId, DataType, Distribution, Exchange, PlanNode, Value};

use super::{Ran, Run, RunError, WorkerRows, require, require_columns, require_order};
use crate::Row;

impl Run<'_> {
    /// Deals rows out, keeping their order on each worker.
    pub(super) fn place(&self, rows: Vec<Row>, distribution: &Distribution) -> WorkerRows {
        if *distribution == Distribution::Broadcast {
            return vec![rows; self.workers];
        }
        let mut spread = vec![Vec::new(); self.workers];
        for (position, row) in rows.into_iter().enumerate() {
            let worker = match distribution {
                Distribution::Single => 0,
                Distribution::Hashed(columns) => owner(&row, columns, self.workers),
                _ => position % self.workers,
            };
            spread[worker].push(row);
        }
        spread
    }

    pub(super) fn exchange(&mut self, exchange: &Exchange, input: &PlanNode) -> Ran<WorkerRows> {
        require_columns("Exchange", exchange.order.iter().map(|key| key.column), &input.columns)?;
        if let Distribution::Hashed(columns) = &exchange.to {
            require_columns("Exchange", columns.iter().copied(), &input.columns)?;
        }
        let mut sent = self.node(input)?;
        for rows in &sent {
            require_order("the input of Exchange", rows, &exchange.order)?;
        }
        if input.distribution == Distribution::Broadcast {
            sent.truncate(1);
        }
        let merged = self.sorted(sent.concat(), &exchange.order);
        Ok(self.place(merged, &exchange.to))
    }
}

/// The rows for a `reader` that runs on one worker.
pub(super) fn on_first(reader: &str, spread: WorkerRows, distribution: &Distribution) -> Ran {
    let mut workers = spread.into_iter();
    let rows = workers.next().unwrap_or_default();
    let complete = *distribution == Distribution::Broadcast || workers.all(|rest| rest.is_empty());
    require(complete, format_args!("{reader} is on one worker, but its input is on several"))?;
    Ok(rows)
}

/// Checks that the rows are where a node says they are.
pub(super) fn verify(name: &str, spread: &WorkerRows, distribution: &Distribution) -> Ran<()> {
    let bag = |rows: &Vec<Row>| {
        let mut rows = rows.clone();
        rows.sort();
        rows
    };
    let holds = spread.iter().enumerate().all(|(worker, rows)| match distribution {
        Distribution::Single => worker == 0 || rows.is_empty(),
        Distribution::Hashed(by) => rows.iter().all(|row| owner(row, by, spread.len()) == worker),
        Distribution::Broadcast => worker == 0 || bag(rows) == bag(&spread[0]),
        _ => true,
    });
    let complaint = || RunError::Broken(format!("{name} is not distributed as {distribution:?}"));
    holds.then_some(()).ok_or_else(complaint)
}

/// Equal values hash alike, whatever their types.
fn owner(row: &Row, columns: &[ColumnId], workers: usize) -> usize {
    let mut hasher = DefaultHasher::new();
    for value in columns.iter().map(|column| row.value(*column)) {
        match (value, value.as_f64()) {
            (_, Some(number)) => Value::from(number).hash(&mut hasher),
            (Value::Timestamp(_), _) => value.cast(&DataType::Date).ok().hash(&mut hasher),
            (Value::Interval(span), _) => span.nominal_microseconds().hash(&mut hasher),
            _ => Some(value).hash(&mut hasher),
        }
    }
    hasher.finish() as usize % workers
}
