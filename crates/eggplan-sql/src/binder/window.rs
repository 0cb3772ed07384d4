//! Window functions. Calls with the same partitioning and order share one operator.

use eggplan_ir::{
    ColumnId, ColumnSet, DataType, Direction, Expr, Frame, FrameBound, FrameExclusion, FrameUnit,
    Name, Op, Rel, SortKey, Value, Window, WindowCall, WindowFunction,
};
use hashbrown::HashMap;
use sqlparser::ast::{self, NamedWindowExpr, WindowFrameBound, WindowFrameUnits, WindowType};

use super::arguments::Arguments;
use super::context::{Clause, Context, refuse, shallow};
use super::inherit::{Arrival, sorted};
use super::order::direction;
use super::subquery::{Step, attach};
use crate::SqlError;
use crate::dialect::postgres::read::Callee;
use crate::error::Result;
use crate::parse::{EXCLUSION_MARK, place};

/// The window functions of one `SELECT`.
#[derive(Default)]
pub(super) struct Windows<'a> {
    pub(super) named: &'a [ast::NamedWindowDefinition],
    pub(super) calls: Vec<Call>,
    /// What their arguments and keys need.
    pub(super) steps: Vec<Step>,
}

pub(super) struct Call {
    column: ColumnId,
    partition: Vec<Expr>,
    order: Vec<(Expr, Direction)>,
    call: WindowCall,
}

impl Call {
    pub(super) fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let keys = self.partition.iter_mut().chain(self.order.iter_mut().map(|(key, _)| key));
        keys.chain(&mut self.call.arguments).chain(&mut self.call.filter)
    }
}

/// A window with the named ones that it builds on filled in.
#[derive(Default)]
struct Spec<'a> {
    partition: &'a [ast::Expr],
    order: &'a [ast::OrderByExpr],
    frame: Option<(&'a ast::WindowFrame, FrameExclusion)>,
}

/// The function of this name that works only over a window, with its least and most arguments.
pub(super) fn window_function(name: &str) -> Option<(WindowFunction, usize, usize)> {
    use WindowFunction::*;
    Some(match name {
        "row_number" => (RowNumber, 0, 0),
        "rank" => (Rank, 0, 0),
        "dense_rank" => (DenseRank, 0, 0),
        "percent_rank" => (PercentRank, 0, 0),
        "cume_dist" => (CumeDist, 0, 0),
        "ntile" => (Ntile, 1, 1),
        "lag" => (Lag, 1, 3),
        "lead" => (Lead, 1, 3),
        "first_value" => (FirstValue, 1, 1),
        "last_value" => (LastValue, 1, 1),
        "nth_value" => (NthValue, 2, 2),
        _ => return None,
    })
}

impl<'a> Context<'a> {
    pub(super) fn window_call(
        &mut self,
        callee: &Callee,
        written: &'a ast::Function,
        arguments: &Arguments<'a>,
        over: &'a WindowType,
    ) -> Result<Expr> {
        if self.frame.clause != Clause::Select {
            return Err(SqlError::invalid(format!(
                "a window function cannot stand in {}",
                self.frame.clause.name()
            )));
        }
        refuse(&[
            (arguments.distinct, "DISTINCT in a window function"),
            (!arguments.order.is_empty(), "ORDER BY among a window function's arguments"),
        ])?;
        let spec = match over {
            WindowType::NamedWindow(name) => self.named_window(name, self.frame.windows.named)?,
            WindowType::WindowSpec(spec) => self.window_spec(spec, self.frame.windows.named)?,
        };
        let ((partition, order, call), steps) = self.apart(Clause::WindowCall, |this| {
            let mut call = this.unframed_call(callee, written, arguments)?;
            let order = spec
                .order
                .iter()
                .map(|key| Ok((this.expr(&key.expr)?, direction(key, this.dialect)?)));
            let order = order.collect::<Result<Vec<_>>>()?;
            if let Some((frame, exclusion)) = spec.frame {
                call.frame = this.window_frame(frame, exclusion, &order)?;
            }
            Ok((this.exprs(spec.partition)?, order, call))
        })?;
        let arguments = call.arguments.clone();
        let windows = &mut self.frame.windows;
        windows.steps.extend(steps);
        let same =
            |old: &&Call| old.call == call && old.partition == partition && old.order == order;
        let column = windows.calls.iter().find(same).map(|old| old.column).unwrap_or_else(|| {
            let column = self.columns.add(callee.folded(), call.data_type.clone());
            windows.calls.push(Call { column, partition, order, call });
            column
        });
        let result = self.result_in(column);
        self.reader.call_value(&arguments, result)
    }

