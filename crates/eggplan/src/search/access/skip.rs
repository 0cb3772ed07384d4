//! Finding each group's `MIN` and `MAX` by jumping through an index.

use std::rc::Rc;

use super::{Access, Path, Read, ReadCosts, Traversal};
use crate::Method;
use crate::cost::{IndexRead, Size, TableRead};
use crate::ir::{Aggregate, BuiltinAggregate, ColumnSet, Distribution};
use crate::memo::ClassId;
use crate::search::Search;
use crate::search::task::{Algorithm, Proposal, Task};

impl Search<'_> {
    pub(in crate::search) fn skip_scan(
        &mut self,
        task: &mut Task<'_>,
        aggregate: &Aggregate,
        input: ClassId,
    ) {
        let (goal, memo) = (task.goal, self.memo);
        let are_extremes = aggregate.calls.iter().all(|(_, call)| {
            matches!(call.builtin(), Some(BuiltinAggregate::Min | BuiltinAggregate::Max))
                && call.filter.is_none()
        });
        if !are_extremes
            || aggregate.group.is_empty()
            || !aggregate.is_plain()
            || !goal.order.is_empty()
            || goal.properties != 0
            || !self.allows(goal, Method::SkipScan)
        {
            return;
        }
        for &member in memo.members(input) {
            let Some(access) = Access::of(memo.rel(member)) else { continue };
            let is_whole = self.stored_place(&access, &ColumnSet::new()) == Distribution::Single;
            let computes = access.project.is_some_and(|project| !project.computed.is_empty());
            if computes || !is_whole || access.scan.table.unbounded || !self.can_run(goal, &access)
            {
                continue;
            }
            for path in self.paths(&access).iter() {
                let Some(index) = path.probe().map(|it| &*it.index) else { continue };
                if !serves(&access, path, aggregate) {
                    continue;
                }
                let seeks = task.size.rows * aggregate.calls.len().max(1) as f64;
                let size = Size::new(seeks, task.size.width);
                let read =
                    TableRead { table: &access.scan.table, table_rows: path.table_rows, size };
                let read = IndexRead { seeks, covering: true, ..IndexRead::new(read, index) };
                let cost = self.cost.index_scan(&read);
                let read = Read {
                    path: path.clone(),
                    direction: Traversal::default(),
                    columns: &memo.rel(task.member).op().reads() & &access.scan.columns,
                    covering: true,
                    costs: ReadCosts { scan: cost, filtered: cost, total: cost },
                };
                let proposal =
                    Proposal::new("SkipScan", Algorithm::SkipScan(member, Rc::new(read)), cost);
                self.consider(task, proposal.reading(self.reads(&access.scan.table, Some(index))));
            }
        }
    }
}

/// Whether the keys after the seek's prefix are the grouping columns, then the calls' argument.
fn serves(access: &Access<'_>, path: &Path, aggregate: &Aggregate) -> bool {
    let Some(probe) = path.probe().filter(|it| it.index.is_plain()) else { return false };
    let (index, scan, fixed) = (&probe.index, access.scan, probe.seek.prefix.len());
    let is_one_run =
        path.partitions.as_ref().is_none_or(|kept| kept.len() == 1) && probe.seeks() <= 1.0;
    let mut keys = index.keys.iter().skip(fixed);
    let grouping = keys.by_ref().take(aggregate.group.len()).filter_map(|key| key.expr.as_column());
    let grouping: ColumnSet = grouping.map(|position| scan.id(position.index())).collect();
    let next = keys.next().and_then(|key| key.expr.as_column()).map(|it| scan.id(it.index()));
    let mut arguments = aggregate.calls.iter().flat_map(|(_, call)| &call.arguments);
    is_one_run
        && path.residual.is_empty()
        && grouping == aggregate.group
        && arguments.all(|it| next.is_some() && it.as_column() == next)
}
