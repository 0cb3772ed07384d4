//! What is proved about a plan's rows, from constraints and operators and never from statistics.

mod conditions;
mod dependencies;
mod joins;
mod operators;

use dependencies::{Dependencies, Determinant};

use super::Rel;
use crate::{ColumnId, ColumnSet, Expr};

/// Proved facts about the rows of a plan, for any one value of its outer columns.
///
/// "Agree" is meant as in `GROUP BY`: two NULLs agree.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    columns: ColumnSet,
    not_null: ColumnSet,
    constant: ColumnSet,
    dependencies: Dependencies,
    min_rows: u64,
    max_rows: Option<u64>,
}

impl Facts {
    /// The columns that are never NULL.
    pub fn not_null(&self) -> &ColumnSet {
        &self.not_null
    }

    /// The columns in which all rows agree.
    pub fn constant(&self) -> &ColumnSet {
        &self.constant
    }

    /// The least possible number of rows.
    pub fn min_rows(&self) -> u64 {
        self.min_rows
    }

    /// The greatest possible number of rows, if there is one.
    pub fn max_rows(&self) -> Option<u64> {
        self.max_rows
    }

    /// Whether there is never a second row.
    pub fn at_most_one_row(&self) -> bool {
        self.max_rows.is_some_and(|rows| rows <= 1)
    }

    /// Whether no two rows agree in all of `columns`.
    pub fn is_key(&self, columns: &ColumnSet) -> bool {
        self.is_key_given(columns, &self.not_null)
    }

    /// Whether no two rows agree in all of `columns`, among the rows with no NULL in them.
    /// This is what an equality join needs to find at most one match.
    pub fn is_lookup_key(&self, columns: &ColumnSet) -> bool {
        self.is_key_given(columns, &(columns | &self.not_null))
    }

    /// Whether at most one row satisfies all the conjuncts, for any one value of the columns that
    /// they read from elsewhere, such as the other side of a join.
    pub fn matches_at_most_once(&self, conjuncts: &[Expr]) -> bool {
        if self.at_most_one_row() || self.dependencies.keys().is_empty() {
            return self.at_most_one_row();
        }
        let (mut fixed, mut not_null) = (ColumnSet::new(), self.not_null.clone());
        for conjunct in conjuncts {
            if let Some((column, present)) = conditions::fixed_column(conjunct, &self.columns) {
                fixed.insert(column);
                not_null.extend(present.then_some(column));
            }
        }
        self.is_key_given(&fixed, &not_null)
    }

    /// Some sets of columns for which [`is_key`](Self::is_key) holds.
    pub fn keys(&self) -> impl Iterator<Item = &ColumnSet> {
        static NO_COLUMNS: ColumnSet = ColumnSet::new();
        let usable = |key: &&Determinant| key.is_strict() && key.columns.is_subset(&self.columns);
        let keys = self.dependencies.keys().iter().filter(usable).map(|key| &key.columns);
        self.at_most_one_row().then_some(&NO_COLUMNS).into_iter().chain(keys)
    }

    /// The columns in which rows agree whenever they agree in `columns`, these included.
    pub fn determined_by(&self, columns: &ColumnSet) -> ColumnSet {
        let known = self.dependencies.closure(columns | &self.constant, &self.not_null);
        if self.dependencies.has_key_in(&known, &self.not_null) {
            return columns | &self.columns;
        }
        columns | &(&known & &self.columns)
    }

    /// The columns that agree with `column` within every row, and so sort as it does. It is one.
    pub fn equal_to(&self, column: ColumnId) -> ColumnSet {
        let mut equal =
            self.dependencies.class_of(column).map(|all| all & &self.columns).unwrap_or_default();
        equal.insert(column);
        equal
    }

    fn is_key_given(&self, columns: &ColumnSet, not_null: &ColumnSet) -> bool {
        let known = &self.dependencies;
        self.at_most_one_row()
            || known.has_key_in(columns, not_null)
            || (!known.keys().is_empty()
                && known.has_key_in(&known.closure(columns | &self.constant, not_null), not_null))
    }

    pub(super) fn derive(rel: &Rel) -> Self {
        let mut facts = operators::derive(rel);
        facts.columns = rel.columns().clone();
        facts.settle();
        facts
    }

    /// Draws the conclusions that must not wait, because their premises may be projected away.
    fn settle(&mut self) {
        if !self.constant.is_empty() {
            let constant = std::mem::take(&mut self.constant);
            self.constant = self.dependencies.closure(constant, &self.not_null);
        }
        self.dependencies.tighten(&self.constant, &self.not_null);
        if self.dependencies.has_key_in(&self.constant, &self.not_null) {
            self.cap_rows(Some(1));
        }
        self.not_null = &self.not_null & &self.columns;
        if self.at_most_one_row() {
            self.constant = self.columns.clone();
        } else {
            self.constant = &self.constant & &self.columns;
        }
    }

    fn cap_rows(&mut self, most: Option<u64>) {
        self.max_rows = self.max_rows.into_iter().chain(most).min();
    }
}
