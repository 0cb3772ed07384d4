//! Lists, for each operator of the chosen plan, the alternatives that it beat.

use super::contest::{Candidate, How};
use super::extract::Provenance;
use super::{Search, Solved, SolvedId};
use crate::explain::{Alternative, Decision, MemoReport, outline};

impl Search<'_, '_> {
    pub(super) fn report(&self, top: SolvedId) -> MemoReport {
        let (mut decisions, mut pending) = (Vec::new(), vec![(top, 0)]);
        while let Some((id, operator)) = pending.pop() {
            let solved = &self.solved[id.0];
            let Some(best) = &solved.best else { continue };
            let mut beaten: Vec<_> = solved.beaten.iter().collect();
            beaten.sort_by(|a, b| a.cost.total_cmp(&b.cost));
            let candidates = std::iter::once(best).chain(beaten);
            let alternatives = candidates.filter_map(|it| self.alternative(solved, it)).collect();
            decisions.push(Decision { operator, alternatives });
            // A sharded limit has an exchange and a second limit between itself and its input.
            let mut next =
                operator + if matches!(best.how, How::ShardedLimit { .. }) { 3 } else { 1 };
            for &input in &best.inputs {
                pending.push((input, next));
                let plan = self.winning_plan(input, &mut Provenance::default());
                next += plan.map_or(0, |plan| plan.walk().count());
            }
        }
        decisions.sort_by_key(|decision| decision.operator);
        let (classes, operators) = self.memo.size();
        let (optimizer, query) = (self.session.optimizer, self.session.query);
        let unaided = optimizer.plan_without_rules(query);
        let written = unaided.map_or_else(|| optimizer.describe(query), |plan| plan.tree());
        MemoReport { written, classes, operators, decisions, rules: self.memo.rule_work.clone() }
    }

    fn alternative(&self, solved: &Solved, candidate: &Candidate) -> Option<Alternative> {
        let plan = self.plan(solved, candidate, &mut Provenance::default())?;
        let mut own = Provenance::default();
        if !candidate.how.is_enforcer() {
            own.rules.extend(self.memo.maker(candidate.member));
            own.rules.extend(self.memo.rules(candidate.member));
        }
        let description = outline(&plan, &self.session.columns);
        Some(Alternative { description, cost: candidate.cost, rules: self.rule_names(&own) })
    }
}
