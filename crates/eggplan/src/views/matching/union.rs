//! Takes the rows that a view lacks from the base tables.
//!
//! ```text
//! before: Filter[q](tables)
//! after:  UnionAll(Filter[q](view), Filter[q AND v IS NOT TRUE](tables))
//! ```
//!
//! Valid because the view's condition `v` is true of a row or it is not; `NOT v` would lose the
//! rows where it is NULL. A group may have rows on both sides, so grouping is done above the union.

use super::rollup::split;
use super::{BaseTables, Matcher, Pairing};
use crate::ir::{
    AggregateCall, BuiltinAggregate, ColumnId, ColumnSet, Columns, Expr, ExprKind, Op, Rel,
    SetKind, SetOp, with_stack,
};
use crate::prove::Premises;
use crate::views::block::{Block, Grouping, Source, definition, inline};
use crate::views::pattern::premises;
use crate::views::refusal::{Refusal, Step};
use crate::views::view::{Variant, View};

/// A plan for the paired query, which does not imply the view's conjuncts in `missing`.
pub(super) fn complete(
    pairing: &Pairing<'_>,
    missing: &[Expr],
    (view, variant): (&View, &Variant),
    columns: &mut Columns,
) -> Step<Rel> {
    let refusal = || Refusal::Rows(missing.to_vec());
    let (query, held) = with_condition(pairing, missing).ok_or_else(refusal)?;
    let known = premises(&query.conjuncts, &query.sources);
    if held.can_fail() || known.refutes(&held) {
        return Err(refusal());
    }
    let grouped = pairing.view.block.grouping.is_some();
    let (part, mut whole) = match grouped {
        true => split_groups(query, columns).ok_or_else(refusal)?,
        false => split_rows(query, columns),
    };
    let restricted = |conjuncts: &[Expr]| {
        let mut part = part.clone();
        part.conjuncts.extend_from_slice(conjuncts);
        part
    };
    // The caller tries the other pairings. Trying them again here would square their number.
    let (inside, matcher) = (restricted(held.conjuncts()), Matcher::new(view));
    let inside =
        matcher.pair_with(&inside, pairing.view, &pairing.partners, columns, &mut |it, columns| {
            matcher.answer(it, variant, BaseTables::ForColumns, columns)
        });
    let branches =
        [inside.map_err(|_| refusal())?, restricted(&[not_true(&held, &known)]).to_rel()];

    // Each branch gets ids of its own, since the union takes over the part's.
    let ids: Vec<ColumnId> = part.outputs.iter().map(|(id, _)| *id).collect();
    let (inputs, read): (Vec<_>, Vec<_>) = Iterator::unzip(branches.iter().map(|branch| {
        let (copy, renaming) = branch.duplicate(columns);
        (copy, ids.iter().map(|id| renaming.column(*id)).collect::<Vec<_>>())
    }));
    let fresh: Vec<ColumnId> = ids.iter().map(|id| columns.add_like(*id)).collect();
    let named = ids.iter().zip(&fresh).map(|(id, new)| (*id, columns.expr(*new))).collect();
    let union = Rel::new(Op::SetOp(SetOp::new(SetKind::Union, true, fresh, read)), inputs);
    whole.sources = vec![Source::factor(union.project(ColumnSet::new(), named))];
    Ok(whole.to_rel())
}

/// The query reading the columns of the view's conjuncts too, and their `AND` in the query's ids.
fn with_condition(pairing: &Pairing<'_>, conjuncts: &[Expr]) -> Option<(Block, Expr)> {
    let (view, mut query) = (pairing.view, pairing.query.clone());
    let mut counterpart = |column: ColumnId| {
        view.block.sources.iter().zip(&pairing.partners).find_map(|(own, partner)| {
            let (position, source) =
                (own.table()?.position(column)?, query.sources.get_mut((*partner)?)?);
            let theirs = source.table()?;
            let (expr, read) = (theirs.expr(position)?, theirs.columns.clone());
            source.rel = Rel::scan(theirs.reading(&read | expr.columns()));
            Some(expr)
        })
    };
    let mut renamed = Vec::new();
    for column in Expr::all(conjuncts.iter().cloned()).columns().iter() {
        // The query may lack the column's table, and have one that the view joins it to.
        let equal = view.premises.classes().equal_to(column);
        renamed
            .push((column, [column].into_iter().chain(equal.iter()).find_map(&mut counterpart)?));
    }
    // The normalizer repeats a conjunct across a join, and once is enough to split the rows by.
    let (mut known, mut needed) = (Premises::new(&query.conjuncts), Vec::new());
    for conjunct in conjuncts {
        let conjunct = conjunct.replace(&mut |part| {
            Some(definition(part.as_column()?, &renamed)?.clone().cast(part.data_type().clone()))
        });
        if !known.implies(&conjunct) {
            known.assume(&conjunct);
            needed.push(conjunct);
        }
    }
    Some((query, Expr::all(needed)))
}

