//! The rows of the joins that treat their two inputs differently, and of an Apply.

use smallvec::{SmallVec, smallvec};

use super::groups::combinations;
use super::spread::{Equivalence, EquivalenceId};
use super::{ColumnEstimate, Effect, Equality, Estimator, NodeId};
use crate::ir::{CompareOp, Expr, ExprKind, Join, JoinKind};

/// An anti join keeps at least this share: nobody asks for rows without a match if there are none.
const MIN_UNMATCHED: f64 = 0.05;
/// The most left rows that a correlated subquery is taken to find a match for.
const CORRELATED_MATCHED: f64 = 0.6;

/// How two inputs meet under a join's conditions.
struct Matches {
    /// The number of matching pairs.
    pairs: f64,
    /// The share of the left and the right rows that are in some pair.
    matched: [f64; 2],
    narrowed: Vec<(EquivalenceId, ColumnEstimate)>,
}

impl Estimator {
    pub(super) fn join(&mut self, join: &Join, left: NodeId, right: NodeId) -> Effect {
        let Matches { pairs, matched, narrowed } = self.matches(join, [left, right]);
        let rows = [left, right].map(|input| self.node(input).rows);
        let dropped = matched.map(|share| 1.0 - share);
        let unmatched = [rows[0] * dropped[0], rows[1] * dropped[1]];
        let outer = |total: f64, padded_left: f64, dropped_right: f64| Effect {
            dropped: smallvec![0.0, dropped_right],
            padded: [padded_left, unmatched[0].max(rows[0] * MIN_UNMATCHED)]
                .map(|padded| (padded / total.max(1.0)).min(1.0)),
            ..Effect::giving(total)
        };
        match join.kind {
            JoinKind::Inner => {
                Effect { dropped: dropped.into(), narrowed, ..Effect::giving(pairs) }
            }
            JoinKind::Left => outer(pairs + unmatched[0], 0.0, dropped[1]),
            JoinKind::Single => outer(rows[0], 0.0, dropped[1]),
            JoinKind::Full => outer(pairs + unmatched[0] + unmatched[1], unmatched[1], 0.0),
            JoinKind::Semi => {
                Effect { dropped: dropped.into(), narrowed, ..Effect::giving(rows[0] * matched[0]) }
            }
            JoinKind::Anti => {
                let kept = dropped[0].max(MIN_UNMATCHED);
                Effect { dropped: smallvec![1.0 - kept], ..Effect::giving(rows[0] * kept) }
            }
            _ => Effect { marked: matched[0].min(1.0 - MIN_UNMATCHED), ..Effect::giving(rows[0]) },
        }
    }

    fn matches(&mut self, join: &Join, inputs: [NodeId; 2]) -> Matches {
        let rows = inputs.map(|input| self.node(input).rows);
        let mut equalities = SmallVec::<[Equality; 2]>::new();
        let mut others = SmallVec::<[&Expr; 4]>::new();
        let mut narrowed = Vec::<(EquivalenceId, ColumnEstimate)>::new();
        let mut present = [1.0; 2];
        for conjunct in join.exprs() {
            let Some(sides) = self.equated(conjunct, inputs) else {
                others.push(conjunct);
                continue;
            };
            // An earlier equality may have merged either side, or both, which makes this one idle.
            let [left, right] = sides.map(|side| {
                narrowed
                    .iter()
                    .find(|(class, _)| *class == side.class)
                    .map_or(side, |(_, now)| *now)
            });
            if left.class == right.class {
                continue;
            }
            let equality = Equality::new(left, right);
            let merged =
                equality.merged(self.add_class(Equivalence::Merged(left.class, right.class)));
            for (_, now) in &mut narrowed {
                if now.class == left.class || now.class == right.class {
                    *now = merged;
                }
            }
            narrowed.extend(sides.map(|side| (side.class, merged)));
            present = [present[0] * left.present(), present[1] * right.present()];
            equalities.push(equality);
        }
        let equal = 1.0 / self.joint_domain(&equalities);
        let residual = self.conjunction(&inputs, others, &mut Vec::new());
        let pairs = rows[0] * present[0] * rows[1] * present[1] * equal * residual;

        let mut matched = [0, 1].map(|side| {
            let other = 1 - side;
            let mut keys: SmallVec<[ColumnEstimate; 2]> =
                equalities.iter().map(|e| e.sides[other]).collect();
            let keys = match &mut keys[..] {
                [key] => key.distinct,
                keys => combinations(keys, rows[other]),
            };
            let candidates = (rows[other] / keys).max(1.0);
            let passing =
                if residual < 1.0 { 1.0 - (1.0 - residual).powf(candidates) } else { 1.0 };
            (present[side] * (equal * keys).min(1.0) * passing).min(pairs / rows[side].max(1.0))
        });
        let [left, right] = inputs.map(|input| self.node(input));
        if right.rel.outer_columns().intersects(left.rel.columns()) {
            let is_certain = right.rel.facts().min_rows() > 0;
            matched = [matched[0].min(if is_certain { 1.0 } else { CORRELATED_MATCHED }), 1.0];
        }
        Matches { pairs, matched, narrowed }
    }

    /// The left and the right operand, if `conjunct` equates something of each input.
    fn equated(&mut self, conjunct: &Expr, inputs: [NodeId; 2]) -> Option<[ColumnEstimate; 2]> {
        let ExprKind::Compare(op @ (CompareOp::Eq | CompareOp::NotDistinct), a, b) =
            conjunct.kind()
        else {
            return None;
        };
        let is_over = |expr: &Expr, side: usize| {
            !expr.columns().is_empty()
                && expr.columns().is_subset(self.node(inputs[side]).rel.columns())
        };
        let (a, b) = [(a, b), (b, a)].into_iter().find(|(a, b)| is_over(a, 0) && is_over(b, 1))?;
        let sides = [self.expr_spread(&inputs[..1], a)?, self.expr_spread(&inputs[1..], b)?];
        Some(if op.is_strict() {
            sides
        } else {
            sides.map(|side| ColumnEstimate { nulls: 0.0, ..side })
        })
    }
}
