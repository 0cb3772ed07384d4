//! The rows that were appended to a table between two of its versions, as a table of their own.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{MemTable, Session, TableProvider};
use datafusion::common::{Result, Statistics, internal_err};
use datafusion::datasource::listing::ListingTable;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfig, FileScanConfigBuilder};
use datafusion::datasource::source::DataSourceExec;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;

use super::version::{Batch, File, Version};

type Provider = Arc<dyn TableProvider>;

#[derive(Clone)]
pub(super) struct Appended {
    pub(super) rows: Provider,
    /// Their share of the table, by rows or by bytes.
    pub(super) share: f64,
}

impl Appended {
    /// What `table` has gained since `then`, if it is known to have lost nothing.
    pub(super) fn between(table: &Provider, then: &Version, now: &Version) -> Option<Self> {
        match (then, now) {
            (Version::Partitions(then), Version::Partitions(now)) => {
                table.downcast_ref::<MemTable>()?;
                Self::batches(table.schema(), then, now)
            }
            (
                Version::Files { scanned: read, stored: kept },
                Version::Files { scanned, stored },
            ) => {
                table.downcast_ref::<ListingTable>()?;
                (read.is_subset(scanned) && kept.is_subset(stored)).then_some(())?;
                let (files, bytes) = (scanned - read, |all: &BTreeSet<File>| {
                    all.iter().map(File::size).sum::<u64>()
                });
                let share = bytes(&files) as f64 / bytes(scanned).max(1) as f64;
                Some(Self { rows: Arc::new(SomeFiles { table: table.clone(), files }), share })
            }
            _ => None,
        }
    }

    fn batches(schema: SchemaRef, then: &[Vec<Batch>], now: &[Vec<Batch>]) -> Option<Self> {
        (then.len() == now.len()).then_some(())?;
        let gained = then.iter().zip(now).map(|(then, now)| now.strip_prefix(then.as_slice()));
        let gained = gained.collect::<Option<Vec<_>>>()?;
        let rows = |all: &[Batch]| all.iter().map(Batch::rows).sum::<usize>();
        let all = now.iter().map(|it| rows(it)).sum::<usize>();
        let share = gained.iter().map(|it| rows(it)).sum::<usize>() as f64 / all.max(1) as f64;
        let held = |all: &[Batch]| all.iter().map(|batch| batch.upgrade(&schema)).collect();
        let partitions = gained.into_iter().map(held).collect::<Option<_>>()?;
        Some(Self { rows: Arc::new(MemTable::try_new(schema, partitions).ok()?), share })
    }
}

/// Some of the files of a table.
#[derive(Debug)]
struct SomeFiles {
    table: Provider,
    files: BTreeSet<File>,
}

#[async_trait]
impl TableProvider for SomeFiles {
    fn schema(&self) -> SchemaRef {
        self.table.schema()
    }

    fn table_type(&self) -> TableType {
        self.table.table_type()
    }

    fn supports_filters_pushdown(&self, all: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        self.table.supports_filters_pushdown(all)
    }

    /// With a limit, the table might list only files that are not wanted.
    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        _limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let scan = self.table.scan(session, projection, filters, None).await?;
        let source = scan.downcast_ref::<DataSourceExec>().map(DataSourceExec::data_source);
        let Some(config) = source.and_then(|source| source.downcast_ref::<FileScanConfig>()) else {
            return match scan.downcast_ref::<EmptyExec>() {
                Some(_) => Ok(scan),
                None => internal_err!("a table of files was scanned by {}", scan.name()),
            };
        };
        let wanted = config.file_groups.iter().map(|group| {
            let files =
                group.iter().filter(|file| self.files.contains(&File::of(&file.object_meta)));
            FileGroup::new(files.cloned().collect())
        });
        let groups: Vec<_> = wanted.filter(|group| !group.is_empty()).collect();
        if groups.is_empty() {
            return Ok(Arc::new(EmptyExec::new(scan.schema())));
        }
        // DataFusion would answer a `count(*)` from the statistics of the whole table.
        let some = FileScanConfigBuilder::from(config.clone())
            .with_file_groups(groups)
            .with_statistics(Statistics::new_unknown(&self.schema()))
            .with_output_partitioning(None);
        Ok(DataSourceExec::from_data_source(some.build()))
    }
}
