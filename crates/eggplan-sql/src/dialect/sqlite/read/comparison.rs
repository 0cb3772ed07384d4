//! SQLite's comparisons.
//!
//! Operands of one kind are compared as the IR compares them. Otherwise SQLite may convert one of
//! them, so the operand whose affinity counts stays as it is, where an index can serve it, and the
//! other gets a type from which the optimizer concludes nothing:
//!
//! ```text
//! zip = 1234          zip = ifnull(1234, NULL)
//! max(id) = '7'       ifnull(max(id), NULL) = '7'
//! ```

use eggplan_ir::{ColumnSet, CompareOp, DataType, Expr, ExprKind, Value};
use smallvec::SmallVec;

use super::affinity::{Affinity, affinity, may_gain_affinity};
use super::collation::{self, is_collated};
use super::values::{hidden, is_native, truth, without_booleans};
use crate::binder::negate_if;
use crate::error::Result;
use crate::types::dynamic;

/// Numbers below this are the same as integers and as reals.
const EXACT: f64 = 1e15;

pub(super) fn compare(a: Expr, op: CompareOp, b: Expr, computed: &ColumnSet) -> Result<Expr> {
    // `x IS TRUE` asks for the truth of `x`, not whether it is 1.
    if let (false, Some(Value::Boolean(holds))) = (op.is_strict(), b.as_literal()) {
        let test = negate_if(!holds, truth(a)?).is_true();
        return Ok(negate_if(op == CompareOp::Distinct, test));
    }
    let mut operands = [a, b];
    prepare(&mut operands, 2, computed)?;
    let [a, b] = operands;
    Ok(a.compare(op, b))
}

/// Prepares the first of `items` to be sought among the others.
pub(super) fn make_comparable(items: &mut [Expr], computed: &ColumnSet) -> Result<()> {
    prepare(items, 1, computed)
}

/// Only the first `deciding` items have a say in the affinity and the collation.
fn prepare(items: &mut [Expr], deciding: usize, computed: &ColumnSet) -> Result<()> {
    let deciding = &items[..deciding.min(items.len())];
    let collation = collation::of_comparison(deciding);
    let affinities: SmallVec<[_; 2]> = deciding.iter().map(|it| affinity(it, computed)).collect();
    if items.iter().any(|item| *item.data_type() != DataType::Boolean) {
        for item in &mut *items {
            *item = without_booleans(item.clone())?;
        }
    }
    if let Some(typed) = items.iter().find(|item| item.as_literal().is_none()).or(items.first()) {
        let target = typed.data_type().clone();
        for item in &mut *items {
            *item = respelled(item, &target).unwrap_or_else(|| item.clone());
        }
    }
    let Some(target) = common_type(items, &collation) else {
        return leave_to_sqlite(items, &affinities, &collation);
    };
    for item in items {
        if !(target.is_exact_number() && item.data_type().is_exact_number()) {
            *item = item.clone().convert(&target)?;
        }
    }
    Ok(())
}

/// The type as which all compare, if no affinity could change any of them.
fn common_type(items: &[Expr], collation: &DataType) -> Option<DataType> {
    let known = || items.iter().filter(|item| *item.data_type() != DataType::Unknown);
    let all = |test: fn(&DataType) -> bool| known().map(Expr::data_type).all(test);
    let Some(first) = known().next().map(Expr::data_type) else { return Some(DataType::Int64) };
    // SQLite compares an integer with a real exactly, where a conversion could round it.
    let is_real = |item: &Expr| {
        let constant = item.as_literal().and_then(Value::as_f64);
        item.data_type().is_float() || constant.is_some_and(|number| number.abs() < EXACT)
    };
    if all(DataType::is_text) {
        Some(collation.clone())
    } else if all(DataType::is_exact_number) {
        Some(first.clone())
    } else if known().all(is_real) {
        Some(DataType::Float64)
    } else {
        let is_uniform = known().all(|item| item.data_type() == first);
        (is_uniform && collation::of_type(first) == *collation).then(|| first.clone())
    }
}

