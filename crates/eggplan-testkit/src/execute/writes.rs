//! Writes and table functions. Changes go to a copy of the tables, so no scan meets one.

use std::collections::{BTreeMap, BTreeSet};

use eggplan::ir::{
    Assignment, Change, ColumnId, ConflictTarget, Expr, FunctionScan, Insert, Key, PlanNode, Table,
    TableName, Value, Violation, Write,
};

use super::{Ran, Run, RunError, WorkerRows, require_order, workers};
use crate::row::Tuple;
use crate::{Database, Row};

/// The tables that were written. A row's address is its position, so a deleted one leaves a gap.
pub(super) type Written = BTreeMap<TableName, Vec<Option<Vec<Value>>>>;

impl Run<'_> {
    pub(super) fn functions(&mut self, scan: &FunctionScan) -> Ran {
        let mut sets = Vec::new();
        for call in &scan.calls {
            sets.push(call.function.evaluate(&self.values(&call.arguments, &Row::default())?)?);
        }
        let row = |at: usize| {
            let cells = scan.calls.iter().zip(&sets).flat_map(|(call, rows)| {
                let values = rows.get(at).into_iter().flatten().cloned();
                call.columns.iter().copied().zip(values.chain(std::iter::repeat(Value::Null)))
            });
            cells.chain(scan.ordinality.map(|it| (it, Value::Integer(at as i64 + 1)))).collect()
        };
        Ok((0..sets.iter().map(Vec::len).max().unwrap_or(0)).map(row).collect())
    }

    pub(super) fn write(
        &mut self,
        write: &Write,
        input: &PlanNode,
        conflicts: &[PlanNode],
    ) -> Ran<WorkerRows> {
        let rows = workers::on_first(write.name(), self.node(input)?, &input.distribution)?;
        let name = &write.table.name;
        let stored = || self.data.rows(name).iter().cloned().map(Some).collect();
        let mut table = self.written.remove(name).unwrap_or_else(stored);
        let changed = match &write.change {
            Change::Insert(insert) => self.insert(write, insert, &rows, conflicts, &mut table)?,
            _ => self.modify(write, &rows, &mut table)?,
        };
        self.written.insert(name.clone(), table);
        let mut spread = vec![Vec::new(); self.workers];
        spread[0] = changed
            .iter()
            .map(|(row, stored)| row.joined(&named(&write.returned, stored)))
            .collect();
        Ok(spread)
    }

    /// The tables after the run, if it wrote any.
    pub(super) fn changed_tables(&self) -> Option<Database> {
        let mut data = (!self.written.is_empty()).then(|| self.data.clone())?;
        for (name, rows) in &self.written {
            *data.rows_mut(name) = rows.iter().flatten().cloned().collect();
        }
        Some(data)
    }

    /// Each input row that changed a stored one, with that as it is now, or as it was if it is gone.
    fn modify(
        &mut self,
        write: &Write,
        rows: &[Row],
        table: &mut [Option<Vec<Value>>],
    ) -> Ran<Vec<(Row, Vec<Value>)>> {
        let (mut changed, mut seen) = (Vec::new(), BTreeSet::new());
        for row in rows {
            let Some(&Value::Integer(address)) = write.address().and_then(|it| row.get(it)) else {
                return Err(RunError::Broken(format!("{} lacks a row's address", write.name())));
            };
            let at = address as usize;
            let Some(old) = table.get(at).cloned().flatten().filter(|_| seen.insert(at)) else {
                let reads_match = write.assignments().next().is_some() || !write.passed.is_empty();
                self.choices += usize::from(reads_match);
                continue;
            };
            let Change::Update(_, assignments) = &write.change else {
                table[at] = None;
                changed.push((row.clone(), old));
                continue;
            };
            let new = self.assigned(&write.table, old, assignments, row)?;
            if self.makes_room(write, &new, Some(at), table)? {
                table[at] = Some(new.clone());
                changed.push((row.clone(), new));
            }
        }
        Ok(changed)
    }

    fn insert(
        &mut self,
        write: &Write,
        insert: &Insert,
        rows: &[Row],
        conflicts: &[PlanNode],
        table: &mut Vec<Option<Vec<Value>>>,
    ) -> Ran<Vec<(Row, Vec<Value>)>> {
        require_order("the input of Insert", rows, &insert.order)?;
        let (mut changed, mut touched) = (Vec::new(), BTreeSet::new());
        for (row, cells) in rows.iter().flat_map(|row| insert.rows.iter().map(move |it| (row, it)))
        {
            let given =
                insert.columns.iter().zip(cells).map(|(at, it)| Assignment::new(*at, it.clone()));
            let blank = vec![Value::Null; write.table.stored_width()];
            let mut new = self.assigned(&write.table, blank, &given.collect::<Vec<_>>(), row)?;
            let mut place = None;
            if let Some((clause, at, old)) = conflict(&write.table, insert, &new, table)? {
                // Which of two rows with one key comes first is open.
                self.choices += usize::from(rows.len() > 1 && touched.contains(&at));
                let Some(assignments) = &insert.on_conflict[clause].update else { continue };
                let earlier = insert.on_conflict[..clause].iter().filter(|it| it.update.is_some());
                let both = named(&insert.existing, &old).joined(&named(&insert.excluded, &new));
                self.outer.push(both.clone());
                let found = conflicts.get(earlier.count()).map(|input| self.node(input));
                self.outer.pop();
                let Some(found) = found.transpose()?.into_iter().flatten().flatten().next() else {
                    continue;
                };
                (new, place) = (
                    self.assigned(&write.table, old, assignments, &both.joined(&found))?,
                    Some(at),
                );
            }
            if self.makes_room(write, &new, place, table)? {
                let at = place.unwrap_or(table.len());
                table.resize(table.len().max(at + 1), None);
                table[at] = Some(new.clone());
                touched.insert(at);
                changed.push((row.clone(), new));
            }
        }
        Ok(changed)
    }

    /// A catalog knows no defaults, so each is NULL.
    fn assigned(
        &self,
        table: &Table,
        mut stored: Vec<Value>,
        assignments: &[Assignment],
        row: &Row,
    ) -> Ran<Vec<Value>> {
        for Assignment { column, path, value, .. } in assignments {
            let Some(cell) = stored.get_mut(*column).filter(|_| path.is_empty()) else {
                return Err(RunError::Unsupported(
                    "an assignment to a part of a value, or to a system column".into(),
                ));
            };
            let value = value.as_ref().map_or(Ok(Value::Null), |it| self.value(it, &[row]))?;
            let data_type = &table.columns[*column].data_type;
            *cell = if data_type.is_other() { value } else { value.cast(data_type)? };
        }
        Ok(stored)
    }

    /// Whether `new` is to be stored, in `place` or else as a further row. Foreign keys are not tested.
    fn makes_room(
        &mut self,
        write: &Write,
        new: &[Value],
        place: Option<usize>,
        stored: &mut [Option<Vec<Value>>],
    ) -> Ran<bool> {
        let table = &write.table;
        let row: Row =
            new.iter().enumerate().map(|(at, it)| (ColumnId::new(at), it.clone())).collect();
        let mut is_valid =
            table.columns.iter().zip(new).all(|(it, value)| it.nullable || !value.is_null());
        for check in &table.checks {
            is_valid &= self.value(check, &[&row])? != Value::Boolean(false);
        }
        let rivals = table.keys.iter().flat_map(|key| holders(key, new, stored));
        let rivals: Vec<_> = rivals.filter(|at| Some(*at) != place).collect();
        match write.on_violation {
            _ if is_valid && rivals.is_empty() => return Ok(true),
            Some(Violation::Replace) if is_valid => {
                rivals.into_iter().for_each(|at| stored[at] = None)
            }
            Some(Violation::Ignore) => {}
            _ => {
                return Err(RunError::Failed(format!(
                    "a row breaks a constraint of {}",
                    table.name
                )));
            }
        }
        self.choices += 1;
        Ok(write.on_violation == Some(Violation::Replace))
    }
}

