//! Bringing every materialized view up to date. The caller holds a transaction.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use eggplan::ir::{
    MaterializedView, MemoryCatalog, MemoryStatistics, Table, TableName, TableStatistics,
    Volatility,
};
use eggplan::maintenance::{self, Maintenance};
use eggplan::sql::{Dialect, print};
use eggplan::{Engine, Optimizer, Options};
use itertools::Itertools;
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER;
use rusqlite::params;

use super::additions::Referrers;
use super::changes::{self, Changes, Counts};
use super::ledger::{Ledger, VERSION, findings_under, is_ours, meaning, seal};
use super::storage::{Storage, with_lookup_index};
use super::triggers::{self, Wanted};
use super::{
    blob_guards, counts_name, counts_of, in_order, is_counts, is_reserved, key, refusal,
    schema_changes,
};
use crate::Effort;
use crate::error::{Error, Result, is_fatal};
use crate::schema::{Findings, Objects};
use crate::store::Store;
use crate::text::quoted;

/// A materialized view that is up to date.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Refreshed {
    /// Its name.
    pub view: String,
    /// The rows that it holds.
    pub rows: usize,
    /// How long it took.
    pub time: Duration,
    /// What it took.
    pub action: Action,
}

/// What a refresh did to a view.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Nothing, as its tables hold the rows that they held.
    Unchanged,
    /// The changes of its tables were applied to it. A row that was updated counts in both numbers.
    Maintained {
        /// The rows that it lost.
        deleted: usize,
        /// The rows that it gained.
        inserted: usize,
    },
    /// It was computed anew. The text is a clause that says why.
    Rebuilt(String),
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unchanged => f.write_str("unchanged"),
            Self::Maintained { deleted, inserted } => {
                write!(f, "maintained by deleting {deleted} and inserting {inserted}")
            }
            Self::Rebuilt(reason) => write!(f, "rebuilt because {reason}"),
        }
    }
}

pub(crate) fn refresh(
    store: Store<'_>,
    catalog: &MemoryCatalog,
    ledger: &Ledger,
    changes: &mut Changes,
    findings: &Findings,
    report: &mut dyn FnMut(Refreshed),
) -> Result<()> {
    let mut views = in_order(catalog);
    views.retain(|view| !is_counts(view));
    if views.is_empty() {
        return Ok(());
    }
    let (db, objects) = (store.connection, &Objects::read(store.connection)?);
    ledger.open(store, objects)?;
    let mut run = Run {
        store,
        catalog,
        ledger,
        objects,
        referrers: Referrers::read(store)?,
        read: views.iter().flat_map(|view| view.query.tables()).map(|it| key(&it.name)).collect(),
        sizes: ledger.sizes(changes),
        changes,
        statistics: HashMap::new(),
        stored: Vec::new(),
        watched: BTreeMap::new(),
    };
    // Ours would take the refresh for a write, and the user's are not to fire.
    let had_triggers = db.db_config(SQLITE_DBCONFIG_ENABLE_TRIGGER)?;
    db.set_db_config(SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
    let done = views.iter().try_for_each(|view| {
        let refreshed = run.refresh(view).map_err(|error| match error {
            Error::View { .. } => error,
            other => refusal(&view.table.name, format!("cannot be computed: {other}")),
        });
        refreshed.map(&mut *report)
    });
    let done = done.and_then(|()| run.record(findings));
    db.set_db_config(SQLITE_DBCONFIG_ENABLE_TRIGGER, had_triggers)?;
    done
}

struct Run<'a> {
    store: Store<'a>,
    catalog: &'a MemoryCatalog,
    ledger: &'a Ledger,
    /// As they were before the run.
    objects: &'a Objects,
    referrers: Referrers,
    /// The tables and views that some view reads.
    read: HashSet<String>,
    /// The rows of tables and views, where they are known without counting.
    sizes: HashMap<String, i64>,
    /// It gains those of each view that another reads.
    changes: &'a mut Changes,
    statistics: HashMap<TableName, TableStatistics>,
    /// The views that are done, with their counts.
    stored: Vec<Arc<MaterializedView>>,
    watched: BTreeMap<String, Wanted>,
}

