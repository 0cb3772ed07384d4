//! Keeps an engine from testing a condition that can fail sooner than the plan does.
//!
//! An engine plans the SQL again, and tests each condition as early as it can. The printer sees to
//! the conditions of one `SELECT`. This sees to what the optimizer made of subqueries, and to DuckDB,
//! which reorders the conjuncts of one filter whether or not they can fail.

use eggplan_ir::{
    ColumnSet, Columns, CompareOp, CteId, EvalError, Expr, ExprKind, Join, JoinKind, Op, Query,
    Rel, with_stack,
};

use crate::dialect::{Abilities, Dialect};

/// Gives an optimized query the fences that keep the dialect's engine from testing too soon a
/// condition that can fail. It is then ready to [`print`](crate::print()).
pub fn add_fences(query: &mut Query, dialect: Dialect) {
    let can = dialect.writer().abilities();
    query.root = super::late::subqueries_last(&query.root, &can);
    let (columns, recursions, subqueries) = (&mut query.columns, Vec::new(), ColumnSet::new());
    query.root =
        Fencer { can, columns, recursions, subqueries }.plan(&query.root, Above::default());
}

struct Fencer<'a> {
    columns: &'a mut Columns,
    can: Abilities,
    recursions: Vec<CteId>,
    /// The results of the subqueries that can fail, which SQL runs where it reads them.
    subqueries: ColumnSet,
}

/// What stands above an operator.
#[derive(Clone, Copy, Default)]
struct Above {
    /// A limit that may leave some of its rows unread.
    limit: bool,
    /// A condition that an engine could move down to it.
    condition: bool,
}

