//! Carries the embedder's figure for a join inside a region up to every join that contains it.

use itertools::Itertools;

use super::equal_columns::Correction;
use super::{Estimator, Graph};
use crate::ir::{JoinKind, Op, Rel};
use crate::shape::{Region, Set};

/// The most joins of one size that are asked about without being written.
const MOST_ASKED: usize = 64;

impl Graph {
    pub(super) fn take_given_rows(&mut self, region: &Region, estimator: &Estimator) {
        let mut given = Vec::new();
        if estimator.statistics.knows_subplans() {
            let ask = |leaves| Some((leaves, estimator.overridden_rows(&self.tree(leaves)?)?));
            given.extend(self.small_joins().into_iter().filter_map(ask));
        }
        for (operator, leaves) in region.operators.iter().filter(|it| !it.0.ptr_eq(&self.root)) {
            let rows = estimator.overridden_rows(operator);
            given.extend(rows.map(|rows| (leaves.clone().collect(), rows)));
        }
        // Each corrects only what those inside it have left.
        given.sort_by_key(|(leaves, _)| leaves.len());
        for (leaves, rows) in given {
            self.corrections.push(Correction { leaves, factor: rows / self.rows(leaves) });
        }
    }

    /// The connected sets of some of the leaves. A size is taken whole or not at all, so that the
    /// order of the leaves does not matter.
    fn small_joins(&self) -> Vec<Set> {
        let (mut all, mut last) = (Vec::new(), self.inner.iter().map(Set::of).collect_vec());
        for _ in 2..self.len() {
            let larger = last.iter().flat_map(|&set| {
                let near = set.iter().fold(Set::EMPTY, |all, it| all | self.vertices[it].neighbors);
                let fits = |leaf: &usize| {
                    self.vertices[*leaf].attached.as_ref().is_none_or(|it| it.needs.is_subset(set))
                };
                (near - set).iter().filter(fits).map(|leaf| set | Set::of(leaf)).collect_vec()
            });
            last = larger.unique_by(|set| set.0).take(MOST_ASKED + 1).collect();
            if last.len() > MOST_ASKED {
                break;
            }
            all.extend_from_slice(&last);
        }
        all
    }

    /// Some subplan that gives the rows of the join of these leaves.
    fn tree(&self, leaves: Set) -> Option<Rel> {
        let inner = (leaves & self.inner).iter().map(|leaf| self.vertices[leaf].rel.clone());
        let mut tree = inner.reduce(|left, right| left.join(JoinKind::Inner, right, Vec::new()))?;
        for vertex in (leaves - self.inner).iter().map(|leaf| &self.vertices[leaf]) {
            let join = vertex.attached.as_ref()?.join.clone();
            tree = Rel::new(Op::Join(join), [tree, vertex.rel.clone()]);
        }
        let classes = self.classes().iter().filter(|class| class.is_joined_in(leaves));
        let equalities = classes
            .flat_map(|class| class.within(leaves).map(|it| it.column.clone()).tuple_windows())
            .map(|(a, b)| a.equals(b));
        let tested = self.predicates.iter().filter(|it| self.has_tested(leaves, it));
        Some(tree.filter(equalities.chain(tested.map(|it| it.expr.clone())).collect()))
    }
}
