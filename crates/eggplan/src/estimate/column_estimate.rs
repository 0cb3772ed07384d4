//! What is estimated about the values of one column.

use std::hash::{BuildHasher, Hash};
use std::rc::Rc;

use chrono::{NaiveTime, Timelike};

use super::{Estimator, NodeId, stored::Frequencies};
use crate::ir::{ColumnId, Value};

/// The values of a column, or of an expression, over the rows of one subplan.
#[derive(Clone, Copy, Debug)]
pub(super) struct ColumnEstimate {
    /// Columns that are equal in every row share a class.
    pub(super) class: EquivalenceId,
    /// The number of values that it could hold. Only conditions on the column itself reduce it.
    pub(super) domain: f64,
    /// The domain before any condition reduced it.
    pub(super) unfiltered: f64,
    /// The number of values that it does hold. Dropping rows for any reason reduces it.
    pub(super) distinct: f64,
    /// Whether the two counts rest on no statistic and no constraint.
    pub(super) guessed: bool,
    /// The share of rows that hold NULL.
    pub(super) nulls: f64,
    /// The least and greatest value, as [`position`]s.
    pub(super) range: Option<Range>,
    /// Whether the positions are whole numbers.
    pub(super) discrete: bool,
    /// For a boolean, the share of TRUE among the rows without NULL.
    pub(super) truth: f64,
    /// The smallest known set of values that it draws on, if that is not its whole domain.
    pub(super) pool: Option<Pool>,
    /// The table, or other maker of rows, that it comes from.
    pub(super) source: NodeId,
    /// Which of the source's columns it is, unless it is computed from them.
    pub(super) origin: Option<ColumnId>,
    /// How many of the source's rows are still represented.
    pub(super) source_rows: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct EquivalenceId(u32);

/// The values that a filter leaves of a column, or that a common table expression gives.
///
/// Two columns from one pool are not independent samples of their domain. That is the case when a
/// subquery repeats a filter, or a rule copies one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Pool {
    /// Stands for the column. Two filters that leave exactly as much of it are taken to be one.
    pub(super) column: u64,
    pub(super) values: f64,
}

impl Pool {
    pub(super) fn new(column: impl Hash, values: f64) -> Self {
        Self { column: foldhash::fast::FixedState::default().hash_one(column), values }
    }
}

/// A closed interval of [`position`]s.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Range {
    pub(super) low: f64,
    pub(super) high: f64,
}

impl Range {
    pub(super) const ALL: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };

    pub(super) fn new(low: f64, high: f64) -> Option<Self> {
        (low <= high && (high - low).is_finite()).then_some(Self { low, high })
    }

    pub(super) fn intersect(self, other: Self) -> Option<Self> {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }

    pub(super) fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub(super) fn contains(self, position: f64) -> bool {
        (self.low..=self.high).contains(&position)
    }

    pub(super) fn width(self) -> f64 {
        self.high - self.low
    }
}

impl ColumnEstimate {
    /// The share of rows that do not hold NULL.
    pub(super) fn present(&self) -> f64 {
        1.0 - self.nulls
    }

    /// The distance between neighbouring values, if they are evenly spaced.
    pub(super) fn step(&self) -> f64 {
        match self.range {
            Some(range) if !self.guessed && self.domain > 1.0 => {
                range.width() / (self.domain - 1.0)
            }
            _ => self.discrete.into(),
        }
    }

    /// Allows for an operator that drops a share of its `rows`, without regard to this column.
    pub(super) fn thin(&mut self, rows: f64, dropped: f64) {
        if dropped > 0.0 {
            self.distinct = surviving(self.distinct, rows, dropped);
            self.source_rows = surviving(self.source_rows, rows, dropped);
        }
    }

    pub(super) fn cap(&mut self, rows: f64) {
        self.distinct = self.distinct.min(rows).max(1.0);
        self.source_rows = self.source_rows.min(rows).max(1.0);
    }
}

/// How many of `values` keep a row, when each of `rows` is dropped with the given chance.
fn surviving(values: f64, rows: f64, dropped: f64) -> f64 {
    let copies = rows / values;
    let lost = if copies <= 1.0 { dropped } else { dropped.powf(copies) };
    (values * (1.0 - lost)).max(1.0)
}

impl Estimator {
    /// A class of its own, for a column with these frequencies.
    pub(super) fn add_class(&mut self, frequencies: Option<Rc<Frequencies>>) -> EquivalenceId {
        self.classes.push(frequencies);
        EquivalenceId(self.classes.len() as u32 - 1)
    }

    /// The histogram and most common values behind a column, if it is a stored one with any.
    pub(super) fn frequencies(&self, column: &ColumnEstimate) -> Option<&Frequencies> {
        self.classes[column.class.0 as usize].as_deref()
    }

    /// A column that `source` makes, of which only the number of values is known.
    pub(super) fn fresh(
        &mut self,
        source: NodeId,
        column: Option<ColumnId>,
        domain: f64,
    ) -> ColumnEstimate {
        let domain = super::bounded(domain);
        let source_rows = self.node(source).rows.max(1.0);
        ColumnEstimate {
            class: self.add_class(None),
            domain,
            unfiltered: domain,
            distinct: domain.min(source_rows),
            guessed: false,
            nulls: 0.0,
            range: None,
            discrete: false,
            truth: 0.5,
            pool: None,
            source,
            origin: column,
            source_rows,
        }
    }

    /// A column of which nothing is known. Larger tables tend to repeat each value more often.
    pub(super) fn unknown(&mut self, source: NodeId, column: Option<ColumnId>) -> ColumnEstimate {
        let domain = self.node(source).rows.powf(2.0 / 3.0);
        ColumnEstimate { guessed: true, ..self.fresh(source, column, domain) }
    }

    pub(super) fn constant(&mut self, source: NodeId) -> ColumnEstimate {
        self.fresh(source, None, 1.0)
    }
}

pub(super) const DAYS_PER_YEAR: f64 = 365.2425;
const SECONDS_PER_DAY: f64 = 86_400.0;

/// Where a value lies on a line that keeps its type's order. Time is in days since year 1.
pub(super) fn position(value: &Value) -> Option<f64> {
    use chrono::Datelike;
    let of_day = |time: NaiveTime| f64::from(time.num_seconds_from_midnight()) / SECONDS_PER_DAY;
    match value {
        Value::Boolean(value) => Some((*value).into()),
        Value::Date(date) => Some(date.num_days_from_ce().into()),
        Value::Time(time) => Some(of_day(*time)),
        Value::Timestamp(at) => Some(f64::from(at.num_days_from_ce()) + of_day(at.time())),
        Value::Interval(span) => Some(span.nominal_microseconds() as f64 / 1e6 / SECONDS_PER_DAY),
        Value::Text(text) => Some(text_position(text.as_bytes())),
        number => number.as_f64().filter(|number| number.is_finite()),
    }
}

/// The first bytes as a fraction, as many as a float can tell apart.
pub(super) fn text_position(bytes: &[u8]) -> f64 {
    bytes.iter().take(6).rev().fold(0.0, |rest, &byte| (f64::from(byte) + rest) / 256.0)
}
