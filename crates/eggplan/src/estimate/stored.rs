//! Stored tables and columns: their statistics, and what stands in for missing ones.

use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;

use super::column_estimate::{Range, position};
use super::{ColumnEstimate, DEFAULT_ROWS, Estimator, NodeId, count};
use crate::ir::{
    ColumnId, ColumnInfo, ColumnStatistics, DataType, Name, Scan, Statistics, Table, Value,
};

/// The share of NULLs in a nullable column that has no statistics.
const DEFAULT_NULLS: f64 = 0.01;
const DEFAULT_TEXT_WIDTH: f64 = 20.0;

impl Estimator {
    pub(super) fn scan_rows(&mut self, scan: &Scan) -> f64 {
        let fetch = || count(self.statistics.rows(&scan.table)).unwrap_or(DEFAULT_ROWS);
        *self.table_rows.entry(scan.first).or_insert_with(fetch)
    }

    pub(super) fn stored_estimate(
        &mut self,
        id: NodeId,
        scan: &Scan,
        column: ColumnId,
    ) -> ColumnEstimate {
        if let Some(&estimate) = self.stored.get(&column) {
            return estimate;
        }
        let Some(at) = scan.position(column) else { return self.unknown(id, Some(column)) };
        let (table, rows) = (&*scan.table, self.scan_rows(scan).max(1.0));
        let declared = &table.columns[at];
        let statistics = self.statistics.column(table, at);
        let known = statistics.as_deref();

        let nulls = match count(known.and_then(|known| known.nulls)) {
            _ if !declared.nullable => 0.0,
            Some(nulls) => (nulls / rows).min(1.0),
            None => DEFAULT_NULLS,
        };
        let range = known.and_then(value_range);
        let discrete = declared.data_type.is_integer()
            || matches!(declared.data_type, DataType::Date | DataType::Boolean);
        let is_key = table.keys.iter().any(|key| key.columns == [at]);
        let distinct = (is_key.then_some(rows * (1.0 - nulls)))
            .or_else(|| count(known?.distinct))
            .or_else(|| (declared.data_type == DataType::Boolean).then_some(2.0))
            .or_else(|| self.parent_rows(table, at))
            .or_else(|| range.filter(|_| discrete).map(|range| range.width() + 1.0));
        let mut estimate = match distinct {
            Some(distinct) => self.fresh(id, Some(column), distinct.min(rows)),
            None => self.unknown(id, Some(column)),
        };
        (estimate.nulls, estimate.range, estimate.discrete) = (nulls, range, discrete);

        if let Some(frequencies) =
            statistics.and_then(|known| Frequencies::new(known, &estimate, rows))
        {
            if declared.data_type == DataType::Boolean {
                estimate.truth = frequencies.of_value(&Value::Boolean(true));
            }
            estimate.class = self.add_class(Some(Rc::new(frequencies)));
        }
        self.stored.insert(column, estimate);
        estimate
    }

    /// The rows of the table that a foreign key of this one column refers to.
    fn parent_rows(&self, table: &Table, at: usize) -> Option<f64> {
        let key = table.foreign_keys.iter().find(|key| key.columns == [at])?;
        count(self.statistics.rows(&*self.catalog.table(&key.parent)?))
    }
}

fn value_range(known: &ColumnStatistics) -> Option<Range> {
    let low = position(known.min.as_ref().or(known.histogram.first())?)?;
    let high = position(known.max.as_ref().or(known.histogram.last())?)?;
    let common = known.most_common.iter().filter_map(|(value, _)| position(value));
    Some(common.fold(Range::new(low, high)?, |range, at| range.hull(Range { low: at, high: at })))
}

/// A column's most common values and histogram. Shares are of the rows without NULL.
pub(super) struct Frequencies {
    known: Arc<ColumnStatistics>,
    /// The rows without NULL.
    pub(super) rows: f64,
    /// The share of those that hold no common value.
    rest: f64,
    /// The column in the whole table.
    pub(super) whole: ColumnEstimate,
}

impl Frequencies {
    fn new(known: Arc<ColumnStatistics>, whole: &ColumnEstimate, rows: f64) -> Option<Self> {
        if known.most_common.is_empty() && known.histogram.len() < 2 && known.common_words.is_none()
        {
            return None;
        }
        let common: f64 = known.most_common.iter().filter_map(|(_, n)| count(Some(*n))).sum();
        let rows = (rows * whole.present()).max(common).max(1.0);
        Some(Self { known, rows, rest: 1.0 - common / rows, whole: *whole })
    }

    pub(super) fn most_common(&self) -> &[(Value, f64)] {
        &self.known.most_common
    }

    pub(super) fn common_words(&self) -> Option<&[(Name, f64)]> {
        self.known.common_words.as_deref()
    }

    pub(super) fn uncommon_rows(&self) -> f64 {
        (self.rows * self.rest).max(f64::MIN_POSITIVE)
    }

    pub(super) fn uncommon_values(&self) -> f64 {
        (self.whole.domain - self.known.most_common.len() as f64).max(1.0)
    }

