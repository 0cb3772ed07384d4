//! The first pass over a table.

use std::sync::Arc;

use eggplan_ir::{ColumnStatistics, Table, TableStatistics, Value, hash_value, mix_hashes};

use crate::bins::Binning;
use crate::column::Tally;
use crate::sample;

/// The random rows behind the histograms and most common values, and the most values in them all.
const KEPT_ROWS: usize = 30_000;
const KEPT_VALUES: usize = 3_000_000;
/// Those that are still held after the pass, whose keys are counted in every table.
pub(crate) const CANDIDATES: usize = 10_000;

/// Gathers the statistics of one table, in one pass. They have a sample, but no buckets of join keys,
/// which need a [`StatisticsBuilder`](crate::StatisticsBuilder).
///
/// It holds at most 30,000 rows, and 256 bytes of each value.
pub struct TableBuilder {
    table: Arc<Table>,
    tallies: Vec<Tally>,
    rows: u64,
    capacity: u64,
    random: fastrand::Rng,
}

/// What is left of a table after its first pass.
pub(crate) struct Summary {
    pub(crate) table: Arc<Table>,
    pub(crate) rows: f64,
    pub(crate) columns: Vec<ColumnStatistics>,
    pub(crate) binnings: Vec<Binning>,
    /// Random rows.
    pub(crate) candidates: Vec<Row>,
}

/// For each column, the bin and the hash of its value.
#[derive(Clone)]
pub(crate) struct Row {
    pub(crate) codes: Box<[u8]>,
    pub(crate) hashes: Box<[u64]>,
}

/// The hash of a key, from those of its values. None if one is NULL.
pub(crate) fn key_hash(mut hashes: impl Iterator<Item = u64>) -> Option<u64> {
    hashes.try_fold(0, |key, hash| (hash != 0).then(|| mix_hashes(key, hash)))
}

impl Row {
    pub(crate) fn new<'v>(values: impl Iterator<Item = &'v Value>, binnings: &[Binning]) -> Self {
        let cells =
            values.chain(std::iter::repeat(&Value::Null)).zip(binnings).map(|(value, binning)| {
                let hash = hash_value(value);
                (binning.code(value, hash), hash)
            });
        let (codes, hashes): (Vec<_>, Vec<_>) = cells.unzip();
        Self { codes: codes.into(), hashes: hashes.into() }
    }

    pub(crate) fn key(&self, columns: &[usize]) -> Option<u64> {
        key_hash(columns.iter().map(|&column| self.hashes[column]))
    }
}

impl TableBuilder {
    /// A builder that has seen no row.
    pub fn new(table: Arc<Table>) -> Self {
        let capacity = (KEPT_VALUES / table.columns.len().max(1)).clamp(1, KEPT_ROWS) as u64;
        let tallies = table.columns.iter().map(|_| Tally::default()).collect();
        Self { table, tallies, rows: 0, capacity, random: fastrand::Rng::with_seed(0) }
    }

    /// Adds a row, with a value for each column. One of another type than its column's, such as a
    /// date as text, is read as that type. Missing ones count as NULL.
    pub fn add(&mut self, row: &[Value]) {
        let slot =
            if self.rows < self.capacity { self.rows } else { self.random.u64(..=self.rows) };
        let slot = (slot < self.capacity).then_some(slot as usize);
        self.rows += 1;
        for (at, tally) in self.tallies.iter_mut().enumerate() {
            tally.add(row.get(at).unwrap_or(&Value::Null), slot);
        }
    }

    /// The statistics, if every row was added.
    pub fn finish(self) -> TableStatistics {
        self.finish_sample_of(0.0)
    }

    /// The statistics of a table of this many rows, if a random part of them was added.
    pub fn finish_sample_of(self, rows: f64) -> TableStatistics {
        sample::finish(self.summarize(rows), Vec::new())
    }

    pub(crate) fn summarize(mut self, rows: f64) -> Summary {
        let rows = rows.max(self.rows as f64);
        let columns = self.tallies.iter().zip(&self.table.columns);
        let (columns, binnings): (Vec<_>, Vec<_>) =
            columns.map(|(tally, column)| tally.summarize(&column.data_type, rows)).unzip();
        let mut slots = Vec::from_iter(0..self.rows.min(self.capacity) as usize);
        self.random.shuffle(&mut slots);
        let row = |&slot: &usize| Row::new(self.tallies.iter().map(|it| &it.kept[slot]), &binnings);
        let candidates = slots.iter().take(CANDIDATES).map(row).collect();
        Summary { table: self.table, rows, columns, binnings, candidates }
    }
}

impl Summary {
    /// The chance of each row to be a candidate.
    pub(crate) fn rate(&self) -> f64 {
        (self.candidates.len() as f64 / self.rows).min(1.0)
    }

    /// Whether these columns are a key, by declaration or, in a table without any, by the data.
    pub(crate) fn is_key(&self, columns: &[usize]) -> bool {
        let is_it =
            |key: &[usize]| key.len() == columns.len() && key.iter().all(|it| columns.contains(it));
        match columns {
            // The count of distinct values is off by a percent or so.
            &[only] if self.table.keys.is_empty() => {
                self.columns[only].distinct > Some(0.97 * self.rows)
            }
            _ => self.table.keys.iter().any(|key| is_it(&key.columns)),
        }
    }
}
