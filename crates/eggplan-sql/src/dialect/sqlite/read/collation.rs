//! Which collation SQLite compares by.
//!
//! The first `COLLATE` anywhere in the operands decides, or else the first operand that is a
//! column. The optimizer exchanges operands and inlines columns, so the binder settles the matter
//! and gives all operands that collation. A collation is given as the type of text under it.

use eggplan_ir::{ColumnId, DataType, Expr, ExprKind, Op, Rel, with_stack};

use super::affinity::Affinity;
use super::values::{cast_operand, hidden, hidden_as, plus_operand, without_booleans};
use crate::error::Result;
use crate::types::loose_collation;

/// The collation of a column of this type. That of a loosely typed one ends its type's name.
pub(super) fn of_type(data_type: &DataType) -> DataType {
    match (data_type, loose_collation(data_type)) {
        (DataType::Collated(_), _) => data_type.clone(),
        (_, None | Some("BINARY")) => DataType::Text,
        (_, Some(name)) => DataType::collated(name, false),
    }
}

/// `value COLLATE collation`. The cast stays even where it changes no type, to outrank a column.
pub(super) fn collate(value: Expr, collation: DataType) -> Result<Expr> {
    let value = without_booleans(value)?;
    let name = match &collation {
        DataType::Collated(collation) => &*collation.name,
        _ => "BINARY",
    };
    let target = match Affinity::of(value.data_type()) {
        Affinity::Text => collation.clone(),
        Affinity::Blob => DataType::other(format!("any collate {name}")),
        Affinity::Numeric => DataType::other(format!("numeric collate {name}")),
    };
    Ok(Expr::new(ExprKind::Cast(value), target))
}

pub(super) fn is_collated(value: &Expr) -> bool {
    of_type(value.data_type()) != DataType::Text
}

/// Whether it is `… COLLATE name`.
pub(super) fn is_collate(value: &Expr) -> bool {
    let ExprKind::Cast(operand) = value.kind() else { return false };
    let of_text = value.data_type().is_text() && operand.data_type().is_text();
    of_text || loose_collation(value.data_type()).is_some()
}

/// The collation that is written within `value`.
pub(super) fn explicit(value: &Expr) -> Option<DataType> {
    match value.kind() {
        _ if is_collate(value) => Some(of_type(value.data_type())),
        // What follows these is the binder's own doing.
        ExprKind::Case(none, _) if none.is_empty() => None,
        _ if *value.data_type() == DataType::Boolean => None,
        _ if value.size() == 1 => None,
        ExprKind::Case(branches, otherwise) => {
            let mut results = branches.iter().map(|(_, then)| then).chain([otherwise]);
            with_stack(|| results.find_map(explicit))
        }
        _ => with_stack(|| value.children().find_map(explicit)),
    }
}

/// The collation of the column that `value` is, apart from casts and `+`.
fn implicit(mut value: &Expr) -> Option<DataType> {
    while let Some(operand) = cast_operand(value).or_else(|| plus_operand(value)) {
        value = operand;
    }
    value.as_column().map(|_| of_type(value.data_type()))
}

/// The collation that `value` has, if any.
pub(super) fn of(value: &Expr) -> Option<DataType> {
    explicit(value).or_else(|| implicit(value))
}

/// The collation by which these operands are compared.
pub(super) fn of_comparison(operands: &[Expr]) -> DataType {
    let written = operands.iter().find_map(explicit);
    written.or_else(|| operands.iter().find_map(implicit)).unwrap_or(DataType::Text)
}

/// The `COLLATE` that a result takes from these operands, if its type would have to say so.
pub(super) fn passed_on(operands: &[Expr]) -> Option<DataType> {
    operands.iter().any(is_collated).then(|| operands.iter().find_map(explicit))?
}

/// `result`, under the collation that its operands [pass on](passed_on) to text.
pub(super) fn inheriting(result: Expr, collation: Option<DataType>) -> Expr {
    match collation {
        Some(collation) if result.data_type().is_text() => result.cast(collation),
        _ => result,
    }
}

/// A value of any type, without its affinity, under a collation that outranks a column's.
pub(super) fn stating(value: Expr, collation: &DataType) -> Expr {
    match collation {
        DataType::Text => hidden_as(value, DataType::collated("BINARY", true)),
        _ => hidden_as(value, collation.clone()),
    }
}

/// The result of `CASE`, an aggregate or a subquery does not have the collation of its column.
///
/// A `CASE` without branches marks the value as no column. The normalizer removes it.
pub(super) fn without_collation(value: Expr) -> Expr {
    if explicit(&value).is_some() || implicit(&value).is_none() {
        return value;
    }
    match value.data_type() {
        DataType::Text | DataType::Collated(_) => Expr::case(vec![], value.cast(DataType::Text)),
        _ if is_collated(&value) => hidden(value),
        DataType::Other(_) => Expr::case(vec![], value),
        _ => value,
    }
}

/// What the select list of `query` computes for `column`.
pub(super) fn selected(column: ColumnId, mut query: &Rel) -> Option<&Expr> {
    while let (Op::Limit(_) | Op::Aggregate(_) | Op::With(_), [.., input]) = query.parts() {
        query = input;
    }
    let Op::Project(project) = query.op() else { return None };
    project.definition(column)
}

/// A column of a subquery after `IN`, whose `COLLATE` outranks the column before it.
pub(super) fn as_selected(column: Expr, subquery: &Rel) -> Result<Expr> {
    match column.as_column().and_then(|id| explicit(selected(id, subquery)?)) {
        Some(collation) => collate(column, collation),
        None => Ok(column),
    }
}

/// The arguments of `min`, `max` or `nullif`, which compare by the first collation among them.
pub(super) fn settle_arguments(values: &mut [Expr]) {
    if !values.iter().any(is_collated) {
        return;
    }
    let decides = values.iter().position(|value| of(value).is_some());
    let decides = decides.filter(|&at| of(&values[at]) != Some(DataType::Text));
    for (position, value) in values.iter_mut().enumerate() {
        if Some(position) != decides && !value.columns().is_empty() {
            *value = hidden(value.clone());
        }
    }
}
