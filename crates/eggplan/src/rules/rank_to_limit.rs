//! Numbers only the rows that a bound on the number lets pass, which an index may give without a sort.
//!
//! ```text
//! before: Filter[nth <= 3](Window[nth = row_number(), x](input))
//! after:  Filter[nth <= 3](Window[nth = row_number(), x](Limit[3, x](input)))
//! ```
//!
//! Valid because a row's number depends only on the rows before it. For `rank` and `dense_rank` the
//! peers of those rows are kept too. Invalid with several partitions, or beside a call that sees
//! later rows, such as `count(*) OVER ()` or `lead`.

use super::ranked::Ranked;
use crate::ir::Rel;
use crate::{Rule, RuleContext, Trigger};

const NAME: &str = "rank-to-limit";

pub(super) fn rule() -> Rule {
    Rule::on(NAME, Trigger::Filter, rewrite).looking_into([])
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
    let ranked = Ranked::of(rel).filter(|it| it.groups.is_empty() && !context.came_from(NAME))?;
    let first = ranked.first_of(ranked.input.clone(), ranked.window.order.clone(), context)?;
    Some(ranked.over(first))
}