impl Run<'_> {
    fn refresh(&mut self, view: &MaterializedView) -> Result<Refreshed> {
        let (start, name) = (Instant::now(), &view.table.name);
        self.require_watchable(view)?;
        let mut view = view.clone();
        view.query = view.query.rebind(self.catalog).unwrap_or(view.query);
        (view.disabled, view.changes) = (None, Vec::new());
        let is_maintainable = maintenance::check(&view).is_ok();
        if is_maintainable {
            view = with_lookup_index(view);
        }
        let (counts, counting) = self.refresh_counts(&view)?.unzip();
        let action = match (self.update(&view, counts.as_ref())?, counting) {
            (Action::Maintained { .. }, Some(rebuilt @ Action::Rebuilt(_))) => rebuilt,
            (action, _) => action,
        };

        let tables = view.query.tables().into_iter();
        let tables = tables.filter(|table| self.catalog.materialized_view(&table.name).is_none());
        for table in tables.map(|table| key(&table.name)) {
            // A record stays once it is there, since SQL that was rewritten earlier reads it.
            let is_recorded = is_maintainable || triggers::has_record(self.objects, &table);
            let rows = self.sizes.get(&table).copied();
            if is_recorded {
                self.watched.insert(table, Wanted::Recorded(rows));
            } else {
                self.watched.entry(table).or_insert(Wanted::Noticed);
            }
        }
        self.watched.insert(key(name), Wanted::Noticed);
        self.stored.extend(counts.into_iter().chain([view]).map(Arc::new));
        let rows = self.size(name).try_into().unwrap_or(0);
        Ok(Refreshed { view: name.to_string(), rows, time: start.elapsed(), action })
    }

    fn size(&self, view: &TableName) -> i64 {
        self.sizes.get(&key(view)).copied().unwrap_or(0)
    }

    fn require_watchable(&self, view: &MaterializedView) -> Result<()> {
        let name = &view.table.name;
        if name.schema.as_ref().is_some_and(|schema| !schema.eq_ignore_ascii_case("main")) {
            return Err(refusal(name, "is in a schema that the file does not have".into()));
        }
        if is_reserved(&key(name)) {
            return Err(refusal(name, "has a name that eggplan keeps for its own tables".into()));
        }
        for table in view.query.tables() {
            let fault = match self.objects.table(&table.name) {
                _ if self.catalog.materialized_view(&table.name).is_some() => continue,
                None => "is not in the file",
                Some(table) if table.is_virtual() => "is virtual, so changes would go unseen",
                _ => continue,
            };
            return Err(refusal(name, format!("reads the table {}, which {fault}", table.name)));
        }
        Ok(())
    }

    /// Brings the view's counts up to date, if it needs any and can have them: the sum behind an `avg`
    /// can overflow. After that they are tried again only when the view is computed anew.
    fn refresh_counts(
        &mut self,
        view: &MaterializedView,
    ) -> Result<Option<(MaterializedView, Action)>> {
        let name = counts_name(&view.table.name.name);
        let is_due =
            self.ledger.get(&name).is_some() || self.ledger.pending(view, self.changes).is_err();
        if let Some(counts) = counts_of(view).filter(|_| is_due)
            && let Ok(action) = self.attempt(|run| run.update(&counts, None))?
        {
            return Ok(Some((counts, action)));
        }
        // Their table stays, since SQL that was rewritten earlier may name it.
        if is_ours(self.objects, &name) {
            let db = self.store.connection;
            db.execute(&format!("DELETE FROM main.{}", quoted(&name)), [])?;
            db.execute("DELETE FROM eggplan_views WHERE name = ?", [&name])?;
            db.execute("DELETE FROM eggplan_sources WHERE view = ?", [&name])?;
        }
        Ok(None)
    }

    /// Runs a step that there is a way around, and undoes it if it fails for its data.
    fn attempt<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<Result<T>> {
        let db = self.store.connection;
        db.execute_batch("SAVEPOINT eggplan_attempt")?;
        let done = step(self);
        match &done {
            Ok(_) => db.execute_batch("RELEASE eggplan_attempt")?,
            Err(Error::Sqlite(error)) if is_fatal(error) || db.is_autocommit() => {
                return done.map(Ok);
            }
            Err(_) => db.execute_batch("ROLLBACK TO eggplan_attempt; RELEASE eggplan_attempt")?,
        }
        Ok(done)
    }

    fn update(
        &mut self,
        view: &MaterializedView,
        counts: Option<&MaterializedView>,
    ) -> Result<Action> {
        let (name, key) = (&view.table.name, key(&view.table.name));
        let storage = Storage::open(self.store, self.objects, &self.referrers, view)?;
        let pending = match self.ledger.pending(view, self.changes) {
            _ if self.objects.table(name).is_none() => Err("it had not been stored".into()),
            Ok(_) if !storage.fits() => Err("its columns have changed".into()),
            Ok(_) if view.query.root.volatility() != Volatility::Immutable => {
                Err("its rows depend on more than its tables".into())
            }
            pending => pending,
        };
        let rows = self.ledger.get(&key).map_or(0, |stored| stored.rows as i64);
        self.sizes.insert(key.clone(), rows);
        let reason = match pending {
            Err(reason) => reason,
            Ok(pending) if pending.is_empty() => {
                return storage.create_indexes().map(|()| Action::Unchanged);
            }
            Ok(pending) => {
                let stale = view.clone().with_changes(pending);
                match self.attempt(|run| run.maintain(&stale, counts, &storage))? {
                    Ok(action) => return Ok(action),
                    Err(error) => format!("applying its changes failed ({error})"),
                }
            }
        };
        let plan = self.optimizer(view, None, counts)?.plan(&view.query)?;
        let rows = storage.rebuild(&plan)?;
        self.resize(name, rows as i64);
        self.changes.set(key, Err(format!("{name} was rebuilt")));
        Ok(Action::Rebuilt(reason))
    }

    /// Applies a view's pending changes, or computes it anew if that is cheaper.
    fn maintain(
        &mut self,
        view: &MaterializedView,
        counts: Option<&MaterializedView>,
        storage: &Storage<'_>,
    ) -> Result<Action> {
        let (name, key) = (&view.table.name, key(&view.table.name));
        let (rows, is_read) = (self.size(name), self.read.contains(&key));
        let optimizer = self.optimizer(view, Some(view), counts)?;
        let (changes, action) = match optimizer.plan_maintenance(name.clone(), &Options::new())? {
            Maintenance::Fresh => return Ok(Action::Unchanged),
            Maintenance::Apply(plan) => {
                storage.create_indexes()?;
                let changes @ Counts { inserted, deleted } = storage.apply(&plan)?;
                (changes, Action::Maintained { deleted, inserted })
            }
            Maintenance::Rebuild(plan, reason) => {
                let changes = match is_read {
                    true => storage.replace(&plan)?,
                    false => Counts { inserted: storage.rebuild(&plan)?, deleted: rows as usize },
                };
                let Counts { inserted, deleted } = changes;
                // With its counts maintained, its tables need not be read again.
                let tables = plan.to_query().tables();
                match counts.is_some_and(|it| tables.iter().all(|t| t.name == it.table.name)) {
                    true => (changes, Action::Maintained { deleted, inserted }),
                    false => (changes, Action::Rebuilt(reason.to_string())),
                }
            }
        };
        self.resize(name, rows + changes.inserted as i64 - changes.deleted as i64);
        match is_read {
            true => self.changes.set(key, Ok(changes)),
            false => changes::discard(self.store, &key)?,
        }
        Ok(action)
    }

    fn resize(&mut self, view: &TableName, rows: i64) {
        self.sizes.insert(key(view), rows);
        if let Some(statistics) = self.statistics.get(view)
            && statistics.rows.is_none_or(|known| (known - rows as f64).abs() > known / 10.0)
        {
            self.statistics.remove(view);
        }
    }

    /// An optimizer that knows only what one view needs, so that each of many takes the same time.
    fn optimizer(
        &mut self,
        view: &MaterializedView,
        stale: Option<&MaterializedView>,
        counts: Option<&MaterializedView>,
    ) -> Result<Optimizer> {
        let (mut catalog, mut statistics) = (MemoryCatalog::new(), MemoryStatistics::new());
        let mut tables = view.query.tables();
        tables.iter().for_each(|table| catalog.add_table(table.clone()));
        for view in counts.into_iter().chain(stale) {
            tables.push(view.table.clone());
            tables.extend(view.changes.iter().map(|changes| changes.rows.clone()));
            catalog.add_materialized_view(view.clone());
        }
        for table in tables {
            statistics.tables.insert(table.name.clone(), self.statistics(&table)?);
        }
        let builder = Optimizer::builder(catalog).statistics(statistics);
        Ok(builder.engine(Engine::of(Dialect::Sqlite)).build()?)
    }

    fn statistics(&mut self, table: &Table) -> Result<TableStatistics> {
        if let Some(known) = self.statistics.get(&table.name) {
            return Ok(known.clone());
        }
        let statistics = match self.sizes.get(&key(&table.name)) {
            Some(rows) => self.store.glance(table, *rows as f64)?,
            None => self.store.analyze(table, Effort::Sample)?,
        };
        self.statistics.insert(table.name.clone(), statistics.clone());
        Ok(statistics)
    }

    /// Notes that all views are fresh, and starts watching their tables afresh. A view that is in the
    /// ledger and could not be read is left stale, since the records that it needs are now gone.
    fn record(&self, findings: &Findings) -> Result<()> {
        let (store, db) = (self.store, self.store.connection);
        blob_guards::create(store, &self.stored)?;
        triggers::watch(store, &self.watched)?;
        db.execute_batch("DELETE FROM eggplan_unchanged; DELETE FROM eggplan_findings")?;
        let objects = Objects::read(db)?;
        let run = |sql, row: &[&dyn rusqlite::ToSql]| db.prepare_cached(sql)?.execute(row);
        for view in &self.stored {
            let (name, meaning) = (&view.table.name, meaning(view)?);
            let (key, stored) = (key(name), self.ledger.get(&name.name));
            let (dialect, ddl) = match stored {
                _ if is_counts(view) => (store.reading, String::new()),
                Some(stored) if stored.meaning == meaning => (stored.dialect, stored.ddl.clone()),
                _ => (store.reading, declaration(view, store.reading)?),
            };
            run("DELETE FROM eggplan_views WHERE name = ?", &[&stored.map(|it| &it.name)])?;
            run("DELETE FROM eggplan_sources WHERE view = ?", &[&key])?;
            let (rows, seal) = (self.size(name), seal(view, &objects, findings)?);
            let row = params![&*name.name, VERSION, dialect.to_string(), ddl, meaning, rows, seal];
            run("INSERT INTO eggplan_views VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", row)?;
            for table in view.query.tables().iter().chain([&view.table]) {
                let (source, table) = (super::key(&table.name), objects.table(&table.name));
                let ddl = table.map(|table| &table.sql);
                run("REPLACE INTO eggplan_sources VALUES (?, ?, ?)", params![key, source, ddl])?;
                run("REPLACE INTO eggplan_unchanged VALUES (?, ?)", params![source, key])?;
            }
            for (source, parent, test, holds) in findings_under(view, findings) {
                let row = params![key, source, parent, test, holds];
                run("INSERT INTO eggplan_findings VALUES (?, ?, ?, ?, ?)", row)?;
            }
        }
        schema_changes::record(store, self.stored.iter().map(|view| key(&view.table.name)))
    }
}

/// The statement that declares the view to later readers of the file.
fn declaration(view: &MaterializedView, reading: Dialect) -> Result<String> {
    let query = view.sql.clone().map_or_else(|| print(&view.query, reading), Ok)?;
    let columns = view.table.columns.iter().map(|column| quoted(&column.name)).join(", ");
    let name = quoted(&view.table.name.name);
    Ok(format!("CREATE MATERIALIZED VIEW {name} ({columns}) AS {query}"))
}
