//! Takes the first rows before the joins that cannot drop any.
//!
//! ```text
//! before: Limit[n OFFSET m, a.x](LeftJoin(a, b))
//! after:  Limit[n OFFSET m, a.x](LeftJoin(Limit[n + m, a.x](a), b))
//! ```
//!
//! Valid because each row of `a` gives at least one row with its own sort key, so the first n + m
//! results come from the first n + m rows of `a`. The limit above stays, as a row may give several.
//! The same holds for a subquery in the select list, and for an inner join along a foreign key to
//! a whole table, once the rows with a NULL key are gone. Invalid if the order reads `b`.

use super::projected::Projected;
use crate::ir::{
    ColumnId, ColumnSet, Columns, Expr, JoinKind, Limit, Op, Rel, SortKey, with_stack,
};
use crate::rewriting::InnerJoins;
use crate::{Rule, RuleContext, Trigger};

const NAME: &str = "limit-below-join";

pub(super) fn rule() -> Rule {
    Rule::on(NAME, Trigger::Limit, rewrite).looking_into([Trigger::Join, Trigger::Apply])
}

/// Whether `rel` may have more than `end` rows. A limit of its own rules that out.
pub(super) fn may_exceed(rel: &Rel, end: u64) -> bool {
    rel.facts().max_rows().is_none_or(|rows| rows > end)
}

fn rewrite(rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
    let (Op::Limit(limit), [input]) = rel.parts() else { return None };
    let projected = Projected::of(input);
    let is_join = matches!(projected.source.op(), Op::Join(_) | Op::Apply(_));
    if !is_join
        || rel.is_volatile()
        || context.came_from(NAME)
        || context.came_from(super::JOIN_ORDER)
    {
        return None;
    }
    let keys = limit.order.iter().map(|key| projected.expand(&context.columns().expr(key.column)));
    let keys: Vec<_> = keys.collect();
    let sorted_by = projected.sources(&limit.order.iter().map(|key| key.column).collect());
    let early = EarlyLimit { limit, end: limit.known_end()?, keys, sorted_by };
    let joined = early.below_joins(projected.source, context)?;
    Some(projected.restore(joined, input.columns()).limit(limit.clone()))
}

struct EarlyLimit<'a> {
    limit: &'a Limit,
    end: u64,
    /// The sort keys, over the columns of the joins.
    keys: Vec<Expr>,
    sorted_by: ColumnSet,
}

impl EarlyLimit<'_> {
    /// `rel` with the limit below its top join, or `None` if that join may drop rows.
    fn below_joins(&self, rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
        let (Op::Join(join) | Op::Apply(join), [left, right]) = rel.parts() else { return None };
        match join.kind {
            JoinKind::Left | JoinKind::Single | JoinKind::Mark { .. }
                if self.sorted_by.is_subset(left.columns()) =>
            {
                Some(rel.with_inputs([self.lowest(left, context)?, right.clone()]))
            }
            JoinKind::Inner => self.below_parents(InnerJoins::of(rel)?, context),
            _ => None,
        }
    }

    fn below_parents(
        &self,
        mut joins: InnerJoins,
        context: &mut RuleContext<'_, '_>,
    ) -> Option<Rel> {
        let mut parents = InnerJoins::default();
        let mut references = ColumnSet::new();
        while let Some((position, columns)) =
            joins.inputs.iter().enumerate().find_map(|(position, input)| {
                let columns = referring_columns(input, &joins, context.columns())?;
                // A parent's own reference may be NULL, and then its join drops rows.
                let may_be_null = &(&references & input.columns()) - input.facts().not_null();
                (!input.columns().intersects(&self.sorted_by) && may_be_null.is_empty())
                    .then_some((position, columns))
            })
        {
            references |= &columns;
            joins.defer(position, &mut parents);
        }
        let children = joins.build().filter(|_| !parents.inputs.is_empty())?;
        let nullable = &(&references & children.columns()) - children.facts().not_null();
        let present = nullable.iter().map(|column| context.columns().expr(column).is_not_null());
        let children = children.filter(present.collect());
        Some(parents.join_to(self.lowest(&children, context)?))
    }

    /// `rel` with the limit as far down as it goes.
    fn lowest(&self, rel: &Rel, context: &mut RuleContext<'_, '_>) -> Option<Rel> {
        if let Some(lower) = with_stack(|| self.below_joins(rel, context)) {
            return Some(lower);
        }
        may_exceed(rel, self.end).then_some(())?;
        let (mut order, mut computed) = (Vec::new(), Vec::new());
        for (key, expr) in self.limit.order.iter().zip(&self.keys) {
            let column = expr
                .as_column()
                .filter(|column| rel.columns().contains(*column))
                .unwrap_or_else(|| {
                    let column = context.columns().add_like(key.column);
                    computed.push((column, expr.clone()));
                    column
                });
            order.push(SortKey { column, ..*key });
        }
        Some(rel.clone().extend(computed).limit(Limit::first(self.end, order)))
    }
}

/// The foreign key's columns, if `parent` is a whole table and is joined by that key alone.
fn referring_columns(parent: &Rel, joins: &InnerJoins, columns: &Columns) -> Option<ColumnSet> {
    let Op::Scan(scan) = parent.op() else { return None };
    let pair = |conjunct: &Expr| {
        let (a, b) = conjunct.as_column_equality()?;
        [(a, b), (b, a)].into_iter().find_map(|(from, to)| Some((from, scan.position(to)?)))
    };
    let pairs: Vec<_> = joins.conjuncts_on(parent).map(pair).collect::<Option<_>>()?;
    let &(column, _) = pairs.first()?;
    let is_joined =
        joins.inputs.iter().any(|input| !input.ptr_eq(parent) && input.columns().contains(column));
    let child = columns.get(column).origin.filter(|_| is_joined)?;
    let id = |position: usize| ColumnId::new(column.index() - child.position + position);
    let is_followed = child.table.foreign_keys.iter().any(|key| {
        let declared =
            || key.columns.iter().map(|&from| id(from)).zip(key.parent_columns.iter().copied());
        key.parent == scan.table.name
            && declared().all(|pair| pairs.contains(&pair))
            && pairs.iter().all(|pair| declared().any(|other| other == *pair))
    });
    is_followed.then(|| pairs.iter().map(|(from, _)| *from).collect())
}
