//! Rewrites that are sometimes better, so that cost decides.

mod aggregate_below_join;
mod aggregate_below_union;
mod anti_join_to_left;
mod decorrelate;
mod inline_cte;
mod inner_joins;
mod limit_below_join;
mod limit_below_union;
mod min_max;
mod projected;
mod rule;
mod semi_join_reduction;
mod semi_join_to_inner;
mod set;
mod two_phase;
mod two_steps;

pub use rule::{Rule, Trigger};
pub(crate) use set::RuleSet;

/// The built-in rules, in the order in which they see an operator.
pub(crate) fn builtin() -> Vec<Rule> {
    vec![
        crate::joins::rule().ordering_joins(),
        min_max::rule(),
        crate::views::rule(),
        decorrelate::rule(),
        inline_cte::rule(),
        aggregate_below_join::rule(),
        aggregate_below_union::rule(),
        two_phase::rule(),
        limit_below_join::rule(),
        limit_below_union::rule(),
        semi_join_to_inner::rule(),
        anti_join_to_left::rule(),
        semi_join_reduction::rule(),
    ]
}
