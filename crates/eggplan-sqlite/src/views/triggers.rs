//! The triggers that notice a write, and whether a table still has them.

use std::collections::{BTreeMap, HashSet};

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_DEFENSIVE;

use super::ledger::is_ours;
use super::record::{self, ROW_HINT, Record, State};
use super::{WATCH_PREFIX, additions, is_bookkeeping, is_watcher, schema_changes};
use crate::Store;
use crate::error::Result;
use crate::schema::{Kind, Object, Objects};
use crate::text::{folded, is_any, quoted, string, tokens};

const MOST_ONE_BY_ONE: usize = 200;

pub(super) struct Trigger {
    name: String,
    ddl: String,
}

impl Trigger {
    /// `role` has no underscore, so that the name tells the table.
    pub(super) fn new(role: &str, table: &str, rest: &str) -> Self {
        let name = format!("{WATCH_PREFIX}{role}_{table}");
        Self { ddl: format!("CREATE TRIGGER {} {rest}", quoted(&name)), name }
    }
}

/// How the writes to a table have been followed since the last refresh.
#[derive(Debug)]
pub(super) enum Watch {
    /// Dropping a table drops its triggers, and renaming it rewrites them.
    Lost,
    /// Only whether there were any.
    Noticed,
    Recorded(Record, State),
}

/// The triggers for a table that has no record.
///
/// They fire before the write, since another trigger can keep those after it from firing.
fn noticing(table: &str) -> Vec<Trigger> {
    let (name, source) = (quoted(table), string(table));
    let body = format!("BEGIN DELETE FROM eggplan_unchanged WHERE source = {source}; END");
    let on = |event| Trigger::new(event, table, &format!("BEFORE {event} ON {name} {body}"));
    ["insert", "update", "delete"].map(on).into()
}

fn exist(triggers: &[Trigger], objects: &Objects) -> bool {
    triggers.iter().all(|it| objects.get(Kind::Trigger, &it.name).is_some_and(|t| t.sql == it.ddl))
}

pub(super) fn has_record(objects: &Objects, table: &str) -> bool {
    record::table_names(table).iter().all(|name| is_ours(objects, name))
}

impl Watch {
    pub(super) fn of(store: Store<'_>, objects: &Objects, table: &str) -> Result<Self> {
        // Only eggplan writes to its own tables.
        let is_private = objects.get(Kind::Table, table).is_some_and(is_bookkeeping);
        if is_private || exist(&noticing(table), objects) {
            return Ok(Self::Noticed);
        }
        if objects.get(Kind::Table, table).is_some()
            && has_record(objects, table)
            && let Some(record) = Record::of(store.connection, table)?
            && exist(&record.noticing_triggers(), objects)
            && let Some(mut state) = record.state(store.connection)?
        {
            if !is_current(&record, objects, table) {
                state.fault = Some(format!("{table} has changed, as have its indexes or triggers"));
            }
            return Ok(Self::Recorded(record, state));
        }
        Ok(Self::Lost)
    }
}

/// Whether the triggers are those that the table's unique indexes call for, and are the first to fire
/// after an insert. SQLite fires the newest first.
fn is_current(record: &Record, objects: &Objects, table: &str) -> bool {
    let (replacing, ours) = (record.replacing_triggers(objects), objects.on(Kind::Trigger, table));
    let rows = Vec::from_iter(ours.filter(|it| is_watcher(&it.name)).map(|it| it.row));
    let is_sooner = |trigger: &&Object| {
        let is_after_insert = |it: &[_]| is_any(&it[0], &["AFTER"]) && is_any(&it[1], &["INSERT"]);
        rows.iter().any(|row| *row < trigger.row)
            && tokens(&trigger.sql).windows(2).any(is_after_insert)
    };
    let unhinted = |ddl: &str| {
        String::from_iter(ddl.split(ROW_HINT).map(|it| it.trim_start_matches(char::is_numeric)))
    };
    let is_there = |it: &Trigger| {
        objects.get(Kind::Trigger, &it.name).is_some_and(|t| unhinted(&t.sql) == unhinted(&it.ddl))
    };
    replacing.iter().all(is_there)
        && rows.len() == noticing(table).len() + replacing.len()
        && !additions::of_kind(objects, Kind::Trigger, table).iter().any(is_sooner)
}

/// How a table is to be watched from now on.
pub(super) enum Wanted {
    Noticed,
    /// With its number of rows, if that is known.
    Recorded(Option<i64>),
}

