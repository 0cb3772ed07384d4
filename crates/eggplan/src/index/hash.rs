//! Hash indexes: equalities on all the keys.

use super::restriction::Restriction;
use super::{IndexKind, IndexSearch, IndexUse};
use crate::cost::{CostModel, IndexRead};

/// An index that has no order and holds no NULLs. The kind `hash`.
#[derive(Clone, Copy, Debug)]
pub struct Hash;

impl IndexKind for Hash {
    fn search(&self, index: &IndexUse<'_>) -> IndexSearch {
        let mut search = IndexSearch::default();
        for (position, key) in index.index.keys.iter().enumerate() {
            let has_equality = key.class.is_none() || key.is_for_patterns();
            let listing = index.restrictions(position).filter(|(_, it)| {
                has_equality && it.values().is_some() && !matches!(it, Restriction::Null)
            });
            let Some((conjunct, fewest)) = listing.min_by_key(|(_, it)| it.values()) else {
                return IndexSearch::default();
            };
            search.enforced.push(conjunct.clone());
            search.seek.prefix.extend(fewest.to_match());
        }
        search
    }

    /// A probe takes the place of the way down a tree.
    fn cost(&self, read: &IndexRead<'_>, model: &dyn CostModel) -> f64 {
        read.seeks * model.weights().hash_probe
            + model.index_scan(&IndexRead { seeks: 0.0, ..*read })
    }
}
