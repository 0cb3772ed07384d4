//! Reads SQL as DuckDB does, where that differs from PostgreSQL.

use eggplan_ir::{
    ArithmeticOp, CompareOp, DataType, Expr, ExprKind, LetterCase, LikeOptions, ScalarFunction,
    Value, Volatility,
};
use sqlparser::ast::{self, BinaryOperator};

use super::DuckDb;
use crate::binder::{Context, negate_if};
use crate::dialect::postgres::read::{Callee, time_unit};
use crate::dialect::{Reader, Syntax, floats, postgres};
use crate::error::Result;
use crate::print::function::is_at_least;
use crate::types;

/// The most nodes of a division that is written three times over. Nested ones would grow beyond bounds.
const MAX_REPEATED: usize = 200;

impl Reader for DuckDb {
    fn syntax(&self) -> &'static Syntax {
        &Syntax { ignores_case: true, ..postgres::read::SYNTAX }
    }

    fn like_options(&self) -> LikeOptions {
        LikeOptions::new(None, LetterCase::Exact)
    }

    fn compare(&self, cx: &Context, a: Expr, op: CompareOp, b: Expr) -> Result<Expr> {
        let [a, b] = beside_real(a, b)?;
        cx.postgres_compare(a, op, b)
    }

    fn in_list(&self, cx: &Context, value: &Expr, items: &[Expr]) -> Result<Option<Expr>> {
        match value.data_type() {
            DataType::Float32 => Ok(None),
            _ => cx.postgres_in_list(value, items),
        }
    }

    fn infix(&self, cx: &mut Context, a: Expr, op: &BinaryOperator, b: Expr) -> Result<Expr> {
        let negated = *op == BinaryOperator::PGRegexNotMatch;
        if negated || *op == BinaryOperator::PGRegexMatch {
            return Ok(negate_if(
                negated,
                carried("regexp_full_match", DataType::Boolean, vec![a, b]),
            ));
        }
        cx.postgres_infix(a, op, b)
    }

    /// The length of a type of text means nothing.
    fn cast(&self, cx: &mut Context, value: Expr, target: &ast::DataType) -> Result<Expr> {
        let target = types::with_default_size(target, crate::Dialect::DuckDb);
        cx.postgres_cast(
            value,
            types::length_limit(target).map_or(target, |_| &ast::DataType::Text),
        )
    }

    fn function(&self, cx: &mut Context, callee: &Callee, values: Vec<Expr>) -> Result<Expr> {
        let name = callee.name().as_str();
        match own_result(name, &values).filter(|_| cx.server().overloads(name).is_empty()) {
            Some(result) => Ok(carried(name, result, values)),
            None => cx.postgres_function(callee, values),
        }
    }

    fn extract(&self, cx: &Context, unit: &str, value: Expr) -> Result<Expr> {
        let values = vec![Expr::literal(unit), value.clone()];
        match own_result("date_part", &values) {
            Some(result) => Ok(carried("date_part", result, values)),
            None => cx.extract(unit, value),
        }
    }

    fn arithmetic(&self, cx: &Context, a: Expr, op: ArithmeticOp, b: Expr) -> Result<Expr> {
        let [a, b] = beside_real(a, b)?;
        let is_fraction = op == ArithmeticOp::Divide && a.data_type().is_exact_number();
        let whole = cx.postgres_arithmetic(
            if is_fraction { a.convert(&DataType::Float64)? } else { a },
            op,
            b,
        )?;
        Ok(without_error(&whole).unwrap_or(whole))
    }
}

/// The type of a call that DuckDB computes otherwise than PostgreSQL does.
fn own_result(name: &str, values: &[Expr]) -> Option<DataType> {
    let text = |value: &Expr| value.as_literal().and_then(Value::as_str).map(str::to_owned);
    let is_unit = |value, units: [&str; 2]| {
        text(value).is_none_or(|unit| time_unit(&unit).is_ok_and(|unit| units.contains(&unit)))
    };
    let is_plain = values.iter().all(|it| it.data_type().has_known_order());
    Some(match (name, values) {
        _ if !is_plain => return None,
        // Ties go away from zero.
        ("round", [x, ..]) if x.data_type().is_float() => x.data_type().clone(),
        // A negative position counts from the end, and a negative length backwards.
        ("substr" | "substring", [_, from, length @ ..])
            if !is_at_least(from, 1) || length.iter().any(|it| !is_at_least(it, 0)) =>
        {
            DataType::Text
        }
        // An empty separator splits off each letter.
        ("split_part", [_, by, _]) if text(by).is_none_or(|it| it.is_empty()) => DataType::Text,
        // A boolean is spelled out.
        ("concat" | "concat_ws", _)
            if values.iter().any(|it| *it.data_type() == DataType::Boolean) =>
        {
            DataType::Text
        }
        // There is no fraction.
        ("date_part", [unit, _])
            if text(unit).is_some() && is_unit(unit, ["second", "millisecond"]) =>
        {
            DataType::Int64
        }
        // A century starts with its year 0.
        ("date_trunc", [unit, moment])
            if *moment.data_type() != DataType::Interval
                && is_unit(unit, ["century", "millennium"]) =>
        {
            DataType::Timestamp
        }
        _ => return None,
    })
}

fn carried(name: &str, result: DataType, values: Vec<Expr>) -> Expr {
    let function = ScalarFunction::new(name, result.clone()).with_volatility(Volatility::Immutable);
    Expr::new(ExprKind::Call(function, values), result)
}

/// An exact number becomes a `real` beside one, where PostgreSQL would widen both.
fn beside_real(a: Expr, b: Expr) -> Result<[Expr; 2]> {
    Ok(match (a.data_type(), b.data_type()) {
        (DataType::Float32, exact) if exact.is_exact_number() => {
            [a, b.convert(&DataType::Float32)?]
        }
        (exact, DataType::Float32) if exact.is_exact_number() => {
            [a.convert(&DataType::Float32)?, b]
        }
        _ => [a, b],
    })
}

/// A division by zero gives an infinity, and the remainder of exact numbers is then NULL.
fn without_error(whole: &Expr) -> Option<Expr> {
    let ExprKind::Arithmetic(op, a, b) = whole.kind() else { return None };
    (floats::may_divide_by_zero(whole) && !whole.is_volatile() && whole.size() <= MAX_REPEATED)
        .then_some(())?;
    let by_zero = match op {
        _ if !whole.data_type().is_float() => Expr::null(whole.data_type().clone()),
        ArithmeticOp::Divide => a.clone() * Expr::literal(f64::INFINITY),
        _ => a.clone() * Expr::literal(f64::NAN),
    };
    let zero = Expr::literal(0).convert(b.data_type()).ok()?;
    let branches = vec![
        (b.clone().compare(CompareOp::NotEq, zero), whole.clone()),
        (b.clone().is_not_null(), by_zero),
    ];
    Some(Expr::case(branches, Expr::null(whole.data_type().clone())))
}
