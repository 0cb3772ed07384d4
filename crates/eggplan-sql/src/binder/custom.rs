//! The embedder's own operators, constants and forms of expression.

use std::fmt::Display;

use eggplan_ir::{Expr, ExprKind};
use sqlparser::ast;

use super::context::Context;
use crate::SqlError;
use crate::error::Result;

/// Binds an operand of the expression that an [`ExprBinder`] was given.
pub type BindOperand<'b, 'e> = dyn FnMut(&'e ast::Expr) -> Result<Expr, SqlError> + 'b;

/// Binds the expressions that eggplan does not know, or that mean something else to an engine.
///
/// It is asked first about every expression but a name or a constant. `None` leaves that to eggplan,
/// and must be given before any operand is bound.
pub type ExprBinder<'a> = dyn for<'b, 'e> Fn(&'e ast::Expr, &mut BindOperand<'b, 'e>) -> Result<Option<Expr>, SqlError>
    + Sync
    + 'a;

impl<'a> Context<'a> {
    pub(super) fn own_expr(&mut self, written: &'a ast::Expr) -> Result<Option<Expr>> {
        let Some(bind) = self.expr_binder else { return Ok(None) };
        bind(written, &mut |operand| self.expr(operand))
    }

    /// A call of the embedder's operator, if one takes these operands.
    pub(super) fn own_operator<const N: usize>(
        &self,
        op: &impl Display,
        operands: [&Expr; N],
    ) -> Result<Option<Expr>> {
        let all = self.catalog.functions().operators();
        if all.is_empty() {
            return Ok(None);
        }
        let symbol = op.to_string();
        // `'1' + $1` is not for an operator on vectors, though both convert.
        let is_standard = ["+", "-", "*", "/", "%", "||"].contains(&&*symbol);
        if is_standard && !operands.iter().any(|operand| operand.data_type().is_other()) {
            return Ok(None);
        }
        // Any value converts to and from an engine's own type, which must not decide the choice.
        let keeps_types = |call: &Expr| {
            operands.iter().zip(call.children()).all(|(given, taken)| {
                let (given_type, taken) = (given.data_type(), taken.data_type());
                given.is_untyped()
                    || given_type == taken
                    || !(given_type.is_other() || taken.is_other())
            })
        };
        let mut mismatch = None;
        for operator in all.get(&*symbol).into_iter().flatten() {
            match operator.coerced_call(operands.map(Expr::clone).into()) {
                Ok(call) if keeps_types(&call) => return self.own_constants(call).map(Some),
                Ok(_) => {}
                Err(error) => mismatch = Some(error),
            }
        }
        // The operator may have another meaning for a type of the engine's own, or for integers.
        let is_plain = operands.iter().all(|it| !it.data_type().is_other());
        let is_builtin = ["&", "|", "<<", ">>", "^", "~"].contains(&&*symbol);
        mismatch.filter(|_| is_plain && !is_builtin).map_or(Ok(None), |error| Err(error.into()))
    }

    /// The value as a constant, if it casts text to one of the embedder's types.
    pub(crate) fn own_constant(&self, value: Expr) -> Result<Expr> {
        Ok(self.catalog.functions().constant(&value)?.unwrap_or(value))
    }

    /// The call with each such argument as a constant.
    pub(super) fn own_constants(&self, call: Expr) -> Result<Expr> {
        let ExprKind::Call(function, arguments) = call.kind() else { return Ok(call) };
        let arguments = arguments.iter().map(|argument| self.own_constant(argument.clone()));
        let kind = ExprKind::Call(function.clone(), arguments.collect::<Result<_>>()?);
        Ok(Expr::new(kind, call.data_type().clone()))
    }
}
