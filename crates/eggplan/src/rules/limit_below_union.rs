//! Takes the first rows of each input of a `UNION ALL`, which an index may give without a sort.
//!
//! ```text
//! before: Limit[n OFFSET m, order](UnionAll(a, b))
//! after:  Limit[n OFFSET m, order](UnionAll(Limit[n + m, order](a), Limit[n + m, order](b)))
//! ```
//!
//! Valid because a row that has n + m rows ahead of it in its own input has as many in the union.
//! Invalid for a plain `UNION`, where those rows may be duplicates of each other.

use super::projected::Projected;
use crate::ir::{Limit, Op, Rel, SortKey};
use crate::{Rule, RuleContext, Trigger};

pub(super) fn rule() -> Rule {
    Rule::on("limit-below-union", Trigger::Limit, rewrite).looking_into([Trigger::SetOp])
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
    let (Op::Limit(limit), [input]) = rel.parts() else { return None };
    let projected = Projected::of(input);
    let (Op::SetOp(union), branches) = projected.source.parts() else { return None };
    let end = limit.known_end().filter(|_| union.is_union_all() && !rel.is_volatile())?;
    let position = |key: &SortKey| {
        let source = projected.expand(&context.columns().expr(key.column)).as_column()?;
        union.columns.iter().position(|column| *column == source)
    };
    let positions: Vec<_> = limit.order.iter().map(position).collect::<Option<_>>()?;

    let mut limited = Vec::new();
    for (branch, listed) in branches.iter().zip(&union.inputs) {
        let key = |(key, &position): (&SortKey, _)| {
            Some(SortKey { column: *listed.get::<usize>(position)?, ..*key })
        };
        let order = limit.order.iter().zip(&positions).map(key).collect::<Option<_>>()?;
        let cuts = super::limit_below_join::may_exceed(branch, end);
        limited.push(if cuts {
            branch.clone().limit(Limit::first(end, order))
        } else {
            branch.clone()
        });
    }
    let union = projected.source.with_inputs(limited);
    let is_new = !union.ptr_eq(projected.source);
    is_new.then(|| projected.restore(union, input.columns()).limit(limit.clone()))
}
