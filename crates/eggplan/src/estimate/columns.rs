//! Follows a column up from the operator that makes it, and through expressions.

use smallvec::SmallVec;

use super::column_estimate::{DAYS_PER_YEAR, Pool, Range, position};
use super::{ColumnEstimate, Estimator, NodeId};
use crate::ir::{
    AggregateCall, ArithmeticOp, BuiltinAggregate, ColumnId, CteScan, DataType, Expr, ExprKind, Op,
    SetKind, SetOp, Window, WindowFunction, with_stack,
};

impl Estimator {
    /// The estimate of one of the columns that the subplan gives.
    pub(super) fn column_estimate(&mut self, id: NodeId, column: ColumnId) -> ColumnEstimate {
        let mut path = SmallVec::<[(NodeId, usize); 16]>::new();
        let mut maker = id;
        while let Some((side, input)) = self.passed_from(maker, column) {
            path.push((maker, side));
            maker = input;
        }
        let mut estimate = self.made_estimate(maker, column);
        for &(id, side) in path.iter().rev() {
            let (node, own) = (self.node(id), estimate);
            let effect = &node.effect;
            if side < effect.dropped.len() {
                estimate.thin(self.node(node.inputs[side]).rows, effect.dropped[side]);
                if let Some((_, narrowed)) = effect.narrowed.iter().find(|(c, _)| *c == own.class) {
                    let ColumnEstimate { source, origin, source_rows, distinct, .. } = estimate;
                    let distinct = distinct.min(narrowed.distinct);
                    estimate =
                        ColumnEstimate { source, origin, source_rows, distinct, ..*narrowed };
                }
                estimate.nulls += estimate.present() * effect.padded.get(side).unwrap_or(&0.0);
            }
            estimate.cap(node.rows);
            if let (Op::Filter(_), [table]) = node.rel.parts()
                && let Op::Scan(scan) = table.op()
            {
                let column = (&scan.table.name.name, scan.position(column));
                estimate.pool = Some(Pool::new(column, estimate.distinct));
            }
        }
        estimate
    }

    /// The input from which the operator passes `column` on, with its position.
    fn passed_from(&self, id: NodeId, column: ColumnId) -> Option<(usize, NodeId)> {
        let node = self.node(id);
        if matches!(node.rel.op(), Op::Aggregate(_) | Op::SetOp(_)) {
            return None;
        }
        let gives = |&input: &NodeId| self.node(input).rel.columns().contains(column);
        let side = node.inputs.iter().rposition(gives)?;
        Some((side, node.inputs[side]))
    }

    fn made_estimate(&mut self, id: NodeId, column: ColumnId) -> ColumnEstimate {
        let node = self.node(id);
        if let Some((_, estimate)) = node.defined.iter().find(|(known, _)| *known == column) {
            return *estimate;
        }
        let mut estimate = with_stack(|| self.derive_estimate(id, column))
            .unwrap_or_else(|| self.unknown(id, Some(column)));
        let node = &mut self.nodes[id.0 as usize];
        estimate.cap(node.rows);
        node.defined.push((column, estimate));
        estimate
    }

    fn derive_estimate(&mut self, id: NodeId, column: ColumnId) -> Option<ColumnEstimate> {
        let node = self.node(id);
        let (rel, rows, input) = (node.rel.clone(), node.rows, node.inputs.first().copied());
        let made = match rel.op() {
            Op::Scan(scan) => return Some(self.stored_estimate(id, scan, column)),
            Op::Project(project) => {
                let estimate = self.expr_estimate(&[input?], project.definition(column)?);
                return Some(estimate.unwrap_or_else(|| self.constant(id)));
            }
            Op::Values(_) => self.fresh(id, None, rows),
            Op::Join(_) | Op::Apply(_) => {
                ColumnEstimate { truth: node.effect.marked, ..self.fresh(id, None, 2.0) }
            }
            Op::Aggregate(aggregate) => match aggregate.calls.iter().find(|(c, _)| *c == column) {
                Some((_, call)) => self.call_estimate(id, input?, call),
                None => self.column_estimate(input?, column),
            },
            Op::Window(window) => self.window_estimate(id, input?, window, column)?,
            Op::SetOp(set) => self.set_estimate(id, set, column)?,
            Op::CteScan(scan) => self.cte_estimate(scan, column)?,
            _ => return None,
        };
        // These operators make rows of their own, so each is the source of its columns.
        let ColumnEstimate { class, source, source_rows, .. } = self.fresh(id, Some(column), 1.0);
        Some(ColumnEstimate { class, source, origin: Some(column), source_rows, ..made })
    }

