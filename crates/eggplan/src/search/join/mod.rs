//! Plans a region of joins by dynamic programming, inside the search.
//!
//! An e-node for each pair of subtrees would cost some fifty times what pricing the pair does. So
//! the member at the top of a region stands for all its orders. Each connected set of its leaves is
//! a group, whose members are its splits. They are planned for the goals that are asked of them,
//! with the same access paths and [`methods`] as anything else.

mod conditions;
mod exact;
mod greedy;
mod layout;
mod linear;
mod methods;
mod space;
mod splits;
mod write_back;

use std::cell::RefCell;
use std::rc::Rc;

use conditions::Conditions;
pub(super) use conditions::Keys;
use hashbrown::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;
use space::{Space, Subset};
pub(crate) use write_back::ChosenJoin;

use super::access::IndexLookup;
use super::{Group, GroupId};
use crate::cost::Size;
use crate::ir::{ColumnId, Expr, Join, Rel, with_stack};
use crate::memo::{ClassId, MemberId};
use crate::shape::Set;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct SubsetId {
    region: u32,
    subset: Subset,
}

/// One join of a region, with its inputs in the order in which they run.
#[derive(Clone, Copy)]
pub(super) struct Split {
    region: u32,
    inputs: [Subset; 2],
    /// Whether the inputs of its space's split have changed places.
    is_swapped: bool,
}

/// A region as the search sees it.
struct Layout {
    id: u32,
    member: MemberId,
    space: Space,
    may_swap: bool,
    leaves: Vec<ClassId>,
    /// The size of each subset.
    sizes: Vec<Size>,
    /// The rows that the embedder has given for some.
    given_rows: Vec<(Set, f64)>,
    lookups: Vec<RefCell<Lookups>>,
    /// What rules have offered for the joins inside the region.
    alternatives: Vec<(Subset, MemberId)>,
}

/// A leaf's lookups, for each list of the conditions that may lead to it.
type Lookups = Vec<(SmallVec<[u32; 4]>, Rc<[Rc<IndexLookup>]>)>;

struct Planned {
    layout: Rc<Layout>,
    groups: Vec<Group>,
    /// The cost of some plan for the whole region, past which a subset is planned only on demand.
    ceiling: f64,
}

/// The regions that have been planned.
#[derive(Default)]
pub(super) struct Regions {
    all: Vec<Planned>,
    current: HashMap<MemberId, u32>,
    /// The trees that have been written back for some leaves of the region under a member.
    written_back: HashMap<MemberId, Vec<(Set, Rel)>>,
    /// The rows that the embedder has given for some.
    given_rows: HashMap<MemberId, Vec<(Set, f64)>>,
}

impl Layout {
    fn group(&self, subset: Subset) -> GroupId {
        let own = GroupId::Subset(SubsetId { region: self.id, subset });
        self.leaves.get(subset.index()).map_or(own, |&class| class.into())
    }

    /// Gives a size to each set that has none yet.
    fn estimate_new_sets(&mut self) {
        let graph = &self.space.graph;
        for entry in &self.space.entries[self.sizes.len()..] {
            let is_given = |&leaf: &usize| {
                let attached = graph.vertices[leaf].attached.as_ref();
                attached.is_none_or(|it| it.join.kind.outputs_right())
            };
            let width =
                entry.leaves.iter().filter(is_given).map(|leaf| self.sizes[leaf].width).sum();
            let rows = self.given_rows.iter().find(|it| it.0 == entry.leaves).map(|it| it.1);
            let rows = rows.unwrap_or_else(|| graph.rows(entry.leaves));
            self.sizes.push(Size::new(rows.max(1.0), width));
        }
    }

    #[inline]
    fn conditions(&self, inputs: [Subset; 2]) -> Conditions<'_> {
        Conditions::new(&self.space.graph, inputs.map(|input| self.space.leaves(input)))
    }

    fn tree(&self, subset: Subset) -> Rel {
        let build = || match self.space.splits(subset).next() {
            Some(inputs) => self.conditions(inputs).tree(inputs.map(|input| self.tree(input))),
            None => self.space.graph.vertices[subset.index()].rel.clone(),
        };
        self.space.entries[subset.index()].tree.get_or_init(|| with_stack(build)).clone()
    }
}

