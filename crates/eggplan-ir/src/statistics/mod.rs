//! Estimates about the data. They steer the choice of a plan, and never its result.

mod fingerprint;
mod hash;
mod sample;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use fingerprint::{Fingerprint, Fingerprinter};
pub use hash::{hash_value, mix_hashes};
pub use sample::{Bin, ColumnGroup, KeyBuckets, RowSample, SampledColumn};

use crate::{Name, Rel, Table, TableName, Value};

/// The source of estimates. It is asked lazily, and only about what a query touches.
///
/// ```
/// use eggplan_ir::{Statistics, Table};
///
/// /// Knows the size of one table. The optimizer guesses the rest.
/// struct Sizes;
///
/// impl Statistics for Sizes {
///     fn rows(&self, table: &Table) -> Option<f64> {
///         (table.name.name == "sales").then_some(1e9)
///     }
/// }
///
/// assert_eq!(Sizes.rows(&Table::new("sales", [])), Some(1e9));
/// ```
pub trait Statistics: Send + Sync {
    /// The number of rows in a table.
    fn rows(&self, table: &Table) -> Option<f64>;

    /// What is known of the column at `position`.
    fn column(&self, _table: &Table, _position: usize) -> Option<Arc<ColumnStatistics>> {
        None
    }

    /// Some of a table's rows, for filters on several columns.
    fn sample(&self, _table: &Table) -> Option<Arc<RowSample>> {
        None
    }

    /// How a table's rows are spread over each key that it is joined by.
    fn key_buckets(&self, _table: &Table) -> Vec<Arc<KeyBuckets>> {
        Vec::new()
    }

    /// What is known of several of a table's columns together.
    fn column_groups(&self, _table: &Table) -> Vec<Arc<ColumnGroup>> {
        Vec::new()
    }

    /// The number of rows of any subplan, in place of the optimizer's own estimate.
    /// [`Rel::fingerprint`] is a key to keep such numbers by.
    fn subplan_rows(&self, _subplan: &Rel) -> Option<f64> {
        None
    }

    /// Whether [`subplan_rows`](Self::subplan_rows) is also to be asked about joins that are neither
    /// written nor chosen. That takes time, but its figures then serve every order of the tables alike.
    fn knows_subplans(&self) -> bool {
        false
    }
}

/// What is known of one column. Values have the column's type.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ColumnStatistics {
    /// The number of different values, without NULL.
    pub distinct: Option<f64>,
    /// The number of rows that hold NULL.
    pub nulls: Option<f64>,
    /// The least value.
    pub min: Option<Value>,
    /// The greatest value.
    pub max: Option<Value>,
    /// The mean size of a value, in bytes.
    pub width: Option<f64>,
    /// The most common values, each with its number of rows.
    pub most_common: Vec<(Value, f64)>,
    /// Ascending bounds that split the rows not in `most_common` into buckets of equal size.
    pub histogram: Vec<Value>,
    /// The most common words in the rows not in `most_common`, each with the number of rows that
    /// have it. An empty list says that no word is common.
    pub common_words: Option<Vec<(Name, f64)>>,
}

/// What is known of one table.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TableStatistics {
    /// The number of rows.
    pub rows: Option<f64>,
    /// The columns, by name.
    pub columns: BTreeMap<Name, Arc<ColumnStatistics>>,
    /// Some of its rows.
    pub sample: Option<Arc<RowSample>>,
    /// Its join keys.
    pub key_buckets: Vec<Arc<KeyBuckets>>,
    /// Its columns that have statistics together.
    pub column_groups: Vec<Arc<ColumnGroup>>,
}

/// [`Statistics`] held in memory.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MemoryStatistics {
    /// The tables, each under exactly its [`Table::name`].
    pub tables: BTreeMap<TableName, TableStatistics>,
    /// The rows that subplans were seen to have, which take the place of estimates.
    pub observed: BTreeMap<Fingerprint, f64>,
}

impl MemoryStatistics {
    /// No statistics yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a table's number of rows.
    pub fn set_rows(&mut self, table: impl Into<TableName>, rows: f64) {
        self.tables.entry(table.into()).or_default().rows = Some(rows);
    }

    /// A column's statistics, to fill in.
    pub fn column_mut(
        &mut self,
        table: impl Into<TableName>,
        column: impl Into<Name>,
    ) -> &mut ColumnStatistics {
        let table = self.tables.entry(table.into()).or_default();
        Arc::make_mut(table.columns.entry(column.into()).or_default())
    }
}

impl Statistics for MemoryStatistics {
    fn rows(&self, table: &Table) -> Option<f64> {
        self.tables.get(&table.name)?.rows
    }

    fn column(&self, table: &Table, position: usize) -> Option<Arc<ColumnStatistics>> {
        self.tables.get(&table.name)?.columns.get(&table.columns.get(position)?.name).cloned()
    }

    fn sample(&self, table: &Table) -> Option<Arc<RowSample>> {
        self.tables.get(&table.name)?.sample.clone()
    }

    fn key_buckets(&self, table: &Table) -> Vec<Arc<KeyBuckets>> {
        self.tables.get(&table.name).map(|known| known.key_buckets.clone()).unwrap_or_default()
    }

    fn column_groups(&self, table: &Table) -> Vec<Arc<ColumnGroup>> {
        self.tables.get(&table.name).map(|known| known.column_groups.clone()).unwrap_or_default()
    }

    fn subplan_rows(&self, subplan: &Rel) -> Option<f64> {
        if self.observed.is_empty() || !subplan.stands_alone() {
            return None;
        }
        self.observed.get(&subplan.fingerprint()).copied()
    }

    fn knows_subplans(&self) -> bool {
        !self.observed.is_empty()
    }
}

impl<T: Statistics + ?Sized> Statistics for Arc<T> {
    fn rows(&self, table: &Table) -> Option<f64> {
        T::rows(self, table)
    }

    fn column(&self, table: &Table, position: usize) -> Option<Arc<ColumnStatistics>> {
        T::column(self, table, position)
    }

    fn sample(&self, table: &Table) -> Option<Arc<RowSample>> {
        T::sample(self, table)
    }

    fn key_buckets(&self, table: &Table) -> Vec<Arc<KeyBuckets>> {
        T::key_buckets(self, table)
    }

    fn column_groups(&self, table: &Table) -> Vec<Arc<ColumnGroup>> {
        T::column_groups(self, table)
    }

    fn subplan_rows(&self, subplan: &Rel) -> Option<f64> {
        T::subplan_rows(self, subplan)
    }

    fn knows_subplans(&self) -> bool {
        T::knows_subplans(self)
    }
}
