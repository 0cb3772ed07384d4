//! Window functions.

use eggplan_ir::{
    ColumnSet, DataType, Frame, FrameBound, FrameExclusion, FrameUnit, Rel, Window, WindowCall,
    WindowFunction,
};
use itertools::Itertools;

use super::rel::columns_of;
use super::select::{Grouping, Select, Stage};
use super::sql::{self, Holds, MISPLACED, Precedence, Sql, WINDOW};
use super::{Printer, Result};

impl Printer {
    pub(crate) fn window(
        &mut self,
        window: &Window,
        input: &Rel,
        needed: &ColumnSet,
    ) -> Result<Select> {
        let mut window = window.clone();
        window.calls.retain(|(column, _)| needed.contains(*column));
        if window.calls.is_empty() {
            return self.rel(input, needed);
        }
        let input = self.writer.before_window(self, input.clone(), &mut window)?;
        let mut reads = columns_of(window.calls.iter().flat_map(|(_, call)| call.exprs()));
        reads |=
            &window.partition.iter().chain(window.order.iter().map(|key| key.column)).collect();
        let select = self.rel(&input, &(needed | &reads))?;
        let mut select = self.ready(select, Stage::Windowed, &reads)?;

        let outer = &reads - input.columns();
        let may_read_outer = !select.outer.is_empty() && !reads.is_subset(&select.stored);
        if !self.can.deep_correlation && (may_read_outer || !outer.is_empty()) {
            let localize;
            (select, localize) = self.derive_with_copies(select, &outer)?;
            window.calls.iter_mut().for_each(|(_, call)| *call = call.map_exprs(&localize));
        }
        let is_window = |column| self.bindings.get(&column).is_some_and(|sql| sql.has(WINDOW));
        if matches!(select.grouping, Some(Grouping::Whole)) || reads.iter().any(is_window) {
            select = self.derive(select)?;
        }
        let mut calls = self.window_calls(&window, &input)?;
        if sql::holds(&calls) & MISPLACED != 0 {
            select = self.derive(select)?;
            calls = self.window_calls(&window, &input)?;
        }
        for ((column, call), sql) in window.calls.iter().zip(calls) {
            match &call.function {
                WindowFunction::Aggregate(function) => {
                    self.places.note_call(*column, &function.call(call.arguments.clone()))
                }
                // All but the second argument, which is a count, may be the result.
                _ if matches!(call.data_type, DataType::Decimal(_)) => {
                    self.places.note(*column, call.arguments.iter().step_by(2))
                }
                _ => {}
            }
            self.define(&mut select, *column, sql);
        }
        select.stage = Stage::Windowed;
        Ok(select)
    }

    fn window_calls(&mut self, window: &Window, input: &Rel) -> Result<Vec<Sql>> {
        let partition: Vec<_> = window.partition.iter().map(|c| self.column(c)).try_collect()?;
        let mut holds: Holds = WINDOW | sql::holds(&partition);
        let mut clauses = Vec::new();
        if !partition.is_empty() {
            clauses.push(format!("PARTITION BY {}", partition.iter().format(", ")));
        }
        let mut order = Vec::new();
        for key in &window.order {
            let sql = self.column(key.column)?;
            let direction = match input.facts().not_null().contains(key.column) {
                true if key.direction.descending => " DESC",
                true => "",
                false => self.direction(key.direction),
            };
            holds |= sql.holds;
            order.push(format!("{sql}{direction}"));
        }
        if !order.is_empty() {
            clauses.push(format!("ORDER BY {}", order.join(", ")));
        }
        let print = |(_, call): &(_, WindowCall)| {
            let frame = self.frame(&call.frame)?;
            let over = format!(" OVER ({})", clauses.iter().chain(&frame).format(" "));
            Ok(self.window_call(call, &over)?.with(holds))
        };
        window.calls.iter().map(print).collect()
    }

    fn window_call(&mut self, call: &WindowCall, over: &str) -> Result<Sql> {
        if let WindowFunction::Aggregate(function) = &call.function {
            let mut aggregate = function.call(call.arguments.clone());
            aggregate.filter = call.filter.clone();
            return self.aggregate_call(&aggregate, over);
        }
        // A count must be an integer and no wider, and the other arguments set the result's type.
        let count = usize::from(call.function != WindowFunction::Ntile);
        let arguments = call.arguments.iter().enumerate().map(|(position, argument)| {
            if position == count { self.expr(argument) } else { self.exactly_typed(argument) }
        });
        let arguments: Vec<_> = arguments.try_collect()?;
        let mut sql = Sql::call(call.function.name(), &arguments);
        sql.text += over;
        self.collate(sql, &call.data_type)
    }

    fn frame(&mut self, frame: &Frame) -> Result<Option<String>> {
        if *frame == Frame::default() {
            return Ok(None);
        }
        let unit = match frame.unit {
            FrameUnit::Rows => "ROWS",
            FrameUnit::Range => "RANGE",
            FrameUnit::Groups => "GROUPS",
        };
        let exclusion = match frame.exclusion {
            FrameExclusion::NoOthers => "",
            FrameExclusion::CurrentRow => " EXCLUDE CURRENT ROW",
            FrameExclusion::Group => " EXCLUDE GROUP",
            FrameExclusion::Ties => " EXCLUDE TIES",
        };
        let start = self.frame_bound(&frame.start, "UNBOUNDED PRECEDING")?;
        let end = self.frame_bound(&frame.end, "UNBOUNDED FOLLOWING")?;
        Ok(Some(format!("{unit} BETWEEN {start} AND {end}{exclusion}")))
    }

    fn frame_bound(&mut self, bound: &FrameBound, unbounded: &str) -> Result<String> {
        let (offset, side) = match bound {
            FrameBound::Unbounded => return Ok(unbounded.to_owned()),
            FrameBound::CurrentRow => return Ok("CURRENT ROW".to_owned()),
            FrameBound::Preceding(offset) => (offset, "PRECEDING"),
            FrameBound::Following(offset) => (offset, "FOLLOWING"),
        };
        Ok(format!("{} {side}", self.expr(offset)?.at(Precedence::Atom)))
    }
}
