//! Incremental blob I/O fires no trigger. SQLite forbids it on indexed columns, so each table under
//! a view gets an index that holds no rows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use eggplan::ir::{MaterializedView, Query};
use itertools::Itertools;

use super::{WATCH_PREFIX, is_counts};
use crate::Store;
use crate::error::Result;
use crate::schema::{Kind, Objects};
use crate::text::{folded, quoted};

/// Guards the views' own tables, and the columns that they read.
pub(super) fn create(store: Store<'_>, views: &[Arc<MaterializedView>]) -> Result<()> {
    let objects = Objects::read(store.connection)?;
    for (table, columns) in columns_in_use(views) {
        let name = format!("{WATCH_PREFIX}blobs_{table}");
        let (index, keys) = (quoted(&name), keys(store, &table, &columns)?);
        let ddl = format!("CREATE INDEX {index} ON {} ({keys}) WHERE 0", quoted(&table));
        // Creating even an empty index reads the whole table.
        if objects.get(Kind::Index, &name).is_none_or(|known| known.sql != ddl) {
            store.connection.execute_batch(&format!("DROP INDEX IF EXISTS {index}; {ddl}"))?;
        }
    }
    Ok(())
}

/// An expression guards all columns. To name columns keeps `ALTER TABLE` from dropping them, so that
/// is done only to spare a column of blobs that no view reads.
fn keys(store: Store<'_>, table: &str, in_use: &BTreeSet<String>) -> Result<String> {
    let mut blobs = store.connection.prepare_cached(
        "SELECT name FROM pragma_table_info(?, 'main') \
         WHERE upper(type) IN ('', 'ANY') OR type LIKE '%BLOB%' OR type LIKE '%BINARY%'",
    )?;
    let blobs: Vec<String> = blobs.query_map([table], |row| row.get(0))?.try_collect()?;
    Ok(match blobs.iter().all(|column| in_use.contains(&folded(column))) {
        true => "0 + 0".into(),
        false => {
            in_use.iter().map(|column| format!("{} COLLATE BINARY", quoted(column))).join(", ")
        }
    })
}

fn columns_in_use(views: &[Arc<MaterializedView>]) -> BTreeMap<String, BTreeSet<String>> {
    let mut in_use = BTreeMap::<_, BTreeSet<_>>::new();
    for MaterializedView { table, query, .. } in
        views.iter().map(Arc::as_ref).filter(|it| !is_counts(it))
    {
        // A number cannot be opened as a blob.
        if !table.columns.iter().all(|column| column.data_type.is_number()) {
            let stored = table.columns.iter().map(|column| folded(&column.name));
            in_use.entry(folded(&table.name.name)).or_default().extend(stored);
        }
        add_read_columns(query, &mut in_use);
    }
    in_use
}

/// Adds the columns that a query reads, by table.
pub(super) fn add_read_columns(query: &Query, in_use: &mut BTreeMap<String, BTreeSet<String>>) {
    let mut read = query.needed_columns();
    query.root.walk().for_each(|rel| read |= &rel.op().reads());
    for column in read.iter().map(|id| query.columns.get(id)) {
        let Some(origin) = column.origin else { continue };
        in_use.entry(folded(&origin.table.name.name)).or_default().insert(folded(column.name));
    }
}
