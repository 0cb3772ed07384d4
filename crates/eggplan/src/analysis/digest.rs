//! Comparing two results of any size in constant memory.
//!
//! Exact values are compared by sums of hashes. Floats cannot be, since sums that are added in
//! another order differ in their last digits, and any rounding parts some such pairs. So each row
//! also puts one unit of weight on a ring of slots. Its other values pick a slot at random, and its
//! numbers move it on from there by a continuous distance. Noise shifts a tiny share of the weight
//! to the next slot, and a real difference shifts all of it.

use std::hash::{BuildHasher, Hash};

use itertools::Itertools;

use super::rows::TOLERANCE;
use crate::ir::{Query, Value};

const SLOTS: usize = 1 << 13;
/// The least number of slots by which a row moves as one of its numbers grows `e` times.
const STRIDE: f64 = 1000.0;

/// What is kept of a result.
pub(super) struct Digest {
    rows: Bag,
    /// The positions of the sort keys that the result shows.
    keys: Vec<usize>,
    /// Each row's position, with those keys.
    order: Bag,
}

impl Digest {
    /// The digest of no rows of `query`.
    pub(super) fn new(query: &Query) -> Self {
        let keys = query.order.iter().map_while(|key| {
            let is_plain = query.columns.get(key.column).data_type.has_known_order();
            query.outputs.iter().position(|output| output.column == key.column).filter(|_| is_plain)
        });
        Self { rows: Bag::new(), keys: keys.collect(), order: Bag::new() }
    }

    pub(super) fn add(&mut self, row: &[Value]) {
        if !self.keys.is_empty() {
            self.order.add(self.rows.count, self.keys.iter().filter_map(|&at| row.get(at)));
        }
        self.rows.add(0, row.iter());
    }

    pub(super) fn rows(&self) -> usize {
        self.rows.count
    }

    /// Whether the results have the same rows, in the same order of their sort keys.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        self.rows.agrees_with(&other.rows) && self.order.agrees_with(&other.order)
    }
}

/// Rows in no order.
struct Bag {
    count: usize,
    /// The sum of the rows' hashes.
    hash: u64,
    columns: Vec<ColumnSum>,
    ring: Vec<Slot>,
}

#[derive(Clone, Copy, Default)]
struct ColumnSum {
    /// The sum of the values' hashes.
    hash: u64,
    /// Whether it has a float or a decimal.
    is_inexact: bool,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    weight: f64,
    rows: f64,
}

impl Bag {
    fn new() -> Self {
        Self { count: 0, hash: 0, columns: Vec::new(), ring: vec![Slot::default(); SLOTS] }
    }

    fn add<'a>(&mut self, label: usize, row: impl Iterator<Item = &'a Value>) {
        let (mut whole, mut start, mut distance) = (hash(label), hash(label), 0.0);
        for (at, value) in row.enumerate() {
            if at == self.columns.len() {
                self.columns.push(ColumnSum::default());
            }
            let (column, own) = (&mut self.columns[at], hash((at, value)));
            column.hash = column.hash.wrapping_add(own);
            column.is_inexact |= matches!(value, Value::Float(_) | Value::Decimal(_));
            whole = hash((whole, own));
            match value.as_f64() {
                // Each column has a stride of its own, so that `(1, 2)` and `(2, 1)` part.
                Some(number) if number.is_finite() => {
                    distance += number.asinh() * STRIDE * (1.0 + hash(at) as f64 / u64::MAX as f64);
                }
                _ => start = hash((start, own)),
            }
        }
        (self.count, self.hash) = (self.count + 1, self.hash.wrapping_add(whole));
        let place = ((start % SLOTS as u64) as f64 + distance).rem_euclid(SLOTS as f64);
        for (at, weight) in [(0, 1.0 - place.fract()), (1, place.fract())] {
            let slot = &mut self.ring[(place as usize + at) % SLOTS];
            (slot.weight, slot.rows) = (slot.weight + weight, slot.rows + 1.0);
        }
    }

    fn agrees_with(&self, other: &Self) -> bool {
        if (self.count, self.columns.len()) != (other.count, other.columns.len()) {
            return false;
        }
        let (inexact, exact): (Vec<_>, Vec<_>) = self
            .columns
            .iter()
            .zip_eq(&other.columns)
            .partition(|(a, b)| a.is_inexact || b.is_inexact);
        if inexact.is_empty() {
            return self.hash == other.hash;
        }
        // The most weight that noise moves for one row.
        let drift = inexact.len() as f64 * 2.0 * STRIDE * TOLERANCE;
        let is_close =
            |(a, b): (&Slot, &Slot)| (a.weight - b.weight).abs() <= drift * (a.rows + b.rows);
        exact.iter().all(|(a, b)| a.hash == b.hash)
            && self.ring.iter().zip(&other.ring).all(is_close)
    }
}

fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agree(
        a: impl IntoIterator<Item = Vec<Value>>,
        b: impl IntoIterator<Item = Vec<Value>>,
    ) -> bool {
        let [mut one, mut other] = [Bag::new(), Bag::new()];
        a.into_iter().for_each(|row| one.add(0, row.iter()));
        b.into_iter().for_each(|row| other.add(0, row.iter()));
        one.agrees_with(&other)
    }

    fn row(id: i64, price: f64) -> Vec<Value> {
        vec![id.into(), price.into(), Value::Null]
    }

    #[test]
    fn noise_and_order_do_not_count() {
        let price = |id| (id - 500) as f64 * 0.125;
        let exact = || (0..50_000).map(|id| row(id, price(id)));
        assert!(agree(exact(), (0..50_000).rev().map(|id| row(id, price(id) * (1.0 + 9e-10)))));
        assert!(agree([vec![3.into()]], [vec![3.0.into()]]));
        assert!(agree([row(1, f64::NAN), row(2, -0.0)], [row(2, 0.0), row(1, f64::NAN)]));
    }

    #[test]
    fn one_wrong_row_among_many_shows() {
        let rows = |wrong: Option<Vec<Value>>| {
            (1..50_000).map(|id| row(id, id as f64)).chain([wrong.unwrap_or(row(1 << 50, 9.5))])
        };
        for wrong in [row(1 << 50, 9.50001), row((1 << 50) + 1, 9.5), row(1 << 50, f64::INFINITY)] {
            assert!(!agree(rows(None), rows(Some(wrong))));
        }
    }

    #[test]
    fn values_must_stay_in_their_rows() {
        assert!(!agree([row(1, 0.5), row(2, 1.5)], [row(1, 1.5), row(2, 0.5)]));
        let pair = |a: i64, b: i64| vec![a.into(), b.into()];
        assert!(!agree([pair(1, 2), pair(3, 4)], [pair(1, 4), pair(3, 2)]));
        assert!(!agree([pair(1, 2), pair(1, 2), pair(3, 4)], [pair(1, 2), pair(3, 4), pair(3, 4)]));
    }
}
