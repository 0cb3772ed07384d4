//! Comparisons of values and rows, `IN`, `ANY`, `BETWEEN` and `LIKE`.

use eggplan_ir::{CompareOp, Expr, ExprKind, LetterCase, LikeOptions, Value};
use sqlparser::ast::{self, BinaryOperator, InTarget};

use super::call;
use super::context::{Context, refuse};
use super::expr::negate_if;
use super::operator::compare_op;
use super::outputs::unnested;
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
        if row_items(left).is_none() && row_items(right).is_none() {
            let operands = [self.expr(left)?, self.expr(right)?];
            let carried = self.equals_null(&operands, op);
            let [a, b] = operands;
            return carried.map_or_else(|| self.compare(a, op, b), Ok);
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
        if let Some(items) = row_items(written) {
            let test = |value: Expr| negate_if(negated, value.is_null());
            return Ok(Expr::all(self.exprs(items)?.into_iter().map(test)));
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
        let row = self.repeatable_row(left)?;
        // Only an order has an operator that says the opposite.
        let test = |this: &Self, other: Vec<Expr>| {
            let test = this.compare_rows(row.clone(), op, other)?;
            Ok(match test.kind() {
                ExprKind::Compare(op, a, b) if all => a.clone().compare(op.negated(), b.clone()),
                _ => negate_if(all, test),
            })
        };
        let any = if let ast::Expr::Subquery(query) = unnested(right) {
            let rows = self.query(query)?;
            self.any_row(rows, row.len(), |this, other| test(this, other))?
        } else {
            let tests = self.array(right)?.into_iter().map(|item| test(self, vec![item]));
            let tests = tests.collect::<Result<Vec<_>>>()?;
            as_list(&tests).unwrap_or_else(|| Expr::any(tests))
        };
        Ok(negate_if(all, any))
    }

    /// The items of `ARRAY[…]`, which is how PostgreSQL writes an `IN` list back.
    fn array(&mut self, written: &'a ast::Expr) -> Result<Vec<Expr>> {
        use ast::ArrayElemTypeDef::SquareBracket;
        match unnested(written) {
            ast::Expr::Array(array) => {
                let mut items = self.exprs(&array.elem)?;
                let is_known = items.iter().any(|item| !item.data_type().is_opaque());
                let common = self.unify(&mut items)?;
                refuse(&[(
                    is_known && common.is_opaque(),
                    "an array of mixed types under ANY or ALL",
                )])?;
                if common.is_text() {
                    items = items.iter().map(|item| self.spell_as_text(item)).collect();
                }
                Ok(items)
            }
            ast::Expr::Cast {
                expr,
                data_type: ast::DataType::Array(SquareBracket(item, _)),
                ..
            } => {
                let items = match unnested(expr) {
                    ast::Expr::Array(array) => self.exprs(&array.elem)?,
                    _ => eggplan_ir::with_stack(|| self.array(expr))?,
                };
                items.into_iter().map(|value| self.reader.cast(self, value, item)).collect()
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
        let plain = self.reader.like_options();
        let case = if ignore_case { LetterCase::Ignore } else { plain.case };
        let escape = match escape
            .map(|escape| self.expr(escape))
            .transpose()?
            .as_ref()
            .map(Expr::as_literal)
        {
            None => plain.escape,
            Some(Some(Value::Text(text))) if text.chars().count() <= 1 => text.chars().next(),
            Some(_) => return Err(SqlError::invalid("ESCAPE takes one character in quotes")),
        };
        let (value, pattern, options) =
            (self.expr(value)?, self.expr(pattern)?, LikeOptions::new(escape, case));
        self.reader.like(self, value, pattern, options)
    }
}

/// `x = a OR x = b` as `x IN (a, b)`.
fn as_list(tests: &[Expr]) -> Option<Expr> {
    let ExprKind::Compare(_, value, _) = tests.first()?.kind() else { return None };
    let items = tests.iter().map(|test| match test.kind() {
        ExprKind::Compare(CompareOp::Eq, same, item) if same == value => Some(item.clone()),
        _ => None,
    });
    Some(value.clone().in_list(items.collect::<Option<_>>()?))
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
