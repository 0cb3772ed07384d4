//! A common table expression with one reader moves there. A shared one computes only the columns
//! and rows that some reader wants.

use itertools::Itertools;

use super::inference::implied_by_or;
use super::scalar::is_delicate;
use super::{Normalizer, Pass, chain, filter, is_empty, is_repeatable, project};
use crate::ir::{ColumnSet, Columns, CteId, CteScan, Expr, JoinKind, Op, Rel, Sharing, With};

/// The most operators that a plan may have after a definition is copied into it.
const MAX_INLINED_SIZE: usize = 512;
/// From this many expressions in a row, a `WITH` is inlined in the way that takes linear time.
const LONG_CHAIN: usize = 16;
/// The most conjuncts of one reader that narrow a shared definition. Along a chain they add up.
const MAX_WANTED: usize = 16;

impl Pass<'_> {
    pub(super) fn with(
        &mut self,
        with: &With,
        [definition, body]: [&Rel; 2],
        conjuncts: Vec<Expr>,
        needed: &ColumnSet,
    ) -> Rel {
        if let Some(mut rel) = self.inlined(with, definition, body) {
            let mut count = 1;
            while let (Op::With(with), [definition, body]) = rel.parts()
                && let Some(next) = self.inlined(with, definition, body)
            {
                (rel, count) = (next, count + 1);
            }
            if count >= LONG_CHAIN {
                rel = chain::fold(&rel, &self.seen.survey);
            }
            return self.rewrite(&rel, conjuncts, needed);
        }
        let body = self.exactly(body, conjuncts, needed);
        let readers = readers(&body, with.cte);
        if !belongs_inline(with, definition, &readers, self.seen) {
            let read = readers.iter().flat_map(|reader| &reader.scan.columns);
            let read = read.map(|(_, source)| *source).chain(definition.effects().iter()).collect();
            let is_fenced = with.sharing == Sharing::Shared || definition.is_volatile();
            let wanted = if is_fenced { Vec::new() } else { wanted_rows(&readers, self.seen) };
            let definition = self.exactly(definition, wanted, &read);
            if !is_empty(&definition) {
                return Rel::new(Op::With(with.clone()), [definition, body]);
            }
            let inlined = inline(with.cte, &definition, &body, self.columns);
            return self.rewrite(&inlined, Vec::new(), needed);
        }
        let inlined = inline(with.cte, definition, &body, self.columns);
        self.rewrite(&inlined, Vec::new(), needed)
    }

    /// `body` with the definition inlined, if it is clear before normalizing that it should be.
    fn inlined(&mut self, with: &With, definition: &Rel, body: &Rel) -> Option<Rel> {
        let mut body = body.clone();
        // A reader in a subquery of the next definition runs once if that subquery becomes a join.
        if let (Op::With(_), [next, rest]) = body.parts()
            && !rest.reads_outer_cte(with.cte)
            && matches!(readers(next, with.cte)[..], [Reader { repeats: true, .. }])
            && rest.depth() >= LONG_CHAIN
        {
            body = body.with_inputs([self.exactly(next, Vec::new(), next.columns()), rest.clone()]);
        }
        (belongs_inline(with, definition, &readers(&body, with.cte), self.seen)
            || (with.sharing == Sharing::Inlined
                && copies_fit(with.cte, definition, &body)
                && can_copy(with, definition, &body, self.seen)))
        .then(|| inline(with.cte, definition, &body, self.columns))
    }
}

/// One place that reads a common table expression.
struct Reader<'a> {
    scan: &'a CteScan,
    /// The filter right above it.
    conjuncts: &'a [Expr],
    /// Whether it runs many times, under an Apply or in a recursion.
    repeats: bool,
    /// Whether only projections, filters and the driving sides of joins stand above it.
    is_direct: bool,
}

/// The readers of `cte` in `body`.
fn readers(body: &Rel, cte: CteId) -> Vec<Reader<'_>> {
    let (mut found, mut pending) = (Vec::new(), vec![(body, &[][..], false, true)]);
    while let Some((rel, conjuncts, repeats, is_direct)) = pending.pop() {
        match rel.parts() {
            (Op::CteScan(scan), _) if scan.cte == cte => {
                found.push(Reader { scan, conjuncts, repeats, is_direct });
            }
            (Op::Filter(conjuncts), [input]) => {
                pending.push((input, conjuncts, repeats, is_direct))
            }
            (op, inputs) => {
                let loops = matches!(op, Op::Apply(_) | Op::Recursive(_));
                for (i, input) in
                    inputs.iter().enumerate().filter(|(_, input)| input.reads_outer_cte(cte))
                {
                    let passes = match op {
                        Op::Join(join) | Op::Apply(join) => {
                            join.kind == JoinKind::Inner || (i == 0 && join.kind != JoinKind::Full)
                        }
                        _ => matches!(op, Op::Project(_) | Op::With(_)),
                    };
                    pending.push((input, &[], repeats || (loops && i > 0), is_direct && passes));
                }
            }
        }
    }
    found
}

