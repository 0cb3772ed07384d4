//! Notices changes of the schema that replace rows and leave every declaration as it was: a table
//! that is rebuilt with its triggers, or a column that is dropped and added again.
//!
//! SQLite counts schema changes, and each `CREATE` leaves an object. The difference counts the
//! other changes: one for an `ALTER` or a `VACUUM`, and two or more for a `DROP`. To hide a change
//! takes a second one that undoes it, so views stay fresh while the difference grows by at most one.

use rusqlite::params;

use crate::Store;
use crate::error::Result;

/// The source in `eggplan_sources` whose `ddl` is the count at a view's last refresh.
pub(super) const SOURCE: &str = "sqlite_schema";

/// The number of schema changes so far that did not create anything.
pub(super) fn count(store: Store<'_>) -> Result<i64> {
    // SQLite's own objects come with another one, except for the first table of ANALYZE.
    let sql = "SELECT (SELECT schema_version FROM pragma_schema_version) - count(*) \
               FROM main.sqlite_schema WHERE name NOT GLOB 'sqlite_*' OR name = 'sqlite_stat1'";
    Ok(store.connection.query_one(sql, [], |row| row.get(0))?)
}

pub(super) fn are_harmless(recorded: &str, now: i64) -> bool {
    recorded.parse::<i64>().is_ok_and(|then| then == now || then == now - 1)
}

/// Records the count for these views, as the last step of a refresh.
pub(super) fn record(store: Store<'_>, views: impl Iterator<Item = String>) -> Result<()> {
    // A file that is restored from a dump counts from zero, which must not pass for this one.
    store
        .connection
        .execute_batch("CREATE VIEW eggplan_tick AS SELECT 1; DROP VIEW eggplan_tick")?;
    let now = count(store)?;
    for view in views {
        let row = params![view, SOURCE, now];
        store.connection.execute("INSERT INTO eggplan_sources VALUES (?, ?, ?)", row)?;
    }
    Ok(())
}

/// Keeps eggplan's own changes, made since the count was `before`, from making any view stale.
pub(super) fn excuse_since(store: Store<'_>, before: i64) -> Result<()> {
    let sql = "UPDATE eggplan_sources SET ddl = ddl + ? WHERE source = ?";
    store.connection.execute(sql, params![count(store)? - before, SOURCE])?;
    Ok(())
}
