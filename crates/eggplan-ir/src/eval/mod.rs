//! Works out an expression's value, as PostgreSQL would.

use crate::{Expr, ExprKind, Value};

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

impl Expr {
    /// The expression's value. `leaf` gives the values of its columns and parameters.
    pub fn evaluate(&self, leaf: &dyn Fn(&Expr) -> Option<Value>) -> Result<Value, EvalError> {
        let unsupported = || EvalError::Unsupported(format!("{self:?}"));
        match self.kind() {
            ExprKind::Literal(value) => Ok(value.clone()),
            ExprKind::Column(_) | ExprKind::Parameter(_) => leaf(self).ok_or_else(unsupported),
            _ => Err(unsupported()),
        }
    }
}
