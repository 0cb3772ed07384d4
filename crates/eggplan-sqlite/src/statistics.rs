//! Statistics from the data.

use std::collections::BTreeSet;
use std::sync::Arc;

use eggplan::ir::{ForeignKey, MemoryStatistics, Table, TableStatistics, Value};
use eggplan::statistics::{Pass, TableBuilder};
use itertools::Itertools;
use rusqlite::Row;

use crate::error::Result;
use crate::schema::references;
use crate::store::{Store, from_sqlite};
use crate::text::{qualified, quoted};

/// How much of a table to read for its statistics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effort {
    /// About 3,000 rows, picked by rowid where the table has one. Every figure is an estimate.
    Sample,
    /// Every row. Counts of rows and NULLs are exact, as are the least and greatest numbers.
    Full,
}

const QUICK_SAMPLE: u32 = 3_000;
/// A larger sample would take longer than the small refresh that it is for.
const GLANCE: u32 = 1_000;

impl Store<'_> {
    /// The statistics of one table. The same data gives the same figures.
    ///
    /// The buckets of join keys need all the tables: see [`feed`](Self::feed).
    pub fn analyze(&self, table: &Table, effort: Effort) -> Result<TableStatistics> {
        self.of_readable_columns(table, |select| self.read(table, select, effort))
    }

    /// Statistics from a query for the table's columns, or else for those that can be read.
    fn of_readable_columns(
        &self,
        table: &Table,
        gather: impl Fn(&str) -> Result<TableStatistics>,
    ) -> Result<TableStatistics> {
        let all = Vec::from_iter(0..table.columns.len());
        gather(&select(table, &all, &[])).or_else(|error| {
            let unreadable = self.unreadable_columns(&table.name.name)?;
            if unreadable.is_empty() {
                return Err(error);
            }
            let mut statistics = gather(&select(table, &all, &unreadable))?;
            statistics.columns.retain(|name, _| !unreadable.iter().any(|it| **it == **name));
            Ok(statistics)
        })
    }

    fn read(&self, table: &Table, select: &str, effort: Effort) -> Result<TableStatistics> {
        if effort == Effort::Sample
            && let Some(probed) = self.probe(table, select, QUICK_SAMPLE)?
        {
            return Ok(probed);
        }
        // An index may need a collation that only its program has.
        let count = format!("SELECT count(*) FROM {} NOT INDEXED", qualified(&table.name));
        let total: f64 = self.connection.query_one(&count, [], |row| row.get(0))?;
        let (mut builder, mut random) =
            (TableBuilder::new(table.clone().into()), fastrand::Rng::with_seed(0));
        let mut statement = self.connection.prepare(select)?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            if effort == Effort::Full || random.f64() * total < QUICK_SAMPLE.into() {
                builder.add(&values(row)?);
            }
        }
        Ok(builder.finish_sample_of(total))
    }

    /// The statistics of a table that has about so many rows. It never reads them all: where it cannot
    /// pick some at random, it takes the first.
    pub(crate) fn glance(&self, table: &Table, total: f64) -> Result<TableStatistics> {
        self.of_readable_columns(table, |select| self.read_few(table, select, total))
    }

    fn read_few(&self, table: &Table, select: &str, total: f64) -> Result<TableStatistics> {
        if let Some(probed) = self.probe(table, select, GLANCE)? {
            return Ok(probed);
        }
        let mut builder = TableBuilder::new(table.clone().into());
        let mut statement = self.connection.prepare(&format!("{select} LIMIT {GLANCE}"))?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            builder.add(&values(row)?);
        }
        Ok(builder.finish_sample_of(total))
    }

    /// The tables with every foreign key that the file declares among them, so that statistics know
    /// what is joined and what to hash. A catalog has only those that are proved: do not plan with these.
    pub fn with_declared_keys(&self, tables: &[Arc<Table>]) -> Result<Vec<Arc<Table>>> {
        let position = |table: &Table, name: &str| {
            table.columns.iter().position(|it| it.name.eq_ignore_ascii_case(name))
        };
        let declare = |table: &Arc<Table>| {
            let keys =
                references(self.connection, &table.name.name)?.into_iter().filter_map(|key| {
                    let parent =
                        tables.iter().find(|it| it.name.name.eq_ignore_ascii_case(&key.parent))?;
                    let pairs = key
                        .pairs
                        .iter()
                        .map(|(from, to)| position(table, from).zip(position(parent, to)));
                    let (from, to): (Vec<_>, Vec<_>) = pairs.collect::<Option<_>>()?;
                    Some(ForeignKey::new(from, parent.name.clone(), to))
                });
            let mut declared = Table::clone(table);
            declared.foreign_keys.extend(keys.filter(|key| !table.foreign_keys.contains(key)));
            Ok(Arc::new(declared))
        };
        tables.iter().map(declare).collect()
    }

    /// Gives a pass of a [`StatisticsBuilder`](eggplan::statistics::StatisticsBuilder) its rows.
    pub fn feed(&self, mut pass: Pass<'_>) -> Result<()> {
        let unreadable = self.unreadable_columns(&pass.table().name.name)?;
        let mut statement =
            self.connection.prepare(&select(pass.table(), pass.columns(), &unreadable))?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            pass.add(&values(row)?);
        }
        Ok(())
    }

    /// The statistics of several tables, at [`Effort::Sample`].
    pub fn sample(&self, tables: impl IntoIterator<Item = Arc<Table>>) -> Result<MemoryStatistics> {
        let mut statistics = MemoryStatistics::new();
        for table in tables.into_iter().unique_by(|table| table.name.clone()) {
            statistics.tables.insert(table.name.clone(), self.analyze(&table, Effort::Sample)?);
        }
        Ok(statistics)
    }

    /// Reads random rowids, and estimates the number of rows. Gives up on a table that is small, has
    /// no rowids, or has wide gaps between them.
    fn probe(&self, table: &Table, select: &str, size: u32) -> Result<Option<TableStatistics>> {
        let ends = format!(
            "SELECT (SELECT min(_rowid_) FROM {0}), (SELECT max(_rowid_) FROM {0})",
            qualified(&table.name)
        );
        let is_hidden = table.columns.iter().any(|c| c.name.eq_ignore_ascii_case("_rowid_"));
        let (false, Ok(mut ends)) = (is_hidden, self.connection.prepare(&ends)) else {
            return Ok(None);
        };
        let (Some(first), Some(last)): (Option<i64>, Option<i64>) =
            ends.query_one([], |row| row.try_into())?
        else {
            return Ok(None);
        };
        let span = last as f64 - first as f64 + 1.0;
        let stretch = span / f64::from(size);
        if stretch < 2.0 {
            return Ok(None);
        }
        let mut statement = self.connection.prepare(&format!("{select} WHERE _rowid_ = ?"))?;
        let (mut random, mut hits) = (fastrand::Rng::with_seed(0), 0);
        let mut builder = TableBuilder::new(table.clone().into());
        // Evenly spread ones would never be neighbours, so a clustered column would look unique.
        let mut rowids = BTreeSet::new();
        while rowids.len() < size as usize {
            rowids.insert(random.i64(first..=last));
        }
        for rowid in rowids {
            if let Some(row) = statement.query([rowid])?.next()? {
                builder.add(&values(row)?);
                hits += 1;
            }
        }
        let rows = (f64::from(hits) * stretch).round();
        Ok((hits >= size / 8).then(|| builder.finish_sample_of(rows)))
    }
}

/// A query for all the table's columns, with NULL in place of those that are `unreadable` or not `wanted`.
fn select(table: &Table, wanted: &[usize], unreadable: &[String]) -> String {
    let columns = table.columns.iter().enumerate();
    let mut columns = columns.map(|(at, it)| {
        let is_read = wanted.contains(&at) && !unreadable.iter().any(|name| **name == *it.name);
        if is_read { quoted(&it.name).to_string() } else { "NULL".into() }
    });
    format!("SELECT {} FROM {}", columns.join(", "), qualified(&table.name))
}

fn values(row: &Row<'_>) -> Result<Vec<Value>> {
    (0..row.as_ref().column_count()).map(|at| Ok(from_sqlite(row.get_ref(at)?))).collect()
}
