//! Trees of physical operators.

use std::fmt;

use super::{Distribution, PhysicalOp};
use crate::{ColumnSet, Columns, Output, Parameter, Rel, SortKey, with_stack};

/// A plan that an engine can run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PhysicalPlan {
    /// The top operator. It gives the rows in `order`, on one worker.
    pub root: PlanNode,
    /// The result's columns.
    pub outputs: Vec<Output>,
    /// The order that the query asked for.
    pub order: Vec<SortKey>,
    /// What each id stands for.
    pub columns: Columns,
    /// The parameters of its query.
    pub parameters: Vec<Parameter>,
}

impl PhysicalPlan {
    /// A plan from its parts.
    pub fn new(
        root: PlanNode,
        outputs: Vec<Output>,
        order: Vec<SortKey>,
        columns: Columns,
    ) -> Self {
        Self { root, outputs, order, columns, parameters: Vec::new() }
    }
}

/// A physical operator over its inputs.
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct PlanNode {
    /// The operator.
    pub op: PhysicalOp,
    /// Its inputs.
    #[cfg_attr(feature = "serde", serde(with = "crate::serialize::deep"))]
    pub inputs: Vec<PlanNode>,
    /// The columns that it gives.
    pub columns: ColumnSet,
    /// The estimated rows of one run, if it is read to the end.
    pub rows: f64,
    /// The estimated cost of one run, with its inputs, for as many rows as its parent reads.
    pub cost: f64,
    /// The order, on each worker, that its parent relies on.
    pub order: Vec<SortKey>,
    /// Where its rows are.
    pub distribution: Distribution,
    /// The logical plan that its rows were estimated from, if they have one. It gives the fingerprint.
    #[doc(hidden)]
    #[cfg_attr(feature = "serde", serde(skip))]
    pub estimated_as: Option<Rel>,
}

impl PlanNode {
    /// An operator without estimates, on one worker, in no order.
    pub fn new(op: PhysicalOp, inputs: Vec<PlanNode>, columns: ColumnSet) -> Self {
        let distribution = Distribution::Single;
        Self {
            op,
            inputs,
            columns,
            rows: 0.0,
            cost: 0.0,
            order: Vec::new(),
            distribution,
            estimated_as: None,
        }
    }

    /// Every node, each before its inputs, from left to right.
    pub fn walk(&self) -> impl Iterator<Item = &PlanNode> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.inputs.iter().rev());
            Some(next)
        })
    }
}

// Derived implementations would recurse as deep as the plan is, without `with_stack`.
impl Clone for PlanNode {
    fn clone(&self) -> Self {
        Self {
            op: self.op.clone(),
            inputs: with_stack(|| self.inputs.clone()),
            columns: self.columns.clone(),
            rows: self.rows,
            cost: self.cost,
            order: self.order.clone(),
            distribution: self.distribution.clone(),
            estimated_as: self.estimated_as.clone(),
        }
    }
}

impl PartialEq for PlanNode {
    fn eq(&self, other: &Self) -> bool {
        let Self { op, inputs, columns, rows, cost, order, distribution, estimated_as: _ } = self;
        (op, columns, rows, cost, order, distribution)
            == (
                &other.op,
                &other.columns,
                &other.rows,
                &other.cost,
                &other.order,
                &other.distribution,
            )
            && with_stack(|| *inputs == other.inputs)
    }
}

impl fmt::Debug for PlanNode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { op, inputs, columns, rows, cost, order, distribution, estimated_as: _ } = self;
        with_stack(|| {
            f.debug_struct("PlanNode")
                .field("op", op)
                .field("inputs", inputs)
                .field("columns", columns)
                .field("rows", rows)
                .field("cost", cost)
                .field("order", order)
                .field("distribution", distribution)
                .finish()
        })
    }
}

impl Drop for PlanNode {
    fn drop(&mut self) {
        if !self.inputs.is_empty() {
            with_stack(|| self.inputs.clear());
        }
    }
}
