//! Comparing two results.

use ordered_float::OrderedFloat;

use crate::ir::{Op, Query, Value, Volatility};

/// Floats that are added in another order differ in their last digits.
pub(super) const TOLERANCE: f64 = 1e-9;

/// Whether two results have the same rows, in any order, with floats equal to nine digits.
pub fn same_rows(mut a: Vec<Vec<Value>>, mut b: Vec<Vec<Value>>) -> bool {
    let inexact =
        |column| a.iter().chain(&b).any(|row| matches!(row.get(column), Some(Value::Float(_))));
    let mut columns: Vec<_> = (0..a.first().map_or(0, Vec::len)).collect();
    // Floats sort last, so that their noise does not decide which rows are paired.
    columns.sort_by_cached_key(|&column| inexact(column));
    let by_columns = |x: &Vec<Value>, y: &Vec<Value>| {
        let keys = |row| columns.iter().map(move |&at| <[Value]>::get(row, at));
        let coarsely =
            keys(x).map(|value| value.map(coarse)).cmp(keys(y).map(|value| value.map(coarse)));
        coarsely.then_with(|| keys(x).cmp(keys(y)))
    };
    a.sort_unstable_by(by_columns);
    b.sort_unstable_by(by_columns);
    a.len() == b.len()
        && a.iter().zip(&b).all(|(x, y)| x.len() == y.len() && x.iter().zip(y).all(is_close))
}

pub(super) fn may_vary(query: &Query) -> bool {
    query.root.volatility() != Volatility::Immutable
        || query.root.walk().any(|rel| matches!(rel.op(), Op::Limit(_) | Op::Window(_)))
}

/// A sort key under which numbers of any type that are nearly equal are mostly equal.
fn coarse(value: &Value) -> Result<OrderedFloat<f32>, &Value> {
    value.as_f64().map(|number| OrderedFloat(number as f32)).ok_or(value)
}

fn is_close((a, b): (&Value, &Value)) -> bool {
    let is_inexact = !matches!((a, b), (Value::Integer(_), Value::Integer(_)));
    let near = |(a, b): (f64, f64)| (a - b).abs() <= TOLERANCE * a.abs().min(b.abs()).max(1.0);
    a == b || (is_inexact && a.as_f64().zip(b.as_f64()).is_some_and(near))
}
