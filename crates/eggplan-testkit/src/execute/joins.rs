//! Joins of every kind and by every algorithm.

use eggplan::ir::{ColumnSet, EquiJoin, Expr, Join, JoinKey, JoinKind, PlanNode, Side, Value};

use super::{Ran, Run, RunError, WorkerRows, require};
use crate::Row;
use crate::row::Tuple;

impl Run<'_> {
    pub(super) fn hash_join(
        &mut self,
        node: &PlanNode,
        join: &EquiJoin,
        build: Side,
        left: &[Row],
        right: &[Row],
    ) -> Ran {
        verify_sides(node, join)?;
        let right = self.shuffled(right.to_vec());
        let rows = self.join(node, &join.to_join(), left, &right)?;
        Ok(if build == Side::Left { self.shuffled(rows) } else { rows })
    }

    pub(super) fn merge_join(
        &mut self,
        node: &PlanNode,
        join: &EquiJoin,
        left: &[Row],
        right: &[Row],
    ) -> Ran {
        verify_sides(node, join)?;
        let is_sorted = |rows: &[Row], side: fn(&JoinKey) -> &Expr| -> Ran<bool> {
            let key = |row| self.values(join.keys.iter().map(side), row).map(Tuple);
            Ok(rows.iter().map(key).collect::<Ran<Vec<_>>>()?.is_sorted())
        };
        let sorted = is_sorted(left, |key| &key.left)? && is_sorted(right, |key| &key.right)?;
        require(sorted, format_args!("an input of MergeJoin is not sorted by its keys"))?;
        self.join(node, &join.to_join(), left, right)
    }

    pub(super) fn join(
        &mut self,
        node: &PlanNode,
        join: &Join,
        left: &[Row],
        right: &[Row],
    ) -> Ran {
        let mut rows = Vec::new();
        for row in left {
            rows.extend(self.join_one(join, row, right, &node.inputs[1].columns)?);
        }
        if join.kind != JoinKind::Full {
            return Ok(rows);
        }
        for row in right {
            if self.matches(join, row, left)?.is_empty() {
                rows.push(padded(row, &node.inputs[0].columns));
            }
        }
        Ok(self.shuffled(rows))
    }

    /// A left row meets the right rows of its own worker.
    pub(super) fn apply(
        &mut self,
        join: &Join,
        left: &PlanNode,
        right: &PlanNode,
    ) -> Ran<WorkerRows> {
        require(join.kind != JoinKind::Full, format_args!("an Apply cannot be a full join"))?;
        let mut spread = self.node(left)?;
        for (worker, rows) in spread.iter_mut().enumerate() {
            for row in std::mem::take(rows) {
                self.outer.push(row.clone());
                let found = self.node(right);
                self.outer.pop();
                rows.extend(self.join_one(join, &row, &found?[worker], &right.columns)?);
            }
        }
        Ok(spread)
    }

    fn matches<'r>(&mut self, join: &Join, row: &Row, others: &'r [Row]) -> Ran<Vec<&'r Row>> {
        self.spend(others.len())?;
        let matching = |other| Ok(self.holds(&join.on, &[row, other])?.then_some(other));
        others.iter().map(matching).filter_map(Result::transpose).collect()
    }

    /// The rows that one left row gives.
    fn join_one(&mut self, join: &Join, row: &Row, right: &[Row], columns: &ColumnSet) -> Ran {
        use JoinKind::*;
        let matches = self.matches(join, row, right)?;
        Ok(match (&join.kind, matches.len()) {
            (Left | Full | Single, 0) => vec![padded(row, columns)],
            (Single, 2..) => {
                return Err(RunError::Failed("a scalar subquery gave more than one row".into()));
            }
            (Inner | Left | Full | Single, _) => matches.iter().map(|m| row.joined(m)).collect(),
            (Semi, 1..) | (Anti, 0) => vec![row.clone()],
            (Semi | Anti, _) => vec![],
            (Mark { column, test: None }, found) => vec![row.clone().with(*column, found > 0)],
            (Mark { column, test: Some(test) }, _) => {
                let tests = matches.iter().map(|other| self.value(test, &[row, other]));
                let outcomes = tests.collect::<Ran<Vec<_>>>()?;
                let mark = [true.into(), Value::Null].into_iter().find(|v| outcomes.contains(v));
                vec![row.clone().with(*column, mark.unwrap_or(false.into()))]
            }
            (other, _) => return Err(RunError::Unsupported(format!("a {} join", other.name()))),
        })
    }
}

fn padded(row: &Row, columns: &ColumnSet) -> Row {
    columns.iter().fold(row.clone(), |row, column| row.with(column, Value::Null))
}

fn verify_sides(node: &PlanNode, join: &EquiJoin) -> Ran<()> {
    let (left, right) = (&node.inputs[0].columns, &node.inputs[1].columns);
    let apart = (join.keys.iter())
        .all(|key| !key.left.columns().intersects(right) && !key.right.columns().intersects(left));
    require(apart, format_args!("a key of {} reads the wrong input", node.op.name()))?;
    let is_mixed = |key: &&JoinKey| {
        let (a, b) = (key.left.data_type(), key.right.data_type());
        a != b && a.is_number() && b.is_number()
    };
    let mixed = join.keys.iter().find(is_mixed);
    require(mixed.is_none(), format_args!("the sides of a key differ in type: {mixed:?}"))
}
