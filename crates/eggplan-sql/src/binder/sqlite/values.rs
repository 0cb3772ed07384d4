//! SQLite's operators and conversions.

use eggplan_ir::{
    ArithmeticOp, CompareOp, DataType, Expr, ExprKind, Functions, NullBehavior, ScalarFunction,
    Value, Volatility,
};

use crate::SqlError;
use crate::error::Result;
use crate::types::{dynamic, sqlite_type};

/// Every integer has 64 bits.
pub(crate) fn integer(number: i64) -> Expr {
    Expr::new(ExprKind::Literal(number.into()), DataType::Int64)
}

/// A call of one of SQLite's own functions, which eggplan cannot evaluate.
pub(super) fn own_function(name: &str, result: DataType, nulls: NullBehavior) -> ScalarFunction {
    ScalarFunction::new(name, result)
        .with_volatility(Volatility::Immutable)
        .with_null_behavior(nulls)
        .infallible()
}

/// The same value, with no type that eggplan could reason from.
pub(crate) fn native(value: Expr) -> Expr {
    if *value.data_type() == dynamic() {
        return value;
    }
    hidden(value)
}

pub(super) fn hidden(value: Expr) -> Expr {
    let identity = own_function("ifnull", dynamic(), NullBehavior::Unknown);
    Expr::new(ExprKind::Call(identity, vec![value, Expr::null(DataType::Unknown)]), dynamic())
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

/// The result of `CASE` or of a function does not have the collation of its operands.
pub(crate) fn without_collation(value: Expr) -> Expr {
    if matches!(value.data_type(), DataType::Collated(_)) { native(value) } else { value }
}

pub(crate) fn truth(value: Expr) -> Result<Expr> {
    let value = typed_parameter(value)?;
    Ok(match value.data_type() {
        DataType::Unknown | DataType::Boolean => value.convert(&DataType::Boolean)?,
        number if number.is_number() => value.coerced_compare(CompareOp::NotEq, integer(0))?,
        _ => Expr::new(ExprKind::Cast(value), DataType::other("real"))
            .compare(CompareOp::NotEq, integer(0)),
    })
}

pub(crate) fn numeric(value: Expr) -> Result<Expr> {
    let value = without_booleans(value)?;
    Ok(match value.data_type() {
        DataType::Unknown => value.convert(&DataType::Int64)?,
        number if number.is_number() || is_native(&value) => value,
        _ => native(value),
    })
}

pub(crate) fn textual(value: Expr) -> Result<Expr> {
    let value = without_booleans(value)?;
    Ok(match value.data_type() {
        DataType::Text | DataType::Other(_) => value,
        DataType::Unknown | DataType::Date => value.convert(&DataType::Text)?,
        whole if whole.is_integer() => value.convert(&DataType::Text)?,
        _ => native(value),
    })
}

pub(crate) fn concatenate(a: Expr, b: Expr) -> Result<Expr> {
    let function = Functions::builtin().scalar("||").ok_or_else(|| SqlError::unsupported("||"))?;
    Ok(Expr::new(ExprKind::Call(function.clone(), vec![textual(a)?, textual(b)?]), DataType::Text))
}

pub(crate) fn arithmetic(a: Expr, op: ArithmeticOp, b: Expr) -> Result<Expr> {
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
        // As far as eggplan knows, a hidden divisor may be NULL, so the result may be too.
        let b = if divides { hidden(b) } else { b };
        return Ok(Expr::new(ExprKind::Arithmetic(op, a, b), dynamic()));
    }
    if divides && b.as_literal().and_then(Value::as_f64).is_none_or(|divisor| divisor == 0.0) {
        let nullif =
            Functions::builtin().scalar("nullif").ok_or_else(|| SqlError::unsupported("nullif"))?;
        b = nullif.coerced_call(vec![b, integer(0)])?;
    }
    Ok(a.coerced_arithmetic(op, b)?)
}

/// Gives the values one type without changing any of them.
pub(crate) fn unify(values: &mut [Expr]) -> Result<DataType> {
    let is_null = |value: &Expr| value.as_literal() == Some(&Value::Null);
    let all = |values: &[Expr], test: &dyn Fn(&DataType) -> bool| {
        values.iter().all(|v| is_null(v) || test(v.data_type()))
    };
    if !all(values, &|each| *each == DataType::Boolean) {
        for value in &mut *values {
            *value = without_booleans(value.clone())?;
        }
    }
    let first = values
        .iter()
        .find(|value| !is_null(value))
        .map_or(DataType::Unknown, |v| v.data_type().clone());
    let target = match first {
        _ if all(values, &|each| *each == first) => first,
        _ if all(values, &DataType::is_text) => first,
        // An integer that became a decimal would be written, and would divide, as a real.
        _ if all(values, &DataType::is_integer) => return Ok(Expr::unify(values)?),
        _ => dynamic(),
    };
    for value in values {
        let plain = is_null(value) || target != dynamic();
        *value = if plain { value.clone().convert(&target)? } else { native(value.clone()) };
    }
    Ok(target)
}

/// Makes dynamic each of `types` that would change its value, and tells whether there was one.
pub(crate) fn widen(types: &mut [DataType], values: &[Expr]) -> bool {
    let holds = |target: &DataType, value: &Expr| {
        *target == dynamic()
            || value.data_type() == target
            || value.as_literal() == Some(&Value::Null)
    };
    let narrow = types.iter_mut().zip(values).filter(|(target, value)| !holds(target, value));
    narrow.map(|(target, _)| *target = dynamic()).count() > 0
}

pub(crate) fn cast(value: Expr, declared: &str) -> Result<Expr> {
    let (value, target) = (without_booleans(value)?, sqlite_type(declared));
    let source = value.data_type();
    let is_plain = *source == DataType::Unknown || *source == target || source.is_integer();
    let name = match target {
        // The cast stays in sight, since it hints that the column holds values of other types.
        DataType::Int64 | DataType::Float64 if *source == target && !value.columns().is_empty() => {
            return Ok(Expr::new(ExprKind::Cast(value), target));
        }
        DataType::Int64 | DataType::Float64 | DataType::Text if is_plain => {
            return Ok(value.convert(&target)?);
        }
        DataType::Int64 => "integer",
        DataType::Float64 => "real",
        DataType::Text => "text",
        _ if target == dynamic() => "blob",
        _ => "numeric",
    };
    let cast = Expr::new(ExprKind::Cast(value), DataType::other(name));
    Ok(if target.is_number() { cast.convert(&target)? } else { cast })
}
