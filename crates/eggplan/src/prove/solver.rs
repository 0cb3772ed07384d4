//! Shows that no row satisfies some formulas, by narrowing each term's values and splitting cases.

use super::formula::{Formula, Term, orders};
use super::value_set::{Cut, ValueSet};
use crate::ir::{ColumnSet, CompareOp, DataType, Expr, Volatility, with_stack};

/// The steps after which a proof is given up.
const EFFORT: usize = 4000;
/// The most values of a column for which an expression is simply worked out.
const VALUES_TRIED: usize = 16;
/// The longest chain of comparisons along which a bound travels, in the worst order.
const BOUND_ROUNDS: usize = 3;

/// Each term that something is known of, with the values left to it.
pub(super) type Bounds = Vec<(Term, ValueSet)>;

pub(super) struct Solver<'a> {
    given: &'a Bounds,
    not_null: &'a ColumnSet,
    /// What the current case adds. Later entries are narrower.
    trail: Bounds,
    effort: usize,
}

impl<'a> Solver<'a> {
    pub(super) fn new(given: &'a Bounds, not_null: &'a ColumnSet) -> Self {
        Self { given, not_null, trail: Vec::new(), effort: EFFORT }
    }

    /// Whether no row satisfies `formula` and one arm of each choice. Earlier choices split first.
    pub(super) fn refutes<'f>(&mut self, formula: &'f Formula, choices: &[&'f [Formula]]) -> bool {
        let depth = self.trail.len();
        let mut open = Vec::new();
        let refuted = !self.assume(formula, &mut open) || !self.is_consistent() || {
            open.extend(choices);
            with_stack(|| self.refutes_each_case(open))
        };
        self.trail.truncate(depth);
        refuted
    }

    fn refutes_each_case(&mut self, mut choices: Vec<&[Formula]>) -> bool {
        let work = choices.iter().map(|arms| arms.len()).sum::<usize>();
        // Half of what is left at most, so that a long list of arms gets one honest try.
        self.effort = self.effort.saturating_sub(1 + work.min(self.effort / 2) / 8);
        choices.retain(|arms| !arms.iter().any(|arm| self.decides(arm) == Some(true)));
        if self.effort == 0 || choices.is_empty() {
            return false;
        }
        let is_open = |arm: &&Formula| self.decides(arm) != Some(false);
        let forced = choices.iter().position(|arms| arms.iter().filter(is_open).nth(1).is_none());
        let arms = choices.remove(forced.unwrap_or(0));
        arms.iter().all(|arm| self.refutes(arm, &choices))
    }