    pub(super) fn width(&self) -> f64 {
        count(self.known.width).unwrap_or(DEFAULT_TEXT_WIDTH)
    }

    /// The share of the uncommon rows that each bucket of the histogram has, if there is one.
    pub(super) fn bucket_share(&self) -> Option<f64> {
        (self.known.histogram.len() > 1).then(|| 1.0 / (self.known.histogram.len() - 1) as f64)
    }

    /// The values that some random rows hold, in sets of about one frequency. Each is the number of
    /// values, and the share of those rows that one has.
    pub(super) fn levels(&self, rows: f64) -> Vec<(f64, f64)> {
        let common = self
            .known
            .most_common
            .iter()
            .filter_map(|(_, rows)| Some((1.0, count(Some(*rows))? / self.rows)));
        let all = common.chain([(self.uncommon_values(), self.rest)]).filter(|it| it.1 > 0.0);
        let alike = all.coalesce(|a, b| match (0.4..2.5).contains(&(a.1 / a.0 / (b.1 / b.0))) {
            true => Ok((a.0 + b.0, a.1 + b.1)),
            false => Err((a, b)),
        });
        let held = alike.map(|(values, share)| {
            let missed = (1.0 - rows / self.rows).max(0.0).powf(self.rows * share / values);
            let held = (values * (1.0 - missed)).max(f64::MIN_POSITIVE);
            (held, share / held)
        });
        held.take(16).collect()
    }

    pub(super) fn of_value(&self, value: &Value) -> f64 {
        let is_it = |common: &Value| common.compare(value).is_some_and(|order| order.is_eq());

        match self.known.most_common.iter().find(|(common, _)| is_it(common)) {
            Some((_, rows)) => count(Some(*rows)).unwrap_or(0.0) / self.rows,
            None => self.rest / self.uncommon_values(),
        }
    }

    /// The share of the common values that pass `test`, plus `of_rest` of the other rows.
    pub(super) fn passing(&self, test: impl Fn(&Value) -> bool, of_rest: f64) -> f64 {
        let passing = self.known.most_common.iter().filter(|(value, _)| test(value));
        let rows: f64 = passing.filter_map(|(_, rows)| count(Some(*rows))).sum();
        rows / self.rows + self.rest * of_rest
    }

    pub(super) fn within(&self, range: Range) -> f64 {
        let is_within = |value: &Value| position(value).is_some_and(|at| range.contains(at));
        self.passing(is_within, self.rest_within(range))
    }

    /// The share of the uncommon rows that lie in a range.
    pub(super) fn rest_within(&self, range: Range) -> f64 {
        match self.known.histogram.len() {
            0 | 1 => self.whole.even_share(range),
            _ => {
                let reach = self.whole.step() / 2.0;
                (self.below(range.high + reach) - self.below(range.low - reach)).max(0.0)
            }
        }
    }

    /// The share of the histogram that lies below a position.
    fn below(&self, at: f64) -> f64 {
        let bounds = &self.known.histogram;
        let passed = bounds.partition_point(|bound| position(bound).is_some_and(|b| b < at));
        let bound = |index: usize| position(bounds.get(index)?);
        match (passed.checked_sub(1).and_then(bound), bound(passed)) {
            (Some(low), Some(high)) if high > low => {
                let inside = ((at - low) / (high - low)).clamp(0.0, 1.0);
                (passed as f64 - 1.0 + inside) / (bounds.len() - 1) as f64
            }
            _ => passed as f64 / bounds.len() as f64,
        }
    }
}

impl ColumnEstimate {
    /// The share of its values that lie in `wanted`, if they are evenly spaced.
    pub(super) fn even_share(&self, wanted: Range) -> f64 {
        let Some(range) = self.range else { return 1.0 };
        let step = self.step();
        match range.intersect(wanted) {
            None => 0.0,
            Some(_) if range.width() == 0.0 => 1.0,
            Some(part) => (part.width() + step) / (range.width() + step),
        }
    }
}

/// The mean size of a column's values, in bytes.
pub(super) fn width(column: ColumnInfo<'_>, statistics: &dyn Statistics) -> f64 {
    use DataType::*;
    match column.data_type {
        Boolean => 1.0,
        Int16 => 2.0,
        Int32 | Float32 | Date => 4.0,
        Int64 | Float64 | Decimal(_) | Time | Timestamp => 8.0,
        Interval => 16.0,
        _ => {
            let known = column.origin.and_then(|at| statistics.column(at.table, at.position));
            let sampled = |known: &ColumnStatistics| {
                let length = |value: &Option<Value>| Some(value.as_ref()?.as_str()?.len() as f64);
                Some((length(&known.min)? + length(&known.max)?) / 2.0 + 4.0)
            };
            let width = known.and_then(|known| count(known.width).or_else(|| sampled(&known)));
            width.unwrap_or(DEFAULT_TEXT_WIDTH).clamp(1.0, 1e9)
        }
    }
}
