//! Counts some of a domain's values in each of its tables.
//!
//! The values are those of the tables' candidate rows, so each has a known chance to be among them,
//! which grows with its rows. It then stands for one over that chance (Horvitz and Thompson, 1952).

use std::collections::BTreeMap;

use eggplan_ir::{Bin, KeyBuckets, Value, mix_hashes};
use foldhash::HashMap;
use itertools::Itertools;

use crate::buckets::{self, Feature};
use crate::join_keys::Key;
use crate::sample::{Bucketed, Parent};
use crate::table::{Row, Summary};

pub(crate) struct Domain {
    pub(crate) members: Vec<Member>,
    /// The position of each counted value, by its hash.
    positions: HashMap<u64, usize>,
    /// For each value, the member and the candidate row in which it was first met.
    firsts: Vec<(usize, usize)>,
    /// The member in whose table the values are a key, if that table is sampled through this domain.
    pub(crate) parent: Option<usize>,
    /// The parent's row for each value.
    parents: Vec<Option<Row>>,
}

pub(crate) struct Member {
    pub(crate) key: Key,
    /// The rows of each counted value.
    counts: Vec<u32>,
    /// The rows without NULL in the key.
    rows: f64,
}

impl Domain {
    pub(crate) fn new(keys: Vec<Key>, parent: Option<usize>, tables: &[Summary]) -> Self {
        let (mut positions, mut firsts) = (HashMap::default(), Vec::new());
        for (member, key) in keys.iter().enumerate() {
            for (at, row) in tables[key.table].candidates.iter().enumerate() {
                let Some(hash) = row.key(&key.columns) else { continue };
                positions.entry(hash).or_insert_with(|| {
                    firsts.push((member, at));
                    firsts.len() - 1
                });
            }
        }
        let member = |key| Member { key, counts: vec![0; firsts.len()], rows: 0.0 };
        let members = keys.into_iter().map(member).collect();
        let parents = vec![None; if parent.is_some() { firsts.len() } else { 0 }];
        Self { members, positions, firsts, parent, parents }
    }

    /// Counts a row of a member's table, by the hash of its key.
    pub(crate) fn count(&mut self, member: usize, key: u64, row: impl FnOnce() -> Row) {
        let own = &mut self.members[member];
        own.rows += 1.0;
        if let Some(&at) = self.positions.get(&key) {
            own.counts[at] = own.counts[at].saturating_add(1);
            if self.parent == Some(member) {
                self.parents[at].get_or_insert_with(row);
            }
        }
    }

    /// Splits the values into buckets. Returns each member's, with its table.
    pub(crate) fn finish(mut self, tables: &[Summary]) -> Vec<(usize, Bucketed)> {
        let chances = self.chances(tables);
        let buckets = buckets::split(&self.importance(&chances), &self.features(tables));
        let count = buckets.iter().max().map_or(0, |last| usize::from(*last) + 1);
        let by_hash = self.positions.iter().map(|(&hash, &at)| (hash, buckets[at]));
        let by_hash = std::rc::Rc::new(HashMap::from_iter(by_hash));
        let name = by_hash
            .iter()
            .fold(0u64, |sum, (&hash, &bucket)| sum.wrapping_add(mix_hashes(hash, bucket.into())));
        let has_key = self.members.iter().any(|it| tables[it.key.table].is_key(&it.key.columns));
        let mut parents = std::mem::take(&mut self.parents);

        let members =
            self.members.into_iter().enumerate().map(|(at, Member { key, counts, rows })| {
                let (mut all, mut distinct, mut uncounted) =
                    (vec![0.0; count], vec![0.0; count], vec![0.0; count]);
                for ((&own, &bucket), chance) in
                    counts.iter().zip(&buckets).zip(&chances).filter(|it| *it.0.0 > 0)
                {
                    let (own, bucket) = (f64::from(own), usize::from(bucket));
                    all[bucket] += own / chance;
                    distinct[bucket] += 1.0 / chance;
                    uncounted[bucket] += own / chance - own;
                }
                // The total is known, and only the rows that were not counted can be what is off.
                let unknown = uncounted.iter().sum::<f64>().max(f64::MIN_POSITIVE);
                let excess = ((all.iter().sum::<f64>() - rows) / unknown).clamp(-1.0, 1.0);
                let mut statistics = KeyBuckets::default();
                for bucket in 0..count {
                    let rows = all[bucket] - excess * uncounted[bucket];
                    statistics.rows.push(rows.round() as f32);
                    statistics
                        .distinct
                        .push((distinct[bucket] * rows / all[bucket].max(1.0)).round() as f32);
                }
                let table = &tables[key.table].table;
                statistics.columns =
                    key.columns.iter().map(|&it| table.columns[it].name.clone()).collect();
                statistics.domain = name as u32;
                let parent = (self.parent == Some(at)).then(|| {
                    let rows = std::mem::take(&mut parents).into_iter().zip(&chances);
                    rows.filter_map(|(row, &chance)| Some(Parent { row: row?, chance })).collect()
                });
                let identifies =
                    key.columns.len() == 1 && (has_key || counts.len() > buckets::MOST);
                let (columns, by_hash) = (key.columns, by_hash.clone());
                (
                    key.table,
                    Bucketed { statistics, columns, by_hash, uncounted, parent, identifies },
                )
            });
        members.collect()
    }

