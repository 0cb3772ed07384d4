//! A tree of inner joins, taken apart for the rules that move an operator past some of them.

use crate::ir::{ColumnSet, Expr, Join, JoinKind, Op, Rel};

/// The most inputs that are taken apart. The rules' work is quadratic in them.
const MAX_INPUTS: usize = 32;

/// The product of some inputs, filtered by conjuncts that may be evaluated on any of its rows.
#[derive(Clone)]
pub(super) struct InnerJoins {
    pub inputs: Vec<Rel>,
    pub conjuncts: Vec<Expr>,
}

impl InnerJoins {
    /// The inner joins at the top of `rel`, if there are any.
    pub(super) fn of(rel: &Rel) -> Option<Self> {
        movable(rel)?;
        let mut joins = Self { inputs: Vec::new(), conjuncts: Vec::new() };
        let mut pending = vec![rel];
        while let Some(rel) = pending.pop() {
            match movable(rel) {
                Some(join) => {
                    joins.conjuncts.extend_from_slice(&join.on);
                    pending.extend(rel.inputs().iter().rev());
                }
                None => joins.inputs.push(rel.clone()),
            }
            if joins.inputs.len() + pending.len() > MAX_INPUTS {
                return None;
            }
        }
        Some(joins)
    }

    /// The conjuncts that read `input`.
    pub(super) fn conjuncts_on<'a>(&'a self, input: &'a Rel) -> impl Iterator<Item = &'a Expr> {
        self.conjuncts.iter().filter(|conjunct| conjunct.columns().intersects(input.columns()))
    }

    /// The columns that the conjuncts read.
    pub(super) fn reads(&self) -> ColumnSet {
        self.conjuncts.iter().flat_map(|conjunct| conjunct.columns().iter()).collect()
    }

    /// Moves an input, and the conjuncts that read it, to `later`.
    pub(super) fn defer(&mut self, position: usize, later: &mut Self) {
        let input = self.inputs.remove(position);
        let reads_it = |conjunct: &mut Expr| conjunct.columns().intersects(input.columns());
        later.conjuncts.extend(self.conjuncts.extract_if(.., reads_it));
        later.inputs.insert(0, input);
    }

    /// No inputs, for [`defer`](Self::defer) to fill.
    pub(super) fn none() -> Self {
        Self { inputs: Vec::new(), conjuncts: Vec::new() }
    }

    /// The joins as a plan.
    pub(super) fn build(mut self) -> Option<Rel> {
        let first = (!self.inputs.is_empty()).then(|| self.inputs.remove(0))?;
        Some(self.join_to(first))
    }

    /// Joins the inputs to `rel`, each after one that a conjunct links it to if there is one.
    pub(super) fn join_to(mut self, mut rel: Rel) -> Rel {
        while !self.inputs.is_empty() {
            let is_linked =
                |input| self.conjuncts_on(input).any(|on| on.columns().intersects(rel.columns()));
            let next = self.inputs.remove(self.inputs.iter().position(is_linked).unwrap_or(0));
            let inputs = &self.inputs;
            let is_ready = |on: &mut Expr| {
                !inputs.iter().any(|input| on.columns().intersects(input.columns()))
            };
            rel =
                rel.join(JoinKind::Inner, next, self.conjuncts.extract_if(.., is_ready).collect());
        }
        rel.filter(self.conjuncts)
    }
}

fn movable(rel: &Rel) -> Option<&Join> {
    let Op::Join(join) = rel.op() else { return None };
    let is_fixed = |conjunct: &Expr| conjunct.can_fail() || conjunct.is_volatile();
    (join.kind == JoinKind::Inner && !join.on.iter().any(is_fixed)).then_some(join)
}
