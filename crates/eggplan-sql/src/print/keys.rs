//! Sorts and groups by a key, where the engine would order or equate the values themselves wrongly.

use eggplan_ir::{
    Aggregate, BuiltinAggregate, ColumnId, ColumnSet, CompareOp, Expr, ExprKind, FrameBound,
    FrameUnit, JoinKind, Op, Query, Rel, SetKind, SetOp, SortKey, Window, with_stack,
};

use super::{Printer, Result};

type Computed = Vec<(ColumnId, Expr)>;

impl Printer {
    /// The query, with a column for each key that the [writer](crate::write::Writer::sort_key) asks for.
    pub(crate) fn with_keys(&mut self, query: &Query) -> Result<Query> {
        let (mut query, mut computed) = (query.clone(), Vec::new());
        self.sort_by_keys(&mut query.order, &mut computed);
        query.root = self.keyed(&query.root)?.extend(computed);
        Ok(query)
    }

    pub(crate) fn sort_key(&self, value: &Expr) -> Option<Expr> {
        self.writer.sort_key(value, &self.columns)
    }

    fn keyed(&mut self, rel: &Rel) -> Result<Rel> {
        let inputs = rel.inputs().iter().map(|input| with_stack(|| self.keyed(input)));
        let rel = rel.with_inputs(inputs.collect::<Result<Vec<_>>>()?);
        let (mut op, mut computed) = (rel.op().clone(), Vec::new());
        match &mut op {
            Op::Limit(limit) => self.sort_by_keys(&mut limit.order, &mut computed),
            Op::Window(window) => {
                window.partition = self.equality_keys(&window.partition, &mut computed);
                if !measures_distance(window) {
                    self.sort_by_keys(&mut window.order, &mut computed);
                }
            }
            Op::Aggregate(aggregate)
                if !aggregate.sets.is_empty() && self.has_keys(aggregate.group.iter()) =>
            {
                let union = self.union_of_groupings(aggregate, &rel.inputs()[0]);
                return self.keyed(&union);
            }
            Op::Aggregate(aggregate) => self.group_by_keys(aggregate, &mut computed),
            Op::SetOp(set) if !set.is_union_all() && self.has_keys(set.columns.iter().copied()) => {
                let lowered = self.by_grouping(set, rel.inputs())?;
                return self.keyed(&lowered);
            }
            _ => return Ok(rel),
        }
        Ok(Rel::new(op, rel.inputs().iter().map(|input| input.clone().extend(computed.clone()))))
    }

    fn has_keys(&self, mut columns: impl Iterator<Item = ColumnId>) -> bool {
        columns.any(|column| self.writer.equality_key(&self.columns.expr(column)).is_some())
    }

    fn key_column(
        &mut self,
        column: ColumnId,
        key: Option<Expr>,
        computed: &mut Computed,
    ) -> ColumnId {
        let Some(key) = key else { return column };
        let column = self.columns.add("key", key.data_type().clone());
        computed.push((column, key));
        column
    }

    fn sort_by_keys(&mut self, order: &mut [SortKey], computed: &mut Computed) {
        for SortKey { column, .. } in order {
            *column =
                self.key_column(*column, self.sort_key(&self.columns.expr(*column)), computed);
        }
    }

    fn equality_keys(&mut self, columns: &ColumnSet, computed: &mut Computed) -> ColumnSet {
        let key = |column| {
            self.key_column(column, self.writer.equality_key(&self.columns.expr(column)), computed)
        };
        columns.iter().map(key).collect()
    }

    fn group_by_keys(&mut self, aggregate: &mut Aggregate, computed: &mut Computed) {
        for (_, call) in &mut aggregate.calls {
            for (value, _) in call.order.iter_mut().filter(|_| !call.distinct) {
                *value = self.sort_key(value).unwrap_or(value.clone());
            }
            let counts_distinct = call.distinct && call.builtin() == Some(BuiltinAggregate::Count);
            for value in call.arguments.iter_mut().filter(|_| counts_distinct) {
                *value = self.writer.equality_key(value).unwrap_or(value.clone());
            }
        }
        let keys = self.equality_keys(&aggregate.group, computed);
        for column in (&aggregate.group - &keys).iter() {
            aggregate
                .calls
                .push((column, BuiltinAggregate::AnyValue.of(self.columns.expr(column))));
        }
        aggregate.group = keys;
    }

    /// A set operation as a grouping and semi or anti joins, which compare as the plan does.
    fn by_grouping(&self, set: &SetOp, inputs: &[Rel]) -> Result<Rel> {
        if set.all {
            return self.refuse(format!("{} of intervals", super::set::keyword(set)));
        }
        let united = if set.kind == SetKind::Union { inputs.len() } else { 1 };
        let sources = set.inputs.iter().take(united).cloned().collect();
        let union = SetOp::new(SetKind::Union, true, set.columns.clone(), sources);
        let mut rows = Rel::new(Op::SetOp(union), inputs.iter().take(united).cloned());
        for (input, sources) in inputs.iter().zip(&set.inputs).skip(united) {
            let same = |(a, b): (&_, &_)| {
                self.columns.expr(*a).compare(CompareOp::NotDistinct, self.columns.expr(*b))
            };
            let kind = if set.kind == SetKind::Except { JoinKind::Anti } else { JoinKind::Semi };
            rows =
                rows.join(kind, input.clone(), set.columns.iter().zip(sources).map(same).collect());
        }
        Ok(rows.aggregate(Aggregate::new(set.columns.iter().copied().collect(), Vec::new())))
    }

    /// `IN`, `nullif`, `greatest` or `least` by plain comparisons, if its operands have keys.
    pub(crate) fn by_comparing(&self, expr: &Expr) -> Option<Expr> {
        let null = || Expr::null(expr.data_type().clone());
        match expr.kind() {
            ExprKind::InList(value, items) => {
                let key = |value| self.writer.equality_key(value);
                Some(key(value)?.in_list(items.iter().map(key).collect::<Option<_>>()?))
            }
            ExprKind::Call(function, values) if !expr.is_volatile() => {
                match (function.builtin_name()?, &values[..]) {
                    ("nullif", [a, b]) if self.writer.equality_key(a).is_some() => {
                        Some(Expr::case(vec![(a.clone().equals(b.clone()), null())], a.clone()))
                    }
                    (name @ ("greatest" | "least"), _)
                        if values.iter().any(|it| self.sort_key(it).is_some()) =>
                    {
                        let loses = if name == "least" { CompareOp::Gt } else { CompareOp::Lt };
                        let wins = |(position, value): (usize, &Expr)| {
                            let later = values[position + 1..].iter();
                            let stands = later.map(|other| {
                                !value.clone().compare(loses, other.clone()).is_true()
                            });
                            (Expr::all(stands.chain([value.clone().is_not_null()])), value.clone())
                        };
                        Some(Expr::case(values.iter().enumerate().map(wins).collect(), null()))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

/// Whether a frame reaches some distance from the value of the sort key.
fn measures_distance(window: &Window) -> bool {
    let frames = window
        .calls
        .iter()
        .map(|(_, call)| &call.frame)
        .filter(|frame| frame.unit == FrameUnit::Range);
    frames
        .flat_map(|frame| [&frame.start, &frame.end])
        .any(|bound| matches!(bound, FrameBound::Preceding(_) | FrameBound::Following(_)))
}
