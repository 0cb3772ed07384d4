//! Folds a long run of filters and projections from the bottom up.
//!
//! ```text
//! before: Project[c: b + 1](Filter[b > 2](Project[b: a + 1](Filter[a > 1](input))))
//! after:  Project[c: a + 1 + 1](Filter[a > 1, a + 1 > 2](input))
//! ```
//!
//! The normalizer gets there too, but it carries each conjunct down through each projection, which
//! takes quadratic time on a chain of common table expressions. A volatile expression ends a
//! run, and so does a computed column that can fail.

use super::definitions::Definitions;
use super::guards::Survey;
use crate::ir::{ColumnId, ColumnSet, Expr, Op, Rel, with_stack};

/// `rel` with its runs folded, but for those in the body of a `With`.
pub(super) fn fold(rel: &Rel, survey: &Survey) -> Rel {
    with_stack(|| Folded::of(rel, survey).finish())
}

/// A projection over a filter over `input`.
struct Folded {
    input: Rel,
    conjuncts: Vec<Expr>,
    keep: ColumnSet,
    /// In order of id.
    computed: Vec<(ColumnId, Expr)>,
}

impl Folded {
    fn over(input: Rel) -> Self {
        Self { keep: input.columns().clone(), input, conjuncts: Vec::new(), computed: Vec::new() }
    }

    fn of(rel: &Rel, survey: &Survey) -> Self {
        let mut may_move = true;
        rel.op().for_each_expr(|expr| {
            // Conjuncts that visibly can fail keep their order within a filter.
            let is_in_order = matches!(rel.op(), Op::Filter(_)) || !expr.can_fail();
            may_move &=
                is_in_order && !expr.is_volatile() && !expr.columns().intersects(&survey.fallible);
        });
        match rel.parts() {
            (Op::Filter(conjuncts), [input]) if may_move => {
                with_stack(|| Self::of(input, survey)).filter(conjuncts)
            }
            (Op::Project(project), [input]) if may_move => {
                with_stack(|| Self::of(input, survey)).project(&project.keep, &project.computed)
            }
            (Op::With(_), [definition, body]) => {
                Self::over(rel.with_inputs([fold(definition, survey), body.clone()]))
            }
            _ => Self::over(rel.map_inputs(|input| fold(input, survey))),
        }
    }

    fn filter(mut self, conjuncts: &[Expr]) -> Self {
        let definitions = Definitions::new(&self.computed);
        if !conjuncts.iter().all(|conjunct| definitions.can_expand(conjunct)) {
            return Self::over(self.finish()).filter(conjuncts);
        }
        self.conjuncts.extend(conjuncts.iter().map(|conjunct| definitions.expand(conjunct)));
        self
    }

    fn project(self, keep: &ColumnSet, computed: &[(ColumnId, Expr)]) -> Self {
        let definitions = Definitions::new(&self.computed);
        if !definitions.can_merge(keep, computed) {
            return Self::over(self.finish()).project(keep, computed);
        }
        let mut computed = definitions.merge(keep, computed);
        computed.sort_unstable_by_key(|(column, _)| *column);
        Self { keep: keep & &self.keep, computed, ..self }
    }

    fn finish(self) -> Rel {
        self.input.filter(self.conjuncts).project(self.keep, self.computed)
    }
}
