//! What each operator asks of its own parts and of its inputs.

use std::fmt::Display;
use std::sync::Arc;

use super::exprs::{self, condition, meets, stored};
use super::{Checked, Defect, Validator, at_most, count, require};
use crate::{
    Aggregate, AggregateFunction, BuiltinAggregate, ColumnId, ColumnSet, CteScan, DataType, Expr,
    FrameBound, FrameUnit, JoinKind, Limit, Op, Rel, Scan, SetKind, SetOp, Window, WindowCall,
    WindowFunction, limits,
};

impl Validator<'_> {
    pub(super) fn operator(&self, rel: &Rel, outer: &ColumnSet) -> Checked {
        let (op, inputs) = rel.parts();
        let (least, most) = input_count(op);
        count("inputs", inputs.len(), least, most)?;
        let mut given = ColumnSet::new();
        inputs.iter().for_each(|input| given |= input.columns());
        let (mut visible, mut checked) = (&given | outer, Ok(()));
        if let Op::Write(write) = op {
            visible.extend(write.conflicting().map(|(column, _)| *column));
        }
        op.for_each_expr(|expr| {
            if checked.is_ok() {
                checked = self.expr(expr, &visible);
            }
        });
        checked?;
        match op {
            Op::Scan(scan) => self.scan(scan),
            Op::Values(values) => values.rows.iter().try_for_each(|row| {
                count("values in a row", row.len(), values.columns.len(), values.columns.len())?;
                values
                    .columns
                    .iter()
                    .zip(row)
                    .try_for_each(|(id, e)| self.fills(*id, e.data_type()))
            }),
            Op::Filter(conjuncts) => conjuncts.iter().try_for_each(condition),
            Op::Project(project) => {
                self.within(project.keep.iter(), &given)?;
                project.computed.iter().try_for_each(|(id, e)| self.fills(*id, e.data_type()))
            }
            Op::Apply(join) if join.kind == JoinKind::Full => {
                require(false, "an Apply cannot be a full join")
            }
            Op::Join(join) | Op::Apply(join) => {
                if let JoinKind::Mark { column, .. } = join.kind {
                    self.fills(column, &DataType::Boolean)?;
                }
                join.exprs().try_for_each(condition)
            }
            Op::Aggregate(aggregate) => self.aggregate(aggregate, &given),
            Op::Window(window) => self.window(window, &given),
            Op::Limit(limit) => self.limit(limit, &given),
            Op::Lock(lock) => {
                self.addresses(lock.targets.iter().map(|(address, _)| *address), &inputs[0])?;
                self.limit(&lock.limit, &given)
            }
            Op::Write(write) => self.write(write, inputs, outer),
            Op::FunctionScan(scan) => self.function_scan(scan),
            Op::SetOp(set) => self.set_op(set, inputs),
            Op::Recursive(recursive) => {
                require(recursive.union.kind == SetKind::Union, "only a union can be recursive")?;
                self.set_op(&recursive.union, inputs)
            }
            Op::CteScan(scan) => self.cte_scan(scan),
            Op::Extension(extension) => self.within(extension.passed.iter(), &given),
            Op::With(_) => Ok(()),
        }
    }

    fn expr(&self, expr: &Expr, visible: &ColumnSet) -> Checked {
        self.within(expr.columns().iter(), visible)?;
        exprs::check(expr, &|column| self.columns.get(column).data_type)
    }

    pub(super) fn fills(&self, column: ColumnId, value: &DataType) -> Checked {
        let info = self.columns.get(column);
        stored(format_args!("the value of {info}"), value, info.data_type)
    }

    fn limit(&self, limit: &Limit, given: &ColumnSet) -> Checked {
        self.within(limit.order.iter().map(|key| key.column), given)?;
        limit.count.iter().chain(&limit.offset).try_for_each(|rows| {
            fixed(rows, "a limit or an offset").and(meets(rows, &DataType::Int64))
        })
    }

    fn scan(&self, scan: &Scan) -> Checked {
        let table = &scan.table;
        let origin = self.columns.get(scan.first).origin;
        let registered = origin.is_some_and(|origin| {
            origin.position == 0
                && (Arc::ptr_eq(origin.table, table) || origin.table.columns == table.columns)
        });
        let stray = scan.columns.iter().find(|column| scan.position(*column).is_none());
        if let Some(id) = stray.or((!registered && !table.columns.is_empty()).then_some(scan.first))
        {
            return Err(Defect::ForeignColumn(id));
        }
        scan.index.name().into_iter().try_for_each(|name| {
            let exists = table.indexes.iter().any(|index| index.name == *name);
            require(exists, format_args!("the table {} has no index {name}", table.name))
        })?;
        table.validate().map_err(super::malformed)
    }

    fn aggregate(&self, aggregate: &Aggregate, given: &ColumnSet) -> Checked {
        at_most("grouping sets", aggregate.sets.len(), limits::GROUPING_SETS)?;
        self.within(aggregate.group.iter(), given)?;
        let subsets = aggregate.sets.iter().all(|set| set.is_subset(&aggregate.group));
        require(subsets, "a grouping set has a column that is not a grouping column")?;
        aggregate.calls.iter().try_for_each(|(column, call)| {
            arguments(&call.function, &call.arguments)?;
            if call.builtin() == Some(BuiltinAggregate::Grouping) {
                let grouped = |e: &Expr| e.as_column().is_some_and(|c| aggregate.group.contains(c));
                require(call.arguments.iter().all(grouped), "grouping takes grouping columns")?;
            }
            call.filter.iter().try_for_each(condition)?;
            self.fills(*column, &call.data_type)
        })
    }

    fn window(&self, window: &Window, given: &ColumnSet) -> Checked {
        use WindowFunction::*;
        let keys = window.order.iter().map(|key| key.column);
        self.within(window.partition.iter().chain(keys), given)?;
        window.calls.iter().try_for_each(|(column, call)| {
            let between = |a, b| count("window arguments", call.arguments.len(), a, b);
            match &call.function {
                RowNumber | Rank | DenseRank | PercentRank | CumeDist => between(0, 0),
                Ntile | FirstValue | LastValue => between(1, 1),
                Lag | Lead => between(1, 3),
                NthValue => between(2, 2),
                Aggregate(function) => arguments(function, &call.arguments),
            }?;
            call.filter.iter().try_for_each(condition)?;
            frame(call, window.order.len())?;
            self.fills(*column, &call.data_type)
        })
    }

    fn set_op(&self, set: &SetOp, inputs: &[Rel]) -> Checked {
        count("lists of input columns", set.inputs.len(), inputs.len(), inputs.len())?;
        set.inputs.iter().zip(inputs).try_for_each(|(read, input)| {
            count("columns of an input", read.len(), set.columns.len(), set.columns.len())?;
            self.within(read.iter().copied(), input.columns())?;
            let mut pairs = set.columns.iter().zip(read);
            pairs.try_for_each(|(new, old)| self.fills(*new, self.columns.get(*old).data_type))
        })
    }

    fn cte_scan(&self, scan: &CteScan) -> Checked {
        let visible = self.visible_ctes.iter().rfind(|(cte, _)| *cte == scan.cte);
        let (_, stored) = visible.ok_or(Defect::MissingCte(scan.cte))?;
        self.within(scan.columns.iter().map(|(_, old)| *old), stored)?;
        let mut pairs = scan.columns.iter();
        pairs.try_for_each(|(new, old)| self.fills(*new, self.columns.get(*old).data_type))
    }
}

