//! Joins that are written so that the engine searches an index.

use eggplan_ir::{
    ColumnId, ColumnSet, Expr, Index, IndexChoice, Join, JoinKind, Op, Rel, Scan, with_stack,
};

use super::collation::is_collated;
use super::join::Joining;
use super::rel::columns_of;
use super::select::{Select, Stage};
use super::sql::Sql;
use super::{Printer, Result};

impl Printer {
    /// An inner join with an input of at most one row, as `sent > (SELECT …)`.
    ///
    /// An engine takes such a subquery for a constant, so it seeks and keeps the order of the index.
    /// In a join it would do only one of the two.
    pub(crate) fn compare_with_subqueries(
        &mut self,
        joining: Joining<'_>,
    ) -> Result<Option<Select>> {
        let Joining { join, left, right, needed } = joining;
        let (values, rows) =
            if right.facts().at_most_one_row() { (right, left) } else { (left, right) };
        let reads = columns_of(&join.on);
        let compared = &reads & rows.columns();
        let is_own_collation = |column| {
            !self.can.derives_collations && is_collated(self.columns.get(column).data_type)
        };
        if self.can.unnests_subqueries
            || compared.is_empty()
            || !values.facts().at_most_one_row()
            || (table_of(values).is_some()
                && !compared.iter().any(|column| self.is_indexed(column)))
            || rows.facts().at_most_one_row()
            || values.is_volatile()
            || joining.is_lateral()
            || join.on.iter().any(|conjunct| conjunct.can_fail() || conjunct.is_volatile())
            || reads.iter().any(is_own_collation)
            || !(needed & values.columns()).is_subset(&reads)
        {
            return Ok(None);
        }
        let subqueries = factors(values);
        if !subqueries.iter().all(|subquery| self.can_stand_in(subquery, &join.on)) {
            return Ok(None);
        }
        let mut select = self.rel(&free_to_seek(rows, &compared), &(needed | &reads))?;
        select = self.ready(select, Stage::Rows, &reads)?;
        let mut bindings = Vec::new();
        for subquery in subqueries {
            for column in (&reads & subquery.columns()).iter() {
                bindings.push((column, self.value_of(subquery, column, &mut select)?));
            }
        }
        self.bindings.extend(bindings);
        select.restrict(self.conjuncts(&join.on)?);
        Ok(Some(select))
    }

    /// A product of single rows, as `SELECT (SELECT …), (SELECT …)`, which stores none of them.
    pub(crate) fn list_of_subqueries(
        &mut self,
        Joining { join, left, right, needed }: Joining<'_>,
    ) -> Result<Option<Select>> {
        let is_one_value = |rel: &&Rel| {
            let read = needed & rel.columns();
            rel.facts().at_most_one_row()
                && rel.facts().min_rows() > 0
                && read.len() == 1
                && !rel.is_volatile()
                && rel.outer_columns().is_empty()
                && !read.iter().any(|column| is_collated(self.columns.get(column).data_type))
        };
        if !self.can.only_nested_loops || !join.on.is_empty() {
            return Ok(None);
        }
        let subqueries = [factors(left), factors(right)].concat();
        if !subqueries.iter().all(is_one_value) {
            return Ok(None);
        }
        let mut select = Select::default();
        for subquery in subqueries {
            for column in (needed & subquery.columns()).iter() {
                let value = self.value_of(subquery, column, &mut select)?;
                self.define(&mut select, column, value);
            }
        }
        Ok(Some(select))
    }

    /// The `column` of `subquery`'s one row, for `select` to read.
    fn value_of(&mut self, subquery: &Rel, column: ColumnId, select: &mut Select) -> Result<Sql> {
        let row = self.rel(subquery, &ColumnSet::of(column))?;
        let row = self.ready_to_list(row, &[column])?;
        let item = self.item(&row, column, None)?;
        let is_value = row.from.is_empty()
            && row.filter.is_empty()
            && row.stage == Stage::Rows
            && row.with.is_none();
        if is_value {
            select.enclose(&row);
            return Ok(item.sql);
        }
        self.subquery(select, row, &[item])
    }

