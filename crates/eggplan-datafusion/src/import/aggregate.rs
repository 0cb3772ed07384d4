//! Aggregates.

use datafusion::arrow::datatypes::DataType as Arrow;
use datafusion::common::DFSchema;
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::expr::AggregateFunction as Call;
use datafusion::logical_expr::utils::grouping_set_to_exprlist;
use datafusion::logical_expr::{self as df, GroupingSet, LogicalPlan};
use eggplan::ir::{
    Aggregate, AggregateCall, AggregateFunction, BuiltinAggregate, ColumnId, ColumnSet, DataType,
};

use super::{Imported, Importer, direction, is_sorted};
use crate::aggregates::builtin_of;
use crate::error::{Error, Result};
use crate::opaque::Template;
use crate::types::{import_type, is_plain_number};

/// eggplan's `grouping` gives an `integer`, with one bit for each column.
const MAX_GROUPING_COLUMNS: usize = 31;

impl Importer<'_, '_> {
    pub(super) fn aggregate(&mut self, node: &df::Aggregate) -> Result<Option<Imported>> {
        let keys = grouping_set_to_exprlist(&node.group_expr)?;
        let sets = match node.group_expr.as_slice() {
            [df::Expr::GroupingSet(sets)] => listed(sets),
            _ => Vec::new(),
        };
        // DataFusion numbers the repeats of a set in the upper bits of its grouping id.
        let repeats = sets.iter().enumerate().any(|(at, set)| {
            let same = |other: &Vec<_>| keys.iter().all(|k| set.contains(k) == other.contains(k));
            sets[..at].iter().any(same)
        });
        let calls: Vec<_> = node.aggr_expr.iter().map(call_in).collect::<Result<_>>()?;
        if repeats
            || (!sets.is_empty() && !(1..=MAX_GROUPING_COLUMNS).contains(&keys.len()))
            || (is_sorted(&node.input) && calls.iter().any(|c| builtin_of(&c.func).is_none()))
            || self.is_answered_by_statistics(node, &calls)
        {
            return Ok(None);
        }

        let input = self.plan(&node.input)?;
        let (mut ids, mut computed) = (Vec::new(), Vec::new());
        for (key, field) in keys.iter().zip(node.schema.fields()) {
            let key = self.scope(node.input.schema(), &input.ids).typed(key)?;
            // A grouping set can hold one of two equal keys and lack the other.
            let id = key.0.as_column().filter(|id| !ids.contains(id));
            ids.push(id.unwrap_or_else(|| self.compute(key, field.name(), &mut computed)));
        }
        let mut aggregate = Aggregate::new(ids.iter().copied().collect(), Vec::new());
        for set in &sets {
            let members = keys.iter().zip(&ids).filter(|(key, _)| set.contains(key));
            aggregate.sets.push(members.map(|(_, id)| *id).collect::<ColumnSet>());
        }
        let mut above = Vec::new();
        if !sets.is_empty() {
            let arrow = node.schema.field(ids.len()).data_type().clone();
            let arguments = ids.iter().map(|id| self.columns.expr(*id)).collect();
            let bits = self.columns.add("grouping", DataType::Int32);
            aggregate.calls.push((bits, BuiltinAggregate::Grouping.function().call(arguments)));
            let id = self.columns.expr(bits).cast(import_type(&arrow));
            ids.push(self.compute((id, arrow), "grouping_id", &mut above));
        }
        for (call, field) in calls.into_iter().zip(node.schema.fields().iter().skip(ids.len())) {
            let call = self.call(call, field.data_type(), node.input.schema(), &input.ids)?;
            let id = self.add(field.name(), field.data_type());
            aggregate.calls.push((id, call));
            ids.push(id);
        }
        let rel = input.rel.extend(computed).aggregate(aggregate).extend(above);
        Ok(Some(Imported::unordered(rel, ids)))
    }

