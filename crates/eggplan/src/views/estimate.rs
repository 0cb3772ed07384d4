//! Statistics for a view that has none, estimated from its definition.

use std::cmp::Ordering;
use std::sync::Arc;

use super::block::definition;
use super::view::View;
use crate::estimate::Estimator;
use crate::ir::{ColumnSet, ColumnStatistics, Statistics, Value};

#[derive(Debug)]
pub(super) struct Estimate {
    pub(super) rows: f64,
    /// The number of values of each output.
    distinct: Vec<f64>,
}

impl Estimate {
    pub(super) fn of(view: &View, mut estimator: Estimator) -> Self {
        view.rel.walk().for_each(|rel| estimator.observe(rel));
        let outputs = view.definition.query.outputs.iter();
        let distinct = outputs.map(|it| estimator.groups(&view.rel, &ColumnSet::of(it.column)));
        Self { distinct: distinct.collect(), rows: estimator.rows(&view.rel) }
    }

    /// The statistics of the view's column at `position`, from those of the column that it copies.
    pub(super) fn column(
        &self,
        view: &View,
        position: usize,
        statistics: &dyn Statistics,
    ) -> Option<Arc<ColumnStatistics>> {
        let output = view.definition.query.outputs.get(position)?.column;
        let pattern = &view.variants.first()?.pattern;
        let term = definition(output, &pattern.terms)?;
        let mut estimated = ColumnStatistics::default();
        let Some(origin) = term.as_column().and_then(|column| view.columns.get(column).origin)
        else {
            estimated.distinct = self.distinct.get(position).copied();
            return Some(Arc::new(estimated));
        };
        let base = statistics.column(origin.table, origin.position)?;
        estimated.distinct = self.distinct.get(position).copied();
        estimated.width = base.width;

        let values = pattern.premises.values(term);
        let (least, greatest) = values.hull()?;
        let bounds = [(&base.min, least.value()), (&base.max, greatest.value())];
        let [mins, maxes] = bounds.map(|(stored, held)| stored.iter().chain(held).cloned());
        let order = |a: &_, b: &_| Value::compare(a, b).unwrap_or(Ordering::Equal);
        (estimated.min, estimated.max) = (mins.max_by(order), maxes.min_by(order));

        let rows = statistics.rows(&view.definition.table)?;
        let nulls = base.nulls.zip(statistics.rows(origin.table));
        let share = nulls.map(|(nulls, of)| nulls / of.max(1.0));
        estimated.nulls =
            if values.has_null() { share.map(|share| share * rows) } else { Some(0.0) };
        Some(Arc::new(estimated))
    }
}
