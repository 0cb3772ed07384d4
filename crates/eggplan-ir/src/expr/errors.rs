//! Whether an expression can raise an error other than overflow, and how to guard one.

use super::{ArithmeticOp, CompareOp, Expr, ExprKind};
use crate::{ColumnSet, DataType, Value};

impl Expr {
    /// True where all the conditions are. Unlike with `AND`, which an engine may reorder, one that
    /// can fail meets only the rows that pass those before it and all that cannot fail.
    pub fn all_in_order(conditions: impl IntoIterator<Item = Expr>) -> Expr {
        let (mut tests, safe): (Vec<_>, Vec<_>) = conditions.into_iter().partition(Expr::can_fail);
        if !safe.is_empty() {
            tests.insert(0, Expr::all(safe));
        }
        let no = || Expr::literal(false);
        // SQLite stops early in an `AND` or `OR` only after `WHEN`, not after `THEN`.
        let mut is_connective =
            |part: &Expr| matches!(part.kind(), ExprKind::And(_) | ExprKind::Or(_));
        match &tests[..] {
            [] | [_] => Expr::all(tests),
            [guard, test] if !test.contains(&mut is_connective) => {
                Expr::case(vec![(guard.clone(), test.clone())], no())
            }
            _ => {
                let stops = tests.into_iter().map(|test| (!test.is_true(), no()));
                Expr::case(stops.collect(), Expr::literal(true))
            }
        }
    }

    /// The expression with `CASE WHEN guard THEN part END` for each part that can fail and reads
    /// none of `others`. An equality thus stays one that a join can hash.
    pub fn with_guarded_parts(&self, guard: &Expr, others: &ColumnSet) -> Expr {
        self.replace(&mut |part| match part.can_fail() {
            false => Some(part.clone()),
            true if part.columns().intersects(others) => None,
            true => {
                let null = Expr::null(part.data_type().clone());
                Some(Expr::case(vec![(guard.clone(), part.clone())], null))
            }
        })
    }
}

/// Whether it can, given that some operand can, or not.
pub(super) fn can_fail(kind: &ExprKind, target: &DataType, operand_can: bool) -> bool {
    match kind {
        ExprKind::Case(branches, otherwise) if operand_can => {
            let fails = |(when, then): &(Expr, Expr)| {
                when.can_fail() || (then.can_fail() && !guards(when, then))
            };
            otherwise.can_fail() || branches.iter().any(fails)
        }
        _ if operand_can => true,
        ExprKind::Arithmetic(ArithmeticOp::Divide | ArithmeticOp::Remainder, _, divisor) => {
            !is_never_zero(divisor)
        }
        ExprKind::Cast(operand) => cast_can_fail(operand, target),
        // A parameter that ends so is a fault of the statement, whichever rows it meets.
        ExprKind::Like(options, _, pattern) => options.escape.is_some_and(|escape| {
            !matches!(pattern.kind(), ExprKind::Parameter(_)) && may_end_in(pattern, escape)
        }),
        ExprKind::Call(function, arguments) => function.can_fail_on(arguments),
        _ => false,
    }
}

fn cast_can_fail(operand: &Expr, target: &DataType) -> bool {
    use DataType::*;
    match (operand.data_type(), target) {
        (_, Text | Collated(_)) => false,
        // A cast that SQLite evaluates goes through `any`, and takes every value.
        (Other(name), _) | (_, Other(name)) if **name == "any" => false,
        // The engine reads such a constant before it runs the statement.
        (_, Other(_)) if operand.size() == 1 && operand.columns().is_empty() => false,
        (_, Timestamp) if operand.as_literal().and_then(Value::as_str) == Some("infinity") => false,
        (Text | Collated(_) | Other(_), _) | (Float64 | Decimal(None), Float32) => true,
        // The target may be a domain with a check.
        (source, Other(_)) => source.is_number(),
        (source, Int16 | Int32 | Int64 | Decimal(Some(_))) => {
            source.is_number() && !source.widens_to(target)
        }
        _ => false,
    }
}

/// Whether the pattern may end in an `escape` that has nothing to escape.
fn may_end_in(pattern: &Expr, escape: char) -> bool {
    match pattern.kind() {
        ExprKind::Literal(value) => value.as_str().is_some_and(|text| {
            text.chars().rev().take_while(|last| *last == escape).count() % 2 == 1
        }),
        ExprKind::Cast(operand) if operand.data_type().is_text() => may_end_in(operand, escape),
        ExprKind::Call(function, parts) if function.builtin_name() == Some("||") => {
            let tail =
                parts.last().and_then(|last| last.as_literal()?.as_str()?.chars().next_back());
            tail.is_none_or(|last| last == escape)
        }
        _ => true,
    }
}

fn number(expr: &Expr) -> Option<f64> {
    expr.as_literal().and_then(Value::as_f64)
}

fn is_never_zero(divisor: &Expr) -> bool {
    match divisor.kind() {
        ExprKind::Call(function, arguments) if function.builtin_name() == Some("nullif") => {
            arguments.get(1).and_then(number) == Some(0.0)
        }
        _ => number(divisor).is_some_and(|divisor| divisor != 0.0),
    }
}

/// Whether `then` can fail only by a division by zero that `when` rules out.
fn guards(when: &Expr, then: &Expr) -> bool {
    let ExprKind::Arithmetic(_, dividend, divisor) = then.kind() else { return false };
    let excludes_zero = |conjunct: &Expr| match conjunct.kind() {
        ExprKind::Compare(CompareOp::Gt | CompareOp::Lt | CompareOp::NotEq, value, bound) => {
            value == divisor && number(bound) == Some(0.0)
        }
        _ => false,
    };
    !dividend.can_fail()
        && !divisor.can_fail()
        && !divisor.is_volatile()
        && when.conjuncts().iter().any(excludes_zero)
}
