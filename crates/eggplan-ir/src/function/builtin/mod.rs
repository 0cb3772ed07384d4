//! The built-in scalar functions. Each has PostgreSQL's name and meaning.

mod choice;
mod number;
mod signature;
mod text;
mod time;

use super::{Functions, ScalarFunction};
use crate::{EvalError, Expr, ExprKind, Value};

type Evaluated<T = Value> = Result<T, EvalError>;

pub(super) fn scalars() -> Vec<ScalarFunction> {
    [choice::functions(), number::functions(), text::functions(), time::functions()].concat()
}

impl Expr {
    /// `coalesce(self, otherwise)`, with the type of `self`.
    pub fn or_if_null(self, otherwise: Expr) -> Expr {
        let coalesce = Functions::builtin().scalar("coalesce").cloned();
        let coalesce = coalesce.unwrap_or_else(|| choice::coalesce().into_builtin());
        let data_type = self.data_type().clone();
        Expr::new(ExprKind::Call(coalesce, vec![self, otherwise]), data_type)
    }
}

/// For arguments whose result only the engine can give.
fn beyond(arguments: &[Value]) -> EvalError {
    EvalError::Unsupported(format!("this function of {arguments:?}"))
}

fn failed(why: &str) -> EvalError {
    EvalError::Failed(why.into())
}
