//! The items of `FROM`: tables, views and subqueries.

use std::sync::Arc;

use eggplan_ir::{
    ColumnSet, Expr, IndexChoice, MaterializedView, Name, Output, Rel, Sample, SortKey, Table,
    View, with_stack,
};
use sqlparser::ast::{self, ObjectName, TableAlias, TableFactor, TableSampleMethod};
use sqlparser::tokenizer::Span;

use super::context::{Bound, Clause, Context, refuse};
use super::inherit::Arrival;
use super::scope::{Scope, Source};
use super::table_function::WrittenCall;

use crate::error::Result;
use crate::names::{Relation, WrittenTable, suggest};
use crate::parse::{name_place, place};
use crate::{SqlError, SqlErrorKind};

/// Rows, with the names that reach their columns.
pub(super) struct Input {
    pub(super) rel: Rel,
    pub(super) scope: Scope,
    pub(super) order: Arrival,
}

/// What may stand around a table's name.
#[derive(Default)]
pub(super) struct Clauses<'a> {
    only: bool,
    sample: Option<Sample>,
    directives: &'a [ast::TableIndexDirective],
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
                args: Some(list),
                with_ordinality,
                sample: None,
                ..
            } => {
                self.function_in_from((name, &list.args), *with_ordinality, alias.as_ref(), before)
            }
            TableFactor::Function { name, args, with_ordinality, alias, .. } => {
                self.function_in_from((name, args), *with_ordinality, alias.as_ref(), before)
            }
            TableFactor::UNNEST {
                array_exprs, with_ordinality, alias, with_offset: false, ..
            } => {
                let place = array_exprs.first().map_or(Span::empty(), place);
                let calls = WrittenCall::unnest(array_exprs);
                self.functions_in_from(calls, place, *with_ordinality, alias.as_ref(), before)
            }
            // SQLite's need no brackets.
            TableFactor::Table { name, alias, args: None, .. } if self.is_bare_function(name) => {
                self.function_in_from((name, &[]), false, alias.as_ref(), before)
            }
            TableFactor::Table {
                name,
                alias,
                args: None,
                with_hints,
                version,
                partitions,
                json_path,
                sample,
                inheritance,
                index_directives,
                ..
            } => {
                let only = matches!(inheritance, Some(ast::TableInheritance::Only { .. }));
                refuse(&[
                    (!with_hints.is_empty(), "a table hint"),
                    (version.is_some(), "a table version"),
                    (!partitions.is_empty(), "PARTITION after a table"),
                    (json_path.is_some(), "a JSON path"),
                ])
                .and_then(|()| sample.as_ref().map(|it| self.sample(it)).transpose())
                .and_then(|sample| {
                    self.named(
                        name,
                        alias.as_ref(),
                        Clauses { only, sample, directives: index_directives },
                    )
                })
                .map_err(|error| error.at(name_place(name)))
            }
            TableFactor::Derived { lateral, subquery, alias, sample } => {
                refuse(&[(sample.is_some(), "TABLESAMPLE on a subquery")])?;
                self.count_tables(1)?;
                let name = alias.as_ref().map(|alias| self.written(&alias.name).name);
                self.locking.handed_down = self.locking.of_item(name.as_ref());
                let bound = if *lateral {
                    self.lateral(before, |this| this.query(subquery))?
                } else {
                    self.query(subquery)?
                };
                self.input(bound, None, alias.as_ref())
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let input = with_stack(|| self.joined(None, table_with_joins, before))?;
                if alias.is_none() {
                    return Ok(input);
                }
                self.input(input.into_bound(), None, alias.as_ref())
            }
            TableFactor::Pivot { .. } | TableFactor::Unpivot { .. } => {
                Err(SqlError::unsupported("PIVOT or UNPIVOT"))
            }
            _ => {
                Err(SqlError::unsupported("JSON_TABLE, XMLTABLE or a table function of this form"))
            }
        }
    }

    /// `TABLE name`.
    pub(super) fn whole_table(&mut self, table: &ast::Table) -> Result<Bound> {
        let parts: Vec<_> = table.schema_name.iter().chain(&table.table_name).cloned().collect();
        Ok(self.named(&parts.into(), None, Clauses::default())?.into_bound())
    }

    pub(super) fn named(
        &mut self,
        name: &ObjectName,
        alias: Option<&TableAlias>,
        clauses: Clauses<'_>,
    ) -> Result<Input> {
        let written = WrittenTable::new(name, self.dialect)?;
        self.count_tables(1)?;
        let own_name = Some((written.name.name.clone(), written.name.place));
        if written.schema.is_none()
            && let Some(bound) = self.read_cte(&written.name)?
        {
            refuse(&[(clauses.sample.is_some(), "TABLESAMPLE on a common table expression")])?;
            return self.input(bound, own_name, alias);
        }
        let relation = self.relation(&written)?;
        let (name, place) = match alias {
            Some(alias) => (self.written(&alias.name).name, alias.name.span),
            None => (relation.name().name.clone(), written.name.place),
        };
        let lock = self.locking.of_item(Some(&name));
        let is_pinned =
            lock.is_some() || clauses.only || clauses.sample.is_some() || self.inspected.has(place);
        let mut table = match relation {
            Relation::Table(table) => table,
            // Which of the rows under a view are locked is for the engine to say.
            Relation::View(view) if is_pinned => unexpanded(&view),
            Relation::View(view) => {
                let bound = self.expand(&view)?;
                return self.input(bound, own_name, alias);
            }
        };
        if is_pinned {
            let mut pinned = self.pin(&table);
            if clauses.sample.is_some() {
                pinned.indexes.clear();
            }
            if let Some(pin) = &mut pinned.pin {
                (pin.only, pin.sample) = (clauses.only, clauses.sample);
            }
            table = Arc::new(pinned);
        }
        let mut scan = self.columns.add_scan(table.clone(), name.clone());
        scan.index = self.index_choice(&table, clauses.directives)?;
        match (scan.address(), lock) {
            (Some(address), Some(mode)) => self.locking.targets.push((address, mode)),
            (Some(address), None) => _ = scan.columns.remove(address),
            (None, _) => {}
        }
        let width = table.stored_width();
        let renamed = alias.map_or(Ok(Vec::new()), |alias| self.new_names(alias, width))?;
        let fields = table.columns.iter().take(width).enumerate().map(|(position, column)| {
            (renamed.get(position).unwrap_or(&column.name).clone(), scan.id(position))
        });
        let source =
            Source { name: Some(name), place, scan: Some(scan.clone()), aliased: alias.is_some() };
        let scope = Scope::of(source, fields);
        Ok(Input { rel: Rel::scan(scan), scope, order: Arrival::default() })
    }

    /// The table or view of this name, which may be one of the engine's own.
    pub(super) fn relation(&self, written: &WrittenTable) -> Result<Relation> {
        written.find(self.catalog).or_else(|error| match self.system_table(written) {
            _ if error.kind() != SqlErrorKind::UnknownName => Err(error),
            Some(table) => Ok(Relation::Table(table)),
            None => Err(suggest(error, &written.name.name, self.cte_names())),
        })
    }

    fn is_bare_function(&self, name: &ObjectName) -> bool {
        let is_pragma = |it: &ast::Ident| {
            it.value.get(..7).is_some_and(|it| it.eq_ignore_ascii_case("pragma_"))
        };
        self.syntax.dynamic_types
            && name.0.last().and_then(|it| it.as_ident()).is_some_and(is_pragma)
            && WrittenTable::new(name, self.dialect).is_ok_and(|it| it.find(self.catalog).is_err())
    }

    fn sample(&mut self, written: &'a ast::TableSampleKind) -> Result<Sample> {
        let (ast::TableSampleKind::AfterTableAlias(written)
        | ast::TableSampleKind::BeforeTableAlias(written)) = written;
        let unsupported = || {
            SqlError::unsupported("TABLESAMPLE with anything but SYSTEM or BERNOULLI of a constant")
        };
        let ast::TableSample {
            name: Some(method @ (TableSampleMethod::System | TableSampleMethod::Bernoulli)),
            quantity: Some(ast::TableSampleQuantity { value, unit: None, .. }),
            seed,
            bucket: None,
            offset: None,
            ..
        } = &**written
        else {
            return Err(unsupported());
        };
        let constant = |value: Expr| value.evaluate(&|_| None).map_err(|_| unsupported());
        let percent = constant(self.standalone("TABLESAMPLE", value)?)?;
        let seed =
            seed.as_ref().map(|seed| self.literal(&seed.value).and_then(constant)).transpose()?;
        Ok(Sample::new(method.to_string().to_lowercase(), percent, seed))
    }

    pub(super) fn index_choice(
        &self,
        table: &Table,
        directives: &[ast::TableIndexDirective],
    ) -> Result<IndexChoice> {
        Ok(match directives {
            [ast::TableIndexDirective::IndexedBy(index)] => {
                let (index, names) =
                    (self.written(index), table.indexes.iter().map(|each| &each.name));
                let found = index.find(names.clone()).and_then(|at| names.clone().nth(at));
                IndexChoice::Named(
                    found.ok_or_else(|| index.unknown("index", names.map(Name::as_str)))?.clone(),
                )
            }
            [ast::TableIndexDirective::NotIndexed] => IndexChoice::Unindexed,
            _ => IndexChoice::Open,
        })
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

    /// Runs `bind` where it can read the items `before` it.
    pub(super) fn lateral<T>(
        &mut self,
        before: &mut Vec<Scope>,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if before.is_empty() {
            return bind(self);
        }
        let (bound, frame) = self.within(before.remove(0), Clause::From, |this| {
            with_stack(|| this.lateral(before, bind))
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

/// A table with the view's name and columns, which may stand for any others.
pub(crate) fn unexpanded(view: &View) -> Arc<Table> {
    let mut table = MaterializedView::new(view.name.clone(), view.query.clone()).table;
    Arc::make_mut(&mut table).volatile = true;
    table
}
