//! Hands the order of a sorted subquery, CTE or view to whatever can see it.
//!
//! ```sql
//! SELECT string_agg(name, ',') FROM (SELECT name FROM runner ORDER BY seconds) AS sorted
//! ```
//!
//! SQL promises no order here, but engines keep it and users rely on that. A plan has no sort of its
//! own, so the order becomes that of the call: `string_agg(name, ',' ORDER BY seconds)`. Where a window
//! cannot take it, a sorted fence stands right below. An order that nothing takes costs nothing.

use eggplan_ir::{
    AggregateCall, AggregateFunction, BuiltinAggregate, ColumnId, ColumnSet, DataType, Direction,
    Expr, Frame, FrameBound, FrameExclusion, FrameUnit, Limit, Name, Op, Rel, SetKind, SortKey,
    Window, WindowCall, WindowFunction,
};
use sqlparser::ast::{SetExpr, SetOperator, SetQuantifier};

use super::context::{Bound, Context};
use super::set::{check_width, first_word};
use crate::error::Result;

/// The order in which rows arrive from `FROM`.
#[derive(Clone, Default)]
pub(super) struct Arrival {
    pub(super) keys: Vec<SortKey>,
    /// How many of the keys order all the rows. The others order only the matches of one row of a
    /// join, which an aggregate or a window may see, and which is not worth sorting a result by.
    overall: usize,
}

impl Arrival {
    pub(super) fn new(keys: Vec<SortKey>) -> Self {
        Self { overall: keys.len(), keys }
    }

    /// The order of a join that looks for the `matches` of each of these `rows`.
    pub(super) fn joined(mut self, rows: &Rel, matches: Self) -> Self {
        if !matches.keys.is_empty() && rows.facts().at_most_one_row() {
            return matches;
        }
        self.keys.extend(matches.keys);
        self
    }

    /// What is left of it once the rows that agree in `columns` have become one.
    pub(super) fn within(mut self, columns: &ColumnSet) -> Self {
        self.keys.truncate(self.keys.iter().take_while(|key| columns.contains(key.column)).count());
        Self { overall: self.overall.min(self.keys.len()), ..self }
    }

    /// The order of all the rows.
    pub(super) fn overall(mut self) -> Vec<SortKey> {
        self.keys.truncate(self.overall);
        self.keys
    }

    /// `own`, and then the keys that break its ties among rows that agree in `partition`.
    pub(super) fn after(&self, partition: &ColumnSet, own: &[SortKey]) -> Vec<SortKey> {
        let is_new = |key: &&SortKey| {
            !partition.contains(key.column) && own.iter().all(|old| old.column != key.column)
        };
        own.iter().chain(self.keys.iter().filter(is_new)).copied().collect()
    }

    /// The window for one call, and the order in which its input must come if that is not its own.
    pub(super) fn window(
        &self,
        partition: ColumnSet,
        own: Vec<SortKey>,
        mut call: WindowCall,
    ) -> (Window, WindowCall, Vec<SortKey>) {
        let window = |order| Window::new(partition.clone(), order, Vec::new());
        let full = self.after(&partition, &own);
        if full.len() == own.len() || !window_sees_order(&call) {
            return (window(own), call, Vec::new());
        }
        match frame_without_peers(&call, own.is_empty()) {
            Some(frame) => {
                call.frame = frame;
                (window(full), call, Vec::new())
            }
            None => (window(own), call, partition.iter().map(SortKey::asc).chain(full).collect()),
        }
    }
}

/// `rel` in this order, if there is one, for the operator right above it.
pub(super) fn sorted(rel: Rel, order: Vec<SortKey>) -> Rel {
    if order.is_empty() { rel } else { rel.limit(Limit::fence(order)) }
}

/// Whether the order of its rows can show in its result. Floats round differently in another.
fn sees_order(function: &AggregateFunction, arguments: &[Expr]) -> bool {
    use BuiltinAggregate::*;
    match function.builtin() {
        None => function.rollup().is_none(),
        Some(StringAgg | AnyValue) => true,
        Some(Sum | Avg | VarSamp | VarPop | StddevSamp | StddevPop) => {
            arguments.iter().any(|argument| argument.data_type().is_float())
        }
        Some(_) => false,
    }
}

fn window_sees_order(call: &WindowCall) -> bool {
    use WindowFunction::*;
    match &call.function {
        Rank | DenseRank | PercentRank | CumeDist => false,
        Aggregate(function) => {
            let Frame { unit, start, end, .. } = &call.frame;
            let is_whole = (start, end) == (&FrameBound::Unbounded, &FrameBound::Unbounded);
            (*unit == FrameUnit::Rows && !is_whole) || sees_order(function, &call.arguments)
        }
        _ => true,
    }
}

/// A frame that gives the call the same result when more sort keys have told its peers apart.
fn frame_without_peers(call: &WindowCall, all_are_peers: bool) -> Option<Frame> {
    use FrameBound::{CurrentRow, Unbounded};
    use WindowFunction::*;
    let Frame { unit, start, end, exclusion } = call.frame.clone();
    let whole = Frame { unit: FrameUnit::Rows, start: Unbounded, end: Unbounded, exclusion };
    match (&call.function, start, end) {
        (RowNumber | Ntile | Lag | Lead, ..) => Some(Frame::default()),
        _ if matches!(exclusion, FrameExclusion::Group | FrameExclusion::Ties) => None,
        _ if unit == FrameUnit::Rows => Some(call.frame.clone()),
        (_, Unbounded, Unbounded) => Some(whole),
        (_, Unbounded | CurrentRow, Unbounded | CurrentRow) if all_are_peers => Some(whole),
        (FirstValue, Unbounded, CurrentRow) if exclusion == FrameExclusion::NoOthers => Some(whole),
        _ => None,
    }
}

