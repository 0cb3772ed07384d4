//! `eggplan.Operator`.

use std::sync::Arc;

use eggplan::explain::Tree;
use eggplan::ir::{Columns, PhysicalOp, PlanNode};
use pyo3::prelude::*;

/// One operator of a plan.
#[pyclass(frozen, module = "eggplan")]
pub(crate) struct Operator {
    /// The whole plan, each operator before its inputs. Unlike a tree, this is never too deep to drop.
    all: Arc<[Node]>,
    at: usize,
}

struct Node {
    depth: usize,
    op: String,
    detail: String,
    rows: f64,
    cost: f64,
    fingerprint: Option<String>,
    columns: Vec<String>,
    table: Option<String>,
    indexes: Vec<String>,
}

impl Node {
    fn new(node: &PlanNode, words: &Tree, depth: usize, columns: &Columns) -> Self {
        let scan = match &node.op {
            PhysicalOp::TableScan(read) => Some(&read.scan),
            op => op.index_scans().next().map(|read| &read.scan),
        };
        Self {
            depth,
            op: words.op.clone(),
            detail: words.detail.clone(),
            rows: node.rows,
            cost: node.cost,
            fingerprint: words.fingerprint.map(|it| it.to_string()),
            columns: node.columns.iter().map(|id| columns.get(id).to_string()).collect(),
            table: scan.map(|scan| scan.table.name.to_string()),
            indexes: node.op.index_scans().map(|read| read.index.name.to_string()).collect(),
        }
    }
}

impl Operator {
    pub(crate) fn root_of(plan: &eggplan::Plan) -> Self {
        let (physical, tree) = (plan.physical(), plan.tree());
        let nodes = physical.root.walk().zip(tree.walk());
        let all =
            nodes.map(|(node, (words, depth))| Node::new(node, words, depth, &physical.columns));
        Self { all: all.collect(), at: 0 }
    }

    fn node(&self) -> &Node {
        &self.all[self.at]
    }

    fn below(&self) -> impl Iterator<Item = Self> {
        let below =
            (self.at + 1..self.all.len()).take_while(|at| self.all[*at].depth > self.node().depth);
        below.map(|at| Self { all: self.all.clone(), at })
    }
}

#[pymethods]
impl Operator {
    #[getter]
    fn op(&self) -> &str {
        &self.node().op
    }

    #[getter]
    fn detail(&self) -> &str {
        &self.node().detail
    }

    #[getter]
    fn rows(&self) -> f64 {
        self.node().rows
    }

    #[getter]
    fn cost(&self) -> f64 {
        self.node().cost
    }

    #[getter]
    fn fingerprint(&self) -> Option<&str> {
        self.node().fingerprint.as_deref()
    }

    #[getter]
    fn columns(&self) -> Vec<String> {
        self.node().columns.clone()
    }

    #[getter]
    fn table(&self) -> Option<&str> {
        self.node().table.as_deref()
    }

    #[getter]
    fn indexes(&self) -> Vec<String> {
        self.node().indexes.clone()
    }

    #[getter]
    fn inputs(&self) -> Vec<Self> {
        self.below().filter(|it| it.node().depth == self.node().depth + 1).collect()
    }

    /// This operator and all below it, each before its inputs.
    pub(crate) fn walk(&self) -> Vec<Self> {
        std::iter::once(Self { all: self.all.clone(), at: self.at }).chain(self.below()).collect()
    }

    fn __repr__(&self) -> String {
        format!("<{}>", [self.op(), self.detail()].join(" ").trim_end())
    }
}
