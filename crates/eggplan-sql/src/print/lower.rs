//! Plans that say what an engine lacks in terms of what it has.
//!
//! They may define one column id in several places, which suits the printer and nothing else.

use eggplan_ir::{
    Aggregate, BuiltinAggregate, ColumnId, ColumnSet, CteScan, DataType, Expr, Op, Rel, SetKind,
    SetOp, Values, Window, WindowCall, WindowFunction, With,
};
use itertools::Itertools;

use super::Printer;
use super::rel::columns_of;

/// `VALUES` as a `UNION ALL` of its rows.
pub(crate) fn union_of_rows(values: &Values) -> Rel {
    let Values { columns, rows, .. } = values;
    let row =
        |row: &Vec<Expr>| Rel::new(Op::Values(Values::new(columns.clone(), vec![row.clone()])), []);
    let union =
        SetOp::new(SetKind::Union, true, columns.clone(), vec![columns.clone(); rows.len()]);
    Rel::new(Op::SetOp(union), rows.iter().map(row))
}

impl Printer {
    /// Grouping sets as a `UNION ALL` of plain groupings, over an input that is computed once.
    pub(crate) fn union_of_groupings(&mut self, aggregate: &Aggregate, input: &Rel) -> Rel {
        let exprs = aggregate.calls.iter().flat_map(|(_, call)| call.exprs());
        let read = &(&aggregate.group | &columns_of(exprs)) & input.columns();
        let cte = self.columns.add_cte();
        let rows =
            Rel::new(Op::CteScan(CteScan::new(cte, read.iter().map(|c| (c, c)).collect())), []);
        let (inputs, listed): (Vec<_>, _) =
            aggregate.sets.iter().map(|set| self.one_grouping(aggregate, set, &rows)).unzip();
        let columns = aggregate.group.iter().chain(aggregate.calls.iter().map(|(id, _)| *id));
        let union = SetOp::new(SetKind::Union, true, columns.collect(), listed);
        let inputs = [input.clone().project(read, vec![]), Rel::new(Op::SetOp(union), inputs)];
        Rel::new(Op::With(With::new(cte, "ungrouped")), inputs)
    }

    fn one_grouping(
        &mut self,
        aggregate: &Aggregate,
        set: &ColumnSet,
        rows: &Rel,
    ) -> (Rel, Vec<ColumnId>) {
        let (mut listed, mut constants, mut calls) = (Vec::new(), Vec::new(), Vec::new());
        for column in aggregate.group.iter() {
            if set.contains(column) {
                listed.push(column);
            } else {
                let null = self.columns.add_like(column);
                constants.push((null, Expr::null(self.columns.get(column).data_type.clone())));
                listed.push(null);
            }
        }
        for (column, call) in &aggregate.calls {
            listed.push(*column);
            if call.builtin() == Some(BuiltinAggregate::Grouping) {
                let lacks = call.arguments.iter().map(|key| !key.columns().is_subset(set));
                let bits = lacks.fold(0_i64, |bits, lacks| (bits << 1) | i64::from(lacks));
                constants.push((*column, Expr::literal(bits)));
            } else {
                calls.push((*column, call.clone()));
            }
        }
        (rows.clone().aggregate(Aggregate::new(set.clone(), calls)).extend(constants), listed)
    }

    /// `INTERSECT ALL` or `EXCEPT ALL` as the plain operation, on rows that are numbered among
    /// their duplicates and so have none.
    pub(crate) fn number_duplicates(&mut self, set: &SetOp, inputs: &[Rel]) -> Rel {
        let mut plain = SetOp::new(set.kind, false, set.columns.clone(), set.inputs.clone());
        let number = |(input, columns): (&Rel, &mut Vec<ColumnId>)| {
            let copy = self.columns.add("copy", DataType::Int64);
            let calls = vec![(copy, WindowCall::new(WindowFunction::RowNumber, vec![]))];
            let window = Window::new(columns.iter().copied().collect(), vec![], calls);
            columns.push(copy);
            Rel::new(Op::Window(window), [input.clone()])
        };
        let inputs = inputs.iter().zip(&mut plain.inputs).map(number).collect_vec();
        plain.columns.push(self.columns.add("copy", DataType::Int64));
        Rel::new(Op::SetOp(plain), inputs)
    }
}
