//! One spelling for each comparison and `IN` list.

use chrono::NaiveTime;
use rust_decimal::prelude::ToPrimitive;

use super::{Usage, is_null};
use crate::ir::{ColumnSet, CompareOp, DataType, Expr, ExprKind, Value};

/// A simpler form of `a op b`, whose operands are simple and not both constants.
pub(super) fn compare(
    op: CompareOp,
    a: &Expr,
    b: &Expr,
    usage: Usage,
    not_null: &ColumnSet,
) -> Option<Expr> {
    if belongs_right(a, b) {
        return Some(b.clone().compare(op.flipped(), a.clone()));
    }
    if !op.is_strict()
        && let Some(strict) = null_safe(op, a, b, usage, not_null)
    {
        return Some(strict);
    }
    if a == b && !a.is_volatile() && !matches!(a.data_type(), DataType::Other(_)) {
        let holds = op.accepts(std::cmp::Ordering::Equal);
        return match usage {
            _ if !op.is_strict() || a.is_never_null(not_null) => Some(Expr::literal(holds)),
            Usage::Condition if holds => Some(a.clone().is_not_null()),
            Usage::Condition => Some(Expr::literal(false)),
            Usage::Value => None,
        };
    }
    if let (CompareOp::Eq | CompareOp::NotEq, Some(Value::Boolean(truth))) = (op, b.as_literal())
        && *a.data_type() == DataType::Boolean
    {
        return Some(if *truth == (op == CompareOp::Eq) { a.clone() } else { !a.clone() });
    }
    if a.data_type().is_exact_number() && b.data_type().is_exact_number() {
        let (plain_a, plain_b) = (plain_number(a), plain_number(b));
        return (plain_a.is_some() || plain_b.is_some()).then(|| {
            plain_a.unwrap_or_else(|| a.clone()).compare(op, plain_b.unwrap_or_else(|| b.clone()))
        });
    }
    without_cast(op, a, b)
}

/// Whether two operands that may swap should: constants go right, and the rest in order.
pub(super) fn belongs_right(a: &Expr, b: &Expr) -> bool {
    let rank = |expr: &Expr| (expr.columns().is_empty(), expr.as_literal().is_some());
    rank(a).cmp(&rank(b)).then_with(|| a.cmp(b)).is_gt() && !(a.is_volatile() && b.is_volatile())
}

/// `IS [NOT] DISTINCT FROM` in plainer words, where NULLs allow.
fn null_safe(
    op: CompareOp,
    a: &Expr,
    b: &Expr,
    usage: Usage,
    not_null: &ColumnSet,
) -> Option<Expr> {
    let same = op == CompareOp::NotDistinct;
    if is_null(b) {
        return Some(if same { a.clone().is_null() } else { a.clone().is_not_null() });
    }
    let present = [a, b].into_iter().filter(|side| side.is_never_null(not_null)).count();
    let strict = if same { CompareOp::Eq } else { CompareOp::NotEq };
    (present == 2 || (present == 1 && same && usage == Usage::Condition))
        .then(|| a.clone().compare(strict, b.clone()))
}

/// An exact number without what a comparison ignores: a widening cast, or trailing zeros.
fn plain_number(expr: &Expr) -> Option<Expr> {
    match expr.kind() {
        ExprKind::Cast(operand) => {
            operand.data_type().widens_to(expr.data_type()).then(|| operand.clone())
        }
        ExprKind::Literal(value @ Value::Integer(_)) => {
            (value.data_type() != *expr.data_type()).then(|| Expr::literal(value.clone()))
        }
        ExprKind::Literal(Value::Decimal(number)) => {
            let short = number.normalize();
            match short.to_i64() {
                Some(whole) if short.scale() == 0 => Some(Expr::literal(whole)),
                _ => (short.scale() != number.scale() || *expr.data_type() != DataType::NUMERIC)
                    .then(|| Expr::literal(short)),
            }
        }
        _ => None,
    }
}

/// `CAST(x) op b` as a comparison of `x` itself, which an index and statistics know about.
fn without_cast(op: CompareOp, a: &Expr, b: &Expr) -> Option<Expr> {
    let operand = order_preserving_cast(a)?;
    if let Some(other) = order_preserving_cast(b) {
        return (other.data_type() == operand.data_type())
            .then(|| operand.clone().compare(op, other.clone()));
    }
    let (floor, exact) = floor_of(b.as_literal()?)?;
    let op = match op {
        _ if exact => op,
        CompareOp::Lt | CompareOp::LtEq => CompareOp::LtEq,
        CompareOp::Gt | CompareOp::GtEq => CompareOp::Gt,
        _ => return None,
    };
    Some(operand.clone().compare(op, floor))
}

/// The operand of a cast that keeps different values apart and in order.
fn order_preserving_cast(expr: &Expr) -> Option<&Expr> {
    let ExprKind::Cast(operand) = expr.kind() else { return None };
    matches!(
        (operand.data_type(), expr.data_type()),
        (DataType::Date, DataType::Timestamp)
            | (DataType::Int16 | DataType::Int32, DataType::Float64)
    )
    .then_some(operand)
}

/// The last date or integer that is not above a timestamp or float, and whether it is equal.
fn floor_of(value: &Value) -> Option<(Expr, bool)> {
    match value {
        Value::Timestamp(moment) => {
            Some((Expr::literal(moment.date()), moment.time() == NaiveTime::MIN))
        }
        Value::Float(number) if number.fract() == 0.0 => {
            Some((Expr::literal(number.to_i32()?), true))
        }
        _ => None,
    }
}

/// A simpler form of `value IN (items)`, whose operands are simple.
pub(super) fn in_list(value: &Expr, items: &[Expr], usage: Usage) -> Option<Expr> {
    if let [only] = items {
        return Some(value.clone().equals(only.clone()));
    }
    if let Some(operand) = order_preserving_cast(value) {
        let exactly = |item: &Expr| floor_of(item.as_literal()?).filter(|(_, exact)| *exact);
        if let Some(items) = items.iter().map(|item| Some(exactly(item)?.0)).collect() {
            return Some(operand.clone().in_list(items));
        }
    }
    let numbers = value.data_type().is_exact_number();
    let plain = |expr: &Expr| if numbers { plain_number(expr) } else { None };
    let is_idle = |item: &Expr| usage == Usage::Condition && is_null(item);
    let keep_order = items.iter().any(Expr::is_volatile);
    if plain(value).is_none()
        && items.iter().all(|item| !is_idle(item) && plain(item).is_none())
        && (keep_order || items.is_sorted_by(|a, b| a < b))
    {
        return None;
    }
    let respell = |expr: &Expr| plain(expr).unwrap_or_else(|| expr.clone());
    let mut items: Vec<_> = items.iter().filter(|item| !is_idle(item)).map(respell).collect();
    if !keep_order {
        items.sort_unstable();
        items.dedup();
    }
    Some(respell(value).in_list(items))
}
