//! Derives the query's aggregates from the view's.
//!
//! A call's value for the rows behind one view row is its *partial*: a stored call, or a formula of
//! stored calls and keys. Partials are merged by the function's declared roll-up. An average or a
//! variance has none, so it is first split into sums and counts.

use super::compensation::Compensator;
use crate::ir::BuiltinAggregate::{
    self, AnyValue, Avg, Count, StddevPop, StddevSamp, Sum, VarPop, VarSamp,
};
use crate::ir::{
    AggregateCall, ArithmeticOp, ColumnId, Columns, CompareOp, DataType, Expr, ExprKind, Functions,
    with_stack,
};
use crate::prove::without_exact_casts;
use crate::views::block::Grouping;
use crate::views::refusal::{Refusal, Step};

pub(super) struct Rollup<'a> {
    compensator: &'a Compensator<'a>,
    /// The view's calls in canonical form, each with its column.
    stored: Vec<(AggregateCall, Expr)>,
    /// Whether a row of the view may stand for no rows.
    may_be_empty: bool,
    /// Whether each group of the query has at most one row of the view, so that any call merges.
    pub(super) one_row_each: bool,
    /// The merging calls so far, by the query's ids.
    merges: Vec<(ColumnId, AggregateCall)>,
}

impl<'a> Rollup<'a> {
    pub(super) fn new(compensator: &'a Compensator<'a>, view: &Grouping) -> Self {
        let (stored, may_be_empty, merges) = (Vec::new(), view.has_empty_group(), Vec::new());
        let mut rollup = Self { compensator, stored, may_be_empty, one_row_each: false, merges };
        let stored = view
            .calls
            .iter()
            .map(|(id, call)| (rollup.canonical(call), Expr::column(*id, call.data_type.clone())));
        rollup.stored = stored.collect();
        rollup
    }

    /// The view's call that is the same as one of the query's, whether it is an output or not.
    pub(super) fn stored_as(&self, call: &AggregateCall) -> Option<Expr> {
        let wanted = self.canonical(&self.translate(call));
        let found = self.stored.iter().find(|(stored, _)| agree(stored, &wanted))?;
        Some(found.1.clone().cast(call.data_type.clone()))
    }

    /// The value of one of the query's calls, for a group that is one row of the view.
    pub(super) fn of_one_row(&self, call: &AggregateCall) -> Step<Expr> {
        let partial = |part: &AggregateCall| self.partial(&self.canonical(part));
        let wanted = self.translate(call);
        let derived = || partial(&wanted).or_else(|| split(&wanted, &mut |part| partial(&part)));
        let value = self
            .stored_as(call)
            .or_else(derived)
            .ok_or_else(|| Refusal::Aggregate(call.clone()))?;
        Ok(value.cast(call.data_type.clone()))
    }

    /// The new calls over the view's rows that one of the query's needs, and its value from them.
    pub(super) fn merge(
        &mut self,
        id: ColumnId,
        call: &AggregateCall,
        grouping: &Grouping,
        columns: &mut Columns,
    ) -> Step<(Vec<(ColumnId, AggregateCall)>, Expr)> {
        let (known, wanted) = (self.merges.len(), self.translate(call));
        let name = columns.get(id).name.clone();
        let mut merge = |part: AggregateCall| {
            let merging = self.merging(&self.canonical(&part))?;
            let may_be_empty = grouping.has_empty_group() || merging.filter.is_some();
            let adds_counts = part.builtin() == Some(Count) && merging.builtin() != Some(Count);
            let earlier = self.merges.iter().find(|(_, it)| *it == merging).map(|(id, _)| *id);
            let merged = earlier.unwrap_or_else(|| {
                let id = columns.add(name.clone(), merging.data_type.clone());
                self.merges.push((id, merging));
                id
            });
            let value = columns.expr(merged).cast(part.data_type);
            Some(if adds_counts && may_be_empty { value.or_if_null(big(0)) } else { value })
        };
        let value = merge(wanted.clone()).or_else(|| split(&wanted, &mut merge));
        let value = value.ok_or_else(|| Refusal::Aggregate(call.clone()))?;
        Ok((self.merges[known..].to_vec(), value.cast(call.data_type.clone())))
    }

    fn translate(&self, call: &AggregateCall) -> AggregateCall {
        call.map_exprs(|expr| self.compensator.translate(expr))
    }

