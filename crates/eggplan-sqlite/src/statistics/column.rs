//! From one column's values to its statistics.

use std::cmp::{Ordering, Reverse};
use std::collections::HashSet;
use std::hash::BuildHasher;

use eggplan::ir::{ColumnStatistics, DataType, Value};
use foldhash::quality::FixedState;
use itertools::Itertools;

const MOST_COMMON: usize = 100;
const BUCKETS: usize = 100;
/// Distinct values are counted exactly up to here, and to about one percent beyond.
const HASHES: usize = 1 << 15;
/// Longer values would bloat the statistics, and are seldom compared with.
const LONGEST_KEPT: usize = 256;

#[derive(Default)]
pub(super) struct Tally {
    rows: f64,
    nulls: f64,
    bytes: f64,
    range: Option<(Value, Value)>,
    /// The hashes that start with at least `rarity` zero bits.
    hashes: HashSet<u64, foldhash::fast::FixedState>,
    rarity: u32,
    sample: Vec<Value>,
}

impl Tally {
    pub(super) fn add(&mut self, value: Value, is_sampled: bool) {
        self.rows += 1.0;
        let size = match &value {
            Value::Null => return self.nulls += 1.0,
            Value::Text(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            _ => 8,
        };
        self.bytes += size as f64;
        self.count_distinct(&value);
        if size > LONGEST_KEPT {
            return;
        }
        match &mut self.range {
            Some((least, _)) if order(&value, least).is_lt() => *least = value.clone(),
            Some((_, greatest)) if order(&value, greatest).is_gt() => *greatest = value.clone(),
            Some(_) => {}
            None => self.range = Some((value.clone(), value.clone())),
        }
        self.sample.extend(is_sampled.then_some(value));
    }

    fn count_distinct(&mut self, value: &Value) {
        let hash = FixedState::default().hash_one(value);
        if hash.leading_zeros() >= self.rarity
            && self.hashes.insert(hash)
            && self.hashes.len() > HASHES
        {
            self.rarity += 1;
            self.hashes.retain(|hash| hash.leading_zeros() >= self.rarity);
        }
    }

    /// The statistics of a table of `rows` rows, of which the tally saw all or a random part.
    pub(super) fn summarize(mut self, data_type: &DataType, rows: f64) -> ColumnStatistics {
        let mut statistics = ColumnStatistics::default();
        let scale = rows / self.rows.max(1.0);
        let (seen, present) = (self.rows - self.nulls, (self.rows - self.nulls) * scale);
        self.sample.sort_unstable_by(order);
        let runs = std::mem::take(&mut self.sample).into_iter().dedup_with_count().collect_vec();
        let distinct = self.distinct(&runs, seen, present);
        statistics.nulls = Some((self.nulls * scale).round());
        statistics.distinct = Some(distinct);
        statistics.width = (seen > 0.0).then(|| (self.bytes / seen).round());
        if let Some((least, greatest)) = self.range.filter(|_| data_type.has_known_order()) {
            (statistics.min, statistics.max) =
                (typed(least, data_type), typed(greatest, data_type));
        }
        let sampled = runs.iter().map(|(count, _)| count).sum::<usize>() as f64;
        let (common, rest) = split_common(runs, sampled, distinct);
        let common = common.into_iter().filter_map(|(count, value)| {
            Some((typed(value, data_type)?, (count as f64 / sampled * present).round()))
        });
        statistics.most_common = common.collect();
        if data_type.has_known_order() {
            statistics.histogram = histogram(rest, data_type);
        }
        statistics
    }

    /// The count in what was seen, scaled to the table by Haas and Stokes's estimator.
    fn distinct(&self, runs: &[(usize, Value)], seen: f64, present: f64) -> f64 {
        let in_seen = self.hashes.len() as f64 * f64::from(self.rarity).exp2();
        let repeated = runs.iter().filter(|(count, _)| *count > 1).count() as f64;
        let once = (in_seen - repeated).clamp(0.0, seen);
        match seen < present {
            true => (seen * in_seen / (seen - once + once * seen / present))
                .round()
                .min(present.round()),
            false => in_seen.min(seen),
        }
    }
}

type Runs = Vec<(usize, Value)>;

/// The values to list, most common first, and the others in their order.
fn split_common(runs: Runs, sampled: f64, distinct: f64) -> (Runs, Runs) {
    let has_them_all = runs.len() <= MOST_COMMON && runs.len() as f64 >= distinct;
    // More than chance gives a value of average frequency.
    let mean = sampled / distinct.max(1.0);
    let threshold = if has_them_all { 0.0 } else { mean + 3.0 * mean.sqrt() + 2.0 };
    let frequent = runs.iter().positions(|(count, _)| *count as f64 > threshold);
    let listed = frequent.sorted_by_key(|&at| Reverse(runs[at].0)).take(MOST_COMMON).collect_vec();
    let common = listed.iter().map(|&at| runs[at].clone()).collect();
    let rest = runs.into_iter().enumerate().filter(|(at, _)| !listed.contains(at));
    (common, rest.map(|(_, run)| run).collect())
}

fn histogram(runs: Runs, data_type: &DataType) -> Vec<Value> {
    let buckets = BUCKETS.min(runs.len().saturating_sub(1));
    if buckets == 0 {
        return Vec::new();
    }
    let values = runs.iter().flat_map(|(count, v)| std::iter::repeat_n(v, *count)).collect_vec();
    let bounds = (0..=buckets).map(|bucket| values[bucket * (values.len() - 1) / buckets].clone());
    // Text that is not in the form expected may sort differently once it is parsed.
    bounds.filter_map(|bound| typed(bound, data_type)).sorted_by(order).collect()
}

/// SQLite's order: numbers, then text, then blobs.
fn order(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::Integer(a), Value::Float(b)) => (*a as f64).total_cmp(b).then(Ordering::Less),
        (Value::Float(a), Value::Integer(b)) => a.0.total_cmp(&(*b as f64)).then(Ordering::Greater),
        _ => a.cmp(b),
    }
}

/// A stored value as one of its column's type, if it is one.
fn typed(value: Value, data_type: &DataType) -> Option<Value> {
    match (&value, data_type) {
        (Value::Bytes(_), _) => (*data_type == DataType::Bytes).then_some(value),
        (_, DataType::Collated(_) | DataType::Other(_)) => Some(value),
        _ => Value::parse(&value.to_string(), data_type).ok(),
    }
}
