//! The catalog and statistics that queries share.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use eggplan::ir::{Catalog, MemoryCatalog, MemoryStatistics, Query, TableName};
use eggplan::sql::{Binder, Dialect, Statement, print};
use eggplan::{Optimizer, Options, statistics_file};
use eggplan_substrait::Imported;

use crate::error::{Error, Result, within};
use crate::hints::find_view;
use crate::origin::{self, Origin};
use crate::server::Server;
use crate::views::{Change, for_elsewhere, veto};
use crate::{Context, Target};

/// Any further views are estimated from their queries.
const MOST_SAMPLED_VIEWS: usize = 32;

/// What a [`Session`] is told besides what its database says.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// DDL scripts, in order.
    pub schemas: Vec<String>,
    /// The texts of [statistics files](statistics_file), whose figures replace the database's.
    pub statistics: Vec<String>,
    /// Whose SQL the queries and the DDL are, if not the database's or else PostgreSQL's.
    pub reading: Option<Dialect>,
    /// The materialized views of a PostgreSQL database or dump that may answer queries.
    pub allow_views: Vec<String>,
    /// Whether all of them may.
    pub allow_all_views: bool,
    /// Whether to believe a SQLite file's types, foreign keys and views without a check.
    pub trust_schema: bool,
}

/// A schema or a database, with the views that were added to it. Threads may share one.
///
/// It never writes to its database, and holds no transaction open between calls.
#[derive(Debug)]
pub struct Session {
    /// The database's engine.
    dialect: Option<Dialect>,
    reading: Dialect,
    shared: Mutex<Shared>,
}

#[derive(Debug)]
struct Shared {
    origin: Origin,
    settings: Settings,
    changes: Vec<Change>,
    /// By the engine that plans are for.
    states: HashMap<Target, State>,
    warnings: Vec<String>,
    reported: BTreeSet<String>,
}

#[derive(Debug, Default)]
struct State {
    base: Arc<MemoryCatalog>,
    /// The base, after so many changes.
    catalog: Arc<MemoryCatalog>,
    applied: usize,
    /// The database's statistics, and the tables that it was asked about.
    fetched: MemoryStatistics,
    asked: BTreeSet<TableName>,
    context: Option<Arc<Context>>,
}

impl Session {
    /// The tables that the settings' DDL declares.
    pub fn declared(settings: Settings) -> Result<Self> {
        Self::new(settings, |_, _| Ok(Origin::Declared))
    }

    /// A SQLite file, which must exist.
    pub fn sqlite(path: impl AsRef<Path>, settings: Settings) -> Result<Self> {
        Self::new(settings, |settings, warnings| Origin::sqlite(path.as_ref(), settings, warnings))
    }

    /// A PostgreSQL database, at an address that [`eggplan_postgres::connect`] takes.
    pub fn postgres(address: &str, settings: Settings) -> Result<Self> {
        Self::new(settings, |settings, warnings| {
            Ok(Origin::Postgres(Box::new(Server::open(address, settings, warnings)?)))
        })
    }

    /// A DuckDB database.
    pub fn duckdb(database: eggplan_duckdb::Database, settings: Settings) -> Result<Self> {
        Self::new(settings, |settings, warnings| Origin::duckdb(database, settings, warnings))
    }

    fn new(
        mut settings: Settings,
        open: impl FnOnce(&Settings, &mut Vec<String>) -> Result<Origin>,
    ) -> Result<Self> {
        let (changes, states, mut warnings, reported) = Default::default();
        let origin = open(&settings, &mut warnings)?;
        let dialect = origin.dialect();
        let reading = *settings.reading.get_or_insert(dialect.unwrap_or_default());
        let mut shared = Shared { origin, settings, changes, states, warnings, reported };
        shared.context(dialect.map_or(Target::Any, Target::Sql))?;
        Ok(Self { dialect, reading, shared: Mutex::new(shared) })
    }

    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whose SQL it reads.
    pub fn reading(&self) -> Dialect {
        self.reading
    }

    /// What has been skipped since the last call. Each thing is told once.
    pub fn take_warnings(&self) -> Vec<String> {
        let Shared { warnings, reported, .. } = &mut *self.lock();
        warnings.drain(..).filter(|warning| reported.insert(warning.clone())).collect()
    }

    /// The database's engine, or else `usual`.
    fn own_or(&self, usual: Target) -> Target {
        self.dialect.map_or(usual, Target::Sql)
    }

    /// Binds a query for `target`, or else for the database's own engine, or else for any.
    pub fn bind(&self, sql: &str, target: Option<Target>) -> Result<(Query, Arc<Context>)> {
        let target = target.unwrap_or(self.own_or(Target::Any));
        let in_file = self.lock().in_one_reading(|shared| {
            let Some(statement) = shared.check_in_file(sql)? else { return Ok(None) };
            shared.context_for(&statement.query, target).map(|it| Some((statement.query, it)))
        });
        let bind = |catalog: &MemoryCatalog| {
            let statement = Binder::new(catalog).reading(self.reading).statement(sql);
            statement.map(|it| it.query).map_err(within(sql))
        };
        in_file?.map_or_else(|| self.read(target, bind, |query| query), Ok)
    }

