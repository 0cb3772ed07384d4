//! Greedy operator ordering (Fegaras, 1998): always do the join that gives the fewest rows.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;

use super::space::{Space, Subset};

/// Adds one tree for the whole region to the space.
pub(super) fn join_all(space: &mut Space) {
    let mut trees = Vec::<Subset>::new();
    let mut candidates = BinaryHeap::new();
    let mut leaves = (0..space.graph.len()).map(Subset::leaf);
    loop {
        let tree = leaves.next().or_else(|| {
            let (a, b) = std::iter::from_fn(|| candidates.pop())
                .map(|Reverse((_, a, b))| (a, b))
                .find(|(a, b)| trees.contains(a) && trees.contains(b))?;
            trees.retain(|tree| *tree != a && *tree != b);
            space.join(a, b)
        });
        let Some(tree) = tree else { return };
        for &other in &trees {
            if let Some(rows) = space.rows_if_joined(other, tree) {
                candidates.push(Reverse((OrderedFloat(rows), other, tree)));
            }
        }
        trees.push(tree);
    }
}
