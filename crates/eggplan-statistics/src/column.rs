//! From one column's values to its statistics.

use std::cmp::{Ordering, Reverse};

use eggplan_ir::{ColumnStatistics, DataType, Name, Value, hash_value};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::bins::Binning;
use crate::privacy::{MIN_SHARED, hide_rare, is_handle, is_measure, is_sparse, terms};

const MOST_COMMON: usize = 100;
const COMMON_WORDS: usize = 150;
const BUCKETS: usize = 100;
/// Distinct values are counted exactly up to here, and to about one percent beyond.
const HASHES: usize = 1 << 15;
/// Longer values would bloat the statistics, and are seldom compared with.
const LONGEST_KEPT: usize = 256;

#[derive(Default)]
pub(crate) struct Tally {
    rows: f64,
    nulls: f64,
    bytes: f64,
    range: Option<(Value, Value)>,
    /// The hashes that start with at least `rarity` zero bits.
    hashes: HashSet<u64>,
    rarity: u32,
    /// Its values in the rows that are kept.
    pub(crate) kept: Vec<Value>,
}

fn size(value: &Value) -> usize {
    match value {
        Value::Text(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        _ => 8,
    }
}

impl Tally {
    /// Counts a value, and keeps it in `slot` if its row has one.
    pub(crate) fn add(&mut self, value: &Value, slot: Option<usize>) {
        self.rows += 1.0;
        if let Some(slot) = slot {
            self.kept.resize(self.kept.len().max(slot + 1), Value::Null);
            // One byte more than is told, so that it still counts as too long.
            self.kept[slot] = match value {
                _ if size(value) <= LONGEST_KEPT => value.clone(),
                Value::Text(text) => text[..text.ceil_char_boundary(LONGEST_KEPT + 1)].into(),
                Value::Bytes(bytes) => Value::Bytes(bytes[..=LONGEST_KEPT].into()),
                other => other.clone(),
            };
        }
        if value.is_null() {
            return self.nulls += 1.0;
        }
        self.bytes += size(value) as f64;
        self.count_distinct(value);
        match &mut self.range {
            _ if size(value) > LONGEST_KEPT => {}
            Some((least, _)) if order(value, least).is_lt() => *least = value.clone(),
            Some((_, greatest)) if order(value, greatest).is_gt() => *greatest = value.clone(),
            Some(_) => {}
            None => self.range = Some((value.clone(), value.clone())),
        }
    }

    fn count_distinct(&mut self, value: &Value) {
        let hash = hash_value(value);
        if hash.leading_zeros() >= self.rarity
            && self.hashes.insert(hash)
            && self.hashes.len() > HASHES
        {
            self.rarity += 1;
            self.hashes.retain(|hash| hash.leading_zeros() >= self.rarity);
        }
    }

    /// The statistics and bins for a table of `rows` rows, of which it saw all or a random part.
    pub(crate) fn summarize(&self, data_type: &DataType, rows: f64) -> (ColumnStatistics, Binning) {
        let mut statistics = ColumnStatistics::default();
        let scale = rows / self.rows.max(1.0);
        let (seen, present) = (self.rows - self.nulls, (self.rows - self.nulls) * scale);
        let values = self.kept.iter().filter(|value| !value.is_null());
        let runs = values.sorted_unstable_by(|a, b| order(a, b)).dedup_with_count().collect_vec();
        let distinct = self.distinct(&runs, seen, present);
        statistics.nulls = Some((self.nulls * scale).round());
        statistics.distinct = Some(distinct);
        statistics.width = (seen > 0.0).then(|| (self.bytes / seen).round());
        if let Some((least, greatest)) = self.range.as_ref().filter(|_| data_type.has_known_order())
        {
            (statistics.min, statistics.max) =
                (typed(least, data_type), typed(greatest, data_type));
        }
        let each = present / runs.iter().map(|(count, _)| count).sum::<usize>().max(1) as f64;
        let is_sparse = is_sparse(statistics.min.as_ref(), statistics.max.as_ref(), distinct);
        let (common, mut rest) = split_common(&runs, distinct, MOST_COMMON, !is_sparse);
        let common = common.into_iter().filter_map(|(count, value)| {
            Some((typed(value, data_type)?, (count as f64 * each).round()))
        });
        statistics.most_common = common.collect();
        statistics.common_words = data_type.is_text().then(|| common_words(&rest, each));
        rest.retain(|(_, value)| size(value) <= LONGEST_KEPT);
        // Of a few texts, it would tell the start of each.
        if data_type.has_known_order() && (distinct > MOST_COMMON as f64 || !data_type.is_text()) {
            statistics.histogram = histogram(&rest, data_type);
        }
        hide_rare(&mut statistics);
        (statistics, Binning::new(&runs, data_type, each, distinct, rows - present))
    }

    /// The count in what was seen, scaled to the table by Haas and Stokes's estimator.
    fn distinct(&self, runs: &[Run<'_>], seen: f64, present: f64) -> f64 {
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

/// A value, after the number of kept rows that hold it.
pub(crate) type Run<'a> = (usize, &'a Value);

/// Up to `most` values to list, most common first, and the others in their order. Only a
/// number or a time may be listed although it is rare.
pub(crate) fn split_common<'a>(
    runs: &[Run<'a>],
    distinct: f64,
    most: usize,
    lists_rare: bool,
) -> (Vec<Run<'a>>, Vec<Run<'a>>) {
    // More than chance gives a value of average frequency.
    let mean = runs.iter().map(|(count, _)| count).sum::<usize>() as f64 / distinct.max(1.0);
    let threshold = if distinct <= most as f64 { 0.0 } else { mean + 3.0 * mean.sqrt() + 2.0 };
    let frequent = runs.iter().positions(|&(count, value)| {
        let may_be_told = (lists_rare && is_measure(value))
            || (count >= MIN_SHARED && size(value) <= LONGEST_KEPT);
        count as f64 > threshold && may_be_told
    });
    let mut listed = frequent.sorted_by_key(|&at| Reverse(runs[at].0)).take(most).collect_vec();
    let common = listed.iter().map(|&at| runs[at]).collect();
    listed.sort_unstable();
    let rest = runs.iter().enumerate().filter(|(at, _)| listed.binary_search(at).is_err());
    (common, rest.map(|(_, run)| *run).collect())
}

/// The words that many different values have, each with its rows. A kept row stands for `each`.
fn common_words(runs: &[Run<'_>], each: f64) -> Vec<(Name, f64)> {
    // For each word: its rows, its values, and the last of those.
    let mut words = HashMap::<&str, (usize, usize, usize)>::default();
    for (at, (count, value)) in runs.iter().enumerate() {
        let text = value.as_str().unwrap_or_default();
        // Of an address, only the host is told.
        let told = terms(text).filter_map(|term| match is_handle(term) {
            true => Some(term.split_once('@')?.1),
            false => Some(term),
        });
        let all = told.flat_map(|term| term.split(|c: char| !c.is_alphanumeric()));
        for word in all.filter(|word| word.len() > 1) {
            let known = words.entry(word).or_insert((0, 0, usize::MAX));
            if known.2 != at {
                *known = (known.0 + count, known.1 + 1, at);
            }
        }
    }
    let shared = words.into_iter().filter(|(_, (_, values, _))| *values >= MIN_SHARED);
    let common = shared.map(|(word, (rows, ..))| (Reverse(rows), word)).k_smallest(COMMON_WORDS);
    common.map(|(Reverse(rows), word)| (word.into(), (rows as f64 * each).round())).collect()
}

fn histogram(runs: &[Run<'_>], data_type: &DataType) -> Vec<Value> {
    let buckets = BUCKETS.min(runs.len().saturating_sub(1));
    if buckets == 0 {
        return Vec::new();
    }
    let values = runs.iter().flat_map(|(count, v)| std::iter::repeat_n(*v, *count)).collect_vec();
    let bounds = (0..=buckets).map(|bucket| values[bucket * (values.len() - 1) / buckets]);
    // Text that is not in the form expected may sort differently once it is parsed.
    bounds.filter_map(|bound| typed(bound, data_type)).sorted_by(order).collect()
}

/// A total order, also of a column that mixes types: numbers, then text, then bytes.
pub(crate) fn order(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::Integer(a), Value::Float(b)) => (*a as f64).total_cmp(b).then(Ordering::Less),
        (Value::Float(a), Value::Integer(b)) => a.0.total_cmp(&(*b as f64)).then(Ordering::Greater),
        _ => a.cmp(b),
    }
}

/// A stored value as one of its column's type, if it is one.
pub(crate) fn typed(value: &Value, data_type: &DataType) -> Option<Value> {
    match (value, data_type) {
        (Value::Bytes(_), _) => (*data_type == DataType::Bytes).then(|| value.clone()),
        (_, DataType::Collated(_) | DataType::Other(_)) => Some(value.clone()),
        _ => Value::parse(&value.to_string(), data_type).ok(),
    }
}
