//! SQLite's operators and conversions.
//!
//! A value that is typed as a real or a decimal is finite, so arithmetic on it never gives the NULL
//! that `Inf - Inf` does. Whatever could be infinite has one of SQLite's own types.

use eggplan_ir::{
    ArithmeticOp, CompareOp, DataType, Expr, ExprKind, Functions, NullBehavior, ScalarFunction,
    Value, Volatility,
};

use super::collation;
use crate::SqlError;
use crate::error::Result;
use crate::types::{dynamic, sqlite_type};

/// Every integer has 64 bits.
pub(super) fn integer(number: i64) -> Expr {
    Expr::new(ExprKind::Literal(number.into()), DataType::Int64)
}

/// A constant that is no integer of 64 bits, unless it is hexadecimal: `0xffffffffffffffff` is -1.
pub(super) fn large_or_real(written: &str) -> Result<Expr> {
    let hexadecimal = written
        .to_ascii_lowercase()
        .strip_prefix("0x")
        .map(|digits| u64::from_str_radix(digits, 16));
    if let Some(Ok(bits)) = hexadecimal {
        return Ok(integer(bits.cast_signed()));
    }
    let number: f64 =
        written.parse().map_err(|_| SqlError::invalid(format!("{written} is not a number")))?;
    // A little arithmetic takes any other to infinity.
    let is_moderate = number == 0.0 || (1e-40..=1e40).contains(&number.abs());
    let data_type = if is_moderate { DataType::Float64 } else { dynamic() };
    Ok(Expr::new(ExprKind::Literal(number.into()), data_type))
}

/// A call of one of SQLite's own functions, which eggplan cannot evaluate.
pub(super) fn own_function(name: &str, result: DataType, nulls: NullBehavior) -> ScalarFunction {
    ScalarFunction::new(name, result)
        .with_volatility(Volatility::Immutable)
        .with_null_behavior(nulls)
        .infallible()
}

/// The same value, with no type that eggplan could reason from.
pub(super) fn native(value: Expr) -> Expr {
    if *value.data_type() == dynamic() {
        return value;
    }
    hidden(value)
}

/// The same value, without its type, its affinity or its column's collation.
pub(super) fn hidden(value: Expr) -> Expr {
    hidden_as(value, dynamic())
}

pub(super) fn hidden_as(value: Expr, result: DataType) -> Expr {
    let identity = own_function("ifnull", result.clone(), NullBehavior::Unknown);
    Expr::new(ExprKind::Call(identity, vec![value, Expr::null(DataType::Unknown)]), result)
}

/// The operand, if [`hidden`] made this.
pub(super) fn hidden_operand(value: &Expr) -> Option<&Expr> {
    let ExprKind::Call(function, operands) = value.kind() else { return None };
    operands.first().filter(|_| function.name() == "ifnull" && *value.data_type() == dynamic())
}

pub(super) fn is_native(value: &Expr) -> bool {
    matches!(value.data_type(), DataType::Other(_))
}

/// A parameter may be bound to a value of any type.
fn typed_parameter(value: Expr) -> Result<Expr> {
    match (value.data_type(), value.as_literal()) {
        (DataType::Unknown, None) if value.as_column().is_none() => Ok(value.convert(&dynamic())?),
        _ => Ok(value),
    }
}

/// A condition is the integer 0 or 1.
pub(super) fn without_booleans(value: Expr) -> Result<Expr> {
    match value.data_type() {
        DataType::Boolean => Ok(value.convert(&DataType::Int64)?),
        _ => typed_parameter(value),
    }
}

pub(super) fn truth(value: Expr) -> Result<Expr> {
    let value = typed_parameter(value)?;
    Ok(match value.data_type() {
        DataType::Unknown | DataType::Boolean => value.convert(&DataType::Boolean)?,
        number if number.is_number() => value.coerced_compare(CompareOp::NotEq, integer(0))?,
        _ => value
            .cast(dynamic())
            .cast(DataType::other("real"))
            .compare(CompareOp::NotEq, integer(0)),
    })
}

pub(super) fn numeric(value: Expr) -> Result<Expr> {
    let value = without_booleans(value)?;
    Ok(match value.data_type() {
        DataType::Unknown => value.convert(&DataType::Int64)?,
        number if number.is_number() || is_native(&value) => value,
        _ => native(value),
    })
}

pub(super) fn textual(value: Expr) -> Result<Expr> {
    let value = without_booleans(value)?;
    Ok(match value.data_type() {
        DataType::Text | DataType::Other(_) => value,
        DataType::Unknown | DataType::Date => value.convert(&DataType::Text)?,
        whole if whole.is_integer() => value.convert(&DataType::Text)?,
        _ => native(value),
    })
}

pub(super) fn concatenate(a: Expr, b: Expr) -> Result<Expr> {
    let function = Functions::builtin().scalar("||").ok_or_else(|| SqlError::unsupported("||"))?;
    let collation = collation::passed_on(&[a.clone(), b.clone()]);
    let call = ExprKind::Call(function.clone(), vec![textual(a)?, textual(b)?]);
    Ok(collation::inheriting(Expr::new(call, DataType::Text), collation))
}

/// `+value`, which is the value without its affinity.
pub(super) fn plus(value: Expr) -> Expr {
    if value.as_literal().is_some() || *value.data_type() == DataType::Unknown {
        return value;
    }
    let never = Expr::null(value.data_type().clone());
    Expr::case(vec![(Expr::literal(true), value)], never)
}