impl<'a> Context<'a> {
    /// Gives the calls that can see it the order in which the rows of each group arrive.
    pub(super) fn order_calls(&self, calls: &mut [(ColumnId, AggregateCall)], keys: &[SortKey]) {
        for (_, call) in calls.iter_mut().filter(|(_, call)| !call.arguments.is_empty()) {
            let is_list = call.builtin() == Some(BuiltinAggregate::StringAgg);
            // For `DISTINCT` PostgreSQL sorts the values, where SQLite takes each when it first comes.
            if sees_order(&call.function, &call.arguments)
                && (!call.distinct || self.syntax.sorts_groups)
                && (call.order.is_empty() || is_list)
            {
                call.order
                    .extend(keys.iter().map(|key| (self.columns.expr(key.column), key.direction)));
            }
        }
    }

    /// A set operation. `UNION ALL` gives the rows of one input after those of another, so if one is
    /// sorted, then the result is, by the input's number and then by its keys.
    pub(super) fn set_operations_in_order(&mut self, body: &'a SetExpr) -> Result<Bound> {
        let (mut first, mut operands) = (body, Vec::new());
        while let SetExpr::SetOperation { left, op: SetOperator::Union, set_quantifier, right } =
            first
            && *set_quantifier == SetQuantifier::All
            && !matches!(**right, SetExpr::SetOperation { .. })
        {
            operands.push(&**right);
            first = left;
        }
        if operands.is_empty() {
            return self.set_operations(body);
        }
        let mut inputs = vec![eggplan_ir::with_stack(|| self.ordered_body(first, &[]))?];
        for operand in operands.iter().rev() {
            let next = eggplan_ir::with_stack(|| self.ordered_body(operand, &[]))?;
            check_width(&inputs[0], &next).map_err(|error| error.at(first_word(operand)))?;
            inputs.push(next);
        }
        let orders: Vec<_> = inputs.iter().map(|input| input.order.clone()).collect();
        let union = self.combine(SetKind::Union, true, inputs);
        let union = union.map_err(|error| error.at(first_word(operands[0])))?;
        Ok(if orders.iter().all(Vec::is_empty) { union } else { self.concatenated(union, orders) })
    }

    /// The union with further columns that sort its rows by input, and each input's by its order.
    fn concatenated(&mut self, union: Bound, orders: Vec<Vec<SortKey>>) -> Bound {
        if let (Op::Limit(_), [fenced]) = union.rel.parts() {
            let sorted = self.concatenated(Bound { rel: fenced.clone(), ..union }, orders);
            return Bound { rel: sorted.rel.fence(), ..sorted };
        }
        let (Op::SetOp(set), inputs) = union.rel.parts() else { return union };
        let mut set = set.clone();
        let branches =
            inputs.iter().zip(orders).map(|(rel, order)| self.with_plain_keys(rel, order));
        let branches: Vec<_> = branches.collect();
        // Inputs share a column for their keys of one position, type and direction.
        let mut slots: Vec<(usize, DataType, Direction)> = Vec::new();
        for (position, key) in branches.iter().flat_map(|(_, order)| order.iter().enumerate()) {
            let slot = (position, self.columns.get(key.column).data_type.clone(), key.direction);
            if !slots.contains(&slot) {
                slots.push(slot);
            }
        }
        slots.sort_by_key(|(position, ..)| *position);
        let (name, mut inputs) = (Name::new_static("key"), Vec::new());
        for ((number, (rel, order)), sources) in (0..).zip(branches).zip(&mut set.inputs) {
            let mut values = vec![Expr::literal(number).cast(DataType::Int64)];
            for (position, data_type, direction) in &slots {
                let key = order.get(*position).filter(|key| key.direction == *direction);
                let key = key.map(|key| self.columns.expr(key.column));
                let key = key.filter(|key| key.data_type() == data_type);
                values.push(key.unwrap_or_else(|| Expr::null(data_type.clone())));
            }
            let mut computed = Vec::new();
            sources.extend(
                values.into_iter().map(|it| self.column_for(it, &name, &rel, &mut computed)),
            );
            inputs.push(rel.extend(computed));
        }
        let mut order = vec![SortKey::asc(self.columns.add("input", DataType::Int64))];
        for (_, data_type, direction) in slots {
            order.push(SortKey { column: self.columns.add(name.clone(), data_type), direction });
        }
        set.columns.extend(order.iter().map(|key| key.column));
        Bound { rel: Rel::new(Op::SetOp(set), inputs), outputs: union.outputs, order }
    }

    /// The rows with keys for whose types another input can give a NULL: if need be, their numbers.
    fn with_plain_keys(&mut self, rel: &Rel, order: Vec<SortKey>) -> (Rel, Vec<SortKey>) {
        let is_plain = |key: &SortKey| match self.columns.get(key.column).data_type {
            DataType::Unknown => false,
            data_type => data_type.has_known_order(),
        };
        if order.iter().all(is_plain) {
            return (rel.clone(), order);
        }
        let number = self.columns.add("row_number", DataType::Int64);
        let calls = vec![(number, WindowCall::new(WindowFunction::RowNumber, Vec::new()))];
        let window = Op::Window(Window::new(ColumnSet::new(), order, calls));
        (Rel::new(window, [rel.clone()]), vec![SortKey::asc(number)])
    }
}
