//! The physical operator for a read.

use super::path::Via;
use super::{Access, Path, Read};
use crate::ir::{ColumnSet, IndexScan, MultiIndexScan, PhysicalOp, Scan, TableScan};

impl Read {
    pub(in crate::search) fn operator(&self, access: &Access<'_>) -> PhysicalOp {
        let scan = access.scan.reading(self.columns.clone());
        if let Via::Indexes(combination) = &self.path.via {
            let search = |path: &Path| {
                let mut search = index_scan(scan.reading(ColumnSet::new()), path)?;
                search.covering = true;
                Some(search)
            };
            let branches = combination.branches.iter();
            let branches = branches.map(|all| all.iter().filter_map(|it| search(it)).collect());
            return PhysicalOp::MultiIndexScan(MultiIndexScan::new(
                scan.clone(),
                branches.collect(),
            ));
        }
        self.index_scan(access).map(PhysicalOp::IndexScan).unwrap_or_else(|| {
            let mut read = TableScan::new(scan);
            (read.backward, read.partitions) = (self.direction.backward, self.partitions());
            (read.sort, read.pruning) = (self.direction.sort.clone(), self.path.pruning.clone());
            PhysicalOp::TableScan(read)
        })
    }

    pub(in crate::search) fn index_scan(&self, access: &Access<'_>) -> Option<IndexScan> {
        let mut read = index_scan(access.scan.reading(self.columns.clone()), &self.path)?;
        (read.backward, read.covering) = (self.direction.backward, self.covering);
        (read.partitions, read.order) = (self.partitions(), self.direction.order.clone());
        Some(read)
    }

    fn partitions(&self) -> Option<Vec<usize>> {
        self.direction.partitions.as_ref().or(self.path.partitions.as_ref()).cloned()
    }
}

fn index_scan(scan: Scan, path: &Path) -> Option<IndexScan> {
    let probe = path.probe()?;
    let mut read = IndexScan::new(scan, probe.index.clone());
    (read.seek, read.enforced) = (probe.seek.clone(), path.enforced.clone());
    (read.partitions, read.pruning) = (path.partitions.clone(), path.pruning.clone());
    Some(read)
}
