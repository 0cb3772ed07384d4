//! Keys, functional dependencies and equal columns.
//!
//! They may name columns that an operator below has dropped. Each row still has a value for such a
//! column, that of a row it was made from, so a chain of dependencies survives a projection.

use crate::{ColumnId, ColumnSet};

// Forgetting a fact is always safe, and these bound the work for each operator.
const MAX_KEYS: usize = 6;
const MAX_DEPENDENCIES: usize = 48;
const MAX_CLASSES: usize = 256;

/// Columns whose agreement says something about two rows.
#[derive(Clone, Debug)]
pub(super) struct Determinant {
    pub(super) columns: ColumnSet,
    /// Whether it says nothing of rows with a NULL in these columns, like a `UNIQUE` constraint.
    lax: bool,
}

impl Determinant {
    pub(super) fn strict(columns: ColumnSet) -> Self {
        Self { columns, lax: false }
    }

    pub(super) fn lax(columns: ColumnSet) -> Self {
        Self { columns, lax: true }
    }

    pub(super) fn is_strict(&self) -> bool {
        !self.lax
    }

    pub(super) fn with(&self, other: &Self) -> Self {
        Self { columns: &self.columns | &other.columns, lax: self.lax || other.lax }
    }

    fn holds_in(&self, agreeing: &ColumnSet, not_null: &ColumnSet) -> bool {
        self.columns.is_subset(agreeing) && (!self.lax || self.columns.is_subset(not_null))
    }

    fn implies(&self, other: &Self) -> bool {
        self.columns.is_subset(&other.columns) && (!self.lax || other.lax)
    }

    /// Allows for added rows that are all NULL, and says whether anything is left.
    pub(super) fn pad(&mut self, not_null: &ColumnSet) -> bool {
        self.lax |= !self.columns.intersects(not_null);
        !self.columns.is_empty()
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Dependencies {
    keys: Vec<Determinant>,
    /// Rows that agree in the first agree in the second.
    functional: Vec<(Determinant, ColumnSet)>,
    /// Disjoint sets of columns that agree within each row.
    classes: Vec<ColumnSet>,
}

impl Dependencies {
    pub(super) fn keys(&self) -> &[Determinant] {
        &self.keys
    }

    pub(super) fn class_of(&self, column: ColumnId) -> Option<&ColumnSet> {
        self.classes.iter().find(|class| class.contains(column))
    }

    pub(super) fn has_key_in(&self, agreeing: &ColumnSet, not_null: &ColumnSet) -> bool {
        self.keys.iter().any(|key| key.holds_in(agreeing, not_null))
    }

    /// The columns in which rows agree if they do in `known`, without the help of keys.
    pub(super) fn closure(&self, mut known: ColumnSet, not_null: &ColumnSet) -> ColumnSet {
        loop {
            let before = known.len();
            for class in &self.classes {
                if class.intersects(&known) {
                    known |= class;
                }
            }
            for (from, to) in &self.functional {
                if from.holds_in(&known, not_null) {
                    known |= to;
                }
            }
            if known.len() == before {
                return known;
            }
        }
    }

    pub(super) fn add_key(&mut self, key: Determinant) {
        if !self.keys.iter().any(|known| known.implies(&key)) {
            self.keys.retain(|known| !key.implies(known));
            self.keys.truncate(MAX_KEYS - 1);
            self.keys.push(key);
        }
    }

    pub(super) fn add_dependency(&mut self, from: Determinant, to: ColumnSet) {
        if self.functional.len() < MAX_DEPENDENCIES && !to.is_subset(&from.columns) {
            self.functional.push((from, to));
        }
    }

    pub(super) fn add_equality(&mut self, a: ColumnId, b: ColumnId) {
        let mut merged: ColumnSet = [a, b].into_iter().collect();
        self.classes.retain(|class| {
            let joins = class.contains(a) || class.contains(b);
            if joins {
                merged |= class;
            }
            !joins
        });
        if self.classes.len() < MAX_CLASSES {
            self.classes.push(merged);
        }
    }

    /// Adds what is known of other columns of the same rows.
    pub(super) fn absorb(&mut self, other: Self) {
        other.keys.into_iter().for_each(|key| self.add_key(key));
        self.functional.extend(other.functional);
        self.functional.truncate(MAX_DEPENDENCIES);
        self.classes.extend(other.classes);
        self.classes.truncate(MAX_CLASSES);
    }

    /// Allows for repeated rows: a key then only determines `columns`.
    pub(super) fn repeat_rows(&mut self, columns: &ColumnSet) {
        for key in std::mem::take(&mut self.keys) {
            self.add_dependency(key, columns.clone());
        }
    }

    /// Allows for added rows that are all NULL. The other rows have no NULL in `not_null`.
    pub(super) fn pad(&mut self, not_null: &ColumnSet) {
        self.functional.retain_mut(|(from, _)| from.pad(not_null));
        self.keys.retain_mut(|key| key.pad(&ColumnSet::new()));
    }

    /// What holds of each row alone, and so also among the rows of several runs.
    pub(super) fn within_rows(&self) -> Self {
        Self { classes: self.classes.clone(), ..Self::default() }
    }

    /// Drops the keys that cannot be reached from `visible`, to leave room for useful ones.
    pub(super) fn narrow(&mut self, visible: &ColumnSet) {
        if self.keys.iter().any(|key| !key.columns.is_subset(visible)) {
            let reachable = self.closure(visible.clone(), visible);
            self.keys.retain(|key| key.columns.is_subset(&reachable));
        }
    }

    /// Makes determinants strict where they hold no NULL, and takes constants out of them.
    pub(super) fn tighten(&mut self, constant: &ColumnSet, not_null: &ColumnSet) {
        for from in self.keys.iter_mut().chain(self.functional.iter_mut().map(|(from, _)| from)) {
            from.lax = from.lax && !from.columns.is_subset(not_null);
            if from.columns.intersects(constant) {
                let spare = if from.lax { &(constant & not_null) } else { constant };
                from.columns = &from.columns - spare;
            }
        }
    }
}
