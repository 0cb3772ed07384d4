//! What each kind of join makes of the pairs that match.
//!
//! The pairs come from the same [`Equalities`] as those of inner joins. They are counted for each
//! left row, from the leaves that the conditions read, so they do not depend on what else has been
//! joined to those leaves.

use smallvec::{SmallVec, smallvec};

use super::equalities::Equalities;
use super::graph::Product;

use super::{Effect, EqualColumns, Equality, Estimator, MAX_ROWS, Member, NodeId};
use crate::ir::{CompareOp, Expr, ExprKind, Join, JoinKind};

/// An anti join keeps at least this share: nobody asks for rows without a match if there are none.
const MIN_UNMATCHED: f64 = 0.05;
/// The most left rows that a correlated subquery is taken to find a match for.
const CORRELATED_MATCHED: f64 = 0.6;

pub(super) struct JoinEstimate {
    /// The rows that it gives for each left row.
    pub(super) fanout: f64,
    pub(super) effect: Effect,
}

impl Estimator {
    /// The join of `right` to rows whose columns come from the subplans in `left`.
    pub(super) fn join(&mut self, join: &Join, left: &[NodeId], right: NodeId) -> JoinEstimate {
        let (mut classes, mut others) = (Vec::new(), SmallVec::<[&Expr; 4]>::new());
        for conjunct in join.exprs() {
            match self.equated(conjunct, left, right) {
                Some(class) => classes.push(class),
                None => others.push(conjunct),
            }
        }
        let scope: SmallVec<[NodeId; 4]> =
            [right].into_iter().chain(left.iter().copied()).collect();
        let residual = self.conjunction(&scope, others, &mut Vec::new());
        let left_rows = left.iter().map(|&input| self.node(input).rows).fold(1.0, f64::max);
        let rows = [left_rows, self.node(right).rows];

        let equalities = Equalities::new(classes, self);
        let mut equal = Product::ONE;
        equalities.apply((0..2).collect(), &mut equal);
        let equal = equal.rounded();
        let mut matched = [0, 1].map(|side| {
            let (own, other) = (equalities.columns_of(side), rows[1 - side]);
            let mut keys: SmallVec<[_; 2]> = equalities.columns_of(1 - side).collect();
            let values = match &mut keys[..] {
                [key] => key.distinct,
                keys => self.combinations(keys, other),
            };
            let present: f64 = keys.iter().map(|key| key.present()).product();
            let found = equalities.found(side).unwrap_or_else(|| {
                (equal * values / present.max(1.0 / MAX_ROWS))
                    .min(own.map(|it| it.present()).product())
            });
            let passing = 1.0 - (1.0 - residual.min(1.0)).powf((other / values).max(1.0));
            (found * passing).min(other * equal * residual)
        });
        let inner = &self.node(right).rel;
        if left.iter().any(|&it| inner.outer_columns().intersects(self.node(it).rel.columns())) {
            let is_certain = inner.facts().min_rows() > 0;
            matched = [matched[0].min(if is_certain { 1.0 } else { CORRELATED_MATCHED }), 1.0];
        }

        let mut estimate = JoinEstimate::of(&join.kind, rows, rows[1] * equal * residual, matched);
        if matches!(join.kind, JoinKind::Inner | JoinKind::Semi) {
            for (a, b) in equalities.columns_of(0).zip(equalities.columns_of(1)) {
                let merged = Equality::new(a, b).merged(self.add_class(None));
                estimate.effect.narrowed.push((a.class, merged));
                estimate
                    .effect
                    .narrowed
                    .extend(join.kind.outputs_right().then_some((b.class, merged)));
            }
        }
        estimate
    }

    /// The class of two members, if `conjunct` equates something of each side.
    fn equated(&mut self, conjunct: &Expr, left: &[NodeId], right: NodeId) -> Option<EqualColumns> {
        let ExprKind::Compare(op @ (CompareOp::Eq | CompareOp::NotDistinct), a, b) =
            conjunct.kind()
        else {
            return None;
        };
        let holder = |scope: &[NodeId], expr: &Expr| {
            let holds = |it: &NodeId| expr.columns().is_subset(self.node(*it).rel.columns());
            scope.iter().copied().find(holds).filter(|_| !expr.columns().is_empty())
        };
        let sides = |(a, b)| Some([(0, a, holder(left, a)?), (1, b, holder(&[right], b)?)]);
        let sides = [(a, b), (b, a)].into_iter().find_map(sides)?;
        let members = sides.map(|(side, column, input)| Member::new(side, column, input, self));
        EqualColumns::new(members.into(), !op.is_strict())
    }
}

impl JoinEstimate {
    /// From the `pairs` for each left row, and the share of each side's rows that is in some pair.
    fn of(kind: &JoinKind, rows: [f64; 2], pairs: f64, matched: [f64; 2]) -> Self {
        let dropped = matched.map(|share| 1.0 - share);
        let unmatched = dropped[0].max(MIN_UNMATCHED);
        let (mut effect, mut right_only) = (Effect::default(), 0.0);
        let fanout;
        (fanout, effect.dropped) = match kind {
            JoinKind::Inner => (pairs, dropped.into()),
            JoinKind::Semi => (matched[0], dropped.into()),
            JoinKind::Anti => (unmatched, smallvec![1.0 - unmatched]),
            JoinKind::Left => (pairs + dropped[0], smallvec![0.0, dropped[1]]),
            JoinKind::Single => (1.0, smallvec![0.0, dropped[1]]),
            JoinKind::Full => {
                right_only = rows[1] * dropped[1] / rows[0];
                (pairs + dropped[0] + right_only, smallvec![0.0, 0.0])
            }
            _ => (1.0, smallvec![]),
        };
        if matches!(kind, JoinKind::Left | JoinKind::Single | JoinKind::Full) {
            effect.padded = [right_only, unmatched].map(|padded| (padded / fanout).min(1.0));
        }
        (effect.rows, effect.marked) = (rows[0] * fanout, matched[0].min(1.0 - MIN_UNMATCHED));
        Self { fanout, effect }
    }
}
