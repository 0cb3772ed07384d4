//! The share of rows that satisfy a condition.

use smallvec::SmallVec;

use super::column_estimate::{EquivalenceId, Range, position};
use super::like::Pattern;
use super::{ColumnEstimate, Equality, Estimator, NodeId};
use crate::ir::{ColumnSet, CompareOp, Expr, ExprKind, LikeOptions, Value, with_stack};

/// The share that passes a comparison, or any other test, of which nothing is known.
const UNKNOWN: f64 = 1.0 / 3.0;
/// The share that lies between two bounds of which nothing is known.
const UNKNOWN_BETWEEN: f64 = 0.05;

/// All that the conjuncts ask of one column or expression.
struct Conditions<'e> {
    subject: &'e Expr,
    estimate: ColumnEstimate,
    /// The bounds whose values are known.
    bounds: Range,
    /// Whether there is a lower and an upper bound that cannot be placed.
    unplaced: [bool; 2],
    /// The share, of the rows without NULL, that the other tests pass.
    share: f64,
    /// The number of values that an equality or a list allows.
    values: Option<f64>,
}

impl Estimator {
    /// The share of `input`'s rows that pass, and what that leaves of the columns tested.
    pub(super) fn filter(
        &mut self,
        input: NodeId,
        conjuncts: &[Expr],
        narrowed: &mut Vec<(EquivalenceId, ColumnEstimate)>,
    ) -> f64 {
        let independent = self.conjunction(&[input], conjuncts, narrowed);
        let share = match self.selection(input, conjuncts) {
            Some((selection, rest)) => damped_product(&mut [
                selection.share,
                self.conjunction(&[input], rest, &mut Vec::new()),
            ]),
            None => self.grouped_share(input, conjuncts).unwrap_or(independent),
        };
        let node = self.node(input);
        // Queries ask for rows that exist, whatever the statistics make of it.
        let one_row = 1.0 / node.rows.max(1.0);
        let is_equality = |c: &&Expr| matches!(c.kind(), ExprKind::Compare(CompareOp::Eq, ..));
        let may_fix_key = share > one_row && conjuncts.iter().filter(is_equality).count() > 1;
        if may_fix_key && node.rel.facts().matches_at_most_once(conjuncts) {
            return one_row;
        }
        share.max(one_row)
    }

