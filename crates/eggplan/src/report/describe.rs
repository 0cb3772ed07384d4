//! Operators in words.

use itertools::Itertools;

use crate::ir::{
    Aggregate, AggregateCall, ColumnId, ColumnSet, Columns, Distribution, Expr, Extension,
    IndexScan, Join, JoinKind, Limit, MultiIndexScan, Name, Op, PhysicalOp, PlanNode, Project,
    Scan, SetOp, Side, SkipScan, SortKey, Window,
};

/// Says what an operator does, beyond its name.
#[derive(Clone, Copy)]
pub(crate) struct Describer<'a>(pub(crate) &'a Columns);

impl Describer<'_> {
    pub(crate) fn logical(self, op: &Op) -> String {
        match op {
            Op::Scan(scan) => table(scan),
            Op::Values(values) => format!("{} rows", values.rows.len()),
            Op::Filter(conjuncts) => self.conjuncts(conjuncts),
            Op::Project(project) => self.project(project),
            Op::Join(join) | Op::Apply(join) => self.join(join),
            Op::Aggregate(aggregate) => self.aggregate(aggregate),
            Op::Window(window) => self.window(window),
            Op::Limit(limit) => self.limit(limit),
            Op::SetOp(set) => if set.all { "all" } else { "distinct" }.into(),
            Op::With(with) => with.name.to_string(),
            Op::CteScan(scan) => self.columns(scan.columns.iter().map(|(id, _)| *id)),
            Op::Recursive(recursive) => recursive.name.to_string(),
            Op::Extension(extension) => self.extension(extension),
            Op::FunctionScan(scan) => self.functions(scan),
            Op::Lock(lock) => self.lock(lock),
            Op::Write(write) => self.write(write),
            _ => String::new(),
        }
    }

    pub(crate) fn physical(self, node: &PlanNode) -> String {
        match &node.op {
            PhysicalOp::TableScan(read) => words([
                table(&read.scan),
                when(read.backward, "backward"),
                partitions(&read.scan, read.partitions.as_deref()),
                labelled("pruned by", self.conjuncts(&read.pruning.conditions)),
                labelled("each sorted by", self.order(&read.sort)),
            ]),
            PhysicalOp::IndexScan(read) => self.index_scan(read),
            PhysicalOp::MultiIndexScan(read) => self.multi_index_scan(read),
            PhysicalOp::SkipScan(skip) => {
                format!("{}: {}", self.index_scan(&skip.rows), self.aggregate(&skip.aggregate))
            }
            PhysicalOp::Values(values) => format!("{} rows", values.rows.len()),
            PhysicalOp::Filter(conjuncts) => self.conjuncts(conjuncts),
            PhysicalOp::Project(project) => self.project(project),
            PhysicalOp::HashJoin(join, side) => {
                words([self.join(&join.to_join()), when(*side == Side::Left, "(builds left)")])
            }
            PhysicalOp::MergeJoin(join) => self.join(&join.to_join()),
            PhysicalOp::NestedLoopJoin(join) | PhysicalOp::Apply(join) => self.join(join),
            PhysicalOp::IndexLookupJoin(join) => {
                let mut right = node.inputs.iter().skip(1).flat_map(PlanNode::walk);
                let searched = right.find_map(|node| Some(read_by(&node.op)?.0.alias.to_string()));
                words([self.join(join), labelled("into", searched.unwrap_or_default())])
            }
            PhysicalOp::HashAggregate(it) | PhysicalOp::StreamAggregate(it) => self.aggregate(it),
            PhysicalOp::Window(window) => self.window(window),
            PhysicalOp::Sort(order) => self.order(order),
            PhysicalOp::TopN(limit) | PhysicalOp::Limit(limit) => self.limit(limit),
            PhysicalOp::SetOp(set) => set_op(set),
            PhysicalOp::With(with) => with.name.to_string(),
            PhysicalOp::CteScan(scan) => self.columns(scan.columns.iter().map(|(id, _)| *id)),
            PhysicalOp::Recursive(recursive) => recursive.name.to_string(),
            PhysicalOp::Exchange(exchange) => {
                words([self.place(&exchange.to), labelled("merging", self.order(&exchange.order))])
            }
            PhysicalOp::Remote(source) => source.to_string(),
            PhysicalOp::Extension(extension) => self.extension(extension),
            PhysicalOp::FunctionScan(scan) => self.functions(scan),
            PhysicalOp::Lock(lock) => self.lock(lock),
            PhysicalOp::Write(write) => words([self.write(write), self.buffer(write)]),
            _ => String::new(),
        }
    }

    fn index_scan(self, read: &IndexScan) -> String {
        words([
            format!("{} using {}", table(&read.scan), read.index.name),
            when(read.backward, "backward"),
            when(read.covering && !read.index.clustered, "covering"),
            partitions(&read.scan, read.partitions.as_deref()),
            labelled("pruned by", self.conjuncts(&read.pruning.conditions)),
            self.search(read),
            labelled(
                "ordered by",
                read.order.iter().map(|(key, _)| key.display(self.0)).join(", "),
            ),
        ])
    }

    fn multi_index_scan(self, read: &MultiIndexScan) -> String {
        let search =
            |it: &IndexScan| format!("({})", words([it.index.name.to_string(), self.search(it)]));
        let mut branches = read.branches.iter().map(|all| all.iter().map(search).join(" and "));
        let kept = read.branches.iter().flatten().next().and_then(|it| it.partitions.as_deref());
        words([
            table(&read.scan),
            labelled("using", branches.join(" or ")),
            partitions(&read.scan, kept),
        ])
    }

    fn search(self, read: &IndexScan) -> String {
        let lossy = read.seek.conditions.iter().filter(|it| !read.enforced.contains(it));
        words([
            labelled("where", self.conjuncts(&read.enforced)),
            labelled("narrowed by", self.conjuncts(&lossy.cloned().collect_vec())),
        ])
    }

    fn project(self, project: &Project) -> String {
        let computed = project.computed.iter();
        let computed =
            computed.map(|(id, expr)| format!("{} AS {}", expr.display(self.0), self.0.get(*id)));
        project.keep.iter().map(|id| self.0.get(id).to_string()).chain(computed).join(", ")
    }

    fn join(self, join: &Join) -> String {
        let test = match &join.kind {
            JoinKind::Mark { test: Some(test), .. } => format!("testing {}", test.display(self.0)),
            _ => String::new(),
        };
        words([join.kind.name().into(), labelled("on", self.conjuncts(&join.on)), test])
    }

    fn aggregate(self, aggregate: &Aggregate) -> String {
        let set = |set: &ColumnSet| format!("({})", self.columns(set.iter()));
        let groups = match aggregate.sets.as_slice() {
            [] => self.columns(aggregate.group.iter()),
            sets => sets.iter().map(set).join(", "),
        };
        let calls = aggregate.calls.iter().map(|(_, call)| self.call(call)).join(", ");
        words([when(aggregate.partial, "partial"), calls, labelled("by", groups)])
    }

    fn call(self, call: &AggregateCall) -> String {
        let arguments =
            if call.arguments.is_empty() { "*".into() } else { self.list(&call.arguments) };
        let arguments = words([when(call.distinct, "DISTINCT"), arguments]);
        let filter = call.filter.as_ref().map(|it| format!(" FILTER ({})", it.display(self.0)));
        format!("{}({arguments}){}", call.function.name(), filter.unwrap_or_default())
    }

    fn window(self, window: &Window) -> String {
        words([
            self.columns(window.calls.iter().map(|(id, _)| *id)),
            labelled("partition by", self.columns(window.partition.iter())),
            labelled("order by", self.order(&window.order)),
        ])
    }

    pub(super) fn limit(self, limit: &Limit) -> String {
        words([
            self.list(limit.count.as_slice()),
            labelled("offset", self.list(limit.offset.as_slice())),
            labelled("by", self.order(&limit.order)),
        ])
    }

    fn extension(self, extension: &Extension) -> String {
        self.list(&extension.arguments)
    }

    fn place(self, place: &Distribution) -> String {
        match place {
            Distribution::Hashed(keys) => format!("hash by {}", self.columns(keys.iter().copied())),
            Distribution::Broadcast => "broadcast".into(),
            _ => "gather".into(),
        }
    }

    pub(crate) fn order(self, order: &[SortKey]) -> String {
        let key = |SortKey { column, direction }: &SortKey| {
            let nulls = if direction.nulls_first { "NULLS FIRST" } else { "NULLS LAST" };
            let is_unusual = direction.nulls_first != direction.descending;
            words([
                self.0.get(*column).to_string(),
                when(direction.descending, "DESC"),
                when(is_unusual, nulls),
            ])
        };
        order.iter().map(key).join(", ")
    }

    fn conjuncts(self, conjuncts: &[Expr]) -> String {
        match conjuncts {
            [] => String::new(),
            _ => Expr::all(conjuncts.iter().cloned()).display(self.0).to_string(),
        }
    }

    pub(super) fn list(self, exprs: &[Expr]) -> String {
        exprs.iter().map(|expr| expr.display(self.0)).join(", ")
    }

    fn columns(self, columns: impl Iterator<Item = ColumnId>) -> String {
        columns.map(|id| self.0.get(id)).join(", ")
    }
}

