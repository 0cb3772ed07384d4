//! Matching conjuncts to the keys of an index.

use std::rc::Rc;
use std::sync::Arc;

use super::{Access, partitions};
use crate::ir::{
    ColumnSet, CompareOp, Expr, ExprKind, Index, IndexKey, KeyBound, KeyMatch, Scan, Seek,
};
use crate::normalize::simplify;
use crate::prove::Premises;
use crate::search::Search;

/// One way to find the rows that satisfy some conjuncts.
pub(in crate::search) struct Path {
    /// Without one, it scans the table.
    pub(in crate::search) index: Option<Arc<Index>>,
    pub(in crate::search) seek: Seek,
    /// The conjuncts that the seek and the index's predicate make true.
    pub(in crate::search) enforced: Vec<Expr>,
    pub(in crate::search) residual: Vec<Expr>,
    /// The partitions that may hold such rows.
    pub(in crate::search) partitions: Option<Vec<usize>>,
    /// The rows that it reads.
    pub(in crate::search) rows: f64,
    pub(super) table_rows: f64,
    pub(super) seeks: f64,
}

impl Path {
    /// Whether the index holds all of `columns`.
    pub(super) fn covers(&self, scan: &Scan, columns: &ColumnSet) -> bool {
        let Some(index) = self.index.as_ref().filter(|index| !index.clustered) else { return true };
        let keys = index.keys.iter().filter_map(|key| key.expr.as_column()).map(|key| key.index());
        let stored = keys.chain(index.included.iter().copied());
        columns.iter().all(|column| stored.clone().any(|position| scan.id(position) == column))
    }
}

/// Whether `expr` is the index's key, for this use of its table.
pub(super) fn is_key(scan: &Scan, key: &IndexKey, expr: &Expr) -> bool {
    match (key.expr.as_column(), expr.as_column()) {
        (Some(position), column) => column == Some(scan.id(position.index())),
        (None, Some(_)) => false,
        (None, None) => simplify(&scan.localize(&key.expr)) == *expr,
    }
}

