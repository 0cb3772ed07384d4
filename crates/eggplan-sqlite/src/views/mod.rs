//! Materialized views that are stored in the file, and known to be fresh or stale.
//!
//! A view is fresh while `eggplan_unchanged` has a row for each table under it and for its own.
//! Triggers on those tables delete the rows, whichever program writes. [`schema_changes`] and
//! [`blob_guards`] cover the ways to change rows that fire no trigger.

mod additions;
mod blob_guards;
mod ledger;
mod refresh;
mod schema_changes;
mod triggers;

use std::collections::BTreeSet;
use std::sync::Arc;

use eggplan::ir::{Catalog, MaterializedView, MemoryCatalog};
pub(crate) use ledger::{LEDGER_TABLES, Ledger};
pub use refresh::Refreshed;
pub(crate) use refresh::{drop_view, refresh};

use crate::Error;

const WATCH_PREFIX: &str = "eggplan_watch_";

/// Whether this is one of the triggers and indexes by which eggplan watches a table.
pub(crate) fn is_watcher(name: &str) -> bool {
    name.starts_with(WATCH_PREFIX)
}

fn refusal(view: impl ToString, reason: String) -> Error {
    Error::View { view: view.to_string(), reason }
}

/// The materialized views, each after those that it reads, even if they were declared again since.
fn in_order(catalog: &MemoryCatalog) -> Vec<Arc<MaterializedView>> {
    let (mut ordered, mut seen) = (Vec::new(), BTreeSet::new());
    let mut pending: Vec<_> =
        catalog.materialized_views().into_iter().rev().map(|v| (v, false)).collect();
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
