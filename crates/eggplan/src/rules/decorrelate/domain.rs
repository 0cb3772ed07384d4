//! The distinct values of the outer columns.

use crate::RuleContext;
use crate::ir::{Aggregate, ColumnId, ColumnSet, Columns, JoinKind, Op, Rel};
use crate::rewriting::is_repeatable;

/// Each copy of an Apply is decorrelated in its turn, which doubles the work.
const MAX_COPIED_APPLIES: usize = 2;

/// A plan that gives each value of the outer columns once, and perhaps some more values.
pub(super) struct Domain(Rel);

impl Domain {
    /// The domain of `outer` in `left`. An `exact` one has no values that `left` lacks.
    pub(super) fn of(
        left: &Rel,
        outer: &ColumnSet,
        exact: bool,
        context: &mut RuleContext<'_, '_>,
    ) -> Option<Self> {
        let sources: Vec<_> =
            std::iter::successors(Some(left), |rel| supplier(rel, outer, exact)).collect();
        let allowed = applies(sources.last()?).min(MAX_COPIED_APPLIES);
        if applies(sources.last()?) > allowed {
            context.skip();
        }
        // Each source holds the next, so those that can be copied come last.
        let first = sources.partition_point(|source| {
            applies(source) > allowed
                || !is_repeatable(source)
                || context.normalizer().reads_recursion(source)
        });
        // Of sources with equally few rows, the last is the smallest plan.
        let rated = sources[first..].iter().rev().map(|&source| (context.rows(source), source));
        let (_, source) = rated.min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(Self(source.clone().aggregate(Aggregate::new(outer.clone(), Vec::new()))))
    }

    /// A copy under new ids, with its column for each outer one.
    pub(super) fn copy(&self, columns: &mut Columns) -> (Rel, Vec<ColumnId>) {
        let (copy, renaming) = self.0.duplicate(columns);
        (copy, self.0.columns().iter().map(|column| renaming.column(column)).collect())
    }
}

fn applies(rel: &Rel) -> usize {
    rel.walk().filter(|part| matches!(part.op(), Op::Apply(_))).count()
}

/// The input that has every value of `outer` that `rel` has, and if `exact` no other.
fn supplier<'a>(rel: &'a Rel, outer: &ColumnSet, exact: bool) -> Option<&'a Rel> {
    let (input, drops_values) = match rel.parts() {
        (Op::Project(_) | Op::Window(_), [input]) => (input, false),
        (Op::Aggregate(aggregate), [input]) if aggregate.sets.is_empty() => (input, false),
        (Op::Filter(_) | Op::Limit(_), [input]) => (input, true),
        (Op::Join(join) | Op::Apply(join), [left, right]) => match join.kind {
            JoinKind::Left | JoinKind::Single | JoinKind::Mark { .. } => (left, false),
            JoinKind::Semi | JoinKind::Anti => (left, true),
            JoinKind::Inner if outer.is_subset(left.columns()) => {
                (left, !join.on.is_empty() || right.facts().min_rows() == 0)
            }
            JoinKind::Inner if matches!(rel.op(), Op::Join(_)) => (right, true),
            _ => return None,
        },
        _ => return None,
    };
    (outer.is_subset(input.columns()) && !(exact && drops_values)).then_some(input)
}
