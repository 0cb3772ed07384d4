//! `RANGE` frames, which SQLite measures only in integers and floats.
//!
//! Over a timestamp, `RANGE INTERVAL '1 second' PRECEDING` becomes `RANGE 1000000 PRECEDING` over its
//! microseconds. A decimal is counted in its last place, since 0.3 - 0.2 is less than 0.1 as a float.

use eggplan_ir::{DataType, Expr, FrameBound, FrameUnit, Rel, Value, Window};

use crate::dialect::floats::MAX_PLACES;
use crate::dialect::text;
use crate::print::{Printer, Result};

pub(super) fn in_whole_numbers(p: &mut Printer, input: Rel, window: &mut Window) -> Result<Rel> {
    let frames = window.calls.iter_mut().map(|(_, call)| &mut call.frame);
    let bounds = frames
        .filter(|frame| frame.unit == FrameUnit::Range)
        .flat_map(|frame| [&mut frame.start, &mut frame.end]);
    let offsets = bounds.filter_map(|bound| match bound {
        FrameBound::Preceding(offset) | FrameBound::Following(offset) => Some(offset),
        _ => None,
    });
    let offsets: Vec<_> = offsets.collect();
    let ([key], false) = (&mut window.order[..], offsets.is_empty()) else { return Ok(input) };
    let value = p.columns.expr(key.column);
    let scaled = |number: Expr, places: u32| {
        (number * Expr::literal(10_i64.pow(places))).cast(DataType::Int64)
    };
    let count = match value.data_type() {
        DataType::Date | DataType::Time | DataType::Timestamp | DataType::Interval => {
            for offset in offsets {
                let length = match offset.as_literal() {
                    Some(Value::Interval(span))
                        if span.months == 0
                            && (span.days == 0 || *value.data_type() != DataType::Time) =>
                    {
                        i64::try_from(span.nominal_microseconds()).ok()
                    }
                    _ => None,
                };
                let Some(length) = length else {
                    return p.refuse("a window frame measured in months or by a computed interval");
                };
                *offset = Expr::literal(length);
            }
            let is_moment = *value.data_type() != DataType::Interval;
            match text::call("date_part", vec![Expr::literal("epoch"), value]).filter(|_| is_moment)
            {
                Some(seconds) => scaled(seconds, 6),
                None => return p.refuse("a window frame over intervals"),
            }
        }
        DataType::Decimal(_) => {
            let places = p.places.of_any(offsets.iter().map(|offset| &**offset).chain([&value]));
            let constants = |places| {
                offsets
                    .iter()
                    .map(|it| scaled((**it).clone(), places).evaluate(&|_| None).ok())
                    .collect::<Option<Vec<_>>>()
            };
            let places = places.map(|places| places.most).filter(|places| *places <= MAX_PLACES);
            match places.and_then(|places| Some((places, constants(places)?))) {
                Some((places, counts)) => {
                    offsets
                        .into_iter()
                        .zip(counts)
                        .for_each(|(offset, count)| *offset = Expr::literal(count));
                    scaled(value, places)
                }
                None => value.cast(DataType::Float64),
            }
        }
        _ => return Ok(input),
    };
    key.column = p.columns.add("position", count.data_type().clone());
    Ok(input.extend(vec![(key.column, count)]))
}
