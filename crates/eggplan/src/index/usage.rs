//! What a kind of index is told.

use super::restriction::{self, Restriction};
use crate::ir::{Expr, Index, IndexKey, Rel, Scan};

/// An index, in one use of its table. All expressions here are over the query's columns.
#[derive(Clone, Copy, Debug)]
pub struct IndexUse<'a> {
    pub(crate) index: &'a Index,
    pub(crate) scan: &'a Scan,
    /// The scan under its own filter.
    pub(crate) filtered: &'a Rel,
    /// The keys in normal form. It is empty if all are plain columns, which saves making them.
    pub(crate) keys: &'a [Expr],
    pub(crate) conjuncts: &'a [Expr],
}

impl<'a> IndexUse<'a> {
    /// The index, as the catalog has it.
    pub fn index(&self) -> &'a Index {
        self.index
    }

    /// What the wanted rows satisfy: the table's filter, and for a lookup the join's conditions.
    pub fn conjuncts(&self) -> &'a [Expr] {
        self.conjuncts
    }

    /// Whether `value` can be computed before the search: it does not read this table's row, is not
    /// volatile, and cannot fail.
    pub fn is_known(&self, value: &Expr) -> bool {
        restriction::is_known(value, self.scan)
    }

    /// Whether `expr` is never NULL in the wanted rows.
    pub fn is_never_null(&self, expr: &Expr) -> bool {
        restriction::is_never_null(expr, self.filtered, self.conjuncts, self.scan)
    }

    /// Whether `expr` is the key at `position`.
    pub fn is_key(&self, position: usize, expr: &Expr) -> bool {
        match self.index.keys.get(position).and_then(|key| key.expr.as_column()) {
            Some(stored) => expr.as_column() == Some(self.scan.id(stored.index())),
            None => self.keys.get(position) == Some(expr),
        }
    }

    /// Of an operator's two operands, in either order, the one that is a key and the one that is known.
    pub fn key_and_value<'e>(&self, a: &'e Expr, b: &'e Expr) -> Option<(&'e Expr, &'e Expr)> {
        let is_key = |expr| (0..self.index.keys.len()).any(|position| self.is_key(position, expr));
        [(a, b), (b, a)].into_iter().find(|(key, value)| is_key(key) && self.is_known(value))
    }

    /// The key at `position`, which the catalog has as `key`.
    pub(super) fn key(&self, position: usize, key: &IndexKey) -> Expr {
        self.keys.get(position).cloned().unwrap_or_else(|| self.scan.localize(&key.expr))
    }

    /// What each conjunct says of the key at `position`.
    pub(super) fn restrictions(
        &self,
        position: usize,
    ) -> impl Iterator<Item = (&'a Expr, Restriction<'a>)> + Clone {
        self.conjuncts.iter().filter_map(move |conjunct| {
            let (subject, restriction) = Restriction::of(conjunct, self.scan)?;
            self.is_key(position, subject).then_some((conjunct, restriction))
        })
    }
}
