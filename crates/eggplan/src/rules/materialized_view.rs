//! Answers a block of joined tables from a materialized view.
//!
//! ```text
//! before: Block(tables of the view, other tables)
//! after:  Block(Filter[residual](view), other tables)
//! ```
//!
//! Valid where the view is proved to hold each row that the block needs, as often as it needs it.
//! An offer is a block like any other, so it may be answered further: that gives several views in
//! one query, and views on views.

use itertools::Itertools;

use crate::ir::{Op, Rel, TableName};
use crate::rewriting::{BaseTables, LowerBound, ViewCandidate};
use crate::{Rule, RuleContext, Trigger};

pub(crate) const NAME: &str = "materialized-view";

pub(super) fn rule() -> Rule {
    Rule::new(NAME, Trigger::ALL, rewrite).looking_into([])
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) {
    // What a union or a join takes from the base tables could else be completed again, without end.
    let base_tables =
        if context.came_from(NAME) { BaseTables::Never } else { BaseTables::ForWhatIsMissing };
    if context.came_from(super::JOIN_ORDER) {
        return;
    }
    for view in context.views(rel, base_tables) {
        if view.is_searchable() {
            offer(&view, context);
        } else {
            context.offer_later(LowerBound::Scan(view.table().clone()), move |it| offer(&view, it));
        }
    }
}

fn offer(view: &ViewCandidate, context: &mut RuleContext<'_, '_>) {
    let Some(rel) = context.answer_from(view) else { return };
    // Two views that serve one block can be put in in either order.
    if !context.came_from(NAME) || context.is_first(outline(&rel)) {
        context.offer(rel);
    }
}

/// The tables that a plan reads, each with the number of aggregates above it.
pub(super) fn outline(rel: &Rel) -> Vec<(&TableName, usize)> {
    let (mut tables, mut pending) = (Vec::new(), vec![(rel, 0)]);
    while let Some((rel, above)) = pending.pop() {
        if let Op::Scan(scan) = rel.op() {
            tables.push((&scan.table.name, above));
        }
        let above = above + usize::from(matches!(rel.op(), Op::Aggregate(_)));
        pending.extend(rel.inputs().iter().map(|input| (input, above)));
    }
    tables.into_iter().sorted().collect()
}
