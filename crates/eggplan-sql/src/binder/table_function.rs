//! Functions in `FROM`, which may read the items before them.

use eggplan_ir::{
    CallShape, Column, ColumnId, DataType, Expr, FunctionScan, Name, Op, Output, Rel, TableCall,
    TableFunction, Volatility,
};
use sqlparser::ast::{self, FunctionArg, Ident, ObjectName, TableAlias};
use sqlparser::tokenizer::Span;

use super::arguments::Arguments;
use super::context::{Clause, Context};
use super::from::Input;
use super::inherit::Arrival;
use super::outputs::unnested;
use super::scope::Scope;
use super::subquery::attach;
use crate::dialect::postgres::read::Callee;
use crate::error::Result;
use crate::parse::{marked, name_place};
use crate::{SqlError, types};

/// A call as it is written.
pub(crate) struct WrittenCall<'a> {
    pub(crate) callee: Callee,
    arguments: Arguments<'a>,
    /// `AS (id int, doc jsonb)`.
    definitions: Vec<(&'a Ident, &'a ast::DataType)>,
}

/// A function that gives rows, and its arguments. One whose column has no name gives plain values.
pub(crate) type Called = (TableFunction, Vec<Expr>);

impl<'a> WrittenCall<'a> {
    pub(super) fn new(callee: Callee, arguments: Arguments<'a>) -> Self {
        Self { callee, arguments, definitions: Vec::new() }
    }

    /// The calls that `name(arguments)` stands for.
    fn all(name: &'a ObjectName, arguments: &'a [FunctionArg]) -> Result<Vec<Self>> {
        let arguments = Arguments::listed(arguments)?;
        if mark_of(name) != Some("rows") {
            return Ok(Self::new(Callee::function(name), arguments).side_by_side());
        }
        let mut calls = Vec::<Self>::new();
        for value in arguments.values {
            let ast::Expr::Function(call) = value else {
                return Err(SqlError::invalid("ROWS FROM takes only calls of functions"));
            };
            let arguments = Arguments::of(call)?;
            match calls.last_mut().filter(|_| mark_of(&call.name) == Some("as")) {
                Some(last) => {
                    last.definitions =
                        arguments.values.into_iter().map(definition).collect::<Result<_>>()?
                }
                None => {
                    calls.extend(Self::new(Callee::function(&call.name), arguments).side_by_side())
                }
            }
        }
        Ok(calls)
    }

    /// `unnest(a, b)` is `unnest(a)` beside `unnest(b)`.
    pub(super) fn unnest(arrays: impl IntoIterator<Item = &'a ast::Expr>) -> Vec<Self> {
        let arguments = |array| Arguments { values: vec![array], ..Arguments::default() };
        arrays
            .into_iter()
            .map(|array| Self::new(Callee::named("unnest"), arguments(array)))
            .collect()
    }

    fn side_by_side(self) -> Vec<Self> {
        match self.callee.folded() == "unnest" && self.arguments.values.len() > 1 {
            true => Self::unnest(self.arguments.values),
            false => vec![self],
        }
    }

    pub(crate) fn argument_count(&self) -> usize {
        self.arguments.values.len()
    }

    /// The type that its first argument is cast to.
    pub(crate) fn first_cast(&self) -> Option<&'a ast::DataType> {
        match unnested(self.arguments.values.first()?) {
            ast::Expr::Cast { data_type, .. } => Some(data_type),
            _ => None,
        }
    }

    /// The arguments as a template, if some have names.
    pub(crate) fn template(&self) -> Option<String> {
        (!self.arguments.labels.is_empty()).then(|| self.arguments.template())
    }
}

fn mark_of(name: &ObjectName) -> Option<&str> {
    marked(name.0.first()?.as_ident()?)
}

fn definition(written: &ast::Expr) -> Result<(&Ident, &ast::DataType)> {
    match written {
        ast::Expr::Cast { expr, data_type, .. } if let ast::Expr::Identifier(name) = &**expr => {
            Ok((name, data_type))
        }
        _ => Err(SqlError::invalid("a column of a function needs a name and a type")),
    }
}

impl<'a> Context<'a> {
    /// `name(arguments) [WITH ORDINALITY] [alias]`.
    pub(super) fn function_in_from(
        &mut self,
        (name, arguments): (&'a ObjectName, &'a [FunctionArg]),
        numbered: bool,
        alias: Option<&'a TableAlias>,
        before: &mut Vec<Scope>,
    ) -> Result<Input> {
        let place = name_place(name);
        WrittenCall::all(name, arguments)
            .and_then(|calls| self.functions_in_from(calls, place, numbered, alias, before))
            .map_err(|error| error.at(place))
    }

