//! Groups the rows of each worker where they are, so that only the groups are sent on.
//!
//! ```text
//! before: Aggregate[k; count(x)](t)
//! after:  Aggregate[k; sum(n)](Aggregate[partial; k; n := count(x)](t))
//! ```
//!
//! Valid because the workers split each group into parts, whose results the aggregate above merges.
//! Without grouping columns an idle worker gives a row of results over no rows. That row would start
//! a group, so such a split is invalid under a `GROUP BY` of constants.

use super::projected::Projected;
use super::two_steps::{Calls, TwoSteps};
use crate::ir::{Aggregate, Op, Rel};
use crate::{Rule, RuleContext, Trigger};

const NAME: &str = "two-phase-aggregation";

pub(super) fn rule() -> Rule {
    Rule::on(NAME, Trigger::Aggregate, rewrite).looking_into([])
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
    let (Op::Aggregate(aggregate), [input]) = rel.parts() else { return None };
    if context.engine().workers() == 1
        || aggregate.partial
        || rel.is_volatile()
        || input.facts().at_most_one_row()
        || context.came_from(NAME)
    {
        return None;
    }
    let input = Projected::of(input);
    let calls = Calls::of(aggregate, &input)?;
    let late = calls.late_columns(aggregate);
    let keys = calls.keys_of_parts(aggregate, &input, context.columns())?;
    let steps = TwoSteps::new(aggregate, calls, context.columns())?;
    let mut part = Aggregate::new(keys, steps.partial.clone());
    part.partial = true;
    Some(steps.merge(input.restore(input.source.clone().aggregate(part), &late)))
}
