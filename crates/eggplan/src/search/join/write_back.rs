//! Shows the embedder the joins that the search chose: to correct their rows, and for rules to match.

use std::rc::Rc;

use itertools::Itertools;

use super::space::Subset;
use super::{Layout, Split};
use crate::estimate::Graph;
use crate::ir::Rel;
use crate::memo::MemberId;
use crate::search::Kept;
use crate::shape::Set;

/// A region may put all its splits in the memo if it has one for this much of the budget.
const BUDGET_PER_WRITTEN_SPLIT: u64 = 1000;

/// One join of a chosen plan.
pub(crate) struct ChosenJoin(pub(in crate::search) Split);

impl Kept {
    /// A tree for each chosen join, given inputs first, with the top of its region and its leaves.
    fn trees(&self, chosen: &[ChosenJoin]) -> Vec<(&Layout, Set, Rel)> {
        let mut trees = Vec::<(&Layout, Set, Rel)>::with_capacity(chosen.len());
        for ChosenJoin(Split { region, inputs: [a, b], is_swapped }) in chosen {
            let layout = &**self.regions.layout(*region);
            let inputs = if *is_swapped { [*b, *a] } else { [*a, *b] };
            let sides = inputs.map(|input| layout.space.leaves(input));
            let tree = |side: usize| {
                let built = trees.iter().rev().find(|it| it.0.id == *region && it.1 == sides[side]);
                built.map_or_else(|| layout.tree(inputs[side]), |it| it.2.clone())
            };
            let tree = layout.conditions(inputs).tree([tree(0), tree(1)]);
            trees.push((layout, sides[0] | sides[1], tree));
        }
        trees
    }

    /// Asks the embedder for the rows of the chosen joins, and tells whether any figure is new.
    pub(crate) fn correct_rows(
        &mut self,
        chosen: &[ChosenJoin],
        rows: impl Fn(&Rel) -> Option<f64>,
    ) -> bool {
        let inner = self
            .trees(chosen)
            .into_iter()
            .filter(|(layout, leaves, _)| leaves.len() < layout.leaves.len());
        let given: Vec<_> = inner
            .filter_map(|(layout, leaves, tree)| Some((layout.member, leaves, rows(&tree)?)))
            .collect();
        let mut is_news = false;
        for (member, leaves, rows) in given {
            let known = self.regions.given_rows.entry(member).or_default();
            if known.iter().all(|it| it.0 != leaves) {
                known.push((leaves, rows));
                is_news = true;
            }
        }
        if is_news {
            self.members.clear();
        }
        is_news
    }

    /// The chosen joins as ordinary trees, and all the other joins of a small region. Each comes
    /// with the member at its region's top, and a tree that it equals.
    pub(crate) fn write_back(
        &mut self,
        chosen: &[ChosenJoin],
        budget: u64,
    ) -> Vec<(MemberId, Rel, Rel)> {
        let mut trees = self.trees(chosen);
        let layouts = trees.iter().map(|it| it.0).unique_by(|it| it.id);
        let is_small =
            |it: &&Layout| it.space.split_count() as u64 <= budget / BUDGET_PER_WRITTEN_SPLIT;
        for layout in layouts.filter(is_small).collect::<Vec<_>>() {
            for subset in layout.space.subsets() {
                let tree = |inputs: [Subset; 2]| {
                    layout.conditions(inputs).tree(inputs.map(|it| layout.tree(it)))
                };
                let leaves = layout.space.leaves(subset);
                trees.extend(
                    layout.space.splits(subset).map(|inputs| (layout, leaves, tree(inputs))),
                );
            }
        }
        let trees = trees.into_iter().filter(|it| it.0.may_swap && it.0.leaves.len() > 2);
        let trees: Vec<_> = trees
            .map(|(layout, leaves, tree)| (layout.member, layout.space.graph.clone(), leaves, tree))
            .collect();
        let equate = |(member, graph, leaves, tree): (MemberId, Rc<Graph>, Set, Rel)| {
            if leaves == graph.all() {
                return (
                    member,
                    graph.root.clone(),
                    tree.project(graph.root.columns().clone(), Vec::new()),
                );
            }
            let known = self.regions.written_back.entry(member).or_default();
            let equal = known.iter().find(|it| it.0 == leaves).map(|it| it.1.clone());
            known.extend(equal.is_none().then(|| (leaves, tree.clone())));
            (member, equal.unwrap_or_else(|| tree.clone()), tree)
        };
        trees.into_iter().map(equate).collect()
    }
}
