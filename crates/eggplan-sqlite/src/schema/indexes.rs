//! Indexes, and the keys that the unique ones enforce.

use std::sync::Arc;

use eggplan::ir::{
    Catalog, DataType, Direction, Index, IndexKey, IndexOrigin, Key, MemoryCatalog, Table,
};
use eggplan::sql::{Dialect, SchemaReader};
use itertools::Itertools;
use rusqlite::Connection;

use super::objects::Kind;
use super::tables::{self, Declared, position};
use super::{Reader, utf16};
use crate::error::Result;

/// A row of `index_list`, with its rows of `index_xinfo`.
#[derive(Debug)]
pub(crate) struct Listed {
    pub(crate) name: String,
    pub(crate) is_unique: bool,
    pub(crate) is_primary: bool,
    pub(crate) is_partial: bool,
    pub(crate) parts: Vec<Part>,
}

#[derive(Debug)]
pub(crate) struct Part {
    /// Absent for an expression or the rowid.
    pub(crate) column: Option<String>,
    is_rowid: bool,
    pub(crate) is_key: bool,
    descending: bool,
    pub(crate) collation: String,
}

impl Listed {
    /// Whether it is the table itself, which then has no rowid.
    pub(crate) fn is_clustered(&self) -> bool {
        self.is_primary && !self.parts.iter().any(|part| part.is_rowid)
    }
}

pub(crate) fn list_indexes(db: &Connection, table: &str) -> Result<Vec<Listed>> {
    let mut indexes = db.prepare_cached(
        "SELECT name, \"unique\", origin = 'pk', partial FROM pragma_index_list(?, 'main') \
             ORDER BY name",
    )?;
    let mut parts = db.prepare_cached(
        "SELECT name, cid = -1, key, \"desc\", upper(coll) FROM pragma_index_xinfo(?, 'main')",
    )?;
    let listed = indexes.query_map([table], |row| {
        let (name, is_unique, is_primary, is_partial) = row.try_into()?;
        let parts = parts.query_map([&name], |row| {
            let (column, is_rowid, is_key, descending, collation) = row.try_into()?;
            Ok(Part { column, is_rowid, is_key, descending, collation })
        })?;
        let parts = parts.collect::<Result<_, _>>()?;
        Ok(Listed { name, is_unique, is_primary, is_partial, parts })
    })?;
    Ok(listed.collect::<Result<_, _>>()?)
}

/// SQLite sorts NULL below every value.
fn direction(descending: bool) -> Direction {
    Direction { descending, nulls_first: !descending }
}

impl Reader<'_> {
    /// Adds the file's indexes and keys, in place of any declared ones of the same name.
    pub(super) fn add_indexes(&mut self, table: &mut Table) -> Result<()> {
        let mut listed = list_indexes(self.connection, &table.name.name)?;
        listed.retain(|index| !crate::views::is_own_index(&index.name));
        let declared = tables::columns(self.connection, &table.name.name, self.settings.reading)?;
        let is_virtual = self.objects.table(&table.name).is_some_and(|table| table.is_virtual());
        // A primary key without an index is the rowid under another name.
        let rowid = (declared.iter().filter(|column| column.is_in_primary_key).exactly_one().ok())
            .filter(|_| !is_virtual && !listed.iter().any(|index| index.is_primary))
            .and_then(|key| position(table, &key.column.name));
        if let Some(rowid) = rowid {
            add_rowid(table, rowid);
        }
        for listed in &listed {
            if let Some(columns) = key_columns(table, listed, &declared) {
                add_key(table, columns, listed.is_primary);
            }
            match self.index(table, listed, &declared) {
                Ok(index) => add_index(table, described(index, table, listed), rowid),
                Err(cause) => self.skip(&format!("the index {}", listed.name), cause),
            }
        }
        Ok(())
    }

    /// The index's keys and predicate. Only its DDL tells of expressions and conditions.
    fn index(
        &self,
        table: &Table,
        listed: &Listed,
        declared: &[Declared],
    ) -> Result<Index, String> {
        let keys = || listed.parts.iter().filter(|part| part.is_key);
        if listed.is_partial || keys().any(|part| part.column.is_none()) {
            let ddl = self.objects.get(Kind::Index, &listed.name).map_or("", |index| &index.sql);
            let mut scratch = MemoryCatalog::new();
            scratch.add_table(Table::new(table.name.clone(), table.columns.iter().cloned()));
            let loaded = SchemaReader::new().reading(Dialect::Sqlite).load(ddl, &mut scratch);
            if let Some(cause) = loaded.map_or_else(Some, |mut skipped| Some(skipped.pop()?.cause))
            {
                return Err(cause.message().into());
            }
            let index = scratch.table(&table.name).and_then(|table| table.indexes.last().cloned());
            let index = index.map(Arc::unwrap_or_clone).ok_or("it has no keys")?;
            let is_wide = index.predicate.iter().any(|it| it.contains(&mut utf16::is_wide));
            if is_wide && utf16::is_used_by(self.connection).map_err(|error| error.to_string())? {
                return Err("its condition has text that UTF-16 orders in its own way".into());
            }
            return Ok(index);
        }
        let keys = keys().map(|part| {
            let name = part.column.as_deref().unwrap_or_default();
            let column = position(table, name).and_then(|position| table.expr(position));
            let column =
                column.ok_or_else(|| format!("{name} is not among the declared columns"))?;
            let own = declared.iter().find(|it| it.column.name == name).map(|it| &*it.collation);
            let sorted_as = match &*part.collation {
                same if own == Some(same) && !column.data_type().is_text() => {
                    column.data_type().clone()
                }
                "BINARY" => DataType::Text,
                other => DataType::collated(other, false),
            };
            let key =
                if *column.data_type() == sorted_as { column } else { column.cast(sorted_as) };
            Ok((key, direction(part.descending)))
        });
        Ok(Index::new(&listed.name, keys.collect::<Result<Vec<_>, String>>()?))
    }
}

