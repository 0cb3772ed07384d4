//! Affinity, by which SQLite converts one side of a comparison to suit the other.
//!
//! A stored column and a cast have one. The IR does not record it, and a rewrite can turn a value
//! without one into a column, as `max(a)` becomes `a` over a key. So where affinity could matter,
//! the value that must not gain one is [`hidden`](super::hidden).
//!
//! `computed` is always the set of columns that have none.

use eggplan_ir::{ColumnId, ColumnSet, DataType, Expr, ExprKind, Op, Recursive, Rel, with_stack};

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

impl Affinity {
    /// That of a column or a cast of this type.
    pub(super) fn of(data_type: &DataType) -> Self {
        match data_type {
            DataType::Text | DataType::Collated(_) => Self::Text,
            DataType::Bytes | DataType::Unknown => Self::Blob,
            DataType::Other(name) if name.starts_with("any") || **name == "blob" => Self::Blob,
            _ => Self::Numeric,
        }
    }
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
    Some(Affinity::of(value.data_type()))
}

pub(super) fn has_affinity(value: &Expr, computed: &ColumnSet) -> bool {
    affinity(value, computed).is_some()
}

/// Adds the columns without affinity of a plan that was bound earlier, as a view's is.
pub(super) fn note_computed(rel: &Rel, computed: &mut ColumnSet) {
    for (position, input) in rel.inputs().iter().enumerate() {
        with_stack(|| note_computed(input, computed));
        // A union's columns take after its first input's, and a later round reads them.
        if let (0, Op::SetOp(set) | Op::Recursive(Recursive { union: set, .. })) =
            (position, rel.op())
        {
            let first = set.inputs.iter().take(1).flatten().copied();
            follow(set.columns.iter().copied().zip(first), computed);
        }
    }
    match rel.op() {
        Op::Project(project) => {
            for (column, value) in &project.computed {
                computed.extend((!has_affinity(value, computed)).then_some(*column));
            }
        }
        Op::CteScan(scan) => follow(scan.columns.iter().copied(), computed),
        Op::Scan(_) | Op::SetOp(_) | Op::Recursive(_) => {}
        op => *computed |= &op.defines(),
    }
}

/// Notes that each column has an affinity only if its source does.
fn follow(pairs: impl Iterator<Item = (ColumnId, ColumnId)>, computed: &mut ColumnSet) {
    for (column, source) in pairs {
        computed.extend(computed.contains(source).then_some(column));
    }
}

/// Whether a rewrite could leave only a column or a cast, as of `coalesce(a, 0)` if `a` is never NULL.
pub(super) fn may_gain_affinity(value: &Expr) -> bool {
    match value.kind() {
        ExprKind::Call(function, _) => function.builtin_name() == Some("coalesce"),
        ExprKind::Arithmetic(..) | ExprKind::Literal(_) | ExprKind::Parameter(_) => false,
        _ => true,
    }
}
