//! Merges the tests that compare one operand with constants, and finds their contradictions.

use itertools::Itertools;
use smallvec::SmallVec;

use super::logic::{as_list, list};
use super::{comparable, is_null};
use crate::ir::{CompareOp, DataType, Expr, ExprKind};
use crate::prove::{Cut, ValueSet};

/// A conjunct that compares one operand with constants, such as `a < 5` or `a IN (1, 2)`.
struct RangeTest<'a> {
    conjunct: &'a Expr,
    operand: &'a Expr,
    constants: &'a [Expr],
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    In,
    NotIn,
    Bound(CompareOp),
    Null,
    NotNull,
}

impl<'a> RangeTest<'a> {
    fn of(conjunct: &'a Expr) -> Option<Self> {
        use CompareOp::*;
        let listed = |negated, kind| as_list(conjunct, negated).map(|it| (it.0, it.1, kind));
        let (operand, constants, kind) = match conjunct.kind() {
            ExprKind::Compare(op @ (Lt | LtEq | Gt | GtEq), a, b) => {
                a.data_type().has_known_order().then_some(())?;
                (a, std::slice::from_ref(b), Kind::Bound(*op))
            }
            ExprKind::IsNull(operand) => (operand, &[][..], Kind::Null),
            ExprKind::Not(inner) if let ExprKind::IsNull(operand) = inner.kind() => {
                (operand, &[][..], Kind::NotNull)
            }
            _ => listed(false, Kind::In).or_else(|| listed(true, Kind::NotIn))?,
        };
        let data_type = operand.data_type();
        let is_known = |constant: &Expr| {
            constant.as_literal().is_some()
                && !is_null(constant)
                && comparable(data_type, constant.data_type())
                && data_type.has_known_equality()
                && *data_type != DataType::Interval
        };
        (constants.iter().all(is_known) && !operand.is_volatile()).then_some(Self {
            conjunct,
            operand,
            constants,
            kind,
        })
    }

    /// The values of the operand of which it is true.
    fn values(&self) -> ValueSet {
        match self.kind {
            Kind::In => points(self.constants),
            Kind::NotIn => points(self.constants).other_values(),
            Kind::Bound(op) => {
                ValueSet::union(cuts(self.constants).map(|it| ValueSet::compared(op, it)))
            }
            Kind::Null => ValueSet::only_null(),
            Kind::NotNull => ValueSet::not_null(),
        }
    }
}

fn cuts(constants: &[Expr]) -> impl Iterator<Item = (Cut, Cut)> {
    constants.iter().filter_map(Expr::as_literal).map(Cut::beside)
}

fn points(constants: &[Expr]) -> ValueSet {
    ValueSet::covering(cuts(constants).collect())
}

/// The values that pass all the tests, if those have one operand and their constants one order.
fn passing<'a, 'e: 'a>(tests: impl Iterator<Item = &'a RangeTest<'e>> + Clone) -> Option<ValueSet> {
    let constants = tests.clone().flat_map(|test| test.constants).filter_map(Expr::as_literal);
    let are_ordered = constants.tuple_windows().all(|(a, b)| a.compare(b).is_some());
    (are_ordered && tests.clone().map(|test| test.operand).all_equal()).then_some(())?;
    tests.map(RangeTest::values).reduce(|a, b| a.intersection(&b))
}

/// The bounds among `tests` at which `range` starts and ends.
fn ends<'a>(tests: &[RangeTest<'a>], range: &ValueSet) -> impl Iterator<Item = &'a Expr> {
    use CompareOp::*;
    [[Gt, GtEq], [Lt, LtEq]].into_iter().filter_map(move |ops| {
        let mut bounds = tests.iter().filter(|it| ops.map(Kind::Bound).contains(&it.kind));
        Some(
            bounds
                .find(|it| it.values().shared_ends(range) > usize::from(range.is_open()))?
                .conjunct,
        )
    })
}

/// Replaces the conjuncts of a filter by fewer that are true of the same rows, where it can.
pub(super) fn tighten(conjuncts: &mut Vec<Expr>) {
    let mut tests: SmallVec<[RangeTest<'_>; 6]> =
        conjuncts.iter().filter_map(RangeTest::of).collect();
    tests.sort_by_key(|test| test.operand);
    let (mut dropped, mut added) = (hashbrown::HashSet::new(), Vec::new());
    for same in tests.chunk_by(|a, b| a.operand == b.operand).filter(|same| same.len() > 1) {
        if let Some(fewer) = merge(same).filter(|fewer| fewer.len() < same.len()) {
            dropped.extend(same.iter().map(|test| test.conjunct.clone()));
            added.extend(fewer);
        }
    }
    drop(tests);
    if !dropped.is_empty() {
        conjuncts.retain(|conjunct| !dropped.contains(conjunct));
        conjuncts.splice(..0, added);
    }
}

/// Conjuncts that say the same as these, which have one operand.
fn merge(tests: &[RangeTest<'_>]) -> Option<Vec<Expr>> {
    let all = passing(tests.iter())?;
    if all.is_empty() {
        return Some(vec![Expr::literal(false)]);
    }
    // A list holds all that passes, and so does either bound of `x >= 5 AND x <= 5`.
    if let Some(test) = tests.iter().find(|test| all.is_subset(&points(test.constants))) {
        let passes = |it: &&Expr| it.as_literal().is_some_and(|value| all.contains(value));
        return Some(vec![list(
            test.operand,
            test.constants.iter().filter(passes).cloned().collect(),
            false,
        )]);
    }
    let range = passing(tests.iter().filter(|test| matches!(test.kind, Kind::Bound(_))));
    let excluded = tests.iter().filter(|test| test.kind == Kind::NotIn).map(|test| test.conjunct);
    let kept = excluded.chain(range.iter().flat_map(|range| ends(tests, range)));
    Some(kept.cloned().collect_vec()).filter(|kept| !kept.is_empty())
}

/// `x BETWEEN 1 AND 5 OR x BETWEEN 3 AND 9` becomes `x BETWEEN 1 AND 9`, if all the branches are
/// ranges that join up into one with two ends.
pub(super) fn span(branches: &[Expr]) -> Option<Expr> {
    let bound = |it| RangeTest::of(it).filter(|test| matches!(test.kind, Kind::Bound(_)));
    branches.iter().all(|branch| branch.conjuncts().len() == 2).then_some(())?;
    let tests: Vec<_> =
        branches.iter().flat_map(Expr::conjuncts).map(bound).collect::<Option<_>>()?;
    passing(tests.iter())?;
    let range = ValueSet::union(tests.chunks(2).filter_map(|branch| passing(branch.iter())));
    (range.is_range() && !range.is_open())
        .then(|| Expr::all(ends(&tests, &range).cloned().sorted()))
}
