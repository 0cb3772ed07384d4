//! The share of pairs of rows that agree in some columns.
//!
//! Of two columns, the one with the smaller domain is taken to draw on the other's values. A pair
//! then matches with a chance of one in the larger domain, whatever other filters have dropped.

use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use super::spread::{Equivalence, EquivalenceId};
use super::{ColumnEstimate, Estimator, NodeId};
use crate::ir::{ColumnId, ColumnSet, Op};

/// How many of a class's columns are searched for those that come from one table.
const MAX_MEMBERS: usize = 8;

/// Two columns that a join requires to be equal.
#[derive(Clone, Copy)]
pub(super) struct Equality {
    pub(super) sides: [ColumnEstimate; 2],
    /// Each side's domain, in the light of the other.
    domains: [f64; 2],
}

impl Equality {
    pub(super) fn new(left: ColumnEstimate, right: ColumnEstimate) -> Self {
        let domains = [left.domain_against(&right), right.domain_against(&left)];
        Self { sides: [left, right], domains }
    }

    /// One in this many pairs without NULL match.
    pub(super) fn domain(&self) -> f64 {
        self.domains[0].max(self.domains[1])
    }

    /// The values that both sides hold.
    pub(super) fn shared_values(&self) -> f64 {
        let [left, right] = self.sides.map(|side| side.distinct);
        (left * right / self.domain()).min(left).min(right)
    }

    /// Either column, in the rows that match.
    pub(super) fn merged(&self, class: EquivalenceId) -> ColumnEstimate {
        let [left, right] = self.sides;
        // A shared pool says nothing of the next column that is joined.
        let domains = if left.pooled_with(&right).is_some() {
            [left.domain, right.domain]
        } else {
            self.domains
        };
        let range = match (left.range, right.range) {
            (Some(a), Some(b)) => a.intersect(b),
            (a, b) => a.or(b),
        };
        ColumnEstimate {
            class,
            domain: domains[0].min(domains[1]),
            distinct: self.shared_values().max(1.0),
            guessed: left.guessed && right.guessed,
            nulls: 0.0,
            range,
            pool: left
                .pool
                .into_iter()
                .chain(right.pool)
                .min_by(|a, b| a.values.total_cmp(&b.values)),
            ..left
        }
    }
}

impl ColumnEstimate {
    /// The domain by which this column is joined to `other`.
    ///
    /// A calendar table spans centuries, and the sales that refer to it a few years. A filter that
    /// keeps no more of the calendar than those years is taken to aim at them, since queries ask
    /// for rows that exist. One that keeps far more, such as every Monday, is spread over all of it.
    pub(super) fn domain_against(&self, other: &Self) -> f64 {
        if let Some(values) = self.pooled_with(other) {
            return values;
        }
        if self.guessed && !other.guessed {
            // `lower(o.email) = u.email` has as many values if only one `u.email` is wanted.
            return self.domain.min(other.unfiltered.max(other.domain));
        }
        let covered = other.range.map_or(1.0, |range| self.even_share(range));
        if covered == 0.0 || covered == 1.0 {
            return self.domain;
        }
        let kept = self.distinct / self.domain;
        let matched = if kept <= covered { kept / covered } else { (covered / kept).powi(2) };
        (self.distinct / matched.max(kept)).max(1.0)
    }

    /// The share of its rows that find their value in `other`.
    pub(super) fn share_found_in(&self, other: &Self) -> f64 {
        (other.distinct / Equality::new(*self, *other).domain()).min(1.0)
    }

    /// How many times more often it matches `other` once only `share` of its values are left.
    pub(super) fn gain_against(&self, other: &Self, share: f64) -> f64 {
        let reduced = Self { distinct: (self.distinct * share).max(1.0), ..*self };
        Equality::new(*self, *other).domain() / Equality::new(reduced, *other).domain()
    }

    /// The size of the pool that both draw on, if there is one.
    pub(super) fn pooled_with(&self, other: &Self) -> Option<f64> {
        self.pool.filter(|_| self.pool == other.pool).map(|pool| pool.values.min(self.domain))
    }

