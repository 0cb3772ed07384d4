//! Tables and views, with their columns.

use eggplan::ir::{Column, Table, TableName};
use postgres::Transaction;
use postgres::types::Oid;

use super::Relations;
use super::types::Types;
use crate::error::Result;

/// The last column tells the user's tables and views from the server's own, those of extensions,
/// sequences and composite types.
const RELATIONS: &str = "
    SELECT c.oid, nspname::text, relname::text, relkind, relrowsecurity,
        relkind <> 'p' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid),
        has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'),
        EXISTS (SELECT FROM pg_partition_tree(CASE relkind WHEN 'p' THEN c.oid END)
            JOIN pg_foreign_table ON ftrelid = relid),
       nspname IN ('pg_catalog', 'information_schema') OR relkind IN ('S', 'c') OR relkind = 'v' AND c.oid IN
           (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e')
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'f', 'v', 'm', 'S', 'c') AND (nspname !~ '^pg_' OR nspname = 'pg_catalog')";

/// Since release 18 a `NOT NULL` can be added without being checked.
const COLUMNS: &str = "
    SELECT attrelid, attnum, attname::text, atttypid, atttypmod, attcollation,
        attnotnull AND (attrelid, attnum) NOT IN
            (SELECT conrelid, conkey[1] FROM pg_constraint WHERE contype = 'n' AND NOT convalidated)
    FROM pg_attribute WHERE attrelid = ANY ($1) AND attnum > 0 AND NOT attisdropped
    ORDER BY attrelid, attnum";

pub(super) struct Relation {
    pub(super) table: Table,
    /// The server's number for each column. Dropped columns leave gaps.
    pub(super) numbers: Vec<i16>,
    /// Whether its constraints and indexes cover all the rows that it shows. They do not for a
    /// foreign table, or for one that others inherit from.
    pub(super) enforced: bool,
    /// Whether it is a foreign table, or has one among its partitions.
    pub(super) foreign: bool,
    pub(super) readable: bool,
    /// Whether it is not the user's, so that only its columns are read.
    pub(super) system: bool,
}

impl Relation {
    pub(super) fn positions(&self, numbers: &[i16]) -> Option<Vec<usize>> {
        numbers.iter().map(|number| self.numbers.binary_search(number).ok()).collect()
    }
}

pub(super) fn read(transaction: &mut Transaction, types: &Types) -> Result<Relations> {
    let mut relations = Relations::new();
    for row in transaction.query(RELATIONS, &[])? {
        let name = TableName::in_schema(row.try_get::<_, &str>(1)?, row.try_get::<_, &str>(2)?);
        let is_foreign = row.try_get::<_, i8>(3)? == b'f' as i8 || row.try_get(7)?;
        let mut table = Table::new(name, []);
        table.row_security = row.try_get(4)?;
        // A view counts as volatile until its definition has been read.
        table.volatile = row.try_get::<_, i8>(3)? == b'v' as i8;
        let relation = Relation {
            table,
            numbers: Vec::new(),
            enforced: !is_foreign && !row.try_get(5)? && !row.try_get(8)?,
            system: row.try_get(8)?,
            foreign: is_foreign,
            readable: row.try_get::<_, Option<bool>>(6)? == Some(true),
        };
        relations.insert(row.try_get(0)?, relation);
    }
    for row in transaction.query(COLUMNS, &[&relations.keys().collect::<Vec<&Oid>>()])? {
        let Some(relation) = relations.get_mut(&row.try_get(0)?) else { continue };
        let data_type = types.get(row.try_get(3)?, row.try_get(4)?, row.try_get(5)?);
        let mut column = Column::new(row.try_get::<_, &str>(2)?, data_type);
        column.nullable = !(relation.enforced && row.try_get(6)?);
        relation.table.columns.push(column);
        relation.numbers.push(row.try_get(1)?);
    }
    Ok(relations)
}
