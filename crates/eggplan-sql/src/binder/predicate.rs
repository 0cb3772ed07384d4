//! Comparisons of values and rows, `IN`, `BETWEEN` and `LIKE`.

use eggplan_ir::{CompareOp, Expr, LetterCase, LikeOptions, Value};
use sqlparser::ast::{self, InTarget};

use super::arguments::marked;
use super::call::{is_call_of, plain_arguments};
use super::context::Context;
use super::expr::negate_if;
use super::row::is_row;
use super::subquery::wrong_width;
use crate::error::Result;
use crate::{SqlError, limits};

impl<'a> Context<'a> {
    pub(super) fn compare(&self, a: Expr, op: CompareOp, b: Expr) -> Result<Expr> {
        self.reader.compare(self, a, op, b)
    }

    pub(super) fn comparison(
        &mut self,
        left: &'a ast::Expr,
        op: CompareOp,
        right: &'a ast::Expr,
    ) -> Result<Expr> {
        // A row is compared value by value with a row or a subquery, and as a whole with a column.
        let has_values =
            |it| is_row(it) || matches!(super::outputs::unnested(it), ast::Expr::Subquery(_));
        if !((is_row(left) && has_values(right)) || (has_values(left) && is_row(right))) {
            let operands = [self.expr(left)?, self.expr(right)?];
            let carried = self.equals_null(&operands, op);
            let [a, b] = operands;
            return carried.map_or_else(|| self.compare(a, op, b), Ok);
        }
        let (a, b) = (self.row(left)?, self.row(right)?);
        self.compare_rows(a, op, b)
    }

    /// A row that is compared with several others.
    pub(super) fn repeatable_row(&mut self, written: &'a ast::Expr) -> Result<Vec<Expr>> {
        self.row(written)?.into_iter().map(|value| self.repeatable(value)).collect()
    }

    pub(super) fn compare_rows(&self, a: Vec<Expr>, op: CompareOp, b: Vec<Expr>) -> Result<Expr> {
        use CompareOp::*;
        if a.len() != b.len() {
            return Err(wrong_width(a.len(), b.len()));
        }
        let mut pairs = a.into_iter().zip(b);
        let strict = match op {
            Lt | LtEq => Lt,
            Gt | GtEq => Gt,
            _ => {
                let tests =
                    pairs.map(|(a, b)| self.compare(a, op, b)).collect::<Result<Vec<_>>>()?;
                return Ok(if matches!(op, Eq | NotDistinct) {
                    Expr::all(tests)
                } else {
                    Expr::any(tests)
                });
            }
        };
        limits::check(2 * pairs.len(), limits::EXPRESSION_DEPTH, "operators in a row")?;
        let (a, b) = pairs.next_back().ok_or_else(|| wrong_width(1, 0))?;
        pairs.try_rfold(self.compare(a, op, b)?, |rest, (a, b)| {
            let tied = Expr::all([self.compare(a.clone(), Eq, b.clone())?, rest]);
            Ok(Expr::any([self.compare(a, strict, b)?, tied]))
        })
    }

    /// For a row, `IS NULL` and `IS NOT NULL` each ask about all its values.
    pub(super) fn is_null(&mut self, written: &'a ast::Expr, negated: bool) -> Result<Expr> {
        if is_row(written) {
            let test = |value: Expr| negate_if(negated, value.is_null());
            return Ok(Expr::all(self.row(written)?.into_iter().map(test)));
        }
        let value = self.expr(written)?;
        Ok(self.postgres_is_null(value, negated))
    }

