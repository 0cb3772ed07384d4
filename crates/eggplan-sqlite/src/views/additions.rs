//! What a user has added to a view's table, which dropping the table would take along.

use std::collections::HashMap;

use itertools::Itertools;
use rusqlite::OptionalExtension;

use super::{is_own_index, is_watcher, refusal};
use crate::Store;
use crate::error::Result;
use crate::schema::{Kind, Object, Objects};
use crate::text::{folded, quoted};

/// The user's own indexes or triggers on a table.
pub(super) fn of_kind<'a>(objects: &'a Objects, kind: Kind, table: &str) -> Vec<&'a Object> {
    let is_users =
        |it: &&Object| !it.sql.is_empty() && !is_watcher(&it.name) && !is_own_index(&it.name);
    objects.on(kind, table).filter(is_users).collect()
}

/// Each finds the additions of one kind to the table `?1`, which was declared as `?2`.
const LASTING: [(&str, &str); 2] = [
    (
        "has been given the column",
        "SELECT name FROM pragma_table_xinfo(?1, 'main') \
         WHERE NOT instr(?2, '\"' || replace(name, '\"', '\"\"') || '\"')",
    ),
    (
        "shares its name with, or has, the temporary object",
        "SELECT name FROM temp.sqlite_schema WHERE tbl_name = ?1 COLLATE NOCASE",
    ),
];

/// For each table that a foreign key refers to, a table that has such a key.
pub(super) struct Referrers(HashMap<String, String>);

impl Referrers {
    pub(super) fn read(store: Store<'_>) -> Result<Self> {
        let mut keys = store.connection.prepare(
            "SELECT lower(k.\"table\"), t.name \
             FROM main.sqlite_schema AS t, pragma_foreign_key_list(t.name, 'main') AS k \
             WHERE t.type = 'table' AND t.sql LIKE '%REFERENCES%'",
        )?;
        Ok(Self(keys.query_map([], |row| <(_, _)>::try_from(row))?.try_collect()?))
    }
}

/// Refuses if a view's table has an addition that cannot be made again in a new table.
///
/// `otherwise` is the table's expected DDL, for when its last refresh is not on record.
pub(super) fn require_none_lasting(
    store: Store<'_>,
    referrers: &Referrers,
    view: &str,
    otherwise: &str,
) -> Result<()> {
    let refuse = |fault, name| Err(refusal(view, format!("{fault} {name}; remove that first")));
    if let Some(name) = referrers.0.get(&folded(view)) {
        return refuse("is referred to by a foreign key of the table", quoted(name));
    }
    let db = store.connection;
    let sql = "SELECT ddl FROM eggplan_sources WHERE view = ?1 AND source = ?1";
    let recorded: Option<String> =
        db.query_row(sql, [folded(view)], |row| row.get(0)).optional()?;
    let parameters = [view, recorded.as_deref().unwrap_or(otherwise)];
    for (fault, sql) in LASTING {
        let mut find = db.prepare_cached(sql)?;
        let parameters = rusqlite::params_from_iter(&parameters[..find.parameter_count()]);
        if let Some(name) = find.query_row(parameters, |row| row.get::<_, String>(0)).optional()? {
            return refuse(fault, quoted(&name));
        }
    }
    Ok(())
}
