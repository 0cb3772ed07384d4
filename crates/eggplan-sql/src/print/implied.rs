//! Opaque keys of `GROUP BY` that follow from a primary key. `json` has no equality, so they are
//! left out of the clause.

use eggplan_ir::{Aggregate, BuiltinAggregate, ColumnId, Op, Rel, Scan};
use itertools::Itertools;

use super::rel::columns_of;
use super::select::Select;
use super::sql::{SUBQUERY, Sql};
use super::{Printer, Result};

impl Printer {
    /// The keys that need not be listed, each with any new way to read it once `select` is grouped.
    ///
    /// PostgreSQL sees that a column follows from its table's key, but not through a derived table.
    /// There it is read again, as `(SELECT p.doc FROM p WHERE p.id = q.id)`.
    pub(super) fn implied_keys(
        &mut self,
        aggregate: &Aggregate,
        input: &Rel,
        select: &Select,
    ) -> Result<Vec<(ColumnId, Option<Sql>)>> {
        let mut implied = Vec::new();
        if !self.can.postgres_library || self.opaque.is_empty() {
            return Ok(implied);
        }
        let calls = aggregate.calls.iter().map(|(_, call)| call);
        let tests = calls.filter(|call| call.builtin() == Some(BuiltinAggregate::Grouping));
        let tested = columns_of(tests.flat_map(|call| &call.arguments));
        let everywhere = aggregate.sets.iter().fold(aggregate.group.clone(), |all, it| &all & it);
        let usable = &everywhere & &select.stored;
        for column in (&usable - &tested).iter() {
            let Some(from_table) = self.opaque.get(&column) else { continue };
            let Some(scan) = source(input, column) else { continue };
            let Some(key) = scan.table.keys.iter().find(|key| key.primary) else { continue };
            if !key.columns.iter().all(|at| scan.id(*at) != column && usable.contains(scan.id(*at)))
            {
                continue;
            }
            let is_derived = self.column(column)?.text != *from_table;
            let again = is_derived.then(|| self.look_up(scan, column, &key.columns));
            implied.push((column, again.transpose()?));
        }
        Ok(implied)
    }

    fn look_up(&mut self, scan: &Scan, column: ColumnId, key: &[usize]) -> Result<Sql> {
        let (table, alias) =
            (self.table_name(&scan.table)?, self.names.aliases.fresh(&scan.alias)?);
        let stored = |at| self.stored_name(&scan.table, at).map(|name| Sql::column(&alias, &name));
        let equal = |at: &usize| Ok(format!("{} = {}", stored(*at)?, self.column(scan.id(*at))?));
        let condition = key.iter().map(equal).collect::<Result<Vec<_>>>()?.iter().join(" AND ");
        let value = stored(column.index() - scan.id(0).index())?;
        Ok(Sql::atom(format!("(SELECT {value} FROM {table} AS {alias} WHERE {condition})"))
            .with(SUBQUERY))
    }
}

/// The scan that gives `column`, if its rows arrive as they are stored. A lock may give a newer
/// row, and a grouping set may blank a part of one.
fn source(mut rel: &Rel, column: ColumnId) -> Option<&Scan> {
    loop {
        match rel.op() {
            Op::Scan(scan) => return Some(scan),
            Op::Aggregate(aggregate) if !aggregate.sets.is_empty() => return None,
            Op::Lock(_) | Op::Write(_) => return None,
            _ => rel = rel.inputs().iter().find(|input| input.columns().contains(column))?,
        }
    }
}
