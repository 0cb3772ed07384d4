//! Which orders are worth asking for.

use super::Search;
use super::access::Access;
use super::contest::Contest;
use super::goal::Order;
use crate::ir::{ColumnId, ColumnSet, Direction, JoinKind, Op, SortKey, with_stack};
use crate::memo::{ClassId, MemberId};

impl Search<'_, '_> {
    /// Whether any member could beat a sort on top of the class.
    pub(super) fn may_give_order(&mut self, contest: &Contest<'_>) -> bool {
        let Some(first) = contest.goal.order.first() else { return true };
        // Under a limit, it can pay to sort a small input early and then stop.
        contest.goal.rows.is_some()
            || !self.is_local()
            || !self.preference.is_by_cost()
            || self.leading(contest.class).contains(first.column)
    }

    /// The columns that may lead an order which some plan of `class` has without a further sort.
    pub(super) fn leading(&mut self, class: ClassId) -> &ColumnSet {
        if self.classes[class.index()].leading.is_none() {
            let (mut leading, mut seen_join) = (ColumnSet::new(), false);
            for &member in self.memo.members(class) {
                // Every join order has the same leaves.
                let is_join = matches!(self.memo.rel(member).op(), Op::Join(_));
                if !(is_join && seen_join) {
                    leading |= &with_stack(|| self.leading_in(member));
                }
                seen_join |= is_join;
            }
            self.classes[class.index()].leading = Some(&leading & self.memo.first(class).columns());
        }
        self.classes[class.index()].leading.get_or_insert_default()
    }

    fn leading_in(&mut self, member: MemberId) -> ColumnSet {
        let (memo, mut leading) = (self.memo, ColumnSet::new());
        let rel = memo.rel(member);
        let columns = |order: &[SortKey]| order.iter().map(|key| key.column).collect::<ColumnSet>();
        match rel.op() {
            Op::Aggregate(aggregate) => return aggregate.group.clone(),
            Op::Limit(limit) => return columns(&limit.order),
            Op::Window(window) => return &window.partition | &columns(&window.order),
            Op::SetOp(_) | Op::Recursive(_) => return leading,
            _ => {}
        }
        if let Some(access) = Access::of(rel) {
            leading = access.leading();
        }
        for input in memo.inputs(member) {
            leading |= self.leading(input);
        }
        match rel.op() {
            Op::Project(project) => {
                let is_alias = |expr: &crate::ir::Expr| expr.as_column().is_some();
                let aliases = project.computed.iter().filter(|(_, expr)| is_alias(expr));
                let led = aliases.filter(|(_, expr)| expr.columns().is_subset(&leading));
                &leading | &led.map(|(id, _)| *id).collect()
            }
            Op::Join(join) if join.kind == JoinKind::Inner => {
                for (a, b) in join.on.iter().filter_map(|on| on.as_column_equality()) {
                    if leading.contains(a) || leading.contains(b) {
                        leading.extend([a, b]);
                    }
                }
                leading
            }
            _ => leading,
        }
    }

    /// An order of `columns` that starts as much like `wanted` as it can, and goes on like an index.
    pub(super) fn arrange(&self, columns: &ColumnSet, wanted: &[SortKey]) -> Order {
        let within = |key: &SortKey| columns.contains(key.column);
        let start = wanted.iter().copied().take_while(within);
        let mut rest = columns.clone();
        let keys = start.chain(self.stored_order(columns)).chain(columns.iter().map(SortKey::asc));
        keys.filter(|key| rest.remove(key.column)).collect()
    }

    /// The longest run of `columns` in an index, or in the own order, of the first one's table.
    fn stored_order(&self, columns: &ColumnSet) -> Order {
        let origin =
            columns.first().and_then(|id| Some((id, self.session.columns.get(id).origin?)));
        let Some((id, origin)) = origin else { return Order::new() };
        let run = |keys: &mut dyn Iterator<Item = (ColumnId, Direction)>| -> Order {
            let keys = keys.map(|(position, direction)| {
                let column = ColumnId::new(id.index() - origin.position + position.index());
                SortKey { column, direction }
            });
            // The keys before the run may be fixed by a filter.
            let within = |key: &SortKey| columns.contains(key.column);
            keys.skip_while(|key| !within(key)).take_while(within).collect()
        };
        let own = run(&mut origin.table.order.iter().map(|key| (key.column, key.direction)));
        origin.table.indexes.iter().fold(own, |longest, index| {
            let keys = index.keys.iter();
            let next = run(&mut keys.map_while(|key| Some((key.expr.as_column()?, key.direction))));
            if next.len() > longest.len() { next } else { longest }
        })
    }
}
