//! Merges a change into the stored groups of an aggregate.
//!
//! Each touched group has two parts: its stored row, and a summary of its change. They are merged
//! by the calls' roll-ups, and what was deleted is taken away again. Where that cannot be done, the
//! group is *lost*, and is computed again from the tables:
//!
//! | The group | Is lost if |
//! | --- | --- |
//! | Has a `min` or `max` | A deleted value is as extreme as any that is left |
//! | Has no stored count, of its rows or of a sum's terms | It may have none left |
//! | Has any other call that rolls up, or a key whose equal values differ | A row of it was deleted |
//! | Has a call that does not, or is not stored, or a sum of floats, or a `HAVING` | It is touched |

use super::Patch;
use super::definition::{Definition, Grouped};
use super::delta::{Delta, is_positive};
use super::draft::{Draft, distinct, union};
use crate::ir::BuiltinAggregate::{self, Avg, Count, Max, Min, Sum};
use crate::ir::{
    Aggregate, AggregateCall, ColumnId, ColumnSet, CompareOp, DataType, Expr, ExprKind, JoinKind,
    Rel,
};
use crate::prove::without_exact_casts;
use crate::views::matching::split;

pub(super) fn patch(
    definition: &Definition<'_>,
    grouped: &Grouped<'_>,
    change: Delta,
    draft: &mut Draft,
) -> Patch {
    let (keys, calls) = (&grouped.aggregate.group, &grouped.aggregate.calls);
    let only_inserts = change.only_inserts;
    let can_merge = !grouped.has_having()
        && (!grouped.can_fail() || definition.check_cancelling(grouped.input).is_ok());
    let mut merger =
        Merger { definition, grouped, draft, only_inserts, parts: Vec::new(), lost: Vec::new() };
    let values = calls.iter().map(|(column, call)| Some((*column, merger.value(call)?)));
    let values = values.collect::<Option<Vec<_>>>().filter(|_| can_merge);
    let (touched, groups) = match values {
        Some(values) => merger.merge(change, values),
        None => {
            let touched = draft.share(distinct(change.rows, keys));
            (touched.clone(), recomputed(grouped, &touched, draft))
        }
    };
    Patch::Replace { touched: as_outputs(grouped, touched, draft), rows: grouped.rows_for(groups) }
}

/// The groups with these keys, from the tables.
fn recomputed(grouped: &Grouped<'_>, keys: &Rel, draft: &mut Draft) -> Rel {
    let grouping = |rows: Rel| rows.aggregate(grouped.aggregate.clone());
    match grouped.aggregate.is_scalar() {
        true => keys.clone().join(JoinKind::Inner, grouping(grouped.input.clone()), Vec::new()),
        false => union(draft.among(grouped.input, keys).into_iter().map(grouping)),
    }
}

/// Group keys, under the ids of the outputs that store them.
fn as_outputs(grouped: &Grouped<'_>, keys: Rel, draft: &Draft) -> Rel {
    let all = grouped.aggregate.group.iter();
    let computed = all.filter_map(|key| Some((grouped.output_of(key)?, draft.expr(key))));
    keys.project(ColumnSet::new(), computed.collect())
}

/// The count that says whether `call` has any rows to see: that of its argument.
pub(super) fn count_behind(call: &AggregateCall) -> AggregateCall {
    let mut count = Count.function().call(call.arguments.clone());
    count.filter.clone_from(&call.filter);
    count
}

/// One spelling for the counts and sums that have the same value, though perhaps not the same type.
pub(super) fn canonical(call: &AggregateCall, input: &Rel) -> AggregateCall {
    let mut call = call.clone();
    let (builtin, distinct) = (call.builtin(), call.distinct);
    if let (Some(function @ (Count | Sum)), [argument], false) =
        (builtin, &mut call.arguments[..], distinct)
    {
        // An average in floats is split into a sum of floats, but that of integers is exact.
        if let ExprKind::Cast(whole) = argument.kind()
            && whole.data_type().is_integer()
            && *argument.data_type() == DataType::Float64
        {
            *argument = whole.clone();
        }
        *argument = without_exact_casts(argument).clone();
        call.data_type = function.of(argument.clone()).data_type;
        if function == Count && argument.is_never_null(input.facts().not_null()) {
            call.arguments.clear();
        }
    }
    call
}

