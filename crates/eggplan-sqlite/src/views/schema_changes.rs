//! Notices changes of the schema that replace rows and leave every declaration as it was: a table
//! that is rebuilt with its triggers, or a column that is dropped and added again.
//!
//! SQLite counts schema changes. Each table or view that has come or gone accounts for one, and so
//! does each new index or trigger. To hide a change takes a second one that undoes it, and the two
//! leave no such trace. So views stay fresh while at most one change is not accounted for.

use itertools::Itertools;
use rusqlite::params;

use super::WATCH_PREFIX;
use crate::Store;
use crate::error::Result;

/// The source in `eggplan_sources` whose `ddl` is the counts at a view's last refresh.
pub(super) const SOURCE: &str = "sqlite_schema";

/// How many there are of: changes so far, tables, views, the user's indexes and triggers, virtual
/// tables, and watchers.
#[derive(Clone, Copy)]
pub(super) struct Counts([i64; 6]);

impl Counts {
    pub(super) fn read(store: Store<'_>) -> Result<Self> {
        // SQLite's own objects come with another one, except for the first table of ANALYZE.
        let sql = "SELECT (SELECT schema_version FROM pragma_schema_version),
                count(*) FILTER (WHERE type = 'table'), count(*) FILTER (WHERE type = 'view'),
                count(*) FILTER (WHERE type IN ('index', 'trigger') AND instr(name, ?1) <> 1),
                count(*) FILTER (WHERE type = 'table' AND rootpage = 0),
                count(*) FILTER (WHERE instr(name, ?1) = 1)
            FROM main.sqlite_schema WHERE name NOT GLOB 'sqlite_*' OR name = 'sqlite_stat1'";
        let counts: (_, _, _, _, _, _) =
            store.connection.query_one(sql, [WATCH_PREFIX], |row| row.try_into())?;
        Ok(Self(counts.into()))
    }

    fn parse(text: &str) -> Option<Self> {
        let counts: Vec<_> = text.split(' ').map(str::parse::<i32>).try_collect().ok()?;
        Some(Self(counts.into_iter().map(i64::from).collect_array()?))
    }

    fn text(self) -> String {
        self.0.iter().join(" ")
    }

    fn minus(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] - other.0[at]))
    }

    pub(super) fn schema_version(self) -> i64 {
        self.0[0]
    }

    /// How many changes are not accounted for, unless they could have replaced rows.
    pub(super) fn harmless_since(self, recorded: &str) -> Option<i64> {
        let then = Self::parse(recorded)?;
        let [changes, tables, views, attached, virtual_tables, watchers] = self.minus(then).0;
        let unexplained = changes - tables.abs() - views.abs() - attached.max(0);
        // One statement makes or drops a virtual table and several that serve it.
        (matches!(unexplained, 0 | 1) && virtual_tables == 0 && watchers == 0)
            .then_some(unexplained)
    }
}

/// Counts as changes of the schema, and leaves it as it is.
pub(super) fn tick(store: Store<'_>) -> Result<()> {
    Ok(store
        .connection
        .execute_batch("CREATE VIEW eggplan_tick AS SELECT 1; DROP VIEW eggplan_tick")?)
}

/// Records the counts for these views, as the last step of a refresh.
pub(super) fn record(store: Store<'_>, views: impl Iterator<Item = String>) -> Result<()> {
    // A file that is restored from a dump counts from zero, which must not pass for this one.
    tick(store)?;
    let (db, now) = (store.connection, Counts::read(store)?);
    let mut insert = db.prepare("INSERT INTO eggplan_sources VALUES (?, ?, ?)")?;
    for view in views {
        insert.execute(params![view, SOURCE, now.text()])?;
    }
    db.execute("UPDATE eggplan_views SET schema_version = ?", [now.schema_version()])?;
    Ok(())
}

/// Keeps eggplan's own changes, made since `before`, from making any view stale.
pub(super) fn excuse_since(store: Store<'_>, before: Counts) -> Result<()> {
    let (db, undone) = (store.connection, before.minus(Counts::read(store)?));
    let sql = "UPDATE eggplan_views SET schema_version = schema_version - ?";
    db.execute(sql, [undone.schema_version()])?;
    let mut find = db.prepare("SELECT view, ddl FROM eggplan_sources WHERE source = ?")?;
    let recorded: Vec<(String, String)> =
        find.query_map([SOURCE], |row| row.try_into())?.try_collect()?;
    for (view, then) in recorded {
        let Some(then) = Counts::parse(&then) else { continue };
        let sql = "UPDATE eggplan_sources SET ddl = ? WHERE view = ? AND source = ?";
        db.execute(sql, params![then.minus(undone).text(), view, SOURCE])?;
    }
    Ok(())
}