/// Starts watching these tables afresh, and no others.
pub(super) fn watch(store: Store<'_>, tables: &BTreeMap<String, Wanted>) -> Result<()> {
    let (db, objects) = (store.connection, Objects::read(store.connection)?);
    let (mut kept, mut fresh) = (HashSet::new(), Vec::new());
    for (table, wanted) in tables {
        let record = match wanted {
            Wanted::Noticed => None,
            Wanted::Recorded(rows) => Record::of(db, table)?.map(|record| (record, *rows)),
        };
        let watch = Watch::of(store, &objects, table)?;
        // To log a row is to read all of it, which must not make a write fail.
        let is_loggable = record.is_none()
            || matches!(watch, Watch::Recorded(..))
            || store.unreadable_columns(table)?.is_empty();
        match (watch, record.filter(|_| is_loggable)) {
            (Watch::Noticed, None) => {}
            (Watch::Recorded(..), Some((record, rows)))
                if is_current(&record, &objects, table)
                    && exist(&record.replacing_triggers(&objects), &objects)
                    && record.fits(&objects, db) =>
            {
                record.restart(db, rows)?
            }
            (_, record) => {
                fresh.push((table, record));
                continue;
            }
        }
        kept.insert(table);
    }
    let unrecorded = fresh.iter().filter(|(_, record)| record.is_none());
    let unrecorded = Vec::from_iter(unrecorded.map(|(table, _)| table.as_str()));
    drop_watchers(store, &objects, |kind, table| match kind {
        Kind::Index => tables.contains_key(table),
        // SQL that was rewritten earlier may name a record that is no longer kept.
        Kind::Table if unrecorded.contains(&table) => true,
        _ => kept.contains(&table.to_owned()),
    })?;
    for table in unrecorded.iter().filter(|table| has_record(&objects, table)) {
        for name in record::table_names(table) {
            db.execute(&format!("DELETE FROM main.{}", quoted(&name)), [])?;
        }
    }
    for (record, rows) in fresh.into_iter().filter_map(|(_, record)| record) {
        record.create_tables(db)?;
        record.restart(db, rows)?;
        let triggers = [record.noticing_triggers(), record.replacing_triggers(&objects)];
        triggers.iter().flatten().try_for_each(|trigger| db.execute_batch(&trigger.ddl))?;
    }
    notice(store, &unrecorded)
}

/// Creates the triggers for tables that have no record.
///
/// Each `CREATE` takes SQLite a pass over the whole schema, so many are entered there directly, as its
/// manual describes under `ALTER TABLE`. Reading the schema back checks them.
fn notice(store: Store<'_>, tables: &[&str]) -> Result<()> {
    let db = store.connection;
    let mut triggers = tables.iter().flat_map(|it| noticing(it).into_iter().map(move |t| (it, t)));
    if tables.len() <= MOST_ONE_BY_ONE || db.db_config(SQLITE_DBCONFIG_DEFENSIVE)? {
        return Ok(triggers.try_for_each(|(_, trigger)| db.execute_batch(&trigger.ddl))?);
    }
    db.execute_batch("PRAGMA writable_schema = ON")?;
    let entered = triggers.try_for_each(|(table, Trigger { name, ddl })| {
        let insert = "INSERT INTO main.sqlite_schema VALUES ('trigger', ?, ?, 0, ?)";
        db.prepare_cached(insert)?.execute([&*name, table, &ddl]).map(drop)
    });
    db.execute_batch("PRAGMA writable_schema = RESET")?;
    entered?;
    // This makes other connections read the schema anew, and this one after a rollback.
    schema_changes::tick(store)
}

/// Drops the triggers, guards and records of all tables but those that pass `is_kept`.
pub(super) fn drop_watchers(
    store: Store<'_>,
    objects: &Objects,
    is_kept: impl Fn(Kind, &str) -> bool,
) -> Result<()> {
    for (kind, word) in [(Kind::Trigger, "TRIGGER"), (Kind::Index, "INDEX"), (Kind::Table, "TABLE")]
    {
        for object in objects.of_kind(kind).filter(|it| kind != Kind::Table || is_bookkeeping(it)) {
            let named = object.name.strip_prefix(WATCH_PREFIX).and_then(|it| it.split_once('_'));
            let Some((_, table)) = named else { continue };
            // A table that is renamed takes its triggers along.
            let is_in_place = is_watcher(&object.table) || folded(&object.table) == table;
            if !(is_in_place && is_kept(kind, table)) {
                let name = quoted(&object.name);
                store.connection.execute_batch(&format!("DROP {word} main.{name}"))?;
            }
        }
    }
    Ok(())
}
