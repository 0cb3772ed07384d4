//! Materialized views that are stored in the file, and kept right as their tables change.
//!
//! A view is fresh while `eggplan_unchanged` has a row for each table that it reads and for its own.
//! [`triggers`] delete the rows, whichever program writes, and keep a [`record`] of what was written.
//! From that come a table's [`changes`], which queries read beside the view until [`refresh`] applies
//! them. [`schema_changes`] and [`blob_guards`] cover the ways to change rows that fire no trigger.

mod additions;
mod assumptions;
mod blob_guards;
mod changes;
mod drop;
pub(crate) mod lasting;
mod ledger;
mod overflow;
mod record;
mod refresh;
mod schema_changes;
mod storage;
mod triggers;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use changes::Changes;
pub(crate) use drop::drop_view;
use eggplan::ir::{Catalog, MaterializedView, MemoryCatalog, Query, TableName};
use eggplan::maintenance;
pub(crate) use ledger::{Ledger, forget_freshness};
pub(crate) use refresh::refresh;
pub use refresh::{Action, Refreshed};

use crate::Error;
use crate::schema::Object;
use crate::text::folded;

const WATCH_PREFIX: &str = "eggplan_watch_";
const COUNTS_PREFIX: &str = "eggplan_counts_";
const LOOKUP_PREFIX: &str = "eggplan_lookup_";

/// Whether this is one of the triggers, indexes and tables by which eggplan watches a table.
fn is_watcher(name: &str) -> bool {
    name.starts_with(WATCH_PREFIX)
}

pub(crate) fn is_own_index(name: &str) -> bool {
    is_watcher(name) || name.starts_with(LOOKUP_PREFIX)
}

/// Whether eggplan made this table for itself.
pub(crate) fn is_bookkeeping(table: &Object) -> bool {
    ledger::TABLES.contains(&&*table.name)
        || (is_reserved(&table.name) && table.sql.contains(ledger::MARK))
}

fn is_reserved(table: &str) -> bool {
    [WATCH_PREFIX, COUNTS_PREFIX, changes::PREFIX].iter().any(|prefix| table.starts_with(prefix))
}

/// The name by which the ledger knows a table or view.
fn key(name: &TableName) -> String {
    folded(&name.name)
}

/// The table that keeps the counts and sums that a view's groups need and its own table does not show.
///
/// While the view lacks changes, the catalog has this as a further view, which a plan may read instead.
pub fn counts_table(view: &TableName) -> TableName {
    counts_name(&view.name).as_str().into()
}

fn counts_name(view: &str) -> String {
    format!("{COUNTS_PREFIX}{}", folded(view))
}

/// The counts and sums that a view's groups need and its table does not show, as a second view.
fn counts_of(view: &MaterializedView) -> Option<MaterializedView> {
    maintenance::check(view).ok()?;
    let counts = maintenance::auxiliary_view(view, counts_table(&view.table.name))?;
    Some(storage::with_lookup_index(counts))
}

pub(crate) fn is_counts(view: &MaterializedView) -> bool {
    view.sql.is_none() && view.table.name.name.starts_with(COUNTS_PREFIX)
}

fn refusal(view: impl ToString, reason: String) -> Error {
    Error::View { view: view.to_string(), reason }
}

/// The materialized views, each after those that it reads, even if they were declared again since.
fn in_order(catalog: &MemoryCatalog) -> Vec<Arc<MaterializedView>> {
    with_those_under(catalog.materialized_views(), catalog)
}

/// These views, each after the views that it reads.
fn with_those_under(
    views: Vec<Arc<MaterializedView>>,
    catalog: &MemoryCatalog,
) -> Vec<Arc<MaterializedView>> {
    let (mut ordered, mut seen) = (Vec::new(), BTreeSet::new());
    let mut pending: Vec<_> = views.into_iter().rev().map(|v| (v, false)).collect();
    while let Some((view, is_ready)) = pending.pop() {
        if is_ready {
            ordered.push(view);
        } else if seen.insert(view.table.name.clone()) {
            let under = view.query.tables();
            pending.push((view, true));
            pending.extend(
                under.iter().filter_map(|t| Some((catalog.materialized_view(&t.name)?, false))),
            );
        }
    }
    ordered
}

/// The query's tables, and all that are under a view over any of them.
pub(crate) fn tables_near(query: &Query, catalog: &MemoryCatalog) -> BTreeSet<String> {
    let mut reached = BTreeSet::from_iter(query.tables().iter().map(|table| table.name.clone()));
    let mut near = in_order(catalog);
    near.retain(|view| {
        let is_near = view.query.tables().iter().any(|table| reached.contains(&table.name));
        reached.extend(is_near.then(|| view.table.name.clone()));
        is_near
    });
    let under = with_those_under(near, catalog).into_iter().flat_map(|view| view.query.tables());
    under.map(|table| key(&table.name)).chain(reached.iter().map(key)).collect()
}
