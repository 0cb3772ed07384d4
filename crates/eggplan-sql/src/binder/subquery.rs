//! Subqueries in expressions. Each becomes an Apply below the operator that evaluates the expression.

use eggplan_ir::{ColumnId, ColumnSet, DataType, Expr, ExprKind, JoinKind, Limit, Name, Op, Rel};
use sqlparser::ast;

use super::context::{Bound, Context, shallow};
use crate::SqlError;
use crate::error::Result;

/// Something that adds a column for an expression to read.
#[derive(Clone)]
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

    /// The columns that it adds.
    pub(super) fn gives(&self) -> ColumnSet {
        match self {
            Self::Compute(column, _) | Self::Apply { kind: JoinKind::Mark { column, .. }, .. } => {
                ColumnSet::of(*column)
            }
            Self::Apply { rel, .. } => rel.columns().clone(),
        }
    }

    /// The conjunct that reads it, with all the columns that this depends on, unless it is one that
    /// PostgreSQL turns into a join: `IN`, `EXISTS` or `NOT EXISTS`.
    pub(super) fn as_filter(&self, conjuncts: &[Expr]) -> Option<(Expr, ColumnSet)> {
        let Self::Apply { kind, .. } = self else { return None };
        let own = self.gives();
        let conjunct = conjuncts.iter().find(|conjunct| conjunct.columns().intersects(&own))?;
        let is_join = match (kind, conjunct.kind()) {
            (JoinKind::Mark { test: None, .. }, ExprKind::Not(mark)) => mark.as_column().is_some(),
            (JoinKind::Mark { .. }, _) => conjunct.as_column().is_some(),
            _ => false,
        };
        (!is_join).then(|| (conjunct.clone(), conjunct.columns() | &self.reads()))
    }

    /// Whether the row for which it runs may make it fail.
    pub(super) fn fails_by_row(&self) -> bool {
        match self {
            Self::Compute(_, value) => value.can_fail(),
            Self::Apply { kind: JoinKind::Mark { test: Some(test), .. }, .. }
                if test.can_fail() =>
            {
                true
            }
            Self::Apply { kind, rel, .. } => !rel.outer_columns().is_empty() && can_fail(kind, rel),
        }
    }

    /// Keeps what fails by row from the rows for which `condition` is not true.
    pub(super) fn guard_by(&mut self, condition: &Expr) {
        match self {
            Self::Compute(_, value) => {
                *value = value.with_guarded_parts(condition, &ColumnSet::new())
            }
            Self::Apply { kind, rel, guard } => {
                // A guard would make an uncorrelated subquery run for each row.
                if !rel.outer_columns().is_empty() && can_fail(kind, rel) {
                    let both = std::iter::once(condition.clone()).chain(guard.take());
                    *guard = Some(Expr::all_in_order(both));
                }
                if let JoinKind::Mark { test: Some(test), .. } = kind {
                    *test = test.with_guarded_parts(condition, rel.columns());
                }
            }
        }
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

/// Keeps the steps of a call from the rows that its `filter` drops. Those from `first_own` on are the
/// filter's own, and so go first.
pub(super) fn guard_by_filter(steps: &mut [Step], first_own: usize, filter: &Expr) {
    let (others, _) = steps.split_at_mut(first_own);
    if filter.is_volatile() || !others.iter().any(Step::fails_by_row) {
        return;
    }
    others.iter_mut().filter(|it| it.fails_by_row()).for_each(|it| it.guard_by(filter));
    steps.rotate_left(first_own);
}

pub(super) fn attach(input: Rel, steps: impl IntoIterator<Item = Step>) -> Result<Rel> {
    steps.into_iter().try_fold(input, |input, step| {
        shallow(match step {
            Step::Compute(column, value) => input.extend(vec![(column, value)]),
            Step::Apply { kind, rel, guard: None } => input.apply(kind, rel, Vec::new()),
            Step::Apply { kind, rel, guard: Some(guard) } => {
                let guard = guard.conjuncts();
                input.apply(
                    kind,
                    without_rows_unless(&rel, guard).filter(guard.to_vec()),
                    Vec::new(),
                )
            }
        })
    })
}

/// `rel` with the guard below the operators that would read their input before a filter above ran.
fn without_rows_unless(rel: &Rel, guard: &[Expr]) -> Rel {
    match rel.op() {
        _ if !rel.can_fail() => rel.clone().filter(guard.to_vec()),
        Op::Project(_)
        | Op::Filter(_)
        | Op::Aggregate(_)
        | Op::Window(_)
        | Op::Limit(_)
        | Op::SetOp(_) => rel.map_inputs(|input| without_rows_unless(input, guard)),
        Op::Join(join) | Op::Apply(join) if join.kind != JoinKind::Full => {
            let mut is_left = true;
            rel.map_inputs(|input| {
                let fails_by_row = input.can_fail() && !input.outer_columns().is_empty();
                match std::mem::take(&mut is_left) || fails_by_row {
                    true => without_rows_unless(input, guard),
                    false => input.clone(),
                }
            })
        }
        Op::With(_) if let [definition, body] = rel.inputs() => {
            let body = eggplan_ir::with_stack(|| without_rows_unless(body, guard));
            rel.with_inputs([definition.clone(), body])
        }
        _ => rel.clone().filter(guard.to_vec()),
    }
}

/// As [`attach`], with the conjuncts that stand before a step that can fail applied before it.
/// Gives the other conjuncts back.
pub(super) fn attach_in_order(
    mut rel: Rel,
    steps: Vec<Step>,
    mut conjuncts: Vec<Expr>,
) -> Result<(Rel, Vec<Expr>)> {
    let mut pending = ColumnSet::new();
    steps.iter().for_each(|step| pending |= &step.gives());
    for step in steps {
        if step.fails_by_row() {
            let ready = conjuncts.iter().take_while(|part| !part.columns().intersects(&pending));
            rel = rel.filter(conjuncts.drain(..ready.count()).collect());
        }
        pending = &pending - &step.gives();
        rel = attach(rel, [step])?;
    }
    Ok((rel, conjuncts))
}

impl<'a> Context<'a> {
    /// The values of a subquery that may give at most one row.
    pub(super) fn row_subquery(&mut self, query: &'a ast::Query) -> Result<Vec<Expr>> {
        let Bound { mut rel, outputs, order } = self.query(query)?;
        if self.syntax.first_row && !rel.facts().at_most_one_row() {
            rel = rel.limit(Limit::first(1, order));
        }
        self.add_subquery(JoinKind::Single, rel)?;
        Ok(outputs.iter().map(|output| self.columns.expr(output.column)).collect())
    }

    pub(super) fn scalar_subquery(&mut self, query: &'a ast::Query) -> Result<Expr> {
        match &self.row_subquery(query)?[..] {
            [value] => Ok(self.reader.passed_on(value.clone())),
            row => Err(wrong_width(1, row.len())),
        }
    }

    /// The subquery of the current clause that gives `column`.
    pub(crate) fn subquery_with(&self, column: ColumnId) -> Option<&Rel> {
        self.frame.steps.iter().find_map(|step| match step {
            Step::Apply { rel, .. } if rel.columns().contains(column) => Some(rel),
            _ => None,
        })
    }

    pub(super) fn exists(&mut self, query: &'a ast::Query) -> Result<Expr> {
        let mut rel = self.query(query)?.rel;
        // The select list is never computed.
        if let ([input], false) = (rel.inputs(), rel.effects().is_empty()) {
            rel = input.clone();
        }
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
        let row = bound
            .outputs
            .iter()
            .map(|output| self.reader.as_selected(self.columns.expr(output.column), &bound.rel));
        let row = row.collect::<Result<_>>()?;
        let test = test(self, row)?;
        self.mark("any", bound.rel, Some(test))
    }

    fn mark(&mut self, name: &'static str, rel: Rel, test: Option<Expr>) -> Result<Expr> {
        let column = self.columns.add(Name::new_static(name), DataType::Boolean);
        self.add_subquery(JoinKind::Mark { column, test }, rel)?;
        Ok(self.columns.expr(column))
    }

    /// Only a subquery that can raise an error is guarded, since a guard makes it correlated.
    pub(super) fn add_subquery(&mut self, mut kind: JoinKind, rel: Rel) -> Result<()> {
        self.count_tables(1)?;
        let mut guard = None;
        if !self.frame.guards.is_empty() {
            guard = can_fail(&kind, &rel).then(|| self.guard()).transpose()?;
            if let JoinKind::Mark { test: Some(test), .. } = &mut kind
                && test.can_fail()
            {
                *test = test.with_guarded_parts(&self.guard()?, rel.columns());
            }
        }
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
        Ok(Expr::all_in_order(guards.iter().cloned()))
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

/// Whether the subquery can fail. A scalar one does on a second row, which the facts may rule out.
fn can_fail(kind: &JoinKind, rel: &Rel) -> bool {
    let has_second_row =
        |kind: &JoinKind, rel: &Rel| *kind == JoinKind::Single && !rel.facts().at_most_one_row();
    let fails = |part: &Rel| match part.parts() {
        (Op::Apply(join), [_, right]) => {
            has_second_row(&join.kind, right) || join.exprs().any(Expr::can_fail)
        }
        (op, _) => op.can_fail(),
    };
    has_second_row(kind, rel) || (rel.can_fail() && rel.walk().any(fails))
}

pub(super) fn wrong_width(expected: usize, found: usize) -> SqlError {
    let columns = if expected == 1 { "column" } else { "columns" };
    SqlError::invalid(format!("expected {expected} {columns} here, found {found}"))
}
