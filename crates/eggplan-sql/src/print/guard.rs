//! Keeps what can fail from the rows that the plan keeps from it.
//!
//! An engine tests a condition as soon as it has the columns. In
//! `kinds JOIN items ON … WHERE CAST(items.raw AS int) > 5` the cast meets every item, joined or not.

use eggplan_ir::{ColumnSet, DataType, Expr, ExprKind};

use super::Printer;
use super::select::{Select, Stage};
use crate::Dialect;

impl Printer {
    /// Whether `expr` can raise an error on this engine, with the columns that it reads written out.
    pub(super) fn can_fail(&self, expr: &Expr) -> bool {
        // Only PostgreSQL raises one for a division by zero.
        let mut raises = |part: &Expr| match part.kind() {
            ExprKind::Call(function, _) => function.can_fail(),
            ExprKind::Cast(operand) => {
                !operand.data_type().is_number() && self.dialect == Dialect::DuckDb
            }
            _ => false,
        };
        expr.columns().intersects(&self.fallible)
            || (expr.can_fail()
                && (self.dialect == Dialect::Postgres || expr.contains(&mut raises)))
    }

    /// Whether the joins of `select` must be finished before the conjuncts are tested.
    ///
    /// PostgreSQL tests a table's own conditions first in the query as written too, and an index may
    /// depend on that. What it must not pass is a join that took the place of a subquery.
    pub(super) fn needs_fence(&self, select: &Select, conjuncts: &[Expr]) -> bool {
        select.stage == Stage::Rows
            && select.from.tables > 1
            && !select.from.is_recursive
            && (select.from.has_query || self.is_sqlite())
            && conjuncts.iter().any(|conjunct| {
                self.can_fail(conjunct) && !conjunct.contains(&mut |e| self.decimals.is_indexed(e))
            })
    }

    /// A join's conditions, with those that can fail on the rows of one input made to wait for a
    /// match: `a.k = b.k AND CASE WHEN a.k = b.k THEN 1 / b.x > 0 END`.
    pub(super) fn after_matching(&self, mut on: Vec<Expr>, inputs: [&ColumnSet; 2]) -> Vec<Expr> {
        let is_link = |expr: &Expr| inputs.iter().all(|input| expr.columns().intersects(input));
        let Some(first) = on.iter().position(|each| self.can_fail(each) && !is_link(each)) else {
            return on;
        };
        let links = on[..first].iter().filter(|each| is_link(each) && !each.is_volatile());
        let links: Vec<_> = links.cloned().collect();
        if !links.is_empty() {
            let waiting = Expr::all(on.extract_if(first.., |each| self.can_fail(each)));
            on.push(Expr::case(vec![(Expr::all(links), waiting)], Expr::null(DataType::Boolean)));
        }
        on
    }
}
