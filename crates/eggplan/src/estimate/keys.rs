//! How the rows that a leaf's filter keeps are spread over the buckets of its join keys.
//!
//! The table's sample tells which buckets the filter keeps. Without [`KeyBuckets`], each of the
//! columns' most common values is a bucket, and the rest is one.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use super::buckets::Buckets;
use super::sample::{Selection, can_try};
use super::{ColumnEstimate, EqualColumns, Estimator, Member, NodeId, count};
use crate::ir::{ColumnSet, Expr, KeyBuckets, Name, Op};
use crate::shape::Set;

/// One leaf's key. Each list has an entry for each bucket.
#[derive(Clone)]
pub(super) struct Key {
    pub(super) leaf: usize,
    /// The rows of the leaf.
    pub(super) rows: f64,
    /// The share of those without NULL in the key, which the classes allow for on their own.
    pub(super) present: f64,
    pub(super) distinct: Vec<f64>,
    /// The share of the values that pass the conditions on the key itself. Those are copied to every
    /// table, as in `a.year = 1968 AND b.year = 1968`, and must count once.
    pub(super) wanted: Option<Vec<f64>>,
    /// How much of its bucket is wanted, on average over the wanted rows.
    pub(super) sharpness: f64,
    /// The share of the leaf's rows that each wanted value has.
    pub(super) each: Vec<f64>,
    /// The share of the wanted values that still have a row.
    pub(super) held: Vec<f64>,
    sampled: Option<(Arc<KeyBuckets>, Rc<Selection>)>,
}

impl Key {
    /// From each bucket's values, the rows of each, and the share of those that other conditions keep.
    fn new(
        member: &Member,
        rows: f64,
        present: f64,
        buckets: impl Iterator<Item = [f64; 3]>,
    ) -> Self {
        let (distinct, each, held) = buckets
            .map(|[distinct, copies, passed]| {
                // Near 1 - (1 - passed) ^ copies, but lower, since the rows of one value tend to pass together.
                let rows = copies * passed.min(1.0);
                (distinct, rows, rows / (1.0 + rows - rows / copies.max(1.0)))
            })
            .multiunzip();
        Self {
            leaf: member.leaf,
            rows,
            present,
            distinct,
            wanted: None,
            sharpness: 0.0,
            each,
            held,
            sampled: None,
        }
    }

    /// The share of the leaf's rows in each bucket.
    pub(super) fn shares(&self) -> impl Iterator<Item = f64> {
        let wanted = |at: usize| self.wanted.as_ref().map_or(1.0, |it| it[at]);
        self.each
            .iter()
            .zip(&self.distinct)
            .enumerate()
            .map(move |(at, (each, values))| each * values * wanted(at))
    }

    /// Turns `each` from rows into shares, of which the rows without NULL have `present`.
    fn scaled_to(mut self, present: f64) -> Option<Self> {
        let scale = present / self.shares().sum::<f64>();
        self.each.iter_mut().for_each(|each| *each *= scale);
        if let Some(wanted) = &self.wanted {
            self.sharpness = self.shares().zip(wanted).map(|(share, wanted)| share * wanted).sum();
        }
        (scale.is_finite() && self.each.iter().all(|each| *each >= 0.0)).then_some(self)
    }

    /// Each bucket's mean of a factor that the leaf's rows have by another key, over the mean of all.
    pub(super) fn tilted_by(&self, other: &Self, factors: &[f32; 256]) -> Option<Vec<f32>> {
        let ((own, selection), (other, _)) = self.sampled.as_ref().zip(other.sampled.as_ref())?;
        let factors = other.codes.iter().map(|&code| factors[usize::from(code)]);
        let means = selection.means(own, factors)?;
        let (sum, total) = self
            .shares()
            .zip(&means)
            .fold((0.0, 0.0), |all, (share, mean)| (all.0 + share * mean, all.1 + share));
        (sum > 0.0).then(|| means.iter().map(|mean| (mean * total / sum) as f32).collect())
    }
}

/// The keys of one domain whose columns are in the same classes.
struct Equated<'a> {
    /// Its name and its number of buckets.
    domain: (u32, usize),
    classes: SmallVec<[usize; 4]>,
    leaves: Set,
    /// Each with a member of its leaf, and the share of rows without NULL in it.
    keys: Vec<(&'a Member, Arc<KeyBuckets>, f64)>,
}

