//! Which partitions to read, and in which order.

use super::Access;
use crate::ir::{CompareOp, Direction, Expr, ExprKind, PartitionBound, Scan, Value};
use crate::prove::Premises;

/// The partitions that may hold a row which satisfies `conjuncts`, if the table has any.
pub(super) fn prune(scan: &Scan, conjuncts: &[Expr]) -> Option<Vec<usize>> {
    let split = scan.table.partitioning.as_ref()?;
    let all = 0..split.partitions.len();
    let column = scan.expr(split.column);
    let is_tested =
        |column: &Expr| conjuncts.iter().any(|it| it.columns().intersects(column.columns()));
    let Some(column) = column.filter(is_tested) else { return Some(all.collect()) };
    let mut premises = Premises::new(conjuncts);
    premises.assume_constraints(scan);
    let held: Vec<_> = split.partitions.iter().map(|it| condition(&column, &it.bound)).collect();
    let may_match = |&position: &usize| match &held[position] {
        Some(condition) => !premises.refutes(condition),
        None => !premises.implies(&Expr::any(held.iter().flatten().cloned())),
    };
    Some(all.filter(may_match).collect())
}

/// What the rows of a partition satisfy, unless it is the default one.
fn condition(column: &Expr, bound: &PartitionBound) -> Option<Expr> {
    let literal =
        |value: &Value| Expr::new(ExprKind::Literal(value.clone()), column.data_type().clone());
    let compare = |op, value: &Value| column.clone().compare(op, literal(value));
    match bound {
        PartitionBound::Range(None, None) => Some(column.clone().is_not_null()),
        PartitionBound::Range(from, to) => {
            let from = from.iter().map(|from| compare(CompareOp::GtEq, from));
            Some(Expr::all(from.chain(to.iter().map(|to| compare(CompareOp::Lt, to)))))
        }
        PartitionBound::List(values) => Some(Expr::any(values.iter().map(|value| match value {
            Value::Null => column.clone().is_null(),
            value => compare(CompareOp::Eq, value),
        }))),
        _ => None,
    }
}

/// `kept` in the order of `key`, if that is the partitioning column and their values do not mingle.
pub(super) fn in_order(
    access: &Access<'_>,
    kept: &[usize],
    (key, direction): &(Expr, Direction),
) -> Option<Vec<usize>> {
    let split = access.scan.table.partitioning.as_ref()?;
    if key.as_column() != Some(access.scan.id(split.column)) || !key.data_type().has_known_order() {
        return None;
    }
    let compare = |a: &&Value, b: &&Value| a.compare(b).unwrap_or(std::cmp::Ordering::Equal);
    // Each partition's least value, where `None` is below all, and for a list its greatest.
    let mut spans = Vec::with_capacity(kept.len());
    for &position in kept {
        spans.push(match &split.partitions.get(position)?.bound {
            PartitionBound::Range(from, _) => (from.as_ref(), None, position),
            PartitionBound::List(values)
                if !values.contains(&Value::Null) || access.is_never_null(key) =>
            {
                let values = values.iter().filter(|value| !value.is_null());
                (values.clone().min_by(compare), values.max_by(compare), position)
            }
            _ => return None,
        });
    }
    spans.sort_by(|a, b| match (&a.0, &b.0) {
        (Some(a), Some(b)) => compare(a, b),
        (a, b) => a.is_some().cmp(&b.is_some()),
    });
    let mingle = |pair: &[(Option<&Value>, Option<&Value>, usize)]| {
        pair[0].1.zip(pair[1].0).is_some_and(|(greatest, next)| compare(&greatest, &next).is_gt())
    };
    if spans.windows(2).any(mingle) {
        return None;
    }
    if direction.descending {
        spans.reverse();
    }
    Some(spans.into_iter().map(|(.., position)| position).collect())
}
