//! What a condition proves about the rows that satisfy it.

use super::Facts;
use crate::{ColumnId, ColumnSet, CompareOp, DataType, Expr, ExprKind};

/// The most expression nodes to visit in search of the NULLs that one conjunct rejects.
const MAX_NULL_SEARCH: usize = 1 << 16;

impl Facts {
    /// Whether values of the two types compare with each other as they do among themselves, so that
    /// their equality is transitive. Not so for a `timestamp` and a `timestamptz`.
    #[doc(hidden)]
    pub fn compare_alike(a: &DataType, b: &DataType) -> bool {
        (a == b && !a.is_opaque()) || (a.is_exact_number() && b.is_exact_number())
    }

    /// Adds what follows about `own` columns from the conjuncts being true.
    pub(super) fn assume(&mut self, conjuncts: &[Expr], own: &ColumnSet) {
        for conjunct in conjuncts {
            self.assume_not_null(conjunct, own);
            if let Some((column, _)) = fixed_column(conjunct, own) {
                self.constant.insert(column);
            } else if let ExprKind::Compare(CompareOp::Eq | CompareOp::NotDistinct, a, b) =
                conjunct.kind()
                && Facts::compare_alike(a.data_type(), b.data_type())
                && let (Some(a), Some(b)) = (a.as_column(), b.as_column())
                && conjunct.columns().is_subset(own)
            {
                self.dependencies.add_equality(a, b);
            }
        }
    }

    pub(super) fn assume_not_null(&mut self, conjunct: &Expr, own: &ColumnSet) {
        let affordable = MAX_NULL_SEARCH / conjunct.size() + 1;
        for column in conjunct.columns().iter().take(affordable) {
            if own.contains(column)
                && !self.not_null.contains(column)
                && conjunct.rejects_nulls(&ColumnSet::of(column))
            {
                self.not_null.insert(column);
            }
        }
    }
}

/// The one of `own` columns to which the conjunct leaves one value, given all columns from
/// elsewhere, and whether that value is sure not to be NULL.
pub(super) fn fixed_column(conjunct: &Expr, own: &ColumnSet) -> Option<(ColumnId, bool)> {
    let column = |expr: &Expr| expr.as_column().filter(|column| own.contains(*column));
    let fixed_by = |expr: &Expr, value: &Expr| {
        let is_fixed = !value.is_volatile() && !value.columns().intersects(own);
        column(expr).filter(|_| is_fixed && !may_convert(expr, value))
    };
    match conjunct.kind() {
        ExprKind::Compare(op @ (CompareOp::Eq | CompareOp::NotDistinct), a, b) => {
            Some((fixed_by(a, b).or_else(|| fixed_by(b, a))?, op.is_strict()))
        }
        ExprKind::IsNull(operand) => Some((column(operand)?, false)),
        ExprKind::Not(operand) => Some((column(operand)?, true)),
        _ => Some((column(conjunct)?, true)),
    }
}

/// Whether the engine may convert `value` to compare it, so that two values that differ, such as
/// `'1'` and `'1.0'`, both equal `other`.
fn may_convert(value: &Expr, other: &Expr) -> bool {
    let (own, theirs) = (value.data_type(), other.data_type());
    let keeps_values_apart = match theirs {
        DataType::Unknown => true,
        DataType::Other(_) => own.is_integer(),
        _ if own.is_text() => theirs.is_text() && theirs.equal_means_identical(),
        _ => other.as_literal().is_some(),
    };
    !keeps_values_apart && !Facts::compare_alike(own, theirs)
}

/// Whether the expression agrees in rows that agree in its columns. Text made from `1.0` and from
/// `1.00` does not.
pub(super) fn follows_from_its_columns(expr: &Expr) -> bool {
    let mut tells_apart =
        |part: &Expr| part.as_column().is_some() && !part.data_type().equal_means_identical();
    let is_plain_equality = expr.as_column_equality().is_some()
        && matches!(expr.kind(), ExprKind::Compare(_, a, b)
            if Facts::compare_alike(a.data_type(), b.data_type()));
    !expr.is_volatile() && (is_plain_equality || !expr.contains(&mut tells_apart))
}
