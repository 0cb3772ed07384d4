//! Paging by key: where in a B-tree the rows after a given one start.
//!
//! ```text
//! sent > $1 OR (sent = $1 AND id > $2)      starts at ($1, $2)
//! sent >= $1 AND (sent > $1 OR id > $2)     too
//! ```
//!
//! The first is how `(sent, id) > ($1, $2)` is bound. Each branch implies `sent >= $1`. Among the
//! rows with `sent = $1`, the branches that are left imply `id >= $2`, and so on for further keys.
//! The condition is still tested, which takes care of the row at the very start, and of NULLs.

use std::cmp::Ordering;

use super::restriction::{Bound, Restriction};
use super::{IndexSearch, IndexUse};
use crate::ir::{CompareOp, Expr, ExprKind, KeyBound, KeyMatch, with_stack};

/// The bound on one `side` of the key at `position`, if an `OR` gives one or adds to the `written`.
pub(super) fn bound(
    index: &IndexUse<'_>,
    position: usize,
    side: Ordering,
    written: Option<Bound<'_>>,
    search: &mut IndexSearch,
) -> Option<KeyBound> {
    let written = written.filter(|it| it.inclusive).map(|it| it.value);
    let mut choices = index.conjuncts.iter().filter(|it| matches!(it.kind(), ExprKind::Or(_)));
    let (choice, first, further) = choices.find_map(|choice| {
        let mut start = Start { index, side, tied: fixed_keys(search) };
        let implied = start.implied(choice, position);
        let first = implied.or(written)?;
        let further = start.further(choice, position, first);
        (implied.is_some() || !further.is_empty()).then_some((choice, first, further))
    })?;
    let compare = |at: usize, op: CompareOp, value: &Expr| {
        let op = if side.is_gt() { op } else { op.flipped() };
        index.key(at, &index.index.keys[at]).compare(op, value.clone())
    };
    let tied = compare(position, CompareOp::Eq, first);
    if written != Some(first) {
        let from_first = compare(position, CompareOp::GtEq, first);
        // An engine seeks by a comparison of rows itself, and would count a second bound twice.
        search.implied.extend((!compares_rows(choice, side)).then(|| from_first.clone()));
        search.seek.conditions.push(further.first().map_or(from_first, |second| {
            let later = Expr::all([tied.clone(), compare(position + 1, CompareOp::GtEq, second)]);
            Expr::any([compare(position, CompareOp::Gt, first), later])
        }));
    }
    if further.is_empty() {
        search.ties = Some(tied);
    }
    let mut bound = KeyBound::new(first.clone(), true);
    bound.further = further;
    Some(bound)
}

/// Whether it is `a > x OR (a = x AND b > y)`, nested to any depth.
fn compares_rows(condition: &Expr, side: Ordering) -> bool {
    let either = |items: &[Expr], test: &dyn Fn(&Expr, &Expr) -> bool| matches!(items, [a, b] if test(a, b) || test(b, a));
    let is_tie = |it: &Expr| matches!(it.kind(), ExprKind::Compare(CompareOp::Eq, ..));
    match condition.kind() {
        ExprKind::Compare(op, _, value) => {
            op.accepts(side) && !op.accepts(side.reverse()) && value.columns().is_empty()
        }
        ExprKind::Or(branches) => either(branches, &|beyond, tied| {
            beyond.disjuncts().len() == 1
                && compares_rows(beyond, side)
                && either(tied.conjuncts(), &|tie, rest| {
                    is_tie(tie) && with_stack(|| compares_rows(rest, side))
                })
        }),
        _ => false,
    }
}

fn fixed_keys(search: &IndexSearch) -> Vec<(usize, Expr)> {
    let fixed = search.seek.prefix.iter().enumerate().filter_map(|(position, key)| match key {
        KeyMatch::OneOf(values) if values.len() == 1 => Some((position, values[0].clone())),
        _ => None,
    });
    fixed.collect()
}

/// One end of a range, as far as it has been worked out.
struct Start<'i, 'a> {
    index: &'i IndexUse<'a>,
    side: Ordering,
    /// The position and value of each key that is taken to equal one.
    tied: Vec<(usize, Expr)>,
}

impl Start<'_, '_> {
    /// The values of the keys after `position`, where that equals `first`.
    fn further(&mut self, condition: &Expr, position: usize, first: &Expr) -> Vec<Expr> {
        let (keys, mut further) = (&self.index.index.keys, Vec::new());
        self.tied.push((position, first.clone()));
        for (at, key) in keys.iter().enumerate().skip(position + 1) {
            let sorts_alike = key.class.is_none()
                && key.direction.descending == keys[position].direction.descending;
            let Some(value) = self.implied(condition, at).filter(|_| sorts_alike) else { break };
            further.push(value.clone());
            self.tied.push((at, value.clone()));
        }
        further
    }

    /// A value that the key at `position` equals or lies beyond, wherever `condition` is true.
    fn implied<'e>(&self, condition: &'e Expr, position: usize) -> Option<&'e Expr> {
        let within = |part| with_stack(|| self.implied(part, position));
        match condition.kind() {
            ExprKind::And(parts) => parts.iter().find_map(within),
            ExprKind::Or(branches) => {
                let mut possible = branches.iter().filter(|it| !self.is_ruled_out(it)).map(within);
                let first = possible.next()??;
                possible.all(|other| other.is_some_and(|it| is_same(it, first))).then_some(first)
            }
            _ => match Restriction::of(condition, self.index.scan)? {
                (subject, _) if !self.index.is_key(position, subject) => None,
                (_, Restriction::OneOf([value])) => Some(value),
                (_, Restriction::Bound(bound)) if bound.side == self.side => Some(bound.value),
                _ => None,
            },
        }
    }

    /// Whether the branch wants a tied key to differ from its value.
    fn is_ruled_out(&self, branch: &Expr) -> bool {
        branch.conjuncts().iter().any(|part| match Restriction::of(part, self.index.scan) {
            Some((subject, Restriction::Bound(Bound { value, inclusive: false, .. }))) => self
                .tied
                .iter()
                .any(|(at, it)| self.index.is_key(*at, subject) && is_same(it, value)),
            _ => false,
        })
    }
}

fn is_same(a: &Expr, b: &Expr) -> bool {
    a == b || (a.as_literal().is_some() && a.as_literal() == b.as_literal())
}
