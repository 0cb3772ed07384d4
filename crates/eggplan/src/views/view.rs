//! A registered view: its definition, analysed once.
//!
//! Some views hold the results of several simpler queries, in some of their rows or columns: a left
//! join holds the inner join, `ROLLUP` holds each of its groupings, and a window holds its input.
//! Each such query is a [`Variant`], and is matched as if it were a view of its own.

use std::sync::Arc;

use itertools::Itertools;

use super::block::{Block, Grouping};
use super::change;
use super::grouping_sets::set_filter;
use super::pattern::Pattern;
use crate::ir::{
    BuiltinAggregate, ColumnId, ColumnSet, Columns, Expr, ExprKind, JoinKind, MaterializedView, Op,
    Rel, TableName, Value, Volatility,
};
use crate::normalize::normalize;

/// The most variants of one kind, whose combinations double with each outer join or window.
const MAX_VARIANTS: usize = 32;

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
    pub(super) fn analyse(definition: Arc<MaterializedView>) -> Self {
        let query = &definition.query;
        let mut columns = query.columns.clone();
        let outputs = query.outputs.iter().map(|output| output.column).collect();
        let rel = normalize(&query.root, &outputs, &mut columns);
        let mut view = Self { definition, columns, rel, variants: Vec::new() };
        if view.is_immutable() {
            view.add_variants();
        }
        view
    }

    pub(super) fn name(&self) -> &TableName {
        &self.definition.table.name
    }

    pub(super) fn is_immutable(&self) -> bool {
        is_immutable(&self.definition.query.root)
    }

    pub(super) fn is_stale(&self) -> bool {
        change::is_stale(&self.definition)
    }

    /// Why its pending changes keep it from answering, if they do.
    pub(super) fn unusable_changes(&self) -> Option<String> {
        let reason = self.is_stale().then(|| change::check_changes(&self.definition))?.err()?;
        Some(format!("it is stale, and {reason}"))
    }

    /// Whether it has an index, or an order of its own.
    pub(super) fn is_ordered(&self) -> bool {
        !self.definition.table.indexes.is_empty() || !self.definition.table.order.is_empty()
    }

    pub(super) fn is_grouped(&self) -> bool {
        self.rel.walk().any(|rel| matches!(rel.op(), Op::Aggregate(_)))
    }

    /// The tables that its definition names, once each.
    pub(super) fn tables(&self) -> impl Iterator<Item = &TableName> {
        super::tables(&self.definition.query.root).map(|table| &table.name).unique()
    }

    /// The position in the stored table of one of the definition's output columns.
    pub(super) fn position(&self, column: ColumnId) -> Option<usize> {
        self.definition.query.outputs.iter().position(|output| output.column == column)
    }

    fn add_variants(&mut self) {
        self.add_variant(&self.rel.clone(), Vec::new());
        let by_rows = self.padding_filters().into_iter();
        let by_columns = self.outputs_without_windows().into_iter().map(|kept| (Vec::new(), kept));
        let mut seen = Vec::new();
        for (filter, outputs) in by_rows.chain(by_columns) {
            // The normalizer drops the padding that a filter rejects, and the windows left unread.
            let filtered = self.rel.clone().filter(filter.clone());
            let rel = normalize(&filtered, &outputs, &mut self.columns);
            if intricacy(&rel) < intricacy(&self.rel) && !seen.contains(&rel) {
                self.add_variant(&rel, filter);
                seen.push(rel);
            }
        }
    }

    /// Filters that keep only the matched rows of some outer joins, or the unmatched rows of one,
    /// each with the outputs that are then of use.
    fn padding_filters(&self) -> Vec<(Vec<Expr>, ColumnSet)> {
        let witnesses = self.witnesses();
        let matched = witnesses.iter().map(|(column, _)| column.clone().is_not_null());
        let all = (witnesses.len() > 1).then(|| matched.clone().collect());
        let some = all.into_iter().chain(matched.powerset().skip(1)).take(MAX_VARIANTS);
        let unmatched = witnesses.iter().take(MAX_VARIANTS).map(|(column, side)| {
            (vec![column.clone().is_null()], self.outputs_without(side.columns()))
        });
        some.map(|filter| (filter, self.rel.columns().clone())).chain(unmatched).collect()
    }

    /// The outputs that read none of `columns`.
    fn outputs_without(&self, columns: &ColumnSet) -> ColumnSet {
        let outputs = self.variants.first().into_iter().flat_map(|it| &it.pattern.block.outputs);
        outputs.filter(|(_, expr)| !expr.columns().intersects(columns)).map(|(id, _)| *id).collect()
    }

    /// The outputs that remain without some of the windows.
    fn outputs_without_windows(&self) -> Vec<ColumnSet> {
        let windows = self.rel.walk().filter(|rel| matches!(rel.op(), Op::Window(_)));
        let windows = windows.map(|rel| rel.op().defines()).collect_vec();
        let without = |kept: Vec<&ColumnSet>| {
            let dropped = windows.iter().filter(|window| !kept.contains(window));
            self.outputs_without(&dropped.flat_map(ColumnSet::iter).collect())
        };
        let fewer = windows.iter().powerset().filter(|kept| kept.len() < windows.len());
        fewer.take(MAX_VARIANTS).map(without).collect()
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

    /// For each side that an outer join pads, outputs that are NULL in the padding: one that all its
    /// real rows fill if the view has one, and else a few that some fill.
    fn witnesses(&self) -> Vec<(Expr, &Rel)> {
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
                    Some(column) => witnesses.push((column, side)),
                    None => witnesses.extend(stored.iter().take(3).map(|column| (column, side))),
                }
            }
        }
        let distinct = witnesses.into_iter().unique_by(|(column, _)| *column);
        distinct.map(|(column, side)| (self.columns.expr(column), side)).collect()
    }
}

/// Whether the same tables always give the same rows. Folding could hide a clock, so this reads
/// the definition as it was written. Settings do not count: to vouch for a view's rows is to
/// accept the time zone in which they were made.
pub(super) fn is_immutable(root: &Rel) -> bool {
    let mut changes = |part: &Expr| match part.kind() {
        ExprKind::Parameter(_) => true,
        ExprKind::Call(function, _) => function.volatility() != Volatility::Immutable,
        ExprKind::Cast(text) => text.as_literal().and_then(Value::as_str).is_some_and(|word| {
            ["now", "today", "tomorrow", "yesterday"].contains(&word) && !part.data_type().is_text()
        }),
        _ => false,
    };
    let mut is_fixed = true;
    root.walk()
        .for_each(|rel| rel.op().for_each_expr(|expr| is_fixed &= !expr.contains(&mut changes)));
    is_fixed && !root.is_volatile()
}

/// The number of windows, and of sides that joins pad.
fn intricacy(rel: &Rel) -> usize {
    let counts = rel.walk().map(|rel| match rel.op() {
        Op::Join(join) if join.kind == JoinKind::Left => 1,
        Op::Join(join) if join.kind == JoinKind::Full => 2,
        Op::Window(_) => 1,
        _ => 0,
    });
    counts.sum()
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