    /// The same for a Substrait plan. Without a database, it is by default for a reader of Substrait.
    pub fn import(&self, plan: &[u8], target: Option<Target>) -> Result<(Imported, Arc<Context>)> {
        let target = target.unwrap_or(self.own_or(Target::Substrait));
        self.read(target, |catalog| Ok(eggplan_substrait::read(plan, catalog)?), Imported::query)
    }

    fn read<T>(
        &self,
        target: Target,
        read: impl Fn(&MemoryCatalog) -> Result<T>,
        query: impl Fn(&T) -> &Query,
    ) -> Result<(T, Arc<Context>)> {
        let mut shared = self.lock();
        if self.dialect.is_none() {
            let context = shared.context(target)?;
            drop(shared);
            return Ok((read(context.catalog())?, context));
        }
        shared.in_one_reading(|shared| {
            shared.catch_up()?;
            loop {
                let catalog = shared.state(target)?.catalog.clone();
                let found = read(&catalog)?;
                shared.check_all_in_file(query(&found))?;
                if Arc::ptr_eq(&catalog, &shared.state(target)?.catalog) {
                    let context = shared.context_for(query(&found), target)?;
                    return Ok((found, context));
                }
            }
        })
    }

    /// Over a SQLite file, SQL that reads views and [stays right](eggplan_sqlite::Database::rewrite)
    /// after later writes. A plan's own may name tables of changes that only this session has.
    ///
    /// `build` is called for several contexts, and must not use the session.
    pub fn lasting_sql(
        &self,
        sql: &str,
        options: &Options,
        build: impl Fn(&Context) -> Result<Optimizer, eggplan::Error>,
    ) -> Result<Option<String>> {
        self.lock().in_one_reading(|Shared { origin, settings, changes, .. }| {
            let Origin::Sqlite(database) = origin else { return Ok(None) };
            let statement = database.bind(sql).map_err(within(sql))?;
            let options = changes.iter().fold(options.clone(), |options, change| match change {
                Change::Drop(view) => veto(options, view, "it was dropped"),
                Change::Add { .. } => options,
            });
            let rewritten =
                database.rewrite(sql, &statement, &options, |catalog, mut statistics| {
                    for text in &settings.statistics {
                        statistics_file::load(text, &*catalog, &mut statistics)?;
                    }
                    Ok::<_, Error>(build(&Context::new(
                        catalog,
                        statistics,
                        Dialect::Sqlite.into(),
                    ))?)
                });
            rewritten.map(Some)
        })
    }

    /// Whether it is over a SQLite file.
    pub fn is_sqlite(&self) -> bool {
        self.dialect == Some(Dialect::Sqlite)
    }

    /// The catalog as it is now.
    pub fn catalog(&self) -> Result<Arc<MemoryCatalog>> {
        let mut shared = self.lock();
        shared.catch_up()?;
        Ok(shared.state(self.own_or(Target::Any))?.catalog.clone())
    }

    /// Lets the table `name` answer for the query `sql`, in place of any view of that name.
    ///
    /// You vouch that it holds the query's rows. In a SQLite file, eggplan's own record of that decides.
    pub fn add_view(&self, name: &str, sql: &str) -> Result<()> {
        let mut shared = self.lock();
        shared.catch_up()?;
        let change = Change::Add { name: name.to_owned(), sql: sql.to_owned() };
        if self.dialect != Some(Dialect::Sqlite) {
            return shared.change(change);
        }
        // A file's views are its database's to judge. Bound alone first, the query is no more than that.
        let State { catalog, base, .. } = shared.state(self.own_or(Target::Any))?;
        change.apply(&mut catalog.clone(), base, self.reading, false)?;
        let quoted = name.replace('"', "\"\"");
        let ddl = format!("CREATE MATERIALIZED VIEW \"{quoted}\" AS\n{sql}");
        if let Origin::Sqlite(database) = &mut shared.origin
            && let Some(skipped) = database.declare(&ddl).map_err(within(&ddl))?.pop()
        {
            return Err(within(&ddl)(skipped.cause));
        }
        let is_its_drop =
            |it: &Change| matches!(it, Change::Drop(it) if it.name.eq_ignore_ascii_case(name));
        shared.changes.retain(|change| !is_its_drop(change));
        Ok(())
    }

