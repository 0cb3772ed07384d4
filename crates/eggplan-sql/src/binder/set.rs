//! Set operations and `VALUES`, whose columns take one type from all their rows.

use eggplan_ir::{
    ColumnId, DataType, Expr, JoinKind, Limit, Op, Output, Rel, SetKind, SetOp, Values, with_stack,
};
use hashbrown::HashMap;
use sqlparser::ast::{self, SetExpr, SetOperator, SetQuantifier};

use super::context::{Bound, Clause, Context, shallow};
use super::scope::Scope;
use crate::error::Result;
use crate::{SqlError, limits};

impl<'a> Context<'a> {
    pub(super) fn set_operations(&mut self, body: &'a SetExpr) -> Result<Bound> {
        let (first, rest) = self.chain(body);
        let mut inputs = vec![self.ordered_body(first, &[])?];
        let mut rest = rest.into_iter().peekable();
        while let Some((operator, quantifier, operand)) = rest.next() {
            let at = |error: SqlError| error.at(first_word(operand));
            let next = with_stack(|| self.ordered_body(operand, &[]))?;
            check_width(&inputs[0], &next).map_err(at)?;
            inputs.push(next);
            let kind = match operator {
                SetOperator::Union => SetKind::Union,
                SetOperator::Intersect => SetKind::Intersect,
                SetOperator::Except | SetOperator::Minus => SetKind::Except,
            };
            let continues =
                rest.peek().is_some_and(|next| (next.0, next.1) == (operator, quantifier));
            if kind != SetKind::Union || !continues {
                inputs =
                    vec![self.combine(kind, keeps_duplicates(quantifier)?, inputs).map_err(at)?];
            }
        }
        Ok(inputs.swap_remove(0))
    }

