//! `char(n)` for an engine that lacks it, where it is text without its padding.

use eggplan_ir::{Expr, ExprKind, Value, with_stack};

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

    /// Whether it is a `char(n)`, or a choice that takes its type from one.
    fn is_padded(&self, value: &Expr) -> bool {
        let is_typed = |it: &&Expr| it.as_literal().is_none() || self.spellings.of(it).is_some();
        self.padding(value).is_some()
            || (self.spellings.of(value).is_none()
                && choices(value)
                    .into_iter()
                    .find(is_typed)
                    .is_some_and(|it| with_stack(|| self.is_padded(it))))
    }

    /// Takes the trailing blanks from the constants that are compared with a `char(n)`.
    pub(super) fn trim_constants(&self, operands: &mut [Expr]) {
        let trimmed = |operand: &Expr| {
            let text = operand.as_literal()?.as_str()?.strip_suffix(' ')?.trim_end_matches(' ');
            let is_text = matches!(self.spellings.of(operand), Some(Spelling::Text));
            (operand.is_untyped() && !is_text).then(|| Expr::literal(text))
        };
        if operands.iter().any(|operand| trimmed(operand).is_some())
            && operands.iter().any(|operand| self.is_padded(operand))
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
            None if self.is_padded(&value) => self.with_padded_choices(&value),
            _ => Ok(value),
        }
    }

    /// Each choice keeps its own length: `coalesce(code, 'x')` is `'ab   '` or `'x'`.
    fn with_padded_choices(&self, value: &Expr) -> Result<Expr> {
        let pad = |choice: &Expr| with_stack(|| self.with_padding(choice.clone()));
        Ok(match value.kind() {
            ExprKind::Case(branches, otherwise) => {
                let branches = branches.iter().map(|(when, then)| Ok((when.clone(), pad(then)?)));
                Expr::case(branches.collect::<Result<_>>()?, pad(otherwise)?)
            }
            ExprKind::Call(function, arguments) if function.builtin_name() == Some("coalesce") => {
                self.builtin("coalesce", arguments.iter().map(pad).collect::<Result<_>>()?)?
            }
            // The others compare without the padding, and give the first choice that wins.
            _ => {
                let wins = |choice: &Expr| Ok((value.clone().equals(choice.clone()), pad(choice)?));
                let branches = choices(value).into_iter().map(wins).collect::<Result<_>>()?;
                Expr::case(branches, Expr::null(value.data_type().clone()))
            }
        })
    }
}

/// The values of which `value` is one, in the order in which they have a say in its type.
fn choices(value: &Expr) -> Vec<&Expr> {
    match value.kind() {
        _ if !value.data_type().is_text() => Vec::new(),
        ExprKind::Case(branches, otherwise) => {
            std::iter::once(otherwise).chain(branches.iter().map(|(_, then)| then)).collect()
        }
        ExprKind::Call(function, arguments) => match function.builtin_name() {
            Some("coalesce") => arguments.iter().collect(),
            Some("greatest" | "least") if !value.is_volatile() => arguments.iter().collect(),
            Some("nullif") if !value.is_volatile() => arguments.iter().take(1).collect(),
            _ => Vec::new(),
        },
        _ => Vec::new(),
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