    fn call_estimate(&mut self, id: NodeId, input: NodeId, call: &AggregateCall) -> ColumnEstimate {
        use BuiltinAggregate::*;
        let groups = self.node(id).rows.max(1.0);
        let argument = |this: &mut Self| this.expr_estimate(&[input], call.arguments.first()?);
        let estimate = match call.function.builtin() {
            // The greatest of n values is among the top n-th of their range.
            Some(end @ (Min | Max)) if groups == 1.0 => argument(self).map(|all| {
                let (Some(Range { low, high }), n) = (all.range, self.node(input).rows.max(1.0))
                else {
                    return all;
                };
                let part = (high - low) / n;
                let range = if end == Min {
                    Range::new(low, low + part)
                } else {
                    Range::new(high - part, high)
                };
                ColumnEstimate { range, ..all }
            }),
            Some(Min | Max | AnyValue) => argument(self),
            Some(Count) => {
                let mean = self.node(input).rows / groups;
                let range = Range::new(1.0, (2.0 * mean).ceil());
                let estimate = self.fresh(id, None, (2.0 * mean).min(groups));
                Some(ColumnEstimate { range, discrete: true, ..estimate })
            }
            _ => None,
        };
        estimate.unwrap_or_else(|| ColumnEstimate { guessed: true, ..self.fresh(id, None, groups) })
    }

    /// A row number or rank runs from one to the size of its partition.
    fn window_estimate(
        &mut self,
        id: NodeId,
        input: NodeId,
        window: &Window,
        column: ColumnId,
    ) -> Option<ColumnEstimate> {
        use WindowFunction::*;
        let (_, call) = window.calls.iter().find(|(made, _)| *made == column)?;
        if !matches!(call.function, RowNumber | Rank | DenseRank) {
            return None;
        }
        let size = (self.node(input).rows / self.count_groups(input, &window.partition)).ceil();
        Some(ColumnEstimate {
            range: Range::new(1.0, size),
            discrete: true,
            ..self.fresh(id, None, size)
        })
    }

    fn set_estimate(
        &mut self,
        id: NodeId,
        set: &SetOp,
        column: ColumnId,
    ) -> Option<ColumnEstimate> {
        let at = set.columns.iter().position(|made| *made == column)?;
        let inputs = self.node(id).inputs.clone();
        let mut branches = inputs.iter().zip(&set.inputs);
        let (&first, columns) = branches.next()?;
        let mut all = self.column_estimate(first, *columns.get(at)?);
        if set.kind != SetKind::Union {
            return Some(all);
        }
        let mut rows = self.node(first).rows;
        for (&input, columns) in branches {
            let (next, more) =
                (self.column_estimate(input, *columns.get(at)?), self.node(input).rows);
            // Branches draw on one set of values, unless each is a constant or their ranges differ.
            let ranges = all.range.zip(next.range);
            let apart = next.domain == 1.0 || ranges.is_some_and(|(a, b)| a.intersect(b).is_none());
            all.domain = if apart { all.domain + next.domain } else { all.domain.max(next.domain) };
            let shared = if apart { 0.0 } else { all.distinct * next.distinct / all.domain };
            all.distinct = (all.distinct + next.distinct - shared).min(all.domain);
            all.nulls = (all.nulls * rows + next.nulls * more) / (rows + more).max(1.0);
            all.range = ranges.map(|(a, b)| a.hull(b));
            all.guessed |= next.guessed;
            all.pool = all.pool.filter(|_| all.pool == next.pool);
            rows += more;
        }
        Some(all)
    }

    fn cte_estimate(&mut self, scan: &CteScan, column: ColumnId) -> Option<ColumnEstimate> {
        let (_, read) = scan.columns.iter().find(|(made, _)| *made == column)?;
        let definition = self.cte(scan.cte)?;
        let is_given = self.node(definition).rel.columns().contains(*read);
        let estimate = is_given.then(|| self.column_estimate(definition, *read))?;
        Some(ColumnEstimate { pool: Some(Pool::new(read, estimate.distinct)), ..estimate })
    }

    /// The subplan in `scope` that gives `column`.
    pub(super) fn holder(&self, scope: &[NodeId], column: ColumnId) -> Option<NodeId> {
        scope.iter().copied().find(|&id| self.node(id).rel.columns().contains(column))
    }

    /// The estimate of an expression over the subplans in `scope`. None if it reads none of them.
    pub(super) fn expr_estimate(
        &mut self,
        scope: &[NodeId],
        expr: &Expr,
    ) -> Option<ColumnEstimate> {
        if let Some(column) = expr.as_column() {
            return Some(self.column_estimate(self.holder(scope, column)?, column));
        }
        let holder = expr.columns().iter().find_map(|column| self.holder(scope, column))?;
        if *expr.data_type() == DataType::Boolean {
            let truth = with_stack(|| self.share(scope, expr));
            return Some(ColumnEstimate { truth, ..self.fresh(holder, None, 2.0) });
        }
        let estimate = with_stack(|| self.mapped_estimate(scope, expr))
            .or_else(|| self.mixed_estimate(scope, expr))?;
        let class = self.fresh(estimate.source, None, 1.0).class;
        Some(ColumnEstimate {
            class,
            distinct: estimate.distinct.min(estimate.domain),
            pool: None,
            origin: None,
            ..estimate
        })
    }

