//! Sums of integers below a join, on an engine that raises an error when one overflows.
//!
//! The plan may add up groups that the join then drops, and that the query as written never added.
//! So the two halves of each term are added apart, and an overflow is raised only where it is read.

use eggplan_ir::{AggregateCall, BuiltinAggregate, DataType, Expr, ExprKind, Op, Rel};

use super::sql::Sql;
use super::{Printer, Result};

const HALF: u64 = 1 << 32;

impl Printer {
    pub(crate) fn note_late_sums(&mut self, inputs: [&Rel; 2]) {
        for input in inputs.into_iter().filter(|_| self.can.integer_sums_overflow) {
            let grouping = match input.parts() {
                (Op::Project(_), [below]) => below,
                _ => input,
            };
            if let Op::Aggregate(aggregate) = grouping.op()
                && aggregate.is_plain()
                && !aggregate.is_scalar()
            {
                let sums = aggregate.calls.iter().filter(|(_, call)| may_overflow(call));
                self.late_sums.extend(sums.map(|(column, _)| *column));
            }
        }
    }

    /// The sum, or the text `overflow`.
    pub(crate) fn unfailing_sum(&mut self, call: &AggregateCall) -> Result<Sql> {
        let mut half = |part: fn(Expr, Expr) -> Expr| {
            let mut call = call.clone();
            call.arguments
                .iter_mut()
                .for_each(|term| *term = part(term.clone(), Expr::literal(HALF as i64)));
            self.aggregate_call(&call, "")
        };
        let high = half(|term, half| term / half)?;
        // Unlike `%`, this is right for a product that has become a float.
        let low = half(|term, half| term.clone() - term / half.clone() * half)?;
        let sum = format!("{high} * {HALF} + {low}");
        let text =
            format!("CASE WHEN typeof({high}) = typeof({sum}) THEN {sum} ELSE 'overflow' END");
        Ok(Sql::atom(text).with(high.holds))
    }

    pub(crate) fn checked_sum(&self, sum: &Sql) -> Sql {
        let error = self.writer.error("'integer overflow'");
        Sql::atom(format!("CASE WHEN {sum} = 'overflow' THEN {error} ELSE {sum} END"))
            .with(sum.holds)
    }
}

fn may_overflow(call: &AggregateCall) -> bool {
    call.builtin() == Some(BuiltinAggregate::Sum)
        && !call.distinct
        && call.arguments.iter().all(|term| is_wide(term) && !term.is_volatile())
}

fn is_wide(term: &Expr) -> bool {
    *term.data_type() == DataType::Int64
        && match term.kind() {
            ExprKind::Literal(value) => value.as_f64().is_some_and(|it| it.abs() > HALF as f64),
            ExprKind::Cast(operand) => !matches!(
                operand.data_type(),
                DataType::Boolean | DataType::Int16 | DataType::Int32
            ),
            ExprKind::Case(branches, otherwise) => eggplan_ir::with_stack(|| {
                branches.iter().map(|(_, then)| then).chain([otherwise]).any(is_wide)
            }),
            _ => true,
        }
}
