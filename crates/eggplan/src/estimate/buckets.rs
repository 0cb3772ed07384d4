//! Joins on skewed keys, bucket by bucket.
//!
//! A few players have many awards, and the same few have many seasons. Within a bucket, the values
//! are about equally frequent, so the usual formula holds there: one pair in the larger distinct
//! count matches.
//!
//! A join on one of a table's keys also picks rows by its others: the flights of one airline go to
//! few airports. The table's sample carries that over, as a [`Tilt`] of the other key's buckets.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::keys::Key;

/// The most keys that are joined bucket by bucket.
const MOST_KEYS: usize = 16;
/// A join whose buckets differ by less than this factor tilts nothing.
const FLAT: f64 = 1.3;
/// A join is taken to match some value, unless the chance of that is below this.
const UNLIKELY: f64 = 0.01;

/// Some of the keys of a [`Buckets`], as bits.
pub(super) type Chosen = u16;

/// The keys of several leaves that are in one domain, and that the query equates.
pub(super) struct Buckets {
    pub(super) classes: SmallVec<[usize; 4]>,
    /// Those with the fewest rows come first.
    pub(super) keys: Vec<Key>,
    /// Many sets of leaves have the same keys, so each result is kept.
    joins: RefCell<HashMap<Chosen, Rc<Joined>>>,
    tilts: RefCell<HashMap<Tilt, Option<Rc<[f32]>>>>,
}

struct Joined {
    /// Each bucket's part in `share`, which add up to one.
    parts: Vec<f32>,
    share: f64,
}

/// What an earlier join does to one key of a later one, through the leaf that is in both.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Tilt {
    /// The earlier join, as its place in some list and its keys.
    pub(super) join: (u16, Chosen),
    /// The leaf's key in that, and in the later one.
    pub(super) keys: [u8; 2],
}

impl Buckets {
    pub(super) fn new(classes: SmallVec<[usize; 4]>, mut keys: Vec<Key>) -> Option<Self> {
        keys.sort_by(|a, b| a.rows.total_cmp(&b.rows));
        keys.truncate(MOST_KEYS);
        let (joins, tilts) = Default::default();
        (keys.len() > 1).then_some(Self { classes, keys, joins, tilts })
    }

    fn chosen(&self, chosen: Chosen) -> impl Iterator<Item = &Key> + Clone {
        self.keys.iter().enumerate().filter(move |(at, _)| chosen >> at & 1 == 1).map(|it| it.1)
    }

    /// The place and the leaf of each chosen key.
    pub(super) fn leaves_in(&self, chosen: Chosen) -> impl Iterator<Item = (u8, usize)> {
        (0..)
            .zip(&self.keys)
            .filter(move |(at, _)| chosen >> at & 1 == 1)
            .map(|(at, key)| (at, key.leaf))
    }

    /// The share of the combinations of rows without NULL that agree in the chosen keys.
    pub(super) fn share<'a>(
        &self,
        chosen: Chosen,
        earlier: impl Iterator<Item = (Tilt, &'a Self)>,
    ) -> f64 {
        let joined = self.joined(chosen);
        let mut parts = None::<[f32; 256]>;
        for tilt in earlier.filter_map(|(tilt, earlier)| self.tilt(tilt, earlier)) {
            let parts = parts.get_or_insert([1.0; 256]);
            parts.iter_mut().zip(&*tilt).for_each(|(part, tilt)| *part *= tilt);
        }
        let tilted =
            parts.map(|tilts| sum(joined.parts.iter().zip(tilts).map(|(part, tilt)| part * tilt)));
        (joined.share * f64::from(tilted.filter(|it| it.is_finite()).unwrap_or(1.0)))
            .clamp(1e-150, 1.0)
    }

    fn joined(&self, chosen: Chosen) -> Rc<Joined> {
        let mut joins = self.joins.borrow_mut();
        let joined = joins.entry(chosen).or_insert_with(|| {
            let mut parts = self.values(chosen);
            let shared = self.shared(chosen, parts.clone());
            for key in self.chosen(chosen) {
                parts.iter_mut().zip(&key.each).for_each(|(part, each)| *part *= each);
            }
            let total = parts.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            let present: f64 = self.chosen(chosen).map(|key| key.present).product();
            // Queries ask for rows that exist, and one matching value brings all its rows.
            let share = total / (present * shared.clamp(UNLIKELY, 1.0)).max(f64::MIN_POSITIVE);
            Rc::new(Joined {
                parts: parts.iter().map(|part| (part / total) as f32).collect(),
                share,
            })
        });
        joined.clone()
    }

    /// For each bucket, the wanted values that all the chosen keys' tables have.
    fn values(&self, chosen: Chosen) -> Vec<f64> {
        let mut values = vec![f64::INFINITY; self.keys[0].each.len()];
        for key in self.chosen(chosen) {
            values.iter_mut().zip(&key.distinct).for_each(|(least, own)| *least = own.min(*least));
        }
        // The keys agree on what is wanted. The one whose sample singles it out best counts most.
        let wanted: SmallVec<[_; 4]> = self
            .chosen(chosen)
            .filter_map(|key| Some((key.wanted.as_ref()?, key.sharpness)))
            .collect();
        let total: f64 = wanted.iter().map(|it| it.1).sum();
        for (at, values) in values.iter_mut().enumerate().filter(|_| total > 0.0) {
            *values *=
                wanted.iter().map(|(shares, weight)| shares[at] * weight).sum::<f64>() / total;
        }
        values
    }

    /// The sum of `parts`, as far as the filters of the chosen keys leave their values.
    fn shared(&self, chosen: Chosen, mut parts: Vec<f64>) -> f64 {
        for key in self.chosen(chosen) {
            parts.iter_mut().zip(&key.held).for_each(|(part, held)| *part *= held);
        }
        parts.iter().sum()
    }

    /// The number of values that the chosen keys have in common.
    pub(super) fn shared_values(&self, chosen: Chosen) -> f64 {
        self.shared(chosen, self.values(chosen)).max(1.0)
    }

    /// The share of the rows behind one of the chosen keys whose value all the others have.
    pub(super) fn found(&self, key: usize, chosen: Chosen) -> f64 {
        let mut parts = self.values(chosen);
        parts.iter_mut().zip(&self.keys[key].each).for_each(|(part, each)| *part *= each);
        self.shared(chosen & !(1 << key), parts).min(1.0)
    }

    /// For each bucket, how much more often than others its rows come out of the earlier join.
    fn tilt(&self, tilt: Tilt, earlier: &Self) -> Option<Rc<[f32]>> {
        let mut tilts = self.tilts.borrow_mut();
        let factors = tilts.entry(tilt).or_insert_with(|| {
            let (from, to) =
                (&earlier.keys[usize::from(tilt.keys[0])], &self.keys[usize::from(tilt.keys[1])]);
            let joined = earlier.joined(tilt.join.1);
            let (mut fanouts, mut squares) = ([0.0; 256], 0.0);
            for ((fanout, part), own) in fanouts.iter_mut().zip(&joined.parts).zip(from.shares()) {
                *fanout = if own > 0.0 { part / own as f32 } else { 0.0 };
                squares += f64::from(*fanout * part);
            }
            (squares > FLAT).then_some(())?;
            to.tilted_by(from, &fanouts).map(Rc::from)
        });
        factors.clone()
    }
}

/// In several lanes, so that no addition waits for the one before.
fn sum(terms: impl Iterator<Item = f32>) -> f32 {
    let mut lanes = [0.0; 4];
    terms.for_each(|term| lanes = [lanes[1], lanes[2], lanes[3], lanes[0] + term]);
    lanes.iter().sum()
}
