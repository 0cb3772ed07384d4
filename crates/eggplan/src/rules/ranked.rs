//! A filter that keeps the first rows of each partition of a window, such as `row_number() … <= 3`.

use crate::RuleContext;
use crate::ir::{
    Aggregate, ColumnId, ColumnSet, CompareOp, Expr, ExprKind, FrameBound, FrameUnit, JoinKind,
    Limit, Op, Rel, SortKey, Value, Window, WindowCall, WindowFunction,
};
use crate::rewriting::is_repeatable;

/// `Filter[rank <= count](Window(input))`, where no call sees a row that comes after its own.
pub(super) struct Ranked<'a> {
    filter: &'a Rel,
    pub window: &'a Window,
    pub input: &'a Rel,
    /// The partition's columns, but for those that have only one value.
    pub groups: ColumnSet,
    rank: &'a WindowFunction,
    count: Expr,
}

impl<'a> Ranked<'a> {
    pub(super) fn of(filter: &'a Rel) -> Option<Self> {
        let (Op::Filter(conjuncts), [below]) = filter.parts() else { return None };
        let (Op::Window(window), [input]) = below.parts() else { return None };
        if filter.is_volatile() || !window.calls.iter().all(|(_, call)| only_looks_back(call)) {
            return None;
        }
        let ranks = window.calls.iter().filter(|(_, call)| is_rank(call));
        let (rank, count) = { ranks }.find_map(|(column, call)| {
            Some((&call.function, conjuncts.iter().find_map(|it| greatest(*column, it))?))
        })?;
        let groups = &window.partition - input.facts().constant();
        Some(Self { filter, window, input, groups, rank, count })
    }

    /// The filter and the window over `rows`, which stand for the input.
    pub(super) fn over(&self, rows: Rel) -> Rel {
        self.filter.map_inputs(|window| window.with_inputs([rows.clone()]))
    }

    /// Those of `rows`, one partition in this `order`, whose rank is within the count.
    pub(super) fn first_of(
        &self,
        rows: Rel,
        order: Vec<SortKey>,
        context: &mut RuleContext<'_, '_>,
    ) -> Option<Rel> {
        let first = |order| Limit::new(order, Some(self.count.clone()), None);
        let sorted_by: ColumnSet = self.window.order.iter().map(|key| key.column).collect();
        let facts = self.input.facts();
        if *self.rank == WindowFunction::RowNumber || facts.is_key(&(&sorted_by | &self.groups)) {
            return Some(rows.limit(first(order)));
        }
        // Peers rank alike, so it takes every row that has the keys of one of the first.
        let can_join = |key| {
            let data_type = context.columns().get(key).data_type;
            facts.not_null().contains(key) && (!data_type.is_other() || data_type.is_zoned())
        };
        if sorted_by.is_empty() || !sorted_by.iter().all(can_join) || !can_copy(self.input, context)
        {
            return None;
        }
        let columns = context.columns();
        let (mut keys, renaming) = rows.duplicate(columns);
        let equal = |key: &SortKey| {
            columns.expr(key.column).equals(columns.expr(renaming.column(key.column)))
        };
        let on = order.iter().map(equal).collect();
        let order = order.iter().map(|key| SortKey { column: renaming.column(key.column), ..*key });
        let order: Vec<_> = order.collect();
        if *self.rank == WindowFunction::DenseRank {
            keys = keys
                .aggregate(Aggregate::new(order.iter().map(|key| key.column).collect(), vec![]));
        }
        Some(rows.join(JoinKind::Semi, keys.limit(first(order)), on))
    }
}

pub(super) fn can_copy(rel: &Rel, context: &RuleContext<'_, '_>) -> bool {
    is_repeatable(rel) && !rel.can_fail() && !context.normalizer().reads_recursion(rel)
}

fn is_rank(call: &WindowCall) -> bool {
    use WindowFunction::*;
    matches!(call.function, RowNumber | Rank | DenseRank)
}

fn only_looks_back(call: &WindowCall) -> bool {
    use WindowFunction::*;
    match call.function {
        Lag => call.arguments.get(1).is_none_or(|offset| whole(offset).is_some_and(|it| it >= 0)),
        Aggregate(_) | FirstValue | LastValue | NthValue => {
            call.frame.unit == FrameUnit::Rows
                && matches!(call.frame.end, FrameBound::CurrentRow | FrameBound::Preceding(_))
        }
        _ => is_rank(call),
    }
}

/// A count, neither negative nor NULL, that `rank` is within wherever the conjunct is true.
fn greatest(rank: ColumnId, conjunct: &Expr) -> Option<Expr> {
    let (bound, is_excluded) = match conjunct.kind() {
        ExprKind::Compare(
            op @ (CompareOp::Lt | CompareOp::LtEq | CompareOp::Eq),
            column,
            bound,
        ) if column.as_column() == Some(rank) => (bound, *op == CompareOp::Lt),
        ExprKind::InList(column, items) if column.as_column() == Some(rank) => {
            let ranks = items.iter().map(whole).collect::<Option<Vec<_>>>()?;
            return Some(Expr::literal(ranks.into_iter().fold(0, i64::max)));
        }
        _ => return None,
    };
    if let Some(bound) = whole(bound) {
        return Some(Expr::literal(bound.saturating_sub(is_excluded.into()).max(0)));
    }
    (bound.columns().is_empty() && bound.data_type().is_integer() && !bound.can_fail()).then(|| {
        let zero = Expr::new(ExprKind::Literal(0.into()), bound.data_type().clone());
        Expr::case(vec![(bound.clone().compare(CompareOp::Gt, zero.clone()), bound.clone())], zero)
    })
}

fn whole(expr: &Expr) -> Option<i64> {
    match expr.as_literal()? {
        Value::Integer(number) => Some(*number),
        _ => None,
    }
}
