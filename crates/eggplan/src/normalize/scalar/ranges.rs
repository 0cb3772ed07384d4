//! Merges the conjuncts that compare one operand with constants, and finds their contradictions.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::logic::{as_list, list};
use super::{comparable, is_null};
use crate::ir::{CompareOp, DataType, Expr, ExprKind, Value};

/// What a conjunct demands of its operand.
#[derive(Clone, Copy)]
enum Demand<'a> {
    /// To be among, or else not among, these sorted constants.
    Listed(&'a [Expr], bool),
    Bound(CompareOp, &'a Value),
    Null(bool),
}

struct Term<'a> {
    conjunct: &'a Expr,
    operand: &'a Expr,
    demand: Demand<'a>,
}

/// Replaces the conjuncts of a filter by fewer that are true of the same rows, where it can.
pub(super) fn tighten(conjuncts: &mut Vec<Expr>) {
    let mut terms: SmallVec<[Term<'_>; 6]> = conjuncts.iter().filter_map(term).collect();
    terms.sort_by_key(|term| term.operand);
    let (mut dropped, mut added) = (hashbrown::HashSet::new(), Vec::new());
    for same in terms.chunk_by(|a, b| a.operand == b.operand).filter(|same| same.len() > 1) {
        if let Some(fewer) = merge(same) {
            dropped.extend(same.iter().map(|term| term.conjunct.clone()));
            added.extend(fewer);
        }
    }
    drop(terms);
    if !dropped.is_empty() {
        conjuncts.retain(|conjunct| !dropped.contains(conjunct));
        conjuncts.splice(..0, added);
    }
}

fn term(conjunct: &Expr) -> Option<Term<'_>> {
    let known = |operand: &Expr, constant: &Expr| {
        let data_type = operand.data_type();
        constant.as_literal().is_some()
            && !is_null(constant)
            && comparable(data_type, constant.data_type())
            && data_type.has_known_equality()
            && *data_type != DataType::Interval
    };
    let listed = |negated: bool| {
        let (operand, items) = as_list(conjunct, negated)?;
        let usable = items.iter().all(|item| known(operand, item));
        usable.then_some((operand, Demand::Listed(items, !negated)))
    };
    use CompareOp::*;
    let (operand, demand) = match conjunct.kind() {
        ExprKind::Compare(op @ (Lt | LtEq | Gt | GtEq), a, b)
            if known(a, b) && a.data_type().has_known_order() =>
        {
            (a, Demand::Bound(*op, b.as_literal()?))
        }
        ExprKind::IsNull(operand) => (operand, Demand::Null(true)),
        ExprKind::Not(inner) if let ExprKind::IsNull(operand) = inner.kind() => {
            (operand, Demand::Null(false))
        }
        _ => listed(false).or_else(|| listed(true))?,
    };
    (!operand.is_volatile()).then_some(Term { conjunct, operand, demand })
}

impl Demand<'_> {
    fn accepts(self, value: &Value) -> Option<bool> {
        Some(match self {
            Self::Listed(items, among) => {
                items.binary_search_by_key(&Some(value), Expr::as_literal).is_ok() == among
            }
            Self::Bound(op, bound) => op.accepts(value.compare(bound)?),
            Self::Null(null) => !null,
        })
    }
}

