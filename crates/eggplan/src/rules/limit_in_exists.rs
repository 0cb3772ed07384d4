//! Reads one row of an `EXISTS` that does not depend on the outer row.
//!
//! ```text
//! before: SemiJoin[](l, r)
//! after:  SemiJoin[](l, Limit[1](r))
//! ```
//!
//! Valid because without a condition, any right row matches every left row. The same goes for an
//! anti join, and for a mark join without a test. Invalid for `IN`, which looks at each right row.

use crate::ir::{Limit, Op, Rel};
use crate::{Rule, RuleContext, Trigger};

pub(super) fn rule() -> Rule {
    let rule = Rule::new("limit-in-exists", [Trigger::Join], rewrite);
    rule.looking_into([])
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) {
    let (Op::Join(join), [left, right]) = rel.parts() else { return };
    let asks_for_any = !join.kind.outputs_right() && join.exprs().next().is_none();
    // SQL lets a recursion read its last round in no subquery.
    if asks_for_any
        && !right.facts().at_most_one_row()
        && !context.normalizer().reads_recursion(right)
    {
        // The normalizer would drop the limit.
        context.offer_as_is(
            rel.with_inputs([left.clone(), right.clone().limit(Limit::first(1, Vec::new()))]),
        );
    }
}
