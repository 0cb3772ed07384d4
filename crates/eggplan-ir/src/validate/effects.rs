//! What writes, locks and table functions ask of their parts and of their places.

use super::{Checked, Validator, count, exprs, require};
use crate::{
    ColumnId, ColumnSet, ConflictTarget, DataType, FunctionScan, JoinKind, Op, Rel, Table, Write,
};

impl Validator<'_> {
    pub(super) fn write(&self, write: &Write, inputs: &[Rel], outer: &ColumnSet) -> Checked {
        let (table, rows) = (&*write.table, &inputs[0]);
        table.validate().map_err(super::malformed)?;
        self.within(write.passed.iter(), rows.columns())?;
        for (column, position) in write.returned.iter().chain(write.conflicting()) {
            table.has("a returned column", [*position].into_iter())?;
            self.fills(*column, &table.columns[*position].data_type)?;
        }
        stored(table, write.assignments().map(|assignment| assignment.column))?;
        let Some(insert) = write.insert() else {
            let scan = write.address().and_then(|address| rows.scan_at(address));
            let is_target = scan.is_some_and(|scan| scan.table.name == table.name);
            require(is_target, format_args!("it needs the address of a row of {}", table.name))?;
            return self.within(write.address(), rows.columns());
        };
        stored(table, insert.columns.iter().copied())?;
        self.within(insert.order.iter().map(|key| key.column), rows.columns())?;
        count("rows to insert", insert.rows.len(), 1, usize::MAX)?;
        let (width, visible) = (insert.columns.len(), rows.columns() | outer);
        for row in &insert.rows {
            count("values in a row", row.len(), width, width)?;
            self.within(row.iter().flatten().flat_map(|it| it.columns().iter()), &visible)?;
        }
        for conflict in &insert.on_conflict {
            if let ConflictTarget::Index(keys, predicate) = &conflict.target {
                count("keys of a conflict", keys.len(), 1, usize::MAX)?;
                keys.iter().chain(predicate).try_for_each(|it| table.computes("a conflict", it))?;
            }
        }
        let both: ColumnSet = write.conflicting().map(|(column, _)| *column).collect();
        let updates = insert.on_conflict.iter().filter_map(|conflict| conflict.update.as_ref());
        updates.zip(&inputs[1..]).try_for_each(|(assignments, input)| {
            let read = assignments.iter().flat_map(|it| it.exprs());
            self.within(read.flat_map(|it| it.columns().iter()), &(&both | input.columns()))
        })
    }

    pub(super) fn addresses(&self, all: impl Iterator<Item = ColumnId>, input: &Rel) -> Checked {
        all.into_iter().try_for_each(|address| {
            self.within([address], input.columns())?;
            require(input.scan_at(address).is_some(), "only the address of a row can be locked")
        })
    }

    pub(super) fn function_scan(&self, scan: &FunctionScan) -> Checked {
        count("calls", scan.calls.len(), 1, usize::MAX)?;
        for call in &scan.calls {
            let declared = call.function.columns();
            count("columns of a function", call.columns.len(), declared.len(), declared.len())?;
            call.columns
                .iter()
                .zip(declared)
                .try_for_each(|(id, it)| self.fills(*id, &it.data_type))?;
            if call.function.is_series() {
                count("arguments of a series", call.arguments.len(), 2, 3)?;
                call.arguments.iter().try_for_each(|it| exprs::meets(it, &DataType::Int64))?;
            }
        }
        scan.ordinality.into_iter().try_for_each(|column| self.fills(column, &DataType::Int64))
    }
}

fn stored(table: &Table, mut positions: impl Iterator<Item = usize>) -> Checked {
    positions.try_for_each(|at| {
        let is_stored = at < table.columns.len() && at != table.stored_width();
        require(is_stored, format_args!("{} stores no column {at}", table.name))
    })
}

/// Checks that the input at `position`, which writes, runs exactly once and to its end.
pub(super) fn keeps_write(rel: &Rel, position: usize) -> Checked {
    let keeps = match rel.parts() {
        (Op::Project(_) | Op::With(_), _) => true,
        (Op::Join(join) | Op::Apply(join), [left, right]) => match (&join.kind, position) {
            (JoinKind::Left | JoinKind::Single | JoinKind::Mark { .. }, 0) => true,
            (JoinKind::Inner, 0) => join.on.is_empty() && right.facts().min_rows() > 0,
            (JoinKind::Inner, _) => {
                matches!(rel.op(), Op::Join(_)) && join.on.is_empty() && left.facts().min_rows() > 0
            }
            _ => false,
        },
        _ => false,
    };
    require(keeps, "it could keep a write from running: make that the definition of a With")
}
