//! The types within an expression.

use std::fmt::Display;
use std::mem::discriminant;

use super::{Checked, Defect, count, malformed, require};
use crate::{ColumnId, DataType, Expr, ExprKind, Value, with_stack};

/// A shared part counts once per use, so a short chain of doublings can exceed this.
const MAX_NODES: usize = 10_000_000;

/// Checks `expr`, where `type_of` gives the declared type of each column.
pub(super) fn check<'a>(expr: &Expr, type_of: &impl Fn(ColumnId) -> &'a DataType) -> Checked {
    use ExprKind::*;
    let own = expr.data_type();
    match expr.kind() {
        Column(id) => return stored(format_args!("a read of {id:?}"), own, type_of(*id)),
        Literal(Value::Null) => return Ok(()),
        Literal(value) => return expect(value, &value.data_type(), own),
        Parameter(number) => return require(*number > 0, "parameters are numbered from 1"),
        _ => {}
    }
    require(expr.size() <= MAX_NODES, format_args!("an expression has over {MAX_NODES} nodes"))?;
    with_stack(|| expr.children().try_for_each(|child| check(child, type_of)))?;
    match expr.kind() {
        Not(a) | IsTrue(a) => condition(a)?,
        And(items) | Or(items) => {
            count("operands of AND or OR", items.len(), 2, usize::MAX)?;
            items.iter().try_for_each(condition)?;
        }
        Compare(_, a, b) => meets(b, a.data_type())?,
        InList(value, items) => {
            count("items of IN", items.len(), 1, usize::MAX)?;
            items.iter().try_for_each(|item| meets(item, value.data_type()))?;
        }
        Like(_, a, b) => [a, b].into_iter().try_for_each(|text| meets(text, &DataType::Text))?,
        IsNull(_) | InArray(..) => {}
        Case(branches, otherwise) => {
            branches.iter().try_for_each(|(when, then)| condition(when).and(meets(then, own)))?;
            return meets(otherwise, own);
        }
        Arithmetic(_, a, b) => return arithmetic(a.data_type(), b.data_type()),
        Negate(a) => return arithmetic(a.data_type(), a.data_type()),
        Column(_) | Literal(_) | Parameter(_) | Cast(_) | Call(..) => return Ok(()),
    }
    condition(expr)
}

pub(super) fn condition(expr: &Expr) -> Checked {
    meets(expr, &DataType::Boolean)
}

/// Checks that `expr` may meet a value of the type `expected` without a cast.
pub(super) fn meets(expr: &Expr, expected: &DataType) -> Checked {
    expect(format_args!("{expr:?}"), expr.data_type(), expected)
}

/// Checks that a value may be kept in a column of the type `expected`. Widths may differ.
pub(super) fn stored(what: impl Display, found: &DataType, expected: &DataType) -> Checked {
    let numbers = found.is_exact_number() && expected.is_exact_number();
    if numbers && found.is_integer() != expected.is_integer() {
        return Err(wrong_type(what, found, expected));
    }
    expect(what, found, expected)
}

fn expect(what: impl Display, found: &DataType, expected: &DataType) -> Checked {
    let both = |test: fn(&DataType) -> bool| test(found) && test(expected);
    let alike = discriminant(found) == discriminant(expected)
        || is_opaque(found)
        || is_opaque(expected)
        || both(DataType::is_exact_number)
        || both(DataType::is_float)
        || both(DataType::is_text);
    if alike { Ok(()) } else { Err(wrong_type(what, found, expected)) }
}

fn wrong_type(what: impl Display, found: &DataType, expected: &DataType) -> Defect {
    Defect::WrongType { what: what.to_string(), expected: expected.clone(), found: found.clone() }
}

/// Whether only the engine knows what the type goes with.
fn is_opaque(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Unknown | DataType::Other(_))
}

fn arithmetic(a: &DataType, b: &DataType) -> Checked {
    use DataType::*;
    let countable =
        |each: &DataType| each.is_number() || matches!(each, Date | Time | Timestamp | Interval);
    if is_opaque(a) || is_opaque(b) || (countable(a) && countable(b)) {
        return Ok(());
    }
    Err(malformed(format_args!("there is no arithmetic on {a} and {b}")))
}
