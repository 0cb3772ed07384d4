//! Matches a set operation branch by branch, in any order but for `EXCEPT`.

use itertools::Itertools;

use super::subplans::Cover;
use crate::ir::{ColumnId, Columns, Expr, SetKind, SetOp, with_stack};
use crate::prove::Premises;
use crate::views::block::{Definitions, definition, inline};
use crate::views::pattern::Pattern;
use crate::views::refusal::{Refusal, Step};

/// A search for the view's branch that stands for each branch of the query's set operation.
pub(super) struct Branches<'a> {
    theirs: &'a SetOp,
    own: &'a SetOp,
    own_inputs: &'a [Pattern],
    chosen: Vec<(usize, Cover)>,
}

impl<'a> Branches<'a> {
    pub(super) fn new(theirs: &'a SetOp, own: &'a SetOp, own_inputs: &'a [Pattern]) -> Self {
        Self { theirs, own, own_inputs, chosen: Vec::new() }
    }

    /// The whole operation's cover, given a way to cover one branch of the query by one of the view.
    pub(super) fn pair(
        &mut self,
        cover: &mut dyn FnMut(usize, usize) -> Step<Cover>,
        columns: &Columns,
    ) -> Step<Option<Cover>> {
        let (next, count) = (self.chosen.len(), self.own.inputs.len());
        if next == count || count != self.theirs.inputs.len() {
            return Ok((next == count).then(|| self.combine(columns)).flatten());
        }
        // Its own place first, which spares a search when the branches are in the same order.
        let places = (next..count).chain(0..next);
        for own in places.take(if self.own.kind == SetKind::Except { 1 } else { count }) {
            if self.chosen.iter().any(|(taken, _)| *taken == own) {
                continue;
            }
            match cover(next, own) {
                Ok(found) => self.chosen.push((own, found)),
                Err(Refusal::Effort) => return Err(Refusal::Effort),
                Err(_) => continue,
            }
            if let Some(whole) = with_stack(|| self.pair(cover, columns))? {
                return Ok(Some(whole));
            }
            self.chosen.pop();
        }
        Ok(None)
    }

    fn combine(&self, columns: &Columns) -> Option<Cover> {
        let (theirs, own) = (self.theirs, self.own);
        let mut whole = Cover::default();
        for (position, id) in theirs.columns.iter().enumerate() {
            let agrees = |at: usize| {
                self.chosen.iter().zip(&theirs.inputs).all(|((branch, cover), read)| {
                    let theirs = read.get(position).and_then(|column| cover.column(*column));
                    theirs.is_some() && theirs.as_ref() == own.inputs[*branch].get(at)
                })
            };
            let same = (0..own.columns.len()).find(|at| agrees(*at));
            let value = same.map(|at| columns.expr(own.columns[at]));
            whole.columns.push((*id, value.or_else(|| self.common_value(position, columns))?));
        }
        // Every column decides which rows are duplicates, so only UNION ALL can lose some.
        let is_read =
            |id: &ColumnId| whole.columns.iter().any(|(_, it)| it.as_column() == Some(*id));
        (own.is_union_all() || own.columns.iter().all(is_read)).then_some(())?;
        whole.filter = self.common_filter(columns)?;
        Some(whole)
    }

    /// An expression above a `UNION ALL` for the query's column at `position`, if every branch
    /// computes that in the same way.
    fn common_value(&self, position: usize, columns: &Columns) -> Option<Expr> {
        let values = self.chosen.iter().zip(&self.theirs.inputs).map(|((branch, cover), read)| {
            self.lift(definition(*read.get(position)?, &cover.columns)?, *branch, columns)
        });
        self.own.is_union_all().then(|| values.dedup().exactly_one().ok())??
    }

    /// An expression over one of the view's branches, as one over the set operation.
    fn lift(&self, expr: &Expr, branch: usize, columns: &Columns) -> Option<Expr> {
        let read = &self.own.inputs[branch];
        let is_read = expr.columns().iter().all(|column| read.contains(&column));
        is_read.then(|| inline(expr, &renaming(read, &self.own.columns, columns)))
    }

    /// One filter above the set operation that does what the branches' filters do below it.
    fn common_filter(&self, columns: &Columns) -> Option<Vec<Expr>> {
        let own = self.own;
        let exact = |id| columns.get(id).data_type.equal_means_identical();
        let mut filter = Vec::new();
        for (branch, cover) in &self.chosen {
            for conjunct in &cover.filter {
                (own.is_union_all() || conjunct.columns().iter().all(exact)).then_some(())?;
                let lifted = self.lift(conjunct, *branch, columns)?;
                filter.extend((!filter.contains(&lifted)).then_some(lifted));
            }
        }
        // It must drop no more than its own filter from a branch whose rows reach the result.
        let giving = match own.kind {
            SetKind::Union => self.chosen.len(),
            SetKind::Except => 1,
            SetKind::Intersect => 0,
        };
        let keeps_all = |(branch, cover): &(usize, Cover)| {
            let pattern = &self.own_inputs[*branch];
            let lowered = renaming(&own.columns, &own.inputs[*branch], columns);
            let (mut known, terms) = match pattern.block.grouping {
                None => (pattern.premises.clone(), &pattern.terms[..]),
                Some(_) => (Premises::default(), &[][..]),
            };
            cover.filter.iter().for_each(|conjunct| known.assume(&inline(conjunct, terms)));
            filter.iter().all(|conjunct| known.implies(&inline(&inline(conjunct, &lowered), terms)))
        };
        self.chosen.iter().take(giving).all(keeps_all).then_some(filter)
    }
}

fn renaming(from: &[ColumnId], to: &[ColumnId], columns: &Columns) -> Definitions {
    from.iter().zip(to).map(|(from, to)| (*from, columns.expr(*to))).collect()
}
