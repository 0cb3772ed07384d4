//! Takes a tree of joins apart, into leaves and conditions that can be put together in any order.
//!
//! A left, semi, anti, mark or single join turns each left row into some rows, without regard to
//! the other left rows. So it commutes with inner joins, filters and other such joins, as long as
//! each finds the columns that it reads. Its right input is a leaf that is *attached* by that join.
//!
//! A full join does not commute with these, and a volatile condition must stay where it is. Either
//! ends the region, and its inputs are regions of their own.

use std::ops::Range;

use crate::ir::{Expr, Join, JoinKind, Op, Rel, with_stack};

/// The most leaves in one region. The joins past them form further regions.
pub(super) const MAX_LEAVES: usize = 256;

#[derive(Default)]
pub(super) struct Region {
    /// In written order, so the leaves below any operator are consecutive.
    pub(super) leaves: Vec<Leaf>,
    /// The conjuncts of inner joins and filters, each after all those below it.
    pub(super) conjuncts: Vec<Conjunct>,
    /// The operators that were taken apart.
    pub(super) operators: Vec<(Rel, Range<usize>)>,
    joins: usize,
}

pub(super) struct Leaf {
    pub(super) rel: Rel,
    /// None for an input of inner joins.
    pub(super) attachment: Option<Attachment>,
}

pub(super) struct Attachment {
    pub(super) join: Join,
    /// The join as written.
    pub(super) written: Rel,
    /// The leaves of its left input.
    pub(super) left: Range<usize>,
}

pub(super) struct Conjunct {
    pub(super) expr: Expr,
    /// Its place in [`Region::operators`].
    pub(super) operator: usize,
}

impl Region {
    /// The region whose top is `root`.
    pub(super) fn under(root: &Rel) -> Self {
        let mut region = Self::default();
        region.add(root);
        region
    }

    fn add(&mut self, rel: &Rel) {
        let start = self.leaves.len();
        let conjuncts = match rel.parts() {
            _ if self.joins + 1 >= MAX_LEAVES || !is_movable(rel) => {
                self.leaves.push(Leaf { rel: rel.clone(), attachment: None });
                return;
            }
            (Op::Join(join), [left, right]) => {
                self.joins += 1;
                with_stack(|| self.add(left));
                if join.kind == JoinKind::Inner {
                    with_stack(|| self.add(right));
                    &join.on[..]
                } else {
                    self.attach(join, [left, right], rel.clone(), start);
                    &[]
                }
            }
            (Op::Filter(conjuncts), [input]) => {
                with_stack(|| self.add(input));
                &conjuncts[..]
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
            && self.joins + 1 < MAX_LEAVES
            && is_plain_left(join)
            && is_plain_left(inner)
            && !join.on.iter().any(|conjunct| conjunct.columns().intersects(c.columns()))
            && inner.on.iter().any(|conjunct| conjunct.rejects_nulls(b.columns()))
        {
            self.joins += 1;
            let first = left.clone().join(JoinKind::Left, b.clone(), join.on.clone());
            let second = first.clone().join(JoinKind::Left, c.clone(), inner.on.clone());
            with_stack(|| {
                self.attach(join, [left, b], first.clone(), start);
                self.attach(inner, [&first, c], second, start);
            });
            return;
        }
        let attachment = Attachment { join: join.clone(), written, left: start..self.leaves.len() };
        self.leaves.push(Leaf { rel: right.clone(), attachment: Some(attachment) });
    }
}

/// Whether it is a left join whose conditions may be evaluated anywhere.
pub(super) fn is_plain_left(join: &Join) -> bool {
    join.kind == JoinKind::Left && !join.on.iter().any(|on| on.can_fail() || on.is_volatile())
}

pub(super) fn is_movable(rel: &Rel) -> bool {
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

/// Whether the region that holds `parent` takes its input `rel` apart too.
pub(crate) fn is_inside_region(rel: &Rel, parent: &Rel) -> bool {
    let is_attached = matches!(
        parent.parts(),
        (Op::Join(join), [_, right]) if join.kind != JoinKind::Inner && right == rel
    );
    !is_attached && is_movable(rel) && is_movable(parent)
}
