//! What a plan takes for granted beside its views, and a later write could undo. [Lasting](super::lasting)
//! SQL either checks it as it runs, or is planned without it.

use std::collections::BTreeSet;
use std::sync::Arc;

use eggplan::ir::{MaterializedView, MemoryCatalog, Table, TableName};
use itertools::Itertools;

use super::key;
use super::lasting::Lasting;
use super::ledger::MARK;
use super::record::Record;
use crate::error::Result;
use crate::schema::{Kind, Objects, doubts_of_query, list_indexes, type_tests};
use crate::text::{folded, is_any, quoted, spells, string, tokens};

/// The catalog without the foreign keys for whose child and parent `is_dropped` holds, if it has any.
pub(super) fn without_foreign_keys(
    catalog: &MemoryCatalog,
    is_dropped: impl Fn(&TableName, &TableName) -> bool,
) -> Option<MemoryCatalog> {
    let mut fewer = None;
    for table in catalog.tables() {
        if table.foreign_keys.iter().any(|it| is_dropped(&table.name, &it.parent)) {
            let mut bare = Table::clone(&table);
            bare.foreign_keys.retain(|it| !is_dropped(&table.name, &it.parent));
            fewer.get_or_insert_with(|| catalog.clone()).add_table(bare);
        }
    }
    fewer
}

/// Printed SQL without `INDEXED BY`, with which it would fail once the index is dropped.
pub(super) fn without_index_names(sql: &str) -> String {
    let (mut kept, mut from) = (String::new(), 0);
    for (before, indexed, by, name) in tokens(sql).into_iter().tuple_windows() {
        if is_any(&indexed, &["INDEXED"]) && is_any(&by, &["BY"]) {
            kept += &sql[from..before.end()];
            from = name.end();
        }
    }
    kept + &sql[from..]
}

impl Lasting<'_> {
    /// The tables of the query and of these views.
    fn tables(&self, views: &[Arc<MaterializedView>]) -> BTreeSet<TableName> {
        let under =
            views.iter().flat_map(|it| it.query.tables().into_iter().chain([it.table.clone()]));
        under.chain(self.query.tables()).map(|table| table.name.clone()).collect()
    }

    /// The catalog without the foreign keys that a plan over these views could rely on unchecked, if it
    /// has any. A refresh checks only those between the tables of one view.
    pub(super) fn without_unchecked_keys(
        &self,
        catalog: &MemoryCatalog,
        views: &[Arc<MaterializedView>],
    ) -> Option<MemoryCatalog> {
        let all = self.tables(views);
        let under = views.iter().map(|view| view.query.tables()).collect_vec();
        without_foreign_keys(catalog, |child, parent| {
            let has =
                |tables: &[Arc<Table>], name: &TableName| tables.iter().any(|it| it.name == *name);
            all.contains(child)
                && all.contains(parent)
                && !under.iter().any(|tables| has(tables, child) && has(tables, parent))
        })
    }

    /// The condition that the tables, their unique indexes and the query's plain views are declared as
    /// they are now.
    pub(super) fn is_declared_alike(
        &self,
        objects: &Objects,
        views: &[Arc<MaterializedView>],
    ) -> Result<String> {
        let mut declared = BTreeSet::new();
        for table in self.tables(views).iter().filter_map(|name| objects.table(name)) {
            declared.extend((!table.sql.contains(MARK)).then_some(&*table.sql));
            let indexes = list_indexes(self.store.connection, &table.name)?.into_iter();
            let keys = indexes.filter(|index| index.is_unique && !index.is_partial);
            let keys = keys.filter_map(|index| objects.get(Kind::Index, &index.name));
            declared.extend(keys.map(|index| &*index.sql).filter(|sql| !sql.is_empty()));
        }
        let mut pending = Vec::from_iter(self.written);
        while let Some(tokens) = pending.pop().map(tokens) {
            for view in objects.of_kind(Kind::View) {
                if tokens.iter().any(|it| spells(it, &view.name)) && declared.insert(&view.sql) {
                    pending.push(&view.sql);
                }
            }
        }
        Ok(format!(
            "(SELECT count(*) FROM sqlite_master WHERE type <> 'trigger' AND sql IN ({})) = {}",
            declared.iter().map(|sql| string(sql)).join(", "),
            declared.len()
        ))
    }

    /// The conditions that the tables under none of these views have the types that the query relies on.
    /// No trigger tells of their changes, so each reads a whole table.
    pub(super) fn have_their_types(&self, views: &[Arc<MaterializedView>]) -> Result<Vec<String>> {
        let under = views.iter().flat_map(|view| view.query.tables()).map(|it| key(&it.name));
        let (under, mut conditions) = (BTreeSet::from_iter(under), Vec::new());
        for (table, doubt) in doubts_of_query(self.query, self.catalog) {
            if doubt.columns.is_empty() || under.contains(&folded(&table)) {
                continue;
            }
            let db = self.store.connection;
            let rowid = Record::of(db, &table)?.and_then(|record| record.alias);
            let tests = type_tests(db, &table, self.store.reading)?.into_iter();
            let tests = tests.filter(|(column, test)| {
                doubt.columns.contains(&folded(column))
                    && rowid.as_deref() != Some(&**column)
                    && self.findings.holds(&table, test) == Some(true)
            });
            let any = tests.map(|(_, test)| test).join(" OR ");
            if !any.is_empty() {
                conditions
                    .push(format!("NOT EXISTS (SELECT 1 FROM {} WHERE {any})", quoted(&table)));
            }
        }
        Ok(conditions)
    }
}
