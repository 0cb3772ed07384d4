//! Leaves out a table's filter that an `OR` over several tables implies, since testing every row
//! of a large table may cost more than its join does.
//!
//! ```text
//! before: Join[(a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4)](Filter[a.x IN (1, 3)](a), b)
//! after:  Join[(a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4)](a, b)
//! ```
//!
//! Valid because the `OR` drops each row that the filter did. Invalid if a condition could fail on
//! such a row.

use super::semi_join_reduction::{is_inner, replace};
use crate::ir::{Expr, ExprKind, Op, Rel, with_stack};
use crate::rewriting::{InnerJoins, LowerBound, implied_by_or};
use crate::{Rule, RuleContext, Trigger};

const NAME: &str = "drop-implied-filter";

pub(super) fn rule() -> Rule {
    Rule::new(NAME, [Trigger::Join], rewrite).looking_into([])
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) {
    if context.parent().is_some_and(is_inner)
        || !has_or(rel)
        || rel.can_fail()
        || rel.is_volatile()
        || [NAME, super::JOIN_ORDER].iter().any(|rule| context.came_from(rule))
    {
        return;
    }
    let Some(joins) = InnerJoins::of(rel) else { return };
    for input in &joins.inputs {
        let filter = if let (Op::Project(_), [below]) = input.parts() { below } else { input };
        let (Op::Filter(conjuncts), [rows]) = filter.parts() else { continue };
        let is_own = |part: &Expr| part.columns().is_subset(rows.columns());
        let implied: Vec<_> =
            joins.conjuncts_on(input).filter_map(|or| implied_by_or(or, &is_own)).collect();
        let (dropped, kept): (Vec<_>, _) = conjuncts
            .iter()
            .cloned()
            .partition(|conjunct| implied.iter().any(|it| it.conjuncts().contains(conjunct)));
        if !dropped.is_empty() {
            let bound = LowerBound::Unfiltered { input: rows.clone(), conjuncts: dropped };
            let (rel, filter, rest) = (rel.clone(), filter.clone(), rows.clone().filter(kept));
            // The normalizer would infer the filter again.
            context.offer_later(bound, move |it| it.offer_as_is(replace(&rel, &filter, &rest)));
        }
    }
}

/// Whether one of the inner joins at the top of `rel` has an `OR`.
fn has_or(rel: &Rel) -> bool {
    let (Op::Join(join), inputs) = rel.parts() else { return false };
    is_inner(rel)
        && (join.on.iter().any(|conjunct| matches!(conjunct.kind(), ExprKind::Or(_)))
            || inputs.iter().any(|input| with_stack(|| has_or(input))))
}