fn leave_to_sqlite(
    items: &mut [Expr],
    affinities: &[Option<Affinity>],
    collation: &DataType,
) -> Result<()> {
    let affinity = |at: usize| affinities.get(at).copied().flatten();
    // Of equals, the one about which most is known.
    let rank = |&at: &usize| {
        let item = &items[at];
        let is_variable = !item.columns().is_empty();
        (affinity(at), is_variable, !is_native(item), item.data_type().is_integer())
    };
    let Some(main) = (0..affinities.len()).rev().max_by_key(rank) else { return Ok(()) };
    let all_numbers = items.iter().all(|item| item.data_type().is_number());
    let states = must_state(items, main, affinity(main).is_some(), collation);
    // A blob's affinity is lost where a collation is stated, and text must still not convert it.
    let applied = match affinity(main) {
        Some(Affinity::Text) if states && affinities.contains(&Some(Affinity::Blob)) => None,
        own => own,
    };
    let can_convert = |item: &Expr| *item.data_type() != dynamic() && may_gain_affinity(item);
    if applied.is_none() && !all_numbers && can_convert(&items[main]) {
        items[main] = hidden(items[main].clone());
    }
    if states && items[main].data_type().is_text() {
        items[main] = items[main].clone().convert(collation)?;
    } else if states && applied.is_none() {
        items[main] = collation::stating(items[main].clone(), collation);
    } else if states && collation::explicit(&items[main]).is_some() {
        items[main] = collation::collate(items[main].clone(), collation.clone())?;
    }
    let is_typed = !is_native(&items[main]);
    for (at, item) in items.iter_mut().enumerate().filter(|(at, _)| *at != main) {
        let value = item.clone();
        *item = match (applied, affinity(at)) {
            _ if *value.data_type() == DataType::Unknown => value,
            _ if states => collation::stating(value, collation),
            _ if value.as_literal().is_some() && is_typed => hidden(value),
            _ if matches!(value.kind(), ExprKind::Literal(_) | ExprKind::Parameter(_)) => value,
            (Some(Affinity::Numeric), _) if is_native(&value) => value,
            // Numeric affinity leaves a number as it is, so it needs only to lose its type.
            (applied, _)
                if value.data_type().is_number()
                    && (all_numbers || applied == Some(Affinity::Numeric)) =>
            {
                value.cast(dynamic())
            }
            (Some(Affinity::Text | Affinity::Blob), Some(_)) if is_native(&value) => value,
            (Some(Affinity::Text | Affinity::Numeric), _) => hidden(value),
            _ if can_convert(&value) || (is_typed && !is_native(&value)) => hidden(value),
            _ => value,
        };
    }
    Ok(())
}

/// Whether SQLite might not find the collation by itself, once the operands have been rewritten.
fn must_state(items: &[Expr], main: usize, is_kept: bool, collation: &DataType) -> bool {
    let is_variable = |item: &&Expr| !item.columns().is_empty();
    let has_text = items[main].data_type().is_text() || is_native(&items[main]);
    let is_binary = *collation == DataType::Text && !items.iter().any(is_collated);
    let decides_alone = is_kept
        && collation::of_type(items[main].data_type()) == *collation
        && items.iter().filter(is_variable).count() == 1;
    has_text && !is_binary && !decides_alone
}

/// A constant as a value of `target`, if SQLite would see no difference.
fn respelled(constant: &Expr, target: &DataType) -> Option<Expr> {
    let value = constant.as_literal()?;
    let target = match (value, target) {
        (Value::Float(_), exact) if exact.is_exact_number() => &DataType::NUMERIC,
        (Value::Text(_), DataType::Date | DataType::Time | DataType::Timestamp) => target,
        _ => return None,
    };
    let new = value.cast(target).ok()?;
    let is_same = new.cast(constant.data_type()).ok()? == *value
        && new.as_f64().is_none_or(|number| number.abs() < EXACT);
    is_same.then(|| Expr::new(ExprKind::Literal(new), target.clone()))
}
