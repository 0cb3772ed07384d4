//! What a user has added to a view's table, which dropping the table would take along.

use rusqlite::OptionalExtension;

use super::{is_watcher, refusal};
use crate::Store;
use crate::error::Result;
use crate::schema::{Kind, Object, Objects};
use crate::text::{folded, quoted};

/// The user's own indexes or triggers on a table.
pub(super) fn of_kind<'a>(objects: &'a Objects, kind: Kind, table: &str) -> Vec<&'a Object> {
    let on_table = objects.of_kind(kind).filter(|it| it.table.eq_ignore_ascii_case(table));
    on_table.filter(|it| !it.sql.is_empty() && !is_watcher(&it.name)).collect()
}

/// Each finds the additions of one kind to the table `?1`, which was declared as `?2`.
const LASTING: [(&str, &str); 3] = [
    (
        "is referred to by a foreign key of the table",
        "SELECT t.name FROM main.sqlite_schema AS t, pragma_foreign_key_list(t.name, 'main') AS k \
         WHERE t.type = 'table' AND t.sql LIKE '%REFERENCES%' AND k.\"table\" = ?1 COLLATE NOCASE",
    ),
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

/// Refuses if a view's table has an addition that cannot be made again in a new table.
///
/// `otherwise` is the table's expected DDL, for when its last refresh is not on record.
pub(super) fn require_none_lasting(store: Store<'_>, view: &str, otherwise: &str) -> Result<()> {
    let db = store.connection;
    let sql = "SELECT ddl FROM eggplan_sources WHERE view = ?1 AND source = ?1";
    let recorded: Option<String> =
        db.query_row(sql, [folded(view)], |row| row.get(0)).optional()?;
    let parameters = [view, recorded.as_deref().unwrap_or(otherwise)];
    for (fault, sql) in LASTING {
        let mut find = db.prepare_cached(sql)?;
        let parameters = rusqlite::params_from_iter(&parameters[..find.parameter_count()]);
        if let Some(name) = find.query_row(parameters, |row| row.get::<_, String>(0)).optional()? {
            return Err(refusal(view, format!("{fault} {}; remove that first", quoted(&name))));
        }
    }
    Ok(())
}
