//! `(value).*` in a select list, which stands for `(value).field` of each field.

use std::cell::OnceCell;
use std::rc::Rc;

use eggplan_ir::{DataType, Expr, Name, Volatility};
use sqlparser::ast;

use super::arguments::Arguments;
use super::array::field_name;
use super::context::Context;
use super::forms::{form, quoted};
use super::outputs::unnested;
use super::table_function::WrittenCall;
use crate::SqlError;
use crate::dialect::postgres::read::Callee;
use crate::error::Result;
use crate::parse::marked;

/// A value whose fields are listed. They share one binding of it, so that a set is made once.
#[derive(Clone)]
pub(super) struct Composite<'a>(&'a ast::Expr, Rc<OnceCell<Expr>>);

/// The value, if the expression is `(value).*`.
pub(super) fn expanded(expr: &ast::Expr) -> Option<&ast::Expr> {
    let ast::Expr::CompoundFieldAccess { root, access_chain } = expr else { return None };
    matches!(&access_chain[..], [only] if field_name(only).and_then(marked).is_some())
        .then(|| unnested(root))
}

impl<'a> Context<'a> {
    pub(super) fn fields(&self, value: &'a ast::Expr) -> Result<(Composite<'a>, Vec<Name>)> {
        let columns = match value {
            ast::Expr::Cast { data_type, .. } => self.row_type(data_type),
            ast::Expr::Function(call) => {
                let call = WrittenCall::new(Callee::function(&call.name), Arguments::of(call)?);
                Some(self.result_columns(&call)?)
            }
            _ => None,
        };
        let Some(columns) = columns.filter(|all| all.iter().all(|it| !it.name.is_empty())) else {
            let error = SqlError::unsupported(".* after a value whose fields are not known");
            return Err(error.with_help("name each field"));
        };
        Ok((Composite(value, Rc::default()), columns.into_iter().map(|it| it.name).collect()))
    }

    pub(super) fn field(&mut self, of: &Composite<'a>, name: &Name) -> Result<Expr> {
        let Composite(written, bound) = of;
        let value = bound.get().cloned().map_or_else(|| self.expr(written), Ok)?;
        let field = form(format!("({{0}}).{}", quoted(name)?), DataType::opaque());
        let value = bound.get_or_init(|| value).clone();
        self.carry_form(field.with_volatility(Volatility::Stable), &[value])
    }
}
