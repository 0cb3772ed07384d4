//! What the binder asks of the engine whose SQL it reads.

use eggplan_ir::{
    AggregateCall, AggregateFunction, ArithmeticOp, ColumnId, CompareOp, DataType, Expr, ExprKind,
    LikeOptions, Output, Rel,
};
use sqlparser::ast::{self, BinaryOperator, Ident, UnaryOperator};

use super::postgres::read::Callee;
use crate::binder::{Context, form};
use crate::error::Result;

/// Where an engine's clauses and names differ from PostgreSQL's, which has none of these.
#[derive(Clone, Copy)]
pub(crate) struct Syntax {
    /// Even a quoted name matches in any letter case.
    pub(crate) ignores_case: bool,
    /// A result without an alias is named by its text.
    pub(crate) names_by_text: bool,
    /// `t.a` reaches past the nearest `t`, if that has no `a`.
    pub(crate) looks_past_tables: bool,
    /// Each value has its own type: `x'ff'` is a blob, and a parameter may be used as anything.
    pub(crate) dynamic_types: bool,
    /// A comma binds as tightly as `JOIN`, which needs no `ON`. Two tables may have one name, and
    /// `USING` leaves the left table's column where and what it is.
    pub(crate) loose_joins: bool,
    /// `ORDER BY` takes `+1`, `1 COLLATE x`, the first of two results with one name, and the names
    /// in any operand of a set operation.
    pub(crate) loose_order: bool,
    /// A column may be neither grouped nor aggregated, and `count()` is `count(*)`.
    pub(crate) loose_grouping: bool,
    /// Groups come in the order of their keys, and the values of `DISTINCT` as they first arrive.
    pub(crate) sorts_groups: bool,
    /// `EXISTS` and `IN` are tested where they are written, and never become joins.
    pub(crate) keeps_condition_order: bool,
    /// A scalar subquery gives its first row, also as the only item after `IN`.
    pub(crate) first_row: bool,
    /// A CTE may read itself without `RECURSIVE`.
    pub(crate) always_recursive: bool,
    /// `INTERSECT` has no precedence over `UNION` and `EXCEPT`.
    pub(crate) flat_set_operations: bool,
    /// A negative `LIMIT` is none.
    pub(crate) negative_limit: bool,
}

