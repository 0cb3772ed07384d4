//! Materialized views that are allowed, added or dropped.

use std::collections::BTreeSet;
use std::sync::Arc;

use eggplan::ir::{Catalog, MaterializedView, MemoryCatalog, TableName};
use eggplan::sql::{Binder, Dialect, allow_view};
use eggplan::{Optimizer, Options};

use eggplan_sqlite::counts_table;

use crate::error::{Error, Result, within};
use crate::hints::{find_view, meant};

/// Lets views that were declared `WITH NO DATA` answer queries: those `named`, or `all`.
pub fn allow_views(catalog: &mut MemoryCatalog, named: &[String], all: bool) -> Result<()> {
    let mut allowed = named.iter().map(|it| find_view(it, catalog)).collect::<Result<Vec<_>>>()?;
    if all {
        allowed.extend(catalog.materialized_views().iter().map(|view| view.table.name.clone()));
    }
    allowed.iter().for_each(|name| _ = allow_view(catalog, name));
    Ok(())
}

/// The view as its user knows it. A SQLite file may keep a view's counts in a second one.
pub fn declared_view(catalog: &dyn Catalog, view: &TableName) -> TableName {
    let all =
        if view.name.starts_with("eggplan_") { catalog.materialized_views() } else { Vec::new() };
    let mut names = all.iter().map(|it| &it.table.name);
    names.find(|name| counts_table(name) == *view).unwrap_or(view).clone()
}

/// The same for several, in order and each once.
pub fn declared_views(catalog: &dyn Catalog, views: &[TableName]) -> Vec<String> {
    let names: BTreeSet<_> = views.iter().map(|view| declared_view(catalog, view)).collect();
    names.iter().map(ToString::to_string).collect()
}

/// Keeps `view` and its counts from answering. Unlike a forbidden view, they need not exist.
pub(crate) fn veto(options: Options, view: &TableName, reason: &'static str) -> Options {
    let names = [counts_table(view), view.clone()];
    options.veto_views(move |it| names.contains(&it.table.name).then(|| reason.into()))
}

/// The views that answer only through changes, which no engine has but the SQLite connection that read them.
pub fn views_behind(catalog: &MemoryCatalog) -> BTreeSet<TableName> {
    let mut behind = BTreeSet::new();
    for view in catalog.materialized_views() {
        let reads_one = || view.query.tables().iter().any(|it| behind.contains(&it.name));
        if !view.changes.is_empty() || (!behind.is_empty() && reads_one()) {
            behind.insert(view.table.name.clone());
        }
    }
    behind
}

/// The catalog with those views disabled.
pub(crate) fn for_elsewhere(mut catalog: Arc<MemoryCatalog>) -> Arc<MemoryCatalog> {
    for name in views_behind(&catalog) {
        let Some(mut view) = catalog.materialized_view(&name).map(Arc::unwrap_or_clone) else {
            continue;
        };
        view.disabled = Some("only SQLite can read its changes".into());
        Arc::make_mut(&mut catalog).add_materialized_view(view);
    }
    catalog
}

/// A change to the views, which is made again whenever the catalog is read anew.
#[derive(Debug)]
pub(crate) enum Change {
    Add { name: String, sql: String },
    Drop(TableName),
}

impl Change {
    /// The view's name, as it was added or as the catalog has it.
    pub(crate) fn view(&self) -> String {
        match self {
            Self::Add { name, .. } => name.clone(),
            Self::Drop(name) => name.to_string(),
        }
    }

    /// Changes `catalog`, which an error leaves as it was. `base` is the catalog before any change,
    /// and with `is_live` it has every table that there is.
    pub(crate) fn apply(
        &self,
        catalog: &mut Arc<MemoryCatalog>,
        base: &MemoryCatalog,
        reading: Dialect,
        is_live: bool,
    ) -> Result<()> {
        match self {
            Self::Add { name, sql } => {
                let view = define(name, sql, catalog, base, reading, is_live)?;
                Arc::make_mut(catalog).add_materialized_view(view);
            }
            Self::Drop(name) => {
                let Some(view) = catalog.materialized_view(name) else { return Ok(()) };
                let catalog = Arc::make_mut(catalog);
                catalog.remove(name);
                catalog.remove(&counts_table(name));
                if base.table(name).is_some() {
                    catalog.add_table(view.table.clone());
                }
            }
        }
        Ok(())
    }
}

fn define(
    written: &str,
    sql: &str,
    catalog: &MemoryCatalog,
    base: &MemoryCatalog,
    reading: Dialect,
    is_live: bool,
) -> Result<MaterializedView> {
    let query = Binder::new(catalog).reading(reading).bind(sql).map_err(within(sql))?;
    let refuse = |fault: &str| Err(Error::Name(format!("the materialized view {written} {fault}")));
    if query.root.writes() || !query.parameters.is_empty() {
        return refuse("must be a query without parameters");
    }
    if let Some(table) = query.tables().iter().find(|it| it.volatile || it.row_security) {
        return refuse(&format!("reads {}, which may give other rows each time", table.name));
    }
    let name = meant(written, &catalog.names())?.unwrap_or_else(|| match written.split_once('.') {
        Some((schema, name)) => TableName::in_schema(schema, name),
        None => written.into(),
    });
    let is_stored = is_live || base.materialized_view(&name).is_none();
    let mut view = match base.table(&name).filter(|it| is_stored && it.name == name) {
        Some(table) => MaterializedView::stored_in(table, query),
        None if catalog.view(&name).is_some() => return refuse("has the name of a plain view"),
        None if is_live => return refuse("needs a table of that name, which holds its rows"),
        None => MaterializedView::new(name, query),
    };
    // Columns are matched by their places, so one name in two places is a mistake.
    for (at, output) in view.query.outputs.iter().enumerate() {
        let mut columns = view.table.columns.iter().enumerate();
        if columns.any(|(other, it)| other != at && it.name.eq_ignore_ascii_case(&output.name)) {
            return refuse(&format!("has {} in another place than its table has", output.name));
        }
    }
    view.sql = Some(sql.to_owned());
    // The optimizer knows what else can be wrong with a view, such as to read itself through others.
    let mut trial = Optimizer::builder(MemoryCatalog::new()).build()?;
    let (mut below, mut seen) = (view.query.tables(), BTreeSet::new());
    while let Some(table) = below.pop() {
        let Some(read) = catalog.materialized_view(&table.name) else { continue };
        if read.table.name != view.table.name && seen.insert(table.name.clone()) {
            below.extend(read.query.tables());
            trial.add_view(read)?;
        }
    }
    trial.add_view(view.clone())?;
    Ok(view)
}
