//! Which orders are worth asking for.

use super::{GroupId, Search};
use smallvec::{SmallVec, smallvec};

use super::access::Access;
use super::goal::Order;
use super::task::Task;
use crate::ir::{ColumnId, ColumnSet, Direction, JoinKind, Op, SortKey, with_stack};
use crate::memo::{ClassId, MemberId};

impl Search<'_> {
    /// Whether any member could beat a sort on top of the group.
    pub(super) fn may_give_order(&mut self, task: &Task<'_>) -> bool {
        let Some(first) = task.goal.order.first() else { return true };
        // Under a limit, it can pay to sort a small input early and then stop.
        task.goal.rows.is_some()
            || !self.is_local()
            || self.random.is_some()
            || self.leads(task.group, first.column)
    }

    /// Whether `column` may lead an order which some plan of `group` has without a further sort.
    pub(super) fn leads(&mut self, group: GroupId, column: ColumnId) -> bool {
        match group {
            GroupId::Class(class) => self.leading(class).contains(column),
            GroupId::Subset(subset) => {
                let equal = self.kept.regions.equal_to(subset, column);
                equal.into_iter().any(|(leaf, column)| self.leading(leaf).contains(column))
            }
        }
    }

    /// The columns that may lead an order which some plan of `class` has without a further sort.
    pub(super) fn leading(&mut self, class: ClassId) -> &ColumnSet {
        if self.kept.classes[class.index()].leading.is_none() {
            let mut leading = ColumnSet::new();
            for &member in self.memo.members(class) {
                leading |= &with_stack(|| self.leading_in(member));
            }
            self.kept.classes[class.index()].leading =
                Some(&leading & self.memo.first(class).columns());
        }
        self.kept.classes[class.index()].leading.get_or_insert_default()
    }

    fn leading_in(&mut self, member: MemberId) -> ColumnSet {
        let (memo, mut leading) = (self.memo, ColumnSet::new());
        let rel = memo.rel(member);
        let columns = |order: &[SortKey]| order.iter().map(|key| key.column).collect::<ColumnSet>();
        match rel.op() {
            Op::Aggregate(aggregate) => return aggregate.group.clone(),
            Op::Limit(limit) => return columns(&limit.order),
            Op::Window(window) => return &window.partition | &columns(&window.order),
            Op::Lock(lock) => return columns(&lock.limit.order),
            Op::FunctionScan(scan) => return scan.ordinality.into_iter().collect(),
            Op::SetOp(_) | Op::Recursive(_) | Op::Write(_) => return leading,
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
                let equal = leading.iter().map(|column| rel.facts().equal_to(column));
                equal.fold(leading.clone(), |all, equal| &all | &equal)
            }
            _ => leading,
        }
    }

    /// The orders in which to ask `input` for rows that are grouped by `columns`: one like `wanted`,
    /// or else one from each column that may lead.
    pub(super) fn arrangements(
        &mut self,
        columns: &ColumnSet,
        wanted: &[SortKey],
        input: impl Into<GroupId>,
    ) -> SmallVec<[Order; 1]> {
        let (input, is_open) = (input.into(), wanted.is_empty() && columns.len() > 1);
        let leading: ColumnSet =
            columns.iter().filter(|&it| is_open && self.leads(input, it)).collect();
        if leading.is_empty() {
            return smallvec![self.arrange(columns, wanted)];
        }
        let from = |first| {
            let stored = self.stored_order(Some(first), columns);
            let key = stored.first().filter(|key| key.column == first);
            self.arrange(columns, &[key.copied().unwrap_or(SortKey::asc(first))])
        };
        leading.iter().map(from).collect()
    }

    /// An order of `columns` that starts as much like `wanted` as it can, and goes on like an index.
    pub(super) fn arrange(&self, columns: &ColumnSet, wanted: &[SortKey]) -> Order {
        let within = |key: &SortKey| columns.contains(key.column);
        let start = wanted.iter().copied().take_while(within);
        let mut rest = columns.clone();
        let first = start.clone().next().map(|key| key.column).or(columns.first());
        let keys =
            start.chain(self.stored_order(first, columns)).chain(columns.iter().map(SortKey::asc));
        keys.filter(|key| rest.remove(key.column)).collect()
    }

    /// The longest run of `columns` in an index, or in the own order, of the table of `first`.
    fn stored_order(&self, first: Option<ColumnId>, columns: &ColumnSet) -> Order {
        let origin = first.and_then(|id| Some((id, self.session.columns.get(id).origin?)));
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