/// The operand, if [`plus`] made this.
pub(super) fn plus_operand(value: &Expr) -> Option<&Expr> {
    let ExprKind::Case(branches, _) = value.kind() else { return None };
    let [(always, operand)] = &branches[..] else { return None };
    (always.as_literal() == Some(&Value::Boolean(true))).then_some(operand)
}

pub(super) fn minus(value: Expr) -> Result<Expr> {
    match numeric(value)? {
        loose if is_native(&loose) => {
            Ok(own_function("-", dynamic(), NullBehavior::Strict).coerced_call(vec![loose])?)
        }
        number => Ok(-number),
    }
}

/// `&`, `|`, `<<`, `>>` or `~`, which make integers of any operands.
pub(super) fn bitwise(symbol: &str, operands: Vec<Expr>) -> Result<Expr> {
    Ok(own_function(symbol, DataType::Int64, NullBehavior::Propagates).coerced_call(operands)?)
}

pub(super) fn arithmetic(a: Expr, op: ArithmeticOp, b: Expr) -> Result<Expr> {
    let (a, mut b) = (numeric(a)?, numeric(b)?);
    let types = [a.data_type(), b.data_type()];
    let divides = matches!(op, ArithmeticOp::Divide | ArithmeticOp::Remainder);
    // A NUMERIC column holds integers and reals, which divide differently.
    let settled = match op {
        _ if is_native(&a) || is_native(&b) => false,
        _ if types.iter().all(|each| each.is_integer()) => true,
        ArithmeticOp::Divide => types.iter().any(|each| each.is_float()),
        op => op != ArithmeticOp::Remainder,
    };
    if !settled {
        let operator = own_function(op.symbol(), dynamic(), NullBehavior::Strict);
        return Ok(operator.coerced_call(vec![a, b])?);
    }
    if divides && b.as_literal().and_then(Value::as_f64).is_none_or(|divisor| divisor == 0.0) {
        let nullif =
            Functions::builtin().scalar("nullif").ok_or_else(|| SqlError::unsupported("nullif"))?;
        b = nullif.coerced_call(vec![b, integer(0)])?;
    }
    Ok(a.coerced_arithmetic(op, b)?)
}

/// Gives the values one type without changing any of them.
pub(super) fn unify(values: &mut [Expr]) -> Result<DataType> {
    let is_null = |value: &Expr| value.as_literal() == Some(&Value::Null);
    let all = |values: &[Expr], test: &dyn Fn(&DataType) -> bool| {
        values.iter().all(|v| is_null(v) || test(v.data_type()))
    };
    if !all(values, &|each| *each == DataType::Boolean) {
        for value in &mut *values {
            *value = without_booleans(value.clone())?;
        }
    }
    let Some(first) = values.iter().find(|value| !is_null(value)) else {
        return Ok(Expr::unify(values)?);
    };
    let collation = collation::passed_on(values).or_else(|| values.iter().find_map(collation::of));
    let collation = collation.unwrap_or(DataType::Text);
    let first = first.data_type().clone();
    let (target, is_uniform) = match first {
        _ if all(values, &DataType::is_text) => (collation, true),
        _ if all(values, &|each| *each == first) => (first, true),
        // An integer that became a decimal would be written, and would divide, as a real.
        _ if all(values, &DataType::is_integer) => (DataType::Int64, true),
        _ if collation == DataType::Text => (dynamic(), false),
        _ => (collation, false),
    };
    for value in values {
        *value = match value.clone() {
            value if is_uniform || is_null(&value) => value.convert(&target)?,
            value if target == dynamic() => native(value),
            value => collation::stating(value, &target),
        };
    }
    Ok(target)
}

/// Makes dynamic each of `types` that would change its value, and tells whether there was one.
pub(super) fn widen(types: &mut [DataType], values: &[Expr]) -> bool {
    let holds = |target: &DataType, value: &Expr| {
        *target == dynamic()
            || value.data_type() == target
            || value.as_literal() == Some(&Value::Null)
    };
    let narrow = types.iter_mut().zip(values).filter(|(target, value)| !holds(target, value));
    narrow.map(|(target, _)| *target = dynamic()).count() > 0
}

/// A cast that SQLite evaluates. Even one to the operand's own type stays: it gives an affinity,
/// makes text of a blob in a `TEXT` column, and makes an integer of a product that overflowed.
pub(super) fn cast(value: Expr, declared: &str) -> Result<Expr> {
    let value = without_booleans(value)?;
    let is_whole = value.data_type().is_integer() && !value.columns().is_empty();
    let target = match sqlite_type(declared) {
        target @ (DataType::Float64 | DataType::Text) if is_whole => return Ok(value.cast(target)),
        DataType::Int64 => DataType::Int64,
        DataType::Float64 if value.data_type().is_number() => DataType::Float64,
        DataType::Float64 => DataType::other("real"),
        DataType::Text => collation::of(&value).unwrap_or(DataType::Text),
        _ if declared.to_ascii_lowercase().contains("blob") => DataType::other("blob"),
        _ => DataType::other("numeric"),
    };
    Ok(value.cast(dynamic()).cast(target))
}

/// The operand, if [`cast`] made this.
pub(super) fn cast_operand(value: &Expr) -> Option<&Expr> {
    let ExprKind::Cast(operand) = value.kind() else { return None };
    match (operand.kind(), value.data_type()) {
        _ if collation::is_collate(value) => None,
        (ExprKind::Cast(inner), _) if *operand.data_type() == dynamic() => Some(inner),
        (_, DataType::Float64 | DataType::Text) if operand.data_type().is_integer() => {
            Some(operand)
        }
        _ => (*operand.data_type() == dynamic()).then_some(operand),
    }
}