impl Regions {
    pub(super) fn forget(&mut self, member: MemberId) {
        self.current.remove(&member);
    }

    fn layout(&self, region: u32) -> &Rc<Layout> {
        &self.all[region as usize].layout
    }

    pub(super) fn group(&self, id: SubsetId) -> &Group {
        &self.all[id.region as usize].groups[id.subset.index()]
    }

    pub(super) fn group_mut(&mut self, id: SubsetId) -> &mut Group {
        &mut self.all[id.region as usize].groups[id.subset.index()]
    }

    pub(super) fn ceiling(&self, group: GroupId) -> f64 {
        match group {
            GroupId::Subset(id) => self.all[id.region as usize].ceiling,
            GroupId::Class(_) => f64::INFINITY,
        }
    }

    pub(super) fn size(&self, id: SubsetId) -> Size {
        self.layout(id.region).sizes[id.subset.index()]
    }

    pub(super) fn tree(&self, id: SubsetId) -> Rel {
        self.layout(id.region).tree(id.subset)
    }

    /// The operator that joins the subset in the query, if one does.
    pub(super) fn written(&self, id: SubsetId) -> Option<&Rel> {
        let space = &self.layout(id.region).space;
        let mut operators = space.graph.region.operators.iter();
        operators
            .find(|it| it.1.clone().collect::<Set>() == space.leaves(id.subset))
            .map(|it| &it.0)
    }

    pub(super) fn inputs(&self, split: Split) -> [GroupId; 2] {
        split.inputs.map(|input| self.layout(split.region).group(input))
    }

    pub(super) fn leaves(&self, id: SubsetId) -> Vec<ClassId> {
        let layout = self.layout(id.region);
        layout.space.leaves(id.subset).iter().map(|leaf| layout.leaves[leaf]).collect()
    }

    /// The columns that equal `column` in the subset, each with its leaf.
    pub(super) fn equal_to(
        &self,
        id: SubsetId,
        column: ColumnId,
    ) -> SmallVec<[(ClassId, ColumnId); 4]> {
        let layout = self.layout(id.region);
        let (graph, leaves) = (&layout.space.graph, layout.space.leaves(id.subset));
        let mut classes = graph.classes().iter();
        match classes
            .find(|class| class.members.iter().any(|it| it.column.as_column() == Some(column)))
        {
            Some(class) => {
                let members = class.within(leaves);
                members
                    .filter_map(|it| Some((layout.leaves[it.leaf], it.column.as_column()?)))
                    .collect()
            }
            None => {
                graph.owner(column).map(|leaf| (layout.leaves[leaf], column)).into_iter().collect()
            }
        }
    }

    /// How many joined subsets and splits there are beyond those of the written trees.
    pub(super) fn count(&self) -> (usize, usize) {
        let spaces = self.current.values().map(|&region| &self.layout(region).space);
        spaces.fold((0, 0), |(subsets, splits), space| {
            let written = space.graph.region.written.len();
            let own = space.entries.len() - space.graph.len();
            let distinct = |subset| {
                let splits = space.splits(subset).map(|[a, b]| a.min(b).index());
                splits.unique().count()
            };
            (
                subsets + own - written,
                splits + space.subsets().map(distinct).sum::<usize>() - written,
            )
        })
    }

    /// The join that a split runs, the filters above it, and whether it is the written one.
    pub(super) fn operators(&self, split: Split) -> (Join, Vec<Vec<Expr>>, bool) {
        let (layout, [a, b]) = (self.layout(split.region), split.inputs);
        let conditions = layout.conditions(if split.is_swapped { [b, a] } else { [a, b] });
        let sides = [a, b].map(|input| layout.space.leaves(input));
        (
            conditions.join(),
            conditions.filters(),
            layout.space.graph.region.written.contains(&sides),
        )
    }
}