/// One engine's meaning of SQL. Each default is PostgreSQL's.
pub(crate) trait Reader {
    fn syntax(&self) -> &'static Syntax {
        &super::postgres::read::SYNTAX
    }

    /// How a plain `LIKE` reads its pattern.
    fn like_options(&self) -> LikeOptions {
        LikeOptions::default()
    }

    /// The constant that is `written`, which is `whole` if it is an integer of 64 bits.
    fn number(&self, whole: Option<i64>, written: &dyn Fn() -> String) -> Result<Expr> {
        match whole {
            Some(number) => Ok(Expr::literal(number)),
            None => Ok(Expr::literal(written()).convert(&DataType::NUMERIC)?),
        }
    }

    /// What a name means, which is a column's unless the engine has other ways.
    fn name<'a>(&self, cx: &mut Context<'a>, parts: &'a [Ident]) -> Result<Expr> {
        match cx.plain_value(parts) {
            Some(column) => Ok(cx.columns.expr(column)),
            None => cx.postgres_name(parts).or_else(|error| cx.system_column(parts).ok_or(error)),
        }
    }

    /// The value as a condition.
    fn truth(&self, value: Expr) -> Result<Expr> {
        match value.kind() {
            // The server takes only a boolean here, so that is the call's type.
            call @ ExprKind::Call(..) if value.data_type().is_opaque() => {
                Ok(Expr::new(call.clone(), DataType::Boolean))
            }
            _ => Ok(value.coerce(&DataType::Boolean)?),
        }
    }

    fn compare(&self, cx: &Context, a: Expr, op: CompareOp, b: Expr) -> Result<Expr> {
        cx.postgres_compare(a, op, b)
    }

    /// `value IN (items)`, unless it must be the `OR` of its comparisons.
    fn in_list(&self, cx: &Context, value: &Expr, items: &[Expr]) -> Result<Option<Expr>> {
        cx.postgres_in_list(value, items)
    }

    fn like(&self, cx: &Context, value: Expr, pattern: Expr, options: LikeOptions) -> Result<Expr> {
        cx.postgres_like(value, pattern, options)
    }

    /// `value LIKE pattern ESCAPE escape`, where the last is no constant.
    fn like_with_escape(
        &self,
        cx: &mut Context,
        operands: [Expr; 3],
        ignore_case: bool,
    ) -> Result<Expr> {
        let like =
            format!("{{0}} {} {{1}} ESCAPE {{2}}", if ignore_case { "ILIKE" } else { "LIKE" });
        cx.carry_form(form(like, DataType::Boolean), &operands)
    }

    fn arithmetic(&self, cx: &Context, a: Expr, op: ArithmeticOp, b: Expr) -> Result<Expr> {
        cx.postgres_arithmetic(a, op, b)
    }

    /// Any prefix operator but `NOT`.
    fn prefix(&self, cx: &Context, op: &UnaryOperator, value: Expr) -> Result<Expr> {
        cx.postgres_prefix(&op.to_string(), value)
    }

    /// An operator that is neither a comparison nor arithmetic.
    fn infix(&self, cx: &mut Context, a: Expr, op: &BinaryOperator, b: Expr) -> Result<Expr> {
        cx.postgres_infix(a, op, b)
    }

    fn cast(&self, cx: &mut Context, value: Expr, target: &ast::DataType) -> Result<Expr> {
        cx.postgres_cast(value, target)
    }

    fn collate(&self, cx: &Context, value: Expr, name: &ast::ObjectName) -> Result<Expr> {
        cx.postgres_collate(value, name)
    }

    /// Gives the values one type, as for the results of `CASE`.
    fn unify(&self, cx: &Context, values: &mut [Expr]) -> Result<DataType> {
        cx.postgres_unify(values)
    }

    /// A call of a scalar function that is not the embedder's.
    fn function(&self, cx: &mut Context, callee: &Callee, values: Vec<Expr>) -> Result<Expr> {
        cx.postgres_function(callee, values)
    }

    /// `EXTRACT(unit FROM value)`.
    fn extract(&self, cx: &Context, unit: &str, value: Expr) -> Result<Expr> {
        cx.extract(unit, value)
    }

    /// The aggregate that a call with `count` arguments names, if it names one.
    fn aggregate_named(
        &self,
        cx: &Context,
        callee: &Callee,
        count: usize,
    ) -> Option<AggregateFunction> {
        cx.postgres_aggregate_named(callee, count)
    }

    /// A plain call of what [`aggregate_named`](Self::aggregate_named) gave.
    fn aggregate(
        &self,
        cx: &mut Context,
        callee: &Callee,
        function: &AggregateFunction,
        values: Vec<Expr>,
    ) -> Result<AggregateCall> {
        cx.postgres_aggregate(callee, function, values)
    }

    /// The value of `call`, whose column `result` reads.
    fn aggregate_value(&self, call: &AggregateCall, result: Expr) -> Result<Expr> {
        self.call_value(&call.arguments, result)
    }

    /// The value of an aggregate or a window function of `arguments`, whose column `result` reads.
    fn call_value(&self, arguments: &[Expr], result: Expr) -> Result<Expr> {
        // `min(name COLLATE x)` outranks a column's collation, as its argument does.
        let data_type = result.data_type().clone();
        let is_stated =
            arguments.iter().any(|it| *it.data_type() == data_type && it.states_collation())
                && !data_type.is_default_text();
        Ok(if is_stated {
            Expr::new(eggplan_ir::ExprKind::Cast(result), data_type)
        } else {
            result
        })
    }

    /// The value as it comes out of `CASE`, a function, a subquery or an `IN` list.
    fn passed_on(&self, value: Expr) -> Expr {
        value
    }

    /// Notes a new column, which holds `value` or else the result of an aggregate or a window.
    fn note_column(&self, _cx: &mut Context, _column: ColumnId, _value: Option<&Expr>) {}

    /// Notes the columns of a view that was bound earlier.
    fn note_view(&self, _cx: &mut Context, _view: &Rel) {}

    /// The rows and outputs of a subquery as `FROM` reads them.
    fn as_table(&self, cx: &mut Context, rel: Rel, outputs: &mut [Output]) -> Rel {
        cx.note_paddings(&rel, outputs);
        rel
    }

    /// Gives the outputs of a subquery or a view the names that they have as a table's columns.
    fn name_columns(&self, _outputs: &mut [Output]) {}

    /// An output of `query` as `IN` compares it.
    fn as_selected(&self, column: Expr, _query: &Rel) -> Result<Expr> {
        Ok(column)
    }

    /// An output of `operand`, as a set operation takes it.
    fn as_operand(&self, _cx: &Context, value: Expr, operand: &Rel) -> Expr {
        super::postgres::read::with_stated_collation(value, operand)
    }

    /// Widens the `types` of a recursive query to hold the `values` of a later round, and tells
    /// whether any changed.
    fn widen(&self, _types: &mut [DataType], _values: &[Expr]) -> bool {
        false
    }

    /// A value for a recursive query's column of the type `target`.
    fn recur(&self, value: Expr, target: &DataType) -> Result<Expr> {
        Ok(value.coerce(target)?)
    }

    /// The whole query, once it is bound.
    fn finish(&self, _cx: &Context, rel: Rel) -> Rel {
        rel
    }
}
