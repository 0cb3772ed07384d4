//! `UPDATE` and `DELETE`, whose rows come from a join of the target with their other tables.

use eggplan_ir::{
    Change, ColumnSet, DataType, Expr, JoinKind, Rel, ScalarFunction, Scan, Volatility, Write,
};
use sqlparser::ast::{self, FromTable, TableFactor, TableInheritance, UpdateTableFromKind};

use super::{Returning, Target};
use crate::binder::context::{Bound, Clause, Context, refuse};
use crate::binder::scope::Scope;
use crate::binder::subquery::attach;
use crate::error::Result;
use crate::print::rereads_assigned;
use crate::{Dialect, SqlError};

/// The rows to change, before `SET` is bound.
struct Chosen<'a> {
    target: Target,
    scan: Scan,
    rel: Rel,
    scope: Scope,
    returning: Returning<'a>,
}

impl<'a> Context<'a> {
    pub(super) fn update(&mut self, update: &'a ast::Update) -> Result<Bound> {
        let is_foreign =
            update.output.is_some() || update.on_cluster.is_some() || update.settings.is_some();
        refuse(&[
            (update.limit.is_some() || !update.order_by.is_empty(), "ORDER BY or LIMIT in UPDATE"),
            (
                is_foreign || matches!(update.from, Some(UpdateTableFromKind::BeforeSet(_))),
                "this form of UPDATE",
            ),
        ])?;
        let from = match &update.from {
            Some(UpdateTableFromKind::AfterSet(from)) => &from[..],
            _ => &[],
        };
        let mut chosen = self.choose(
            &update.table,
            from,
            update.selection.as_ref(),
            update.returning.as_deref(),
        )?;
        let table = chosen.target.table.clone();
        let (assignments, frame) =
            self.within(std::mem::take(&mut chosen.scope), Clause::Plain("SET"), |this| {
                this.assignments(&table, &update.assignments)
            })?;
        let is_one_row = chosen.rel.facts().at_most_one_row();
        let subqueries = attach(Rel::unit(), frame.steps.clone())?;
        if self.dialect == Dialect::Sqlite
            && from.is_empty()
            && !is_one_row
            && rereads_assigned(&subqueries, &table, &assignments)
        {
            let what =
                "a subquery in SET that SQLite would run on rows that it has already changed";
            return Err(SqlError::unsupported(what).with_help("compute the values in FROM"));
        }
        chosen.rel = attach(chosen.rel, frame.steps)?;
        let address = chosen.scan.id(table.stored_width());
        let mut write = Write::new(table, Change::Update(address, assignments));
        write.on_violation = self.violation(update.or)?;
        self.modify(write, chosen)
    }

    pub(super) fn delete(&mut self, delete: &'a ast::Delete) -> Result<Bound> {
        let is_foreign =
            delete.output.is_some() || delete.on_cluster.is_some() || delete.settings.is_some();
        refuse(&[(
            delete.limit.is_some() || !delete.order_by.is_empty(),
            "ORDER BY or LIMIT in DELETE",
        )])?;
        let (FromTable::WithFromKeyword(tables) | FromTable::WithoutKeyword(tables)) = &delete.from;
        let ([table], [], false) = (&tables[..], &delete.tables[..], is_foreign) else {
            return Err(SqlError::unsupported("this form of DELETE"));
        };
        let using = delete.using.as_deref().unwrap_or_default();
        let chosen =
            self.choose(table, using, delete.selection.as_ref(), delete.returning.as_deref())?;
        let table = chosen.target.table.clone();
        let address = chosen.scan.id(table.stored_width());
        self.modify(Write::new(table, Change::Delete(address)), chosen)
    }

    fn choose(
        &mut self,
        table: &'a ast::TableWithJoins,
        others: &'a [ast::TableWithJoins],
        condition: Option<&'a ast::Expr>,
        returning: Option<&'a [ast::SelectItem]>,
    ) -> Result<Chosen<'a>> {
        let (
            TableFactor::Table {
                name,
                alias,
                args: None,
                sample: None,
                inheritance,
                index_directives,
                ..
            },
            [],
        ) = (&table.relation, &table.joins[..])
        else {
            return Err(SqlError::unsupported("a write to anything but one table or view"));
        };
        let only = matches!(inheritance, Some(TableInheritance::Only { .. }));
        let target = self.target(name, alias.as_ref().map(|alias| &alias.name), only)?;
        let (mut scan, mut scope) = self.target_row(&target);
        scan.index = self.index_choice(&target.table, index_directives)?;
        let (mut rel, mut other_names) = (Rel::scan(scan.clone()), Scope::default());
        if !others.is_empty() {
            let joined = self.from(others)?;
            (rel, other_names) =
                (rel.join(JoinKind::Inner, joined.rel, Vec::new()), joined.scope.clone());
            scope.append(joined.scope, self.syntax.loose_joins)?;
        }
        let (rel, frame) =
            self.within(scope, Clause::From, |this| this.restricted(rel, condition))?;
        let returning = self.returning(&target, other_names, returning, 0)?;
        Ok(Chosen { target, scan, rel, scope: frame.scope, returning })
    }

    fn modify(&mut self, write: Write, chosen: Chosen<'a>) -> Result<Bound> {
        let Chosen { scan, mut rel, returning, .. } = chosen;
        if scan.table.row_security {
            let mut read: ColumnSet = returning.row.iter().map(|(_, at)| scan.id(*at)).collect();
            rel.walk().for_each(|part| read |= &part.op().reads());
            write.assignments().flat_map(|it| it.exprs()).for_each(|it| read |= it.columns());
            let column = (&read & &scan.columns).first().map(|column| self.columns.expr(column));
            rel = rel.filter(column.and_then(mention).into_iter().collect());
        }
        self.finish_write(write, vec![rel], returning)
    }
}

/// A true condition that no rewrite removes. PostgreSQL applies a table's policies for `SELECT` to a
/// write only if that names one of its columns, which `WHERE id IS NOT NULL` no longer does once it
/// is folded.
fn mention(column: Expr) -> Option<Expr> {
    let count = ScalarFunction::new("pg_catalog.num_nulls", DataType::Int32)
        .with_volatility(Volatility::Immutable);
    Some(count.infallible().call(vec![column])?.at_least(Expr::literal(0)))
}
