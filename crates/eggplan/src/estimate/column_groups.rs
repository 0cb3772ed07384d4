//! Statistics on several columns together, as PostgreSQL's `CREATE STATISTICS` gathers them.

use std::sync::Arc;

use itertools::Itertools;

use super::conditions::damped_product;
use super::sample::can_try;
use super::{Estimator, NodeId, count};
use crate::ir::{ColumnGroup, ColumnId, ColumnSet, CompareOp, Expr, ExprKind, Op, Value};

/// The column, if the conjunct allows only some listed values of it.
fn listed(conjunct: &Expr) -> Option<ColumnId> {
    let is_list =
        matches!(conjunct.kind(), ExprKind::Compare(CompareOp::Eq, ..) | ExprKind::InList(..));
    conjunct.columns().first().filter(|_| is_list && conjunct.columns().len() == 1)
}

impl Estimator {
    /// The groups of the table that `source` scans, each with the ids of its columns.
    fn column_groups(&self, source: NodeId) -> Vec<(Arc<ColumnGroup>, Vec<ColumnId>)> {
        let Op::Scan(scan) = self.node(source).rel.op() else { return Vec::new() };
        let groups = self.statistics.column_groups(&scan.table).into_iter().filter_map(|group| {
            let ids = group.columns.iter().map(|name| Some(scan.id(scan.table.position(name)?)));
            Some((group.clone(), ids.collect::<Option<_>>()?))
        });
        groups.collect()
    }

    /// The share of a table's rows that pass, if a group covers two of the tested columns.
    pub(super) fn grouped_share(&mut self, input: NodeId, conjuncts: &[Expr]) -> Option<f64> {
        let groups = if conjuncts.len() > 1 { self.column_groups(input) } else { return None };
        let (mut rest, mut shares) = (conjuncts.iter().collect_vec(), Vec::new());
        for (group, ids) in
            groups.iter().sorted_by_key(|it| (it.0.most_common.is_empty(), !it.1.len()))
        {
            shares.extend(self.by_common_combinations(input, group, ids, &mut rest));
        }
        // `zip = 10115` all but implies `city = 'Berlin'`, which then drops few rows.
        let dependencies = groups.iter().filter_map(|(group, ids)| {
            Some((count(group.dependency)?.min(1.0), ids.split_last()?))
        });
        let mut implied = 1.0;
        for (degree, (last, others)) in dependencies.sorted_by(|a, b| b.0.total_cmp(&a.0)) {
            if !others.is_empty()
                && others.iter().all(|column| rest.iter().any(|it| listed(it) == Some(*column)))
            {
                let own = rest.extract_if(.., |it| listed(it) == Some(*last)).collect_vec();
                implied *=
                    degree + (1.0 - degree) * self.conjunction(&[input], own, &mut Vec::new());
            }
        }
        (rest.len() < conjuncts.len()).then_some(())?;
        shares.push(self.conjunction(&[input], rest, &mut Vec::new()));
        Some(implied * damped_product(&mut shares))
    }

    /// Takes from `rest` the conjuncts that the group's list can answer, and gives their share.
    fn by_common_combinations(
        &mut self,
        input: NodeId,
        group: &ColumnGroup,
        ids: &[ColumnId],
        rest: &mut Vec<&Expr>,
    ) -> Option<f64> {
        let Op::Scan(scan) = self.node(input).rel.op() else { return None };
        let covered: ColumnSet = ids.iter().copied().collect();
        let own = rest
            .iter()
            .copied()
            .filter(|it| it.columns().is_subset(&covered) && can_try(it, scan))
            .collect_vec();
        let tested: ColumnSet = own.iter().flat_map(|it| it.columns().iter()).collect();
        (tested.len() > 1 && !group.most_common.is_empty()).then_some(())?;
        let (mut listed_rows, mut passed, mut rarest) = (0.0, 0.0, f64::INFINITY);
        for (values, rows) in &group.most_common {
            let value = |leaf: &Expr| {
                values.get(ids.iter().position(|it| Some(*it) == leaf.as_column())?).cloned()
            };
            let outcomes: Vec<_> =
                own.iter().map(|it| it.evaluate(&value).ok()).collect::<Option<_>>()?;
            let rows = count(Some(*rows))?;
            passed +=
                if outcomes.iter().all(|it| *it == Value::Boolean(true)) { rows } else { 0.0 };
            (listed_rows, rarest) = (listed_rows + rows, rarest.min(rows));
        }
        let rows = self.node(input).rows.max(listed_rows);
        let is_equality =
            |it: &&Expr| listed(it).is_some() && matches!(it.kind(), ExprKind::Compare(..));
        let is_one = tested == covered && own.iter().all(is_equality);
        rest.retain(|it| !own.contains(it));
        let unlisted = (rows - listed_rows) * self.conjunction(&[input], own, &mut Vec::new());
        Some(
            match is_one {
                true if passed > 0.0 => passed,
                true => unlisted.min(rarest),
                false => passed + unlisted,
            } / rows,
        )
    }

    /// The number of different combinations in the most of a table's `columns` for which that is
    /// known, with those columns.
    pub(super) fn known_combinations(
        &self,
        source: NodeId,
        columns: &ColumnSet,
    ) -> Option<(f64, Vec<ColumnId>)> {
        let groups = if columns.len() > 1 { self.column_groups(source) } else { return None };
        let covered =
            groups.into_iter().filter(|(_, ids)| ids.iter().all(|it| columns.contains(*it)));
        covered
            .filter_map(|(group, ids)| Some((count(group.distinct)?.max(1.0), ids)))
            .max_by_key(|it| it.1.len())
    }
}
