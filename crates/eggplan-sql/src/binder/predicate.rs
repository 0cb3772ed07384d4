//! Comparisons of values and rows, `IN`, `ANY`, `BETWEEN` and `LIKE`.

use eggplan_ir::{CompareOp, DataType, Expr, ExprKind, LetterCase, LikeOptions, Value};
use sqlparser::ast::{self, BinaryOperator, InTarget};

use super::call;
use super::context::Context;
use super::expr::negate_if;
use super::operator::compare_op;
use super::outputs::unnested;
use super::subquery::wrong_width;
use crate::error::Result;
use crate::{Dialect, SqlError, limits};

impl<'a> Context<'a> {
    pub(super) fn compare(&self, a: Expr, op: CompareOp, b: Expr) -> Result<Expr> {
        if self.is_sqlite() {
            super::sqlite::compare(a, op, b, &self.computed)
        } else {
            let orders =
                matches!(op, CompareOp::Lt | CompareOp::LtEq | CompareOp::Gt | CompareOp::GtEq);
            let mut operands = [a, b];
            if orders {
                self.collate_by_default(&mut operands)?;
            }
            let [a, b] = operands;
            Ok(a.coerced_compare(op, b)?)
        }
    }

    pub(super) fn comparison(
        &mut self,
        left: &'a ast::Expr,
        op: CompareOp,
        right: &'a ast::Expr,
    ) -> Result<Expr> {
        if row_items(left).is_none() && row_items(right).is_none() {
            let (mut a, mut b) = (self.expr(left)?, self.expr(right)?);
            if self.is_sqlite() {
                let spelled = super::sqlite::as_spelled;
                (a, b) = (spelled(left, a.clone(), &b), spelled(right, b, &a));
            }
            return self.compare(a, op, b);
        }
        let (a, b) = (self.row(left)?, self.row(right)?);
        self.compare_rows(a, op, b)
    }

    /// The values of `(a, b)`, of a subquery, or of any other expression as a row of one.
    fn row(&mut self, written: &'a ast::Expr) -> Result<Vec<Expr>> {
        let values = match (row_items(written), unnested(written)) {
            (Some(items), _) => self.exprs(items)?,
            (None, ast::Expr::Subquery(query)) => self.row_subquery(query)?,
            (None, _) => vec![self.expr(written)?],
        };
        Ok(values)
    }

    /// A row that is compared with several others.
    fn repeatable_row(&mut self, written: &'a ast::Expr) -> Result<Vec<Expr>> {
        self.row(written)?.into_iter().map(|value| self.repeatable(value)).collect()
    }

    fn compare_rows(&self, a: Vec<Expr>, op: CompareOp, b: Vec<Expr>) -> Result<Expr> {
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
        let test = |value: Expr| negate_if(negated, value.is_null());
        match row_items(written) {
            Some(items) => Ok(Expr::all(self.exprs(items)?.into_iter().map(test))),
            None => self.expr(written).map(test),
        }
    }

    pub(super) fn between(
        &mut self,
        value: &'a ast::Expr,
        low: &'a ast::Expr,
        high: &'a ast::Expr,
    ) -> Result<Expr> {
        let (value, low, high) = (self.repeatable_row(value)?, self.row(low)?, self.row(high)?);
        let above = self.compare_rows(value.clone(), CompareOp::GtEq, low)?;
        Ok(Expr::all([above, self.compare_rows(value, CompareOp::LtEq, high)?]))
    }

