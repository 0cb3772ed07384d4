//! Offers the memo each way to answer a block from a view.

use super::block::Block;
use super::lookup::Lookup;
use super::matching::BaseTables;
use crate::ir::Rel;
use crate::{Rule, RuleContext, Trigger};

pub(super) const NAME: &str = "materialized-view";

/// The most views that one block gains, one after another.
pub(super) const MAX_VIEWS_IN_BLOCK: usize = 8;

pub(crate) fn rule() -> Rule {
    Rule::new(NAME, Trigger::ALL, offer_rewrites)
}

fn offer_rewrites(rel: &Rel, context: &mut RuleContext<'_, '_>) {
    let views = &context.optimizer.views;
    if views.tree.is_empty() || !Block::starts_at(rel, context.parent()) {
        return;
    }
    let earlier = context.times_made_by(NAME);
    let mut lookup = Lookup { views, options: context.options, columns: context.columns };
    let rewrites = match earlier {
        0 => lookup.rewrites(rel, BaseTables::ForWhatIsMissing),
        // Every combination of views would be exponentially many blocks, so each gains only the best.
        1..MAX_VIEWS_IN_BLOCK => Vec::from_iter(lookup.best(rel, BaseTables::Never)),
        _ => return,
    };
    rewrites.into_iter().for_each(|rewrite| context.offer(rewrite.rel));
}
