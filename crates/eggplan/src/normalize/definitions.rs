//! Writes computed columns out where they are read, as long as expressions stay small.

use crate::ir::{ColumnId, ColumnSet, Expr};

/// The most nodes that a condition may gain by passing one projection.
const MAX_GROWTH: usize = 256;
/// The most nodes to compute again because a definition is read more than once.
const MAX_REPEATED: usize = 48;
/// The deepest expression to build.
const MAX_DEPTH: usize = 128;

/// The computed columns of a projection, in order of id.
pub(super) struct Definitions<'a> {
    computed: &'a [(ColumnId, Expr)],
    pub(super) defined: ColumnSet,
}

impl<'a> Definitions<'a> {
    pub(super) fn new(computed: &'a [(ColumnId, Expr)]) -> Self {
        Self { computed, defined: computed.iter().map(|(column, _)| *column).collect() }
    }

    fn position(&self, column: ColumnId) -> Option<usize> {
        self.computed.binary_search_by_key(&column, |(column, _)| *column).ok()
    }

    /// Calls `visit` with the position of the definition, for each place that reads one.
    fn for_each_use(&self, expr: &Expr, mut visit: impl FnMut(usize)) {
        if expr.columns().intersects(&self.defined) {
            expr.contains(&mut |part| {
                part.as_column().and_then(|column| self.position(column)).map(&mut visit);
                false
            });
        }
    }

    /// Whether `condition` may be written out, while the definitions also stay.
    pub(super) fn can_expand(&self, condition: &Expr) -> bool {
        let (mut growth, mut repeated, mut possible) = (0, 0, true);
        let mut used = ColumnSet::new();
        self.for_each_use(condition, |position| {
            let (column, definition) = &self.computed[position];
            growth += definition.size() - 1;
            if !used.insert(*column) {
                repeated += definition.size() - 1;
            }
            possible &= !definition.is_volatile() && fits(definition, condition);
        });
        possible && growth <= MAX_GROWTH && repeated <= MAX_REPEATED
    }

    /// Whether one projection can give both the `kept` definitions and the `readers` written out.
    pub(super) fn can_merge(&self, kept: &ColumnSet, readers: &[(ColumnId, Expr)]) -> bool {
        let mut uses: Vec<_> =
            self.computed.iter().map(|(id, _)| usize::from(kept.contains(*id))).collect();
        let mut possible = true;
        for (_, reader) in readers {
            self.for_each_use(reader, |position| {
                let (_, definition) = &self.computed[position];
                possible &= !definition.is_volatile()
                    && fits(definition, reader)
                    && uses[position] * (definition.size() - 1) <= MAX_REPEATED;
                uses[position] += 1;
            });
        }
        possible
    }

    /// What that one projection computes.
    pub(super) fn merge(
        &self,
        kept: &ColumnSet,
        readers: &[(ColumnId, Expr)],
    ) -> Vec<(ColumnId, Expr)> {
        let kept = self.computed.iter().filter(|(column, _)| kept.contains(*column)).cloned();
        kept.chain(readers.iter().map(|(column, expr)| (*column, self.expand(expr)))).collect()
    }

    /// The expression over the projection's input.
    pub(super) fn expand(&self, expr: &Expr) -> Expr {
        if !expr.columns().intersects(&self.defined) {
            return expr.clone();
        }
        expr.substitute(|column| Some(self.computed[self.position(column)?].1.clone()))
    }
}

fn fits(definition: &Expr, reader: &Expr) -> bool {
    definition.depth() == 1
        || reader.depth() == 1
        || definition.depth() + reader.depth() <= MAX_DEPTH
}
