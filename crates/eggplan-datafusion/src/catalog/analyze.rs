//! Measures a table, for the distinct counts that providers seldom have.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType as Arrow;
use datafusion::common::ScalarValue;
use datafusion::functions_aggregate::expr_fn::{approx_distinct, count, max, min};
use datafusion::prelude::{DataFrame, cast, ident, lit};
use eggplan::ir::{ColumnStatistics, DataType, TableStatistics, Value};

use crate::error::Result;
use crate::types::{import_type, import_value};

/// Reads the table once.
pub(crate) async fn analyze(table: DataFrame) -> Result<TableStatistics> {
    let schema = table.schema().inner().clone();
    let is_simple = |arrow: &Arrow| !matches!(import_type(arrow), DataType::Other(_));
    let fields: Vec<_> = schema.fields().iter().filter(|f| is_simple(f.data_type())).collect();
    let mut calls = vec![count(lit(1))];
    for field in &fields {
        let column = || ident(field.name());
        let hashable = match field.data_type() {
            Arrow::Float32 | Arrow::Float64 | Arrow::Dictionary(..) => cast(column(), Arrow::Utf8),
            _ => column(),
        };
        calls.extend([count(column()), approx_distinct(hashable), min(column()), max(column())]);
    }
    let calls = calls.into_iter().enumerate().map(|(at, call)| call.alias(format!("measure#{at}")));
    let batches = table.aggregate(vec![], calls.collect())?.collect().await?;
    let mut values = Vec::new();
    for array in batches.iter().filter(|batch| batch.num_rows() > 0).flat_map(|b| b.columns()) {
        let value = import_value(&ScalarValue::try_from_array(array, 0)?);
        values.push(value.filter(|value| !value.is_null()));
    }

    let number = |value: &Option<Value>| value.as_ref().and_then(Value::as_f64);
    let mut statistics = TableStatistics::default();
    let Some((rows, measures)) = values.split_first() else { return Ok(statistics) };
    statistics.rows = number(rows);
    for (field, [present, distinct, least, greatest]) in fields.iter().zip(measures.as_chunks().0) {
        let mut column = ColumnStatistics::default();
        column.nulls = number(rows).zip(number(present)).map(|(rows, present)| rows - present);
        column.distinct = number(distinct).zip(number(present)).map(|(a, b)| a.min(b));
        (column.min, column.max) = (least.clone(), greatest.clone());
        statistics.columns.insert(field.name().into(), Arc::new(column));
    }
    Ok(statistics)
}
