//! `pg_class`, `pg_stats` and `pg_stats_ext` as eggplan's statistics.

use std::sync::Arc;

use eggplan::ir::{
    ColumnGroup, ColumnStatistics, DataType, ForeignKey, MemoryStatistics, Table, Value,
};
use eggplan::statistics::Pass;
use itertools::Itertools;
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

/// The first two lists name columns by number, as `{"1, 3": 20}` and `{"1 => 3": 0.9}`.
const GROUPS: &str = "
    SELECT DISTINCT ON (position, statistics_schemaname, statistics_name) position,
        ARRAY(SELECT attname::text FROM generate_series(1, relnatts) AS number
            LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum = number ORDER BY number),
        e.n_distinct::text, dependencies::text, attnames::text[],
        ARRAY(SELECT unnest(most_common_vals)), most_common_freqs
    FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS wanted (schema, name, position)
    JOIN pg_stats_ext e ON schemaname = schema AND tablename = name
    JOIN pg_namespace n ON n.nspname = schema
    JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = name
    ORDER BY position, statistics_schemaname, statistics_name,
        to_jsonb(e) ->> 'inherited' DESC";

pub(crate) fn read(
    transaction: &mut Transaction,
    tables: &[Arc<Table>],
) -> Result<MemoryStatistics> {
    let (schemas, names) = names(transaction, tables)?;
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
    for row in transaction.query(GROUPS, &[&schemas, &names])? {
        if let Some(table) = table_of(&row)?
            && let Some(known) = statistics.tables.get_mut(&table.name)
        {
            let groups = groups(&row, table, known.rows.unwrap_or_default())?;
            known.column_groups.extend(groups.into_iter().map(Arc::new));
        }
    }
    Ok(statistics)
}

/// What one `CREATE STATISTICS` has gathered, but for expressions, whose numbers are negative.
fn groups(row: &Row, table: &Table, rows: f64) -> Result<Vec<ColumnGroup>> {
    let by_number: Vec<Option<&str>> = row.try_get(1)?;
    let name = |number: &str| {
        (*by_number.get(number.parse::<usize>().ok()?.checked_sub(1)?)?).map(Into::into)
    };
    let mut groups = Vec::new();
    for is_dependency in [false, true] {
        let text =
            row.try_get::<_, Option<&str>>(2 + usize::from(is_dependency))?.unwrap_or_default();
        for (numbers, figure) in text.split('"').skip(1).tuples() {
            let numbers = numbers.split([',', ' ', '=', '>']).filter(|it| !it.is_empty());
            let Some(columns) = numbers.map(name).collect() else { continue };
            let mut group = ColumnGroup::default();
            group.columns = columns;
            *(if is_dependency { &mut group.dependency } else { &mut group.distinct }) =
                figure.trim_matches([':', ' ', ',', '}']).parse().ok();
            groups.push(group);
        }
    }
    let names = row.try_get::<_, Option<Vec<&str>>>(4)?.unwrap_or_default();
    let columns: Option<Vec<_>> =
        names.iter().map(|it| table.columns.get(table.position(it)?)).collect();
    let (texts, shares): (Vec<Option<&str>>, Option<Vec<f64>>) = (row.try_get(5)?, row.try_get(6)?);
    if let (Some(columns), Some(shares)) = (columns.filter(|it| it.len() > 1), shares) {
        // Each combination ends with the values of any expressions.
        let combinations =
            texts.chunks((texts.len() / shares.len().max(1)).max(columns.len())).zip(shares);
        let common = combinations.filter_map(|(texts, share)| {
            let values = texts.iter().zip(&columns).map(|(text, column)| {
                text.map_or(Some(Value::Null), |text| value(text, &column.data_type))
            });
            Some((values.collect::<Option<_>>()?, (share * rows).round()))
        });
        let mut group = ColumnGroup::default();
        (group.columns, group.most_common) =
            (names.into_iter().map(Into::into).collect(), common.collect());
        groups.push(group);
    }
    Ok(groups)
}

fn value(text: &str, data_type: &DataType) -> Option<Value> {
    match data_type {
        DataType::Other(name) if **name == "bpchar" => Some(text.trim_end_matches(' ').into()),
        DataType::Other(_) => Some(text.into()),
        _ => Value::parse(text, data_type).ok(),
    }
}

