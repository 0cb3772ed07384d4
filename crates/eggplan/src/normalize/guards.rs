//! Keeps a condition that can fail behind the operator that shields it from bad rows.
//!
//! ```sql
//! SELECT id FROM item WHERE kind = 'number' GROUP BY id HAVING max(raw)::int > 5
//! ```
//!
//! Grouping by a key is no work, but without it the two conditions meet, and an engine may test
//! the cast first. The engine also moves a condition down from wherever the plan has it. So the
//! whole query is surveyed first, and an operator that such a condition reads leaves a fence behind.

use std::mem::discriminant;

use super::{Pass, filter, is_empty, with_columns_of};
use crate::ir::{ColumnId, ColumnSet, Expr, ExprKind, Op, Rel, SetKind, with_stack};

/// What the plans seen so far do with their columns.
#[derive(Default)]
pub(super) struct Survey {
    /// The columns whose definitions can fail. So can a condition on one, once it is written out.
    pub(super) fallible: ColumnSet,
    /// The columns on which a condition that can fail depends.
    pub(super) tested: ColumnSet,
    /// The aggregates of the subqueries that an engine runs only for the rows that
    /// pass a limit, a join or a filter further up.
    pub(super) lazy: ColumnSet,
    /// The columns of the subqueries that only some branch of an expression reads.
    pub(super) conditional: ColumnSet,
    /// The columns that reach a function which eggplan does not know, and which may tell any two
    /// apart, as `pg_typeof` does.
    pub(super) inspected: ColumnSet,
}

impl Survey {
    pub(super) fn add(&mut self, root: &Rel) {
        let mut operators = Vec::with_capacity(root.size());
        bottom_up(root, &mut operators);
        for op in operators.iter().filter(|_| root.can_fail()) {
            for_each_definition(op, |column, reads, fails| {
                if fails || reads.intersects(&self.fallible) {
                    self.fallible.insert(column);
                }
            });
        }
        for op in operators.iter().rev() {
            let is_condition = matches!(op, Op::Filter(_) | Op::Join(_) | Op::Apply(_));
            op.for_each_expr(|expr| {
                if is_condition && self.can_fail(expr) {
                    self.tested |= expr.columns();
                }
                self.inspected |= &inspected_columns(expr);
            });
            for set in [&mut self.tested, &mut self.inspected] {
                if !set.is_empty() {
                    for_each_definition(op, |column, reads, _| {
                        if set.contains(column) {
                            *set |= reads;
                        }
                    });
                }
            }
        }
    }

    /// Whether it can fail, as it is or when written out.
    pub(super) fn can_fail(&self, expr: &Expr) -> bool {
        expr.can_fail() || expr.columns().intersects(&self.fallible)
    }

    pub(super) fn note_lazy(&mut self, root: &Rel) {
        // Each plan, with whether rows are dropped above it, and whether above its select list.
        let mut pending = vec![(root, false, false)];
        while let Some((rel, drops, is_lazy)) = pending.pop() {
            let (drops, is_lazy) = match rel.op() {
                Op::Aggregate(_) => (false, false),
                Op::Project(_) => (drops, drops),
                Op::Limit(_) => (true, true),
                Op::Filter(_) | Op::Join(_) | Op::With(_) => (true, is_lazy),
                _ => (drops, is_lazy),
            };
            if let (Op::Apply(_), [_, right], true) = (rel.op(), rel.inputs(), is_lazy) {
                let aggregates = right.walk().filter(|part| matches!(part.op(), Op::Aggregate(_)));
                aggregates.for_each(|part| self.lazy |= &part.op().defines());
            }
            if let [input] = rel.inputs()
                && matches!(input.op(), Op::Apply(_))
            {
                self.note_conditional(rel.op(), input);
            }
            let failing = rel.inputs().iter().filter(|input| input.can_fail());
            pending.extend(failing.map(|input| (input, drops, is_lazy)));
        }
    }

    fn note_conditional(&mut self, reader: &Op, mut input: &Rel) {
        let mut sometimes = ColumnSet::new();
        reader.for_each_expr(|expr| sometimes |= expr.columns());
        reader.for_each_expr(|expr| sometimes = &sometimes - &always_read(expr));
        if let Op::Project(project) = reader {
            sometimes = &sometimes - &project.keep;
        }
        while let (Op::Apply(_), [left, right]) = input.parts() {
            if right.columns().intersects(&sometimes) {
                right.walk().for_each(|part| self.conditional |= part.columns());
            }
            input = left;
        }
    }

