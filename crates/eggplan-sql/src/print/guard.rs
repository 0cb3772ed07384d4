//! Keeps what can fail from the rows that the plan keeps from it.
//!
//! An engine tests a condition as soon as it has the columns. In
//! `kinds JOIN items ON … WHERE CAST(items.raw AS int) > 5` the cast meets every item, joined or not.

use eggplan_ir::{AggregateCall, ColumnSet, Expr, ExprKind};

use super::select::{Select, Stage};
use super::sql::{self, Precedence, Sql};
use super::{Printer, Result};

/// The longest condition that is written twice to guard a part of it.
const MAX_GUARDED: usize = 4000;

impl Printer {
    /// Whether `expr` can raise an error on this engine, with the columns that it reads written out.
    pub(crate) fn can_fail(&self, expr: &Expr) -> bool {
        expr.columns().intersects(&self.fallible)
            || (expr.can_fail() && expr.contains(&mut |part| self.writer.can_fail(part)))
    }

    /// Whether the joins of `select` must be finished before the conjuncts are tested.
    ///
    /// PostgreSQL tests a table's own conditions first in the query as written too, and an index may
    /// depend on that. What it must not pass is a join that took the place of a subquery.
    pub(crate) fn needs_fence(&self, select: &Select, conjuncts: &[Expr]) -> bool {
        select.stage == Stage::Rows
            && select.from.tables > 1
            && !select.from.is_recursive
            && (select.from.has_query || !self.can.filters_before_joins)
            && conjuncts.iter().any(|conjunct| {
                // A fence would check a subquery's rows sooner, and not later.
                (conjunct.can_fail()
                    || !(conjunct.columns() & &self.fallible).is_subset(&self.counted))
                    && self.can_fail(conjunct)
                    && !conjunct.contains(&mut |e| self.indexed.contains(e))
            })
    }

    /// An `AND` or `OR` whose later operands can fail, as a `CASE` that stops where PostgreSQL does.
    pub(crate) fn short_circuited(&mut self, condition: &Expr) -> Result<Option<Sql>> {
        // The engine's own functions fail as they do in the query as written, but a translation must not.
        let mut is_checked = |part: &Expr| {
            matches!(part.kind(), ExprKind::Arithmetic(..) | ExprKind::Cast(_))
                && part.can_fail()
                && self.writer.can_fail(part)
        };
        let is_risky =
            condition.children().skip(1).any(|later| match self.can.short_circuits_conditions {
                false => self.can_fail(later),
                true => {
                    !self.can.short_circuits_values
                        && later.can_fail()
                        && later.contains(&mut is_checked)
                }
            });
        if !is_risky || condition.is_volatile() {
            return Ok(None);
        }
        // `a OR b` is true if `a` is, else true if `b` is, and else what the two give together.
        let (decisive, separator, precedence) = match condition.kind() {
            ExprKind::Or(_) => ("TRUE", " OR ", Precedence::Or),
            _ => ("FALSE", " AND ", Precedence::And),
        };
        let operands = self.exprs(condition.children())?;
        let whole = sql::chain(&operands, separator, precedence);
        // Written twice at each level, nested conditions would grow beyond bounds.
        if whole.text.len() > MAX_GUARDED {
            return Ok(Some(whole));
        }
        let earlier = operands.iter().take(operands.len() - 1);
        let stops = earlier.map(|operand| {
            format!("WHEN {} = {decisive} THEN {decisive} ", operand.at(Precedence::Atom))
        });
        Ok(Some(
            Sql::atom(format!("CASE {}ELSE {whole} END", stops.collect::<String>()))
                .with(whole.holds),
        ))
    }

    /// The call, with its `FILTER` also around each expression that can fail. An engine that does not
    /// stop at an `OR` may compute those for all rows as well, and SQLite does so in a window.
    pub(crate) fn filtering_arguments(
        &self,
        call: &AggregateCall,
        is_window: bool,
    ) -> AggregateCall {
        let is_lazy =
            self.can.short_circuits_conditions && (!is_window || self.can.short_circuits_values);
        let filter = call.filter.as_ref().filter(|it| !is_lazy && !it.is_volatile());
        call.map_exprs(|expr| match filter {
            Some(filter) if !filter.ptr_eq(expr) && self.can_fail(expr) => Expr::case(
                vec![(filter.clone(), expr.clone())],
                Expr::null(expr.data_type().clone()),
            ),
            _ => expr.clone(),
        })
    }

    /// The conditions, with those that can fail behind the others and the `filter` of their table.
    /// SQLite tests what needs no row, and what an index holds, before it fetches the row.
    pub(crate) fn after_filter(
        &mut self,
        conditions: &[Expr],
        filter: &[Sql],
        own: &ColumnSet,
    ) -> Result<Vec<Sql>> {
        let is_key = |it: &Expr| {
            it.as_column().is_some_and(|id| own.contains(id)) || self.indexed.contains(it)
        };
        let waits = |it: &Expr| {
            self.can.only_nested_loops
                && self.can_fail(it)
                && !it.is_volatile()
                && (it.columns() & own).iter().all(|column| self.is_indexed(column))
                && !it.children().any(is_key)
        };
        let (waiting, first): (Vec<_>, Vec<_>) = conditions.iter().cloned().partition(waits);
        let safe = first.iter().filter(|it| !self.can_fail(it)).cloned().collect::<Vec<_>>();
        let mut guards = Vec::new();
        if !waiting.is_empty() {
            guards = [filter, &self.conjuncts(&safe)?].concat();
            guards.retain(Sql::is_cheap);
        }
        if guards.is_empty() {
            return self.conjuncts(conditions);
        }
        let (guard, mut printed) = (sql::chain(&guards, " AND ", Precedence::And), Vec::new());
        for condition in conditions {
            let test = self.expr(condition)?;
            printed.push(match waiting.contains(condition) {
                true => Sql::atom(format!("CASE WHEN {guard} THEN {test} END"))
                    .with(guard.holds | test.holds),
                false => test,
            });
        }
        Ok(printed)
    }

    /// A join's conditions, with those that can fail on the rows of one input made to wait for a
    /// match: `a.k = b.k AND CASE WHEN a.k = b.k THEN 1 / b.x > 0 END`.
    pub(crate) fn after_matching(&self, mut on: Vec<Expr>, inputs: [&ColumnSet; 2]) -> Vec<Expr> {
        let is_link = |expr: &Expr| inputs.iter().all(|input| expr.columns().intersects(input));
        let Some(first) = on.iter().position(|each| self.can_fail(each) && !is_link(each)) else {
            return on;
        };
        let links = on[..first].iter().filter(|each| is_link(each) && !each.is_volatile());
        let links: Vec<_> = links.cloned().collect();
        if !links.is_empty() {
            let waiting: Vec<_> = on.extract_if(first.., |each| self.can_fail(each)).collect();
            on.push(Expr::all_in_order(links.into_iter().chain(waiting)));
        }
        on
    }
}
