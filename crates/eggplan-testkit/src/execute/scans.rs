//! Reading tables and indexes.

use std::cmp::Ordering;

use eggplan::ir::{
    BuiltinAggregate, ColumnId, ColumnSet, Distribution, IndexScan, KeyBound, KeyMatch, Scan, Seek,
    SkipScan, SortKey, TableScan, Value,
};

use super::{Ran, Run, RunError, Spread, require};
use crate::Row;
use crate::data::partition_of;
use crate::row::sort_by;

impl Run<'_> {
    pub(super) fn table_scan(&mut self, read: &TableScan) -> Ran<Spread> {
        let scan = &read.scan;
        let local = |key: &SortKey| SortKey { column: scan.id(key.column.index()), ..*key };
        let (order, backward) = match read.sort.is_empty() {
            true => (scan.table.order.iter().map(local).collect(), read.backward),
            false => (read.sort.clone(), false),
        };
        self.read(scan, read.partitions.as_deref(), backward, |run, rows| {
            Ok(run.sorted(rows, &order))
        })
        .map(|spread| only(spread, &scan.columns))
    }

    pub(super) fn index_scan(&mut self, read: &IndexScan) -> Ran<Spread> {
        Ok(only(self.index_rows(read)?, &read.scan.columns))
    }

    pub(super) fn skip_scan(&mut self, skip: &SkipScan, at: &Distribution) -> Ran<Spread> {
        let (read, aggregate) = (&skip.rows, &skip.aggregate);
        let keys = read.index.keys.iter().skip(read.seek.prefix.len());
        let mut keys = keys.map(|key| read.scan.localize(&key.expr));
        let leading = keys.by_ref().take(aggregate.group.len()).filter_map(|key| key.as_column());
        let grouped = leading.collect::<ColumnSet>() == aggregate.group;
        let next: Vec<_> = keys.take(1).collect();
        let extremes = aggregate.calls.iter().all(|(_, call)| {
            matches!(call.builtin(), Some(BuiltinAggregate::Min | BuiltinAggregate::Max))
                && call.filter.is_none()
                && call.arguments == next
        });
        require(grouped && extremes, format_args!("SkipScan does not fit {}", read.index.name))?;
        let mut spread = self.index_rows(read)?;
        let active = if *at == Distribution::Single { 1 } else { self.workers };
        for rows in spread.iter_mut().take(active) {
            *rows = self.stream_aggregate(aggregate, rows)?;
        }
        Ok(spread)
    }

    /// The rows that an index scan finds, with all of the table's columns.
    fn index_rows(&mut self, read: &IndexScan) -> Ran<Spread> {
        let IndexScan { scan, index, .. } = read;
        verify_index(read)?;
        let keys: Vec<_> = index.keys.iter().map(|key| scan.localize(&key.expr)).collect();
        let predicate = index.predicate.as_ref().map(|predicate| scan.localize(predicate));
        let every = scan.table.partitioning.as_ref().map(|by| (0..by.partitions.len()).collect());
        let partitions = read.partitions.clone().or(every);
        self.read(scan, partitions.as_deref(), read.backward, |run, rows| {
            let mut entries = Vec::new();
            for row in run.shuffled(rows) {
                if !run.holds(&predicate, &[&row])? {
                    continue;
                }
                let key = run.values(&keys, &row)?;
                if run.finds(&read.seek, &key)? {
                    let kept = run.holds(&read.enforced, &[&row])?;
                    require(kept, format_args!("the seek does not enforce {:?}", read.enforced))?;
                    entries.push((key, row));
                }
            }
            entries.sort_by(|a, b| sort_by(&a.0, &b.0, index.keys.iter().map(|key| key.direction)));
            Ok(entries.into_iter().map(|(_, row)| row).collect())
        })
    }

    fn finds(&self, seek: &Seek, key: &[Value]) -> Ran<bool> {
        for (wanted, value) in seek.prefix.iter().zip(key) {
            let matches = match wanted {
                KeyMatch::Null => value.is_null(),
                KeyMatch::InArray(array) => {
                    let test = eggplan::ir::Expr::literal(value.clone()).in_array(array.clone());
                    !value.is_null() && self.value(&test, &[])? == Value::Boolean(true)
                }
                KeyMatch::OneOf(items) => (self.values(items, &Row::default())?.iter())
                    .any(|item| value.compare(item) == Some(Ordering::Equal)),
                other => return Err(RunError::Unsupported(format!("the seek {other:?}"))),
            };
            if !matches {
                return Ok(false);
            }
        }
        let Some(next) = key.get(seek.prefix.len()) else { return Ok(true) };
        let within = |bound: &Option<KeyBound>, inside: Ordering| -> Ran<bool> {
            let Some(bound) = bound else { return Ok(true) };
            let found = next.compare(&self.value(&bound.value, &[])?);
            Ok(found == Some(inside) || (bound.inclusive && found == Some(Ordering::Equal)))
        };
        Ok(!(seek.not_null && next.is_null())
            && within(&seek.lower, Ordering::Greater)?
            && within(&seek.upper, Ordering::Less)?)
    }

    /// On each worker, the given partitions one after the other, each as `arrange` leaves it.
    fn read(
        &mut self,
        scan: &Scan,
        partitions: Option<&[usize]>,
        backward: bool,
        mut arrange: impl FnMut(&mut Self, Vec<Row>) -> Ran,
    ) -> Ran<Spread> {
        let table = &scan.table;
        let row = |values: &Vec<Value>| {
            values.iter().enumerate().map(|(at, value)| (scan.id(at), value.clone())).collect()
        };
        let stored = self.data.rows(&table.name);
        let fits = stored.iter().all(|values| values.len() == table.columns.len());
        if !fits {
            return Err(RunError::Unsupported(format!(
                "{} with rows of another width",
                table.name
            )));
        }
        let distribution = match &table.distribution {
            Distribution::Hashed(by) => {
                Distribution::Hashed(by.iter().map(|column| scan.id(column.index())).collect())
            }
            other => other.clone(),
        };
        let mut spread = self.place(stored.iter().map(row).collect(), &distribution);
        for rows in &mut spread {
            let parts = match (partitions, &table.partitioning) {
                (Some(wanted), Some(by)) => {
                    let home = |row: &Row| partition_of(by, row.value(scan.id(by.column)));
                    let part = |at| rows.iter().filter(|r| home(r) == Some(at)).cloned().collect();
                    wanted.iter().copied().map(part).collect()
                }
                _ => vec![rows.clone()],
            };
            rows.clear();
            for part in parts {
                let mut part = arrange(self, part)?;
                if backward {
                    part.reverse();
                }
                rows.append(&mut part);
            }
        }
        Ok(spread)
    }
}

fn verify_index(read: &IndexScan) -> Ran<()> {
    let IndexScan { scan, index, seek, .. } = read;
    let name = &index.name;
    require(scan.table.indexes.contains(index), format_args!("the table has no index {name}"))?;
    let ranged = seek.lower.is_some() || seek.upper.is_some() || seek.not_null;
    let fits = seek.prefix.len() + usize::from(ranged) <= index.keys.len();
    require(fits, format_args!("the seek has more keys than {name}"))?;
    let keys = index.keys.iter().filter_map(|key| key.expr.as_column().map(ColumnId::index));
    let stored: ColumnSet = keys.chain(index.included.clone()).map(|at| scan.id(at)).collect();
    let covers = !read.covering || index.clustered || scan.columns.is_subset(&stored);
    require(covers, format_args!("{name} does not cover {:?}", scan.columns))
}

fn only(mut spread: Spread, columns: &ColumnSet) -> Spread {
    spread.iter_mut().flatten().for_each(|row| row.retain(columns));
    spread
}
