//! Joins that are written in `FROM`.

use eggplan_ir::{ColumnSet, CompareOp, Expr, ExprKind, IndexChoice, Join, JoinKind, Op, Rel};

use super::rel::columns_of;
use super::select::{Select, Stage};
use super::sql::{self, LINE, SUBQUERY, VOLATILE};
use super::{Printer, Result};

/// A join or an Apply, with what is needed of it.
#[derive(Clone, Copy)]
pub(crate) struct Joining<'a> {
    pub join: &'a Join,
    pub left: &'a Rel,
    pub right: &'a Rel,
    pub needed: &'a ColumnSet,
}

impl Joining<'_> {
    /// Whether the right input reads the left one.
    pub(crate) fn is_lateral(&self) -> bool {
        self.right.outer_columns().intersects(self.left.columns())
    }

    /// The columns that the conditions and the right input read.
    pub(crate) fn reads(&self) -> ColumnSet {
        &columns_of(self.join.exprs()) | self.right.outer_columns()
    }

    /// The columns of enclosing queries that `expr` reads.
    fn outer_columns(&self, expr: &Expr) -> ColumnSet {
        &(expr.columns() - self.left.columns()) - self.right.columns()
    }
}

impl Printer {
    pub(crate) fn join(
        &mut self,
        join: &Join,
        left: &Rel,
        right: &Rel,
        needed: &ColumnSet,
    ) -> Result<Select> {
        let joining = Joining { join, left, right, needed };
        self.note_null_safe_keys(joining);
        self.note_late_sums([left, right]);
        if join.kind == JoinKind::Inner {
            self.note_readers(joining);
            if let Some(select) = self.list_of_subqueries(joining)? {
                return Ok(select);
            }
            if let Some(select) = self.compare_with_subqueries(joining)? {
                return Ok(select);
            }
        }
        if let Some(lookups) = self.lookups_after_limit(joining) {
            return self.rel(&lookups, needed);
        }
        let is_one_value = |read: &ColumnSet| {
            joining.is_lateral()
                && (read & right.columns()).len() <= 1
                && right.facts().at_most_one_row()
        };
        let read = needed | &columns_of(&join.on);
        match &join.kind {
            JoinKind::Left | JoinKind::Single if is_one_value(needed) => {
                self.scalar_subquery(joining, false)
            }
            JoinKind::Inner if is_one_value(&read) && right.facts().min_rows() > 0 => {
                let always = Join::new(JoinKind::Left, Vec::new());
                let select =
                    self.rel(&Rel::new(Op::Apply(always), [left.clone(), right.clone()]), &read)?;
                self.filter(select, &join.on, Stage::Rows)
            }
            JoinKind::Inner => self.join_tables(joining, "JOIN"),
            JoinKind::Left
                if join.builds_left
                    && self.can.builds_last_input
                    && left.outer_columns().is_empty()
                    && joining.reads().is_subset(&(left.columns() | right.columns())) =>
            {
                self.join_tables(Joining { left: right, right: left, ..joining }, "RIGHT JOIN")
            }
            JoinKind::Left => self.join_tables(joining, "LEFT JOIN"),
            JoinKind::Full => self.join_tables(joining, "FULL JOIN"),
            JoinKind::Single if right.facts().matches_at_most_once(&join.on) => {
                self.join_tables(joining, "LEFT JOIN")
            }
            JoinKind::Single => self.single_join(joining),
            JoinKind::Semi | JoinKind::Anti => {
                let is_native = self.can.semi_join
                    && !join.on.is_empty()
                    && left.outer_columns().is_empty()
                    && right.outer_columns().is_empty()
                    && join.on.iter().all(|conjunct| joining.outer_columns(conjunct).is_empty());
                match (&join.kind, is_native) {
                    (JoinKind::Semi, true) => self.join_tables(joining, "SEMI JOIN"),
                    (_, true) => self.join_tables(joining, "ANTI JOIN"),
                    (kind, false) => self.existence_filter(joining, *kind == JoinKind::Semi),
                }
            }
            JoinKind::Mark { column, test } => self.mark_join(joining, *column, test.as_ref()),
            other => self.refuse(format!("a {} join", other.name())),
        }
    }

