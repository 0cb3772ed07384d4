//! Joins. DataFusion builds on its left input.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType as Arrow;
use datafusion::common::NullEquality;
use datafusion::logical_expr::{self as df, JoinConstraint, JoinType, LogicalPlan};
use eggplan::ir::{EquiJoin, JoinKind, PlanNode, Side};

use super::{Exporter, Typed};
use crate::error::{Error, Result};

impl Exporter<'_, '_> {
    pub(super) fn join(
        &mut self,
        join: &EquiJoin,
        built: Side,
        left: &PlanNode,
        right: &PlanNode,
    ) -> Result<LogicalPlan> {
        let mut join_type = match &join.kind {
            JoinKind::Inner => JoinType::Inner,
            JoinKind::Left => JoinType::Left,
            JoinKind::Full => JoinType::Full,
            JoinKind::Semi => JoinType::LeftSemi,
            JoinKind::Anti => JoinType::LeftAnti,
            JoinKind::Mark { test: None, .. } => JoinType::LeftMark,
            other => return Err(Error::unsupported(format_args!("this {} join", other.name()))),
        };
        let (build, probe) = if built == Side::Left { (left, right) } else { (right, left) };
        let inputs = (Arc::new(self.node(build)?), Arc::new(self.node(probe)?));

        // In DataFusion, NULLs match in all of a join's keys or in none.
        let nulls_match = !join.keys.is_empty() && join.keys.iter().all(|key| key.nulls_match);
        let (mut on, mut residual) = (Vec::new(), join.residual.clone());
        for key in &join.keys {
            let [left, right] = key.operands();
            match built {
                _ if key.nulls_match != nulls_match => residual.push(key.to_expr()),
                Side::Left => on.push(self.pair(left, right)?),
                Side::Right => on.push(self.pair(right, left)?),
            }
        }
        if built == Side::Right {
            join_type = join_type.swap();
        }
        self.rewriter.build_sides.note(&on, build.rows, probe.rows);
        let nulls = match nulls_match {
            true => NullEquality::NullEqualsNull,
            false => NullEquality::NullEqualsNothing,
        };
        let (filter, constraint) = (self.conjunction(&residual)?, JoinConstraint::On);
        let plan = LogicalPlan::Join(df::Join::try_new(
            inputs.0, inputs.1, on, filter, join_type, constraint, nulls, false,
        )?);

        let (JoinKind::Mark { column, .. }, Some(mark)) = (&join.kind, plan.schema().iter().last())
        else {
            return Ok(plan);
        };
        let mark = Typed::new(df::Expr::from(mark), Arrow::Boolean);
        self.project(plan, &left.columns, vec![(*column, mark)])
    }
}
