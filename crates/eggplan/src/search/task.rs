//! Comparing the ways to meet one goal.

use std::rc::Rc;

use smallvec::SmallVec;

use super::access::{IndexLookup, Read};
use super::goal::Goal;
use super::join::{Keys, Split};
use super::{GroupId, OutcomeId, Search};
use crate::cost::Size;
use crate::ir::{Distribution, Side};
use crate::memo::MemberId;
use crate::{Error, Implementation, Method};

/// How a member is run, or what is put on top of its class. Only winners become operators.
#[derive(Clone)]
pub(super) enum Algorithm {
    /// By the one physical operator that there is for it.
    Direct,
    Read(Rc<Read>),
    /// With the table access that it reads.
    SkipScan(MemberId, Rc<Read>),
    /// The inputs are listed as they are run, so those of an inner join may be swapped.
    HashJoin(Side),
    /// With its keys in the order of the merge.
    MergeJoin(Keys),
    NestedLoopJoin,
    IndexLookupJoin(Rc<IndexLookup>),
    HashAggregate,
    StreamAggregate,
    TopN,
    /// A limit, or a top-N, on each worker, under one on their merged rows.
    ShardedLimit {
        top_n: bool,
    },
    Own(Rc<Implementation>),
    Sort,
    Exchange,
    Remote(usize),
    Property(usize),
}

impl Algorithm {
    pub(super) fn is_enforcer(&self) -> bool {
        matches!(self, Self::Sort | Self::Exchange | Self::Remote(_) | Self::Property(_))
    }
}

/// A plan that meets a goal.
#[derive(Clone)]
pub(super) struct Candidate {
    pub(super) member: MemberId,
    /// The join that it runs, if the member is the top of a region.
    pub(super) split: Option<Split>,
    pub(super) algorithm: Algorithm,
    pub(super) inputs: SmallVec<[OutcomeId; 2]>,
    pub(super) cost: f64,
    pub(super) place: Distribution,
    pub(super) reads: Reads,
}

/// What a plan reads, as far as a [`Preference`](super::Preference) cares.
#[derive(Clone, Copy, Default)]
pub(super) struct Reads {
    /// One bit for each preference that it meets.
    pub(super) preferred: u64,
    /// How many base tables, if views are preferred.
    pub(super) tables: u32,
}

/// The best that some plan could be.
#[derive(Clone, Copy)]
pub(super) struct Floor {
    pub(super) cost: f64,
    pub(super) reads: Reads,
}

impl std::ops::Add for Floor {
    type Output = Self;

    fn add(self, Self { cost, reads }: Self) -> Self {
        let (preferred, tables) =
            (self.reads.preferred | reads.preferred, self.reads.tables + reads.tables);
        Self { cost: self.cost + cost, reads: Reads { preferred, tables } }
    }
}

impl Floor {
    /// Of two plans that differ only by rounding, the one that came first stays.
    fn beats(self, other: &Candidate) -> bool {
        let rank =
            |it: Reads| (it.preferred.count_zeros(), it.tables * u32::from(it.preferred != 0));
        (rank(self.reads), self.cost) < (rank(other.reads), other.cost * (1.0 - 1e-9))
    }
}

/// A candidate whose inputs are yet to be planned.
pub(super) struct Proposal {
    name: &'static str,
    algorithm: Algorithm,
    /// Its own cost.
    cost: f64,
    inputs: SmallVec<[(GroupId, Goal); 2]>,
    /// How often its second input is run.
    reruns: f64,
    /// What its second input costs at least.
    second_floor: f64,
    /// Where its rows are, unless they stay where those of its inputs were.
    place: Option<Distribution>,
    reads: Reads,
}

impl Proposal {
    pub(super) fn new(name: &'static str, algorithm: Algorithm, cost: f64) -> Self {
        let (inputs, reads) = Default::default();
        Self { name, algorithm, cost, inputs, reruns: 1.0, second_floor: 0.0, place: None, reads }
    }

