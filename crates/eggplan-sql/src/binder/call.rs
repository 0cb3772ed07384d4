//! Calls of functions, and the functions that SQL gives a syntax of their own.

use eggplan_ir::{Expr, Functions, Name};
use sqlparser::ast::{
    self, CeilFloorKind, DateTimeField, FunctionArg, FunctionArgExpr, FunctionArgumentClause,
    FunctionArguments, TrimWhereField,
};

use super::context::{Context, refuse};

use super::window::window_function;
use crate::dialect::postgres::read::{Callee, time_unit};
use crate::error::Result;
use crate::names::suggest;
use crate::{SqlError, SqlErrorKind};

/// What stands between a call's brackets.
#[derive(Default)]
pub(super) struct Arguments<'a> {
    pub(super) values: Vec<&'a ast::Expr>,
    pub(super) star: bool,
    pub(super) distinct: bool,
    pub(super) order: &'a [ast::OrderByExpr],
}

impl<'a> Context<'a> {
    pub(super) fn call(&mut self, call: &'a ast::Function) -> Result<Expr> {
        let (name, arguments) = (function_name(call), arguments(call)?);
        if arguments.star && (name != "count" || arguments.distinct) {
            return Err(SqlError::invalid(format!("{name} does not take * here")));
        }
        if let Some(over) = &call.over {
            return self.window_call(&name, call, &arguments, over);
        }
        let callee = Callee::function(&call.name);
        if let Some(function) = self.reader.aggregate_named(self, &callee, arguments.values.len()) {
            return self.aggregate(&function, call, &arguments);
        }
        if window_function(&name).is_some() {
            return Err(SqlError::invalid(format!("{name} needs OVER")));
        }
        // COALESCE evaluates an argument only if those before it are NULL.
        let (lazy, outside) =
            (matches!(name.as_str(), "coalesce" | "ifnull"), self.frame.guards.len());
        let mut values = Vec::with_capacity(arguments.values.len());
        for written in &arguments.values {
            let value = self.expr(written)?;
            self.frame.guards.extend(lazy.then(|| value.clone().is_null()));
            values.push(value);
        }
        self.frame.guards.truncate(outside);
        let result = self.scalar(&callee, values)?;
        if arguments.distinct || !arguments.order.is_empty() || call.filter.is_some() {
            return Err(SqlError::invalid(format!("{name} is not an aggregate")));
        }
        Ok(result)
    }

    fn scalar(&mut self, callee: &Callee, values: Vec<Expr>) -> Result<Expr> {
        match self.catalog.functions().scalar(&callee.folded()) {
            Some(own) if own.builtin_name().is_none() => Ok(own.coerced_call(values)?),
            _ => self.reader.function(self, callee, values),
        }
    }

    pub(crate) fn builtin(&self, name: &str, values: Vec<Expr>) -> Result<Expr> {
        let function = Functions::builtin().scalar(name);
        Ok(function.ok_or_else(|| self.unknown_function(name, "function"))?.coerced_call(values)?)
    }

    pub(crate) fn unknown_function(&self, name: &str, what: &str) -> SqlError {
        let error =
            SqlError::new(SqlErrorKind::UnknownName, format!("eggplan knows no {what} {name:?}"));
        let known = self.catalog.functions().names().map(Name::as_str);
        suggest(error, name, known.filter(|each| *each != name))
    }