    pub(super) fn functions_in_from(
        &mut self,
        mut calls: Vec<WrittenCall<'a>>,
        mut place: Span,
        numbered: bool,
        alias: Option<&'a TableAlias>,
        before: &mut Vec<Scope>,
    ) -> Result<Input> {
        self.count_tables(calls.len())?;
        let listed = alias.map_or(&[][..], |alias| &alias.columns);
        let [first, ..] = &mut calls[..] else {
            return Err(SqlError::invalid("a call is missing"));
        };
        first
            .definitions
            .extend(listed.iter().filter_map(|it| Some((&it.name, it.data_type.as_ref()?))));
        let mut name = first.callee.name().clone();
        if let Some(alias) = alias.filter(|alias| marked(&alias.name).is_none()) {
            (name, place) = (self.written(&alias.name).name, alias.name.span);
        }
        let (called, frame) = self.lateral(before, |this| {
            this.within(Scope::default(), Clause::Plain("a function in FROM"), |this| {
                calls
                    .iter()
                    .map(|call| this.table_function(call, false))
                    .collect::<Result<Vec<_>>>()
            })
        })?;
        let (mut scan, mut outputs) = (FunctionScan::new(Vec::new(), name.clone()), Vec::new());
        for (written, (function, arguments)) in calls.iter().zip(called) {
            let own_name = if calls.len() == 1 { &name } else { written.callee.name() };
            let add = |column: &Column| {
                let name = if column.name.is_empty() { own_name } else { &column.name };
                outputs.push(Output::new(
                    name.clone(),
                    self.columns.add(name.clone(), column.data_type.clone()),
                ));
                outputs[outputs.len() - 1].column
            };
            let columns = function.columns().iter().map(add).collect();
            let mut call = TableCall::new(function, arguments, columns);
            if !written.definitions.is_empty() {
                let defined = written
                    .definitions
                    .iter()
                    .map(|(name, of)| (self.written(name).name, of.to_string().into()));
                call.shape = CallShape::Defined(defined.collect());
            }
            scan.calls.push(call);
        }
        if numbered {
            scan.ordinality = Some(self.columns.add("ordinality", DataType::Int64));
            outputs.extend(scan.ordinality.map(|column| Output::new("ordinality", column)));
        }
        alias.into_iter().try_for_each(|alias| self.rename(&mut outputs, alias))?;
        match (&outputs[..], &scan.calls[..]) {
            ([value], [call]) if call.shape == CallShape::Declared => {
                self.scalar_functions.push((place, value.column))
            }
            ([_, value, kind, ..], _)
                if self.syntax.dynamic_types && calls[0].callee.folded().starts_with("json_") =>
            {
                self.json_values.push((value.column, kind.column));
            }
            _ => {}
        }
        let mut rel = Rel::new(Op::FunctionScan(scan), []);
        if !frame.steps.is_empty() {
            rel = attach(Rel::unit(), frame.steps)?.apply(
                eggplan_ir::JoinKind::Inner,
                rel,
                Vec::new(),
            );
        }
        Ok(Input {
            rel,
            scope: Scope::of_outputs(Some(name), place, &outputs),
            order: Arrival::default(),
        })
    }

    /// In a select list, where its rows may be `whole`, a function's columns need not be known.
    pub(super) fn table_function(&mut self, call: &WrittenCall<'a>, whole: bool) -> Result<Called> {
        let (mark, name) = (self.parameters.mark(), call.callee.folded());
        let (function, values) = match self.catalog.functions().table(&name) {
            Some(own) => (own.clone(), own.coerced(self.plain_values(&call.arguments)?)?),
            None if self.syntax.dynamic_types => {
                let columns = Self::listed_columns(self.dialect, &name);
                let columns =
                    columns.ok_or_else(|| self.unknown_function(&name, "table function"))?;
                let function =
                    TableFunction::new(name, columns).with_volatility(Volatility::Stable);
                (function, self.plain_values(&call.arguments)?)
            }
            None => {
                let values = self.argument_values(&call.arguments, false)?;
                let defined = call.definitions.iter().map(|(name, of)| {
                    Ok(Column::new(self.written(name).name, types::stored(of, self.server())?))
                });
                self.postgres_rows(call, values, defined.collect::<Result<_>>()?, whole)?
            }
        };
        self.parameters.settle_in_place(mark, &values);
        Ok((function, values))
    }

    /// The name of a function of plain values stands for its value, whatever the column is called.
    pub(crate) fn plain_value(&self, parts: &[Ident]) -> Option<ColumnId> {
        let ([name], [_, ..]) = (parts, &self.scalar_functions[..]) else { return None };
        self.find_column(parts).ok()?.is_none().then_some(())?;
        let name = self.written(name);
        let mut sources = self.frames().flat_map(|frame| &frame.scope.sources);
        let source =
            sources.find(|it| it.name.as_ref().is_some_and(|it: &Name| name.matches(it, true)))?;
        self.scalar_functions
            .iter()
            .rfind(|(place, _)| *place == source.place)
            .map(|(_, column)| *column)
    }
}
