//! SQL that reads materialized views and stays right, whatever is written later.
//!
//! It holds several ways to the same rows, and takes the first whose condition holds when it runs:
//!
//! 1. the views as they are, if nothing under them has been written;
//! 2. the views through their changes, if all are on record and no value has an unexpected type;
//! 3. the query as it was written.
//!
//! The others get `LIMIT 0`, with which SQLite does not start them. A `WHERE` with a subquery would be
//! tested for each of their rows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use eggplan::Plan;
use eggplan::ir::{
    Catalog, MaterializedView, MemoryCatalog, MemoryStatistics, Query, TableChanges,
};
use eggplan::sql::Dialect;
use itertools::Itertools;

use super::assumptions::{without_foreign_keys, without_index_names};
use super::blob_guards::add_read_columns;
use super::ledger::{Ledger, seal};
use super::{changes, in_order, is_counts, key, overflow, schema_changes, with_those_under};
use crate::Store;
use crate::error::{Error, Result};
use crate::schema::{Findings, Kind, Objects, type_tests};
use crate::text::{folded, is_any, quoted, spanned, string, tokens};

/// The changed rows that a table is taken to have when the SQL runs.
const LIKELY_CHANGES: f64 = 100.0;

pub(crate) struct Lasting<'a> {
    pub(crate) store: Store<'a>,
    pub(crate) catalog: &'a Arc<MemoryCatalog>,
    pub(crate) ledger: &'a Ledger,
    pub(crate) findings: &'a Findings,
    pub(crate) query: &'a Query,
    /// The query's text, if that is SQLite's.
    pub(crate) written: Option<&'a str>,
}

/// What a plan is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// The file as it is.
    Now,
    /// The file with changes that are yet to come.
    Later,
    /// When no view can be read, not even one that the options force.
    Fallback,
}

/// One way to the rows.
struct Way {
    name: &'static str,
    sql: String,
    condition: String,
}

/// Gives sizes to the tables of changes that are yet to come.
pub(crate) fn guess_changes(catalog: &MemoryCatalog, statistics: &mut MemoryStatistics) {
    for changes in catalog.materialized_views().iter().flat_map(|view| &view.changes) {
        let rows = statistics.tables.get(&changes.table).and_then(|table| table.rows);
        let rows = rows.map_or(LIKELY_CHANGES, |rows| (rows / 100.0).clamp(1.0, LIKELY_CHANGES));
        statistics.set_rows(changes.rows.name.clone(), rows);
    }
}

fn without_views(catalog: &MemoryCatalog) -> Arc<MemoryCatalog> {
    let mut catalog = catalog.clone();
    for view in catalog.materialized_views() {
        let mut view = Arc::unwrap_or_clone(view);
        (view.disabled, view.changes) =
            (Some("it may be stale when the SQL runs".into()), Vec::new());
        catalog.add_materialized_view(view);
    }
    Arc::new(catalog)
}

