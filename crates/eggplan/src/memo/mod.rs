//! The memo: an e-graph of alternative plans.

mod context;
mod explore;
mod freeze;
pub mod language;

use std::collections::VecDeque;

pub use context::RuleContext;
use egg::Id;
pub(crate) use explore::explore;
pub(crate) use freeze::{ClassId, Frozen, MemberId};
use hashbrown::{HashMap, HashSet};
use language::{EGraph, Node};
use smallvec::SmallVec;

use crate::estimate::Estimator;
use crate::ir::{Rel, with_stack};
use crate::joins::is_inside_region;

/// One e-node, with the tree that it came with.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub(crate) rel: Rel,
    children: SmallVec<[Id; 2]>,
    origin: Option<Origin>,
    /// Whether a rule offered it for its class, rather than as a part of some offer.
    is_alternative: bool,
    seen: Seen,
}

/// The firing of a rule that made a member.
#[derive(Clone, Copy, Debug)]
struct Origin {
    /// The rule's position among the optimizer's.
    rule: usize,
    /// What it matched. A plain rewrite does not say.
    matched: Option<Id>,
}

/// How far the rules have been shown a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Seen {
    Not,
    /// It is a join, and has been seen only under another, whose rules took care of its order.
    UnderJoin,
    Fully,
}

impl Member {
    fn new(rel: Rel, children: SmallVec<[Id; 2]>, origin: Option<Origin>) -> Self {
        Self { rel, children, origin, is_alternative: false, seen: Seen::Not }
    }

    fn offered_by(&mut self, origin: Option<Origin>) {
        if !self.is_alternative {
            (self.origin, self.is_alternative) = (origin, true);
        }
    }
}

/// A member that the rules have yet to see.
struct Task {
    member: Id,
    parent: Option<Rel>,
    /// Whether only the rules that work on whole join trees need to.
    again: bool,
}

#[derive(Default)]
pub(crate) struct Memo {
    egraph: EGraph,
    /// The member for each tree that has been entered.
    known: HashMap<Rel, Id>,
    tasks: VecDeque<Task>,
    ordered_joins: HashSet<Rel>,
    /// Whether a union may have made two nodes congruent.
    needs_rebuild: bool,
}

impl Memo {
    /// An empty memo, with room for `root` and a few alternatives.
    fn for_plan(root: &Rel) -> Self {
        let (mut memo, room) = (Self::default(), 2 * root.size().min(1 << 10));
        memo.known.reserve(room);
        memo.tasks.reserve(room);
        memo.egraph.analysis.members.reserve(room);
        memo
    }

    fn member(&self, id: Id) -> &Member {
        &self.egraph.analysis.members[usize::from(id)]
    }

    fn member_mut(&mut self, id: Id) -> &mut Member {
        &mut self.egraph.analysis.members[usize::from(id)]
    }

    fn len(&self) -> usize {
        self.egraph.analysis.members.len()
    }

    /// Adds a tree, and gives the member for its top.
    fn enter(&mut self, rel: &Rel, estimator: &mut Estimator<'_>) -> Id {
        if let Some(&member) = self.known.get(rel) {
            return member;
        }
        estimator.observe(rel);
        let inputs = rel.inputs().iter();
        let children = with_stack(|| inputs.map(|input| self.enter(input, estimator)).collect());
        let before = self.len();
        let class = self.egraph.add(Node::of(rel, children));
        let member = if self.len() > before { class } else { self.twin(rel, class) };
        self.known.insert(rel.clone(), member);
        member
    }

    /// The member of `class` that is `rel`'s operator over other members of the same classes.
    fn twin(&self, rel: &Rel, class: Id) -> Id {
        let classes = |input| self.known.get(input).map(|&id| self.egraph.find(id));
        let same = |&id: &Id| {
            let member = self.member(id);
            let children = member.children.iter().map(|&child| Some(self.egraph.find(child)));
            member.rel.op() == rel.op() && children.eq(rel.inputs().iter().map(classes))
        };
        self.egraph[class].data.members.iter().copied().find(same).unwrap_or(class)
    }

    /// Lines up the operators of an entered tree for the rules, parents first.
    fn schedule(&mut self, rel: &Rel, parent: Option<&Rel>) {
        let Some(&id) = self.known.get(rel) else { return };
        let is_inside = parent.is_some_and(|parent| is_inside_region(rel, parent));
        let now = if is_inside { Seen::UnderJoin } else { Seen::Fully };
        let member = self.member_mut(id);
        let before = member.seen;
        if before < now {
            member.seen = now;
            let again = before != Seen::Not;
            self.tasks.push_back(Task { member: id, parent: parent.cloned(), again });
            with_stack(|| rel.inputs().iter().for_each(|input| self.schedule(input, Some(rel))));
        }
    }

    /// Records that the running rule has found `alternative` equal to `known`.
    fn unite(&mut self, known: Id, alternative: Id) -> bool {
        self.needs_rebuild |= self.egraph[alternative].parents().len() > 0
            && self.egraph.find(known) != self.egraph.find(alternative);
        let united = self.egraph.union(known, alternative);
        if united {
            let origin = self.egraph.analysis.origin;
            self.member_mut(alternative).offered_by(origin);
        }
        united
    }

    /// The rules that led to a member, the latest first.
    fn lineage(&self, member: Id) -> impl Iterator<Item = (&Member, usize)> {
        let next = |member: &&Member| Some(self.member(member.origin?.matched?));
        // A rule may offer an older member, which can close a loop.
        let chain = std::iter::successors(Some(self.member(member)), next).take(self.len());
        chain.map_while(|member| Some((member, member.origin?.rule)))
    }
}
