//! What a parent asks of a class.

use smallvec::SmallVec;

use crate::ir::{ColumnSet, Distribution, Rel, SortKey};

pub(super) type Order = SmallVec<[SortKey; 2]>;

/// The physical properties that a plan must have, and how much of it will be read.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Goal {
    pub(super) order: Order,
    /// The base-2 logarithm of the rows that will be read, if not all. It changes only costs.
    pub(super) rows: Option<u8>,
    /// `Scattered` accepts any plan that has each row once.
    pub(super) place: Distribution,
    /// The position of the source that must run the plan, if not the engine itself.
    pub(super) source: Option<usize>,
    /// The embedder's properties, one bit each.
    pub(super) properties: u64,
}

impl Goal {
    /// All the rows, in any order, on one worker of whatever runs this goal's plan.
    pub(super) fn plain(&self) -> Self {
        Self { source: self.source, ..Self::default() }
    }

    /// All the rows, in any order, for an operator that passes the other properties on.
    pub(super) fn whole(&self) -> Self {
        Self { order: Order::new(), rows: None, place: self.place.clone(), ..*self }
    }

    pub(super) fn ordered(self, order: Order) -> Self {
        Self { order, ..self }
    }

    pub(super) fn placed(self, place: Distribution) -> Self {
        Self { place, ..self }
    }

    /// Rounds up to a power of two, so that similar goals share their answer.
    pub(super) fn reading(self, rows: Option<f64>) -> Self {
        let bucket = |rows: f64| (rows.max(1.0).log2() - 1e-9).ceil() as u8;
        Self { rows: rows.map(bucket), ..self }
    }

    /// The share of `total` rows that will be read.
    pub(super) fn share_of(&self, total: f64) -> f64 {
        self.rows.map_or(1.0, |bucket| (2f64.powi(bucket.into()) / total).min(1.0))
    }

    /// Whether rows spread like this will do.
    pub(super) fn accepts(&self, place: &Distribution) -> bool {
        self.place == *place
            || (self.place == Distribution::Scattered && *place != Distribution::Broadcast)
    }

    /// Whether an input with these columns could be asked for this goal's distribution.
    pub(super) fn can_place(&self, columns: &ColumnSet) -> bool {
        match &self.place {
            Distribution::Hashed(keys) => keys.iter().all(|&key| columns.contains(key)),
            Distribution::Broadcast => false,
            _ => true,
        }
    }
}

/// `order` without the keys that cannot break a tie among the rows of `rel`.
pub(super) fn needed_order(rel: &Rel, order: impl IntoIterator<Item = SortKey>) -> Order {
    let (mut needed, mut settled) = (Order::new(), None);
    let mut order = order.into_iter().peekable();
    while let Some(key) = order.next() {
        let settled = settled.get_or_insert_with(|| rel.facts().constant().clone());
        if settled.insert(key.column) {
            needed.push(key);
            if order.peek().is_some() {
                *settled = rel.facts().determined_by(settled);
            }
        }
    }
    needed
}
