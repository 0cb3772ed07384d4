//! Calls of functions, and the functions that SQL gives a syntax of their own.

use eggplan_ir::{DataType, Expr, Functions, Name, OverloadKind};
use sqlparser::ast::{self, CeilFloorKind, DateTimeField, FunctionArguments, TrimWhereField};

use super::arguments::Arguments;
use super::context::{Context, refuse};
use super::table_function::WrittenCall;
use super::window::window_function;
use crate::dialect::postgres::read::{Callee, library, time_unit};
use crate::error::Result;
use crate::names::suggest;
use crate::{SqlError, SqlErrorKind};

impl<'a> Context<'a> {
    pub(super) fn call(&mut self, call: &'a ast::Function) -> Result<Expr> {
        if let (FunctionArguments::Subquery(query), true) = (&call.args, is_call_of(call, "array"))
        {
            return self.array_of_query(query);
        }
        let (callee, arguments) = (Callee::function(&call.name), Arguments::of(call)?);
        let name = callee.folded();
        if arguments.star && (name != "count" || arguments.distinct) {
            return Err(SqlError::invalid(format!("{name} does not take * here")));
        }
        if let Some(over) = &call.over {
            refuse(&[(!call.within_group.is_empty(), "WITHIN GROUP over a window")])?;
            return self.window_call(&callee, call, &arguments, over);
        }
        let count = arguments.count() + call.within_group.len();
        if let Some(function) = self.reader.aggregate_named(self, &callee, count) {
            return self.aggregate(&callee, &function, call, &arguments);
        }
        if window_function(&name).is_some() {
            return Err(SqlError::invalid(format!("{name} needs OVER")));
        }
        if self.gives_rows(&callee, &name, count) {
            return self.set_call(WrittenCall::new(callee, arguments));
        }
        let values = self.argument_values(&arguments, name == "coalesce" || name == "ifnull")?;
        let result = match arguments.labels.is_empty() {
            true => self.scalar(&callee, values)?,
            false => self.labelled(callee, &arguments, &values, OverloadKind::Scalar)?,
        };
        let is_sorted = !arguments.order.is_empty() || !call.within_group.is_empty();
        if arguments.distinct || is_sorted || call.filter.is_some() {
            return Err(SqlError::invalid(format!("{name} is not an aggregate")));
        }
        Ok(result)
    }

    /// A call with named or `VARIADIC` arguments, which only the server can match to parameters.
    pub(super) fn labelled(
        &self,
        callee: Callee,
        arguments: &Arguments<'a>,
        values: &[Expr],
        kind: OverloadKind,
    ) -> Result<Expr> {
        if self.is_kind(&callee, values.len(), kind).is_none() {
            return Err(self.no_overload(&callee, values));
        }
        let callee = callee.in_form(|name| format!("{name}({})", arguments.template()))?;
        let any_call =
            self.carry(&callee, &vec![Expr::null(DataType::opaque()); values.len()], kind)?;
        let mut values = values.iter();
        Ok(any_call.map_children(|stand_in| {
            let value = values.next().unwrap_or(stand_in);
            self.left_to_server(&[self.as_written(value)]).swap_remove(0)
        }))
    }

    fn scalar(&mut self, callee: &Callee, values: Vec<Expr>) -> Result<Expr> {
        match self.catalog.functions().scalar(&callee.folded()) {
            Some(own) if own.builtin_name().is_none() => {
                self.own_constants(own.coerced_call(values)?)
            }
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
        let known = known.chain(library::names().filter(|_| self.reads_postgres()));
        suggest(error, name, known.filter(|each| *each != name))
    }

    /// `EXTRACT`, `SUBSTRING` and their like. Every other form that reaches this is refused.
    pub(super) fn special_call(&mut self, written: &'a ast::Expr) -> Result<Expr> {
        use ast::Expr::*;
        const PLAIN: CeilFloorKind = CeilFloorKind::DateTimeField(DateTimeField::NoDateTime);
        let (name, values) = match written {
            Extract { field, expr, .. } => {
                let value = self.expr(expr)?;
                let unit = field.to_string();
                return self.reader.extract(self, unit.trim_matches(['\'', '"']), value);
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
            _ => {
                let carried = self.carried_form(written)?;
                return carried.ok_or_else(|| SqlError::unsupported(form_name(written)));
            }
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
        JsonAccess { .. } => "a path after a colon",
        RLike { .. } => "REGEXP",
        Prefixed { .. } => "this word before a value",
        Cast { .. } | Convert { .. } => "TRY_CAST, CONVERT or a cast with a format",
        Ceil { .. } => "CEIL to a unit or a scale",
        Floor { .. } => "FLOOR to a scale",

        GroupingSets(_) | Cube(_) | Rollup(_) => "a grouping set outside GROUP BY",
        Wildcard(_) => "* in an expression",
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

/// Whether it calls this word, without a schema or quotes.
pub(super) fn is_call_of(call: &ast::Function, word: &str) -> bool {
    let is_word =
        |name: &ast::Ident| name.quote_style.is_none() && name.value.eq_ignore_ascii_case(word);
    matches!(&call.name.0[..], [only] if only.as_ident().is_some_and(is_word))
}

/// The arguments of a call that takes only plain ones.
pub(super) fn plain_arguments(call: &ast::Function) -> Result<Vec<&ast::Expr>> {
    let Arguments { values, rows, labels, .. } = Arguments::of(call)?;
    refuse(&[(!rows.is_empty() || !labels.is_empty(), "a whole row or a name in this call")])?;
    Ok(values)
}
