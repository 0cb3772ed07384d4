//! Gives each reader of a common table expression a copy of its own.
//!
//! ```text
//! before: With[c](definition, body(CteScan c, CteScan c))
//! after:  body(definition, definition)
//! ```
//!
//! A copy takes in its reader's filters and joins, but is computed again, so cost decides.
//! Invalid if two runs of the definition may differ, as when it is volatile or breaks ties, and
//! if its filter guards a condition above that can fail.
//!
//! Of the 2^n ways to inline n expressions, it offers each alone, and each of the last few with all
//! those defined after it. No offer may grow past a fixed size.

use crate::ir::{Op, Rel};
use crate::normalize::{can_copy, has_unlike_readers, inline};
use crate::{Rule, RuleContext, Trigger};

const NAME: &str = "inline-cte";
/// The most expressions to inline in one offer.
const MAX_TOGETHER: usize = 5;

pub(super) fn rule() -> Rule {
    Rule::new(NAME, [Trigger::With], rewrite)
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) {
    if context.came_from(NAME) {
        return;
    }
    let Some(alone) = inline_top(rel, context) else { return };
    if std::iter::successors(Some(rel), |rel| body(rel)).nth(MAX_TOGETHER + 1).is_none()
        && let Some(all) =
            std::iter::successors(Some(alone.clone()), |rel| inline_top(rel, context))
                .skip(1)
                .last()
    {
        context.offer(all);
    }
    context.offer(alone);
}

fn body(rel: &Rel) -> Option<&Rel> {
    match rel.parts() {
        (Op::With(_), [_, body]) => Some(body),
        _ => None,
    }
}

fn inline_top(rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
    let (Op::With(with), [definition, body]) = rel.parts() else { return None };
    let may_pay = !summarizes_joins(definition) || has_unlike_readers(with.cte, body);
    (may_pay && can_copy(with, definition, body, context.normalizer))
        .then(|| inline(with.cte, definition, body, context.columns()))
}

/// Whether it aggregates the result of a join: dear to compute and to plan, and cheap to keep.
fn summarizes_joins(rel: &Rel) -> bool {
    let is_join = |part: &Rel| matches!(part.op(), Op::Join(_));
    rel.walk().any(|part| matches!(part.op(), Op::Aggregate(_)) && part.walk().any(is_join))
}
