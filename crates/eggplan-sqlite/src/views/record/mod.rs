//! The record of a table's changed rows.
//!
//! For each row that a write touches, or might replace, the log keeps what the row was at the last
//! refresh, or that there was none. A row that is logged and then left alone does no harm. So it does
//! not matter whether the write is ignored, or in which order triggers and cascades run. The table's
//! changes are the logged rows as they are now, less what they were.
//!
//! Appended rows are not logged. The *mark* is the rowid of a row that is still as it was, and all rows
//! above it count as inserted. When the marked row is touched, the mark moves down. So a rowid that
//! SQLite picks, which a `BEFORE` trigger cannot see, is above the mark.

mod conflicts;
mod triggers;

pub(super) use conflicts::ROW_HINT;
use itertools::Itertools;
use rusqlite::{Connection, OptionalExtension};

use super::WATCH_PREFIX;
use super::ledger::MARK;
use crate::error::Result;
use crate::schema::{Kind, Listed, Objects, list_indexes};
use crate::text::{folded, quoted};

/// The log may hold a tenth of the table's rows, or this many if that is more.
const LEAST_ROOM: i64 = 2_000;
/// Comparing a row with its old self takes two expressions for each column, and SQLite allows 2,000.
const MOST_COLUMNS: usize = 900;
/// Below every rowid.
const NO_MARK: &str = "-1e19";

/// The last column of a table of changes: 1 for a row that came, and -1 for one that went.
pub(super) const WEIGHT: &str = "eggplan_weight";

/// How one table is recorded.
#[derive(Debug)]
pub(super) struct Record {
    table: String,
    columns: Vec<Field>,
    /// What tells rows apart: the rowid, or else the primary key, under its index's collations.
    identity: Vec<Field>,
    has_rowid: bool,
    /// The column that is the rowid under another name.
    pub(super) alias: Option<String>,
    indexes: Vec<Listed>,
}

#[derive(Clone, Debug, Default)]
struct Field {
    name: String,
    /// Empty for none.
    affinity: &'static str,
    collation: String,
    /// Whether `REPLACE` turns a NULL into its default, after the triggers have seen the NULL.
    replaces_null: bool,
    is_generated: bool,
    is_in_primary_key: bool,
}

/// What the triggers have made of the writes since the last refresh.
#[derive(Clone, Debug)]
pub(super) struct State {
    /// The table's rows at that time.
    pub(super) rows: i64,
    /// Why the log does not hold them all, if it does not.
    pub(super) fault: Option<String>,
}

/// A name by which SQL can reach the rowid of a table that has these columns.
pub(super) fn rowid_name<'a>(columns: impl Iterator<Item = &'a str>) -> Option<&'static str> {
    let taken = columns.map(folded).collect_vec();
    ["_rowid_", "rowid", "oid"].into_iter().find(|name| !taken.iter().any(|it| it == name))
}

/// The log and the state of a table.
pub(super) fn table_names(table: &str) -> [String; 2] {
    ["log", "state"].map(|role| format!("{WATCH_PREFIX}{role}_{table}"))
}

impl Record {
    /// The record for a table, unless its names would clash with those in the triggers.
    pub(super) fn of(db: &Connection, table: &str) -> Result<Option<Self>> {
        let (columns, indexes) = (fields(db, table)?, list_indexes(db, table)?);
        let is_reserved = |it: &Field| folded(&it.name).starts_with("eggplan_");
        if ["new", "old"].contains(&table)
            || columns.len() > MOST_COLUMNS
            || columns.iter().any(is_reserved)
        {
            return Ok(None);
        }
        let clustered = indexes.iter().find(|index| index.is_clustered());
        let identity = match clustered {
            Some(index) => (index.parts.iter().filter(|part| part.is_key))
                .map(|part| {
                    let column =
                        columns.iter().find(|it| Some(&it.name) == part.column.as_ref())?;
                    Some(Field { collation: part.collation.clone(), ..column.clone() })
                })
                .collect(),
            None => rowid_name(columns.iter().map(|it| &*it.name))
                .map(|name| vec![Field { name: name.into(), ..Field::default() }]),
        };
        let alias = (columns.iter().filter(|it| it.is_in_primary_key).exactly_one().ok())
            .filter(|_| !indexes.iter().any(|index| index.is_primary))
            .map(|it| it.name.clone());
        let (table, has_rowid) = (table.to_owned(), clustered.is_none());
        Ok(identity.map(|identity| Self { table, columns, identity, has_rowid, alias, indexes }))
    }

    /// Whether `VACUUM` may give its rows other identities.
    pub(super) fn may_be_renumbered(&self) -> bool {
        self.has_rowid && self.alias.is_none()
    }

