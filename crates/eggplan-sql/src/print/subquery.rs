//! Joins that are written as subqueries: `EXISTS`, `IN`, `ANY` and scalar ones.

use eggplan_ir::{ColumnId, ColumnSet, CompareOp, DataType, Expr, ExprKind, Rel};
use itertools::Itertools;

use super::join::Joining;
use super::rel::columns_of;
use super::seek::table_of;
use super::select::{Item, Select, Stage};
use super::sql::{Precedence, Sql, VOLATILE};
use super::{Printer, Result};

/// `left op right`, where each operand reads only its own side of a join.
pub(super) struct Comparison {
    left: Expr,
    op: CompareOp,
    pub right: Expr,
}

impl Comparison {
    fn of(condition: &Expr, right: &Rel) -> Option<Self> {
        let ExprKind::Compare(op, a, b) = condition.kind() else { return None };
        let is_right = |e: &Expr| !e.columns().is_empty() && e.columns().is_subset(right.columns());
        let is_left = |e: &Expr| !e.columns().intersects(right.columns());
        [(a, *op, b), (b, op.flipped(), a)]
            .into_iter()
            .find(|(left, _, right)| is_left(left) && is_right(right) && !condition.is_volatile())
            .map(|(left, op, right)| Self { left: left.clone(), op, right: right.clone() })
    }

    pub(super) fn all(
        conditions: &[Expr],
        right: &Rel,
        accepts: impl Fn(CompareOp) -> bool,
    ) -> Option<Vec<Self>> {
        conditions.iter().map(|each| Self::of(each, right).filter(|c| accepts(c.op))).collect()
    }
}

impl Printer {
    /// A semi join if the rows are `wanted`, and otherwise an anti join.
    pub(crate) fn existence_filter(
        &mut self,
        joining: Joining<'_>,
        wanted: bool,
    ) -> Result<Select> {
        let mut left = self.left_input(joining)?;
        let found = match self.keys_to_list(joining) {
            Some(keys) => {
                let found = self.quantified(&mut left, joining, &[], &keys)?;
                if wanted { found } else { found.test("IS NOT TRUE") }
            }
            None => {
                let found = self.exists(&mut left, joining)?;
                if wanted { found } else { found.not() }
            }
        };
        left.restrict(vec![found]);
        Ok(left)
    }

    /// The keys of an `IN` that SQLite would answer from a list that it builds once, where an
    /// `EXISTS` would have no index to search.
    fn keys_to_list(&self, joining: Joining<'_>) -> Option<Vec<Comparison>> {
        let Joining { join, right, .. } = joining;
        if !self.can.only_nested_loops || join.on.is_empty() || !right.outer_columns().is_empty() {
            return None;
        }
        let keys = Comparison::all(&join.on, right, |op| op == CompareOp::Eq)?;
        (!has_index_on(right, &columns_of(&join.on))).then_some(keys)
    }

    pub(crate) fn mark_join(
        &mut self,
        joining: Joining<'_>,
        column: ColumnId,
        test: Option<&Expr>,
    ) -> Result<Select> {
        let mut left = self.left_input(joining)?;
        let mark = match (test, self.keys_to_list(joining)) {
            (None, Some(keys)) => self.quantified(&mut left, joining, &[], &keys)?.test("IS TRUE"),
            (None, None) => self.exists(&mut left, joining)?,
            (Some(test), _) => {
                let is_row = test.conjuncts().len() > 1;
                let is_keyed = test.children().any(|it| self.writer.equality_key(it).is_some());
                let accepts = |op: CompareOp| match is_row {
                    _ if is_keyed => false,
                    true => op == CompareOp::Eq && self.can.row_in_subquery,
                    false => op == CompareOp::Eq || (op.is_strict() && self.can.any_subquery),
                };
                match Comparison::all(test.conjuncts(), joining.right, accepts) {
                    Some(keys) => self.quantified(&mut left, joining, &joining.join.on, &keys)?,
                    None => self.three_valued_any(&mut left, joining, test)?,
                }
            }
        };
        self.define(&mut left, column, mark);
        Ok(left)
    }

    /// The right rows that satisfy `on`, in a `SELECT` that can compute something from `reads`.
    fn matches(&mut self, joining: Joining<'_>, on: &[Expr], reads: &ColumnSet) -> Result<Select> {
        let Joining { right, .. } = joining;
        let mut select = self.rel(right, &(reads | &columns_of(on)))?;
        if on.is_empty() {
            return Ok(select);
        }
        // Unless told to keep it, SQLite would compute the right input again for each left row.
        let is_costly = select.stage != Stage::Rows || select.from.tables > 1;
        if select.is_self_contained()
            && ((self.can.only_nested_loops && is_costly) || right.is_volatile())
        {
            select = self.materialize(select)?;
        }
        self.filter(select, on, Stage::Rows)
    }

    pub(crate) fn subquery(
        &mut self,
        left: &mut Select,
        right: Select,
        items: &[Item],
    ) -> Result<Sql> {
        self.check_nestable(&right)?;
        left.enclose(&right);
        let volatile = right.holds & VOLATILE;
        Ok(Sql::subquery(&self.render(right, items)).with(volatile))
    }

