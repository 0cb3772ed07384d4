//! Whether rows obey what the catalog says of their table.

use std::sync::Arc;

use eggplan::ir::{Expr, PartitionBound, Partitioning, Table, Value};

use super::Database;
use crate::RunError;
use crate::row::Tuple;

/// The position of the partition that holds `value`.
pub(crate) fn partition_of(partitioning: &Partitioning, value: &Value) -> Option<usize> {
    let bounds = || partitioning.partitions.iter().map(|partition| &partition.bound);
    let own = bounds().position(|bound| match bound {
        PartitionBound::Range(from, to) => {
            !value.is_null()
                && from.iter().all(|from| value.compare(from).is_some_and(|is| is.is_ge()))
                && to.iter().all(|to| value.compare(to).is_some_and(|is| is.is_lt()))
        }
        PartitionBound::List(items) => items.iter().any(|item| {
            value.compare(item).map_or(value.is_null() && item.is_null(), |is| is.is_eq())
        }),
        _ => false,
    });
    own.or_else(|| bounds().position(|bound| *bound == PartitionBound::Default))
}

/// Whether `row` may join `others` in the table, foreign keys apart.
pub(super) fn admits(
    table: &Table,
    others: &[Vec<Value>],
    row: &[Value],
) -> Result<bool, RunError> {
    let present = table.columns.iter().zip(row).all(|(c, value)| c.nullable || !value.is_null());
    let housed = table.partitioning.iter().all(|by| partition_of(by, &row[by.column]).is_some());
    let unique = table.keys.iter().all(|key| !is_among(row, &key.columns, others, &key.columns));
    if !(present && housed && unique) {
        return Ok(false);
    }
    let value = |expr: &Expr| expr.evaluate(&|leaf| row.get(leaf.as_column()?.index()).cloned());
    for check in &table.checks {
        match value(check).map_err(RunError::from) {
            Ok(Value::Boolean(false)) | Err(RunError::Failed(_)) => return Ok(false),
            Ok(_) => {}
            Err(error) => return Err(error),
        }
    }
    // An engine refuses a row for which an index's key cannot be computed.
    let mut keys = table.indexes.iter().flat_map(|index| &index.keys);
    Ok(!keys
        .any(|key| matches!(value(&key.expr).map_err(RunError::from), Err(RunError::Failed(_)))))
}

/// Deletes rows that refer to no row, and then those that referred to them.
pub(super) fn delete_orphans(tables: &[Arc<Table>], data: &mut Database) {
    let find = |data: &Database| {
        tables.iter().find_map(|table| {
            let orphan = data.rows(&table.name).iter().position(|row| {
                table.foreign_keys.iter().any(|key| {
                    key.columns.iter().all(|at| !row[*at].is_null())
                        && !is_among(row, &key.columns, data.rows(&key.parent), &key.parent_columns)
                })
            });
            Some((table, orphan?))
        })
    };
    while let Some((table, position)) = find(data) {
        data.rows_mut(&table.name).remove(position);
    }
}

/// Whether one of `rows` has in `theirs` what `row` has in `own`, where NULL equals nothing.
fn is_among(row: &[Value], own: &[usize], rows: &[Vec<Value>], theirs: &[usize]) -> bool {
    let pick = |row: &[Value], columns: &[usize]| {
        let present = |at: &usize| row.get(*at).filter(|value| !value.is_null()).cloned();
        columns.iter().map(present).collect::<Option<_>>().map(Tuple)
    };
    let sought = pick(row, own);
    sought.is_some() && rows.iter().any(|other| pick(other, theirs) == sought)
}
