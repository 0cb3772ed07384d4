//! Tells the rows of one grouping set from the others in a view.
//!
//! A subtotal row has NULL in the keys that its set lacks, and so does a group whose key really is
//! NULL. Only a stored `GROUPING()`, or a key that is never NULL, tells them apart.

use super::block::definition;
use super::pattern::Pattern;
use crate::ir::{AggregateCall, BuiltinAggregate, ColumnId, ColumnSet, Columns, Expr};

/// Conjuncts over the view's outputs that only the rows of `set` satisfy.
pub(super) fn set_filter(view: &Pattern, set: &ColumnSet, columns: &Columns) -> Option<Vec<Expr>> {
    let grouping = view.block.grouping.as_ref()?;
    let mut others: Vec<_> = grouping.sets.iter().collect();
    others.swap_remove(others.iter().position(|other| *other == set)?);
    let mut filter = Vec::new();
    for (output, expr) in &view.block.outputs {
        let Some(column) = expr.as_column() else { continue };
        let stored = columns.expr(*output);
        let call = grouping.calls.iter().find(|(id, _)| *id == column).map(|(_, call)| call);
        let (keys, test): (Vec<ColumnId>, _) = match (call, definition(column, &grouping.keys)) {
            (Some(call), _) if call.builtin() == Some(BuiltinAggregate::Grouping) => {
                let keys: Vec<_> =
                    call.arguments.iter().map(Expr::as_column).collect::<Option<_>>()?;
                (keys, stored.equals(flags(call, set)?))
            }
            (_, Some(key)) if view.premises.implies(&key.clone().is_not_null()) => {
                let test =
                    if set.contains(column) { stored.is_not_null() } else { stored.is_null() };
                (vec![column], test)
            }
            _ => continue,
        };
        let before = others.len();
        others.retain(|other| keys.iter().all(|key| other.contains(*key) == set.contains(*key)));
        filter.extend((others.len() < before).then_some(test));
    }
    others.is_empty().then_some(filter)
}

/// The value of a `GROUPING()` that the view does not store, for the rows of `sets`.
pub(super) fn flags_by_set(
    view: &Pattern,
    call: &AggregateCall,
    sets: &[ColumnSet],
    columns: &Columns,
) -> Option<Expr> {
    let (last, others) = sets.split_last()?;
    let branch = |set| Some((Expr::all(set_filter(view, set, columns)?), flags(call, set)?));
    let (branches, otherwise) =
        (others.iter().map(branch).collect::<Option<Vec<_>>>()?, flags(call, last)?);
    Some(if branches.is_empty() { otherwise } else { Expr::case(branches, otherwise) })
}

/// The value of a `GROUPING()` in the rows of `set`.
fn flags(call: &AggregateCall, set: &ColumnSet) -> Option<Expr> {
    let bit = |bits: i32, key: &Expr| Some(bits << 1 | i32::from(!set.contains(key.as_column()?)));
    call.arguments.iter().try_fold(0, bit).map(Expr::literal)
}
