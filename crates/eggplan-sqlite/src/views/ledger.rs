//! What the file records about its materialized views.

use std::collections::HashMap;
use std::sync::Arc;

use eggplan::ir::{MaterializedView, MemoryCatalog};
use eggplan::sql::{Dialect, print};
use itertools::Itertools;

use super::schema_changes;
use super::triggers::is_watched;
use crate::Store;
use crate::error::Result;
use crate::schema::{Findings, Kind, Objects};
use crate::text::folded;

/// Version 1 has the same tables. It had no blob guards, and did not count schema changes.
pub(super) const VERSION: i64 = 2;

pub(crate) const LEDGER_TABLES: [&str; 4] =
    ["eggplan_views", "eggplan_sources", "eggplan_unchanged", "eggplan_findings"];

pub(super) const LEDGER_DDL: &str = "
CREATE TABLE eggplan_views (/* made by eggplan refresh */
    name TEXT PRIMARY KEY, version INTEGER NOT NULL,
    dialect TEXT NOT NULL, ddl TEXT NOT NULL, meaning TEXT NOT NULL);
CREATE TABLE eggplan_sources (/* made by eggplan refresh */
    view TEXT, source TEXT, ddl TEXT NOT NULL, PRIMARY KEY (view, source)) WITHOUT ROWID;
CREATE TABLE eggplan_unchanged (/* made by eggplan refresh */
    source TEXT, view TEXT, PRIMARY KEY (source, view)) WITHOUT ROWID;
CREATE TABLE eggplan_findings (/* made by eggplan refresh */
    view TEXT NOT NULL, source TEXT NOT NULL, parent TEXT,
    counterexample TEXT NOT NULL, holds INTEGER NOT NULL);";

/// The comment that marks a table as ours. A table that took the name of one lacks it.
pub(super) const MARK: &str = "/* made by eggplan refresh */";

#[derive(Default)]
pub(crate) struct Ledger {
    /// Each after those that it reads.
    views: Vec<Stored>,
    by_name: HashMap<String, usize>,
    pub(super) later_version: Option<i64>,
}

struct Stored {
    name: String,
    dialect: Dialect,
    ddl: String,
    meaning: String,
    /// What has happened since the last refresh, if its rows may no longer be right.
    stale: Option<String>,
    findings: Vec<(String, Option<String>, String, bool)>,
}

/// A view's definition with every name resolved, so that it changes with a plain view under it.
pub(super) fn meaning(view: &MaterializedView) -> Result<String> {
    let names = view.table.columns.iter().map(|column| &column.name).join(", ");
    Ok(format!("{names}\n{}", print(&view.query, Dialect::Sqlite)?))
}

pub(super) fn is_ours(objects: &Objects, table: &str) -> bool {
    objects.get(Kind::Table, table).is_some_and(|table| table.sql.contains(MARK))
}

impl Ledger {
    pub(crate) fn read(store: Store<'_>, objects: &Objects) -> Result<Self> {
        let db = store.connection;
        if !is_ours(objects, "eggplan_views") {
            return Ok(Self::default());
        }
        let latest =
            db.query_one("SELECT max(version) FROM eggplan_views", [], |row| row.get(0))?;
        let later_version = Option::filter(latest, |version| *version > VERSION);
        if later_version.is_some() || !LEDGER_TABLES.iter().all(|table| is_ours(objects, table)) {
            return Ok(Self { later_version, ..Self::default() });
        }
        let mut ledger = Self::default();
        let mut views = db.prepare(
            "SELECT name, version, dialect, ddl, meaning FROM eggplan_views ORDER BY rowid",
        )?;
        for row in views.query_map([], |row| row.try_into())? {
            let (name, version, dialect, ddl, meaning): (String, i64, String, _, _) = row?;
            let known = [Dialect::Postgres, Dialect::DuckDb].into_iter();
            let dialect = { known }.find(|d| d.to_string() == dialect).unwrap_or(Dialect::Sqlite);
            ledger.by_name.insert(folded(&name), ledger.views.len());
            let stale = (version < VERSION).then(|| "an earlier eggplan stored it".into());
            ledger.views.push(Stored { name, dialect, ddl, meaning, stale, findings: Vec::new() });
        }
        ledger.read_sources(store, objects)?;
        let mut findings =
            db.prepare("SELECT view, source, parent, counterexample, holds FROM eggplan_findings")?;
        for row in findings.query_map([], |row| row.try_into())? {
            let (view, source, parent, test, holds): (String, _, _, _, _) = row?;
            if let Some(view) = ledger.get_mut(&view) {
                view.findings.push((source, parent, test, holds));
            }
        }
        Ok(ledger)
    }

