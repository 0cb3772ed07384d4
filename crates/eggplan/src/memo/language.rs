//! The memo as egg sees it, for rules written as plain [`egg::Rewrite`]s.
//!
//! A [`Rule`](crate::Rule) is such a rewrite too. It is shorter to write, its offers are normalized,
//! and it matches only what is new. A plain one is run over the whole graph, whenever the typed rules
//! have nothing left to do.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use egg::{DidMerge, Id, Language};
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::{Binding, Firing, Member, Session, Trigger};
use crate::ir::{Op, Rel};

/// The memo. Each class is one bag of rows over one set of columns.
pub type EGraph = egg::EGraph<Node, Analysis>;

/// A rewrite of the memo.
pub type Rewrite = egg::Rewrite<Node, Analysis>;

/// A logical operator whose inputs are classes.
#[derive(Clone, Debug)]
pub struct Node {
    /// Holds the operator, and its hash. Its inputs do not count.
    carrier: Rel,
    children: SmallVec<[Id; 2]>,
}

impl Node {
    /// `op` over the given classes.
    pub fn new(op: Op, children: impl IntoIterator<Item = Id>) -> Self {
        Self { carrier: Rel::new(op, []), children: children.into_iter().collect() }
    }

    pub(super) fn of(rel: &Rel, children: SmallVec<[Id; 2]>) -> Self {
        Self { carrier: rel.clone(), children }
    }

    /// The operator.
    pub fn op(&self) -> &Op {
        self.carrier.op()
    }
}

impl Language for Node {
    type Discriminant = Trigger;

    fn discriminant(&self) -> Trigger {
        Trigger::of(self.op())
    }

    fn matches(&self, other: &Self) -> bool {
        let (a, b) = (&self.carrier, &other.carrier);
        self.len() == other.len()
            && (a.ptr_eq(b) || (a.op_hash() == b.op_hash() && a.op() == b.op()))
    }

    fn children(&self) -> &[Id] {
        &self.children
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.children
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.children == other.children && self.matches(other)
    }
}

impl Eq for Node {}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.carrier.op_hash());
        self.children.iter().for_each(|child| child.hash(state));
    }
}

/// egg needs the nodes of one kind side by side. Beyond that, any order will do.
impl Ord for Node {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |node: &Self| (node.discriminant(), node.carrier.op_hash());
        key(self).cmp(&key(other)).then_with(|| self.children.cmp(&other.children))
    }
}

impl PartialOrd for Node {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Gives each class a [`Class`], and remembers where each node came from.
#[derive(Default)]
pub struct Analysis {
    /// Each node, under the id that egg gave it.
    pub(super) members: Vec<Member>,
    /// The member for each tree that has been entered.
    pub(super) known: HashMap<Rel, Id>,
    /// The trees for typed rules to match, in the order in which they came about.
    pub(super) bindings: Vec<Binding>,
    /// The bindings of this round, which no rule has seen before.
    pub(super) fresh: Range<usize>,
    /// Each rule and binding that has fired. New column ids would hide that a second firing is one.
    pub(super) fired: HashSet<(u16, Id)>,
    /// The classes whose parents are to be matched again.
    pub(super) grown: Vec<Id>,
    pub(super) rule: u16,
    pub(super) firing: Firing,
    /// It is lent to a rule while that runs.
    pub(super) session: Option<Box<Session>>,
    /// Whether a plain rewrite is running, whose nodes come without their trees.
    pub(super) foreign: bool,
    /// Whether a union has joined classes with different columns.
    pub(super) mismatch: bool,
    /// Whether a union may have made two nodes the same, which takes a rebuild to find.
    pub(super) may_be_congruent: bool,
}

impl Analysis {
    pub(super) fn note_offer(&mut self, member: Id) {
        let offered_by = &mut self.members[usize::from(member)].offered_by;
        if offered_by.is_empty() {
            offered_by.clone_from(&self.firing.offered_by);
        }
    }
}

/// A copy has the nodes, and takes no part in planning.
impl Clone for Analysis {
    fn clone(&self) -> Self {
        let (members, known) = (self.members.clone(), self.known.clone());
        Self { members, known, foreign: self.foreign, ..Self::default() }
    }
}

impl fmt::Debug for Analysis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Analysis").field("members", &self.members).finish_non_exhaustive()
    }
}

/// What is known of a class.
#[derive(Clone, Debug)]
pub struct Class {
    pub(super) rel: Rel,
    /// Its nodes, oldest first.
    pub(super) members: SmallVec<[Id; 2]>,
}

impl Class {
    /// The class's first plan, which has its columns and its facts.
    pub fn rel(&self) -> &Rel {
        &self.rel
    }
}

impl egg::Analysis<Node> for Analysis {
    type Data = Class;

    fn make(egraph: &mut EGraph, node: &Node, id: Id) -> Class {
        let rel = if egraph.analysis.foreign {
            Rel::new(node.op().clone(), node.children.iter().map(|&id| egraph[id].data.rel.clone()))
        } else {
            node.carrier.clone()
        };
        egraph.analysis.known.entry(rel.clone()).or_insert(id);
        egraph.analysis.members.push(Member {
            rel: rel.clone(),
            children: node.children.clone(),
            made_by: egraph.analysis.firing.made_by.clone(),
            offered_by: SmallVec::new(),
            ordered_by: None,
            is_reordering: false,
            is_scheduled: false,
        });
        Class { rel, members: smallvec::smallvec![id] }
    }

    fn merge(&mut self, kept: &mut Class, mut other: Class) -> DidMerge {
        self.mismatch |= kept.rel.columns() != other.rel.columns();
        if other.members.first() < kept.members.first() {
            std::mem::swap(kept, &mut other);
        }
        if self.foreign
            && let Some((&older, &newer)) = kept.members.first().zip(other.members.first())
        {
            // Of two plans that were there before, as `Filter(x)` and `x`, the smaller is the offer.
            let is_made = self.members[usize::from(newer)].made_by == self.firing.made_by;
            self.note_offer(if is_made || other.rel.size() < kept.rel.size() {
                newer
            } else {
                older
            });
        }
        self.grown.extend(kept.members.first());
        kept.members.extend(other.members);
        // A class's data does not depend on its inputs' data, so no parent needs to hear of this.
        DidMerge(false, false)
    }
}
