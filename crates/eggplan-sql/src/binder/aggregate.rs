//! Calls of aggregates. Each becomes a column of the `SELECT` whose rows it reads.

use eggplan_ir::{
    AggregateCall, AggregateFunction, BuiltinAggregate, ColumnId, DataType, Direction, Expr,
};
use hashbrown::HashMap;
use sqlparser::ast;

use super::arguments::Arguments;
use super::context::{Clause, Context, refuse};
use super::forms::placeholders;
use super::order::direction;
use super::row::presence;

use super::subquery::{Step, guard_by_filter};
use crate::SqlError;
use crate::dialect::postgres::read::Callee;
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
        callee: &Callee,
        function: &AggregateFunction,
        written: &'a ast::Function,
        arguments: &Arguments<'a>,
    ) -> Result<Expr> {
        let (call, steps) = self.apart(Clause::Plain("an aggregate"), |this| {
            let mut call = this.aggregate_call(callee, function, written, arguments)?;
            for key in arguments.order {
                call.order.push((this.expr(&key.expr)?, direction(key, this.dialect)?));
            }
            call.filter = this.call_filter(written, 0)?;
            Ok(call)
        })?;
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
        let column = *aggregates.columns.entry(call.clone()).or_insert_with_key(|call| {
            let column = self.columns.add(function.name(), data_type.clone());
            aggregates.calls.push((column, call.clone()));
            column
        });
        self.note_extreme(column, &call);
        let result = self.result_in(column);
        self.reader.aggregate_value(&call, result)
    }

    /// The call without its `ORDER BY` and its `FILTER`.
    pub(super) fn aggregate_call(
        &mut self,
        callee: &Callee,
        function: &AggregateFunction,
        written: &'a ast::Function,
        arguments: &Arguments<'a>,
    ) -> Result<AggregateCall> {
        let mut values = self.plain_values(arguments)?;
        let builtin = function.builtin();
        if builtin == Some(BuiltinAggregate::Count)
            && values.is_empty()
            && !arguments.star
            && !self.syntax.loose_grouping
        {
            return Err(SqlError::invalid("count needs an argument").with_help("write count(*)"));
        }
        // The row of an enclosing query must stay, since it makes the aggregate that query's.
        if let (Some(BuiltinAggregate::Count), [value], false) =
            (builtin, &mut values[..], arguments.distinct)
            && value.data_type().is_opaque()
            && value.columns().first().is_some_and(|column| self.frame.scope.has(column))
        {
            *value = presence(value.clone());
        }
        let mut call = match &written.within_group[..] {
            [] => self.reader.aggregate(self, callee, function, values)?,
            _ if arguments.distinct || !arguments.order.is_empty() => {
                return Err(SqlError::invalid(
                    "WITHIN GROUP takes neither DISTINCT nor a second order",
                ));
            }
            keys => self.within_group(callee, values, keys)?,
        };
        call.distinct = arguments.distinct;
        Ok(call)
    }

    /// The `FILTER` of a call, all of whose other parts have been bound since `first_step`.
    pub(super) fn call_filter(
        &mut self,
        written: &'a ast::Function,
        first_step: usize,
    ) -> Result<Option<Expr>> {
        let Some(filter) = written.filter.as_deref() else { return Ok(None) };
        let others = self.frame.steps.len() - first_step;
        let filter = self.condition(filter)?;
        guard_by_filter(&mut self.frame.steps[first_step..], others, &filter);
        Ok(Some(filter))
    }

    /// An ordered-set aggregate. Its keys are what it aggregates, so they become arguments.
    fn within_group(
        &mut self,
        callee: &Callee,
        mut values: Vec<Expr>,
        keys: &'a [ast::OrderByExpr],
    ) -> Result<AggregateCall> {
        refuse(&[
            (!self.reads_postgres(), "WITHIN GROUP"),
            (values.iter().any(|it| !it.columns().is_empty()), "a column before WITHIN GROUP"),
        ])?;
        let (direct, mut order) = (placeholders(values.len()), Vec::new());
        for key in keys {
            let Direction { descending, nulls_first } = direction(key, self.dialect)?;
            let way = match (descending, nulls_first) {
                (false, false) => "",
                (false, true) => " NULLS FIRST",
                (true, false) => " DESC NULLS LAST",
                (true, true) => " DESC",
            };
            order.push(format!("{{{}}}{way}", values.len()));
            values.push(self.expr(&key.expr)?);
        }
        let write =
            |name: &str| format!("{name}({direct}) WITHIN GROUP (ORDER BY {})", order.join(", "));
        self.carried_aggregate(&callee.clone().in_form(write)?, &values)
    }
}

pub(crate) fn typed_arguments(
    builtin: BuiltinAggregate,
    name: &str,
    values: Vec<Expr>,
) -> Result<Vec<Expr>> {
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
