//! Decides which views may be expanded, and which materialized views may answer queries.
//!
//! A view reads its tables with its owner's rights. Its definition can take its place only if every
//! reader could run that and would see the same rows. Otherwise the view stays a table. Grants and
//! row security come at the end of a dump, so views are bound first and judged last.

use std::sync::Arc;

use eggplan_ir::{Catalog, MemoryCatalog, Name, Query, Table, TableName, View};
use eggplan_ir::{MaterializedView, Volatility};
use hashbrown::{HashMap, HashSet};

use super::loader::Loader;
use super::rights::Object;
use super::view::Declared;
use crate::parse::with_parser;

pub(super) const UNFILLED: &str =
    "it is declared WITH NO DATA, so it may be empty or stale, and it has not been allowed";

/// Lets a materialized view that was declared `WITH NO DATA`, as all of a dump's are, answer
/// queries. To allow a view is to accept its rows as of its last refresh.
///
/// Gives `false` if there is no such view. One over a table with row security stays disabled.
///
/// ```
/// let mut catalog = eggplan_ir::MemoryCatalog::new();
/// let ddl = "CREATE TABLE t (a int); CREATE MATERIALIZED VIEW v AS SELECT a FROM t WITH NO DATA";
/// eggplan_sql::load_schema(ddl, &mut catalog)?;
/// assert!(eggplan_sql::allow_view(&mut catalog, &"v".into()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn allow_view(catalog: &mut MemoryCatalog, name: &TableName) -> bool {
    let Some(mut view) = catalog.materialized_view(name).map(Arc::unwrap_or_clone) else {
        return false;
    };
    view.disabled.take_if(|reason| reason == UNFILLED);
    catalog.add_materialized_view(view);
    true
}

