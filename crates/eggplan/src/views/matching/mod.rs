//! Answers one block of a query from one view, after Goldstein and Larson (SIGMOD 2001).
//!
//! ```text
//! before: Block(tables of the view, other tables)
//! after:  Block(Filter[residual](view), other tables)
//! ```
//!
//! Each step gives its result or a [`Refusal`]:
//!
//! 1. [`pairing`] finds, for each source of the view, the query's source that it stands for.
//! 2. [`rows`] proves that the view has every row that the query needs, as often as it needs it.
//! 3. [`compensation`] writes what is left of the query over the view's outputs.
//! 4. [`export`] turns that into a plan over the stored table.
//!
//! The first three work in the ids of the match: the view's ids as they are, and the query's
//! [shifted](Mapping) past them. So nothing of the view is rebuilt for an attempt.

mod compensation;
mod export;
mod groups;
mod limit;
mod mapping;
mod pairing;
mod rollup;
mod rows;
mod set_operations;
mod subplans;
mod time;
mod union;
mod vocabulary;

use std::cell::Cell;

use compensation::Compensator;
use mapping::Mapping;
use pairing::Pairing;
pub(super) use rollup::split;

use super::block::Block;
use super::refusal::{Refusal, Step};
use super::view::{Variant, View};
use crate::ir::{Columns, Rel};

/// The pairs of sources to try for one view. Self-joins and set operations have factorially many.
const EFFORT: usize = 400;

/// What a rewrite may read of the view's own tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BaseTables {
    /// Nothing.
    Never,
    /// Missing columns, by a join on a key.
    ForColumns,
    /// Those, and missing rows by a union.
    ForWhatIsMissing,
}

/// One attempt to use one view.
struct Matcher<'a> {
    view: &'a View,
    effort: Cell<usize>,
}

/// A plan for `query` that reads the view.
pub(super) fn rewrite(
    query: &Block,
    (view, variant): (&View, &Variant),
    base_tables: BaseTables,
    columns: &mut Columns,
) -> Step<Rel> {
    if let Some(rel) = limit::from_longer(query, (view, variant), columns) {
        return Ok(rel);
    }
    let matcher = Matcher::new(view);
    let mapping = Mapping::new(view.columns.len());
    matcher.pair(query, &variant.pattern, &mapping, columns, &mut |pairing, columns| match matcher
        .answer(pairing, variant, base_tables, columns)
    {
        Err(Refusal::Rows(missing)) if base_tables == BaseTables::ForWhatIsMissing => {
            union::complete(pairing, &missing, (view, variant), columns)
        }
        outcome => outcome,
    })
}

impl<'a> Matcher<'a> {
    fn new(view: &'a View) -> Self {
        Self { view, effort: Cell::new(EFFORT) }
    }

    fn answer(
        &self,
        pairing: &Pairing<'_>,
        variant: &Variant,
        base_tables: BaseTables,
        columns: &mut Columns,
    ) -> Step<Rel> {
        let premises = rows::check(pairing)?;
        let mut compensator = Compensator::new(pairing, &premises, &self.view.columns);
        loop {
            match compensator.compensate(columns) {
                Ok(block) => {
                    let rejoined = &compensator.rejoined;
                    return export::plan(block, pairing, rejoined, (self.view, variant), columns);
                }
                Err(refusal)
                    if base_tables != BaseTables::Never && compensator.rejoin_for(&refusal) => {}
                Err(refusal) => return Err(refusal),
            }
        }
    }

    fn spend(&self) -> Step<()> {
        self.effort.set(self.effort.get().checked_sub(1).ok_or(Refusal::Effort)?);
        Ok(())
    }
}
