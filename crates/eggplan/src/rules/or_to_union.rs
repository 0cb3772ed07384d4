//! Splits an `OR` whose branches search different tables or subqueries, so that each part can start
//! from an index of its own.
//!
//! ```text
//! before: Join[a.k = b.k AND (a.x = 1 OR b.y = 2)](a, b)
//! after:  UnionAll(Join[a.k = b.k AND a.x = 1](a, b),
//!                  Join[a.k = b.k AND b.y = 2 AND a.x = 1 IS NOT TRUE](a, b))
//! ```
//!
//! Valid because each row is given by just the first part whose branch is true of it. Invalid if a
//! copy could give other rows, or fail. Branches on one table need no rule: they are a union of
//! index searches.

use itertools::Itertools;

use super::correlate::leads_index;
use super::ranked::can_copy;
use crate::ir::{
    ColumnId, Columns, CompareOp, DataType, Expr, ExprKind, JoinKind, Op, Rel, SetKind, SetOp,
};
use crate::{Method, Rule, RuleContext, Trigger};

const NAME: &str = "or-to-union";

pub(super) fn rule() -> Rule {
    Rule::new(NAME, [Trigger::Filter, Trigger::Join], |rel, context| {
        if let Some(alternative) = rewrite(rel, context) {
            context.offer(alternative);
        }
    })
    .looking_into([])
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
    let conjuncts = match rel.parts() {
        (Op::Filter(conjuncts), [input]) if input.inputs().len() == 2 => conjuncts,
        (Op::Join(join), _) if join.kind == JoinKind::Inner => &join.on,
        _ => return None,
    };
    let (choice, parts) =
        conjuncts.iter().find_map(|it| Some((it, parts(it, rel, context.columns())?)))?;
    if !context.engine().has(Method::IndexLookupJoin)
        || context.came_from(NAME)
        || context.came_from(super::JOIN_ORDER)
        || rel.is_pinned()
        || !can_copy(rel, context)
    {
        return None;
    }
    let whole = match rel.inputs() {
        [left, right] => left.clone().join(JoinKind::Inner, right.clone(), Vec::new()),
        inputs => inputs.first()?.clone(),
    };
    let mut tests: Vec<_> = conjuncts.iter().filter(|it| *it != choice).cloned().collect();
    let (mut inputs, mut lists, columns) = (Vec::new(), Vec::new(), context.columns());
    for part in parts {
        let own = tests.iter().chain(part.conjuncts()).cloned().collect();
        let (rows, copy) = whole.clone().filter(own).duplicate(columns);
        // A subquery becomes a semi join only if nothing else reads its mark.
        let known = part.as_column().map(|mark| (mark, columns.add_like(mark)));
        let listed =
            |column| known.filter(|it| it.0 == column).map_or(copy.column(column), |it| it.1);
        lists.push(rel.columns().iter().map(listed).collect());
        inputs.push(rows.extend(known.iter().map(|it| (it.1, Expr::literal(true))).collect()));
        let is_true = Expr::new(ExprKind::IsTrue(part), DataType::Boolean);
        tests.push(Expr::new(ExprKind::Not(is_true), DataType::Boolean));
    }
    let union = SetOp::new(SetKind::Union, true, rel.columns().iter().collect(), lists);
    Some(Rel::new(Op::SetOp(union), inputs))
}

/// The branches of `choice`, gathered by where they start, if no one start serves them all.
fn parts(choice: &Expr, rel: &Rel, columns: &Columns) -> Option<Vec<Expr>> {
    let ExprKind::Or(branches) = choice.kind() else { return None };
    let each = branches.iter().map(|it| Some(starts(it, rel, columns)).filter(|it| !it.is_empty()));
    let each: Vec<_> = each.collect::<Option<_>>()?;
    if each.first()?.iter().any(|start| each.iter().all(|it| it.contains(start))) {
        return None;
    }
    let part = |start| {
        let own = branches.iter().zip(&each).filter(|(_, starts)| starts[0] == start);
        Expr::any(own.map(|(branch, _)| branch.clone()))
    };
    // Subqueries come last, since each part must rule out those before it.
    let parts = each.iter().map(|starts| starts[0]).unique().map(part);
    Some(parts.sorted_by_key(|part| part.as_column().is_some()).collect())
}

/// What can lead to the rows of a branch by an index: a subquery's mark, or a table's first column.
fn starts(branch: &Expr, rel: &Rel, columns: &Columns) -> Vec<ColumnId> {
    if let Some(mark) = branch.as_column() {
        return Vec::from_iter(leads_to_index(mark, rel, columns).then_some(mark));
    }
    let compared = branch.conjuncts().iter().filter(|conjunct| match conjunct.kind() {
        ExprKind::Compare(op, ..) => op.is_strict() && *op != CompareOp::NotEq,
        ExprKind::InList(..) | ExprKind::InArray(..) | ExprKind::Like(..) => true,
        _ => false,
    });
    let searched = compared.flat_map(Expr::children).filter_map(Expr::as_column);
    let table = |it: ColumnId| it.index().checked_sub(columns.get(it).origin?.position);
    searched
        .filter(|&it| rel.columns().contains(it) && leads_index(it, columns))
        .filter_map(table)
        .map(ColumnId::new)
        .collect()
}

/// Whether `mark` is that of a subquery which is compared with an indexed column.
fn leads_to_index(mark: ColumnId, rel: &Rel, columns: &Columns) -> bool {
    rel.walk().any(|part| match part.parts() {
        (Op::Join(join), [left, _]) => {
            let compared = join.exprs().filter_map(Expr::as_column_equality);
            matches!(join.kind, JoinKind::Mark { column, .. } if column == mark)
                && compared
                    .flat_map(<[_; 2]>::from)
                    .any(|it| left.columns().contains(it) && leads_index(it, columns))
        }
        _ => false,
    })
}
