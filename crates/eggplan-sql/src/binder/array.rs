//! Arrays as values, and the parts of arrays and composites.

use eggplan_ir::{Aggregate, DataType, Expr, JoinKind, NullBehavior, Volatility};
use sqlparser::ast::{self, AccessExpr, Subscript};

use super::context::{Bound, Context};
use super::forms::{form, placeholders, quoted};
use super::outputs::column_parts;
use super::subquery::wrong_width;
use crate::SqlError;
use crate::dialect::postgres::read::Callee;
use crate::error::Result;

/// Whether the value's type may be that of an array.
pub(super) fn may_be_array(value: &Expr) -> bool {
    matches!(value.data_type(), DataType::Other(name) if name.is_empty() || name.ends_with(']'))
}

impl<'a> Context<'a> {
    /// `ARRAY[items]`.
    pub(super) fn array_of(&self, items: &[Expr]) -> Result<Expr> {
        let array = form(format!("ARRAY[{}]", placeholders(items.len())), DataType::opaque());
        // Arrays of unequal lengths make no array.
        let array = if items.iter().any(may_be_array) { array } else { array.infallible() };
        self.carry_form(array, items)
    }

    /// `ARRAY(query)`, as `coalesce((SELECT array_agg(… ORDER BY …) FROM query), '{}')`.
    pub(super) fn array_of_query(&mut self, query: &'a ast::Query) -> Result<Expr> {
        let Bound { rel, outputs, order } = self.query(query)?;
        let [output] = &outputs[..] else { return Err(wrong_width(1, outputs.len())) };
        let item = self.columns.expr(output.column);
        let mut call = self.carried_aggregate(&Callee::builtin("array_agg"), &[item])?;
        call.order.extend(order.iter().map(|key| (self.columns.expr(key.column), key.direction)));
        let array = self.columns.add("array", call.data_type.clone());
        let all = Aggregate::new(Default::default(), vec![(array, call)]);
        self.add_subquery(JoinKind::Single, rel.aggregate(all))?;
        let or_empty = form("coalesce({0}, {1})", DataType::opaque()).infallible();
        self.carry_form(or_empty, &[self.columns.expr(array), Expr::literal("{}")])
    }

    /// `root[…]` and `root.field`, any number of times.
    pub(super) fn access(&mut self, root: &'a ast::Expr, chain: &'a [AccessExpr]) -> Result<Expr> {
        let names = chain.iter().map_while(field_name);
        let parts: Vec<_> = match (root, column_parts(root)) {
            // In `t.tags[1]` the names before the first subscript are those of a column.
            (ast::Expr::Identifier(first), _) => {
                std::iter::once(first).chain(names).cloned().collect()
            }
            // `(t).id` is `t.id`.
            (_, Some(table @ [_])) if self.find_column(table)?.is_none() => {
                table.iter().chain(names.take(1)).cloned().collect()
            }
            _ => return self.expr(root).and_then(|value| self.parts_of(value, chain)),
        };
        let column = self.postgres_name(&parts)?;
        self.parts_of(column, &chain[parts.len() - 1..])
    }

    fn parts_of(&mut self, value: Expr, chain: &'a [AccessExpr]) -> Result<Expr> {
        // `a[1][2]` is one item of a matrix, where `(a[1])[2]` is not, so the chain is one form.
        let (mut template, mut operands) = ("({0})".to_owned(), vec![value]);
        for step in chain {
            let mut operand = |written: Option<&'a ast::Expr>| -> Result<String> {
                let Some(written) = written else { return Ok(String::new()) };
                operands.push(self.expr(written)?);
                Ok(format!("{{{}}}", operands.len() - 1))
            };
            template += &match step {
                AccessExpr::Subscript(Subscript::Index { index }) => {
                    format!("[{}]", operand(Some(index))?)
                }
                AccessExpr::Subscript(Subscript::Slice {
                    lower_bound,
                    upper_bound,
                    stride: None,
                }) => {
                    format!(
                        "[{}:{}]",
                        operand(lower_bound.as_ref())?,
                        operand(upper_bound.as_ref())?
                    )
                }
                _ => match field_name(step) {
                    Some(name) if crate::parse::marked(name).is_some() => {
                        return Err(SqlError::unsupported(".* in this place"));
                    }
                    Some(name) => format!(".{}", quoted(&self.written(name).name)?),
                    None => {
                        return Err(SqlError::unsupported(format_args!("{step} after a value")));
                    }
                },
            };
        }
        let part = form(template, DataType::opaque());
        match chain.iter().all(|step| field_name(step).is_none()) {
            _ if chain.is_empty() => Ok(operands.swap_remove(0)),
            true => self
                .carry_form(part.infallible().with_null_behavior(NullBehavior::Strict), &operands),
            // `(x).f` may also be the call `f(x)`.
            false => self.carry_form(part.with_volatility(Volatility::Stable), &operands),
        }
    }
}

pub(super) fn field_name(step: &AccessExpr) -> Option<&ast::Ident> {
    match step {
        AccessExpr::Dot(ast::Expr::Identifier(name)) => Some(name),
        _ => None,
    }
}
