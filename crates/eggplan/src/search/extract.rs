//! Turns winners into physical operators.

use super::access::{Access, Read};
use super::contest::{Candidate, How};
use super::join::equi_key;
use super::{Search, Solved, SolvedId};
use crate::explain::MemoReport;
use crate::ir::{
    Distribution, EquiJoin, Exchange, Extension, IndexScan, Join, JoinKey, Limit, Name, Op,
    PhysicalOp, PlanNode, SkipScan, SortKey, TableScan, with_stack,
};
use crate::memo::MemberId;

/// The outcome of a search.
pub(crate) struct Found {
    pub(crate) root: PlanNode,
    pub(crate) rules: Vec<Name>,
    pub(crate) stand_ins: Vec<StandIn>,
    pub(crate) report: Option<MemoReport>,
}

/// A physical operator of the embedder's own, and the logical one that it runs, if any.
pub(crate) type StandIn = (Extension, Option<Op>);

/// What is gathered while a plan is built.
#[derive(Default)]
pub(super) struct Provenance {
    pub(super) rules: Vec<usize>,
    stand_ins: Vec<StandIn>,
}

impl Search<'_, '_> {
    pub(super) fn extract(&mut self, top: SolvedId) -> Option<Found> {
        let mut provenance = Provenance::default();
        let root = self.winning_plan(top, &mut provenance)?;
        let report = self.session.options.keep_memo.then(|| self.report(top));
        let rules = self.rule_names(&provenance);
        Some(Found { root, rules, stand_ins: provenance.stand_ins, report })
    }

    pub(super) fn rule_names(&self, provenance: &Provenance) -> Vec<Name> {
        let rules = itertools::Itertools::unique(provenance.rules.iter());
        rules.map(|&rule| self.session.optimizer.rules.name(rule).clone()).collect()
    }

    pub(super) fn winning_plan(
        &self,
        id: SolvedId,
        provenance: &mut Provenance,
    ) -> Option<PlanNode> {
        let solved = &self.solved[id.0];
        with_stack(|| self.plan(solved, solved.best.as_ref()?, provenance))
    }

