//! Answers a block of joined tables from a stale view and its pending changes.
//!
//! ```text
//! before: Block(tables of the view, other tables)
//! after:  Block(Filter[residual](Union(untouched stored rows, new rows)), other tables)
//! ```
//!
//! Valid where `materialized-view` would be if the view were fresh, since the union is what
//! maintenance would leave in its table. The new rows may come from the base tables, and so from a
//! fresh view. They may not come from a stale one: two could stand in for each other without end.

use super::materialized_view::outline;
use crate::ir::Rel;
use crate::rewriting::{BaseTables, LowerBound, StaleCandidate};
use crate::{Rule, RuleContext, Trigger};

pub(crate) const NAME: &str = "stale-view";

pub(super) fn rule() -> Rule {
    Rule::new(NAME, Trigger::ALL, rewrite).looking_into([])
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) {
    if context.came_from(NAME) || context.came_from(super::JOIN_ORDER) {
        return;
    }
    let base_tables = match context.came_from(super::MATERIALIZED_VIEW) {
        true => BaseTables::Never,
        false => BaseTables::ForWhatIsMissing,
    };
    for view in context.stale_views(rel, base_tables) {
        match view.least_read() {
            Some(table) => {
                context.offer_later(LowerBound::Scan(table.clone()), move |it| offer(&view, it));
            }
            None => offer(&view, context),
        }
    }
}

fn offer(view: &StaleCandidate, context: &mut RuleContext<'_, '_>) {
    for (at, rel) in context.answers_with_changes(view).into_iter().enumerate() {
        // Several views that serve one block can be put in in any order.
        if at == 0 || context.is_first(outline(&rel)) {
            context.offer(rel);
        }
    }
}
