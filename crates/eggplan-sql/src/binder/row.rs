//! Rows: `(a, b)` and `ROW(a, b)`, and the whole row of a table, as in `json_agg(t)`.

use eggplan_ir::{ColumnId, DataType, Expr, ExprKind, NullBehavior};
use itertools::Itertools;
use sqlparser::ast::{self, Ident};

use super::arguments::Arguments;
use super::call::is_call_of;
use super::context::Context;
use super::forms::{form, placeholders, quoted, quoted_table};
use super::from::Input;
use super::outputs::unnested;
use super::scope::Scope;
use crate::SqlError;
use crate::error::Result;

/// Whether the sides of outer joins get a column that tells their rows from the padding.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Marks {
    #[default]
    Off,
    /// A whole row has needed one, so the statement must be bound again.
    Wanted,
    On,
}

/// Whether it is `(a, b)` or `ROW(…)`.
pub(super) fn is_row(written: &ast::Expr) -> bool {
    match unnested(written) {
        ast::Expr::Function(call) => is_call_of(call, "row"),
        other => matches!(other, ast::Expr::Tuple(_)),
    }
}

impl<'a> Context<'a> {
    /// The values of `(a, b)`, of a subquery, or of any other expression as a row of one.
    pub(super) fn row(&mut self, written: &'a ast::Expr) -> Result<Vec<Expr>> {
        match unnested(written) {
            ast::Expr::Tuple(items) => self.exprs(items),
            ast::Expr::Function(call) if is_call_of(call, "row") => self.row_call(call),
            ast::Expr::Subquery(query) => self.row_subquery(query),
            _ => Ok(vec![self.expr(written)?]),
        }
    }

    /// The values of `ROW(…)`, in which `t.*` stands for each column of `t`.
    fn row_call(&mut self, call: &'a ast::Function) -> Result<Vec<Expr>> {
        let Arguments { values, rows, .. } = Arguments::of(call)?;
        let mut values = self.exprs(values)?;
        for (position, (before, name)) in rows.into_iter().enumerate().rev() {
            let fields = self.fields_named(name)?.map(|field| self.columns.expr(field.id));
            values.splice(before - position..before - position, fields);
        }
        Ok(values)
    }

    /// `(a, b)` or `ROW(…)` as one value.
    pub(super) fn row_value(&mut self, written: &'a ast::Expr) -> Result<Expr> {
        let values = self.row(written)?;
        self.record(&values, "record")
    }

    /// Without the cast, two rows that come to stand beside `=` would be compared value by value,
    /// which treats NULLs in another way.
    pub(super) fn record(&self, values: &[Expr], data_type: &str) -> Result<Expr> {
        let template = format!("CAST(ROW({}) AS {data_type})", placeholders(values.len()));
        self.any_record(template, values)
    }

    fn any_record(&self, template: String, values: &[Expr]) -> Result<Expr> {
        let record = form(template, DataType::opaque()).with_null_behavior(NullBehavior::NeverNull);
        self.carry_form(record.infallible(), values)
    }

    /// `t.*` as one value.
    pub(super) fn row_of(&mut self, name: &ast::ObjectName) -> Result<Expr> {
        let parts = name.0.iter().filter_map(|part| part.as_ident().cloned()).collect_vec();
        drop(self.fields_named(name)?);
        self.whole_row(&parts)?.ok_or_else(|| SqlError::unsupported("a whole row as a value"))
    }

    /// The row of the table that `parts` names, if it names one.
    pub(crate) fn whole_row(&mut self, parts: &[Ident]) -> Result<Option<Expr>> {
        let Some((schema, table)) = self.qualifier(parts) else { return Ok(None) };
        let found = self.frames().find_map(|frame| {
            let sources = frame.scope.sources_named(schema.as_ref(), &table, true);
            let source = sources.into_iter().next()?;
            // In `s.t`, only a stored table can have the schema `s`.
            let may_have_schema = schema.is_none() || !frame.scope.sources[source].aliased;
            may_have_schema.then_some((&frame.scope, source))
        });
        let Some((scope, source)) = found.filter(|_| self.reads_postgres()) else {
            return Ok(None);
        };
        let row = self.unpadded_row(scope, source)?;
        let Some(first) = scope.fields_of(source).next() else { return Ok(Some(row)) };
        let Some((_, mark)) = scope.padded.iter().find(|(side, _)| side.contains(first.id)) else {
            return Ok(Some(row));
        };
        // Where an outer join has found no match, the row is NULL and not a row of NULLs.
        let Some(mark) = required_column(scope, source).or(*mark) else {
            self.marks = if self.marks == Marks::Off { Marks::Wanted } else { self.marks };
            return Err(SqlError::unsupported("a whole row that an outer join may leave out"));
        };
        let is_present = self.columns.expr(mark).is_not_null();
        Ok(Some(Expr::case(vec![(is_present, row)], Expr::null(DataType::opaque()))))
    }

    fn unpadded_row(&self, scope: &Scope, source: usize) -> Result<Expr> {
        let values = scope.fields_of(source).map(|field| self.columns.expr(field.id)).collect_vec();
        let table = scope.sources[source].scan.as_ref().map(|scan| &scan.table.name);
        // Without its schema, a table's name may be that of one of PostgreSQL's types.
        if let Some(table) = table.filter(|table| table.schema.is_some()) {
            return self.record(&values, &quoted_table(table)?);
        }
        // Only a subquery can give a row's fields their names.
        let names: Vec<_> =
            scope.fields_of(source).map(|field| quoted(&field.name)).try_collect()?;
        let mut alias = "whole".to_owned();
        while names.contains(&alias) {
            alias.push('_');
        }
        let list =
            names.iter().enumerate().map(|(at, name)| format!("{{{at}}} AS {name}")).join(", ");
        self.any_record(format!("(SELECT {alias} FROM (SELECT {list}) AS {alias})"), &values)
    }

    /// Notes that an outer join pads `side` with NULLs.
    pub(super) fn note_padded(&mut self, side: &mut Input) {
        let mark =
            (self.marks == Marks::On).then(|| self.columns.add("present", DataType::Boolean));
        if let Some(mark) = mark {
            side.rel = side.rel.clone().extend(vec![(mark, Expr::literal(true))]);
        }
        side.scope.padded.push((side.rel.columns().clone(), mark));
    }
}

/// A value that is NULL exactly where `value` is, and is plain if that is a whole row. So
/// `count(t.*)` reads one column at most.
pub(super) fn presence(value: Expr) -> Expr {
    let is_record = |row: &Expr| {
        row.data_type().is_opaque()
            && row.null_behavior() == NullBehavior::NeverNull
            && row.children().all(|field| field.as_column().is_some())
    };
    match value.kind() {
        ExprKind::Case(branches, otherwise) if let [(when, row)] = &branches[..] => {
            match is_record(row) && otherwise.as_literal().is_some_and(|it| it.is_null()) {
                true => {
                    Expr::case(vec![(when.clone(), Expr::literal(1))], Expr::null(DataType::Int32))
                }
                false => value,
            }
        }
        _ if is_record(&value) => Expr::literal(1),
        _ => value,
    }
}

/// A column of the source that is declared `NOT NULL`.
fn required_column(scope: &Scope, source: usize) -> Option<ColumnId> {
    let scan = scope.sources[source].scan.as_ref()?;
    let is_required =
        |column: &eggplan_ir::Column| !column.nullable && !column.data_type.is_opaque();
    Some(scan.id(scan.table.columns.iter().position(is_required)?))
}