    pub(super) fn conjunction<'e>(
        &mut self,
        scope: &[NodeId],
        conjuncts: impl IntoIterator<Item = &'e Expr>,
        narrowed: &mut Vec<(EquivalenceId, ColumnEstimate)>,
    ) -> f64 {
        let mut restrictions = SmallVec::<[Conditions<'_>; 4]>::new();
        let mut shares = SmallVec::<[f64; 8]>::new();
        for conjunct in conjuncts {
            if self.restrict(scope, conjunct, &mut restrictions).is_none() {
                shares.push(with_stack(|| self.compound_share(scope, conjunct)));
            }
        }
        for restriction in &restrictions {
            let (share, estimate) = self.settle(restriction);
            shares.push(share);
            if restriction.subject.as_column().is_some() {
                narrowed.push((estimate.class, estimate));
            }
        }
        damped_product(&mut shares)
    }

    /// The share of rows for which `condition` is true.
    pub(super) fn share(&mut self, scope: &[NodeId], condition: &Expr) -> f64 {
        self.conjunction(scope, condition.conjuncts(), &mut Vec::new())
    }

    fn reads(&self, scope: &[NodeId], expr: &Expr) -> bool {
        scope.iter().any(|&id| self.node(id).rel.columns().intersects(expr.columns()))
    }

    /// The one column or expression that `test` compares with constants.
    fn subject<'e>(&self, scope: &[NodeId], test: &'e Expr) -> Option<&'e Expr> {
        match test.kind() {
            ExprKind::Compare(op, a, b) if op.is_strict() => {
                match (self.reads(scope, a), self.reads(scope, b)) {
                    (true, false) => Some(a),
                    (false, true) => Some(b),
                    _ => None,
                }
            }
            ExprKind::InList(subject, _) | ExprKind::Like(_, subject, _) => Some(subject),
            ExprKind::InArray(subject, array) if !self.reads(scope, array) => Some(subject),
            ExprKind::Not(inner) => match inner.kind() {
                ExprKind::IsNull(subject)
                | ExprKind::InList(subject, _)
                | ExprKind::Like(_, subject, _) => Some(subject),
                _ => None,
            },
            _ => None,
        }
    }

    /// Notes a conjunct that tests one subject and rejects its NULLs. None for any other.
    fn restrict<'e>(
        &mut self,
        scope: &[NodeId],
        test: &'e Expr,
        restrictions: &mut SmallVec<[Conditions<'e>; 4]>,
    ) -> Option<()> {
        let subject = self.subject(scope, test)?;
        // Conjuncts are sorted, and a bounded search keeps thousands of them linear.
        let known = restrictions.iter().rev().take(32).position(|known| known.subject == subject);
        if known.is_none() {
            let estimate = self.expr_estimate(scope, subject)?;
            let (bounds, unplaced) = (Range::ALL, [false; 2]);
            restrictions.push(Conditions {
                subject,
                estimate,
                bounds,
                unplaced,
                share: 1.0,
                values: None,
            });
        }
        let restriction = restrictions.iter_mut().nth_back(known.unwrap_or(0))?;
        let estimate = restriction.estimate;
        match test.kind() {
            ExprKind::Compare(op, a, b) => {
                let (op, other) = if a.ptr_eq(subject) { (*op, b) } else { (op.flipped(), a) };
                match op {
                    CompareOp::Eq => restriction.allow(1, self.equal_share(&estimate, other)),
                    CompareOp::NotEq => {
                        restriction.share *= unequal(self.equal_share(&estimate, other))
                    }
                    _ => restriction.bound(op, other.as_literal().and_then(position)),
                }
                if let (CompareOp::Eq, Some(at)) = (op, other.as_literal().and_then(position)) {
                    restriction.bounds = Range { low: at, high: at };
                }
            }
            ExprKind::InList(_, items) => {
                restriction.allow(items.len(), self.list_share(&estimate, items))
            }
            ExprKind::InArray(..) => {
                restriction.allow(Expr::ASSUMED_ARRAY_LENGTH, array_share(&estimate))
            }
            ExprKind::Like(options, _, pattern) => {
                restriction.share *= self.like_share(&estimate, *options, pattern);
            }
            ExprKind::Not(inner) => {
                restriction.share *= match inner.kind() {
                    ExprKind::InList(_, items) => unequal(self.list_share(&estimate, items)),
                    ExprKind::Like(options, _, pattern) => {
                        unequal(self.like_share(&estimate, *options, pattern))
                    }
                    _ => 1.0,
                };
            }
            _ => {}
        }
        Some(())
    }

    /// The share that passes all of a restriction, and the values that are left.
    fn settle(&self, restriction: &Conditions<'_>) -> (f64, ColumnEstimate) {
        let Conditions { estimate, bounds, unplaced, share, values, .. } = *restriction;
        let bounded = match unplaced {
            _ if values.is_some() => 1.0,
            [true, true] => UNKNOWN_BETWEEN,
            [false, false] => self.range_share(&estimate, bounds),
            _ => UNKNOWN * self.range_share(&estimate, bounds),
        };
        let share = share * bounded;
        let domain = values.map_or(estimate.domain * share, |n| n.min(estimate.domain)).max(1.0);
        let left = ColumnEstimate {
            domain,
            distinct: values.unwrap_or(estimate.distinct * share).clamp(1.0, domain),
            guessed: estimate.guessed && values.is_none(),
            nulls: 0.0,
            range: estimate.range.and_then(|range| range.intersect(bounds)),
            ..estimate
        };
        (share * estimate.present(), left)
    }

    fn range_share(&self, estimate: &ColumnEstimate, bounds: Range) -> f64 {
        let Some(range) = estimate.range.filter(|_| bounds != Range::ALL) else { return 1.0 };
        let Some(part) = range.intersect(bounds) else { return 0.0 };
        let measured = self.frequencies(estimate).map(|all| all.within(part) / all.within(range));
        measured
            .filter(|share| share.is_finite())
            .unwrap_or_else(|| estimate.even_share(part))
            .min(1.0)
    }

    fn equal_share(&self, estimate: &ColumnEstimate, other: &Expr) -> f64 {
        let Some(value) = other.as_literal() else { return 1.0 / estimate.domain };
        let is_outside = |(range, at): (Range, f64)| !range.contains(at);
        // The engine that found a text's least and greatest value may order it otherwise.
        if value.as_str().is_none() && estimate.range.zip(position(value)).is_some_and(is_outside) {
            return 0.0;
        }
        match self.frequencies(estimate) {
            Some(all) if all.whole.domain == estimate.domain => all.of_value(value),
            // Constants tend to name common values, so the guess is more cautious than for a join.
            _ if estimate.guessed => estimate.domain.powf(-0.75),
            _ => 1.0 / estimate.domain,
        }
    }

    fn list_share(&self, estimate: &ColumnEstimate, items: &[Expr]) -> f64 {
        let sum: f64 = items.iter().map(|item| self.equal_share(estimate, item)).sum();
        sum.min(if estimate.guessed { 0.5 } else { 1.0 })
    }

    fn like_share(&self, estimate: &ColumnEstimate, options: LikeOptions, pattern: &Expr) -> f64 {
        let Some(text) = pattern.as_literal().and_then(Value::as_str) else {
            return UNKNOWN_BETWEEN;
        };
        match text.contains(['%', '_']) {
            true => self.pattern_share(estimate, &Pattern::new(text, options)),
            false => self.equal_share(estimate, pattern),
        }
    }

    /// The share for a conjunct that is no plain test of one subject.
    fn compound_share(&mut self, scope: &[NodeId], condition: &Expr) -> f64 {
        match condition.kind() {
            ExprKind::Literal(value) => (*value == Value::Boolean(true)).into(),
            ExprKind::And(_) => self.share(scope, condition),
            ExprKind::Or(branches) => self.either_share(scope, condition, branches),
            ExprKind::Not(inner) => unequal(self.share(scope, inner)),
            ExprKind::IsTrue(inner) => self.share(scope, inner),
            ExprKind::IsNull(operand) => {
                self.expr_estimate(scope, operand).map_or(UNKNOWN, |s| s.nulls)
            }
            ExprKind::Column(_) => {
                self.expr_estimate(scope, condition).map_or(0.5, |flag| flag.truth * flag.present())
            }
            ExprKind::Compare(op, a, b) => self.comparison_share(scope, *op, a, b),
            ExprKind::InArray(value, _) if self.reads(scope, value) => {
                self.expr_estimate(scope, value).map_or(UNKNOWN, |estimate| array_share(&estimate))
            }
            ExprKind::InArray(..) => UNKNOWN_BETWEEN,
            ExprKind::Call(function, _) => function
                .selectivity()
                .filter(|share| (0.0..=1.0).contains(share))
                .unwrap_or(UNKNOWN),
            _ => UNKNOWN,
        }
    }

    fn either_share(&mut self, scope: &[NodeId], condition: &Expr, branches: &[Expr]) -> f64 {
        let share = self.any_share(scope, branches, condition.columns());
        if scope.len() < 2 {
            return share;
        }
        // The normalizer has applied what the branches imply for each table, below the join.
        let mut tables = SmallVec::<[(NodeId, ColumnSet); 4]>::new();
        for column in condition.columns().iter() {
            let Some(holder) = self.holder(scope, column) else { continue };
            let source = self.column_estimate(holder, column).source;
            match tables.iter_mut().find(|(known, _)| *known == source) {
                Some((_, columns)) => columns.extend([column]),
                None => tables.push((source, ColumnSet::of(column))),
            }
        }
        if tables.len() < 2 {
            return share;
        }
        let applied = tables.iter().map(|(_, columns)| self.any_share(scope, branches, columns));
        (share / applied.product::<f64>().max(f64::MIN_POSITIVE)).min(1.0)
    }

    /// The share that passes some branch, as far as its conjuncts read only `columns`.
    fn any_share(&mut self, scope: &[NodeId], branches: &[Expr], columns: &ColumnSet) -> f64 {
        let shares = branches.iter().map(|branch| {
            let parts = branch.conjuncts().iter().filter(|part| part.columns().is_subset(columns));
            self.conjunction(scope, parts, &mut Vec::new())
        });
        match columns.len() {
            // Alternatives for one column seldom overlap.
            1 => shares.sum::<f64>().min(1.0),
            _ => 1.0 - shares.map(|share| 1.0 - share).product::<f64>(),
        }
    }

    fn comparison_share(&mut self, scope: &[NodeId], op: CompareOp, a: &Expr, b: &Expr) -> f64 {
        use CompareOp::*;
        let (equal, less, present) =
            match (self.expr_estimate(scope, a), self.expr_estimate(scope, b)) {
                (Some(a), Some(b)) => {
                    let equal =
                        if a.class == b.class { 1.0 } else { 1.0 / Equality::new(a, b).domain() };
                    (equal, less_share(&a, &b), a.present() * b.present())
                }
                (Some(one), None) => (self.equal_share(&one, b), None, one.present()),
                (None, Some(one)) => (self.equal_share(&one, a), None, one.present()),
                // It passes all rows or none, and the plan matters only if it passes them.
                (None, None) => return 1.0,
            };
        match op {
            Eq | NotDistinct => equal * present,
            NotEq => unequal(equal) * present,
            Distinct => unequal(equal * present),
            Lt | LtEq => less.unwrap_or(UNKNOWN) * present,
            Gt | GtEq => less.map_or(UNKNOWN, |less| 1.0 - less) * present,
        }
    }
}

