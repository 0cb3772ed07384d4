//! A quick cost for a join, from the embedder's cost model and the engine's methods. It knows
//! nothing of orders, limits or workers, so the search has the last word.

use smallvec::SmallVec;

use super::graph::Graph;
use super::set::Set;
use crate::cost::{CostModel, IndexRead, JoinSizes, Size, TableRead};
use crate::ir::{ColumnId, CompareOp, Expr, ExprKind, Index, JoinKind, Op, Rel, Scan};
use crate::{Engine, Method, RuleContext};

pub(super) struct Prices<'q, const N: usize> {
    model: &'q dyn CostModel,
    engine: &'q Engine,
    pub(super) leaves: Vec<LeafPrice<N>>,
}

pub(super) struct LeafPrice<const N: usize> {
    pub(super) width: f64,
    /// Reading it once. Only what a lookup could save is counted.
    pub(super) cost: f64,
    lookups: Vec<Lookup<N>>,
}

/// A search of an index by its first keys.
struct Lookup<const N: usize> {
    /// For each key without a constant, the leaves of which any one can give its value.
    keys: SmallVec<[Set<N>; 2]>,
    cost: f64,
}

/// The conditions between a join's inputs.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub(super) conditions: usize,
    /// Whether one is an equality.
    pub(super) is_equated: bool,
    /// The share of the pairs with equal keys that pass the other conditions.
    pub(super) residual: f64,
}

/// An input of a join.
#[derive(Clone, Copy)]
pub(super) struct Operand<const N: usize> {
    pub(super) leaves: Set<N>,
    pub(super) size: Size,
    pub(super) cost: f64,
}

impl<'q, const N: usize> Prices<'q, N> {
    pub(super) fn new(graph: &Graph<N>, context: &mut RuleContext<'_, 'q>) -> Self {
        let leaves = (0..graph.len()).map(|leaf| LeafPrice::new(leaf, graph, context)).collect();
        Self { model: context.cost_model(), engine: context.engine(), leaves }
    }

    /// The cost of a join with its inputs, and whether it is an inner one that is best swapped.
    pub(super) fn join(
        &self,
        kind: Option<&JoinKind>,
        link: Link,
        left: Operand<N>,
        right: Operand<N>,
        output: Size,
    ) -> (f64, bool) {
        let written = self.driven(link, left, right, output);
        let mirror = match kind {
            None => {
                let swapped = self.driven(link, right, left, output);
                let mut cost = written.min(swapped);
                if link.is_equated && link.residual < 0.99 {
                    let tested =
                        (output.rows / link.residual).min(left.size.rows * right.size.rows);
                    cost +=
                        self.model.emit(Size::new((tested - output.rows).max(0.0), output.width));
                }
                return (cost, swapped < written);
            }
            Some(JoinKind::Left) => Method::RightHashJoin,
            Some(JoinKind::Semi | JoinKind::Anti) => Method::RightSemiHashJoin,
            Some(_) => return (written, false),
        };
        if !(link.is_equated && self.engine.has(Method::HashJoin) && self.engine.has(mirror)) {
            return (written, false);
        }
        let mirrored = self
            .model
            .hash_join(&JoinSizes::new(right.size, left.size, output).on(link.conditions));
        (written.min(left.cost + right.cost + mirrored), false)
    }

    fn driven(&self, link: Link, probe: Operand<N>, build: Operand<N>, output: Size) -> f64 {
        let (model, sizes) = (self.model, JoinSizes::new(probe.size, build.size, output));
        let has = |method| link.is_equated && self.engine.has(method);
        let joining = if has(Method::HashJoin) {
            model.hash_join(&sizes.on(link.conditions))
        } else if has(Method::AutomaticIndex) {
            model.automatic_index_join(&sizes).min(model.nested_loop_join(&sizes))
        } else if has(Method::MergeJoin) {
            let merging =
                model.sort(probe.size) + model.sort(build.size) + model.merge_join(&sizes);
            merging.min(model.nested_loop_join(&sizes))
        } else {
            model.nested_loop_join(&sizes)
        };
        let mut cost = build.cost + joining;
        if let Some(lookup) = self.lookup(probe.leaves, build.leaves) {
            let found = Size::new(output.rows / probe.size.rows, build.size.width);
            let sizes = JoinSizes::new(probe.size, found, output);
            cost = cost.min(probe.size.rows * lookup + model.index_lookup_join(&sizes));
        }
        probe.cost + cost
    }

    /// The cost of one search of `target`, if it is a leaf with an index that `from` has keys for.
    pub(super) fn lookup(&self, from: Set<N>, target: Set<N>) -> Option<f64> {
        let leaf = target.first().filter(|&leaf| target == Set::of(leaf))?;
        let lookups = self.leaves[leaf].lookups.iter();
        let mut usable =
            lookups.filter(|lookup| lookup.keys.iter().all(|key| key.intersects(from)));
        usable.next().map(|lookup| lookup.cost)
    }
}