    /// The chance that each value had to be counted.
    fn chances(&self, tables: &[Summary]) -> Vec<f64> {
        let mut missed = vec![1.0; self.firsts.len()];
        for member in &self.members {
            let each = 1.0 - tables[member.key.table].rate();
            missed
                .iter_mut()
                .zip(&member.counts)
                .for_each(|(it, &rows)| *it *= each.powf(rows.into()));
        }
        // The table may have changed between the passes.
        let least =
            self.firsts.iter().map(|&(member, _)| tables[self.members[member].key.table].rate());
        missed.iter().zip(least).map(|(missed, least)| least.max(1.0 - missed)).collect()
    }

    /// The part that each value, with those that it stands for, has in the tables and their self-joins.
    fn importance(&self, chances: &[f64]) -> Vec<f64> {
        let mut importance = vec![0.0; chances.len()];
        for (member, power) in self.members.iter().cartesian_product([1, 2]) {
            let parts = || {
                member
                    .counts
                    .iter()
                    .zip(chances)
                    .map(|(&rows, chance)| f64::from(rows).powi(power) / chance)
            };
            let total = parts().sum::<f64>().max(1.0);
            importance.iter_mut().zip(parts()).for_each(|(sum, part)| *sum += part / total);
        }
        importance
    }

    /// What the values of a bucket should have in common: their rows in each table, so that joins
    /// come out right, and what is known of them, so that filters on two tables pick the same buckets.
    fn features(&self, tables: &[Summary]) -> Vec<Feature> {
        let logarithm = |&rows: &u32| (rows as f32).ln_1p();
        let mut features = Vec::from_iter(
            self.members
                .iter()
                .map(|it| Feature::Scaled(it.counts.iter().map(logarithm).collect())),
        );
        let parent = self.parent.map(|at| &self.members[at].key);
        for column in parent.map_or(0..0, |key| 0..tables[key.table].columns.len()) {
            let code = |row: &Option<Row>| row.as_ref().map_or(0.0, |row| row.codes[column].into());
            features.push(Feature::Ranked(self.parents.iter().map(code).collect()));
        }
        for part in 0..self.members[0].key.columns.len() * usize::from(parent.is_none()) {
            let values = self.firsts.iter().map(|&(member, row)| {
                let Key { table, columns } = &self.members[member].key;
                let code = tables[*table].candidates[row].codes[columns[part]];
                match &tables[*table].binnings[columns[part]].bins[usize::from(code)].0 {
                    Bin::Value(value) | Bin::Range { low: value, .. } => value,
                    _ => &Value::Null,
                }
            });
            let mut ranks: BTreeMap<_, f32> = values.clone().map(|value| (value, 0.0)).collect();
            ranks.values_mut().zip(0u16..).for_each(|(rank, at)| *rank = at.into());
            features.push(Feature::Ranked(values.map(|value| ranks[value]).collect()));
        }
        features
    }
}
