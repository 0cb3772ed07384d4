//! Tables that are split by the range or the list of one column.

use std::fmt::Write;

use eggplan::ir::{Catalog, MemoryCatalog, Partitioning, Table, TableName};
use eggplan::sql::load_schema;
use postgres::Transaction;

use super::{Reading, Relations};
use crate::error::Result;

const PARTITIONED: &str = "
    SELECT partrelid, partattrs[0],
        partstrat IN ('r', 'l') AND partnatts = 1 AND (SELECT opcdefault FROM pg_opclass WHERE oid = partclass[0])
            AND partcollation[0] IN (SELECT attcollation FROM pg_attribute WHERE attrelid = partrelid AND attnum = partattrs[0]),
        ARRAY(SELECT quote_ident(relname) || ' PARTITION OF parent.parent ' || pg_get_expr(relpartbound, oid)
            FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhparent = partrelid ORDER BY oid)
    FROM pg_partitioned_table";

impl Reading {
    pub(super) fn read_partitions(
        &mut self,
        transaction: &mut Transaction,
        relations: &mut Relations,
    ) -> Result<()> {
        for row in transaction.query(PARTITIONED, &[])? {
            let Some(relation) = relations.get_mut(&row.try_get(0)?) else { continue };
            let column = relation.numbers.binary_search(&row.try_get(1)?).ok();
            let partitioning = match (column, row.try_get(2)?) {
                // The server does not check what a foreign partition holds.
                (Some(_), true) if !relation.enforced => {
                    Err("a partition is a foreign table".into())
                }
                (Some(column), true) => {
                    partitioning(&relation.table, column, &row.try_get::<_, Vec<&str>>(3)?)
                }
                _ => Err("it is not by one column's range or list".into()),
            };
            let table = &mut relation.table;
            match partitioning {
                Ok(partitioning) => table.partitioning = partitioning,
                Err(reason) => {
                    self.skip(&table.name, format!("the partitioning of {}", table.name), reason)
                }
            }
        }
        Ok(())
    }
}

/// The server gives bounds only as DDL, so the schema reader reads them, for a table of that column.
fn partitioning(
    table: &Table,
    column: usize,
    partitions: &[&str],
) -> Result<Option<Partitioning>, String> {
    let mut parent =
        Table::new(TableName::in_schema("parent", "parent"), [table.columns[column].clone()]);
    parent.partitioning = Some(Partitioning::new(0, Vec::new()));
    let (name, mut catalog, mut ddl) = (parent.name.clone(), MemoryCatalog::new(), String::new());
    catalog.add_table(parent);
    partitions
        .iter()
        .try_for_each(|partition| write!(ddl, "CREATE TABLE {partition};"))
        .map_err(|e| e.to_string())?;
    match load_schema(&ddl, &mut catalog).as_deref() {
        Ok([]) => {}
        Ok([warning, ..]) => return Err(warning.cause.message().into()),
        Err(error) => return Err(error.message().into()),
    }
    let read = catalog.table(&name).and_then(|parent| parent.partitioning.clone());
    Ok(read.map(|read| Partitioning::new(column, read.partitions)))
}
