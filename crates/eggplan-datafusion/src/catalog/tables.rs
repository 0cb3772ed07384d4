//! The tables that queries have read, and what the user has declared about them.
//!
//! A table is its provider, not its name: a DataFrame can read one that has no name, and what was
//! declared for a dropped table must not pass to the next of that name.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Weak};

use datafusion::catalog::{Session, TableProvider};
use datafusion::common::TableReference;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::LogicalPlan;
use eggplan::ir::{
    Column, ColumnGroup, ColumnStatistics, KeyBuckets, Name, RowSample, SortKey, Statistics, Table,
    TableName, TableStatistics,
};
use parking_lot::RwLock;

use super::Version;
use super::appended::Appended;
use super::provided::Provided;
use super::sorted::Sorted;
use crate::error::{Error, Result};
use crate::types::import_type;

type Provider = Arc<dyn TableProvider>;

#[derive(Default)]
pub(crate) struct Tables(RwLock<State>);

#[derive(Default)]
struct State {
    known: HashMap<TableName, Known>,
    by_address: HashMap<usize, TableName>,
    /// How many providers have had each name. The second `t` is known as `t#2`.
    uses: HashMap<String, usize>,
    /// Counts the changes to declarations, on which the analysis of views depends.
    version: u64,
}

pub(crate) struct Known {
    /// Weak, so that a dropped table is freed. It also keeps the address from being used again.
    provider: Weak<dyn TableProvider>,
    reference: TableReference,
    pub(crate) table: Arc<Table>,
    /// Absent until the provider is asked, and again after a write.
    provided: Option<Arc<Provided>>,
    /// The rows that its order, index copies and views describe. Absent if it has none of these.
    pub(crate) version: Option<Arc<Version>>,
    pub(crate) statistics: TableStatistics,
    pub(crate) order: Vec<SortKey>,
    /// The table that holds each index.
    pub(crate) indexes: HashMap<Name, TableName>,
}

