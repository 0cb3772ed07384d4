//! From a physical plan back to a logical one that keeps its choices.

use crate::ir::{
    ColumnSet, Expr, IndexChoice, IndexScan, Join, Op, PhysicalOp, PlanNode, Rel, Side, with_stack,
};
use crate::search::StandIn;

/// A filter that keeps this share of a table is surely not worth an index. With one that keeps
/// less, an engine may know a way that the search does not, such as a range for a `GLOB` prefix.
const WIDE_FILTER: f64 = 1.0 / 3.0;

pub(super) fn to_logical(node: &PlanNode, stand_ins: &[StandIn]) -> Rel {
    Conversion { stand_ins, read_whole: read_whole(node), as_estimated: false }
        .convert(node, &mut None)
}

/// The same rows, as they were before any rule rewrote them.
pub(super) fn as_estimated(node: &PlanNode, stand_ins: &[StandIn]) -> Rel {
    Conversion { stand_ins, read_whole: ColumnSet::new(), as_estimated: true }
        .convert(node, &mut None)
}

/// The first column of each table that is scanned once, under a wide filter .
fn read_whole(root: &PlanNode) -> ColumnSet {
    let (mut tables, mut pending) = (ColumnSet::new(), vec![root]);
    while let Some(node) = pending.pop() {
        match (&node.op, &node.inputs[..]) {
            (PhysicalOp::Filter(_), [input]) if let PhysicalOp::TableScan(read) = &input.op => {
                if node.rows >= WIDE_FILTER * input.rows {
                    tables.insert(read.scan.first);
                }
            }
            (PhysicalOp::SetOp(_) | PhysicalOp::With(_), inputs) => pending.extend(inputs),
            // An engine may have to search a join's other input many times.
            (_, inputs) => pending.extend(inputs.first()),
        }
    }
    tables
}

struct Conversion<'a> {
    stand_ins: &'a [StandIn],
    read_whole: ColumnSet,
    as_estimated: bool,
}

/// The columns of a lookup join's left input, and the conjuncts of its seek that read them.
type LookupConditions<'a> = Option<(&'a ColumnSet, Vec<Expr>)>;

