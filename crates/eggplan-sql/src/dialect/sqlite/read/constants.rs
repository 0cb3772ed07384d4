//! Converts a constant by hand where its column's affinity may not be there to do it.
//!
//! `id = ?1` finds 7 by the text `'7'`, thanks to the affinity of `id`. From `id = total` the
//! optimizer infers `total = ?1`, and a computed `total` has none. Nor has a column that is picked
//! from one row of a group, so whatever it is compared with is converted, constant or not.

use eggplan_ir::{
    BuiltinAggregate, ColumnId, ColumnSet, CompareOp, DataType, Expr, ExprKind, Op, Rel, Value,
};
use hashbrown::HashMap;

use super::affinity::{Affinity, affinity};
use super::collation::is_collated;
use super::values::{is_native, native};
use crate::types::dynamic;

pub(super) fn convert_constants(rel: Rel, computed: &ColumnSet) -> Rel {
    let (mut converting, mut picked) = (ColumnSet::new(), ColumnSet::new());
    for part in rel.walk() {
        if let Op::Aggregate(aggregate) = part.op() {
            let calls = aggregate.calls.iter();
            let any = calls.filter(|it| it.1.builtin() == Some(BuiltinAggregate::AnyValue));
            picked.extend(any.map(|(column, _)| *column).filter(|it| !computed.contains(*it)));
        }
        part.op().for_each_expr(|expr| {
            expr.contains(&mut |it| {
                converting.extend(converting_column(it).and_then(Expr::as_column));
                false
            });
        });
    }
    let rel = if picked.is_empty() {
        rel
    } else {
        rewrite(&rel, &|it| beside_picked(it, &picked, computed))
    };
    if converting.is_empty() {
        return rel;
    }
    let exposed = &(&converting - &picked) & &equated_to_computed(&rel, computed | &picked);
    if exposed.is_empty() { rel } else { rewrite(&rel, &|it| beside_exposed(it, &exposed)) }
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
fn equated_to_computed(rel: &Rel, computed: ColumnSet) -> ColumnSet {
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

fn rewrite(rel: &Rel, change: &dyn Fn(&Expr) -> Expr) -> Rel {
    let inputs = rel.map_inputs(|input| rewrite(input, change));
    Rel::new(rel.op().map_exprs(change), inputs.inputs().iter().cloned())
}

fn beside_exposed(expr: &Expr, exposed: &ColumnSet) -> Expr {
    let column = converting_column(expr).filter(|it| it.columns().is_subset(exposed));
    expr.map_children(|operand| match column {
        Some(column) if is_loose_constant(operand) => converted(operand, column.data_type()),
        _ => beside_exposed(operand, exposed),
    })
}

fn beside_picked(expr: &Expr, picked: &ColumnSet, computed: &ColumnSet) -> Expr {
    let is_picked = |it: &&Expr| it.as_column().is_some_and(|id| picked.contains(id));
    let strength = |it: &&Expr| Affinity::of(it.data_type());
    let column = match expr.kind() {
        ExprKind::Compare(..) => expr.children().filter(is_picked).max_by_key(strength),
        ExprKind::InList(value, _) => Some(value).filter(is_picked),
        _ => None,
    };
    expr.map_children(|operand| {
        let value = beside_picked(operand, picked, computed);
        let is_converted = |column: &&Expr| {
            let own = affinity(operand, computed);
            // Beside a column of a known type, the binder has made loose all that may be converted.
            let is_loose = (is_native(operand) || is_native(column))
                && !operand.is_volatile()
                && !is_collated(operand);
            is_loose
                && match strength(column) {
                    Affinity::Numeric => own != Some(Affinity::Numeric),
                    Affinity::Text => own.is_none(),
                    Affinity::Blob => false,
                }
        };
        match column.filter(is_converted) {
            Some(column) => converted(&native(value), column.data_type()),
            None => value,
        }
    })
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