pub(crate) fn readable(
    transaction: &mut Transaction,
    tables: &[Arc<Table>],
) -> Result<Vec<Arc<Table>>> {
    const READABLE: &str = "
        SELECT position FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS wanted (schema, name, position)
        JOIN pg_namespace n ON n.nspname = schema
        JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = name
        WHERE relkind IN ('r', 'p', 'm') AND relispopulated AND NOT row_security_active(c.oid)
            AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
        ORDER BY position";
    let (schemas, names) = names(transaction, tables)?;
    let rows = transaction.query(READABLE, &[&schemas, &names])?;
    rows.iter().map(|row| Ok(tables[row.try_get::<_, i64>(0)? as usize - 1].clone())).collect()
}

pub(crate) fn with_declared_keys(
    transaction: &mut Transaction,
    tables: &[Arc<Table>],
) -> Result<Vec<Arc<Table>>> {
    const DECLARED: &str = "
        WITH known AS (
            SELECT position, c.oid FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS wanted (schema, name, position)
            JOIN pg_namespace n ON n.nspname = schema
            JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = name)
        SELECT child.position, parent.position,
            ARRAY(SELECT attname::text FROM unnest(conkey) WITH ORDINALITY AS k (number, place)
                JOIN pg_attribute ON attrelid = conrelid AND attnum = number ORDER BY place),
            ARRAY(SELECT attname::text FROM unnest(confkey) WITH ORDINALITY AS k (number, place)
                JOIN pg_attribute ON attrelid = confrelid AND attnum = number ORDER BY place)
        FROM pg_constraint JOIN known child ON child.oid = conrelid JOIN known parent ON parent.oid = confrelid
        ORDER BY 1, 2, 3";
    let (schemas, names) = names(transaction, tables)?;
    let positions = |table: &Table, names: Vec<&str>| {
        names.iter().map(|name| table.position(name)).collect::<Option<Vec<_>>>()
    };
    let mut declared = tables.to_vec();
    for row in transaction.query(DECLARED, &[&schemas, &names])? {
        let child = Arc::make_mut(&mut declared[row.try_get::<_, i64>(0)? as usize - 1]);
        let parent = &tables[row.try_get::<_, i64>(1)? as usize - 1];
        let sides = positions(child, row.try_get(2)?).zip(positions(parent, row.try_get(3)?));
        let key = sides.map(|(from, to)| ForeignKey::new(from, parent.name.clone(), to));
        let key = key.filter(|key| !child.foreign_keys.contains(key));
        child.foreign_keys.extend(key);
    }
    Ok(declared)
}

/// The schemas and names of the tables, for a query of the server's own catalog.
fn names<'t>(
    transaction: &mut Transaction,
    tables: &'t [Arc<Table>],
) -> Result<(Vec<Option<&'t str>>, Vec<&'t str>)> {
    transaction.batch_execute("SET LOCAL search_path = pg_catalog; SET LOCAL jit = off")?;
    Ok(tables.iter().map(|table| (table.name.schema.as_deref(), table.name.name.as_str())).unzip())
}

/// Streams a table to a pass, in text that [`read`] would have given. Only wanted columns travel.
pub(crate) fn feed(transaction: &mut Transaction, mut pass: Pass<'_>) -> Result<()> {
    let quoted = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
    let table = pass.table().clone();
    let mut columns =
        table.columns.iter().enumerate().map(|(at, column)| match &column.data_type {
            _ if !pass.columns().contains(&at) => "NULL".into(),
            // This drops the padding of a char(n).
            DataType::Other(name) if **name == "bpchar" => quoted(&column.name) + "::text",
            _ if column.padding.is_some() => quoted(&column.name) + "::text",
            _ => quoted(&column.name),
        });
    let name = table.name.schema.iter().chain([&table.name.name]).map(|it| quoted(it)).join(".");
    // A scan that is not parallel, and starts at the first page, gives the same figures every time.
    transaction.batch_execute(
        "SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL synchronize_seqscans = off",
    )?;
    crate::rows::stream(transaction, &format!("SELECT {} FROM {name}", columns.join(", ")), |row| {
        pass.add(row);
        Ok(())
    })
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
    let value = |text| value(text, data_type);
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
