//! Places the boxes of a graph in layers, after Sugiyama, Tagawa and Toda.
//!
//! A box is one layer below its lowest parent. Edges that pass a layer get a slot there, so that they
//! cross no box, and all that lead to one box share it. Slots are then moved towards their neighbours.

use std::collections::BTreeMap;

use itertools::Itertools;

const GAP: f64 = 12.0;
const SWEEPS: usize = 6;
/// Draws every slot towards the axis. A long chain of joins would otherwise drift off to one side.
const PULL: f64 = 0.8;

pub(super) struct Layout {
    slots: Vec<Slot>,
    /// For each box, the slots of the edges that lead to it, from the nearest up.
    lanes: Vec<Vec<usize>>,
    pub(super) width: f64,
    pub(super) layers: usize,
}

#[derive(Default)]
struct Slot {
    layer: usize,
    middle: f64,
    width: f64,
    /// The slots that it is joined to, above and below.
    neighbors: [Vec<usize>; 2],
}

impl Layout {
    /// `edges` has the boxes that each box points at. One that closes a cycle is not placed.
    pub(super) fn new(widths: &[f64], edges: &[Vec<usize>]) -> Self {
        let slot = |&width| Slot { width, ..Slot::default() };
        let (slots, lanes) = (widths.iter().map(slot).collect(), vec![Vec::new(); widths.len()]);
        let mut layout = Self { slots, lanes, width: 0.0, layers: 0 };
        let order = parents_first(edges);
        let rank: BTreeMap<_, _> = order.iter().zip(0..).collect();
        for from in &order {
            for to in edges[*from].iter().filter(|to| rank[to] > rank[from]) {
                layout.slots[*to].layer = layout.slots[*to].layer.max(layout.layer(*from) + 1);
            }
        }
        for &from in &order {
            edges[from].iter().for_each(|&to| layout.connect(from, to));
        }
        layout.arrange();
        layout
    }

    pub(super) fn layer(&self, at: usize) -> usize {
        self.slots[at].layer
    }

    pub(super) fn middle(&self, at: usize) -> f64 {
        self.slots[at].middle
    }

    /// Where an edge is in each layer below `from`, down to that of `to`.
    pub(super) fn route(&self, from: usize, to: usize) -> Vec<f64> {
        let Some(passed) = self.layer(to).checked_sub(self.layer(from) + 1) else { return vec![] };
        self.lanes[to].iter().take(passed).rev().chain([&to]).map(|at| self.middle(*at)).collect()
    }

    fn connect(&mut self, from: usize, to: usize) {
        let Some(passed) = self.layer(to).checked_sub(self.layer(from) + 1) else { return };
        while self.lanes[to].len() < passed {
            let (below, new) = (self.lanes[to].last().copied().unwrap_or(to), self.slots.len());
            self.slots.push(Slot { layer: self.layer(below) - 1, ..Slot::default() });
            self.lanes[to].push(new);
            self.join(new, below);
        }
        self.join(from, passed.checked_sub(1).map_or(to, |at| self.lanes[to][at]));
    }

    fn join(&mut self, above: usize, below: usize) {
        self.slots[above].neighbors[1].push(below);
        self.slots[below].neighbors[0].push(above);
    }

    fn arrange(&mut self) {
        self.layers = self.slots.iter().map(|slot| slot.layer + 1).max().unwrap_or(0);
        let mut layers = vec![Vec::new(); self.layers];
        let below = self.slots.iter().map(|slot| slot.neighbors[1].clone()).collect_vec();
        // To start with, left inputs are on the left.
        parents_first(&below).into_iter().for_each(|at| layers[self.layer(at)].push(at));
        for _ in 0..SWEEPS {
            layers.iter_mut().for_each(|layer| self.settle(layer, &[0]));
            layers.iter_mut().rev().for_each(|layer| self.settle(layer, &[1]));
        }
        for _ in 0..SWEEPS {
            layers.iter_mut().for_each(|layer| self.settle(layer, &[0, 1]));
        }
        let ends =
            |side: f64| self.slots.iter().map(move |it| it.middle + side * (it.width + GAP) / 2.0);
        let (left, right) =
            (ends(-1.0).fold(f64::MAX, f64::min), ends(1.0).fold(f64::MIN, f64::max));
        self.slots.iter_mut().for_each(|slot| slot.middle -= left);
        self.width = right - left;
    }

    /// Puts each slot of a layer as near to the mean of its neighbours on `sides` as the others allow.
    fn settle(&mut self, layer: &mut Vec<usize>, sides: &[usize]) {
        let wish = |at: &usize| {
            let near = sides.iter().flat_map(|side| &self.slots[*at].neighbors[*side]);
            let (sum, count) =
                near.fold((0.0, 0.0), |(sum, n), it| (sum + self.middle(*it), n + 1.0));
            (*at, if count > 0.0 { PULL * sum / count } else { self.middle(*at) })
        };
        let wishes = layer.iter().map(wish).sorted_by(|a, b| a.1.total_cmp(&b.1)).collect_vec();
        // Slots that would overlap are packed, and such a run is shifted by the mean of its wishes.
        let (mut runs, mut end) = (Vec::<(f64, usize)>::new(), 0.0);
        for &(at, wish) in &wishes {
            let slot = &mut self.slots[at];
            slot.middle = end + (slot.width + GAP) / 2.0;
            end += slot.width + GAP;
            let (mut sum, mut count) = (wish - slot.middle, 1);
            while let Some(last) = runs.pop_if(|last| last.0 / last.1 as f64 > sum / count as f64) {
                (sum, count) = (sum + last.0, count + last.1);
            }
            runs.push((sum, count));
        }
        *layer = wishes.into_iter().map(|(at, _)| at).collect();
        let shifts =
            runs.iter().flat_map(|&(sum, count)| std::iter::repeat_n(sum / count as f64, count));
        layer.iter().zip(shifts).for_each(|(at, shift)| self.slots[*at].middle += shift);
    }
}

/// Every box, each before those that it points at, as far as cycles allow.
fn parents_first(edges: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), vec![false; edges.len()]);
    let mut pending = (0..edges.len()).rev().map(|at| (at, false)).collect_vec();
    while let Some((at, is_done)) = pending.pop() {
        if is_done {
            order.push(at);
        } else if !std::mem::replace(&mut seen[at], true) {
            pending.push((at, true));
            pending.extend(edges[at].iter().map(|&to| (to, false)));
        }
    }
    order.reverse();
    order
}
