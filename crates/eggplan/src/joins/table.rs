//! The cheapest known plan for each set of leaves. Every way of enumerating fills the same table.

use foldhash::HashMap;

use super::graph::Graph;
use super::prices::{Link, Operand, Prices};
use super::set::Set;
use crate::cost::Size;

/// A plan's place in its table. The leaves come first, in their own order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct PlanId(u32);

impl PlanId {
    pub(super) fn leaf(leaf: usize) -> Self {
        Self(leaf as u32)
    }

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy)]
pub(super) struct Plan<const N: usize> {
    pub(super) leaves: Set<N>,
    neighbors: Set<N>,
    equated: Set<N>,
    /// It may be a fraction of one.
    pub(super) rows: f64,
    width: f64,
    /// How many conjuncts its joins have together, which is the same in any order.
    conditions: usize,
    /// The selectivity of all those that are no equalities.
    residual: f64,
    pub(super) cost: f64,
    /// The left and right input, unless it is a leaf.
    pub(super) inputs: Option<[PlanId; 2]>,
}

impl<const N: usize> Plan<N> {
    fn operand(&self) -> Operand<N> {
        Operand { leaves: self.leaves, size: self.size(), cost: self.cost }
    }

    fn size(&self) -> Size {
        Size::new(self.rows.max(1.0), self.width)
    }
}

pub(super) struct Table<'g, const N: usize> {
    pub(super) graph: &'g Graph<N>,
    prices: &'g Prices<'g, N>,
    plans: Vec<Plan<N>>,
    ids: HashMap<Set<N>, PlanId>,
    /// The rows of some sets, as the embedder gives them.
    given_rows: &'g [(Set<N>, f64)],
    all: Set<N>,
    /// Each way found to do the last join, with its cost.
    pub(super) last_joins: Vec<(f64, [PlanId; 2])>,
}

impl<'g, const N: usize> Table<'g, N> {
    pub(super) fn new(
        graph: &'g Graph<N>,
        prices: &'g Prices<'g, N>,
        given_rows: &'g [(Set<N>, f64)],
    ) -> Self {
        let leaves = graph.vertices.iter().zip(&prices.leaves).enumerate();
        let plans: Vec<_> = leaves
            .map(|(at, (vertex, price))| Plan {
                leaves: Set::of(at),
                neighbors: vertex.neighbors,
                equated: vertex.equated,
                rows: vertex.rows,
                width: price.width,
                conditions: 0,
                residual: 1.0,
                cost: price.cost,
                inputs: None,
            })
            .collect();
        let ids = HashMap::default();
        Self { graph, prices, plans, ids, given_rows, all: graph.all(), last_joins: Vec::new() }
    }

    pub(super) fn reserve(&mut self, sets: usize) {
        self.plans.reserve(sets);
        self.ids.reserve(sets);
    }

    pub(super) fn len(&self) -> usize {
        self.plans.len()
    }

    pub(super) fn plans(&self) -> &[Plan<N>] {
        &self.plans
    }

    pub(super) fn leaves(&self) -> impl Iterator<Item = PlanId> + use<N> {
        (0..self.graph.len()).map(PlanId::leaf)
    }

    pub(super) fn plan(&self, id: PlanId) -> &Plan<N> {
        &self.plans[id.index()]
    }

    pub(super) fn find(&self, leaves: Set<N>) -> Option<PlanId> {
        let first = leaves.first()?;
        if leaves == Set::of(first) {
            Some(PlanId::leaf(first))
        } else {
            self.ids.get(&leaves).copied()
        }
    }

    /// The two plans as left and right input, if they may be joined.
    pub(super) fn orient(&self, a: PlanId, b: PlanId) -> Option<[PlanId; 2]> {
        let (x, y) = (self.plan(a), self.plan(b));
        if !x.neighbors.intersects(y.leaves) {
            return None;
        }
        let attaches = |left, right| self.graph.may_attach(left, right);
        match (self.graph.pending(x.leaves), self.graph.pending(y.leaves)) {
            (None, None) => Some([a, b]),
            (_, Some(join)) if attaches(x.leaves, join) => Some([a, b]),
            (Some(join), _) if attaches(y.leaves, join) => Some([b, a]),
            _ => None,
        }
    }

    pub(super) fn rows_if_joined(&self, a: PlanId, b: PlanId) -> Option<f64> {
        let [left, right] = self.orient(a, b)?.map(|id| self.plan(id));
        Some(self.rows(left, right))
    }

    fn rows(&self, left: &Plan<N>, right: &Plan<N>) -> f64 {
        match self.given_rows.iter().find(|(leaves, _)| *leaves == left.leaves | right.leaves) {
            Some((_, rows)) => *rows,
            None => self.graph.rows((left.leaves, left.rows), (right.leaves, right.rows)),
        }
    }

    /// Considers joining two disjoint plans, and gives the plan for their leaves if they may be.
    pub(super) fn join(&mut self, a: PlanId, b: PlanId) -> Option<PlanId> {
        let mut inputs = self.orient(a, b)?;
        let leaves = self.plan(a).leaves | self.plan(b).leaves;
        let id = match self.ids.get(&leaves) {
            Some(&id) => id,
            None => self.add(inputs),
        };
        let ([left, right], known) = (inputs.map(|id| self.plan(id)), self.plan(id));
        let is_last = leaves == self.all;
        // A lookup may save the cost of one leaf, but never that of both inputs.
        let floor = |plan: &Plan<N>| if plan.inputs.is_some() { plan.cost } else { 0.0 };
        if floor(left) + floor(right) > known.cost && !is_last {
            return Some(id);
        }
        let kind = self.graph.pending(right.leaves).map(|attached| &attached.join.kind);
        let link = Link {
            conditions: known.conditions.saturating_sub(left.conditions + right.conditions),
            is_equated: left.equated.intersects(right.leaves),
            residual: known.residual / (left.residual * right.residual),
        };
        let (cost, swap) =
            self.prices.join(kind, link, left.operand(), right.operand(), known.size());
        if swap {
            inputs.reverse();
        }
        if cost < known.cost {
            let known = &mut self.plans[id.index()];
            (known.cost, known.inputs) = (cost, Some(inputs));
        }
        if is_last {
            self.last_joins.push((cost, inputs));
        }
        Some(id)
    }

    fn add(&mut self, inputs: [PlanId; 2]) -> PlanId {
        let [left, right] = inputs.map(|id| self.plan(id));
        let has_right =
            self.graph.pending(right.leaves).is_none_or(|a| a.join.kind.outputs_right());
        let plan = Plan {
            leaves: left.leaves | right.leaves,
            neighbors: left.neighbors | right.neighbors,
            equated: left.equated | right.equated,
            rows: self.rows(left, right),
            width: left.width + if has_right { right.width } else { 0.0 },
            conditions: left.conditions
                + right.conditions
                + self.graph.conditions(left.leaves, right.leaves),
            residual: left.residual
                * right.residual
                * self.graph.residual(left.leaves, right.leaves),
            cost: f64::INFINITY,
            inputs: Some(inputs),
        };
        let id = PlanId(self.plans.len() as u32);
        self.ids.insert(plan.leaves, id);
        self.plans.push(plan);
        id
    }
}