    #[inline]
    pub(super) fn input(mut self, group: impl Into<GroupId>, goal: Goal) -> Self {
        self.inputs.push((group.into(), goal));
        self
    }

    pub(super) fn rerunning(self, reruns: f64) -> Self {
        Self { reruns, ..self }
    }

    pub(super) fn with_second_floor(self, second_floor: f64) -> Self {
        Self { second_floor, ..self }
    }

    pub(super) fn delivering(self, place: Distribution) -> Self {
        Self { place: Some(place), ..self }
    }

    pub(super) fn reading(self, reads: Reads) -> Self {
        Self { reads, ..self }
    }
}

/// The search for one goal of one group.
pub(super) struct Task<'g> {
    pub(super) group: GroupId,
    pub(super) goal: &'g Goal,
    /// The member whose turn it is.
    pub(super) member: MemberId,
    pub(super) split: Option<Split>,
    /// All that the group gives.
    pub(super) size: Size,
    /// How much of that will be read.
    pub(super) share: f64,
    /// The cost at which a plan is of no use to the parent.
    pub(super) limit: f64,
    /// Whether joins only lower the limit to their price, and make no candidate.
    pub(super) prices_only: bool,
    pub(super) best: Option<Candidate>,
    /// The candidates that lost, if they are wanted. None is then pruned.
    pub(super) beaten: Option<Vec<Candidate>>,
}

impl<'g> Task<'g> {
    pub(super) fn new(group: GroupId, goal: &'g Goal, size: Size) -> Self {
        let (member, share) = (MemberId::default(), goal.share_of(size.rows));
        Self {
            group,
            goal,
            member,
            split: None,
            size,
            share,
            limit: f64::INFINITY,
            prices_only: false,
            best: None,
            beaten: None,
        }
    }

    /// A task that finds only the least price under `limit`.
    pub(super) fn pricing(group: GroupId, goal: &'g Goal, size: Size, limit: f64) -> Self {
        Self { prices_only: true, limit, ..Self::new(group, goal, size) }
    }

    /// What will be read of the result.
    pub(super) fn output(&self) -> Size {
        self.size.scaled(self.share)
    }

    /// What will be read of an input that streams through, and the row goal to hand it.
    #[inline]
    pub(super) fn streamed(&self, input: Size) -> (Size, Option<f64>) {
        // Matches are seldom spread evenly, so expect to read further than the average says.
        // The line lies just off one half, so that rounding does not decide for a filter that keeps half.
        let caution = if self.size.rows < 0.499 * input.rows { 2.0 } else { 1.0 };
        let share = (self.share * caution).min(1.0);
        (input.scaled(share), (share < 1.0).then_some(input.rows * share))
    }
}

