//! Reads SQL as SQLite does, where that differs from the IR's meaning.
//!
//! Where the types settle what SQLite will do, the IR says so in its own terms. Elsewhere the
//! value gets one of the engine's own types, and is carried through for SQLite to evaluate.
//!
//! Those types are `any`, and `numeric` for what has been through numeric affinity. Two values of
//! one type compare without a conversion. A column's may end in a collation: `any collate NOCASE`.

mod affinity;
mod collation;
mod comparison;
mod compound;
mod constants;
mod declared;
mod functions;
mod glob;
mod names;
mod values;

use eggplan_ir::{
    AggregateCall, AggregateFunction, ArithmeticOp, ColumnId, CompareOp, DataType, Expr, ExprKind,
    LetterCase, LikeOptions, Output, OverloadKind, Rel,
};
use sqlparser::ast::{self, BinaryOperator, Ident, UnaryOperator};

use super::Sqlite;
use crate::binder::{Context, typed_arguments};
use crate::dialect::postgres::read::Callee;
use crate::dialect::{Dialect, Reader, Syntax};
use crate::error::Result;
use crate::{SqlError, types};

impl Reader for Sqlite {
    fn syntax(&self) -> &'static Syntax {
        &Syntax {
            ignores_case: true,
            names_by_text: true,
            looks_past_tables: true,
            dynamic_types: true,
            loose_joins: true,
            loose_order: true,
            loose_grouping: true,
            sorts_groups: true,
            keeps_condition_order: true,
            first_row: true,
            always_recursive: true,
            flat_set_operations: true,
            negative_limit: true,
        }
    }

    fn like_options(&self) -> LikeOptions {
        LikeOptions::new(None, LetterCase::IgnoreAscii)
    }

    fn number(&self, whole: Option<i64>, written: &dyn Fn() -> String) -> Result<Expr> {
        whole
            .map_or_else(|| values::large_or_real(&written()), |number| Ok(values::integer(number)))
    }

    fn name<'a>(&self, cx: &mut Context<'a>, parts: &'a [Ident]) -> Result<Expr> {
        if let [name] = parts
            && let Some(aliased) = cx.sqlite_alias(name)?
        {
            return Ok(aliased);
        }
        match cx.find_column(parts)? {
            Some((column, _)) => Ok(cx.columns.expr(column)),
            None => cx.sqlite_name(parts),
        }
    }

    fn truth(&self, value: Expr) -> Result<Expr> {
        values::truth(value)
    }

    fn compare(&self, cx: &Context, a: Expr, op: CompareOp, b: Expr) -> Result<Expr> {
        comparison::compare(a, op, b, &cx.computed)
    }

    fn in_list(&self, cx: &Context, value: &Expr, items: &[Expr]) -> Result<Option<Expr>> {
        let mut operands: Vec<_> = std::iter::once(value).chain(items).cloned().collect();
        comparison::make_comparable(&mut operands, &cx.computed)?;
        Ok(Some(operands.remove(0).in_list(operands)))
    }

    fn like(&self, _: &Context, value: Expr, pattern: Expr, options: LikeOptions) -> Result<Expr> {
        let text = |value: Expr| {
            if value.data_type().is_text() { Ok(value) } else { values::textual(value) }
        };
        Ok(Expr::new(ExprKind::Like(options, text(value)?, text(pattern)?), DataType::Boolean))
    }

    fn like_with_escape(&self, cx: &mut Context, operands: [Expr; 3], _: bool) -> Result<Expr> {
        let [value, pattern, escape] = operands;
        values::truth(cx.sqlite_function("like", vec![pattern, value, escape])?)
    }

    fn arithmetic(&self, _: &Context, a: Expr, op: ArithmeticOp, b: Expr) -> Result<Expr> {
        values::arithmetic(a, op, b)
    }

    fn prefix(&self, _: &Context, op: &UnaryOperator, value: Expr) -> Result<Expr> {
        match op {
            UnaryOperator::Plus => Ok(values::plus(value)),
            UnaryOperator::Minus => values::minus(value),
            UnaryOperator::BitwiseNot => values::bitwise("~", vec![value]),
            _ => Err(SqlError::unsupported(format_args!("the operator {op}"))),
        }
    }

    fn infix(&self, cx: &mut Context, a: Expr, op: &BinaryOperator, b: Expr) -> Result<Expr> {
        use BinaryOperator::*;
        match op {
            StringConcat => values::concatenate(a, b),
            Glob => {
                glob::as_like(&a, &b).map_or_else(|| cx.sqlite_function("glob", vec![b, a]), Ok)
            }
            Regexp => cx.sqlite_function("regexp", vec![b, a]),
            Arrow | LongArrow => cx.sqlite_function(&op.to_string(), vec![a, b]),
            BitwiseAnd | BitwiseOr | PGBitwiseShiftLeft | PGBitwiseShiftRight => {
                values::bitwise(&op.to_string(), vec![a, b])
            }
            _ => Err(SqlError::unsupported(format_args!("the operator {op}"))),
        }
    }

    fn cast(&self, _: &mut Context, value: Expr, target: &ast::DataType) -> Result<Expr> {
        values::cast(value, &target.to_string())
    }

    fn collate(&self, _: &Context, value: Expr, name: &ast::ObjectName) -> Result<Expr> {
        collation::collate(value, types::collated(&DataType::Text, name, Dialect::Sqlite)?)
    }

    fn unify(&self, _: &Context, values: &mut [Expr]) -> Result<DataType> {
        values::unify(values)
    }

    fn function(&self, cx: &mut Context, callee: &Callee, values: Vec<Expr>) -> Result<Expr> {
        if cx.is_declared(callee, values.len(), OverloadKind::Scalar) {
            return cx.declared_call(callee, values);
        }
        cx.sqlite_function(&callee.folded(), values)
    }

    fn aggregate_named(
        &self,
        cx: &Context,
        callee: &Callee,
        count: usize,
    ) -> Option<AggregateFunction> {
        match callee.folded().as_str() {
            _ if cx.is_declared(callee, count, OverloadKind::Aggregate) => {
                Some(declared::aggregate(callee))
            }
            _ if cx.is_declared(callee, count, OverloadKind::Scalar) => None,
            "min" | "max" if count > 1 => None,
            own @ ("total" | "group_concat" | "json_group_array" | "json_group_object") => {
                Some(functions::own_aggregate(own))
            }
            _ => cx.postgres_aggregate_named(callee, count),
        }
    }

    fn aggregate(
        &self,
        cx: &mut Context,
        _: &Callee,
        function: &AggregateFunction,
        mut values: Vec<Expr>,
    ) -> Result<AggregateCall> {
        if let Some(builtin) = function.builtin() {
            values = functions::aggregate_arguments(builtin, values)?;
            values = typed_arguments(builtin, function.name(), values)?;
        }
        let mut call = function.call(cx.as_json_arguments(function.name(), values)?);
        call.data_type = functions::aggregate_type(&call);
        Ok(call)
    }

    fn aggregate_value(&self, call: &AggregateCall, result: Expr) -> Result<Expr> {
        let is_json = call.function.name().starts_with("json_group_");
        let result = if is_json { functions::as_json(result)? } else { result };
        self.call_value(&call.arguments, result)
    }

    fn call_value(&self, arguments: &[Expr], result: Expr) -> Result<Expr> {
        let stated = arguments.iter().find_map(collation::explicit);
        stated
            .filter(|_| !result.data_type().is_number())
            .into_iter()
            .try_fold(result, collation::collate)
    }

    fn passed_on(&self, value: Expr) -> Expr {
        collation::without_collation(value)
    }

    fn note_column(&self, cx: &mut Context, column: ColumnId, value: Option<&Expr>) {
        if !value.is_some_and(|value| affinity::has_affinity(value, &cx.computed)) {
            cx.computed.insert(column);
        }
    }

    fn note_view(&self, cx: &mut Context, view: &Rel) {
        affinity::note_computed(view, &mut cx.computed);
    }

    fn as_table(&self, cx: &mut Context, rel: Rel, outputs: &mut [Output]) -> Rel {
        cx.as_table(rel, outputs)
    }

    fn name_columns(&self, outputs: &mut [Output]) {
        names::make_distinct(outputs);
    }

    fn as_selected(&self, column: Expr, query: &Rel) -> Result<Expr> {
        collation::as_selected(column, query)
    }

    fn as_operand(&self, cx: &Context, value: Expr, operand: &Rel) -> Expr {
        cx.as_operand(value, operand)
    }

    fn widen(&self, types: &mut [DataType], values: &[Expr]) -> bool {
        values::widen(types, values)
    }

    fn recur(&self, value: Expr, target: &DataType) -> Result<Expr> {
        Ok(if *target == types::dynamic() {
            values::native(value)
        } else {
            value.coerce(target)?
        })
    }

    fn finish(&self, cx: &Context, rel: Rel) -> Rel {
        constants::convert_constants(rel, &cx.computed)
    }
}
