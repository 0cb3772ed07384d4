//! `AND`, `OR` and `NOT`.

use hashbrown::HashSet;
use smallvec::SmallVec;

use super::{Usage, is_constant, is_delicate, is_literal, ranges};
use crate::ir::{ColumnSet, CompareOp, DataType, Expr, ExprKind, Value};
use crate::normalize::guards::computes;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Connective {
    And,
    Or,
}

impl Connective {
    /// The operand that decides the result alone.
    fn decisive(self) -> bool {
        self == Self::Or
    }

    fn operands(self, expr: &Expr) -> &[Expr] {
        match self {
            Self::And => expr.conjuncts(),
            Self::Or => expr.disjuncts(),
        }
    }

    fn of(self, operands: Vec<Expr>) -> Expr {
        match self {
            Self::And => Expr::all(operands),
            Self::Or => Expr::any(operands),
        }
    }
}

/// `NOT expr` with the `NOT` one level further in, if it can go there.
pub(super) fn negate(expr: &Expr) -> Option<Expr> {
    let negated = |items: &[Expr]| items.iter().map(|item| !item.clone()).collect::<Vec<_>>();
    Some(match expr.kind() {
        ExprKind::Literal(Value::Boolean(truth)) => Expr::literal(!truth),
        ExprKind::Literal(Value::Null) => Expr::null(DataType::Boolean),
        ExprKind::Not(operand) => operand.clone(),
        ExprKind::And(items) => Expr::any(negated(items)),
        ExprKind::Or(items) => Expr::all(negated(items)),
        // A type of the engine's own may be only partly ordered.
        ExprKind::Compare(op, a, b) if !matches!(a.data_type(), DataType::Other(_)) => {
            a.clone().compare(op.negated(), b.clone())
        }
        _ => return None,
    })
}

/// The normal form of an `AND` or `OR` of simple operands.
pub(super) fn connect(expr: &Expr, usage: Usage) -> Expr {
    let connective =
        if matches!(expr.kind(), ExprKind::And(_)) { Connective::And } else { Connective::Or };
    let written = connective.operands(expr);
    let mut operands: Vec<_> =
        written.iter().flat_map(|item| connective.operands(item)).cloned().collect();
    combine(&mut operands, connective, usage);
    if connective == Connective::Or
        && let Some(factored) = factor(&operands, usage)
            .or_else(|| ranges::span(&operands).filter(|_| !expr.can_fail()))
    {
        return factored;
    }
    arithmetic_last(&mut operands);
    if operands == written { expr.clone() } else { connective.of(operands) }
}

/// Orders and merges the simple operands of one connective.
pub(super) fn combine(operands: &mut Vec<Expr>, connective: Connective, usage: Usage) {
    let decisive = connective.decisive();
    operands.retain(|operand| !is_literal(operand, !decisive));
    if operands.len() < 2 {
        return;
    }
    // Merging would move one that can fail, or make it so cheap that an engine tests it first.
    let fixed: Vec<_> = operands.extract_if(.., |operand| is_delicate(operand)).collect();
    merge_lists(operands, connective);
    let filters = connective == Connective::And && usage == Usage::Condition;
    if filters {
        ranges::tighten(operands);
    }
    operands.extend(fixed);
    order(operands);
    if connective == Connective::And {
        drop_absorbed(operands);
    }
    let has_opposite = |operand: &Expr| match operand.kind() {
        ExprKind::Not(inner) if !inner.is_volatile() => {
            let sorted = &operands[..operands.partition_point(|other| !is_delicate(other))];
            (filters || inner.is_never_null(&ColumnSet::new()))
                && sorted.binary_search(inner).is_ok()
        }
        _ => false,
    };
    if operands.iter().any(|operand| is_literal(operand, decisive) || has_opposite(operand)) {
        *operands = vec![Expr::literal(decisive)];
    }
}

/// Puts arithmetic behind the plain tests that may keep it from overflowing.
fn arithmetic_last(operands: &mut [Expr]) {
    operands
        .sort_by_key(|operand| (is_delicate(operand), !is_delicate(operand) && computes(operand)));
}

