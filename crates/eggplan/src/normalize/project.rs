//! Projections lose what nobody reads, let filters through, and merge.

use super::definitions::Definitions;
use super::scalar::{Simplifier, tests_for_null};
use super::{Pass, filter, is_empty, simplify, with_columns_of};
use crate::ir::{ColumnId, ColumnSet, Columns, Expr, Op, Project, Rel};

impl Pass<'_> {
    pub(super) fn project(
        &mut self,
        project: &Project,
        input: &Rel,
        conjuncts: Vec<Expr>,
        needed: &ColumnSet,
    ) -> Rel {
        let read = with_columns_of(needed, &conjuncts);
        let live = project.computed.iter().filter(|(column, _)| read.contains(*column));
        let mut computed: Vec<_> = live.map(|(column, expr)| (*column, simplify(expr))).collect();
        if computed.is_empty() {
            return self.rewrite(input, conjuncts, needed);
        }
        computed.sort_unstable_by_key(|(column, _)| *column);

        let definitions = Definitions::new(&computed);
        let (mut below, above) = filter::split(conjuncts, |part| definitions.can_expand(part));
        if below.iter().any(|conjunct| conjunct.columns().intersects(&definitions.defined)) {
            let expanded: Vec<_> = below.iter().map(|part| definitions.expand(part)).collect();
            below = filter::merge(&expanded, Vec::new(), &self.seen.survey.fallible);
        }
        let wanted = with_columns_of(needed, &above);
        computed.retain(|(column, _)| wanted.contains(*column));
        let keep = &wanted & &project.keep;
        let read = with_columns_of(&keep, computed.iter().map(|(_, expr)| expr));
        let input = self.rewrite(input, below, &(&read & input.columns()));
        if computed.is_empty() || is_empty(&input) {
            return self.hold(input, above);
        }
        if let Some(merged) = merge(&keep, &computed, &input) {
            return self.rewrite(&merged, above, needed);
        }
        let mut changed = false;
        for (_, expr) in computed.iter_mut().filter(|(_, expr)| tests_for_null(expr)) {
            let simpler = Simplifier { not_null: input.facts().not_null() }.value(expr);
            changed |= simpler != *expr;
            *expr = simpler;
        }
        if changed {
            return self.rewrite(&input.project(keep, computed), above, needed);
        }
        for (column, expr) in &computed {
            if expr.as_column().is_some_and(|source| self.seen.restricted.contains(source)) {
                self.seen.restricted.insert(*column);
            }
        }
        self.hold(input.project(keep, computed), above)
    }
}

/// One projection for this one and a normal one below it.
fn merge(keep: &ColumnSet, computed: &[(ColumnId, Expr)], input: &Rel) -> Option<Rel> {
    let (Op::Project(lower), [source]) = input.parts() else { return None };
    let definitions = Definitions::new(&lower.computed);
    if !definitions.can_merge(keep, computed) || !input.effects().is_subset(keep) {
        return None;
    }
    Some(source.clone().project(keep & &lower.keep, definitions.merge(keep, computed)))
}

/// A normal plan without the columns that are not `needed`. If that is `original`, it is reused.
pub(super) fn trim(normal: Rel, needed: &ColumnSet, original: &Rel) -> Rel {
    match original.parts() {
        _ if normal.columns() == needed => normal,
        (Op::Project(project), [input])
            if project.computed.is_empty() && project.keep == *needed && input.ptr_eq(&normal) =>
        {
            original.clone()
        }
        _ => normal.project(needed.clone(), Vec::new()),
    }
}

/// Gives the second column of each pair as the first, and no others.
pub(super) fn rename(
    input: Rel,
    pairs: impl Iterator<Item = (ColumnId, ColumnId)>,
    columns: &Columns,
) -> Rel {
    input.project(ColumnSet::new(), pairs.map(|(new, old)| (new, columns.expr(old))).collect())
}
