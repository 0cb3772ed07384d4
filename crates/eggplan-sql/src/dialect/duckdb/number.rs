//! Arithmetic on DuckDB.

use eggplan_ir::{
    Aggregate, ArithmeticOp, BuiltinAggregate, DataType, Expr, ExprKind, Op, Rel, with_stack,
};

use super::MAX_DIGITS;
use crate::dialect::floats;
use crate::print::sql::{Precedence, Sql};
use crate::print::{Printer, Result};

/// It computes on decimals of at most this many digits in 64 bits, and fails if the result has more.
const NARROW: u32 = 18;

pub(super) fn arithmetic(
    p: &mut Printer,
    op: ArithmeticOp,
    exprs: [&Expr; 2],
    whole: &Expr,
) -> Result<Sql> {
    let mut operands = p.number_operands(exprs, whole, Printer::typed_expr)?;
    if overflows(p, op, exprs, whole)
        && let Some(places) = p.places.of(exprs[0])
    {
        operands[0] =
            p.plain_cast(&operands[0], &DataType::decimal(MAX_DIGITS, places.most as u16))?;
    }
    floats::checking_divisor(p, whole, operands, |p, operands| {
        let mut symbol = op.symbol();
        if op == ArithmeticOp::Divide && whole.data_type().is_exact_number() {
            if let Some(nearest) = floats::quotient(p, &operands, exprs)? {
                return Ok(nearest);
            }
            symbol = if whole.data_type().is_integer() { "//" } else { "/" };
        }
        Ok(operands[0].infix(symbol, &operands[1], Precedence::of(op)))
    })
}

/// Whether both operands may be narrow, and the result not.
fn overflows(p: &Printer, op: ArithmeticOp, operands: [&Expr; 2], whole: &Expr) -> bool {
    matches!(op, ArithmeticOp::Add | ArithmeticOp::Subtract | ArithmeticOp::Multiply)
        && matches!(whole.data_type(), DataType::Decimal(_))
        && !p.summed.contains(whole)
        && p.places.of(whole).is_some_and(|places| places.most <= NARROW)
        && operands.iter().all(|operand| digits(p, operand).is_none_or(|digits| digits <= NARROW))
        && digits(p, whole).is_none_or(|digits| digits > NARROW)
}

/// The most digits of an exact number, if its type or its parts bound them.
fn digits(p: &Printer, number: &Expr) -> Option<u32> {
    let before_point =
        |part: &Expr| Some(with_stack(|| digits(p, part))?.saturating_sub(p.places.of(part)?.most));
    let places = || p.places.of(number).map(|places| places.most);
    match (number.kind(), number.data_type()) {
        (ExprKind::Literal(value), _) => {
            Some(value.to_string().bytes().filter(u8::is_ascii_digit).count() as u32)
        }
        (_, DataType::Decimal(Some((precision, _)))) => Some((*precision).into()),
        (_, DataType::Int16) => Some(5),
        (_, DataType::Int32) => Some(10),
        (_, DataType::Int64) => Some(19),
        // It is a sum, or has been widened where it was computed.
        (ExprKind::Column(column), _) if p.columns.get(*column).origin.is_none() => {
            Some(MAX_DIGITS.into())
        }
        (ExprKind::Arithmetic(ArithmeticOp::Multiply, a, b), _) => {
            Some(before_point(a)? + before_point(b)? + places()?)
        }
        (ExprKind::Arithmetic(_, a, b), _) => {
            Some(before_point(a)?.max(before_point(b)?) + 1 + places()?)
        }
        _ => None,
    }
}

/// Notes the arithmetic in the terms of sums. In 128 bits it would make them ten times as slow.
pub(super) fn note_terms(p: &mut Printer, input: &Rel, aggregate: &Aggregate) {
    let adds = aggregate.calls.iter().filter(|(_, call)| {
        matches!(call.builtin(), Some(BuiltinAggregate::Sum | BuiltinAggregate::Avg))
    });
    let mut pending: Vec<_> = adds.flat_map(|(_, call)| &call.arguments).collect();
    while let Some(term) = pending.pop() {
        if p.summed.insert(term.clone()) {
            pending.extend(term.children());
            let definitions = term.as_column().into_iter().flat_map(|column| {
                input.walk().filter_map(move |rel| {
                    if let Op::Project(project) = rel.op() {
                        project.definition(column)
                    } else {
                        None
                    }
                })
            });
            pending.extend(definitions);
        }
    }
}
