//! The built-in aggregates, and the arguments on which each has its usual meaning.

use eggplan_ir::{
    AggregateCall, AggregateFunction, BuiltinAggregate, DataType, Expr, OverloadKind,
};

use super::Callee;
use crate::binder::{Context, typed_arguments};
use crate::error::Result;

impl Context<'_> {
    pub(crate) fn postgres_aggregate_named(
        &self,
        callee: &Callee,
        count: usize,
    ) -> Option<AggregateFunction> {
        let written = callee.folded();
        let name = match written.as_str() {
            "every" => "bool_and",
            "stddev" => "stddev_samp",
            "variance" => "var_samp",
            name => name,
        };
        let known = self.catalog.functions().aggregate(name).cloned();
        match self.is_kind(callee, count, OverloadKind::Aggregate) {
            Some(true) => known.or_else(|| Some(AggregateFunction::new(name, DataType::opaque()))),
            Some(false) if self.server().lists_builtins || count > 1 => None,
            _ => known,
        }
    }

    pub(crate) fn postgres_aggregate(
        &self,
        callee: &Callee,
        function: &AggregateFunction,
        values: Vec<Expr>,
    ) -> Result<AggregateCall> {
        let builtin = function.builtin();
        if builtin.is_none() && self.catalog.functions().aggregate(function.name()).is_some() {
            return Ok(function.call(values));
        }
        let granted = self.unless_overloaded(callee, &values, || match builtin {
            Some(builtin) if values.iter().all(|value| is_granted(builtin, value.data_type())) => {
                typed_arguments(builtin, function.name(), values.clone()).map(Some)
            }
            _ => Ok(None),
        })?;
        granted.map_or_else(
            || self.carried_aggregate(callee, &values),
            |typed| Ok(function.call(typed)),
        )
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