/// `a AND (a OR b)` becomes `a`.
fn drop_absorbed(conjuncts: &mut Vec<Expr>) {
    if !conjuncts.iter().any(|conjunct| matches!(conjunct.kind(), ExprKind::Or(_))) {
        return;
    }
    let sorted = &conjuncts[..conjuncts.partition_point(|other| !is_delicate(other))];
    let holds =
        |branch: &Expr| branch.conjuncts().iter().all(|part| sorted.binary_search(part).is_ok());
    let is_absorbed = |conjunct: &Expr| matches!(conjunct.kind(), ExprKind::Or(branches) if branches.iter().any(holds));
    let absorbed: SmallVec<[bool; 16]> = conjuncts.iter().map(is_absorbed).collect();
    let mut absorbed = absorbed.into_iter();
    conjuncts.retain(|_| absorbed.next() == Some(false));
}

/// Sorts and drops repeats. What can fail goes last, as written, behind whatever may guard it.
fn order(operands: &mut Vec<Expr>) {
    operands.sort_by(|a, b| match (is_delicate(a), is_delicate(b)) {
        (false, false) => a.cmp(b),
        (a, b) => a.cmp(&b),
    });
    operands.dedup_by(|a, b| a == b && !a.is_volatile());
    if operands.iter().rev().nth(2).is_some_and(is_delicate) {
        let mut seen = HashSet::new();
        operands.retain(|operand| operand.is_volatile() || seen.insert(operand.clone()));
    }
}

/// The operand and the constants of `x = c` or `x IN (…)`, or else of their negations.
pub(super) fn as_list(expr: &Expr, negated: bool) -> Option<(&Expr, &[Expr])> {
    let wanted = if negated { CompareOp::NotEq } else { CompareOp::Eq };
    let (operand, items) = match expr.kind() {
        ExprKind::Compare(op, a, b) if *op == wanted => (a, std::slice::from_ref(b)),
        ExprKind::InList(value, items) if !negated => (value, &items[..]),
        ExprKind::Not(inner) if negated => return as_list(inner, false),
        _ => return None,
    };
    (!operand.is_volatile() && items.iter().all(is_constant)).then_some((operand, items))
}

/// `x = 1 OR x = 2` becomes `x IN (1, 2)`, and `x <> 1 AND x <> 2` its negation.
fn merge_lists(operands: &mut Vec<Expr>, connective: Connective) {
    let negated = connective == Connective::And;
    let mut lists: SmallVec<[_; 4]> = operands.iter().filter_map(|e| as_list(e, negated)).collect();
    lists.sort_by_key(|(operand, _)| *operand);
    if lists.windows(2).all(|pair| pair[0].0 != pair[1].0) {
        return;
    }
    let merge = |same: &[(&Expr, &[Expr])]| {
        let mut items: Vec<_> = same.iter().flat_map(|(_, items)| *items).cloned().collect();
        items.sort_unstable();
        items.dedup();
        list(same[0].0, items, negated)
    };
    let merged: Vec<_> = lists.chunk_by(|a, b| a.0 == b.0).map(merge).collect();
    drop(lists);
    operands.retain(|operand| as_list(operand, negated).is_none());
    operands.splice(..0, merged);
}

/// The normal form of `operand [NOT] IN (items)`, for items that are in order.
pub(super) fn list(operand: &Expr, items: Vec<Expr>, negated: bool) -> Expr {
    let operand = operand.clone();
    match (&items[..], negated) {
        ([only], false) => operand.equals(only.clone()),
        ([only], true) => operand.compare(CompareOp::NotEq, only.clone()),
        (_, false) => operand.in_list(items),
        (_, true) => !operand.in_list(items),
    }
}

/// `(a AND b) OR (a AND c)` becomes `a AND (b OR c)`.
fn factor(branches: &[Expr], usage: Usage) -> Option<Expr> {
    let (first, others) = branches.split_first().filter(|(_, others)| !others.is_empty())?;
    let is_common = |part: &&Expr| {
        !is_delicate(part) && others.iter().all(|other| other.conjuncts().contains(part))
    };
    let mut common: Vec<_> = first.conjuncts().iter().filter(is_common).cloned().collect();
    if common.is_empty() {
        return None;
    }
    let rest = |branch: &Expr| {
        Expr::all(branch.conjuncts().iter().filter(|part| !common.contains(part)).cloned())
    };
    let rest = Expr::any(branches.iter().map(rest));
    common.extend_from_slice(connect(&rest, usage).conjuncts());
    combine(&mut common, Connective::And, usage);
    arithmetic_last(&mut common);
    Some(Expr::all(common))
}
