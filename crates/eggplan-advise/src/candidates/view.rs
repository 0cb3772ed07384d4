//! The views that a query's blocks suggest, and their merging.
//!
//! A view must serve tomorrow's literals too. So it keeps only the conditions that never varied
//! in the log, and gives the columns of the others, to be tested when it is read.

use std::collections::{BTreeMap, BTreeSet};

use eggplan::ir::{
    Aggregate, AggregateCall, BuiltinAggregate, ColumnId, ColumnSet, Columns, DataType, Expr,
    JoinKind, Name, Output, Query, Rel, Scan, TableName, Volatility,
};
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;

use super::block::{Block, blocks};

/// A literal counts as fixed once it has been the same in this many calls.
const CALLS_TO_TRUST: u64 = 3;
/// The most outlines that one outline is merged with in pairs.
const PARTNERS: usize = 4;

/// A view's definition, in columns that all outlines share.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Outline {
    /// The first column of each use of a table.
    tables: BTreeSet<ColumnId>,
    joins: BTreeSet<Expr>,
    filters: BTreeSet<Expr>,
    outputs: BTreeSet<Expr>,
    calls: Option<BTreeSet<AggregateCall>>,
}

/// What the statements of one shape have in common.
struct Stable<'b> {
    samples: Vec<HashSet<&'b Expr>>,
    calls: u64,
}

impl Stable<'_> {
    /// Whether a view can compute `expr` for all of them.
    fn has(&self, expr: &Expr) -> bool {
        expr.volatility() == Volatility::Immutable
            && !expr.can_fail()
            && self.samples.iter().all(|sample| sample.contains(expr))
    }

    /// Whether a view can leave out the rows that fail `conjunct`.
    fn always_requires(&self, conjunct: &Expr) -> bool {
        let has_literal = conjunct.contains(&mut |part| part.as_literal().is_some());
        self.has(conjunct) && (self.calls >= CALLS_TO_TRUST || !has_literal)
    }
}

pub(super) struct Outlines {
    columns: Columns,
    /// Stands for every column from outside a block.
    foreign: ColumnId,
    /// The first, second and further uses of each table.
    scans: BTreeMap<TableName, Vec<Scan>>,
    outlines: Vec<Outline>,
}

impl Outlines {
    pub(super) fn new() -> Self {
        let mut columns = Columns::new();
        let foreign = columns.add("foreign", DataType::Unknown);
        Self { columns, foreign, scans: BTreeMap::new(), outlines: Vec::new() }
    }

    /// Adds the outlines for one shape of query, given some of its statements.
    pub(super) fn add(&mut self, samples: &[Query], calls: u64) {
        let samples: Vec<Vec<Block>> = samples
            .iter()
            .map(|it| blocks(it).into_iter().map(|block| self.share(block)).collect())
            .collect();
        let exprs = samples.iter().map(|blocks| blocks.iter().flat_map(exprs).collect());
        let stable = Stable { samples: exprs.collect(), calls };
        for block in samples.iter().take(1).flatten() {
            let all: Vec<_> = block.scans.iter().collect();
            let mut arguments = ColumnSet::new();
            block.calls.iter().flatten().for_each(|call| arguments |= &call.columns());
            let measured =
                all.iter().copied().filter(|scan| scan.columns.intersects(&arguments)).collect();
            for (scans, grouped) in [(&all, true), (&measured, true), (&all, false)] {
                self.outlines.extend(self.outline(block, scans, grouped, &stable));
            }
        }
    }

    /// The block in the shared columns.
    fn share(&mut self, block: Block) -> Block {
        let (mut uses, mut ids, mut scans) = (HashMap::new(), HashMap::new(), Vec::new());
        for scan in &block.scans {
            let known = self.scans.entry(scan.table.name.clone()).or_default();
            let nth: &mut usize = uses.entry(&scan.table.name).or_default();
            if *nth == known.len() {
                known.push(self.columns.add_scan(scan.table.clone(), scan.table.name.name.clone()));
            }
            ids.extend((0..scan.table.columns.len()).map(|at| (scan.id(at), known[*nth].id(at))));
            scans.push(known[*nth].clone());
            *nth += 1;
        }
        let shared = |expr: &Expr| expr.rename(|id| ids.get(&id).copied().unwrap_or(self.foreign));
        Block {
            conjuncts: block.conjuncts.iter().map(shared).collect(),
            kept: block.kept.iter().filter_map(|id| ids.get(&id).copied()).collect(),
            outputs: block.outputs.iter().map(shared).collect(),
            calls: block
                .calls
                .map(|calls| calls.iter().map(|call| call.map_exprs(shared)).collect()),
            scans,
        }
    }

