//! Finds the writes whose changes a scan of the same plan could meet: the Halloween problem.
//!
//! ```sql
//! UPDATE staff SET pay = pay * 2 WHERE pay < 100
//! ```
//!
//! Read through an index on `pay`, a raised row moves ahead of the scan and is raised again. Read
//! from the table, it is not.

use crate::ir::{
    Buffer, Change, ColumnId, IndexScan, PhysicalOp, PlanNode, Scan, Side, Table, Violation, Write,
    with_stack,
};
use crate::report::read_by;
use crate::views::Views;

/// Gives each write the least [`Buffer`] that hides its changes from the plan.
pub(crate) fn add(root: &mut PlanNode, views: &Views) {
    settle(root, &[], views);
}

/// `others` are the scans outside `node` that may run after it has begun.
fn settle(node: &mut PlanNode, others: &[Scan], views: &Views) {
    let scans = |inputs: &[PlanNode]| -> Vec<Scan> {
        let all = inputs.iter().flat_map(PlanNode::walk);
        all.filter_map(|it| Some(read_by(&it.op)?.0.clone())).collect()
    };
    if let (PhysicalOp::Write(write), [rows, conflicts @ ..]) = (&mut node.op, &node.inputs[..]) {
        let hazard = Hazard { write, views };
        let buffer = if others.iter().chain(&scans(conflicts)).any(|it| hazard.reaches(&it.table)) {
            Buffer::Statement
        } else if hazard.is_met(rows, false) {
            Buffer::Input
        } else {
            Buffer::None
        };
        write.buffer = buffer;
        return;
    }
    let writes = |input: &PlanNode| input.walk().any(|it| matches!(it.op, PhysicalOp::Write(_)));
    for position in 0..node.inputs.len() {
        if writes(&node.inputs[position]) {
            // A definition has been stored before its readers begin.
            let is_with = matches!(node.op, PhysicalOp::With(_));
            let before = if is_with { &[] } else { &node.inputs[..position] };
            let all =
                [others.to_vec(), scans(before), scans(&node.inputs[position + 1..])].concat();
            with_stack(|| settle(&mut node.inputs[position], &all, views));
        }
    }
}

struct Hazard<'a> {
    write: &'a Write,
    views: &'a Views,
}

impl Hazard<'_> {
    /// Whether a scan under `node` could meet a change. With `reruns`, it starts again after one.
    fn is_met(&self, node: &PlanNode, reruns: bool) -> bool {
        use PhysicalOp::*;
        if let Some((scan, _)) = read_by(&node.op) {
            let is_target = self.write.address().is_some_and(|it| scan.address() == Some(it));
            return if is_target {
                reruns || self.moves_rows(node, scan)
            } else {
                self.reaches(&scan.table)
            };
        }
        node.inputs.iter().enumerate().any(|(position, input)| {
            let (is_stored, loops) = match (&node.op, position) {
                (Sort(_) | TopN(_) | HashAggregate(_), _) => (true, false),
                (HashJoin(_, Side::Left) | With(_), 0) => (true, false),
                (HashJoin(_, Side::Right) | NestedLoopJoin(_), 1) => (true, false),
                (Apply(_) | IndexLookupJoin(_) | Recursive(_), 1) => (false, true),
                _ => (false, false),
            };
            (reruns || !is_stored) && with_stack(|| self.is_met(input, reruns || loops))
        })
    }

    /// Whether the write can put a row ahead of the target's own scan, or remove one from there.
    fn moves_rows(&self, node: &PlanNode, scan: &Scan) -> bool {
        let table = &scan.table;
        let is_set =
            |column: ColumnId| self.write.assignments().any(|it| it.column == column.index());
        let index = match &node.op {
            PhysicalOp::IndexScan(IndexScan { index, .. }) => Some(index),
            _ => None,
        };
        let places = table.indexes.iter().filter(|it| it.clustered).chain(index);
        let mut keys =
            places.flat_map(|it| it.keys.iter().map(|key| &key.expr).chain(&it.predicate));
        keys.any(|key| key.columns().iter().any(is_set))
            || table.order.iter().any(|key| is_set(key.column))
            || table.partitioning.iter().any(|by| is_set(ColumnId::new(by.column)))
            || self.write.on_violation == Some(Violation::Replace)
            || self.cascades_to(table)
            || table.volatile
    }

    /// Whether the write can change what a scan of `table` gives. A view may be over any table.
    fn reaches(&self, table: &Table) -> bool {
        let written = &*self.write.table;
        let holds = |whole: &Table, part: &Table| {
            whole
                .partitioning
                .iter()
                .flat_map(|by| &by.partitions)
                .any(|it| it.name == part.name.name)
        };
        table.name == written.name
            || [table, written].iter().any(|it| it.volatile || self.views.contains(&it.name))
            || holds(table, written)
            || holds(written, table)
            || self.cascades_to(table)
    }

    /// Whether a foreign key of `table` may make its rows follow the written ones.
    fn cascades_to(&self, table: &Table) -> bool {
        let write = self.write;
        let removes = matches!(write.change, Change::Delete(_))
            || write.on_violation == Some(Violation::Replace);
        table.foreign_keys.iter().any(|key| {
            key.parent == write.table.name
                && (removes
                    || write.assignments().any(|it| key.parent_columns.contains(&it.column)))
        })
    }
}
