//! The Volcano search: top-down, memoized on class and goal, with enforcers and pruning.

mod access;
mod aggregate;
mod contest;
mod enforce;
mod extension;
mod extract;
mod goal;
mod join;
mod limit;
mod operators;
mod orders;
mod placement;
mod preference;
mod report;

use std::rc::Rc;

use access::Path;
use contest::{Candidate, Contest};
pub(crate) use extension::Implement;
pub use extension::{Implementation, Properties, Property};
pub(crate) use extract::{Found, StandIn};
use goal::{Goal, needed_order};
use hashbrown::HashMap;
pub(crate) use preference::Preference;
use smallvec::SmallVec;

use crate::Error;
use crate::cost::{CostModel, Size};
use crate::engine::Methods;
use crate::ir::{ColumnSet, Name, Op, Rel, with_stack};
use crate::memo::{ClassId, Frozen};
use crate::optimizer::Session;

/// The best plan in `memo` for the session's query.
pub(crate) fn search(
    memo: &Frozen,
    session: &mut Session<'_>,
    preference: Preference<'_>,
) -> Result<Found, Error> {
    let mut search = Search::new(memo, session, preference);
    let goal = Goal {
        order: needed_order(memo.first(memo.root), search.session.query.order.iter().copied()),
        properties: search.property_bits(&search.session.options.properties)?,
        ..Goal::default()
    };
    let top = search.solve(memo.root, goal);
    if let Some(error) = search.error.take() {
        return Err(error);
    }
    search.extract(top).ok_or_else(|| Error::NoPlan(search.obstacle()))
}

#[derive(Clone, Copy)]
struct SolvedId(usize);

/// A goal, and its answer.
struct Solved {
    class: ClassId,
    goal: Goal,
    best: Option<Candidate>,
    beaten: Vec<Candidate>,
}

/// What has been worked out about a class, each part on first use.
#[derive(Clone, Default)]
struct ClassState {
    size: Option<Size>,
    leading: Option<ColumnSet>,
    unbounded: Option<bool>,
    solved: SmallVec<[SolvedId; 2]>,
}

struct Search<'s, 'q> {
    memo: &'s Frozen,
    session: &'s mut Session<'q>,
    cost: &'q dyn CostModel,
    preference: Preference<'s>,
    classes: Vec<ClassState>,
    solved: Vec<Solved>,
    /// The ways to read each `Filter?(Scan)`.
    paths: HashMap<Rel, Rc<[Rc<Path>]>>,
    /// The sources that the query reads, and what each can do.
    sources: Vec<(Name, Methods)>,
    reads_streams: bool,
    /// Whether a dearer candidate can be dropped unseen.
    prunes: bool,
    random: Option<fastrand::Rng>,
    error: Option<Error>,
    /// The first operator that was refused for blocking on a stream, and that stream's class.
    blocked: Option<(&'static str, ClassId)>,
}

impl<'s, 'q> Search<'s, 'q> {
    fn new(memo: &'s Frozen, session: &'s mut Session<'q>, preference: Preference<'s>) -> Self {
        let (mut sources, mut reads_streams) = (Vec::new(), false);
        for table in memo.tables() {
            reads_streams |= table.unbounded;
            if let Some(name) = &table.source
                && !sources.iter().any(|(known, _)| known == name)
            {
                sources.push((name.clone(), session.optimizer.engine.methods_of(name)));
            }
        }
        Self {
            memo,
            cost: &*session.optimizer.cost_model,
            prunes: preference.is_by_cost() && !session.options.keep_memo,
            random: preference.random.map(fastrand::Rng::with_seed),
            session,
            preference,
            classes: vec![ClassState::default(); memo.len()],
            solved: Vec::with_capacity(memo.len()),
            paths: HashMap::new(),
            sources,
            reads_streams,
            error: None,
            blocked: None,
        }
    }