    /// One spelling for the calls that agree on the rows that the query wants, but for their type.
    fn canonical(&self, call: &AggregateCall) -> AggregateCall {
        let premises = &self.compensator.wanted.premises;
        let mut call = call.map_exprs(|expr| premises.classes().canonical(expr));
        call.filter.take_if(|filter| premises.implies(filter));
        call.distinct &= !call.function.call(Vec::new()).ignores_duplicates();
        let widens = !call.sums_without_widening();
        match (call.builtin(), &mut call.arguments[..]) {
            (Some(Count), [argument]) if !call.distinct && self.is_never_null(argument) => {
                call.arguments.clear();
            }
            (Some(Sum), [argument]) if widens && argument.data_type().is_exact_number() => {
                *argument = without_exact_casts(argument).clone();
                call.data_type = Sum.of(argument.clone()).data_type;
            }
            _ => {}
        }
        call
    }

    fn is_never_null(&self, expr: &Expr) -> bool {
        self.compensator.wanted.premises.implies(&expr.clone().is_not_null())
    }

    /// Whether a view row, with the rows joined to it, gives `expr`.
    fn has(&self, expr: &Expr) -> bool {
        self.compensator.express(expr).is_ok()
    }

    /// The call over the view's rows that gives a canonical one.
    fn merging(&self, call: &AggregateCall) -> Option<AggregateCall> {
        let express = |expr: &Expr| self.compensator.express(expr).ok();
        if call.ignores_duplicates() && call.exprs().all(|expr| self.has(expr)) {
            return Some(call.map_exprs(|expr| express(expr).unwrap_or_else(|| expr.clone())));
        }
        // Only of a built-in function is it known that no rows give NULL, or a count of zero.
        let is_whole = self.one_row_each && call.builtin().is_some();
        (is_whole || call.rolls_up()).then_some(())?;
        let merge = |partial: Expr| {
            let part = express(&partial)?;
            Some(call.merging(part.clone()).unwrap_or_else(|| AnyValue.of(part)))
        };
        if let Some(partial) = self.partial(call) {
            return merge(partial);
        }
        let mut unfiltered = call.clone();
        let filter = express(&unfiltered.filter.take()?)?;
        let mut merging = merge(self.partial(&unfiltered)?)?;
        merging.filter = Some(filter);
        Some(merging)
    }

    /// The value of a canonical call for the rows behind one view row.
    fn partial(&self, call: &AggregateCall) -> Option<Expr> {
        let mut outputs = self.stored.iter().filter(|(_, column)| self.has(column));
        if let Some((_, column)) =
            self.stored.iter().find(|(it, column)| agree(it, call) && self.has(column))
        {
            return Some(column.clone());
        }
        let ([argument], None, false) = (&call.arguments[..], &call.filter, call.distinct) else {
            return None;
        };
        match call.builtin()? {
            Sum => {
                with_stack(|| self.sum(call, argument)).map(|it| it.cast(call.data_type.clone()))
            }
            Count if self.has(&argument.clone().is_null()) => {
                Some(Expr::case(vec![(argument.clone().is_null(), big(0))], self.row_count()?))
            }
            Count => {
                let counts_alike = |other: &AggregateCall| match &other.arguments[..] {
                    [counted] if *other == Count.of(counted.clone()) => {
                        let [a, b] = [argument, counted].map(|it| it.clone().is_null());
                        let agree = [Expr::all([a.clone(), b.clone()]), Expr::all([!a, !b])];
                        self.compensator.wanted.premises.implies(&Expr::any(agree))
                    }
                    _ => false,
                };
                outputs.find(|(other, _)| counts_alike(other)).map(|(_, column)| column.clone())
            }
            _ if self.may_be_empty => None,
            _ if matches!(argument.data_type(), DataType::Other(_)) && !call.rolls_up() => None,
            _ => (call.ignores_duplicates() && self.has(argument)).then(|| argument.clone()),
        }
    }

    fn row_count(&self) -> Option<Expr> {
        self.partial(&AggregateCall::count_rows())
    }

