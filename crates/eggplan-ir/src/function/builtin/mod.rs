//! The built-in scalar functions.

use super::{NullBehavior, ScalarFunction, Volatility};
use crate::{Expr, ExprKind, Value};

pub(super) fn scalars() -> Vec<ScalarFunction> {
    vec![coalesce()]
}

fn coalesce() -> ScalarFunction {
    ScalarFunction::generic("coalesce", |arguments| Some(arguments.first()?.data_type().clone()))
        .with_volatility(Volatility::Immutable)
        .with_null_behavior(NullBehavior::NullIfAllNull)
        .infallible()
        .with_evaluation(|values| {
            Ok(values.iter().find(|value| !value.is_null()).cloned().unwrap_or(Value::Null))
        })
}

impl Expr {
    /// `coalesce(self, otherwise)`, with the type of `self`.
    pub fn or_if_null(self, otherwise: Expr) -> Expr {
        let data_type = self.data_type().clone();
        Expr::new(ExprKind::Call(coalesce().into_builtin(), vec![self, otherwise]), data_type)
    }
}
