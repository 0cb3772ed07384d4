//! A database as it would be with some more indexes and views.

use std::sync::Arc;

use eggplan::ir::{
    Columns, Index, MaterializedView, Name, Op, Output, Query, Rel, Table, TableName,
};
use eggplan::sql::Dialect;
use eggplan::{Error, Optimizer, Options, Plan, maintenance};
use hashbrown::HashMap;

use crate::Kind;

/// What a B-tree spends on an entry besides its values: a header, an address and some free space.
const ENTRY_BYTES: f64 = 12.0;
/// The same in SQLite, net of what it saves by storing each number in as few bytes as it needs.
const SQLITE_ENTRY_BYTES: f64 = 7.0;

/// How the names start of the tables and indexes that eggplan keeps for a view, and nobody else changes.
pub(crate) const OURS: &str = "eggplan_";

/// The optimizer as things are, and what may be proposed.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub(crate) optimizer: &'a Optimizer,
    pub(crate) target: Dialect,
    /// The SQL that DDL is written in.
    pub(crate) dialect: Dialect,
    pub(crate) proposes_views: bool,
}

/// Something that could be created.
#[derive(Clone)]
pub(crate) struct Item {
    /// A name that no other candidate has.
    pub(crate) name: Name,
    pub(crate) ddl: String,
    pub(crate) bytes: u64,
    /// The tables that a query must all read to gain from it.
    pub(crate) serves: Vec<TableName>,
    pub(crate) object: Object,
}

#[derive(Clone)]
pub(crate) enum Object {
    Index(TableName, Arc<Index>),
    View(Arc<MaterializedView>),
}

impl Item {
    pub(crate) fn kind(&self) -> Kind {
        match self.object {
            Object::Index(..) => Kind::Index,
            Object::View(_) => Kind::View,
        }
    }

    /// Whether it is `other`, or an index on it.
    pub(crate) fn depends_on(&self, other: &Self) -> bool {
        match (&self.object, &other.object) {
            (Object::Index(table, _), Object::View(view)) => *table == view.table.name,
            _ => self.name == other.name,
        }
    }
}

/// The optimizer as it would be with some items created.
pub(crate) struct Design {
    pub(crate) optimizer: Optimizer,
    /// The tables that are new, or have new indexes.
    tables: HashMap<TableName, Arc<Table>>,
    /// The views among those.
    views: HashMap<TableName, Arc<MaterializedView>>,
}

impl Design {
    /// As things are, but with the views that are stale or not allowed, which need no copies.
    pub(crate) fn with_every_view(base: &Optimizer) -> Result<Self, Error> {
        let mut optimizer = base.clone();
        for mut view in base.catalog().materialized_views() {
            if view.disabled.is_some() || !view.changes.is_empty() {
                make_usable(&mut view);
                optimizer.add_view(view)?;
            }
        }
        Ok(Self { optimizer, tables: HashMap::new(), views: HashMap::new() })
    }

    /// Each index on a view must come after that view.
    pub(crate) fn new<'i>(
        base: &Optimizer,
        items: impl IntoIterator<Item = &'i Item>,
    ) -> Result<Self, Error> {
        let mut design =
            Self { optimizer: base.clone(), tables: HashMap::new(), views: HashMap::new() };
        let mut views = base.catalog().materialized_views();
        for item in items {
            let table = match &item.object {
                Object::View(view) => {
                    views.push(view.clone());
                    Some(view.table.clone())
                }
                Object::Index(table, index) => design.table(table).map(|mut table| {
                    Arc::make_mut(&mut table).indexes.push(index.clone());
                    table
                }),
            };
            design.tables.extend(table.map(|table| (table.name.clone(), table)));
        }
        for mut view in views {
            if let Some(table) = design.tables.get(&view.table.name) {
                make_usable(&mut view).table = table.clone();
                design.views.insert(view.table.name.clone(), view.clone());
                design.optimizer.add_view(view)?;
            }
        }
        Ok(design)
    }

    pub(crate) fn table(&self, name: &TableName) -> Option<Arc<Table>> {
        self.tables.get(name).cloned().or_else(|| self.optimizer.catalog().table(name))
    }

    /// The view that this table stores, if it is new or has a new index.
    pub(crate) fn view(&self, name: &TableName) -> Option<&MaterializedView> {
        self.views.get(name).map(Arc::as_ref)
    }

    /// Plans a query that was bound without the items.
    pub(crate) fn plan(&self, query: &Query, options: &Options) -> Result<Plan, Error> {
        let mut query = query.clone();
        query.root = self.with_new_indexes(&query.root);
        self.optimizer.plan_with(&query, options)
    }

    pub(crate) fn with_new_indexes(&self, rel: &Rel) -> Rel {
        match rel.op() {
            Op::Scan(scan) if let Some(table) = self.tables.get(&scan.table.name) => {
                let mut scan = scan.clone();
                scan.table = table.pinned_like(&scan.table).map_or_else(|| table.clone(), Arc::new);
                Rel::scan(scan)
            }
            _ => rel.map_inputs(|input| self.with_new_indexes(input)),
        }
    }
}

/// The view as it would be if it were allowed and refreshed.
fn make_usable(view: &mut Arc<MaterializedView>) -> &mut MaterializedView {
    let view = Arc::make_mut(view);
    (view.disabled, view.changes) = (None, Vec::new());
    view
}

/// The bytes that the rows of `query` take in a B-tree.
fn stored_bytes(optimizer: &Optimizer, target: Dialect, query: &Query) -> u64 {
    let size = optimizer.estimate(query);
    let entry = if target == Dialect::Sqlite { SQLITE_ENTRY_BYTES } else { ENTRY_BYTES };
    (size.rows * (size.width + entry)) as u64
}

/// The bytes that these columns of `table` take in a B-tree.
pub(crate) fn table_bytes(
    optimizer: &Optimizer,
    target: Dialect,
    table: &Arc<Table>,
    positions: impl Iterator<Item = usize>,
) -> u64 {
    stored_bytes(optimizer, target, &whole(table, positions))
}

pub(crate) fn table_rows(optimizer: &Optimizer, table: &Arc<Table>) -> f64 {
    optimizer.estimate(&whole(table, 0..0)).rows
}

/// The query for these columns of every row.
fn whole(table: &Arc<Table>, positions: impl Iterator<Item = usize>) -> Query {
    let mut columns = Columns::new();
    let scan = columns.add_scan(table.clone(), "");
    let outputs = positions.map(|position| Output::new("", scan.id(position))).collect();
    Query::new(Rel::scan(scan), outputs, columns)
}

/// The bytes that a view takes. On SQLite it has an index by which a refresh finds its rows, and
/// perhaps a second table for the counts that its groups need.
pub(crate) fn view_bytes(optimizer: &Optimizer, target: Dialect, view: &MaterializedView) -> u64 {
    if target != Dialect::Sqlite || maintenance::check(view).is_err() {
        return stored_bytes(optimizer, target, &view.query);
    }
    let counts = maintenance::auxiliary_view(view, "eggplan_counts");
    let queries = counts.iter().chain([view]).flat_map(|view| {
        let (keys, mut index) = (maintenance::lookup_columns(view), view.query.clone());
        index.outputs = keys.iter().filter_map(|&at| view.query.outputs.get(at).cloned()).collect();
        [view.query.clone(), index]
    });
    queries.map(|query| stored_bytes(optimizer, target, &query)).fold(0, u64::saturating_add)
}
