//! Which columns of a result are `char(n)`, where that is read as text without its padding.

use hashbrown::HashMap;

use crate::{BuiltinAggregate, ColumnId, Op, Query, Rel, with_stack};

impl Query {
    /// The [`padding`](crate::Column::padding) of each output that only passes on such values.
    pub fn paddings(&self) -> Vec<Option<u32>> {
        let mut found = HashMap::new();
        collect(&self.root, &mut found);
        self.outputs.iter().map(|output| found.get(&output.column).copied()).collect()
    }
}

fn collect(rel: &Rel, found: &mut HashMap<ColumnId, u32>) {
    use BuiltinAggregate::{AnyValue, Max, Min};
    with_stack(|| rel.inputs().iter().for_each(|input| collect(input, found)));
    if let Op::Scan(scan) = rel.op() {
        let padding = |id| scan.table.columns.get(scan.position(id)?)?.padding;
        found.extend(scan.columns.iter().filter_map(|id| Some((id, padding(id)?))));
    }
    if let Op::Write(write) = rel.op() {
        let padding = |at: usize| write.table.columns.get(at)?.padding;
        found.extend(write.returned.iter().filter_map(|&(id, at)| Some((id, padding(at)?))));
    }
    if found.is_empty() {
        return;
    }
    let mut pass = |column: ColumnId, sources: &mut dyn Iterator<Item = Option<ColumnId>>| {
        let shared = sources.map(|source| found.get(&source?).copied());
        let shared = shared.reduce(|a, b| a.filter(|_| a == b));
        found.extend(shared.flatten().map(|length| (column, length)));
    };
    match rel.op() {
        Op::Project(project) => {
            for (column, expr) in &project.computed {
                pass(*column, &mut [expr.as_column()].into_iter());
            }
        }
        Op::Aggregate(aggregate) => {
            for (column, call) in &aggregate.calls {
                if matches!(call.builtin(), Some(Min | Max | AnyValue)) {
                    pass(*column, &mut call.arguments.iter().map(|value| value.as_column()));
                }
            }
        }
        Op::SetOp(set) => {
            for (position, column) in set.columns.iter().enumerate() {
                pass(*column, &mut set.inputs.iter().map(|listed| listed.get(position).copied()));
            }
        }
        Op::CteScan(scan) => {
            for (column, source) in &scan.columns {
                pass(*column, &mut [Some(*source)].into_iter());
            }
        }
        _ => {}
    }
}
