//! Turns plans of the table back into operators.

use itertools::Itertools;

use super::classes::{Class, Member};
use super::graph::Graph;
use super::region::Region;
use super::set::Set;
use super::table::{PlanId, Table};
use crate::estimate::Estimator;
use crate::ir::{Expr, Join, JoinKind, Op, Rel, with_stack};

pub(super) struct Builder<'t, const N: usize> {
    region: &'t Region,
    table: &'t Table<'t, N>,
    /// The tree of each plan that has been built.
    trees: Vec<Option<Rel>>,
}

impl<'t, const N: usize> Builder<'t, N> {
    pub(super) fn new(region: &'t Region, table: &'t Table<'t, N>) -> Self {
        Self { region, table, trees: vec![None; table.len()] }
    }

    /// The cheapest tree for a plan's leaves. The estimator is told its rows.
    pub(super) fn tree(&mut self, id: PlanId, estimator: &mut Estimator<'_>) -> Rel {
        let plan = self.table.plan(id);
        let Some(inputs) = plan.inputs else {
            return self.table.graph.vertices[id.index()].rel.clone();
        };
        if let Some(tree) = &self.trees[id.index()] {
            return tree.clone();
        }
        let tree = with_stack(|| self.split(inputs, estimator));
        estimator.set_rows(&tree, plan.rows);
        self.trees[id.index()] = Some(tree.clone());
        tree
    }

    /// The join of the cheapest trees for two plans.
    pub(super) fn split(&mut self, inputs: [PlanId; 2], estimator: &mut Estimator<'_>) -> Rel {
        let sides = inputs.map(|id| (self.table.plan(id).leaves, self.tree(id, estimator)));
        join(self.region, self.table.graph, sides)
    }

    /// The joins built so far, each with its leaves.
    pub(super) fn built(&self) -> impl Iterator<Item = (Set<N>, &Rel)> {
        let plans = self.table.plans().iter().zip(&self.trees);
        plans.filter_map(|(plan, tree)| Some((plan.leaves, tree.as_ref()?)))
    }
}

/// Joins two trees, each given with its leaves, on all that can now be tested.
pub(super) fn join<const N: usize>(
    region: &Region,
    graph: &Graph<N>,
    [(left_leaves, left), (right_leaves, right)]: [(Set<N>, Rel); 2],
) -> Rel {
    let (held, free): (Vec<_>, Vec<_>) =
        graph.tested(left_leaves, right_leaves).partition(|predicate| predicate.held_by.is_some());
    let mut conjuncts: Vec<Expr> =
        free.into_iter().map(|predicate| predicate.expr.clone()).collect();
    let mut held = held.chunk_by(|a, b| a.held_by == b.held_by).peekable();
    let joined = match graph.pending(right_leaves) {
        Some(attached) => {
            conjuncts.sort_unstable();
            Rel::new(Op::Join(Join::clone(&attached.join)), [left, right]).filter(conjuncts)
        }
        None => {
            for class in &graph.classes {
                add_equalities(graph, class, [left_leaves, right_leaves], &mut conjuncts);
            }
            // What can fail is tested after the rest, unless they were written in one join.
            let was_here = |at: usize| {
                let (operator, _) = &region.operators[at];
                let same =
                    |input: &Rel| [&left, &right].iter().any(|t| t.columns() == input.columns());
                matches!(operator.op(), Op::Join(_)) && operator.inputs().iter().all(same)
            };
            let first = held
                .next_if(|group| conjuncts.is_empty() || group[0].held_by.is_some_and(was_here));
            conjuncts.sort_unstable();
            conjuncts.extend(first.into_iter().flatten().map(|predicate| predicate.expr.clone()));
            left.join(JoinKind::Inner, right, conjuncts)
        }
    };
    held.fold(joined, |input, group| input.filter(group.iter().map(|p| p.expr.clone()).collect()))
}

/// Makes all of a class's columns on the two sides equal. Those of a side are so already, if they
/// are in several leaves.
fn add_equalities<const N: usize>(
    graph: &Graph<N>,
    class: &Class<N>,
    sides: [Set<N>; 2],
    conjuncts: &mut Vec<Expr>,
) {
    let members =
        |side: Set<N>| class.members.iter().filter(move |member| side.contains(member.leaf));
    // An engine that passes join keys down to a scan gains most at the largest table.
    let rows = |member: &Member| graph.vertices[member.leaf].rows;
    let largest = |side| members(side).max_by(|a, b| rows(a).total_cmp(&rows(b)));
    let (Some(left), Some(right)) = (largest(sides[0]), largest(sides[1])) else { return };
    let mut equate = |a: &Member, b: &Member| {
        let [a, b] = [&a.column, &b.column];
        conjuncts.push(a.min(b).clone().equals(a.max(b).clone()));
    };
    equate(left, right);
    for (side, own, other) in [(sides[0], left, right), (sides[1], right, left)] {
        if members(side).map(|member| member.leaf).all_equal() {
            members(side)
                .filter(|member| member.column != own.column)
                .for_each(|m| equate(m, other));
        }
    }
}