impl Search<'_> {
    /// Whether `method` can be used where the goal runs, and keeps the properties that it needs.
    #[inline]
    pub(super) fn allows(&self, goal: &Goal, method: Method) -> bool {
        let methods = goal.source.map_or(self.env.engine.methods, |source| self.sources[source].1);
        let is_kept = || self.properties_of(goal).all(|(_, it)| it.kept_by.has(method));
        methods.has(method) && (goal.properties == 0 || is_kept())
    }

    /// The floor of a plan of which nothing is known.
    #[inline]
    pub(super) fn no_floor(&self) -> Floor {
        let preferred = if self.is_by_cost { 0 } else { u64::MAX };
        Floor { cost: 0.0, reads: Reads { preferred, tables: 0 } }
    }

    /// Whether an operator that costs `own` has lost, if its inputs are no better than `inputs`.
    #[inline]
    pub(super) fn is_beaten(&self, task: &Task<'_>, own: f64, inputs: Floor) -> bool {
        let all = Floor { cost: inputs.cost + own * self.per_worker, ..inputs };
        let prunes = own >= 0.0 && task.beaten.is_none() && self.random.is_none();
        prunes && (all.cost > task.limit || task.best.as_ref().is_some_and(|best| !all.beats(best)))
    }

    /// Plans the proposal's inputs, unless it has already lost, and keeps it if it is the best.
    pub(super) fn consider(&mut self, task: &mut Task<'_>, proposal: Proposal) {
        let Proposal { name, algorithm, cost: mut own, inputs, reruns, second_floor, place, reads } =
            proposal;
        if !self.is_valid(name, own)
            || !(self.preference.joins.is_empty() || self.obeys_hints(task, &algorithm, &inputs))
        {
            return;
        }
        if !self.sources.is_empty() {
            match self.cost_at_source(task, &algorithm, &inputs) {
                Some(transfer) if self.is_valid("Remote", transfer) => own += transfer,
                _ => return,
            }
        }
        let (mut sum, mut solved) = (Floor { cost: 0.0, reads }, SmallVec::<[OutcomeId; 2]>::new());
        for (position, (group, goal)) in inputs.into_iter().enumerate() {
            let runs = if position == 1 { reruns } else { 1.0 };
            let unsolved = if position == 0 { second_floor } else { 0.0 };
            if self.is_beaten(task, own, sum + self.no_floor()) {
                return;
            }
            let mut limit = f64::INFINITY;
            let bound = task.best.as_ref().map_or(task.limit, |best| best.cost);
            if bound.is_finite() && !goal.order.is_empty() {
                let share = goal.share_of(self.size(group).rows);
                let floor = self.floor(group, &goal, runs * share);
                if self.is_beaten(task, own, sum + floor + self.no_floor()) {
                    return;
                }
                if self.preference.is_by_cost() && task.beaten.is_none() {
                    limit =
                        (bound - sum.cost - own / f64::from(self.env.engine.workers) - unsolved)
                            / runs;
                }
            }
            let id = self.solve_within(group, goal, limit);
            let Some(input) = self.winner(id) else { return };
            sum = sum + Floor { cost: runs * input.cost, reads: input.reads };
            solved.push(id);
        }
        let place = place.unwrap_or_else(|| self.inherited_place(task.group, &solved));
        if !task.goal.accepts(&place) {
            return;
        }
        let is_spread = matches!(place, Distribution::Hashed(_) | Distribution::Scattered);
        let is_shared = is_spread && !matches!(algorithm, Algorithm::Exchange);
        sum.cost += if is_shared { own / f64::from(self.env.engine.workers) } else { own };
        sum.cost = self.random.as_mut().map_or(sum.cost.min(f64::MAX), fastrand::Rng::f64);
        if sum.cost > task.limit {
            return;
        }
        let (member, split, Floor { cost, reads }) = (task.member, task.split, sum);
        let candidate = Candidate { member, split, algorithm, inputs: solved, cost, place, reads };
        let loser = match &task.best {
            Some(best) if !sum.beats(best) => Some(candidate),
            _ => task.best.replace(candidate),
        };
        if let Some(beaten) = &mut task.beaten {
            beaten.extend(loser);
        }
    }

    /// Whether the cost model gave a usable cost. If not, the search ends in an error.
    #[inline]
    pub(super) fn is_valid(&mut self, operator: &str, cost: f64) -> bool {
        cost >= 0.0 || self.refuse(operator, cost)
    }

    #[cold]
    fn refuse(&mut self, operator: &str, cost: f64) -> bool {
        self.error.get_or_insert(Error::Cost { operator: operator.into(), cost });
        false
    }

    /// Where an operator's rows are if it moves none: where its first input's were.
    fn inherited_place(&self, group: GroupId, inputs: &[OutcomeId]) -> Distribution {
        let is_given = |&key: &_| self.rel(group).columns().contains(key);
        match inputs.first().and_then(|&input| self.winner(input)).map(|input| &input.place) {
            Some(Distribution::Hashed(keys)) if !keys.iter().all(is_given) => {
                Distribution::Scattered
            }
            place => place.cloned().unwrap_or_default(),
        }
    }
}
