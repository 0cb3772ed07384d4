//! Dropping a materialized view. The caller holds a transaction.

use std::collections::HashSet;

use itertools::Itertools;

use super::additions::{self, Referrers};
use super::ledger::{self, Ledger, is_ours};
use super::{counts_name, refusal, schema_changes, triggers};
use crate::Store;
use crate::error::Result;
use crate::schema::{Kind, Objects};
use crate::text::{folded, quoted};

pub(crate) fn drop_view(store: Store<'_>, ledger: &Ledger, name: &str) -> Result<()> {
    let (db, objects) = (store.connection, Objects::read(store.connection)?);
    ledger.open(store, &objects)?;
    let (before, referrers) = (schema_changes::Counts::read(store)?, Referrers::read(store)?);
    if ledger.get(name).is_none_or(|stored| stored.ddl.is_empty()) {
        return Err(refusal(name, "is not one that eggplan has stored".into()));
    }
    for name in [name, &counts_name(name)] {
        if let Some(table) = objects.get(Kind::Table, name).filter(|_| is_ours(&objects, name)) {
            additions::require_none_lasting(store, &referrers, name, &table.sql)?;
            if let Some(trigger) = additions::of_kind(&objects, Kind::Trigger, name).first() {
                let fault = format!("has the trigger {}; remove that first", quoted(&trigger.name));
                return Err(refusal(name, fault));
            }
            db.execute_batch(&format!("DROP TABLE {}", quoted(name)))?;
        }
        for table in ["eggplan_sources", "eggplan_unchanged", "eggplan_findings"] {
            db.execute(&format!("DELETE FROM {table} WHERE view = ?"), [folded(name)])?;
        }
        db.execute("DELETE FROM eggplan_views WHERE name = ? COLLATE NOCASE", [name])?;
    }
    let mut sources = db.prepare("SELECT DISTINCT source FROM eggplan_sources")?;
    let needed: HashSet<String> = sources.query_map([], |row| row.get(0))?.try_collect()?;
    triggers::drop_watchers(store, &Objects::read(db)?, |_, table| needed.contains(table))?;
    schema_changes::excuse_since(store, before)?;
    if !store.has_rows("SELECT 1 FROM eggplan_views")? {
        ledger::drop_tables(store, &Objects::read(db)?)?;
    }
    Ok(())
}
