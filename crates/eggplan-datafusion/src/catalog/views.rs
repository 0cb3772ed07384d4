//! The materialized views, and the optimizer that has analysed them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};

use datafusion::catalog::{Session, TableProvider};
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::DataFrame;
use eggplan::ir::{Catalog, MaterializedView, Table, TableChanges, TableName};
use eggplan::{Optimizer, OptimizerBuilder};
use parking_lot::Mutex;

use super::appended::Appended;
use super::{Tables, Version};
use crate::costs::{Costs, engine};
use crate::error::{Error, Result};
use crate::import::{import, require_repeatable};
use crate::opaque::Templates;
use crate::rewrite::Rewriter;
use crate::types::import_type;

/// The user's own additions to each optimizer that is built.
pub(crate) type Configure = Arc<dyn Fn(OptimizerBuilder) -> OptimizerBuilder + Send + Sync>;

pub(crate) struct Views {
    state: Mutex<State>,
    configure: Option<Configure>,
}

#[derive(Default)]
struct State {
    definitions: Vec<Definition>,
    built: Option<Arc<Built>>,
}

pub(crate) struct Definition {
    table: TableName,
    storage: Weak<dyn TableProvider>,
    plan: LogicalPlan,
    reads: Vec<TableName>,
    /// Why it must not be used.
    pub(crate) stale: Option<String>,
    /// Its own table, and those that it reads.
    watched: BTreeMap<TableName, Watched>,
}

/// What has become of one table of a view.
struct Watched {
    /// The version that the view's rows are right for.
    declared: Arc<Version>,
    latest: Arc<Version>,
    /// What lies between the two.
    appended: Option<Appended>,
}

pub(crate) struct Built {
    pub(crate) optimizer: Optimizer,
    /// The unknown functions in the views.
    pub(crate) templates: Templates,
    tables_version: u64,
    /// Keeps the appended rows for as long as a query is being planned with them.
    _held: Vec<Appended>,
}

impl Definition {
    pub(crate) async fn new(
        table: TableName,
        storage: &Arc<dyn TableProvider>,
        query: DataFrame,
        tables: &Tables,
    ) -> Result<Self> {
        let (session, plan) = query.into_parts();
        require_repeatable(&plan)?;
        // Queries arrive as DataFusion's rules leave them, so a view must too.
        let plan = session.optimize(&plan)?;
        require_same_columns(&table, storage.as_ref(), &plan)?;
        let reads = tables.meet_all(&plan, &session).await?;
        if reads.contains(&table) {
            return Err(Error::declaration(
                &table,
                "a view cannot be stored in a table that it reads",
            ));
        }
        import(&plan, &mut Rewriter::new(&session, tables, Templates::default()))?;
        let storage = Arc::downgrade(storage);
        Ok(Self { table, storage, plan, reads, stale: None, watched: BTreeMap::new() })
    }

    /// Notes the version of one of its tables for which the view's rows are right.
    pub(crate) fn holds_at(&mut self, table: TableName, version: Arc<Version>) {
        let watched = Watched { declared: version.clone(), latest: version, appended: None };
        self.watched.insert(table, watched);
    }

    fn end_use(&mut self, written: &TableName) {
        tracing::info!(view = %self.table, table = %written, "a write has made a view stale");
        self.stale = Some(format!("it is stale since a write to {written}"));
        self.watched.clear();
    }

    /// The view's own table, and those that it reads.
    pub(crate) fn tables(&self) -> impl Iterator<Item = &TableName> {
        self.reads.iter().chain([&self.table])
    }
}

impl Views {
    pub(crate) fn new(configure: Option<Configure>) -> Self {
        Self { state: Mutex::default(), configure }
    }

    pub(crate) fn add(&self, definition: Definition) {
        let mut state = self.state.lock();
        match state.definitions.iter_mut().find(|other| other.table == definition.table) {
            Some(old) => *old = definition,
            None => state.definitions.push(definition),
        }
        state.built = None;
    }

    pub(crate) fn remove(&self, table: &TableName) -> bool {
        let mut state = self.state.lock();
        state.built = None;
        state.definitions.extract_if(.., |view| view.table == *table).count() > 0
    }

    /// The tables that a query reads, and all those of the views that could answer for them.
    pub(crate) fn tables_around(&self, mut pending: Vec<TableName>) -> BTreeSet<TableName> {
        let state = self.state.lock();
        let mut unmet: Vec<_> = state.definitions.iter().filter(|it| it.stale.is_none()).collect();
        let mut around = BTreeSet::from_iter(pending.iter().cloned());
        while let Some(table) = pending.pop() {
            for view in unmet.extract_if(.., |view| view.reads.contains(&table)) {
                around.extend(view.tables().cloned());
                pending.push(view.table.clone());
            }
        }
        around
    }

