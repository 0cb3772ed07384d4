//! The ways to join a region: some sets of its leaves, and the splits of each into two others.

use std::cell::OnceCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::{exact, greedy, linear};
use crate::config::Budget;
use crate::estimate::Graph;
use crate::ir::Rel;
use crate::shape::Set;

/// The splits that take as long to price as one operator takes to add, which is a unit of work.
pub(super) const SPLITS_PER_WORK: u64 = 25;
/// One region may have one split for this much of the budget.
const BUDGET_PER_SPLIT: u64 = 25;

/// A set's place in its space. The single leaves come first, in their own order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::search) struct Subset(u32);

impl Subset {
    pub(super) fn leaf(leaf: usize) -> Self {
        Self(leaf as u32)
    }

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

pub(super) struct Entry {
    pub(super) leaves: Set,
    neighbors: Set,
    /// The latest of its splits.
    last_split: Option<u32>,
    pub(super) tree: OnceCell<Rel>,
}

pub(super) struct Space {
    pub(super) graph: Rc<Graph>,
    pub(super) entries: Vec<Entry>,
    ids: HashMap<Set, Subset>,
    /// Each left and right input, and the split before it of the same set.
    splits: Vec<([Subset; 2], Option<u32>)>,
}

impl Space {
    /// The written order, and with a budget as many others as that allows.
    pub(super) fn new(graph: Rc<Graph>, budget: Option<&mut Budget>) -> Self {
        let (entries, ids, splits) = Default::default();
        let mut space = Self { graph: graph.clone(), entries, ids, splits };
        for (leaf, vertex) in graph.vertices.iter().enumerate() {
            space.push(Set::of(leaf), vertex.neighbors);
        }
        if let Some(budget) = budget.filter(|_| graph.len() > 2) {
            space.enumerate(budget);
        }
        for &[left, right] in &graph.region.written {
            if let Some(inputs) = space.find(left).zip(space.find(right)) {
                space.add(inputs.into());
            }
        }
        space
    }

    fn enumerate(&mut self, budget: &mut Budget) {
        let (graph, leaves) = (self.graph.clone(), self.graph.len() as u64);
        let total = if budget.spend(leaves) { budget.total } else { 0 };
        let affordable = total / BUDGET_PER_SPLIT;
        let neighbors: Vec<_> = graph.vertices.iter().map(|it| it.neighbors.0[0]).collect();
        let limit = affordable.try_into().unwrap_or(usize::MAX);
        if let Some(pairs) = (leaves <= 64).then(|| exact::pairs(&neighbors, limit)).flatten() {
            self.splits.reserve(pairs.len() + graph.len());
            self.entries.reserve(pairs.len() / 3);
            self.ids.reserve(pairs.len() / 3);
            // A set's pairs come together, and without attached leaves any pair may be joined.
            let is_free = graph.inner == graph.all();
            for pairs in pairs.chunk_by(|a, b| a[0] == b[0]) {
                let Some(a) = self.find(Set::from_bits(pairs[0][0])) else { continue };
                for &[_, other] in pairs {
                    let b = match other.is_power_of_two() {
                        true => Some(Subset(other.trailing_zeros())),
                        false => self.ids.get(&Set::from_bits(other)).copied(),
                    };
                    b.and_then(|b| if is_free { Some(self.add([a, b])) } else { self.join(a, b) });
                }
            }
        } else {
            budget.skip();
            greedy::join_all(self);
            let runs = leaves.pow(3) / 6;
            if runs <= total.saturating_mul(2) {
                for (rank, order) in (0..).zip(linear::orders(&graph)) {
                    if rank == 0 || (rank + 1) * runs <= affordable / 2 {
                        linear::join_runs(self, &order);
                    } else if (rank + 1) * leaves <= affordable / 4 {
                        // Any leaf may be the one whose order lets a limit stop early.
                        let mut leaves = order.into_iter().map(Subset::leaf);
                        leaves
                            .next()
                            .and_then(|first| leaves.try_fold(first, |a, b| self.join(a, b)));
                    }
                }
            }
        }
        budget.spend(self.splits.len() as u64 / SPLITS_PER_WORK);
    }

    pub(super) fn leaves(&self, subset: Subset) -> Set {
        self.entries[subset.index()].leaves
    }

    pub(super) fn neighbors(&self, subset: Subset) -> Set {
        self.entries[subset.index()].neighbors
    }

    pub(super) fn subsets(&self) -> impl Iterator<Item = Subset> + use<> {
        (0..self.entries.len() as u32).map(Subset)
    }

    pub(super) fn find(&self, leaves: Set) -> Option<Subset> {
        let first = leaves.first()?;
        if leaves == Set::of(first) {
            Some(Subset::leaf(first))
        } else {
            self.ids.get(&leaves).copied()
        }
    }

    /// The left and right inputs that give `subset`. Those that were written come first.
    pub(super) fn splits(&self, subset: Subset) -> impl Iterator<Item = [Subset; 2]> + Clone {
        let split = |at: Option<u32>| Some(self.splits[at? as usize]);
        let last = split(self.entries[subset.index()].last_split);
        std::iter::successors(last, move |(_, earlier)| split(*earlier)).map(|(inputs, _)| inputs)
    }

    pub(super) fn split_count(&self) -> usize {
        self.splits.len()
    }

    /// The two as left and right input, if they may be joined.
    fn orient(&self, a: Subset, b: Subset) -> Option<[Subset; 2]> {
        let (x, y) = (&self.entries[a.index()], &self.entries[b.index()]);
        if !x.neighbors.intersects(y.leaves) {
            return None;
        }
        let attaches = |left, right| self.graph.may_attach(left, right);
        match (self.graph.pending(x.leaves), self.graph.pending(y.leaves)) {
            (None, None) => Some([a, b]),
            (_, Some(join)) if attaches(x.leaves, join) => Some([a, b]),
            (Some(join), _) if attaches(y.leaves, join) => Some([b, a]),
            _ => None,
        }
    }

    pub(super) fn rows_if_joined(&self, a: Subset, b: Subset) -> Option<f64> {
        self.orient(a, b).map(|_| self.graph.rows(self.leaves(a) | self.leaves(b)))
    }

    /// Adds the join of two disjoint sets, if they may be joined.
    pub(super) fn join(&mut self, a: Subset, b: Subset) -> Option<Subset> {
        Some(self.add(self.orient(a, b)?))
    }

    fn add(&mut self, inputs: [Subset; 2]) -> Subset {
        let [left, right] = inputs.map(|input| &self.entries[input.index()]);
        let (leaves, neighbors) = (left.leaves | right.leaves, left.neighbors | right.neighbors);
        let new = Subset(self.entries.len() as u32);
        let whole = *self.ids.entry(leaves).or_insert(new);
        if whole == new {
            self.push(leaves, neighbors);
        }
        let at = self.splits.len() as u32;
        let last = &mut self.entries[whole.index()].last_split;
        let same = |it: &u32| self.splits[*it as usize].0 == inputs;
        if !last.as_ref().is_some_and(same) {
            self.splits.push((inputs, last.replace(at)));
        }
        whole
    }

    fn push(&mut self, leaves: Set, neighbors: Set) {
        self.entries.push(Entry { leaves, neighbors, last_split: None, tree: OnceCell::new() });
    }
}
