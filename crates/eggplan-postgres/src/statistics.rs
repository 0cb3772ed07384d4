//! `pg_class` and `pg_stats` as eggplan's statistics.

use std::sync::Arc;

use eggplan::ir::{ColumnStatistics, DataType, MemoryStatistics, Table, Value};
use postgres::{Row, Transaction};

use crate::error::Result;

/// A table's rows are those of itself and all below it. Like the server's planner, this scales
/// each count by how much the table has grown since it was taken.
const ROWS: &str = "
    WITH RECURSIVE family (position, oid) AS (
        SELECT position, c.oid
        FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS wanted (schema, name, position)
        JOIN pg_namespace n ON n.nspname = schema
        JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = name
        UNION SELECT position, inhrelid FROM family JOIN pg_inherits ON inhparent = oid)
    SELECT position, sum(CASE WHEN relpages = 0 OR relkind = 'f' THEN reltuples
        ELSE reltuples::float8 / relpages * pg_relation_size(oid) / current_setting('block_size')::int END)
    FROM family JOIN pg_class USING (oid)
    WHERE reltuples >= 0 AND relkind <> 'p'
    GROUP BY position";

const COLUMNS: &str = "
    SELECT DISTINCT ON (position, attname) position, attname::text, null_frac, n_distinct, avg_width,
        most_common_vals::text::text[], most_common_freqs, histogram_bounds::text::text[]
    FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS wanted (schema, name, position)
    JOIN pg_stats ON schemaname = schema AND tablename = name
    ORDER BY position, attname, inherited DESC";

pub(crate) fn read(
    transaction: &mut Transaction,
    tables: &[Arc<Table>],
) -> Result<MemoryStatistics> {
    transaction.batch_execute("SET LOCAL search_path = pg_catalog; SET LOCAL jit = off")?;
    let names = tables.iter().map(|table| (table.name.schema.as_deref(), table.name.name.as_str()));
    let (schemas, names): (Vec<_>, Vec<_>) = names.unzip();
    let table_of =
        |row: &Row| Ok::<_, crate::Error>(tables.get(row.try_get::<_, i64>(0)? as usize - 1));
    let mut statistics = MemoryStatistics::new();
    for row in transaction.query(ROWS, &[&schemas, &names])? {
        if let (Some(table), Some(rows)) = (table_of(&row)?, row.try_get::<_, Option<f64>>(1)?) {
            statistics.set_rows(table.name.clone(), rows.round());
        }
    }
    for row in transaction.query(COLUMNS, &[&schemas, &names])? {
        let (Some(table), name) = (table_of(&row)?, row.try_get::<_, &str>(1)?) else { continue };
        let rows = statistics.tables.get(&table.name).and_then(|known| known.rows);
        if let (Some(rows), Some(position)) = (rows, table.position(name)) {
            *statistics.column_mut(table.name.clone(), name) =
                column(&row, rows, &table.columns[position].data_type)?;
        }
    }
    Ok(statistics)
}

fn column(row: &Row, rows: f64, data_type: &DataType) -> Result<ColumnStatistics> {
    let mut column = ColumnStatistics::default();
    column.nulls = Some((f64::from(row.try_get::<_, f32>(2)?) * rows).round());
    // A negative count is a share of the rows, and zero is unknown.
    let distinct = f64::from(row.try_get::<_, f32>(3)?);
    column.distinct = (distinct != 0.0)
        .then(|| if distinct < 0.0 { (-distinct * rows).round() } else { distinct });
    column.width = Some(row.try_get::<_, i32>(4)?.into());
    // The values of an array column come as an array of arrays, which is of no use here.
    let texts = |at| row.try_get::<_, Option<Vec<&str>>>(at).ok().flatten().unwrap_or_default();
    let value = |text: &str| match data_type {
        DataType::Other(name) if **name == "bpchar" => Some(text.trim_end_matches(' ').into()),
        DataType::Other(_) => Some(text.into()),
        _ => Value::parse(text, data_type).ok(),
    };
    let shares = row.try_get::<_, Option<Vec<f32>>>(6)?.unwrap_or_default();
    let common = texts(5).into_iter().zip(shares);
    column.most_common = common
        .filter_map(|(text, share)| Some((value(text)?, (f64::from(share) * rows).round())))
        .collect();
    if data_type.has_known_order() {
        column.histogram = texts(7).into_iter().filter_map(value).collect();
        let seen =
            || column.histogram.iter().chain(column.most_common.iter().map(|(value, _)| value));
        (column.min, column.max) = (seen().min().cloned(), seen().max().cloned());
        // Like the server, trust no fewer than ten bounds to say how much text has some start.
        if data_type.is_text() && column.histogram.len() < 10 {
            column.histogram.clear();
        }
    }
    Ok(column)
}