    pub(crate) fn watches(&self, table: &TableName) -> bool {
        self.state.lock().definitions.iter().any(|view| view.watched.contains_key(table))
    }

    /// Ends the use of the views that a statement is about to make stale. If it only `appends`, that is
    /// left to the next version, where that shows the new rows.
    pub(crate) fn note_write(&self, table: &TableName, appends: bool) {
        let State { definitions, built } = &mut *self.state.lock();
        for view in definitions {
            let Some(watched) = view.watched.get(table) else { continue };
            if !appends || view.table == *table || matches!(*watched.latest, Version::Supplied(_)) {
                view.end_use(table);
                *built = None;
            }
        }
    }

    /// Gives each view on a table the rows that were appended to it, or ends its use after any other
    /// change. Says whether that was news to a view.
    pub(crate) fn note_version(
        &self,
        (table, provider): (&TableName, &Arc<dyn TableProvider>),
        now: Option<&Arc<Version>>,
    ) -> bool {
        let State { definitions, built } = &mut *self.state.lock();
        let mut is_news = false;
        for view in definitions {
            let Some(watched) = view.watched.get_mut(table).filter(|it| Some(&it.latest) != now)
            else {
                continue;
            };
            let now = now.filter(|_| view.table != *table);
            match now.zip(now.and_then(|now| Appended::between(provider, &watched.declared, now))) {
                Some((now, appended)) => {
                    watched.latest = now.clone();
                    watched.appended = (appended.share > 0.0).then_some(appended);
                }
                None => view.end_use(table),
            }
            (*built, is_news) = (None, true);
        }
        is_news
    }

    /// The optimizer for the views and declarations of this moment.
    pub(crate) fn optimizer(
        &self,
        tables: &Arc<Tables>,
        session: &dyn Session,
    ) -> Result<Arc<Built>> {
        let State { definitions, built } = &mut *self.state.lock();
        let tables_version = tables.version();
        let dropped = definitions.extract_if(.., |view| view.storage.strong_count() == 0).count();
        if let Some(built) = built.as_ref().filter(|built| built.tables_version == tables_version)
            && dropped == 0
        {
            return Ok(built.clone());
        }
        *built = None;
        let mut rewriter = Rewriter::new(session, tables, Templates::default());
        let (mut views, mut held) = (Vec::new(), Vec::new());
        for definition in &*definitions {
            let Some(table) = tables.table(&definition.table) else { continue };
            let (query, _) = import(&definition.plan, &mut rewriter)?;
            let mut view = MaterializedView::stored_in(table, query);
            view.disabled = definition.stale.clone();
            for read in view.query.tables() {
                let watched = definition.watched.get(&read.name);
                if let Some(appended) = watched.and_then(|it| it.appended.as_ref()) {
                    let rows = tables.meet_appended(&read, appended);
                    view.changes.push(TableChanges::inserted(read.name.clone(), rows));
                    held.push(appended.clone());
                }
            }
            views.push(Arc::new(view));
        }
        let catalog = SessionCatalog { tables: tables.clone(), views };
        let mut builder = Optimizer::builder(catalog)
            .statistics(tables.clone())
            .engine(engine())
            .cost_model(Costs(engine()));
        if let Some(configure) = &self.configure {
            builder = configure(builder);
        }
        let (optimizer, templates) = (builder.build()?, rewriter.templates);
        Ok(built
            .insert(Arc::new(Built { optimizer, templates, tables_version, _held: held }))
            .clone())
    }
}

fn require_same_columns(
    name: &TableName,
    storage: &dyn TableProvider,
    query: &LogicalPlan,
) -> Result<()> {
    let schema = storage.schema();
    let (stored, given) = (schema.fields(), query.schema().fields());
    if stored.len() != given.len() {
        let reason =
            format!("it has {} columns, but the query gives {}", stored.len(), given.len());
        return Err(Error::declaration(name, reason));
    }
    for (stored, given) in stored.iter().zip(given) {
        let (has, needs) = (stored.data_type(), given.data_type());
        if has != needs && !(import_type(has).is_text() && import_type(needs).is_text()) {
            let reason =
                format!("its column {} is {has}, but the query gives {needs}", stored.name());
            return Err(Error::declaration(name, reason));
        }
    }
    Ok(())
}

struct SessionCatalog {
    tables: Arc<Tables>,
    views: Vec<Arc<MaterializedView>>,
}

impl Catalog for SessionCatalog {
    fn table(&self, name: &TableName) -> Option<Arc<Table>> {
        self.tables.table(name)
    }

    fn materialized_views(&self) -> Vec<Arc<MaterializedView>> {
        self.views.clone()
    }
}
