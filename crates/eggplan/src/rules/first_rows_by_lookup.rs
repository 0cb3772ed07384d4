//! Finds the first rows of each group in an index, and numbers only those.
//!
//! ```text
//! before: Filter[nth <= 3](Window[nth = row_number(), by g, x](input))
//! after:  the same over Apply(the distinct g', Limit[3, x](Filter[g = g'](input)))
//! ```
//!
//! Valid because a row's number depends only on the rows before it in its group. No equality finds
//! the group of NULL, so that has a limit of its own. If the result is joined on `g`, the groups
//! can come from the join's other input: no others find a match. Invalid if a copy of the input
//! could give other rows.

use super::projected::Projected;
use super::ranked::{Ranked, can_copy};
use crate::ir::{
    Aggregate, ColumnId, ColumnSet, Columns, Expr, Facts, JoinKind, Op, Rel, SetKind, SetOp,
    SortKey,
};
use crate::{Method, Rule, RuleContext, Trigger};

const NAME: &str = "first-rows-by-lookup";

pub(super) fn rule() -> Rule {
    Rule::new(NAME, [Trigger::Filter, Trigger::Join], rewrite).looking_into([])
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) {
    let sides = match rel.op() {
        Op::Filter(_) => {
            if let Some(alternative) = for_all_groups(rel, context) {
                context.offer(alternative);
            }
            return;
        }
        Op::Join(join) if join.kind == JoinKind::Inner => 0..2,
        Op::Join(join) if join.kind != JoinKind::Full => 1..2,
        _ => return,
    };
    for side in sides {
        if let Some(alternative) = for_joined_groups(rel, side, context) {
            context.offer(alternative);
        }
    }
}

fn for_all_groups(rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
    let ranked = Ranked::of(rel).filter(|it| can_look_up(it, context))?;
    let has_null = !ranked.groups.is_subset(ranked.input.facts().not_null());
    if has_null && ranked.groups.len() > 1 {
        return None;
    }
    let pairs: Vec<_> = ranked.groups.iter().map(|group| (group, group)).collect();
    Some(ranked.over(first_rows(&ranked, ranked.input, &pairs, has_null, context)?))
}

/// The join with lookups in its input at position `side`.
fn for_joined_groups(rel: &Rel, side: usize, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
    let (Op::Join(join), inputs @ [_, _]) = rel.parts() else { return None };
    let (own, other) = (&inputs[side], &inputs[1 - side]);
    let projected = Projected::of(own);
    let ranked = Ranked::of(projected.source).filter(|it| can_look_up(it, context))?;
    if !can_copy(other, context) || context.came_from(super::JOIN_ORDER) {
        return None;
    }
    let pair = |group: ColumnId| {
        join.on
            .iter()
            .filter_map(Expr::as_column_equality)
            .flat_map(|(a, b)| [(a, b), (b, a)])
            .find_map(|(a, b)| {
                let (a, value) = (context.columns().expr(a), context.columns().expr(b));
                let fits = projected.expand(&a).as_column() == Some(group)
                    && other.columns().contains(b)
                    && Facts::compare_alike(a.data_type(), value.data_type());
                fits.then_some((group, b))
            })
    };
    let pairs: Vec<_> = ranked.groups.iter().map(pair).collect::<Option<_>>()?;
    let first = ranked.over(first_rows(&ranked, other, &pairs, false, context)?);
    let mut inputs = inputs.to_vec();
    inputs[side] = projected.restore(first, own.columns());
    Some(rel.with_inputs(inputs))
}

/// Whether some index has a column of the groups, and the rule is valid.
fn can_look_up(ranked: &Ranked<'_>, context: &mut RuleContext<'_, '_>) -> bool {
    let (engine, facts) = (context.engine(), ranked.input.facts());
    // SQLite's own types compare by affinity, which a value loses on its way into the lookup.
    let has_equality = |group| {
        let data_type = context.columns().get(group).data_type;
        !data_type.is_other() || (!data_type.is_opaque() && engine.has(Method::LateralJoin))
    };
    if !engine.has(Method::IndexLookupJoin) || !ranked.groups.iter().all(has_equality) {
        return false;
    }
    let columns = &*context.columns();
    ranked
        .groups
        .iter()
        .any(|group| facts.equal_to(group).iter().chain([group]).any(|it| is_indexed(it, columns)))
        && !context.came_from(NAME)
        && !context.came_from("decorrelate")
        && can_copy(ranked.input, context)
}

fn is_indexed(column: ColumnId, columns: &Columns) -> bool {
    columns.get(column).origin.is_some_and(|origin| {
        let mut keys = origin.table.indexes.iter().flat_map(|index| &index.keys);
        keys.any(|key| key.expr.as_column().is_some_and(|it| it.index() == origin.position))
    })
}

/// The first rows of each group that `source` names, and `with_null` of the group of NULL. Each
/// pair is a column of the groups and the one of `source` that has its values.
fn first_rows(
    ranked: &Ranked<'_>,
    source: &Rel,
    pairs: &[(ColumnId, ColumnId)],
    with_null: bool,
    context: &mut RuleContext<'_, '_>,
) -> Option<Rel> {
    let (input, is_lateral) = (ranked.input, context.engine().has(Method::LateralJoin));
    // A number survives being packed into a value, and the rest of the row is then found by it.
    let wanted = if is_lateral { input.columns().clone() } else { integer_key(input, context)? };
    let (source, values) = source.duplicate(context.columns());
    let distinct = Aggregate::new(pairs.iter().map(|it| values.column(it.1)).collect(), Vec::new());
    let mut first_where = |test: &dyn Fn(Expr, Expr) -> Expr| {
        let columns = context.columns();
        let (rows, copy) = input.duplicate(columns);
        let tests = pairs
            .iter()
            .map(|it| test(columns.expr(copy.column(it.0)), columns.expr(values.column(it.1))));
        let rows = rows.filter(tests.collect());
        let order = ranked
            .window
            .order
            .iter()
            .map(|key| SortKey { column: copy.column(key.column), ..*key });
        let listed: Vec<_> = wanted.iter().map(|column| copy.column(column)).collect();
        Some((ranked.first_of(rows, order.collect(), context)?, listed))
    };
    let (each, mut listed) = first_where(&Expr::equals)?;
    let mut first = source.aggregate(distinct).apply(JoinKind::Inner, each, Vec::new());
    if with_null {
        let (nulls, theirs) = first_where(&|group, _| group.is_null())?;
        let both: Vec<_> = listed.iter().map(|&it| context.columns().add_like(it)).collect();
        let union = SetOp::new(SetKind::Union, true, both.clone(), vec![listed, theirs]);
        (first, listed) = (Rel::new(Op::SetOp(union), [first, nulls]), both);
    }
    let columns = context.columns();
    let found = wanted.iter().zip(listed).map(|(column, found)| (column, columns.expr(found)));
    if is_lateral {
        return Some(first.project(ColumnSet::new(), found.collect()));
    }
    let on = found.map(|(column, found)| columns.expr(column).equals(found)).collect();
    Some(first.join(JoinKind::Inner, input.clone(), on))
}

fn integer_key(rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<ColumnSet> {
    let (facts, columns) = (rel.facts(), &*context.columns());
    let fits = |key: &&ColumnSet| {
        !key.is_empty()
            && key.is_subset(&(facts.not_null() & rel.columns()))
            && key.iter().all(|it| columns.get(it).data_type.is_integer())
    };
    facts.keys().find(fits).cloned()
}
