//! The views that may answer a block, before any is matched.

use std::rc::Rc;
use std::sync::Arc;

use itertools::{Itertools, iproduct};

use super::block::Block;
use super::filter_tree::{FilterTree, Profile};
use super::matching::{BaseTables, rewrite};
use super::refusal::{Refusal, Step};
use super::tables;
use super::view::View;
use crate::Options;
use crate::config::Budget;
use crate::ir::{Columns, Rel, Table, TableName};

/// A materialized view that has passed the quick tests for one block of a query.
pub struct ViewCandidate {
    view: Arc<View>,
    variant: usize,
    block: Rc<Block>,
    /// The block around it and the position there, if it stands for the distinct rows of a source.
    within: Option<(Rc<Block>, usize)>,
    base_tables: BaseTables,
    is_searchable: bool,
    /// A table that the view stands for, and how often the block reads it.
    anchor: (TableName, usize),
}

impl ViewCandidate {
    /// The table that stores the view.
    pub fn table(&self) -> &Arc<Table> {
        &self.view.definition.table
    }

    /// Whether an index, an order or a partition might spare reading all of it.
    pub fn is_searchable(&self) -> bool {
        self.is_searchable
    }

    /// A plan for the block that reads the view, if there is one.
    pub(crate) fn rewrite(&self, columns: &mut Columns, budget: &mut Budget) -> Option<Rel> {
        let variant = (&*self.view, &self.view.variants[self.variant]);
        let mut ways = [BaseTables::Never, self.base_tables].into_iter().dedup();
        let mut rel = ways.find_map(|way| {
            let outcome = rewrite(&self.block, variant, way, columns);
            matches!(outcome, Err(Refusal::Effort)).then(|| budget.skip());
            outcome.ok()
        })?;
        if let Some((outer, position)) = &self.within {
            rel = outer.to_rel_with(*position, rel);
        }
        // A view that stands for no table of the block could be added again and again.
        let (anchor, uses) = &self.anchor;
        let is_progress = || tables(&rel).filter(|table| table.name == *anchor).count() < *uses;
        (self.base_tables != BaseTables::Never || is_progress()).then_some(rel)
    }
}

impl std::fmt::Debug for ViewCandidate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "ViewCandidate({})", self.view.name())
    }
}

/// The candidates for the block whose top is `rel`, unless that is a part of its parent's block.
pub(crate) fn candidates(
    tree: &FilterTree,
    options: &Options,
    columns: &Columns,
    (rel, parent): (&Rel, Option<&Rel>),
    base_tables: BaseTables,
) -> Vec<ViewCandidate> {
    let mut found = Vec::new();
    if tree.is_empty() || !Block::starts_at(rel, parent) {
        return found;
    }
    let anchors = tables(rel).map(|table| &table.name).filter(|name| tree.has_views_of(name));
    let anchors = anchors.sorted().dedup_with_count().collect_vec();
    let block = if anchors.is_empty() { None } else { Block::of(rel, columns) };
    let Some(whole) = block.map(Rc::new) else { return found };
    let tests = whole.existence_tests(columns).into_iter();
    let tests =
        tests.map(|(position, distinct)| (Rc::new(distinct), Some((whole.clone(), position))));
    let forced = options.forced_views.iter().unique().filter_map(|name| tree.get(name));
    let forced = forced.filter(|it| options.objection_to(&it.definition).is_none()).collect_vec();
    for (block, within) in [(whole.clone(), None)].into_iter().chain(tests) {
        let profile = Profile::new(&block);
        let base_tables = if within.is_some() { BaseTables::Never } else { base_tables };
        for &(uses, anchor) in &anchors {
            for bucket in tree
                .buckets(anchor, &profile)
                .iter()
                .filter(|it| within.is_none() || it.is_grouped())
            {
                let entries =
                    bucket.promising(base_tables == BaseTables::ForWhatIsMissing, options);
                let forced = forced.iter().flat_map(|view| bucket.variants_of(view)).collect_vec();
                found.extend(forced.iter().chain(entries).map(|entry| ViewCandidate {
                    view: entry.view.clone(),
                    variant: entry.variant,
                    block: block.clone(),
                    within: within.clone(),
                    base_tables,
                    is_searchable: bucket.is_searchable(entry)
                        || (within.is_some() && entry.view.is_ordered()),
                    anchor: (anchor.clone(), uses),
                }));
            }
        }
    }
    found
}

/// A rewrite by the first variant of the view that gives one, or else the nearest miss.
pub(super) fn any_variant(block: &Block, view: &View, columns: &mut Columns) -> Step<Rel> {
    let mut nearest = None;
    for (base_tables, variant) in
        iproduct!([BaseTables::Never, BaseTables::ForWhatIsMissing], &view.variants)
    {
        match rewrite(block, (view, variant), base_tables, columns) {
            Ok(rel) => return Ok(rel),
            Err(refusal) => nearest = Some(refusal.unless_nearer(nearest)),
        }
    }
    let grouped = view.variants.iter().filter(|it| it.pattern.block.grouping.is_some());
    for ((position, distinct), variant) in iproduct!(&block.existence_tests(columns), grouped) {
        if let Ok(rel) = rewrite(distinct, (view, variant), BaseTables::Never, columns) {
            return Ok(block.to_rel_with(*position, rel));
        }
    }
    Err(nearest.unwrap_or(Refusal::Effort))
}
