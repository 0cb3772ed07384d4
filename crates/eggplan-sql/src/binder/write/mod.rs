//! `INSERT`, `UPDATE` and `DELETE`: their target and `RETURNING`.
//!
//! Clauses are bound in the order in which PostgreSQL reads them, which gives parameters their types.

mod assign;
mod insert;
mod modify;

use std::sync::Arc;

use eggplan_ir::{ColumnId, ColumnSet, Name, Op, Output, Rel, Scan, Table, Violation, Write};
use sqlparser::ast::{self, Ident, SetExpr, SqliteOnConflict, Statement};
use sqlparser::tokenizer::Span;

use super::context::{Bound, Clause, Context, refuse};
use super::outputs::Item;
use super::scope::{Scope, Source};
use super::subquery::{Step, attach};
use crate::error::Result;
use crate::names::{Relation, WrittenTable};
use crate::parse::name_place;
use crate::{Dialect, SqlError};

/// The table that is written, and what the statement calls it.
struct Target {
    table: Arc<Table>,
    name: Name,
    place: Span,
    aliased: bool,
}

/// A bound `RETURNING`.
#[derive(Default)]
struct Returning<'a> {
    row: Vec<(ColumnId, usize)>,
    items: Vec<Item<'a>>,
    steps: Vec<Step>,
}

impl Returning<'_> {
    fn reads(&self) -> ColumnSet {
        let mut read = ColumnSet::new();
        self.items.iter().flat_map(|item| &item.value).for_each(|value| read |= value.columns());
        self.steps.iter().for_each(|step| read |= &step.reads());
        read
    }
}

impl<'a> Context<'a> {
    /// The body of a query that is not a `SELECT`, `VALUES` or the like.
    pub(super) fn write(&mut self, body: &'a SetExpr) -> Result<Bound> {
        let (keyword, place) = match body {
            SetExpr::Insert(Statement::Insert(it)) => ("INSERT", it.insert_token.0.span),
            SetExpr::Update(Statement::Update(it)) => ("UPDATE", it.update_token.0.span),
            SetExpr::Delete(Statement::Delete(it)) => ("DELETE", it.delete_token.0.span),
            _ => return Err(SqlError::unsupported("MERGE")),
        };
        let is_this = |query: &ast::Query| std::ptr::eq(&*query.body, body);
        let ctes = self.root.iter().flat_map(|root| &root.with).flat_map(|with| &with.cte_tables);
        let is_in_with =
            self.dialect != Dialect::Sqlite && ctes.map(|cte| &*cte.query).any(is_this);
        if !is_in_with && !self.root.is_some_and(is_this) {
            return Err(
                SqlError::invalid(format!("{keyword} cannot stand inside a query")).at(place)
            );
        }
        match body {
            SetExpr::Insert(Statement::Insert(insert)) => self.insert(insert),
            SetExpr::Update(Statement::Update(update)) => self.update(update),
            SetExpr::Delete(Statement::Delete(delete)) => self.delete(delete),
            _ => Err(SqlError::unsupported(keyword)),
        }
        .map_err(|error| error.at(place))
    }

    /// A view stays one, so that the engine applies its triggers, rules and checks.
    fn target(
        &mut self,
        name: &ast::ObjectName,
        alias: Option<&Ident>,
        only: bool,
    ) -> Result<Target> {
        let written = WrittenTable::new(name, self.dialect)?;
        self.count_tables(1)?;
        let mut table = match self.relation(&written).map_err(|error| error.at(name_place(name)))? {
            Relation::Table(table) => self.pin(&table),
            Relation::View(view) => {
                let mut table = self.pin(&super::from::unexpanded(&view));
                // Nothing has checked that the values under it are of their declared types.
                if self.syntax.dynamic_types {
                    let width = table.stored_width();
                    table.columns[..width]
                        .iter_mut()
                        .for_each(|it| it.data_type = crate::types::dynamic());
                }
                table
            }
        };
        table.pin.iter_mut().for_each(|pin| pin.only = only);
        let (name, place) = match alias {
            Some(alias) => (self.written(alias).name, alias.span),
            None => (table.name.name.clone(), written.name.place),
        };
        Ok(Target { table: Arc::new(table), name, place, aliased: alias.is_some() })
    }

