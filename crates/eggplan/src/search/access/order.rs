//! Which orders a path gives.

use smallvec::SmallVec;

use super::path::Via;
use super::{Access, Path, Traversal, partitions};
use crate::index::{self, BTree, IndexKind, ScanDirection};
use crate::ir::{ColumnSet, Direction, Expr, Index, SortKey};
use crate::search::Search;

impl Search<'_> {
    /// How to read `path` so that its rows come in `order`, if they can.
    pub(super) fn traversal(
        &self,
        access: &Access<'_>,
        path: &Path,
        order: &[SortKey],
    ) -> Option<Traversal> {
        let mut wanted = SmallVec::<[(Expr, Direction); 2]>::new();
        for key in order {
            let expr = access.definition(key)?;
            if !access.fixes(|fixed| *fixed == expr)
                && wanted.iter().all(|(earlier, _)| *earlier != expr)
            {
                wanted.push((expr, key.direction));
            }
        }
        let Some(first) = wanted.first() else {
            return path.probe().is_none_or(|it| !it.is_only_for_order).then(Traversal::default);
        };
        let mut traversal = Traversal::default();
        if let Some(kept @ [_, _, ..]) = path.partitions.as_deref() {
            traversal.partitions = Some(partitions::in_order(access, kept, first)?);
        }
        let direction = match &path.via {
            Via::Table => access.own_order(&wanted),
            Via::Index(probe) => {
                let kind = self.env.index_kinds.of(&probe.index)?;
                let direction = kind.order(&access.using(&probe.index, &probe.keys), &wanted)?;
                if probe.index.kind != Index::BTREE {
                    traversal.order = wanted.to_vec();
                }
                Some(direction)
            }
            Via::Indexes(_) => return None,
        };
        traversal.backward = direction == Some(ScanDirection::Backward);
        if direction.is_none() {
            traversal.partitions.as_ref()?;
            let keys = wanted.iter().map(|(expr, direction)| {
                Some(SortKey { column: expr.as_column()?, direction: *direction })
            });
            traversal.sort = keys.collect::<Option<_>>()?;
        }
        Some(traversal)
    }
}

impl Access<'_> {
    /// A table that is stored in some order gives it as a B-tree would.
    fn own_order(&self, wanted: &[(Expr, Direction)]) -> Option<ScanDirection> {
        let table = Some(&self.scan.table).filter(|table| !table.order.is_empty())?;
        let key = |key: &SortKey| Some((table.expr(key.column.index())?, key.direction));
        BTree.order(&self.using(&Index::new("", table.order.iter().map_while(key)), &[]), wanted)
    }

    /// What a sort key is, in terms of the table.
    fn definition(&self, key: &SortKey) -> Option<Expr> {
        match self.project.and_then(|project| project.definition(key.column)) {
            Some(expr) => Some(expr.clone()),
            None => self.scan.expr(self.scan.position(key.column)?),
        }
    }

    /// Whether the filter allows only one value for an expression that `is_it` accepts.
    fn fixes(&self, is_it: impl Fn(&Expr) -> bool) -> bool {
        index::is_fixed(self.conjuncts, self.scan, is_it)
    }

    pub(super) fn is_never_null(&self, expr: &Expr) -> bool {
        index::is_never_null(expr, self.filtered, self.conjuncts, self.scan)
    }

    /// The columns that may lead the order of some path.
    pub(in crate::search) fn leading(&self) -> ColumnSet {
        let (scan, mut leading) = (self.scan, ColumnSet::new());
        let table = &scan.table;
        let stored = table.order.iter().map(|key| key.column.index());
        let stored = stored.chain(table.partitioning.as_ref().map(|split| split.column));
        leading.extend(stored.map(|position| scan.id(position)));
        let computed = || self.project.iter().flat_map(|project| &project.computed);
        for index in &table.indexes {
            if index.kind != Index::BTREE {
                // It may order by anything of its keys.
                let positions = index.keys.iter().flat_map(|key| key.expr.columns().iter());
                let read: ColumnSet = positions.map(|position| scan.id(position.index())).collect();
                leading.extend(
                    computed().filter(|it| it.1.columns().intersects(&read)).map(|it| it.0),
                );
                leading |= &read;
                continue;
            }
            let keys = self.keys_of(index);
            let used = self.using(index, &keys);
            let is_free = |(at, _): &(usize, _)| !self.fixes(|fixed| used.is_key(*at, fixed));
            let Some((at, key)) = index.keys.iter().enumerate().find(is_free) else { continue };
            leading.extend(key.expr.as_column().map(|position| scan.id(position.index())));
            leading.extend(computed().filter(|(_, expr)| used.is_key(at, expr)).map(|(id, _)| *id));
        }
        leading
    }
}
