//! The paths to a table's rows: a scan, or what the kind of an index makes of some conjuncts.

use std::rc::Rc;
use std::sync::Arc;

use super::{Access, Combination, partitions, periods};
use crate::index::{IndexSearch, IndexUse};
use crate::ir::{ColumnSet, Expr, Index, KeyMatch, Pruning, Scan, Seek};
use crate::normalize::simplify;
use crate::prove::Premises;
use crate::search::Search;

/// One way to find the rows that satisfy some conjuncts.
pub(in crate::search) struct Path {
    pub(super) via: Via,
    /// The conditions that are true of each row that it reads.
    pub(super) enforced: Vec<Expr>,
    pub(in crate::search) residual: Vec<Expr>,
    /// The partitions that may hold such rows.
    pub(super) partitions: Option<Vec<usize>>,
    pub(super) pruning: Pruning,
    /// How many of them it is expected to search, at least one.
    pub(super) searched: f64,
    /// The rows that it reads.
    pub(in crate::search) rows: f64,
    pub(super) table_rows: f64,
}

pub(super) enum Via {
    Table,
    Index(Probe),
    Indexes(Combination),
}

/// One search of one index.
pub(super) struct Probe {
    pub(super) index: Arc<Index>,
    /// As in [`IndexUse`].
    pub(super) keys: Vec<Expr>,
    pub(super) seek: Seek,
    /// The conditions by which its rows are estimated.
    pub(super) narrowing: Vec<Expr>,
    /// The rows at its start that fail the filter.
    pub(super) passed_over: f64,
    pub(super) can_cover: bool,
    /// Whether it is neither searched nor can be read whole.
    pub(super) is_only_for_order: bool,
}

impl Probe {
    /// How often the index is searched from its root.
    pub(super) fn seeks(&self) -> f64 {
        let listed = self.seek.prefix.iter().map(|key| match key {
            KeyMatch::OneOf(values) => values.len() as f64,
            KeyMatch::InArray(_) => Expr::ASSUMED_ARRAY_LENGTH as f64,
            _ => 1.0,
        });
        listed.product()
    }
}

impl Path {
    pub(super) fn name(&self) -> &'static str {
        match self.via {
            Via::Table => "TableScan",
            Via::Index(_) => "IndexScan",
            Via::Indexes(_) => "MultiIndexScan",
        }
    }

    pub(super) fn probe(&self) -> Option<&Probe> {
        match &self.via {
            Via::Index(probe) => Some(probe),
            _ => None,
        }
    }

    /// Its one search, or each of several.
    pub(super) fn probes(&self) -> impl Iterator<Item = &Probe> {
        let branches = match &self.via {
            Via::Indexes(combination) => &combination.branches[..],
            _ => &[],
        };
        self.probe().into_iter().chain(branches.iter().flatten().filter_map(|it| it.probe()))
    }

    /// Whether it gives all of `columns` without fetching rows.
    pub(super) fn covers(&self, scan: &Scan, columns: &ColumnSet) -> bool {
        let Some(Probe { index, can_cover, .. }) = self.probe() else { return false };
        let keys = index.keys.iter().filter_map(|key| key.expr.as_column()).map(|key| key.index());
        let stored = keys.chain(index.included.iter().copied());
        let is_stored = |column| stored.clone().any(|position| scan.id(position) == column);
        index.clustered || (*can_cover && columns.iter().all(is_stored))
    }
}

impl<'r> Access<'r> {
    pub(super) fn using(&self, index: &'r Index, keys: &'r [Expr]) -> IndexUse<'r> {
        IndexUse {
            index,
            scan: self.scan,
            filtered: self.filtered,
            keys,
            conjuncts: self.conjuncts,
        }
    }

    /// The keys as an [`IndexUse`] has them.
    pub(super) fn keys_of(&self, index: &Index) -> Vec<Expr> {
        if index.keys.iter().all(|key| key.expr.as_column().is_some()) {
            return Vec::new();
        }
        index.keys.iter().map(|key| simplify(&self.scan.localize(&key.expr))).collect()
    }
}

