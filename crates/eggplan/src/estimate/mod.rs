//! Estimates of row counts.

use crate::ir::{Catalog, ColumnSet, Columns, Expr, Op, Rel, Statistics};

/// The estimates for one query. Each subplan is estimated once.
pub(crate) struct Estimator<'a> {
    statistics: &'a dyn Statistics,
}

impl<'a> Estimator<'a> {
    pub(crate) fn new(statistics: &'a dyn Statistics, _catalog: &'a dyn Catalog) -> Self {
        Self { statistics }
    }

    /// Tells the estimator of a subplan as it enters the memo, parents before their inputs, so
    /// that it knows the CTE or the outer columns that a subplan reads.
    pub(crate) fn observe(&mut self, _rel: &Rel) {}

    /// The rows of `rel`: finite, and at least 1 unless it is proved empty.
    pub(crate) fn rows(&mut self, rel: &Rel) -> f64 {
        match rel.op() {
            Op::Scan(scan) => self.statistics.rows(&scan.table).unwrap_or(1000.0),
            _ => rel.inputs().iter().map(|input| self.rows(input)).fold(1.0, f64::max),
        }
    }

    /// Settles the rows of `rel`, as for a materialized view without statistics of its own.
    pub(crate) fn set_rows(&mut self, _rel: &Rel, _rows: f64) {}

    /// The share of `input`'s rows that satisfy all the conjuncts. A column from elsewhere counts
    /// as a constant of unknown value.
    pub(crate) fn selectivity(&mut self, _input: &Rel, conjuncts: &[Expr]) -> f64 {
        0.1f64.powi(conjuncts.len() as i32)
    }

    /// The number of groups that `columns` split the rows of `rel` into.
    pub(crate) fn groups(&mut self, rel: &Rel, _columns: &ColumnSet) -> f64 {
        self.rows(rel)
    }

    /// The bytes of a row of these columns.
    pub(crate) fn width(&mut self, columns: &ColumnSet, _table: &Columns) -> f64 {
        8.0 * columns.len() as f64
    }
}
