//! What a table's provider says about its rows.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::datatypes::Schema;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::{self, Result};
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::statistics::{StatisticsArgs, StatisticsContext};
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use eggplan::ir::{ColumnId, ColumnStatistics, DataType, Direction, SortKey, TableStatistics};

use crate::types::{import_type, import_value};

/// A guess at the size of a value, for files that know only their length.
const BYTES_PER_VALUE: f64 = 8.0;

#[derive(Default)]
pub(crate) struct Provided {
    pub(super) statistics: TableStatistics,
    pub(super) order: Vec<SortKey>,
    pub(super) unbounded: bool,
    pub(crate) exact_rows: bool,
    /// The columns whose least and greatest values are known exactly.
    pub(crate) exact_extremes: HashSet<String>,
}

impl Provided {
    /// Most providers, `MemTable` and `ListingTable` among them, tell only through a planned scan.
    pub(super) async fn ask(provider: &dyn TableProvider, session: &dyn Session) -> Self {
        let schema = provider.schema();
        if let Some(statistics) = provider.statistics() {
            return Self::from_statistics(&statistics, &schema);
        }
        let scan = provider.scan(session, None, &[], None).await;
        scan.and_then(|scan| Self::from_scan(scan.as_ref(), &schema)).unwrap_or_else(|error| {
            // Some providers refuse a scan without filters.
            tracing::info!(%error, "a table gave no statistics");
            Self::default()
        })
    }

    fn from_scan(scan: &dyn ExecutionPlan, schema: &Schema) -> Result<Self> {
        let statistics = StatisticsContext::new().compute(scan, &StatisticsArgs::new())?;
        let mut statistics = Arc::unwrap_or_clone(statistics);
        if let (None, Some(bytes)) = (statistics.num_rows.get_value(), file_bytes(scan)) {
            statistics.total_byte_size = Precision::Inexact(bytes);
        }
        let keys = scan.output_ordering().into_iter().flat_map(|keys| keys.iter());
        let order = keys.map_while(|key| {
            let column = ColumnId::new(key.expr.downcast_ref::<Column>()?.index());
            let (descending, nulls_first) = (key.options.descending, key.options.nulls_first);
            Some(SortKey { column, direction: Direction { descending, nulls_first } })
        });
        let (order, unbounded) = (order.collect(), scan.boundedness().is_unbounded());
        Ok(Self { order, unbounded, ..Self::from_statistics(&statistics, schema) })
    }

    fn from_statistics(given: &common::Statistics, schema: &Schema) -> Self {
        let number = |count: &Precision<usize>| count.get_value().map(|count| *count as f64);
        let row_bytes = BYTES_PER_VALUE * schema.fields().len().max(1) as f64;
        let rows = number(&given.num_rows);
        let exact_rows = given.num_rows.is_exact() == Some(true);
        let mut provided = Self { exact_rows, ..Self::default() };
        provided.statistics.rows = rows.or(number(&given.total_byte_size).map(|n| n / row_bytes));
        for (field, given) in schema.fields().iter().zip(&given.column_statistics) {
            let mut column = ColumnStatistics::default();
            column.distinct = number(&given.distinct_count);
            column.nulls = number(&given.null_count);
            if !matches!(import_type(field.data_type()), DataType::Other(_)) {
                [column.min, column.max] = [&given.min_value, &given.max_value]
                    .map(|end| end.get_value().and_then(import_value).filter(|v| !v.is_null()));
            }
            if [&given.min_value, &given.max_value].iter().all(|end| end.is_exact() == Some(true)) {
                provided.exact_extremes.insert(field.name().clone());
            }
            provided.statistics.columns.insert(field.name().into(), Arc::new(column));
        }
        provided
    }
}

/// The size of the files that `scan` reads, which is all that is known of CSV or JSON.
fn file_bytes(scan: &dyn ExecutionPlan) -> Option<usize> {
    let source = scan.downcast_ref::<DataSourceExec>()?.data_source();
    let groups = &source.downcast_ref::<FileScanConfig>()?.file_groups;
    let files = groups.iter().flat_map(|group| group.iter());
    files.map(|file| file.effective_size()).sum::<u64>().try_into().ok()
}
