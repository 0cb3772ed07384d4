//! Runs a subquery of several tables anew for each row, so that it can search an index and stop
//! at its first match.
//!
//! ```text
//! before: SemiJoin[l.k = a.k](l, Join(a, b))
//! after:  Apply[semi](l, Join(Filter[l.k = a.k](a), b))
//! ```
//!
//! Valid because each left row meets the same right rows, and the same holds for an anti or a mark
//! join. Invalid if the right input is volatile. A single table needs no rule: it is a lookup join.

use crate::ir::{ColumnId, Columns, Expr, Op, Rel};
use crate::rewriting::InnerJoins;
use crate::{Method, Rule, RuleContext, Trigger};

pub(super) const NAME: &str = "correlate";

pub(super) fn rule() -> Rule {
    Rule::new(NAME, [Trigger::Join], |rel, context| {
        // The normalizer would turn it back.
        if let Some(alternative) = rewrite(rel, context) {
            context.offer_as_is(alternative);
        }
    })
    .looking_into([])
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
    let (Op::Join(join), [left, right]) = rel.parts() else { return None };
    let searches = |conjunct: &Expr, columns: &Columns| {
        conjunct.as_column_equality().is_some_and(|(a, b)| {
            [a, b]
                .into_iter()
                .any(|column| right.columns().contains(column) && leads_index(column, columns))
        })
    };
    if join.kind.outputs_right()
        || join.exprs().count() > join.on.len()
        || !context.engine().has(Method::IndexLookupJoin)
        || !join.on.iter().any(|conjunct| searches(conjunct, context.columns()))
        || right.is_volatile()
        || right.reads_cte()
        || join.on.iter().any(|conjunct| conjunct.can_fail() || conjunct.is_volatile())
        || context.came_from(super::JOIN_ORDER)
    {
        return None;
    }
    let source = match right.parts() {
        (Op::Project(project), [source]) if project.computed.is_empty() => source,
        _ => right,
    };
    let mut joins = InnerJoins::of(source)?;
    let mut on = join.on.clone();
    for input in &mut joins.inputs {
        let is_own = |conjunct: &mut Expr| {
            (conjunct.columns() & source.columns()).is_subset(input.columns())
        };
        let own: Vec<_> = on.extract_if(.., is_own).collect();
        *input = match input.parts() {
            (Op::Filter(held), [rows]) => rows.clone().filter([&own[..], held].concat()),
            _ => input.clone().filter(own),
        };
    }
    joins.conjuncts.extend(on);
    Some(left.clone().apply(join.kind.clone(), joins.build()?, Vec::new()))
}

/// Whether it is a table's column with which an index starts.
pub(super) fn leads_index(column: ColumnId, columns: &Columns) -> bool {
    columns.get(column).origin.is_some_and(|origin| {
        let mut leading =
            origin.table.indexes.iter().filter_map(|index| index.keys.first()?.expr.as_column());
        leading.any(|key| key.index() == origin.position)
    })
}
