//! The views that an optimizer knows.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::estimate::Estimate;
use super::filter_tree::FilterTree;
use super::tables;
use super::view::View;
use crate::estimate::Estimator;
use crate::ir::{
    Catalog, Column, ColumnGroup, ColumnStatistics, DataType, KeyBuckets, MaterializedView, Rel,
    RowSample, Statistics, Table, TableChanges, TableName, with_stack,
};
use crate::{Error, Options};

/// The registered views. As [`Statistics`] it gives the embedder's, and fills their gaps for views.
#[derive(Clone)]
pub(crate) struct Views {
    statistics: Arc<dyn Statistics>,
    by_name: HashMap<TableName, Registered>,
    /// The views that are switched on, and have no pending changes.
    pub(crate) fresh: FilterTree,
    /// Those that have some. They are filed apart, so that none hides a fresh view by being smaller.
    pub(crate) stale: FilterTree,
    readers: HashMap<TableName, Readers>,
}

#[derive(Clone)]
pub(super) struct Registered {
    pub(super) view: Arc<View>,
    pub(super) disabled: Option<String>,
    estimate: Arc<Estimate>,
    /// The rows by which the tree files it.
    rank: f64,
}

/// The views that read one table.
#[derive(Clone, Default)]
struct Readers {
    names: BTreeSet<TableName>,
    /// How many have an index, or an order of their own.
    ordered: usize,
    /// How many have an aggregate.
    grouped: usize,
}

impl Views {
    pub(crate) fn new(statistics: Arc<dyn Statistics>) -> Self {
        let (by_name, fresh, stale, readers) = Default::default();
        Self { statistics, by_name, fresh, stale, readers }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.fresh.is_empty() && self.stale.is_empty()
    }

    pub(crate) fn has_stale(&self) -> bool {
        !self.stale.is_empty()
    }

    fn tree_of(&mut self, view: &View) -> &mut FilterTree {
        if view.is_stale() { &mut self.stale } else { &mut self.fresh }
    }

    /// The view's definition, whether it may answer queries or not.
    pub(crate) fn definition(&self, name: &TableName) -> Option<&Arc<MaterializedView>> {
        Some(&self.get(name)?.view.definition)
    }

    pub(crate) fn contains(&self, name: &TableName) -> bool {
        self.by_name.contains_key(name)
    }

    /// The tables that store the views.
    pub(crate) fn tables(&self) -> impl Iterator<Item = &Table> {
        self.by_name.values().map(|it| &*it.view.definition.table)
    }

    /// Whether a view that reads this table has an index, or an order of its own.
    pub(crate) fn has_ordered_reader(&self, table: &TableName) -> bool {
        self.readers.get(table).is_some_and(|readers| readers.ordered > 0)
    }

    /// Whether a view with an aggregate reads one of the tables of `rel`.
    pub(crate) fn may_summarize(&self, rel: &Rel) -> bool {
        let is_summarized =
            |table: &Table| self.readers.get(&table.name).is_some_and(|it| it.grouped > 0);
        !self.readers.is_empty() && tables(rel).any(is_summarized)
    }

    pub(super) fn get(&self, name: &TableName) -> Option<&Registered> {
        self.by_name.get(name)
    }

    /// The view's definition, if it may answer a query with these options.
    pub(crate) fn usable(
        &self,
        name: &TableName,
        options: &Options,
    ) -> Option<&Arc<MaterializedView>> {
        let Registered { view, disabled, .. } = self.get(name)?;
        let is_usable = disabled.is_none() && options.objection_to(&view.definition).is_none();
        is_usable.then_some(&view.definition)
    }

    pub(super) fn readers(&self, table: &TableName) -> impl Iterator<Item = &TableName> {
        self.readers.get(table).into_iter().flat_map(|readers| &readers.names)
    }

    pub(crate) fn add(
        self: &mut Arc<Self>,
        definition: Arc<MaterializedView>,
        catalog: &Arc<dyn Catalog>,
    ) -> Result<(), Error> {
        self.check(&definition)?;
        Arc::make_mut(self).remove(&definition.table.name);
        let view = Arc::new(View::analyse(over_present_tables(definition, &**catalog)));
        let estimate = Arc::new(Estimate::of(&view, Estimator::new(self.clone(), catalog.clone())));
        Arc::make_mut(self).insert(view, estimate);
        Ok(())
    }

    fn insert(&mut self, view: Arc<View>, estimate: Arc<Estimate>) {
        let rank = self.statistics.rows(&view.definition.table).unwrap_or(estimate.rows);
        let disabled = view.definition.disabled.clone().or_else(|| view.unusable_changes());
        if disabled.is_none() {
            self.tree_of(&view).insert(&view, rank);
        }
        for table in view.tables() {
            let readers = self.readers.entry(table.clone()).or_default();
            readers.names.insert(view.name().clone());
            readers.ordered += usize::from(view.is_ordered());
            readers.grouped += usize::from(view.is_grouped());
        }
        self.by_name.insert(view.name().clone(), Registered { view, disabled, estimate, rank });
    }

