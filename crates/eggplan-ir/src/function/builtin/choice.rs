//! Functions that give one of their arguments.

use std::cmp::Ordering;

use super::{Evaluated, beyond};
use crate::{Expr, NullBehavior, ScalarFunction, Value, Volatility};

pub(super) fn functions() -> Vec<ScalarFunction> {
    vec![
        coalesce(),
        one_of("greatest").with_evaluation(|values| extreme(values, Ordering::Greater)),
        one_of("least").with_evaluation(|values| extreme(values, Ordering::Less)),
        nullif(),
    ]
}

pub(super) fn coalesce() -> ScalarFunction {
    one_of("coalesce").with_evaluation(|values| {
        Ok(values.iter().find(|value| !value.is_null()).cloned().unwrap_or(Value::Null))
    })
}

fn one_of(name: &str) -> ScalarFunction {
    ScalarFunction::generic(name, |arguments| Some(arguments.first()?.data_type().clone()))
        .with_coercion(|arguments| Expr::unify(arguments).map(drop))
        .with_volatility(Volatility::Immutable)
        .with_null_behavior(NullBehavior::NullIfAllNull)
        .infallible()
}

fn extreme(values: &[Value], wanted: Ordering) -> Evaluated {
    let mut best = &Value::Null;
    for value in values.iter().filter(|value| !value.is_null()) {
        if best.is_null() || value.compare(best).ok_or_else(|| beyond(values))? == wanted {
            best = value;
        }
    }
    Ok(best.clone())
}

fn nullif() -> ScalarFunction {
    let result_type = |arguments: &[Expr]| match arguments {
        [value, _] => Some(value.data_type().clone()),
        _ => None,
    };
    ScalarFunction::generic("nullif", result_type)
        .with_coercion(|arguments| {
            if arguments.iter().all(|argument| argument.as_literal() == Some(&Value::Null))
                && let [a, b] = arguments
                && a.data_type() == b.data_type()
            {
                return Ok(());
            }
            let is_decimal = |each: &Expr| matches!(each.data_type(), crate::DataType::Decimal(_));
            let has_decimal = arguments.iter().any(is_decimal);
            Expr::make_comparable(arguments)?;
            // An integer that is compared with a decimal comes out as one.
            if let [value, _] = arguments
                && value.data_type().is_integer()
                && has_decimal
            {
                *value = value.clone().convert(&crate::DataType::NUMERIC)?;
            }
            Ok(())
        })
        .with_volatility(Volatility::Immutable)
        .infallible()
        .with_evaluation(|values| match values {
            [a, b] if a.compare(b) == Some(Ordering::Equal) => Ok(Value::Null),
            [a, _] => Ok(a.clone()),
            _ => Err(beyond(values)),
        })
}
