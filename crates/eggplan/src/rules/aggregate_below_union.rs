//! Groups each input of a `UNION ALL` by itself, where an index, a view or a source may help.
//!
//! ```text
//! before: Aggregate[k; count(x)](UnionAll(a, b))
//! after:  Aggregate[k; sum(n)](UnionAll(Aggregate[k; n := count(x)](a), the same of b))
//! ```
//!
//! Valid because the inputs split each group into parts, whose results the aggregate above merges.
//! Without grouping columns an empty input gives a row of results over no rows, which adds nothing.
//! That row would start a group, though, so such a split is invalid under a `GROUP BY` of constants.

use super::projected::Projected;
use super::two_steps::{Calls, TwoSteps};
use crate::ir::{Aggregate, ColumnId, Op, Rel, SetKind, SetOp};
use crate::{Rule, RuleContext, Trigger};

const NAME: &str = "aggregate-below-union";

pub(super) fn rule() -> Rule {
    Rule::on(NAME, Trigger::Aggregate, rewrite).looking_into([Trigger::SetOp])
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
    let (Op::Aggregate(aggregate), [input]) = rel.parts() else { return None };
    let input = Projected::of(input);
    let (Op::SetOp(union), branches) = input.source.parts() else { return None };
    if !union.is_union_all() || rel.is_volatile() || context.came_from(NAME) {
        return None;
    }
    let calls = Calls::of(aggregate, &input)?;
    let late = calls.late_columns(aggregate);
    let keys = calls.keys_of_parts(aggregate, &input, context.columns())?;
    let in_branch = |listed: &[ColumnId], column: ColumnId| {
        let position = union.columns.iter().position(|each| *each == column);
        position.and_then(|position| listed.get(position).copied()).unwrap_or(column)
    };
    let steps = TwoSteps::new(aggregate, calls, context.columns())?;
    let (mut parts, mut inputs) = (Vec::new(), Vec::new());
    for (branch, listed) in branches.iter().zip(&union.inputs) {
        let mut given: Vec<_> = keys.iter().map(|key| in_branch(listed, key)).collect();
        let mut part = Aggregate::new(given.iter().copied().collect(), Vec::new());
        for (column, call) in &steps.partial {
            let own = context.columns().add_like(*column);
            part.calls
                .push((own, call.map_exprs(|e| e.rename(|column| in_branch(listed, column)))));
            given.push(own);
        }
        parts.push(branch.clone().aggregate(part));
        inputs.push(given);
    }
    let columns = keys.iter().chain(steps.partial.iter().map(|(column, _)| *column)).collect();
    let union = Rel::new(Op::SetOp(SetOp::new(SetKind::Union, true, columns, inputs)), parts);
    Some(steps.merge(input.restore(union, &late)))
}
