//! The Volcano search: top-down, memoized on group and goal, with enforcers and pruning.
//!
//! A group is a class of the memo, or the join of some leaves of a [region](join). What the search
//! finds is [kept](Kept), so that after the memo has grown it costs only what has changed.

mod access;
mod aggregate;
mod bound;
mod effects;
mod enforce;
mod extension;
mod extract;
mod goal;
mod graph;
mod hints;
mod join;
mod limit;
mod operators;
mod orders;
mod placement;
mod preference;
mod report;
mod sources;
mod task;

use std::rc::Rc;

use access::Path;
pub(crate) use extract::StandIn;
use goal::{Goal, needed_order};
use hashbrown::HashMap;
pub(crate) use join::ChosenJoin;
use join::{Regions, SubsetId};
pub(crate) use preference::Preference;
use smallvec::SmallVec;
use task::{Candidate, Floor, Task};

use crate::Error;
use crate::config::{Env, Methods};
use crate::cost::{CostModel, Size};
use crate::ir::{ColumnSet, Distribution, Name, Op, Rel, SortKey, with_stack};
use crate::memo::{ClassId, Frozen, MemberId, Session};

/// Something that goals are set for.
#[derive(Clone, Copy, PartialEq)]
enum GroupId {
    Class(ClassId),
    Subset(SubsetId),
}

