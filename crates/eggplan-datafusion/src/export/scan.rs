//! Scans, with their filters offered to the table's provider.

use std::sync::Arc;

use datafusion::common::{Column, TableReference};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::TableProviderFilterPushDown::{Exact, Unsupported};
use datafusion::logical_expr::{self as df, LogicalPlan, TableScanBuilder};
use eggplan::ir::{Expr, PhysicalOp, PlanNode, Volatility};

use super::{Exporter, Typed, filter};
use crate::error::{Error, Result};
use crate::import::volatility;

impl Exporter<'_, '_> {
    pub(super) fn scan(&mut self, node: &PlanNode, conjuncts: &[Expr]) -> Result<LogicalPlan> {
        let (scan, index, enforced) = match &node.op {
            PhysicalOp::TableScan(read) => (&read.scan, None, &[][..]),
            PhysicalOp::IndexScan(read) => (&read.scan, Some(&read.index.name), &*read.enforced),
            other => return Err(Error::unsupported(other.name())),
        };
        let (reference, provider) = self.rewriter.tables.storage(&scan.table.name, index)?;
        let schema = provider.schema();
        let mut read = scan.columns.clone();
        enforced.iter().for_each(|conjunct| read |= conjunct.columns());
        let positions: Vec<_> = read.iter().filter_map(|id| scan.position(id)).collect();
        let qualify = |exporter: &mut Self, qualifier: &TableReference| {
            for (position, field) in positions.iter().map(|at| (*at, schema.field(*at))) {
                let column = df::Expr::Column(Column::new(Some(qualifier.clone()), field.name()));
                let typed = Typed::new(column, field.data_type().clone());
                exporter.names.insert(scan.id(position), typed);
            }
        };

        qualify(self, &reference);
        let conditions = self.conditions(enforced.iter().chain(conjuncts))?;
        let (mut pushed, mut kept) = (Vec::new(), Vec::new());
        for condition in conditions {
            let support = match volatility(&condition)? {
                Volatility::Immutable => provider.supports_filters_pushdown(&[&condition])?.pop(),
                _ => None,
            };
            if support.as_ref().is_some_and(|support| *support != Unsupported) {
                pushed.push(condition.clone());
            }
            if support != Some(Exact) {
                kept.push(condition);
            }
        }
        let source = TableScanBuilder::new(reference.clone(), provider_as_source(provider))
            .with_projection(Some(positions.clone()))
            .with_filters(pushed);
        let source = LogicalPlan::TableScan(source.build()?);
        let plan = filter(source, kept.into_iter().reduce(df::Expr::and))?;
        if self.qualifiers.insert(reference.table().to_owned()) {
            return Ok(plan);
        }
        let alias = TableReference::bare(format!("{}#{}", reference.table(), scan.first.index()));
        qualify(self, &alias);
        Ok(LogicalPlan::SubqueryAlias(df::SubqueryAlias::try_new(Arc::new(plan), alias)?))
    }
}
