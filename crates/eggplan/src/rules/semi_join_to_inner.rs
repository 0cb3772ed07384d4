//! Turns a semi join into an inner join, which may build on, or look up, either input.
//!
//! ```text
//! before: SemiJoin[l.k = r.k](l, r)
//! after:  Join[l.k = r.k](l, Aggregate[r.k](r))
//! or:     Aggregate[the columns of l](Join[l.k = r.k](l, r))
//! ```
//!
//! The first is valid because a left row equals at most one of the distinct right keys. It is
//! invalid for any other condition on `r`, such as `<`. The second takes any condition. It is valid
//! because no two left rows are alike, so that grouping removes only the copies that the join made.
//! Left rows that have no key are numbered first.

use crate::ir::{
    Aggregate, ColumnId, ColumnSet, CompareOp, DataType, Expr, ExprKind, JoinKind, Op, Rel,
    Volatility, Window, WindowCall, WindowFunction,
};
use crate::{Method, Rule, RuleContext, Trigger};

pub(super) fn rule() -> Rule {
    Rule::new("semi-join-to-inner", [Trigger::Join], rewrite).looking_into([])
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) {
    let (Op::Join(join), [left, right]) = rel.parts() else { return };
    if join.kind != JoinKind::Semi || context.came_from(super::JOIN_ORDER) {
        return;
    }
    if builds_only_right(rel, context)
        && let Some(alternative) = distinct_after(left, right, &join.on, context)
    {
        // Its inputs are normal already.
        context.offer_as_is(alternative);
    }
    if let Some(alternative) = distinct_before(left, right, &join.on, context) {
        context.offer(alternative);
    }
}

/// Whether the engine can hash only the right input of this semi or anti join, and going on past
/// the first match does no harm.
pub(super) fn builds_only_right(rel: &Rel, context: &RuleContext<'_, '_>) -> bool {
    let (Op::Join(join), engine) = (rel.op(), context.engine()) else { return false };
    engine.has(Method::HashJoin)
        && !engine.has(Method::RightSemiHashJoin)
        && !join.on.is_empty()
        && !join.on.iter().any(Expr::can_fail)
        && !rel.is_volatile()
}

fn distinct_after(
    left: &Rel,
    right: &Rel,
    on: &[Expr],
    context: &mut RuleContext<'_, '_>,
) -> Option<Rel> {
    can_group_by(left.columns(), context).then_some(())?;
    let mut apart = left.clone();
    if left.columns().is_empty() || !left.facts().is_key(left.columns()) {
        let number = context.columns().add("row", DataType::Int64);
        let calls = vec![(number, WindowCall::new(WindowFunction::RowNumber, Vec::new()))];
        apart = Rel::new(Op::Window(Window::new(ColumnSet::new(), Vec::new(), calls)), [apart]);
    }
    let distinct = Aggregate::new(apart.columns().clone(), Vec::new());
    let joined = apart.join(JoinKind::Inner, right.clone(), on.to_vec());
    Some(joined.aggregate(distinct).project(left.columns().clone(), Vec::new()))
}

fn distinct_before(
    left: &Rel,
    right: &Rel,
    on: &[Expr],
    context: &mut RuleContext<'_, '_>,
) -> Option<Rel> {
    let is_delicate = left.volatility() == Volatility::Volatile
        || on.iter().any(|on| on.can_fail() || on.is_volatile());
    if on.is_empty() || is_delicate || !context.engine().has(Method::IndexLookupJoin) {
        return None;
    }
    let keys = on.iter().map(|conjunct| right_key(conjunct, right)).collect::<Option<_>>()?;
    can_group_by(&keys, context).then(|| {
        let distinct = right.clone().aggregate(Aggregate::new(keys, Vec::new()));
        left.clone().join(JoinKind::Inner, distinct, on.to_vec())
    })
}

/// The column of `right` that the conjunct equates to something else.
fn right_key(conjunct: &Expr, right: &Rel) -> Option<ColumnId> {
    let ExprKind::Compare(CompareOp::Eq, a, b) = conjunct.kind() else { return None };
    [(a, b), (b, a)].into_iter().find_map(|(key, other)| {
        let is_apart = !other.columns().intersects(right.columns());
        key.as_column().filter(|column| is_apart && right.columns().contains(*column))
    })
}

/// A type of the engine's own may have no equality, or convert its values when it compares them.
fn can_group_by(keys: &ColumnSet, context: &mut RuleContext<'_, '_>) -> bool {
    keys.iter().all(|key| !matches!(context.columns().get(key).data_type, DataType::Other(_)))
}
