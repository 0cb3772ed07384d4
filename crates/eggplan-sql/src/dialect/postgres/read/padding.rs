//! `char(n)` for an engine that lacks it, where it is text without its padding.

use eggplan_ir::{Expr, Value};

use super::casts::Spelling;
use crate::binder::Context;
use crate::error::Result;

impl Context<'_> {
    /// The `n` of a `char(n)` column or cast.
    pub(super) fn padding(&self, value: &Expr) -> Option<u64> {
        if let Some(spelling) = self.spellings.of(value) {
            return if let Spelling::Padded(length) = spelling { Some(length) } else { None };
        }
        let origin = self.columns.get(value.as_column()?).origin?;
        let padding = origin.table.columns.get(origin.position)?.padding;
        padding.filter(|_| value.data_type().is_text()).map(u64::from)
    }

    /// Takes the trailing blanks from the constants that are compared with a `char(n)`.
    pub(super) fn trim_constants(&self, operands: &mut [Expr]) {
        let trimmed = |operand: &Expr| {
            let text = operand.as_literal()?.as_str()?.strip_suffix(' ')?.trim_end_matches(' ');
            let is_text = matches!(self.spellings.of(operand), Some(Spelling::Text));
            (operand.is_untyped() && !is_text).then(|| Expr::literal(text))
        };
        if operands.iter().any(|operand| trimmed(operand).is_some())
            && operands.iter().any(|operand| self.padding(operand).is_some())
        {
            for operand in operands {
                *operand = trimmed(operand).unwrap_or_else(|| operand.clone());
            }
        }
    }

    /// The value with its padding, which patterns, `concat` and `octet_length` see.
    pub(super) fn with_padding(&self, value: Expr) -> Result<Expr> {
        match self.padding(&value) {
            Some(length @ 1..) => {
                self.builtin("rpad", vec![value, Expr::literal(length.min(1 << 30) as i64)])
            }
            _ => Ok(value),
        }
    }
}

/// Whether blanks after a text change nothing about whether it is `LIKE` the pattern, as with `'ab%'`.
pub(super) fn ignores_padding(pattern: &Expr, escape: Option<char>) -> bool {
    let Some(Value::Text(pattern)) = pattern.as_literal() else { return false };
    let start = pattern.trim_end_matches('%');
    start.len() < pattern.len()
        && !start.ends_with([' ', '_'])
        && !escape.is_some_and(|c| c == '%' || start.ends_with(c))
}
