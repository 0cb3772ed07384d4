//! The foreign keys and checks that every row obeys at all times.

use eggplan::ir::ForeignKey;
use postgres::Transaction;
use postgres::types::Oid;

use super::relations::Relation;
use super::{Reading, Relations};
use crate::error::Result;

/// A key to a partitioned table comes with one to each partition, and those do not hold alone.
/// Nor does one whose triggers are off, be it on a partition, or one that a transaction may defer.
/// A key with a `PERIOD`, from release 18, does not compare by equality.
const FOREIGN_KEYS: &str = "
    WITH RECURSIVE unguarded (id) AS (
        SELECT tgconstraint FROM pg_trigger WHERE tgenabled IN ('D', 'R')
        UNION SELECT conparentid FROM pg_constraint JOIN unguarded ON oid = id)
    SELECT conrelid, conkey, confrelid, confkey FROM pg_constraint c
    WHERE contype = 'f' AND convalidated AND NOT condeferrable AND conparentid = 0
        AND oid NOT IN (SELECT id FROM unguarded) AND to_jsonb(c) ->> 'conperiod' IS DISTINCT FROM 'true'
        AND NOT EXISTS (SELECT FROM unnest(conkey, confkey) AS pair (child, parent)
            JOIN pg_attribute a ON (a.attrelid, a.attnum) = (conrelid, child)
            JOIN pg_attribute b ON (b.attrelid, b.attnum) = (confrelid, parent)
            WHERE a.attcollation <> b.attcollation)
    ORDER BY oid";

const CHECKS: &str = "
    SELECT conrelid, conname::text, pg_get_expr(conbin, conrelid) FROM pg_constraint
    WHERE contype = 'c' AND convalidated AND conrelid = ANY ($1)
    ORDER BY oid";

impl Reading {
    pub(super) fn read_constraints(
        &mut self,
        transaction: &mut Transaction,
        relations: &mut Relations,
    ) -> Result<()> {
        for row in transaction.query(FOREIGN_KEYS, &[])? {
            let (child, parent): (Oid, Oid) = (row.try_get(0)?, row.try_get(2)?);
            let (from, to): (Vec<i16>, Vec<i16>) = (row.try_get(1)?, row.try_get(3)?);
            let key = relations.get(&child).zip(relations.get(&parent));
            let key = key.and_then(|(child, parent)| foreign_key(child, &from, parent, &to));
            relations.entry(child).and_modify(|child| child.table.foreign_keys.extend(key));
        }
        for row in transaction.query(CHECKS, &[&relations.keys().collect::<Vec<&Oid>>()])? {
            let relation = relations.get_mut(&row.try_get(0)?).filter(|relation| relation.enforced);
            let Some(Relation { table, .. }) = relation else { continue };
            match self.fixed_expr(table, row.try_get(2)?) {
                Ok(check) => table.checks.push(check),
                Err(reason) => self.skip(
                    &table.name,
                    format!("the check {}", row.try_get::<_, &str>(1)?),
                    reason,
                ),
            }
        }
        Ok(())
    }
}

/// The key, unless a query could find a row of the child without its parent.
fn foreign_key(
    child: &Relation,
    from: &[i16],
    parent: &Relation,
    to: &[i16],
) -> Option<ForeignKey> {
    let (from, to) = (child.positions(from)?, parent.positions(to)?);
    let compare_alike = from.iter().zip(&to).all(|(from, to)| {
        let (from, to) =
            (&child.table.columns[*from].data_type, &parent.table.columns[*to].data_type);
        from == to || (from.is_exact_number() && to.is_exact_number())
    });
    let holds = child.enforced && parent.enforced && !parent.table.row_security && compare_alike;
    holds.then(|| ForeignKey::new(from, parent.table.name.clone(), to))
}
