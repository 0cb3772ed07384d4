//! `ANY` and `ALL`, over a subquery or an array.

use eggplan_ir::{CompareOp, DataType, Expr, ExprKind, OverloadKind, Value, with_stack};
use sqlparser::ast::{self, ArrayElemTypeDef, BinaryOperator};

use super::array::may_be_array;
use super::context::{Context, refuse};
use super::expr::negate_if;
use super::operator::compare_op;
use super::outputs::unnested;
use super::subquery::wrong_width;
use crate::dialect::postgres::read::Callee;
use crate::error::Result;

/// An array, by its items if the statement lists them.
enum Array {
    Items(Vec<Expr>),
    Whole(Expr),
}

impl<'a> Context<'a> {
    /// `left op ANY (right)`, or `ALL`, which is `NOT (left not-op ANY (right))`.
    pub(super) fn quantified(
        &mut self,
        left: &'a ast::Expr,
        op: &BinaryOperator,
        right: &'a ast::Expr,
        all: bool,
    ) -> Result<Expr> {
        let row = self.repeatable_row(left)?;
        let test = |this: &mut Self, other: Vec<Expr>| {
            let test = match (compare_op(op), &row[..], &other[..]) {
                (Some(op), ..) => this.compare_rows(row.clone(), op, other)?,
                (None, [a], [b]) => this.operate(a.clone(), op, b.clone())?,
                _ => return Err(wrong_width(1, row.len())),
            };
            Ok(match test.kind() {
                // Only an order has an operator that says the opposite.
                ExprKind::Compare(op, a, b) if all => a.clone().compare(op.negated(), b.clone()),
                _ => negate_if(all, this.truth(test)?),
            })
        };
        if let ast::Expr::Subquery(query) = unnested(right) {
            let rows = self.query(query)?;
            return Ok(negate_if(all, self.any_row(rows, row.len(), test)?));
        }
        let value = match &row[..] {
            [value] => value.clone(),
            _ => self.record(&row, "record")?,
        };
        // Text without a cast is an array of the value's type.
        let may_be_bare = compare_op(op).is_some() && !value.data_type().is_opaque();
        match self.array(right, may_be_bare)? {
            Array::Items(items) => {
                let tests = items.into_iter().map(|item| test(self, vec![item]));
                let tests = tests.collect::<Result<Vec<_>>>()?;
                Ok(negate_if(all, as_list(&tests).unwrap_or_else(|| Expr::any(tests))))
            }
            Array::Whole(array) => self.over_array(value, op, array, all),
        }
    }

    /// `value op ANY (array)` or `ALL`, where the items are not known.
    fn over_array(&self, value: Expr, op: &BinaryOperator, array: Expr, all: bool) -> Result<Expr> {
        refuse(&[(!self.reads_postgres(), "ANY or ALL over an array that is not listed")])?;
        let (quantifier, of_equality) =
            if all { ("ALL", BinaryOperator::NotEq) } else { ("ANY", BinaryOperator::Eq) };
        let callee = self.operator_named(op)?;
        if *op == of_equality
            && let Some(array) = self.array_of_equals(&callee, &value, &array)?
        {
            return Ok(negate_if(all, value.in_array(array)));
        }
        let callee = callee.in_form(|op| format!("{{0}} {op} {quantifier} ({{1}})"))?;
        self.carry(&callee, &[value, array], OverloadKind::Scalar)
    }

    /// The array with a type, if the value's own equality compares its items.
    fn array_of_equals(&self, equal: &Callee, value: &Expr, array: &Expr) -> Result<Option<Expr>> {
        if value.is_untyped() || may_be_array(value) {
            return Ok(None);
        }
        let pair = [value.clone(), value.clone()];
        if self.unless_overloaded(equal, &pair, || Ok(Some(())))?.is_none() {
            return Ok(None);
        }
        let item = match value.data_type() {
            DataType::Decimal(_) => &DataType::NUMERIC,
            DataType::Collated(_) => &DataType::Text,
            other => other,
        };
        Ok(match array.kind() {
            ExprKind::Parameter(_) if array.is_untyped() => {
                Some(array.clone().convert(&DataType::other(format!("{item}[]")))?)
            }
            _ => may_be_array(array).then(|| array.clone()),
        })
    }

    /// `ARRAY[…]`, which is how PostgreSQL writes an `IN` list back, and `'{…}'` give their items.
    fn array(&mut self, written: &'a ast::Expr, may_be_bare: bool) -> Result<Array> {
        match unnested(written) {
            ast::Expr::Array(array) => {
                let mut items = self.exprs(&array.elem)?;
                let as_written = items.clone();
                match items.iter().any(may_be_array) {
                    false
                        if let common = self.unify(&mut items)?
                            && !common.is_opaque() =>
                    {
                        if common.is_text() {
                            items = items.iter().map(|item| self.spell_as_text(item)).collect();
                        }
                        Ok(Array::Items(items))
                    }
                    _ => self.array_of(&as_written).map(Array::Whole),
                }
            }
            ast::Expr::Cast {
                expr,
                data_type: target @ ast::DataType::Array(ArrayElemTypeDef::SquareBracket(item, _)),
                ..
            } if !matches!(**item, ast::DataType::Array(_)) => {
                let operand = match unnested(expr) {
                    ast::Expr::Array(array) => match self.exprs(&array.elem)? {
                        items if items.iter().any(may_be_array) => {
                            Array::Whole(self.array_of(&items)?)
                        }
                        items => Array::Items(items),
                    },
                    // Boxes are set apart by semicolons.
                    _ => with_stack(|| self.array(expr, item.to_string() != "box"))?,
                };
                Ok(match operand {
                    Array::Items(items) => {
                        let cast = items.into_iter().map(|it| self.reader.cast(self, it, item));
                        Array::Items(cast.collect::<Result<_>>()?)
                    }
                    Array::Whole(array) => Array::Whole(self.reader.cast(self, array, target)?),
                })
            }
            _ => {
                let array = self.expr(written)?;
                let text = array.as_literal().filter(|_| may_be_bare && self.is_bare(&array));
                Ok(match text.and_then(Value::array_items) {
                    Some(items) => Array::Items(items.into_iter().map(Expr::literal).collect()),
                    None => Array::Whole(array),
                })
            }
        }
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
