//! The changes of tables since the last refresh, as temporary tables that plans can read.

use std::collections::BTreeMap;
use std::sync::Arc;

use eggplan::ir::{Column, DataType, MaterializedView, Table, TableChanges};
use itertools::Itertools;
use rusqlite::ErrorCode;

use super::ledger::Ledger;
use super::record::{Record, WEIGHT};
use super::{key, overflow};
use crate::error::{Error, Result, is_fatal};
use crate::schema::{Findings, Reference, references, type_tests};
use crate::text::{folded, quoted};
use crate::{Settings, Store};

pub(super) const PREFIX: &str = "eggplan_changes_";

/// The tables whose changes have been read. An error says why no view can take them.
#[derive(Debug, Default)]
pub(crate) struct Changes {
    tables: BTreeMap<String, Result<Counts, String>>,
    /// Each table with the [`overflow`] conditions that its changes meet.
    huge: BTreeMap<String, Vec<String>>,
}

/// The rows of a table of changes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Counts {
    pub(super) inserted: usize,
    pub(super) deleted: usize,
}

pub(super) fn name(table: &str) -> String {
    format!("{PREFIX}{table}")
}

/// The table whose changes are in `changes`, if that is a table of changes.
pub(super) fn changed_table(changes: &Table) -> Option<&str> {
    changes.name.name.strip_prefix(PREFIX)
}

/// The columns of `table` with a weight, and none of its constraints.
pub(super) fn table(table: &Table) -> Arc<Table> {
    let columns =
        table.columns.iter().cloned().chain([Column::new(WEIGHT, DataType::Int64).not_null()]);
    Arc::new(Table::new(&*name(&key(&table.name)), columns))
}

/// Creates an empty table for the changes of `table`, and gives its name in SQL.
pub(super) fn create(store: Store<'_>, table: &str, definitions: &str) -> Result<String> {
    let changes = format!("temp.{}", quoted(&name(table)));
    store.connection.execute_batch(&format!(
        "DROP TABLE IF EXISTS {changes}; CREATE TABLE {changes} ({definitions}, {WEIGHT} INT)"
    ))?;
    Ok(changes)
}

pub(super) fn discard(store: Store<'_>, table: &str) -> Result<()> {
    let changes = quoted(&name(table));
    Ok(store.connection.execute_batch(&format!("DROP TABLE IF EXISTS temp.{changes}"))?)
}

impl Changes {
    pub(super) fn get(&self, table: &str) -> Option<&Result<Counts, String>> {
        self.tables.get(table)
    }

    pub(super) fn set(&mut self, table: String, changes: Result<Counts, String>) {
        self.tables.insert(table, changes);
    }

    /// A table's changes as a plan reads them, if it has any.
    pub(super) fn of(&self, changed: &Table) -> Result<Option<TableChanges>, String> {
        let (name, rows) = (changed.name.clone(), || table(changed));
        Ok(match self.tables.get(&key(&name)).cloned().transpose()?.unwrap_or_default() {
            Counts { inserted: 0, deleted: 0 } => None,
            Counts { deleted: 0, .. } => Some(TableChanges::inserted(name, rows())),
            _ => Some(TableChanges::weighted(name, rows())),
        })
    }

    /// Whether adding the changes to a view's sums might overflow.
    pub(super) fn may_overflow(&self, store: Store<'_>, view: &MaterializedView) -> Result<bool> {
        let has_huge_terms = overflow::terms(view).iter().any(|(table, columns)| {
            let huge = self.huge.get(table).map_or(&[][..], Vec::as_slice);
            columns.iter().any(|column| huge.contains(&overflow::is_huge(column)))
        });
        Ok(has_huge_terms
            || overflow::huge_sums(view).map_or(Ok(false), |it| store.has_rows(&it))?)
    }

    /// Whether some table has changes that have not been read.
    pub(crate) fn are_due(&self, ledger: &Ledger) -> bool {
        ledger.written().any(|(table, _)| !self.tables.contains_key(table))
    }

    /// Whether the temporary tables are still there. A rollback takes them along.
    pub(crate) fn are_kept(&self, store: Store<'_>) -> Result<bool> {
        let mut kept = self.tables.iter().filter(|(_, changes)| changes.is_ok());
        let exists = |table: &str| store.connection.table_exists(Some("temp"), &*name(table));
        Ok(kept.try_fold(true, |all, (table, _)| exists(table).map(|it| all && it))?)
    }

    pub(crate) fn discard(&mut self, store: Store<'_>) -> Result<()> {
        std::mem::take(&mut self.tables).keys().try_for_each(|table| discard(store, table))
    }

