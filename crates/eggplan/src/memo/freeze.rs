//! The memo once it has stopped growing: classes with fixed ids, and no cycles.

use egg::Id;
use smallvec::SmallVec;

use super::Memo;
use crate::explain::RuleWork;
use crate::ir::{Op, Rel, Table, with_stack};

/// A class of a [`Frozen`] memo.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ClassId(Id);

/// A member of a [`Frozen`] memo.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MemberId(Id);

impl ClassId {
    /// A number below [`Frozen::len`].
    pub(crate) fn index(self) -> usize {
        self.0.into()
    }
}

pub(crate) struct Frozen {
    memo: Memo,
    /// Each class's members, oldest first. It is empty for what is no class, or out of reach.
    classes: Vec<SmallVec<[MemberId; 4]>>,
    pub(crate) root: ClassId,
    pub(crate) rule_work: Vec<RuleWork>,
}

impl Frozen {
    pub(super) fn new(mut memo: Memo, root: Id, rule_work: Vec<RuleWork>) -> Self {
        if memo.needs_rebuild {
            memo.egraph.rebuild();
        }
        let mut members = std::mem::take(&mut memo.egraph.analysis.members);
        for child in members.iter_mut().flat_map(|member| &mut member.children) {
            *child = memo.egraph.find(*child);
        }
        memo.egraph.analysis.members = members;
        let root = memo.egraph.find(root);
        let mut waiting = Vec::with_capacity(memo.len());
        inputs_first(&memo, root, &mut vec![false; memo.len()], &mut waiting);
        let classes = vec![SmallVec::new(); memo.len()];
        let mut frozen = Self { memo, classes, root: ClassId(root), rule_work };
        // Every class has a finite tree, so each pass settles at least one.
        while !waiting.is_empty() {
            waiting.retain(|&class| !frozen.settle(class));
        }
        frozen
    }

    /// Gives `class` those members whose inputs are settled, if it has any. The rest close a cycle.
    fn settle(&mut self, class: Id) -> bool {
        let all = self.memo.egraph[class].data.members.iter().map(|&id| MemberId(id));
        let mut ready: SmallVec<[MemberId; 4]> = all
            .filter(|&member| self.inputs(member).all(|input| !self.members(input).is_empty()))
            .collect();
        ready.sort_unstable_by_key(|member| member.0);
        self.classes[usize::from(class)] = ready;
        !self.classes[usize::from(class)].is_empty()
    }

    /// A bound on the indexes of classes and members.
    pub(crate) fn len(&self) -> usize {
        self.classes.len()
    }

    /// The number of classes that a plan can use, and of their members.
    pub(crate) fn size(&self) -> (usize, usize) {
        let used = self.classes.iter().filter(|members| !members.is_empty());
        (used.clone().count(), used.map(SmallVec::len).sum())
    }

    /// The table of every scan.
    pub(crate) fn tables(&self) -> impl Iterator<Item = &Table> {
        self.memo.egraph.analysis.members.iter().filter_map(|member| match member.rel.op() {
            Op::Scan(scan) => Some(&*scan.table),
            _ => None,
        })
    }

    pub(crate) fn members(&self, class: ClassId) -> &[MemberId] {
        &self.classes[class.index()]
    }

    /// The class's first tree, from which it is estimated.
    pub(crate) fn first(&self, class: ClassId) -> &Rel {
        let first = self.members(class).first().map_or(class.0, |member| member.0);
        &self.memo.member(first).rel
    }

    pub(crate) fn rel(&self, member: MemberId) -> &Rel {
        &self.memo.member(member.0).rel
    }

    pub(crate) fn inputs(&self, member: MemberId) -> impl ExactSizeIterator<Item = ClassId> {
        self.memo.member(member.0).children.iter().map(|&child| ClassId(child))
    }

    /// The position of the rule that made `member`, if only as a part of its offer.
    pub(crate) fn maker(&self, member: MemberId) -> Option<usize> {
        Some(self.memo.member(member.0).origin?.rule)
    }

    /// The positions of the rules that put `member` in its class, the latest first.
    pub(crate) fn rules(&self, member: MemberId) -> impl Iterator<Item = usize> {
        self.memo.lineage(member.0).map_while(|(made, rule)| made.is_alternative.then_some(rule))
    }
}

/// Lists the classes under `class`, each after its inputs, as far as cycles allow.
fn inputs_first(memo: &Memo, class: Id, visited: &mut [bool], order: &mut Vec<Id>) {
    if std::mem::replace(&mut visited[usize::from(class)], true) {
        return;
    }
    for &member in &memo.egraph[class].data.members {
        for &child in &memo.member(member).children {
            with_stack(|| inputs_first(memo, child, visited, order));
        }
    }
    order.push(class);
}
