//! PostgreSQL's forms of expression that eggplan only carries through.
//!
//! Each is a call of a function whose name is a [template](Notation::is_template) of its SQL. The
//! optimizer sees the operands, and of the form only what is declared here.

use eggplan_ir::{
    DataType, Expr, ExprKind, Name, Notation, NullBehavior, OverloadKind, ScalarFunction,
    TableName, Volatility,
};
use itertools::Itertools;
use sqlparser::ast;

use super::context::Context;
use super::expr::negate_if;
use crate::dialect::postgres::read::Callee;
use crate::error::Result;
use crate::print::names;
use crate::{Dialect, SqlError};

/// A form whose operands fix its value. It may fail, and do anything with NULLs.
pub(crate) fn form(template: impl Into<Name>, result: DataType) -> ScalarFunction {
    ScalarFunction::new(template, result)
        .with_notation(Notation::TEMPLATE.for_postgres())
        .with_volatility(Volatility::Immutable)
}

/// `{0}, {1}` and so on.
pub(super) fn placeholders(count: usize) -> String {
    (0..count).format_with(", ", |at, write| write(&format_args!("{{{at}}}"))).to_string()
}

/// A name that is SQL already, unless it could be taken for a placeholder.
pub(crate) fn in_template<T: AsRef<str>>(name: T) -> Result<T> {
    match name.as_ref() {
        name if name.contains('{') => {
            Err(SqlError::unsupported(format_args!("a brace in the name {name}")))
        }
        _ => Ok(name),
    }
}

/// A name as it stands in a template.
pub(super) fn quoted(name: &str) -> Result<String> {
    in_template(names::quote(name).map_err(|error| SqlError::invalid(error.to_string()))?)
}

pub(super) fn quoted_table(name: &TableName) -> Result<String> {
    let parts = name.schema.iter().chain([&name.name]).map(|part| quoted(part));
    Ok(parts.collect::<Result<Vec<_>>>()?.join("."))
}

impl<'a> Context<'a> {
    pub(crate) fn reads_postgres(&self) -> bool {
        matches!(self.dialect, Dialect::Postgres | Dialect::Own(_))
    }

    /// A use of a [`form`].
    pub(crate) fn carry_form(&self, form: ScalarFunction, operands: &[Expr]) -> Result<Expr> {
        self.only_in_postgres(form.name())?;
        let operands = operands.iter().map(|operand| self.as_written(operand)).collect_vec();
        Ok(form.coerced_call(self.left_to_server(&operands))?)
    }

    fn only_in_postgres(&self, template: &str) -> Result<()> {
        if self.reads_postgres() {
            return Ok(());
        }
        let pieces = Notation::pieces(template).take(4);
        let shown = pieces.flat_map(|(text, at)| [text, at.map_or("", |_| "…")]).join("");
        Err(SqlError::unsupported(format_args!("{shown} in {}'s SQL", self.dialect)))
    }

    /// A form that stands for a call of one of `pg_catalog`'s functions.
    pub(super) fn carry_as(&self, function: &str, template: &str, values: &[Expr]) -> Result<Expr> {
        self.only_in_postgres(template)?;
        let callee = Callee::builtin(function).in_form(|_| template.into())?;
        self.carry(&callee, values, OverloadKind::Scalar)
    }

    /// The form, if it is one of these.
    pub(super) fn carried_form(&mut self, written: &'a ast::Expr) -> Result<Option<Expr>> {
        use ast::Expr::*;
        let test = |template: String| {
            form(template, DataType::Boolean).with_null_behavior(NullBehavior::Strict)
        };
        Ok(Some(match written {
            Array(array) => {
                let items = self.exprs(&array.elem)?;
                self.array_of(&items)?
            }
            Tuple(_) => self.row_value(written)?,
            QualifiedWildcard(name, _) => self.row_of(name)?,
            CompoundFieldAccess { root, access_chain } => self.access(root, access_chain)?,
            AtTimeZone { timestamp, time_zone } => {
                let (moment, zone) = (self.expr(timestamp)?, self.expr(time_zone)?);
                // PostgreSQL writes `'UTC'` back as `'UTC'::text`, and both must match.
                let zone = match zone.kind() {
                    constant @ ExprKind::Literal(_) => {
                        Expr::new(constant.clone(), zone.data_type().clone())
                    }
                    _ => zone,
                };
                self.carry_as("timezone", "{1} AT TIME ZONE {0}", &[zone, moment])?
            }
            Overlay { expr, overlay_what, overlay_from, overlay_for } => {
                let operands = [expr, overlay_what, overlay_from].into_iter().chain(overlay_for);
                let values = self.exprs(operands.map(|operand| &**operand))?;
                let length = if overlay_for.is_some() { " FOR {3}" } else { "" };
                let template = format!("OVERLAY({{0}} PLACING {{1}} FROM {{2}}{length})");
                self.carry_as("overlay", &template, &values)?
            }
            SimilarTo { negated, expr, pattern, escape_char } => {
                let operands = [expr, pattern].into_iter().chain(escape_char);
                let values = self.exprs(operands.map(|operand| &**operand))?;
                let escape = if escape_char.is_some() { " ESCAPE {2}" } else { "" };
                let similar = test(format!("{{0}} SIMILAR TO {{1}}{escape}"));
                negate_if(*negated, self.carry_form(similar, &values)?)
            }
            IsJson { expr, kind, unique_keys, negated } => {
                let kind = kind.iter().map(|kind| format!(" {kind}"));
                let options =
                    kind.chain(unique_keys.iter().map(|keys| format!(" {keys}"))).join("");
                let value = self.expr(expr)?;
                negate_if(
                    *negated,
                    self.carry_form(test(format!("{{0}} IS JSON{options}")), &[value])?,
                )
            }
            IsNormalized { expr, form, negated } => {
                let form = form.iter().map(|form| format!("{form} ")).join("");
                let (test, value) = (test(format!("{{0}} IS {form}NORMALIZED")), self.expr(expr)?);
                negate_if(*negated, self.carry_form(test, &[value])?)
            }
            _ => return Ok(None),
        }))
    }

    /// `(start, end) OVERLAPS (start, end)`.
    pub(super) fn overlaps(&mut self, left: &'a ast::Expr, right: &'a ast::Expr) -> Result<Expr> {
        match [self.row(left)?, self.row(right)?] {
            periods if periods.iter().all(|period| period.len() == 2) => {
                self.carry_as("overlaps", "({0}, {1}) OVERLAPS ({2}, {3})", &periods.concat())
            }
            _ => Err(SqlError::invalid("OVERLAPS takes two values on each side")),
        }
    }

    /// `B'101'` or `X'1f'`.
    pub(super) fn bits(&self, prefix: char, digits: &str) -> Result<Expr> {
        if !digits.chars().all(|digit| digit.is_digit(if prefix == 'B' { 2 } else { 16 })) {
            return Err(SqlError::mistyped(format!("{digits:?} is not a valid bit string")));
        }
        self.carry_form(form(format!("{prefix}'{digits}'"), DataType::opaque()).infallible(), &[])
    }
}
