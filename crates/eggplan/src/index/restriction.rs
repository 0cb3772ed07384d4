//! What one conjunct says of an expression over a table.

use std::cmp::Ordering;

use crate::ir::{CompareOp, Expr, ExprKind, KeyMatch, Rel, Scan};

#[derive(Clone, Copy)]
pub(super) enum Restriction<'e> {
    OneOf(&'e [Expr]),
    InArray(&'e Expr),
    Null,
    NotNull,
    Bound(Bound<'e>),
}

/// `x > value` and its like.
#[derive(Clone, Copy)]
pub(super) struct Bound<'e> {
    /// How the values within it compare to `value`.
    pub(super) side: Ordering,
    pub(super) value: &'e Expr,
    pub(super) inclusive: bool,
}

/// A seek evaluates its values once, even if the table is empty.
pub(crate) fn is_known(value: &Expr, scan: &Scan) -> bool {
    !value.columns().intersects(&scan.columns) && !value.is_volatile() && !value.can_fail()
}

/// Whether the conjuncts allow only one value for an expression that `is_it` accepts.
pub(crate) fn is_fixed(conjuncts: &[Expr], scan: &Scan, is_it: impl Fn(&Expr) -> bool) -> bool {
    let mut all = conjuncts.iter().filter_map(|conjunct| Restriction::of(conjunct, scan));
    all.any(|(subject, allowed)| allowed.values() == Some(1) && is_it(subject))
}

/// Whether `expr` has a value in each of the `rows` of `scan` that satisfies the conjuncts.
pub(crate) fn is_never_null(expr: &Expr, rows: &Rel, conjuncts: &[Expr], scan: &Scan) -> bool {
    let mut all = conjuncts.iter().filter_map(|conjunct| Restriction::of(conjunct, scan));
    all.any(|(subject, allowed)| subject == expr && !matches!(allowed, Restriction::Null))
        || expr.is_never_null(rows.facts().not_null())
}

impl<'e> Restriction<'e> {
    /// The restricted expression, and its restriction to values that are known before the scan.
    pub(super) fn of(conjunct: &'e Expr, scan: &Scan) -> Option<(&'e Expr, Self)> {
        let is_known = |value| is_known(value, scan);
        let (subject, op, value) = match conjunct.kind() {
            ExprKind::Compare(op, subject, value) if is_known(value) => (subject, *op, value),
            ExprKind::Compare(op, value, subject) if is_known(value) => {
                (subject, op.flipped(), value)
            }
            ExprKind::InList(subject, items) if items.iter().all(is_known) => {
                return Some((subject, Self::OneOf(items)));
            }
            ExprKind::InArray(subject, array) if is_known(array) => {
                return Some((subject, Self::InArray(array)));
            }
            ExprKind::IsNull(subject) => return Some((subject, Self::Null)),
            ExprKind::Not(inner) => match inner.kind() {
                ExprKind::IsNull(subject) => return Some((subject, Self::NotNull)),
                _ => return None,
            },
            _ => return None,
        };
        let side = match op {
            CompareOp::Eq => return Some((subject, Self::OneOf(std::slice::from_ref(value)))),
            CompareOp::Gt | CompareOp::GtEq => Ordering::Greater,
            CompareOp::Lt | CompareOp::LtEq => Ordering::Less,
            _ => return None,
        };
        let inclusive = op.accepts(Ordering::Equal);
        Some((subject, Self::Bound(Bound { side, value, inclusive })))
    }

    /// How many values it allows, if it lists them.
    pub(super) fn values(&self) -> Option<usize> {
        match self {
            Self::OneOf(values) => Some(values.len()),
            Self::InArray(_) => Some(Expr::ASSUMED_ARRAY_LENGTH),
            Self::Null => Some(1),
            _ => None,
        }
    }

    /// The values that it lists, as a seek has them.
    pub(super) fn to_match(self) -> Option<KeyMatch> {
        match self {
            Self::OneOf(values) => Some(KeyMatch::OneOf(values.to_vec())),
            Self::InArray(array) => Some(KeyMatch::InArray(array.clone())),
            Self::Null => Some(KeyMatch::Null),
            _ => None,
        }
    }
}
