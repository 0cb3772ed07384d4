//! Rewrites that are sometimes better, so that cost decides. They use only the public API.

mod aggregate_below_join;
mod aggregate_below_union;
mod anti_join_to_left;
mod correlate;
mod decorrelate;
mod drop_implied_filter;
mod first_rows_by_lookup;
mod inline_cte;
mod join_order;
mod limit_below_join;
mod limit_below_union;
mod limit_in_exists;
mod materialized_view;
mod min_max;
mod or_to_union;
mod projected;
mod rank_to_limit;
mod ranked;
mod semi_join_reduction;
mod semi_join_to_inner;
mod sort_key_below_join;
mod split_for_source;
mod stale_view;
mod subquery_first;
mod two_phase;
mod two_steps;

pub(crate) use join_order::NAME as JOIN_ORDER;
pub(crate) use materialized_view::NAME as MATERIALIZED_VIEW;

pub(crate) use split_for_source::NAME as SPLIT_FOR_SOURCE;
pub(crate) use stale_view::NAME as STALE_VIEW;

use crate::Rule;

/// The built-in rules, in the order in which they see an operator.
pub(crate) fn builtin() -> Vec<Rule> {
    vec![
        join_order::rule(),
        min_max::rule(),
        materialized_view::rule(),
        stale_view::rule(),
        decorrelate::rule(),
        correlate::rule(),
        inline_cte::rule(),
        aggregate_below_join::rule(),
        aggregate_below_union::rule(),
        two_phase::rule(),
        split_for_source::rule(),
        limit_below_join::rule(),
        limit_below_union::rule(),
        limit_in_exists::rule(),
        semi_join_to_inner::rule(),
        anti_join_to_left::rule(),
        semi_join_reduction::rule(),
        rank_to_limit::rule(),
        first_rows_by_lookup::rule(),
        sort_key_below_join::rule(),
        subquery_first::rule(),
        or_to_union::rule(),
        drop_implied_filter::rule(),
    ]
}
