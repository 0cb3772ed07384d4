//! Draws a table's sample, and puts its statistics together.
//!
//! Half of the sample is spread evenly over the rows, and half over the buckets of the join keys. So
//! the one user who wrote a tenth of all posts is sure to be in it.

use std::rc::Rc;
use std::sync::Arc;

use eggplan_ir::{Bin, KeyBuckets, RowSample, SampledColumn, TableStatistics};
use foldhash::HashMap;
use itertools::Itertools;

use crate::bins::REST;
use crate::privacy::hide_names;
use crate::table::{Row, Summary};

const SAMPLED_ROWS: f64 = 2000.0;

/// One of the table's join keys.
pub(crate) struct Bucketed {
    pub(crate) statistics: KeyBuckets,
    pub(crate) columns: Vec<usize>,
    /// The bucket of each value that was counted.
    pub(crate) by_hash: Rc<HashMap<u64, u8>>,
    /// For each bucket, the rows whose value was not.
    pub(crate) uncounted: Vec<f64>,
    /// The rows to draw from in place of the candidates, since they include all that are much referred to.
    pub(crate) parent: Option<Vec<Parent>>,
    /// Whether its values name things, and so must not be told.
    pub(crate) identifies: bool,
}

pub(crate) struct Parent {
    pub(crate) row: Row,
    /// The chance that it had to get this far.
    pub(crate) chance: f64,
}

struct Drawn {
    row: Row,
    buckets: Vec<u8>,
    chance: f64,
    /// The share of the sample that it deserves.
    merit: f64,
}

impl Bucketed {
    fn bucket(&self, row: &Row, random: &mut fastrand::Rng) -> u8 {
        let Some(key) = row.key(&self.columns) else { return KeyBuckets::NULL };
        // A parent's own foreign key may not have been counted. It is as likely as any such.
        self.by_hash.get(&key).copied().unwrap_or_else(|| {
            let mut point = random.f64() * self.uncounted.iter().sum::<f64>();
            let reached = self.uncounted.iter().position(|rows| {
                point -= rows;
                point <= 0.0
            });
            reached.unwrap_or(0) as u8
        })
    }
}

pub(crate) fn finish(mut summary: Summary, mut keys: Vec<Bucketed>) -> TableStatistics {
    let mut drawn = draw(&mut summary, &mut keys);
    let Summary { table, rows, columns, binnings, .. } = summary;
    let (mut statistics, mut sample) = (TableStatistics::default(), RowSample::default());
    statistics.rows = Some(rows);
    let mut all_bins = binnings.into_iter().map(|binning| binning.bins).collect_vec();
    drawn.sort_by(|a, b| b.merit.total_cmp(&a.merit));
    for (at, bins) in
        all_bins.iter_mut().enumerate().filter(|(at, _)| !table.columns[*at].data_type.is_number())
    {
        name_by_hash(bins, at, &mut drawn);
    }
    // Few different weights are short to store, and this order tells nothing of the table's.
    let weight = |it: &Drawn| {
        ((((1.0 / it.chance).log2() * 8.0).round() / 8.0).exp2() * 100.0).round() / 100.0
    };
    drawn.sort_by_cached_key(|it| (weight(it).to_bits(), it.row.codes.clone()));
    sample.weights = drawn.iter().map(|it| weight(it) as f32).collect();

    for (at, (known, bins)) in columns.into_iter().zip(all_bins).enumerate() {
        let mut column = SampledColumn::default();
        (column.bins, column.codes) = (bins, drawn.iter().map(|it| it.row.codes[at]).collect());
        sample.columns.insert(table.columns[at].name.clone(), column);
        statistics.columns.insert(table.columns[at].name.clone(), Arc::new(known));
    }
    let joined = keys.iter().filter(|key| key.identifies).map(|key| key.columns[0]).collect_vec();
    for (at, mut key) in keys.into_iter().enumerate() {
        key.statistics.codes = drawn.iter().map(|it| it.buckets[at]).collect();
        statistics.key_buckets.push(Arc::new(key.statistics));
    }
    statistics.sample = (!drawn.is_empty()).then(|| Arc::new(sample));
    hide_names(&mut statistics, &table, &joined);
    statistics
}