impl Fencer<'_> {
    fn plan(&mut self, rel: &Rel, above: Above) -> Rel {
        if !rel.can_fail() {
            return rel.clone();
        }
        let above_inputs = match rel.op() {
            Op::Limit(limit) => {
                Above { limit: above.limit || limit.count.is_some(), condition: false }
            }
            Op::Aggregate(_) => Above { limit: false, ..above },
            Op::Filter(_) | Op::Join(_) | Op::Apply(_) | Op::With(_) => {
                Above { condition: true, ..above }
            }
            Op::Recursive(recursive) => {
                self.recursions.push(recursive.cte);
                above
            }
            _ => above,
        };
        let mut rel = rel.map_inputs(|input| with_stack(|| self.plan(input, above_inputs)));
        if self.can.folds_failing_constants {
            rel = hide_failing_constants(rel, self.columns);
        }
        if !self.can.short_circuits_values {
            rel = with_lazy_values(rel);
        }
        let rel = self.with_subqueries_late(rel);
        match rel.parts() {
            (Op::Filter(conjuncts), [input]) if rel.op().can_fail() => {
                self.filter(input.clone(), conjuncts.clone())
            }
            (Op::Join(join), [left, right]) if rel.op().can_fail() => {
                self.join(join.clone(), left.clone(), right.clone(), above)
            }
            (Op::Apply(join), [left, right]) if right.can_fail() || rel.op().can_fail() => {
                // An engine would make a join of it, unless it is written as a scalar subquery.
                let is_scalar = right.columns().len() == 1
                    && match join.kind {
                        JoinKind::Single => true,
                        JoinKind::Left => right.facts().at_most_one_row(),
                        JoinKind::Inner => {
                            right.facts().at_most_one_row() && right.facts().min_rows() > 0
                        }
                        _ => false,
                    };
                let may_merge = !self.can.only_nested_loops && !is_scalar && reads_rows(right);
                let is_late = has_join(left, right.outer_columns());
                rel.with_inputs([
                    self.fence_if(is_late, left.clone()),
                    self.fence_if(may_merge, self.keeping_correlation(right, left.columns())),
                ])
            }
            // DuckDB would compute a subquery's columns for all rows, and then apply its correlation.
            (Op::Project(_), [input]) if self.can.unnests_subqueries && rel.op().can_fail() => {
                let is_correlated =
                    !input.outer_columns().is_empty() && input.facts().min_rows() == 0;
                rel.with_inputs([self.fence_if(is_correlated, input.clone())])
            }
            _ => rel,
        }
    }

    /// DuckDB runs a subquery for all the values that its table has, if it is correlated by equalities
    /// alone. With each said twice, it keeps to those of the `outer` rows.
    fn keeping_correlation(&self, rel: &Rel, outer: &ColumnSet) -> Rel {
        if !self.can.unnests_subqueries || !rel.outer_columns().intersects(outer) {
            return rel.clone();
        }
        let rel = rel.map_inputs(|input| with_stack(|| self.keeping_correlation(input, outer)));
        let again = |conjunct: &Expr| match conjunct.kind() {
            ExprKind::Compare(CompareOp::Eq, a, b)
                if conjunct.columns().intersects(outer)
                    && !conjunct.can_fail()
                    && !conjunct.is_volatile() =>
            {
                Some(a.clone().compare(CompareOp::NotDistinct, b.clone()))
            }
            _ => None,
        };
        let mut op = rel.op().clone();
        if let Op::Filter(conjuncts) | Op::Join(Join { on: conjuncts, .. }) = &mut op {
            conjuncts.extend(conjuncts.iter().filter_map(again).collect::<Vec<_>>());
        }
        Rel::new(op, rel.inputs().iter().cloned())
    }

    /// The operator with `a OR (SELECT …) > 5` in that order, which the normal form does not keep.
    fn with_subqueries_late(&mut self, rel: Rel) -> Rel {
        fn reorder(expr: &Expr, late: &ColumnSet) -> Expr {
            if !expr.columns().intersects(late) {
                return expr.clone();
            }
            let mut kind = expr.map_children(|child| reorder(child, late)).kind().clone();
            if let ExprKind::And(operands) | ExprKind::Or(operands) = &mut kind {
                operands.sort_by_key(|it| {
                    (it.can_fail(), !it.can_fail() && it.columns().intersects(late))
                });
            }
            Expr::new(kind, expr.data_type().clone())
        }
        if let (Op::Join(join) | Op::Apply(join), [left, right]) = rel.parts()
            && (join.kind == JoinKind::Single || (right.can_fail() && !join.kind.outputs_right()))
        {
            self.subqueries |= &(rel.columns() - left.columns());
        }
        if !rel.op().reads().intersects(&self.subqueries) {
            return rel;
        }
        Rel::new(
            rel.op().map_exprs(|expr| reorder(expr, &self.subqueries)),
            rel.inputs().iter().cloned(),
        )
    }

    fn filter(&self, input: Rel, conjuncts: Vec<Expr>) -> Rel {
        let (mut risky, safe): (Vec<_>, Vec<_>) = conjuncts.into_iter().partition(Expr::can_fail);
        let read = risky.iter().flat_map(|conjunct| conjunct.columns().iter()).collect();
        let rows = input.filter(safe);
        let is_late = if self.can.reorders_conditions {
            risky = vec![Expr::all_in_order(risky)];
            reaches(&rows, &read, &|rel| matches!(rel.op(), Op::Filter(_)) || is_join(rel))
        } else {
            // SQLite tests a correlated subquery last, and `IN` may have become one.
            let is_subquery =
                |rel: &Rel| matches!(rel.op(), Op::Join(join) if !join.kind.outputs_right());
            self.can.only_nested_loops && reaches(&rows, &read, &is_subquery)
        };
        self.fence_if(is_late, rows).filter(risky)
    }

    fn join(&self, mut join: Join, left: Rel, right: Rel, above: Above) -> Rel {
        join.on.sort_by_key(Expr::can_fail);
        if join.kind == JoinKind::Single && !join.on.is_empty() {
            // Only as a subquery is the second row no error for a left row that nobody reads.
            if above.limit {
                return left.apply(JoinKind::Single, right.filter(join.on), Vec::new());
            }
            let is_late = has_join(&left, left.columns());
            let joined = Rel::new(Op::Join(join), [self.fence_if(is_late, left), right]);
            // Made an inner join by a condition, it would be checked for unmatched right rows too.
            return self.fence_if(above.condition, joined);
        }
        // An engine runs a subquery as soon as it has its columns.
        let is_late = !join.kind.outputs_right() && has_join(&left, left.columns());
        Rel::new(Op::Join(join), [self.fence_if(is_late, left), right])
    }

    /// SQLite takes no subquery around the last round of a recursion.
    fn fence_if(&self, is_needed: bool, rel: Rel) -> Rel {
        let recurs = |part: &Rel| matches!(part.op(), Op::CteScan(scan) if self.recursions.contains(&scan.cte));
        let is_barred = || !self.can.recursion_in_subquery && rel.walk().any(recurs);
        if is_needed && !is_barred() { rel.fence() } else { rel }
    }
}

