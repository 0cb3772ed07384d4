//! Rewrites that are sometimes better, so that cost decides.

mod decorrelate;
mod inline_cte;
mod min_max;
mod rule;
mod set;

pub use rule::{Rule, Trigger};
pub(crate) use set::RuleSet;

/// The built-in rules, in the order in which they see an operator.
pub(crate) fn builtin() -> Vec<Rule> {
    vec![
        //
        crate::joins::rule().ordering_joins(),
        min_max::rule(),
        crate::views::rule(),
        decorrelate::rule(),
        inline_cte::rule(),
    ]
}
