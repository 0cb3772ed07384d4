//! Turns an anti join into a left join, for an engine that can build on the left only in those.
//!
//! ```text
//! before: AntiJoin[l.k = r.k](l, r)
//! after:  Filter[r.k IS NULL](LeftJoin[l.k = r.k](l, r))
//! ```
//!
//! Valid because the condition is never true of a NULL `r.k`, so only the padded rows pass the
//! filter, and each left row without a match gives one. Invalid for a column that a match may
//! leave NULL, as under `IS NOT DISTINCT FROM`.

use super::semi_join_to_inner::builds_only_right;
use crate::ir::{ColumnSet, JoinKind, Op, Rel};
use crate::{Method, Rule, RuleContext, Trigger};

pub(super) fn rule() -> Rule {
    Rule::new("anti-join-to-left", [Trigger::Join], |rel, context| {
        // The normalizer would turn it back.
        if let Some(alternative) = rewrite(rel, context) {
            context.offer_as_is(alternative);
        }
    })
    .looking_into([])
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
    let (Op::Join(join), [left, right]) = rel.parts() else { return None };
    if join.kind != JoinKind::Anti
        || !context.engine().has(Method::RightHashJoin)
        || !builds_only_right(rel, context)
    {
        return None;
    }
    let witness = right.columns().iter().find(|&column| {
        join.on.iter().any(|conjunct| conjunct.rejects_nulls(&ColumnSet::of(column)))
    })?;
    let is_padded = context.columns().expr(witness).is_null();
    let joined = left.clone().join(JoinKind::Left, right.clone(), join.on.clone());
    Some(joined.filter(vec![is_padded]).project(left.columns().clone(), Vec::new()))
}