/// The first clause for a key that `new` shares with a stored row, that row's address, and the row.
fn conflict(
    table: &Table,
    insert: &Insert,
    new: &[Value],
    stored: &[Option<Vec<Value>>],
) -> Ran<Option<(usize, usize, Vec<Value>)>> {
    for (clause, on_conflict) in insert.on_conflict.iter().enumerate() {
        let keys: Vec<_> = match &on_conflict.target {
            ConflictTarget::Any => table.keys.clone(),
            ConflictTarget::Index(keys, None) if keys.iter().all(|it| it.as_column().is_some()) => {
                vec![Key::unique(Vec::from_iter(
                    keys.iter().filter_map(Expr::as_column).map(ColumnId::index),
                ))]
            }
            _ => {
                return Err(RunError::Unsupported(
                    "a conflict on anything but plain columns".into(),
                ));
            }
        };
        if let Some(at) = keys.iter().flat_map(|key| holders(key, new, stored)).next() {
            return Ok(stored[at].clone().map(|old| (clause, at, old)));
        }
    }
    Ok(None)
}

/// The addresses of the rows that agree with `new` in the key, which no NULL does.
fn holders(key: &Key, new: &[Value], stored: &[Option<Vec<Value>>]) -> Vec<usize> {
    let of = |row: &[Value]| {
        let values = key.columns.iter().map(|at| row.get(*at).filter(|it| !it.is_null()).cloned());
        values.collect::<Option<_>>().map(Tuple)
    };
    let wanted = of(new);
    let agrees = |at: &usize| wanted.is_some() && stored[*at].as_deref().and_then(of) == wanted;
    (0..stored.len()).filter(agrees).collect()
}

fn named(columns: &[(ColumnId, usize)], stored: &[Value]) -> Row {
    columns
        .iter()
        .map(|(column, at)| (*column, stored.get(*at).cloned().unwrap_or(Value::Null)))
        .collect()
}
