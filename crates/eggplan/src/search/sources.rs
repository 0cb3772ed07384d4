//! Keeping from a remote source what it refuses, and looking rows up in one.

use super::access::{Access, IndexLookup, Read};
use super::goal::Goal;
use super::task::{Algorithm, Task};
use super::{GroupId, Search};
use crate::cost::Size;
use crate::ir::{Expr, Name, Op, PhysicalOp, PlanNode, SortKey};
use crate::memo::MemberId;
use crate::{Method, Source};

impl<'s> Search<'s> {
    /// What a proposal costs beyond its own price, unless it asks a source for what that refuses.
    pub(super) fn cost_at_source(
        &mut self,
        task: &Task<'_>,
        algorithm: &Algorithm,
        inputs: &[(GroupId, Goal)],
    ) -> Option<f64> {
        let position = match (algorithm, inputs) {
            (Algorithm::Remote(position), _) => Some(*position),
            (Algorithm::IndexLookupJoin(lookup), [(left, _)]) if task.goal.source.is_none() => {
                let (probe, _) = task.streamed(self.size(*left));
                return Some(probe.rows * self.transfer_of(lookup));
            }
            _ => task.goal.source,
        };
        let source = position.and_then(|it| self.env.engine.source(&self.sources[it].0));
        source.is_none_or(|source| self.accepts(source, task, algorithm)).then_some(0.0)
    }

    fn accepts(&self, source: &Source, task: &Task<'_>, algorithm: &Algorithm) -> bool {
        let accepts_order = |order: &[SortKey]| {
            let type_of = |key: &SortKey| self.session.columns.get(key.column).data_type;
            order.iter().all(|key| source.accepts_order(type_of(key), key.direction))
        };
        let accepts_read = match algorithm {
            _ if algorithm.is_enforcer() => return accepts_order(&task.goal.order),
            Algorithm::Read(read) => self.accepts_read(source, task.member, read),
            Algorithm::SkipScan(member, read) => self.accepts_read(source, *member, read),
            Algorithm::IndexLookupJoin(it) => self.accepts_read(source, it.member, &it.read),
            _ => true,
        };
        accepts_read
            && match (task.split, self.memo.rel(task.member).op()) {
                (Some(split), _) => {
                    let (join, filters, _) = self.kept.regions.operators(split);
                    join.exprs().chain(filters.iter().flatten()).all(|it| source.accepts(it))
                }
                (None, op @ Op::Limit(it)) => source.accepts_op(op) && accepts_order(&it.order),
                (None, op @ Op::Window(it)) => source.accepts_op(op) && accepts_order(&it.order),
                (None, op) => source.accepts_op(op),
            }
    }

    fn accepts_read(&self, source: &Source, member: MemberId, read: &Read) -> bool {
        Access::of(self.memo.rel(member)).is_some_and(|access| {
            let computed = access.project.iter().flat_map(|it| &it.computed).map(|(_, expr)| expr);
            accepts_search(source, &read.operator(&access))
                && read.path.residual.iter().chain(computed).all(|it| source.accepts(it))
        })
    }

    /// The source that holds a table.
    pub(super) fn source_of<'r>(&self, access: &Access<'r>) -> Option<(&'r Name, &'s Source)> {
        let name = access.scan.table.source.as_ref()?;
        Some((name, self.env.engine.source(name)?))
    }

    /// Whether the engine can run `lookup` by asking the source of its table.
    pub(super) fn looks_up_remotely(&self, goal: &Goal, lookup: &IndexLookup) -> bool {
        let Some(access) = Access::of(self.memo.rel(lookup.member)) else { return false };
        let Some((_, source)) = self.source_of(&access) else { return false };
        let (search, here) = (lookup.read.operator(&access), goal.plain());
        let computes = access.project.is_some_and(|it| !it.computed.is_empty());
        goal.source.is_none()
            && source.has_lookups
            && source.has(Method::IndexScan)
            && matches!(search, PhysicalOp::IndexScan(_))
            && accepts_search(source, &search)
            && (!computes || self.allows(&here, Method::Project))
            && (self.allows(&here, Method::Filter)
                || split(source, &lookup.read.path.residual).1.is_empty())
    }

    /// The cost of fetching what one lookup finds, if a source has it.
    fn transfer_of(&mut self, lookup: &IndexLookup) -> f64 {
        let access = Access::of(self.memo.rel(lookup.member));
        let Some((name, source)) = access.and_then(|it| self.source_of(&it)) else { return 0.0 };
        let Read { path, columns, .. } = &lookup.read;
        let is_exact = split(source, &path.residual).1.is_empty();
        let rows = if is_exact { lookup.size.rows } else { path.rows };
        let width = self.session.estimator.width(columns, &self.session.columns);
        self.cost.transfer(name, Size::new(rows, width))
    }

    /// The right input of a lookup join that the engine runs, with the transfer from any source.
    pub(super) fn fetched(&mut self, mut read: PlanNode, lookup: &IndexLookup) -> PlanNode {
        let access = Access::of(self.memo.rel(lookup.member));
        if let Some((name, source)) = access.and_then(|it| self.source_of(&it)) {
            fetch(&mut read, name, source, self.transfer_of(lookup));
        }
        read
    }
}

/// Puts a `Remote` into `Project?(Filter?(IndexScan))`, above as much of the filter as may be sent.
fn fetch(node: &mut PlanNode, name: &Name, source: &Source, transfer: f64) {
    let over = |op, input: PlanNode, rows, cost| {
        let columns = input.columns.clone();
        let mut node = PlanNode::new(op, vec![input], columns);
        (node.rows, node.cost) = (rows, cost);
        node
    };
    let (mut sent, kept) = match (&node.op, &mut node.inputs[..]) {
        (PhysicalOp::Project(_), [input]) => {
            node.cost += transfer;
            return fetch(input, name, source, transfer);
        }
        (PhysicalOp::Filter(conjuncts), [scan]) => match split(source, conjuncts) {
            (sent, kept) if sent.is_empty() => (scan.clone(), kept),
            (sent, kept) => {
                let rows = if kept.is_empty() { node.rows } else { scan.rows };
                (over(PhysicalOp::Filter(sent), scan.clone(), rows, node.cost), kept)
            }
        },
        _ => (node.clone(), Vec::new()),
    };
    let (rows, cost) = (sent.rows, sent.cost + transfer);
    sent = over(PhysicalOp::Remote(name.clone()), sent, rows, cost);
    *node = match kept.is_empty() {
        true => sent,
        false => over(PhysicalOp::Filter(kept), sent, node.rows, node.cost + transfer),
    };
}

fn split(source: &Source, conjuncts: &[Expr]) -> (Vec<Expr>, Vec<Expr>) {
    match source.has(Method::Filter) {
        true => source.split(conjuncts, false),
        false => (Vec::new(), conjuncts.to_vec()),
    }
}

/// Whether the source has the conditions and orders by which `read` searches its indexes.
fn accepts_search(source: &Source, read: &PhysicalOp) -> bool {
    read.index_scans().all(|it| {
        let order = it.order.iter().map(|(key, _)| key);
        it.enforced.iter().chain(&it.seek.conditions).chain(order).all(|it| source.accepts(it))
    })
}