fn input_count(op: &Op) -> (usize, usize) {
    match op {
        Op::Scan(_) | Op::Values(_) | Op::CteScan(_) | Op::FunctionScan(_) => (0, 0),
        Op::Lock(_) => (1, 1),
        Op::Filter(_) | Op::Project(_) | Op::Aggregate(_) | Op::Window(_) | Op::Limit(_) => (1, 1),
        Op::SetOp(SetOp { kind: SetKind::Union, .. }) => (2, usize::MAX),
        Op::Join(_) | Op::Apply(_) | Op::SetOp(_) | Op::With(_) | Op::Recursive(_) => (2, 2),
        Op::Extension(_) => (0, usize::MAX),
        Op::Write(write) => {
            let conflicts = write.insert().into_iter().flat_map(|insert| &insert.on_conflict);
            let inputs = 1 + conflicts.filter(|conflict| conflict.update.is_some()).count();
            (inputs, inputs)
        }
    }
}

fn arguments(function: &AggregateFunction, arguments: &[Expr]) -> Checked {
    use BuiltinAggregate::*;
    let Some(builtin) = function.builtin() else { return Ok(()) };
    let (least, most) = match builtin {
        Count => (0, usize::MAX),
        StringAgg => (1, 2),
        Grouping => (1, 31),
        _ => (1, 1),
    };
    count("aggregate arguments", arguments.len(), least, most)?;
    arguments.iter().try_for_each(|argument| match (builtin, argument.data_type()) {
        (BoolAnd | BoolOr, _) => condition(argument),
        (Count | Min | Max | AnyValue | Grouping | StringAgg, _) => Ok(()),
        (Sum | Avg, DataType::Interval) | (_, DataType::Float32 | DataType::Float64) => Ok(()),
        _ => meets(argument, &DataType::NUMERIC),
    })
}

fn frame(call: &WindowCall, sort_keys: usize) -> Checked {
    [&call.frame.start, &call.frame.end].into_iter().try_for_each(|bound| {
        let (FrameBound::Preceding(offset) | FrameBound::Following(offset)) = bound else {
            return Ok(());
        };
        fixed(offset, "a frame's offset")?;
        match call.frame.unit {
            FrameUnit::Range => count("sort key for a RANGE offset", sort_keys, 1, 1),
            FrameUnit::Rows | FrameUnit::Groups => meets(offset, &DataType::Int64),
        }
    })
}

fn fixed(expr: &Expr, what: impl Display) -> Checked {
    require(expr.columns().is_empty(), format_args!("{what} must not read a column"))
}