    fn call(
        &mut self,
        call: &Call,
        result: &Arrow,
        schema: &DFSchema,
        ids: &[ColumnId],
    ) -> Result<AggregateCall> {
        use BuiltinAggregate::*;
        let (mut scope, params) = (self.scope(schema, ids), &call.params);
        let typed: Result<Vec<_>> = params.args.iter().map(|each| scope.typed(each)).collect();
        let (mut arguments, types): (Vec<_>, Vec<_>) = typed?.into_iter().unzip();
        let builtin = builtin_of(&call.func).filter(|builtin| match (builtin, types.as_slice()) {
            _ if params.null_treatment.is_some() => false,
            (Sum | Avg, [only]) => is_plain_number(only),
            (_, types) => types.len() == 1,
        });
        let function = match builtin {
            Some(builtin) => builtin.function(),
            None => {
                let holes = (0..types.len()).map(Template::hole).collect();
                let bare = Call::new_udf(
                    call.func.clone(),
                    holes,
                    false,
                    None,
                    vec![],
                    params.null_treatment,
                );
                let expr = df::Expr::AggregateFunction(bare);
                let template = Template { expr, arguments: types, result: result.clone() };
                let name = scope.templates.name(call.func.name(), template);
                AggregateFunction::new(name, import_type(result))
            }
        };
        // DataFusion writes `count(*)` as `count(1)`.
        if builtin == Some(Count) && !params.distinct {
            arguments.retain(|each| each.as_literal().is_none_or(|value| value.is_null()));
        }
        let mut imported = function.call(arguments);
        imported.data_type = import_type(result);
        imported.distinct = params.distinct;
        imported.filter = params.filter.as_deref().map(|each| scope.expr(each)).transpose()?;
        for key in &params.order_by {
            imported.order.push((scope.expr(&key.expr)?, direction(key)));
        }
        Ok(imported)
    }

    /// Whether DataFusion will read the answer off a table's exact statistics, which beats any plan.
    fn is_answered_by_statistics(&self, node: &df::Aggregate, calls: &[&Call]) -> bool {
        let mut input = node.input.as_ref();
        while let LogicalPlan::SubqueryAlias(alias) = input {
            input = &alias.input;
        }
        let LogicalPlan::TableScan(scan) = input else { return false };
        let Ok(provider) = source_as_provider(&scan.source) else { return false };
        let Some(provided) = self.rewriter.tables.provided(&provider) else { return false };
        let is_known = |call: &&Call| match (builtin_of(&call.func), call.params.args.as_slice()) {
            _ if call.params.distinct || call.params.filter.is_some() => false,
            (Some(BuiltinAggregate::Count), [df::Expr::Literal(..)]) => provided.exact_rows,
            (Some(BuiltinAggregate::Min | BuiltinAggregate::Max), [df::Expr::Column(column)]) => {
                provided.exact_extremes.contains(&column.name)
            }
            _ => false,
        };
        !self.rewriter.is_for_view()
            && node.group_expr.is_empty()
            && scan.filters.is_empty()
            && calls.iter().all(is_known)
    }
}

fn call_in(mut expr: &df::Expr) -> Result<&Call> {
    while let df::Expr::Alias(alias) = expr {
        expr = &alias.expr;
    }
    match expr {
        df::Expr::AggregateFunction(call) => Ok(call),
        other => Err(Error::unsupported(format_args!("{other} as an aggregate"))),
    }
}

fn listed(sets: &GroupingSet) -> Vec<Vec<&df::Expr>> {
    match sets {
        GroupingSet::GroupingSets(sets) => sets.iter().map(|set| set.iter().collect()).collect(),
        GroupingSet::Rollup(keys) => {
            (0..=keys.len()).rev().map(|length| keys[..length].iter().collect()).collect()
        }
        GroupingSet::Cube(keys) => keys.iter().fold(vec![vec![]], |without, key| {
            let with = without.iter().map(|set| [set.as_slice(), &[key]].concat());
            with.chain(without.iter().cloned()).collect()
        }),
    }
}
