//! Rows, and how they compare.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use eggplan::ir::{ColumnId, ColumnSet, Direction, EvalError, Expr, SortKey, Value};

/// One row on its way between operators: a value for each column.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row(BTreeMap<ColumnId, Value>);

impl Row {
    /// The value of `column`, if the row has it.
    pub fn get(&self, column: ColumnId) -> Option<&Value> {
        self.0.get(&column)
    }

    /// The same row with `value` in `column`.
    pub fn with(mut self, column: ColumnId, value: impl Into<Value>) -> Self {
        self.0.insert(column, value.into());
        self
    }

    /// The value of an expression over the row's columns.
    pub fn evaluate(&self, expr: &Expr) -> Result<Value, EvalError> {
        expr.evaluate(&|leaf| self.get(leaf.as_column()?).cloned())
    }

    /// For a column that is known to be there.
    pub(crate) fn value(&self, column: ColumnId) -> &Value {
        self.get(column).unwrap_or(&Value::Null)
    }

    pub(crate) fn values(&self, columns: impl IntoIterator<Item = ColumnId>) -> Vec<Value> {
        columns.into_iter().map(|column| self.value(column).clone()).collect()
    }

    pub(crate) fn joined(&self, other: &Row) -> Self {
        self.0.iter().chain(&other.0).map(|(column, value)| (*column, value.clone())).collect()
    }

    pub(crate) fn retain(&mut self, columns: &ColumnSet) {
        self.0.retain(|column, _| columns.contains(*column));
    }

    pub(crate) fn compare(&self, other: &Row, order: &[SortKey]) -> Ordering {
        let by =
            |key: &SortKey| sort(self.value(key.column), other.value(key.column), key.direction);
        order.iter().map(by).find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
    }
}

impl FromIterator<(ColumnId, Value)> for Row {
    fn from_iter<I: IntoIterator<Item = (ColumnId, Value)>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

/// Compares as `ORDER BY` does.
pub(crate) fn sort(a: &Value, b: &Value, direction: Direction) -> Ordering {
    let (ordering, reversed) = match (a, b) {
        (Value::Null, _) | (_, Value::Null) => {
            (a.is_null().cmp(&b.is_null()), direction.nulls_first)
        }
        _ => (a.compare(b).unwrap_or_else(|| a.cmp(b)), direction.descending),
    };
    if reversed { ordering.reverse() } else { ordering }
}

/// Compares lists of values, each in its own direction.
pub(crate) fn sort_by(
    a: &[Value],
    b: &[Value],
    directions: impl IntoIterator<Item = Direction>,
) -> Ordering {
    let mut each = a.iter().zip(b).zip(directions).map(|((a, b), way)| sort(a, b, way));
    each.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
}

/// Values that are equal as in `GROUP BY`, and ordered ascending with NULLs last.
#[derive(Clone, Debug)]
pub(crate) struct Tuple(pub(crate) Vec<Value>);

impl Ord for Tuple {
    fn cmp(&self, other: &Self) -> Ordering {
        sort_by(&self.0, &other.0, std::iter::repeat(Direction::ASC))
    }
}

impl PartialOrd for Tuple {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Tuple {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Tuple {}

/// Whether two rows of a result agree, allowing for the rounding of sums taken in another order.
pub(crate) fn alike(a: &[Value], b: &[Value]) -> bool {
    let close = |(a, b): (&Value, &Value)| match (a, b, a.as_f64().zip(b.as_f64())) {
        _ if sort(a, b, Direction::ASC).is_eq() => true,
        (Value::Integer(_), Value::Integer(_), _) | (.., None) => false,
        (.., Some((a, b))) => (a - b).abs() <= 1e-12 * a.abs().max(b.abs()).clamp(1.0, f64::MAX),
    };
    a.len() == b.len() && a.iter().zip(b).all(close)
}

/// Whether `whole` has every row of `part`, at least as often.
pub(crate) fn is_sub_bag(part: &[Vec<Value>], whole: &[Vec<Value>]) -> bool {
    let sorted = |rows: &[Vec<Value>]| {
        let mut rows: Vec<_> = rows.iter().cloned().map(Tuple).collect();
        rows.sort();
        rows
    };
    let mut left = sorted(whole);
    sorted(part).iter().rev().all(|row| {
        left.iter().rposition(|each| alike(&each.0, &row.0)).map(|at| left.remove(at)).is_some()
    })
}
