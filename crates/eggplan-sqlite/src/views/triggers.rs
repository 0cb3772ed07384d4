//! The triggers that notice a write.

use super::{WATCH_PREFIX, is_watcher};
use crate::Store;
use crate::error::Result;
use crate::schema::{Kind, Objects};
use crate::text::{folded, quoted, string};

/// The name and DDL of each trigger on `table`.
///
/// They fire before the write, since another trigger can keep those after it from firing.
fn triggers(table: &str) -> [(String, String); 3] {
    let table = folded(table);
    ["insert", "update", "delete"].map(|event| {
        let name = format!("{WATCH_PREFIX}{event}_{table}");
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

/// Drops the triggers and guards on tables that no view depends on.
pub(super) fn drop_unneeded(store: Store<'_>) -> Result<()> {
    let objects = Objects::read(store.connection)?;
    let mut needed = store.connection.prepare("SELECT 1 FROM eggplan_sources WHERE source = ?")?;
    for (kind, word) in [(Kind::Trigger, "TRIGGER"), (Kind::Index, "INDEX")] {
        for object in objects.of_kind(kind).filter(|object| is_watcher(&object.name)) {
            if !needed.exists([folded(&object.table)])? {
                store.connection.execute_batch(&format!("DROP {word} {}", quoted(&object.name)))?;
            }
        }
    }
    Ok(())
}