    /// Of several equal columns, the one that the others are judged against.
    pub(super) fn narrowest(equal: impl Iterator<Item = Self>) -> Option<Self> {
        let narrowest =
            equal.min_by(|a, b| a.guessed.cmp(&b.guessed).then(a.domain.total_cmp(&b.domain)))?;
        Some(Self { pool: None, ..narrowest })
    }
}

impl Estimator {
    /// One in this many pairs without NULL satisfy all the equalities.
    ///
    /// Equalities between the same two tables are not independent: they often spell one key.
    pub(super) fn joint_domain(&mut self, equalities: &[Equality]) -> f64 {
        let mut rest: SmallVec<[Equality; 4]> = equalities.into();
        let mut domain = 1.0;
        while let Some(sources) = self.most_linked_sources(&rest) {
            let mut columns = [ColumnSet::new(), ColumnSet::new()];
            let (mut product, mut widest) = (1.0, 1.0f64);
            rest.retain(|equality| {
                let member = |side: usize| {
                    let members = self.members(equality.sides[side].class);
                    members.into_iter().find(|(source, _)| *source == sources[side])
                };
                let Some(((_, left), (_, right))) = member(0).zip(member(1)) else { return true };
                columns[0].extend(left);
                columns[1].extend(right);
                product *= equality.domain();
                widest = widest.max(equality.domain());
                false
            });
            let rows = sources.map(|source| self.node(source).rows);
            let keyed = (0..2).filter(|&side| self.is_key(sources[side], &columns[side]));
            let joint = match keyed.map(|side| rows[side]).reduce(f64::max) {
                Some(keys) => keys,
                // Between independent columns, and no more combinations than there are rows.
                None => (product * rows[0].max(rows[1])).sqrt(),
            };
            domain *= joint.max(widest).min(product);
        }
        rest.iter().fold(domain, |domain, equality| domain * equality.domain())
    }

    /// The two sources that the most equalities link, if that is more than one.
    fn most_linked_sources(&self, equalities: &[Equality]) -> Option<[NodeId; 2]> {
        if equalities.len() < 2 {
            return None;
        }
        let mut links = SmallVec::<[[NodeId; 2]; 16]>::new();
        for equality in equalities {
            let [left, right] = equality.sides.map(|side| self.members(side.class));
            links.extend(left.iter().cartesian_product(&right).map(|(a, b)| [a.0, b.0]));
        }
        links.sort_unstable();
        let size = |link: &[NodeId; 2]| self.node(link[0]).rows + self.node(link[1]).rows;
        let repeated = links.chunk_by(|a, b| a == b).filter(|run| run.len() > 1);
        let best = |a: &&[[NodeId; 2]], b: &&[[NodeId; 2]]| {
            a.len().cmp(&b.len()).then(size(&b[0]).total_cmp(&size(&a[0])))
        };
        repeated.max_by(best).map(|run| run[0])
    }

    /// Some of a class's columns, each with its source.
    fn members(&self, class: EquivalenceId) -> SmallVec<[(NodeId, Option<ColumnId>); MAX_MEMBERS]> {
        let mut members = SmallVec::new();
        let mut pending: SmallVec<[EquivalenceId; 8]> = smallvec![class];
        while let Some(class) = pending.pop().filter(|_| members.len() < MAX_MEMBERS) {
            match *self.class(class) {
                Equivalence::One { source, column, .. } => members.push((source, column)),
                Equivalence::Merged(left, right) => pending.extend([left, right]),
            }
        }
        members
    }

    fn is_key(&mut self, source: NodeId, columns: &ColumnSet) -> bool {
        let rel = self.node(source).rel.clone();
        let Op::CteScan(scan) = rel.op() else { return rel.facts().is_lookup_key(columns) };
        let read = scan.columns.iter().filter(|(own, _)| columns.contains(*own));
        let read = read.map(|(_, read)| *read).collect();
        self.cte(scan.cte).is_some_and(|id| self.node(id).rel.facts().is_lookup_key(&read))
    }
}
