//! Matches the parts of a view that do not flatten: derived tables, set operations, windows, limits.
//!
//! Such a part stands for the query's if the two are equal but for a filter and a projection. The
//! normalizer has pushed the query's filters down into it, so they are collected on the way up.

use super::compensation::Compensator;
use super::set_operations::Branches;
use super::{Mapping, Matcher, rows};
use crate::ir::{
    ColumnId, ColumnSet, Columns, Expr, Join, JoinKind, Op, Rel, SortKey, Window, with_stack,
};
use crate::prove::Premises;
use crate::views::block::{Block, Definitions, Source, definition};
use crate::views::pattern::Pattern;
use crate::views::refusal::{Refusal, Step};

/// How a subplan of the query is had from one of the view, over the columns that the latter gives.
#[derive(Clone, Default)]
pub(super) struct Cover {
    pub(super) filter: Vec<Expr>,
    /// Those of the query's columns that can be had.
    pub(super) columns: Definitions,
}

impl Cover {
    pub(super) fn of_table(theirs: &Source, own: &Source) -> Self {
        let mut columns = Vec::new();
        if let (Some(theirs), Some(own)) = (theirs.table(), own.table()) {
            let counterpart = |column| Some((column, own.expr(theirs.position(column)?)?));
            columns.extend(theirs.columns.iter().filter_map(counterpart));
        }
        Self { filter: Vec::new(), columns }
    }

    /// Forgets the columns that would not be NULL where an outer join pads `own`.
    pub(super) fn allow_for_padding(&mut self, own: &Rel) {
        self.columns.retain(|(_, expr)| expr.is_null_on(own.columns()));
    }

    pub(super) fn column(&self, theirs: ColumnId) -> Option<ColumnId> {
        definition(theirs, &self.columns)?.as_column()
    }

    fn sort_keys(&self, order: &[SortKey]) -> Option<Vec<SortKey>> {
        order.iter().map(|key| Some(SortKey { column: self.column(key.column)?, ..*key })).collect()
    }

    /// `outer`, and this cover's columns.
    fn within(&self, outer: &Mapping) -> Mapping {
        let mut mapping = outer.clone();
        mapping.columns.extend_from_slice(&self.columns);
        mapping
    }
}

