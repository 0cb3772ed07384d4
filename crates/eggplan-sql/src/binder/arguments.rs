//! What stands between a call's brackets.

use eggplan_ir::Expr;
use itertools::Itertools;
use sqlparser::ast::{
    self, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments,
};

use super::context::{Context, refuse};
use super::forms::quoted;
use crate::error::Result;
use crate::names::Written;
use crate::{Dialect, SqlError};

#[derive(Default)]
pub(super) struct Arguments<'a> {
    /// All but the `rows`.
    pub(super) values: Vec<&'a ast::Expr>,
    /// Each `t.*`, with its position among all the arguments.
    pub(super) rows: Vec<(usize, &'a ast::ObjectName)>,
    /// The SQL before an argument, such as `days => ` or `VARIADIC `, with its position.
    pub(super) labels: Vec<(usize, String)>,
    pub(super) star: bool,
    pub(super) distinct: bool,
    pub(super) order: &'a [ast::OrderByExpr],
}

impl<'a> Arguments<'a> {
    pub(super) fn of(call: &'a ast::Function) -> Result<Self> {
        refuse(&[
            (call.null_treatment == Some(ast::NullTreatment::IgnoreNulls), "IGNORE NULLS"),
            (!matches!(call.parameters, FunctionArguments::None), "a second list of arguments"),
        ])?;
        let list = match &call.args {
            FunctionArguments::None => return Ok(Self::default()),
            FunctionArguments::Subquery(_) => {
                return Err(SqlError::unsupported("a function of a whole subquery"));
            }
            FunctionArguments::List(list) => list,
        };
        let mut arguments = Self::listed(&list.args)?;
        arguments.distinct = list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
        match &list.clauses[..] {
            [] => {}
            [FunctionArgumentClause::OrderBy(keys)] => arguments.order = keys,
            _ => {
                return Err(SqlError::unsupported(
                    "a clause other than ORDER BY among the arguments",
                ));
            }
        }
        Ok(arguments)
    }

    pub(super) fn listed(list: &'a [FunctionArg]) -> Result<Self> {
        let mut arguments = Self::default();
        for (position, argument) in list.iter().enumerate() {
            let value = match argument {
                FunctionArg::Unnamed(value) => value,
                FunctionArg::Named { name, arg, operator }
                | FunctionArg::ExprNamed { name: ast::Expr::Identifier(name), arg, operator }
                    if ["=>", ":="].contains(&&*operator.to_string()) =>
                {
                    let name = quoted(&Written::new(name, Dialect::Postgres).name)?;
                    arguments.labels.push((position, format!("{name} => ")));
                    arg
                }
                _ => return Err(SqlError::unsupported("this form of named argument")),
            };
            match value {
                FunctionArgExpr::Expr(value) => match marked(value, "variadic") {
                    Some(array) => {
                        arguments.labels.push((position, "VARIADIC ".into()));
                        arguments.values.push(array);
                    }
                    None => arguments.values.push(value),
                },
                FunctionArgExpr::QualifiedWildcard(name) => arguments.rows.push((position, name)),
                FunctionArgExpr::Wildcard if list.len() == 1 => arguments.star = true,
                _ => return Err(SqlError::unsupported("* among other arguments")),
            }
        }
        Ok(arguments)
    }

    /// How many there are.
    pub(super) fn count(&self) -> usize {
        self.values.len() + self.rows.len()
    }

    /// The arguments in a template, each after its label.
    pub(super) fn template(&self) -> String {
        let mut labels = self.labels.iter().peekable();
        let argument = |position| {
            let label = labels.next_if(|(at, _)| *at == position).map_or("", |(_, label)| label);
            format!("{label}{{{position}}}")
        };
        (0..self.count()).map(argument).join(", ")
    }
}

/// The operand of `VARIADIC` or `SYMMETRIC`.
pub(super) fn marked<'a>(written: &'a ast::Expr, word: &str) -> Option<&'a ast::Expr> {
    match written {
        ast::Expr::Prefixed { prefix, value } if prefix.value.eq_ignore_ascii_case(word) => {
            Some(value)
        }
        _ => None,
    }
}

impl<'a> Context<'a> {
    /// The values of arguments that may have no labels.
    pub(super) fn plain_values(&mut self, arguments: &Arguments<'a>) -> Result<Vec<Expr>> {
        refuse(&[(!arguments.labels.is_empty(), "a named or VARIADIC argument in this call")])?;
        self.argument_values(arguments, false)
    }

    /// If they are `lazy`, as for `COALESCE`, each is evaluated only if those before it are NULL.
    pub(super) fn argument_values(
        &mut self,
        arguments: &Arguments<'a>,
        lazy: bool,
    ) -> Result<Vec<Expr>> {
        let (outside, mut values) =
            (self.frame.guards.len(), Vec::with_capacity(arguments.count()));
        for written in &arguments.values {
            let value = self.expr(written)?;
            self.frame.guards.extend(lazy.then(|| value.clone().is_null()));
            values.push(value);
        }
        self.frame.guards.truncate(outside);
        for (position, name) in &arguments.rows {
            values.insert(*position, self.row_of(name)?);
        }
        Ok(values)
    }
}
