//! Finds the few views that may answer a block, among thousands.
//!
//! The first level is one table that a view cannot do without. The second is its other tables, and
//! whether it is grouped. There its variants lie by size, each with its ranges and a signature of its
//! columns, so that most are passed over with a comparison or two.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use ordered_float::OrderedFloat;
use smallvec::SmallVec;

use super::block::{Block, Source};
use super::pattern::{Pattern, Shape, premises};
use super::view::{Variant, View};
use crate::ir::{BuiltinAggregate, ColumnSet, Expr, Scan, TableName, with_stack};
use crate::prove::{Premises, ValueSet};

#[derive(Clone, Default)]
pub(super) struct FilterTree {
    by_anchor: HashMap<TableName, BTreeMap<Outline, Node>>,
}

/// What a block must have for a view to be worth a closer look.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Outline {
    /// The tables that the query must have, each as often.
    hub: Vec<TableName>,
    /// The tables that it may have.
    optional: Vec<TableName>,
    /// How many sources other than tables it must have.
    subplans: usize,
    grouped: bool,
}

#[derive(Clone, Default)]
struct Node {
    /// The columns that some entry bounds: each table with a position.
    bounded: Vec<(TableName, usize)>,
    entries: BTreeMap<EntryKey, Entry>,
}

/// The view's rows and name, and the variant's position.
type EntryKey = (OrderedFloat<f64>, TableName, usize);

#[derive(Clone)]
pub(super) struct Entry {
    pub(super) view: Arc<View>,
    variant: usize,
    /// The values that it holds, by position in [`Node::bounded`].
    ranges: SmallVec<[(usize, ValueSet); 1]>,
    columns: Signature,
}

impl Entry {
    pub(super) fn variant(&self) -> &Variant {
        &self.view.variants[self.variant]
    }
}

/// Sets of stored columns, each hashed to a bit.
#[derive(Clone, Copy, Default)]
struct Signature {
    /// Those in conditions and keys, or in outputs if there is no grouping.
    plain: u64,
    /// Those that are aggregated too.
    all: u64,
}

impl FilterTree {
    pub(super) fn insert(&mut self, view: &Arc<View>, rows: f64) {
        for (position, Variant { pattern, .. }) in view.variants.iter().enumerate() {
            let Some(anchor) = anchor(pattern) else { continue };
            let nodes = self.by_anchor.entry(anchor.clone()).or_default();
            let node = nodes.entry(Outline::of(pattern)).or_default();
            let entry = Entry {
                view: view.clone(),
                variant: position,
                ranges: node.ranges(pattern),
                columns: Signature::given_by(pattern),
            };
            node.entries.insert((rows.into(), view.name().clone(), position), entry);
        }
    }

    pub(super) fn remove(&mut self, view: &View, rows: f64) {
        for (position, Variant { pattern, .. }) in view.variants.iter().enumerate() {
            let Some(anchor) = anchor(pattern) else { continue };
            let Some(nodes) = self.by_anchor.get_mut(anchor) else { continue };
            let outline = Outline::of(pattern);
            if let Some(node) = nodes.get_mut(&outline) {
                node.entries.remove(&(rows.into(), view.name().clone(), position));
                if node.entries.is_empty() {
                    nodes.remove(&outline);
                }
            }
            if nodes.is_empty() {
                self.by_anchor.remove(anchor);
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_anchor.is_empty()
    }

    pub(super) fn has_views_of(&self, anchor: &TableName) -> bool {
        self.by_anchor.contains_key(anchor)
    }

    /// The views filed under `anchor` whose sources the block has, by their sources.
    pub(super) fn shelves<'a>(
        &'a self,
        anchor: &TableName,
        query: &'a Profile<'a>,
    ) -> Vec<Shelf<'a>> {
        let nodes = self.by_anchor.get(anchor).into_iter().flatten();
        let fitting = nodes.filter(|(outline, _)| outline.fits(query.block));
        let shelf = |(outline, node): (&Outline, &'a Node)| Shelf {
            grouped: outline.grouped,
            node,
            query,
            columns: Signature::wanted_by(query.block, &outline.hub),
            values: vec![OnceCell::new(); node.bounded.len()],
        };
        fitting.map(shelf).collect()
    }
}

