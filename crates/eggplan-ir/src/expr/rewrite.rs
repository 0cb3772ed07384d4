//! Walking and rebuilding expressions. Whatever does not change stays shared.

use smallvec::SmallVec;

use super::Expr;
use crate::{ColumnId, with_stack};

impl Expr {
    /// The operands, left to right.
    pub fn children(&self) -> impl Iterator<Item = &Expr> {
        self.kind().children()
    }

    /// Whether `test` holds for this expression or any part of it.
    pub fn contains(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        test(self) || with_stack(|| self.children().any(|child| child.contains(test)))
    }

    /// The same form and type over mapped operands.
    pub fn map_children(&self, mut map: impl FnMut(&Expr) -> Expr) -> Expr {
        let mut mapped = SmallVec::<[Expr; 4]>::new();
        let mut changed = false;
        with_stack(|| {
            self.children().for_each(|child| {
                let new = map(child);
                changed |= !new.ptr_eq(child);
                mapped.push(new);
            });
        });
        if !changed {
            return self.clone();
        }
        let mut mapped = mapped.into_iter();
        let kind = self.kind().map(|old| mapped.next().unwrap_or_else(|| old.clone()));
        Expr::new(kind, self.data_type().clone())
    }

    /// Replaces each outermost part for which `replacement` gives something.
    pub fn replace(&self, replacement: &mut impl FnMut(&Expr) -> Option<Expr>) -> Expr {
        replacement(self).unwrap_or_else(|| self.map_children(|child| child.replace(replacement)))
    }

    /// Replaces each column for which `definition` gives an expression.
    pub fn substitute(&self, mut definition: impl FnMut(ColumnId) -> Option<Expr>) -> Expr {
        self.replace(&mut |part| match part.as_column() {
            Some(column) => definition(column),
            None => part.columns().is_empty().then(|| part.clone()),
        })
    }

    /// Reads other columns of the same types.
    pub fn rename(&self, mut rename: impl FnMut(ColumnId) -> ColumnId) -> Expr {
        self.replace(&mut |part| match part.as_column() {
            Some(old) => {
                let new = rename(old);
                (new != old).then(|| Expr::column(new, part.data_type().clone()))
            }
            None => part.columns().is_empty().then(|| part.clone()),
        })
    }
}
