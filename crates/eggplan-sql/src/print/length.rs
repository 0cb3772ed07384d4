//! Writes to `char(n)` and `varchar(n)`, whose length neither SQLite nor DuckDB heeds.

use eggplan_ir::{Change, DataType, Expr, Notation, ScalarFunction, Value, Volatility, Write};

use super::{Printer, Result};
use crate::Dialect;

impl Printer {
    /// The write with each text cut as in PostgreSQL, where losing more than blanks is an error.
    pub(super) fn within_lengths(&self, write: &Write) -> Result<Write> {
        let mut fitted = write.clone();
        if !matches!(self.dialect, Dialect::Sqlite | Dialect::DuckDb) {
            return Ok(fitted);
        }
        let (mut values, mut assignments) = (Vec::new(), Vec::new());
        match &mut fitted.change {
            Change::Insert(insert) => {
                for row in &mut insert.rows {
                    values.extend(insert.columns.iter().copied().zip(row));
                }
                assignments
                    .extend(insert.on_conflict.iter_mut().flat_map(|it| &mut it.update).flatten());
            }
            Change::Update(_, all) => assignments.extend(all),
            _ => {}
        }
        values.extend(assignments.into_iter().map(|it| (it.column, &mut it.value)));
        for (position, value) in values {
            let length = write.table.columns.get(position).and_then(|column| column.max_length);
            if let (Some(length), Some(value)) = (length, value) {
                *value = self.within_length(value, length)?;
            }
        }
        Ok(fitted)
    }

    fn within_length(&self, value: &Expr, length: u32) -> Result<Expr> {
        let fits = |constant: &Value| {
            constant.as_str().is_none_or(|it| it.chars().count() <= length as usize)
        };
        if value.as_literal().is_some_and(fits) {
            return Ok(value.clone());
        }
        let error = self.writer.error(&format!("'value too long for {length} characters'"));
        let template = format!(
            "CASE WHEN length(rtrim({{0}}, ' ')) > {length} THEN {error} ELSE substr({{0}}, 1, {length}) END"
        );
        let cut = ScalarFunction::new(template, DataType::Text).with_notation(Notation::TEMPLATE);
        match cut.with_volatility(Volatility::Immutable).call(vec![value.clone()]) {
            Some(cut) if !value.is_volatile() => Ok(cut),
            _ => self.refuse("a volatile value for a column of limited length"),
        }
    }
}