/// A table that the query must read if the view is to answer it.
fn anchor(pattern: &Pattern) -> Option<&TableName> {
    let sources = pattern.block.sources.iter().zip(&pattern.shapes).enumerate();
    let required_first = sources.sorted_by_key(|(position, _)| pattern.is_optional(*position));
    required_first.into_iter().find_map(|(_, (source, shape))| match shape {
        Shape::Table => source.table().map(|scan| &scan.table.name),
        Shape::Block(inner) => with_stack(|| anchor(inner)),
        Shape::Operator(inputs) => with_stack(|| inputs.iter().find_map(anchor)),
    })
}

impl Outline {
    fn of(pattern: &Pattern) -> Self {
        let (mut hub, mut optional, mut subplans) = (Vec::new(), Vec::new(), 0);
        for (position, source) in pattern.block.sources.iter().enumerate() {
            match (source.table(), pattern.is_optional(position)) {
                (Some(scan), false) => hub.push(scan.table.name.clone()),
                (None, false) => subplans += 1,
                (_, true) => optional.extend(super::tables(&source.rel).map(|it| it.name.clone())),
            }
        }
        hub.sort();
        optional.sort();
        Self { hub, optional, subplans, grouped: pattern.block.grouping.is_some() }
    }

    fn fits(&self, query: &Block) -> bool {
        let subplans = query.sources.iter().filter(|source| source.table().is_none());
        (query.grouping.is_some() || !self.grouped)
            && subplans.count() >= self.subplans
            && self
                .hub
                .iter()
                .dedup_with_count()
                .all(|(uses, name)| scans(query, name).count() >= uses)
    }
}

fn scans<'a>(block: &'a Block, name: &TableName) -> impl Iterator<Item = &'a Scan> {
    block.sources.iter().filter_map(Source::table).filter(move |scan| scan.table.name == *name)
}

/// The block's scan of a table that it reads once, so that there is no doubt what it pairs with.
fn sole_scan<'a>(block: &'a Block, name: &TableName) -> Option<&'a Scan> {
    scans(block, name).exactly_one().ok()
}

impl Node {
    fn ranges(&mut self, pattern: &Pattern) -> SmallVec<[(usize, ValueSet); 1]> {
        let (block, mut ranges) = (&pattern.block, SmallVec::new());
        let tested = read_by(&block.conjuncts);
        let tables = block.sources.iter().filter_map(Source::table);
        for scan in tables.filter_map(|scan| sole_scan(block, &scan.table.name)) {
            for position in tested.iter().filter_map(|column| scan.position(column)) {
                let values = scan.expr(position).map(|column| pattern.premises.values(&column));
                let Some(values) = values.filter(|values| !values.is_unbounded()) else { continue };
                let column = (scan.table.name.clone(), position);
                let slot =
                    self.bounded.iter().position(|other| *other == column).unwrap_or_else(|| {
                        self.bounded.push(column);
                        self.bounded.len() - 1
                    });
                ranges.push((slot, values));
            }
        }
        ranges
    }
}

fn read_by<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> ColumnSet {
    let mut read = ColumnSet::new();
    exprs.into_iter().for_each(|expr| read |= expr.columns());
    read
}

impl Signature {
    fn given_by(view: &Pattern) -> Self {
        let block = &view.block;
        let keys = block.grouping.iter().flat_map(|grouping| &grouping.keys);
        let given = view.terms.iter().chain(keys).map(|(_, expr)| expr).chain(&block.conjuncts);
        let calls =
            block.grouping.iter().flat_map(|it| &it.calls).flat_map(|(_, call)| call.exprs());
        Self::new(block.sources.iter().filter_map(Source::table), &read_by(given), &read_by(calls))
    }