    /// The view over `scans`, which are some of the block's, if it would save any work.
    fn outline(
        &self,
        block: &Block,
        scans: &[&Scan],
        grouped: bool,
        stable: &Stable<'_>,
    ) -> Option<Outline> {
        let own: ColumnSet = scans.iter().flat_map(|scan| scan.columns.iter()).collect();
        let is_own = |expr: &Expr| expr.columns().is_subset(&own) && !expr.columns().is_empty();
        let (held, tested): (Vec<_>, Vec<_>) =
            block.conjuncts.iter().partition(|it| is_own(it) && stable.always_requires(it));
        let is_join = |it: &Expr| !scans.iter().any(|scan| it.columns().is_subset(&scan.columns));
        let (joins, filters): (BTreeSet<_>, _) =
            held.into_iter().cloned().map(ordered).partition(is_join);
        let (whole, parts): (Vec<_>, Vec<_>) =
            block.outputs.iter().partition(|it| grouped && is_own(it) && stable.has(it));
        let mut needed = block.kept.clone();
        tested.into_iter().chain(parts).for_each(|expr| needed |= expr.columns());
        let mut calls = None;
        if grouped {
            let parts = block.calls.as_ref()?.iter().map(|call| {
                let is_kept = call.exprs().all(|it| it.columns().is_subset(&own) && stable.has(it));
                is_kept.then(|| mergeable_parts(call, &mut needed)).flatten()
            });
            calls = Some(parts.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect());
        } else {
            block.calls.iter().flatten().for_each(|call| needed |= &call.columns());
        }
        let needed = &needed & &own;
        let outputs: BTreeSet<_> = whole
            .into_iter()
            .cloned()
            .chain(needed.iter().map(|id| self.columns.expr(id)))
            .collect();
        let saves_work = grouped || scans.len() > 1 || !filters.is_empty();
        let gives_something =
            !outputs.is_empty() || calls.as_ref().is_some_and(|it: &BTreeSet<_>| !it.is_empty());
        let tables = scans.iter().map(|scan| scan.first).collect();
        (saves_work && gives_something && !scans.is_empty() && is_connected(scans, &joins))
            .then_some(Outline { tables, joins, filters, outputs, calls })
    }

    /// Each outline, each pair over the same join, and all over the same join, with a name's stem.
    pub(super) fn into_queries(mut self) -> Vec<(String, Query)> {
        let mut families = BTreeMap::<_, Vec<Outline>>::new();
        for outline in std::mem::take(&mut self.outlines) {
            let family = (outline.tables.clone(), outline.joins.clone(), outline.calls.is_some());
            families.entry(family).or_default().push(outline);
        }
        let mut all = BTreeSet::new();
        for family in families.into_values() {
            for (position, outline) in family.iter().enumerate() {
                all.extend(
                    family[position..]
                        .iter()
                        .take(1 + PARTNERS)
                        .map(|other| self.merge(outline, other)),
                );
            }
            all.extend(family.into_iter().reduce(|merged, next| self.merge(&merged, &next)));
        }
        all.iter().filter_map(|outline| self.query(outline)).collect()
    }

    fn merge(&self, a: &Outline, b: &Outline) -> Outline {
        let unshared =
            a.filters.symmetric_difference(&b.filters).flat_map(|it| it.columns().iter());
        let mut outputs = &a.outputs | &b.outputs;
        outputs.extend(unshared.map(|id| self.columns.expr(id)));
        let calls = a.calls.as_ref().zip(b.calls.as_ref()).map(|(a, b)| a | b);
        Outline { filters: &a.filters & &b.filters, outputs, calls, ..a.clone() }
    }