/// SQL lets a recursion read its last round only once, and not in a subquery or on a padded side.
fn belongs_inline(
    with: &With,
    definition: &Rel,
    readers: &[Reader<'_>],
    seen: &Normalizer,
) -> bool {
    match readers {
        [] => !definition.writes(),
        [only] => {
            with.sharing != Sharing::Shared
                && !only.repeats
                && !definition.is_volatile()
                && (only.is_direct || !seen.reads_recursion(definition))
        }
        _ => false,
    }
}

/// Whether each reader may have a copy of the definition.
///
/// Engines compute a definition with several readers apart, so that its filters guard theirs.
pub fn can_copy(with: &With, definition: &Rel, body: &Rel, seen: &Normalizer) -> bool {
    let readers = || readers(body, with.cte).len();
    with.sharing != Sharing::Shared
        && is_repeatable(definition)
        && !seen.reads_recursion(definition)
        && (with.sharing == Sharing::Inlined || !seen.is_guard(definition) || readers() == 1)
}

/// Whether a copy for each reader leaves the plan small enough. Each level of copies may double it.
pub fn copies_fit(cte: CteId, definition: &Rel, body: &Rel) -> bool {
    body.size() < MAX_INLINED_SIZE
        && body.size() + readers(body, cte).len() * definition.size() <= MAX_INLINED_SIZE
}

/// `body` with `definition` in the place of each reader. All but the first get new ids.
pub fn inline(cte: CteId, definition: &Rel, body: &Rel, columns: &mut Columns) -> Rel {
    fn replace(rel: &Rel, cte: CteId, source: &mut impl FnMut(&CteScan) -> Rel) -> Rel {
        match rel.op() {
            Op::CteScan(scan) if scan.cte == cte => source(scan),
            _ if rel.reads_outer_cte(cte) => rel.map_inputs(|input| replace(input, cte, source)),
            _ => rel.clone(),
        }
    }
    let mut original = Some(definition.clone());
    replace(body, cte, &mut |scan| {
        let (copy, renaming) = match original.take() {
            Some(original) => (original, Default::default()),
            None => definition.duplicate(columns),
        };
        let pairs = scan.columns.iter().map(|&(own, source)| (own, renaming.column(source)));
        project::rename(copy, pairs, columns)
    })
}

/// Conjuncts over the definition that every row satisfies which passes some reader's filter.
fn wanted_rows(readers: &[Reader<'_>], seen: &Normalizer) -> Vec<Expr> {
    if readers.iter().any(|reader| reader.conjuncts.is_empty()) {
        return Vec::new();
    }
    let either = Expr::any(readers.iter().map(|reader| {
        let own: ColumnSet = reader.scan.columns.iter().map(|(own, _)| *own).collect();
        let source = |column| {
            let pair = reader.scan.columns.iter().find(|(own, _)| *own == column);
            pair.map_or(column, |(_, source)| *source)
        };
        let portable = |part: &&Expr| {
            !is_delicate(part) && !seen.can_fail(part) && part.columns().is_subset(&own)
        };
        let mut parts = reader.conjuncts.iter().filter(portable).collect_vec();
        if parts.len() > MAX_WANTED {
            parts.sort_by_key(|part| (part.columns().len(), part.size()));
        }
        Expr::all(parts.iter().take(MAX_WANTED).map(|part| part.rename(source)))
    }));
    // A condition on one column sinks further, and folds into a reader's own if that is inlined.
    let on_column = |column| {
        let only = ColumnSet::of(column);
        implied_by_or(&either, &|part: &Expr| part.columns().is_subset(&only))
    };
    let by_column: Vec<_> = either.columns().iter().filter_map(on_column).collect();
    let by_column = filter::merge(&by_column, Vec::new(), &seen.survey.fallible);
    if by_column.is_empty() {
        filter::merge(&[either], Vec::new(), &seen.survey.fallible)
    } else {
        by_column
    }
}