/// What one conjunct says of an expression over the table.
pub(super) enum Restriction<'e> {
    OneOf(&'e [Expr]),
    InArray(&'e Expr),
    Null,
    NotNull,
    Lower(&'e Expr, bool),
    Upper(&'e Expr, bool),
}

impl<'e> Restriction<'e> {
    /// The restricted expression, and its restriction to values that are known before the scan.
    pub(super) fn of(conjunct: &'e Expr, scan: &Scan) -> Option<(&'e Expr, Self)> {
        // A seek evaluates its values once, even if the table is empty.
        let is_known = |value: &Expr| {
            !value.columns().intersects(&scan.columns) && !value.is_volatile() && !value.can_fail()
        };
        let (subject, op, value) = match conjunct.kind() {
            ExprKind::Compare(op, subject, value) if is_known(value) => (subject, *op, value),
            ExprKind::Compare(op, value, subject) if is_known(value) => {
                (subject, op.flipped(), value)
            }
            ExprKind::InList(subject, items) if items.iter().all(is_known) => {
                return Some((subject, Self::OneOf(items)));
            }
            ExprKind::InArray(subject, array) if is_known(array) => {
                return Some((subject, Self::InArray(array)));
            }
            ExprKind::IsNull(subject) => return Some((subject, Self::Null)),
            ExprKind::Not(inner) => match inner.kind() {
                ExprKind::IsNull(subject) => return Some((subject, Self::NotNull)),
                _ => return None,
            },
            _ => return None,
        };
        let restriction = match op {
            CompareOp::Eq => Self::OneOf(std::slice::from_ref(value)),
            CompareOp::Gt | CompareOp::GtEq => Self::Lower(value, op == CompareOp::GtEq),
            CompareOp::Lt | CompareOp::LtEq => Self::Upper(value, op == CompareOp::LtEq),
            _ => return None,
        };
        Some((subject, restriction))
    }

    /// How many values it allows, if it lists them.
    pub(super) fn values(&self) -> Option<usize> {
        match self {
            Self::OneOf(values) => Some(values.len()),
            Self::InArray(_) => Some(Expr::ASSUMED_ARRAY_LENGTH),
            Self::Null => Some(1),
            _ => None,
        }
    }
}

/// The narrowest seek that `conjuncts` allow. It marks those that it makes true.
fn seek(scan: &Scan, index: &Index, conjuncts: &[Expr], enforced: &mut [bool]) -> Seek {
    let mut seek = Seek::default();
    for key in &index.keys {
        let on_key = conjuncts.iter().enumerate().filter_map(|(position, conjunct)| {
            let (subject, restriction) = Restriction::of(conjunct, scan)?;
            is_key(scan, key, subject).then_some((position, restriction))
        });
        let listing = on_key.clone().filter(|(_, restriction)| restriction.values().is_some());
        if let Some((position, fewest)) =
            listing.min_by_key(|(_, restriction)| restriction.values())
        {
            enforced[position] = true;
            seek.prefix.push(match fewest {
                Restriction::OneOf(values) => KeyMatch::OneOf(values.to_vec()),
                Restriction::InArray(array) => KeyMatch::InArray(array.clone()),
                _ => KeyMatch::Null,
            });
            continue;
        }
        for (position, restriction) in on_key {
            let bound = |value: &Expr, inclusive| Some(KeyBound::new(value.clone(), inclusive));
            match restriction {
                Restriction::Lower(value, inclusive) if seek.lower.is_none() => {
                    seek.lower = bound(value, inclusive);
                }
                Restriction::Upper(value, inclusive) if seek.upper.is_none() => {
                    seek.upper = bound(value, inclusive);
                }
                Restriction::NotNull => seek.not_null = true,
                _ => continue,
            }
            enforced[position] = true;
        }
        break;
    }
    seek
}

impl Search<'_> {
    /// The table scan, and a path for each index that holds all the rows wanted.
    pub(super) fn paths(&mut self, access: &Access<'_>) -> Rc<[Rc<Path>]> {
        if let Some(known) = self.kept.paths.get(access.filtered) {
            return known.clone();
        }
        let partitions = partitions::prune(access.scan, access.conjuncts);
        let table_rows = self.session.estimator.rows(access.table);
        let mut rows = table_rows;
        if let (Some(kept), Some(all)) = (&partitions, &access.scan.table.partitioning) {
            let share = kept.len() as f64 / all.partitions.len().max(1) as f64;
            rows = (rows * share).max(self.session.estimator.rows(access.filtered));
        }
        let (seek, enforced, residual) = (Seek::default(), Vec::new(), access.conjuncts.to_vec());
        let scan = Path {
            index: None,
            seek,
            enforced,
            residual,
            partitions,
            rows,
            table_rows,
            seeks: 0.0,
        };
        let mut paths = vec![Rc::new(scan)];
        for index in &access.scan.table.indexes {
            paths.extend(self.index_path(access, &paths[0], index, access.conjuncts).map(Rc::new));
        }
        let paths: Rc<[_]> = paths.into();
        self.kept.paths.insert(access.filtered.clone(), paths.clone());
        paths
    }

    /// The path through `index` for `conjuncts`, which are the access's own and perhaps a join's.
    pub(super) fn index_path(
        &mut self,
        access: &Access<'_>,
        table_scan: &Path,
        index: &Arc<Index>,
        conjuncts: &[Expr],
    ) -> Option<Path> {
        let scan = access.scan;
        if !scan.index.allows(index) || self.session.options.forbidden_indexes.contains(&index.name)
        {
            return None;
        }
        let mut is_enforced = smallvec::SmallVec::<[bool; 16]>::from_elem(false, conjuncts.len());
        let mut narrowing = Vec::new();
        if let Some(predicate) = &index.predicate {
            let predicate = simplify(&scan.localize(predicate));
            let mut premises = Premises::new(conjuncts);
            premises.assume_constraints(scan);
            if !premises.implies(&predicate) {
                return None;
            }
            narrowing = predicate.conjuncts().to_vec();
            for (conjunct, is_enforced) in conjuncts.iter().zip(&mut is_enforced) {
                *is_enforced = narrowing.contains(conjunct);
            }
        }
        let seek = seek(scan, index, conjuncts, &mut is_enforced);
        let (mut enforced, mut residual) = (Vec::new(), Vec::new());
        for (conjunct, is_enforced) in conjuncts.iter().zip(is_enforced) {
            if is_enforced { &mut enforced } else { &mut residual }.push(conjunct.clone());
        }
        narrowing
            .retain(|part| !enforced.contains(part) && part.columns().is_subset(&scan.columns));
        narrowing.extend_from_slice(&enforced);
        let mut rows = table_scan.rows;
        if !narrowing.is_empty() {
            let share = self.session.estimator.selectivity(access.table, &narrowing);
            rows = rows.min((table_scan.table_rows * share).max(1.0));
        }
        let listed = seek.prefix.iter().map(|key| match key {
            KeyMatch::OneOf(values) => values.len() as f64,
            KeyMatch::InArray(_) => Expr::ASSUMED_ARRAY_LENGTH as f64,
            _ => 1.0,
        });
        Some(Path {
            index: Some(index.clone()),
            seeks: listed.product(),
            partitions: table_scan.partitions.clone(),
            table_rows: table_scan.table_rows,
            seek,
            enforced,
            residual,
            rows,
        })
    }
}
