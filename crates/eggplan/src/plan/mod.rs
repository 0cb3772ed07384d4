//! The result of planning.

pub(crate) mod buffers;
#[cfg(feature = "sql")]
mod hints;
mod logical;

use itertools::Itertools;

use crate::ir::{
    Fingerprint, Fingerprinter, Name, PhysicalOp, PhysicalPlan, Query, TableName, Write,
};
use crate::report::{MemoReport, Tree, read_by};
use crate::search::StandIn;
use crate::views::Views;
use crate::{StopReason, ViewReport};

/// The chosen plan for one query, and where it came from. It displays as an indented tree.
///
/// ```
/// # let mut catalog = eggplan::ir::MemoryCatalog::new();
/// # eggplan::sql::load_schema("CREATE TABLE sales (id int PRIMARY KEY, price int)", &mut catalog)?;
/// # let optimizer = eggplan::Optimizer::builder(catalog).build()?;
/// let plan = optimizer.plan_sql("SELECT * FROM sales ORDER BY price LIMIT 3")?;
/// let operators: Vec<_> = plan.physical().root.walk().map(|node| node.op.name()).collect();
/// assert_eq!(operators, ["TopN", "TableScan"]);
/// println!("{plan}\n{}", plan.to_sql(eggplan::sql::Dialect::DuckDb)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Plan {
    physical: PhysicalPlan,
    stop_reason: StopReason,
    views: Vec<TableName>,
    indexes: Vec<Name>,
    pub(crate) rules: Vec<Name>,
    pub(crate) stand_ins: Vec<StandIn>,
    pub(crate) memo: Option<MemoReport>,
    pub(crate) view_report: Option<Vec<ViewReport>>,
}

impl Plan {
    pub(crate) fn new(physical: PhysicalPlan, stop_reason: StopReason, known: &Views) -> Self {
        let (mut views, mut indexes) = (Vec::new(), Vec::new());
        for node in physical.root.walk() {
            let table = read_by(&node.op).map(|(scan, _)| &scan.table.name);
            views.extend(table.filter(|table| known.contains(table)));
            indexes.extend(node.op.index_scans().map(|read| &read.index.name));
        }
        let views = views.into_iter().sorted().dedup().cloned().collect();
        let indexes = indexes.into_iter().sorted().dedup().cloned().collect();
        let (rules, stand_ins, memo, view_report) = Default::default();
        Self { physical, stop_reason, views, indexes, rules, stand_ins, memo, view_report }
    }

    /// The operators to run.
    pub fn physical(&self) -> &PhysicalPlan {
        &self.physical
    }

    /// The operators in words.
    pub fn tree(&self) -> Tree {
        Tree::physical(
            &self.physical.root,
            &self.physical.columns,
            &mut self.fingerprints().into_iter(),
        )
    }

    /// The fingerprint of each operator's rows, in the order of [`PlanNode::walk`](crate::ir::PlanNode::walk).
    ///
    /// [`Statistics::subplan_rows`](crate::ir::Statistics::subplan_rows) is asked about subplans with
    /// these fingerprints, in this query and in any other that has the same rows.
    pub fn fingerprints(&self) -> Vec<Fingerprint> {
        let mut fingerprinter = Fingerprinter::default();
        self.estimated_subplans().map(|rel| fingerprinter.of(&rel)).collect()
    }

    pub(crate) fn estimated_subplans(&self) -> impl Iterator<Item = crate::ir::Rel> {
        self.physical.root.walk().map(|node| logical::as_estimated(node, &self.stand_ins))
    }

    /// The estimated cost, in the cost model's unit.
    pub fn cost(&self) -> f64 {
        self.physical.root.cost
    }

    /// The rules that this plan came from, which are seldom all that fired.
    pub fn rules(&self) -> &[Name] {
        &self.rules
    }

    /// The materialized views that it reads.
    pub fn views(&self) -> &[TableName] {
        &self.views
    }

    /// What became of each view on the query's tables, by name. It is empty unless
    /// [`Options::report_views`](crate::Options::report_views) asked.
    pub fn view_report(&self) -> &[ViewReport] {
        self.view_report.as_deref().unwrap_or_default()
    }

    /// The indexes that it reads.
    pub fn indexes(&self) -> &[Name] {
        &self.indexes
    }

    /// Its inserts, updates and deletes, each with about how many rows it writes.
    pub fn writes(&self) -> impl Iterator<Item = (&Write, f64)> {
        self.physical.root.walk().filter_map(|node| match &node.op {
            PhysicalOp::Write(write) => Some((&**write, node.rows)),
            _ => None,
        })
    }

    /// Why the optimizer stopped looking for a better plan.
    pub fn stop_reason(&self) -> StopReason {
        self.stop_reason
    }

    /// The alternatives that it beat, if [`Options::keep_memo`](crate::Options::keep_memo) asked.
    pub fn memo(&self) -> Option<&MemoReport> {
        self.memo.as_ref()
    }

    /// The plan as a logical one, for an engine that picks its own operators.
    ///
    /// Each join's left input drives or probes and its right input is looked up or built, unless
    /// it says that it [builds on the left](crate::ir::Join::builds_left). Scans name their index.
    pub fn to_query(&self) -> Query {
        let PhysicalPlan { root, outputs, order, columns, parameters, .. } = &self.physical;
        let root = logical::to_logical(root, &self.stand_ins);
        let query = Query::new(root, outputs.clone(), columns.clone());
        query.ordered_by(order.clone()).taking(parameters.clone())
    }

    /// One of its operators with all below it, as a logical plan.
    #[cfg(feature = "sql")]
    pub(crate) fn subplan(&self, node: &crate::ir::PlanNode) -> crate::ir::Rel {
        logical::searched(node).unwrap_or_else(|| logical::to_logical(node, &self.stand_ins))
    }

    /// The plan as one SQL statement that keeps its join order.
    #[cfg(feature = "sql")]
    pub fn to_sql(&self, dialect: crate::sql::Dialect) -> Result<String, crate::sql::PrintError> {
        crate::sql::print(&self.to_fenced_query(dialect), dialect)
    }

    /// What [`to_sql`](Self::to_sql) prints: the logical plan, with the fences that keep the
    /// dialect's engine from testing too soon a condition that can fail.
    #[cfg(feature = "sql")]
    pub fn to_fenced_query(&self, dialect: crate::sql::Dialect) -> Query {
        let mut query = self.to_query();
        query.root = hints::without_idle_hints(&query.root, &self.physical.root);
        crate::sql::add_fences(&mut query, dialect);
        query
    }
}