impl From<ClassId> for GroupId {
    fn from(class: ClassId) -> Self {
        Self::Class(class)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct OutcomeId(usize);

/// A goal, and its winner if it has one.
struct Outcome {
    group: GroupId,
    goal: Goal,
    rows: f64,
    /// The cost past which no plan was looked for.
    limit: f64,
    best: Option<Candidate>,
}

/// What has been worked out about a group, each part on first use.
#[derive(Clone, Default)]
struct Group {
    size: Option<Size>,
    leading: Option<ColumnSet>,
    unbounded: Option<bool>,
    floor: Option<Floor>,
    /// The preferences that some plan might meet.
    may_meet: Option<u64>,
    outcomes: SmallVec<[OutcomeId; 2]>,
    /// Whether it was planned as a part of a region.
    is_in_region: bool,
}

/// What one search leaves to the next, over the same memo and with the same preference.
#[derive(Default)]
pub(crate) struct Kept {
    classes: Vec<Group>,
    /// The members that each class had.
    members: Vec<SmallVec<[MemberId; 4]>>,
    outcomes: Vec<Outcome>,
    regions: Regions,
    /// The ways to read each `Filter?(Scan)`.
    paths: HashMap<Rel, Rc<[Rc<Path>]>>,
    /// The aliases in each plan that a hint for a join names.
    hinted: HashMap<Rel, Rc<[Name]>>,
}

impl Kept {
    /// Forgets what was found for each class that has changed, or has such a one below it.
    fn update(&mut self, memo: &Frozen<'_>) {
        self.classes.resize(memo.len(), Group::default());
        self.members.resize(memo.len(), SmallVec::new());
        let mut changed = vec![false; memo.len()];
        for class in memo.inputs_first() {
            let (at, members) = (class.index(), memo.members(class));
            let mut inputs = members.iter().flat_map(|&member| memo.inputs(member));
            if self.members[at][..] != *members || inputs.any(|input| changed[input.index()]) {
                (self.classes[at], self.members[at], changed[at]) =
                    (Group::default(), members.into(), true);
                members.iter().for_each(|member| self.regions.forget(*member));
            }
        }
    }
}

pub(crate) struct Search<'s> {
    memo: &'s Frozen<'s>,
    session: &'s mut Session,
    kept: &'s mut Kept,
    env: &'s Env,
    cost: &'s dyn CostModel,
    preference: Preference<'s>,
    /// The sources that the query reads, and what each can do.
    sources: Vec<(Name, Methods)>,
    reads_streams: bool,
    is_by_cost: bool,
    /// The share of an operator's cost that one worker bears at the least.
    per_worker: f64,
    random: Option<fastrand::Rng>,
    error: Option<Error>,
    /// The first operator that was refused for blocking on a stream, and that stream's class.
    blocked: Option<(&'static str, ClassId)>,
}

impl<'s> Search<'s> {
    pub(crate) fn new(
        memo: &'s Frozen<'s>,
        env: &'s Env,
        session: &'s mut Session,
        kept: &'s mut Kept,
        preference: Preference<'s>,
    ) -> Self {
        let (mut sources, mut reads_streams) = (Vec::new(), false);
        for table in memo.tables() {
            reads_streams |= table.unbounded;
            if let Some(name) = &table.source
                && !sources.iter().any(|(known, _)| known == name)
            {
                sources.push((name.clone(), env.engine.methods_of(name)));
            }
        }
        kept.update(memo);
        let (cost, random) = (&*env.cost_model, preference.random.map(fastrand::Rng::with_seed));
        let (error, blocked) = (None, None);
        Self {
            memo,
            session,
            kept,
            env,
            cost,
            preference,
            sources,
            reads_streams,
            is_by_cost: preference.is_by_cost(),
            per_worker: 1.0 / f64::from(env.engine.workers),
            random,
            error,
            blocked,
        }
    }

    /// Finds the best plan that gives the query's rows in this order.
    pub(crate) fn run(&mut self, order: &[SortKey]) -> Result<OutcomeId, Error> {
        let goal = Goal {
            order: needed_order(self.memo.first(self.memo.root), order.iter().copied()),
            properties: self.property_bits(&self.session.options.properties)?,
            ..Goal::default()
        };
        let top = self.solve(self.memo.root.into(), goal);
        self.error.take().map_or(Ok(top), Err)
    }

    pub(crate) fn session(&self) -> &Session {
        self.session
    }

    fn solve(&mut self, group: GroupId, goal: Goal) -> OutcomeId {
        self.solve_within(group, goal, f64::INFINITY)
    }

    /// The outcome may have no winner if that would cost `limit` or more.
    fn solve_within(&mut self, group: GroupId, mut goal: Goal, mut limit: f64) -> OutcomeId {
        let size = self.size(group);
        goal.rows = goal.rows.filter(|_| goal.share_of(size.rows) < 1.0);
        let mut known = self.group(group).outcomes.iter().copied().enumerate();
        if let Some((at, id)) = known.find(|(_, id)| self.kept.outcomes[id.0].goal == goal) {
            let outcome = &self.kept.outcomes[id.0];
            if outcome.best.is_some() || outcome.limit >= limit {
                return id;
            }
            // A goal that is wanted again at a higher price is settled for good.
            self.group_mut(group).outcomes.remove(at);
            limit = f64::INFINITY;
        }
        let mut task = Task { limit, ..Task::new(group, &goal, size) };
        with_stack(|| self.optimize(&mut task));
        let (id, best) = (OutcomeId(self.kept.outcomes.len()), task.best);
        self.kept.outcomes.push(Outcome { group, goal, rows: size.rows, limit, best });
        self.group_mut(group).outcomes.push(id);
        id
    }

    /// Enforcers go first: they reuse a plan that is needed anyway, and so give a bound for free.
    fn optimize(&mut self, task: &mut Task<'_>) {
        if self.enforce(task) && !self.may_give_order(task) {
            return;
        }
        match task.group {
            GroupId::Class(class) => self.implement_all(task, self.memo.members(class)),
            GroupId::Subset(subset) => self.subset(task, subset),
        }
    }

    fn implement_all(&mut self, task: &mut Task<'_>, members: &[MemberId]) {
        let mut members: SmallVec<[_; 4]> =
            members.iter().map(|&it| (it, self.may_meet(it))).collect();
        members.sort_by_key(|(_, preferences)| std::cmp::Reverse(*preferences));
        for (member, preferences) in members {
            if task
                .best
                .as_ref()
                .is_some_and(|best| best.reads.preferred.count_ones() > preferences)
            {
                return;
            }
            if task.best.is_some() && self.session.budget.is_interrupted() {
                return;
            }
            (task.member, task.split) = (member, None);
            self.implement(task);
        }
    }

    fn implement(&mut self, task: &mut Task<'_>) {
        let rel = self.memo.rel(task.member);
        if let Op::Join(_) = rel.op() {
            return self.region(task);
        }
        let inputs: SmallVec<[ClassId; 2]> = self.memo.inputs(task.member).collect();
        let groups = || inputs.iter().map(|&input| input.into()).collect::<SmallVec<[_; 2]>>();
        let implemented =
            !self.env.implementations.is_empty() && self.own_operators(task, rel, &groups(), 0.0);
        if self.access(task) {
            return;
        }
        match (rel.op(), inputs.as_slice()) {
            (Op::Values(_) | Op::CteScan(_), []) => self.leaf(task),
            (Op::Filter(conjuncts), &[input]) => self.filter(task, conjuncts, input),
            (Op::Project(project), &[input]) => self.project(task, project, input),
            (Op::Apply(join), &[left, right]) => self.apply(task, join, left, right),
            (Op::Aggregate(aggregate), &[input]) => self.aggregate(task, aggregate, input),
            (Op::Window(window), &[input]) => self.window(task, window, input),
            (Op::Limit(limit), &[input]) => self.limit(task, limit, input),
            (Op::SetOp(set), inputs) => self.set_op(task, set, inputs),
            (Op::With(_), &[definition, body]) => self.with(task, definition, body),
            (Op::Recursive(_), &[first, step]) => self.recursive(task, first, step),
            (Op::Write(write), inputs) => self.write(task, write, inputs),
            (Op::Lock(lock), &[input]) => self.lock(task, lock, input),
            (Op::FunctionScan(scan), []) => self.functions(task, scan),
            // Without an implementation, an operator of the embedder's own runs as itself.
            (Op::Extension(own), _) if !implemented => {
                self.propose_own(
                    task,
                    crate::Implementation::new(own.clone()),
                    rel,
                    &groups(),
                    0.0,
                );
            }
            _ => {}
        }
    }

    fn group(&self, group: GroupId) -> &Group {
        match group {
            GroupId::Class(class) => &self.kept.classes[class.index()],
            GroupId::Subset(subset) => self.kept.regions.group(subset),
        }
    }

    fn group_mut(&mut self, group: GroupId) -> &mut Group {
        match group {
            GroupId::Class(class) => &mut self.kept.classes[class.index()],
            GroupId::Subset(subset) => self.kept.regions.group_mut(subset),
        }
    }

    fn winner(&self, id: OutcomeId) -> Option<&Candidate> {
        self.kept.outcomes[id.0].best.as_ref()
    }

    /// What no plan for `goal` is better than: its share of the best plan that is asked for nothing.
    fn floor(&mut self, group: GroupId, goal: &Goal, share: f64) -> Floor {
        if self.random.is_some() || goal.source.is_some() || goal.place == Distribution::Broadcast {
            return self.no_floor();
        }
        let floor = self.group(group).floor.unwrap_or_else(|| {
            if let GroupId::Subset(subset) = group
                && let Some(cost) = self.price_subset(subset)
            {
                let floor = Floor { cost, ..self.no_floor() };
                return *self.group_mut(group).floor.insert(floor);
            }
            let place = if self.env.engine.workers > 1 {
                Distribution::Scattered
            } else {
                Distribution::Single
            };
            let limit = self.kept.regions.ceiling(group);
            let id = self.solve_within(group, Goal::default().placed(place), limit);
            let floor = match self.winner(id) {
                Some(winner) => Floor { cost: winner.cost, reads: winner.reads },
                None if limit.is_finite() => Floor { cost: limit, ..self.no_floor() },
                None => self.no_floor(),
            };
            *self.group_mut(group).floor.insert(floor)
        });
        Floor { cost: floor.cost * share, ..floor }
    }

    fn size(&mut self, group: impl Into<GroupId>) -> Size {
        match group.into() {
            GroupId::Subset(subset) => self.kept.regions.size(subset),
            GroupId::Class(class) => {
                *self.kept.classes[class.index()].size.get_or_insert_with(|| {
                    let (rel, Session { estimator, columns, .. }) =
                        (self.memo.first(class), &mut *self.session);
                    Size::new(estimator.rows(rel), estimator.width(rel.columns(), columns))
                })
            }
        }
    }

    /// A logical plan for the group. That of a subset is built when it is first asked for.
    fn rel(&self, group: GroupId) -> Rel {
        match group {
            GroupId::Class(class) => self.memo.first(class).clone(),
            GroupId::Subset(subset) => self.kept.regions.tree(subset),
        }
    }

    /// Whether everything runs on one worker of one engine, with no property but order.
    fn is_local(&self) -> bool {
        self.env.engine.workers == 1
            && self.sources.is_empty()
            && self.env.properties.is_empty()
            && self.env.implementations.is_empty()
    }
}
