//! Checking declarations in the data.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::doubts::Doubts;
use super::tables;
use crate::error::{Error, Result, is_fatal};
use crate::text::{folded, quoted};
use crate::{Settings, Store};

#[derive(Debug, Default)]
pub(crate) struct Findings {
    /// For each table, the claims that have been checked, each known by the condition on a row
    /// that would disprove it.
    claims: BTreeMap<String, BTreeMap<String, Finding>>,
    /// Whether [`NumericText`](super::NumericText) cannot pass for text.
    pub(crate) affinity_matters: bool,
}

#[derive(Debug)]
struct Finding {
    holds: bool,
    /// The other table that it depends on, if it is a foreign key.
    parent: Option<String>,
}

impl Findings {
    pub(crate) fn holds(&self, table: &str, counterexample: &str) -> Option<bool> {
        Some(self.claims.get(&folded(table))?.get(counterexample)?.holds)
    }

    pub(crate) fn note(&mut self, table: &str, parent: Option<&str>, test: &str, holds: bool) {
        let finding = Finding { holds, parent: parent.map(folded) };
        self.claims.entry(folded(table)).or_default().insert(test.to_owned(), finding);
    }

    /// What is known of `table`, in the order of [`Self::note`]'s last three arguments.
    pub(crate) fn about(&self, table: &str) -> impl Iterator<Item = (Option<&str>, &str, bool)> {
        let all = self.claims.get(&folded(table)).into_iter().flatten();
        all.map(|(test, finding)| (finding.parent.as_deref(), &**test, finding.holds))
    }

    pub(crate) fn tables(&self) -> impl Iterator<Item = &str> {
        self.claims.keys().map(String::as_str)
    }

    /// Takes over what `other` knows of the tables that pass `is_wanted`.
    pub(crate) fn adopt(&mut self, other: &Self, is_wanted: impl Fn(&str) -> bool) {
        for table in other.claims.keys().filter(|table| is_wanted(table)) {
            for (parent, test, holds) in other.about(table) {
                if parent.is_none_or(&is_wanted) {
                    self.note(table, parent, test, holds);
                }
            }
        }
    }

    /// Checks what has not been, and says whether a type fell or a foreign key was proved.
    pub(crate) fn settle(
        &mut self,
        store: Store<'_>,
        doubts: &Doubts,
        settings: Settings,
    ) -> Result<bool> {
        let mut changed = false;
        for (table, doubt) in doubts {
            let mut open = tables::columns(store.connection, table, settings.reading)?;
            open.retain(|declared| doubt.columns.contains(&folded(&declared.column.name)));
            let open = open.into_iter().flat_map(|declared| declared.counterexamples);
            let open: Vec<_> = open.filter(|test| self.holds(table, test).is_none()).collect();
            let failed = Self::failed(store, table, &open)?;
            open.iter().for_each(|test| self.note(table, None, test, !failed.contains(test)));
            changed |= !failed.is_empty();
            for reference in tables::references(store.connection, table)? {
                let test = reference.counterexample();
                let matters = doubt.parents.contains(&folded(&reference.parent));
                if matters && self.holds(table, &test).is_none() {
                    let sql = format!("SELECT 1 FROM {} AS child WHERE {test}", quoted(table));
                    let holds = !store.has_rows(&sql)?;
                    self.note(table, Some(&reference.parent), &test, holds);
                    changed |= holds;
                }
            }
        }
        Ok(changed)
    }

    /// The tests that some row fails. It reads the table once, and again only after finding one.
    /// A generated column that cannot be computed fails its tests.
    pub(crate) fn failed(store: Store<'_>, table: &str, tests: &[String]) -> Result<Vec<String>> {
        let mut failed = Vec::new();
        // SQLite limits the depth of an expression.
        for mut tests in tests.chunks(500).map(<[_]>::to_vec) {
            while !tests.is_empty() {
                let (each, any) = (tests.iter().join(", "), tests.iter().join(" OR "));
                let sql = format!("SELECT {each} FROM {} WHERE {any} LIMIT 1", quoted(table));
                let row = match store.rows(&sql) {
                    Err(Error::Sqlite(error)) if !is_fatal(&error) && tests.len() > 1 => {
                        for half in tests.chunks(tests.len().div_ceil(2)) {
                            failed.extend(Self::failed(store, table, half)?);
                        }
                        break;
                    }
                    Err(Error::Sqlite(error)) if !is_fatal(&error) => {
                        failed.append(&mut tests);
                        break;
                    }
                    rows => rows?.pop(),
                };
                let Some(row) = row else { break };
                let mut fell = row.iter().map(|value| value.as_f64() == Some(1.0));
                failed.extend(tests.extract_if(.., |_| fell.next() == Some(true)));
            }
        }
        Ok(failed)
    }
}