    /// New columns for a row of the target, and the names that reach them.
    fn target_row(&mut self, target: &Target) -> (Scan, Scope) {
        let Target { table, name, place, aliased } = target;
        let scan = self.columns.add_scan(table.clone(), name.clone());
        let stored = table.columns.iter().take(table.stored_width()).enumerate();
        let source = Source {
            name: Some(name.clone()),
            place: *place,
            scan: Some(scan.clone()),
            aliased: *aliased,
        };
        let scope =
            Scope::of(source, stored.map(|(at, column)| (column.name.clone(), scan.id(at))));
        (scan, scope)
    }

    /// Binds `RETURNING`, which may read the `others` too. It starts at the item `first`.
    fn returning(
        &mut self,
        target: &Target,
        others: Scope,
        written: Option<&'a [ast::SelectItem]>,
        first: usize,
    ) -> Result<Returning<'a>> {
        let Some(written) = written.and_then(|all| all.get(first..)) else {
            return Ok(Returning::default());
        };
        let (scan, mut scope) = self.target_row(target);
        if self.dialect != Dialect::Sqlite {
            scope.append(others, false)?;
        }
        let (items, frame) = self.within(scope, Clause::Plain("RETURNING"), |this| {
            let texts = this.returning_texts();
            let mut items = this.listed(written, texts.get(first..).unwrap_or_default())?;
            items.iter_mut().try_for_each(|item| this.bind_item(item).map(drop))?;
            Ok(items)
        })?;
        let mut returning = Returning { row: Vec::new(), items, steps: frame.steps };
        returning.row = positions(&scan, &returning.reads());
        Ok(returning)
    }

    fn finish_write(
        &mut self,
        mut write: Write,
        inputs: Vec<Rel>,
        returning: Returning<'a>,
    ) -> Result<Bound> {
        let read = returning.reads();
        write.returned = returning.row;
        write.passed = inputs.first().map(|rows| rows.columns() & &read).unwrap_or_default();
        let rel = attach(Rel::new(Op::Write(Box::new(write)), inputs), returning.steps)?;
        let mut computed = Vec::new();
        let outputs = returning.items.into_iter().filter_map(|Item { name, value, .. }| {
            let column = self.column_for(value?, &name, &rel, &mut computed);
            Some(Output::new(name, column))
        });
        let outputs: Vec<_> = outputs.collect();
        let keep =
            outputs.iter().map(|it| it.column).filter(|it| rel.columns().contains(*it)).collect();
        Ok(Bound { rel: rel.project(keep, computed), outputs, order: Vec::new() })
    }

    fn violation(&self, written: Option<SqliteOnConflict>) -> Result<Option<Violation>> {
        refuse(&[(
            written.is_some() && self.dialect != Dialect::Sqlite,
            "SQLite's OR REPLACE, OR IGNORE and their kin in another engine's SQL",
        )])?;
        Ok(written.map(|it| match it {
            SqliteOnConflict::Rollback => Violation::Rollback,
            SqliteOnConflict::Abort => Violation::Abort,
            SqliteOnConflict::Fail => Violation::Fail,
            SqliteOnConflict::Ignore => Violation::Ignore,
            SqliteOnConflict::Replace => Violation::Replace,
        }))
    }
}

/// The columns of `row` that are `read`, each with its position.
fn positions(row: &Scan, read: &ColumnSet) -> Vec<(ColumnId, usize)> {
    (read & &row.columns)
        .iter()
        .filter_map(|column| Some((column, row.position(column)?)))
        .collect()
}