    fn solve(&mut self, class: ClassId, mut goal: Goal) -> SolvedId {
        let size = self.size(class);
        let share = goal.share_of(size.rows);
        goal.rows = goal.rows.filter(|_| share < 1.0);
        let known = &self.classes[class.index()].solved;
        if let Some(&id) = known.iter().find(|id| self.solved[id.0].goal == goal) {
            return id;
        }
        let (mut best, mut beaten) = (None, Vec::new());
        if let Some(&member) = self.memo.members(class).first() {
            let mut contest = Contest { class, goal: &goal, member, size, share, best, beaten };
            with_stack(|| self.hold(&mut contest));
            (best, beaten) = (contest.best, contest.beaten);
        }
        let id = SolvedId(self.solved.len());
        self.solved.push(Solved { class, goal, best, beaten });
        self.classes[class.index()].solved.push(id);
        id
    }

    /// Enforcers go first: they reuse a plan that is needed anyway, and so give a bound for free.
    fn hold(&mut self, contest: &mut Contest<'_>) {
        self.enforce(contest);
        if contest.best.is_some() && !self.may_give_order(contest) {
            return;
        }
        for &member in self.memo.members(contest.class) {
            if contest.best.is_some() && self.session.budget.is_interrupted() {
                return;
            }
            contest.member = member;
            self.implement(contest);
        }
    }

    fn implement(&mut self, contest: &mut Contest<'_>) {
        let rel = self.memo.rel(contest.member);
        let inputs: SmallVec<[ClassId; 2]> = self.memo.inputs(contest.member).collect();
        let implemented = self.own_operators(contest, &inputs);
        if self.access(contest) {
            return;
        }
        match (rel.op(), inputs.as_slice()) {
            (Op::Values(_) | Op::CteScan(_), []) => self.leaf(contest),
            (Op::Filter(conjuncts), &[input]) => self.filter(contest, conjuncts, input),
            (Op::Project(project), &[input]) => self.project(contest, project, input),
            (Op::Join(join), &[left, right]) => self.join(contest, join, left, right),
            (Op::Apply(join), &[left, right]) => self.apply(contest, join, left, right),
            (Op::Aggregate(aggregate), &[input]) => self.aggregate(contest, aggregate, input),
            (Op::Window(window), &[input]) => self.window(contest, window, input),
            (Op::Limit(limit), &[input]) => self.limit(contest, limit, input),
            (Op::SetOp(set), inputs) => self.set_op(contest, set, inputs),
            (Op::With(_), &[definition, body]) => self.with(contest, definition, body),
            (Op::Recursive(_), &[first, step]) => self.recursive(contest, first, step),
            (Op::Extension(extension), inputs) if !implemented => {
                self.extension(contest, extension, inputs);
            }
            _ => {}
        }
    }

    fn winner(&self, id: SolvedId) -> Option<&Candidate> {
        self.solved[id.0].best.as_ref()
    }

    /// A cost that the answer to `goal` cannot be under: that of the same goal in any order.
    fn least_cost(&self, class: ClassId, goal: &Goal) -> f64 {
        if goal.order.is_empty() {
            return 0.0;
        }
        let unordered = goal.clone().ordered(goal::Order::new());
        let mut solved = self.classes[class.index()].solved.iter().map(|id| &self.solved[id.0]);
        let best = solved.find(|solved| solved.goal == unordered).and_then(|it| it.best.as_ref());
        best.map_or(0.0, |best| best.cost)
    }

    fn size(&mut self, class: ClassId) -> Size {
        *self.classes[class.index()].size.get_or_insert_with(|| {
            let (rel, Session { estimator, columns, .. }) =
                (self.memo.first(class), &mut *self.session);
            Size::new(estimator.rows(rel), estimator.width(rel.columns(), columns))
        })
    }

    /// Whether everything runs on one worker of one engine, with no property but order.
    fn is_local(&self) -> bool {
        let optimizer = self.session.optimizer;
        optimizer.engine.workers == 1
            && self.sources.is_empty()
            && optimizer.properties.is_empty()
            && optimizer.implementations.is_empty()
    }
}
