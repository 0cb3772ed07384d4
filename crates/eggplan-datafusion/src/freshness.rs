//! Ends the use of a view, an index copy or an order when a table under it changes, whoever wrote.

use std::sync::Arc;

use datafusion::catalog::{Session, TableProvider};
use eggplan::ir::TableName;

use crate::catalog::Version;
use crate::planner::Planner;

impl Planner {
    /// Starts watching a table's rows for a new declaration, and says whether that is possible.
    pub(crate) async fn watch(&self, table: &TableName, session: &dyn Session) -> bool {
        let Some((provider, earlier)) = self.tables.last_seen(table) else { return false };
        let now = self.version(provider.as_ref(), session).await;
        if earlier.is_some() && earlier.as_deref() != now.as_ref() {
            self.distrust(&provider);
        }
        let Some(now) = now else {
            tracing::warn!(%table, "a declaration is not used, since its table has no version");
            return false;
        };
        self.tables.declare(table, |known| known.version = Some(Arc::new(now)));
        true
    }

    /// Checks every watched table that a plan over `read` could rely on. Says whether any changed.
    pub(crate) async fn catch_up(&self, read: Vec<TableName>, session: &dyn Session) -> bool {
        let mut any_changed = false;
        for table in self.tables.with_index_copies(self.views.tables_around(read)) {
            if let Some((provider, Some(earlier))) = self.tables.last_seen(&table)
                && self.version(provider.as_ref(), session).await.as_ref() != Some(&*earlier)
            {
                self.distrust(&provider);
                any_changed = true;
            }
        }
        any_changed
    }

    /// Stops trusting whatever was derived from a table's rows.
    pub(crate) fn distrust(&self, provider: &Arc<dyn TableProvider>) {
        // The views go first, since a table that is no longer watched is no longer checked.
        if let Ok(table) = self.tables.table_of(provider) {
            self.views.note_write(&table.name);
        }
        self.tables.note_write(provider);
    }

    async fn version(&self, table: &dyn TableProvider, session: &dyn Session) -> Option<Version> {
        Version::of(table, session, self.versions.as_ref()).await.unwrap_or_else(|error| {
            tracing::warn!(%error, "a table gave no version");
            None
        })
    }
}