    /// Reads the changes of the tables that are `wanted`, and says whether any were yet to be read.
    ///
    /// What the last refresh found in such a table is checked in the changed rows alone.
    pub(crate) fn read(
        &mut self,
        store: Store<'_>,
        ledger: &Ledger,
        wanted: impl Fn(&str) -> bool,
        findings: &mut Findings,
        settings: Settings,
    ) -> Result<bool> {
        let mut due = ledger.written().filter(|(table, _)| wanted(table)).collect_vec();
        due.retain(|(table, _)| !self.tables.contains_key(*table));
        for &(table, record) in &due {
            let mut changes = match copy(store, table, record) {
                Err(Error::Sqlite(e)) if e.sqlite_error_code() == Some(ErrorCode::ReadOnly) => {
                    Err(format!("{table} has changed, and no temporary table can hold its changes"))
                }
                Err(Error::Sqlite(error)) if !is_fatal(&error) => {
                    Err(format!("the changes of {table} cannot be read ({error})"))
                }
                copied => copied?,
            };
            if changes.is_ok()
                && let Some(column) = retyped(store, table, &ledger.findings, findings, settings)?
            {
                changes = Err(format!("{table}.{column} holds other types of value than it did"));
            }
            if changes.is_ok() {
                let tests = record.column_names().map(|it| overflow::is_huge(&it)).collect_vec();
                self.huge.insert(table.into(), Findings::failed(store, &name(table), &tests)?);
            }
            self.tables.insert(table.into(), changes);
        }
        if !due.is_empty() {
            self.follow_foreign_keys(store, ledger, findings)?;
        }
        Ok(!due.is_empty())
    }

    /// A foreign key that was broken is not tried again: it only goes unused.
    fn follow_foreign_keys(
        &self,
        store: Store<'_>,
        ledger: &Ledger,
        findings: &mut Findings,
    ) -> Result<()> {
        let counts = |table: &str| match self.tables.get(table) {
            Some(changes) => changes.clone().ok(),
            None => (!ledger.is_written(table)).then(Counts::default),
        };
        for child in ledger.findings.tables() {
            for reference in references(store.connection, child)? {
                let (parent, test) = (folded(&reference.parent), reference.counterexample());
                let (None, Some(held), Some(children), Some(parents)) = (
                    findings.holds(child, &test),
                    ledger.findings.holds(child, &test),
                    counts(child),
                    counts(&parent),
                ) else {
                    continue;
                };
                let changes = quoted(&name(child));
                let orphans =
                    format!("SELECT 1 FROM {changes} AS child WHERE {WEIGHT} > 0 AND {test}");
                let is_broken = !held
                    || (children.inserted > 0 && store.has_rows(&orphans)?)
                    || (parents.deleted > 0 && has_lost_parent(store, child, &reference)?);
                findings.note(child, Some(&parent), &test, !is_broken);
            }
        }
        Ok(())
    }
}

fn copy(store: Store<'_>, table: &str, record: &Record) -> Result<Result<Counts, String>> {
    let db = store.connection;
    if record.has_outgrown(db)? {
        return Ok(Err(record.overflow()));
    }
    let changes = create(store, table, &record.definitions(db))?;
    db.execute(&format!("INSERT INTO {changes} {}", record.changes(|_| true)), [])?;
    Ok(Ok(count(store, &changes)?))
}

pub(super) fn count(store: Store<'_>, changes: &str) -> Result<Counts> {
    let sql = format!("SELECT count(*), count(*) FILTER (WHERE {WEIGHT} < 0) FROM {changes}");
    let (all, deleted): (u32, u32) = store.connection.query_one(&sql, [], |row| row.try_into())?;
    Ok(Counts { inserted: (all - deleted) as usize, deleted: deleted as usize })
}

/// Carries the findings about a table's types over its changes, and names a column whose type they
/// alter. The stored rows of a view were computed for the old one.
fn retyped(
    store: Store<'_>,
    table: &str,
    recorded: &Findings,
    findings: &mut Findings,
    settings: Settings,
) -> Result<Option<String>> {
    let (columns, tests): (Vec<_>, Vec<_>) =
        type_tests(store.connection, table, settings.reading)?.into_iter().unzip();
    let (failed, mut retyped) = (Findings::failed(store, &name(table), &tests)?, None);
    for (column, test) in columns.iter().zip(&tests) {
        let held = recorded.holds(table, test);
        let holds = match (held, failed.contains(test)) {
            (_, false) => held,
            (None, true) if settings.trusted => None,
            (None, true) => {
                retyped = Some(column.to_string());
                None
            }
            (Some(true), true) => Some(false),
            // The last value of another type may have gone.
            (Some(false), true) => {
                Some(!store.has_rows(&format!("SELECT 1 FROM {} WHERE {test}", quoted(table)))?)
            }
        };
        if holds != held {
            retyped = Some(column.to_string());
        }
        holds.inspect(|holds| findings.note(table, None, test, *holds));
    }
    Ok(retyped)
}

/// Whether a row of `child` refers to a key that has gone from the parent table.
fn has_lost_parent(store: Store<'_>, child: &str, reference: &Reference) -> Result<bool> {
    let pairs = || reference.pairs.iter().map(|(from, to)| (quoted(from), quoted(to)));
    let gone = format!(
        "SELECT * FROM {} AS gone WHERE {WEIGHT} < 0 AND NOT EXISTS (SELECT 1 FROM {} AS parent WHERE {})",
        quoted(&name(&folded(&reference.parent))),
        quoted(&reference.parent),
        pairs().map(|(_, to)| format!("parent.{to} = gone.{to}")).join(" AND "),
    );
    let on = pairs().map(|(from, to)| format!("gone.{to} = child.{from}")).join(" AND ");
    let orphans = format!("SELECT 1 FROM ({gone}) AS gone JOIN {} AS child ON {on}", quoted(child));
    Ok(store.has_rows(&gone)? && store.has_rows(&orphans)?)
}
