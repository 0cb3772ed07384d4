//! Lays a region out for the search: as many of its orders as the budget allows.

use std::cell::RefCell;
use std::rc::Rc;

use super::space::{SPLITS_PER_WORK, Space};
use super::{Layout, Planned, greedy, linear};
use crate::config::Budget;
use crate::estimate::{EqualColumns, Graph};
use crate::ir::{ColumnSet, Expr, Rel};
use crate::memo::MemberId;
use crate::search::{Group, GroupId, Search};
use crate::shape::Set;

/// One region may have one split for this much of the budget.
const BUDGET_PER_SPLIT: u64 = 25;

/// The most that any budget buys. All are held at once, and a star of 30 tables has billions.
const MOST_SPLITS: u64 = 1_000_000;

impl Search<'_> {
    /// The group for some leaves of the region under `member`.
    pub(in crate::search) fn group_of(&mut self, member: MemberId, leaves: Set) -> Option<GroupId> {
        let layout = self.layout(member)?;
        Some(layout.group(layout.space.find(leaves)?))
    }

    pub(super) fn layout(&mut self, member: MemberId) -> Option<Rc<Layout>> {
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
            id: 0,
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

        // Its number is known only now, since pricing the leaves may have laid out their own regions.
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
        let splits = (total / BUDGET_PER_SPLIT).min(MOST_SPLITS) as usize;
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
