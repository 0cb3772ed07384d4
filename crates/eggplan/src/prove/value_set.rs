//! Sets of values of one type, as sorted ranges.

use std::cmp::{Ordering, max_by, min_by};

use chrono::NaiveTime;
use rust_decimal::prelude::ToPrimitive;
use smallvec::{SmallVec, smallvec};

use crate::ir::{CompareOp, DataType, Value};

/// A place between values. In a type without gaps to fill, such as the integers, each place has
/// one spelling, so that `> 9` and `>= 10` are the same set.
#[derive(Clone, Debug)]
pub(crate) enum Cut {
    Least,
    Below(Value),
    Above(Value),
    Greatest,
}

impl Cut {
    /// The places just below and just above `value` among the values of a type, if its order is
    /// known. Text under a deterministic collation is laid out by its bytes, which is right for
    /// `=` and `LIKE`, and says nothing of `<`.
    pub(super) fn around(value: &Value, data_type: &DataType) -> Option<(Cut, Cut)> {
        let integers = |ceiling: i64, floor: i64| {
            Some((Cut::Below(ceiling.into()), Cut::Below(floor.checked_add(1)?.into())))
        };
        match (data_type, value) {
            _ if !data_type.has_known_equality() => None,
            (DataType::Boolean, Value::Boolean(false)) => {
                Some((Cut::Least, Cut::Below(true.into())))
            }
            (DataType::Boolean, Value::Boolean(true)) => {
                Some((Cut::Below(true.into()), Cut::Greatest))
            }
            (_, Value::Integer(n)) if data_type.is_integer() => integers(*n, *n),
            (_, Value::Decimal(n)) if data_type.is_integer() => {
                integers(n.ceil().to_i64()?, n.floor().to_i64()?)
            }
            (DataType::Int16 | DataType::Int32, Value::Float(n)) => {
                integers(n.0.ceil().to_i64()?, n.0.floor().to_i64()?)
            }
            (DataType::Date, Value::Date(day)) => {
                Some((Cut::Below(value.clone()), Cut::Below(day.succ_opt()?.into())))
            }
            (DataType::Date, Value::Timestamp(moment)) => {
                let (day, next) = (moment.date(), moment.date().succ_opt()?);
                let first = if moment.time() == NaiveTime::MIN { day } else { next };
                Some((Cut::Below(first.into()), Cut::Below(next.into())))
            }
            (DataType::Decimal(_), Value::Integer(_) | Value::Decimal(_))
            | (DataType::Float32 | DataType::Float64, Value::Float(_))
            | (DataType::Text | DataType::Collated(_), Value::Text(_))
            | (DataType::Bytes, Value::Bytes(_))
            | (DataType::Time, Value::Time(_))
            | (DataType::Timestamp, Value::Timestamp(_)) => Some(Cut::beside(value)),
            _ => None,
        }
    }

    /// The places around `value`, as if there were always more values in between.
    pub(crate) fn beside(value: &Value) -> (Cut, Cut) {
        (Cut::Below(value.clone()), Cut::Above(value.clone()))
    }

    /// The value that it lies next to.
    pub(crate) fn value(&self) -> Option<&Value> {
        match self {
            Self::Below(value) | Self::Above(value) => Some(value),
            Self::Least | Self::Greatest => None,
        }
    }

    pub(super) fn compare(&self, other: &Self) -> Ordering {
        let rank = |cut: &Cut| match cut {
            Self::Least => 0,
            Self::Below(_) => 1,
            Self::Above(_) => 2,
            Self::Greatest => 3,
        };
        let by_value = self.value().zip(other.value()).and_then(|(a, b)| a.compare(b));
        by_value.unwrap_or(Ordering::Equal).then_with(|| rank(self).cmp(&rank(other)))
    }
}

/// The values that something may have. Sets that meet must be of one type.
#[derive(Clone, Debug, Default)]
pub(crate) struct ValueSet {
    pub(super) null: bool,
    /// Ascending, and none is empty or touches the next.
    ranges: SmallVec<[(Cut, Cut); 1]>,
}

impl ValueSet {
    pub(super) fn everything() -> Self {
        Self::not_null().with_null(true)
    }

    pub(crate) fn not_null() -> Self {
        Self::between(Cut::Least, Cut::Greatest)
    }

    pub(crate) fn only_null() -> Self {
        Self::default().with_null(true)
    }

    pub(super) fn between(start: Cut, end: Cut) -> Self {
        let ranges =
            if start.compare(&end).is_lt() { smallvec![(start, end)] } else { smallvec![] };
        Self { null: false, ranges }
    }

    /// The values `x` for which `x op c` is true, given the places around `c`.
    pub(crate) fn compared(op: CompareOp, (below, above): (Cut, Cut)) -> Self {
        match op {
            CompareOp::Eq | CompareOp::NotDistinct => Self::between(below, above),
            CompareOp::NotEq => Self::between(below, above).other_values(),
            CompareOp::Distinct => Self::between(below, above).other_values().with_null(true),
            CompareOp::Lt => Self::between(Cut::Least, below),
            CompareOp::LtEq => Self::between(Cut::Least, above),
            CompareOp::Gt => Self::between(above, Cut::Greatest),
            CompareOp::GtEq => Self::between(below, Cut::Greatest),
        }
    }

    /// The values in any of the ranges, which may overlap and come in any order.
    pub(crate) fn covering(mut parts: Vec<(Cut, Cut)>) -> Self {
        parts.retain(|(start, end)| start.compare(end).is_lt());
        parts.sort_by(|a, b| a.0.compare(&b.0));
        let mut ranges = SmallVec::<[(Cut, Cut); 1]>::new();
        for (start, end) in parts {
            match ranges.last_mut() {
                Some((_, last)) if last.compare(&end).is_ge() => {}
                Some((_, last)) if last.compare(&start).is_ge() => *last = end,
                _ => ranges.push((start, end)),
            }
        }
        Self { null: false, ranges }
    }