impl Estimator {
    /// The buckets for those of the classes that have any, alone or together.
    pub(super) fn buckets(&mut self, classes: &[EqualColumns]) -> Vec<Buckets> {
        let found = self.equated_keys(classes);
        // `(player, year)` leaves nothing to `player` alone, unless a further leaf has that.
        let is_covered = |classes: &[usize], leaves: Set| {
            let mut wider = found.iter().filter(|it| it.classes.len() > classes.len());
            wider.any(|it| {
                leaves.is_subset(it.leaves)
                    && classes.iter().all(|class| it.classes.contains(class))
            })
        };
        let mut all = Vec::new();
        for Equated { classes, leaves, keys, .. } in &found {
            if keys.len() > 1 && !is_covered(classes, *leaves) {
                let keys = keys
                    .iter()
                    .filter_map(|(member, key, present)| self.key(member, key.clone(), *present));
                all.extend(Buckets::new(classes.clone(), keys.collect()));
            }
        }
        for (at, class) in classes.iter().enumerate() {
            if !all.iter().any(|it| it.classes[..] == [at]) && !is_covered(&[at], class.leaves) {
                let keys = self.common_values(class);
                all.extend(keys.and_then(|keys| Buckets::new(smallvec![at], keys)));
            }
        }
        all
    }

