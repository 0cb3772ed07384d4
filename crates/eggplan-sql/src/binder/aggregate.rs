//! Calls of aggregates. Each becomes a column of the `SELECT` whose rows it reads.

use eggplan_ir::{AggregateCall, AggregateFunction, BuiltinAggregate, ColumnId, DataType, Expr};
use hashbrown::HashMap;
use sqlparser::ast;

use super::call::Arguments;
use super::context::{Clause, Context};
use super::order::direction;
use super::postgres::Callee;
use super::subquery::Step;
use crate::SqlError;
use crate::error::Result;

/// The aggregates of one `SELECT`.
#[derive(Default)]
pub(super) struct Aggregates {
    calls: Vec<(ColumnId, AggregateCall)>,
    columns: HashMap<AggregateCall, ColumnId>,
    /// What their arguments need.
    steps: Vec<Step>,
}

impl Aggregates {
    pub(super) fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub(super) fn into_parts(self) -> (Vec<(ColumnId, AggregateCall)>, Vec<Step>) {
        (self.calls, self.steps)
    }
}

impl<'a> Context<'a> {
    pub(super) fn aggregate(
        &mut self,
        function: &AggregateFunction,
        written: &'a ast::Function,
        arguments: &Arguments<'a>,
    ) -> Result<Expr> {
        let (call, steps) = self.apart(Clause::Plain("an aggregate"), |this| {
            let mut call = this.aggregate_call(function, written, arguments)?;
            for key in arguments.order {
                call.order.push((this.expr(&key.expr)?, direction(key, this.dialect)?));
            }
            Ok(call)
        })?;
        let stated = self.is_sqlite().then(|| super::sqlite::stated_in(&call)).flatten();
        // An aggregate of only an enclosing query's columns belongs to that query.
        let mut depth = 0;
        if self.outer.len() > 1 {
            let read = steps.iter().fold(call.columns(), |read, step| &read | &step.reads());
            let owner =
                self.frames().position(|frame| read.iter().any(|column| frame.scope.has(column)));
            depth = owner.unwrap_or(0);
        }
        if depth > 0 && !steps.is_empty() {
            return Err(SqlError::unsupported("a subquery in an aggregate of an enclosing query"));
        }
        let owner = match self.outer.len().checked_sub(depth) {
            Some(position) if depth > 0 => &mut self.outer[position],
            _ => &mut self.frame,
        };
        if !matches!(owner.clause, Clause::Select | Clause::Having | Clause::WindowCall) {
            return Err(SqlError::invalid(format!(
                "an aggregate cannot stand in {}",
                owner.clause.name()
            )));
        }
        let (aggregates, data_type) = (&mut owner.aggregates, call.data_type.clone());
        aggregates.steps.extend(steps);
        let column = *aggregates.columns.entry(call).or_insert_with_key(|call| {
            let column = self.columns.add(function.name(), data_type.clone());
            aggregates.calls.push((column, call.clone()));
            column
        });
        stated.into_iter().try_fold(self.result_in(column), super::sqlite::collate)
    }

    /// The call without its `ORDER BY`.
    pub(super) fn aggregate_call(
        &mut self,
        function: &AggregateFunction,
        written: &'a ast::Function,
        arguments: &Arguments<'a>,
    ) -> Result<AggregateCall> {
        let mut values = self.exprs(arguments.values.iter().copied())?;
        let builtin = function.builtin();
        if builtin == Some(BuiltinAggregate::Count)
            && values.is_empty()
            && !arguments.star
            && !self.is_sqlite()
        {
            return Err(SqlError::invalid("count needs an argument").with_help("write count(*)"));
        }
        let mut function = function.clone();
        if self.is_sqlite() {
            if let Some(builtin) = builtin {
                values = super::sqlite::aggregate_arguments(builtin, values)?;
                values = typed_arguments(builtin, function.name(), values)?;
            }
            values = self.as_json_arguments(function.name(), values)?;
        } else if builtin.is_some() || self.catalog.functions().aggregate(function.name()).is_none()
        {
            let callee = Callee::function(&written.name);
            let granted = self.unless_overloaded(&callee, &values, || match builtin {
                Some(builtin)
                    if values.iter().all(|value| is_granted(builtin, value.data_type())) =>
                {
                    typed_arguments(builtin, function.name(), values.clone()).map(Some)
                }
                _ => Ok(None),
            })?;
            match granted {
                Some(typed) => values = typed,
                None => (function, values) = self.carried_aggregate(&callee, &values)?,
            }
        }
        let mut call = function.call(values);
        if self.is_sqlite() {
            call.data_type = super::sqlite::aggregate_type(&call);
        }
        call.distinct = arguments.distinct;
        call.filter = written.filter.as_deref().map(|filter| self.condition(filter)).transpose()?;
        Ok(call)
    }
}

/// Whether the aggregate has its usual meaning on this type. `min` needs an order, and `sum` more.
fn is_granted(builtin: BuiltinAggregate, argument: &DataType) -> bool {
    use BuiltinAggregate::*;
    match builtin {
        Count | Grouping | AnyValue => true,
        Min | Max => !argument.is_opaque(),
        _ => !argument.is_other(),
    }
}

fn typed_arguments(builtin: BuiltinAggregate, name: &str, values: Vec<Expr>) -> Result<Vec<Expr>> {
    use BuiltinAggregate::*;
    let counts = match builtin {
        Count => 0..=1,
        StringAgg => 2..=2,
        Grouping => 1..=31,
        _ => 1..=1,
    };
    if !counts.contains(&values.len()) {
        return Err(SqlError::mistyped(format!("{name} does not take {} arguments", values.len())));
    }
    let typed = |value: Expr| match (builtin, value.data_type()) {
        (Count | Min | Max | AnyValue | Grouping, _) | (_, DataType::Other(_)) => Ok(value),
        (BoolAnd | BoolOr, _) => Ok(value.coerce(&DataType::Boolean)?),
        (StringAgg, given) if given.is_text() => Ok(value),
        (StringAgg, _) => Ok(value.coerce(&DataType::Text)?),
        (_, DataType::Unknown) => Ok(value.convert(&DataType::Int32)?),
        (Sum | Avg, DataType::Interval) => Ok(value),
        (_, given) if given.is_number() => Ok(value),
        (_, given) => Err(SqlError::mistyped(format!("{name} does not take {given}"))),
    };
    values.into_iter().map(typed).collect()
}