/// A plan in one line: its top operator, and the tables under each of its inputs.
pub(crate) fn outline(plan: &PlanNode, columns: &Columns) -> String {
    let is_trimming =
        |node: &PlanNode| matches!(node.op, PhysicalOp::Filter(_) | PhysicalOp::Project(_));
    let top = plan.walk().find(|node| !is_trimming(node)).unwrap_or(plan);
    let tables = |input: &PlanNode| {
        let reads = input.walk().filter_map(|node| read_by(&node.op));
        let mut names = reads.map(|(scan, index)| match index {
            Some(index) if input.walk().count() <= 3 => format!("{} using {index}", scan.alias),
            _ => scan.alias.to_string(),
        });
        format!("({})", names.join(", "))
    };
    let inputs = top.inputs.iter().map(tables).join(" and ");
    words([top.op.name().into(), Describer(columns).physical(top), labelled("over", inputs)])
}

fn table(scan: &Scan) -> String {
    match &scan.table.name {
        name if name.name == scan.alias => name.to_string(),
        name => format!("{name} AS {}", scan.alias),
    }
}

fn partitions(scan: &Scan, read: Option<&[usize]>) -> String {
    let Some((split, read)) = scan.table.partitioning.as_ref().zip(read) else {
        return String::new();
    };
    let mut names =
        read.iter().filter_map(|&position| split.partitions.get(position)).map(|it| &it.name);
    format!("partitions [{}]", names.join(", "))
}

fn set_op(set: &SetOp) -> String {
    let kind = format!("{:?}", set.kind).to_lowercase();
    if set.is_union_all() { String::new() } else { words([kind, when(set.all, "all")]) }
}

pub(super) fn words<const N: usize>(parts: [String; N]) -> String {
    parts.iter().filter(|part| !part.is_empty()).join(" ")
}

fn when(holds: bool, word: &str) -> String {
    if holds { word.into() } else { String::new() }
}

pub(super) fn labelled(label: &str, text: String) -> String {
    if text.is_empty() { text } else { format!("{label} {text}") }
}

/// The table that `op` reads, and the index if it uses just one.
pub(crate) fn read_by(op: &PhysicalOp) -> Option<(&Scan, Option<&Name>)> {
    match op {
        PhysicalOp::TableScan(read) => Some((&read.scan, None)),
        PhysicalOp::MultiIndexScan(read) => Some((&read.scan, None)),
        PhysicalOp::IndexScan(IndexScan { scan, index, .. })
        | PhysicalOp::SkipScan(SkipScan { rows: IndexScan { scan, index, .. }, .. }) => {
            Some((scan, Some(&index.name)))
        }
        _ => None,
    }
}
