//! Leaves to the engine the choices of index that would only tie its hands in SQL.
//!
//! SQLite obeys `INDEXED BY` even where it could index the table for a join by itself, or knows an
//! order that the plan does not.

use crate::ir::{ColumnSet, IndexChoice, Op, PhysicalOp, PlanNode, Rel, with_stack};

/// `rel`, which is made of the plan `root`, without the hints that decide nothing.
pub(super) fn without_idle_hints(rel: &Rel, root: &PlanNode) -> Rel {
    let mut idle = ColumnSet::new();
    // Each operator, with whether it is filtered, and whether a join means to index its rows.
    let mut pending = vec![(root, false, false)];
    while let Some((node, is_filtered, is_built)) = pending.pop() {
        match (&node.op, &node.inputs[..]) {
            (PhysicalOp::IndexScan(read), _) if read.scan.index == IndexChoice::Open => {
                if is_built || (read.enforced.is_empty() && !is_filtered) {
                    idle.insert(read.scan.first);
                }
            }
            (PhysicalOp::Filter(_), [input]) => pending.push((input, true, is_built)),
            (PhysicalOp::Project(_), [input]) => pending.push((input, false, is_built)),
            (PhysicalOp::NestedLoopJoin(join), [left, right]) => {
                pending.extend([(left, false, false), (right, false, !join.on.is_empty())]);
            }
            (PhysicalOp::HashJoin(..) | PhysicalOp::MergeJoin(_), [left, right]) => {
                pending.extend([(left, false, false), (right, false, true)]);
            }
            (_, inputs) => pending.extend(inputs.iter().map(|input| (input, false, false))),
        }
    }
    without_hints(rel, &idle)
}

fn without_hints(rel: &Rel, tables: &ColumnSet) -> Rel {
    match rel.op() {
        Op::Scan(scan) if tables.contains(scan.first) => {
            let mut scan = scan.clone();
            scan.index = IndexChoice::Open;
            Rel::scan(scan)
        }
        _ => rel.map_inputs(|input| with_stack(|| without_hints(input, tables))),
    }
}
