//! Casts.

use eggplan_ir::{DataType, Expr};

use super::sql::{Precedence, Sql};
use super::{Printer, Result};

impl Printer {
    pub(crate) fn cast(&mut self, operand: &Expr, target: &DataType) -> Result<Sql> {
        // A cast from text to text spells `COLLATE`, if the collation has a name.
        let is_derived = matches!(target, DataType::Collated(c) if c.name.is_empty());
        if operand.data_type().is_text()
            && target.is_text()
            && !(is_derived && self.can.derives_collations)
        {
            return self.expr(operand);
        }
        self.writer.cast(self, operand, target)
    }

    /// `CAST(sql AS target)`, with whatever that means on the engine.
    pub fn plain_cast(&self, sql: &Sql, target: &DataType) -> Result<Sql> {
        let name = match target {
            DataType::Unknown => return Ok(sql.clone()),
            DataType::Other(name) if name.is_empty() => return Ok(sql.clone()),
            DataType::Other(name) if is_type_name(name) => name.to_string(),
            DataType::Other(name) => return self.refuse(format!("the type {name:?}")),
            DataType::Collated(_) => self.writer.type_name(&DataType::Text),
            _ => self.writer.type_name(target),
        };
        Ok(Sql::new(format!("CAST({sql} AS {name})"), Precedence::Atom, sql.holds))
    }
}

/// Whether the name can stand in a `CAST` without ending it.
pub(super) fn is_type_name(name: &str) -> bool {
    let unquoted = || name.split('"').step_by(2).flat_map(str::chars);
    let depth = unquoted().try_fold(0_usize, |depth, c| match c {
        '(' => Some(depth + 1),
        ')' => depth.checked_sub(1),
        _ => (c.is_alphanumeric() || "_ ,.[]".contains(c)).then_some(depth),
    });
    depth == Some(0) && name.matches('"').count().is_multiple_of(2) && !name.contains('\0')
}
