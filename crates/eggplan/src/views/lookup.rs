//! Decides which views to try on a block, and how many rewrites are worth costing.

use std::sync::Arc;

use itertools::{Itertools, iproduct};
use ordered_float::OrderedFloat;

use super::block::Block;
use super::filter_tree::{Entry, Profile, Shelf};
use super::matching::{BaseTables, rewrite};
use super::refusal::{Refusal, Step};
use super::view::View;
use super::{Views, tables};
use crate::Options;
use crate::ir::{Columns, Rel, Statistics};

/// The most rewrites for one set of tables, and as many again from views with an index. The views
/// come smallest first, so a later one would rarely win.
const REWRITES: usize = 4;
/// The most views on one shelf that pass its quick tests and are then matched in vain.
const FAILURES: usize = 256;
/// The most views on one shelf to complete from the base tables, by a join and again by a union.
const COMPLETIONS: usize = 3;
/// What a table without statistics counts as.
const DEFAULT_ROWS: f64 = 1000.0;

/// A plan for a block that reads a view.
pub(super) struct Rewrite {
    pub(super) view: Arc<View>,
    pub(super) rel: Rel,
}

/// The search for views on behalf of one query.
pub(super) struct Lookup<'a> {
    pub(super) views: &'a Views,
    pub(super) options: &'a Options,
    pub(super) columns: &'a mut Columns,
}

impl Lookup<'_> {
    /// The rewrites worth costing for the block whose top is `rel`.
    pub(super) fn rewrites(&mut self, rel: &Rel, base_tables: BaseTables) -> Vec<Rewrite> {
        let tree = &self.views.tree;
        let anchors = tables(rel).map(|table| &table.name).filter(|name| tree.has_views_of(name));
        let anchors: Vec<_> = anchors.sorted().dedup().collect();
        let block = if anchors.is_empty() { None } else { Block::of(rel, self.columns) };
        let Some(block) = block else { return Vec::new() };
        let (profile, mut found) = (Profile::new(&block), Vec::new());
        for &anchor in &anchors {
            let (shelves, before) = (tree.shelves(anchor, &profile), found.len());
            shelves.iter().for_each(|shelf| found.extend(self.outright(&block, shelf)));
            if found.len() > before {
                continue;
            }
            for shelf in &shelves {
                let lacking_columns = shelf.with_all_rows().filter(|it| self.allows(&it.view));
                let lacking_rows = shelf.with_some_rows().filter(|it| self.allows(&it.view));
                let near = lacking_columns.take(COMPLETIONS).chain(lacking_rows.take(COMPLETIONS));
                let near: Vec<_> = near.collect();
                found.extend(near.iter().filter_map(|it| self.attempt(&block, it, base_tables)));
            }
        }
        for (position, distinct) in block.existence_tests(self.columns) {
            let profile = Profile::new(&distinct);
            let shelves = anchors.iter().flat_map(|anchor| tree.shelves(anchor, &profile));
            for shelf in shelves.filter(|shelf| shelf.grouped) {
                let whole =
                    |it: Rewrite| Rewrite { rel: block.to_rel_with(position, it.rel), ..it };
                found.extend(self.outright(&distinct, &shelf).into_iter().map(whole));
            }
        }
        for name in &self.options.forced_views {
            let Some(registered) = self.views.get(name).filter(|it| it.disabled.is_none()) else {
                continue;
            };
            let view = &registered.view;
            if self.allows(view) && found.iter().all(|it| it.view.name() != name) {
                let rel = any_variant(&block, view, base_tables, self.columns);
                found.extend(rel.ok().map(|rel| Rewrite { view: view.clone(), rel }));
            }
        }
        found
    }

    /// The rewrite that leaves the fewest rows to read, after any by a forced view.
    pub(super) fn best(&mut self, rel: &Rel, base_tables: BaseTables) -> Option<Rewrite> {
        let rank = |it: &Rewrite, this: &Self| {
            let forced = this.options.forced_views.contains(it.view.name());
            (!forced, OrderedFloat(this.rows_read(&it.rel)))
        };
        self.rewrites(rel, base_tables).into_iter().min_by_key(|it| rank(it, self))
    }

    /// The rows of all the tables that `rel` reads.
    pub(super) fn rows_read(&self, rel: &Rel) -> f64 {
        tables(rel).map(|table| self.views.rows(table).unwrap_or(DEFAULT_ROWS)).sum()
    }

    fn allows(&self, view: &View) -> bool {
        self.options.objection_to(&view.definition).is_none()
    }

    /// Rewrites by views that need nothing from their base tables.
    fn outright(&mut self, block: &Block, shelf: &Shelf<'_>) -> Vec<Rewrite> {
        let (mut found, mut failures) = (Vec::<Rewrite>::new(), 0);
        for entry in shelf.likely() {
            let quota = if entry.view.is_ordered() { 2 * REWRITES } else { REWRITES };
            if failures == FAILURES {
                break;
            }
            let is_new = || found.iter().all(|it| !Arc::ptr_eq(&it.view, &entry.view));
            if found.len() < quota && is_new() && self.allows(&entry.view) {
                match self.attempt(block, entry, BaseTables::Never) {
                    Some(rewrite) => found.push(rewrite),
                    None => failures += 1,
                }
            }
        }
        found
    }

    fn attempt(
        &mut self,
        block: &Block,
        entry: &Entry,
        base_tables: BaseTables,
    ) -> Option<Rewrite> {
        let rel = rewrite(block, (&entry.view, entry.variant()), base_tables, self.columns).ok()?;
        Some(Rewrite { view: entry.view.clone(), rel })
    }
}

/// A rewrite by the first variant of the view that gives one, or else the nearest miss.
pub(super) fn any_variant(
    block: &Block,
    view: &View,
    base_tables: BaseTables,
    columns: &mut Columns,
) -> Step<Rel> {
    let mut nearest = None;
    for base_tables in [BaseTables::Never, base_tables].into_iter().dedup() {
        for variant in &view.variants {
            match rewrite(block, (view, variant), base_tables, columns) {
                Ok(rel) => return Ok(rel),
                Err(refusal) => nearest = Some(refusal.unless_nearer(nearest)),
            }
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