    fn query(&self, outline: &Outline) -> Option<(String, Query)> {
        let scans =
            self.scans.values().flatten().filter(|scan| outline.tables.contains(&scan.first));
        let stem = scans.clone().map(|scan| &scan.table.name.name).unique().take(3).join("_");
        let product =
            scans.cloned().map(Rel::scan).reduce(|a, b| a.join(JoinKind::Inner, b, vec![]))?;
        let (mut columns, mut computed, mut ids) = (self.columns.clone(), Vec::new(), Vec::new());
        for output in &outline.outputs {
            ids.push(output.as_column().unwrap_or_else(|| {
                let id =
                    columns.add(self.label("of", output.columns()), output.data_type().clone());
                computed.push((id, output.clone()));
                id
            }));
        }
        let mut root = product
            .filter((&outline.joins | &outline.filters).into_iter().collect())
            .extend(computed);
        if let Some(calls) = &outline.calls {
            let group = ids.iter().copied().collect();
            let name = |call: &AggregateCall| self.label(call.function.name(), &call.columns());
            let calls = calls
                .iter()
                .map(|it| (columns.add(name(it), it.data_type.clone()), it.clone()))
                .collect_vec();
            ids.extend(calls.iter().map(|(id, _)| *id));
            root = root.aggregate(Aggregate::new(group, calls));
        }
        let mut taken = HashSet::new();
        let outputs = ids.into_iter().map(|id| {
            let name = columns.get(id).name;
            let mut tries =
                std::iter::once(name.to_string()).chain((2u64..).map(|n| format!("{name}_{n}")));
            Output::new(tries.find(|it| taken.insert(it.to_lowercase())).unwrap_or_default(), id)
        });
        let outputs = outputs.collect();
        let kind = if outline.calls.is_some() { "totals" } else { "rows" };
        Some((format!("{stem}_{kind}"), Query::new(root, outputs, columns)))
    }

    /// A name such as `sum_price`.
    fn label(&self, prefix: &str, read: &ColumnSet) -> Name {
        let first = read.first().map_or("rows", |id| self.columns.get(id).name);
        format!("{prefix}_{first}").into()
    }
}

fn exprs(block: &Block) -> impl Iterator<Item = &Expr> {
    let arguments = block.calls.iter().flatten().flat_map(AggregateCall::exprs);
    block.conjuncts.iter().chain(&block.outputs).chain(arguments)
}

/// An equality of two columns the same way round in every query.
fn ordered(conjunct: Expr) -> Expr {
    match (conjunct.as_column_equality(), conjunct.children().collect_tuple()) {
        (Some((a, b)), Some((left, right))) if a > b => {
            Expr::clone(right).equals(Expr::clone(left))
        }
        _ => conjunct,
    }
}

/// The aggregates from which `call` can be had for any union of groups. A distinct one needs none:
/// its argument is grouped by instead.
fn mergeable_parts(call: &AggregateCall, grouping: &mut ColumnSet) -> Option<Vec<AggregateCall>> {
    let part = |function: BuiltinAggregate| {
        let mut part = function.function().call(call.arguments.clone());
        part.filter = call.filter.clone();
        part
    };
    match call.builtin() {
        Some(BuiltinAggregate::Grouping) => Some(Vec::new()),
        _ if call.distinct => {
            *grouping |= &call.columns();
            Some(Vec::new())
        }
        Some(BuiltinAggregate::Avg) => {
            Some(vec![part(BuiltinAggregate::Sum), part(BuiltinAggregate::Count)])
        }
        _ => call.function.rollup().map(|_| vec![call.clone()]),
    }
}

fn is_connected(scans: &[&Scan], joins: &BTreeSet<Expr>) -> bool {
    let mut reached: ColumnSet =
        scans.iter().take(1).flat_map(|scan| scan.columns.iter()).collect();
    for _ in scans {
        for (join, scan) in joins.iter().cartesian_product(scans) {
            if join.columns().intersects(&reached) && join.columns().intersects(&scan.columns) {
                reached |= &scan.columns;
            }
        }
    }
    scans.iter().all(|scan| scan.columns.is_subset(&reached))
}
