//! Sort keys, which may name the select list by position or by alias.

use eggplan_ir::{Direction, Expr};
use sqlparser::ast::{self, OrderBySort, SetExpr};
use sqlparser::tokenizer::Span;

use super::context::{Bound, Context};
use super::outputs::{Item, column_parts, unnested};
use super::select::Late;
use crate::error::Result;
use crate::parse::place;
use crate::{Dialect, SqlError};

/// A key of `ORDER BY` or `DISTINCT ON`.
pub(super) enum Key<'a> {
    /// This position in the select list.
    Item(usize),
    Other(Expr, &'a ast::Expr),
}

impl<'a> Context<'a> {
    pub(super) fn sort_keys(
        &mut self,
        keys: &'a [ast::OrderByExpr],
        items: &[Item<'a>],
    ) -> Result<Vec<(Key<'a>, Direction)>> {
        keys.iter()
            .map(|key| Ok((self.key(&key.expr, items)?, direction(key, self.dialect)?)))
            .collect()
    }

    pub(super) fn key(&mut self, written: &'a ast::Expr, items: &[Item<'a>]) -> Result<Key<'a>> {
        if let Some(position) =
            ordinal(written, items.len(), self.dialect)?.or(self.item_named(written, items)?)
        {
            return Ok(Key::Item(position));
        }
        // Only SQLite lets a collation follow a position.
        if let ast::Expr::Collate { expr, collation } = written
            && self.syntax.loose_order
            && let Some(position) =
                ordinal(expr, items.len(), self.dialect)?.or(self.item_named(expr, items)?)
            && let Some(value) = items[position].value.clone()
        {
            return Ok(Key::Other(self.reader.collate(self, value, collation)?, written));
        }
        let steps = self.frame.steps.len();
        let value = self.expr(written)?;
        // Two copies of a subquery bind to different columns, so only their text shows them equal.
        let has_subquery = self.frame.steps.len() > steps;
        let same = |item: &Item<'a>| {
            item.value.as_ref() == Some(&value) || (has_subquery && item.written == Some(written))
        };
        let Some(position) = items.iter().position(same) else {
            return Ok(Key::Other(value, written));
        };
        self.frame.steps.truncate(steps);
        Ok(Key::Item(position))
    }

    /// The position of the item that a bare name stands for.
    pub(super) fn item_named(
        &self,
        written: &ast::Expr,
        items: &[Item<'a>],
    ) -> Result<Option<usize>> {
        let Some([name]) = column_parts(written) else { return Ok(None) };
        let name = self.written(name);
        let strictly = |item: &Item| name.matches(&item.name, false);
        let loose = !items.iter().any(strictly)
            && !matches!(self.frame.scope.find(&[], &name, false), Ok(Some(_)));
        let mut named =
            items.iter().enumerate().filter(|(_, item)| name.matches(&item.name, loose));
        let Some((position, first)) = named.next() else { return Ok(None) };
        let differs = |other: &Item| match (&first.value, &other.value) {
            (Some(a), Some(b)) => a != b,
            _ => first.written != other.written,
        };
        if !self.syntax.loose_order && named.any(|(_, other)| differs(other)) {
            return Err(name.ambiguous("column"));
        }
        Ok(Some(position))
    }

    /// Sorts the result of a set operation or of `VALUES`, whose columns are in scope.
    pub(super) fn order_result(
        &mut self,
        bound: Bound,
        body: &'a SetExpr,
        keys: &'a [ast::OrderByExpr],
    ) -> Result<Bound> {
        let items = bound.outputs.iter().map(|output| {
            Item::bound(output.name.clone(), self.columns.expr(output.column), Span::empty())
        });
        let items: Vec<_> = items.collect();
        let mut order = Vec::new();
        for key in keys {
            let named = ordinal(&key.expr, items.len(), self.dialect)?
                .or(self.item_named(&key.expr, &items)?);
            let position = named.or_else(|| self.position_in_operands(body, &key.expr));
            let bound =
                position.map_or_else(|| self.key(&key.expr, &items), |at| Ok(Key::Item(at)))?;
            order.push((bound, direction(key, self.dialect)?));
        }
        let rel = super::subquery::attach(bound.rel, std::mem::take(&mut self.frame.steps))?;
        let late = Late {
            items,
            order,
            having: vec![],
            having_steps: vec![],
            distinct_on: vec![],
            steps: vec![],
        };
        self.project(rel, late, false, Default::default())
    }

    /// SQLite also matches a key against the select list of each operand.
    fn position_in_operands(&self, body: &SetExpr, key: &ast::Expr) -> Option<usize> {
        let mut pending = vec![body];
        let last_name =
            |expr| column_parts(expr)?.last().map(|name| name.value.to_ascii_lowercase());
        while let Some(body) = pending.pop().filter(|_| self.syntax.loose_order) {
            match body {
                SetExpr::SetOperation { left, right, .. } => pending.extend([&**right, &**left]),
                SetExpr::Select(select) => {
                    for (position, item) in select.projection.iter().enumerate() {
                        let (expr, alias) = match item {
                            ast::SelectItem::UnnamedExpr(expr) => (expr, None),
                            ast::SelectItem::ExprWithAlias { expr, alias } => (expr, Some(alias)),
                            _ => break,
                        };
                        let names =
                            [last_name(expr), alias.map(|alias| alias.value.to_ascii_lowercase())];
                        if expr == key
                            || (last_name(key).is_some() && names.contains(&last_name(key)))
                        {
                            return Some(position);
                        }
                    }
                }
                _ => {}
            }
        }
        None
    }
}

/// The position that a whole number stands for, from zero.
pub(super) fn ordinal(
    mut written: &ast::Expr,
    width: usize,
    dialect: Dialect,
) -> Result<Option<usize>> {
    while let ast::Expr::UnaryOp { op: ast::UnaryOperator::Plus, expr } = unnested(written)
        && dialect.reader().syntax().loose_order
    {
        written = expr;
    }
    let ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), .. }) =
        unnested(written)
    else {
        return Ok(None);
    };
    match digits.parse::<usize>() {
        Ok(number) if (1..=width).contains(&number) => Ok(Some(number - 1)),
        Ok(_) => {
            let error = SqlError::invalid(format!("the select list has no position {digits}"));
            Err(error.at(place(written)))
        }
        Err(_) => Ok(None),
    }
}

pub(crate) fn direction(key: &ast::OrderByExpr, dialect: Dialect) -> Result<Direction> {
    let descending = match (&key.options.sort, &key.with_fill) {
        (None | Some(OrderBySort::Asc), None) => false,
        (Some(OrderBySort::Desc), None) => true,
        (Some(OrderBySort::Using(op)), None) if ["<", ">"].contains(&&*op.to_string()) => {
            op.to_string() == ">"
        }
        _ => {
            return Err(
                SqlError::unsupported("this ORDER BY USING or WITH FILL").at(place(&key.expr))
            );
        }
    };
    let nulls_first = key
        .options
        .nulls_first
        .unwrap_or_else(|| dialect.writer().abilities().nulls_first(descending));
    Ok(Direction { descending, nulls_first })
}
