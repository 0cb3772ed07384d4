//! Set operations.

use eggplan_ir::{ColumnId, ColumnSet, Op, Rel, SetKind, SetOp};
use itertools::Itertools;

use super::select::{Compound, Item, Select, Stage};
use super::sql::{LINE, VOLATILE};
use super::{PrintError, Printer, Result};

impl Printer {
    pub(crate) fn set_operation(&mut self, set: &SetOp, inputs: &[Rel]) -> Result<Select> {
        if !self.can.bag_operations && set.all && set.kind != SetKind::Union {
            let numbered = self.number_duplicates(set, inputs);
            return self.rel(&numbered, &set.columns.iter().copied().collect());
        }
        if inputs.len() > self.can.max_set_operands {
            return self.union_of_unions(set, inputs);
        }
        let mut result = Select { stage: Stage::Compound, ..Select::default() };
        let operands =
            inputs.iter().zip(&set.inputs).map(|(input, listed)| self.operand(input, listed));
        let mut operands: Vec<_> = operands.try_collect()?;
        for (position, &column) in set.columns.iter().enumerate() {
            let sources = set.inputs.iter().filter_map(|listed| listed.get(position));
            let sources = sources.map(|source| self.columns.expr(*source)).collect_vec();
            self.places.note(column, &sources);
            let items = operands.iter_mut().filter_map(|(_, items)| items.get_mut(position));
            for (item, source) in items.zip(&sources) {
                let all = [self.columns.expr(column)];
                item.sql = self.writer.alternative(self, item.sql.clone(), source, &all)?;
            }
        }
        for (operand, items) in operands {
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
        match result.compound {
            Some(_) => Ok(result),
            None => Err(PrintError::Invalid("a set operation has no inputs".to_owned())),
        }
    }

    /// One input as a plain `SELECT`, since the engines rank the operators differently and SQLite
    /// takes no parentheses.
    pub(crate) fn operand(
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
        let parts = inputs
            .chunks(self.can.max_set_operands)
            .zip(set.inputs.chunks(self.can.max_set_operands));
        let part = |(inputs, columns): (&[Rel], &[Vec<ColumnId>])| {
            let part = SetOp::new(set.kind, set.all, set.columns.clone(), columns.to_vec());
            Rel::new(Op::SetOp(part), inputs.iter().cloned())
        };
        let parts = parts.map(part).collect_vec();
        let columns = vec![set.columns.clone(); parts.len()];
        self.set_operation(&SetOp::new(set.kind, set.all, set.columns.clone(), columns), &parts)
    }
}

pub(crate) fn keyword(set: &SetOp) -> &'static str {
    match (set.kind, set.all) {
        (SetKind::Union, true) => "UNION ALL",
        (SetKind::Union, false) => "UNION",
        (SetKind::Intersect, true) => "INTERSECT ALL",
        (SetKind::Intersect, false) => "INTERSECT",
        (SetKind::Except, true) => "EXCEPT ALL",
        (SetKind::Except, false) => "EXCEPT",
    }
}