    pub(super) fn membership(
        &mut self,
        value: &'a ast::Expr,
        target: &'a InTarget,
    ) -> Result<Expr> {
        let row = self.repeatable_row(value)?;
        let rows = match target {
            InTarget::Subquery(query) => self.query(query)?,
            InTarget::Table { name, args: None } => self.named(name, None, &[])?.into_bound(),
            InTarget::List(items) => match &items[..] {
                [ast::Expr::Subquery(query)] if !self.is_sqlite() => self.query(query)?,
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
            return Ok(smallvec::smallvec![self.without_collation(value)]);
        }
        let row = self.row(item)?;
        if row.len() == width { Ok(row.into()) } else { Err(wrong_width(width, row.len())) }
    }

    /// Whether `row` is among the rows whose values `items` has one after another.
    fn in_list(&self, row: Vec<Expr>, mut items: Vec<Expr>) -> Result<Expr> {
        if let [value] = &row[..] {
            items.insert(0, value.clone());
            let alike = match self.is_sqlite() {
                true => {
                    super::sqlite::make_comparable(&mut items, &self.computed).map(|()| true)?
                }
                false => Expr::make_comparable(&mut items).is_ok(),
            };
            let value = items.remove(0);
            if alike {
                return Ok(value.in_list(items));
            }
        }
        let tests = items
            .chunks(row.len().max(1))
            .map(|other| self.compare_rows(row.clone(), CompareOp::Eq, other.to_vec()));
        Ok(Expr::any(tests.collect::<Result<Vec<_>>>()?))
    }

    /// `left op ANY (right)`, or `ALL`, which is `NOT (left not-op ANY (right))`.
    pub(super) fn quantified(
        &mut self,
        left: &'a ast::Expr,
        op: &BinaryOperator,
        right: &'a ast::Expr,
        all: bool,
    ) -> Result<Expr> {
        let op = compare_op(op)
            .ok_or_else(|| SqlError::unsupported(format_args!("{op} with ANY or ALL")))?;
        let op = if all { op.negated() } else { op };
        let row = self.repeatable_row(left)?;
        let any = if let ast::Expr::Subquery(query) = unnested(right) {
            let rows = self.query(query)?;
            self.any_row(rows, row.len(), |this, other| this.compare_rows(row, op, other))?
        } else if op == CompareOp::Eq && row.len() == 1 {
            let items = self.array(right)?;
            self.in_list(row, items)?
        } else {
            let items = self.array(right)?.into_iter();
            let tests = items.map(|item| self.compare_rows(row.clone(), op, vec![item]));
            Expr::any(tests.collect::<Result<Vec<_>>>()?)
        };
        Ok(negate_if(all, any))
    }

    /// The items of `ARRAY[…]`, which is how PostgreSQL writes an `IN` list back.
    fn array(&mut self, written: &'a ast::Expr) -> Result<Vec<Expr>> {
        use ast::ArrayElemTypeDef::SquareBracket;
        match unnested(written) {
            ast::Expr::Array(array) => self.exprs(&array.elem),
            ast::Expr::Cast {
                expr,
                data_type: ast::DataType::Array(SquareBracket(item, _)),
                ..
            } => {
                let items = eggplan_ir::with_stack(|| self.array(expr))?;
                items.into_iter().map(|value| self.cast(value, item)).collect()
            }
            _ => Err(SqlError::unsupported("ANY or ALL over anything but a subquery or ARRAY[…]")),
        }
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
            && call::function_name(call) == "like_escape"
            && let [pattern, escape] = call::arguments(call)?.values[..]
        {
            return self.like(value, pattern, Some(escape), ignore_case);
        }
        let case = match self.dialect {
            _ if ignore_case => LetterCase::Ignore,
            Dialect::Sqlite => LetterCase::IgnoreAscii,
            _ => LetterCase::Exact,
        };
        let escape = match escape
            .map(|escape| self.expr(escape))
            .transpose()?
            .as_ref()
            .map(Expr::as_literal)
        {
            None => (self.dialect == Dialect::Postgres).then_some('\\'),
            Some(Some(Value::Text(text))) if text.chars().count() <= 1 => text.chars().next(),
            Some(_) => return Err(SqlError::invalid("ESCAPE takes one character in quotes")),
        };
        let mut operand = |written| -> Result<_> {
            let value = self.expr(written)?;
            match value.data_type() {
                DataType::Text | DataType::Collated(_) | DataType::Other(_) => Ok(value),
                _ if self.is_sqlite() => super::sqlite::textual(value),
                _ => Ok(value.coerce(&DataType::Text)?),
            }
        };
        let kind =
            ExprKind::Like(LikeOptions::new(escape, case), operand(value)?, operand(pattern)?);
        Ok(Expr::new(kind, DataType::Boolean))
    }
}

/// The items of `(a, b)` or `ROW(a, b)`.
fn row_items(written: &ast::Expr) -> Option<Vec<&ast::Expr>> {
    match unnested(written) {
        ast::Expr::Tuple(items) => Some(items.iter().collect()),
        ast::Expr::Function(call) if super::call::function_name(call) == "row" => {
            Some(super::call::arguments(call).ok()?.values)
        }
        _ => None,
    }
}