impl Lasting<'_> {
    /// `plan` plans the query over a catalog.
    pub(crate) fn sql<E: From<Error>>(
        &self,
        plan: impl Fn(Arc<MemoryCatalog>, Purpose) -> Result<Result<Plan, eggplan::Error>, E>,
    ) -> Result<String, E> {
        let print = |plan: &Plan| plan.to_sql(Dialect::Sqlite).map_err(Error::from);
        let must_plan = |catalog, purpose| -> Result<Plan, E> {
            Ok(plan(catalog, purpose)?.map_err(Error::from)?)
        };
        let mut catalog = self.catalog.clone();
        let (now, views) = loop {
            let now = must_plan(catalog.clone(), Purpose::Now)?;
            let views = self.views_of(&now, &catalog);
            if views.is_empty() {
                return Ok(print(&now)?);
            }
            match self.without_unchecked_keys(&catalog, &views) {
                Some(fewer) => catalog = Arc::new(fewer),
                None => break (now, views),
            }
        };
        // A write cannot be one of several in a statement.
        if self.query.writes().next().is_some() {
            return Ok(print(&must_plan(without_views(self.catalog), Purpose::Now)?)?);
        }
        let print = |plan: &Plan| print(plan).map(|sql| without_index_names(&sql));
        let (mut ways, mut tables) = (Vec::new(), Vec::new());
        if now.to_query().tables().iter().all(|table| changes::changed_table(table).is_none()) {
            let condition = self.are_sound(&views, &BTreeSet::new())?;
            ways.push(Way { name: "eggplan_fresh", sql: print(&now)?, condition });
        }
        // It may fail only for a view that is forced, and cannot answer through changes.
        let catalog = self.with_changes_to_come();
        if let Ok(later) = plan(catalog.clone(), Purpose::Later)?
            && let views = self.views_of(&later, &catalog)
            && !views.is_empty()
            && let Ok(sql) = print(&later)
        {
            let condition = self.take_changes(&later, &views, &mut tables)?;
            ways.push(Way { name: "eggplan_changed", sql, condition });
        }
        let otherwise = match self.written.filter(|sql| self.store.connection.prepare(sql).is_ok())
        {
            Some(sql) if !ways.is_empty() => {
                let tokens = tokens(sql).into_iter().filter(|it| !is_any(it, &[";"]));
                spanned(sql, &tokens.collect_vec()).into()
            }
            _ => print(&must_plan(without_views(&self.enforced()?), Purpose::Fallback)?)?,
        };
        Ok(if ways.is_empty() { otherwise } else { self.choice(tables, &ways, &otherwise) })
    }

    /// The stored views that a plan relies on.
    fn views_of(&self, plan: &Plan, catalog: &MemoryCatalog) -> Vec<Arc<MaterializedView>> {
        let views = plan.views().iter().filter_map(|name| catalog.materialized_view(name));
        let usable = views.filter(|view| view.disabled.is_none()).collect();
        let mut views = with_those_under(usable, catalog);
        views.retain(|view| self.ledger.vouches_for(view));
        views
    }

    /// The catalog for SQL that checks nothing: without foreign keys, or keys that `DROP INDEX` can end.
    fn enforced(&self) -> Result<MemoryCatalog> {
        let (mut catalog, objects) =
            (self.without_any_foreign_keys(), Objects::read(self.store.connection)?);
        for mut table in
            self.query.tables().iter().filter_map(|it| catalog.table(&it.name)).collect_vec()
        {
            let mut indexes = objects.on(Kind::Index, &table.name.name);
            if indexes.any(|index| index.sql.starts_with("CREATE UNIQUE")) {
                Arc::make_mut(&mut table).keys.clear();
                catalog.add_table(table);
            }
        }
        Ok(catalog)
    }

    fn without_any_foreign_keys(&self) -> MemoryCatalog {
        without_foreign_keys(self.catalog, |_, _| true)
            .unwrap_or_else(|| MemoryCatalog::clone(self.catalog))
    }

    /// The catalog as it may be after any writes: with changes, and without foreign keys.
    fn with_changes_to_come(&self) -> Arc<MemoryCatalog> {
        let mut catalog = self.without_any_foreign_keys();
        let (counts, views): (Vec<_>, Vec<_>) =
            in_order(&catalog).into_iter().partition(|it| is_counts(it));
        counts.iter().for_each(|counts| _ = catalog.remove(&counts.table.name));
        for view in views.into_iter().filter(|view| self.ledger.vouches_for(view)) {
            let recorded = view.query.tables().into_iter().filter_map(|table| {
                self.ledger.record(&key(&table.name))?;
                Some(TableChanges::weighted(table.name.clone(), changes::table(&table)))
            });
            let view = MaterializedView::clone(&view).with_changes(recorded);
            self.ledger.counts(&view).into_iter().for_each(|it| catalog.add_materialized_view(it));
            catalog.add_materialized_view(view);
        }
        Arc::new(catalog)
    }

    /// Defines the tables of changes for a plan, and gives the condition under which it is right.
    fn take_changes(
        &self,
        plan: &Plan,
        views: &[Arc<MaterializedView>],
        tables: &mut Vec<String>,
    ) -> Result<String> {
        let (mut read, planned) = (BTreeMap::new(), plan.to_query());
        let queries = views.iter().map(|view| &view.query).chain([self.query, &planned]);
        queries.for_each(|query| add_read_columns(query, &mut read));
        let changed = views.iter().flat_map(|view| &view.changes).map(|it| key(&it.table));
        let changed = BTreeSet::from_iter(changed);
        let mut conditions = vec![self.are_sound(views, &changed)?];
        for table in &changed {
            let Some((record, _)) = self.ledger.record(table) else { continue };
            let name = changes::name(table);
            let is_read = |column: &str| {
                [table, &name]
                    .iter()
                    .any(|it| read.get(*it).is_some_and(|it| it.contains(&folded(column))))
            };
            tables.push(format!("{} AS (\n{})", quoted(&name), record.changes(is_read)));
            conditions.push(record.is_whole());
            let tests = type_tests(self.store.connection, table, self.store.reading)?.into_iter();
            let tests = tests.filter(|(column, test)| {
                is_read(column) && self.findings.holds(table, test) != Some(false)
            });
            let terms = views.iter().flat_map(|it| overflow::terms(it).remove(table)).flatten();
            let huge = terms.filter(|it| is_read(it)).map(|it| overflow::is_huge(&it)).unique();
            let any = tests.map(|(_, test)| test).chain(huge).join(" OR ");
            if !any.is_empty() {
                conditions
                    .push(format!("NOT EXISTS (SELECT 1 FROM {} WHERE {any})", quoted(&name)));
            }
        }
        let huge_sums = views.iter().filter_map(|view| overflow::huge_sums(view));
        conditions.extend(huge_sums.map(|query| format!("NOT EXISTS ({query})")));
        Ok(conditions.join("\n  AND "))
    }

    /// The condition that the views are as they are defined now, and lack no changes but those of the
    /// `changed` tables. Any change of the schema ends that until the next refresh. With it come the checks
    /// of the plan's other [assumptions](super::assumptions).
    fn are_sound(
        &self,
        views: &[Arc<MaterializedView>],
        changed: &BTreeSet<String>,
    ) -> Result<String> {
        let objects = Objects::read(self.store.connection)?;
        let now = schema_changes::Counts::read(self.store)?.schema_version();
        let conditions = views.iter().map(|view| {
            let name = &view.table.name;
            let tables = view.query.tables().into_iter().chain([view.table.clone()]);
            let tables = tables.map(|table| key(&table.name)).filter(|it| !changed.contains(it));
            let tables = tables.unique().map(|table| string(&table)).collect_vec();
            Ok(format!(
                "EXISTS (SELECT 1 FROM eggplan_views AS v, pragma_schema_version AS s \
                 WHERE name = {} AND seal = '{}' AND s.schema_version IN (v.schema_version, {now}))\n  \
                 AND (SELECT count(*) FROM eggplan_unchanged WHERE view = {} AND source IN ({})) = {}",
                string(&name.name),
                seal(view, &objects, self.findings)?,
                string(&key(name)),
                tables.join(", "),
                tables.len(),
            ))
        });
        let mut conditions = conditions.collect::<Result<Vec<_>>>()?;
        conditions.push(self.is_declared_alike(&objects, views)?);
        conditions.extend(self.have_their_types(views)?);
        Ok(conditions.join("\n  AND "))
    }

    /// The query as written comes first, so that its parameters keep their numbers.
    fn choice(&self, mut tables: Vec<String>, ways: &[Way], otherwise: &str) -> String {
        let columns = (1..=self.query.outputs.len()).map(|n| format!("c{n}")).collect_vec();
        let all = ways.iter().map(|way| (way.name, &*way.sql));
        let all = [("eggplan_written", otherwise)].into_iter().chain(all).collect_vec();
        let list = columns.join(", ");
        tables.extend(
            all.iter().map(|(name, sql)| format!("{name} ({list}) AS (\n{})", sql.trim_end())),
        );
        let cases = ways.iter().map(|way| format!("WHEN {}\nTHEN '{}'", way.condition, way.name));
        let cases = { cases }.join("\n");
        tables.push(format!(
            "eggplan_way (way) AS (SELECT CASE\n{cases}\nELSE 'eggplan_written' END)"
        ));
        let outputs = columns.iter().zip(&self.query.outputs);
        let outputs =
            outputs.map(|(column, it)| format!("{column} AS {}", quoted(&it.name))).join(", ");
        let selects = all.iter().map(|(name, _)| {
            let limit = format!("(SELECT -(way = '{name}') FROM eggplan_way)");
            format!("SELECT {outputs} FROM (SELECT * FROM {name} LIMIT {limit})")
        });
        format!("WITH {}\n{}", tables.join(",\n"), { selects }.join("\nUNION ALL "))
    }
}
