//! Reading tables and indexes.

use std::cmp::Ordering;

use eggplan::ir::{
    BuiltinAggregate, ColumnId, ColumnSet, Distribution, Index, IndexScan, KeyBound, KeyMatch,
    MultiIndexScan, Pruning, Scan, Seek, SkipScan, SortKey, TableScan, Value,
};

use super::{Ran, Run, RunError, WorkerRows, require};
use crate::Row;
use crate::data::partition_of;
use crate::row::sort_by;

impl Run<'_> {
    pub(super) fn table_scan(&mut self, read: &TableScan) -> Ran<WorkerRows> {
        let scan = &read.scan;
        let local = |key: &SortKey| SortKey { column: scan.id(key.column.index()), ..*key };
        let (order, backward) = match read.sort.is_empty() {
            true => (scan.table.order.iter().map(local).collect(), read.backward),
            false => (read.sort.clone(), false),
        };
        let partitions = self.pruned(scan, &read.partitions, &read.pruning);
        self.read(scan, partitions.as_deref(), backward, |run, rows| Ok(run.sorted(rows, &order)))
            .map(|spread| only(spread, &scan.columns))
    }

    pub(super) fn index_scan(&mut self, read: &IndexScan) -> Ran<WorkerRows> {
        Ok(only(self.index_rows(read)?, &read.scan.columns))
    }

    pub(super) fn multi_index_scan(&mut self, read: &MultiIndexScan) -> Ran<WorkerRows> {
        let searches = || read.branches.iter().flatten();
        searches().try_for_each(verify_index)?;
        let first = searches().next();
        let partitions = first.and_then(|it| self.pruned(&it.scan, &it.partitions, &it.pruning));
        let spread = self.read(&read.scan, partitions.as_deref(), false, |run, rows| {
            let mut found = Vec::new();
            for row in run.shuffled(rows) {
                let mut is_found = false;
                for branch in &read.branches {
                    let entries = branch.iter().map(|search| run.entry(search, &row));
                    is_found |= entries.collect::<Ran<Vec<_>>>()?.iter().all(Option::is_some);
                }
                found.extend(is_found.then_some(row));
            }
            Ok(found)
        });
        Ok(only(spread?, &read.scan.columns))
    }

    pub(super) fn skip_scan(&mut self, skip: &SkipScan, at: &Distribution) -> Ran<WorkerRows> {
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
    fn index_rows(&mut self, read: &IndexScan) -> Ran<WorkerRows> {
        let IndexScan { scan, index, .. } = read;
        verify_index(read)?;
        let every = scan.table.partitioning.as_ref().map(|by| (0..by.partitions.len()).collect());
        let partitions = self.pruned(scan, &read.partitions.clone().or(every), &read.pruning);
        let is_btree = index.kind == Index::BTREE;
        self.read(scan, partitions.as_deref(), read.backward && is_btree, |run, rows| {
            let mut entries = Vec::new();
            for row in run.shuffled(rows) {
                match run.entry(read, &row)? {
                    Some(key) if is_btree => entries.push((key, row)),
                    Some(_) => {
                        entries.push((run.values(read.order.iter().map(|it| &it.0), &row)?, row))
                    }
                    None => {}
                }
            }
            let directions: Vec<_> = match is_btree {
                true => index.keys.iter().map(|key| key.direction).collect(),
                false => read.order.iter().map(|(_, direction)| *direction).collect(),
            };
            entries.sort_by(|a, b| sort_by(&a.0, &b.0, directions.iter().copied()));
            Ok(entries.into_iter().map(|(_, row)| row).collect())
        })
    }

    /// The keys of the row's entry, if the search finds it.
    fn entry(&mut self, read: &IndexScan, row: &Row) -> Ran<Option<Vec<Value>>> {
        let IndexScan { scan, index, seek, enforced, .. } = read;
        if !self.holds(&index.predicate.as_ref().map(|it| scan.localize(it)), &[row])? {
            return Ok(None);
        }
        let keys: Vec<_> = index.keys.iter().map(|key| scan.localize(&key.expr)).collect();
        let key = self.values(&keys, row)?;
        if !self.finds(seek, &key)? {
            return Ok(None);
        }
        if index.kind != Index::BTREE && !self.holds(&seek.conditions, &[row])? {
            // A lossy search finds further rows, which a filter above it has to drop.
            return Ok((self.holds(enforced, &[row])? && self.random.bool()).then_some(key));
        }
        let kept = self.holds(enforced, &[row])?;
        require(kept, format_args!("the seek does not enforce {enforced:?}"))?;
        Ok(Some(key))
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
            if found != Some(Ordering::Equal) {
                return Ok(found == Some(inside));
            }
            let further = self.values(&bound.further, &Row::default())?;
            let mut ties =
                key[seek.prefix.len() + 1..].iter().zip(&further).map(|(a, b)| a.compare(b));
            let decided = ties.find(|it| *it != Some(Ordering::Equal)).flatten();
            Ok(bound.inclusive && decided != Some(inside.reverse()))
        };
        Ok(!(seek.not_null && next.is_null())
            && within(&seek.lower, Ordering::Greater)?
            && within(&seek.upper, Ordering::Less)?)
    }

    /// Those of the `planned` partitions that are read this time.
    fn pruned(
        &self,
        scan: &Scan,
        planned: &Option<Vec<usize>>,
        by: &Pruning,
    ) -> Option<Vec<usize>> {
        Some(by.partitions(scan, planned.as_ref()?, &|value| self.value(value, &[]).ok()))
    }

    /// On each worker, the given partitions one after the other, each as `arrange` leaves it.
    fn read(
        &mut self,
        scan: &Scan,
        partitions: Option<&[usize]>,
        backward: bool,
        mut arrange: impl FnMut(&mut Self, Vec<Row>) -> Ran,
    ) -> Ran<WorkerRows> {
        let table = &scan.table;
        // A pinned table has each row's position for its address, and for every system column.
        let row = |(address, values): (i64, &Vec<Value>)| {
            let all = values.iter().cloned().chain(std::iter::repeat(Value::Integer(address)));
            (0..table.columns.len()).map(|at| scan.id(at)).zip(all).collect()
        };
        let stored = self.data.rows(&table.name);
        let fits = stored.iter().all(|values| values.len() == table.stored_width());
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
        let mut spread = self.place((0..).zip(stored).map(row).collect(), &distribution);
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

fn only(mut spread: WorkerRows, columns: &ColumnSet) -> WorkerRows {
    spread.iter_mut().flatten().for_each(|row| row.retain(columns));
    spread
}
