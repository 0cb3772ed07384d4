//! The ways to join a region: some sets of its leaves, and the splits of each into two others.

use std::cell::OnceCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::exact;
use crate::estimate::Graph;
use crate::ir::Rel;
use crate::shape::Set;

/// The splits that take as long to price as one operator takes to add, which is a unit of work.
pub(super) const SPLITS_PER_WORK: u64 = 25;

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
    /// Whether it has every split already.
    is_complete: bool,
}

impl Space {
    /// The leaves alone.
    pub(super) fn new(graph: Rc<Graph>) -> Self {
        let (entries, ids, splits, is_complete) = Default::default();
        let mut space = Self { graph: graph.clone(), entries, ids, splits, is_complete };
        for (leaf, vertex) in graph.vertices.iter().enumerate() {
            space.push(Set::of(leaf), vertex.neighbors);
        }
        space
    }

    pub(super) fn add_written_order(&mut self) {
        for &[left, right] in &self.graph.clone().region.written {
            if let Some(inputs) = self.find(left).zip(self.find(right)) {
                self.add(inputs.into());
            }
        }
    }

    /// Adds every order without a needless cross product, unless that takes over `limit` splits.
    pub(super) fn add_every_order(&mut self, limit: usize) -> bool {
        let graph = self.graph.clone();
        let neighbors: Vec<_> = graph.vertices.iter().map(|it| it.neighbors.0[0]).collect();
        let Some(pairs) = (graph.len() <= 64).then(|| exact::pairs(&neighbors, limit)).flatten()
        else {
            return false;
        };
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
                let inputs = b.and_then(|b| if is_free { Some([a, b]) } else { self.orient(a, b) });
                inputs.map(|inputs| self.add(inputs));
            }
        }
        self.is_complete = true;
        true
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

    /// The two sets as left and right input, and their join, which is added if they may be joined.
    #[inline]
    pub(super) fn join(&mut self, a: Subset, b: Subset) -> Option<([Subset; 2], Subset)> {
        let inputs = self.orient(a, b)?;
        match self.is_complete {
            true => Some((inputs, self.find(self.leaves(a) | self.leaves(b))?)),
            false => Some((inputs, self.add(inputs))),
        }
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
