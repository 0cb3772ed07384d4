//! Step 1: pairs each source of the view with one of the query, or leaves it over.
//!
//! A self-join pairs in several ways, so the later steps run for each until one succeeds.

use super::subplans::Cover;
use super::{Mapping, Matcher};
use crate::ir::{Column, ColumnSet, Columns, Expr, Join, JoinKind, Op, Table, with_stack};
use crate::views::block::{Block, Source};
use crate::views::pattern::{Pattern, Shape};
use crate::views::refusal::{Refusal, Step};

/// One way in which a view's sources stand for some of a query's.
#[derive(Clone)]
pub(super) struct Pairing<'a> {
    pub(super) query: &'a Block,
    pub(super) view: &'a Pattern,
    pub(super) mapping: Mapping,
    /// For each source of the view so far, the position of the query's.
    pub(super) partners: Vec<Option<usize>>,
    /// For each source of the view so far, the filter that leaves the rows of the query's.
    pub(super) filters: Vec<Vec<Expr>>,
    /// The partners to take, where they are already decided.
    decided: &'a [Option<usize>],
}

type Finish<'f, T> = dyn FnMut(&Pairing<'_>, &mut Columns) -> Step<T> + 'f;

impl<'a> Pairing<'a> {
    fn empty(
        query: &'a Block,
        view: &'a Pattern,
        outer: &Mapping,
        decided: &'a [Option<usize>],
    ) -> Self {
        let (mapping, partners, filters) = (outer.clone(), Vec::new(), Vec::new());
        Self { query, view, mapping, partners, filters, decided }
    }

    /// The sources of the query that the view does not stand for.
    pub(super) fn further_sources(&self) -> impl Iterator<Item = &'a Source> {
        let sources = self.query.sources.iter().enumerate();
        sources.filter(|(at, _)| !self.partners.contains(&Some(*at))).map(|(_, source)| source)
    }

    /// Each pair: the view's source, the query's, and the filter between them.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (&'a Source, &'a Source, &[Expr])> {
        let all = self.view.block.sources.iter().zip(&self.partners).zip(&self.filters);
        all.filter_map(|((own, at), filter)| Some((own, &self.query.sources[(*at)?], &filter[..])))
    }

    /// The query's conjuncts, with any that it has inside the paired sources.
    pub(super) fn conjuncts(&self) -> Vec<Expr> {
        let inner = self.pairs().filter(|(own, ..)| own.is_inner()).flat_map(|(.., it)| it);
        let outer = self.query.conjuncts.iter().map(|conjunct| self.mapping.translate(conjunct));
        inner.cloned().chain(outer).collect()
    }

    /// The columns that a plan over the view can read only through the view's outputs.
    pub(super) fn hidden_columns(&self) -> ColumnSet {
        let mut hidden = self.view.inner_columns.clone();
        self.pairs()
            .for_each(|(_, theirs, _)| hidden |= &self.mapping.shift_all(&theirs.columns()));
        hidden
    }
}

