//! `INSERT`, and what it does on a conflict.

use eggplan_ir::{
    Change, ColumnId, ColumnSet, ConflictTarget, Expr, ExprKind, Insert, OnConflict, Op,
    Overriding, Rel, Scan, Table, Write,
};
use sqlparser::ast::{
    self, OnConflictAction, OnInsert, SelectItem, SetExpr, Statement, TableObject,
};

use super::assign::is_constant;
use super::{Target, positions};
use crate::binder::context::{Bound, Clause, Context, refuse};
use crate::binder::query::{is_bare, order_by};
use crate::binder::scope::Scope;
use crate::binder::subquery::attach;
use crate::error::Result;
use crate::parse::marked;
use crate::{Dialect, SqlError};

impl<'a> Context<'a> {
    pub(super) fn insert(&mut self, written: &'a ast::Insert) -> Result<Bound> {
        let is_foreign = written.overwrite
            || written.has_table_keyword
            || written.partitioned.is_some()
            || written.output.is_some();
        refuse(&[(written.by_name, "INSERT BY NAME")])?;
        let (TableObject::TableName(name), false) = (&written.table, is_foreign) else {
            return Err(SqlError::unsupported("this form of INSERT"));
        };
        let target = self.target(name, written.table_alias.as_ref().map(|it| &it.alias), false)?;
        let table = target.table.clone();
        let listed = written.columns.iter().map(|name| self.column_named(&table, name));
        let listed = listed.collect::<Result<Vec<_>>>()?;
        let (rows, mut insert) = match written.source.as_deref() {
            None => (Rel::unit(), Insert::new(Vec::new(), vec![Vec::new()])),
            Some(query) => match &*query.body {
                SetExpr::Values(values) if is_bare(query) && order_by(query)?.is_empty() => {
                    self.insert_values(&table, listed, values)?
                }
                _ => self.insert_query(&table, listed, query)?,
            },
        };
        insert.overriding = written.overriding.as_ref().map(|whose| match whose {
            ast::InsertOverriding::System => Overriding::System,
            ast::InsertOverriding::User => Overriding::User,
        });
        let later = written.returning.iter().flatten().map_while(later_conflict);
        let (mut inputs, first_item) = (vec![rows], later.clone().count());
        for clause in written.on.iter().chain(later) {
            let OnInsert::OnConflict(clause) = clause else {
                return Err(
                    SqlError::unsupported("ON DUPLICATE KEY UPDATE").with_help("write ON CONFLICT")
                );
            };
            inputs.extend(self.conflict(&target, clause, &mut insert)?);
        }
        let returning =
            self.returning(&target, Scope::default(), written.returning.as_deref(), first_item)?;
        let mut write = Write::new(table, Change::Insert(insert));
        write.on_violation = self.violation(written.or)?;
        self.finish_write(write, inputs, returning)
    }

    /// The columns that take `width` values: those that are listed, or else the table's first.
    fn columns_for(&self, table: &Table, listed: Vec<usize>, width: usize) -> Result<Vec<usize>> {
        let room = if listed.is_empty() { table.stored_width() } else { listed.len() };
        // SQLite passes over generated columns, wherever they are.
        let may_be_fewer = listed.is_empty() && self.dialect != Dialect::Sqlite;
        if width > room || (width < room && !may_be_fewer) {
            let error = SqlError::invalid(format!("INSERT has {width} values for {room} columns"));
            return Err(if listed.is_empty() {
                error.with_help("name the columns")
            } else {
                error
            });
        }
        Ok(if listed.is_empty() { (0..width).collect() } else { listed })
    }

