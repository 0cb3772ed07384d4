//! What the file records about its materialized views.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use eggplan::ir::{MaterializedView, MemoryCatalog, TableChanges};
use eggplan::sql::{Dialect, print};
use itertools::Itertools;

use super::record::Record;
use super::triggers::Watch;
use super::{Changes, counts_name, counts_of, key, schema_changes, storage};
use crate::Store;
use crate::error::{Error, Result};
use crate::functions::md5;
use crate::schema::{Findings, Kind, Objects};
use crate::text::folded;

/// Earlier versions only noticed writes, and lack the [`LATER_COLUMNS`].
pub(super) const VERSION: i64 = 3;

pub(super) const TABLES: [&str; 4] =
    ["eggplan_views", "eggplan_sources", "eggplan_unchanged", "eggplan_findings"];

const DDL: &str = "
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

const LATER_COLUMNS: &str = "
ALTER TABLE eggplan_views ADD row_count INTEGER;
ALTER TABLE eggplan_views ADD seal TEXT;
ALTER TABLE eggplan_views ADD schema_version INTEGER;";

/// The comment that marks a table as ours. A table that took the name of one lacks it.
pub(super) const MARK: &str = "/* made by eggplan refresh */";

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    /// Each after those that it reads.
    views: Vec<Stored>,
    by_name: HashMap<String, usize>,
    watches: BTreeMap<String, Watch>,
    /// The tables whose records hold changes that some view can take.
    written: BTreeSet<String>,
    /// What the last refresh found, in the tables under the views that are not stale.
    pub(super) findings: Findings,
    later_version: Option<i64>,
}

#[derive(Debug)]
pub(super) struct Stored {
    pub(super) name: String,
    pub(super) dialect: Dialect,
    /// Empty for the counts of another view.
    pub(super) ddl: String,
    pub(super) meaning: String,
    pub(super) rows: usize,
    /// What has happened since the last refresh, if recorded changes cannot make its rows right.
    stale: Option<String>,
    sources: Vec<String>,
}

/// A view's definition with every name resolved, so that it changes with a plain view under it.
pub(super) fn meaning(view: &MaterializedView) -> Result<String> {
    let names = view.table.columns.iter().map(|column| &column.name).join(", ");
    Ok(format!("{names}\n{}", print(&view.query, Dialect::Sqlite)?))
}

/// The findings that hold while the view's tables are unchanged, each after its table.
pub(super) fn findings_under<'a>(
    view: &MaterializedView,
    findings: &'a Findings,
) -> Vec<(String, Option<&'a str>, &'a str, bool)> {
    let tables = BTreeSet::from_iter(view.query.tables().iter().map(|table| key(&table.name)));
    let all = tables.iter().flat_map(|table| {
        findings.about(table).map(|(parent, test, holds)| (table.clone(), parent, test, holds))
    });
    all.filter(|(_, parent, ..)| parent.is_none_or(|it| tables.contains(it))).collect()
}

/// A digest of all that a plan over the view takes for granted, apart from the rows.
pub(super) fn seal(
    view: &MaterializedView,
    objects: &Objects,
    findings: &Findings,
) -> Result<String> {
    let tables = view.query.tables().into_iter().filter_map(|table| objects.table(&table.name));
    let ddl = tables.map(|table| &*table.sql).filter(|sql| !sql.contains(MARK)).join("\n");
    let failed = findings_under(view, findings).into_iter().filter(|(.., holds)| !holds);
    let failed = failed.map(|(table, _, test, _)| format!("{table} {test}")).join("\n");
    Ok(md5(&format!("{}\n{ddl}\n{failed}", meaning(view)?)))
}

pub(super) fn is_ours(objects: &Objects, table: &str) -> bool {
    objects.get(Kind::Table, table).is_some_and(|table| table.sql.contains(MARK))
}

pub(super) fn drop_tables(store: Store<'_>, objects: &Objects) -> Result<()> {
    let ours = TABLES.iter().filter(|table| is_ours(objects, table));
    Ok(store.connection.execute_batch(&ours.map(|it| format!("DROP TABLE {it};")).join(""))?)
}