    /// `EXTRACT`, `SUBSTRING` and their like. Every other form that reaches this is refused.
    pub(super) fn special_call(&mut self, written: &'a ast::Expr) -> Result<Expr> {
        use ast::Expr::*;
        const PLAIN: CeilFloorKind = CeilFloorKind::DateTimeField(DateTimeField::NoDateTime);
        let (name, values) = match written {
            Extract { field, expr, .. } => {
                let value = self.expr(expr)?;
                return self.extract(field.to_string().trim_matches(['\'', '"']), value);
            }
            Ceil { expr, field } if *field == PLAIN => ("ceil", vec![self.expr(expr)?]),
            Floor { expr, field } if *field == PLAIN => ("floor", vec![self.expr(expr)?]),
            Floor { expr, field: CeilFloorKind::DateTimeField(unit) } => {
                let unit = Expr::literal(time_unit(unit.to_string().trim_matches(['\'', '"']))?);
                ("date_trunc", vec![unit, self.expr(expr)?])
            }
            Position { expr, r#in } => ("strpos", self.exprs([&**r#in, expr])?),
            Substring { expr, substring_from, substring_for, shorthand, .. } => {
                let mut values = vec![self.expr(expr)?];
                values.push(
                    substring_from
                        .as_ref()
                        .map_or_else(|| Ok(Expr::literal(1)), |from| self.expr(from))?,
                );
                values.extend(self.exprs(substring_for.as_deref())?);
                (if *shorthand { "substr" } else { "substring" }, values)
            }
            Trim { trim_where, trim_what, expr, trim_characters } => {
                let unwanted =
                    trim_what.as_deref().into_iter().chain(trim_characters.iter().flatten());
                (
                    trim_name(trim_where.as_ref()),
                    self.exprs(std::iter::once(&**expr).chain(unwanted))?,
                )
            }
            _ => return Err(SqlError::unsupported(form_name(written))),
        };
        let is_plain_call =
            matches!(written, Ceil { .. } | Floor { .. } | Substring { special: true, .. });
        // Only PostgreSQL has the schema that its own syntax stands for.
        let is_bare = is_plain_call || self.server().text.is_none();
        self.scalar(&if is_bare { Callee::named(name) } else { Callee::builtin(name) }, values)
    }
}

fn form_name(written: &ast::Expr) -> &'static str {
    use ast::Expr::*;
    match written {
        Array(_) => "an array",
        Tuple(_) | Struct { .. } => "a row outside a comparison",
        CompoundFieldAccess { .. } | JsonAccess { .. } => "a subscript or a field of a value",
        SimilarTo { .. } => "SIMILAR TO",
        RLike { .. } => "REGEXP",
        AtTimeZone { .. } => "AT TIME ZONE",
        Overlay { .. } => "OVERLAY",
        Cast { .. } | Convert { .. } => "TRY_CAST, CONVERT or a cast with a format",
        Ceil { .. } => "CEIL to a unit or a scale",
        Floor { .. } => "FLOOR to a scale",
        IsJson { .. } => "IS JSON",
        IsNormalized { .. } => "IS NORMALIZED",
        GroupingSets(_) | Cube(_) | Rollup(_) => "a grouping set outside GROUP BY",
        Wildcard(_) | QualifiedWildcard(..) => "* in an expression",
        _ => "this form of expression",
    }
}

pub(super) fn trim_name(side: Option<&TrimWhereField>) -> &'static str {
    match side {
        None | Some(TrimWhereField::Both) => "btrim",
        Some(TrimWhereField::Leading) => "ltrim",
        Some(TrimWhereField::Trailing) => "rtrim",
    }
}

pub(super) fn function_name(call: &ast::Function) -> Name {
    Callee::function(&call.name).folded()
}

pub(super) fn arguments(call: &ast::Function) -> Result<Arguments<'_>> {
    refuse(&[
        (!call.within_group.is_empty(), "WITHIN GROUP"),
        (call.null_treatment == Some(ast::NullTreatment::IgnoreNulls), "IGNORE NULLS"),
        (!matches!(call.parameters, FunctionArguments::None), "a second list of arguments"),
    ])?;
    let list = match &call.args {
        FunctionArguments::None => return Ok(Arguments::default()),
        FunctionArguments::Subquery(_) => {
            return Err(SqlError::unsupported("a function of a whole subquery"));
        }
        FunctionArguments::List(list) => list,
    };
    let distinct = list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
    let mut arguments = Arguments { distinct, ..Arguments::default() };
    for argument in &list.args {
        match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => arguments.values.push(value),
            FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if list.args.len() == 1 => {
                arguments.star = true
            }
            FunctionArg::Unnamed(_) => {
                return Err(SqlError::unsupported("a whole row as an argument"));
            }
            _ => return Err(SqlError::unsupported("a named argument")),
        }
    }
    match &list.clauses[..] {
        [] => {}
        [FunctionArgumentClause::OrderBy(keys)] => arguments.order = keys,
        _ => return Err(SqlError::unsupported("a clause other than ORDER BY among the arguments")),
    }
    Ok(arguments)
}
