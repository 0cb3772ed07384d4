//! The memo while it does not grow: classes with fixed ids, and no cycles.

use egg::Id;
use smallvec::SmallVec;

use super::language::EGraph;
use super::{Lineage, member};
use crate::ir::{Op, Rel, Table, with_stack};

/// A class of a [`Frozen`] memo.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ClassId(Id);

/// A member of the memo. Unlike that of a class, its id never changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct MemberId(pub(super) Id);

impl ClassId {
    /// A number below [`Frozen::len`].
    pub(crate) fn index(self) -> usize {
        self.0.into()
    }
}

pub(crate) struct Frozen<'m> {
    egraph: &'m EGraph,
    /// Each class's members, oldest first. It is empty for what is no class, or out of reach.
    classes: Vec<SmallVec<[MemberId; 4]>>,
    /// The classes within reach, each after its inputs.
    order: Vec<ClassId>,
    /// Each class's position in that order.
    ranks: Vec<usize>,
    pub(crate) root: ClassId,
}

impl<'m> Frozen<'m> {
    pub(super) fn new(egraph: &'m EGraph, root: Id) -> Self {
        let (root, len) = (egraph.find(root), egraph.analysis.members.len());
        let mut waiting = Vec::with_capacity(len);
        inputs_first(egraph, root, &mut vec![false; len], &mut waiting);
        let (classes, ranks) = (vec![SmallVec::new(); len], vec![usize::MAX; len]);
        let mut frozen =
            Self { egraph, classes, order: Vec::with_capacity(len), ranks, root: ClassId(root) };
        // Every class has a finite tree, so each pass settles at least one.
        while !waiting.is_empty() {
            waiting.retain(|&class| !frozen.settle(ClassId(class)));
        }
        frozen
    }

    /// Gives `class` those members whose inputs are settled, if it has any. The rest close a cycle.
    fn settle(&mut self, class: ClassId) -> bool {
        let all = self.egraph[class.0].data.members.iter().map(|&id| MemberId(id));
        let mut ready: SmallVec<[MemberId; 4]> = all
            .filter(|&member| self.inputs(member).all(|input| !self.members(input).is_empty()))
            .collect();
        ready.sort_unstable_by_key(|member| member.0);
        if !ready.is_empty() {
            self.ranks[class.index()] = self.order.len();
            self.order.push(class);
        }
        self.classes[class.index()] = ready;
        !self.members(class).is_empty()
    }

    /// A bound on the indexes of classes and members.
    pub(crate) fn len(&self) -> usize {
        self.classes.len()
    }

    /// The classes that a plan can use, each after its inputs.
    pub(crate) fn inputs_first(&self) -> impl Iterator<Item = ClassId> {
        self.order.iter().copied()
    }

    /// The number of those classes, and of their members.
    pub(crate) fn size(&self) -> (usize, usize) {
        (self.order.len(), self.classes.iter().map(SmallVec::len).sum())
    }

    /// The tree of every member.
    pub(crate) fn trees(&self) -> impl Iterator<Item = &'m Rel> + use<'m> {
        self.egraph.analysis.members.iter().map(|member| &member.rel)
    }

    /// The table of every scan.
    pub(crate) fn tables(&self) -> impl Iterator<Item = &'m Table> + use<'m> {
        self.trees().filter_map(|rel| match rel.op() {
            Op::Scan(scan) => Some(&*scan.table),
            _ => None,
        })
    }

    pub(crate) fn members(&self, class: ClassId) -> &[MemberId] {
        &self.classes[class.index()]
    }

    pub(crate) fn member_of(&self, rel: &Rel) -> Option<MemberId> {
        self.egraph.analysis.known.get(rel).copied().map(MemberId)
    }

    pub(crate) fn class_of(&self, member: MemberId) -> Option<ClassId> {
        Some(ClassId(self.egraph.find(member.0))).filter(|&class| !self.members(class).is_empty())
    }

    /// The class of `part`, if planning it for the sake of `top` closes no cycle.
    pub(crate) fn class_below(&self, top: MemberId, part: &Rel) -> Option<ClassId> {
        let (top, class) = (self.class_of(top)?, self.class_of(self.member_of(part)?)?);
        (self.ranks[class.index()] < self.ranks[top.index()]).then_some(class)
    }

    /// The class's first tree, from which it is estimated.
    pub(crate) fn first(&self, class: ClassId) -> &'m Rel {
        self.rel(self.members(class).first().copied().unwrap_or(MemberId(class.0)))
    }

    pub(crate) fn rel(&self, id: MemberId) -> &'m Rel {
        &member(self.egraph, id.0).rel
    }

    pub(crate) fn inputs(&self, id: MemberId) -> impl ExactSizeIterator<Item = ClassId> {
        member(self.egraph, id.0).children.iter().map(|&child| ClassId(self.egraph.find(child)))
    }

    /// The position of the rule by which the member stands for every order of its joins.
    pub(crate) fn ordered_by(&self, id: MemberId) -> Option<usize> {
        member(self.egraph, id.0).ordered_by.map(usize::from)
    }

    /// Whether it is one of the orders that an older member of its class stands for.
    pub(crate) fn is_reordering(&self, id: MemberId) -> bool {
        member(self.egraph, id.0).is_reordering
    }

    /// The positions of the rules that made the member, if only as a part of an offer.
    pub(crate) fn makers(&self, id: MemberId) -> impl Iterator<Item = usize> {
        positions(&member(self.egraph, id.0).made_by)
    }

    /// The positions of the rules that put the member in its class, the latest first.
    pub(crate) fn rules(&self, id: MemberId) -> impl Iterator<Item = usize> {
        positions(&member(self.egraph, id.0).offered_by)
    }
}

fn positions(rules: &Lineage) -> impl Iterator<Item = usize> {
    rules.iter().copied().map(usize::from)
}

/// Lists the classes under `class`, each after its inputs, as far as cycles allow.
fn inputs_first(egraph: &EGraph, class: Id, visited: &mut [bool], order: &mut Vec<Id>) {
    if std::mem::replace(&mut visited[usize::from(class)], true) {
        return;
    }
    for &id in &egraph[class].data.members {
        for &child in &member(egraph, id).children {
            with_stack(|| inputs_first(egraph, egraph.find(child), visited, order));
        }
    }
    order.push(class);
}
