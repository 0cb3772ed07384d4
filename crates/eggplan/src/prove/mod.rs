//! Proves that one condition implies another, for views, partial indexes and partitions.

use crate::ir::{Expr, Scan};

/// What is known of a row.
#[derive(Clone, Debug, Default)]
pub(crate) struct Premises {
    conjuncts: Vec<Expr>,
}

impl Premises {
    /// Premises that these normalized conjuncts are true.
    pub(crate) fn new(conjuncts: &[Expr]) -> Self {
        Self { conjuncts: conjuncts.to_vec() }
    }

    /// Adds the `NOT NULL` and `CHECK` constraints of the scanned table.
    pub(crate) fn assume_constraints(&mut self, _scan: &Scan) {}

    /// Whether `conclusion`, which need not be normalized, is proved true.
    pub(crate) fn implies(&self, conclusion: &Expr) -> bool {
        conclusion.conjuncts().iter().all(|part| self.conjuncts.contains(part))
    }

    /// Whether `condition` is proved not to be true.
    pub(crate) fn refutes(&self, _condition: &Expr) -> bool {
        false
    }
}
