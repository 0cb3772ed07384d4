//! Window functions, in an expression or in a relation of their own.

use eggplan::ir::{
    BuiltinAggregate, ColumnSet, Expr, Frame, FrameBound, FrameUnit, Op, Rel, Value, Window,
    WindowCall, WindowFunction,
};
use substrait::proto::ConsistentPartitionWindowRel;
use substrait::proto::aggregate_function::AggregationInvocation;
use substrait::proto::expression::window_function::bound::Kind;
use substrait::proto::expression::window_function::{Bound, BoundsType};
use substrait::proto::expression::{self, ScalarFunction};

use super::aggregate::require_whole;
use super::call::Call;
use super::expr::unified;
use super::{Importer, Relation, Typed};
use crate::error::{Result, Within, invalid, unsupported};
use crate::types::{Class, Type};

impl Importer<'_> {
    pub(super) fn window_rel(&mut self, written: ConsistentPartitionWindowRel) -> Result<Relation> {
        let mut input = self.input(written.input, "input")?;
        let window = self.window_of(written.partition_expressions, written.sorts, &mut input)?;
        let mut fields = Vec::new();
        for call in written.window_functions {
            let call = expression::WindowFunction {
                function_reference: call.function_reference,
                arguments: call.arguments,
                options: call.options,
                output_type: call.output_type,
                phase: call.phase,
                invocation: call.invocation,
                lower_bound: call.lower_bound.map(Into::into),
                upper_bound: call.upper_bound.map(Into::into),
                bounds_type: call.bounds_type,
                ..Default::default()
            };
            fields.push(self.window_call(call, &window, &mut input).within("window_functions")?);
        }
        input.fields.extend(fields);
        Ok(input)
    }

    pub(super) fn window(
        &mut self,
        mut written: expression::WindowFunction,
        input: &mut Relation,
    ) -> Result<Typed> {
        let keys = (std::mem::take(&mut written.partitions), std::mem::take(&mut written.sorts));
        let window = self.window_of(keys.0, keys.1, input)?;
        self.window_call(written, &window, input)
    }

    fn window_of(
        &mut self,
        partition: Vec<substrait::proto::Expression>,
        sorts: Vec<substrait::proto::SortField>,
        input: &mut Relation,
    ) -> Result<Window> {
        let partition = self.exprs(partition, input).within("partitions")?;
        let partition: ColumnSet = self.as_ids(partition, input).into_iter().collect();
        let order = self.sort_keys(sorts, input)?;
        Ok(Window::new(partition, self.sorted_by(order, input), Vec::new()))
    }

    fn window_call(
        &mut self,
        written: expression::WindowFunction,
        keys: &Window,
        input: &mut Relation,
    ) -> Result<Typed> {
        use WindowFunction::*;
        require_whole(written.phase())?;
        if written.invocation() == AggregationInvocation::Distinct {
            return Err(unsupported("a window function over distinct values"));
        }
        let unit = written.bounds_type();
        let shape = ScalarFunction {
            function_reference: written.function_reference,
            arguments: written.arguments,
            options: written.options,
            output_type: written.output_type,
        };
        let call = self.read_call(shape, input)?;
        let (mut made, own) = self.known_window(&call).unwrap_or_else(|| {
            let (call, own) = self.aggregate_call(call, false);
            (WindowCall::new(Aggregate(call.function), call.arguments), own)
        });
        if matches!(made.function, Aggregate(_) | FirstValue | LastValue | NthValue) {
            let start = self.bound(written.lower_bound)?;
            let end = self.bound(written.upper_bound)?;
            made.frame = frame(unit, start, end, keys.order.is_empty())?;
        }
        let mut window = keys.clone();
        let is_whole = (&made.frame.start, &made.frame.end)
            == (&FrameBound::Unbounded, &FrameBound::Unbounded);
        let sees_order = match &made.function {
            Rank | DenseRank | PercentRank | CumeDist => false,
            Aggregate(it) => {
                !is_whole || it.builtin().is_none_or(|it| it == BuiltinAggregate::StringAgg)
            }
            _ => true,
        };
        if sees_order && window.order.is_empty() {
            window.order = input.order.clone();
        }
        let (id, field) = self.add_column(made.function.name(), made.data_type.clone(), own);
        window.calls.push((id, made));
        input.wrap(|rel| above(rel, window));
        self.check_size(input).map(|()| field)
    }

    fn known_window(&self, call: &Call) -> Option<(WindowCall, Type)> {
        use WindowFunction::*;
        (call.function.library.is_usual() && call.takes_only_values() && call.asks_only(&[]))
            .then_some(())?;
        // DataFusion counts in unsigned integers.
        let variation = u32::from(self.carried.is_datafusion());
        let count = Type { class: Class::Integer(64), variation, nullable: false };
        let first = || call.operands[0].own.clone().null_if(true);
        let mut arguments = call.exprs();
        let (function, own) = match (call.function.name.as_str(), &call.operands[..]) {
            ("row_number", []) => (RowNumber, count),
            ("rank", []) => (Rank, count),
            ("dense_rank", []) => (DenseRank, count),
            ("ntile", [_]) => (Ntile, count),
            ("percent_rank", []) => (PercentRank, Class::Float(64).required()),
            ("cume_dist", []) => (CumeDist, Class::Float(64).required()),
            ("first_value", [_]) => (FirstValue, first()),
            ("last_value", [_]) => (LastValue, first()),
            ("nth_value", [_, _]) => (NthValue, first()),
            (name @ ("lag" | "lead"), [_] | [_, _] | [_, _, _]) => {
                if let [value, _, default] = &call.operands[..] {
                    [arguments[0], arguments[2]] =
                        unified(&[value.clone(), default.clone()])?.try_into().ok()?;
                }
                (if name == "lag" { Lag } else { Lead }, first())
            }
            _ => return None,
        };
        Some((WindowCall::new(function, arguments), call.stated.clone().unwrap_or(own)))
    }

    #[expect(deprecated, reason = "most producers still write an offset as a number")]
    fn bound(&mut self, bound: Option<Box<Bound>>) -> Result<FrameBound> {
        let (side, offset, expr): (fn(Expr) -> FrameBound, _, _) =
            match bound.and_then(|it| it.kind) {
                None | Some(Kind::Unbounded(_)) => return Ok(FrameBound::Unbounded),
                Some(Kind::CurrentRow(_)) => return Ok(FrameBound::CurrentRow),
                Some(Kind::Preceding(it)) => (FrameBound::Preceding, it.offset, it.offset_expr),
                Some(Kind::Following(it)) => (FrameBound::Following, it.offset, it.offset_expr),
            };
        let offset = match expr {
            Some(expr) => self.constant(*expr)?.expr,
            None => Expr::literal(offset),
        };
        match offset.as_literal() {
            Some(Value::Null | Value::Integer(..0)) => {
                Err(invalid("a frame's offset is negative or NULL"))
            }
            _ => Ok(side(offset)),
        }
    }
}