    pub(crate) fn union(sets: impl IntoIterator<Item = Self>) -> Self {
        let (mut null, mut parts) = (false, Vec::new());
        for set in sets {
            null |= set.null;
            parts.extend(set.ranges);
        }
        Self::covering(parts).with_null(null)
    }

    pub(super) fn with_null(self, null: bool) -> Self {
        Self { null, ..self }
    }

    /// The values that it lacks, apart from NULL.
    pub(crate) fn other_values(&self) -> Self {
        let starts = [&Cut::Least].into_iter().chain(self.ranges.iter().map(|(_, end)| end));
        let ends = self.ranges.iter().map(|(start, _)| start).chain([&Cut::Greatest]);
        let gaps = starts.zip(ends).filter(|(start, end)| start.compare(end).is_lt());
        Self { null: false, ranges: gaps.map(|(a, b)| (a.clone(), b.clone())).collect() }
    }

    pub(crate) fn intersection(&self, other: &Self) -> Self {
        let ranges = self.overlaps(other).map(|(a, b)| (a.clone(), b.clone())).collect();
        Self { null: self.null && other.null, ranges }
    }

    pub(crate) fn intersects(&self, other: &Self) -> bool {
        (self.null && other.null) || self.overlaps(other).next().is_some()
    }

    fn overlaps<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a Cut, &'a Cut)> {
        let (mut ours, mut theirs) = (&self.ranges[..], &other.ranges[..]);
        std::iter::from_fn(move || {
            loop {
                let ((a, our_rest), (b, their_rest)) = (ours.split_first()?, theirs.split_first()?);
                let start = if a.0.compare(&b.0).is_ge() { &a.0 } else { &b.0 };
                let end = if a.1.compare(&b.1).is_le() {
                    ours = our_rest;
                    &a.1
                } else {
                    theirs = their_rest;
                    &b.1
                };
                if start.compare(end).is_lt() {
                    return Some((start, end));
                }
            }
        })
    }

    pub(crate) fn is_subset(&self, other: &Self) -> bool {
        let mut theirs = other.ranges.iter().peekable();
        (other.null || !self.null)
            && self.ranges.iter().all(|(start, end)| {
                while theirs.next_if(|(_, their_end)| their_end.compare(end).is_lt()).is_some() {}
                theirs.peek().is_some_and(|(their_start, _)| their_start.compare(start).is_le())
            })
    }

    /// Whether it holds `value`, which is not NULL.
    pub(crate) fn contains(&self, value: &Value) -> bool {
        let (below, above) = Cut::beside(value);
        let at = self.ranges.partition_point(|(_, end)| end.compare(&above).is_lt());
        self.ranges.get(at).is_some_and(|(start, _)| start.compare(&below).is_le())
    }

    pub(crate) fn has_null(&self) -> bool {
        self.null
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.null && self.ranges.is_empty()
    }

    /// Whether it holds every value, NULL aside.
    pub(crate) fn is_unbounded(&self) -> bool {
        matches!(self.ranges[..], [(Cut::Least, Cut::Greatest)])
    }

    /// The least range that holds all its values.
    pub(crate) fn hull(&self) -> Option<(&Cut, &Cut)> {
        Some((&self.ranges.first()?.0, &self.ranges.last()?.1))
    }

    /// The least set without a gap that holds both.
    pub(crate) fn spanning(&self, other: &Self) -> Self {
        let hull = self.hull().into_iter().chain(other.hull()).reduce(|a, b| {
            (min_by(a.0, b.0, |a, b| a.compare(b)), max_by(a.1, b.1, |a, b| a.compare(b)))
        });
        let ranges = hull.map(|(start, end)| (start.clone(), end.clone())).into_iter().collect();
        Self { null: self.null || other.null, ranges }
    }

    /// An order by where they start, and then by where they end.
    pub(crate) fn compare_ends(&self, other: &Self) -> Ordering {
        match (self.hull(), other.hull()) {
            (Some(a), Some(b)) => a.0.compare(b.0).then_with(|| a.1.compare(b.1)),
            (a, b) => a.is_some().cmp(&b.is_some()),
        }
    }

    /// Whether it goes on without end in some direction.
    pub(crate) fn is_open(&self) -> bool {
        matches!(self.hull(), Some((Cut::Least, _) | (_, Cut::Greatest)))
    }

    /// Whether it is one range without a gap.
    pub(crate) fn is_range(&self) -> bool {
        self.ranges.len() == 1
    }

    /// At how many of its two ends it stops where `other` does.
    pub(crate) fn shared_ends(&self, other: &Self) -> usize {
        let Some((own, theirs)) = self.hull().zip(other.hull()) else { return 0 };
        usize::from(own.0.compare(theirs.0).is_eq()) + usize::from(own.1.compare(theirs.1).is_eq())
    }

    /// Its values, with NULL, if there are at most `limit`.
    pub(super) fn values(&self, data_type: &DataType, limit: usize) -> Option<Vec<Value>> {
        let mut values = Vec::from_iter(self.null.then_some(Value::Null));
        for (start, end) in &self.ranges {
            let mut next = start.clone();
            while next.compare(end).is_lt() {
                let value = match next {
                    Cut::Below(value) if values.len() < limit => value,
                    Cut::Least if *data_type == DataType::Boolean => false.into(),
                    _ => return None,
                };
                next = Cut::around(&value, data_type)?.1;
                values.push(value);
            }
        }
        (values.len() <= limit).then_some(values)
    }
}