    /// The table, its log and its state, as SQL.
    fn names(&self) -> [String; 3] {
        let [log, state] = table_names(&self.table);
        [&self.table, &log, &state].map(|name| quoted(name))
    }

    /// The log's columns that hold the identity.
    fn keys(&self) -> Vec<String> {
        (0..self.identity.len()).map(|at| format!("eggplan_key_{at}")).collect()
    }

    /// The identity of `row`, such as `NEW`.
    fn identity_of(&self, row: &str) -> Vec<String> {
        self.identity.iter().map(|field| format!("{row}.{}", quoted(&field.name))).collect()
    }

    /// The condition that a row of the log has this identity.
    fn is_entry_for(&self, identity: &[String]) -> String {
        let [_, log, _] = self.names();
        self.keys()
            .iter()
            .zip(identity)
            .map(|(key, it)| format!("{log}.{key} = {it}"))
            .join(" AND ")
    }

    fn is_logged(&self, identity: &[String]) -> String {
        let [_, log, _] = self.names();
        format!("EXISTS (SELECT 1 FROM {log} WHERE {})", self.is_entry_for(identity))
    }

    pub(super) fn column_names(&self) -> impl Iterator<Item = String> {
        self.columns.iter().map(|column| folded(&column.name))
    }

    fn column_list(&self) -> String {
        self.columns.iter().map(|column| quoted(&column.name)).join(", ")
    }

    /// Columns that store and compare as the table's do. A collation that this connection lacks is
    /// left out, since no query here can compare by it.
    pub(super) fn definitions(&self, db: &Connection) -> String {
        let define = |Field { name, affinity, collation, .. }: &Field| {
            let collate = format!("COLLATE {}", quoted(collation));
            let is_known = db.prepare_cached(&format!("SELECT 'a' < 'b' {collate}")).is_ok();
            format!("{} {affinity} {}", quoted(name), if is_known { &collate } else { "" })
        };
        self.columns.iter().map(define).join(", ")
    }

    /// The DDL of the log and the state. The state has the table's columns only for triggers to name.
    fn tables(&self, db: &Connection) -> [String; 2] {
        let ([_, log, state], columns) = (self.names(), self.definitions(db));
        let keys =
            self.keys().into_iter().zip(&self.identity).map(|(key, it)| match self.has_rowid {
                true => format!("{key} INTEGER"),
                false => format!("{key} {} COLLATE {}", it.affinity, quoted(&it.collation)),
            });
        let (keys, primary) = ({ keys }.join(", "), self.keys().join(", "));
        let kind = if self.has_rowid { "" } else { " WITHOUT ROWID" };
        [
            format!(
                "CREATE TABLE {log} ({MARK} {keys}, eggplan_existed, {columns}, \
                 PRIMARY KEY ({primary})){kind}"
            ),
            format!(
                "CREATE TABLE {state} ({MARK} eggplan_id INTEGER PRIMARY KEY, eggplan_state, \
                 eggplan_mark, eggplan_room, eggplan_rows, {})",
                self.column_list()
            ),
        ]
    }

    pub(super) fn create_tables(&self, db: &Connection) -> Result<()> {
        Ok(db.execute_batch(&self.tables(db).join(";"))?)
    }

    /// Whether the file's log and state were made for the table as it is now.
    pub(super) fn fits(&self, objects: &Objects, db: &Connection) -> bool {
        let mut tables = table_names(&self.table).into_iter().zip(self.tables(db));
        tables.all(|(name, ddl)| objects.get(Kind::Table, &name).is_some_and(|it| it.sql == ddl))
    }

    /// Forgets all changes. The table's rows are counted unless they are known.
    pub(super) fn restart(&self, db: &Connection, rows: Option<i64>) -> Result<()> {
        let [table, log, state] = self.names();
        let rows = rows
            .map_or(format!("(SELECT count(*) FROM {table} NOT INDEXED)"), |rows| rows.to_string());
        let last = format!("(SELECT max({}) FROM {table})", self.identity_of(&table).concat());
        let mark = if self.has_rowid { &last } else { "NULL" };
        Ok(db.execute_batch(&format!(
            "DELETE FROM {log};
             REPLACE INTO {state} (eggplan_id, eggplan_state, eggplan_mark, eggplan_rows)
             VALUES (1, 'unchanged', ifnull({mark}, {NO_MARK}), {rows});
             UPDATE {state} SET eggplan_room = max(eggplan_rows / 10, {LEAST_ROOM})"
        ))?)
    }

