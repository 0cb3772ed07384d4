//! What a table's description must satisfy.

use super::{Checked, Invalid, count, exprs, require};
use crate::{ColumnId, DataType, Distribution, Expr, Table, Volatility};

impl Table {
    /// Checks that its keys, indexes, checks and layout name columns that it has.
    pub fn validate(&self) -> Result<(), Invalid> {
        self.check().map_err(|defect| Invalid { place: format!("table {}", self.name), defect })
    }

    fn check(&self) -> Checked {
        for key in &self.keys {
            self.has("a key", key.columns.iter().copied())?;
        }
        for key in &self.foreign_keys {
            let width = key.columns.len();
            count("columns in a foreign key", width, 1, usize::MAX)?;
            count("columns that a foreign key refers to", key.parent_columns.len(), width, width)?;
            self.has("a foreign key", key.columns.iter().copied())?;
        }
        for check in &self.checks {
            self.computes("a check", check).and(exprs::condition(check))?;
        }
        for index in &self.indexes {
            count("keys in an index", index.keys.len(), 1, usize::MAX)?;
            self.has(&index.name, index.included.iter().copied())?;
            index.predicate.iter().try_for_each(exprs::condition)?;
            for expr in index.keys.iter().map(|key| &key.expr).chain(&index.predicate) {
                self.computes(&index.name, expr)?;
                let immutable = expr.volatility() == Volatility::Immutable;
                require(immutable, format_args!("{expr:?} in {} is not immutable", index.name))?;
            }
        }
        self.has("the address", self.pin.iter().map(|pin| pin.address))?;
        self.has("the order", self.order.iter().map(|key| key.column.index()))?;
        self.has("the partitioning", self.partitioning.iter().map(|split| split.column))?;
        match &self.distribution {
            Distribution::Hashed(by) => self.has("the distribution", by.iter().map(|c| c.index())),
            _ => Ok(()),
        }
    }

    pub(super) fn has(&self, part: &str, mut positions: impl Iterator<Item = usize>) -> Checked {
        let width = self.columns.len();
        positions.try_for_each(|at| {
            require(at < width, format_args!("{part} names position {at} of {width} columns"))
        })
    }

    pub(super) fn computes(&self, part: &str, expr: &Expr) -> Checked {
        self.has(part, expr.columns().iter().map(ColumnId::index))?;
        exprs::check(expr, &|column| {
            self.columns.get(column.index()).map_or(&DataType::Unknown, |each| &each.data_type)
        })
    }
}
