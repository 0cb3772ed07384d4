//! Lets a tree of joins be run in any order.
//!
//! ```text
//! before: Join(Join(a, b), c)
//! after:  Join(Join(a, c), b), Join(a, Join(c, b)), …
//! ```
//!
//! Valid because inner joins commute and associate, and equality is transitive. Invalid if a
//! condition of a left join became a filter, or a filter entered its right input, so such a join
//! keeps its own conditions and its right input.

use crate::ir::Op;
use crate::{Rule, Trigger};

pub(crate) const NAME: &str = "join-order";

pub(super) fn rule() -> Rule {
    let rule = Rule::new(NAME, [Trigger::Join, Trigger::Filter], |rel, context| {
        if [rel].into_iter().chain(rel.inputs()).any(|it| matches!(it.op(), Op::Join(_))) {
            context.offer_every_join_order();
        }
    });
    rule.looking_into([])
}
