//! Statistics from the data.

mod column;

use std::sync::Arc;

use column::Tally;
use eggplan::ir::{MemoryStatistics, Table, TableStatistics};
use itertools::Itertools;
use rusqlite::Row;

use crate::error::Result;
use crate::store::{Store, from_sqlite};
use crate::text::{qualified, quoted};

/// How much of a table to read for its statistics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effort {
    /// About 3,000 rows, picked by rowid where the table has one. Every figure is an estimate.
    Sample,
    /// Every row. Counts of rows and NULLs are exact, as are the least and greatest values.
    Full,
}

const QUICK_SAMPLE: u32 = 3_000;
/// The rows behind the histograms and most common values of a full reading.
const FULL_SAMPLE: u32 = 30_000;

impl Store<'_> {
    /// The statistics of one table. The same data gives the same figures.
    pub fn analyze(&self, table: &Table, effort: Effort) -> Result<TableStatistics> {
        let mut tallies: Vec<_> = table.columns.iter().map(|_| Tally::default()).collect();
        let columns = table.columns.iter().map(|column| quoted(&column.name)).join(", ");
        let select = format!("SELECT {columns} FROM {}", qualified(&table.name));
        let probed = match effort {
            Effort::Sample => self.probe(table, &select, &mut tallies)?,
            Effort::Full => None,
        };
        let rows = match probed {
            Some(rows) => rows,
            None => self.scan(table, &select, effort, &mut tallies)?,
        };
        let mut statistics = TableStatistics::default();
        statistics.rows = Some(rows);
        for (column, tally) in table.columns.iter().zip(tallies) {
            let summary = tally.summarize(&column.data_type, rows);
            statistics.columns.insert(column.name.clone(), Arc::new(summary));
        }
        Ok(statistics)
    }

    /// The statistics of several tables, at [`Effort::Sample`].
    pub fn sample(&self, tables: impl IntoIterator<Item = Arc<Table>>) -> Result<MemoryStatistics> {
        let mut statistics = MemoryStatistics::new();
        for table in tables.into_iter().unique_by(|table| table.name.clone()) {
            statistics.tables.insert(table.name.clone(), self.analyze(&table, Effort::Sample)?);
        }
        Ok(statistics)
    }

    /// Steps through the table, and returns its number of rows.
    fn scan(
        &self,
        table: &Table,
        select: &str,
        effort: Effort,
        tallies: &mut [Tally],
    ) -> Result<f64> {
        let count = format!("SELECT count(*) FROM {}", qualified(&table.name));
        let total: f64 = self.connection.query_one(&count, [], |row| row.get(0))?;
        let wanted = if effort == Effort::Full { FULL_SAMPLE } else { QUICK_SAMPLE };
        let mut random = fastrand::Rng::with_seed(0);
        let mut statement = self.connection.prepare(select)?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            let is_sampled = random.f64() * total < wanted.into();
            if is_sampled || effort == Effort::Full {
                add(tallies, row, is_sampled)?;
            }
        }
        Ok(total)
    }

    /// Reads one rowid from each stretch of them, and estimates the number of rows. Gives up, with
    /// nothing tallied, on a table that is small, has no rowids, or has wide gaps between them.
    fn probe(&self, table: &Table, select: &str, tallies: &mut [Tally]) -> Result<Option<f64>> {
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
        let stretch = span / f64::from(QUICK_SAMPLE);
        if stretch < 2.0 {
            return Ok(None);
        }
        let mut statement = self.connection.prepare(&format!("{select} WHERE _rowid_ = ?"))?;
        let (mut random, mut hits) = (fastrand::Rng::with_seed(0), 0);
        for step in 0..QUICK_SAMPLE {
            let [start, end] = [step, step + 1].map(|step| (f64::from(step) * stretch).floor());
            let offset = start + random.f64() * (end - start);
            if let Some(row) = statement.query([first.saturating_add(offset as i64)])?.next()? {
                add(tallies, row, true)?;
                hits += 1;
            }
        }
        if hits < QUICK_SAMPLE / 8 {
            tallies.fill_with(Tally::default);
            return Ok(None);
        }
        Ok(Some((f64::from(hits) * stretch).round()))
    }
}

fn add(tallies: &mut [Tally], row: &Row<'_>, is_sampled: bool) -> Result<()> {
    for (position, tally) in tallies.iter_mut().enumerate() {
        tally.add(from_sqlite(row.get_ref(position)?), is_sampled);
    }
    Ok(())
}
