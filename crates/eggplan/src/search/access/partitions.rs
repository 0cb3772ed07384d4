//! Which partitions to read, and in which order.

use super::{Access, Path};
use crate::ir::{CompareOp, Direction, Expr, ExprKind, PartitionBound, Pruning, Scan, Value};
use crate::prove::Premises;
use crate::search::Search;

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

impl Search<'_> {
    /// `path`, which also skips partitions by the parameters and outer columns in `conjuncts`.
    pub(super) fn pruned_late(
        &mut self,
        access: &Access<'_>,
        path: Path,
        conjuncts: &[Expr],
    ) -> Path {
        let Some(kept) = path.partitions.as_ref().map(Vec::len).filter(|&kept| kept > 1) else {
            return path;
        };
        let source = self.source_of(access).map(|(_, source)| source);
        let usable = conjuncts.iter().filter(|it| source.is_none_or(|source| source.accepts(it)));
        let pruning = Pruning::new(access.scan, usable);
        if pruning.conditions.is_empty() {
            return path;
        }
        let all =
            access.scan.table.partitioning.iter().map(|by| by.partitions.len()).sum::<usize>();
        let share = self.session.estimator.selectivity(access.table, &pruning.conditions);
        let listed = pruning.conditions.iter().map(|condition| match condition.kind() {
            ExprKind::InList(_, items) => items.len(),
            ExprKind::InArray(..) => Expr::ASSUMED_ARRAY_LENGTH,
            _ => condition.disjuncts().len(),
        });
        let fewest = listed.min().unwrap_or(1) as f64;
        let searched = (share * all as f64).max(fewest).min(kept as f64);
        let rows = path.rows.min((path.table_rows * searched / all as f64).max(1.0));
        Path { pruning, searched, rows, ..path }
    }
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
