//! The rows that each operator gives.

use smallvec::{SmallVec, smallvec};

use super::{DEFAULT_ROWS, Effect, Estimator, NodeId};
use crate::ir::{Aggregate, ColumnSet, CteId, Limit, Op, Rel, SetKind, SetOp, with_stack};

/// How many rounds a recursive query is taken to run.
const ROUNDS: f64 = 10.0;
/// The share of its input that a limit of unknown size is taken to keep.
const UNKNOWN_LIMIT: f64 = 0.1;

impl Estimator {
    pub(super) fn effect(&mut self, rel: &Rel, inputs: &[NodeId]) -> Effect {
        let rows: SmallVec<[f64; 2]> = inputs.iter().map(|&input| self.node(input).rows).collect();
        match (rel.op(), inputs) {
            (Op::Scan(scan), _) => Effect::giving(self.scan_rows(scan)),
            (Op::Values(values), _) => Effect::giving(values.rows.len() as f64),
            (Op::Filter(conjuncts), &[input]) => {
                let mut narrowed = Vec::new();
                let kept = self.filter(input, conjuncts, &mut narrowed);
                Effect { narrowed, ..keeping(kept, rows[0]) }
            }
            (Op::Join(join) | Op::Apply(join), &[left, right]) => {
                self.join(join, &[left], right).effect
            }
            (Op::Aggregate(aggregate), &[input]) => {
                Effect::giving(self.aggregate_rows(aggregate, input))
            }
            (Op::Limit(limit), [_]) => {
                keeping(limit_rows(limit, rows[0]) / rows[0].max(1.0), rows[0])
            }
            (Op::Lock(lock), [_]) => {
                keeping(limit_rows(&lock.limit, rows[0]) / rows[0].max(1.0), rows[0])
            }
            (Op::Write(write), [_, ..]) => {
                Effect::giving(rows[0] * write.insert().map_or(1, |it| it.rows.len()) as f64)
            }
            (Op::FunctionScan(scan), _) => Effect::giving(scan.rows()),
            (Op::SetOp(set), _) => Effect::giving(self.set_rows_of(set, inputs)),
            (Op::CteScan(scan), _) => Effect::giving(match self.cte(scan.cte) {
                Some(definition) => self.node(definition).rows,
                None => DEFAULT_ROWS,
            }),
            (Op::Recursive(_), [_, _]) => Effect::giving(rows[0] + ROUNDS * rows[1]),
            (Op::Extension(extension), _) => Effect::giving(extension.operator.rows(&rows)),
            _ => Effect::giving(rows.last().copied().unwrap_or(DEFAULT_ROWS)),
        }
    }

    /// What a reader of `cte` is estimated from: its definition, or a recursion's first round.
    pub(super) fn cte(&mut self, cte: CteId) -> Option<NodeId> {
        // Taken out meanwhile, so that a definition that reads itself comes to an end.
        let definition = self.ctes.remove(&cte)?;
        let id = with_stack(|| match definition.parts() {
            (Op::Recursive(recursive), [first, _]) if recursive.cte == cte => self.estimate(first),
            _ => self.estimate(&definition),
        });
        self.ctes.insert(cte, definition);
        Some(id)
    }

    fn aggregate_rows(&mut self, aggregate: &Aggregate, input: NodeId) -> f64 {
        if aggregate.sets.is_empty() {
            return self.count_groups(input, &aggregate.group);
        }
        aggregate.sets.iter().map(|set| self.count_groups(input, set)).sum()
    }

    fn set_rows_of(&mut self, set: &SetOp, inputs: &[NodeId]) -> f64 {
        let sizes = inputs.iter().zip(&set.inputs).map(|(&input, columns)| match set.all {
            true => self.node(input).rows,
            false => self.count_groups(input, &columns.iter().copied().collect::<ColumnSet>()),
        });
        // Nothing says how far the inputs overlap, so half of the smaller is taken to.
        let combined = sizes.reduce(|a, b| match set.kind {
            SetKind::Union if set.all => a + b,
            SetKind::Union => a + b - a.min(b) / 2.0,
            SetKind::Intersect => a.min(b) / 2.0,
            SetKind::Except => a - a.min(b) / 2.0,
        });
        combined.unwrap_or(0.0)
    }
}

fn keeping(share: f64, rows: f64) -> Effect {
    Effect { dropped: smallvec![1.0 - share], ..Effect::giving(share * rows) }
}

fn limit_rows(limit: &Limit, input: f64) -> f64 {
    let rest = (input - limit.known_offset().unwrap_or(0) as f64).max(0.0);
    match (limit.known_count(), &limit.count) {
        (Some(count), _) => rest.min(count as f64),
        (None, Some(_)) => rest * UNKNOWN_LIMIT,
        (None, None) => rest,
    }
}