impl<const N: usize> LeafPrice<N> {
    fn new(leaf: usize, graph: &Graph<N>, context: &mut RuleContext<'_, '_>) -> Self {
        let (vertex, model, engine) =
            (&graph.vertices[leaf], context.cost_model(), context.engine());
        let width = context.estimator.width(vertex.rel.columns(), context.columns);
        let mut price = Self { width, cost: 0.0, lookups: Vec::new() };
        let access = Access::of(&vertex.rel).filter(|_| engine.has(Method::IndexLookupJoin));
        let Some(Access { table, scan, filter }) = access else { return price };

        let table_rows = context.estimator.rows(table);
        let read =
            |rows| TableRead { table: &scan.table, table_rows, size: Size::new(rows, width) };
        let test = |rows| model.filter(Size::new(rows, width), filter);
        price.cost = model.table_scan(&read(table_rows)) + test(table_rows);
        let is_allowed = |index: &Index| {
            index.predicate.is_none() && !context.options.forbidden_indexes.contains(&index.name)
        };
        for index in scan.table.indexes.iter().filter(|index| is_allowed(index)) {
            let search = |rows: f64| {
                let covering = covers(index, scan);
                model.index_scan(&IndexRead { read: read(rows), index, seeks: 1.0, covering })
                    + test(rows)
            };
            let (mut keys, mut rows) = (SmallVec::new(), table_rows);
            for key in &index.keys {
                let Some(column) = key.expr.as_column().map(|at| scan.id(at.index())) else {
                    break;
                };
                let own = filter.iter().filter(|conjunct| bounds(conjunct, column));
                let own: SmallVec<[Expr; 2]> = own.cloned().collect();
                let givers = givers(graph, leaf, column);
                let is_fixed = own.iter().any(is_equality);
                if is_fixed || (givers.is_empty() && !own.is_empty()) {
                    rows *= context.estimator.selectivity(table, &own);
                } else if !givers.is_empty() {
                    keys.push(givers);
                    rows *= context.estimator.share_per_value(table, column);
                } else {
                    break;
                }
                let cost = search(rows.max(1.0));
                match keys.is_empty() {
                    true => price.cost = price.cost.min(cost),
                    false => price.lookups.push(Lookup { keys: keys.clone(), cost }),
                }
                if !is_fixed && givers.is_empty() {
                    break;
                }
            }
        }
        price.lookups.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        price
    }
}

/// A leaf that reads one table.
struct Access<'r> {
    table: &'r Rel,
    scan: &'r Scan,
    filter: &'r [Expr],
}

impl<'r> Access<'r> {
    fn of(mut rel: &'r Rel) -> Option<Self> {
        let mut filter = &[][..];
        loop {
            rel = match rel.parts() {
                (Op::Scan(scan), _) => return Some(Self { table: rel, scan, filter }),
                (Op::Project(_), [input]) => input,
                (Op::Filter(conjuncts), [input]) => {
                    filter = conjuncts;
                    input
                }
                _ => return None,
            };
        }
    }
}

/// The other leaves that have a value which `column` must equal.
fn givers<const N: usize>(graph: &Graph<N>, leaf: usize, column: ColumnId) -> Set<N> {
    let is_column = |expr: &Expr| expr.as_column() == Some(column);
    let mut classes = graph.classes.iter().filter(|class| class.leaves.contains(leaf));
    let class = classes.find(|class| class.members.iter().any(|member| is_column(&member.column)));
    let conjuncts: SmallVec<[&Expr; 4]> = match &graph.vertices[leaf].attached {
        Some(attached) => attached.join.on.iter().collect(),
        None => graph.predicates.iter().map(|predicate| &predicate.expr).collect(),
    };
    let equated = conjuncts.into_iter().filter_map(|conjunct| match conjunct.kind() {
        ExprKind::Compare(CompareOp::Eq, a, b) if is_column(a) || is_column(b) => {
            Some(graph.owners(conjunct.columns()))
        }
        _ => None,
    });
    let all = equated.chain(class.map(|class| class.leaves));
    all.fold(Set::EMPTY, |all, leaves| all | leaves) - Set::of(leaf)
}

/// Whether an index on `column` could serve `conjunct`.
fn bounds(conjunct: &Expr, column: ColumnId) -> bool {
    let subject = match conjunct.kind() {
        ExprKind::Compare(CompareOp::NotEq | CompareOp::Distinct, ..) => return false,
        ExprKind::Compare(_, subject, _) | ExprKind::InList(subject, _) => subject,
        _ => return false,
    };
    subject.as_column() == Some(column)
}

fn is_equality(conjunct: &Expr) -> bool {
    matches!(conjunct.kind(), ExprKind::Compare(CompareOp::Eq, ..) | ExprKind::InList(..))
}

fn covers(index: &Index, scan: &Scan) -> bool {
    let keys = index.keys.iter().filter_map(|key| key.expr.as_column()).map(ColumnId::index);
    let stored = keys.chain(index.included.iter().copied());
    scan.columns.iter().all(|column| stored.clone().any(|at| scan.id(at) == column))
}