impl Matcher<'_> {
    /// The first success of `finish` on a pairing, or else the nearest miss.
    pub(super) fn pair<T>(
        &self,
        query: &Block,
        view: &Pattern,
        outer: &Mapping,
        columns: &mut Columns,
        finish: &mut Finish<'_, T>,
    ) -> Step<T> {
        self.extend(&mut Pairing::empty(query, view, outer, &[]), columns, finish)
    }

    /// The result of `finish` on the one pairing that has these partners.
    pub(super) fn pair_with<T>(
        &self,
        query: &Block,
        view: &Pattern,
        partners: &[Option<usize>],
        columns: &mut Columns,
        finish: &mut Finish<'_, T>,
    ) -> Step<T> {
        let mapping = Mapping::new(self.view.columns.len());
        self.extend(&mut Pairing::empty(query, view, &mapping, partners), columns, finish)
    }

    fn extend<T>(
        &self,
        pairing: &mut Pairing<'_>,
        columns: &mut Columns,
        finish: &mut Finish<'_, T>,
    ) -> Step<T> {
        let (query, view, position) = (pairing.query, pairing.view, pairing.partners.len());
        let (Some(own), Some(shape)) =
            (view.block.sources.get(position), view.shapes.get(position))
        else {
            return match (
                pairing.pairs().any(|(own, ..)| own.link.is_none()),
                &view.block.sources[..],
            ) {
                (false, [first, ..]) => Err(Refusal::Source(first.rel.clone())),
                _ => finish(pairing, columns),
            };
        };
        let candidates = query.sources.iter().enumerate();
        let candidates =
            candidates.filter(|(_, theirs)| is_alike(theirs, own)).map(|(at, _)| Some(at));
        let mut nearest = None;
        for partner in candidates.chain(view.is_optional(position).then_some(None)) {
            let is_taken = partner.is_some() && pairing.partners.contains(&partner);
            if is_taken || pairing.decided.get(position).is_some_and(|it| *it != partner) {
                continue;
            }
            self.spend()?;
            let mark = pairing.mapping.columns.len();
            let cover = partner.map_or(Ok(Cover::default()), |at| {
                self.cover_source(&query.sources[at], own, shape, &pairing.mapping, columns)
            });
            let outcome = cover.and_then(|cover| {
                pairing.mapping.columns.extend(cover.columns);
                pairing.partners.push(partner);
                pairing.filters.push(cover.filter);
                with_stack(|| self.extend(pairing, columns, finish))
            });
            match outcome {
                Ok(found) => return Ok(found),
                Err(refusal) => nearest = Some(refusal.unless_nearer(nearest)),
            }
            pairing.mapping.columns.truncate(mark);
            pairing.partners.truncate(position);
            pairing.filters.truncate(position);
        }
        Err(nearest.unwrap_or_else(|| Refusal::Source(own.rel.clone())))
    }

    fn cover_source(
        &self,
        theirs: &Source,
        own: &Source,
        shape: &Shape,
        outer: &Mapping,
        columns: &mut Columns,
    ) -> Step<Cover> {
        let mut cover = match shape {
            Shape::Table => Cover::of_table(theirs, own),
            Shape::Block(view) => self.cover_block(&theirs.rel, view, outer, columns)?,
            Shape::Operator(inputs) => {
                self.cover_operator(&theirs.rel, &own.rel, inputs, outer, columns)?
            }
        };
        match (kind(theirs), kind(own)) {
            (Some(JoinKind::Left | JoinKind::Single), _) => cover.allow_for_padding(&own.rel),
            (Some(JoinKind::Mark { column, .. }), Some(JoinKind::Mark { column: own, .. })) => {
                cover.columns.push((*column, self.view.columns.expr(*own)));
            }
            _ => {}
        }
        Ok(cover)
    }
}

fn kind(source: &Source) -> Option<&JoinKind> {
    source.link.as_ref().map(|link: &Join| &link.kind)
}

/// A quick test that two sources are of one kind, and joined in one way.
fn is_alike(a: &Source, b: &Source) -> bool {
    use std::mem::discriminant;
    match (kind(a), kind(b), a.rel.op(), b.rel.op()) {
        (None, None, Op::Scan(a), Op::Scan(b)) => is_as_the_view_knew_it(&a.table, &b.table),
        (None, None, a, b) => discriminant(a) == discriminant(b),
        (a, b, ..) => a.map(discriminant) == b.map(discriminant),
    }
}

/// Columns are paired by position, and the view was simplified by its table's constraints. A catalog
/// may have changed either since.
fn is_as_the_view_knew_it(now: &Table, then: &Table) -> bool {
    let is_kept =
        |(now, then): (&Column, &Column)| now.is_like(then) && (then.nullable || !now.nullable);
    std::ptr::eq(now, then)
        || ((&now.name, now.columns.len()) == (&then.name, then.columns.len())
            && now.columns.iter().zip(&then.columns).all(is_kept)
            && then.keys.iter().all(|key| now.keys.contains(key))
            && then.foreign_keys.iter().all(|key| now.foreign_keys.contains(key))
            && then.checks.iter().all(|check| now.checks.contains(check)))
}