    /// Whether `rel` keeps a condition that can fail from rows that its input drops.
    pub(super) fn is_shield(&self, rel: &Rel) -> bool {
        matches!(rel.op(), Op::Aggregate(_) | Op::Window(_) | Op::Limit(_))
            && rel.columns().intersects(&self.tested)
            && rel.inputs().iter().any(drops_rows)
    }
}

/// The columns in the arguments of the functions that eggplan does not know.
pub fn inspected_columns(expr: &Expr) -> ColumnSet {
    let mut columns = ColumnSet::new();
    expr.contains(&mut |part| {
        if matches!(part.kind(), ExprKind::Call(function, _) if function.builtin_name().is_none()) {
            columns |= part.columns();
        }
        false
    });
    columns
}

/// The columns that an expression reads for every row.
fn always_read(expr: &Expr) -> ColumnSet {
    let first_only = match expr.kind() {
        ExprKind::Column(_) => return expr.columns().clone(),
        ExprKind::Call(function, _) => function.builtin_name() == Some("coalesce"),
        kind => matches!(kind, ExprKind::Case(..) | ExprKind::Or(_)),
    };
    let reached = expr.children().take(if first_only { 1 } else { usize::MAX });
    with_stack(|| reached.fold(ColumnSet::new(), |all, part| &all | &always_read(part)))
}

fn bottom_up<'a>(rel: &'a Rel, operators: &mut Vec<&'a Op>) {
    with_stack(|| rel.inputs().iter().for_each(|input| bottom_up(input, operators)));
    operators.push(rel.op());
}

/// Visits each column that a rewrite may write out, with what it reads and whether that can fail.
fn for_each_definition(op: &Op, mut visit: impl FnMut(ColumnId, &ColumnSet, bool)) {
    match op {
        Op::Project(project) => {
            project
                .computed
                .iter()
                .for_each(|(id, expr)| visit(*id, expr.columns(), expr.can_fail()));
        }
        Op::Aggregate(aggregate) => {
            for (id, call) in &aggregate.calls {
                visit(*id, &call.columns(), call.exprs().any(Expr::can_fail));
            }
        }
        Op::SetOp(set) => {
            let pairs = set.inputs.iter().flat_map(|sources| set.columns.iter().zip(sources));
            pairs.for_each(|(id, source)| visit(*id, &ColumnSet::of(*source), false));
        }
        Op::CteScan(scan) => {
            scan.columns.iter().for_each(|(id, source)| visit(*id, &ColumnSet::of(*source), false));
        }
        _ => {}
    }
}

/// Whether it holds arithmetic, which may move, but is best kept from rows on which it overflows.
pub(super) fn computes(expr: &Expr) -> bool {
    expr.depth() > 2 && expr.contains(&mut |part| matches!(part.kind(), ExprKind::Arithmetic(..)))
}

/// Whether some stored row may be missing from its result.
pub fn drops_rows(rel: &Rel) -> bool {
    rel.walk().any(|part| match part.op() {
        Op::Filter(_) | Op::Join(_) | Op::Apply(_) | Op::Limit(_) | Op::CteScan(_) => true,
        Op::Lock(_) => true,
        Op::SetOp(set) => set.kind != SetKind::Union,
        _ => false,
    })
}

impl Pass<'_> {
    /// As [`dispatch`](Self::dispatch), for a [shield](Survey::is_shield).
    pub(super) fn shield(&mut self, rel: &Rel, conjuncts: Vec<Expr>, needed: &ColumnSet) -> Rel {
        let (safe, risky) = filter::split(conjuncts, |part| !self.seen.survey.can_fail(part));
        let read = &with_columns_of(needed, &risky) & rel.columns();
        let normal = self.dispatch(rel, safe, &read);
        let (held, top) = match normal.parts() {
            (Op::Filter(held), [input]) => (&held[..], input),
            _ => (&[][..], &normal),
        };
        if is_empty(&normal) {
            normal
        } else if discriminant(top.op()) == discriminant(rel.op()) {
            let all = filter::merge(held, risky, &self.seen.survey.fallible);
            self.hold(top.clone(), all)
        } else if drops_rows(&normal) {
            self.rewrite(&normal.fence(), risky, needed)
        } else {
            self.rewrite(&normal, risky, needed)
        }
    }
}
