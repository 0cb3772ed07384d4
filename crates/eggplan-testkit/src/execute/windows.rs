//! Window functions and their frames.

use std::cmp::Ordering;

use eggplan::ir::{
    BuiltinAggregate, Expr, Frame, FrameBound, FrameExclusion, FrameUnit, SortKey, Value, Window,
    WindowCall, WindowFunction,
};

use super::{Ran, Run, RunError, computed, require_order, runs};
use crate::Row;
use crate::row::sort;

struct Partition<'r> {
    rows: &'r [Row],
    order: &'r [SortKey],
    /// For each row, the number of its group of peers.
    groups: Vec<usize>,
}

impl Run<'_> {
    pub(super) fn window(&mut self, window: &Window, input: &[Row]) -> Ran {
        let (mut result, order) = (Vec::new(), &window.order);
        for rows in runs("the input of Window", input, &window.partition)? {
            require_order("a partition of Window", rows, order)?;
            let peers: Vec<_> = rows.chunk_by(|a, b| a.compare(b, order).is_eq()).collect();
            let differ = peers.iter().any(|peers| peers.iter().any(|row| *row != peers[0]));
            self.choices +=
                usize::from(differ && window.calls.iter().any(|c| tells_peers_apart(&c.1)));
            let groups =
                peers.iter().enumerate().flat_map(|(at, all)| vec![at; all.len()]).collect();
            let partition = Partition { rows, order, groups };
            for (position, row) in rows.iter().enumerate() {
                let mut row = row.clone();
                for (column, call) in &window.calls {
                    row = row.with(*column, self.window_call(call, &partition, position)?);
                }
                result.push(row);
            }
        }
        Ok(result)
    }

    fn window_call(&mut self, call: &WindowCall, within: &Partition<'_>, at: usize) -> Ran<Value> {
        use WindowFunction::*;
        let Partition { rows, groups, .. } = within;
        let before = groups.partition_point(|group| *group < groups[at]);
        let through = groups.partition_point(|group| *group <= groups[at]);
        let ordinal = |position: usize| Ok(Value::from(position as i64 + 1));
        let argument = |run: &Self, nth: usize, row: Option<&Row>| {
            call.arguments.get(nth).zip(row).map(|(expr, row)| run.value(expr, &[row])).transpose()
        };
        let first_of = |run: &Self, row| Ok(argument(run, 0, row)?.unwrap_or(Value::Null));
        match &call.function {
            RowNumber => ordinal(at),
            Rank => ordinal(before),
            DenseRank => ordinal(groups[at]),
            PercentRank => Ok((before as f64 / (rows.len() - 1).max(1) as f64).into()),
            CumeDist => Ok((through as f64 / rows.len() as f64).into()),
            Ntile => positive(argument(self, 0, rows.first())?)?
                .map_or(Ok(Value::Null), |buckets| ordinal(bucket(at, rows.len(), buckets))),
            Lag | Lead => {
                let offset = argument(self, 1, rows.get(at))?.unwrap_or(1.into());
                let Value::Integer(offset) = offset else { return Ok(Value::Null) };
                let step = if call.function == Lag { offset.saturating_neg() } else { offset };
                match at.checked_add_signed(step as isize).and_then(|other| rows.get(other)) {
                    None => Ok(argument(self, 2, rows.get(at))?.unwrap_or(Value::Null)),
                    other => first_of(self, other),
                }
            }
            FirstValue | LastValue | NthValue => {
                let frame = self.frame(&call.frame, within, at)?;
                let row = match call.function {
                    FirstValue => frame.first(),
                    LastValue => frame.last(),
                    _ => positive(argument(self, 1, rows.get(at))?)?.and_then(|n| frame.get(n - 1)),
                };
                Ok(argument(self, 0, row)?.unwrap_or(Value::Null))
            }
            Aggregate(function) => {
                let mut aggregate = function.call(call.arguments.clone());
                aggregate.filter = call.filter.clone();
                let frame = self.frame(&call.frame, within, at)?;
                self.aggregate(&aggregate, &frame)
            }
            other => Err(RunError::Unsupported(format!("the window function {}", other.name()))),
        }
    }

    fn frame(&self, frame: &Frame, within: &Partition<'_>, at: usize) -> Ran {
        let mut rows = Vec::new();
        for (other, row) in within.rows.iter().enumerate() {
            let is_peer = within.groups[other] == within.groups[at];
            let excluded = match frame.exclusion {
                FrameExclusion::NoOthers => false,
                FrameExclusion::CurrentRow => other == at,
                FrameExclusion::Group => is_peer,
                FrameExclusion::Ties => is_peer && other != at,
            };
            let side = |bound| self.side(frame.unit, bound, within, at, other);
            if !excluded && side(&frame.start)?.is_ge() && side(&frame.end)?.is_le() {
                rows.push(row.clone());
            }
        }
        Ok(rows)
    }

    /// Whether the row `other` is before, at or after a bound of the frame of the row `at`.
    fn side(
        &self,
        unit: FrameUnit,
        bound: &FrameBound,
        within: &Partition<'_>,
        at: usize,
        other: usize,
    ) -> Ran<Ordering> {
        let place = |row| if unit == FrameUnit::Rows { row } else { within.groups[row] } as i128;
        let (offset, forward) = match bound {
            FrameBound::Unbounded => return Ok(Ordering::Equal),
            FrameBound::CurrentRow => return Ok(place(other).cmp(&place(at))),
            FrameBound::Preceding(offset) => (offset, false),
            FrameBound::Following(offset) => (offset, true),
        };
        if let (FrameUnit::Range, [key]) = (unit, within.order) {
            let current = Expr::literal(within.rows[at].value(key.column).clone());
            let offset = Expr::literal(self.value(offset, &[])?);
            let rises = forward != key.direction.descending;
            let edge = computed(if rises { current + offset } else { current - offset })?;
            return Ok(sort(within.rows[other].value(key.column), &edge, key.direction));
        }
        let missing = || RunError::Failed("a frame's offset must not be NULL".into());
        let offset = self.row_count(offset)?.ok_or_else(missing)? as i128;
        Ok(place(other).cmp(&(place(at) + if forward { offset } else { -offset })))
    }
}

/// Whether the call's result hangs on the order of rows that the window's order leaves tied.
fn tells_peers_apart(call: &WindowCall) -> bool {
    use WindowFunction::*;
    let whole = [&call.frame.start, &call.frame.end] == [&FrameBound::Unbounded; 2];
    match &call.function {
        Rank | DenseRank | PercentRank | CumeDist => false,
        Aggregate(function) if function.builtin() != Some(BuiltinAggregate::StringAgg) => {
            call.frame.unit == FrameUnit::Rows && !whole
        }
        _ => true,
    }
}

fn positive(value: Option<Value>) -> Ran<Option<usize>> {
    match value {
        Some(Value::Integer(number @ 1..)) => Ok(Some(number as usize)),
        Some(Value::Null) | None => Ok(None),
        Some(other) => Err(RunError::Failed(format!("{other} is not a positive integer"))),
    }
}

/// The first buckets each take one of the rows that are left over.
fn bucket(position: usize, rows: usize, buckets: usize) -> usize {
    let (size, larger) = (rows / buckets, rows % buckets);
    match position.checked_sub(larger * (size + 1)) {
        Some(rest) => larger + rest / size,
        None => position / (size + 1),
    }
}
