//! A plan, logical or physical, as every format shows it.

use std::fmt;

use super::describe::Describer;
use crate::cost::Size;
use crate::estimate::Estimator;
use crate::ir::{Columns, PlanNode, Query, Rel, with_stack};
use crate::{Optimizer, Options, Plan};

/// An operator in words, over its inputs. It displays as an indented tree.
#[non_exhaustive]
pub struct Tree {
    /// The operator's name.
    pub op: String,
    /// What it does.
    pub detail: String,
    /// Its estimated rows.
    pub rows: f64,
    /// Its estimated cost with its inputs, if it has one.
    pub cost: Option<f64>,
    /// Its inputs.
    pub inputs: Vec<Tree>,
}

impl Tree {
    fn physical(node: &PlanNode, columns: &Columns) -> Self {
        Self {
            op: node.op.name().into(),
            detail: Describer(columns).physical(node),
            rows: node.rows,
            cost: Some(node.cost),
            inputs: with_stack(|| {
                node.inputs.iter().map(|it| Self::physical(it, columns)).collect()
            }),
        }
    }

    fn logical(rel: &Rel, columns: &Columns, estimator: &mut Estimator<'_>) -> Self {
        estimator.observe(rel);
        let inputs = rel.inputs().iter();
        Self {
            inputs: with_stack(|| inputs.map(|it| Self::logical(it, columns, estimator)).collect()),
            op: rel.op().name().into(),
            detail: Describer(columns).logical(rel.op()),
            rows: estimator.rows(rel),
            cost: None,
        }
    }

    /// Every operator with its depth, each before its inputs, from left to right.
    pub fn walk(&self) -> impl Iterator<Item = (&Self, usize)> {
        let mut pending = vec![(self, 0)];
        std::iter::from_fn(move || {
            let (next, depth) = pending.pop()?;
            pending.extend(next.inputs.iter().rev().map(|input| (input, depth + 1)));
            Some((next, depth))
        })
    }
}

impl Plan {
    /// The operators in words.
    pub fn tree(&self) -> Tree {
        Tree::physical(&self.physical().root, &self.physical().columns)
    }
}

impl Optimizer {
    /// The estimated rows of `query`, and the bytes of each.
    pub fn estimate(&self, query: &Query) -> Size {
        let mut estimator = Estimator::new(&self.views, &*self.catalog);
        query.root.walk().for_each(|rel| estimator.observe(rel));
        let outputs = query.outputs.iter().map(|output| output.column).collect();
        Size::new(estimator.rows(&query.root), estimator.width(&outputs, &query.columns))
    }

    /// The operators of `query` as it is written, in words, with their estimated rows.
    /// The top one also has the cost of the best plan that needs no rule, if there is any.
    pub fn describe(&self, query: &Query) -> Tree {
        let mut estimator = Estimator::new(&self.views, &*self.catalog);
        let mut tree = Tree::logical(&query.root, &query.columns, &mut estimator);
        tree.cost = self.plan_without_rules(query).map(|plan| plan.cost());
        tree
    }

    pub(crate) fn plan_without_rules(&self, query: &Query) -> Option<Plan> {
        let options =
            self.rules().fold(Options::new().keep_join_order(true), Options::disable_rule);
        self.plan_with(query, &options).ok()
    }
}

// Derived implementations would recurse as deep as the plan is, without `with_stack`.
impl Clone for Tree {
    fn clone(&self) -> Self {
        Self {
            op: self.op.clone(),
            detail: self.detail.clone(),
            rows: self.rows,
            cost: self.cost,
            inputs: with_stack(|| self.inputs.clone()),
        }
    }
}

impl PartialEq for Tree {
    fn eq(&self, other: &Self) -> bool {
        let Self { op, detail, rows, cost, inputs } = self;
        (op, detail, rows, cost) == (&other.op, &other.detail, &other.rows, &other.cost)
            && with_stack(|| *inputs == other.inputs)
    }
}

impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { op, detail, rows, cost, inputs } = self;
        with_stack(|| {
            f.debug_struct("Tree")
                .field("op", op)
                .field("detail", detail)
                .field("rows", rows)
                .field("cost", cost)
                .field("inputs", inputs)
                .finish()
        })
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if !self.inputs.is_empty() {
            with_stack(|| self.inputs.clear());
        }
    }
}
