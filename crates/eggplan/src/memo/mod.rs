//! The memo: an e-graph of alternative plans, and the rules that saturate it.

mod context;
mod freeze;
pub mod language;
mod rule;
mod saturate;

use std::sync::Arc;

pub(crate) use context::Postponed;
pub use context::{LowerBound, RuleContext};
use egg::Id;
pub(crate) use freeze::{ClassId, Frozen, MemberId};
use hashbrown::HashSet;
use language::{EGraph, Node};
pub use rule::{Rule, Trigger};
pub(crate) use saturate::{Memo, RuleSet};
use smallvec::SmallVec;

use crate::Options;
use crate::config::{Budget, Env};
use crate::estimate::Estimator;
use crate::ir::{Columns, Name, Rel, with_stack};
use crate::normalize::Normalizer;
use crate::views::Views;

/// What the phases of planning one query share.
pub(crate) struct Session {
    pub(crate) env: Arc<Env>,
    pub(crate) views: Arc<Views>,
    pub(crate) options: Options,
    pub(crate) columns: Columns,
    pub(crate) estimator: Estimator,
    pub(crate) normalizer: Normalizer,
    pub(crate) budget: Budget,
    /// The offers that wait for their lower bounds to be priced.
    pub(crate) postponed: Vec<Postponed>,
    rules: Arc<[Name]>,
    /// What rules have claimed, each with its rule and class.
    claimed: HashSet<(usize, Id, u64)>,
    /// What was wrong with an offer.
    fault: Option<String>,
}

/// Rules by position, the latest first.
type Lineage = SmallVec<[u16; 4]>;

/// One e-node, with the tree that it came with.
#[derive(Clone, Debug)]
struct Member {
    rel: Rel,
    children: SmallVec<[Id; 2]>,
    /// The rules that had a part in making it, if only as a part of some offer.
    made_by: Lineage,
    /// The rules that put it in its class.
    offered_by: Lineage,
    /// The rule by which it stands for every order of its joins.
    ordered_by: Option<u16>,
    /// Whether it is one of the orders that another member stands for.
    is_reordering: bool,
    is_scheduled: bool,
}

/// A tree that rules are shown: a member, perhaps over another member of one input's class.
#[derive(Clone, Debug)]
struct Binding {
    member: Id,
    kind: Trigger,
    other_input: Option<OtherInput>,
    parent: Option<Rel>,
}

#[derive(Clone, Debug)]
struct OtherInput {
    position: usize,
    tree: Rel,
    /// The member that is new in this tree. Only projections and filters stand above it.
    member: Id,
}

/// The rule that is running, and the rules behind what it matched.
#[derive(Clone, Debug, Default)]
struct Firing {
    made_by: Lineage,
    offered_by: Lineage,
}

fn member(egraph: &EGraph, id: Id) -> &Member {
    &egraph.analysis.members[usize::from(id)]
}

fn member_mut(egraph: &mut EGraph, id: Id) -> &mut Member {
    &mut egraph.analysis.members[usize::from(id)]
}

/// Adds a tree, and gives the member for its top.
fn enter(egraph: &mut EGraph, rel: &Rel, estimator: &mut Estimator) -> Id {
    if let Some(&member) = egraph.analysis.known.get(rel) {
        return member;
    }
    estimator.observe(rel);
    let children: SmallVec<_> =
        with_stack(|| rel.inputs().iter().map(|it| enter(egraph, it, estimator)).collect());
    let before = egraph.analysis.members.len();
    let class = egraph.add(Node::of(rel, children.clone()));
    if egraph.analysis.members.len() > before {
        return class;
    }
    // The class has the same operator over other members of the same classes.
    let is_twin = |&id: &Id| {
        let (twin, find) = (member(egraph, id), |&child: &Id| egraph.find(child));
        twin.rel.op() == rel.op() && twin.children.iter().map(find).eq(children.iter().map(find))
    };
    let twin = egraph[class].data.members.iter().copied().find(is_twin).unwrap_or(class);
    egraph.analysis.known.insert(rel.clone(), twin);
    twin
}

/// Lines up the new operators of an entered tree for the rules, parents first.
fn schedule(egraph: &mut EGraph, rel: &Rel, parent: Option<&Rel>) {
    let Some(&id) = egraph.analysis.known.get(rel) else { return };
    if std::mem::replace(&mut member_mut(egraph, id).is_scheduled, true) {
        return;
    }
    egraph.analysis.bindings.push(Binding {
        member: id,
        kind: Trigger::of(rel.op()),
        other_input: None,
        parent: parent.cloned(),
    });
    for (position, input) in rel.inputs().iter().enumerate() {
        let child = member(egraph, id).children[position];
        if egraph[child].data.members.len() > 1 {
            egraph.analysis.grown.push(child);
        }
        with_stack(|| schedule(egraph, input, Some(rel)));
    }
}

/// Records that the running rule has found `alternative` equal to `known`.
fn unite(egraph: &mut EGraph, known: Id, alternative: Id) -> bool {
    let is_new = egraph.find(known) != egraph.find(alternative);
    if is_new {
        let has_parents = egraph[alternative].parents().len() > 0;
        egraph.analysis.may_be_congruent |= has_parents;
        egraph.union(known, alternative);
        egraph.analysis.note_offer(alternative);
    }
    is_new
}
