//! The columns that a function has in `FROM`.

use eggplan_ir::{Column, DataType, Expr, Overload, OverloadKind, TableFunction, Volatility};
use itertools::Itertools;
use sqlparser::ast::{self, ArrayElemTypeDef};

use crate::binder::{Called, Context, WrittenCall};
use crate::error::Result;
use crate::names::{Relation, WrittenTable};
use crate::{Dialect, SqlError, types};

/// The built-in functions that raise no error.
const SAFE: [&str; 3] = ["unnest", "generate_subscripts", "string_to_table"];

impl Context<'_> {
    /// The function that the server will choose. Its columns are `defined`, if the query lists them.
    pub(crate) fn postgres_rows(
        &self,
        call: &WrittenCall,
        values: Vec<Expr>,
        defined: Vec<Column>,
        whole: bool,
    ) -> Result<Called> {
        let (mut callee, name) = (call.callee.clone(), call.callee.name().as_str());
        let values: Vec<_> = values.iter().map(|value| self.as_written(value)).collect();
        let mut found = self.closest(&callee, &values);
        if let Some(template) = call.template() {
            // Only the server can match names to parameters.
            found = self.closest(&callee, &vec![Expr::null(DataType::Unknown); values.len()]);
            callee = callee.in_form(|name| format!("{name}({template})"))?;
        }
        let is_builtin = found.iter().all(|each| each.is_builtin());
        if is_builtin && name == "unnest" && found.len() > 1 {
            // The one with columns is for a `tsvector`, which would have matched it alone.
            found.retain(|each| each.columns.is_empty());
        }
        if name == "generate_series"
            && !found.is_empty()
            && is_builtin
            && call.template().is_none()
            && let Some(series) = series(&values)?
        {
            return Ok(series);
        }
        if found.is_empty() {
            return Err(self.no_overload(&call.callee, &values));
        }
        let columns = match defined.is_empty() {
            true => self
                .columns_of(call, &found, &values)
                .or_else(|it| if whole { Ok(Vec::new()) } else { Err(it) })?,
            false => defined,
        };
        let volatility =
            found.iter().map(|each| each.volatility).fold(Volatility::Immutable, Ord::max);
        let notation = if is_builtin { callee.notation.for_postgres() } else { callee.notation };
        let mut function = TableFunction::new(callee.sql, columns)
            .with_volatility(volatility)
            .with_notation(notation);
        if found.iter().all(|each| each.kind == OverloadKind::Scalar) {
            function = function.with_rows(1.0);
        } else if is_builtin && name == "unnest" {
            function = function.with_rows(10.0);
        }

        if is_builtin && SAFE.contains(&name) {
            function = function.infallible();
        }
        Ok((function, self.left_to_server(&values)))
    }

    /// The columns of its result, as far as they show without binding the arguments.
    pub(crate) fn result_columns(&self, call: &WrittenCall) -> Result<Vec<Column>> {
        let values = vec![Expr::null(DataType::Unknown); call.argument_count()];
        match &self.closest(&call.callee, &values)[..] {
            [] => Err(self.no_overload(&call.callee, &values)),
            found => self.columns_of(call, found, &values),
        }
    }

    fn columns_of(
        &self,
        call: &WrittenCall,
        found: &[&Overload],
        values: &[Expr],
    ) -> Result<Vec<Column>> {
        let name = call.callee.name().as_str();
        let row = |each: &&Overload| match &each.row_of {
            Some(table) => self
                .catalog
                .table(table)
                .map(Relation::Table)
                .or_else(|| self.catalog.view(table).map(Relation::View))
                .map(|it| columns_of(&it)),
            None if each.columns.is_empty() && (each.is_builtin() || each.result.is_opaque()) => {
                Some(Self::listed_columns(Dialect::Postgres, name).unwrap_or_default())
            }
            None => Some(each.columns.clone()),
        };
        let unclear = || {
            SqlError::unsupported(format_args!("this call of {name}, whose columns are not known,"))
        };
        let mut columns =
            found.iter().map(row).all_equal_value().ok().flatten().ok_or_else(unclear)?;
        if !columns.is_empty() {
            // A listed text has the database's collation.
            let listed = columns.iter_mut().filter(|it| it.data_type == DataType::Text);
            listed
                .for_each(|it| it.data_type = self.server().text.clone().unwrap_or(DataType::Text));
            return Ok(columns);
        }
        let cast = call.first_cast();
        let value = match (name, cast) {
            _ if !found[0].is_builtin() => self.result_of(found, values),
            ("unnest", Some(ast::DataType::Array(ArrayElemTypeDef::SquareBracket(item, _)))) => {
                match self.row_type(item) {
                    Some(columns) => return Ok(columns),
                    None => types::stored(item, self.server())
                        .ok()
                        .filter(|_| !matches!(**item, ast::DataType::Array(_))),
                }
            }
            _ if name.contains("_populate_record") => {
                return cast.and_then(|it| self.row_type(it)).ok_or_else(unclear);
            }
            _ if name.contains("_to_record") => {
                return Err(unclear().with_help("list them: AS t (id int)"));
            }
            _ => self.result_of(found, values),
        };
        Ok(vec![Column::new("", value.unwrap_or_else(DataType::opaque))])
    }

    /// The columns of a composite type, or of the table or view whose rows have this type.
    pub(crate) fn row_type(&self, written: &ast::DataType) -> Option<Vec<Column>> {
        let ast::DataType::Custom(name, _) = written else { return None };
        let written = WrittenTable::new(name, Dialect::Postgres).ok()?.exact();
        let table = self.catalog.table(&written).map(Relation::Table);
        Some(columns_of(&table.or_else(|| self.catalog.view(&written).map(Relation::View))?))
    }
}

/// A row that no table holds may have a NULL anywhere.
fn columns_of(relation: &Relation) -> Vec<Column> {
    let table = match relation {
        Relation::Table(table) => table.clone(),
        Relation::View(view) => crate::binder::unexpanded(view),
    };
    table.columns.iter().map(|it| Column::new(it.name.clone(), it.data_type.clone())).collect()
}

/// The series of integers that these arguments ask for, if they do.
fn series(values: &[Expr]) -> Result<Option<Called>> {
    let typed = || values.iter().filter(|value| !value.is_untyped()).map(Expr::data_type);
    let widest =
        typed().max().filter(|it| **it != DataType::Int16 && typed().all(DataType::is_integer));
    let (Some(of), 2..=3) = (widest, values.len()) else { return Ok(None) };
    let values = values.iter().map(|value| Ok(value.clone().convert(of)?));
    Ok(Some((TableFunction::series(of.clone()), values.collect::<Result<_>>()?)))
}
