//! A tree of joins as one operator over its leaves, so that no estimate depends on their order.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::{Effect, Equality, Estimator, Graph, Member, Node, NodeId, bounded};
use crate::ir::{ColumnSet, Rel};
use crate::shape::Set;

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

    /// What joining some leaves does to each of them.
    pub(super) fn region(&mut self, graph: &Graph, leaves: Set) -> (SmallVec<[NodeId; 2]>, Effect) {
        let classes = || graph.equalities.classes.iter().filter(|class| class.is_joined_in(leaves));
        let mut unjoined: SmallVec<[f64; 16]> = smallvec![1.0; graph.len()];
        let attached = || leaves.iter().filter_map(|leaf| graph.vertices[leaf].attached.as_ref());
        for join in attached() {
            if let (Some(host), 1) = (join.needs.first(), join.needs.len()) {
                unjoined[host] *= join.fanout_in(leaves).min(1.0);
            }
        }
        // The share of each leaf's rows that is kept, and the part that each of its columns has in that.
        let mut kept = unjoined.clone();
        let count = classes().map(|class| class.within(leaves).count()).sum();
        let mut found: SmallVec<[f64; 32]> = smallvec![1.0; count];
        let thinned = |member: &Member, kept: &[f64], found: f64| {
            let (mut estimate, by_others) = (member.estimate, kept[member.leaf] / found);
            estimate.thin(graph.vertices[member.leaf].rows, 1.0 - by_others.min(1.0));
            estimate
        };
        for _ in 0..REACH {
            let (before, mut next) = (std::mem::replace(&mut kept, unjoined.clone()), 0);
            // The columns of a composite key drop the same rows, so only the one that drops most counts.
            let mut strongest = SmallVec::<[(usize, usize); 4]>::new();
            for (at, class) in graph
                .equalities
                .classes
                .iter()
                .enumerate()
                .filter(|(_, class)| class.is_joined_in(leaves))
            {
                let members = class.within(leaves).zip(&found[next..]);
                let values: SmallVec<[_; 4]> = members
                    .map(|(it, found)| (it, thinned(it, &before, *found).distinct))
                    .collect();
                for (own, _) in &values {
                    let others = values.iter().filter(|(other, _)| other.leaf != own.leaf);
                    let each = others.map(|(it, held)| (held / it.domain.max(own.domain)).min(1.0));
                    found[next] = each.product::<f64>().max(f64::MIN_POSITIVE);
                    if graph.equalities.is_in_composite(at, own.leaf, leaves) {
                        match strongest.iter_mut().find(|it| it.0 == own.leaf) {
                            Some((_, it)) if found[*it] <= found[next] => found[next] = 1.0,
                            Some((_, it)) => found[std::mem::replace(it, next)] = 1.0,
                            None => strongest.push((own.leaf, next)),
                        }
                    }
                    next += 1;
                }
            }
            let members = classes().flat_map(|class| class.within(leaves));
            members.zip(&found).for_each(|(member, share)| kept[member.leaf] *= share);
        }

        let (mut effect, mut found) = (Effect::giving(graph.rows(leaves)), found.into_iter());
        for class in classes() {
            let members = class.within(leaves).zip(found.by_ref());
            let merged = members
                .map(|(it, found)| thinned(it, &kept, found))
                .reduce(|a, b| Equality::new(a, b).merged(self.add_class(None)));
            let members = class.within(leaves).filter_map(|it| Some((it.estimate.class, merged?)));
            effect.narrowed.extend(members);
        }
        for &(host, kept) in attached().flat_map(|join| &join.narrowed) {
            let Some(&(_, merged)) = effect.narrowed.iter().find(|it| it.0 == host) else {
                effect.narrowed.push((host, kept));
                continue;
            };
            for (_, now) in effect.narrowed.iter_mut().filter(|it| it.1.class == merged.class) {
                (now.distinct, now.pool) =
                    (now.distinct.min(kept.distinct), now.pool.or(kept.pool));
            }
        }
        for (buckets, chosen) in graph.equalities.buckets_in(leaves) {
            for (key, leaf) in buckets.leaves_in(chosen) {
                kept[leaf] = kept[leaf].min(buckets.found(key.into(), chosen));
            }
            if let [class] = buckets.classes[..] {
                let (members, values) =
                    (&graph.equalities.classes[class].members, buckets.shared_values(chosen));
                let equal = effect
                    .narrowed
                    .iter_mut()
                    .filter(|it| members.iter().any(|member| member.estimate.class == it.0));
                equal.for_each(|(_, merged)| merged.distinct = merged.distinct.min(values));
            }
        }
        let mut inputs = graph.nodes(leaves);
        let dropped = |leaf: usize| 1.0 - kept[leaf].min(effect.rows / graph.vertices[leaf].rows);
        effect.dropped = (leaves & graph.inner).iter().map(dropped).collect();
        effect.dropped.resize(inputs.len(), 0.0);
        // A column is taken from the last input that has it.
        inputs.reverse();
        effect.dropped.reverse();
        (inputs, effect)
    }
}