impl Conditions<'_> {
    fn allow(&mut self, values: usize, share: f64) {
        self.values = Some(self.values.unwrap_or(f64::INFINITY).min(values as f64));
        self.share = self.share.min(share);
    }

    fn bound(&mut self, op: CompareOp, at: Option<f64>) {
        let is_upper = matches!(op, CompareOp::Lt | CompareOp::LtEq);
        let Some(at) = at.filter(|_| self.estimate.range.is_some()) else {
            self.unplaced[usize::from(is_upper)] = true;
            return;
        };
        let at = match (op, self.estimate.discrete) {
            (CompareOp::Lt, true) => at.ceil() - 1.0,
            (CompareOp::Gt, true) => at.floor() + 1.0,
            (CompareOp::Lt, false) => at.next_down(),
            (CompareOp::Gt, false) => at.next_up(),
            _ => at,
        };
        match is_upper {
            true => self.bounds.high = self.bounds.high.min(at),
            false => self.bounds.low = self.bounds.low.max(at),
        }
    }
}

/// The complement of a share. A test is seldom written to reject every row.
fn unequal(share: f64) -> f64 {
    (1.0 - share).max(0.01)
}

/// The chance that a value of `a` is below one of `b`, if both are spread evenly.
fn less_share(a: &ColumnEstimate, b: &ColumnEstimate) -> Option<f64> {
    const POINTS: u8 = 8;
    const DOUBT: f64 = 0.05;
    let (of_a, of_b) = a.range.zip(b.range)?;
    let mean = |over: Range, share: &dyn Fn(f64) -> f64| {
        let at = |point| over.low + over.width() * (f64::from(point) + 0.5) / f64::from(POINTS);
        (0..POINTS).map(|point| share(at(point))).sum::<f64>() / f64::from(POINTS)
    };
    // Beside a much wider range, a narrow one is as good as a constant.
    let doubt = |narrow: Range, wide: Range| ((narrow.width() + 1.0) / wide.width()).min(DOUBT);
    let (share, doubt) = match doubt(of_b, of_a) {
        little if little < DOUBT => {
            (mean(of_b, &|high| a.even_share(Range { high, ..Range::ALL })), little)
        }
        _ => (mean(of_a, &|low| b.even_share(Range { low, ..Range::ALL })), doubt(of_a, of_b)),
    };
    Some(share.clamp(doubt, 1.0 - doubt))
}

/// The share that passes several tests. Columns are often correlated, so each test after the most
/// selective counts for a little less.
pub(super) fn damped_product(shares: &mut [f64]) -> f64 {
    shares.sort_unstable_by(f64::total_cmp);
    let Some((first, rest)) = shares.split_first() else { return 1.0 };
    let weights = [0.9, 0.8, 0.7, 0.6].into_iter().chain(std::iter::repeat(0.5));
    rest.iter().zip(weights).fold(*first, |product, (share, weight)| product * share.powf(weight))
}

/// The share that equals an item of an array which is not known.
fn array_share(estimate: &ColumnEstimate) -> f64 {
    (Expr::ASSUMED_ARRAY_LENGTH as f64 / estimate.domain).min(0.5)
}
