//! Comparing the ways to meet one goal.

use std::rc::Rc;

use smallvec::SmallVec;

use super::access::{Lookup, Read};
use super::goal::{Goal, Order};
use super::{Search, SolvedId};
use crate::cost::Size;
use crate::ir::{Distribution, Side};
use crate::memo::{ClassId, MemberId};
use crate::{Error, Implementation, Method};

/// How a member is run, or what is put on top of its class. Only winners become operators.
#[derive(Clone)]
pub(super) enum How {
    /// By the one physical operator that there is for it.
    Direct,
    Read(Rc<Read>),
    /// With the table access that it reads.
    SkipScan(MemberId, Rc<Read>),
    /// The inputs are listed as they are run, so those of an inner join may be swapped.
    HashJoin(Side),
    /// With the left input's key columns in the order of the merge.
    MergeJoin(Order),
    NestedLoopJoin,
    IndexLookupJoin(Rc<Lookup>),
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

impl How {
    pub(super) fn is_enforcer(&self) -> bool {
        matches!(self, Self::Sort | Self::Exchange | Self::Remote(_) | Self::Property(_))
    }
}

/// A plan that meets a goal.
#[derive(Clone)]
pub(super) struct Candidate {
    pub(super) member: MemberId,
    pub(super) how: How,
    pub(super) inputs: SmallVec<[SolvedId; 2]>,
    pub(super) cost: f64,
    pub(super) place: Distribution,
    pub(super) reads: Reads,
}

/// What a plan reads, as far as a [`Preference`](super::Preference) cares.
#[derive(Clone, Copy, Default)]
pub(super) struct Reads {
    /// One bit for each wish that it fulfils.
    pub(super) wishes: u64,
    /// How many base tables, if views are preferred.
    pub(super) tables: u32,
}

impl Candidate {
    fn beats(&self, other: &Self) -> bool {
        let rank =
            |Reads { wishes, tables }| (wishes.count_zeros(), tables * u32::from(wishes != 0));
        (rank(self.reads), self.cost) < (rank(other.reads), other.cost)
    }
}

/// A candidate whose inputs are yet to be planned.
pub(super) struct Proposal {
    name: &'static str,
    how: How,
    /// Its own cost.
    cost: f64,
    inputs: SmallVec<[(ClassId, Goal); 2]>,
    /// How often its second input is run.
    reruns: f64,
    /// Where its rows are, unless they stay where those of its inputs were.
    place: Option<Distribution>,
    reads: Reads,
}

impl Proposal {
    pub(super) fn new(name: &'static str, how: How, cost: f64) -> Self {
        let (inputs, reads) = Default::default();
        Self { name, how, cost, inputs, reruns: 1.0, place: None, reads }
    }

    pub(super) fn input(mut self, class: ClassId, goal: Goal) -> Self {
        self.inputs.push((class, goal));
        self
    }

    pub(super) fn rerunning(self, reruns: f64) -> Self {
        Self { reruns, ..self }
    }

    pub(super) fn delivering(self, place: Distribution) -> Self {
        Self { place: Some(place), ..self }
    }

    pub(super) fn reading(self, reads: Reads) -> Self {
        Self { reads, ..self }
    }
}

/// The search for one goal of one class.
pub(super) struct Contest<'g> {
    pub(super) class: ClassId,
    pub(super) goal: &'g Goal,
    /// The member whose turn it is.
    pub(super) member: MemberId,
    /// All that the class gives.
    pub(super) size: Size,
    /// How much of that will be read.
    pub(super) share: f64,
    pub(super) best: Option<Candidate>,
    /// The candidates that lost, if they are wanted.
    pub(super) beaten: Vec<Candidate>,
}

impl Contest<'_> {
    /// What will be read of the result.
    pub(super) fn output(&self) -> Size {
        self.size.scaled(self.share)
    }

    /// Whether a candidate that costs at least this has lost.
    pub(super) fn is_beaten(&self, cost: f64) -> bool {
        self.best.as_ref().is_some_and(|best| cost >= best.cost)
    }

    /// What will be read of an input that streams through, and the row goal to hand it.
    pub(super) fn streamed(&self, input: Size) -> (Size, Option<f64>) {
        // Matches are seldom spread evenly, so expect to read further than the average says.
        let caution = if self.size.rows < 0.5 * input.rows { 2.0 } else { 1.0 };
        let share = (self.share * caution).min(1.0);
        (input.scaled(share), (share < 1.0).then_some(input.rows * share))
    }
}

impl Search<'_, '_> {
    /// Whether `method` can be used where the goal runs, and keeps the properties that it needs.
    pub(super) fn allows(&self, goal: &Goal, method: Method) -> bool {
        let optimizer = self.session.optimizer;
        let methods = goal.source.map_or(optimizer.engine.methods, |source| self.sources[source].1);
        methods.has(method) && self.properties_of(goal).all(|(_, it)| it.kept_by.has(method))
    }

    /// Plans the proposal's inputs, unless it has already lost, and keeps it if it is the best.
    pub(super) fn consider(&mut self, contest: &mut Contest<'_>, proposal: Proposal) {
        let Proposal { name, how, cost: own, inputs, reruns, place, mut reads } = proposal;
        if !self.is_valid(name, own) {
            return;
        }
        let workers = f64::from(self.session.optimizer.engine.workers);
        let bound = match &contest.best {
            Some(best) if self.prunes => best.cost - own / workers,
            _ => f64::NAN,
        };
        let (mut cost, mut solved) = (0.0, SmallVec::<[SolvedId; 2]>::new());
        for (position, (class, goal)) in inputs.into_iter().enumerate() {
            let runs = if position == 1 { reruns } else { 1.0 };
            if cost + runs * self.least_cost(class, &goal) >= bound {
                return;
            }
            let id = self.solve(class, goal);
            let Some(input) = self.winner(id) else { return };
            cost += runs * input.cost;
            reads.wishes |= input.reads.wishes;
            reads.tables += input.reads.tables;
            solved.push(id);
        }
        let place = place.unwrap_or_else(|| self.inherited_place(contest.class, &solved));
        if !contest.goal.accepts(&place) {
            return;
        }
        let is_spread = matches!(place, Distribution::Hashed(_) | Distribution::Scattered);
        cost += if is_spread && !matches!(how, How::Exchange) { own / workers } else { own };
        let cost = self.random.as_mut().map_or(cost.min(f64::MAX), fastrand::Rng::f64);
        let candidate =
            Candidate { member: contest.member, how, inputs: solved, cost, place, reads };
        let loser = match &contest.best {
            Some(best) if !candidate.beats(best) => Some(candidate),
            _ => contest.best.replace(candidate),
        };
        if self.session.options.keep_memo {
            contest.beaten.extend(loser);
        }
    }

    /// Whether the cost model gave a usable cost. If not, the search ends in an error.
    pub(super) fn is_valid(&mut self, operator: &str, cost: f64) -> bool {
        if cost.is_nan() || cost < 0.0 {
            self.error.get_or_insert(Error::Cost { operator: operator.into(), cost });
        }
        cost >= 0.0
    }

    /// Where an operator's rows are if it moves none: where its first input's were.
    fn inherited_place(&self, class: ClassId, inputs: &[SolvedId]) -> Distribution {
        let columns = self.memo.first(class).columns();
        match inputs.first().and_then(|&input| self.winner(input)).map(|input| &input.place) {
            Some(Distribution::Hashed(keys)) if !keys.iter().all(|&key| columns.contains(key)) => {
                Distribution::Scattered
            }
            place => place.cloned().unwrap_or_default(),
        }
    }
}
