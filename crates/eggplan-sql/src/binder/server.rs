//! What changes when a plan is meant for a PostgreSQL server, and for no other engine.

use eggplan_ir::{DataType, Expr, ExprKind};
use sqlparser::ast::ObjectName;

use super::context::Context;
use crate::error::Result;

impl Context<'_> {
    /// Makes plain text that is about to be ordered follow the server's collation.
    pub(super) fn collate_by_default(&self, operands: &mut [Expr]) -> Result<()> {
        let is_plain =
            |operand: &Expr| *operand.data_type() == DataType::Text || operand.is_untyped();
        if let Some(text) = self.server_text.filter(|_| operands.iter().all(is_plain)) {
            for operand in operands {
                *operand = operand.clone().convert(text)?;
            }
        }
        Ok(())
    }

    /// Where the default collation is not byte order, byte order is a collation like any other.
    pub(super) fn server_collation(&self, portable: DataType, name: &ObjectName) -> DataType {
        let Some(text) = self.server_text.filter(|text| **text != DataType::Text) else {
            return portable;
        };
        let is_default = name
            .0
            .last()
            .and_then(|part| part.as_ident())
            .is_some_and(|last| last.value == "default");
        match portable {
            DataType::Text if is_default => text.clone(),
            DataType::Text => DataType::collated("C", true),
            named => named,
        }
    }

    /// `date_trunc` of a date, which PostgreSQL takes as midnight in the session's time zone.
    pub(super) fn truncate_date(&self, unit: Expr, date: Expr) -> Result<Expr> {
        let start = self.builtin("date_trunc", vec![unit, date])?;
        Ok(if self.server_text.is_some() {
            start.cast(DataType::timestamp_with_zone())
        } else {
            start
        })
    }
}

/// The date that `moment` is, bare or under the cast that PostgreSQL writes back.
pub(super) fn date_in(moment: &Expr) -> Option<Expr> {
    let date = match moment.kind() {
        ExprKind::Cast(date) if *moment.data_type() == DataType::timestamp_with_zone() => date,
        _ => moment,
    };
    (*date.data_type() == DataType::Date).then(|| date.clone())
}
