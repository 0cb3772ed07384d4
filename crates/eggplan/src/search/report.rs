//! Lists, for each operator of the chosen plan, the alternatives that it beat.

use itertools::Itertools;

use super::extract::Provenance;
use super::task::{Candidate, Task};
use super::{OutcomeId, Search};
use crate::ir::{Name, PlanNode};
use crate::report::{Alternative, Decision, outline};

impl Search<'_> {
    /// The number of groups and of their members, with those that a region stands for.
    pub(crate) fn count(&self) -> (usize, usize) {
        let ((classes, members), (subsets, splits)) = (self.memo.size(), self.kept.regions.count());
        (classes + subsets, members + splits)
    }

    /// Searches each winner's goal again, without pruning. `names` are those of the rules.
    pub(crate) fn decisions(&mut self, top: OutcomeId, names: &[Name]) -> Vec<Decision> {
        let (mut decisions, mut pending) = (Vec::new(), vec![(top, 0)]);
        while let Some((id, operator)) = pending.pop() {
            let Some(best) = self.winner(id).cloned() else { continue };
            let (group, goal) =
                (self.kept.outcomes[id.0].group, self.kept.outcomes[id.0].goal.clone());
            let mut task =
                Task { beaten: Some(Vec::new()), ..Task::new(group, &goal, self.size(group)) };
            self.optimize(&mut task);
            let beaten =
                task.beaten.into_iter().flatten().sorted_by(|a, b| a.cost.total_cmp(&b.cost));
            let all = std::iter::once(best.clone())
                .chain(beaten)
                .filter_map(|it| self.alternative(id, &it, names));
            let mut alternatives =
                all.unique_by(|it| (it.description.clone(), it.cost.to_bits())).collect_vec();
            // A plan that only rounding makes cheaper has not won.
            alternatives
                .iter_mut()
                .filter(|it| it.cost > best.cost * (1.0 - 1e-6))
                .for_each(|it| it.cost = it.cost.max(best.cost));
            decisions.push(Decision { operator, alternatives });

            // The winner may have made several operators, above its inputs.
            let mut size = |id| self.winning_plan(id, &mut Provenance::default());
            let (Some(whole), inputs) =
                (size(id), best.inputs.iter().filter_map(|&it| size(it)).collect_vec())
            else {
                continue;
            };
            let is_first = |node: &PlanNode| inputs.first() == Some(node);
            let mut next =
                operator + whole.walk().skip(1).position(is_first).map_or(0, |at| at + 1);
            for (&input, plan) in best.inputs.iter().zip(&inputs) {
                pending.push((input, next));
                next += plan.walk().count();
            }
        }
        decisions.sort_by_key(|decision| decision.operator);
        decisions
    }

    fn alternative(
        &mut self,
        id: OutcomeId,
        candidate: &Candidate,
        names: &[Name],
    ) -> Option<Alternative> {
        let plan = self.plan(id, candidate, &mut Provenance::default())?;
        let mut rules = Vec::new();
        if !candidate.algorithm.is_enforcer() {
            rules.extend(
                self.memo.makers(candidate.member).chain(self.memo.rules(candidate.member)),
            );
        }
        if candidate.split.is_some_and(|split| !self.kept.regions.operators(split).2) {
            rules.extend(self.memo.ordered_by(candidate.member));
        }
        let rules = rules.into_iter().unique().map(|rule| names[rule].clone()).collect();
        Some(Alternative {
            description: outline(&plan, &self.session.columns),
            cost: candidate.cost,
            rules,
        })
    }
}
