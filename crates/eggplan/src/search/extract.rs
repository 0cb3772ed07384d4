//! Turns winners into physical operators.

use itertools::Itertools;

use super::access::{Access, Read, ReadCosts};
use super::task::{Algorithm, Candidate};
use super::{ChosenJoin, GroupId, Outcome, OutcomeId, Search};
use crate::Error;
use crate::ir::{
    ColumnId, ColumnSet, CompareOp, Distribution, EquiJoin, Exchange, Expr, ExprKind, Extension,
    Join, JoinKey, Limit, Op, PhysicalOp, PlanNode, Project, SkipScan, with_stack,
};
use crate::memo::MemberId;

/// A physical operator of the embedder's own, and the logical one that it runs, if any.
pub(crate) type StandIn = (Extension, Option<Op>);

/// What is gathered while a plan is built.
#[derive(Default)]
pub(crate) struct Provenance {
    /// The positions of the rules that it came from.
    pub(crate) rules: Vec<usize>,
    pub(crate) stand_ins: Vec<StandIn>,
    /// Each comes after those below it.
    pub(crate) joins: Vec<ChosenJoin>,
}

impl Search<'_> {
    pub(crate) fn extract(&mut self, top: OutcomeId) -> Result<(PlanNode, Provenance), Error> {
        let mut provenance = Provenance::default();
        let root = self.winning_plan(top, &mut provenance);
        provenance.rules = provenance.rules.into_iter().unique().collect();
        Ok((root.ok_or_else(|| Error::NoPlan(self.obstacle()))?, provenance))
    }

    pub(super) fn winning_plan(
        &mut self,
        id: OutcomeId,
        provenance: &mut Provenance,
    ) -> Option<PlanNode> {
        let winner = self.winner(id)?.clone();
        let mut node = with_stack(|| self.plan(id, &winner, provenance))?;
        if let GroupId::Class(class) = self.kept.outcomes[id.0].group {
            node.estimated_as = Some(self.memo.first(class).clone());
        }
        Some(node)
    }

    /// The candidate's plan, for the goal of `id`.
    pub(super) fn plan(
        &mut self,
        id: OutcomeId,
        candidate: &Candidate,
        provenance: &mut Provenance,
    ) -> Option<PlanNode> {
        let Outcome { rows, ref goal, .. } = self.kept.outcomes[id.0];
        let (rel, order) = (self.memo.rel(candidate.member), goal.order.to_vec());
        let is_remote = goal.source.is_some();
        let is_enforcer = candidate.algorithm.is_enforcer();
        if !is_enforcer {
            provenance.rules.extend(self.memo.rules(candidate.member));
        }
        let inputs = candidate.inputs.iter().map(|&input| self.winning_plan(input, provenance));
        let mut inputs: Vec<PlanNode> = inputs.collect::<Option<_>>()?;
        let node = |op, inputs, columns| {
            let mut node = PlanNode::new(op, inputs, columns);
            (node.rows, node.cost) = (rows, candidate.cost);
            (node.order, node.distribution) = (order.clone(), candidate.place.clone());
            node
        };
        if let Some(split) = candidate.split {
            let (join, filters, is_written) = self.kept.regions.operators(split);
            provenance.rules.extend(self.memo.ordered_by(candidate.member).filter(|_| !is_written));
            provenance.joins.push(ChosenJoin(split));
            let kind = join.kind.clone();
            let op =
                self.physical_join(&candidate.algorithm, join, is_remote, &mut inputs, provenance)?;
            let columns = kind.columns(&inputs.first()?.columns, &inputs.get(1)?.columns);
            let mut top = node(op, inputs, columns.clone());
            for conjuncts in filters {
                top = node(PhysicalOp::Filter(conjuncts), vec![top], columns.clone());
            }
            // Taking nested left joins apart may have lost a projection between them.
            let is_top = matches!(self.kept.outcomes[id.0].group, GroupId::Class(_));
            if is_top && columns != *rel.columns() {
                let project = Project::new(rel.columns().clone(), Vec::new());
                top = node(PhysicalOp::Project(project), vec![top], rel.columns().clone());
            }
            return Some(top);
        }
        let columns = if is_enforcer { &inputs.first()?.columns } else { rel.columns() }.clone();
        let op = match (&candidate.algorithm, rel.op()) {
            (Algorithm::Read(read), _) => {
                let mut top = self.read(candidate.member, read, rows, &candidate.place)?;
                top.order = order;
                return Some(top);
            }
            (Algorithm::SkipScan(member, read), Op::Aggregate(aggregate)) => {
                provenance.rules.extend(self.memo.rules(*member));
                let rows = read.index_scan(&Access::of(self.memo.rel(*member))?)?;
                PhysicalOp::SkipScan(SkipScan::new(rows, aggregate.clone()))
            }
            (Algorithm::HashAggregate, Op::Aggregate(it)) => PhysicalOp::HashAggregate(it.clone()),
            (Algorithm::StreamAggregate, Op::Aggregate(it)) => {
                PhysicalOp::StreamAggregate(it.clone())
            }
            (Algorithm::TopN, Op::Limit(limit)) => PhysicalOp::TopN(limit.clone()),
            (Algorithm::ShardedLimit { top_n }, Op::Limit(limit)) => {
                inputs = vec![self.merged_shards(inputs.pop()?, limit, *top_n, candidate.cost)?];
                PhysicalOp::Limit(limit.clone())
            }
            (Algorithm::Own(own), op) => {
                provenance.stand_ins.push((own.operator.clone(), Some(op.clone())));
                PhysicalOp::Extension(own.operator.clone())
            }
            (Algorithm::Sort, _) => PhysicalOp::Sort(order.clone()),
            (Algorithm::Exchange, _) => {
                PhysicalOp::Exchange(Exchange::new(candidate.place.clone(), order.clone()))
            }
            (Algorithm::Remote(source), _) => PhysicalOp::Remote(self.sources[*source].0.clone()),
            (Algorithm::Property(position), _) => {
                let enforcer = self.env.properties[*position].enforcer_over(&columns);
                provenance.stand_ins.push((enforcer.clone(), None));
                PhysicalOp::Extension(enforcer)
            }
            (_, op) => direct(op)?,
        };
        Some(node(op, inputs, columns))
    }

    /// The operator that runs `join`. That of a lookup adds its right input.
    fn physical_join(
        &mut self,
        algorithm: &Algorithm,
        join: Join,
        is_remote: bool,
        inputs: &mut Vec<PlanNode>,
        provenance: &mut Provenance,
    ) -> Option<PhysicalOp> {
        Some(match algorithm {
            Algorithm::HashJoin(side) => {
                PhysicalOp::HashJoin(equi_join(&join, inputs, None)?, *side)
            }
            Algorithm::MergeJoin(keys) => {
                PhysicalOp::MergeJoin(equi_join(&join, inputs, Some(keys))?)
            }
            Algorithm::IndexLookupJoin(priced) => {
                let (member, lookup) = (priced.member, self.lookup_for(&join, priced)?);
                provenance.rules.extend(self.memo.rules(member));
                let right = self.memo.rel(member);
                let place = self.stored_place(&Access::of(right)?, right.columns());
                let read = self.read(member, &lookup.read, lookup.size.rows, &place)?;
                inputs.push(if is_remote { read } else { self.fetched(read, &lookup) });
                PhysicalOp::IndexLookupJoin(Join::new(join.kind, lookup.on.clone()))
            }
            Algorithm::Own(own) => {
                provenance.stand_ins.push((own.operator.clone(), Some(Op::Join(join))));
                PhysicalOp::Extension(own.operator.clone())
            }
            _ => PhysicalOp::NestedLoopJoin(join),
        })
    }

    /// A scan, under whatever is left of its filter and its projection.
    fn read(
        &self,
        member: MemberId,
        read: &Read,
        rows: f64,
        place: &Distribution,
    ) -> Option<PlanNode> {
        let (rel, path) = (self.memo.rel(member), &read.path);
        let access = Access::of(rel)?;
        let scan = read.operator(&access);
        let is_spread = matches!(place, Distribution::Hashed(_) | Distribution::Scattered);
        let workers = if is_spread { self.env.engine.workers.into() } else { 1.0 };
        let node = |op, inputs, columns, rows, cost: f64| {
            let mut node = PlanNode::new(op, inputs, columns);
            (node.rows, node.cost, node.distribution) = (rows, cost / workers, place.clone());
            node
        };
        let ReadCosts { scan: scanning, filtered: filtering, total: projecting } = read.costs;
        let found = if path.residual.is_empty() { rows } else { path.rows.max(rows) };
        let mut top = node(scan, vec![], read.columns.clone(), found, scanning);
        if !path.residual.is_empty() {
            let filter = PhysicalOp::Filter(path.residual.clone());
            top = node(filter, vec![top], read.columns.clone(), rows, filtering);
        }
        if let Some(project) = access.project.filter(|_| top.columns != *rel.columns()) {
            let project = PhysicalOp::Project(project.clone());
            top = node(project, vec![top], rel.columns().clone(), rows, projecting);
        }
        Some(top)
    }

    /// The first rows of each worker, merged on one.
    fn merged_shards(
        &self,
        input: PlanNode,
        limit: &Limit,
        top_n: bool,
        cost: f64,
    ) -> Option<PlanNode> {
        let (end, order) = (limit.known_end()?, &limit.order);
        let local = Limit::first(end, order.clone());
        let local = if top_n { PhysicalOp::TopN(local) } else { PhysicalOp::Limit(local) };
        let rows = input.rows.min(end as f64 * f64::from(self.env.engine.workers));
        let over = |op, input: PlanNode, cost, place| {
            let columns = input.columns.clone();
            let mut node = PlanNode::new(op, vec![input], columns);
            (node.rows, node.cost, node.order, node.distribution) =
                (rows, cost, order.clone(), place);
            node
        };
        let (below, place) = (input.cost, input.distribution.clone());
        let merge = PhysicalOp::Exchange(Exchange::new(Distribution::Single, order.clone()));
        Some(over(merge, over(local, input, below, place), cost, Distribution::Single))
    }
}

