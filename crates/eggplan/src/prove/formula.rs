//! Turns three-valued conditions into two-valued statements about the values of terms.

use itertools::Itertools;

use super::classes::without_exact_casts;
use super::value_set::{Cut, ValueSet};
use crate::ir::{
    CompareOp, DataType, Expr, ExprKind, LetterCase, LikeOptions, NullBehavior, Value, with_stack,
};

/// Something with one value in each row, which the prover does not look into.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Term {
    Value(Expr),
    /// How the first compares with the second: below zero, zero, or above.
    Order(Expr, Expr),
}

/// A statement that is true or false of each row.
#[derive(Clone, Debug)]
pub(super) enum Formula {
    In(Term, ValueSet),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

const TRUE: Formula = Formula::All(Vec::new());
const FALSE: Formula = Formula::Any(Vec::new());

/// The outcomes of a condition that a formula asks for: one truth value, and perhaps NULL.
#[derive(Clone, Copy)]
pub(super) struct Outcome {
    value: bool,
    or_null: bool,
}

impl Outcome {
    pub(super) const TRUE: Self = Self { value: true, or_null: false };
    pub(super) const NOT_TRUE: Self = Self { value: false, or_null: true };
    pub(super) const NOT_FALSE: Self = Self { value: true, or_null: true };

    /// The values that give this outcome, of a strict test that is true of `passing`.
    fn values(self, passing: ValueSet) -> ValueSet {
        if self.value { passing } else { passing.other_values() }.with_null(self.or_null)
    }
}

/// The values of a [`Term::Order`] for which `op` holds.
pub(super) fn orders(op: CompareOp) -> ValueSet {
    ValueSet::compared(op, Cut::beside(&0.into()))
}

impl Formula {
    /// A formula that holds wherever `condition` has the outcome. It may hold elsewhere too.
    pub(super) fn of(condition: &Expr, outcome: Outcome) -> Self {
        let part = |part: &Expr, outcome| with_stack(|| Self::of(part, outcome));
        match condition.kind() {
            ExprKind::Not(operand) => part(operand, Outcome { value: !outcome.value, ..outcome }),
            ExprKind::IsTrue(operand) => {
                part(operand, if outcome.value { Outcome::TRUE } else { Outcome::NOT_TRUE })
            }
            ExprKind::And(items) => {
                Self::connect(outcome.value, items.iter().map(|item| part(item, outcome)))
            }
            ExprKind::Or(items) => {
                Self::connect(!outcome.value, items.iter().map(|item| part(item, outcome)))
            }
            _ if condition.is_volatile() => TRUE,
            ExprKind::Literal(Value::Null) => Self::constant(outcome.or_null),
            ExprKind::Literal(Value::Boolean(value)) => Self::constant(*value == outcome.value),
            ExprKind::IsNull(operand) => Self::nullness(operand, outcome.value),
            ExprKind::Compare(op, a, b) => Self::comparison(*op, a, b, outcome),
            ExprKind::InList(value, items) => Self::membership(value, items, outcome),
            ExprKind::Like(options, value, pattern)
                if let Some(texts) = texts_like(*options, value, pattern) =>
            {
                Self::within(value, outcome.values(texts))
            }
            _ if *condition.data_type() != DataType::Boolean => TRUE,
            _ => {
                let only_true = ValueSet::between(Cut::Below(true.into()), Cut::Greatest);
                Self::within(condition, outcome.values(only_true))
            }
        }
    }

    fn constant(value: bool) -> Self {
        if value { TRUE } else { FALSE }
    }

    fn connect(all: bool, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match (part, all) {
                (Self::All(inner), true) | (Self::Any(inner), false) => flat.extend(inner),
                (Self::All(inner) | Self::Any(inner), _) if inner.is_empty() => {
                    return Self::constant(!all);
                }
                (other, _) => flat.push(other),
            }
        }
        // Tests of one term become one set, which spares the solver a case for each.
        if let [Self::In(term, _), rest @ ..] = &flat[..]
            && rest.iter().all(|part| matches!(part, Self::In(other, _) if other == term))
        {
            let term = term.clone();
            let sets = flat.into_iter().filter_map(|part| match part {
                Self::In(_, set) => Some(set),
                _ => None,
            });
            let set = match all {
                true => sets.tree_reduce(|a, b| a.intersection(&b)).unwrap_or_default(),
                false => ValueSet::union(sets),
            };
            return Self::In(term, set);
        }
        if all { Self::All(flat) } else { Self::Any(flat) }
    }

