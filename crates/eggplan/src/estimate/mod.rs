//! Estimates of row counts.
//!
//! Rows are worked out bottom-up, once for each subplan. What is known of a column (its
//! [`ColumnEstimate`]) is pulled on demand from the operator that defines it, so statistics are fetched
//! only for the columns that a condition or a grouping reads.

mod bins;
mod buckets;
mod column_estimate;
mod column_groups;
mod columns;
mod conditions;
mod equal_columns;
mod equalities;
mod equality;
mod given;
mod graph;
mod groups;
mod joins;
mod keys;
mod like;
mod operators;
mod region;

mod sample;
mod stored;

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use column_estimate::{ColumnEstimate, EquivalenceId};
pub(crate) use equal_columns::{EqualColumns, Member};
use equality::Equality;
pub(crate) use graph::{Graph, Predicate};
use stored::Frequencies;

use crate::ir::{
    Catalog, ColumnId, ColumnSet, Columns, CteId, Expr, Name, Op, Rel, Statistics, with_stack,
};
use crate::shape::is_movable;

/// The rows of a table that has no statistics.
const DEFAULT_ROWS: f64 = 1000.0;
/// The subplans of a typical query.
const ROOM: usize = 28;
/// No estimate is higher, so that sums and products of a few stay finite.
const MAX_ROWS: f64 = 1e100;

/// The estimates for one query. Each subplan is estimated once.
pub(crate) struct Estimator {
    statistics: Arc<dyn Statistics>,
    catalog: Arc<dyn Catalog>,
    nodes: Vec<Node>,
    ids: HashMap<Rel, NodeId>,
    graphs: HashMap<Rel, Rc<Graph>>,
    /// The rows of each use of a table, by its first column.
    table_rows: HashMap<ColumnId, f64>,
    stored: HashMap<ColumnId, ColumnEstimate>,
    /// What some conjuncts leave of their table's sample.
    selections: HashMap<Vec<Expr>, Rc<sample::Selection>>,
    /// By the leaf, the domain and the columns.
    keys: HashMap<(NodeId, u32, Vec<Name>), Option<keys::Key>>,
    /// For each class of equal columns, the frequencies of its values.
    classes: Vec<Option<Rc<Frequencies>>>,
    /// Each common table expression's definition, or the whole of a recursive one.
    ctes: HashMap<CteId, Rel>,
    /// By column id. Zero is not yet known.
    widths: Vec<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct NodeId(u32);

/// One estimated subplan.
struct Node {
    rel: Rel,
    rows: f64,
    inputs: SmallVec<[NodeId; 2]>,
    effect: Effect,
    /// The columns that it makes, as far as they have been asked for.
    defined: Vec<(ColumnId, ColumnEstimate)>,
}

/// What an operator does to the rows and columns of its inputs.
#[derive(Default)]
struct Effect {
    /// The rows that it gives, which may be a fraction of one.
    rows: f64,
    /// The share of each input's rows that it drops.
    dropped: SmallVec<[f64; 2]>,
    /// The share of its rows in which the first and second input's columns are padding.
    padded: [f64; 2],
    /// The new estimate of each class of columns that its conditions restrict.
    narrowed: Vec<(EquivalenceId, ColumnEstimate)>,
    /// For a mark join, the share of rows that have a match.
    marked: f64,
}

impl Effect {
    fn giving(rows: f64) -> Self {
        Self { rows, ..Self::default() }
    }
}

impl Estimator {
    pub(crate) fn new(statistics: Arc<dyn Statistics>, catalog: Arc<dyn Catalog>) -> Self {
        Self {
            statistics,
            catalog,
            nodes: Vec::with_capacity(ROOM),
            ids: HashMap::with_capacity_and_hasher(ROOM, Default::default()),
            graphs: HashMap::default(),
            table_rows: HashMap::default(),
            stored: HashMap::default(),
            selections: HashMap::default(),
            keys: HashMap::default(),
            classes: Vec::new(),
            ctes: HashMap::default(),
            widths: Vec::new(),
        }
    }

    /// Tells the estimator of a subplan as it enters the memo, parents before their inputs, so
    /// that it knows the CTE that a subplan reads.
    pub(crate) fn observe(&mut self, rel: &Rel) {
        let (cte, definition) = match rel.parts() {
            (Op::With(with), [definition, _]) => (with.cte, definition),
            (Op::Recursive(recursive), _) => (recursive.cte, rel),
            _ => return,
        };
        self.ctes.entry(cte).or_insert_with(|| definition.clone());
    }

    /// The rows of `rel`: finite, and at least 1 unless it is proved empty.
    pub(crate) fn rows(&mut self, rel: &Rel) -> f64 {
        let id = self.estimate(rel);
        self.node(id).rows
    }

    /// The embedder's own figure for the rows of `rel`.
    pub(crate) fn overridden_rows(&self, rel: &Rel) -> Option<f64> {
        count(self.statistics.subplan_rows(rel)).map(bounded)
    }

    /// The share of `input`'s rows that satisfy all the conjuncts. A column from elsewhere counts
    /// as a constant of unknown value.
    pub(crate) fn selectivity(&mut self, input: &Rel, conjuncts: &[Expr]) -> f64 {
        if conjuncts.is_empty() {
            return 1.0;
        }
        let input = self.estimate(input);
        self.filter(input, conjuncts, &mut Vec::new())
    }

    /// The number of groups that `columns` split the rows of `rel` into.
    pub(crate) fn groups(&mut self, rel: &Rel, columns: &ColumnSet) -> f64 {
        let id = self.estimate(rel);
        self.count_groups(id, columns)
    }

    /// The bytes of a row of these columns.
    pub(crate) fn width(&mut self, columns: &ColumnSet, table: &Columns) -> f64 {
        let mut total = 0.0;
        for column in columns.iter() {
            if self.widths.len() <= column.index() {
                self.widths.resize(table.len().max(column.index() + 1), 0.0);
            }
            let width = &mut self.widths[column.index()];
            if *width == 0.0 {
                *width = stored::width(table.get(column), &*self.statistics) as f32;
            }
            total += *width;
        }
        total.into()
    }

    fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    fn estimate(&mut self, rel: &Rel) -> NodeId {
        if let Some(&id) = self.ids.get(rel) {
            return id;
        }
        self.observe(rel);

        let (inputs, effect) = with_stack(|| {
            if is_movable(rel) {
                let graph = self.graph(rel);
                return self.region(&graph, graph.all());
            }
            let inputs: SmallVec<_> = rel.inputs().iter().map(|it| self.estimate(it)).collect();
            let effect = self.effect(rel, &inputs);
            (inputs, effect)
        });
        let given = self.overridden_rows(rel);
        let is_empty = matches!(rel.op(), Op::Values(values) if values.rows.is_empty());
        let rows = given.unwrap_or(if is_empty { 0.0 } else { bounded(effect.rows) });
        let id = self.add(Node { rel: rel.clone(), rows, inputs, effect, defined: Vec::new() });
        self.ids.insert(rel.clone(), id);
        id
    }

    fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() as u32 - 1)
    }
}

/// A figure from the embedder, unless it makes no sense as a count.
fn count(figure: Option<f64>) -> Option<f64> {
    figure.filter(|figure| *figure >= 0.0).map(|figure| figure.min(MAX_ROWS))
}

fn bounded(rows: f64) -> f64 {
    if rows >= 1.0 { rows.min(MAX_ROWS) } else { 1.0 }
}