    /// Keeps a materialized view from answering queries. Its table, if it had one before, stays.
    pub fn drop_view(&self, name: &str) -> Result<()> {
        let mut shared = self.lock();
        shared.catch_up()?;
        let missing = match find_view(name, &shared.state(self.own_or(Target::Any))?.catalog) {
            Ok(name) => return shared.change(Change::Drop(name)),
            Err(missing) => missing,
        };
        // A view whose table is gone is in no catalog, and would return with any table of that name.
        let is_about = |change: &Change| change.view().eq_ignore_ascii_case(name);
        if !matches!(shared.changes.iter().rfind(|it| is_about(it)), Some(Change::Add { .. })) {
            return Err(missing);
        }
        shared.changes.retain(|it| matches!(it, Change::Drop(_)) || !is_about(it));
        shared.states.clear();
        Ok(())
    }
}

impl Shared {
    fn catch_up(&mut self) -> Result<()> {
        self.origin.catch_up(&self.settings, &mut self.warnings)?;
        self.check_in_file("SELECT 1").map(drop)
    }

    /// Runs `work` on one state of a SQLite file, so that a busy writer cannot undo each check.
    fn in_one_reading<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.origin.set_reading(true)?;
        let done = work(self);
        self.origin.set_reading(false)?;
        done
    }

    /// Binds `sql` against what the data of a SQLite file bears out, which may correct the catalog.
    fn check_in_file(&mut self, sql: &str) -> Result<Option<Statement>> {
        let Origin::Sqlite(database) = &mut self.origin else { return Ok(None) };
        Ok(Some(database.bind(sql).map_err(within(sql))?))
    }

    /// The same for all that a query which is not SQL may rely on.
    fn check_all_in_file(&mut self, query: &Query) -> Result<()> {
        if matches!(self.origin, Origin::Sqlite(_)) {
            let sql = print(query, self.settings.reading.unwrap_or_default());
            self.check_in_file(&sql.map_err(eggplan::Error::from)?)?;
        }
        Ok(())
    }

    fn change(&mut self, change: Change) -> Result<()> {
        let (dialect, reading) = (self.origin.dialect(), self.settings.reading.unwrap_or_default());
        let state = self.state(dialect.map_or(Target::Any, Target::Sql))?;
        state.context = None;
        change.apply(&mut state.catalog, &state.base, reading, dialect.is_some())?;
        state.applied += 1;
        self.changes.push(change);
        Ok(())
    }

    /// The catalog for one engine, with every change made.
    fn state(&mut self, target: Target) -> Result<&mut State> {
        let known = self.states.get(&target).map(|state| state.base.clone());
        let base = match self.origin.catalog().or(known) {
            Some(base) => base,
            None => origin::declared(&self.settings, target, &mut self.warnings)?,
        };
        let state = self.states.entry(target).or_default();
        if !Arc::ptr_eq(&state.base, &base) {
            *state = State { catalog: base.clone(), base, ..State::default() };
            if target != Target::Sql(Dialect::Sqlite) {
                state.catalog = for_elsewhere(state.base.clone());
            }
        }
        let (reading, is_live) =
            (self.settings.reading.unwrap_or_default(), self.origin.dialect().is_some());
        for change in &self.changes[state.applied..] {
            state.context = None;
            if let Err(error) = change.apply(&mut state.catalog, &state.base, reading, is_live)
                && let Change::Add { name, .. } = change
            {
                self.warnings.push(format!("skipped the materialized view {name}: {error}"));
            }
        }
        state.applied = self.changes.len();
        Ok(state)
    }

    /// The context, with the database's statistics on the query's tables and on the views over them.
    fn context_for(&mut self, query: &Query, target: Target) -> Result<Arc<Context>> {
        let state = self.state(target)?;
        let mut tables = query.tables();
        let read: BTreeSet<_> = tables.iter().map(|table| table.name.clone()).collect();
        let views = state.catalog.materialized_views().into_iter().filter(|view| {
            view.disabled.is_none() && view.query.tables().iter().any(|it| read.contains(&it.name))
        });
        tables.extend(views.take(MOST_SAMPLED_VIEWS).map(|view| view.table.clone()));
        tables.retain(|table| !state.asked.contains(&table.name));
        if !tables.is_empty() {
            let fetched = self.origin.statistics(query, &tables, &mut self.warnings)?;
            let state = self.state(target)?;
            state.fetched.tables.extend(fetched.tables);
            state.asked.extend(tables.iter().map(|table| table.name.clone()));
            state.context = None;
        }
        self.context(target)
    }

    fn context(&mut self, target: Target) -> Result<Arc<Context>> {
        let state = self.state(target)?;
        if let Some(context) = &state.context {
            return Ok(context.clone());
        }
        let (catalog, mut statistics) = (state.catalog.clone(), state.fetched.clone());
        for text in &self.settings.statistics {
            self.warnings.extend(statistics_file::load(text, &*catalog, &mut statistics)?);
        }
        let context = Arc::new(Context::new(catalog, statistics, target));
        self.state(target)?.context = Some(context.clone());
        Ok(context)
    }
}
