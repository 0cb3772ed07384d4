//! Materialized views that are stored in the file, and known to be fresh or stale.
//!
//! A view is fresh while `eggplan_unchanged` has a row for each table under it and for its own.
//! Triggers on those tables delete the rows, whichever program writes.

mod ledger;
mod refresh;
mod triggers;

pub(crate) use ledger::{LEDGER_TABLES, Ledger};
pub use refresh::Refreshed;
pub(crate) use refresh::{drop_view, refresh};
