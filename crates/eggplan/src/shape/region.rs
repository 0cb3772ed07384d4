//! Takes a tree of joins apart, into leaves and conditions that can be put together in any order.
//!
//! A left, semi, anti, mark or single join turns each left row into some rows, without regard to
//! the other left rows. So it commutes with inner joins, filters and other such joins, as long as
//! each finds the columns that it reads. Its right input is a leaf that is *attached* by that join.
//!
//! A full join does not commute with these, and a volatile condition must stay where it is. Either
//! ends the region, and its inputs are regions of their own.

use std::ops::Range;

use super::Set;
use crate::ir::{Expr, Join, JoinKind, Op, Rel, with_stack};

/// A tree of joins. Those past [`Set::CAPACITY`] leaves form further regions.
#[derive(Default)]
pub(crate) struct Region {
    /// In written order, so the leaves below any operator are consecutive.
    pub(crate) leaves: Vec<Leaf>,
    /// The conjuncts of inner joins and filters, each after all those below it.
    pub(crate) conjuncts: Vec<Conjunct>,
    /// The operators that were taken apart, each after those below it.
    pub(crate) operators: Vec<(Rel, Range<usize>)>,
    /// The left and right leaves of each join, as written.
    pub(crate) written: Vec<[Set; 2]>,
    joins: usize,
    /// Whether nested left joins are taken apart too.
    unnests: bool,
}

pub(crate) struct Leaf {
    pub(crate) rel: Rel,
    /// None for an input of inner joins.
    pub(crate) attachment: Option<Attachment>,
}

pub(crate) struct Attachment {
    pub(crate) join: Join,
    /// The join as written.
    pub(crate) written: Rel,
    /// The leaves of its left input.
    pub(crate) left: Range<usize>,
}

pub(crate) struct Conjunct {
    pub(crate) expr: Expr,
    /// Its place in [`Region::operators`].
    pub(crate) operator: usize,
}

impl Region {
    /// The region whose top is `root`. A join that cannot move is a region of two leaves.
    pub(crate) fn under(root: &Rel) -> Self {
        let mut region = Self { unnests: true, ..Self::default() };
        match root.parts() {
            (Op::Join(join), [left, right]) if !is_movable(root) => {
                let attachment =
                    Attachment { join: join.clone(), written: root.clone(), left: 0..1 };
                region.leaves.push(Leaf { rel: left.clone(), attachment: None });
                region.leaves.push(Leaf { rel: right.clone(), attachment: Some(attachment) });
                region.note_split(0, 1);
            }
            _ => region.add(root, is_movable),
        }
        region
    }

    /// The operators at the top of `root` that `opens` accepts: joins, filters and projections.
    pub(crate) fn of(root: &Rel, opens: fn(&Rel) -> bool) -> Self {
        let mut region = Self::default();
        region.add(root, opens);
        region
    }

    /// Notes a join of the leaves from `start` with those from `middle`.
    fn note_split(&mut self, start: usize, middle: usize) {
        self.written.push([(start..middle).collect(), (middle..self.leaves.len()).collect()]);
    }

    fn add(&mut self, rel: &Rel, opens: fn(&Rel) -> bool) {
        let start = self.leaves.len();
        let conjuncts = match rel.parts() {
            _ if self.joins + 1 >= Set::CAPACITY || !opens(rel) => {
                self.leaves.push(Leaf { rel: rel.clone(), attachment: None });
                return;
            }
            (Op::Join(join) | Op::Apply(join), [left, right]) => {
                self.joins += 1;
                with_stack(|| self.add(left, opens));
                let (middle, is_inner) = (self.leaves.len(), join.kind == JoinKind::Inner);
                match is_inner {
                    true => with_stack(|| self.add(right, opens)),
                    false => self.attach(join, [left, right], rel.clone(), start),
                }
                self.note_split(start, middle);
                if is_inner { &join.on[..] } else { &[] }
            }
            (op, [input]) => {
                with_stack(|| self.add(input, opens));
                if let Op::Filter(conjuncts) = op { &conjuncts[..] } else { &[] }
            }
            _ => &[],
        };
        let operator = self.operators.len();
        self.operators.push((rel.clone(), start..self.leaves.len()));
        self.conjuncts
            .extend(conjuncts.iter().map(|expr| Conjunct { expr: expr.clone(), operator }));
    }

    /// `a LEFT JOIN (b LEFT JOIN c)` is taken as `(a LEFT JOIN b) LEFT JOIN c` where that is the
    /// same: `c` is not read by the outer join, and finds no match for a `b` that is all NULL.
    fn attach(&mut self, join: &Join, [left, right]: [&Rel; 2], written: Rel, start: usize) {
        let nested = match right.parts() {
            (Op::Project(project), [input]) if project.computed.is_empty() => input,
            _ => right,
        };
        if let (Op::Join(inner), [b, c]) = nested.parts()
            && self.unnests
            && self.joins + 1 < Set::CAPACITY
            && is_plain_left(join)
            && is_plain_left(inner)
            && !join.on.iter().any(|conjunct| conjunct.columns().intersects(c.columns()))
            && inner.on.iter().any(|conjunct| conjunct.rejects_nulls(b.columns()))
        {
            self.joins += 1;
            let first = left.clone().join(JoinKind::Left, b.clone(), join.on.clone());
            let second = first.clone().join(JoinKind::Left, c.clone(), inner.on.clone());
            let own = self.leaves.len();
            with_stack(|| self.attach(join, [left, b], first.clone(), start));
            let middle = self.leaves.len();
            with_stack(|| self.attach(inner, [&first, c], second, start));
            self.note_split(own, middle);
            return;
        }
        let attachment = Attachment { join: join.clone(), written, left: start..self.leaves.len() };
        self.leaves.push(Leaf { rel: right.clone(), attachment: Some(attachment) });
    }
}

/// Whether it is a left join whose conditions may be evaluated anywhere.
pub(crate) fn is_plain_left(join: &Join) -> bool {
    join.kind == JoinKind::Left && !join.on.iter().any(|on| on.can_fail() || on.is_volatile())
}

pub(crate) fn is_movable(rel: &Rel) -> bool {
    use JoinKind::*;
    match rel.parts() {
        (Op::Join(join), [_, _]) => {
            matches!(join.kind, Inner | Left | Semi | Anti | Single | Mark { .. })
                && !join.exprs().any(Expr::is_volatile)
        }
        (Op::Filter(conjuncts), [input]) => {
            matches!(input.op(), Op::Join(_))
                && is_movable(input)
                && !conjuncts.iter().any(Expr::is_volatile)
        }
        _ => false,
    }
}
