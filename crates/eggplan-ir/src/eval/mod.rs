//! Works out an expression's value, as PostgreSQL would.

mod arithmetic;
mod array;
mod calendar;
mod cast;
mod decimal;
mod interval;
mod like;
mod parse;
#[cfg(test)]
mod tests;

use std::fmt::Display;

use smallvec::SmallVec;

use crate::{CompareOp, DataType, Expr, ExprKind, ScalarFunction, Value, with_stack};

/// Why an expression has no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EvalError {
    /// The engine would raise an error too, as for a division by zero.
    #[error("{0}")]
    Failed(String),
    /// Only the engine can say, as for text under a collation.
    #[error("eggplan cannot evaluate {0}")]
    Unsupported(String),
}

type Evaluated<T = Value> = Result<T, EvalError>;
type LeafValues<'a> = &'a dyn Fn(&Expr) -> Option<Value>;

fn unsupported(what: impl Display) -> EvalError {
    EvalError::Unsupported(what.to_string())
}

fn out_of_range(data_type: &DataType) -> EvalError {
    EvalError::Failed(format!("{data_type} out of range"))
}

fn division_by_zero() -> EvalError {
    EvalError::Failed("division by zero".into())
}

fn invalid(text: &str, data_type: &DataType) -> EvalError {
    EvalError::Failed(format!("{text:?} is not a valid {data_type}"))
}

impl Expr {
    /// The expression's value. `leaf` gives the values of its columns and parameters.
    ///
    /// The value is exact or there is none: a product with more digits than a [`Value`] holds is
    /// [`Unsupported`](EvalError::Unsupported), as is anything that depends on a collation or on a
    /// type of the engine's own. An operand that settles an `AND`, `OR` or `IN` does so whatever
    /// errors the others raise, since they may be evaluated in any order.
    ///
    /// ```
    /// use eggplan_ir::{EvalError, Expr, Value};
    ///
    /// let half = Expr::literal(7) / Expr::literal(2);
    /// assert_eq!(half.evaluate(&|_| None), Ok(Value::Integer(3)));
    /// let too_big = Expr::literal(i32::MAX) + Expr::literal(1);
    /// assert!(matches!(too_big.evaluate(&|_| None), Err(EvalError::Failed(_))));
    /// ```
    pub fn evaluate(&self, leaf: &dyn Fn(&Expr) -> Option<Value>) -> Result<Value, EvalError> {
        match self.kind() {
            ExprKind::Literal(value) => Ok(value.clone()),
            ExprKind::Column(_) | ExprKind::Parameter(_) => {
                leaf(self).ok_or_else(|| unsupported(format_args!("{self:?} without its value")))
            }
            _ => with_stack(|| self.evaluate_operator(leaf)),
        }
    }

    fn evaluate_operator(&self, leaf: LeafValues<'_>) -> Evaluated {
        use ExprKind::*;
        let value = |part: &Expr| part.evaluate(leaf);
        let truth = |part: &Expr| as_truth(value(part)?);
        let outcome = match self.kind() {
            Column(_) | Literal(_) | Parameter(_) => return value(self),
            Arithmetic(op, a, b) => {
                return arithmetic::apply(*op, &value(a)?, &value(b)?, self.data_type());
            }
            Negate(a) => return arithmetic::negate(&value(a)?, self.data_type()),
            Cast(a) => return cast::explicit(&value(a)?, a.data_type(), self.data_type()),
            Call(function, arguments) => return call(function, arguments, leaf),
            Case(branches, otherwise) => {
                for (when, then) in branches {
                    if truth(when)? == Some(true) {
                        return value(then);
                    }
                }
                return value(otherwise);
            }
            Not(a) => truth(a)?.map(|holds| !holds),
            And(items) => settle(false, items.iter().map(truth))?,
            Or(items) => settle(true, items.iter().map(truth))?,
            IsNull(a) => Some(value(a)?.is_null()),
            IsTrue(a) => Some(truth(a)? == Some(true)),
            Compare(op, a, b) => compare(*op, (a, &value(a)?), (b, &value(b)?))?,
            InList(a, items) => {
                let sought = value(a)?;
                let equals = |item| compare(CompareOp::Eq, (a, &sought), (item, &value(item)?));
                settle(true, items.iter().map(equals))?
            }
            InArray(a, array) => match value(array)? {
                Value::Null => None,
                array => {
                    let sought = value(a)?;
                    let items = array::items_like(&array, a.data_type())?;
                    let equals = |item| compare(CompareOp::Eq, (a, &sought), (a, item));
                    settle(true, items.iter().map(equals))?
                }
            },
            Like(options, text, pattern) => match (value(text)?, value(pattern)?) {
                (Value::Null, _) | (_, Value::Null) => None,
                (Value::Text(a), Value::Text(b)) => {
                    understood([text, pattern])?;
                    Some(like::matches(&a, &b, *options)?)
                }
                _ => return Err(unsupported("LIKE on anything but text")),
            },
        };
        Ok(outcome.map_or(Value::Null, Value::Boolean))
    }
}