    fn wanted_by(query: &Block, hub: &[TableName]) -> Self {
        let values = query.grouping.as_ref().map_or(&query.outputs, |grouping| &grouping.keys);
        let plain = read_by(values.iter().map(|(_, expr)| expr).chain(&query.conjuncts));
        // A count may need no more than that its column is not NULL.
        let calls = query.grouping.iter().flat_map(|it| &it.calls).map(|(_, call)| call);
        let calls = calls.filter(|call| call.builtin() != Some(BuiltinAggregate::Count));
        let aggregated = read_by(calls.flat_map(|call| call.exprs()));
        Self::new(hub.iter().filter_map(|name| sole_scan(query, name)), &plain, &aggregated)
    }

    fn new<'a>(
        scans: impl Iterator<Item = &'a Scan>,
        plain: &ColumnSet,
        aggregated: &ColumnSet,
    ) -> Self {
        let mut signature = Self::default();
        for scan in scans {
            let first = foldhash::fast::FixedState::default().hash_one(&scan.table.name) % 64;
            let bits = |columns: &ColumnSet| {
                let positions = columns.iter().filter_map(|column| scan.position(column));
                positions.fold(0, |bits, position| bits | 1 << ((first + position as u64) % 64))
            };
            signature.plain |= bits(plain);
            signature.all |= signature.plain | bits(aggregated);
        }
        signature
    }

    fn is_within(self, other: Self) -> bool {
        self.plain & !other.plain == 0 && self.all & !other.all == 0
    }
}

/// A query's block, with what the tree asks about it.
pub(super) struct Profile<'a> {
    block: &'a Block,
    premises: OnceCell<Premises>,
}

impl<'a> Profile<'a> {
    pub(super) fn new(block: &'a Block) -> Self {
        Self { block, premises: OnceCell::new() }
    }

    fn values(&self, (table, position): &(TableName, usize)) -> Option<ValueSet> {
        let column = sole_scan(self.block, table)?.expr(*position)?;
        let known =
            self.premises.get_or_init(|| premises(&self.block.conjuncts, &self.block.sources));
        Some(known.values(&column))
    }
}

/// The views with one outline, as one block sees them.
pub(super) struct Shelf<'a> {
    pub(super) grouped: bool,
    node: &'a Node,
    query: &'a Profile<'a>,
    columns: Signature,
    /// The values that the query wants of each bounded column, where that is clear.
    values: Vec<OnceCell<Option<ValueSet>>>,
}

impl<'a> Shelf<'a> {
    /// Those that seem to have all the rows and columns, the smallest first.
    pub(super) fn likely(&self) -> impl Iterator<Item = &'a Entry> {
        self.with_all_rows().filter(|entry| self.columns.is_within(entry.columns))
    }

    /// Those that seem to have all the rows, the smallest first.
    pub(super) fn with_all_rows(&self) -> impl Iterator<Item = &'a Entry> {
        self.node.entries.values().filter(|entry| self.ranges(entry, ValueSet::is_subset))
    }

    /// Those that seem to have all the columns and only some of the rows, the largest first.
    pub(super) fn with_some_rows(&self) -> impl Iterator<Item = &'a Entry> {
        self.node.entries.values().rev().filter(|entry| {
            (self.node.entries.len() == 1 || self.columns.is_within(entry.columns))
                && self.ranges(entry, ValueSet::intersects)
                && !self.ranges(entry, ValueSet::is_subset)
        })
    }

    /// Whether `test` holds of the wanted and the held values of each column that `entry` bounds.
    fn ranges(&self, entry: &Entry, test: impl Fn(&ValueSet, &ValueSet) -> bool) -> bool {
        entry.ranges.iter().all(|(slot, held)| {
            let wanted =
                self.values[*slot].get_or_init(|| self.query.values(&self.node.bounded[*slot]));
            wanted.as_ref().is_none_or(|wanted| test(wanted, held))
        })
    }
}