impl Matcher<'_> {
    pub(super) fn cover_block(
        &self,
        theirs: &Rel,
        own: &Pattern,
        outer: &Mapping,
        columns: &mut Columns,
    ) -> Step<Cover> {
        let differs = || Refusal::Subquery;
        let query = Block::of(theirs, columns).ok_or_else(differs)?;
        with_stack(|| {
            self.pair(&query, own, outer, columns, &mut |pairing, columns| {
                if pairing.further_sources().next().is_some() {
                    return Err(differs());
                }
                let wanted = rows::check(pairing)?;
                let compensator = Compensator::new(pairing, &wanted, &self.view.columns).nested();
                match compensator.compensate(columns)?.block {
                    Block { grouping: Some(_), .. } => Err(differs()),
                    block => Ok(Cover { filter: block.conjuncts, columns: block.outputs }),
                }
            })
        })
    }

    pub(super) fn cover_operator(
        &self,
        theirs: &Rel,
        own: &Rel,
        own_inputs: &[Pattern],
        outer: &Mapping,
        columns: &mut Columns,
    ) -> Step<Cover> {
        let differs = || Refusal::Operator(own.clone());
        let inputs = theirs.inputs();
        let mut input = |theirs: usize, own: usize, outer: &Mapping| {
            let (theirs, own) = inputs.get(theirs).zip(own_inputs.get(own)).ok_or_else(differs)?;
            self.spend()?;
            self.cover_block(theirs, own, outer, columns)
        };
        let unfiltered =
            |cover: Cover| cover.filter.is_empty().then_some(cover).ok_or_else(differs);
        let cover = match (theirs.op(), own.op()) {
            (Op::Limit(a), Op::Limit(b)) => {
                let cover = unfiltered(input(0, 0, outer)?)?;
                let same = (&a.count, &a.offset) == (&b.count, &b.offset);
                (same && cover.sort_keys(&a.order).as_ref() == Some(&b.order)).then_some(cover)
            }
            (Op::Window(a), Op::Window(b)) => self.cover_window(a, b, input(0, 0, outer)?, outer),
            (Op::SetOp(a), Op::SetOp(b)) if (a.kind, a.all) == (b.kind, b.all) => {
                let mut branches = Branches::new(a, b, own_inputs);
                branches.pair(&mut |theirs, own| input(theirs, own, outer), &self.view.columns)?
            }
            (Op::Join(a), Op::Join(b)) if a.kind == JoinKind::Full && b.kind == JoinKind::Full => {
                let mut sides = |sides: [usize; 2]| {
                    let mut both = Cover::default();
                    for (theirs, side) in sides.into_iter().enumerate() {
                        let mut cover = unfiltered(input(theirs, side, outer)?)?;
                        cover.allow_for_padding(own.inputs().get(side).ok_or_else(differs)?);
                        both.columns.extend(cover.columns);
                    }
                    same_condition(a, b, &both.within(outer)).then_some(both).ok_or_else(differs)
                };
                Some(sides([0, 1]).or_else(|_| sides([1, 0]))?)
            }
            (Op::With(a), Op::With(b)) => {
                let mut inside = unfiltered(input(0, 0, outer)?)?.within(outer);
                inside.ctes.push((a.cte, b.cte));
                Some(input(1, 1, &inside)?)
            }
            (Op::CteScan(a), Op::CteScan(b)) if outer.ctes.contains(&(a.cte, b.cte)) => {
                let counterpart = |(id, read): &(ColumnId, ColumnId)| {
                    let (own, _) = b.columns.iter().find(|it| Some(it.1) == outer.column(*read))?;
                    Some((*id, self.view.columns.expr(*own)))
                };
                Some(Cover {
                    filter: Vec::new(),
                    columns: a.columns.iter().filter_map(counterpart).collect(),
                })
            }
            (Op::Recursive(a), Op::Recursive(b)) if a.union.all == b.union.all => {
                let cover =
                    self.by_position(&a.union.columns, &b.union.columns).ok_or_else(differs)?;
                let mut inside = cover.within(outer);
                inside.ctes.push((a.cte, b.cte));
                for (at, (theirs, own)) in a.union.inputs.iter().zip(&b.union.inputs).enumerate() {
                    let branch = unfiltered(input(at, at, &inside)?)?;
                    let read = theirs.iter().map(|column| branch.column(*column));
                    read.eq(own.iter().copied().map(Some)).then_some(()).ok_or_else(differs)?;
                }
                Some(cover)
            }
            (Op::Values(a), Op::Values(b))
                if theirs.outer_columns().is_empty() && a.rows == b.rows =>
            {
                self.by_position(&a.columns, &b.columns)
            }
            (Op::Extension(a), Op::Extension(b)) if inputs.len() == own_inputs.len() => {
                let mut all = self.by_position(&a.produced, &b.produced).ok_or_else(differs)?;
                for at in 0..inputs.len() {
                    all.columns.extend(unfiltered(input(at, at, outer)?)?.columns);
                }
                let rename = |id| all.column(id).unwrap_or_else(|| outer.shift(id));
                let same = theirs.op().rename(rename) == *own.op();
                all.columns.retain(|(_, expr)| expr.columns().is_subset(own.columns()));
                same.then_some(all)
            }
            _ => None,
        };
        cover.ok_or_else(differs)
    }

    fn by_position(&self, theirs: &[ColumnId], own: &[ColumnId]) -> Option<Cover> {
        let columns =
            theirs.iter().zip(own).map(|(a, b)| (*a, self.view.columns.expr(*b))).collect();
        (theirs.len() == own.len()).then_some(Cover { filter: Vec::new(), columns })
    }

    /// Only a filter that keeps or drops whole partitions can move above a window.
    fn cover_window(
        &self,
        a: &Window,
        b: &Window,
        mut input: Cover,
        outer: &Mapping,
    ) -> Option<Cover> {
        let partition: ColumnSet =
            a.partition.iter().map(|it| input.column(it)).collect::<Option<_>>()?;
        let exact = |id: &ColumnId| self.view.columns.get(*id).data_type.equal_means_identical();
        let whole: ColumnSet = partition.iter().filter(exact).collect();
        let fixed = Premises::new(&input.filter);
        let is_fixed = |id| exact(&id) && fixed.constant(&self.view.columns.expr(id)).is_some();
        // The query need not partition by a column that its filter pins.
        let pinned: ColumnSet =
            (&b.partition - &partition).iter().filter(|id| is_fixed(*id)).collect();
        let movable = |conjunct: &Expr| conjunct.columns().is_subset(&(&whole | &pinned));
        let same = &partition | &pinned == b.partition && input.sort_keys(&a.order)? == b.order;
        (same && input.filter.iter().all(movable)).then_some(())?;
        let mapping = input.within(outer);
        for (id, call) in &a.calls {
            let call = call.map_exprs(|expr| mapping.translate(expr));
            let (own, _) = b.calls.iter().find(|(_, own)| *own == call)?;
            input.columns.push((*id, self.view.columns.expr(*own)));
        }
        Some(input)
    }
}

fn same_condition(theirs: &Join, own: &Join, mapping: &Mapping) -> bool {
    let theirs: Vec<_> = theirs.on.iter().map(|conjunct| mapping.translate(conjunct)).collect();
    let implies = |a: &[Expr], b: &[Expr]| Premises::new(a).implies(&Expr::all(b.iter().cloned()));
    implies(&theirs, &own.on) && implies(&own.on, &theirs)
}