/// A call over the inserted or the deleted rows of a group, merged with its stored value.
struct Part {
    /// It holds in turn the result over the change, the stored value, and the two merged.
    column: ColumnId,
    call: AggregateCall,
    stored: Expr,
    merged: (ColumnId, AggregateCall),
}

struct Merger<'a> {
    definition: &'a Definition<'a>,
    grouped: &'a Grouped<'a>,
    draft: &'a mut Draft,
    only_inserts: bool,
    parts: Vec<Part>,
    /// A group is lost if one of these is true of its merged parts.
    lost: Vec<Expr>,
}

impl Merger<'_> {
    /// The touched keys, and their groups as they are now.
    fn merge(mut self, change: Delta, values: Vec<(ColumnId, Expr)>) -> (Rel, Rel) {
        let (grouped, exists) = (self.grouped, self.exists(&values));
        let keys = &grouped.aggregate.group;
        if !self.definition.identity.holds_of(keys, &self.draft.columns) {
            self.lose_on_any_delete();
        }
        let Self { definition, draft, parts, lost, .. } = self;
        // A sum that is no wider than its terms could overflow on one that was deleted again.
        let may_overflow = parts.iter().any(|part| part.call.sums_without_widening())
            && draft.can_net()
            && definition.check_cancelling(grouped.input).is_ok();
        let change =
            if grouped.can_fail() || may_overflow { change.guarded(draft) } else { change };
        let calls = parts.iter().map(|part| (part.column, part.call.clone())).collect();
        let summary = draft.share(change.rows.aggregate(Aggregate::new(keys.clone(), calls)));
        let touched = summary.clone().project(keys.clone(), Vec::new());

        let stored = draft.stored(definition, definition.root.columns());
        let stored =
            draft.stored_among(definition, stored, &as_outputs(grouped, touched.clone(), draft));
        let stored_keys =
            keys.iter().filter_map(|key| Some((key, draft.expr(grouped.output_of(key)?))));
        let stored_parts =
            stored_keys.chain(parts.iter().map(|part| (part.column, part.stored.clone())));
        let both = union([summary, stored.project(ColumnSet::new(), stored_parts.collect())]);
        let typed = parts
            .iter()
            .map(|part| (part.column, draft.expr(part.merged.0).cast(part.call.data_type.clone())));
        let merges = parts.iter().map(|part| part.merged.clone()).collect();
        let merged = both.aggregate(Aggregate::new(keys.clone(), merges));
        let merged = merged.project(keys.clone(), typed.collect());
        if lost.is_empty() {
            return (touched, merged.filter(exists).project(keys.clone(), values));
        }
        let (merged, is_lost) = (draft.share(merged), Expr::any(lost).is_true());
        let lost = merged.clone().filter(vec![is_lost.clone()]).project(keys.clone(), Vec::new());
        let kept = merged.filter([exists, vec![!is_lost]].concat()).project(keys.clone(), values);
        (touched, union([kept, recomputed(grouped, &lost, draft)]))
    }

    /// The present value of a call, in a group that is not lost.
    fn value(&mut self, wanted: &AggregateCall) -> Option<Expr> {
        if wanted.builtin() == Some(Avg) {
            return split(wanted, &mut |part| self.value(&part));
        }
        let (call, stored) = self.stored(wanted)?;
        let is_exact = self.definition.identity.is_exact_sum(&call);
        (call.rolls_up() && (is_exact || call.builtin() != Some(Sum))).then_some(())?;
        let kept = self.part(&call, 1, stored.clone())?;
        let value = match call.builtin() {
            _ if self.only_inserts => kept,
            Some(Count) => kept - self.deleted(&call)?,
            Some(Sum) => self.sum(&call, kept, stored)?,
            Some(extreme @ (Min | Max)) => self.extreme(&call, extreme, kept)?,
            _ => {
                self.lose_on_any_delete();
                kept
            }
        };
        Some(value.cast(wanted.data_type.clone()))
    }

    fn sum(&mut self, call: &AggregateCall, kept: Expr, stored: Expr) -> Option<Expr> {
        let (deleted, data_type) = (self.deleted(call)?, &call.data_type);
        let at_least = Expr::case(vec![(stored.is_null(), big(0))], big(1));
        let (terms, is_exact) = self.count(&count_behind(call), at_least)?;
        let has_terms = is_positive(terms);
        if !is_exact {
            self.lost.push(Expr::all([!has_terms.clone(), deleted.clone().is_not_null()]));
        }
        let rest = kept - deleted.or_if_null(Expr::literal(0).cast(data_type.clone()));
        Some(Expr::case(
            vec![(has_terms, rest.cast(data_type.clone()))],
            Expr::null(data_type.clone()),
        ))
    }

    fn extreme(
        &mut self,
        call: &AggregateCall,
        extreme: BuiltinAggregate,
        kept: Expr,
    ) -> Option<Expr> {
        let reaches = if extreme == Min { CompareOp::LtEq } else { CompareOp::GtEq };
        let deleted = self.deleted(call)?;
        self.lost.push(deleted.compare(reaches, kept.clone()));
        Some(kept)
    }

    /// The conjuncts that hold of a group that still has rows, and is not lost.
    fn exists(&mut self, values: &[(ColumnId, Expr)]) -> Vec<Expr> {
        if self.only_inserts || self.grouped.aggregate.is_scalar() {
            return Vec::new();
        }
        let Some((rows, is_exact)) = self.count(&AggregateCall::count_rows(), big(1)) else {
            return Vec::new();
        };
        if is_exact {
            return vec![is_positive(rows)];
        }
        let calls = self.grouped.aggregate.calls.iter().zip(values);
        let extremes = calls.filter(|((_, call), _)| matches!(call.builtin(), Some(Min | Max)));
        let witnesses = extremes.map(|(_, (_, value))| value.clone().is_not_null());
        self.lost.push(!Expr::any(witnesses.chain([is_positive(rows)])));
        Vec::new()
    }

    fn lose_on_any_delete(&mut self) {
        if !self.only_inserts {
            let deleted = self.deleted(&AggregateCall::count_rows());
            self.lost.extend(deleted.map(is_positive));
        }
    }

    /// The present value of a count, and true. If it is not stored, but was `at_least` so much, a
    /// lower bound and false.
    fn count(&mut self, call: &AggregateCall, at_least: Expr) -> Option<(Expr, bool)> {
        let (stored, call) = (self.stored(call), canonical(call, self.grouped.input));
        let is_exact = stored.is_some();
        let kept = self.part(&call, 1, stored.map_or(at_least, |(_, value)| value))?;
        Some((kept - self.deleted(&call)?, is_exact))
    }

    /// The view's own call with the value of `wanted`, and the output that stores it.
    fn stored(&self, wanted: &AggregateCall) -> Option<(AggregateCall, Expr)> {
        let Grouped { aggregate, input, .. } = self.grouped;
        let key = canonical(wanted, input);
        let mut same = aggregate.calls.iter().filter(|(_, call)| canonical(call, input) == key);
        same.find_map(|(id, call)| {
            Some((call.clone(), self.draft.expr(self.grouped.output_of(*id)?)))
        })
    }

    fn deleted(&mut self, call: &AggregateCall) -> Option<Expr> {
        self.part(call, -1, Expr::null(call.data_type.clone()))
    }

    /// `call` over the rows of the change that have this weight, merged with `stored`.
    fn part(&mut self, call: &AggregateCall, weight: i32, stored: Expr) -> Option<Expr> {
        let mut call = call.clone();
        if !self.only_inserts {
            let has_weight = self.draft.expr(self.draft.weight).equals(Expr::literal(weight));
            call.filter = Some(Expr::all([has_weight].into_iter().chain(call.filter.take())));
        }
        if let Some(part) = self.parts.iter().find(|it| it.call == call && it.stored == stored) {
            return Some(self.draft.expr(part.column));
        }
        let (name, columns) =
            (if weight > 0 { "kept" } else { "deleted" }, &mut self.draft.columns);
        let column = columns.add(name, call.data_type.clone());
        let merging = call.merging(columns.expr(column))?;
        let merged = (columns.add(name, merging.data_type.clone()), merging);
        self.parts.push(Part { column, call, stored, merged });
        Some(columns.expr(column))
    }
}

fn big(number: i64) -> Expr {
    Expr::new(ExprKind::Literal(number.into()), DataType::Int64)
}
