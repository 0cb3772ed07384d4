//! Subqueries that aggregate without `GROUP BY`.
//!
//! Such a subquery gives a row even for no input, whereas grouping by the tags gives none: the
//! COUNT bug. So the groups are left-joined, and a missing one takes the values for no input.

use hashbrown::HashMap;

use super::unnest::Unnester;
use crate::ir::{
    Aggregate, AggregateCall, BuiltinAggregate, ColumnId, Expr, Join, JoinKind, Op, Rel, Value,
};

/// `Project?(Filter?(Aggregate(input)))`, with one row or, if the filter drops it, none.
pub(super) struct Total<'a> {
    rel: &'a Rel,
    computed: &'a [(ColumnId, Expr)],
    having: &'a [Expr],
    pub(super) aggregate: &'a Rel,
    calls: &'a [(ColumnId, AggregateCall)],
    input: &'a Rel,
}

impl<'a> Total<'a> {
    pub(super) fn of(rel: &'a Rel) -> Option<Self> {
        let (computed, below) = match rel.parts() {
            (Op::Project(project), [input]) => (&project.computed[..], input),
            _ => (&[][..], rel),
        };
        let (having, below) = match below.parts() {
            (Op::Filter(conjuncts), [input]) => (&conjuncts[..], input),
            _ => (&[][..], below),
        };
        match below.parts() {
            (Op::Aggregate(aggregate), [input]) if aggregate.is_scalar() => Some(Self {
                rel,
                computed,
                having,
                aggregate: below,
                calls: &aggregate.calls,
                input,
            }),
            _ => None,
        }
    }
}

impl Unnester<'_> {
    /// As [`join_back`](Self::join_back), for a total.
    pub(super) fn join_total(
        &mut self,
        join: &Join,
        left: Rel,
        keys: &[ColumnId],
        total: &Total<'_>,
    ) -> Option<Rel> {
        let input = self.unnest(total.input)?;
        let mut values: HashMap<_, _> = self
            .outer
            .iter()
            .zip(keys)
            .map(|(outer, key)| (outer, self.columns.expr(*key)))
            .collect();
        let is_padded = matches!(join.kind, JoinKind::Left | JoinKind::Single);
        let mut calls = Vec::with_capacity(total.calls.len());
        for (column, call) in total.calls {
            let is_final = !is_padded && call.builtin() != Some(BuiltinAggregate::Count);
            let grouped = if is_final { *column } else { self.columns.add_like(*column) };
            values.insert(*column, or_for_no_input(self.columns.expr(grouped), call)?);
            calls.push((grouped, call.map_exprs(|expr| self.retag(expr, &input.tags))));
        }
        let on = self.same_tags(keys, &input.tags);
        let groups =
            input.rel.aggregate(Aggregate::new(input.tags.iter().copied().collect(), calls));
        let joined = left.join(JoinKind::Left, groups, on);

        let expand = |expr: &Expr, values: &HashMap<ColumnId, Expr>| {
            expr.substitute(|column| values.get(&column).cloned())
        };
        for (column, expr) in total.computed {
            values.insert(*column, expand(expr, &values));
        }
        let matches =
            Expr::all(total.having.iter().chain(&join.on).map(|part| expand(part, &values)));
        let if_matches =
            |value: Expr, otherwise| Expr::case(vec![(matches.clone(), value)], otherwise);
        let missing = total.rel.columns() - joined.columns();
        let outputs = missing.iter().filter_map(|id| Some((id, values.get(&id)?.clone())));
        Some(match &join.kind {
            JoinKind::Inner => joined.filter(vec![matches.clone()]).extend(outputs.collect()),
            JoinKind::Semi => joined.filter(vec![matches]),
            JoinKind::Anti => joined.filter(vec![!matches.is_true()]),
            JoinKind::Left | JoinKind::Single => {
                let padded =
                    |value: Expr| if_matches(value.clone(), Expr::null(value.data_type().clone()));
                joined.extend(outputs.map(|(column, value)| (column, padded(value))).collect())
            }
            JoinKind::Mark { column, test } => {
                let found = test.as_ref().map_or(Expr::literal(true), |test| expand(test, &values));
                joined.extend(vec![(*column, if_matches(found, Expr::literal(false)))])
            }
            _ => return None,
        })
    }
}

/// The call's result, given its `grouped` result, which is NULL where there was no group.
fn or_for_no_input(grouped: Expr, call: &AggregateCall) -> Option<Expr> {
    match call.builtin() {
        Some(BuiltinAggregate::Count) => {
            Some(grouped.or_if_null(Expr::literal(0).cast(call.data_type.clone())))
        }
        Some(BuiltinAggregate::Grouping) => None,
        Some(_) => Some(grouped),
        None => (call.function.evaluate(&[]) == Ok(Value::Null)).then_some(grouped),
    }
}
