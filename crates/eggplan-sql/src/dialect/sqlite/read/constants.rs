//! Converts a constant by hand where its column's affinity may not be there to do it.
//!
//! `id = ?1` finds 7 by the text `'7'`, thanks to the affinity of `id`. From `id = total` the
//! optimizer infers `total = ?1`, and a computed `total` has none. Nor has a column that is picked
//! from one row of a group.

use eggplan_ir::{
    BuiltinAggregate, ColumnId, ColumnSet, CompareOp, DataType, Expr, ExprKind, Op, Rel, Value,
};
use hashbrown::HashMap;

use super::affinity::Affinity;
use super::values::is_native;
use crate::types::dynamic;

pub(super) fn convert_constants(rel: Rel, computed: &ColumnSet) -> Rel {
    let mut converting = ColumnSet::new();
    for part in rel.walk() {
        part.op().for_each_expr(|expr| {
            expr.contains(&mut |it| {
                converting.extend(converting_column(it).and_then(Expr::as_column));
                false
            });
        });
    }
    if converting.is_empty() {
        return rel;
    }
    let exposed = &converting & &equated_to_computed(&rel, computed);
    if exposed.is_empty() { rel } else { convert_in(&rel, &exposed) }
}

/// The column, if this compares one of a known type with a constant of any type.
fn converting_column(comparison: &Expr) -> Option<&Expr> {
    let column = match comparison.kind() {
        ExprKind::Compare(..) => comparison.children().find(|it| it.as_column().is_some())?,
        ExprKind::InList(value, _) => value.as_column().map(|_| value)?,
        _ => return None,
    };
    let converts = !is_native(column) && Affinity::of(column.data_type()) != Affinity::Blob;
    (converts && comparison.children().any(is_loose_constant)).then_some(column)
}

fn is_loose_constant(value: &Expr) -> bool {
    *value.data_type() == dynamic() && value.columns().is_empty() && !value.is_volatile()
}

/// The columns without an affinity, and all that could pass a condition on to one of them.
fn equated_to_computed(rel: &Rel, computed: &ColumnSet) -> ColumnSet {
    let mut pending: Vec<_> = computed.iter().collect();
    let mut equal: HashMap<ColumnId, Vec<ColumnId>> = HashMap::new();
    let mut equate = |(a, b)| {
        equal.entry(a).or_default().push(b);
        equal.entry(b).or_default().push(a);
    };
    for part in rel.walk() {
        part.op().for_each_expr(|expr| {
            expr.contains(&mut |it| {
                it.as_column_equality().into_iter().for_each(&mut equate);
                false
            });
        });
        match part.op() {
            Op::CteScan(scan) => scan.columns.iter().copied().for_each(&mut equate),
            Op::SetOp(set) => {
                let pairs = set.inputs.iter().flat_map(|input| input.iter().zip(&set.columns));
                pairs.for_each(|(a, b)| equate((*a, *b)));
            }
            Op::Project(project) => {
                let copies = project.computed.iter();
                copies.filter_map(|(id, it)| Some((*id, it.as_column()?))).for_each(&mut equate);
            }
            Op::Aggregate(aggregate) => {
                let calls = aggregate.calls.iter();
                let picked = calls.filter(|it| it.1.builtin() == Some(BuiltinAggregate::AnyValue));
                pending.extend(picked.map(|(column, _)| *column));
            }
            _ => {}
        }
    }
    let mut reached = ColumnSet::new();
    while let Some(column) = pending.pop() {
        reached.insert(column);
        pending.extend(equal.remove(&column).into_iter().flatten());
    }
    reached
}

fn convert_in(rel: &Rel, exposed: &ColumnSet) -> Rel {
    fn convert(expr: &Expr, exposed: &ColumnSet) -> Expr {
        let column = converting_column(expr).filter(|it| it.columns().is_subset(exposed));
        expr.map_children(|operand| match column {
            Some(column) if is_loose_constant(operand) => converted(operand, column.data_type()),
            _ => convert(operand, exposed),
        })
    }
    let op = rel.op().map_exprs(|expr| convert(expr, exposed));
    Rel::new(op, rel.map_inputs(|input| convert_in(input, exposed)).inputs().iter().cloned())
}

/// What the affinity of a column of the type `like` makes of `value`.
fn converted(value: &Expr, like: &DataType) -> Expr {
    let cast = |name: &str| value.clone().cast(DataType::other(name));
    let (converts, result) = match Affinity::of(like) {
        // Only blobs sort after the empty one.
        Affinity::Text => {
            let empty = Expr::literal(Value::Bytes([].into()));
            (value.clone().compare(CompareOp::Lt, empty), cast("text"))
        }
        // The cast's own affinity converts the text that spells a number.
        _ => (cast("numeric").equals(value.clone()), cast("numeric")),
    };
    Expr::case(vec![(converts, result.cast(dynamic()))], value.clone())
}
