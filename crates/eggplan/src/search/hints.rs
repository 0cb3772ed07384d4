//! Refusing the plans that break a hint for a join's method.

use std::rc::Rc;

use itertools::Itertools;

use super::goal::Goal;
use super::task::{Algorithm, Task};
use super::{GroupId, Search};
use crate::Method;
use crate::ir::{Name, Op, Rel};

impl Search<'_> {
    /// Whether a proposal has the method of each hint that is about it, and loses no hinted alias, as
    /// it would by reading a view in its place.
    pub(super) fn obeys_hints(
        &mut self,
        task: &Task<'_>,
        algorithm: &Algorithm,
        inputs: &[(GroupId, Goal)],
    ) -> bool {
        let rel = self.memo.rel(task.member);
        let mut sides: Vec<_> = inputs.iter().map(|(group, _)| self.hinted_in(*group)).collect();
        let method = match (algorithm, rel.op()) {
            _ if algorithm.is_enforcer() => return true,
            (Algorithm::HashJoin(_), _) => Some(Method::HashJoin),
            (Algorithm::MergeJoin(_), _) => Some(Method::MergeJoin),
            (Algorithm::NestedLoopJoin, _) => Some(Method::NestedLoopJoin),
            (Algorithm::IndexLookupJoin(lookup), _) => {
                sides.push(self.hinted_under(self.memo.rel(lookup.member)));
                Some(Method::IndexLookupJoin)
            }
            (Algorithm::Direct, Op::Apply(_)) => Some(Method::Apply),
            _ => None,
        };
        if sides.is_empty() {
            sides.push(self.hinted_under(rel));
        }
        let is_kept = |alias| sides.iter().any(|side| side.contains(alias));
        let mut hints = self.preference.joins.iter().filter(|hint| hint.is_about(&sides));
        let group = self.hinted_in(task.group);
        group.iter().all(is_kept)
            && (matches!(rel.op(), Op::SetOp(_)) || hints.all(|hint| Some(hint.method) == method))
    }

    fn hinted_in(&mut self, group: GroupId) -> Rc<[Name]> {
        match group {
            GroupId::Class(class) => self.hinted_under(self.memo.first(class)),
            GroupId::Subset(subset) => {
                let leaves = self.kept.regions.leaves(subset).into_iter();
                leaves.flat_map(|leaf| self.hinted_in(leaf.into()).to_vec()).collect()
            }
        }
    }

    /// The aliases in `rel` that some hint names.
    fn hinted_under(&mut self, rel: &Rel) -> Rc<[Name]> {
        let hints = self.preference.joins;
        let find = || {
            let aliases = rel.walk().filter_map(|part| match part.op() {
                Op::Scan(scan) => Some(&scan.alias),
                _ => None,
            });
            let hinted = aliases.filter(|it| hints.iter().any(|hint| hint.aliases.contains(it)));
            hinted.unique().cloned().collect()
        };
        self.kept.hinted.entry(rel.clone()).or_insert_with(find).clone()
    }
}