fn draw(summary: &mut Summary, keys: &mut [Bucketed]) -> Vec<Drawn> {
    let (chance, mut random) = (summary.rate(), fastrand::Rng::with_seed(0));
    let mut pool = summary.candidates.drain(..).map(|row| Parent { row, chance }).collect_vec();
    for key in keys.iter_mut() {
        if let Some(parents) = key.parent.take() {
            pool.retain(|it| it.row.key(&key.columns).is_none());
            pool.extend(parents);
        }
    }
    let used =
        keys.iter().map(|key| key.statistics.rows.iter().filter(|rows| **rows > 0.0).count());
    let buckets_in_use = used.map(|used| (used * keys.len()) as f64).collect_vec();
    let rated = pool.into_iter().map(|Parent { row, chance }| {
        let buckets = keys.iter().map(|key| key.bucket(&row, &mut random)).collect_vec();
        let parts =
            keys.iter().zip(&buckets).zip(&buckets_in_use).filter_map(|((key, &bucket), used)| {
                Some(
                    1.0 / (used * f64::from(*key.statistics.rows.get(usize::from(bucket))?))
                        .max(1.0),
                )
            });
        Drawn { merit: 1.0 / summary.rows + parts.sum::<f64>(), row, buckets, chance }
    });
    let mut pool = rated.collect_vec();

    // No row can be drawn more than once, so the factor from merit to chance is found by trying.
    let kept = |it: &Drawn, factor: f64| (factor * it.merit / it.chance).min(1.0);
    let mut factor = if pool.len() as f64 <= SAMPLED_ROWS { f64::INFINITY } else { SAMPLED_ROWS };
    for _ in (0..12).take_while(|_| pool.len() as f64 > SAMPLED_ROWS) {
        factor *= SAMPLED_ROWS / pool.iter().map(|it| kept(it, factor)).sum::<f64>();
    }
    // Even steps through sorted rows leave less to luck than a coin for each.
    pool.sort_by(|a, b| (&a.buckets, &a.row.codes).cmp(&(&b.buckets, &b.row.codes)));
    let mut due = 0.5;
    pool.retain_mut(|it| {
        let share = kept(it, factor);
        (it.chance, due) = (it.chance * share, due + share);
        let is_drawn = due >= 1.0;
        due -= f64::from(is_drawn);
        is_drawn
    });
    pool
}

/// Gives the spare bins to the rare texts of rows that stand only for themselves, in the order given.
/// Then `keyword = 'sequel'` finds its row, and with that the bucket of its key.
fn name_by_hash(bins: &mut Vec<(Bin, f64)>, column: usize, drawn: &mut [Drawn]) {
    let mut codes = HashMap::default();
    for Drawn { row, chance, .. } in drawn.iter_mut().filter(|it| it.row.codes[column] == REST) {
        let hash = row.hashes[column];
        if let (true, Ok(code), None) = (*chance > 0.9, u8::try_from(bins.len()), codes.get(&hash))
        {
            codes.insert(hash, code);
            bins.push((Bin::Hashed(Bin::shorten_hash(hash)), 0.0));
            if let (Bin::Rest { distinct }, _) = &mut bins[usize::from(REST)] {
                *distinct = (*distinct - 1.0).max(0.0);
            }
        }
        if let Some(&code) = codes.get(&hash) {
            let (rest, rows) = (&mut bins[usize::from(REST)].1, (1.0 / *chance).round());
            *rest = (*rest - rows).max(0.0);
            bins[usize::from(code)].1 += rows;
            row.codes[column] = code;
        }
    }
}
