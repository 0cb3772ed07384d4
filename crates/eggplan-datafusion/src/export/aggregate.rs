//! Aggregates.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType as Arrow;
use datafusion::common::DFSchema;
use datafusion::logical_expr::{self as df, GroupingSet, LogicalPlan};
use eggplan::ir::{Aggregate, AggregateCall, BuiltinAggregate, ColumnId, PlanNode};

use super::{Exporter, Typed, empty};
use crate::aggregates::function_for;
use crate::error::{Error, Result};

impl Exporter<'_, '_> {
    pub(super) fn aggregate(
        &mut self,
        groups: &Aggregate,
        input: &PlanNode,
    ) -> Result<LogicalPlan> {
        if groups.group.is_empty() && groups.sets.is_empty() && groups.calls.is_empty() {
            return Ok(empty(true, Arc::new(DFSchema::empty())));
        }
        let input = Arc::new(self.node(input)?);
        let keys = |ids: &mut dyn Iterator<Item = ColumnId>| -> Result<Vec<_>> {
            ids.map(|id| Ok(self.column(id)?.expr)).collect()
        };
        let group = match groups.sets.as_slice() {
            [] => keys(&mut groups.group.iter())?,
            sets => {
                let sets = sets.iter().map(|set| keys(&mut set.iter())).collect::<Result<_>>()?;
                vec![df::Expr::GroupingSet(GroupingSet::GroupingSets(sets))]
            }
        };
        let is_grouping = |call: &AggregateCall| call.builtin() == Some(BuiltinAggregate::Grouping);
        let (groupings, calls): (Vec<_>, Vec<_>) =
            groups.calls.iter().partition(|(_, call)| is_grouping(call));
        let exprs = calls.iter().map(|(id, call)| {
            Ok(self.aggregate_call(call)?.alias(format!("aggregate#{}", id.index())))
        });
        let node = df::Aggregate::try_new(input, group, exprs.collect::<Result<_>>()?)?;

        let fields = node.schema.iter().skip(node.group_expr_len()?);
        let values = fields.map(|each| Typed::new(each.into(), each.1.data_type().clone()));
        let mut computed: Vec<_> = calls.iter().map(|(id, _)| *id).zip(values).collect();
        for (id, call) in groupings {
            computed.push((*id, grouping(groups, call)));
        }
        self.project(LogicalPlan::Aggregate(node), &groups.group, computed)
    }

    fn aggregate_call(&self, call: &AggregateCall) -> Result<df::Expr> {
        let unsupported = || Error::unsupported(format_args!("the aggregate {:?}", call.function));
        let bare = match (call.builtin(), call.arguments.as_slice()) {
            (None, arguments) => {
                self.fill(self.rewriter.templates.get(call.function.name())?, arguments)?.expr
            }
            (Some(builtin), arguments) => {
                // eggplan's `any_value` stands for a value that all rows of a group share.
                let same = builtin == BuiltinAggregate::AnyValue;
                let builtin = if same { BuiltinAggregate::Min } else { builtin };
                let argument = match (builtin, arguments) {
                    (BuiltinAggregate::Count, []) => df::lit(1_i64),
                    (BuiltinAggregate::Sum | BuiltinAggregate::Avg, [only]) => {
                        let number = self.number(only)?;
                        match &number.arrow {
                            Arrow::Decimal128(..) => number.expr,
                            whole if whole.is_integer() && builtin == BuiltinAggregate::Sum => {
                                number.into_type(&Arrow::Int64)
                            }
                            _ => number.into_type(&Arrow::Float64),
                        }
                    }
                    (BuiltinAggregate::Count, [only]) => self.expr(only)?.expr,
                    (_, [only]) => self.without_dictionary(only)?.expr,
                    _ => return Err(unsupported()),
                };
                function_for(builtin).ok_or_else(unsupported)?.call(vec![argument])
            }
        };
        let df::Expr::AggregateFunction(mut function) = bare else { return Err(unsupported()) };
        let params = &mut function.params;
        params.distinct = call.distinct;
        params.filter = self.conjunction(&call.filter)?.map(Box::new);
        for (key, direction) in &call.order {
            let key = self.expr(key)?.expr;
            params.order_by.push(key.sort(!direction.descending, direction.nulls_first));
        }
        Ok(df::Expr::AggregateFunction(function))
    }
}

/// `grouping(…)`, from DataFusion's grouping id. That has a bit for each column, in the order in
/// which the sets first name them, with the last lowest.
fn grouping(groups: &Aggregate, call: &AggregateCall) -> Typed {
    let mut order = Vec::new();
    for column in groups.sets.iter().flat_map(|set| set.iter()) {
        if !order.contains(&column) {
            order.push(column);
        }
    }
    let id = df::cast(df::ident(df::Aggregate::INTERNAL_GROUPING_ID), Arrow::Int64);
    let bits = call.arguments.iter().rev().zip(0..).filter_map(|(argument, place): (_, u32)| {
        let shift = order.iter().rev().position(|id| Some(*id) == argument.as_column())?;
        let bit = (id.clone() >> df::lit(shift as i64)) & df::lit(1_i64);
        Some(bit << df::lit(i64::from(place)))
    });
    Typed::new(bits.reduce(|low, high| low | high).unwrap_or(df::lit(0_i64)), Arrow::Int64)
}