/// Fills in how SQLite stores an index.
fn described(mut index: Index, table: &Table, listed: &Listed) -> Index {
    index.name = listed.name.as_str().into();
    index.keys.iter_mut().for_each(|key| key.direction = direction(key.direction.descending));
    index.clustered = listed.is_clustered();
    index.origin = if index.clustered { IndexOrigin::Key } else { IndexOrigin::Database };
    let stored = listed.parts.iter().filter(|part| !part.is_key);
    index.included = stored.filter_map(|part| position(table, part.column.as_ref()?)).collect();
    index
}

/// The columns that an index makes unique under their own collations.
fn key_columns(table: &Table, listed: &Listed, declared: &[Declared]) -> Option<Vec<usize>> {
    let columns = listed.parts.iter().filter(|part| part.is_key).map(|part| {
        let name = part.column.as_ref()?;
        let own = &declared.iter().find(|declared| declared.column.name == name)?.collation;
        position(table, name).filter(|_| own == "BINARY" || *own == part.collation)
    });
    (listed.is_unique && !listed.is_partial).then(|| columns.collect())?
}

fn add_rowid(table: &mut Table, rowid: usize) {
    table.columns[rowid].nullable = false;
    add_key(table, vec![rowid], true);
    let key = table.expr(rowid).map(|key| (key, direction(false)));
    let mut index = Index::new(format!("{}_pkey", table.name.name), key);
    (index.clustered, index.origin) = (true, IndexOrigin::Key);
    add_index(table, index, None);
}

fn add_key(table: &mut Table, columns: Vec<usize>, is_primary: bool) {
    let columns: Vec<_> = columns.into_iter().unique().collect();
    if table.keys.iter().all(|key| key.columns != columns) {
        // SQLite lets most primary keys hold NULL, and then they are only unique.
        let has_nulls = columns.iter().any(|&at| table.columns[at].nullable);
        let key = if is_primary && !has_nulls { Key::primary } else { Key::unique };
        table.keys.push(key(columns));
    }
}

/// A declared index of the same name gives way, unless it is another index, for a refresh to build.
fn add_index(table: &mut Table, mut index: Index, rowid: Option<usize>) {
    let shape = |index: &Index| {
        let keys = index.keys.iter().map(|key| (key.expr.clone(), key.direction.descending));
        (keys.collect_vec(), index.predicate.clone())
    };
    let known = table.indexes.iter().position(|it| it.name.eq_ignore_ascii_case(&index.name));
    let is_another =
        |known: &Index| known.origin == IndexOrigin::Declared && shape(known) != shape(&index);
    if known.is_some_and(|at| is_another(&table.indexes[at])) {
        return;
    }
    // Entries with equal keys sort by their rowid, so an index on `sent` orders by `sent, id`.
    let last = rowid.and_then(|at| table.expr(at));
    let last = last.filter(|rowid| index.keys.iter().all(|key| key.expr != *rowid));
    index.keys.extend(last.map(|rowid| IndexKey::new(rowid, direction(false))));
    match known {
        Some(at) => table.indexes[at] = Arc::new(index),
        None => table.indexes.push(Arc::new(index)),
    }
}
