//! Splits a column's values into bins, so that a sampled row needs one byte for each.

use eggplan_ir::{Bin, DataType, Value, hash_value};
use foldhash::HashMap;
use itertools::Itertools;

use crate::column::{Run, order, split_common, typed};
use crate::privacy::{MIN_SHARED, is_measure, is_sparse, rounded};

pub(crate) const NULL: u8 = 0;
pub(crate) const REST: u8 = 1;
/// The most bins of one value each, and the most ranges.
const VALUES: usize = 150;
const RANGES: usize = 100;

pub(crate) struct Binning {
    /// [`NULL`], [`REST`], and then the others in ascending order.
    pub(crate) bins: Vec<(Bin, f64)>,
    by_hash: HashMap<u64, u8>,
    /// The greatest value of each range, as the rows give it.
    ranges: Vec<(Value, u8)>,
}

impl Binning {
    /// From the values of the kept rows, each of which stands for `each` of the table's.
    pub(crate) fn new(
        runs: &[Run<'_>],
        data_type: &DataType,
        each: f64,
        distinct: f64,
        nulls: f64,
    ) -> Self {
        let (mut common, rest) = split_common(runs, distinct, VALUES, false);
        common.sort_by(|a, b| order(a.1, b.1));
        let count = |runs: &[Run<'_>]| runs.iter().map(|(count, _)| count).sum::<usize>();
        let rows = |runs: &[Run<'_>]| (count(runs) as f64 * each).round();
        // Each value that was kept stands for some that were not.
        let unlisted = (distinct - common.len() as f64).max(0.0);
        let values =
            |runs: &[Run<'_>]| (runs.len() as f64 * unlisted / rest.len() as f64).round().max(1.0);

        let (mut measures, mut hidden): (Vec<_>, Vec<_>) =
            rest.iter().partition(|it| is_measure(it.1));
        if count(&measures) < MIN_SHARED {
            hidden.append(&mut measures);
        }
        let rest_bin = match hidden.is_empty() {
            // A value that no kept row holds has about half the rows that one of those stands for.
            true if measures.is_empty() => {
                (Bin::Rest { distinct: unlisted }, (unlisted * each / 2.0).round())
            }
            true => (Bin::Rest { distinct: 0.0 }, 0.0),
            false => (Bin::Rest { distinct: values(&hidden) }, rows(&hidden)),
        };
        let bins = vec![(Bin::Value(Value::Null), nulls.round()), rest_bin];
        let mut binning = Self { bins, by_hash: HashMap::default(), ranges: Vec::new() };

        let own = common.chunks(1).map(|run| (run, true));
        let ranges = equal_parts(&measures).into_iter().map(|runs| (runs, false));
        for (runs, is_own) in own.merge_by(ranges, |a, b| order(a.0[0].1, b.0[0].1).is_le()) {
            let (code, low, high) = (binning.bins.len() as u8, runs[0].1, runs[runs.len() - 1].1);
            let distinct = if is_own { 1.0 } else { values(runs) };
            let bin = match typed(low, data_type).zip(typed(high, data_type)) {
                Some((value, _)) if is_own => Bin::Value(value),
                Some((low, high)) if is_sparse(Some(&low), Some(&high), distinct) => {
                    Bin::Range { low: rounded(&low, &high), high: rounded(&high, &low), distinct }
                }
                Some((low, high)) => Bin::Range { low, high, distinct },
                None => Bin::Rest { distinct },
            };
            binning.bins.push((bin, rows(runs)));
            match is_own {
                true => binning.by_hash.extend([(hash_value(low), code)]),
                false => binning.ranges.push((high.clone(), code)),
            }
        }
        binning
    }

    /// The bin of a value with this hash.
    pub(crate) fn code(&self, value: &Value, hash: u64) -> u8 {
        match self.by_hash.get(&hash) {
            _ if value.is_null() => NULL,
            Some(&code) => code,
            None if !is_measure(value) => REST,
            None => {
                let at = self.ranges.partition_point(|(high, _)| order(high, value).is_lt());
                self.ranges.get(at).or(self.ranges.last()).map_or(REST, |(_, code)| *code)
            }
        }
    }
}

/// Stretches of about equally many rows, and of no fewer than may be told apart.
fn equal_parts<'r, 'v>(mut runs: &'r [Run<'v>]) -> Vec<&'r [Run<'v>]> {
    let mut left: usize = runs.iter().map(|(count, _)| count).sum();
    let (wanted, mut parts) = (left.div_ceil(RANGES).max(MIN_SHARED), Vec::new());
    while !runs.is_empty() {
        let mut taken = 0;
        let last = runs.iter().position(|(count, _)| {
            taken += count;
            taken >= wanted && left - taken >= MIN_SHARED
        });
        let part;
        (part, runs) = runs.split_at(last.map_or(runs.len(), |last| last + 1));
        left -= taken;
        parts.push(part);
    }
    parts
}
