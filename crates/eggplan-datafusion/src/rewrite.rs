//! The round trip of one statement: import, optimize, export.

use std::borrow::Cow;
use std::sync::Arc;

use datafusion::catalog::Session;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::common_subexpr_eliminate::CommonSubexprEliminate;
use datafusion::optimizer::extract_leaf_expressions::{
    ExtractLeafExpressions, PushDownLeafProjections,
};
use datafusion::optimizer::optimize_projections::OptimizeProjections;
use datafusion::optimizer::push_down_limit::PushDownLimit;
use datafusion::optimizer::{Optimizer as Rules, OptimizerContext};
use eggplan::ir::{Op, Query};
use eggplan::{Optimizer, Options, Plan};

use crate::catalog::Tables;
use crate::error::{Error, Result};
use crate::export::{Reader, export};
use crate::import::import;
use crate::opaque::{Subplan, Templates};
use crate::session::BuildSides;

/// A guess at the rows of a source that says nothing about itself.
const UNKNOWN_ROWS: f64 = 1000.0;
/// A guess at the length of a list.
const LIST_LENGTH: f64 = 5.0;

pub(crate) struct Rewriter<'a> {
    pub(crate) session: &'a dyn Session,
    pub(crate) tables: &'a Tables,
    pub(crate) templates: Templates,
    /// Absent while a view's definition is read, which is imported but never planned.
    planning: Option<(&'a Optimizer, &'a Options)>,
    pub(crate) build_sides: BuildSides,
    plans: Vec<Plan>,
}

pub(crate) struct Rewritten {
    pub(crate) logical: LogicalPlan,
    pub(crate) build_sides: BuildSides,
    /// eggplan's plan for each part that was optimized by itself, the outermost last.
    pub(crate) plans: Vec<Plan>,
}

impl<'a> Rewriter<'a> {
    pub(crate) fn new(session: &'a dyn Session, tables: &'a Tables, templates: Templates) -> Self {
        let build_sides = BuildSides::new(session.config_options());
        Self { session, tables, templates, planning: None, build_sides, plans: Vec::new() }
    }

    pub(crate) fn run(
        mut self,
        plan: &LogicalPlan,
        optimizer: &'a Optimizer,
        options: &'a Options,
    ) -> Result<Rewritten> {
        self.planning = Some((optimizer, options));
        let (rewritten, _) = self.rewrite(plan, Reader::User)?;
        let logical = self.polish(rewritten)?;
        Ok(Rewritten { logical, build_sides: self.build_sides, plans: self.plans })
    }

    pub(crate) fn is_for_view(&self) -> bool {
        self.planning.is_none()
    }

    /// A better plan with the same names, types and order, and an estimate of its rows.
    fn rewrite(&mut self, plan: &LogicalPlan, reader: Reader) -> Result<(LogicalPlan, f64)> {
        let (optimizer, options) = self.planning_for(plan)?;
        let (query, encodings) = import(plan, self)?;
        if let Some(unknown) = sole_subplan(&query, plan) {
            return Ok((unknown.plan.clone(), unknown.rows));
        }
        let chosen = optimizer.plan_with(&query, options)?;
        let exported = export(chosen.physical(), &encodings, plan.schema(), reader, self)?;
        let rows = chosen.physical().root.rows;
        self.plans.push(chosen);
        Ok((exported, rows))
    }

    fn planning_for(&self, node: &LogicalPlan) -> Result<(&'a Optimizer, &'a Options)> {
        let refuse = || Error::unsupported(format!("`{}` in a materialized view", node.display()));
        self.planning.ok_or_else(refuse)
    }

    /// An unknown node over optimized inputs, and a guess at its rows.
    pub(crate) fn rewrite_inputs(&mut self, node: &LogicalPlan) -> Result<(LogicalPlan, f64)> {
        self.planning_for(node)?;
        let mut inputs = Vec::new();
        let rewritten = node.clone().map_children(|input| {
            let (input, rows) = self.rewrite(&input, Reader::Node)?;
            inputs.push(rows);
            Ok(Transformed::yes(input))
        })?;
        let rows = match (node, inputs.as_slice()) {
            (LogicalPlan::Values(values), _) => values.values.len() as f64,
            (LogicalPlan::Aggregate(all), _) if all.group_expr.is_empty() => 1.0,
            (LogicalPlan::Unnest(_), [input]) => input * LIST_LENGTH,
            (LogicalPlan::Join(_), [left, _]) => *left,
            (_, []) => UNKNOWN_ROWS,
            _ => inputs.iter().sum(),
        };
        Ok((rewritten.data, rows))
    }

    /// The node with each of its own scalar subqueries optimized. DataFusion runs those first, so
    /// to the rest of the plan they are constants.
    pub(crate) fn rewrite_subqueries<'p>(
        &mut self,
        node: &'p LogicalPlan,
    ) -> Result<Cow<'p, LogicalPlan>> {
        if node.apply_subqueries(|_| Ok(TreeNodeRecursion::Stop))? != TreeNodeRecursion::Stop {
            return Ok(Cow::Borrowed(node));
        }
        let rewritten = node.clone().map_uncorrelated_subqueries(|subquery| {
            subquery
                .map_children(|inner| Ok(Transformed::yes(self.rewrite(&inner, Reader::Node)?.0)))
        })?;
        Ok(Cow::Owned(rewritten.data))
    }

    /// Redoes those of DataFusion's rewrites that the round trip undoes. None moves a join.
    fn polish(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let rules = Rules::with_rules(vec![
            Arc::new(PushDownLimit::new()),
            Arc::new(CommonSubexprEliminate::new()),
            Arc::new(ExtractLeafExpressions::new()),
            Arc::new(PushDownLeafProjections::new()),
            Arc::new(OptimizeProjections::new()),
        ]);
        let options = self.session.config().options().clone();
        let context = OptimizerContext::new_with_config_options(options).with_max_passes(1);
        Ok(rules.optimize(plan, &context, |_, _| {})?)
    }
}

/// The unknown node that is all of `plan`, as an `INSERT` is.
fn sole_subplan<'q>(query: &'q Query, plan: &LogicalPlan) -> Option<&'q Subplan> {
    let Op::Extension(extension) = query.root.op() else { return None };
    let outputs = query.outputs.iter().map(|output| &output.column);
    extension.downcast::<Subplan>().filter(|unknown| {
        query.order.is_empty()
            && outputs.eq(&extension.produced)
            && unknown.plan.schema() == plan.schema()
    })
}
