//! Affinity, by which SQLite converts one side of a comparison to suit the other.
//!
//! A stored column and a cast have one. The IR does not record it, and a rewrite can turn a value
//! without one into a column, as `max(a)` becomes `a` over a key. So where affinity could matter,
//! the value that must not gain one is [`hidden`](super::hidden).
//!
//! `computed` is always the set of columns that have none.

use eggplan_ir::{ColumnSet, DataType, Expr, ExprKind};

use super::collation::is_collate;
use super::values::cast_operand;

/// Of two affinities, the greater converts the other side, except that text leaves a blob alone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Affinity {
    /// That of a column without a type, which converts nothing.
    Blob,
    Text,
    /// That of integers and reals too, which compare alike.
    Numeric,
}

pub(super) fn affinity(mut value: &Expr, computed: &ColumnSet) -> Option<Affinity> {
    loop {
        value = match value.kind() {
            ExprKind::Case(none, uncollated) if none.is_empty() => uncollated,
            ExprKind::Cast(operand) if is_collate(value) => operand,
            ExprKind::Column(column) if !computed.contains(*column) => break,
            _ if cast_operand(value).is_some() => break,
            _ => return None,
        };
    }
    Some(match value.data_type() {
        DataType::Text | DataType::Collated(_) => Affinity::Text,
        DataType::Bytes | DataType::Unknown => Affinity::Blob,
        DataType::Other(name) if name.starts_with("any") || **name == "blob" => Affinity::Blob,
        _ => Affinity::Numeric,
    })
}

pub(crate) fn has_affinity(value: &Expr, computed: &ColumnSet) -> bool {
    affinity(value, computed).is_some()
}

/// Whether a rewrite could leave only a column or a cast, as of `coalesce(a, 0)` if `a` is never NULL.
pub(super) fn may_gain_affinity(value: &Expr) -> bool {
    match value.kind() {
        ExprKind::Call(function, _) => function.builtin_name() == Some("coalesce"),
        ExprKind::Arithmetic(..) | ExprKind::Literal(_) | ExprKind::Parameter(_) => false,
        _ => true,
    }
}
