//! A plan, logical or physical, as every format shows it.

use std::fmt;

use itertools::Itertools;

use super::describe::Describer;

use crate::ir::{Columns, Fingerprint, PlanNode, Rel, with_stack};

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
    /// What identifies its rows across queries, if it is an operator of a chosen plan.
    pub fingerprint: Option<Fingerprint>,
    /// Its inputs.
    pub inputs: Vec<Tree>,
}

impl Tree {
    pub(crate) fn physical(
        node: &PlanNode,
        columns: &Columns,
        fingerprints: &mut impl Iterator<Item = Fingerprint>,
    ) -> Self {
        Self {
            fingerprint: fingerprints.next(),
            op: node.op.name().into(),
            detail: Describer(columns).physical(node),
            rows: node.rows,
            cost: Some(node.cost),
            inputs: with_stack(|| {
                node.inputs.iter().map(|it| Self::physical(it, columns, fingerprints)).collect()
            }),
        }
    }

    pub(crate) fn logical(
        rel: &Rel,
        columns: &Columns,
        rows: &mut impl FnMut(&Rel) -> f64,
    ) -> Self {
        let inputs = rel.inputs().iter();
        Self {
            inputs: with_stack(|| inputs.map(|it| Self::logical(it, columns, rows)).collect()),
            op: rel.op().name().into(),
            detail: Describer(columns).logical(rel.op()),
            rows: rows(rel),
            cost: None,
            fingerprint: None,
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

/// An estimate, to as many digits as it deserves.
pub(crate) fn figure(value: f64) -> String {
    match value {
        _ if value < 100.0 && value.fract() != 0.0 => {
            format!("{value:.1}").trim_end_matches(".0").into()
        }
        _ if value < 1e11 => format!("{value:.0}"),
        _ => format!("{value:.2e}"),
    }
}

impl Tree {
    /// The estimates, such as `rows=5 cost=12.5`.
    pub(crate) fn estimates(&self) -> String {
        let cost = self.cost.map(|cost| format!(" cost={}", figure(cost)));
        format!("rows={}{}", figure(self.rows), cost.unwrap_or_default())
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.walk().map(|(node, depth)| {
            let (Tree { op, detail, .. }, indent) = (node, "  ".repeat(depth));
            let gap = if detail.is_empty() { "" } else { " " };
            format!("{indent}{op}{gap}{detail}  ({})", node.estimates())
        });
        write!(f, "{}", lines.format("\n"))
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
            fingerprint: self.fingerprint,
            inputs: with_stack(|| self.inputs.clone()),
        }
    }
}

impl PartialEq for Tree {
    fn eq(&self, other: &Self) -> bool {
        let Self { op, detail, rows, cost, fingerprint, inputs } = self;
        (op, detail, rows, cost, fingerprint)
            == (&other.op, &other.detail, &other.rows, &other.cost, &other.fingerprint)
            && with_stack(|| *inputs == other.inputs)
    }
}

impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { op, detail, rows, cost, fingerprint, inputs } = self;
        with_stack(|| {
            f.debug_struct("Tree")
                .field("op", op)
                .field("detail", detail)
                .field("rows", rows)
                .field("cost", cost)
                .field("fingerprint", fingerprint)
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
