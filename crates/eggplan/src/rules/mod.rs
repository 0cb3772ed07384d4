//! Rewrites that are sometimes better, so that cost decides.

mod rule;

pub use rule::{Rule, Trigger};

/// The built-in rules, apart from view matching, in the order in which they see an operator.
pub(crate) fn builtin() -> Vec<Rule> {
    vec![
        //
        crate::joins::rule(),
    ]
}