    pub(super) fn plan(
        &self,
        solved: &Solved,
        candidate: &Candidate,
        provenance: &mut Provenance,
    ) -> Option<PlanNode> {
        let rel = self.memo.rel(candidate.member);
        let rows = self.classes[solved.class.index()].size?.rows;
        let order = || solved.goal.order.to_vec();
        if !candidate.how.is_enforcer() {
            provenance.rules.extend(self.memo.rules(candidate.member));
        }
        let inputs = candidate.inputs.iter().map(|&input| self.winning_plan(input, provenance));
        let mut inputs: Vec<PlanNode> = inputs.collect::<Option<_>>()?;
        let op = match (&candidate.how, rel.op()) {
            (How::Read(read), _) => {
                let mut top = self.read(candidate.member, read, rows, &candidate.place)?;
                top.order = order();
                return Some(top);
            }
            (How::SkipScan(member, read), Op::Aggregate(aggregate)) => {
                provenance.rules.extend(self.memo.rules(*member));
                let rows = index_scan(&Access::of(self.memo.rel(*member))?, read)?;
                PhysicalOp::SkipScan(SkipScan::new(rows, aggregate.clone()))
            }
            (How::HashJoin(side), Op::Join(join)) => {
                PhysicalOp::HashJoin(equi_join(join, &inputs, None)?, *side)
            }
            (How::MergeJoin(order), Op::Join(join)) => {
                PhysicalOp::MergeJoin(equi_join(join, &inputs, Some(order))?)
            }
            (How::NestedLoopJoin, Op::Join(join)) => PhysicalOp::NestedLoopJoin(join.clone()),
            (How::IndexLookupJoin(lookup), Op::Join(join)) => {
                provenance.rules.extend(self.memo.rules(lookup.member));
                let access = Access::of(self.memo.rel(lookup.member))?;
                let place = self.stored_place(&access, self.memo.rel(lookup.member).columns());
                inputs.push(self.read(lookup.member, &lookup.read, lookup.rows, &place)?);
                PhysicalOp::IndexLookupJoin(Join::new(join.kind.clone(), lookup.on.clone()))
            }
            (How::HashAggregate, Op::Aggregate(it)) => PhysicalOp::HashAggregate(it.clone()),
            (How::StreamAggregate, Op::Aggregate(it)) => PhysicalOp::StreamAggregate(it.clone()),
            (How::TopN, Op::Limit(limit)) => PhysicalOp::TopN(limit.clone()),
            (How::ShardedLimit { top_n }, Op::Limit(limit)) => {
                inputs = vec![self.merged_shards(inputs.pop()?, limit, *top_n, candidate.cost)?];
                PhysicalOp::Limit(limit.clone())
            }
            (How::Own(own), op) => {
                provenance.stand_ins.push((own.operator.clone(), Some(op.clone())));
                PhysicalOp::Extension(own.operator.clone())
            }
            (How::Sort, _) => PhysicalOp::Sort(order()),
            (How::Exchange, _) => {
                PhysicalOp::Exchange(Exchange::new(candidate.place.clone(), order()))
            }
            (How::Remote(source), _) => PhysicalOp::Remote(self.sources[*source].0.clone()),
            (How::Property(position), _) => {
                let enforcer =
                    self.session.optimizer.properties[*position].enforcer_over(rel.columns());
                provenance.stand_ins.push((enforcer.clone(), None));
                PhysicalOp::Extension(enforcer)
            }
            (_, op) => direct(op)?,
        };
        let mut node = PlanNode::new(op, inputs, rel.columns().clone());
        (node.rows, node.cost) = (rows, candidate.cost);
        (node.order, node.distribution) = (order(), candidate.place.clone());
        Some(node)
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
        let scan = index_scan(&access, read).map(PhysicalOp::IndexScan).unwrap_or_else(|| {
            let mut scan = TableScan::new(access.scan.reading(read.columns.clone()));
            (scan.backward, scan.partitions) = (read.direction.backward, partitions(read));
            scan.sort = read.direction.sort.clone();
            PhysicalOp::TableScan(scan)
        });
        let is_spread = matches!(place, Distribution::Hashed(_) | Distribution::Scattered);
        let workers = if is_spread { self.session.optimizer.engine.workers.into() } else { 1.0 };
        let node = |op, inputs, columns, rows, cost: f64| {
            let mut node = PlanNode::new(op, inputs, columns);
            (node.rows, node.cost, node.distribution) = (rows, cost / workers, place.clone());
            node
        };
        let [scanning, filtering, projecting] = read.costs;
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
        let rows = input.rows.min(end as f64 * f64::from(self.session.optimizer.engine.workers));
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

fn partitions(read: &Read) -> Option<Vec<usize>> {
    read.direction.partitions.as_ref().or(read.path.partitions.as_ref()).cloned()
}

fn index_scan(access: &Access<'_>, read: &Read) -> Option<IndexScan> {
    let index = read.path.index.clone()?;
    let mut scan = IndexScan::new(access.scan.reading(read.columns.clone()), index);
    (scan.seek, scan.enforced) = (read.path.seek.clone(), read.path.enforced.clone());
    (scan.backward, scan.covering) = (read.direction.backward, read.covering);
    scan.partitions = partitions(read);
    Some(scan)
}

/// Splits a join's conjuncts. A merge has one key for each column of its `order`, and no other.
fn equi_join(join: &Join, inputs: &[PlanNode], order: Option<&[SortKey]>) -> Option<EquiJoin> {
    let [left, right] = inputs else { return None };
    let (mut keys, mut residual) = (Vec::<JoinKey>::new(), Vec::new());
    for conjunct in &join.on {
        let key = equi_key(conjunct, &left.columns, &right.columns)
            .map(|(a, b, nulls_match)| JoinKey::new(a.clone(), b.clone(), nulls_match));
        let can_merge = |key: &JoinKey| {
            key.as_columns().is_some() && keys.iter().all(|earlier| earlier.left != key.left)
        };
        match key.filter(|key| order.is_none() || can_merge(key)) {
            Some(key) => keys.push(key),
            None => residual.push(conjunct.clone()),
        }
    }
    if let Some(order) = order {
        keys.sort_by_key(|key| order.iter().position(|it| Some(it.column) == key.left.as_column()));
    }
    Some(EquiJoin::new(join.kind.clone(), keys, residual))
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
        _ => return None,
    })
}