    fn unframed_call(
        &mut self,
        callee: &Callee,
        written: &'a ast::Function,
        arguments: &Arguments<'a>,
    ) -> Result<WindowCall> {
        let name = &*callee.folded();
        let Some((function, least, most)) = window_function(name) else {
            let Some(function) = self
                .reader
                .aggregate_named(self, callee, arguments.count())
                .filter(|_| name != "grouping")
            else {
                return Err(self.unknown_function(name, "window function"));
            };
            let first_step = self.frame.steps.len();
            let plain = self.aggregate_call(callee, &function, written, arguments)?;
            let mut call =
                WindowCall::new(WindowFunction::Aggregate(plain.function), plain.arguments);
            (call.filter, call.data_type) =
                (self.call_filter(written, first_step)?, plain.data_type);
            return Ok(call);
        };
        let mut values = self.plain_values(arguments)?;
        if !(least..=most).contains(&values.len()) {
            return Err(SqlError::mistyped(format!(
                "{name} does not take {} arguments",
                values.len()
            )));
        }
        if written.filter.is_some() {
            return Err(SqlError::invalid(format!("{name} does not take FILTER")));
        }
        if let Some(count) = values.get_mut(usize::from(function != WindowFunction::Ntile)) {
            *count = whole_number(count.clone())?;
        }
        if let [value, _, default] = &mut values[..] {
            let mut both = [value.clone(), default.clone()];
            self.unify(&mut both)?;
            [*value, *default] = both;
        }
        Ok(WindowCall::new(function, values))
    }