impl Search<'_> {
    /// The table scan, then a path for each index that holds all the rows wanted, then those that
    /// combine several.
    pub(super) fn paths(&mut self, access: &Access<'_>) -> Rc<[Rc<Path>]> {
        if let Some(known) = self.kept.paths.get(access.filtered) {
            return known.clone();
        }
        let table = Rc::new(self.table_path(access));
        let mut paths = vec![table.clone()];
        for index in &access.scan.table.indexes {
            let conjuncts = self.speller(access, std::slice::from_ref(index)).all(access.conjuncts);
            paths.extend(self.index_path(access, &table, index, &conjuncts).map(Rc::new));
        }
        self.add_combinations(access, &mut paths);
        let paths: Rc<[_]> = paths.into();
        self.kept.paths.insert(access.filtered.clone(), paths.clone());
        paths
    }

    fn table_path(&mut self, access: &Access<'_>) -> Path {
        let residual = self.speller(access, &[]).all(access.conjuncts).into_owned();
        let partitions = partitions::prune(access.scan, &residual);
        let table_rows = self.session.estimator.rows(access.table);
        let mut rows = table_rows;
        if let (Some(kept), Some(all)) = (&partitions, &access.scan.table.partitioning) {
            let share = kept.len() as f64 / all.partitions.len().max(1) as f64;
            rows = (rows * share).max(self.session.estimator.rows(access.filtered));
        }
        let searched = partitions.as_ref().map_or(1, Vec::len).max(1) as f64;
        let (enforced, pruning) = Default::default();
        let path = Path {
            via: Via::Table,
            enforced,
            residual,
            partitions,
            pruning,
            searched,
            rows,
            table_rows,
        };
        self.pruned_late(access, path, access.conjuncts)
    }

    /// The path through `index` for `conjuncts`, which are the access's own and perhaps a join's.
    pub(super) fn index_path(
        &mut self,
        access: &Access<'_>,
        table: &Path,
        index: &Arc<Index>,
        conjuncts: &[Expr],
    ) -> Option<Path> {
        let (scan, env) = (access.scan, self.env);
        if !scan.index.allows(index) || !self.session.options.allows(scan, Some(index)) {
            return None;
        }
        let (kind, held) = (env.index_kinds.of(index)?, held_rows(scan, index, conjuncts)?);
        let keys = access.keys_of(index);
        let IndexSearch { seek, mut enforced, implied, ties } =
            kind.search(&IndexUse { conjuncts, ..access.using(index, &keys) });
        let can_cover = kind.can_cover();
        let is_only_for_order = !can_cover && enforced.is_empty() && seek.conditions.is_empty();
        enforced.extend(conjuncts.iter().filter(|it| held.contains(it)).cloned());
        let (mut enforced, residual): (Vec<_>, Vec<_>) =
            conjuncts.iter().cloned().partition(|it| enforced.contains(it));
        let held = held.iter().filter(|part| part.columns().is_subset(&scan.columns));
        let further = held.chain(&seek.conditions).filter(|part| !enforced.contains(part));
        let narrowing: Vec<_> = further.chain(&enforced).cloned().collect();
        enforced.extend(implied);

        let mut rows = self.rows_within(access, table, &narrowing);
        // Bounds such as `$1` and `$1 + 1` do not show how close they are.
        if seek.upper.as_ref().is_some_and(|it| it.value.as_literal().is_none())
            && let Some(tests) = periods::in_place_of_bounds(&narrowing, &residual)
        {
            rows = rows.min(self.rows_within(access, table, &tests));
        }
        let passed_over = ties.map_or(0.0, |tied| {
            self.rows_within(access, table, &[&narrowing[..], &[tied]].concat()) / 2.0
        });
        let index = index.clone();
        let probe =
            Probe { index, keys, seek, narrowing, passed_over, can_cover, is_only_for_order };
        Some(Path { enforced, ..table.through(Via::Index(probe), residual, rows) })
    }

    /// How many of the rows of a `table` scan satisfy the conditions.
    pub(super) fn rows_within(&mut self, access: &Access<'_>, table: &Path, all: &[Expr]) -> f64 {
        if all.is_empty() {
            return table.rows;
        }
        let share = self.session.estimator.selectivity(access.table, all);
        table.rows.min((table.table_rows * share).max(1.0))
    }
}

impl Path {
    /// Another path into the same partitions.
    pub(super) fn through(&self, via: Via, residual: Vec<Expr>, rows: f64) -> Self {
        let (partitions, pruning) = (self.partitions.clone(), self.pruning.clone());
        Self { via, enforced: Vec::new(), residual, partitions, pruning, rows, ..*self }
    }
}

/// What the rows in the index satisfy, if it is sure to hold all that satisfy `conjuncts`.
fn held_rows(scan: &Scan, index: &Index, conjuncts: &[Expr]) -> Option<Vec<Expr>> {
    let Some(predicate) = &index.predicate else { return Some(Vec::new()) };
    let predicate = simplify(&scan.localize(predicate));
    let mut premises = Premises::new(conjuncts);
    premises.assume_constraints(scan);
    premises.implies(&predicate).then(|| predicate.conjuncts().to_vec())
}
