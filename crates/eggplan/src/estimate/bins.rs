//! The chance that a value in each bin of a sampled column passes a condition.

use std::cmp::Ordering;

use super::column_estimate::position;
use super::like::Pattern;
use crate::ir::{Bin, CompareOp, Expr, ExprKind, Value, with_stack};

/// For each bin. None where the bin hides what the condition asks about.
pub(super) type Chances = Vec<Option<f64>>;

/// The bins of the one column that some conditions read.
pub(super) struct Bins<'a> {
    pub(super) bins: &'a [(Bin, f64)],
    /// The column's most common values, of which a bin may have only the hash.
    pub(super) common: &'a [(Value, f64)],
}

impl Bins<'_> {
    pub(super) fn passing(&self, conjuncts: &[&Expr]) -> Chances {
        let mut chances = self.all(conjuncts.iter().copied());
        // The others have no NULL, so they need only two truth values.
        for (at, _) in
            self.bins.iter().enumerate().filter(|(_, it)| matches!(it.0, Bin::Value(Value::Null)))
        {
            let passes = conjuncts.iter().all(|test| holds(test, &Value::Null) == Some(1.0));
            chances[at] = Some(passes.into());
        }
        chances
    }

    fn all<'e>(&self, tests: impl Iterator<Item = &'e Expr>) -> Chances {
        let mut all = vec![Some(1.0); self.bins.len()];
        let (bounds, others): (Vec<_>, Vec<_>) = tests.partition(|test| {
            matches!(test.kind(), ExprKind::Compare(op, ..) if !matches!(op, CompareOp::Eq | CompareOp::NotEq))
        });
        // What two bounds reject of a range does not overlap.
        for test in bounds {
            combine(&mut all, self.chances(test), 0.0, |a, b| (a + b - 1.0).max(0.0));
        }
        for test in others {
            combine(&mut all, self.chances(test), 0.0, |a, b| a * b);
        }
        all
    }

    fn chances(&self, test: &Expr) -> Chances {
        let not = |chances: Chances| chances.into_iter().map(|it| it.map(|it| 1.0 - it)).collect();
        with_stack(|| match test.kind() {
            ExprKind::And(parts) => self.all(parts.iter()),
            ExprKind::Or(parts) => {
                let mut any = vec![Some(0.0); self.bins.len()];
                parts.iter().for_each(|it| {
                    combine(&mut any, self.chances(it), 1.0, |a, b| (a + b).min(1.0))
                });
                any
            }
            ExprKind::Not(inner) => not(self.chances(inner)),
            ExprKind::IsNull(a) if is_column(a) => vec![Some(0.0); self.bins.len()],
            ExprKind::InList(a, items)
                if is_column(a)
                    && let Some(items) =
                        items.iter().map(Expr::as_literal).collect::<Option<Vec<_>>>() =>
            {
                self.one_of(&items)
            }
            ExprKind::Compare(op, a, b)
                if is_column(a)
                    && let Some(value) = b.as_literal() =>
            {
                match op {
                    CompareOp::Eq | CompareOp::NotDistinct => self.one_of(&[value]),
                    CompareOp::NotEq | CompareOp::Distinct => not(self.one_of(&[value])),
                    _ => self.each(
                        |it| Some(op.accepts(it.compare(value)?).into()),
                        |low, high, distinct| {
                            let (below, equal) = split(low, high, distinct, value)?;
                            let parts = [
                                (Ordering::Less, below),
                                (Ordering::Equal, equal),
                                (Ordering::Greater, 1.0 - below - equal),
                            ];
                            Some(parts.iter().filter(|it| op.accepts(it.0)).map(|it| it.1).sum())
                        },
                    ),
                }
            }
            ExprKind::Like(options, a, b)
                if is_column(a)
                    && let Some(text) = b.as_literal().and_then(Value::as_str) =>
            {
                let pattern = Pattern::new(text, *options);
                self.each(|it| Some(pattern.matches(it).into()), |_, _, _| None)
            }
            _ => self.each(|it| holds(test, it), |_, _, _| None),
        })
    }

    fn each(
        &self,
        value: impl Fn(&Value) -> Option<f64>,
        range: impl Fn(&Value, &Value, f64) -> Option<f64>,
    ) -> Chances {
        let mut hashes = None;
        let chances = self.bins.iter().map(|(bin, _)| match bin {
            Bin::Value(own) => value(own),
            Bin::Hashed(hash) => {
                let hashes = hashes.get_or_insert_with(|| {
                    Vec::from_iter(self.common.iter().map(|it| Bin::hash(&it.0)))
                });
                value(&self.common[hashes.iter().position(|it| it == hash)?].0)
            }
            Bin::Range { low, high, distinct } => range(low, high, distinct.max(1.0)),
            Bin::Rest { .. } => None,
        });
        chances.collect()
    }

    /// A value is in its own bin, or else in a range, or else among the rest.
    fn one_of(&self, values: &[&Value]) -> Chances {
        let mut chances = vec![0.0; self.bins.len()];
        for value in values {
            let hash = Bin::hash(value);
            let is = |other: &Value, wanted: fn(Ordering) -> bool| {
                other.compare(value).is_some_and(wanted)
            };
            let fits = self.bins.iter().enumerate().filter_map(|(at, (bin, _))| match bin {
                Bin::Value(own) if is(own, Ordering::is_eq) => Some((0, at, 1.0)),
                Bin::Hashed(own) if *own == hash => Some((1, at, 1.0)),
                Bin::Range { low, high, distinct }
                    if is(low, Ordering::is_le) && is(high, Ordering::is_ge) =>
                {
                    Some((2, at, *distinct))
                }
                Bin::Rest { distinct } => Some((3, at, *distinct)),
                _ => None,
            });
            if let Some((_, at, distinct)) = fits.min_by_key(|it| it.0) {
                chances[at] += 1.0 / distinct.max(1.0);
            }
        }
        chances.into_iter().map(|chance: f64| Some(chance.min(1.0))).collect()
    }
}

/// Where one side is unknown, only a `decisive` other gives an answer.
fn combine(all: &mut Chances, next: Chances, decisive: f64, both: impl Fn(f64, f64) -> f64) {
    for (own, next) in all.iter_mut().zip(next) {
        *own = match (*own, next) {
            (Some(a), Some(b)) => Some(both(a, b)),
            (a, b) => a.or(b).filter(|known| *known == decisive),
        };
    }
}

/// Whether it is a column, perhaps under a cast that changes no order.
fn is_column(expr: &Expr) -> bool {
    match expr.kind() {
        ExprKind::Cast(inner) => {
            let (from, to) = (inner.data_type(), expr.data_type());
            let is_alike = (from.is_number() && to.is_number() && !to.is_integer())
                || from.widens_to(to)
                || (from.is_text() && to.is_text());
            is_alike && inner.as_column().is_some()
        }
        _ => expr.as_column().is_some(),
    }
}

fn holds(test: &Expr, value: &Value) -> Option<f64> {
    Some((test.evaluate(&|_| Some(value.clone())).ok()? == Value::Boolean(true)).into())
}

/// The shares of a range's rows that are below a value, and equal to it.
fn split(low: &Value, high: &Value, distinct: f64, value: &Value) -> Option<(f64, f64)> {
    if value.compare(low)?.is_lt() {
        return Some((0.0, 0.0));
    }
    if value.compare(high)?.is_gt() {
        return Some((1.0, 0.0));
    }
    let (low, high, at) = (position(low)?, position(high)?, position(value)?);
    let part = if high > low { (at - low) / (high - low) } else { 0.5 };
    Some((part * (1.0 - 1.0 / distinct), 1.0 / distinct))
}
