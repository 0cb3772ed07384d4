//! A query: its `WITH`, its body, and its `LIMIT`.

use eggplan_ir::{
    ColumnSet, CompareOp, DataType, Expr, Limit, Name, Op, Rel, SortKey, Value, Window, WindowCall,
    WindowFunction, with_stack,
};
use sqlparser::ast::{self, LimitClause, SetExpr};
use sqlparser::tokenizer::Span;

use super::context::{Bound, Clause, Context, refuse, shallow};
use super::scope::Scope;
use super::set::first_word;
use crate::SqlError;
use crate::error::Result;
use crate::parse::place;

impl<'a> Context<'a> {
    pub(super) fn query(&mut self, query: &'a ast::Query) -> Result<Bound> {
        let mut enclosing = std::mem::take(&mut self.locking);
        let bound = self.under_ctes(query, |this| {
            this.locking = this.locks_of(query, enclosing.handed_down.take())?;
            let bound = this.ordered_body(&query.body, order_by(query)?)?;
            this.limit(bound, query)
        });
        enclosing.targets.append(&mut self.locking.targets);
        self.locking = enclosing;
        bound.map_err(|error| error.at(first_word(&query.body)))
    }

    /// Runs `bind` with the query's own `WITH` in scope.
    pub(super) fn under_ctes(
        &mut self,
        query: &'a ast::Query,
        bind: impl FnOnce(&mut Self) -> Result<Bound>,
    ) -> Result<Bound> {
        with_stack(|| {
            let outside = self.ctes.len();
            if let Some(with) = &query.with {
                self.define_ctes(with)?;
            }
            let mut bound = bind(self)?;
            bound.rel = shallow(self.close_ctes(outside, bound.rel)?)?;
            Ok(bound)
        })
    }

    pub(super) fn ordered_body(
        &mut self,
        body: &'a SetExpr,
        order: &'a [ast::OrderByExpr],
    ) -> Result<Bound> {
        let bound = match body {
            SetExpr::Select(select) => {
                return self.select(select, order).map_err(|e| e.at(select.select_token.0.span));
            }
            // The brackets do not keep ORDER BY from the columns of FROM.
            SetExpr::Query(inner) if is_bare(inner) && order_by(inner)?.is_empty() => {
                return with_stack(|| self.ordered_body(&inner.body, order));
            }
            SetExpr::Query(inner) => self.query(inner)?,
            SetExpr::SetOperation { .. } => self.set_operations_in_order(body)?,
            SetExpr::Values(values) => self.values(values)?,
            SetExpr::Table(table) => self.whole_table(table)?,
            _ => self.write(body)?,
        };
        if order.is_empty() {
            return Ok(bound);
        }
        let scope = Scope::of_outputs(None, Span::empty(), &bound.outputs);
        let clause = Clause::Plain("the ORDER BY of a set operation");
        Ok(self.within(scope, clause, |this| this.order_result(bound, body, order))?.0)
    }