/// Fewer conjuncts that say the same as these, which have one operand.
fn merge(terms: &[Term<'_>]) -> Option<Vec<Expr>> {
    let operand = terms.first()?.operand;
    let never = || Some(vec![Expr::literal(false)]);
    let wants_null = |term: &Term<'_>| matches!(term.demand, Demand::Null(true));
    if terms.iter().any(wants_null) {
        return if terms.iter().all(wants_null) { None } else { never() };
    }
    let only = |candidates: &[Expr]| {
        let mut accepted = Vec::new();
        for candidate in candidates {
            let value = candidate.as_literal()?;
            if terms.iter().try_fold(true, |all, term| Some(all && term.demand.accepts(value)?))? {
                accepted.push(candidate.clone());
            }
        }
        Some(vec![list(operand, accepted, false)])
    };
    let (mut lower, mut upper, mut kept) = (None, None, SmallVec::<[&Expr; 4]>::new());
    for term in terms {
        match term.demand {
            Demand::Listed(candidates, true) => return only(candidates),
            Demand::Listed(_, false) => kept.push(term.conjunct),
            Demand::Bound(op, value) => {
                let is_lower = op.accepts(Ordering::Greater);
                let tightest = if is_lower { &mut lower } else { &mut upper };
                let is_tighter = match *tightest {
                    Some((known_op, known, _)) => Demand::Bound(known_op, known).accepts(value)?,
                    None => true,
                };
                // Of two bounds at one value, a strict one must not give way.
                let same = tightest.is_some_and(|(_, known, _)| known == value);
                if is_tighter && !(same && op.accepts(Ordering::Equal)) {
                    *tightest = Some((op, value, term.conjunct));
                }
            }
            Demand::Null(_) => {}
        }
    }
    if let (Some((_, low, conjunct)), Some((_, high, _))) = (lower, upper) {
        match (low.compare(high)?, conjunct.kind()) {
            (Ordering::Greater, _) => return never(),
            (Ordering::Equal, ExprKind::Compare(_, _, point)) => {
                return only(std::slice::from_ref(point));
            }
            _ => {}
        }
    }
    kept.extend(lower.into_iter().chain(upper).map(|(_, _, conjunct)| conjunct));
    (!kept.is_empty() && kept.len() < terms.len()).then(|| kept.into_iter().cloned().collect())
}

/// A branch of an `OR` that only bounds one operand.
struct Range<'a> {
    operand: &'a Expr,
    lower: Option<Bound<'a>>,
    upper: Option<Bound<'a>>,
}

/// A limit, whether it is within the range, and the conjunct that says so.
type Bound<'a> = (&'a Value, bool, &'a Expr);

fn range(branch: &Expr) -> Option<Range<'_>> {
    let mut range: Option<Range<'_>> = None;
    for conjunct in branch.conjuncts() {
        let Term { operand, demand: Demand::Bound(op, value), .. } = term(conjunct)? else {
            return None;
        };
        let range = range.get_or_insert(Range { operand, lower: None, upper: None });
        let end = if op.accepts(Ordering::Greater) { &mut range.lower } else { &mut range.upper };
        let repeats = end.replace((value, op.accepts(Ordering::Equal), conjunct)).is_some();
        if repeats || range.operand != operand {
            return None;
        }
    }
    range
}

/// `x BETWEEN 1 AND 5 OR x BETWEEN 3 AND 9` becomes `x BETWEEN 1 AND 9`, if all the branches are
/// ranges that join up into one with two ends.
pub(super) fn span(branches: &[Expr]) -> Option<Expr> {
    let ranges = branches.iter().map(range).collect::<Option<SmallVec<[_; 4]>>>()?;
    let operand = ranges.first()?.operand;
    let ends = ranges.iter().map(|range| {
        let (lower, upper) = (range.lower?, range.upper?);
        (range.operand == operand && lower.0.compare(upper.0)?.is_lt()).then_some((lower, upper))
    });
    let mut ends = ends.collect::<Option<SmallVec<[_; 4]>>>()?;
    let order = |a: &Value, b: &Value| a.compare(b).unwrap_or_else(|| a.cmp(b));
    ends.sort_by(|(a, _), (b, _)| order(a.0, b.0).then(b.1.cmp(&a.1)));
    let (lower, mut upper) = *ends.first()?;
    for &(from, to) in &ends[1..] {
        match from.0.compare(upper.0)? {
            Ordering::Less => {}
            Ordering::Equal if from.1 || upper.1 => {}
            _ => return None,
        }
        if to.0.compare(upper.0)?.then(to.1.cmp(&upper.1)).is_gt() {
            upper = to;
        }
    }
    let mut bounds = [lower.2.clone(), upper.2.clone()];
    bounds.sort();
    Some(Expr::all(bounds))
}
