//! SQLite's comparisons, in which one operand's affinity may convert the other.
//!
//! `computed` is always the set of columns that have no affinity.

use eggplan_ir::{ColumnSet, CompareOp, DataType, Expr, ExprKind, Value};
use sqlparser::ast;

use super::values::{hidden, is_native, native, truth, without_booleans};
use crate::binder::outputs::unnested;
use crate::error::Result;

pub(crate) fn compare(a: Expr, op: CompareOp, b: Expr, computed: &ColumnSet) -> Result<Expr> {
    // `x IS TRUE` asks for the truth of `x`, not whether it is 1.
    if let (false, Some(Value::Boolean(holds))) = (op.is_strict(), b.as_literal()) {
        let test = crate::binder::expr::negate_if(!holds, truth(a)?).is_true();
        return Ok(crate::binder::expr::negate_if(op == CompareOp::Distinct, test));
    }
    let mut operands = [a, b];
    prepare(&mut operands, computed, false)?;
    let [a, b] = operands;
    Ok(a.compare(op, b))
}

/// Prepares the first of `items` to be sought among the others, whose affinity does not count.
pub(crate) fn make_comparable(items: &mut [Expr], computed: &ColumnSet) -> Result<()> {
    prepare(items, computed, true)
}

fn prepare(items: &mut [Expr], computed: &ColumnSet, is_list: bool) -> Result<()> {
    if items.iter().any(|item| *item.data_type() != DataType::Boolean) {
        for item in &mut *items {
            *item = without_booleans(item.clone())?;
        }
    }
    let typed = items.iter().find(|item| item.as_literal().is_none()).or(items.first()).cloned();
    let Some(typed) = typed else { return Ok(()) };
    items
        .iter_mut()
        .for_each(|item| *item = respelled(item, typed.data_type()).unwrap_or(item.clone()));
    if let [a, b] = items
        && a.as_column().is_some()
        && a.data_type().is_text()
        && b.as_column().is_some()
        && b.data_type().is_text()
    {
        // Of two columns, the left one gives the collation.
        *b = b.clone().convert(a.data_type())?;
    }
    let known = || items.iter().map(Expr::data_type).filter(|each| **each != DataType::Unknown);
    let alike = known().all(DataType::is_number)
        || known().all(DataType::is_text)
        || known().all(|each| each == typed.data_type());
    let would_round = typed.data_type().is_integer() && items.iter().any(is_huge_real);
    if alike && !would_round {
        return Ok(Expr::make_comparable(items)?);
    }
    if items.iter().any(is_native) {
        if let [first, rest @ ..] = items
            && !is_native(first)
        {
            let differs = |item: &&mut Expr| {
                ![first.data_type(), &DataType::Unknown].contains(&item.data_type())
            };
            rest.iter_mut()
                .filter(differs)
                .filter(|item| !is_native(item))
                .for_each(|item| *item = native(item.clone()));
        }
        return Ok(Expr::make_comparable(items)?);
    }
    // Hiding a value takes away its affinity, so a column that SQLite would go by stays as it is.
    let rank = |item: &Expr| (has_affinity(item, computed), !item.data_type().is_text());
    let kept =
        if let ([a, b], false) = (&*items, is_list) { usize::from(rank(b) > rank(a)) } else { 0 };
    for (position, item) in items.iter_mut().enumerate() {
        // A computed value may simplify to a column, and must not gain its affinity.
        if position != kept || (!has_affinity(item, computed) && !item.columns().is_empty()) {
            *item = native(item.clone());
        }
    }
    Ok(())
}

/// Whether SQLite converts what is compared with `value`, as it does for a stored column or a cast.
pub(crate) fn has_affinity(value: &Expr, computed: &ColumnSet) -> bool {
    match value.kind() {
        ExprKind::Cast(operand) => *operand.data_type() != DataType::Boolean,
        _ => value.as_column().is_some_and(|column| !computed.contains(column)),
    }
}

/// An operand, with the affinity that its spelling gives or takes, where `other` could feel that.
pub(crate) fn as_spelled(written: &ast::Expr, value: Expr, other: &Expr) -> Expr {
    let (own, other) = (value.data_type(), other.data_type());
    if own == other || *other == DataType::Unknown || (own.is_number() && other.is_number()) {
        return value;
    }
    match (unnested(written), own) {
        (ast::Expr::UnaryOp { op: ast::UnaryOperator::Plus, .. }, _) => hidden(value),
        (ast::Expr::Cast { .. }, DataType::Text | DataType::Int64 | DataType::Float64)
            if value.as_literal().is_some() =>
        {
            let name = if own.is_text() {
                "text"
            } else if own.is_float() {
                "real"
            } else {
                "integer"
            };
            Expr::new(ExprKind::Cast(value), DataType::other(name))
        }
        _ => value,
    }
}

/// SQLite compares an integer with a real exactly, even where a conversion would round it.
fn is_huge_real(value: &Expr) -> bool {
    matches!(value.as_literal(), Some(Value::Float(number)) if number.abs() >= 1e15)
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
        && new.as_f64().is_none_or(|n| n.abs() < 1e15);
    is_same.then(|| Expr::new(ExprKind::Literal(new), target.clone()))
}
