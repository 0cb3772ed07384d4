//! The share of some leaves' rows that agree in all their classes of equal columns.
//!
//! Every kind of join is estimated from this, and it is the same in any order of joins. The members
//! of a class are tied together once each, by the best that is known: first keys of several columns,
//! then keys with [`Buckets`], and last the plain distinct counts.

use std::cmp::Reverse;

use itertools::Itertools;
use smallvec::SmallVec;

use super::buckets::{Buckets, Chosen, Tilt};
use super::graph::Product;
use super::{ColumnEstimate, EqualColumns, Equality, Estimator, NodeId};
use crate::ir::{ColumnSet, Op};
use crate::shape::Set;

/// All the equalities between some leaves.
#[derive(Default)]
pub(super) struct Equalities {
    pub(super) classes: Vec<EqualColumns>,
    /// In the order in which they are used.
    ties: Vec<Tie>,
}

/// Some leaves whose keys are equated, and for which more is known than each column's distinct count.
struct Tie {
    leaves: Set,
    classes: SmallVec<[usize; 4]>,
    /// Each key's leaf, and the place of each of its columns among the members of all classes.
    keys: SmallVec<[(usize, SmallVec<[usize; 2]>); 2]>,
    matching: Matching,
}

enum Matching {
    Buckets(Buckets),
    /// Two leaves share several classes, which often spell one key. One in this many pairs agree.
    Domain(f64),
}

impl Tie {
    fn new(
        all: &[EqualColumns],
        classes: SmallVec<[usize; 4]>,
        leaves: &[usize],
        matching: Matching,
    ) -> Self {
        let place = |class: usize, leaf| {
            let before: usize = all[..class].iter().map(|it| it.members.len()).sum();
            before + all[class].members.iter().position(|it| it.leaf == leaf).unwrap_or(0)
        };
        let keys =
            leaves.iter().map(|&leaf| (leaf, classes.iter().map(|&it| place(it, leaf)).collect()));
        Self { leaves: leaves.iter().copied().collect(), keys: keys.collect(), classes, matching }
    }
}