    /// Narrows by all that `formula` says outright. False if that leaves a term no value.
    fn assume<'f>(&mut self, formula: &'f Formula, choices: &mut Vec<&'f [Formula]>) -> bool {
        match formula {
            Formula::In(term, values) => self.narrow(term, values),
            Formula::All(parts) => parts.iter().all(|part| self.assume(part, choices)),
            Formula::Any(arms) => {
                choices.push(arms);
                !arms.is_empty()
            }
        }
    }

    /// Whether `formula` holds, if the values left to its terms settle that.
    fn decides(&self, formula: &Formula) -> Option<bool> {
        let (parts, decisive) = match formula {
            Formula::In(term, values) => {
                let left = self.values(term);
                let possible = left.intersects(values);
                return (!possible || left.is_subset(values)).then_some(possible);
            }
            Formula::All(parts) => (parts, false),
            Formula::Any(arms) => (arms, true),
        };
        let mut outcome = Some(!decisive);
        for part in parts {
            match with_stack(|| self.decides(part)) {
                Some(value) if value == decisive => return Some(decisive),
                Some(_) => {}
                None => outcome = None,
            }
        }
        outcome
    }

    pub(super) fn values(&self, term: &Term) -> ValueSet {
        let known = self.trail.iter().rev().chain(self.given).find(|(other, _)| other == term);
        let mut values = known.map_or_else(ValueSet::everything, |(_, values)| values.clone());
        if let Term::Value(expr) = term {
            values.null &= !expr.as_column().is_some_and(|column| self.not_null.contains(column));
        }
        values
    }

    fn narrow(&mut self, term: &Term, values: &ValueSet) -> bool {
        let left = self.values(term).intersection(values);
        let possible = !left.is_empty();
        self.trail.push((term.clone(), left));
        possible
    }

    /// False if the terms' values are at odds with how the terms depend on each other.
    fn is_consistent(&mut self) -> bool {
        let terms = self.given.iter().chain(&self.trail).map(|(term, _)| term);
        let compound = |term: &&Term| !matches!(term, Term::Value(e) if e.as_column().is_some());
        let terms: Vec<Term> = terms.filter(compound).cloned().collect();
        self.effort = self.effort.saturating_sub(terms.len() / 4);
        let comparisons = terms.iter().filter(|term| matches!(term, Term::Order(..))).count();
        (0..comparisons.min(BOUND_ROUNDS)).all(|_| terms.iter().all(|term| self.pass_bounds(term)))
            && terms.iter().all(|term| self.is_attainable(term))
    }

    /// From `a < b` and `b <= 5`, concludes `a < 5`.
    fn pass_bounds(&mut self, comparison: &Term) -> bool {
        let Term::Order(a, b) = comparison else { return true };
        let (a_type, b_type) = (a.data_type(), b.data_type());
        let alike = a_type == b_type || (a_type.is_exact_number() && b_type.is_exact_number());
        let order = self.values(comparison);
        let holds = |op: &CompareOp| order.is_subset(&orders(*op));
        let is_known = |op: &CompareOp| alike && (*op == CompareOp::Eq || a_type.has_known_order());
        let ops = [CompareOp::Eq, CompareOp::Lt, CompareOp::Gt, CompareOp::LtEq, CompareOp::GtEq];
        let Some(op) = ops.into_iter().find(holds).filter(is_known) else { return true };
        self.bound(a, op, b) && self.bound(b, op.flipped(), a)
    }

    /// Narrows `term`, given that `term op other` holds unless one of them is NULL.
    fn bound(&mut self, term: &Expr, op: CompareOp, other: &Expr) -> bool {
        let theirs = self.values(&Term::Value(other.clone()));
        let Some((least, greatest)) = theirs.hull().filter(|_| !theirs.null) else { return true };
        if theirs.is_unbounded() {
            return true;
        }
        let limit = |op: CompareOp, cut: &Cut| {
            let upper = matches!(op, CompareOp::Lt | CompareOp::LtEq);
            let strict = matches!(op, CompareOp::Lt | CompareOp::Gt)
                || matches!((cut, upper), (Cut::Below(_), true) | (Cut::Above(_), false));
            let op = if strict { CompareOp::Lt } else { CompareOp::LtEq };
            let cuts = cut.value().and_then(|value| Cut::around(value, term.data_type()));
            cuts.map_or_else(ValueSet::not_null, |cuts| {
                ValueSet::compared(if upper { op } else { op.flipped() }, cuts)
            })
        };
        let allowed = match op {
            CompareOp::Eq if same_cuts(term.data_type(), other.data_type()) => theirs.clone(),
            CompareOp::Eq => {
                limit(CompareOp::LtEq, greatest).intersection(&limit(CompareOp::GtEq, least))
            }
            CompareOp::Lt | CompareOp::LtEq => limit(op, greatest),
            _ => limit(op, least),
        };
        self.narrow(&Term::Value(term.clone()), &allowed.with_null(true))
    }

    /// False if `term` reads one column with few values left, and none gives it one of its own.
    fn is_attainable(&self, term: &Term) -> bool {
        let Term::Value(expr) = term else { return true };
        let mut column = None;
        if expr.columns().len() == 1 && expr.volatility() == Volatility::Immutable {
            expr.contains(&mut |part| {
                part.as_column().map(|_| column = Some(part.clone())).is_some()
            });
        }
        // A decimal's bounds may be spelled with another scale than its stored values.
        let exact =
            |ty: &DataType| ty.equal_means_identical() && !matches!(ty, DataType::Decimal(_));
        let Some(column) = column.filter(|column| exact(column.data_type())) else { return true };
        let inputs = self.values(&Term::Value(column.clone()));
        let Some(inputs) = inputs.values(column.data_type(), VALUES_TRIED) else { return true };
        let wanted = self.values(term);
        // A term's values leave out the NULL that a NULL operand gives it, so that proves nothing.
        inputs.iter().any(|input| match expr.evaluate(&|_| Some(input.clone())) {
            Ok(value) => value.is_null() || wanted.may_hold(&value, expr.data_type()),
            Err(_) => true,
        })
    }
}

fn same_cuts(a: &DataType, b: &DataType) -> bool {
    a.is_integer() == b.is_integer()
}
