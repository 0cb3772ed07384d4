//! Finds the few views that may answer a block, among thousands.
//!
//! The first level is one table that a view cannot do without. The second is its other tables, and
//! whether it is grouped. The third is the family of views that differ only in their ranges, with a
//! signature of their columns. A [`RangeTree`] picks the best of a family.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use super::block::{Block, Source, definition};
use super::pattern::{Pattern, Shape, premises};
use super::range_tree::{Demand, Named, RangeTree, Ranges};
use super::view::{Variant, View};
use crate::Options;
use crate::ir::{BuiltinAggregate, ColumnSet, Expr, ExprKind, Scan, TableName, with_stack};
use crate::prove::{Premises, ValueSet};

#[derive(Clone, Default)]
pub(crate) struct FilterTree {
    by_anchor: HashMap<TableName, BTreeMap<Outline, Node>>,
    by_name: HashMap<TableName, Arc<View>>,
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
    /// By a hash of all that tells a view from others, but for the bounds of its ranges.
    families: BTreeMap<u64, Family>,
}

#[derive(Clone)]
struct Family {
    /// The columns that its views bound, by position in [`Node::bounded`].
    slots: Slots,
    columns: Signature,
    /// Whether they give the key of some table, which can then be joined for further columns.
    gives_key: bool,
    entries: RangeTree<Entry>,
}

type Slots = SmallVec<[usize; 2]>;

/// One variant of a view.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) view: Arc<View>,
    pub(super) variant: usize,
    /// The columns by which it may be searched, as in a signature. None if it may be by any.
    leading: Option<u64>,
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
        self.by_name.insert(view.name().clone(), view.clone());
        for (position, Variant { pattern, .. }) in view.variants.iter().enumerate() {
            let Some(anchor) = anchor(pattern) else { continue };
            let nodes = self.by_anchor.entry(anchor.clone()).or_default();
            let node = nodes.entry(Outline::of(pattern)).or_default();
            let (slots, ranges) = node.ranges(pattern);
            let family =
                node.families.entry(family(view, position, &slots)).or_insert_with(|| Family {
                    slots,
                    columns: Signature::given_by(pattern),
                    gives_key: gives_key(pattern),
                    entries: RangeTree::default(),
                });
            family.entries.insert(Entry::new(view, position), ranges, rows);
        }
    }

    pub(super) fn remove(&mut self, view: &Arc<View>) {
        self.by_name.remove(view.name());
        for (position, Variant { pattern, .. }) in view.variants.iter().enumerate() {
            let Some(anchor) = anchor(pattern) else { continue };
            let Some(nodes) = self.by_anchor.get_mut(anchor) else { continue };
            let outline = Outline::of(pattern);
            let Some(node) = nodes.get_mut(&outline) else { continue };
            let (slots, ranges) = node.ranges(pattern);
            let key = family(view, position, &slots);
            let Some(Family { entries, .. }) = node.families.get_mut(&key) else { continue };
            entries.remove(&Entry::new(view, position), &ranges);
            if entries.is_empty() {
                node.families.remove(&key);
            }
            if node.families.is_empty() {
                nodes.remove(&outline);
            }
            if nodes.is_empty() {
                self.by_anchor.remove(anchor);
            }
        }
    }

    pub(super) fn get(&self, name: &TableName) -> Option<&Arc<View>> {
        self.by_name.get(name)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_anchor.is_empty()
    }

    pub(super) fn has_views_of(&self, anchor: &TableName) -> bool {
        self.by_anchor.contains_key(anchor)
    }

    /// The views filed under `anchor` whose sources the block has, by their sources.
    pub(super) fn buckets<'a>(
        &'a self,
        anchor: &'a TableName,
        query: &'a Profile<'a>,
    ) -> Vec<Bucket<'a>> {
        let nodes = self.by_anchor.get(anchor).into_iter().flatten();
        let fitting = nodes.filter(|(outline, _)| outline.fits(query.block));
        let bucket = |(outline, node): (&'a Outline, &'a Node)| Bucket {
            anchor,
            outline,
            node,
            query,
            columns: Signature::wanted_by(query.block, &outline.hub),
            read: Signature::read_in(query.block),
            values: vec![OnceCell::new(); node.bounded.len()],
        };
        fitting.map(bucket).collect()
    }
}

impl Entry {
    fn new(view: &Arc<View>, variant: usize) -> Self {
        Self {
            view: view.clone(),
            variant,
            leading: leading(view, &view.variants[variant].pattern),
        }
    }
}

impl Named for Entry {
    fn name(&self) -> impl Ord + Hash {
        (self.view.name(), self.variant)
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
    fn ranges(&mut self, pattern: &Pattern) -> (Slots, Ranges) {
        let (block, mut slots, mut ranges) = (&pattern.block, Slots::new(), Ranges::new());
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
                slots.push(slot);
                ranges.push(values);
            }
        }
        (slots, ranges)
    }
}

/// The first columns of the view's indexes, unless something else may narrow or order its rows.
fn leading(view: &View, pattern: &Pattern) -> Option<u64> {
    let (table, mut columns) = (&view.definition.table, ColumnSet::new());
    let scan = pattern.block.sources.iter().exactly_one().ok().and_then(Source::table);
    (table.order.is_empty() && table.partitioning.is_none()).then_some(())?;
    for index in &table.indexes {
        let position = index
            .keys
            .first()?
            .expr
            .as_column()
            .filter(|_| index.predicate.is_none() && index.is_plain())?;
        let output = view.definition.query.outputs.get(position.index())?.column;
        let column = definition(output, &pattern.terms)?.as_column()?;
        scan?.position(column)?;
        columns |= &pattern.premises.classes().equal_to(column);
    }
    Some(Signature::new(scan.into_iter(), &columns, &ColumnSet::new()).all)
}