    /// A named window may build only on those before it.
    fn named_window(
        &self,
        name: &ast::Ident,
        defined: &'a [ast::NamedWindowDefinition],
    ) -> Result<Spec<'a>> {
        let name = self.written(name);
        let Some(position) =
            defined.iter().position(|each| name.matches(&self.written(&each.0).name, false))
        else {
            return Err(name.unknown("window", defined.iter().map(|each| each.0.value.as_str())));
        };
        eggplan_ir::with_stack(|| match &defined[position].1 {
            NamedWindowExpr::NamedWindow(other) => self.named_window(other, &defined[..position]),
            NamedWindowExpr::WindowSpec(spec) => self.window_spec(spec, &defined[..position]),
        })
    }

    fn window_spec(
        &self,
        spec: &'a ast::WindowSpec,
        defined: &'a [ast::NamedWindowDefinition],
    ) -> Result<Spec<'a>> {
        let name = spec.window_name.as_ref().map_or("", |name| &name.value);
        let (name, exclusion) = name.split_once(EXCLUSION_MARK).unwrap_or((name, ""));
        let exclusion = match exclusion {
            "row" => FrameExclusion::CurrentRow,
            "group" => FrameExclusion::Group,
            "ties" => FrameExclusion::Ties,
            _ => FrameExclusion::NoOthers,
        };
        let frame = spec.window_frame.as_ref().map(|frame| (frame, exclusion));
        let own = Spec { partition: &spec.partition_by, order: &spec.order_by, frame };
        let Some(ident) = spec.window_name.as_ref().filter(|_| !name.is_empty()) else {
            return Ok(own);
        };
        let base = self.named_window(&ast::Ident { value: name.into(), ..*ident }, defined)?;
        if !own.partition.is_empty()
            || base.frame.is_some()
            || !(own.order.is_empty() || base.order.is_empty())
        {
            return Err(SqlError::invalid(format!(
                "a window can only add to what {name:?} leaves open"
            )));
        }
        let order = if own.order.is_empty() { base.order } else { own.order };
        Ok(Spec { partition: base.partition, order, frame })
    }

    fn window_frame(
        &mut self,
        frame: &'a ast::WindowFrame,
        exclusion: FrameExclusion,
        order: &[(Expr, Direction)],
    ) -> Result<Frame> {
        use WindowFrameBound::*;
        let unit = match frame.units {
            WindowFrameUnits::Rows => FrameUnit::Rows,
            WindowFrameUnits::Range => FrameUnit::Range,
            WindowFrameUnits::Groups if order.is_empty() => {
                return Err(SqlError::invalid("GROUPS needs ORDER BY"));
            }
            WindowFrameUnits::Groups => FrameUnit::Groups,
        };
        let (start, end) = (&frame.start_bound, frame.end_bound.as_ref().unwrap_or(&CurrentRow));
        if matches!(
            (start, end),
            (Following(None), _)
                | (_, Preceding(None))
                | (CurrentRow, Preceding(_))
                | (Following(_), Preceding(_) | CurrentRow)
        ) {
            return Err(SqlError::invalid("the frame ends before it starts"));
        }
        let mut bound = |written: &'a WindowFrameBound| -> Result<_> {
            Ok(match written {
                CurrentRow => FrameBound::CurrentRow,
                Preceding(None) | Following(None) => FrameBound::Unbounded,
                Preceding(Some(offset)) => {
                    FrameBound::Preceding(self.frame_offset(offset, unit, order)?)
                }
                Following(Some(offset)) => {
                    FrameBound::Following(self.frame_offset(offset, unit, order)?)
                }
            })
        };
        Ok(Frame { unit, start: bound(start)?, end: bound(end)?, exclusion })
    }

    fn frame_offset(
        &mut self,
        written: &'a ast::Expr,
        unit: FrameUnit,
        order: &[(Expr, Direction)],
    ) -> Result<Expr> {
        // sqlparser takes any quoted offset for an interval.
        let written = match written {
            ast::Expr::Interval(ast::Interval { value, leading_field: None, .. })
                if order.first().is_some_and(|(key, _)| key.data_type().is_number()) =>
            {
                value
            }
            _ => written,
        };
        let offset = self.standalone("a window's frame", written)?;
        let invalid = |message: &str| Err(SqlError::invalid(message).at(place(written)));
        let offset = match (unit, order) {
            _ if !offset.columns().is_empty() => {
                return invalid("a frame's offset cannot read a column");
            }
            (FrameUnit::Range, [(key, _)]) => match key.data_type() {
                DataType::Other(_) => offset,
                number if number.is_number() && offset.data_type().is_number() => offset,
                number if number.is_number() => offset.coerce(number)?,
                DataType::Date | DataType::Time | DataType::Timestamp | DataType::Interval => {
                    offset.coerce(&DataType::Interval)?
                }
                _ => return invalid("RANGE with an offset needs a number or a time to order by"),
            },
            (FrameUnit::Range, _) => {
                return invalid("RANGE with an offset needs exactly one sort key");
            }
            _ if offset.is_untyped() => offset.convert(&DataType::Int64)?,
            _ => whole_number(offset)?,
        };
        match offset.evaluate(&|_| None) {
            Ok(Value::Null | Value::Integer(..0)) => {
                invalid("a frame's offset cannot be NULL or negative")
            }
            Ok(value) => Ok(Expr::literal(value)),
            Err(_) => Ok(offset),
        }
    }

    /// Adds the windows. One that sorts the rows in another way ends their order of `arrival`.
    pub(super) fn add_windows(&mut self, input: Rel, arrival: &mut Arrival) -> Result<Rel> {
        let Windows { calls, steps, .. } = std::mem::take(&mut self.frame.windows);
        if calls.is_empty() {
            return Ok(input);
        }
        let input = attach(input, steps)?;
        let (mut computed, mut keys) = (Vec::new(), HashMap::new());
        let mut column_of = |key: Expr| {
            let name = Name::new_static("key");
            *keys
                .entry(key.clone())
                .or_insert_with(|| self.column_for(key, &name, &input, &mut computed))
        };
        let (mut windows, mut reorders) = (Vec::<(Window, Vec<SortKey>)>::new(), false);
        for Call { column, partition, order, call } in calls {
            let partition: ColumnSet = partition.into_iter().map(&mut column_of).collect();
            let order = order
                .into_iter()
                .map(|(key, direction)| SortKey { column: column_of(key), direction });
            let order: Vec<_> = order.collect();
            let after_partition =
                arrival.keys.iter().skip_while(|key| partition.contains(key.column));
            let rest: Vec<_> = after_partition.copied().collect();
            reorders |=
                arrival.keys.len() - rest.len() != partition.len() || !rest.starts_with(&order);
            let (mut window, call, input_order) = arrival.window(partition, order, call);
            let same = |(old, _): &&mut (Window, _)| {
                old.partition == window.partition && old.order == window.order
            };
            match windows.iter_mut().find(same) {
                Some((old, old_order)) => {
                    old.calls.push((column, call));
                    if old_order.is_empty() {
                        *old_order = input_order;
                    }
                }
                None => {
                    window.calls.push((column, call));
                    windows.push((window, input_order));
                }
            }
        }
        if reorders {
            *arrival = Arrival::default();
        }
        windows.into_iter().try_fold(input.extend(computed), |rel, (window, input_order)| {
            shallow(Rel::new(Op::Window(window), [sorted(rel, input_order)]))
        })
    }
}

fn whole_number(value: Expr) -> Result<Expr> {
    if value.data_type().is_integer() { Ok(value) } else { Ok(value.coerce(&DataType::Int32)?) }
}
