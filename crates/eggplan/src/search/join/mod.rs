//! Plans a region of joins by dynamic programming, inside the search.
//!
//! An e-node for each pair of subtrees would cost some fifty times what pricing the pair does. So
//! the member at the top of a region stands for all its orders. Each connected set of its leaves is
//! a group, whose members are its splits. They are planned for the goals that are asked of them,
//! with the same access paths and [`methods`] as anything else.

mod conditions;
mod exact;
mod greedy;
mod linear;
mod methods;
mod space;

use std::cell::RefCell;
use std::rc::Rc;

use conditions::Conditions;
pub(super) use conditions::Keys;
use hashbrown::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;
use space::{Space, Subset};

use super::access::IndexLookup;
use super::goal::Goal;
use super::task::Task;
use super::{Group, GroupId, Kept, Search};
use crate::config::Budget;
use crate::cost::Size;
use crate::estimate::{EqualColumns, Graph};
use crate::ir::{ColumnId, ColumnSet, Expr, Join, Rel, with_stack};
use crate::memo::{ClassId, MemberId};
use crate::shape::Set;

/// The splits that take as long to price as one operator takes to add, which is a unit of work.
const SPLITS_PER_WORK: u64 = 25;
/// One region may have one split for this much of the budget.
const BUDGET_PER_SPLIT: u64 = 25;
/// A region may put all its splits in the memo if it has one for this much of the budget.
const BUDGET_PER_WRITTEN_SPLIT: u64 = 1000;

/// A merge that would save less than this share even if its orders were free counts as no better.
const MERGE_FUZZ: f64 = 0.005;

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

/// One join of a chosen plan.
pub(crate) struct ChosenJoin(pub(super) Split);

impl Kept {
    /// A tree for each chosen join, given inputs first, with the top of its region and its leaves.
    fn trees(&self, chosen: &[ChosenJoin]) -> Vec<(&Layout, Set, Rel)> {
        let mut trees = Vec::<(&Layout, Set, Rel)>::with_capacity(chosen.len());
        for ChosenJoin(Split { region, inputs: [a, b], is_swapped }) in chosen {
            let layout = &**self.regions.layout(*region);
            let inputs = if *is_swapped { [*b, *a] } else { [*a, *b] };
            let sides = inputs.map(|input| layout.space.leaves(input));
            let tree = |side: usize| {
                let built = trees.iter().rev().find(|it| it.0.id == *region && it.1 == sides[side]);
                built.map_or_else(|| layout.tree(inputs[side]), |it| it.2.clone())
            };
            let tree = layout.conditions(inputs).tree([tree(0), tree(1)]);
            trees.push((layout, sides[0] | sides[1], tree));
        }
        trees
    }

    /// Asks the embedder for the rows of the chosen joins, and tells whether any figure is new.
    pub(crate) fn correct_rows(
        &mut self,
        chosen: &[ChosenJoin],
        rows: impl Fn(&Rel) -> Option<f64>,
    ) -> bool {
        let inner = self
            .trees(chosen)
            .into_iter()
            .filter(|(layout, leaves, _)| leaves.len() < layout.leaves.len());
        let given: Vec<_> = inner
            .filter_map(|(layout, leaves, tree)| Some((layout.member, leaves, rows(&tree)?)))
            .collect();
        let mut is_news = false;
        for (member, leaves, rows) in given {
            let known = self.regions.given_rows.entry(member).or_default();
            if known.iter().all(|it| it.0 != leaves) {
                known.push((leaves, rows));
                is_news = true;
            }
        }
        if is_news {
            self.members.clear();
        }
        is_news
    }

    /// The chosen joins as ordinary trees, and all the other joins of a small region. Each comes
    /// with the member at its region's top, and a tree that it equals.
    pub(crate) fn write_back(
        &mut self,
        chosen: &[ChosenJoin],
        budget: u64,
    ) -> Vec<(MemberId, Rel, Rel)> {
        let mut trees = self.trees(chosen);
        let layouts = trees.iter().map(|it| it.0).unique_by(|it| it.id);
        let is_small =
            |it: &&Layout| it.space.split_count() as u64 <= budget / BUDGET_PER_WRITTEN_SPLIT;
        for layout in layouts.filter(is_small).collect::<Vec<_>>() {
            for subset in layout.space.subsets() {
                let tree = |inputs: [Subset; 2]| {
                    layout.conditions(inputs).tree(inputs.map(|it| layout.tree(it)))
                };
                let leaves = layout.space.leaves(subset);
                trees.extend(
                    layout.space.splits(subset).map(|inputs| (layout, leaves, tree(inputs))),
                );
            }
        }
        let trees = trees.into_iter().filter(|it| it.0.may_swap && it.0.leaves.len() > 2);
        let trees: Vec<_> = trees
            .map(|(layout, leaves, tree)| (layout.member, layout.space.graph.clone(), leaves, tree))
            .collect();
        let equate = |(member, graph, leaves, tree): (MemberId, Rc<Graph>, Set, Rel)| {
            if leaves == graph.all() {
                return (
                    member,
                    graph.root.clone(),
                    tree.project(graph.root.columns().clone(), Vec::new()),
                );
            }
            let known = self.regions.written_back.entry(member).or_default();
            let equal = known.iter().find(|it| it.0 == leaves).map(|it| it.1.clone());
            known.extend(equal.is_none().then(|| (leaves, tree.clone())));
            (member, equal.unwrap_or_else(|| tree.clone()), tree)
        };
        trees.into_iter().map(equate).collect()
    }
}

