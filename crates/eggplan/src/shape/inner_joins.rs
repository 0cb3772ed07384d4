//! A tree of inner joins, taken apart for the rules that move an operator past some of them.

use super::Region;
use crate::ir::{ColumnSet, Expr, JoinKind, Op, Rel};

/// The product of some inputs, filtered by conjuncts that may be evaluated on any of its rows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InnerJoins {
    /// The inputs, in written order.
    pub inputs: Vec<Rel>,
    /// The conjuncts of all the joins.
    pub conjuncts: Vec<Expr>,
}

impl InnerJoins {
    /// The product of `inputs`, filtered by `conjuncts`.
    pub fn new(inputs: Vec<Rel>, conjuncts: Vec<Expr>) -> Self {
        Self { inputs, conjuncts }
    }

    /// The inner joins at the top of `rel`, if there are any.
    pub fn of(rel: &Rel) -> Option<Self> {
        is_free_inner_join(rel).then_some(())?;
        let region = Region::of(rel, is_free_inner_join);
        Some(Self {
            inputs: region.leaves.into_iter().map(|leaf| leaf.rel).collect(),
            conjuncts: region.conjuncts.into_iter().map(|conjunct| conjunct.expr).collect(),
        })
    }

    /// The conjuncts that read `input`.
    pub fn conjuncts_on<'a>(&'a self, input: &'a Rel) -> impl Iterator<Item = &'a Expr> {
        self.conjuncts.iter().filter(|conjunct| conjunct.columns().intersects(input.columns()))
    }

    /// The columns that the conjuncts read.
    pub fn reads(&self) -> ColumnSet {
        self.conjuncts.iter().flat_map(|conjunct| conjunct.columns().iter()).collect()
    }

    /// Moves an input, and the conjuncts that read it, to `later`.
    pub fn defer(&mut self, position: usize, later: &mut Self) {
        let input = self.inputs.remove(position);
        let reads_it = |conjunct: &mut Expr| conjunct.columns().intersects(input.columns());
        later.conjuncts.extend(self.conjuncts.extract_if(.., reads_it));
        later.inputs.insert(0, input);
    }

    /// The joins as a plan.
    pub fn build(mut self) -> Option<Rel> {
        let first = (!self.inputs.is_empty()).then(|| self.inputs.remove(0))?;
        Some(self.join_to(first))
    }

    /// Joins the inputs to `rel`, each after one that a conjunct links it to if there is one.
    pub fn join_to(mut self, mut rel: Rel) -> Rel {
        let mut waiting = self.inputs.iter().fold(ColumnSet::new(), |all, it| &all | it.columns());
        while !self.inputs.is_empty() {
            let mut linked = ColumnSet::new();
            self.conjuncts_on(&rel).for_each(|on| linked |= on.columns());
            let next = self.inputs.iter().position(|it| it.columns().intersects(&linked));
            let next = self.inputs.remove(next.unwrap_or(0));
            waiting = &waiting - next.columns();
            let on = self.conjuncts.extract_if(.., |on| !on.columns().intersects(&waiting));
            rel = rel.join(JoinKind::Inner, next, on.collect());
        }
        rel.filter(self.conjuncts)
    }
}

fn is_free_inner_join(rel: &Rel) -> bool {
    let is_fixed = |conjunct: &Expr| conjunct.can_fail() || conjunct.is_volatile();
    matches!(rel.op(), Op::Join(join) if join.kind == JoinKind::Inner && !join.on.iter().any(is_fixed))
}