impl Tables {
    /// Learns about every table that `plan` reads.
    pub(crate) async fn meet_all(
        &self,
        plan: &LogicalPlan,
        session: &dyn Session,
    ) -> Result<Vec<TableName>> {
        self.forget_dropped();
        let mut scans = Vec::new();
        plan.apply_with_subqueries(|node| {
            if let LogicalPlan::TableScan(scan) = node
                && let Ok(provider) = source_as_provider(&scan.source)
            {
                scans.push((scan.table_name.clone(), provider));
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        let mut names = Vec::new();
        for (reference, provider) in scans {
            names.push(self.meet(&reference, &provider, session).await);
        }
        Ok(names)
    }

    pub(crate) async fn meet(
        &self,
        reference: &TableReference,
        provider: &Provider,
        session: &dyn Session,
    ) -> TableName {
        if let Some(known) = self.0.read().find(provider).filter(|known| known.provided.is_some()) {
            return known.table.name.clone();
        }
        let provided = Provided::ask(provider.as_ref(), session).await;
        let mut state = self.0.write();
        let known = state.find_or_add(reference, provider);
        let table = Arc::make_mut(&mut known.table);
        table.unbounded = provided.unbounded;
        table.order = if known.order.is_empty() { &provided.order } else { &known.order }.clone();
        known.provided = Some(Arc::new(provided));
        table.name.clone()
    }

    /// Learns about the rows that were appended to `table`.
    pub(super) fn meet_appended(&self, table: &Table, appended: &Appended) -> Arc<Table> {
        let mut provided = Provided::default();
        provided.statistics.rows = self.rows(table).map(|rows| rows * appended.share);
        let reference = TableReference::bare(format!("{}+appended", table.name));
        let mut state = self.0.write();
        let known = state.find_or_add(&reference, &appended.rows);
        known.provided = Some(Arc::new(provided));
        known.table.clone()
    }

    pub(crate) fn version(&self) -> u64 {
        self.0.read().version
    }

    pub(crate) fn table(&self, name: &TableName) -> Option<Arc<Table>> {
        Some(self.0.read().known.get(name)?.table.clone())
    }

    pub(crate) fn table_of(&self, provider: &Provider) -> Result<Arc<Table>> {
        match self.0.read().find(provider) {
            Some(known) if !known.table.unbounded => Ok(known.table.clone()),
            Some(known) => {
                Err(Error::unsupported(format!("the endless table {}", known.reference)))
            }
            None => Err(Error::unsupported("a table whose provider changes during planning")),
        }
    }

    pub(crate) fn provided(&self, provider: &Provider) -> Option<Arc<Provided>> {
        self.0.read().find(provider)?.provided.clone()
    }

    /// A table's provider, and its version if it is being watched.
    pub(crate) fn last_seen(&self, table: &TableName) -> Option<(Provider, Option<Arc<Version>>)> {
        let state = self.0.read();
        let known = state.known.get(table)?;
        Some((known.provider.upgrade()?, known.version.clone()))
    }

    /// These tables, and those that hold their indexes.
    pub(crate) fn with_index_copies(&self, tables: BTreeSet<TableName>) -> BTreeSet<TableName> {
        let state = self.0.read();
        let known = tables.iter().filter_map(|table| state.known.get(table));
        known.flat_map(|known| known.indexes.values()).chain(&tables).cloned().collect()
    }

    /// What to scan for a table, or for one of its indexes.
    pub(crate) fn storage(
        &self,
        table: &TableName,
        index: Option<&Name>,
    ) -> Result<(TableReference, Provider)> {
        let state = self.0.read();
        let find = || {
            let mut known = state.known.get(table)?;
            if let Some(index) = index {
                known = state.known.get(known.indexes.get(index)?)?;
            }
            let (table, order) = (known.provider.upgrade()?, known.order.clone());
            let provider = match known.version.clone().filter(|_| !order.is_empty()) {
                Some(version) => Arc::new(Sorted { table, order, version }),
                None => table,
            };
            Some((known.reference.clone(), provider))
        };
        find().ok_or_else(|| Error::unsupported(format!("{table}, which changed during planning")))
    }

    pub(crate) fn declare(&self, table: &TableName, change: impl FnOnce(&mut Known)) {
        let mut state = self.0.write();
        state.version += 1;
        if let Some(known) = state.known.get_mut(table) {
            change(known);
        }
    }

    /// Forgets the order of a table whose rows change, and any copy that it has or is.
    pub(crate) fn note_write(&self, provider: &Provider) {
        let state = &mut *self.0.write();
        let Some(name) = state.by_address.get(&address(provider)).cloned() else { return };
        if let Some(known) = state.known.get_mut(&name) {
            (known.provided, known.version) = (None, None);
            known.order.clear();
        }
        state.drop_indexes(|table, holder| (*table == name) != (*holder == name));
    }

    fn forget_dropped(&self) {
        let is_dropped = |known: &Known| known.provider.strong_count() == 0;
        if !self.0.read().known.values().any(is_dropped) {
            return;
        }
        let state = &mut *self.0.write();
        let dropped: HashMap<_, _> = state.known.extract_if(|_, known| is_dropped(known)).collect();
        state.by_address.retain(|_, name| !dropped.contains_key(name));
        state.drop_indexes(|_, holder| dropped.contains_key(holder));
    }

    /// Asks the user's statistics first, and then the provider's.
    fn estimate<T>(&self, table: &Table, ask: impl Fn(&TableStatistics) -> Option<T>) -> Option<T> {
        let state = self.0.read();
        let known = state.known.get(&table.name)?;
        ask(&known.statistics).or_else(|| ask(&known.provided.as_ref()?.statistics))
    }
}

impl Statistics for Tables {
    fn rows(&self, table: &Table) -> Option<f64> {
        self.estimate(table, |statistics| statistics.rows)
    }

    fn column(&self, table: &Table, position: usize) -> Option<Arc<ColumnStatistics>> {
        let name = &table.columns.get(position)?.name;
        self.estimate(table, |statistics| statistics.columns.get(name).cloned())
    }

    fn sample(&self, table: &Table) -> Option<Arc<RowSample>> {
        self.estimate(table, |statistics| statistics.sample.clone())
    }

    fn key_buckets(&self, table: &Table) -> Vec<Arc<KeyBuckets>> {
        self.estimate(table, |statistics| Some(statistics.key_buckets.clone())).unwrap_or_default()
    }

    fn column_groups(&self, table: &Table) -> Vec<Arc<ColumnGroup>> {
        self.estimate(table, |statistics| Some(statistics.column_groups.clone()))
            .unwrap_or_default()
    }
}

impl State {
    fn find(&self, provider: &Provider) -> Option<&Known> {
        self.known.get(self.by_address.get(&address(provider))?)
    }

    fn find_or_add(&mut self, reference: &TableReference, provider: &Provider) -> &mut Known {
        let name = self.by_address.entry(address(provider)).or_insert_with(|| {
            let uses = self.uses.entry(reference.table().to_owned()).or_default();
            *uses += 1;
            let suffix = if *uses > 1 { format!("#{uses}") } else { String::new() };
            TableName::from(format!("{}{suffix}", reference.table()).as_str())
        });
        // DataFusion takes scans of one name for scans of one table when it compares subqueries.
        let is_taken = self.known.values().any(|other| other.reference == *reference);
        self.known.entry(name.clone()).or_insert_with(|| Known {
            provider: Arc::downgrade(provider),
            reference: if is_taken { TableReference::bare(&*name.name) } else { reference.clone() },
            table: Arc::new(describe(name, provider.as_ref())),
            provided: None,
            version: None,
            statistics: TableStatistics::default(),
            order: Vec::new(),
            indexes: HashMap::new(),
        })
    }

    /// `is_lost` gets the indexed table, and the one that holds the index.
    fn drop_indexes(&mut self, is_lost: impl Fn(&TableName, &TableName) -> bool) {
        for (table, known) in &mut self.known {
            for (index, _) in known.indexes.extract_if(|_, holder| is_lost(table, holder)) {
                tracing::info!(%index, "an index no longer matches its table, and is dropped");
                Arc::make_mut(&mut known.table).indexes.retain(|each| each.name != index);
                self.version += 1;
            }
        }
    }
}

fn address(provider: &Provider) -> usize {
    Arc::as_ptr(provider).addr()
}

/// DataFusion does not enforce a provider's keys, so they are left out.
fn describe(name: &TableName, provider: &dyn TableProvider) -> Table {
    let schema = provider.schema();
    let columns = schema.fields().iter().map(|field| {
        let column = Column::new(field.name(), import_type(field.data_type()));
        if field.is_nullable() { column } else { column.not_null() }
    });
    Table::new(name.clone(), columns)
}