fn frame(unit: BoundsType, start: FrameBound, end: FrameBound, is_unsorted: bool) -> Result<Frame> {
    use FrameBound::{CurrentRow, Unbounded};
    let (unit, start, end) = match (unit, start, end) {
        (BoundsType::Rows, start, end) => (FrameUnit::Rows, start, end),
        // Without an order, all rows are peers.
        (BoundsType::Range, Unbounded | CurrentRow, Unbounded | CurrentRow) if is_unsorted => {
            (FrameUnit::Rows, Unbounded, Unbounded)
        }
        (BoundsType::Range, _, _) if is_unsorted => {
            return Err(invalid("a range needs a sort key"));
        }
        (BoundsType::Range, start, end) => (FrameUnit::Range, start, end),
        (_, Unbounded, Unbounded) => (FrameUnit::Rows, Unbounded, Unbounded),
        _ => return Err(invalid("`bounds_type` is missing")),
    };
    Ok(Frame { unit, start, end, ..Frame::default() })
}

/// `window` over `rel`. Calls with the same keys share one operator.
fn above(rel: Rel, mut window: Window) -> Rel {
    if let (Op::Window(below), [input]) = rel.parts()
        && (&below.partition, &below.order) == (&window.partition, &window.order)
        && window
            .calls
            .iter()
            .flat_map(|(_, call)| call.exprs())
            .all(|it| it.columns().is_subset(input.columns()))
        && below.calls.len() < SHARED_CALLS
    {
        window.calls.splice(..0, below.calls.clone());
        return Rel::new(Op::Window(window), [input.clone()]);
    }
    Rel::new(Op::Window(window), [rel])
}

/// Each call that joins an operator copies it.
const SHARED_CALLS: usize = 100;
