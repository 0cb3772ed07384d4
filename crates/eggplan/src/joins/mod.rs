//! Join orders.

use crate::{Rule, Trigger};

pub(crate) fn rule() -> Rule {
    Rule::new("join-order", [Trigger::Join], |_, _| {})
}
