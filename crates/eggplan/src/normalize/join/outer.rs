//! An outer join need not pad rows that a condition above it drops.

use super::Joining;
use crate::ir::{ColumnSet, Expr, JoinKind, Op, Rel};
use crate::normalize::scalar::{Simplifier, is_literal, tests_for_null};
use crate::normalize::with_columns_of;

impl Joining {
    /// Stops padding the side whose NULLs the filter above rejects.
    pub(super) fn drop_padding(&mut self) {
        if let Some((kind, swap)) = unpadded(&self.kind, [&self.left, &self.right], &self.above) {
            self.kind = kind;
            if swap {
                std::mem::swap(&mut self.left, &mut self.right);
            }
        }
    }

    /// Does the same for the outer joins in the inputs, by the conjuncts that cannot sink to them.
    pub(super) fn drop_padding_below(&mut self, padded: &ColumnSet) -> bool {
        if padded.is_empty() || self.kind == JoinKind::Full {
            return false;
        }
        let reduce = |input: &mut Rel, conjuncts: &[Expr]| {
            let suspects = &with_columns_of(&ColumnSet::new(), conjuncts) & padded;
            let simpler = without_padding(input, conjuncts, &suspects);
            !std::mem::replace(input, simpler).ptr_eq(input)
        };
        let filters_left = matches!(self.kind, JoinKind::Inner | JoinKind::Semi);
        reduce(&mut self.left, &self.above)
            || (filters_left && reduce(&mut self.left, &self.on))
            || reduce(&mut self.right, &self.on)
    }
}

/// The kind that is left of an outer join under `conjuncts`, and whether its inputs swap.
fn unpadded(kind: &JoinKind, inputs: [&Rel; 2], conjuncts: &[Expr]) -> Option<(JoinKind, bool)> {
    if !matches!(kind, JoinKind::Left | JoinKind::Full) {
        return None;
    }
    let [needs_left, needs_right] = inputs.map(|input| {
        let columns = input.columns();
        conjuncts
            .iter()
            .any(|part| part.columns().intersects(columns) && rejects_nulls(part, columns))
    });
    match (kind, needs_left, needs_right) {
        (JoinKind::Left, _, true) | (_, true, true) => Some((JoinKind::Inner, false)),
        (JoinKind::Full, true, false) => Some((JoinKind::Left, false)),
        (JoinKind::Full, false, true) => Some((JoinKind::Left, true)),
        _ => None,
    }
}

/// Also sees through a default, as in `coalesce(count, 0) > 0`.
fn rejects_nulls(conjunct: &Expr, columns: &ColumnSet) -> bool {
    let mut as_null = |part: &Expr| {
        part.as_column().filter(|column| columns.contains(*column))?;
        Some(Expr::null(part.data_type().clone()))
    };
    conjunct.rejects_nulls(columns)
        || (tests_for_null(conjunct)
            && is_literal(&Simplifier::PLAIN.condition(&conjunct.replace(&mut as_null)), false))
}

/// `rel`, less some padded rows that `conjuncts` reject. Only the sources of `suspects` are visited.
fn without_padding(rel: &Rel, conjuncts: &[Expr], suspects: &ColumnSet) -> Rel {
    let descend = |input: &Rel| without_padding(input, conjuncts, suspects);
    match rel.parts() {
        _ if !rel.columns().intersects(suspects) => rel.clone(),
        (Op::Filter(_) | Op::Project(_), _) => rel.map_inputs(descend),
        (Op::Aggregate(aggregate), _) if aggregate.sets.is_empty() => rel.map_inputs(descend),
        (Op::Join(join), [left, right]) => match unpadded(&join.kind, [left, right], conjuncts) {
            Some((kind, false)) => left.clone().join(kind, right.clone(), join.on.clone()),
            Some((kind, true)) => right.clone().join(kind, left.clone(), join.on.clone()),
            None if join.kind == JoinKind::Full => rel.clone(),
            None => rel.map_inputs(|input| {
                let passes = join.kind == JoinKind::Inner || input.ptr_eq(left);
                if passes { descend(input) } else { input.clone() }
            }),
        },
        _ => rel.clone(),
    }
}