/// Splits a join's conjuncts. A merge has the `merged` keys, in that order, and no other.
fn equi_join(
    join: &Join,
    inputs: &[PlanNode],
    merged: Option<&[(ColumnId, ColumnId)]>,
) -> Option<EquiJoin> {
    let [left, right] = inputs else { return None };
    let rank = |key: &JoinKey| {
        let [left, right] = key.operands().map(Expr::as_column);
        merged?.iter().position(|it| Some(*it) == left.zip(right))
    };
    let (mut keys, mut residual) = (Vec::<JoinKey>::new(), Vec::new());
    for conjunct in &join.on {
        let key = equi_key(conjunct, &left.columns, &right.columns);
        let is_merged =
            |key: &JoinKey| rank(key).is_some() && keys.iter().all(|it| rank(it) != rank(key));
        match key.filter(|key| merged.is_none() || is_merged(key)) {
            Some(key) => keys.push(key),
            None => residual.push(conjunct.clone()),
        }
    }
    keys.sort_by_key(rank);
    Some(EquiJoin::new(join.kind.clone(), keys, residual))
}

/// The conjunct as a key to hash or merge on, if it equates something of each input.
fn equi_key(conjunct: &Expr, left: &ColumnSet, right: &ColumnSet) -> Option<JoinKey> {
    let ExprKind::Compare(op @ (CompareOp::Eq | CompareOp::NotDistinct), a, b) = conjunct.kind()
    else {
        return None;
    };
    let sides = |expr: &Expr| (expr.columns().intersects(left), expr.columns().intersects(right));
    let (a, b) = match (sides(a), sides(b)) {
        _ if conjunct.is_volatile() => return None,
        ((true, false), (false, true)) => (a, b),
        ((false, true), (true, false)) => (b, a),
        _ => return None,
    };
    Some(JoinKey::new(a.clone(), b.clone(), *op == CompareOp::NotDistinct))
}

fn direct(op: &Op) -> Option<PhysicalOp> {
    Some(match op.clone() {
        Op::Values(values) => PhysicalOp::Values(values),
        Op::Filter(conjuncts) => PhysicalOp::Filter(conjuncts),
        Op::Project(project) => PhysicalOp::Project(project),
        Op::Apply(join) => PhysicalOp::Apply(join),
        Op::Window(window) => PhysicalOp::Window(window),
        Op::Limit(limit) => PhysicalOp::Limit(limit),
        Op::SetOp(set) => PhysicalOp::SetOp(set),
        Op::With(with) => PhysicalOp::With(with),
        Op::CteScan(scan) => PhysicalOp::CteScan(scan),
        Op::Recursive(recursive) => PhysicalOp::Recursive(recursive),
        Op::FunctionScan(scan) => PhysicalOp::FunctionScan(scan),
        Op::Lock(lock) => PhysicalOp::Lock(lock),
        Op::Write(write) => PhysicalOp::Write(write),
        _ => return None,
    })
}
