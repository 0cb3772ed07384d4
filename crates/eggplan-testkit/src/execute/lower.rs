//! The plan that runs a query exactly as it is written.

use eggplan::ir::{
    Op, PhysicalOp, PhysicalPlan, PlanNode, Query, Rel, SortKey, TableScan, with_stack,
};

use super::{Ran, RunError};

pub(super) fn query(query: &Query) -> Ran<PhysicalPlan> {
    query.validate().map_err(|invalid| RunError::Broken(invalid.to_string()))?;
    let root = sorted(node(&query.root)?, query.order.clone());
    Ok(PhysicalPlan::new(root, query.outputs.clone(), query.order.clone(), query.columns.clone()))
}

fn node(rel: &Rel) -> Ran<PlanNode> {
    let mut inputs = with_stack(|| rel.inputs().iter().map(node).collect::<Ran<Vec<_>>>())?;
    let op = match rel.op().clone() {
        Op::Scan(scan) => PhysicalOp::TableScan(TableScan::new(scan)),
        Op::Values(values) => PhysicalOp::Values(values),
        Op::Filter(conjuncts) => PhysicalOp::Filter(conjuncts),
        Op::Project(project) => PhysicalOp::Project(project),
        Op::Join(join) => PhysicalOp::NestedLoopJoin(join),
        Op::Apply(join) => PhysicalOp::Apply(join),
        Op::Aggregate(aggregate) => PhysicalOp::HashAggregate(aggregate),
        Op::Window(window) => {
            let order = window.partition.iter().map(SortKey::asc).chain(window.order.clone());
            let order: Vec<_> = order.collect();
            inputs = inputs.into_iter().map(|input| sorted(input, order.clone())).collect();
            PhysicalOp::Window(window)
        }
        Op::Limit(limit) => PhysicalOp::TopN(limit),
        Op::SetOp(set) => PhysicalOp::SetOp(set),
        Op::With(with) => PhysicalOp::With(with),
        Op::CteScan(scan) => PhysicalOp::CteScan(scan),
        Op::Recursive(recursive) => PhysicalOp::Recursive(recursive),
        Op::FunctionScan(scan) => PhysicalOp::FunctionScan(scan),
        Op::Lock(lock) => {
            inputs =
                inputs.into_iter().map(|input| sorted(input, lock.limit.order.clone())).collect();
            PhysicalOp::Lock(lock)
        }
        Op::Write(write) => {
            let order = write.insert().map(|insert| insert.order.clone()).unwrap_or_default();
            inputs[0] = sorted(inputs[0].clone(), order);
            PhysicalOp::Write(write)
        }
        Op::Extension(extension) => PhysicalOp::Extension(extension),
        other => return Err(RunError::Unsupported(other.name().into())),
    };
    Ok(PlanNode::new(op, inputs, rel.columns().clone()))
}

fn sorted(input: PlanNode, order: Vec<SortKey>) -> PlanNode {
    let columns = input.columns.clone();
    PlanNode::new(PhysicalOp::Sort(order), vec![input], columns)
}