    fn read_sources(&mut self, store: Store<'_>, objects: &Objects) -> Result<()> {
        let mut sources = store.connection.prepare(
            "SELECT s.view, s.source, s.ddl, u.view IS NOT NULL FROM eggplan_sources AS s \
             LEFT JOIN eggplan_unchanged AS u USING (source, view) ORDER BY s.source = ?",
        )?;
        let changes = schema_changes::Counts::read(store)?;
        for row in sources.query_map([schema_changes::SOURCE], |row| row.try_into())? {
            let (view, source, ddl, is_unwritten): (String, String, String, bool) = row?;
            let is_unaltered = objects.get(Kind::Table, &source).is_some_and(|now| now.sql == ddl);
            let cause = match &*source {
                schema_changes::SOURCE if changes.are_harmless_since(&ddl) => continue,
                schema_changes::SOURCE => "changes of the schema may have replaced rows".into(),
                _ if is_unwritten && is_unaltered && is_watched(objects, &source) => continue,
                _ => format!("{source} has changed"),
            };
            if let Some(view) = self.get_mut(&view) {
                view.stale.get_or_insert(cause);
            }
        }
        Ok(())
    }

    fn get_mut(&mut self, name: &str) -> Option<&mut Stored> {
        self.views.get_mut(*self.by_name.get(&folded(name))?)
    }

    /// Each view's name, and the statement that declares it.
    pub(crate) fn definitions(&self) -> impl Iterator<Item = (&str, Dialect, &str)> {
        self.views.iter().map(|view| (&*view.name, view.dialect, &*view.ddl))
    }

    /// Adds what the last refresh found in the tables that have not changed since.
    pub(crate) fn recall(&self, findings: &mut Findings) {
        let fresh = self.views.iter().filter(|view| view.stale.is_none());
        for (table, parent, test, holds) in fresh.flat_map(|view| &view.findings) {
            findings.note(table, parent.as_deref(), test, *holds);
        }
    }

    pub(crate) fn disable_stale(
        &self,
        catalog: &mut MemoryCatalog,
        objects: &Objects,
        trusted: bool,
    ) {
        for view in super::in_order(catalog) {
            let over_stale = view.query.tables().into_iter().find_map(|table| {
                catalog.materialized_view(&table.name)?.disabled.as_ref()?;
                Some(format!("it reads {}, which cannot be used", table.name))
            });
            if let Some(reason) = self.objection(&view, objects, trusted).or(over_stale) {
                let mut view = Arc::unwrap_or_clone(view);
                view.disabled.get_or_insert(reason);
                catalog.add_materialized_view(view);
            }
        }
    }

    fn objection(
        &self,
        view: &MaterializedView,
        objects: &Objects,
        trusted: bool,
    ) -> Option<String> {
        let stale = |cause: &str| Some(format!("it is stale, as {cause}; refresh it"));
        let Some(table) = objects.table(&view.table.name) else {
            return Some("it has not been stored; refresh it".into());
        };
        if !table.sql.contains(MARK) {
            let reason = "eggplan did not fill its table, and the schema is not to be trusted";
            return (!trusted).then(|| reason.into());
        }
        if let Some(version) = self.later_version {
            return Some(format!("it is stored in version {version}, which needs a later eggplan"));
        }
        match self.by_name.get(&folded(&table.name)).and_then(|&at| self.views.get(at)) {
            None => stale("its last refresh is not on record"),
            Some(Stored { stale: Some(cause), .. }) => stale(cause),
            Some(stored) if meaning(view).is_ok_and(|now| now == stored.meaning) => None,
            Some(_) => stale("its definition has changed"),
        }
    }
}
