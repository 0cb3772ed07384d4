//! The items of `FROM`: tables, views and subqueries.

use std::sync::Arc;

use eggplan_ir::{ColumnSet, IndexChoice, Name, Output, Rel, SortKey, Table, View, with_stack};
use sqlparser::ast::{self, ObjectName, TableAlias, TableFactor};
use sqlparser::tokenizer::Span;

use super::context::{Bound, Clause, Context, refuse};
use super::inherit::Arrival;
use super::scope::{Scope, Source};
use crate::error::Result;
use crate::names::{Relation, WrittenTable, suggest};
use crate::parse::name_place;
use crate::{SqlError, SqlErrorKind};

/// Rows, with the names that reach their columns.
pub(super) struct Input {
    pub(super) rel: Rel,
    pub(super) scope: Scope,
    pub(super) order: Arrival,
}

impl<'a> Context<'a> {
    /// Binds one item. `before` has the items to its left, which only `LATERAL` can see.
    pub(super) fn factor(
        &mut self,
        factor: &'a TableFactor,
        before: &mut Vec<Scope>,
    ) -> Result<Input> {
        match factor {
            TableFactor::Table {
                name,
                alias,
                args,
                with_hints,
                version,
                partitions,
                json_path,
                sample,
                inheritance,
                index_directives,
                ..
            } => {
                let at = |error: SqlError| error.at(name_place(name));
                if args.is_some() {
                    return Err(at(SqlError::unsupported(format_args!(
                        "the table function {name}"
                    ))));
                }
                refuse(&[
                    (sample.is_some(), "TABLESAMPLE"),
                    (matches!(inheritance, Some(ast::TableInheritance::Only { .. })), "ONLY"),
                    (!with_hints.is_empty(), "a table hint"),
                    (version.is_some(), "a table version"),
                    (!partitions.is_empty(), "PARTITION after a table"),
                    (json_path.is_some(), "a JSON path"),
                ])
                .and_then(|()| self.named(name, alias.as_ref(), index_directives))
                .map_err(at)
            }
            TableFactor::Derived { lateral, subquery, alias, sample } => {
                refuse(&[(sample.is_some(), "TABLESAMPLE")])?;
                self.count_tables(1)?;
                let bound =
                    if *lateral { self.lateral(subquery, before)? } else { self.query(subquery)? };
                self.input(bound, None, alias.as_ref())
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let input = with_stack(|| self.joined(None, table_with_joins, before))?;
                if alias.is_none() {
                    return Ok(input);
                }
                self.input(input.into_bound(), None, alias.as_ref())
            }
            TableFactor::Function { name, .. } => {
                Err(SqlError::unsupported(format_args!("the table function {name}"))
                    .at(name_place(name)))
            }
            TableFactor::UNNEST { .. } => Err(SqlError::unsupported("UNNEST")),
            TableFactor::Pivot { .. } | TableFactor::Unpivot { .. } => {
                Err(SqlError::unsupported("PIVOT or UNPIVOT"))
            }
            _ => Err(SqlError::unsupported("a table function")),
        }
    }

    /// `TABLE name`.
    pub(super) fn whole_table(&mut self, table: &ast::Table) -> Result<Bound> {
        let parts: Vec<_> = table.schema_name.iter().chain(&table.table_name).cloned().collect();
        Ok(self.named(&parts.into(), None, &[])?.into_bound())
    }

    pub(super) fn named(
        &mut self,
        name: &ObjectName,
        alias: Option<&TableAlias>,
        directives: &[ast::TableIndexDirective],
    ) -> Result<Input> {
        let written = WrittenTable::new(name, self.dialect)?;
        self.count_tables(1)?;
        let own_name = Some((written.name.name.clone(), written.name.place));
        if written.schema.is_none()
            && let Some(bound) = self.read_cte(&written.name)?
        {
            return self.input(bound, own_name, alias);
        }
        match written.find(self.catalog) {
            Ok(Relation::Table(table)) => self.scan(table, written.name.place, alias, directives),
            Ok(Relation::View(view)) => {
                let bound = self.expand(&view)?;
                self.input(bound, own_name, alias)
            }
            Err(error) if error.kind() == SqlErrorKind::UnknownName => {
                Err(suggest(error, &written.name.name, self.cte_names()))
            }
            Err(error) => Err(error),
        }
    }

