//! Aggregates lose unread calls and redundant grouping columns, and vanish over a key.

use super::{Pass, filter, is_empty, simplify, with_columns_of};
use crate::ir::{
    Aggregate, AggregateCall, BuiltinAggregate, ColumnSet, DataType, Expr, JoinKind, Op, Rel,
};

impl Pass<'_> {
    pub(super) fn aggregate(
        &mut self,
        written: &Aggregate,
        input: &Rel,
        conjuncts: Vec<Expr>,
        needed: &ColumnSet,
    ) -> Rel {
        // A grand total gives its row even if a filter below drops all others.
        let has_total = written.group.is_empty() || written.sets.iter().any(ColumnSet::is_empty);
        let (below, above) = if has_total || conjuncts.is_empty() {
            (Vec::new(), conjuncts)
        } else {
            let in_every_set =
                written.sets.iter().fold(written.group.clone(), |all, set| &all & set);
            let mut own = written.group.clone();
            own.extend(written.calls.iter().map(|(column, _)| *column));
            filter::split_by_keys(conjuncts, &in_every_set, &own)
        };
        let wanted = with_columns_of(needed, &above);
        let live = written.calls.iter().filter(|(column, _)| wanted.contains(*column));
        let calls = live.map(|(column, call)| (*column, simplify_call(call))).collect();
        let mut aggregate = Aggregate::new(written.group.clone(), calls);
        aggregate.partial = written.partial;
        if written.sets != std::slice::from_ref(&written.group) || has_grouping_call(&aggregate) {
            aggregate.sets = written.sets.clone();
        }
        if aggregate.is_scalar() && aggregate.calls.is_empty() {
            return self.hold(Rel::unit(), above);
        }

        let arguments = aggregate.calls.iter().flat_map(|(_, call)| call.exprs());
        let read = &with_columns_of(&aggregate.group, arguments) & input.columns();
        let input = self.rewrite(input, below, &read);
        if is_empty(&input) && !has_total {
            return input;
        }
        if let Some(fewer) = without_repeats(&aggregate, &input, &read) {
            return self.rewrite(&fewer.aggregate(aggregate), above, needed);
        }
        if !has_total
            && aggregate.sets.is_empty()
            && !has_grouping_call(&aggregate)
            && let Some(simpler) = without_grouping(&aggregate, &input)
                .or_else(|| with_fewer_keys(&aggregate, &input, &wanted))
        {
            return self.rewrite(&simpler, above, needed);
        }
        self.hold(input.aggregate(aggregate), above)
    }
}

fn has_grouping_call(aggregate: &Aggregate) -> bool {
    aggregate.calls.iter().any(|(_, call)| call.builtin() == Some(BuiltinAggregate::Grouping))
}

fn simplify_call(written: &AggregateCall) -> AggregateCall {
    let mut call = written.map_exprs(simplify);
    call.filter.take_if(|filter| super::scalar::is_literal(filter, true));
    if std::mem::take(&mut call.distinct) {
        call.distinct = !call.ignores_duplicates();
    }
    let is_present = |argument: &Expr| argument.as_literal().is_some_and(|value| !value.is_null());
    if call.builtin() == Some(BuiltinAggregate::Count)
        && !call.distinct
        && call.arguments.iter().all(is_present)
    {
        call.arguments.clear();
    }
    call
}

/// The input without an unread left join, which can only repeat rows, if repeats do not count.
fn without_repeats(aggregate: &Aggregate, input: &Rel, read: &ColumnSet) -> Option<Rel> {
    let (Op::Join(join), [left, _]) = input.parts() else { return None };
    (join.kind == JoinKind::Left
        && read.is_subset(left.columns())
        && aggregate.calls.iter().all(|(_, call)| call.ignores_duplicates()))
    .then(|| left.clone())
}

/// A projection, where each group is one row.
fn without_grouping(aggregate: &Aggregate, input: &Rel) -> Option<Rel> {
    if !input.facts().is_key(&aggregate.group) {
        return None;
    }
    let computed = aggregate.calls.iter().map(|(column, call)| Some((*column, of_one_row(call)?)));
    Some(input.clone().project(aggregate.group.clone(), computed.collect::<Option<_>>()?))
}

/// The call's result over a group of one row.
fn of_one_row(call: &AggregateCall) -> Option<Expr> {
    use BuiltinAggregate::*;
    let count = |rows: i64| Expr::literal(rows).cast(DataType::Int64);
    let (value, of_none) = match (call.builtin()?, &call.arguments[..]) {
        (Count, []) => (count(1), count(0)),
        (Count, [argument]) => {
            (Expr::case(vec![(argument.clone().is_null(), count(0))], count(1)), count(0))
        }
        // The engine may convert a value of its own type, as SQLite sums '7' to 7.
        (_, [argument]) if matches!(argument.data_type(), DataType::Other(_)) && !is_copy(call) => {
            return None;
        }
        (Sum | Min | Max | BoolAnd | BoolOr | AnyValue, [argument]) => {
            (argument.clone().cast(call.data_type.clone()), Expr::null(call.data_type.clone()))
        }
        _ => return None,
    };
    let value = match &call.filter {
        Some(filter) => Expr::case(vec![(filter.clone(), value)], of_none),
        None => value,
    };
    Some(value.cast(call.data_type.clone()))
}

/// Whether it gives one of its arguments as it is.
fn is_copy(call: &AggregateCall) -> bool {
    call.builtin() != Some(BuiltinAggregate::Sum)
        && call.arguments.iter().all(|argument| *argument.data_type() == call.data_type)
}

/// The same groups, without the unwanted grouping columns that the others determine.
fn with_fewer_keys(aggregate: &Aggregate, input: &Rel, wanted: &ColumnSet) -> Option<Rel> {
    let mut group = aggregate.group.clone();
    for column in (&aggregate.group - wanted).iter() {
        group.remove(column);
        // Without any grouping column, an empty input would give a row.
        if group.is_empty() || !input.facts().determined_by(&group).contains(column) {
            group.insert(column);
        }
    }
    // PostgreSQL cannot group by `json`. It takes such a column only beside its table's key.
    let needs_key = |rel: &Rel| {
        let Op::Scan(scan) = rel.op() else { return false };
        let is_opaque =
            |id| scan.position(id).is_some_and(|at| scan.table.columns[at].data_type.is_opaque());
        group.iter().any(is_opaque) && scan.columns.intersects(&(&aggregate.group - &group))
    };
    (group != aggregate.group && !input.walk().any(needs_key)).then(|| {
        let mut fewer = aggregate.clone();
        fewer.group = group;
        input.clone().aggregate(fewer)
    })
}