    fn check(&self, view: &MaterializedView) -> Result<(), Error> {
        let MaterializedView { table, query, changes, .. } = view;
        let fail = |fault: String| Err(Error::View { view: table.name.clone(), fault });
        if let Err(invalid) = query.validate() {
            return fail(format!("has an invalid definition: {invalid}"));
        }
        if let Err(invalid) = table.validate() {
            return fail(format!("has an invalid table: {}", invalid.defect));
        }
        if let Some(twice) = changes.iter().map(|changes| &changes.table).duplicates().next() {
            return fail(format!("lists the changes of {twice} twice"));
        }
        for TableChanges { rows, weight, .. } in changes {
            let is_integer = |at| rows.expr(at).is_some_and(|it| it.data_type().is_integer());
            if !weight.is_none_or(is_integer) {
                return fail(format!("has changes in {} whose weight is no integer", rows.name));
            }
        }
        let (stored, defined) = (table.columns.len(), query.outputs.len());
        if stored != defined {
            return fail(format!("stores {stored} columns, but its query gives {defined}"));
        }
        for (column, output) in table.columns.iter().zip(&query.outputs) {
            let (name, stored) = (&column.name, &column.data_type);
            let given = query.columns.get(output.column).data_type;
            if !can_hold(stored, given) {
                return fail(format!("stores {name} as {stored}, but its query gives {given}"));
            }
        }
        let mut read: Vec<_> = tables(&query.root).map(|table| &table.name).unique().collect();
        let mut seen = BTreeSet::new();
        while let Some(name) = read.pop() {
            if *name == table.name {
                return fail("reads itself, directly or through other views".into());
            }
            let below = self.get(name).filter(|_| seen.insert(name));
            read.extend(below.into_iter().flat_map(|registered| registered.view.tables()));
        }
        Ok(())
    }

    pub(crate) fn remove(&mut self, name: &TableName) -> bool {
        let Some(Registered { view, .. }) = self.by_name.remove(name) else { return false };
        self.tree_of(&view).remove(&view);
        for table in view.tables() {
            let Some(readers) = self.readers.get_mut(table) else { continue };
            readers.names.remove(name);
            readers.ordered -= usize::from(view.is_ordered());
            readers.grouped -= usize::from(view.is_grouped());
            if readers.names.is_empty() {
                self.readers.remove(table);
            }
        }
        true
    }

    pub(crate) fn switch(
        &mut self,
        name: &TableName,
        disabled: Option<String>,
    ) -> Result<(), Error> {
        let registered = self.by_name.get_mut(name).ok_or_else(|| Error::unknown_view(name))?;
        let (view, rank) = (registered.view.clone(), registered.rank);
        registered.disabled = disabled.or_else(|| view.unusable_changes());
        match registered.disabled {
            Some(_) => self.tree_of(&view).remove(&view),
            None => self.tree_of(&view).insert(&view, rank),
        }
        Ok(())
    }
}

/// The view with the constraints that its tables have now, or disabled if one has other columns.
fn over_present_tables(
    mut view: Arc<MaterializedView>,
    catalog: &dyn Catalog,
) -> Arc<MaterializedView> {
    let is_redefined = |old: &Table| {
        catalog.table(&old.name).filter(|new| new.name == old.name).is_some_and(|new| {
            let is_kept = |(a, b): (&Column, _)| a.is_like(b);
            old.columns.len() > new.columns.len()
                || !old.columns.iter().zip(&new.columns).all(is_kept)
        })
    };
    if let Some(table) = view.query.tables().iter().find(|table| is_redefined(table)) {
        let reason = format!("{} was defined again, with other columns", table.name);
        Arc::make_mut(&mut view).disabled.get_or_insert(reason);
    } else if let Some(query) = view.query.rebind(catalog) {
        Arc::make_mut(&mut view).query = query;
    }
    view
}

/// Whether a column of the type `stored` can hold `given` values. Engines pick their own widths, and
/// some keep dates as text and booleans as integers, so a stored value is cast when it is read.
fn can_hold(stored: &DataType, given: &DataType) -> bool {
    match (stored, given) {
        (DataType::Other(_), _) | (_, DataType::Other(_)) => true,
        (_, DataType::Boolean) if stored.is_integer() => true,
        _ => stored.is_text() || stored.common(given).is_some(),
    }
}

impl Statistics for Views {
    fn rows(&self, table: &Table) -> Option<f64> {
        self.statistics.rows(table).or_else(|| Some(self.get(&table.name)?.estimate.rows))
    }

    fn column(&self, table: &Table, position: usize) -> Option<Arc<ColumnStatistics>> {
        self.statistics.column(table, position).or_else(|| {
            let Registered { view, estimate, .. } = self.get(&table.name)?;
            with_stack(|| estimate.column(view, position, self))
        })
    }

    fn sample(&self, table: &Table) -> Option<Arc<RowSample>> {
        self.statistics.sample(table)
    }

    fn key_buckets(&self, table: &Table) -> Vec<Arc<KeyBuckets>> {
        self.statistics.key_buckets(table)
    }

    fn column_groups(&self, table: &Table) -> Vec<Arc<ColumnGroup>> {
        self.statistics.column_groups(table)
    }

    fn subplan_rows(&self, subplan: &Rel) -> Option<f64> {
        self.statistics.subplan_rows(subplan)
    }

    fn knows_subplans(&self) -> bool {
        self.statistics.knows_subplans()
    }
}