    /// The operands from left to right.
    fn chain(
        &self,
        body: &'a SetExpr,
    ) -> (&'a SetExpr, Vec<(SetOperator, SetQuantifier, &'a SetExpr)>) {
        let (mut first, mut rest) = (body, Vec::new());
        while let SetExpr::SetOperation { left, op, set_quantifier, right } = first {
            let mut right = &**right;
            while let SetExpr::SetOperation { left, op, set_quantifier, right: last } = right
                && self.syntax.flat_set_operations
            {
                rest.push((*op, *set_quantifier, &**last));
                right = left;
            }
            rest.push((*op, *set_quantifier, right));
            first = left;
        }
        rest.reverse();
        (first, rest)
    }

    /// One operation over inputs of equal width.
    pub(super) fn combine(
        &mut self,
        kind: SetKind,
        all: bool,
        inputs: Vec<Bound>,
    ) -> Result<Bound> {
        let mut rows: Vec<_> = inputs.iter().map(|input| self.output_values(input)).collect();
        for (row, input) in rows.iter_mut().zip(&inputs) {
            row.iter_mut()
                .for_each(|value| *value = self.reader.as_operand(self, value.clone(), &input.rel));
        }
        let written = rows.clone();
        let types = self.unify_columns(&mut rows)?;
        // The server converts such a column to a type that only it knows, and a condition that
        // moved into an input would meet the value before that.
        let is_mixed = |row: &Vec<Expr>| {
            row.iter().zip(&types).any(|(own, all)| all.is_opaque() && own.data_type() != all)
        };
        let fence = written
            .iter()
            .any(is_mixed)
            .then(|| Limit::new(Vec::new(), None, Some(Expr::literal(0))));
        let names = inputs.first().into_iter().flat_map(|first| &first.outputs);
        let outputs = names.zip(types).map(|(output, data_type)| {
            let column = self.columns.add(output.name.clone(), data_type);
            self.computed.extend(self.computed.contains(output.column).then_some(column));
            Output::new(output.name.clone(), column)
        });
        let outputs: Vec<_> = outputs.collect();
        let converted = inputs.into_iter().zip(rows).map(|(input, row)| self.converted(input, row));
        let (rels, inputs): (Vec<_>, Vec<_>) = converted.unzip();
        let columns = outputs.iter().map(|output| output.column).collect();
        let rel = Rel::new(Op::SetOp(SetOp::new(kind, all, columns, inputs)), rels);
        let rel = fence.into_iter().fold(rel, Rel::limit);
        Ok(Bound { rel: shallow(rel)?, outputs, order: Vec::new() })
    }

    /// The outputs as expressions. An untyped constant stands for its column, to be given a type.
    pub(super) fn output_values(&self, bound: &Bound) -> Vec<Expr> {
        let computed: HashMap<ColumnId, &Expr> = match bound.rel.op() {
            Op::Project(project) => {
                project.computed.iter().map(|(id, value)| (*id, value)).collect()
            }
            _ => HashMap::new(),
        };
        let value = |id| match computed.get(&id) {
            Some(&value) if value.is_untyped() && value.columns().is_empty() => value.clone(),
            _ => self.columns.expr(id),
        };
        bound.outputs.iter().map(|output| value(output.column)).collect()
    }

    /// The plan with a column for each of `values`, which are its outputs under new types.
    pub(super) fn converted(&mut self, bound: Bound, values: Vec<Expr>) -> (Rel, Vec<ColumnId>) {
        let mut computed = Vec::new();
        let columns = bound.outputs.iter().zip(values).map(|(output, value)| {
            if self.columns.get(output.column).data_type == value.data_type() {
                return output.column;
            }
            self.column_for(value, &output.name, &bound.rel, &mut computed)
        });
        let columns = columns.collect();
        (bound.rel.extend(computed), columns)
    }

    fn unify_columns(&self, rows: &mut [Vec<Expr>]) -> Result<Vec<DataType>> {
        let width = rows.first().map_or(0, Vec::len);
        let unify = |position: usize| {
            let mut column: Vec<_> = rows.iter().map(|row| row[position].clone()).collect();
            let data_type = self.unify(&mut column).map_err(|error| {
                SqlError::mistyped(format!("in column {}, {}", position + 1, error.message()))
            })?;
            rows.iter_mut().zip(column).for_each(|(row, value)| row[position] = value);
            Ok(data_type)
        };
        (0..width).map(unify).collect()
    }

    pub(super) fn values(&mut self, values: &'a ast::Values) -> Result<Bound> {
        let width = values.rows.first().map_or(0, |row| row.content.len());
        limits::check(width, limits::COLUMNS, "columns")?;
        self.count_tables(1)?;
        let bind_row = |this: &mut Self, row: &'a ast::Parens<Vec<ast::Expr>>| {
            if row.content.len() != width {
                let error = SqlError::invalid("the rows of VALUES differ in length");
                return Err(error.at(row.opening_token.0.span.union(&row.closing_token.0.span)));
            }
            this.exprs(&row.content)
        };
        let (mut rows, frame) = self.within(Scope::default(), Clause::Plain("VALUES"), |this| {
            values.rows.iter().map(|row| bind_row(this, row)).collect::<Result<Vec<_>>>()
        })?;
        let start = values.rows.first().map(|row| row.opening_token.0.span);
        let types =
            self.unify_columns(&mut rows).map_err(|e| start.into_iter().fold(e, SqlError::at))?;
        let outputs = (1..).zip(types).map(|(number, data_type)| {
            let name = format!("column{number}");
            Output::new(&name, self.columns.add(&name, data_type))
        });
        let outputs: Vec<_> = outputs.collect();
        let columns: Vec<_> = outputs.iter().map(|output| output.column).collect();
        self.computed.extend(columns.iter().copied());
        let mut rel = Rel::new(Op::Values(Values::new(columns, rows)), []);
        if !frame.steps.is_empty() {
            rel = super::subquery::attach(Rel::unit(), frame.steps)?.apply(
                JoinKind::Inner,
                rel,
                vec![],
            );
        }
        Ok(Bound { rel, outputs, order: Vec::new() })
    }
}

pub(super) fn keeps_duplicates(quantifier: SetQuantifier) -> Result<bool> {
    match quantifier {
        SetQuantifier::All => Ok(true),
        SetQuantifier::Distinct | SetQuantifier::None => Ok(false),
        _ => Err(SqlError::unsupported("a set operation BY NAME")),
    }
}

pub(super) fn check_width(first: &Bound, other: &Bound) -> Result<()> {
    let (expected, found) = (first.outputs.len(), other.outputs.len());
    if expected == found {
        return Ok(());
    }
    let message = format!("the sides of a set operation have {expected} and {found} columns");
    Err(SqlError::invalid(message))
}

pub(super) fn first_word(mut body: &SetExpr) -> sqlparser::tokenizer::Span {
    loop {
        body = match body {
            SetExpr::Select(select) => return select.select_token.0.span,
            SetExpr::Query(query) => &query.body,
            SetExpr::SetOperation { left, .. } => left,
            _ => return sqlparser::tokenizer::Span::empty(),
        };
    }
}
