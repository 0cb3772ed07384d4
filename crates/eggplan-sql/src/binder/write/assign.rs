//! `SET`, and the values that a column is given.

use eggplan_ir::{Assignment, DataType, Expr, ExprKind, Subscript, Table};
use sqlparser::ast::{self, AccessExpr, AssignmentTarget, ObjectName};

use crate::binder::call::{is_call_of, plain_arguments};
use crate::binder::context::Context;
use crate::binder::outputs::unnested;
use crate::binder::subquery::wrong_width;
use crate::error::Result;
use crate::parse::{marked, name_place, place};
use crate::{Dialect, SqlError};

impl<'a> Context<'a> {
    pub(super) fn assignments(
        &mut self,
        table: &Table,
        written: &'a [ast::Assignment],
    ) -> Result<Vec<Assignment>> {
        let (mut all, mut path) = (Vec::new(), Vec::new());
        for ast::Assignment { target, value } in written {
            match target {
                AssignmentTarget::ColumnName(name)
                    if name.0.iter().any(|it| it.as_ident().and_then(marked).is_some()) =>
                {
                    path = self.path(value)?;
                }
                AssignmentTarget::ColumnName(name) => {
                    let (column, unknown) = (self.column_named(table, name)?, DataType::opaque());
                    let stored =
                        if path.is_empty() { &table.columns[column].data_type } else { &unknown };
                    let mut assignment = Assignment::new(column, self.assigned(value, stored)?);
                    assignment.path = std::mem::take(&mut path);
                    all.push(assignment);
                }
                AssignmentTarget::Tuple(names) => {
                    let columns = names.iter().map(|name| self.column_named(table, name));
                    let columns = columns.collect::<Result<Vec<_>>>()?;
                    let values = self
                        .assigned_row(table, &columns, value)
                        .map_err(|it| it.at(place(value)))?;
                    all.extend(
                        columns.into_iter().zip(values).map(|(at, it)| Assignment::new(at, it)),
                    );
                }
            }
        }
        Ok(all)
    }

    /// The position of a column that may be given a value.
    pub(super) fn column_named(&self, table: &Table, name: &ObjectName) -> Result<usize> {
        let [ast::ObjectNamePart::Identifier(ident)] = &name.0[..] else {
            return Err(SqlError::unsupported(format_args!("a write to the field {name}"))
                .at(name_place(name)));
        };
        let (written, width) = (self.written(ident), table.stored_width());
        let names = || table.columns.iter().take(width).map(|column| &column.name);
        let is_rowid = self.dialect == Dialect::Sqlite
            && ["rowid", "oid", "_rowid_"].iter().any(|name| written.matches(name, true));
        let found = written.find(names()).or(table.position("rowid").filter(|_| is_rowid));
        found.ok_or_else(|| written.unknown("column", names().map(|name| name.as_str())))
    }

    /// The steps after the column's name in `tags[1]` or `home.city`.
    fn path(&mut self, written: &'a ast::Expr) -> Result<Vec<Subscript>> {
        let chain = match written {
            ast::Expr::CompoundIdentifier(parts) => {
                return Ok(parts
                    .iter()
                    .skip(1)
                    .map(|it| Subscript::Field(self.written(it).name))
                    .collect());
            }
            ast::Expr::CompoundFieldAccess { root, access_chain }
                if matches!(**root, ast::Expr::Identifier(_)) =>
            {
                access_chain
            }
            _ => return Err(SqlError::unsupported("this target of SET").at(place(written))),
        };
        let mut path = Vec::new();
        for step in chain {
            let mut index = |it: &'a ast::Expr| self.value_for(it, &DataType::opaque());
            path.push(match step {
                AccessExpr::Dot(ast::Expr::Identifier(name)) => {
                    Subscript::Field(self.written(name).name)
                }
                AccessExpr::Subscript(ast::Subscript::Index { index: it }) => {
                    Subscript::Index(index(it)?)
                }
                AccessExpr::Subscript(ast::Subscript::Slice {
                    lower_bound,
                    upper_bound,
                    stride: None,
                }) => {
                    let from = lower_bound.as_ref().map(&mut index).transpose()?;
                    Subscript::Slice(from, upper_bound.as_ref().map(index).transpose()?)
                }
                _ => return Err(SqlError::unsupported("this target of SET").at(place(written))),
            });
        }
        Ok(path)
    }

