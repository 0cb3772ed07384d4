//! Notices that a table has changed, whoever wrote. That ends the use of its order and index copies,
//! and of its views unless rows were only appended.

use std::sync::Arc;

use datafusion::catalog::{Session, TableProvider};
use eggplan::ir::TableName;

use crate::catalog::Version;
use crate::planner::Planner;

impl Planner {
    /// Starts watching a table's rows for a new declaration. Gives their version, if they can have one.
    pub(crate) async fn watch(
        &self,
        table: &TableName,
        session: &dyn Session,
    ) -> Option<Arc<Version>> {
        let (provider, earlier) = self.tables.last_seen(table)?;
        let now = self.version(provider.as_ref(), session).await;
        self.note_version((table, &provider), earlier, now.as_ref());
        match &now {
            Some(_) => self.tables.declare(table, |known| known.version.clone_from(&now)),
            None => {
                tracing::warn!(%table, "a declaration is not used, since its table has no version")
            }
        }
        now
    }

    /// Checks every watched table that a plan over `read` could rely on. Says whether any changed.
    pub(crate) async fn catch_up(&self, read: Vec<TableName>, session: &dyn Session) -> bool {
        let mut any_changed = false;
        for table in self.tables.with_index_copies(self.views.tables_around(read)) {
            if let Some((provider, earlier)) = self.tables.last_seen(&table)
                && (earlier.is_some() || self.views.watches(&table))
            {
                let now = self.version(provider.as_ref(), session).await;
                any_changed |= self.note_version((&table, &provider), earlier, now.as_ref());
            }
        }
        any_changed
    }

    /// Says whether the table has changed. `earlier` is the version of its order and index copies.
    fn note_version(
        &self,
        table: (&TableName, &Arc<dyn TableProvider>),
        earlier: Option<Arc<Version>>,
        now: Option<&Arc<Version>>,
    ) -> bool {
        let is_news = self.views.note_version(table, now);
        let has_changed = earlier.map_or(is_news, |earlier| Some(&earlier) != now);
        if has_changed {
            self.tables.note_write(table.1);
        }
        has_changed
    }

    /// Stops trusting what was derived from a table that a statement writes, or only `appends` to.
    pub(crate) fn distrust(&self, provider: &Arc<dyn TableProvider>, appends: bool) {
        if let Ok(table) = self.tables.table_of(provider) {
            self.views.note_write(&table.name, appends);
        }
        self.tables.note_write(provider);
    }

    async fn version(
        &self,
        table: &dyn TableProvider,
        session: &dyn Session,
    ) -> Option<Arc<Version>> {
        let version = Version::of(table, session, self.versions.as_ref()).await;
        version
            .inspect_err(|error| tracing::warn!(%error, "a table gave no version"))
            .ok()?
            .map(Arc::new)
    }
}
