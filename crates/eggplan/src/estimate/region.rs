//! A tree of joins as one operator over its leaves, so that no estimate depends on their order.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::spread::Equivalence;
use super::{Effect, Equality, Estimator, Graph, Member, Node, NodeId, bounded};
use crate::ir::{ColumnSet, Rel};
use crate::shape::{Region, Set};

/// How many joins away a filter is still felt: from a region to its nations to their suppliers.
const REACH: usize = 2;

impl Estimator {
    /// The graph of the region whose top is `root`.
    pub(crate) fn graph(&mut self, root: &Rel) -> Rc<Graph> {
        if let Some(graph) = self.graphs.get(root) {
            return graph.clone();
        }
        let graph = Rc::new(Graph::new(root, self));
        self.graphs.insert(root.clone(), graph.clone());
        graph
    }

    /// The number of groups that `columns` split the join of some leaves into.
    pub(crate) fn groups_in(&mut self, graph: &Graph, leaves: Set, columns: &ColumnSet) -> f64 {
        let (inputs, effect) = self.region(graph, leaves);
        let (rel, rows) = (graph.root.clone(), bounded(effect.rows));
        let id = self.add(Node { rel, rows, inputs, effect, defined: Vec::new() });
        self.count_groups(id, columns)
    }

    /// The subplans from which the columns of some leaves come. For an attached leaf that is its
    /// join, which pads them. The inner leaves come first.
    pub(super) fn inputs_of(&mut self, region: &Region, leaves: Set) -> SmallVec<[NodeId; 2]> {
        let leaves = || leaves.iter().map(|leaf| &region.leaves[leaf]);
        let inner = leaves().filter(|leaf| leaf.attachment.is_none()).map(|leaf| &leaf.rel);
        let attached = leaves().filter_map(|leaf| Some(&leaf.attachment.as_ref()?.written));
        inner.chain(attached).map(|rel| self.estimate(rel)).collect()
    }

    /// What joining some leaves does to each of them.
    pub(super) fn region(&mut self, graph: &Graph, leaves: Set) -> (SmallVec<[NodeId; 2]>, Effect) {
        let classes = || graph.equalities.iter().filter(|class| class.is_joined_in(leaves));
        let mut unjoined: SmallVec<[f64; 16]> = smallvec![1.0; graph.len()];
        for join in leaves.iter().filter_map(|leaf| graph.vertices[leaf].attached.as_ref()) {
            if let (Some(host), 1) = (join.needs.first(), join.needs.len()) {
                unjoined[host] *= join.fanout.min(1.0);
            }
        }
        // The share of each leaf's rows that is kept, and the part that each of its columns has in that.
        let mut kept = unjoined.clone();
        let count = classes().map(|class| class.within(leaves).count()).sum();
        let mut found: SmallVec<[f64; 32]> = smallvec![1.0; count];
        let thinned = |member: &Member, kept: &[f64], found: f64| {
            let (mut spread, by_others) = (member.spread, kept[member.leaf] / found);
            spread.thin(graph.vertices[member.leaf].rows, 1.0 - by_others.min(1.0));
            spread
        };
        for _ in 0..REACH {
            let (before, mut found) =
                (std::mem::replace(&mut kept, unjoined.clone()), found.iter_mut());
            for class in classes() {
                let members = class.within(leaves).zip(found.by_ref());
                let (values, shares): (SmallVec<[_; 4]>, SmallVec<[_; 4]>) = members
                    .map(|(it, found)| ((it, thinned(it, &before, *found).distinct), found))
                    .unzip();
                for ((own, _), share) in values.iter().zip(shares) {
                    let others = values.iter().filter(|(other, _)| other.leaf != own.leaf);
                    let each = others.map(|(it, held)| (held / it.domain.max(own.domain)).min(1.0));
                    *share = each.product::<f64>().max(f64::MIN_POSITIVE);
                    kept[own.leaf] *= *share;
                }
            }
        }

        let (mut effect, mut found) = (Effect::giving(graph.rows(leaves)), found.into_iter());
        for class in classes() {
            let members = class.within(leaves).zip(found.by_ref());
            let merged = members.map(|(it, found)| thinned(it, &kept, found)).reduce(|a, b| {
                Equality::new(a, b).merged(self.add_class(Equivalence::Merged(a.class, b.class)))
            });
            let members = class.within(leaves).filter_map(|it| Some((it.spread.class, merged?)));
            effect.narrowed.extend(members);
        }
        let mut inputs = self.inputs_of(&graph.region, leaves);
        let dropped = |leaf: usize| 1.0 - kept[leaf].min(effect.rows / graph.vertices[leaf].rows);
        effect.dropped = (leaves & graph.inner).iter().map(dropped).collect();
        effect.dropped.resize(inputs.len(), 0.0);
        // A column is taken from the last input that has it.
        inputs.reverse();
        effect.dropped.reverse();
        (inputs, effect)
    }
}