    /// The right side of `SET (a, b) = …`.
    fn assigned_row(
        &mut self,
        table: &Table,
        columns: &[usize],
        written: &'a ast::Expr,
    ) -> Result<Vec<Option<Expr>>> {
        let types = columns.iter().map(|at| &table.columns[*at].data_type);
        let check = |found: usize| {
            (found == columns.len()).then_some(()).ok_or_else(|| wrong_width(columns.len(), found))
        };
        let parts = match unnested(written) {
            ast::Expr::Subquery(query) => {
                let values = self.row_subquery(query)?;
                check(values.len())?;
                return values
                    .into_iter()
                    .zip(types)
                    .map(|(it, of)| self.for_column(it, of, false).map(Some))
                    .collect();
            }
            ast::Expr::Tuple(parts) => parts.iter().collect(),
            ast::Expr::Function(call) if is_call_of(call, "row") => plain_arguments(call)?,
            only => vec![only],
        };
        check(parts.len())?;
        parts.into_iter().zip(types).map(|(part, of)| self.assigned(part, of)).collect()
    }

    /// A value for a column of the type `stored`, or none for `DEFAULT`.
    pub(super) fn assigned(
        &mut self,
        written: &'a ast::Expr,
        stored: &DataType,
    ) -> Result<Option<Expr>> {
        match unnested(written) {
            ast::Expr::Identifier(name)
                if name.quote_style.is_none() && name.value.eq_ignore_ascii_case("default") =>
            {
                Ok(None)
            }
            _ => self.value_for(written, stored).map(Some),
        }
    }

    fn value_for(&mut self, written: &'a ast::Expr, stored: &DataType) -> Result<Expr> {
        let mark = self.parameters.mark();
        let value = self.expr(written)?;
        let value = self
            .for_column(value, stored, is_constant(written))
            .map_err(|it| it.at(place(written)))?;
        self.parameters.settle_in_place(mark, std::slice::from_ref(&value));
        Ok(value)
    }

    /// The value, ready to be stored. A `bare` constant or parameter takes the column's type.
    ///
    /// SQLite and a PostgreSQL server convert values themselves, by rules that no cast can spell.
    /// For any other engine the conversion is written out, where a cast does the same.
    pub(super) fn for_column(&self, value: Expr, stored: &DataType, bare: bool) -> Result<Expr> {
        let (given, on_server) = (value.data_type(), self.server().text.is_some());
        let retyped = |data_type| Expr::new(value.kind().clone(), data_type);
        Ok(match value.kind() {
            _ if self.syntax.dynamic_types => value,
            ExprKind::Parameter(_) if *given == DataType::Unknown && stored.is_text() => {
                retyped(DataType::Text)
            }
            ExprKind::Parameter(_) if *given == DataType::Unknown => match stored {
                DataType::Decimal(_) if on_server => retyped(DataType::NUMERIC),
                _ => value.convert(stored)?,
            },
            ExprKind::Parameter(_) if on_server && !bare => value.cast(DataType::opaque()),
            ExprKind::Literal(_)
                if value.is_untyped() && !stored.is_text() && (on_server || stored.is_other()) =>
            {
                retyped(DataType::Unknown)
            }
            _ if on_server || stored.is_other() || (given.is_text() && stored.is_text()) => value,
            _ if stored.is_text() => value.convert(&DataType::Text)?,
            _ if given.is_text() && !value.is_untyped() => value.coerce(stored)?,
            _ if given.widens_to(stored) => value,
            _ => value.convert(stored)?,
        })
    }
}

/// Whether it is a constant or a parameter, with no cast.
pub(super) fn is_constant(written: &ast::Expr) -> bool {
    matches!(unnested(written), ast::Expr::Value(_))
}
