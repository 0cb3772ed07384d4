//! Which of a join's conditions go to which input.

use std::mem::take;

use super::Joining;
use crate::ir::{ColumnSet, CompareOp, Expr, ExprKind, Join, JoinKind, Op, Rel};
use crate::normalize::scalar::is_delicate;
use crate::normalize::{filter, inference};

impl Joining {
    /// Normalizes the condition. An inner join's takes in the filter above it.
    pub(super) fn merge_conditions(&mut self, fallible: &ColumnSet) {
        let above = if self.kind == JoinKind::Inner { take(&mut self.above) } else { Vec::new() };
        self.on = filter::merge(&self.on, above, fallible);
    }

    /// Takes out the conjuncts for the left and the right input.
    pub(super) fn distribute(&mut self, fallible: &ColumnSet) -> [Vec<Expr>; 2] {
        let [mut to_left, mut to_right] = match self.kind {
            JoinKind::Inner => self.distribute_inner(),
            JoinKind::Full => return Default::default(),
            _ => self.distribute_one_sided(),
        };
        let filters_left = matches!(self.kind, JoinKind::Inner | JoinKind::Semi);
        let for_left = self.on.iter().filter(|_| filters_left).chain(&self.above);
        for conjunct in for_left {
            filter::add(&mut to_left, per_table(conjunct, &self.left, fallible));
        }
        for conjunct in &self.on {
            filter::add(&mut to_right, per_table(conjunct, &self.right, fallible));
        }
        [to_left, to_right]
    }

    fn distribute_inner(&mut self) -> [Vec<Expr>; 2] {
        let mut to_left = take(&mut self.on);
        let mut to_right = Vec::new();
        let (left, right) = (&self.left, &self.right);
        let reads = |conjunct: &Expr, input: &Rel| conjunct.columns().intersects(input.columns());
        let is_link = |conjunct: &Expr| reads(conjunct, left) && reads(conjunct, right);
        let side = |conjunct: &Expr| if reads(conjunct, right) { right } else { left };
        // One that can fail waits for the join, unless it may guard a later one that cannot wait.
        let last_link = to_left.iter().rposition(|part| part.can_fail() && is_link(part));
        let last_key = to_left.iter().rposition(|part| {
            let is_equality = matches!(part.kind(), ExprKind::Compare(CompareOp::Eq, ..));
            part.can_fail()
                && is_equality
                && (is_link(part) || is_join_key_within(part, side(part)))
        });
        let mut positions = (0..).map(Some);
        to_left.retain(|conjunct| {
            let position = positions.next().flatten();
            let place = if conjunct.is_volatile() || is_link(conjunct) {
                &mut self.on
            } else if conjunct.can_fail() && position > last_key {
                if position < last_link { &mut self.on } else { &mut self.above }
            } else if reads(conjunct, right) {
                &mut to_right
            } else {
                return true;
            };
            place.push(conjunct.clone());
            false
        });
        [to_left, to_right]
    }

    /// For the kinds that decide about each left row on its own.
    fn distribute_one_sided(&mut self) -> [Vec<Expr>; 2] {
        let added =
            &self.kind.columns(self.left.columns(), self.right.columns()) - self.left.columns();
        let drops_rows = matches!(self.kind, JoinKind::Semi | JoinKind::Anti);
        let (mut to_left, above) = filter::split(take(&mut self.above), |conjunct| {
            !(conjunct.columns().intersects(&added) || (drops_rows && conjunct.can_fail()))
        });
        self.above = above;
        let ignores = |part: &Expr, input: &Rel| {
            !is_delicate(part) && !part.columns().intersects(input.columns())
        };
        if self.kind == JoinKind::Semi {
            filter::add(&mut to_left, self.on.extract_if(.., |part| ignores(part, &self.right)));
        }
        [to_left, self.on.extract_if(.., |part| ignores(part, &self.left)).collect()]
    }
}

/// Whether the conjunct equates the two sides of one of the inner joins at the top of `rel`.
///
/// Such a one sinks even if it can fail, since the join would otherwise be a cross product.
fn is_join_key_within(conjunct: &Expr, rel: &Rel) -> bool {
    let ExprKind::Compare(CompareOp::Eq, a, b) = conjunct.kind() else { return false };
    let tables = tables_read(conjunct.columns(), rel);
    let reads = |side: &Expr, table: &Rel| side.columns().intersects(table.columns());
    tables.len() > 1 && tables.iter().all(|table| reads(a, table) != reads(b, table))
}

/// The filters that an `OR` implies for each table of `input`.
fn per_table(conjunct: &Expr, input: &Rel, fallible: &ColumnSet) -> Vec<Expr> {
    let ExprKind::Or(_) = conjunct.kind() else { return Vec::new() };
    let implied = |table: &Rel| {
        let usable = table.columns() - fallible;
        inference::implied_by_or(conjunct, &|part: &Expr| part.columns().is_subset(&usable))
    };
    tables_read(conjunct.columns(), input).into_iter().filter_map(implied).collect()
}

/// The leaves of the inner joins at the top of `rel` that give some of `columns`.
fn tables_read<'a>(columns: &ColumnSet, rel: &'a Rel) -> Vec<&'a Rel> {
    let (mut tables, mut pending) = (Vec::new(), vec![rel]);
    while let Some(rel) = pending.pop() {
        match rel.op() {
            _ if !rel.columns().intersects(columns) => {}
            Op::Filter(_)
            | Op::Join(Join { kind: JoinKind::Inner | JoinKind::Semi | JoinKind::Anti, .. }) => {
                pending.extend(rel.inputs());
            }
            _ => tables.push(rel),
        }
    }
    tables
}