    fn note_null_safe_keys(&mut self, Joining { join, right, .. }: Joining<'_>) {
        for conjunct in &join.on {
            if let ExprKind::Compare(CompareOp::NotDistinct, a, b) = conjunct.kind()
                && a.columns().intersects(right.columns())
                    != b.columns().intersects(right.columns())
                && !a.columns().is_empty()
                && !b.columns().is_empty()
            {
                self.null_safe_keys.insert([a.clone(), b.clone()]);
            }
        }
    }

    /// The left input, ready for the right one to be joined to it or to read it.
    pub(crate) fn left_input(&mut self, joining: Joining<'_>) -> Result<Select> {
        let reads = joining.reads();
        let left = self.rel(joining.left, &(joining.needed | &reads))?;
        self.ready(left, Stage::Rows, &reads)
    }

    /// A join with the given keyword.
    pub(crate) fn join_tables(&mut self, joining: Joining<'_>, keyword: &str) -> Result<Select> {
        let is_inner = joining.join.kind == JoinKind::Inner;
        let pads_left = matches!(keyword, "RIGHT JOIN" | "FULL JOIN");
        let mut left = self.left_input(joining)?;
        if left.from.tables >= self.can.max_tables {
            left = self.derive_as(left, true)?;
        } else if self.must_precede_join(&left) || (pads_left && !is_plain_table(&left)) {
            left = self.derive(left)?;
        }
        let inputs = [joining.left.columns(), joining.right.columns()];
        let mut on = self.after_matching(joining.join.on.clone(), inputs);
        if !self.can.deep_correlation && !is_inner {
            left = self.without_outer_columns(left, joining, &mut on)?;
        }
        let mut right = self.right_input(joining, &left, &mut on, pads_left)?;

        // SQLite takes the right input's joins into the list, so their conditions must come last.
        let is_flat = self.can.only_nested_loops && right.from.is_join();
        let goes_last =
            |on: &mut Expr| is_inner && (is_flat || !joining.outer_columns(on).is_empty());
        let last: Vec<_> = on.extract_if(.., goes_last).collect();
        left.from.outer |= &(&(&columns_of(&on) - &left.columns) - joining.right.columns());
        let filters_first = on.iter().any(|conjunct| self.can_fail(conjunct));
        let mut on = self.after_filter(&on, &right.filter, joining.right.columns())?;
        if !is_inner {
            let place = if filters_first { 0 } else { on.len() };
            on.splice(place..place, right.filter.drain(..));
            left.from.outer |= &(&right.outer - joining.left.columns());
        }
        // SQLite runs the step of a recursion for one row at a time, and knows best how to join that.
        let keeps_order = self.can.only_nested_loops && !right.from.is_recursive;
        let is_cross = is_inner && (keeps_order || on.is_empty());
        let mut table = format!("{}{}", right.from.first, right.from.joins);
        if right.from.is_join() && !is_flat {
            table = sql::parenthesize(&table);
        }
        left.from.joins.extend([LINE, if is_cross { "CROSS JOIN" } else { keyword }, " ", &table]);
        if !is_cross || !on.is_empty() {
            left.from.joins.extend([" ON ", &sql::conjunction(&on)]);
        }
        left.holds |= sql::holds(&on);
        left.from.pads_left |= pads_left;
        absorb(&mut left, right, joining.left.columns());
        left.restrict(self.conjuncts(&last)?);
        Ok(left)
    }

    /// The left input of an outer join on DuckDB, which then gives all that `on` reads of
    /// enclosing queries.
    fn without_outer_columns(
        &mut self,
        left: Select,
        joining: Joining<'_>,
        on: &mut [Expr],
    ) -> Result<Select> {
        let reads = columns_of(&*on);
        let outer = &(&reads - joining.left.columns()) - joining.right.columns();
        let is_correlated = !(&(&outer | &left.outer) | joining.right.outer_columns()).is_empty();
        if joining.join.kind == JoinKind::Full && is_correlated {
            return self.refuse("a full join that reads a column of an enclosing query");
        }
        let may_read_outer =
            !left.outer.is_empty() && !(&reads & &left.columns).is_subset(&left.stored);
        if outer.is_empty() && !may_read_outer {
            return Ok(left);
        }
        let (left, localize) = self.derive_with_copies(left, &outer)?;
        on.iter_mut().for_each(|conjunct| *conjunct = localize(conjunct));
        Ok(left)
    }