impl Equalities {
    pub(super) fn new(classes: Vec<EqualColumns>, estimator: &mut Estimator) -> Self {
        let (mut once, mut twice) = (Set::EMPTY, Set::EMPTY);
        for class in &classes {
            twice |= once & class.leaves;
            once |= class.leaves;
        }
        let mut links = Vec::new();
        for (at, class) in classes.iter().enumerate() {
            let leaves: SmallVec<[usize; 8]> = (class.leaves & twice).iter().collect();
            links.extend(leaves.iter().tuple_combinations().map(|(&a, &b)| (a, b, at)));
        }
        links.sort_unstable();
        let composite = |links: &[(usize, usize, usize)]| {
            let equality = |&(a, b, class): &(usize, usize, usize)| {
                let estimate = |leaf| Some(classes[class].within(Set::of(leaf)).next()?.estimate);
                Some(Equality::new(estimate(a)?, estimate(b)?))
            };
            let equalities: SmallVec<[Equality; 2]> = links.iter().filter_map(equality).collect();
            let matching = Matching::Domain(estimator.joint_domain(&equalities));
            Tie::new(
                &classes,
                links.iter().map(|it| it.2).collect(),
                &[links[0].0, links[0].1],
                matching,
            )
        };
        let pairs = links.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1));
        let mut ties: Vec<_> = pairs.filter(|it| it.len() > 1).map(composite).collect();
        ties.extend(estimator.buckets(&classes).into_iter().map(|buckets| {
            let leaves: SmallVec<[_; 8]> = buckets.keys.iter().map(|key| key.leaf).collect();
            Tie::new(&classes, buckets.classes.clone(), &leaves, Matching::Buckets(buckets))
        }));
        // Keys of more columns go first. Among buckets, those that fewer tables share do, since they
        // skew later ties in fewer ways. Among domains the smaller does, since it predicts more rows.
        ties.sort_by_key(|tie| match tie.matching {
            Matching::Buckets(_) => (Reverse(tie.classes.len()), tie.keys.len() as u64),
            Matching::Domain(domain) => (Reverse(tie.classes.len()), domain.to_bits()),
        });
        Self { classes, ties }
    }

    /// Of two leaves, the share of one's rows that find a match, if buckets tell it.
    pub(super) fn found(&self, leaf: usize) -> Option<f64> {
        match self.ties.first().filter(|tie| tie.classes.len() == self.classes.len())?.matching {
            Matching::Buckets(ref all) => {
                Some(all.found(usize::from(all.keys[0].leaf != leaf), 0b11))
            }
            Matching::Domain(_) => None,
        }
    }

    /// The buckets of which these leaves have several keys, with those keys.
    pub(super) fn buckets_in(&self, leaves: Set) -> impl Iterator<Item = (&Buckets, Chosen)> {
        self.ties.iter().filter_map(move |tie| {
            let Matching::Buckets(buckets) = &tie.matching else { return None };
            let keys = buckets.keys.iter().positions(|key| leaves.contains(key.leaf));
            Some((buckets, keys.fold(0, |all, at| all | 1 << at)))
                .filter(|it| Chosen::count_ones(it.1) > 1)
        })
    }

    /// Whether, among these leaves, the leaf's column in a class is part of a composite key.
    pub(super) fn is_in_composite(&self, class: usize, leaf: usize, leaves: Set) -> bool {
        let mut joined =
            self.ties.iter().filter(|it| it.classes.len() > 1 && (it.leaves & leaves).len() > 1);
        joined.any(|it| it.leaves.contains(leaf) && it.classes.contains(&class))
    }

    /// A leaf's first column in each class.
    pub(super) fn columns_of(&self, leaf: usize) -> impl Iterator<Item = ColumnEstimate> {
        self.classes.iter().filter_map(move |it| Some(it.within(Set::of(leaf)).next()?.estimate))
    }

    /// Multiplies `rows` by the share of the combinations of the leaves' rows that agree.
    pub(super) fn apply(&self, leaves: Set, rows: &mut Product) {
        // For each member, the first that it has been tied to. That has the smallest domain.
        let mut firsts = SmallVec::<[u32; 32]>::new();
        let mut earlier = SmallVec::<[(u16, Chosen, &Buckets); 8]>::new();
        for (number, tie) in
            (0..=u16::MAX).zip(&self.ties).filter(|(_, tie)| (tie.leaves & leaves).len() > 1)
        {
            if firsts.is_empty() {
                firsts.extend(0..self.classes.iter().map(|it| it.members.len() as u32).sum());
            }
            let (mut chosen, mut leader) = (0, None);
            for (at, (_, places)) in
                tie.keys.iter().enumerate().filter(|it| leaves.contains(it.1.0))
            {
                let pairs = places.iter().zip(*leader.get_or_insert(places));
                let pairs: SmallVec<[_; 4]> =
                    pairs.map(|(&a, &b)| (firsts[a], firsts[b])).collect();
                if chosen == 0 || pairs.iter().all(|(a, b)| a != b) {
                    chosen |= 1 << at;
                    for ((a, b), &class) in pairs.into_iter().zip(&tie.classes) {
                        let near = firsts[a.max(b) as usize..]
                            .iter_mut()
                            .take(self.classes[class].members.len());
                        near.filter(|it| **it == a.max(b)).for_each(|it| *it = a.min(b));
                    }
                }
            }
            match &tie.matching {
                _ if Chosen::count_ones(chosen) < 2 => {}
                Matching::Buckets(buckets) => {
                    let tilts = earlier.iter().flat_map(|&(number, theirs, other)| {
                        let keys = buckets.leaves_in(chosen).filter_map(move |(to, leaf)| {
                            Some([other.leaves_in(theirs).find(|it| it.1 == leaf)?.0, to])
                        });
                        keys.map(move |keys| (Tilt { join: (number, theirs), keys }, other))
                    });
                    rows.times(buckets.share(chosen, tilts));
                    earlier.push((number, chosen, buckets));
                }
                Matching::Domain(domain) => rows.times(1.0 / domain),
            }
        }
        // The columns that no tie has covered follow the textbook: `a.x = b.x AND b.x = c.x`, with 10,
        // 20 and 50 values, keeps one combination in 20 * 50.
        let mut start = 0;
        for class in &self.classes {
            let places = start..start + class.members.len();
            start = places.end;
            if !class.is_joined_in(leaves) {
                continue;
            }
            let mut is_smallest = true;
            for (member, at) in
                class.members.iter().zip(places).filter(|it| leaves.contains(it.0.leaf))
            {
                let is_tied = firsts.get(at).is_some_and(|&first| first as usize != at);
                let is_free = is_tied || std::mem::take(&mut is_smallest);
                rows.times(member.estimate.present() / if is_free { 1.0 } else { member.domain });
            }
        }
    }
}

impl Estimator {
    /// One in this many pairs without NULL satisfy all the equalities between two inputs.
    fn joint_domain(&mut self, equalities: &[Equality]) -> f64 {
        let (mut keys, mut most_rows) = (None::<f64>, 1.0f64);
        for side in 0..2 {
            let columns = || equalities.iter().map(|equality| &equality.sides[side]);
            for source in columns().map(|column| column.source).dedup() {
                let own =
                    columns().filter(|it| it.source == source).filter_map(|it| it.origin).collect();
                let rows = self.node(source).rows;
                most_rows = most_rows.max(rows);
                let known = self
                    .known_combinations(source, &own)
                    .filter(|it| it.1.len() == equalities.len());
                if let Some(count) =
                    self.is_key(source, &own).then_some(rows).or(known.map(|it| it.0))
                {
                    keys = Some(count.max(keys.unwrap_or(0.0)));
                }
            }
        }
        let domains = || equalities.iter().map(Equality::domain);
        let product = domains().product::<f64>().min(super::MAX_ROWS);
        // In `a.x = b.x AND a.y = b.y`, independent columns have `product` combinations, and a key has
        // as many as rows. If neither is known, take the geometric mean.
        let joint = keys.unwrap_or_else(|| (product * most_rows).sqrt());
        domains().fold(joint, f64::max).min(product)
    }

    fn is_key(&mut self, source: NodeId, columns: &ColumnSet) -> bool {
        let rel = self.node(source).rel.clone();
        let Op::CteScan(scan) = rel.op() else { return rel.facts().is_lookup_key(columns) };
        let read = scan.columns.iter().filter(|(own, _)| columns.contains(*own));
        let read = read.map(|(_, read)| *read).collect();
        self.cte(scan.cte).is_some_and(|id| self.node(id).rel.facts().is_lookup_key(&read))
    }
}
