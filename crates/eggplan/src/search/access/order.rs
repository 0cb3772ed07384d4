//! Which orders a path gives.

use smallvec::SmallVec;

use super::path::{Restriction, is_key};
use super::{Access, Path, Traversal, partitions};
use crate::ir::{ColumnSet, Direction, Expr, IndexKey, SortKey};

/// How to read `path` so that its rows come in `order`, if they can.
pub(super) fn direction(access: &Access<'_>, path: &Path, order: &[SortKey]) -> Option<Traversal> {
    if order.is_empty() {
        return Some(Traversal::default());
    }
    let mut wanted = SmallVec::<[(Expr, Direction); 2]>::new();
    for key in order {
        let expr = access.definition(key)?;
        if !access.fixes(|fixed| *fixed == expr)
            && wanted.iter().all(|(earlier, _)| *earlier != expr)
        {
            wanted.push((expr, key.direction));
        }
    }
    let backward =
        [false, true].into_iter().find(|&backward| gives(access, path, &wanted, backward));
    let (Some(kept @ [_, _, ..]), Some(first)) = (path.partitions.as_deref(), wanted.first())
    else {
        return Some(Traversal { backward: backward?, ..Traversal::default() });
    };
    let partitions = Some(partitions::in_order(access, kept, first)?);
    match backward {
        Some(backward) => Some(Traversal { backward, partitions, sort: Vec::new() }),
        None if path.index.is_none() => {
            let keys = wanted.iter().map(|(expr, direction)| {
                Some(SortKey { column: expr.as_column()?, direction: *direction })
            });
            Some(Traversal { backward: false, partitions, sort: keys.collect::<Option<_>>()? })
        }
        None => None,
    }
}

/// Whether the path's keys, without those that the filter fixes, start with `wanted`.
fn gives(access: &Access<'_>, path: &Path, wanted: &[(Expr, Direction)], backward: bool) -> bool {
    let scan = access.scan;
    let own;
    let keys = match &path.index {
        Some(index) => &index.keys,
        None => {
            let keys = scan.table.order.iter();
            let key = |key: &SortKey| {
                Some(IndexKey::new(scan.table.expr(key.column.index())?, key.direction))
            };
            own = keys.map_while(key).collect::<Vec<_>>();
            &own
        }
    };
    let mut free = keys.iter().filter(|key| !access.fixes(|fixed| is_key(scan, key, fixed)));
    wanted.iter().all(|(expr, direction)| {
        free.next().is_some_and(|key| {
            let given = if backward { key.direction.reversed() } else { key.direction };
            is_key(scan, key, expr)
                && given.descending == direction.descending
                && (given.nulls_first == direction.nulls_first || access.is_never_null(expr))
        })
    })
}

impl Access<'_> {
    /// What a sort key is, in terms of the table.
    fn definition(&self, key: &SortKey) -> Option<Expr> {
        match self.project.and_then(|project| project.definition(key.column)) {
            Some(expr) => Some(expr.clone()),
            None => self.scan.expr(self.scan.position(key.column)?),
        }
    }

    fn restrictions(&self) -> impl Iterator<Item = (&Expr, Restriction<'_>)> {
        self.conjuncts.iter().filter_map(|conjunct| Restriction::of(conjunct, self.scan))
    }

    /// Whether the filter allows only one value for an expression that `is_it` accepts.
    fn fixes(&self, is_it: impl Fn(&Expr) -> bool) -> bool {
        self.restrictions().any(|(subject, allowed)| allowed.values() == Some(1) && is_it(subject))
    }

    pub(super) fn is_never_null(&self, expr: &Expr) -> bool {
        let rejects = |(subject, allowed)| subject == expr && !matches!(allowed, Restriction::Null);
        self.restrictions().any(rejects) || expr.is_never_null(self.filtered.facts().not_null())
    }

    /// The columns that may lead the order of some path.
    pub(in crate::search) fn leading(&self) -> ColumnSet {
        let (scan, mut leading) = (self.scan, ColumnSet::new());
        let table = &scan.table;
        let stored = table.order.iter().map(|key| key.column.index());
        let stored = stored.chain(table.partitioning.as_ref().map(|split| split.column));
        leading.extend(stored.map(|position| scan.id(position)));
        for index in &table.indexes {
            let is_free = |key: &&IndexKey| !self.fixes(|fixed| is_key(scan, key, fixed));
            let Some(key) = index.keys.iter().find(is_free) else { continue };
            leading.extend(key.expr.as_column().map(|position| scan.id(position.index())));
            let computed = self.project.iter().flat_map(|project| &project.computed);
            leading.extend(computed.filter(|(_, expr)| is_key(scan, key, expr)).map(|(id, _)| *id));
        }
        leading
    }
}