    /// Whether NULLs in the place of a missing row match nothing, and no work is done twice.
    fn can_stand_in(&self, subquery: &Rel, on: &[Expr]) -> bool {
        let read = &columns_of(on) & subquery.columns();
        let uses: usize = read.iter().map(|id| usize::from(self.uses_outside(subquery, id))).sum();
        (uses == 1 || table_of(subquery).is_some())
            && (subquery.facts().min_rows() > 0
                || on.iter().any(|conjunct| conjunct.rejects_nulls(&read)))
    }

    pub(crate) fn is_indexed(&self, column: ColumnId) -> bool {
        self.columns.get(column).origin.is_some_and(|origin| {
            let mut keys = origin.table.indexes.iter().flat_map(|index| &index.keys);
            keys.any(|key| key.expr.columns().contains(ColumnId::new(origin.position)))
        })
    }

    /// The lookups for the rows of a `LIMIT`, as a lateral subquery.
    ///
    /// With the limit above the join PostgreSQL would make them. With it below, it may hash the table.
    pub(crate) fn lookups_after_limit(&self, joining: Joining<'_>) -> Option<Rel> {
        let Joining { join, left, right, .. } = joining;
        let chooses_method =
            self.can.lateral && !self.can.only_nested_loops && !self.can.builds_last_input;
        let (scan, reads) = (table_of(right).filter(|_| chooses_method)?, columns_of(&join.on));
        let index =
            scan.table.indexes.iter().find(|index| scan.index.name() == Some(&index.name))?;
        let mut driving = std::iter::successors(Some(left), |rel| match rel.op() {
            Op::Project(_) | Op::Join(_) => rel.inputs().first(),
            _ => None,
        });
        (matches!(join.kind, JoinKind::Inner | JoinKind::Left)
            && driving.any(|rel| matches!(rel.op(), Op::Limit(limit) if limit.count.is_some()))
            && left.facts().max_rows().is_some_and(|rows| rows > 1)
            && !joining.is_lateral()
            && !join.on.iter().any(Expr::is_volatile)
            && index
                .keys
                .first()
                .is_some_and(|key| scan.localize(&key.expr).columns().intersects(&reads)))
        .then(|| {
            left.clone().apply(
                join.kind.clone(),
                right.clone().filter(join.on.clone()).fence(),
                Vec::new(),
            )
        })
    }
}

/// The inputs of a product.
fn factors(rel: &Rel) -> Vec<&Rel> {
    match rel.parts() {
        (Op::Join(Join { kind: JoinKind::Inner, on, .. }), inputs) if on.is_empty() => {
            with_stack(|| inputs.iter().flat_map(factors).collect())
        }
        _ => vec![rel],
    }
}

/// The one table that `rel` filters and projects.
pub(super) fn table_of(mut rel: &Rel) -> Option<&Scan> {
    while let (Op::Filter(_) | Op::Project(_), [input]) = rel.parts() {
        rel = input;
    }
    match rel.op() {
        Op::Scan(scan) if scan.table.pin.is_none() => Some(scan),
        _ => None,
    }
}

/// `rel` without the hints that would keep the engine from an index on the `compared` columns.
fn free_to_seek(rel: &Rel, compared: &ColumnSet) -> Rel {
    match rel.op() {
        _ if !rel.columns().intersects(compared) => rel.clone(),
        Op::Filter(_) | Op::Project(_) | Op::Join(_) => {
            rel.map_inputs(|input| with_stack(|| free_to_seek(input, compared)))
        }
        Op::Scan(scan) => {
            let serves = |index: &Index| {
                scan.index.name() == Some(&index.name)
                    && index
                        .keys
                        .iter()
                        .any(|key| scan.localize(&key.expr).columns().intersects(compared))
            };
            let mut free = scan.clone();
            if !scan.table.indexes.iter().any(|index| serves(index)) {
                free.index = IndexChoice::Open;
            }
            Rel::scan(free)
        }
        _ => rel.clone(),
    }
}