fn gives_key(pattern: &Pattern) -> bool {
    let given = read_by(pattern.terms.iter().map(|(_, term)| term).chain(&pattern.block.conjuncts));
    let is_given = |scan: &Scan| {
        scan.table.keys.iter().any(|key| key.columns.iter().all(|&at| given.contains(scan.id(at))))
    };
    pattern.block.sources.iter().filter_map(Source::table).any(is_given)
}

fn family(view: &View, variant: usize, slots: &Slots) -> u64 {
    let (Variant { pattern, filter }, table) = (&view.variants[variant], &view.definition.table);
    let Block { sources, conjuncts, grouping, outputs } = &pattern.block;
    let is_range = |conjunct: &Expr| {
        matches!(conjunct.kind(), ExprKind::Compare(op, column, bound)
            if op.is_strict() && bound.as_literal().is_some() && column.as_column().is_some()
                && !pattern.premises.values(column).is_unbounded() && column.data_type().has_known_order())
    };
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    conjuncts.iter().for_each(|it| (it.columns(), (!is_range(it)).then_some(it)).hash(&mut hasher));
    // A table may have been defined again, and values of two types have no order.
    let scans = sources.iter().filter_map(Source::table);
    let columns =
        scans.flat_map(|scan| scan.columns.iter().filter_map(|id| scan.expr(scan.position(id)?)));
    columns.for_each(|column| column.data_type().hash(&mut hasher));
    (slots, gives_key(pattern)).hash(&mut hasher);
    sources.iter().for_each(|it| (&it.rel, &it.link).hash(&mut hasher));
    grouping.as_ref().map(|it| (&it.keys, &it.sets, &it.calls, &it.having)).hash(&mut hasher);
    (outputs, filter, &table.order, &table.source, &table.distribution).hash(&mut hasher);
    view.definition.query.outputs.iter().for_each(|output| output.column.hash(&mut hasher));
    table.partitioning.as_ref().map(|_| view.name()).hash(&mut hasher);
    for index in &table.indexes {
        index.keys.iter().for_each(|key| (&key.expr, key.direction, &key.class).hash(&mut hasher));
        (&index.included, &index.predicate, index.clustered, &index.kind).hash(&mut hasher);
    }
    hasher.finish()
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
        // A check may imply a conjunct, and then its columns are not needed.
        let mut tables = query.sources.iter().filter_map(Source::table);
        let tested = if tables.any(|scan| !scan.table.checks.is_empty()) {
            &[]
        } else {
            &query.conjuncts[..]
        };
        let mut plain = read_by(values.iter().map(|(_, expr)| expr).chain(tested));
        // Nor is a column for which an equal one may stand.
        let pairs = query.conjuncts.iter().filter_map(Expr::as_column_equality);
        let equal: ColumnSet = pairs.flat_map(|(a, b)| [a, b]).collect();
        plain = &plain - &equal;
        // A count may need no more than that its column is not NULL.
        let calls = query.grouping.iter().flat_map(|it| &it.calls).map(|(_, call)| call);
        let calls = calls.filter(|call| call.builtin() != Some(BuiltinAggregate::Count));
        let aggregated = read_by(calls.flat_map(|call| call.exprs()));
        Self::new(
            hub.iter().filter_map(|name| sole_scan(query, name)),
            &plain,
            &(&aggregated - &equal),
        )
    }

    /// Every column that the block reads.
    fn read_in(query: &Block) -> u64 {
        let scans = || query.sources.iter().filter_map(Source::table);
        let read = scans().fold(ColumnSet::new(), |all, scan| &all | &scan.columns);
        Self::new(scans(), &read, &ColumnSet::new()).all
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
pub(super) struct Bucket<'a> {
    anchor: &'a TableName,
    outline: &'a Outline,
    node: &'a Node,
    query: &'a Profile<'a>,
    columns: Signature,
    read: u64,
    /// The values that the query wants of each bounded column, where that is clear.
    values: Vec<OnceCell<Option<ValueSet>>>,
}

impl<'a> Bucket<'a> {
    pub(super) fn is_grouped(&self) -> bool {
        self.outline.grouped
    }

    /// The variants of `view` that belong here.
    pub(super) fn variants_of(&self, view: &Arc<View>) -> Vec<Entry> {
        let is_here = |Variant { pattern, .. }: &Variant| {
            anchor(pattern) == Some(self.anchor) && Outline::of(pattern) == *self.outline
        };
        view.variants.iter().positions(is_here).map(|variant| Entry::new(view, variant)).collect()
    }

    /// Those that seem to have the columns and all the rows, or with `unions` some of the rows.
    /// Forced views are left out.
    pub(super) fn promising(&self, unions: bool, options: &Options) -> Vec<&'a Entry> {
        let allows = |entry: &Entry| options.objection_to(&entry.view.definition).is_none();
        let is_forced = |entry: &Entry| options.forced_views.contains(entry.view.name());
        let (families, mut found) = (self.node.families.values(), Vec::new());
        for family in families.filter(|it| it.gives_key || self.columns.is_within(it.columns)) {
            let values: SmallVec<[_; 2]> =
                family.slots.iter().map(|&slot| self.wanted(slot)).collect();
            let wanted = Demand { values: &values, unions };
            found.extend(family.entries.best(&wanted, &|entry| !is_forced(entry) && allows(entry)));
        }
        found
    }

    pub(super) fn is_searchable(&self, entry: &Entry) -> bool {
        entry.leading.is_none_or(|leading| leading & self.read != 0)
    }

    fn wanted(&self, slot: usize) -> Option<&ValueSet> {
        self.values[slot].get_or_init(|| self.query.values(&self.node.bounded[slot])).as_ref()
    }
}