/// PostgreSQL works out `1 / 0` before it reads a row, even behind a `CASE`, but not `1 / (SELECT 0)`,
/// from which the normalizer may have made it.
fn hide_failing_constants(rel: Rel, columns: &mut Columns) -> Rel {
    let (op, [input]) = rel.parts() else { return rel };
    if !op.can_fail() || matches!(op, Op::Limit(_)) {
        return rel;
    }
    let mut input = input.clone();
    let mut hide = |part: &Expr| {
        let is_constant = part.can_fail() && part.children().all(|it| it.as_literal().is_some());
        let error = is_constant.then(|| part.evaluate(&|_| None).err())??;
        (!matches!(error, EvalError::Unsupported(_))).then(|| {
            part.map_children(|constant| {
                let column = columns.add("constant", constant.data_type().clone());
                let value = Rel::unit().extend(vec![(column, constant.clone())]);
                input = input.clone().join(JoinKind::Single, value, Vec::new());
                columns.expr(column)
            })
        })
    };
    let op = op.map_exprs(|expr| expr.replace(&mut hide));
    Rel::new(op, [input])
}

/// For a value, SQLite computes both sides of an `AND` or `OR`. After `WHEN` it stops early.
fn with_lazy_values(rel: Rel) -> Rel {
    if !matches!(rel.op(), Op::Project(_) | Op::Aggregate(_) | Op::Window(_))
        || !rel.op().can_fail()
    {
        return rel;
    }
    let mut as_case = |part: &Expr| match part.kind() {
        ExprKind::IsTrue(test) if test.can_fail() => {
            Some(Expr::case(vec![(test.clone(), Expr::literal(true))], Expr::literal(false)))
        }
        _ => None,
    };
    Rel::new(rel.op().map_exprs(|expr| expr.replace(&mut as_case)), rel.inputs().iter().cloned())
}

fn reads_rows(rel: &Rel) -> bool {
    rel.walk().any(|part| matches!(part.op(), Op::Scan(_) | Op::CteScan(_)))
}

fn is_join(rel: &Rel) -> bool {
    matches!(rel.op(), Op::Join(_) | Op::Apply(_))
}

fn has_join(rel: &Rel, columns: &ColumnSet) -> bool {
    reaches(rel, columns, &is_join)
}

/// Whether an engine could move a condition on `columns` down to an operator that passes `test`.
fn reaches(rel: &Rel, columns: &ColumnSet, test: &dyn Fn(&Rel) -> bool) -> bool {
    let below = |input: &Rel, columns: &ColumnSet| with_stack(|| reaches(input, columns, test));
    match rel.parts() {
        (Op::Limit(_), _) => false,
        _ if test(rel) => true,
        (op @ (Op::Aggregate(_) | Op::Window(_)), _) if op.defines().intersects(columns) => false,
        (Op::With(_), [_, body]) => below(body, columns),
        (Op::Project(project), [input]) => {
            let read = project.computed.iter().filter(|(id, _)| columns.contains(*id));
            below(input, &read.fold(columns.clone(), |all, (_, expr)| &all | expr.columns()))
        }
        (_, inputs) => inputs.iter().any(|input| below(input, columns)),
    }
}
