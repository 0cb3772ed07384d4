//! The triggers that notice a write.

use crate::Store;
use crate::error::Result;
use crate::schema::{Kind, Objects};
use crate::text::{folded, quoted, string};

const PREFIX: &str = "eggplan_watch_";

/// The name and DDL of each trigger on `table`.
///
/// They fire before the write, since another trigger can keep those after it from firing.
fn triggers(table: &str) -> [(String, String); 3] {
    let table = folded(table);
    ["insert", "update", "delete"].map(|event| {
        let name = format!("{PREFIX}{event}_{table}");
        let ddl = format!(
            "CREATE TRIGGER {} BEFORE {event} ON {} \
             BEGIN DELETE FROM eggplan_unchanged WHERE source = {}; END",
            quoted(&name),
            quoted(&table),
            string(&table),
        );
        (name, ddl)
    })
}

/// Dropping a table drops its triggers, and renaming it rewrites them.
pub(super) fn is_watched(objects: &Objects, table: &str) -> bool {
    let exists = |(name, ddl): &(String, String)| {
        objects.get(Kind::Trigger, name).is_some_and(|trigger| trigger.sql == *ddl)
    };
    triggers(table).iter().all(exists)
}

/// Starts watching a table. Whatever was known of it before is forgotten.
pub(super) fn watch(store: Store<'_>, table: &str) -> Result<()> {
    for (name, ddl) in triggers(table) {
        store
            .connection
            .execute_batch(&format!("DROP TRIGGER IF EXISTS {}; {ddl}", quoted(&name)))?;
    }
    store.connection.execute("DELETE FROM eggplan_unchanged WHERE source = ?", [folded(table)])?;
    Ok(())
}

/// Drops the triggers on tables that no view depends on.
pub(super) fn drop_unneeded(store: Store<'_>) -> Result<()> {
    let objects = Objects::read(store.connection)?;
    let mut needed = store.connection.prepare("SELECT 1 FROM eggplan_sources WHERE source = ?")?;
    for trigger in objects.of_kind(Kind::Trigger) {
        let is_ours = trigger.name.starts_with(PREFIX) && trigger.sql.contains("eggplan_unchanged");
        if is_ours && !needed.exists([folded(&trigger.table)])? {
            store.connection.execute_batch(&format!("DROP TRIGGER {}", quoted(&trigger.name)))?;
        }
    }
    Ok(())
}
