//! Set operations.

use eggplan_ir::{ColumnId, ColumnSet, Op, Rel, SetKind, SetOp};
use itertools::Itertools;

use super::select::{Compound, Item, Select, Stage};
use super::sql::{LINE, VOLATILE};
use super::{PrintError, Printer, Result};

/// The most `SELECT`s that SQLite takes in one set operation.
const SQLITE_MAX_OPERANDS: usize = 500;

impl Printer {
    pub(super) fn set_operation(&mut self, set: &SetOp, inputs: &[Rel]) -> Result<Select> {
        if self.is_sqlite() && set.all && set.kind != SetKind::Union {
            let numbered = self.number_duplicates(set, inputs);
            return self.rel(&numbered, &set.columns.iter().copied().collect());
        }
        if self.is_sqlite() && inputs.len() > SQLITE_MAX_OPERANDS {
            return self.union_of_unions(set, inputs);
        }
        let mut result = Select { stage: Stage::Compound, ..Select::default() };
        for (input, columns) in inputs.iter().zip(&set.inputs) {
            let (operand, items) = self.operand(input, columns)?;
            result.nesting = result.nesting.max(operand.nesting);
            result.reads_local_cte |= operand.reads_local_cte;
            result.holds |= operand.holds & VOLATILE;
            result.from.tables = result.from.tables.max(operand.from.tables);
            result.from.is_recursive |= operand.from.is_recursive;
            if let Some(compound) = &mut result.compound {
                compound.rest.extend([LINE, keyword(set), LINE, &self.render(operand, &items)]);
            } else {
                let (keyword, rest) = self.clauses(operand, &items);
                let first = items.into_iter().map(|item| item.sql).collect();
                result.compound =
                    Some(Compound { columns: set.columns.clone(), keyword, first, rest });
            }
        }
        for (position, &column) in set.columns.iter().enumerate() {
            self.note_sources(
                column,
                set.inputs.iter().filter_map(|listed| listed.get(position).copied()),
            );
        }
        match result.compound {
            Some(_) => Ok(result),
            None => Err(PrintError::Invalid("a set operation has no inputs".to_owned())),
        }
    }

    /// One input as a plain `SELECT`, since the engines rank the operators differently and SQLite
    /// takes no parentheses.
    pub(super) fn operand(
        &mut self,
        input: &Rel,
        columns: &[ColumnId],
    ) -> Result<(Select, Vec<Item>)> {
        let select = self.rel(input, &columns.iter().copied().collect())?;
        let select = self.ready(select, Stage::Windowed, &ColumnSet::new())?;
        let mut select = self.ready_to_list(select, columns)?;
        self.keep_empty_group(&mut select);
        let items = columns.iter().map(|column| self.item(&select, *column, None)).try_collect()?;
        Ok((select, items))
    }

    fn union_of_unions(&mut self, set: &SetOp, inputs: &[Rel]) -> Result<Select> {
        let parts = inputs.chunks(SQLITE_MAX_OPERANDS).zip(set.inputs.chunks(SQLITE_MAX_OPERANDS));
        let part = |(inputs, columns): (&[Rel], &[Vec<ColumnId>])| {
            let part = SetOp::new(set.kind, set.all, set.columns.clone(), columns.to_vec());
            Rel::new(Op::SetOp(part), inputs.iter().cloned())
        };
        let parts = parts.map(part).collect_vec();
        let columns = vec![set.columns.clone(); parts.len()];
        self.set_operation(&SetOp::new(set.kind, set.all, set.columns.clone(), columns), &parts)
    }
}

pub(super) fn keyword(set: &SetOp) -> &'static str {
    match (set.kind, set.all) {
        (SetKind::Union, true) => "UNION ALL",
        (SetKind::Union, false) => "UNION",
        (SetKind::Intersect, true) => "INTERSECT ALL",
        (SetKind::Intersect, false) => "INTERSECT",
        (SetKind::Except, true) => "EXCEPT ALL",
        (SetKind::Except, false) => "EXCEPT",
    }
}