    fn scan(
        &mut self,
        table: Arc<Table>,
        mut place: Span,
        alias: Option<&TableAlias>,
        directives: &[ast::TableIndexDirective],
    ) -> Result<Input> {
        let mut name = table.name.name.clone();
        if let Some(alias) = alias {
            (name, place) = (self.written(&alias.name).name, alias.name.span);
        }
        let mut scan = self.columns.add_scan(table.clone(), name.clone());
        if let [ast::TableIndexDirective::IndexedBy(index)] = directives {
            let (index, names) = (self.written(index), table.indexes.iter().map(|each| &each.name));
            let found = index.find(names.clone()).and_then(|at| names.clone().nth(at));
            let found = found.ok_or_else(|| index.unknown("index", names.map(Name::as_str)))?;
            scan.index = IndexChoice::Named(found.clone());
        } else if let [ast::TableIndexDirective::NotIndexed] = directives {
            scan.index = IndexChoice::Unindexed;
        }
        let renamed =
            alias.map_or(Ok(Vec::new()), |alias| self.new_names(alias, table.columns.len()))?;
        let fields = table.columns.iter().enumerate().map(|(position, column)| {
            (renamed.get(position).unwrap_or(&column.name).clone(), scan.id(position))
        });
        let source =
            Source { name: Some(name), place, scan: Some(scan.clone()), aliased: alias.is_some() };
        let scope = Scope::of(source, fields);
        Ok(Input { rel: Rel::scan(scan), scope, order: Arrival::default() })
    }

    fn expand(&mut self, view: &View) -> Result<Bound> {
        let query = &view.query;
        self.count_tables(query.root.walk().filter(|rel| rel.inputs().is_empty()).count())?;
        let (rel, renaming) = query.import_into(&mut self.columns);
        self.reader.note_view(self, &rel);
        let outputs =
            query.outputs.iter().map(|o| Output::new(o.name.clone(), renaming.column(o.column)));
        let order =
            query.order.iter().map(|key| SortKey { column: renaming.column(key.column), ..*key });
        Ok(Bound { rel, outputs: outputs.collect(), order: order.collect() })
    }

    fn lateral(&mut self, query: &'a ast::Query, before: &mut Vec<Scope>) -> Result<Bound> {
        if before.is_empty() {
            return self.query(query);
        }
        let (bound, frame) = self.within(before.remove(0), Clause::From, |this| {
            with_stack(|| this.lateral(query, before))
        })?;
        before.insert(0, frame.scope);
        Ok(bound)
    }

    /// Gives a query's result the names by which the enclosing `SELECT` reads it.
    fn input(
        &mut self,
        bound: Bound,
        name: Option<(Name, Span)>,
        alias: Option<&TableAlias>,
    ) -> Result<Input> {
        let Bound { mut rel, mut outputs, order } = bound;
        let name = alias.map(|alias| (self.written(&alias.name).name, alias.name.span)).or(name);
        if let Some(alias) = alias {
            self.rename(&mut outputs, alias)?;
        }
        self.reader.name_columns(&mut outputs);
        rel = self.reader.as_table(self, rel, &mut outputs);
        // A grouping set may have one copy of a column and lack the other.
        let (mut seen, mut copies) = (ColumnSet::new(), Vec::new());
        for output in outputs.iter_mut().filter(|output| !seen.insert(output.column)) {
            let original = self.columns.expr(output.column);
            output.column = self.columns.add(output.name.clone(), original.data_type().clone());
            copies.push((output.column, original));
        }
        let (name, place) = name.unzip();
        let scope = Scope::of_outputs(name, place.unwrap_or(Span::empty()), &outputs);
        Ok(Input { rel: rel.extend(copies), scope, order: Arrival::new(order) })
    }

    /// Applies the column names of `alias(a, b, …)`.
    pub(super) fn rename(&self, outputs: &mut [Output], alias: &TableAlias) -> Result<()> {
        let names = self.new_names(alias, outputs.len())?;
        outputs.iter_mut().zip(names).for_each(|(output, name)| output.name = name);
        Ok(())
    }

    fn new_names(&self, alias: &TableAlias, width: usize) -> Result<Vec<Name>> {
        let named = alias.columns.len();
        if named > width {
            let message = format!("{} has {width} columns, but {named} are named", alias.name);
            return Err(SqlError::invalid(message).at(alias.name.span));
        }
        Ok(alias.columns.iter().map(|column| self.written(&column.name).name).collect())
    }
}

impl Input {
    pub(super) fn into_bound(self) -> Bound {
        let outputs = self.scope.visible().map(|field| Output::new(field.name.clone(), field.id));
        Bound { outputs: outputs.collect(), rel: self.rel, order: self.order.overall() }
    }
}