impl Search<'_> {
    /// Proposes each order of the region whose top is the task's member.
    pub(super) fn region(&mut self, task: &mut Task<'_>) {
        if !self.memo.is_reordering(task.member)
            && let Some(layout) = self.layout(task.member)
            && let Some(all) = layout.space.find(layout.space.graph.all())
        {
            self.splits(task, &layout, all);
            task.split = None;
        }
    }

    pub(super) fn subset(&mut self, task: &mut Task<'_>, id: SubsetId) {
        let layout = self.kept.regions.layout(id.region).clone();
        task.member = layout.member;
        self.splits(task, &layout, id.subset);
        for (_, member) in layout.alternatives.iter().filter(|it| it.0 == id.subset) {
            self.implement_all(task, &[*member]);
        }
    }

    /// The cost of the subset's best plan, or else the ceiling, if it takes no plan to tell.
    /// Few subsets are part of a winner, and building a plan takes far longer than pricing it.
    pub(super) fn price_subset(&mut self, id: SubsetId) -> Option<f64> {
        let Planned { layout, ceiling, .. } = &self.kept.regions.all[id.region as usize];
        let (layout, goal) = (layout.clone(), Goal::default());
        if !(self.is_by_cost && self.is_local())
            || layout.alternatives.iter().any(|it| it.0 == id.subset)
        {
            return None;
        }
        let size = layout.sizes[id.subset.index()];
        let mut task = Task::pricing(GroupId::Subset(id), &goal, size, *ceiling);
        let merges =
            layout.space.splits(id.subset).filter_map(|it| self.join(&mut task, &layout, it));
        let merge = with_stack(|| merges.fold(f64::INFINITY, |least, it| least.min(it.cost)));
        (merge * (1.0 + MERGE_FUZZ) > task.limit).then_some(task.limit)
    }

    fn splits(&mut self, task: &mut Task<'_>, layout: &Layout, whole: Subset) {
        let splits = layout.space.splits(whole);
        if let Some(random) = &mut self.random {
            // To reach every join, and not only every last one, one split is drawn before it is planned.
            let mut splits: Vec<_> = splits.collect();
            random.shuffle(&mut splits);
            for inputs in splits {
                self.join(task, layout, inputs);
                self.merge_join(task, layout, inputs);
                if task.best.is_some() {
                    break;
                }
            }
            return;
        }
        // Laying out the region paid for one pass over its splits.
        let is_first = self.group(task.group).outcomes.is_empty();
        let work = if is_first { 0 } else { 1 + splits.clone().count() as u64 / SPLITS_PER_WORK };
        if !self.session.budget.spend(work)
            && !is_first
            && task.best.is_some()
            && task.beaten.is_none()
        {
            return;
        }
        // A merge asks for orders, which is dear, so it meets the bound that the other methods set.
        let mut merges = SmallVec::<[_; 8]>::new();
        // Where nothing is asked, an input's floor is its cost. Only the cheapest split need be built.
        let (limit, mut cheapest) = (task.limit, None);
        task.prices_only = self.is_by_cost
            && self.is_local()
            && task.beaten.is_none()
            && *task.goal == Goal::default();
        for inputs in splits.clone() {
            let before = task.limit;
            if let Some(floor) = self.join(task, layout, inputs) {
                merges.push((inputs, floor));
            }
            cheapest = if task.limit < before { Some(inputs) } else { cheapest };
        }
        // Prices that are all infinite tell nothing apart.
        let is_priced = !std::mem::take(&mut task.prices_only) || task.limit.is_finite();
        let cheapest = if is_priced { cheapest } else { splits.clone().next() };
        if let Some(inputs) = cheapest {
            let price = task.limit * (1.0 + 1e-9);
            task.limit = price;
            self.join(task, layout, inputs);
            task.limit = limit;
            // An input may have had no plan, or one past the ceiling.
            if task.best.as_ref().is_none_or(|best| best.cost > price) {
                merges.clear();
                merges.extend(splits.filter_map(|it| Some((it, self.join(task, layout, it)?))));
            }
        }
        for (inputs, floor) in merges {
            if !self.is_beaten(task, floor.cost * MERGE_FUZZ, floor) {
                self.merge_join(task, layout, inputs);
            }
        }
    }

    /// The group for some leaves of the region under `member`.
    pub(super) fn group_of(&mut self, member: MemberId, leaves: Set) -> Option<GroupId> {
        let layout = self.layout(member)?;
        Some(layout.group(layout.space.find(leaves)?))
    }

    fn layout(&mut self, member: MemberId) -> Option<Rc<Layout>> {
        if let Some(&region) = self.kept.regions.current.get(&member) {
            return Some(self.kept.regions.layout(region).clone());
        }
        let (memo, session) = (self.memo, &mut *self.session);
        let graph = session.estimator.graph(memo.rel(member));
        let leaves: Vec<_> = graph
            .vertices
            .iter()
            .map(|it| memo.class_below(member, &it.rel))
            .collect::<Option<_>>()?;
        let reorders = memo.ordered_by(member).is_some();
        // If the budget ended before any rule came here, a stream must still be able to probe.
        let may_swap = reorders || (!session.budget.spend(0) && !session.options.keep_join_order);
        let mut layout = Layout {
            id: self.kept.regions.all.len() as u32,
            member,
            space: Space::new(graph.clone()),
            may_swap,
            sizes: leaves.iter().map(|&leaf| self.size(leaf)).collect(),
            given_rows: self.kept.regions.given_rows.get(&member).cloned().unwrap_or_default(),
            lookups: vec![RefCell::default(); leaves.len()],
            leaves,
            alternatives: Vec::new(),
        };
        let ceiling = if reorders && graph.len() > 2 { self.add_orders(&mut layout) } else { None };
        layout.space.add_written_order();
        layout.estimate_new_sets();

        let written =
            graph.region.operators.iter().map(|(rel, leaves)| (leaves.clone().collect(), rel));
        let written_back = self.kept.regions.written_back.get(&member).into_iter().flatten();
        for (set, rel) in written.chain(written_back.map(|(set, rel)| (*set, rel))) {
            let Some(class) = memo.class_below(member, rel) else { continue };
            self.kept.classes[class.index()].is_in_region = true;
            let is_other = |it: &&MemberId| memo.rel(**it) != rel && !memo.is_reordering(**it);
            let mut others = memo.members(class).iter().filter(is_other).peekable();
            if others.peek().is_some() && is_whole(&graph, set, rel) {
                let others = others.filter_map(|&other| Some((layout.space.find(set)?, other)));
                layout.alternatives.extend(others);
            }
        }

        // Pricing the leaves may have laid out their own regions.
        let regions = &mut self.kept.regions;
        layout.id = regions.all.len() as u32;
        let (groups, layout) = (vec![Group::default(); layout.sizes.len()], Rc::new(layout));
        let ceiling = ceiling.map_or(f64::INFINITY, |cost| cost * (1.0 + 1e-6));
        regions.all.push(Planned { layout: layout.clone(), groups, ceiling });
        regions.current.insert(member, layout.id);
        Some(layout)
    }

    /// Adds as many orders as the budget allows. It may give the cost of some plan on the way.
    fn add_orders(&mut self, layout: &mut Layout) -> Option<f64> {
        let (budget, leaves) = (&mut self.session.budget, layout.leaves.len());
        let total = if budget.spend(Budget::work_on(leaves)) { budget.total } else { 0 };
        if total == 0 && self.memo.makers(layout.member).next().is_some() {
            return None;
        }
        let splits = (total / BUDGET_PER_SPLIT).try_into().unwrap_or(usize::MAX);
        let is_ceiling = self.is_by_cost && self.is_local() && !self.reads_streams;
        let cost = if layout.space.add_every_order(splits) {
            // It takes about as long as a few splits for each leaf, and pays only if there are many more.
            let is_large = layout.space.split_count() > leaves.pow(2);
            (is_large && is_ceiling).then(|| self.greedy(layout, 1)).flatten()
        } else {
            self.session.budget.skip();
            if leaves.pow(3) as u64 / 12 <= total {
                linear::add_orders(&mut layout.space, splits / 4);
            }
            (!self.reads_streams)
                .then(|| self.greedy(layout, (splits / leaves / 8).clamp(1, greedy::MOST_TRIES)))
                .flatten()
        };
        self.session.budget.spend(layout.space.split_count() as u64 / SPLITS_PER_WORK);
        cost.filter(|_| is_ceiling)
    }
}

/// Whether the operator `rel` has tested all that the graph tests on its leaves. It has not if, say,
/// `a.x = c.x AND b.x = c.x` was written above the join of `a` and `b`.
fn is_whole(graph: &Graph, leaves: Set, rel: &Rel) -> bool {
    let is_equated = |class: &EqualColumns| {
        let columns: ColumnSet =
            class.within(leaves).filter_map(|it| it.column.as_column()).collect();
        columns.first().is_none_or(|first| columns.is_subset(&rel.facts().equal_to(first)))
    };
    let is_written = |test: &Expr| {
        let mut found = false;
        rel.walk().for_each(|part| part.op().for_each_expr(|expr| found |= expr == test));
        found
    };
    graph.classes().iter().filter(|class| class.is_joined_in(leaves)).all(is_equated)
        && graph
            .predicates
            .iter()
            .filter(|it| graph.has_tested(leaves, it))
            .all(|it| is_written(&it.expr))
}