    fn comparison(op: CompareOp, a: &Expr, b: &Expr, outcome: Outcome) -> Self {
        let (a, b) = (without_exact_casts(a), without_exact_casts(b));
        if !op.is_strict() {
            let same = (op == CompareOp::NotDistinct) == outcome.value;
            let both = |null| [a, b].map(|side| Self::nullness(side, null));
            let equality = if same { Outcome::TRUE } else { Outcome::NOT_TRUE };
            let equality = Self::comparison(CompareOp::Eq, a, b, equality);
            return Self::connect(!same, [equality, Self::connect(same, both(same))]);
        }
        let is_known = |side: &Expr| match op {
            CompareOp::Eq | CompareOp::NotEq => side.data_type().has_known_equality(),
            _ => side.data_type().has_known_order(),
        };
        match (a.as_literal(), b.as_literal()) {
            (Some(Value::Null), _) | (_, Some(Value::Null)) => Self::constant(outcome.or_null),
            (_, Some(constant))
                if is_known(a)
                    && is_known(b)
                    && let Some(cuts) = Cut::around(constant, a.data_type()) =>
            {
                Self::within(a, outcome.values(ValueSet::compared(op, cuts)))
            }
            // The engine's own types may have operators that are no order at all.
            _ if [a, b].iter().any(|side| side.data_type().is_other()) => {
                let test = a.clone().compare(op, b.clone());
                let only_true = ValueSet::between(Cut::Below(true.into()), Cut::Greatest);
                Self::within(&test, outcome.values(only_true))
            }
            _ => {
                let (op, a, b) = if a <= b { (op, a, b) } else { (op.flipped(), b, a) };
                let wanted = outcome.values(orders(op)).with_null(false);
                let order = match a == b {
                    true => Self::constant(wanted.intersects(&orders(CompareOp::Eq))),
                    false => Self::In(Term::Order(a.clone(), b.clone()), wanted),
                };
                Self::strictly(order, [a, b], outcome.or_null)
            }
        }
    }

    fn membership(value: &Expr, items: &[Expr], outcome: Outcome) -> Self {
        let term = without_exact_casts(value);
        let cuts = items.iter().map(|item| Cut::around(item.as_literal()?, term.data_type()));
        match cuts.collect() {
            Some(points) => Self::within(term, outcome.values(ValueSet::covering(points))),
            None => Self::connect(
                !outcome.value,
                items.iter().map(|item| Self::comparison(CompareOp::Eq, value, item, outcome)),
            ),
        }
    }

    fn nullness(expr: &Expr, null: bool) -> Self {
        Self::within(expr, if null { ValueSet::only_null() } else { ValueSet::not_null() })
    }

    /// That `expr` has one of the values, and what that says of NULLs among its operands.
    fn within(expr: &Expr, values: ValueSet) -> Self {
        if let Some(constant) = expr.as_literal() {
            return Self::constant(values.may_hold(constant, expr.data_type()));
        }
        let null = values.null;
        let term = |values| Self::In(Term::Value(expr.clone()), values);
        let nullness = |null| expr.children().map(move |part| Self::nullness(part, null));
        with_stack(|| match null_behavior(expr) {
            NullBehavior::Propagates => {
                let present = values.with_null(false);
                let own = if present.is_empty() { FALSE } else { term(present) };
                Self::strictly(own, expr.children(), null)
            }
            NullBehavior::Strict if !null => Self::strictly(term(values), expr.children(), false),
            NullBehavior::NullIfAllNull if !null => {
                Self::connect(true, [term(values), Self::connect(false, nullness(false))])
            }
            NullBehavior::NullIfAllNull => {
                let present = term(values.with_null(false));
                Self::connect(false, [present, Self::connect(true, nullness(true))])
            }
            NullBehavior::NeverNull => term(values.with_null(false)),
            _ => term(values),
        })
    }

    /// That `present` holds and no operand is NULL or, with `or_null`, else that one is.
    fn strictly<'a>(
        present: Self,
        operands: impl IntoIterator<Item = &'a Expr>,
        or_null: bool,
    ) -> Self {
        let nullness = operands.into_iter().map(|operand| Self::nullness(operand, or_null));
        Self::connect(!or_null, nullness.chain([present]))
    }
}

impl ValueSet {
    /// False only if it is known not to hold `value`.
    pub(super) fn may_hold(&self, value: &Value, data_type: &DataType) -> bool {
        match Cut::around(value, data_type) {
            _ if value.is_null() => self.null,
            Some((below, above)) => self.intersects(&Self::between(below, above)),
            None => self.hull().is_some(),
        }
    }
}

fn null_behavior(expr: &Expr) -> NullBehavior {
    match expr.kind() {
        ExprKind::Arithmetic(..) if expr.can_fail() => NullBehavior::Strict, // SQLite's 1 / 0.
        _ => expr.null_behavior(),
    }
}

/// The texts that match a pattern of the form `'abc%'`.
fn texts_like(options: LikeOptions, value: &Expr, pattern: &Expr) -> Option<ValueSet> {
    let prefix = pattern.as_literal()?.as_str()?.strip_suffix('%')?;
    let special = |c| c == '%' || c == '_' || Some(c) == options.escape;
    let is_exact =
        |text: &Expr| text.data_type().is_text() && text.data_type().has_known_equality();
    let plain = options.case == LetterCase::Exact && options.escape != Some('%');
    if !plain || !is_exact(value) || !is_exact(pattern) || prefix.contains(special) {
        return None;
    }
    let mut after = prefix.to_owned();
    let last = char::from_u32(u32::from(after.pop()?) + 1)?;
    after.push(last);
    Some(ValueSet::between(Cut::Below(prefix.into()), Cut::Below(after.into())))
}
