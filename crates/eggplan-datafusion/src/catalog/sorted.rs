//! Tells DataFusion of an order that the user declared, so that it can leave out a sort.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Constraints, Result};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::datasource::physical_plan::{FileScanConfig, FileScanConfigBuilder};
use datafusion::datasource::source::DataSourceExec;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion::physical_plan::ExecutionPlan;
use eggplan::ir::SortKey;

use super::Version;

/// A table each of whose files, or partitions in memory, is sorted.
#[derive(Debug)]
pub(super) struct Sorted {
    pub(super) table: Arc<dyn TableProvider>,
    pub(super) order: Vec<SortKey>,
    /// The rows for which the order was declared.
    pub(super) version: Arc<Version>,
}

impl Sorted {
    fn ordering(&self) -> Option<LexOrdering> {
        let schema = self.schema();
        LexOrdering::new(self.order.iter().map(|SortKey { column, direction }| {
            let column = Column::new(schema.field(column.index()).name(), column.index());
            let options = SortOptions::new(direction.descending, direction.nulls_first);
            PhysicalSortExpr::new(Arc::new(column), options)
        }))
    }
}

#[async_trait]
impl TableProvider for Sorted {
    fn schema(&self) -> SchemaRef {
        self.table.schema()
    }

    fn constraints(&self) -> Option<&Constraints> {
        self.table.constraints()
    }

    fn table_type(&self) -> TableType {
        self.table.table_type()
    }

    fn supports_filters_pushdown(&self, all: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        self.table.supports_filters_pushdown(all)
    }

    /// Any other kind of scan is left to state its own order.
    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let scan = self.table.scan(session, projection, filters, limit).await?;
        let (Some(exec), Some(ordering)) = (scan.downcast_ref::<DataSourceExec>(), self.ordering())
        else {
            return Ok(scan);
        };
        // Another session may have written since the version was checked.
        if !self.version.covers(scan.as_ref()) {
            return Ok(scan);
        }
        let (source, schema) = (exec.data_source(), self.schema());
        if let Some(memory) = source.downcast_ref::<MemorySourceConfig>()
            && memory.original_schema() == schema
        {
            let sorted = memory.clone().try_with_sort_information(vec![ordering])?;
            return Ok(DataSourceExec::from_data_source(sorted));
        }
        if let Some(files) = source.downcast_ref::<FileScanConfig>()
            && *files.file_source().table_schema().table_schema() == schema
        {
            let sorted = FileScanConfigBuilder::from(files.clone());
            let sorted = sorted.with_output_ordering(vec![ordering]).build();
            return Ok(DataSourceExec::from_data_source(sorted));
        }
        Ok(scan)
    }
}