impl Conversion<'_> {
    fn convert(&self, node: &PlanNode, lifted: &mut LookupConditions<'_>) -> Rel {
        if let Some(rel) = node.estimated_as.as_ref().filter(|_| self.as_estimated) {
            return rel.clone();
        }
        let op = match &node.op {
            PhysicalOp::TableScan(read) => {
                let mut scan = read.scan.clone();
                if scan.index == IndexChoice::Open && self.read_whole.contains(scan.first) {
                    scan.index = IndexChoice::Unindexed;
                }
                Op::Scan(scan)
            }
            PhysicalOp::IndexScan(read) => return index_scan(read, lifted),
            PhysicalOp::MultiIndexScan(read) => Op::Scan(read.scan.clone()),
            PhysicalOp::SkipScan(skip) => {
                return index_scan(&skip.rows, &mut None).aggregate(skip.aggregate.clone());
            }
            PhysicalOp::IndexLookupJoin(join) => return self.lookup_join(node, join),
            PhysicalOp::Values(values) => Op::Values(values.clone()),
            PhysicalOp::Filter(conjuncts) => Op::Filter(conjuncts.clone()),
            PhysicalOp::Project(project) => Op::Project(project.clone()),
            PhysicalOp::HashJoin(join, side) => {
                let mut join = join.to_join();
                join.builds_left = *side == Side::Left;
                Op::Join(join)
            }
            PhysicalOp::MergeJoin(join) => Op::Join(join.to_join()),
            PhysicalOp::NestedLoopJoin(join) => Op::Join(join.clone()),
            PhysicalOp::Apply(join) => Op::Apply(join.clone()),
            PhysicalOp::HashAggregate(aggregate) | PhysicalOp::StreamAggregate(aggregate) => {
                Op::Aggregate(aggregate.clone())
            }
            PhysicalOp::Window(window) => Op::Window(window.clone()),
            PhysicalOp::TopN(limit) | PhysicalOp::Limit(limit) => Op::Limit(limit.clone()),
            PhysicalOp::SetOp(set) => Op::SetOp(set.clone()),
            PhysicalOp::With(with) => Op::With(with.clone()),
            PhysicalOp::CteScan(scan) => Op::CteScan(scan.clone()),
            PhysicalOp::Recursive(recursive) => Op::Recursive(recursive.clone()),
            PhysicalOp::FunctionScan(scan) => Op::FunctionScan(scan.clone()),
            PhysicalOp::Lock(lock) => Op::Lock(lock.clone()),
            PhysicalOp::Write(write) => Op::Write(write.clone()),
            PhysicalOp::Extension(own) => match self.stand_ins.iter().find(|(it, _)| it == own) {
                Some((_, Some(op))) => op.clone(),
                _ => return self.input(node, lifted),
            },
            // An enforcer changes no row.
            _ => return self.input(node, lifted),
        };
        let mut inputs: Vec<Rel> =
            with_stack(|| node.inputs.iter().map(|input| self.convert(input, lifted)).collect());
        // What an index enforced and what is left to test are one filter again.
        if let (Op::Filter(residual), [input]) = (&op, inputs.as_slice())
            && let (Op::Filter(enforced), [scan]) = input.parts()
            && matches!(scan.op(), Op::Scan(_))
        {
            return scan.clone().filter([enforced.as_slice(), residual].concat());
        }
        if let (Op::SetOp(_) | Op::Recursive(_) | Op::With(_) | Op::Extension(_), _) =
            (&op, &inputs)
        {
            let exact = inputs.into_iter().zip(&node.inputs);
            inputs = exact.map(|(rel, input)| rel.project(input.columns.clone(), vec![])).collect();
        }
        Rel::new(op, inputs)
    }

    fn input(&self, node: &PlanNode, lifted: &mut LookupConditions<'_>) -> Rel {
        node.inputs
            .first()
            .map_or_else(Rel::unit, |input| with_stack(|| self.convert(input, lifted)))
    }

    fn lookup_join(&self, node: &PlanNode, join: &Join) -> Rel {
        let left = self.input(node, &mut None);
        let mut lifted = Some((left.columns(), Vec::new()));
        let right = node.inputs.get(1).map_or_else(Rel::unit, |it| self.convert(it, &mut lifted));
        let mut on = lifted.map(|(_, conjuncts)| conjuncts).unwrap_or_default();
        // The seek names stored columns, which the projection above it may rename.
        if let Op::Project(project) = right.op() {
            let alias = |column| {
                let renames =
                    project.computed.iter().find(|(_, it)| it.as_column() == Some(column));
                let is_hidden =
                    !right.columns().contains(column) && !left.columns().contains(column);
                renames.filter(|_| is_hidden).map_or(column, |(alias, _)| *alias)
            };
            on.iter_mut().for_each(|conjunct| *conjunct = conjunct.rename(alias));
        }
        on.extend_from_slice(&join.on);
        left.join(join.kind.clone(), right, on)
    }
}

/// The scan under the conjuncts that it enforces. It gives their columns too.
fn index_scan(read: &IndexScan, lifted: &mut LookupConditions<'_>) -> Rel {
    let mut scan = read.scan.clone();
    if scan.index == IndexChoice::Open {
        scan.index = IndexChoice::Named(read.index.name.clone());
    }
    let mut own = Vec::new();
    for conjunct in &read.enforced {
        scan.columns
            .extend(conjunct.columns().iter().filter(|&id| read.scan.position(id).is_some()));
        match lifted {
            Some((left, on)) if conjunct.columns().intersects(left) => on.push(conjunct.clone()),
            _ => own.push(conjunct.clone()),
        }
    }
    Rel::scan(scan).filter(own)
}

/// The rows that an operator finds in its indexes, before any is tested again.
#[cfg(feature = "sql")]
pub(super) fn searched(node: &PlanNode) -> Option<Rel> {
    let finds = |read: &IndexScan| Expr::all([&read.enforced[..], &read.seek.conditions].concat());
    let (scan, condition) = match &node.op {
        PhysicalOp::IndexScan(read) if !read.seek.conditions.is_empty() => {
            (&read.scan, finds(read))
        }
        PhysicalOp::MultiIndexScan(read) => {
            let branches = read.branches.iter().map(|all| Expr::all(all.iter().map(finds)));
            (&read.scan, Expr::any(branches))
        }
        _ => return None,
    };
    let mut scan = scan.clone();
    let tested: ColumnSet =
        condition.columns().iter().filter(|&id| scan.position(id).is_some()).collect();
    scan.columns |= &tested;
    Some(Rel::scan(scan).filter(condition.conjuncts().to_vec()))
}
