//! The functions that an application registers with SQLite. A file does not list them, and a call
//! does not show whether it is an aggregate, so a schema must declare them.
//!
//! SQLite holds a function to no types, so only its number of arguments and its volatility count.

use eggplan_ir::{AggregateFunction, Expr, OverloadKind, ScalarFunction, Volatility};

use super::collation;
use crate::binder::Context;
use crate::dialect::postgres::read::Callee;
use crate::error::Result;
use crate::types::dynamic;

impl Context<'_> {
    /// Whether the call means a declared function of this kind, which SQLite prefers to its own.
    pub(super) fn is_declared(&self, callee: &Callee, count: usize, kind: OverloadKind) -> bool {
        !self.server().lists_builtins && self.is_kind(callee, count, kind) == Some(true)
    }

    pub(super) fn declared_call(&self, callee: &Callee, values: Vec<Expr>) -> Result<Expr> {
        let overloads = self.server().overloads(callee.name()).iter();
        let volatility = overloads.map(|it| it.volatility).max().unwrap_or(Volatility::Volatile);
        let function = ScalarFunction::new(callee.sql.clone(), dynamic());
        let collation = collation::passed_on(&values);
        let call = function.with_volatility(volatility).coerced_call(values)?;
        Ok(collation::inheriting(call, collation))
    }
}

pub(super) fn aggregate(callee: &Callee) -> AggregateFunction {
    AggregateFunction::new(callee.sql.clone(), dynamic())
}