    pub(super) fn state(&self, db: &Connection) -> Result<Option<State>> {
        let sql = format!("SELECT eggplan_state, eggplan_rows FROM {}", self.names()[2]);
        let row: Option<(String, i64)> = db.query_row(&sql, [], |row| row.try_into()).optional()?;
        Ok(row.map(|(state, rows)| {
            let fault = match &*state {
                "unchanged" | "recorded" => None,
                "overflowed" => Some(self.overflow()),
                _ => Some(format!("a write to {} could not be recorded", self.table)),
            };
            State { rows, fault }
        }))
    }

    pub(super) fn overflow(&self) -> String {
        format!("too many rows of {} have changed", self.table)
    }

    /// The condition that the triggers have recorded every write.
    pub(super) fn is_whole(&self) -> String {
        format!("(SELECT eggplan_state IN ('unchanged', 'recorded') FROM {})", self.names()[2])
    }

    /// Whether the appended rows need more room than the log has left.
    pub(super) fn has_outgrown(&self, db: &Connection) -> Result<bool> {
        let Some(appended) = self.appended() else { return Ok(false) };
        let room = format!("(SELECT eggplan_room FROM {})", self.names()[2]);
        Ok(db.prepare(&format!("SELECT 1 {appended} LIMIT 1 OFFSET {room}"))?.exists([])?)
    }

    /// The `FROM` and `WHERE` for the new rows that the log does not know.
    fn appended(&self) -> Option<String> {
        let [table, _, state] = self.names();
        let row = self.identity_of(&table);
        let is_above = format!("{} > (SELECT eggplan_mark FROM {state})", row.concat());
        self.has_rowid
            .then(|| format!("FROM {table} WHERE {is_above} AND NOT {}", self.is_logged(&row)))
    }

    /// A query for the table's changes in the columns that are `wanted`, with their weights. A row
    /// that is as it was in these columns is left out.
    pub(super) fn changes(&self, wanted: impl Fn(&str) -> bool) -> String {
        let [table, log, _] = self.names();
        let columns = self.columns.iter().filter(|it| wanted(&it.name)).map(|it| quoted(&it.name));
        let columns = columns.collect_vec();
        let list = |of: &str| columns.iter().map(|it| format!("{of}.{it}, ")).join("");
        let exactly = |of: &str| {
            columns
                .iter()
                .map(|it| format!("{of}.{it} COLLATE BINARY, typeof({of}.{it}), "))
                .join("")
        };
        let row = self.identity_of(&table);
        let differs = format!(
            "({}{log}.eggplan_existed) IS NOT ({}{} IS NOT NULL)",
            exactly(&log),
            exactly(&table),
            row[0]
        );
        let (now, then, on) = (list(&table), list(&log), self.is_entry_for(&row));
        let appended = self.appended().map(|rows| format!("\nUNION ALL SELECT {now}1 {rows}"));
        format!(
            "SELECT {now}1 AS {WEIGHT} FROM {log} CROSS JOIN {table} ON {on} WHERE {differs}\n\
             UNION ALL SELECT {then}-1 FROM {log} LEFT JOIN {table} ON {on} \
             WHERE {log}.eggplan_existed AND {differs}{}",
            appended.unwrap_or_default()
        )
    }
}

fn fields(db: &Connection, table: &str) -> Result<Vec<Field>> {
    let mut statement = db.prepare_cached(
        "SELECT name, iif(upper(type) = 'ANY' \
                 AND (SELECT strict FROM pragma_table_list(?1) WHERE schema = 'main'), \
             '', upper(type)), \"notnull\" AND dflt_value IS NOT NULL, hidden > 1, pk > 0 \
         FROM pragma_table_xinfo(?1, 'main')",
    )?;
    let fields = statement.query_map([table], |row| {
        let (name, declared, replaces_null, is_generated, is_in_primary_key): (
            String,
            String,
            _,
            _,
            _,
        ) = row.try_into()?;
        let (_, collation, ..) = db.column_metadata(Some("main"), table, &name)?;
        let collation = collation.map_or("BINARY".into(), |it| it.to_string_lossy().into_owned());
        let affinity = affinity(&declared);
        Ok(Field { name, affinity, collation, replaces_null, is_generated, is_in_primary_key })
    })?;
    Ok(fields.try_collect()?)
}

/// SQLite's rules, in their order.
fn affinity(declared: &str) -> &'static str {
    let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
    match declared {
        _ if has(&["INT"]) => "INT",
        _ if has(&["CHAR", "CLOB", "TEXT"]) => "TEXT",
        _ if has(&["BLOB"]) || declared.is_empty() => "",
        _ if has(&["REAL", "FLOA", "DOUB"]) => "REAL",
        _ => "NUMERIC",
    }
}