impl Loader<'_> {
    pub(super) fn settle_views(&mut self) {
        let (declared, mut changed) = (std::mem::take(&mut self.known.views), HashSet::new());
        let (order, path) = (in_order(&declared), self.path.clone());
        // The schemas that each view names once it is expanded, with the views under it.
        let mut named = HashMap::<&TableName, HashSet<&Name>>::new();
        for name in order {
            let view = &declared[name];
            let is_outdated = view.reads.iter().any(|read| {
                changed.contains(read) || declared.get(read).is_some_and(|it| it.turn > view.turn)
            });
            if is_outdated && self.has(name) {
                self.bind_again(name, view);
            }
            let below = view.reads.iter().filter_map(|read| named.get(read)).flatten().copied();
            let schemas: HashSet<_> = below.chain(&view.schemas).collect();
            let hidden =
                self.catalog.view(name).filter(|it| !self.may_expand(it, Some((view, &schemas))));
            if let Some(hidden) = &hidden {
                self.keep_as_table(hidden);
            } else if self.catalog.table(name).is_none() {
                named.insert(name, schemas);
            }
            changed.extend((is_outdated || hidden.is_some()).then(|| name.clone()));
        }
        drop(named);
        self.known.views = declared;
        self.use_path(path);
        self.refresh_views();
    }

    /// Binds a view anew, after one that it reads was replaced or became a table.
    fn bind_again(&mut self, name: &TableName, view: &Declared) {
        self.use_path(view.path.clone());
        self.server_mut().names_are_qualified = view.is_dumped;
        let bound = with_parser(view.tokens.clone(), self.dialect, |parser| {
            (0..view.start).for_each(|_| parser.advance_token());
            Ok(self.definition(parser, &mut Vec::new())?.query)
        });
        let names = |query: &Query| Vec::from_iter(query.outputs.iter().map(|it| it.name.clone()));
        let like =
            |old: &Query| bound.as_ref().ok().filter(|new| names(new) == names(old)).cloned();
        if let Some(old) = self.catalog.view(name) {
            match like(&old.query) {
                Some(query) => self.catalog.add_view(View::new(name.clone(), query)),
                None => self.keep_unread(&old),
            }
        } else if let Some(mut old) = self.catalog.materialized_view(name).map(Arc::unwrap_or_clone)
        {
            match like(&old.query) {
                Some(query) => old.query = query,
                None => old.disabled = Some("a view that it reads was defined again".into()),
            }
            self.catalog.add_materialized_view(old);
        }
    }

    fn may_expand(&self, view: &View, declared: Option<(&Declared, &HashSet<&Name>)>) -> bool {
        // A view that is laid over a file is not in that file, and a file has no roles.
        if self.is_overlay {
            return true;
        }
        let tables = view.query.tables();
        if tables.iter().any(|table| self.has_row_security(table)) {
            return false;
        }
        let (object, Some((declared, named))) = (Object::Relation(view.name.clone()), declared)
        else {
            return true;
        };
        let owner = self.known.rights.owner(&object);
        // A dump without owners is usually one without grants too.
        if declared.options.barrier || (declared.is_dumped && owner.is_none()) {
            return false;
        }
        let schemas =
            tables.iter().filter_map(|it| it.name.schema.as_ref()).chain(named.iter().copied());
        let schemas = schemas.filter(|schema| Some(*schema) != view.name.schema.as_ref());
        let schemas: HashSet<_> = schemas.map(|schema| Object::Schema(schema.clone())).collect();
        let reads_tables = |role: &Name| {
            tables.iter().all(|table| {
                // A foreign server may show each role other rows.
                self.known.rights.allows(role, &Object::Relation(table.name.clone()))
                    && !self.known.coverage.reaches(&table.name, &self.known.coverage.foreign)
            })
        };
        self.known.rights.readers(&object).all(|role| {
            schemas.iter().all(|schema| self.known.rights.allows(role, schema))
                && (declared.options.invoker || Some(role) == owner || reads_tables(role))
        })
    }

    fn has_row_security(&self, table: &Table) -> bool {
        self.catalog.table(&table.name).is_some_and(|table| table.row_security)
    }

    /// Makes a table of a view whose definition no longer says what it gives.
    pub(super) fn keep_unread(&mut self, view: &View) {
        let mut table = stored(view);
        table.volatile = true;
        self.catalog.add_table(table);
    }

    fn keep_as_table(&mut self, view: &View) {
        let mut table = stored(view);
        table.volatile = view.query.root.volatility() != Volatility::Immutable
            || view.query.tables().iter().any(|it| it.volatile);
        table.row_security = view.query.tables().iter().any(|it| self.has_row_security(it));
        self.catalog.add_table(table);
    }

    /// Makes every view see the keys, indexes and row security that its tables were given after it.
    fn refresh_views(&mut self) {
        for name in self.catalog.names() {
            let Some(view) = self.catalog.view(&name) else { continue };
            match self.may_expand(&view, None) {
                // The catalog has bound it to its present tables, and need not do so for each query.
                true => self.catalog.add_view(Arc::unwrap_or_clone(view)),
                false => self.keep_as_table(&view),
            }
        }
        for mut view in self.catalog.materialized_views().into_iter().map(Arc::unwrap_or_clone) {
            let unfit = |table: &Arc<Table>| match self.current(table) {
                None => Some(format!("{} was dropped or defined again", table.name)),
                // Nor can it be ruled out that such a view reaches row security.
                Some(it) if it.volatile => {
                    Some(format!("{} may give other rows each time", it.name))
                }
                Some(it) => it.row_security.then(|| format!("{} has row security", table.name)),
            };
            match view.query.tables().iter().find_map(unfit) {
                Some(reason) => view.disabled = Some(reason),
                None => view.query = view.query.rebind(&self.catalog).unwrap_or(view.query),
            }
            self.catalog.add_materialized_view(view);
        }
    }

    /// The catalog's table of this name, if it still has the same columns.
    fn current(&self, old: &Table) -> Option<Arc<Table>> {
        self.catalog.table(&old.name).filter(|new| {
            new.columns.len() >= old.columns.len()
                && old
                    .columns
                    .iter()
                    .zip(&new.columns)
                    .all(|(a, b)| (&a.name, &a.data_type) == (&b.name, &b.data_type))
        })
    }
}

/// A table with the view's columns.
pub(super) fn stored(view: &View) -> Table {
    Arc::unwrap_or_clone(MaterializedView::new(view.name.clone(), view.query.clone()).table)
}

/// The views, each after those that it reads unless they read it too.
fn in_order(views: &HashMap<TableName, Declared>) -> Vec<&TableName> {
    let mut pending: Vec<_> = views.keys().map(|name| (name, false)).collect();
    pending.sort_by_key(|(name, _)| std::cmp::Reverse(views[*name].turn));
    let (mut order, mut seen) = (Vec::new(), HashSet::new());
    while let Some((name, is_ready)) = pending.pop() {
        if is_ready {
            order.push(name);
        } else if let Some(view) = views.get(name).filter(|_| seen.insert(name)) {
            pending.push((name, true));
            pending.extend(view.reads.iter().map(|read| (read, false)));
        }
    }
    order
}
