//! Conditions that follow from others, and can be applied earlier than those.

use smallvec::SmallVec;

use super::Normalizer;
use super::scalar::{self, Simplifier, comparable, is_constant, is_delicate};
use crate::ir::{ColumnId, ColumnSet, CompareOp, DataType, Expr, ExprKind, Op, Rel, with_stack};

/// The column, if the conjunct only compares it with constants, and so holds of any equal value.
pub(super) fn restricted_column(conjunct: &Expr) -> Option<ColumnId> {
    match conjunct.kind() {
        ExprKind::Compare(op, a, b) if op.is_strict() && is_constant(b) => a.as_column(),
        ExprKind::InList(value, items) if items.iter().all(is_constant) => value.as_column(),
        // The engine may have no operator between the items and a value of another type.
        ExprKind::InArray(value, array) if value.data_type().is_exact_number() => {
            value.as_column().filter(|_| is_constant(array))
        }
        ExprKind::Like(_, value, pattern) if *value.data_type() == DataType::Text => {
            value.as_column().filter(|_| is_constant(pattern))
        }
        ExprKind::Not(operand) => restricted_column(operand),
        ExprKind::And(parts) | ExprKind::Or(parts) if conjunct.columns().len() == 1 => {
            let restricts = |part| with_stack(|| restricted_column(part)).is_some();
            conjunct.columns().first().filter(|_| parts.iter().all(restricts))
        }
        _ => None,
    }
}

/// The columns of `a = b`, both ways round, if what restricts one restricts the other.
fn equated(conjunct: &Expr) -> impl Iterator<Item = (ColumnId, &Expr)> {
    let pairs = match conjunct.kind() {
        ExprKind::Compare(CompareOp::Eq, a, b)
            if let (Some(first), Some(second)) = (a.as_column(), b.as_column())
                && comparable(a.data_type(), b.data_type())
                && !matches!(a.data_type(), DataType::Other(_)) =>
        {
            Some([(first, b), (second, a)])
        }
        _ => None,
    };
    pairs.into_iter().flatten()
}

fn transfer(restriction: &Expr, target: &Expr) -> Expr {
    restriction.substitute(|_| Some(target.clone()))
}

/// Adds `b < 5` to normal conjuncts that hold `a = b` and `a < 5`, unless `b` is `fallible`.
pub(super) fn close(conjuncts: &mut Vec<Expr>, fallible: &ColumnSet) {
    if conjuncts.len() < 2 {
        return;
    }
    let equalities: SmallVec<[_; 16]> = conjuncts.iter().flat_map(equated).collect();
    if equalities.is_empty() {
        return;
    }
    let mut inferred = Vec::new();
    for restriction in conjuncts.iter() {
        let Some(column) = restricted_column(restriction) else { continue };
        let (mut reached, mut pending) = (ColumnSet::of(column), SmallVec::<[_; 4]>::new());
        pending.push(column);
        while let Some(next) = pending.pop() {
            for (_, target) in equalities.iter().filter(|(source, _)| *source == next) {
                if let Some(column) = target.as_column().filter(|column| reached.insert(*column)) {
                    pending.push(column);
                    if !fallible.contains(column) {
                        inferred.push(transfer(restriction, target));
                    }
                }
            }
        }
    }
    drop(equalities);
    super::filter::add(conjuncts, inferred);
}

/// What the filters within `source` demand of the rows of `target` that match on `on`, unless
/// `target` has those filters already. Only restricted columns are looked into.
pub(super) fn across(on: &[Expr], source: &Rel, target: &Rel, seen: &Normalizer) -> Vec<Expr> {
    let restricted = &seen.restricted;
    let mut inferred = Vec::new();
    let promising = on.iter().filter(|conjunct| conjunct.columns().intersects(restricted));
    for (from, to) in promising.flat_map(equated) {
        let Some(column) = to.as_column().filter(|column| target.columns().contains(*column))
        else {
            continue;
        };
        if restricted.contains(from) && source.columns().contains(from) && !seen.can_fail(to) {
            let present: Vec<_> = restrictions(target, column).map(|r| transfer(r, to)).collect();
            let wanted = restrictions(source, from).map(|restriction| transfer(restriction, to));
            inferred.extend(wanted.filter(|restriction| !present.contains(restriction)));
        }
    }
    inferred
}

/// Restrictions that each value of `column` satisfies, unless it is NULL. They may read a column
/// of which it is a copy.
fn restrictions(rel: &Rel, column: ColumnId) -> impl Iterator<Item = &Expr> {
    fn source(rel: &Rel, column: ColumnId) -> Option<(&Rel, ColumnId)> {
        let column = match rel.op() {
            Op::Project(project) if !project.keep.contains(column) => {
                project.definition(column)?.as_column()?
            }
            Op::Extension(_) => return None,
            _ => column,
        };
        Some((rel.inputs().iter().find(|input| input.columns().contains(column))?, column))
    }
    std::iter::successors(Some((rel, column)), |&(rel, column)| source(rel, column)).flat_map(
        |(rel, column)| {
            let conjuncts = if let Op::Filter(conjuncts) = rel.op() { &conjuncts[..] } else { &[] };
            conjuncts.iter().filter(move |conjunct| restricted_column(conjunct) == Some(column))
        },
    )
}

/// What an `OR` implies that is made of `usable` parts: `a OR c`, from `(a AND b) OR (c AND d)`.
pub fn implied_by_or(conjunct: &Expr, usable: &impl Fn(&Expr) -> bool) -> Option<Expr> {
    fn weaken(expr: &Expr, usable: &impl Fn(&Expr) -> bool) -> Option<Expr> {
        let weaker = |part| with_stack(|| weaken(part, usable));
        match expr.kind() {
            _ if !is_delicate(expr) && usable(expr) => Some(expr.clone()),
            ExprKind::Or(branches) => {
                branches.iter().map(weaker).collect::<Option<Vec<_>>>().map(Expr::any)
            }
            ExprKind::And(parts) => Some(Expr::all(parts.iter().filter_map(weaker)))
                .filter(|all| !scalar::is_literal(all, true)),
            _ => None,
        }
    }
    let ExprKind::Or(_) = conjunct.kind() else { return None };
    Some(Simplifier::PLAIN.condition(&weaken(conjunct, usable)?))
}
