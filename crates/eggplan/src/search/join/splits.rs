//! The dynamic program: the best of a subset's splits, for one goal.

use smallvec::SmallVec;

use super::space::{SPLITS_PER_WORK, Subset};
use super::{Layout, Planned, SubsetId};
use crate::ir::with_stack;
use crate::search::goal::Goal;
use crate::search::task::Task;
use crate::search::{GroupId, Search};

/// A merge that would save less than this share even if its orders were free counts as no better.
const MERGE_FUZZ: f64 = 0.005;

impl Search<'_> {
    /// Proposes each order of the region whose top is the task's member.
    pub(in crate::search) fn region(&mut self, task: &mut Task<'_>) {
        if !self.memo.is_reordering(task.member)
            && let Some(layout) = self.layout(task.member)
            && let Some(all) = layout.space.find(layout.space.graph.all())
        {
            self.splits(task, &layout, all);
            task.split = None;
        }
    }

    pub(in crate::search) fn subset(&mut self, task: &mut Task<'_>, id: SubsetId) {
        let layout = self.kept.regions.layout(id.region).clone();
        task.member = layout.member;
        self.splits(task, &layout, id.subset);
        for (_, member) in layout.alternatives.iter().filter(|it| it.0 == id.subset) {
            self.implement_all(task, &[*member]);
        }
    }

    /// The cost of the subset's best plan, or else the ceiling, if it takes no plan to tell.
    /// Few subsets are part of a winner, and building a plan takes far longer than pricing it.
    pub(in crate::search) fn price_subset(&mut self, id: SubsetId) -> Option<f64> {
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
}