/// `condition IS NOT TRUE`, spelled so that an index can serve it.
fn not_true(condition: &Expr, known: &Premises) -> Expr {
    let negated = |parts: &[Expr]| -> Vec<Expr> {
        with_stack(|| parts.iter().map(|part| not_true(part, known)).collect())
    };
    match condition.kind() {
        ExprKind::And(parts) => Expr::any(negated(parts)),
        ExprKind::Or(parts) => Expr::all(negated(parts)),
        _ if known.implies(&Expr::any([condition.clone(), !condition.clone()])) => {
            !condition.clone()
        }
        ExprKind::Compare(op, value, bound)
            if op.is_strict() && bound.is_never_null(&ColumnSet::new()) =>
        {
            Expr::any([!condition.clone(), value.clone().is_null()])
        }
        _ => !condition.clone().is_true(),
    }
}

/// The part of `query` that each branch computes, and the rest, for a view without grouping.
///
/// The part gives whole expressions, since a view may store those and not their columns.
fn split_rows(query: Block, columns: &mut Columns) -> (Block, Block) {
    let Block { sources, conjuncts, mut grouping, mut outputs } = query;
    let mut local = ColumnSet::new();
    sources.iter().for_each(|source| local |= &source.columns());
    let mut passed: Vec<(ColumnId, Expr)> = Vec::new();
    let mut pass = |expr: &Expr| {
        // A call's FILTER may guard its arguments, so what can fail stays above the union.
        expr.replace(&mut |part| match part.columns().intersects(&local) {
            false => Some(part.clone()),
            true if part.can_fail() => None,
            true => {
                let earlier = passed.iter().find(|(_, other)| other == part).map(|(id, _)| *id);
                let id = earlier.unwrap_or_else(|| {
                    let id = match part.as_column() {
                        Some(column) => columns.add_like(column),
                        None => columns.add("value", part.data_type().clone()),
                    };
                    passed.push((id, part.clone()));
                    id
                });
                Some(columns.expr(id))
            }
        })
    };
    match &mut grouping {
        None => outputs.iter_mut().for_each(|(_, output)| *output = pass(output)),
        Some(Grouping { keys, calls, .. }) => {
            keys.iter_mut().for_each(|(_, key)| *key = pass(key));
            let evaluated =
                calls.iter_mut().filter(|it| it.1.builtin() != Some(BuiltinAggregate::Grouping));
            evaluated.for_each(|(_, call)| *call = call.map_exprs(&mut pass));
        }
    }
    let part = Block { sources, conjuncts, grouping: None, outputs: passed };
    (part, Block { grouping, outputs, ..Block::default() })
}

/// The part of `query` that each branch computes, and the rest, for a grouped view.
fn split_groups(query: Block, columns: &mut Columns) -> Option<(Block, Block)> {
    let Block { sources, conjuncts, grouping, outputs } = query;
    let grouping = grouping?;
    let (mut partials, mut merges, mut values) = (Vec::new(), Vec::new(), Vec::new());
    for (id, call) in &grouping.calls {
        let mut merge = |part: AggregateCall| {
            let name = columns.get(*id).name.clone();
            let partial = columns.add(name.clone(), part.data_type.clone());
            let merging = part.merging(columns.expr(partial))?;
            let merged = columns.add(name, merging.data_type.clone());
            let mut value = columns.expr(merged).cast(part.data_type.clone());
            if part.builtin() == Some(BuiltinAggregate::Count) && !grouping.sets.is_empty() {
                value = value.or_if_null(Expr::literal(0).cast(part.data_type.clone()));
            }
            partials.push((partial, part));
            merges.push((merged, merging));
            Some(value)
        };
        match call.builtin() {
            Some(BuiltinAggregate::Grouping) => merges.push((*id, call.clone())),
            // A variance is left out: squares that the query never asked for could overflow.
            Some(BuiltinAggregate::Avg) => values.push((*id, split(call, &mut merge)?)),
            _ => values.push((*id, merge(call.clone())?)),
        }
    }
    let passed = grouping.keys.iter().map(|(id, _)| *id).chain(partials.iter().map(|(id, _)| *id));
    let passed: Vec<_> = passed.map(|id| (id, columns.expr(id))).collect();
    let whole = Block {
        outputs: outputs.iter().map(|(id, output)| (*id, inline(output, &values))).collect(),
        grouping: Some(Grouping {
            keys: passed[..grouping.keys.len()].to_vec(),
            sets: grouping.sets,
            calls: merges,
            having: grouping.having.iter().map(|conjunct| inline(conjunct, &values)).collect(),
        }),
        ..Block::default()
    };
    let grouping =
        Grouping { keys: grouping.keys, sets: Vec::new(), calls: partials, having: Vec::new() };
    Some((Block { sources, conjuncts, grouping: Some(grouping), outputs: passed }, whole))
}
