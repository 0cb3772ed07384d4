//! Table scans.

use datafusion::common::DFSchema;
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::TableScan;
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use eggplan::ir::Rel;

use super::{Imported, Importer};
use crate::error::Result;

impl Importer<'_, '_> {
    /// A scan's `fetch` is only a hint, and the Limit that it comes from is still above.
    pub(super) fn scan(&mut self, node: &TableScan) -> Result<Option<Imported>> {
        let Ok(provider) = source_as_provider(&node.source) else { return Ok(None) };
        if !node.statistics_requests.is_empty() {
            return Ok(None);
        }
        let table = self.rewriter.tables.table_of(&provider)?;
        let scan = self.columns.add_scan(table, node.table_name.table());
        let all: Vec<_> = scan.columns.iter().collect();
        let mut conjuncts = Vec::new();
        if !node.filters.is_empty() {
            let schema = DFSchema::try_from(provider.schema())?;
            for filter in &node.filters {
                let filter = unnormalize_col(filter.clone());
                conjuncts.extend(self.scope(&schema, &all).conjuncts(&filter)?);
            }
        }
        let ids = match &node.projection {
            Some(positions) => positions.iter().map(|position| scan.id(*position)).collect(),
            None => all,
        };
        Ok(Some(Imported::unordered(Rel::scan(scan).filter(conjuncts), ids)))
    }
}
