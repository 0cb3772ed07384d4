//! Window functions, as expressions of a project. More consumers read those than the relation.

use eggplan::ir::{
    BuiltinAggregate, Expr, FrameBound, FrameExclusion, FrameUnit, Rel, Value, Window, WindowCall,
    WindowFunction,
};
use substrait::proto::AggregationPhase;
use substrait::proto::aggregate_function::AggregationInvocation;
use substrait::proto::expression::window_function::bound::{self, Kind};
use substrait::proto::expression::window_function::{Bound, BoundsType};
use substrait::proto::expression::{self, RexType};

use super::aggregate::Measured;
use super::call::Call;
use super::expr::{Typed, common_type};
use super::{Exporter, Written};
use crate::error::{Result, unsupported};
use crate::extensions::Library::Standard;
use crate::shape;
use crate::types::{Class, Type};

impl Exporter<'_> {
    pub(super) fn window(&mut self, window: &Window, input: &Rel) -> Result<Written> {
        let rows = self.rel(input)?;
        let computed = self.over(&rows.fields, |this| {
            window
                .calls
                .iter()
                .map(|(id, call)| Ok((*id, this.window_call(window, call)?)))
                .collect()
        })?;
        self.project(rows, input.columns(), computed)
    }

    fn window_call(&mut self, window: &Window, call: &WindowCall) -> Result<Typed> {
        let (bounds_type, offsets) = match (call.frame.unit, window.order.first()) {
            _ if call.frame.exclusion != FrameExclusion::NoOthers => {
                return Err(unsupported("a frame with `EXCLUDE`"));
            }
            (FrameUnit::Groups, _) => return Err(unsupported("a frame of `GROUPS`")),
            (FrameUnit::Range, Some(key)) => (BoundsType::Range, self.column(key.column)?.own),
            (FrameUnit::Range, None) => (BoundsType::Range, Class::Unknown.required()),
            (FrameUnit::Rows, _) => (BoundsType::Rows, Class::Integer(64).required()),
        };
        let Measured { call: made, own, needs_cast } = self.window_function(call)?;
        // DataFusion reads only the number, and takes a range with one for unbounded. Without it, it refuses.
        let as_number = bounds_type == BoundsType::Rows || self.writer.strict || !self.is_sql();
        let partitions = window.partition.iter().map(|id| Ok(self.column(id)?.expr));
        let written = expression::WindowFunction {
            function_reference: made.function_reference,
            arguments: made.arguments,
            options: made.options,
            output_type: made.output_type,
            phase: AggregationPhase::InitialToResult.into(),
            invocation: AggregationInvocation::All.into(),
            partitions: partitions.collect::<Result<_>>()?,
            sorts: self.sort_fields(&window.order)?,
            bounds_type: bounds_type.into(),
            lower_bound: Some(self.bound(&call.frame.start, &offsets, as_number)?.into()),
            upper_bound: Some(self.bound(&call.frame.end, &offsets, as_number)?.into()),
        };
        let value = Typed::new(shape::expression(RexType::WindowFunction(written.into())), own);
        if needs_cast { value.pinned() } else { Ok(value) }
    }

    fn window_function(&mut self, call: &WindowCall) -> Result<Measured> {
        use WindowFunction::*;
        if let Aggregate(function) = &call.function {
            let mut arguments = call.arguments.clone();
            // A window function has no filter, but the built-in aggregates skip NULLs.
            if let Some(filter) = &call.filter {
                match function.builtin() {
                    Some(BuiltinAggregate::Count) if arguments.is_empty() => {
                        arguments.push(Expr::literal(1))
                    }
                    Some(_) => {}
                    None => {
                        return Err(unsupported(format_args!("`FILTER` on {}", function.name())));
                    }
                }
                let null = Expr::null(arguments[0].data_type().clone());
                arguments[0] = Expr::case(vec![(filter.clone(), arguments[0].clone())], null);
            }
            return self.measured(function, &arguments, &call.data_type);
        }
        let mut operands = self.exprs(&call.arguments)?;
        let count = Class::Integer(32).required();
        let own = match call.function {
            RowNumber | Rank | DenseRank => Class::Integer(64).nullable(),
            Ntile => count.clone().null_if(true),
            PercentRank | CumeDist => Class::Float(64).nullable(),
            _ => common_type(operands.iter().step_by(2))?.null_if(true),
        };
        let is_count = matches!(call.function, RowNumber | Rank | DenseRank | Ntile);
        for (position, operand) in operands.iter_mut().enumerate() {
            *operand =
                operand.clone().cast(if is_count || position == 1 { &count } else { &own })?;
        }
        let signature = match operands.len() {
            0 => "",
            _ if is_count => "i32",
            1 => "any",
            2 => "any_i32",
            _ => "any_i32_any",
        };
        let name = format!("{}:{signature}", call.function.name());
        let (call, own) =
            self.declare(Call::new(Standard("arithmetic"), &name, operands).giving(own));
        // DataFusion counts in unsigned integers.
        Ok(Measured { call, own, needs_cast: is_count })
    }

    /// An offset is an expression. A whole one may be written as a number too.
    #[expect(deprecated, reason = "most consumers still read an offset as a number")]
    fn bound(&mut self, bound: &FrameBound, own: &Type, as_number: bool) -> Result<Bound> {
        let kind = match bound {
            FrameBound::Unbounded => Kind::Unbounded(bound::Unbounded {}),
            FrameBound::CurrentRow => Kind::CurrentRow(bound::CurrentRow {}),
            FrameBound::Preceding(distance) | FrameBound::Following(distance) => {
                let offset = match distance.as_literal() {
                    Some(Value::Integer(0)) => {
                        return self.bound(&FrameBound::CurrentRow, own, as_number);
                    }
                    Some(Value::Integer(n)) if as_number => *n,
                    _ => 0,
                };
                let mut distance = self.expr(distance)?;
                if own.common(&distance.own).is_some() {
                    distance = distance.cast(own)?;
                }
                let offset_expr = Some(distance.expr.into());
                match bound {
                    FrameBound::Preceding(_) => {
                        Kind::Preceding(bound::Preceding { offset, offset_expr }.into())
                    }
                    _ => Kind::Following(bound::Following { offset, offset_expr }.into()),
                }
            }
        };
        Ok(Bound { kind: Some(kind) })
    }
}