    fn exists(&mut self, left: &mut Select, joining: Joining<'_>) -> Result<Sql> {
        let right = self.matches(joining, &joining.join.on, &ColumnSet::new())?;
        let right = self.ready_to_list(right, &[])?;
        let query = self.subquery(left, right, &[])?;
        Ok(Sql { text: format!("EXISTS {query}"), ..query })
    }

    /// `left IN (SELECT right …)`, or `left op ANY (…)`.
    fn quantified(
        &mut self,
        left: &mut Select,
        joining: Joining<'_>,
        on: &[Expr],
        keys: &[Comparison],
    ) -> Result<Sql> {
        let listed = keys.iter().map(|key| &key.right);
        let reads = columns_of(listed.clone());
        let mut right = self.matches(joining, on, &reads)?;
        let items: Vec<_> = match listed.clone().map(Expr::as_column).collect::<Option<Vec<_>>>() {
            Some(columns) => {
                right = self.ready_to_list(right, &columns)?;
                columns.iter().map(|column| self.item(&right, *column, None)).try_collect()?
            }
            None => {
                right = self.ready(right, Stage::Rows, &reads)?;
                listed.map(|expr| self.expr(expr).map(Item::unnamed)).try_collect()?
            }
        };
        let query = self.subquery(left, right, &items)?;
        let values: Vec<_> = keys.iter().map(|key| self.expr(&key.left)).try_collect()?;
        let (value, operator) = match (keys, values.as_slice()) {
            ([key], [value]) if key.op != CompareOp::Eq => {
                (value.clone(), format!("{} ANY", key.op.symbol()))
            }
            (_, [value]) => (value.clone(), "IN".to_owned()),
            _ => (Sql::call("", &values), "IN".to_owned()),
        };
        Ok(value.infix(&operator, &query, Precedence::Comparison))
    }

    /// The `OR` of any test over the matches, as the greatest of false, unknown and true.
    fn three_valued_any(
        &mut self,
        left: &mut Select,
        joining: Joining<'_>,
        test: &Expr,
    ) -> Result<Sql> {
        let right = self.matches(joining, &joining.join.on, test.columns())?;
        let mut right = self.ready(right, Stage::Rows, test.columns())?;
        let mut outcome = self.typed_expr(test)?;
        if !test.columns().intersects(&right.stored) {
            // An aggregate of outer columns alone would belong to the outer query.
            let column = self.columns.add("outcome", DataType::Boolean);
            self.define(&mut right, column, outcome);
            right.columns = ColumnSet::of(column);
            right.outer |= &(test.columns() - joining.right.columns());
            right = self.derive(right)?;
            outcome = self.column(column)?;
        }
        let rank = format!(
            "max(CASE {} WHEN TRUE THEN 2 WHEN FALSE THEN 0 ELSE 1 END)",
            outcome.at(Precedence::Atom)
        );
        let any =
            Sql::atom(format!("CASE {rank} WHEN 2 THEN TRUE WHEN 1 THEN NULL ELSE FALSE END"));
        self.subquery(left, right, &[Item::unnamed(any)])
    }

    /// A join that needs at most one column of the right input. With `checked`, a second row is
    /// possible, and an error.
    pub(crate) fn scalar_subquery(
        &mut self,
        joining: Joining<'_>,
        checked: bool,
    ) -> Result<Select> {
        let mut left = self.left_input(joining)?;
        let wanted = joining.needed & joining.right.columns();
        let Some(column) = wanted.first() else { return Ok(left) };
        let right = self.matches(joining, &joining.join.on, &wanted)?;
        let mut right = self.ready_to_list(right, &[column])?;
        let item = if checked && !self.can.checks_scalar_subquery {
            // SQLite would give the first row.
            if !right.stored.contains(column) || right.stage != Stage::Rows || right.with.is_some()
            {
                right = self.derive(right)?;
            }
            let (error, value) = (self.second_row(column)?, self.column(column)?);
            Item::unnamed(Sql::atom(format!(
                "CASE WHEN count(*) > 1 THEN {error} ELSE min({value}) END"
            )))
        } else {
            self.item(&right, column, None)?
        };
        let value = self.subquery(&mut left, right, &[item])?;
        let value = self.collate(value, &self.columns.get(column).data_type.clone())?;
        let outside = self.uses_outside(joining.right, column);
        self.uses.get_mut(column.index()).into_iter().for_each(|uses| *uses = outside);
        self.define(&mut left, column, value);
        Ok(left)
    }
}

/// Whether `rel` reads one table, and the plan searches an index of it for `keys`.
fn has_index_on(rel: &Rel, keys: &ColumnSet) -> bool {
    let Some(scan) = table_of(rel) else { return false };
    let chosen = scan.table.indexes.iter().filter(|index| scan.index.name() == Some(&index.name));
    chosen
        .flat_map(|index| &index.keys)
        .any(|key| scan.localize(&key.expr).columns().intersects(keys))
}