/// Leaves no view known to be right, so that the next refresh rebuilds them all.
pub(crate) fn forget_freshness(store: Store<'_>) -> Result<()> {
    if is_ours(&Objects::read(store.connection)?, "eggplan_unchanged") {
        store.connection.execute("DELETE FROM eggplan_unchanged", [])?;
    }
    Ok(())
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
        if later_version.is_some() || !TABLES.iter().all(|table| is_ours(objects, table)) {
            return Ok(Self { later_version, ..Self::default() });
        }
        let mut ledger = Self::default();
        let rows = if latest == Some(VERSION) { "ifnull(row_count, 0)" } else { "0" };
        let mut views = db.prepare(&format!(
            "SELECT name, version, dialect, ddl, meaning, {rows} FROM eggplan_views ORDER BY rowid"
        ))?;
        for row in views.query_map([], |row| row.try_into())? {
            let (name, version, dialect, ddl, meaning, rows): (String, i64, String, _, _, i64) =
                row?;
            let known = [Dialect::Postgres, Dialect::DuckDb].into_iter();
            let dialect = { known }.find(|d| d.to_string() == dialect).unwrap_or(Dialect::Sqlite);
            ledger.by_name.insert(folded(&name), ledger.views.len());
            let stale = (version < VERSION).then(|| "an earlier eggplan stored it".into());
            let (rows, sources) = (rows.try_into().unwrap_or(0), Vec::new());
            ledger.views.push(Stored { name, dialect, ddl, meaning, rows, stale, sources });
        }
        ledger.read_sources(store, objects)?;
        let mut findings =
            db.prepare("SELECT view, source, parent, counterexample, holds FROM eggplan_findings")?;
        for row in findings.query_map([], |row| row.try_into())? {
            let (view, source, parent, test, holds): (String, String, Option<String>, String, _) =
                row?;
            if ledger.get(&view).is_some_and(|view| view.stale.is_none()) {
                ledger.findings.note(&source, parent.as_deref(), &test, holds);
            }
        }
        Ok(ledger)
    }

    fn read_sources(&mut self, store: Store<'_>, objects: &Objects) -> Result<()> {
        let mut sources = store.connection.prepare(
            "SELECT s.view, s.source, s.ddl, u.view IS NULL FROM eggplan_sources AS s \
             LEFT JOIN eggplan_unchanged AS u USING (source, view) ORDER BY s.source = ?",
        )?;
        let sources: Vec<(String, String, String, bool)> =
            sources.query_map([schema_changes::SOURCE], |row| row.try_into())?.try_collect()?;
        let counts = schema_changes::Counts::read(store)?;
        let mut recorded = sources.iter().filter(|row| row.1 == schema_changes::SOURCE);
        let may_be_vacuumed = recorded.any(|row| counts.harmless_since(&row.2) == Some(1));
        let mut pending = Vec::new();
        for (view, source, ddl, is_written) in sources {
            let Some(&at) = self.by_name.get(&view) else { continue };
            if source == schema_changes::SOURCE {
                if counts.harmless_since(&ddl).is_none() {
                    let cause = "changes of the schema may have replaced rows";
                    self.views[at].stale.get_or_insert(cause.into());
                }
                continue;
            }
            if !self.watches.contains_key(&source) {
                let mut watch = Watch::of(store, objects, &source)?;
                if let Watch::Recorded(record, state) = &mut watch
                    && may_be_vacuumed
                    && record.may_be_renumbered()
                {
                    state.fault = Some(format!("{source} has changed, and may have new rowids"));
                }
                self.watches.insert(source.clone(), watch);
            }
            let is_unaltered = objects.get(Kind::Table, &source).is_some_and(|now| now.sql == ddl);
            let cause = match &self.watches[&source] {
                Watch::Noticed | Watch::Recorded(..) if is_unaltered && !is_written => None,
                Watch::Recorded(_, state) if is_unaltered => {
                    pending.push((at, source.clone()));
                    state.fault.clone()
                }
                _ if source == view => Some("its own table has changed".into()),
                _ => Some(format!("{source} has changed")),
            };
            let view = &mut self.views[at];
            view.stale = view.stale.take().or(cause);
            view.sources.push(source);
        }
        pending.retain(|(at, _)| self.views[*at].stale.is_none());
        self.written = pending.into_iter().map(|(_, source)| source).collect();
        Ok(())
    }

    /// Makes the tables of this version, or brings them up to it, before a write.
    pub(super) fn open(&self, store: Store<'_>, objects: &Objects) -> Result<()> {
        let db = store.connection;
        if let Some(version) = self.later_version {
            return Err(Error::Version(version));
        }
        if !TABLES.iter().all(|table| is_ours(objects, table)) {
            drop_tables(store, objects)?;
            db.execute_batch(DDL)?;
        }
        if !db.column_exists(Some("main"), "eggplan_views", "seal")? {
            db.execute_batch(LATER_COLUMNS)?;
        }
        Ok(())
    }

    pub(super) fn get(&self, name: &str) -> Option<&Stored> {
        self.views.get(*self.by_name.get(&folded(name))?)
    }

    /// Whether the view's rows were right at the last refresh, and all changes since are recorded.
    pub(super) fn vouches_for(&self, view: &MaterializedView) -> bool {
        self.get(&view.table.name.name).is_some_and(|stored| stored.stale.is_none())
    }

    /// Each view's name, and the statement that declares it.
    pub(crate) fn definitions(&self) -> impl Iterator<Item = (&str, Dialect, &str)> {
        let declared = self.views.iter().filter(|view| !view.ddl.is_empty());
        declared.map(|view| (&*view.name, view.dialect, &*view.ddl))
    }

    /// A table's record, if it misses no write, and the table's rows when it began.
    pub(super) fn record(&self, table: &str) -> Option<(&Record, i64)> {
        match self.watches.get(table)? {
            Watch::Recorded(record, state) if state.fault.is_none() => Some((record, state.rows)),
            _ => None,
        }
    }

    pub(super) fn is_written(&self, table: &str) -> bool {
        self.written.contains(table)
    }

    pub(super) fn written(&self) -> impl Iterator<Item = (&str, &Record)> {
        self.written.iter().filter_map(|table| Some((&**table, self.record(table)?.0)))
    }

    /// The number of rows, in each table for which that follows from its record.
    pub(super) fn sizes(&self, changes: &Changes) -> HashMap<String, i64> {
        let sound = self.views.iter().filter(|view| view.stale.is_none());
        let sizes = sound.flat_map(|view| &view.sources).unique().filter_map(|table| {
            let counts = changes.get(table).cloned().transpose().ok()?.unwrap_or_default();
            let growth = counts.inserted as i64 - counts.deleted as i64;
            Some((table.clone(), self.record(table)?.1.saturating_add(growth)))
        });
        sizes.collect()
    }

    /// Adds what the last refresh found in the tables that have not changed since.
    pub(crate) fn recall(&self, findings: &mut Findings) {
        findings.adopt(&self.findings, |table| !self.is_written(table));
    }

    /// The changes that a view's rows lack, or else why it must be computed anew.
    pub(super) fn pending(
        &self,
        view: &MaterializedView,
        changes: &Changes,
    ) -> Result<Vec<TableChanges>, String> {
        let stored = self.get(&view.table.name.name).ok_or("its last refresh is not on record")?;
        stored.stale.clone().map_or(Ok(()), Err)?;
        let mut pending = Vec::new();
        for table in view.query.tables() {
            let name = key(&table.name);
            if self.is_written(&name) && changes.get(&name).is_none() {
                return Err(format!("{name} has changed"));
            }
            pending.extend(changes.of(&table)?);
        }
        match meaning(view).is_ok_and(|now| now == stored.meaning) {
            true => Ok(pending),
            false => Err("its definition has changed".into()),
        }
    }

    /// Tells the catalog which changes each view lacks, and which views cannot be used.
    pub(crate) fn describe_views(
        &self,
        store: Store<'_>,
        catalog: &mut MemoryCatalog,
        objects: &Objects,
        changes: &Changes,
        trusted: bool,
    ) -> Result<()> {
        let mut behind = BTreeSet::new();
        for view in super::in_order(catalog) {
            let mut view = Arc::unwrap_or_clone(view);
            let tables = view.query.tables();
            let over_stale = tables.iter().find_map(|table| {
                catalog.materialized_view(&table.name)?.disabled.as_ref()?;
                Some(format!("it reads {}, which cannot be used", table.name))
            });
            match (self.standing(&view, objects, changes, trusted), over_stale) {
                (Err(reason), _) | (_, Some(reason)) => drop(view.disabled.get_or_insert(reason)),
                (Ok(pending), None) => view.changes = pending,
            }
            if objects.get(Kind::Index, &storage::lookup_name(&view)).is_some() {
                view = storage::with_lookup_index(view);
            }
            if !view.changes.is_empty() || tables.iter().any(|it| behind.contains(&it.name)) {
                behind.insert(view.table.name.clone());
                if let Some(counts) = self.counts(&view)
                    && !changes.may_overflow(store, &counts)?
                {
                    catalog.add_materialized_view(counts);
                }
                if view.disabled.is_none() && changes.may_overflow(store, &view)? {
                    view.disabled =
                        Some("its sums may overflow with its changes; refresh it".into());
                }
            }
            catalog.add_materialized_view(view);
        }
        Ok(())
    }

    /// A usable view's counts, if they are stored and lack the same changes.
    pub(super) fn counts(&self, view: &MaterializedView) -> Option<MaterializedView> {
        let stored = self.get(&counts_name(&view.table.name.name));
        let stored = stored.filter(|it| it.stale.is_none() && view.disabled.is_none())?;
        let counts = counts_of(view)?.with_changes(view.changes.clone());
        meaning(&counts).is_ok_and(|now| now == stored.meaning).then_some(counts)
    }

    /// The changes that a view lacks, or else why it cannot answer.
    fn standing(
        &self,
        view: &MaterializedView,
        objects: &Objects,
        changes: &Changes,
        trusted: bool,
    ) -> Result<Vec<TableChanges>, String> {
        let table = objects.table(&view.table.name).ok_or("it has not been stored; refresh it")?;
        if !table.sql.contains(MARK) {
            let reason = "eggplan did not fill its table, and the schema is not to be trusted";
            return if trusted { Ok(Vec::new()) } else { Err(reason.into()) };
        }
        if let Some(version) = self.later_version {
            return Err(format!("it is stored in version {version}, which needs a later eggplan"));
        }
        self.pending(view, changes).map_err(|cause| format!("it is stale, as {cause}; refresh it"))
    }
}
