//! Gives each reader of a common table expression a copy of its own.
//!
//! ```text
//! before: With[c](definition, body(CteScan c, CteScan c))
//! after:  body(definition, definition)
//! ```
//!
//! A copy takes in its reader's filters and joins, but is computed again, so cost decides.
//! Invalid if two runs of the definition may differ, as when it is volatile or breaks ties.
//!
//! Of the 2^n ways to inline n expressions, it offers at most 2n: one alone, and one with all those
//! defined after it. No offer may grow past a fixed size.

use crate::ir::{Columns, Op, Rel};
use crate::normalize::{can_copy, inline};
use crate::{Rule, RuleContext, Trigger};

const NAME: &str = "inline-cte";

pub(super) fn rule() -> Rule {
    Rule::new(NAME, [Trigger::With], rewrite)
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) {
    if context.came_from(NAME) {
        return;
    }
    let Some(alone) = inline_top(rel, context.columns()) else { return };
    let mut all = alone.clone();
    while let Some(further) = inline_top(&all, context.columns()) {
        all = further;
    }
    if !all.ptr_eq(&alone) {
        context.offer(all);
    }
    context.offer(alone);
}

fn inline_top(rel: &Rel, columns: &mut Columns) -> Option<Rel> {
    let (Op::With(with), [definition, body]) = rel.parts() else { return None };
    can_copy(with, definition, body).then(|| inline(with.cte, definition, body, columns))
}
