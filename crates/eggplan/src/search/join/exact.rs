//! Every pair of connected sets that can be joined without a cross product, each once, and after
//! the pairs that make up its two sets (Moerkotte and Neumann, VLDB 2006).

use std::ops::ControlFlow::{self, Break, Continue};

/// The pairs of a graph of up to 64 vertices, given by their neighbors. None past `limit` pairs.
pub(super) fn pairs(neighbors: &[u64], limit: usize) -> Option<Vec<[u64; 2]>> {
    let graph = Neighbors(neighbors);
    let mut pairs = Vec::new();
    let mut complements = |set: u64, around: u64| {
        let excluded = set | up_to(set.trailing_zeros());
        let mut starts = around & !excluded;
        let mut add = |other: u64, _| {
            pairs.push([set, other]);
            if pairs.len() > limit { Break(()) } else { Continue(()) }
        };
        while starts != 0 {
            let start = starts.ilog2();
            graph.connected_sets(start, excluded | starts, &mut add)?;
            starts &= !(1 << start);
        }
        Continue(())
    };
    let mut starts = (0..neighbors.len() as u32).rev();
    let ended =
        starts.try_for_each(|start| graph.connected_sets(start, up_to(start), &mut complements));
    ended.is_continue().then_some(pairs)
}

fn up_to(vertex: u32) -> u64 {
    u64::MAX >> (63 - vertex)
}

struct Neighbors<'g>(&'g [u64]);

impl Neighbors<'_> {
    /// Visits each connected set that has `start` and no other excluded vertex, with its neighbors.
    fn connected_sets(
        &self,
        start: u32,
        excluded: u64,
        visit: &mut impl FnMut(u64, u64) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let around = self.0[start as usize];
        visit(1 << start, around)?;
        self.grow(1 << start, around, excluded, visit)
    }

    fn grow(
        &self,
        set: u64,
        around: u64,
        excluded: u64,
        visit: &mut impl FnMut(u64, u64) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let open = around & !excluded;
        subsets(open).try_for_each(|added| visit(set | added, around | self.of(added)))?;
        for added in subsets(open) {
            let around = around | self.of(added);
            if around & !(excluded | open) != 0 {
                self.grow(set | added, around, excluded | open, visit)?;
            }
        }
        Continue(())
    }

    fn of(&self, mut set: u64) -> u64 {
        let mut around = 0;
        while set != 0 {
            around |= self.0[set.trailing_zeros() as usize];
            set &= set - 1;
        }
        around
    }
}

/// The subsets that are not empty, each after its own subsets.
fn subsets(set: u64) -> impl Iterator<Item = u64> {
    let mut subset = 0u64;
    std::iter::from_fn(move || {
        subset = subset.wrapping_sub(set) & set;
        (subset != 0).then_some(subset)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph(n: usize, linked: impl Fn(usize, usize) -> bool) -> Vec<u64> {
        let around = |a| (0..n).filter(|&b| a != b && linked(a, b)).map(|b| 1 << b).sum();
        (0..n).map(around).collect()
    }

    #[test]
    fn finds_as_many_pairs_as_the_closed_forms_say() {
        let count = |graph: Vec<u64>| pairs(&graph, usize::MAX).unwrap().len();
        assert_eq!(count(graph(64, |a, b| a.abs_diff(b) == 1)), (64 * 64 * 64 - 64) / 6);
        assert_eq!(count(graph(9, |a, b| a == 4 || b == 4)), 8 << 7);
        assert_eq!(count(graph(7, |_, _| true)), (3usize.pow(7) - (1 << 8)).div_ceil(2));
    }

    #[test]
    fn gives_up_at_the_limit() {
        assert_eq!(pairs(&graph(64, |_, _| true), 1000), None);
    }

    #[test]
    fn a_set_is_complete_before_it_is_used() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let edges: Vec<bool> = (0..64).map(|_| random.u8(..3) == 0).collect();
            let pairs =
                pairs(&graph(8, |a, b| edges[a.min(b) * 8 + a.max(b)]), usize::MAX).unwrap();
            let mut used = [false; 256];
            for [left, right] in pairs {
                assert!(!used[(left | right) as usize]);
                (used[left as usize], used[right as usize]) = (true, true);
            }
        }
    }
}