    /// The right input, as tables and filters that can be added to `left`. It may take over `on`.
    fn right_input(
        &mut self,
        joining: Joining<'_>,
        left: &Select,
        on: &mut Vec<Expr>,
        pads_left: bool,
    ) -> Result<Select> {
        let (is_inner, is_lateral) = (joining.join.kind == JoinKind::Inner, joining.is_lateral());
        let reads = columns_of(&*on);
        let input =
            if pads_left { without_expression_index(joining.right) } else { joining.right.clone() };
        let mut right = self.rel(&input, &(joining.needed | &reads))?;
        // SQLite loops over a list of tables, so a join to build first must be fenced off.
        let loops = is_inner
            && (is_lateral || right.from.is_recursive)
            && !right.from.pads_left
            && left.from.tables + right.from.tables <= self.can.max_tables;
        let builds_join = self.can.only_nested_loops && right.from.tables > 1 && !loops;
        // A filter would move into ON, where DuckDB neither pushes it into a join nor correlates it.
        let keeps_filter = !self.can.deep_correlation
            && !is_inner
            && !right.filter.is_empty()
            && (right.from.is_join() || !right.outer.is_subset(&left.stored));
        let merges = right.stage == Stage::Rows
            && right.with.is_none()
            && !builds_join
            && !keeps_filter
            && !self.must_precede_join(&right)
            && !right.pinned.intersects(&reads)
            && !right.from.outer.intersects(joining.left.columns())
            // A computed column would not turn NULL in a padded row.
            && (is_inner || right.columns.is_subset(&right.stored))
            && (!pads_left || is_plain_table(&right));
        match (merges, is_lateral) {
            (true, _) => Ok(right),
            (false, false) if builds_join => self.derive_as(right, true),
            (false, false) => self.derive(right),
            (false, true) => {
                // In the ON of a lateral left join, DuckDB takes only comparisons of the two sides.
                if !self.can.deep_correlation && !is_inner && !on.is_empty() {
                    right = self.filter(right, &std::mem::take(on), Stage::Grouped)?;
                }
                self.lateral(right, &left.columns)
            }
        }
    }

    /// `right` as a `LATERAL` table, which reads the `left` columns.
    pub(super) fn lateral(&mut self, mut right: Select, left: &ColumnSet) -> Result<Select> {
        match (self.can.lateral, self.can.json_each) {
            (true, _) => {}
            (false, true) => return super::json_each::through_json(self, right),
            (false, false) => return self.refuse("a lateral subquery"),
        }
        right = self.derive(right)?;
        right.outer = &right.outer - left;
        right.from.outer = right.outer.clone();
        right.from.first.insert_str(0, "LATERAL ");
        Ok(right)
    }

    /// Whether `select` has a part that would be evaluated after a join added to it, and must not.
    fn must_precede_join(&self, select: &Select) -> bool {
        // SQLite runs a subquery in the outermost loop that it can. The others join it last.
        select.from.is_empty()
            || select.has(VOLATILE)
            || (select.has(SUBQUERY) && !self.can.only_nested_loops)
    }
}

/// SQLite finds no plan for a full join whose right table must use an index on an expression.
fn without_expression_index(rel: &Rel) -> Rel {
    match rel.op() {
        Op::Filter(_) | Op::Project(_) => rel.map_inputs(without_expression_index),
        Op::Scan(scan) => {
            let mut named =
                scan.table.indexes.iter().filter(|it| Some(&it.name) == scan.index.name());
            let mut scan = scan.clone();
            if named.any(|index| index.keys.iter().any(|key| key.expr.as_column().is_none())) {
                scan.index = IndexChoice::Open;
            }
            Rel::scan(scan)
        }
        _ => rel.clone(),
    }
}

fn is_plain_table(select: &Select) -> bool {
    select.filter.is_empty() && !select.from.is_join() && select.columns.is_subset(&select.stored)
}

/// Adds all of `right` but the text of its `FROM`.
fn absorb(left: &mut Select, right: Select, left_columns: &ColumnSet) {
    left.from.tables += right.from.tables;
    left.from.outer |= &(&right.from.outer - left_columns);
    left.from.has_query |= right.from.has_query;
    left.from.pads_left |= right.from.pads_left;
    left.from.is_recursive |= right.from.is_recursive;
    left.filter.extend(right.filter);
    left.stored |= &right.stored;
    left.pinned |= &right.pinned;
    left.holds |= right.holds;
    left.reads_local_cte |= right.reads_local_cte;
    left.nesting = left.nesting.max(right.nesting);
}
