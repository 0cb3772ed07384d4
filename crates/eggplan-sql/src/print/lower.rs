//! Plans that say what SQLite lacks in terms of what it has.
//!
//! They may define one column id in several places, which suits the printer and nothing else.

use eggplan_ir::{
    Aggregate, BuiltinAggregate, ColumnId, ColumnSet, CteScan, DataType, Expr, Limit, Op, Rel,
    SetKind, SetOp, SortKey, Values, Window, WindowCall, WindowFunction, With,
};
use itertools::Itertools;

use super::Printer;
use super::rel::columns_of;

/// `VALUES` as a `UNION ALL` of its rows.
pub(super) fn union_of_rows(values: &Values) -> Rel {
    let Values { columns, rows, .. } = values;
    let row =
        |row: &Vec<Expr>| Rel::new(Op::Values(Values::new(columns.clone(), vec![row.clone()])), []);
    let union =
        SetOp::new(SetKind::Union, true, columns.clone(), vec![columns.clone(); rows.len()]);
    Rel::new(Op::SetOp(union), rows.iter().map(row))
}

impl Printer {
    /// Grouping sets as a `UNION ALL` of plain groupings, over an input that is computed once.
    pub(super) fn union_of_groupings(&mut self, aggregate: &Aggregate, input: &Rel) -> Rel {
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
    pub(super) fn number_duplicates(&mut self, set: &SetOp, inputs: &[Rel]) -> Rel {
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

    /// Moves the order of the calls into their input, if they share one. Before 3.44 SQLite takes no
    /// `ORDER BY` in a call, but it does hand each group its rows in the order in which they came.
    pub(super) fn sort_for_calls(&mut self, input: Rel, aggregate: &mut Aggregate) -> Rel {
        let orders = aggregate.calls.iter().map(|(_, call)| &call.order);
        let Ok(shared) = orders.filter(|order| !order.is_empty()).all_equal_value().cloned() else {
            return input;
        };
        aggregate.calls.iter_mut().for_each(|(_, call)| call.order.clear());
        let (mut computed, mut order) = (Vec::new(), Vec::new());
        for (key, direction) in shared {
            let given = key.as_column().filter(|column| input.columns().contains(*column));
            let column = given.unwrap_or_else(|| {
                let column = self.columns.add("sort_key", key.data_type().clone());
                computed.push((column, key));
                column
            });
            order.push(SortKey { column, direction });
        }
        input.extend(computed).limit(Limit::new(order, None, Some(Expr::literal(0))))
    }

    /// Makes each variance among `calls` read its argument less the least one in the partition.
    /// That changes no variance, and keeps the sums of squares from cancelling out its digits.
    pub(super) fn shift_variances<'a>(
        &mut self,
        input: Rel,
        partition: &ColumnSet,
        calls: impl Iterator<Item = (Option<BuiltinAggregate>, &'a mut Vec<Expr>)>,
    ) -> Rel {
        use BuiltinAggregate::*;
        let (mut values, mut least, mut shifted) = (Vec::new(), Vec::new(), Vec::new());
        for (function, arguments) in calls {
            if let (Some(VarSamp | VarPop | StddevSamp | StddevPop), [x]) =
                (function, &mut arguments[..])
            {
                let [value, base, offset] = ["value", "lowest", "excess"]
                    .map(|name| self.columns.add(name, DataType::Float64));
                values.push((value, x.clone().cast(DataType::Float64)));
                let value = self.columns.expr(value);
                let min = WindowFunction::Aggregate(Min.function());
                least.push((base, WindowCall::new(min, vec![value.clone()])));
                shifted.push((offset, (value - self.columns.expr(base)) * Expr::literal(1.0)));
                *x = self.columns.expr(offset);
            }
        }
        if values.is_empty() {
            return input;
        }
        let window = Window::new(partition.clone(), vec![], least);
        Rel::new(Op::Window(window), [input.extend(values)]).extend(shifted)
    }
}
