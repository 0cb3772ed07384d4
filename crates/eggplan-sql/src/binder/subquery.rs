//! Subqueries in expressions. Each becomes an Apply below the operator that evaluates the expression.

use eggplan_ir::{ColumnId, ColumnSet, DataType, Expr, JoinKind, Limit, Name, Op, Rel};
use sqlparser::ast;

use super::context::{Bound, Context, shallow};
use crate::SqlError;
use crate::error::Result;

/// Something that adds a column for an expression to read.
pub(super) enum Step {
    /// A subquery, which is evaluated only where `guard` holds.
    Apply { kind: JoinKind, rel: Rel, guard: Option<Expr> },
    /// A volatile value that several tests must share.
    Compute(ColumnId, Expr),
}

impl Step {
    pub(super) fn reads(&self) -> ColumnSet {
        let (mut reads, mut own) = (ColumnSet::new(), ColumnSet::new());
        match self {
            Self::Compute(_, value) => reads |= value.columns(),
            Self::Apply { kind, rel, guard } => {
                (reads, own) = (rel.outer_columns().clone(), rel.columns().clone());
                guard.iter().for_each(|guard| reads |= guard.columns());
                if let JoinKind::Mark { test: Some(test), .. } = kind {
                    reads |= test.columns();
                }
            }
        }
        &reads - &own
    }

    /// The expressions that belong to the enclosing query, and the subquery's plan.
    pub(super) fn parts_mut(&mut self) -> (impl Iterator<Item = &mut Expr>, Option<&mut Rel>) {
        let (exprs, rel) = match self {
            Self::Compute(_, value) => ([Some(value), None], None),
            Self::Apply { kind: JoinKind::Mark { test, .. }, rel, guard } => {
                ([test.as_mut(), guard.as_mut()], Some(rel))
            }
            Self::Apply { rel, guard, .. } => ([guard.as_mut(), None], Some(rel)),
        };
        (exprs.into_iter().flatten(), rel)
    }
}

pub(super) fn attach(input: Rel, steps: impl IntoIterator<Item = Step>) -> Result<Rel> {
    steps.into_iter().try_fold(input, |input, step| {
        shallow(match step {
            Step::Compute(column, value) => input.extend(vec![(column, value)]),
            Step::Apply { kind, rel, guard } => {
                let guard = guard.map_or(Vec::new(), |guard| guard.conjuncts().to_vec());
                input.apply(kind, rel.filter(guard), Vec::new())
            }
        })
    })
}

impl<'a> Context<'a> {
    /// The values of a subquery that may give at most one row.
    pub(super) fn row_subquery(&mut self, query: &'a ast::Query) -> Result<Vec<Expr>> {
        let Bound { mut rel, outputs, order } = self.query(query)?;
        if self.is_sqlite() && !rel.facts().at_most_one_row() {
            rel = rel.limit(Limit::first(1, order));
        }
        let guarded =
            !self.frame.guards.is_empty() && (can_fail(&rel) || !rel.facts().at_most_one_row());
        self.add_subquery(JoinKind::Single, rel, guarded)?;
        Ok(outputs.iter().map(|output| self.columns.expr(output.column)).collect())
    }

    pub(super) fn scalar_subquery(&mut self, query: &'a ast::Query) -> Result<Expr> {
        match &self.row_subquery(query)?[..] {
            [value] => Ok(self.without_collation(value.clone())),
            row => Err(wrong_width(1, row.len())),
        }
    }

    pub(super) fn exists(&mut self, query: &'a ast::Query) -> Result<Expr> {
        let rel = self.query(query)?.rel;
        self.mark("exists", rel, None)
    }

    /// Whether `test` holds for any row of the subquery, which has `width` columns.
    pub(super) fn any_row(
        &mut self,
        bound: Bound,
        width: usize,
        test: impl FnOnce(&mut Self, Vec<Expr>) -> Result<Expr>,
    ) -> Result<Expr> {
        if bound.outputs.len() != width {
            return Err(wrong_width(width, bound.outputs.len()));
        }
        let row = bound.outputs.iter().map(|output| self.columns.expr(output.column)).collect();
        let test = test(self, row)?;
        self.mark("any", bound.rel, Some(test))
    }

    fn mark(&mut self, name: &'static str, rel: Rel, test: Option<Expr>) -> Result<Expr> {
        let column = self.columns.add(Name::new_static(name), DataType::Boolean);
        let guarded = !self.frame.guards.is_empty()
            && (can_fail(&rel) || test.as_ref().is_some_and(Expr::can_fail));
        self.add_subquery(JoinKind::Mark { column, test }, rel, guarded)?;
        Ok(self.columns.expr(column))
    }

    /// Only a subquery that can raise an error is guarded, since a guard makes it correlated.
    fn add_subquery(&mut self, kind: JoinKind, rel: Rel, guarded: bool) -> Result<()> {
        self.count_tables(1)?;
        let guard = guarded.then(|| self.guard()).transpose()?;
        self.frame.steps.push(Step::Apply { kind, rel, guard });
        Ok(())
    }

    /// The condition under which the current expression is evaluated.
    fn guard(&self) -> Result<Expr> {
        let guards = &self.frame.guards;
        if guards.iter().any(Expr::is_volatile) {
            return Err(SqlError::unsupported(
                "a subquery that can fail, behind a volatile condition",
            ));
        }
        if !guards.iter().skip(1).any(Expr::can_fail) {
            return Ok(Expr::all(guards.iter().cloned()));
        }
        // AND has no order, and a later condition may fail on rows that an earlier one stops.
        let stops = guards.iter().map(|guard| (!guard.clone().is_true(), Expr::literal(false)));
        Ok(Expr::case(stops.collect(), Expr::literal(true)))
    }

    /// An expression for `value` that may be repeated without evaluating it again.
    pub(super) fn repeatable(&mut self, value: Expr) -> Result<Expr> {
        if !value.is_volatile() {
            return Ok(value);
        }
        let data_type = value.data_type().clone();
        let column = self.columns.add(Name::new_static("operand"), data_type.clone());
        let value = match value.can_fail() && !self.frame.guards.is_empty() {
            true => Expr::case(vec![(self.guard()?, value)], Expr::null(data_type)),
            false => value,
        };
        self.frame.steps.push(Step::Compute(column, value));
        Ok(self.columns.expr(column))
    }
}

fn can_fail(rel: &Rel) -> bool {
    rel.walk().any(|rel| {
        let mut fails = matches!(rel.parts(), (Op::Apply(join), [_, right])
            if join.kind == JoinKind::Single && !right.facts().at_most_one_row());
        rel.op().for_each_expr(|expr| fails |= expr.can_fail());
        fails
    })
}

pub(super) fn wrong_width(expected: usize, found: usize) -> SqlError {
    let columns = if expected == 1 { "column" } else { "columns" };
    SqlError::invalid(format!("expected {expected} {columns} here, found {found}"))
}
