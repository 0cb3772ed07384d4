//! Gives each reader of a common table expression a copy of its own.
//!
//! ```text
//! before: With[c](definition, body(CteScan c, CteScan c))
//! after:  body(definition, definition)
//! ```
//!
//! A copy takes in its reader's filters and joins, but is computed again, so cost decides.
//! Invalid if two runs of the definition may differ, as when it is volatile or breaks ties, and
//! if its filter guards a condition above that can fail.
//!
//! It offers each expression alone, and then together with all those defined after it.

use crate::ir::{Op, Rel, Sharing};
use crate::rewriting::{LowerBound, can_copy, copies_fit, inline};
use crate::{Rule, RuleContext, Trigger};

const NAME: &str = "inline-cte";

pub(super) fn rule() -> Rule {
    Rule::new(NAME, [Trigger::With], rewrite).looking_into([])
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) {
    let (Op::With(with), [definition, body]) = rel.parts() else { return };
    if context.came_from(NAME) {
        return;
    }
    // A join can reach into a copy by an index, but not through an aggregate.
    if !definition.walk().any(|part| matches!(part.op(), Op::Aggregate(_))) {
        return offer(rel, context);
    }
    let (all, mut shares) = (context.rows(definition), Vec::new());
    for (parent, reader) in
        body.walk().flat_map(|it| it.inputs().iter().map(move |input| (it, input)))
    {
        if matches!(reader.op(), Op::CteScan(scan) if scan.cte == with.cte) {
            let is_filtered = matches!(parent.op(), Op::Filter(_));
            shares.push(if is_filtered { context.rows(parent) / all } else { 1.0 });
        }
    }
    let (bound, rel) = (LowerBound::Copies { definition: definition.clone(), shares }, rel.clone());
    context.offer_later(bound, move |context| offer(&rel, context));
}

fn offer(rel: &Rel, context: &mut RuleContext<'_, '_>) {
    let Some(alone) = inline_top(rel, context) else { return };
    let more = std::iter::successors(Some(alone.clone()), |rel| inline_top(rel, context));
    if let Some(all) = more.skip(1).last() {
        context.offer(all);
    }
    context.offer(alone);
}

fn inline_top(rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
    let (Op::With(with), [definition, body]) = rel.parts() else { return None };
    if with.sharing != Sharing::Shared && !copies_fit(with.cte, definition, body) {
        context.skip();
        return None;
    }
    can_copy(with, definition, body, context.normalizer())
        .then(|| inline(with.cte, definition, body, context.columns()))
}
