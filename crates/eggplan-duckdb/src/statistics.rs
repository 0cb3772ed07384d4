//! Statistics from a sample of the rows.

use std::sync::Arc;

use eggplan::ir::{Table, TableStatistics, Value};
use eggplan::statistics::TableBuilder;
use itertools::Itertools;

use crate::connection::{Connection, quoted, table};
use crate::error::Result;
use crate::listing::Relation;

const SAMPLED_ROWS: f64 = 5_000.0;

pub(crate) fn read(
    connection: &mut dyn Connection,
    relation: &Relation,
    stored: &Arc<Table>,
) -> Result<TableStatistics> {
    let (name, mut statistics) = (relation.qualified(), TableStatistics::default());
    if relation.is_temporary() || !relation.is_native {
        statistics.rows = relation.rows;
        return Ok(statistics);
    }
    if relation.is_view {
        statistics.rows = estimated_rows(connection, &name);
        return Ok(statistics);
    }
    let count = table(connection, &format!("SELECT count(*) FROM {name}"))?.pop();
    let rows = count.and_then(|[count]| count.parse().ok()).unwrap_or(0.0);
    let columns = relation.columns.iter();
    let columns = columns.map(|(name, ..)| format!("left(CAST({} AS VARCHAR), 256)", quoted(name)));
    // Unlike `USING SAMPLE`, this takes the same rows on any number of threads.
    let sample = format!(
        "SELECT {} FROM {name} WHERE hash(rowid) % {} = 0 ORDER BY rowid LIMIT {}",
        { columns }.join(", "),
        f64::max(rows / SAMPLED_ROWS, 1.0).ceil(),
        2.0 * SAMPLED_ROWS,
    );
    let mut builder = TableBuilder::new(stored.clone());
    for row in connection.rows(&sample)? {
        let value = |text: Option<String>| text.as_deref().map_or(Value::Null, Value::from);
        builder.add(&row.into_iter().map(value).collect_vec());
    }
    Ok(builder.finish_sample_of(rows))
}

/// DuckDB's own estimate, since running a view may take any time. It has none for a view over a
/// temporary table, which this connection cannot see.
fn estimated_rows(connection: &mut dyn Connection, view: &str) -> Option<f64> {
    let rows = connection.rows(&format!("EXPLAIN (FORMAT JSON) SELECT * FROM {view}")).ok()?;
    let plan = rows.last()?.last()?.as_ref()?;
    // An operator's figures follow those of its inputs.
    let figures = plan.rsplit("\"Estimated Cardinality\": \"");
    figures.filter_map(|rest| rest.split('"').next()?.parse().ok()).find(|rows| *rows > 0.0)
}
