//! Set operations, and the common table expressions that are built like them.

use std::collections::BTreeSet;

use eggplan::ir::{ColumnId, CteScan, PlanNode, Recursive, SetKind, SetOp};

use super::{Ran, Run, RunError, WorkerRows, require_columns, workers};
use crate::Row;
use crate::row::Tuple;

impl Run<'_> {
    pub(super) fn set_op(&mut self, set: &SetOp, inputs: &[Vec<Row>]) -> Ran {
        let mut inputs = set.inputs.iter().zip(inputs).map(|(read, rows)| tuples(rows, read));
        let mut kept = inputs.next().unwrap_or_default();
        if set.kind == SetKind::Union {
            kept.extend(inputs.by_ref().flatten());
        }
        if !set.all {
            kept = BTreeSet::from_iter(kept).into_iter().collect();
        }
        // Each row of the second input cancels or confirms one row of the first.
        for mut others in inputs {
            kept.retain(|row| {
                let twin = others.iter().position(|other| other == row).map(|at| others.remove(at));
                twin.is_some() == (set.kind == SetKind::Intersect)
            });
        }
        let rows = named(kept, &set.columns);
        Ok(if set.is_union_all() { rows } else { self.shuffled(rows) })
    }

    pub(super) fn cte_scan(&mut self, scan: &CteScan) -> Ran<WorkerRows> {
        let missing =
            || RunError::Broken(format!("CteScan reads {:?} outside its scope", scan.cte));
        let stored = self.ctes.get(&scan.cte).ok_or_else(missing)?;
        // A column that was not stored stays absent, which the check of the node reports.
        let renamed = |row: &Row| {
            let columns = scan.columns.iter();
            columns.filter_map(|(new, old)| Some((*new, row.get(*old)?.clone()))).collect()
        };
        let spread: WorkerRows =
            stored.iter().map(|rows| rows.iter().map(renamed).collect()).collect();
        Ok(spread.into_iter().map(|rows| self.shuffled(rows)).collect())
    }

    pub(super) fn recursive(
        &mut self,
        recursive: &Recursive,
        first: &PlanNode,
        step: &PlanNode,
    ) -> Ran<WorkerRows> {
        let union = &recursive.union;
        let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
        let rounds = [first, step].into_iter().zip(&union.inputs);
        for (input, read) in rounds.clone().take(1).chain(rounds.skip(1).cycle()) {
            require_columns("Recursive", read.iter().copied(), &input.columns)?;
            let rows = workers::on_first("Recursive", self.node(input)?, &input.distribution)?;
            let mut added = tuples(&rows, read);
            added.retain(|row| union.all || seen.insert(row.clone()));
            if added.is_empty() {
                break;
            }
            let added = named(added, &union.columns);
            all.extend_from_slice(&added);
            self.ctes.insert(recursive.cte, self.place(added, &Default::default()));
        }
        self.ctes.remove(&recursive.cte);
        let all = self.shuffled(all);
        Ok(self.place(all, &Default::default()))
    }
}

fn tuples(rows: &[Row], columns: &[ColumnId]) -> Vec<Tuple> {
    rows.iter().map(|row| Tuple(row.values(columns.iter().copied()))).collect()
}

fn named(tuples: Vec<Tuple>, columns: &[ColumnId]) -> Vec<Row> {
    tuples.into_iter().map(|Tuple(values)| columns.iter().copied().zip(values).collect()).collect()
}
