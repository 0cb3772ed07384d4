//! The error for the second row of a scalar subquery, which only a row that reads it may raise.

use eggplan_ir::{
    Aggregate, BuiltinAggregate, ColumnId, ColumnSet, CompareOp, DataType, Join, JoinKind, Op, Rel,
    Window, WindowCall, WindowFunction,
};

use super::join::Joining;
use super::rel::columns_of;
use super::select::Select;
use super::sql::{self, Sql};
use super::subquery::Comparison;
use super::{Printer, Result};

const SECOND_ROW: &str = "'more than one row returned by a subquery used as an expression'";

impl Printer {
    /// A left join in which a second match is an error.
    pub(crate) fn single_join(&mut self, joining: Joining<'_>) -> Result<Select> {
        let Joining { join, left, right, needed } = joining;
        let is_equality = |op| matches!(op, CompareOp::Eq | CompareOp::NotDistinct);
        let keys = Comparison::all(&join.on, right, is_equality).and_then(|keys| {
            keys.iter().map(|key| key.right.as_column()).collect::<Option<ColumnSet>>()
        });
        if self.can.unnests_subqueries {
            return self.count_matches(joining, keys);
        }
        let is_one_value = (needed & right.columns()).len() == 1;
        if is_one_value && (joining.is_lateral() || join.on.is_empty() || keys.is_none()) {
            return self.scalar_subquery(joining, true);
        }
        // Each right row is told how many would match along with it.
        let (right, on, partition) = match keys {
            Some(keys) => (right.clone(), join.on.clone(), keys),
            None => (right.clone().filter(join.on.clone()), Vec::new(), ColumnSet::new()),
        };
        let count = self.columns.add("matches", DataType::Int64);
        let call =
            WindowCall::new(WindowFunction::Aggregate(BuiltinAggregate::Count.function()), vec![]);
        let right =
            Rel::new(Op::Window(Window::new(partition, vec![], vec![(count, call)])), [right]);
        let (join, needed) = (Join::new(JoinKind::Left, on), needed | &ColumnSet::of(count));
        let mut select = self.join_tables(
            Joining { join: &join, left, right: &right, needed: &needed },
            "LEFT JOIN",
        )?;
        let (count, error) = (self.column(count)?, self.writer.error(SECOND_ROW));
        select
            .restrict(vec![Sql::atom(format!("CASE WHEN {count} > 1 THEN {error} ELSE TRUE END"))]);
        // A later join must not be able to drop the row before it is checked, nor to pad it.
        select.holds |= sql::SUBQUERY;
        Ok(select)
    }

    /// For an engine that would raise the error whether or not a row reads the value. The matches
    /// are counted, and each column checks the count where it is read.
    fn count_matches(&mut self, joining: Joining<'_>, keys: Option<ColumnSet>) -> Result<Select> {
        let Joining { join, left, right, needed } = joining;
        let (rows, on, keys) = match keys {
            Some(keys) => (right.clone(), join.on.clone(), keys),
            None => (right.clone().filter(join.on.clone()), Vec::new(), ColumnSet::new()),
        };
        let count = self.columns.add("matches", DataType::Int64);
        let mut calls = vec![(count, BuiltinAggregate::Count.function().call(Vec::new()))];
        let wanted = needed & right.columns();
        for column in wanted.iter() {
            calls.push((
                self.columns.add_like(column),
                BuiltinAggregate::AnyValue.of(self.columns.expr(column)),
            ));
        }
        let picked: Vec<_> = calls.iter().map(|(column, _)| *column).collect();
        let kind = if keys.is_empty() { JoinKind::Inner } else { JoinKind::Left };
        let (join, right) = (Join::new(kind, on), rows.aggregate(Aggregate::new(keys, calls)));
        let needed = &(needed - &wanted) | &picked.iter().copied().collect();
        let keyword = if join.kind == JoinKind::Inner { "JOIN" } else { "LEFT JOIN" };
        let mut select = self
            .join_tables(Joining { join: &join, left, right: &right, needed: &needed }, keyword)?;
        for (column, value) in wanted.iter().zip(&picked[1..]) {
            let error = self.second_row(column)?;
            let checked = format!(
                "CASE WHEN {} > 1 THEN {error} ELSE {} END",
                self.column(count)?,
                self.column(*value)?
            );
            self.places.note(column, [&self.columns.expr(*value)]);
            self.fallible.insert(column);
            self.counted.insert(column);
            self.define(&mut select, column, Sql::atom(checked).with(sql::COLUMN | error.holds));
        }
        Ok(select)
    }

    /// What the subquery's `column` is where there is a second row.
    pub(crate) fn second_row(&mut self, column: ColumnId) -> Result<Sql> {
        let error = Sql::atom(self.writer.error(SECOND_ROW));
        let Some(reader) = self.readers.get(&column).cloned() else { return Ok(error) };
        let (copy, _) = reader.duplicate(&mut self.columns);
        let rows = self.rel(&copy, &ColumnSet::new())?;
        let rows = self.subquery(&mut Select::default(), rows, &[])?;
        Ok(Sql::atom(format!("CASE WHEN EXISTS {rows} THEN {error} END")).with(rows.holds))
    }

    /// Notes which table an inner join compares with each scalar subquery. The engine may run the
    /// subquery first, to search or hash by it, but must not fail if the table has no rows to compare.
    pub(crate) fn note_readers(&mut self, Joining { join, left, right, .. }: Joining<'_>) {
        if self.can.checks_scalar_subquery && !self.can.unnests_subqueries {
            return;
        }
        let reads = columns_of(&join.on);
        for (own, other) in [(left, right), (right, left)].into_iter().filter(|it| it.0.can_fail())
        {
            for column in (&reads & own.columns()).iter() {
                let is_subquery = sources(own, column).any(|rel| matches!(rel.op(), Op::Join(join) if join.kind == JoinKind::Single && join.on.is_empty()));
                let compared = (&reads & other.columns()).first().filter(|_| is_subquery);
                let is_plain = |rel: &&Rel| {
                    super::seek::table_of(rel).is_some()
                        && !rel.can_fail()
                        && !rel.is_volatile()
                        && rel.outer_columns().is_empty()
                };
                if let Some(table) =
                    compared.and_then(|compared| sources(other, compared).find(is_plain))
                {
                    self.readers.insert(column, table.clone());
                }
            }
        }
    }
}

/// `rel` and the inputs through which it gets `column`. If one has no rows, nor has `rel`.
fn sources(rel: &Rel, column: ColumnId) -> impl Iterator<Item = &Rel> {
    std::iter::successors(Some(rel), move |rel| {
        let inputs = match rel.op() {
            Op::Filter(_) | Op::Project(_) | Op::Join(Join { kind: JoinKind::Inner, .. }) => {
                rel.inputs()
            }
            Op::Limit(limit) if limit.is_fence() => rel.inputs(),
            Op::Join(join) if join.kind != JoinKind::Full => rel.inputs().get(..1)?,
            _ => return None,
        };
        inputs.iter().find(|input| input.columns().contains(column))
    })
}