    /// The forms that map one operand's values in a known way.
    fn mapped_estimate(&mut self, scope: &[NodeId], expr: &Expr) -> Option<ColumnEstimate> {
        match expr.kind() {
            ExprKind::Cast(operand) => {
                let estimate = self.expr_estimate(scope, operand)?;
                let keeps_order = operand.data_type().is_text() == expr.data_type().is_text();
                Some(ColumnEstimate { range: estimate.range.filter(|_| keeps_order), ..estimate })
            }
            ExprKind::Arithmetic(op @ (ArithmeticOp::Add | ArithmeticOp::Subtract), a, b) => {
                let by = position(b.as_literal()?)?;
                let by = if *op == ArithmeticOp::Add { by } else { -by };
                let estimate = self.expr_estimate(scope, a)?;
                let range = estimate.range.and_then(|r| Range::new(r.low + by, r.high + by));
                Some(ColumnEstimate { range, ..estimate })
            }
            ExprKind::Arithmetic(ArithmeticOp::Remainder, a, b) if a.data_type().is_integer() => {
                let modulus = b.as_literal()?.as_f64()?.abs();
                Some(self.expr_estimate(scope, a)?.counting(0.0, modulus - 1.0))
            }
            ExprKind::Case(branches, otherwise) => {
                let mut results = branches.iter().map(|(_, then)| then).chain([otherwise]);
                results.all(|result| result.as_literal().is_some()).then_some(())?;
                let domain = branches.len() as f64 + 1.0;
                Some(ColumnEstimate {
                    domain,
                    guessed: false,
                    nulls: 0.0,
                    ..self.mixed_estimate(scope, expr)?
                })
            }
            ExprKind::Call(function, arguments) => {
                let [unit, moment] = &arguments[..] else { return None };
                let (name, unit) = (function.builtin_name()?, unit.as_literal()?.as_str()?);
                let days = days_in(unit)?;
                let estimate = self.expr_estimate(scope, moment)?;
                match name {
                    "date_part" => estimate.date_part(unit),
                    "date_trunc" => {
                        let domain =
                            estimate.domain.min((estimate.range?.width() / days).floor() + 1.0);
                        Some(ColumnEstimate { domain, ..estimate })
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Any other function of some columns takes about as many values as the richest of them.
    fn mixed_estimate(&mut self, scope: &[NodeId], expr: &Expr) -> Option<ColumnEstimate> {
        let estimates = expr.columns().iter().filter_map(|column| {
            self.holder(scope, column).map(|holder| self.column_estimate(holder, column))
        });
        let richest = estimates.max_by(|a, b| a.distinct.total_cmp(&b.distinct))?;
        Some(ColumnEstimate { range: None, discrete: false, guessed: true, ..richest })
    }
}

impl ColumnEstimate {
    /// The same rows, holding the whole numbers from `low` to `high`.
    fn counting(self, low: f64, high: f64) -> Self {
        let values = (high - low + 1.0).max(1.0);
        let domain = if self.guessed { values } else { values.min(self.domain) };
        let range = Range::new(low, high);
        Self { domain, unfiltered: domain, guessed: false, range, discrete: true, ..self }
    }

    fn date_part(self, unit: &str) -> Option<Self> {
        let year = |days: f64| (days / DAYS_PER_YEAR).floor() + 1.0;
        let (low, high) = match unit {
            "year" => self.range.map(|range| (year(range.low), year(range.high - 1.0)))?,
            "quarter" => (1.0, 4.0),
            "month" => (1.0, 12.0),
            "week" => (1.0, 53.0),
            "day" => (1.0, 31.0),
            "dow" => (0.0, 6.0),
            "hour" => (0.0, 23.0),
            _ => (0.0, 59.0),
        };
        Some(self.counting(low, high))
    }
}

fn days_in(unit: &str) -> Option<f64> {
    Some(match unit {
        "year" => DAYS_PER_YEAR,
        "quarter" => DAYS_PER_YEAR / 4.0,
        "month" => DAYS_PER_YEAR / 12.0,
        "week" => 7.0,
        "day" | "dow" => 1.0,
        "hour" => 1.0 / 24.0,
        "minute" => 1.0 / 1440.0,
        _ => return None,
    })
}
