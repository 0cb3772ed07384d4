//! What tells whether a table still has the rows that it had.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

use chrono::{DateTime, Utc};
use datafusion::arrow::array::{Array, RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Result;
use datafusion::datasource::listing::ListingTable;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::object_store::ObjectMeta;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use futures::TryStreamExt;

/// The embedder's own versions of tables.
pub(crate) type Versions = Arc<dyn Fn(&dyn TableProvider) -> Option<u64> + Send + Sync>;

/// Two equal versions of a table have the same rows in the same order.
#[derive(Debug, PartialEq)]
pub(crate) enum Version {
    Supplied(u64),
    /// DataFusion caches listings, so a scan may miss a new file and still read one that was
    /// overwritten. Both what it would read and what the store has now must stay the same.
    Files {
        scanned: BTreeSet<File>,
        stored: BTreeSet<File>,
    },
    Partitions(Vec<Vec<Batch>>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct File {
    path: String,
    size: u64,
    modified: DateTime<Utc>,
    e_tag: Option<String>,
}

/// Arrays never change. A weak pointer keeps an address from being used again, and holds no data.
#[derive(Debug)]
pub(crate) struct Batch {
    rows: usize,
    columns: Vec<Weak<dyn Array>>,
}

impl Version {
    /// The table's present version, if it can have one.
    pub(crate) async fn of(
        provider: &dyn TableProvider,
        session: &dyn Session,
        supplied: Option<&Versions>,
    ) -> Result<Option<Self>> {
        if let Some(number) = supplied.and_then(|version| version(provider)) {
            return Ok(Some(Self::Supplied(number)));
        }
        let mut version = Self::of_scan(provider.scan(session, None, &[], None).await?.as_ref());
        if let Some(Self::Files { stored, .. }) = &mut version
            && let Some(table) = provider.downcast_ref::<ListingTable>()
        {
            *stored = stored_files(table, session).await?;
        }
        Ok(version)
    }

    /// Whether `scan` reads only what the table had at this version.
    pub(super) fn covers(&self, scan: &dyn ExecutionPlan) -> bool {
        match (self, Self::of_scan(scan)) {
            (Self::Supplied(_), _) => true,
            (Self::Files { scanned: all, .. }, Some(Self::Files { scanned, .. })) => {
                scanned.is_subset(all)
            }
            (_, now) => now.as_ref() == Some(self),
        }
    }

    fn of_scan(scan: &dyn ExecutionPlan) -> Option<Self> {
        if scan.downcast_ref::<EmptyExec>().is_some() {
            return Some(Self::Files { scanned: BTreeSet::new(), stored: BTreeSet::new() });
        }
        let source = scan.downcast_ref::<DataSourceExec>()?.data_source();
        if let Some(memory) = source.downcast_ref::<MemorySourceConfig>() {
            let partitions =
                memory.partitions().iter().map(|all| all.iter().map(Batch::of).collect());
            return Some(Self::Partitions(partitions.collect()));
        }
        let groups = &source.downcast_ref::<FileScanConfig>()?.file_groups;
        let files = groups.iter().flat_map(|group| group.iter());
        let scanned = files.map(|file| File::of(&file.object_meta)).collect();
        Some(Self::Files { scanned, stored: BTreeSet::new() })
    }
}

async fn stored_files(table: &ListingTable, session: &dyn Session) -> Result<BTreeSet<File>> {
    let is_flat = session.config_options().execution.listing_table_ignore_subdirectory;
    let (extension, mut files) = (&table.options().file_extension, BTreeSet::new());
    for url in table.table_paths() {
        let mut listing = session.runtime_env().object_store(url)?.list(Some(url.prefix()));
        while let Some(file) = listing.try_next().await? {
            if file.location.as_ref().ends_with(extension) && url.contains(&file.location, is_flat)
            {
                files.insert(File::of(&file));
            }
        }
    }
    Ok(files)
}

impl File {
    pub(super) fn size(&self) -> u64 {
        self.size
    }

    pub(super) fn of(file: &ObjectMeta) -> Self {
        let (path, e_tag) = (file.location.to_string(), file.e_tag.clone());
        Self { path, size: file.size, modified: file.last_modified, e_tag }
    }
}

impl Batch {
    pub(super) fn rows(&self) -> usize {
        self.rows
    }

    /// The batch itself, if something still holds its arrays.
    pub(super) fn upgrade(&self, schema: &SchemaRef) -> Option<RecordBatch> {
        let columns = self.columns.iter().map(Weak::upgrade).collect::<Option<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        RecordBatch::try_new_with_options(schema.clone(), columns, &options).ok()
    }

    fn of(batch: &RecordBatch) -> Self {
        Self {
            rows: batch.num_rows(),
            columns: batch.columns().iter().map(Arc::downgrade).collect(),
        }
    }
}

impl PartialEq for Batch {
    fn eq(&self, other: &Self) -> bool {
        let address = |column: &Weak<dyn Array>| column.as_ptr().addr();
        self.rows == other.rows
            && self.columns.iter().map(address).eq(other.columns.iter().map(address))
    }
}