    fn equated_keys<'c>(&self, classes: &'c [EqualColumns]) -> Vec<Equated<'c>> {
        let members = || {
            classes
                .iter()
                .enumerate()
                .flat_map(|(at, it)| it.members.iter().map(move |it| (at, it)))
        };
        let (mut found, mut seen) = (Vec::<Equated<'_>>::new(), SmallVec::<[NodeId; 16]>::new());
        for (_, member) in members() {
            let table = self.table_under(member.input).filter(|_| !seen.contains(&member.input));
            let Some(Op::Scan(scan)) = table.map(|(id, _)| self.node(id).rel.op()) else {
                continue;
            };
            seen.push(member.input);
            let find = |name: &Name| {
                let column = Some(scan.id(scan.table.position(name)?));
                let is_it = |it: &Member| it.input == member.input && it.estimate.origin == column;
                members()
                    .find(|(class, it)| is_it(it) && !self.repeats_filter(it, &classes[*class]))
            };
            for key in self.statistics.key_buckets(&scan.table) {
                let own: Option<SmallVec<[_; 4]>> = key.columns.iter().map(find).collect();
                let Some(own) = own.filter(|own| !own.is_empty()) else { continue };
                let domain = (key.domain, key.rows.len());
                let classes: SmallVec<[_; 4]> = own.iter().map(|it| it.0).collect();
                let known =
                    found.iter().position(|it| it.domain == domain && it.classes == classes);
                let at = known.unwrap_or_else(|| {
                    found.push(Equated { domain, classes, leaves: Set::EMPTY, keys: Vec::new() });
                    found.len() - 1
                });
                if !found[at].leaves.contains(member.leaf) {
                    found[at].leaves |= Set::of(member.leaf);
                    found[at].keys.push((
                        member,
                        key,
                        own.iter().map(|it| it.1.estimate.present()).product(),
                    ));
                }
            }
        }
        found
    }

    /// Whether an earlier member is the same unique column under the same filter. Buckets would take
    /// the two to keep different rows.
    fn repeats_filter(&self, member: &Member, class: &EqualColumns) -> bool {
        let ColumnEstimate { unfiltered, source, pool, .. } = member.estimate;
        let mut earlier = class.members.iter().filter(|it| it.leaf < member.leaf);
        pool.is_some()
            && unfiltered >= self.node(source).rows
            && earlier.any(|it| it.estimate.pool == pool)
    }

    /// The scan and its filter, if the subplan only reads one table.
    fn table_under(&self, mut id: NodeId) -> Option<(NodeId, &[Expr])> {
        let mut conjuncts = &[][..];
        loop {
            let node = self.node(id);
            match node.rel.op() {
                Op::Scan(_) => return Some((id, conjuncts)),
                Op::Filter(own) if conjuncts.is_empty() => conjuncts = own,
                Op::Project(_) if conjuncts.is_empty() => {}
                _ => return None,
            }
            id = *node.inputs.first()?;
        }
    }

    /// Rules make many regions of the same leaves, so each key is worked out once.
    fn key(&mut self, member: &Member, key: Arc<KeyBuckets>, present: f64) -> Option<Key> {
        let name = (member.input, key.domain, key.columns.clone());
        let known = match self.keys.get(&name) {
            Some(known) => known.clone(),
            None => {
                let made = self.filtered_key(member, key, present);
                self.keys.entry(name).or_insert(made).clone()
            }
        };
        known.filter(|it| it.present == present).map(|known| Key { leaf: member.leaf, ..known })
    }

    fn filtered_key(&mut self, member: &Member, key: Arc<KeyBuckets>, present: f64) -> Option<Key> {
        let (table, conjuncts) =
            self.table_under(member.input).map(|(id, it)| (id, it.to_vec()))?;
        let rel = self.node(table).rel.clone();
        let Op::Scan(scan) = rel.op() else { return None };
        (key.rows.len() == key.distinct.len() && key.rows.len() < 256).then_some(())?;
        let columns: ColumnSet =
            key.columns.iter().filter_map(|it| Some(scan.id(scan.table.position(it)?))).collect();
        let (own, others): (Vec<_>, Vec<_>) =
            conjuncts.into_iter().partition(|it| it.columns().is_subset(&columns));

        let (mut wanted, mut passed, mut kept) =
            (None, None, self.statistics.sample(&scan.table).map(|it| Rc::new(Selection::all(it))));
        let mut present_here = present;
        if !own.is_empty() {
            let mut selection = Selection::clone(kept.as_ref()?);
            // What the sample cannot try, the distinct counts of the classes allow for.
            let mut tried = |selection: &mut Selection, mut conjuncts: Vec<Expr>| {
                conjuncts.retain(|it| can_try(it, scan));
                self.refine(selection, table, &conjuncts).len()
            };
            (own.len() == tried(&mut selection, own)).then_some(())?;
            wanted = Some(kept?.shares_kept(&selection, &key)?);
            let before = selection.clone();
            if tried(&mut selection, others) > 0 {
                passed = before.shares_kept(&selection, &key);
            }
            kept = Some(Rc::new(selection));
        } else if let (Some(all), Some((selection, _))) = (&kept, self.selection(table, &others)) {
            passed = all.shares_kept(&selection, &key);
            // The filter may keep more or fewer of the rows that have no key.
            let nulls = passed
                .as_ref()
                .map_or(1.0, |it| it[usize::from(KeyBuckets::NULL)] / selection.share);
            present_here = (1.0 - (1.0 - present) * nulls).max(0.01 * present);
            kept = Some(selection);
        }
        let buckets =
            key.rows.iter().zip(&key.distinct).enumerate().map(|(at, (&rows, &distinct))| {
                let distinct = f64::from(distinct).max(1.0);
                [distinct, f64::from(rows) / distinct, passed.as_ref().map_or(1.0, |it| it[at])]
            });
        let made = Key::new(member, self.node(member.input).rows, present, buckets);
        Key { wanted, sampled: kept.map(|it| (key, it)), ..made }.scaled_to(present_here)
    }

    /// The keys of the members that have common values and no condition of their own, if two do.
    fn common_values(&self, class: &EqualColumns) -> Option<Vec<Key>> {
        let listed = || {
            class.members.iter().filter_map(|member| {
                let all = self.frequencies(&member.estimate)?;
                (!all.most_common().is_empty()
                    && all.whole.domain == member.domain
                    && all.whole.domain == member.estimate.domain)
                    .then_some((member, all))
            })
        };
        listed().nth(1)?;
        let mut positions = HashMap::default();
        for (value, _) in listed().flat_map(|(_, all)| all.most_common()) {
            let next = positions.len();
            positions.entry(value).or_insert(next);
        }
        let keys = listed().unique_by(|it| it.0.leaf).filter_map(|(member, all)| {
            let unlisted = positions.len().saturating_sub(all.most_common().len()) as f64;
            let values = all.uncommon_values().max(unlisted);
            let (rows, present) = (self.node(member.input).rows, member.estimate.present());
            let (copies, passed) = (all.uncommon_rows() / values, rows * present / all.rows);
            let mut buckets = vec![[1.0, copies, passed]; positions.len()];
            for (value, rows) in all.most_common() {
                buckets[positions[value]][1] = count(Some(*rows))?;
            }
            buckets.push([values - unlisted, copies, passed]);
            Key::new(member, rows, present, buckets.into_iter()).scaled_to(present)
        });
        Some(keys.collect())
    }
}
