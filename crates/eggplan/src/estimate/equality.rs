//! The share of pairs of rows that agree in one column.
//!
//! The column with the smaller domain is taken to draw on the other's values. In
//! `sales.buyer = buyers.id`, with 6,000 and 10,000 values, one pair in 10,000 matches. That stays
//! so when a filter keeps a tenth of the buyers, which leaves a tenth of the pairs.

use super::ColumnEstimate;
use super::column_estimate::EquivalenceId;

/// Two columns that a join requires to be equal.
#[derive(Clone, Copy)]
pub(super) struct Equality {
    pub(super) sides: [ColumnEstimate; 2],
    /// Each side's [domain against](ColumnEstimate::domain_against) the other.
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
    fn shared_values(&self) -> f64 {
        let [left, right] = self.sides.map(|side| side.distinct);
        (left * right / self.domain()).min(left).min(right)
    }

    /// Either column, in the rows that match.
    pub(super) fn merged(&self, class: EquivalenceId) -> ColumnEstimate {
        let [left, right] = self.sides;
        // In `a.x = b.x AND b.x = c.x`, a pool that `a` and `b` share says nothing of `c`.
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
