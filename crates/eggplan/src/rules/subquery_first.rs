//! Works out a subquery of at most one row first, so that an index can be searched for its value.
//!
//! ```text
//! before: Filter[a = 3 OR b = r.id](LeftJoin[true](l, r))
//! after:  Join[a = 3 OR b = r.id](l, LeftJoin[true](one row, r))
//! ```
//!
//! Valid because every row of `l` meets the same row of `r`, or the same NULLs. Invalid if the join
//! has a condition. Where the filter rejects those NULLs, the join is an inner one already.

use super::correlate::leads_index;
use crate::ir::{JoinKind, Op, Rel};
use crate::{Method, Rule, RuleContext, Trigger};

pub(super) fn rule() -> Rule {
    Rule::on("subquery-first", Trigger::Filter, rewrite).looking_into([])
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
    let (Op::Filter(conjuncts), [input]) = rel.parts() else { return None };
    let (mut rows, mut values) = (input, Vec::new());
    while let Some((left, subquery)) = with_subquery(rows) {
        values.push(Rel::unit().join(JoinKind::Left, subquery.clone(), Vec::new()));
        rows = left;
    }
    let values = values.into_iter().reduce(|a, b| b.join(JoinKind::Inner, a, Vec::new()))?;
    let mut compared = conjuncts.iter().filter(|it| it.columns().intersects(values.columns()));
    let searches = compared.any(|conjunct| {
        (conjunct.columns() & rows.columns()).iter().any(|it| leads_index(it, context.columns()))
    });
    (searches
        && !rel.is_pinned()
        && context.engine().has(Method::IndexLookupJoin)
        && !context.came_from(super::JOIN_ORDER))
    .then(|| rows.clone().join(JoinKind::Inner, values, Vec::new()).filter(conjuncts.clone()))
}

/// The two inputs, if `rel` adds the same one row to each row of the first.
fn with_subquery(rel: &Rel) -> Option<(&Rel, &Rel)> {
    match rel.parts() {
        (Op::Join(join), [left, right]) if join.kind == JoinKind::Left && join.on.is_empty() => {
            (right.facts().at_most_one_row() && !right.is_volatile() && !right.can_fail())
                .then_some((left, right))
        }
        _ => None,
    }
}
