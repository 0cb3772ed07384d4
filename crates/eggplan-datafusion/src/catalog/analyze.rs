//! Measures tables, for the distinct counts, samples and skew that providers seldom have.

use std::sync::Arc;

use datafusion::common::ScalarValue;
use datafusion::prelude::{DataFrame, ident};
use eggplan::ir::{MemoryStatistics, Table, Value};
use eggplan::statistics::{Pass, StatisticsBuilder};
use futures::StreamExt;

use crate::error::Result;
use crate::types::import_value;

/// Each table comes with its rows.
pub(crate) async fn analyze(tables: &[(Arc<Table>, DataFrame)]) -> Result<MemoryStatistics> {
    let mut builder = StatisticsBuilder::new(tables.iter().map(|(table, _)| table.clone()));
    while let Some(pass) = builder.next_pass() {
        if let Some((_, rows)) = tables.iter().find(|(table, _)| table.name == pass.table().name) {
            feed(pass, rows.clone()).await?;
        }
    }
    let mut statistics = builder.finish();
    // The builder took the columns that it was not given for NULL.
    for (table, _) in tables {
        let Some(known) = statistics.tables.get_mut(&table.name) else { continue };
        for column in table.columns.iter().filter(|column| column.data_type.is_other()) {
            known.columns.remove(&column.name);
            known
                .sample
                .iter_mut()
                .for_each(|it| _ = Arc::make_mut(it).columns.remove(&column.name));
            known.key_buckets.retain(|key| !key.columns.contains(&column.name));
        }
    }
    Ok(statistics)
}

async fn feed(mut pass: Pass<'_>, rows: DataFrame) -> Result<()> {
    let table = pass.table().clone();
    let mut read = pass.columns().to_vec();
    read.retain(|&at| !table.columns[at].data_type.is_other());
    let columns = read.iter().map(|&at| ident(table.columns[at].name.as_str()));
    let mut batches = rows.select(columns.collect::<Vec<_>>())?.execute_stream().await?;
    let mut row = vec![Value::Null; table.columns.len()];
    while let Some(batch) = batches.next().await.transpose()? {
        for index in 0..batch.num_rows() {
            for (&at, array) in read.iter().zip(batch.columns()) {
                row[at] = import_value(&ScalarValue::try_from_array(array, index)?)
                    .unwrap_or(Value::Null);
            }
            pass.add(&row);
        }
    }
    Ok(())
}