    pub(super) fn between(
        &mut self,
        value: &'a ast::Expr,
        low: &'a ast::Expr,
        high: &'a ast::Expr,
    ) -> Result<Expr> {
        let value = self.repeatable_row(value)?;
        let within = |this: &Self, low, high| -> Result<Expr> {
            let above = this.compare_rows(value.clone(), CompareOp::GtEq, low)?;
            Ok(Expr::all([above, this.compare_rows(value.clone(), CompareOp::LtEq, high)?]))
        };
        let Some(low) = marked(low, "symmetric") else {
            let (low, high) = (self.row(low)?, self.row(high)?);
            return within(self, low, high);
        };
        let (a, b) = (self.repeatable_row(low)?, self.repeatable_row(high)?);
        Ok(Expr::any([within(self, a.clone(), b.clone())?, within(self, b, a)?]))
    }

    pub(super) fn membership(
        &mut self,
        value: &'a ast::Expr,
        target: &'a InTarget,
    ) -> Result<Expr> {
        let row = self.repeatable_row(value)?;
        let rows = match target {
            InTarget::Subquery(query) => self.query(query)?,
            InTarget::Table { name, args: None } => {
                self.named(name, None, Default::default())?.into_bound()
            }
            InTarget::List(items) => match &items[..] {
                [ast::Expr::Subquery(query)] if !self.syntax.first_row => self.query(query)?,
                _ => {
                    let items = items.iter().map(|item| self.list_item(item, row.len()));
                    let items = items.collect::<Result<Vec<_>>>()?;
                    return self.in_list(row, items.into_iter().flatten().collect());
                }
            },
            _ => return Err(SqlError::unsupported("IN over a function")),
        };
        self.any_row(rows, row.len(), |this, other| this.compare_rows(row, CompareOp::Eq, other))
    }

    fn list_item(
        &mut self,
        item: &'a ast::Expr,
        width: usize,
    ) -> Result<smallvec::SmallVec<[Expr; 2]>> {
        if width == 1 {
            let value = self.expr(item)?;
            return Ok(smallvec::smallvec![self.reader.passed_on(value)]);
        }
        let row = self.row(item)?;
        if row.len() == width { Ok(row.into()) } else { Err(wrong_width(width, row.len())) }
    }

    /// Whether `row` is among the rows whose values `items` has one after another.
    fn in_list(&self, row: Vec<Expr>, items: Vec<Expr>) -> Result<Expr> {
        if let [value] = &row[..]
            && let Some(list) = self.reader.in_list(self, value, &items)?
        {
            return Ok(list);
        }
        let tests = items
            .chunks(row.len().max(1))
            .map(|other| self.compare_rows(row.clone(), CompareOp::Eq, other.to_vec()));
        Ok(Expr::any(tests.collect::<Result<Vec<_>>>()?))
    }

    pub(super) fn like(
        &mut self,
        value: &'a ast::Expr,
        pattern: &'a ast::Expr,
        escape: Option<&'a ast::Expr>,
        ignore_case: bool,
    ) -> Result<Expr> {
        // PostgreSQL writes a stored `ESCAPE` back as this call.
        if let (ast::Expr::Function(call), None) = (pattern, escape)
            && is_call_of(call, "like_escape")
            && let [pattern, escape] = plain_arguments(call)?[..]
        {
            return self.like(value, pattern, Some(escape), ignore_case);
        }
        let plain = self.reader.like_options();
        let case = if ignore_case { LetterCase::Ignore } else { plain.case };
        let escape = match self.exprs(escape)?.pop() {
            None => plain.escape,
            Some(escape) => match escape.as_literal() {
                Some(Value::Text(text)) if text.chars().count() <= 1 => text.chars().next(),
                Some(_) => return Err(SqlError::invalid("ESCAPE takes one character in quotes")),
                None => {
                    let (value, pattern) = (self.expr(value)?, self.expr(pattern)?);
                    return self.reader.like_with_escape(
                        self,
                        [value, pattern, escape],
                        ignore_case,
                    );
                }
            },
        };
        let (value, pattern, options) =
            (self.expr(value)?, self.expr(pattern)?, LikeOptions::new(escape, case));
        self.reader.like(self, value, pattern, options)
    }
}