    fn limit(&mut self, mut bound: Bound, query: &'a ast::Query) -> Result<Bound> {
        let (count, offset) = match &query.limit_clause {
            None => (None, None),
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(limit), Some(offset)),
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) => {
                refuse(&[(!limit_by.is_empty(), "LIMIT BY")])?;
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
        };
        let offset = self.row_count("OFFSET", offset)?;
        let offset = offset.filter(|rows| rows.as_literal() != Some(&Value::Integer(0)));
        let mut count = match &query.fetch {
            None => self.row_count("LIMIT", count)?,
            Some(_) if count.is_some() => {
                return Err(SqlError::invalid("both LIMIT and FETCH are given"));
            }
            Some(fetch) if fetch.percent => return Err(SqlError::unsupported("FETCH PERCENT")),
            Some(ast::Fetch { quantity: None, .. }) => Some(Expr::literal(1)),
            Some(fetch) => self.row_count("FETCH", fetch.quantity.as_ref())?,
        };
        if query.fetch.as_ref().is_some_and(|fetch| fetch.with_ties)
            && let Some(count) = count.take()
        {
            refuse(&[(!self.locking.targets.is_empty(), "WITH TIES beside a lock")])?;
            // Keys that only came with the rows do not tell peers apart.
            let written = Some(order_by(query)?.len()).filter(|keys| *keys > 0);
            let keys = bound.order.iter().take(written.unwrap_or(usize::MAX)).copied().collect();
            bound.rel = self.with_ties(bound.rel, keys, count, offset.clone())?;
        }
        let mut limit = Limit::new(bound.order.clone(), count, offset);
        if limit.count.is_none() && query.limit_clause.is_some() && query.fetch.is_none() {
            // `OFFSET 0` drops no row. It is written to keep conditions from crossing it.
            limit.offset.get_or_insert(Expr::literal(0));
        }
        bound.rel = self.limit_and_lock(bound.rel, limit, query)?;
        Ok(bound)
    }

    /// The rows up to the last one counted, and its peers.
    fn with_ties(
        &mut self,
        rel: Rel,
        order: Vec<SortKey>,
        count: Expr,
        offset: Option<Expr>,
    ) -> Result<Rel> {
        if order.is_empty() {
            return Err(SqlError::invalid("WITH TIES needs ORDER BY"));
        }
        let rank = self.columns.add(Name::new_static("rank"), DataType::Int64);
        let calls = vec![(rank, WindowCall::new(WindowFunction::Rank, vec![]))];
        let window = Op::Window(Window::new(ColumnSet::new(), order, calls));
        let mut kept = Vec::new();
        let mut last = count.clone();
        if let Some(offset) = offset {
            kept.push(count.clone().compare(CompareOp::Gt, Expr::literal(0)));
            last = count.convert(&DataType::Int64)? + offset;
        }
        kept.push(self.columns.expr(rank).compare(CompareOp::LtEq, last));
        Ok(Rel::new(window, [rel]).filter(kept))
    }

    /// A number of rows, or `None` for no limit.
    fn row_count(
        &mut self,
        clause: &'static str,
        count: Option<&'a ast::Expr>,
    ) -> Result<Option<Expr>> {
        let Some(written) = count else { return Ok(None) };
        let at = |error: SqlError| error.at(place(written));
        let mark = self.parameters.mark();
        let (mut count, _) =
            self.within(Scope::default(), Clause::From, |this| this.standalone(clause, written))?;
        if !count.columns().is_empty() {
            return Err(at(SqlError::unsupported(format_args!("a column in {clause}"))));
        }
        if !count.data_type().is_number() && !count.is_untyped() && !count.data_type().is_opaque() {
            let message = format!("{clause} takes a number, not {}", count.data_type());
            return Err(at(SqlError::mistyped(message)));
        }
        if !count.data_type().is_integer() {
            count = count.convert(&DataType::Int64).map_err(|error| at(error.into()))?;
        }
        self.settle_parameters(mark, &count);
        match count.evaluate(&|_| None) {
            Ok(Value::Integer(..0)) if self.syntax.negative_limit => Ok(None),
            Ok(Value::Integer(..0)) => Err(at(SqlError::invalid(format!("{clause} is negative")))),
            Ok(Value::Null) => Ok(None),
            Ok(rows) => Ok(Some(Expr::literal(rows))),
            Err(_) => Ok(Some(count)),
        }
    }
}

/// Whether the query has no `WITH`, no limit and no lock.
pub(super) fn is_bare(query: &ast::Query) -> bool {
    query.with.is_none()
        && query.limit_clause.is_none()
        && query.fetch.is_none()
        && query.locks.is_empty()
}

/// The query's sort keys, once the clauses that eggplan does not know have been refused.
pub(super) fn order_by(query: &ast::Query) -> Result<&[ast::OrderByExpr]> {
    refuse(&[
        (query.for_clause.is_some(), "FOR XML, JSON or BROWSE"),
        (query.settings.is_some(), "SETTINGS"),
        (query.format_clause.is_some(), "FORMAT"),
        (!query.pipe_operators.is_empty(), "a pipe operator"),
    ])?;
    match &query.order_by {
        None => Ok(&[]),
        Some(ast::OrderBy { kind: ast::OrderByKind::Expressions(keys), interpolate: None }) => {
            Ok(keys)
        }
        Some(_) => Err(SqlError::unsupported("this form of ORDER BY")),
    }
}
