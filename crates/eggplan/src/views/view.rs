//! A registered view: its definition, analysed once.
//!
//! Some views hold the results of several simpler queries, which a filter on the stored rows tells
//! apart: a left join holds the inner join, and `ROLLUP` holds each of its groupings. Each such
//! query is a [`Variant`], and is matched as if it were a view of its own.

use std::sync::Arc;

use itertools::Itertools;

use super::block::{Block, Grouping};
use super::grouping_sets::set_filter;
use super::pattern::Pattern;
use crate::ir::{
    BuiltinAggregate, Catalog, ColumnId, ColumnSet, Columns, Expr, JoinKind, MaterializedView, Op,
    Rel, TableName, Volatility,
};
use crate::normalize::normalize;

/// The most variants for outer joins, whose combinations double with each join.
const MAX_JOIN_VARIANTS: usize = 32;

#[derive(Debug)]
pub(super) struct View {
    pub(super) definition: Arc<MaterializedView>,
    /// The ids of the variants.
    pub(super) columns: Columns,
    /// The normalized definition.
    pub(super) rel: Rel,
    /// Empty if the definition can never answer a query.
    pub(super) variants: Vec<Variant>,
}

#[derive(Debug)]
pub(super) struct Variant {
    pub(super) pattern: Pattern,
    /// Picks its rows from the view's. It reads the definition's output columns.
    pub(super) filter: Vec<Expr>,
}

impl View {
    pub(super) fn analyse(definition: Arc<MaterializedView>, catalog: &dyn Catalog) -> Self {
        let query = &definition.query;
        let mut columns = query.columns.clone();
        let outputs = query.outputs.iter().map(|output| output.column).collect();
        let rel = normalize(&query.root, &outputs, &mut columns, catalog);
        let mut view = Self { definition, columns, rel, variants: Vec::new() };
        if view.is_immutable() {
            view.add_variants(catalog);
        }
        view
    }

    pub(super) fn name(&self) -> &TableName {
        &self.definition.table.name
    }

    /// Whether the same tables always give the same rows. Folding could hide a clock, so this reads
    /// the definition as it was written.
    pub(super) fn is_immutable(&self) -> bool {
        self.definition.query.root.volatility() == Volatility::Immutable
    }

    /// Whether it has an index, or an order of its own.
    pub(super) fn is_ordered(&self) -> bool {
        !self.definition.table.indexes.is_empty() || !self.definition.table.order.is_empty()
    }

    /// The tables that its definition names, once each.
    pub(super) fn tables(&self) -> impl Iterator<Item = &TableName> {
        super::tables(&self.definition.query.root).map(|table| &table.name).unique()
    }

    /// The position in the stored table of one of the definition's output columns.
    pub(super) fn position(&self, column: ColumnId) -> Option<usize> {
        self.definition.query.outputs.iter().position(|output| output.column == column)
    }

    fn add_variants(&mut self, catalog: &dyn Catalog) {
        self.add_variant(&self.rel.clone(), Vec::new());
        let witnesses = self.witnesses();
        let mut seen = vec![self.rel.clone()];
        let all = (witnesses.len() > 1).then(|| witnesses.clone());
        let some = witnesses.iter().cloned().powerset().skip(1);
        for filter in all.into_iter().chain(some).take(MAX_JOIN_VARIANTS) {
            // The normalizer turns the outer joins whose padded rows the filter drops into inner ones.
            let filtered = self.rel.clone().filter(filter.clone());
            let rel = normalize(&filtered, self.rel.columns(), &mut self.columns, catalog);
            if outer_joins(&rel) < outer_joins(&self.rel) && !seen.contains(&rel) {
                self.add_variant(&rel, filter);
                seen.push(rel);
            }
        }
    }

    fn add_variant(&mut self, rel: &Rel, filter: Vec<Expr>) {
        let Some(pattern) = Pattern::of(rel, &self.columns) else { return };
        let sets = pattern.block.grouping.iter().flat_map(|grouping| &grouping.sets);
        let of_set = |set| {
            let filter = [&filter[..], &set_filter(&pattern, set, &self.columns)?].concat();
            let pattern = Pattern::new(one_set(&pattern.block, set)?, &self.columns)?;
            Some(Variant { pattern, filter })
        };
        let mut plain: Vec<_> = sets.sorted_by_key(|set| set.len()).filter_map(of_set).collect();
        self.variants.push(Variant { pattern, filter });
        self.variants.append(&mut plain);
    }

    /// For each side that an outer join pads, tests that only its real rows pass: of a column that
    /// all of them fill if the view has one, and else of each of a few that some fill.
    fn witnesses(&self) -> Vec<Expr> {
        let mut witnesses = Vec::new();
        for rel in self.rel.walk() {
            let (Op::Join(join), [left, right]) = rel.parts() else { continue };
            let padded = match join.kind {
                JoinKind::Left => vec![right],
                JoinKind::Full => vec![left, right],
                _ => continue,
            };
            for side in padded {
                let stored = side.columns() & self.rel.columns();
                let joined_on = |column| {
                    join.kind == JoinKind::Left
                        && join.on.iter().any(|it| it.rejects_nulls(&ColumnSet::of(column)))
                };
                let filled = |&it: &ColumnId| side.facts().not_null().contains(it) || joined_on(it);
                match stored.iter().find(filled) {
                    Some(column) => witnesses.push(column),
                    None => witnesses.extend(stored.iter().take(3)),
                }
            }
        }
        witnesses.into_iter().unique().map(|it| self.columns.expr(it).is_not_null()).collect()
    }
}

/// The number of sides that joins pad.
fn outer_joins(rel: &Rel) -> usize {
    let padded = rel.walk().map(|rel| match rel.op() {
        Op::Join(join) if join.kind == JoinKind::Left => 1,
        Op::Join(join) if join.kind == JoinKind::Full => 2,
        _ => 0,
    });
    padded.sum()
}

/// The block that gives only the rows of one grouping set.
fn one_set(block: &Block, set: &ColumnSet) -> Option<Block> {
    let Grouping { mut keys, mut calls, having, .. } = block.grouping.clone()?;
    let flags = calls.extract_if(.., |(_, it)| it.builtin() == Some(BuiltinAggregate::Grouping));
    let mut gone: ColumnSet = flags.map(|(id, _)| id).collect();
    gone.extend(keys.extract_if(.., |(id, _)| !set.contains(*id)).map(|(id, _)| id));
    having.iter().all(|conjunct| !conjunct.columns().intersects(&gone)).then_some(())?;
    let mut block = block.clone();
    block.outputs.retain(|(_, expr)| !expr.columns().intersects(&gone));
    block.grouping = Some(Grouping { keys, sets: Vec::new(), calls, having });
    Some(block)
}