    /// Each value goes to its column by itself, so the rows need not agree in their types.
    fn insert_values(
        &mut self,
        table: &Table,
        listed: Vec<usize>,
        values: &'a ast::Values,
    ) -> Result<(Rel, Insert)> {
        let width = values.rows.first().map_or(0, |row| row.content.len());
        let columns = self.columns_for(table, listed, width)?;
        let clause = if values.rows.len() == 1 { "a row to insert" } else { "VALUES" };
        let (rows, frame) = self.within(Scope::default(), Clause::Plain(clause), |this| {
            let bind_row = |row: &'a ast::Parens<Vec<ast::Expr>>| {
                if row.content.len() != width {
                    return Err(SqlError::invalid("the rows of VALUES differ in length")
                        .at(row.opening_token.0.span));
                }
                let cells = row.content.iter().zip(&columns);
                cells.map(|(cell, at)| this.assigned(cell, &table.columns[*at].data_type)).collect()
            };
            values.rows.iter().map(bind_row).collect()
        })?;
        Ok((
            attach(Rel::unit(), crate::binder::sets::zipped(frame.steps))?,
            Insert::new(columns, rows),
        ))
    }

    fn insert_query(
        &mut self,
        table: &Table,
        listed: Vec<usize>,
        query: &'a ast::Query,
    ) -> Result<(Rel, Insert)> {
        let Bound { rel, outputs, order } = self.query(query)?;
        let columns = self.columns_for(table, listed, outputs.len())?;
        let items = match &*query.body {
            SetExpr::Select(select) => &select.projection[..],
            _ => &[],
        };
        let mut row = Vec::new();
        for (position, (output, at)) in outputs.iter().zip(&columns).enumerate() {
            // After a `*`, an item's place counts from the end.
            let from_end = (items.len() + position).checked_sub(outputs.len());
            let has_star = items.iter().take(position + 1).any(|item| expr_of(item).is_none());
            let item =
                if has_star { from_end } else { Some(position) }.and_then(|at| items.get(at));
            let bare = item.and_then(expr_of).is_some_and(is_constant);
            let constant = constant_in(&rel, output.column).filter(|it| bare || it.is_untyped());
            let value = constant.cloned().unwrap_or_else(|| self.columns.expr(output.column));
            row.push(Some(self.for_column(value, &table.columns[*at].data_type, true)?));
        }
        let mut insert = Insert::new(columns, vec![row]);
        insert.order = order;
        Ok((rel, insert))
    }

    /// Adds the clause to `insert`, and gives the input that it needs if it updates.
    fn conflict(
        &mut self,
        target: &Target,
        clause: &'a ast::OnConflict,
        insert: &mut Insert,
    ) -> Result<Option<Rel>> {
        let (existing, scope) = self.target_row(target);
        let (keys, frame) =
            self.within(scope, Clause::From, |this| this.conflict_target(clause, &existing))?;
        let OnConflictAction::DoUpdate(update) = &clause.action else {
            insert.on_conflict.push(OnConflict::new(keys, None));
            return Ok(None);
        };
        let proposed = Target {
            table: target.table.clone(),
            name: "excluded".into(),
            aliased: true,
            ..*target
        };
        let (excluded, outer) = self.target_row(&proposed);
        let (((assignments, rel), _), _) = self.within(outer, Clause::From, |this| {
            this.within(frame.scope, Clause::From, |this| {
                let (assignments, steps) = this.apart(Clause::Plain("SET"), |this| {
                    this.assignments(&target.table, &update.assignments)
                })?;
                Ok((
                    assignments,
                    attach(this.restricted(Rel::unit(), update.selection.as_ref())?, steps)?,
                ))
            })
        })?;
        let mut read: ColumnSet = rel.outer_columns().clone();
        assignments.iter().flat_map(|it| it.exprs()).for_each(|it| read |= it.columns());
        insert.existing.extend(positions(&existing, &read));
        insert.excluded.extend(positions(&excluded, &read));
        insert.on_conflict.push(OnConflict::new(keys, Some(assignments)));
        Ok(Some(rel))
    }

    fn conflict_target(
        &mut self,
        clause: &'a ast::OnConflict,
        row: &Scan,
    ) -> Result<ConflictTarget> {
        let (names, predicate) = match &clause.conflict_target {
            None => return Ok(ConflictTarget::Any),
            Some(ast::ConflictTarget::OnConstraint(name)) => {
                let [ast::ObjectNamePart::Identifier(name)] = &name.0[..] else {
                    return Err(SqlError::invalid(format!(
                        "{name} is not the name of a constraint"
                    )));
                };
                return Ok(ConflictTarget::Constraint(self.written(name).name));
            }
            Some(ast::ConflictTarget::Columns { columns, predicate }) => {
                (columns, predicate.as_ref())
            }
        };
        let mut bind = |written: &'a ast::Expr| -> Result<Expr> {
            let bound = self.standalone("the target of ON CONFLICT", written)?;
            Ok(bound.rename(|id| row.position(id).map_or(id, ColumnId::new)))
        };
        match predicate {
            Some(ast::Expr::Tuple(all)) if names.iter().any(|name| marked(name).is_some()) => {
                let mut keys = all.iter().map(bind).collect::<Result<Vec<_>>>()?;
                let predicate =
                    keys.pop().filter(|it| !it.as_literal().is_some_and(|it| it.is_null()));
                Ok(ConflictTarget::Index(keys, predicate))
            }
            _ => {
                let predicate = predicate.map(&mut bind).transpose()?;
                let positions = names.iter().map(|name| self.written(name).column_of(&row.table));
                let keys = positions.collect::<Result<Vec<_>>>()?.into_iter();
                Ok(ConflictTarget::Index(
                    keys.filter_map(|at| row.table.expr(at)).collect(),
                    predicate,
                ))
            }
        }
    }
}

/// A further `ON CONFLICT`, if the parser was given one as this item of `RETURNING`.
fn later_conflict(item: &SelectItem) -> Option<&OnInsert> {
    let SelectItem::UnnamedExpr(ast::Expr::Exists { subquery, .. }) = item else { return None };
    let SetExpr::Insert(Statement::Insert(insert)) = &*subquery.body else { return None };
    let TableObject::TableName(name) = &insert.table else { return None };
    marked(name.0.first()?.as_ident()?).and(insert.on.as_ref())
}

fn expr_of(item: &SelectItem) -> Option<&ast::Expr> {
    match item {
        SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => Some(expr),
        _ => None,
    }
}

/// The constant or parameter that the query's own select list has in `column`.
fn constant_in(mut rel: &Rel, column: ColumnId) -> Option<&Expr> {
    loop {
        match rel.op() {
            Op::Project(project) if let Some(value) = project.definition(column) => {
                return matches!(value.kind(), ExprKind::Literal(_) | ExprKind::Parameter(_))
                    .then_some(value);
            }
            Op::Project(_)
            | Op::With(_)
            | Op::Limit(_)
            | Op::Lock(_)
            | Op::Filter(_)
            | Op::Window(_) => {
                rel = rel.inputs().last()?;
            }
            _ => return None,
        }
    }
}