    /// The partial of `call`, which is `sum(expr)`, where that is not stored.
    fn sum(&self, call: &AggregateCall, expr: &Expr) -> Option<Expr> {
        let data_type = call.data_type.clone();
        call.rolls_up().then_some(())?;
        if self.has(expr) && data_type.is_number() && !self.may_be_empty {
            // The view's row stands for many.
            let count = self.row_count()?;
            let count = if data_type.is_float() { count.cast(data_type.clone()) } else { count };
            return Some(expr.clone().cast(data_type) * count);
        }
        let sum = |part: &Expr| {
            let mut inner = Sum.of(part.clone());
            if call.sums_without_widening() && part.data_type().is_integer() {
                inner.data_type = data_type.clone();
            }
            Some(self.partial(&self.canonical(&inner))?.cast(data_type.clone()))
        };
        match expr.kind() {
            ExprKind::Negate(operand) => Some(-sum(operand)?),
            ExprKind::Case(branches, otherwise) if branches.iter().all(|it| self.has(&it.0)) => {
                let branches = branches.iter().map(|(when, then)| Some((when.clone(), sum(then)?)));
                Some(Expr::case(branches.collect::<Option<_>>()?, sum(otherwise)?))
            }
            ExprKind::Cast(whole)
                if whole.data_type().is_integer() && data_type == DataType::Float64 =>
            {
                sum(whole)
            }
            _ if !data_type.is_exact_number() => None,
            ExprKind::Arithmetic(ArithmeticOp::Multiply, a, b) => {
                let (factor, summed) = [(a, b), (b, a)].into_iter().find(|it| self.has(it.0))?;
                Some(sum(summed)? * factor.clone())
            }
            // A row with NULL on one side counts on neither.
            ExprKind::Arithmetic(op @ (ArithmeticOp::Add | ArithmeticOp::Subtract), a, b)
                if [a, b]
                    .iter()
                    .all(|it| it.data_type().is_exact_number() && self.is_never_null(it)) =>
            {
                Some(sum(a)?.arithmetic(*op, sum(b)?))
            }
            _ => None,
        }
    }
}

/// Whether two canonical calls have the same value, though perhaps not the same type.
fn agree(a: &AggregateCall, b: &AggregateCall) -> bool {
    (&a.function, &a.arguments, a.distinct, &a.filter, &a.order)
        == (&b.function, &b.arguments, b.distinct, &b.filter, &b.order)
}

fn big(number: i64) -> Expr {
    Expr::new(ExprKind::Literal(number.into()), DataType::Int64)
}

/// An average, variance or deviation as a formula of sums and a count, whose values `part` gives.
pub(in crate::views) fn split(
    call: &AggregateCall,
    part: &mut dyn FnMut(AggregateCall) -> Option<Expr>,
) -> Option<Expr> {
    let ([x], false, []) = (&call.arguments[..], call.distinct, &call.order[..]) else {
        return None;
    };
    let function = call.builtin()?;
    // With floats, the variance's subtraction could cancel every correct digit.
    let splits = match function {
        Avg => x.data_type().is_exact_number() || *x.data_type() == DataType::Float64,
        VarPop | VarSamp | StddevPop | StddevSamp => x.data_type().is_exact_number(),
        _ => false,
    };
    splits.then_some(())?;
    // A sum need not fit the declared precision of its mean.
    let wide = if call.data_type.is_exact_number() { &DataType::NUMERIC } else { &call.data_type };
    let mut of = |function: BuiltinAggregate, argument: Expr| {
        let mut summary = function.of(argument);
        summary.filter.clone_from(&call.filter);
        Some(part(summary)?.cast(wide.clone()))
    };
    // An average in floats does not overflow, so neither may the sum behind it.
    let term = if wide.is_float() && x.data_type().is_integer() {
        x.clone().cast(wide.clone())
    } else {
        x.clone()
    };
    let (count, sum) = (of(Count, x.clone())?, of(Sum, term)?);
    let number = |n: i32| Expr::literal(n).cast(wide.clone());
    let unless_fewer_than = |rows: i32, value: Expr| {
        let enough = count.clone().compare(CompareOp::GtEq, number(rows));
        Expr::case(vec![(enough, value)], Expr::null(wide.clone())).cast(call.data_type.clone())
    };
    if function == Avg {
        return Some(unless_fewer_than(1, sum / count.clone()));
    }
    let spread = count.clone() * of(Sum, x.clone() * x.clone())? - sum.clone() * sum;
    let variance = match function {
        VarPop | StddevPop => unless_fewer_than(1, spread / (count.clone() * count.clone())),
        _ => unless_fewer_than(2, spread / (count.clone() * (count.clone() - number(1)))),
    };
    match function {
        // An engine that works out decimals in floats may land just below zero.
        StddevPop | StddevSamp => ["abs", "sqrt"]
            .into_iter()
            .try_fold(variance, |value, name| Functions::builtin().scalar(name)?.call(vec![value])),
        _ => Some(variance),
    }
}