fn as_truth(value: Value) -> Evaluated<Option<bool>> {
    match value {
        Value::Null => Ok(None),
        Value::Boolean(holds) => Ok(Some(holds)),
        other => Err(unsupported(format_args!("{other} as a condition"))),
    }
}

/// A three-valued `OR` if `decisive` is true, and otherwise an `AND`.
fn settle(
    decisive: bool,
    operands: impl Iterator<Item = Evaluated<Option<bool>>>,
) -> Evaluated<Option<bool>> {
    let mut outcome = Ok(Some(!decisive));
    for operand in operands {
        match operand {
            Ok(Some(holds)) if holds == decisive => return operand,
            Ok(None) if outcome.is_ok() => outcome = operand,
            Ok(_) => {}
            // An operand that only the engine can evaluate might yet settle the outcome.
            Err(_) if matches!(outcome, Err(EvalError::Unsupported(_))) => {}
            Err(_) => outcome = operand,
        }
    }
    outcome
}

fn compare(op: CompareOp, a: (&Expr, &Value), b: (&Expr, &Value)) -> Evaluated<Option<bool>> {
    if a.1.is_null() || b.1.is_null() {
        return Ok((!op.is_strict()).then(|| op.accepts(a.1.is_null().cmp(&b.1.is_null()))));
    }
    let orders = !matches!(op, CompareOp::Eq | CompareOp::NotEq) && op.is_strict();
    if orders || ![a.0, b.0].iter().all(|side| side.data_type().has_known_equality()) {
        understood([a.0, b.0])?;
    }
    let ordering = a.1.compare(b.1).ok_or_else(|| {
        unsupported(format_args!("a comparison of {} with {}", a.1.data_type(), b.1.data_type()))
    })?;
    Ok(Some(op.accepts(ordering)))
}

fn call(function: &ScalarFunction, arguments: &[Expr], leaf: LeafValues<'_>) -> Evaluated {
    let mut values = arguments.iter().map(|argument| argument.evaluate(leaf));
    match function.builtin_name() {
        // Like CASE, it evaluates no more than it needs.
        Some("coalesce") => {
            return values.find(|value| *value != Ok(Value::Null)).unwrap_or(Ok(Value::Null));
        }
        Some(_) => understood(arguments)?,
        None => {}
    }
    function.evaluate(&values.collect::<Evaluated<SmallVec<[Value; 4]>>>()?)
}

/// Refuses operands whose meaning only the engine knows.
fn understood<'a>(operands: impl IntoIterator<Item = &'a Expr>) -> Evaluated<()> {
    match operands.into_iter().map(Expr::data_type).find(|each| !each.has_known_order()) {
        Some(opaque) => Err(unsupported(format_args!("an operation on {opaque}"))),
        None => Ok(()),
    }
}
